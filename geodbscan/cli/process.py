"""Set up the command's own process for speed. A library call leaves its caller's process alone."""

import atexit
import ctypes
import gc
import os
import sys
from contextlib import suppress
from typing import NoReturn

#: glibc's numbers for two settings of `mallopt`.
_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3
#: Above any one working array of a part of the trips, and above all of them together.
_LARGEST_REUSED_BYTES, _KEPT_FREE_BYTES = 16 << 20, 64 << 20


def prepare_process() -> None:
    """Call this before numpy is imported."""
    # Imports make millions of objects that live on. Tracing them again and again slows a plan.
    gc.set_threshold(1_000_000)
    # No stage multiplies large matrices, and OpenBLAS's threads spin for a while when they start.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if sys.platform == "linux" and hasattr(libc := ctypes.CDLL(None), "mallopt"):
        # Otherwise each part's working arrays go back to the system, and are faulted in again.
        libc.mallopt(_MMAP_THRESHOLD, _LARGEST_REUSED_BYTES)
        libc.mallopt(_TRIM_THRESHOLD, _KEPT_FREE_BYTES)


def end_process() -> NoReturn:
    """Exit with success, but without taking apart each object that the libraries have made."""
    atexit._run_exitfuncs()  # As multiprocessing does, before it ends a process this way.
    with suppress(BrokenPipeError):
        sys.stdout.flush()
        sys.stderr.flush()
    os._exit(0)
