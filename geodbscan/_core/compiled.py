"""How numba kernels are compiled: serial, without the GIL, and cached where that is possible.

A *kernel* is called from Python, usually by several threads on pieces of the data. numba's own
`parallel=True` is not used, because it ends the process after a fork or in two threads at once.

numba counts references to arrays, which is slow in an inner loop, and slower still when threads
share the arrays. It removes nearly all of that counting, but not always where a loop takes arrays
out of a tuple or passes them to a helper. After changing a kernel, time it, or look for
`NRT_incref` in the output of its `inspect_llvm`.
"""

import logging
import os
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])
log = logging.getLogger(__name__)


def kernel(function: Function) -> Function:
    """Compile a function on its first use, or load it from numba's cache on disk."""
    try:
        return cast(Function, numba.njit(nogil=True, cache=True)(function))
    except RuntimeError:  # numba found no folder that it may write its cache to.
        os.environ.setdefault("FAST_HDBSCAN_NUMBA_CACHE", "false")  # It would find none either.
        return cast(Function, numba.njit(nogil=True)(function))


def inlined(function: Function) -> Function:
    """Compile a helper into the kernels that call it. Called from Python, it runs as Python."""
    return cast(Function, register_jitable(forceinline=True)(function))


#: Makes an index a signed 64-bit integer inside a kernel, where `int` would leave an unsigned one
#: as it is. numba makes a float of a variable that is unsigned in one place and signed in another.
as_int64 = cast(Callable[[Any], int], np.int64)


class _CompileNotice(event.Listener):  # type: ignore[misc]
    """Says once why a first run is slow."""

    told = False

    def on_start(self, started: Any) -> None:
        module = started.data["dispatcher"].py_func.__module__ or ""  # None if `exec` made it
        if not self.told and module.startswith(("geodbscan", "fast_hdbscan")):
            self.told = True
            log.warning("Compiling for this machine. This takes some seconds, on a first run.")

    def on_end(self, ended: Any) -> None:
        """The end of a compile needs no notice."""


event.register("numba:compile", _CompileNotice())
