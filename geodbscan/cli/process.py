"""Set up and wind down the command's own process. A library call leaves its caller's alone."""

import gc
import os
import sys

#: The new objects after which Python looks for cycles of garbage. Its default is 2,000 at most.
_OBJECTS_BETWEEN_COLLECTIONS = 1_000_000


def prepare_process() -> None:
    """Make the libraries start sooner. Call this before numpy is imported."""
    # Imports make millions of objects that live on. Tracing them again and again slows a plan.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    # No stage multiplies large matrices, and OpenBLAS's threads spin for a while when they start.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


def prepare_exit() -> None:
    """Let Python exit quickly and quietly. Call this once the command's work is done."""
    # At exit Python would trace all the libraries' objects: a fifth of a small plan's time.
    gc.freeze()
    try:
        sys.stdout.flush()
    except BrokenPipeError:
        # The reader has gone, as `head` does. Python flushes again at exit, and must not fail then.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
