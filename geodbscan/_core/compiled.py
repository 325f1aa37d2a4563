"""How numba kernels are compiled: serial, without the GIL, and cached where that is possible."""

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
    """Compile on first use. `parallel=True` is avoided: it dies after a fork or in two threads."""
    return _compile(function)


def lean_kernel(function: Function) -> Function:
    """A kernel that makes no arrays, so it and its helpers need not count references to any.

    It compiles sooner, and threads that share its arrays do not contend for their counters.
    """
    return _compile(function, _nrt=False)


def _compile(function: Function, **options: bool) -> Function:
    """The function as numba will compile it, with its cache if there is a place for one."""
    options |= {"nogil": True, "no_cfunc_wrapper": True}
    try:
        return cast(Function, numba.njit(cache=True, **options)(function))
    except RuntimeError:  # numba found no folder that it may write its cache to
        os.environ.setdefault("FAST_HDBSCAN_NUMBA_CACHE", "false")  # It would find none either.
        return cast(Function, numba.njit(**options)(function))


def inlined(function: Function) -> Function:
    """Compile a helper into the kernels that call it. Called from Python, it runs as Python."""
    return cast(Function, register_jitable(forceinline=True, no_cfunc_wrapper=True)(function))


#: Widens an index inside a kernel, where `int` would leave an unsigned one as it is.
wide = cast(Callable[[Any], int], np.int64)


class _CompileNotice(event.Listener):  # type: ignore[misc]
    """Says once why a first run is slow."""

    told = False

    def on_start(self, started: Any) -> None:
        module = started.data["dispatcher"].py_func.__module__
        if not self.told and module.startswith(("geodbscan", "fast_hdbscan")):
            self.told = True
            log.warning("Compiling for this machine. This takes some seconds, on a first run.")

    def on_end(self, ended: Any) -> None:
        """The end of a compile needs no notice."""


event.register("numba:compile", _CompileNotice())
