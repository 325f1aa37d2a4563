"""Set up the command's own process for speed. A library call leaves its caller's process alone."""

import atexit
import ctypes
import gc
import os
import sys

#: glibc's numbers for two settings of `mallopt`.
_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3
#: Above any one working array of a part of the trips, and above all of them together.
_LARGEST_REUSED_BYTES, _KEPT_FREE_BYTES = 16 << 20, 64 << 20
#: A tenth of Python's own.
_SWITCH_S = 0.0005


def prepare_process() -> None:
    """Call this before numpy is imported."""
    # Imports make millions of objects that live on. Tracing them again and again, and once more at
    # exit, slows a small plan.
    gc.set_threshold(1_000_000)
    atexit.register(gc.freeze)
    # A thread that comes back from numpy waits this long for one that is running Python.
    sys.setswitchinterval(_SWITCH_S)
    # No stage multiplies large matrices, and OpenBLAS's threads spin for a while when they start.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if sys.platform == "linux" and hasattr(libc := ctypes.CDLL(None), "mallopt"):
        # Otherwise each part's working arrays go back to the system, and are faulted in again.
        libc.mallopt(_MMAP_THRESHOLD, _LARGEST_REUSED_BYTES)
        libc.mallopt(_TRIM_THRESHOLD, _KEPT_FREE_BYTES)
