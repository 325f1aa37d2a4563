"""On a first run, compile DBSCAN's largest kernels in a second process while this one reads.

A thread would not help, as numba holds the GIL. The two processes share only numba's cache on
disk, and neither waits for the other: a kernel that is not there in time is compiled as usual.
"""

import atexit
import os
import subprocess
import sys

import numpy as np

from geodbscan._core.compiled import awaits_caching
from geodbscan._core.workers import ONE_THREAD, thread_count
from geodbscan.hotspots import borders, cores, links
from geodbscan.hotspots.tree import BallTree


def compile_ahead() -> None:
    """Start the second process, if there is a core and work for it. It ends with this one."""
    if thread_count(None) == 1 or not any(map(awaits_caching, (cores, borders, links))):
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


def compile_stages() -> None:
    """Run each stage on a tree of one point, made by hand so that building needs no kernels."""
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
    # The links come last: if the first process catches up, it compiles those meanwhile.
    borders.attach_borders(tree, found, 1.0, np.zeros(1, np.int32), ONE_THREAD)
    links.link_cores(tree, found, 1.0, ONE_THREAD)


if __name__ == "__main__":
    compile_stages()
