"""A limit on the files that options may name.

The command line and Python read whatever their user names. The app also opens settings that came
with a plan's folder, and those must not lead it outside its workspace. Every path that an option
or a settings file gives passes through `within_reach` before anything is read from it.
"""

from collections.abc import Callable
from contextvars import ContextVar
from pathlib import Path

#: Gives a path back if it may be read, and otherwise a path at which there is no file.
path_limit: ContextVar[Callable[[Path], Path]] = ContextVar("path_limit", default=lambda path: path)


def within_reach(path: Path) -> Path:
    """The path as the present limit allows it. With no limit, that is the path itself."""
    return path_limit.get()(path)
