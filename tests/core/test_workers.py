import signal
import time
from threading import Event, get_ident, main_thread

import numpy as np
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


@pytest.mark.parametrize("threads", [1, 3])
def test_workers_keep_the_order_report_to_the_end_and_raise_the_first_fault(threads):
    shares = []
    workers = Workers(threads, lambda _, share: shares.append(share))
    assert workers.map(np.negative, range(200)) == [-n for n in range(200)]
    assert shares == sorted(shares)
    assert shares[-1] == 1
    with pytest.raises(KeyError, match="50"):
        workers.map({n: n for n in range(50)}.__getitem__, range(200))


def test_calls_can_be_nested_and_only_the_calling_thread_reports():
    reporters = set()
    workers = Workers(2, lambda *_: reporters.add(get_ident()))
    sums = workers.map(lambda n: sum(Workers(2).map(abs, range(n))), range(20))
    assert sums == [sum(range(n)) for n in range(20)]
    assert reporters == {get_ident()}


def test_ctrl_c_drops_the_items_that_have_not_started():
    started = []

    def work(item):
        started.append(item)
        if item == 5:
            signal.pthread_kill(main_thread().ident, signal.SIGINT)
        time.sleep(0.02)

    # A test run that was started in the background ignores Ctrl-C.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            Workers(2).map(work, range(1000))
    finally:
        signal.signal(signal.SIGINT, before)
    assert len(started) < 500
