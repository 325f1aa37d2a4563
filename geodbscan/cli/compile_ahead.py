"""On a first run, compile half of the kernels in a second process while this one works.

A thread would not help, as numba holds the GIL. The two processes share only numba's cache on
disk, and neither waits for the other: a kernel that is not there in time is compiled as usual.
"""

import atexit
import os
import subprocess
import sys

import numpy as np

from geodbscan._core.compiled import awaits_caching
from geodbscan._core.sphere import Points, vector_sums
from geodbscan._core.workers import ONE_THREAD, thread_count
from geodbscan.hotspots import borders, cores
from geodbscan.hotspots.tree import BallTree


def compile_ahead() -> None:
    """Start the second process, if there is a core and work for it. It ends with this one."""
    if thread_count(None) == 1 or not any(map(awaits_caching, (cores, borders))):
        return
    try:
        child = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
    except OSError:  # No process may be started here, so this one compiles them all.
        return
    atexit.register(child.wait)
    atexit.register(child.kill)


def _compile_clustering() -> None:
    """Find the cores and borders in a tree of one point, which is made by hand, with no kernel."""
    zero, one = np.zeros(1, np.uint32), np.ones(1, np.uint32)
    tree = BallTree(
        x=np.ones(1),
        y=np.zeros(1),
        z=np.zeros(1),
        weight=np.ones(1, np.int64),
        row=np.zeros(1, np.int32),
        start=zero,
        stop=one,
        after=one,
        ball=np.array([[1.0, 0, 0, 0]]),
        total=np.ones(1, np.int64),
        branches=np.zeros(1, np.int64),
        trunk=np.empty(0, np.int64),
        has_weightless=False,
    )
    found = cores.find_cores(tree, 1.0, 1, ONE_THREAD)
    borders.attach_borders(tree, found, 1.0, np.zeros(1, np.int32), ONE_THREAD)


def _compile_measuring() -> None:
    """Measure one station on one trip. A plan's last kernels go first, so as to meet the other."""
    from geodbscan.demand.model import LocalDemand
    from geodbscan.demand.spots import Spots
    from geodbscan.evaluation.coverage import measure_coverage, opening_order
    from geodbscan.evaluation.scoring import assign
    from geodbscan.evaluation.stations import Stations
    from geodbscan.inputs.places import Places
    from geodbscan.walking.straight import StraightLine

    point, one, walking = Points(np.zeros(1), np.zeros(1)), np.ones(1, np.int32), StraightLine(1.0)
    spots = Spots(point, one, one, station=one - 1, walk_m=np.zeros(1))
    demand, first = LocalDemand(spots, ONE_THREAD), np.zeros(1, np.int64)
    measure_coverage(demand, walking, Stations.at(Places.unnamed(point)), first, 1)
    opening_order(spots, walking, point, np.zeros(1), "access")
    assign(demand, walking, point)
    vector_sums(point, one, first, 1)


if __name__ == "__main__":
    # Meanwhile the first process compiles what reads, sorts and links, which takes about as long.
    _compile_clustering()
    _compile_measuring()
