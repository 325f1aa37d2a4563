import random

import numpy as np
import pytest
import simpy

from geodbscan import InputError
from geodbscan.evaluation.bays.queueing import bays_needed, refuse_overload


def simulate(bays, riders_per_taxi, taxis=20_000):
    """The share of taxis turned away and the others' mean wait, at one taxi a unit of time."""
    world, rank, waits, refused = simpy.Environment(), [], [], []

    def arrivals(rate, seed, act):
        chance = random.Random(seed)
        while True:
            yield world.timeout(chance.expovariate(rate))
            act()

    world.process(arrivals(1, 1, lambda: (rank if len(rank) < bays else refused).append(world.now)))
    world.process(
        arrivals(riders_per_taxi, 2, lambda: rank and waits.append(world.now - rank.pop(0)))
    )
    world.run(taxis)
    return len(refused) / (len(refused) + len(waits)), np.mean(waits)


def turned_away(bays, load):
    """From a rank whose riders come just often enough to give the dwell."""
    low, high = 0.8, 2.8
    for _ in range(8):
        middle = (low + high) / 2
        share, wait = simulate(bays, middle)
        low, high = (middle, high) if wait > load else (low, middle)
    return share


@pytest.mark.parametrize("load", [1, 5, 12])
def test_a_simulated_rank_keeps_the_promise_and_a_shorter_one_does_not(load):
    bays = bays_needed(np.array([load], float)).item()
    assert turned_away(bays, load) < 0.055  # The simulation's own error is about 0.005.
    assert turned_away(bays - 2, load) > 0.055


def test_known_and_huge_loads():
    # A long rank is nearly full: it holds 95% of the load, and has 19 free bays on average.
    assert bays_needed(np.array([0, 0.05, 5, 99_990])).tolist() == [0, 1, 12, 95_010]
    assert set(np.diff(bays_needed(np.arange(1, 900.0, 0.25)))) == {0, 1}
    with pytest.raises(InputError, match="--dwell"):
        refuse_overload(np.array([1e9]))
