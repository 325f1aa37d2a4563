"""On a first run, compile DBSCAN's kernels in a second process while this one works.

A thread would not help, as numba holds the GIL. The two processes share only numba's cache on
disk. If the second one fails, its kernels are compiled here as usual.
"""

import atexit
import os
import subprocess
import sys
from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np

from geodbscan._core.compiled import uncached_kernels
from geodbscan._core.sphere import Points, vector_sums
from geodbscan._core.workers import ONE_THREAD, thread_count
from geodbscan.cli.process import end_process, prepare_process
from geodbscan.hotspots.dbscan import borders, cores, links
from geodbscan.hotspots.dbscan.tree import BallTree


def compile_ahead() -> None:
    """Start the second process, if there is a core and work for it. It ends with this one."""
    kernels = [kernel for module in (cores, links, borders) for kernel in uncached_kernels(module)]
    if thread_count(None) == 1 or not kernels:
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
    for kernel in kernels:
        kernel.compile = partial(_compile_after, child, kernel.compile)


def _compile_after(
    child: subprocess.Popen[bytes], compile: Callable[[Any], Any], types: Any
) -> Any:
    """Take a kernel from the cache once the child has ended. Meanwhile, compile later ones."""
    _compile_measuring()
    child.wait()
    return compile(types)


def _compile_clustering() -> None:
    """Cluster a tree of one point, which is made by hand, with no kernel."""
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
    labels = links.link_cores(tree, found, 1.0, ONE_THREAD)
    borders.attach_borders(tree, found, 1.0, labels, ONE_THREAD)


@cache
def _compile_measuring() -> None:
    """Measure one station on one trip."""
    from geodbscan.demand.model import LocalDemand
    from geodbscan.demand.spots import Spots
    from geodbscan.evaluation.coverage import measure_coverage, opening_order
    from geodbscan.evaluation.scoring import assign
    from geodbscan.inputs.geography.places import Places
    from geodbscan.stations.table import Stations
    from geodbscan.walking.straight import StraightLine

    point, one, walking = Points(np.zeros(1), np.zeros(1)), np.ones(1, np.int32), StraightLine(1.0)
    spots = Spots(point, one, one, station=one - 1, walk_m=np.zeros(1))
    demand, first = LocalDemand(spots, ONE_THREAD), np.zeros(1, np.int64)
    measure_coverage(demand, walking, Stations.at(Places.unnamed(point)), first, 1)
    opening_order(spots, walking, point, np.zeros(1), "access")
    assign(demand, walking, point)
    vector_sums(point, one, first, 1)


if __name__ == "__main__":
    prepare_process()
    _compile_clustering()
    end_process()
