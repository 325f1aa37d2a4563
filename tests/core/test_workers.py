from threading import Event

import pytest

from geodbscan._core.workers import Workers


def test_a_spare_thread_works_during_the_block_and_is_waited_for():
    started, go, done = Event(), Event(), []
    with Workers(2).meanwhile(lambda: (started.set(), done.append(go.wait(60)))):
        assert started.wait(60)
        go.set()
    assert done == [True]


@pytest.mark.parametrize("threads", [1, 2])
def test_a_fault_on_either_side_is_raised_and_the_blocks_own_goes_first(threads):
    with pytest.raises(ZeroDivisionError), Workers(threads).meanwhile(lambda: 1 / 0):
        pass
    with pytest.raises(KeyboardInterrupt), Workers(threads).meanwhile(lambda: 1 / 0):
        raise KeyboardInterrupt
