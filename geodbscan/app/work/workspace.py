"""The folder in which the app keeps everything, and the only files that it may read.

NAME/       a scenario, which is an ordinary plan folder
inputs/     the files that were dropped on the page
.app/       the plan being worked on with its steps to undo, and uploads that are under way
"""

import filecmp
import os
import re
import shutil
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from uuid import uuid4

import pandas as pd
from filelock import FileLock, Timeout

from geodbscan.errors import InputError
from geodbscan.inputs.formats.gis import split_layer
from geodbscan.options import settings_file

INPUTS = "inputs"
#: Characters that some system allows in no file's name.
UNSAFE_CHARACTERS = re.compile(r'[<>:"/\\|?*\x00-\x1f\x7f\ud800-\udfff]')
#: Windows keeps these names for devices, whatever ending follows them.
DEVICE_NAME = re.compile(r"(?i)(con|prn|aux|nul|com\d|lpt\d)(\.|$)")


class Workspace:
    """A folder for one app at a time.

    Parameters
    ----------
    folder
        It is made if need be, for its owner alone.
    named
        Files and folders elsewhere that were named when the app was started.
    """

    def __init__(self, folder: Path, named: Sequence[Path] = ()) -> None:
        self.folder = Path(os.path.realpath(folder.expanduser()))
        self.inputs, self.own = self.folder / INPUTS, self.folder / ".app"
        self._tables, self._staging = self.own / "tables", self.own / "staging"
        self._readable = [self.folder, *(_real(path) for path in named)]

    @contextmanager
    def opened(self) -> Iterator["Workspace"]:
        """Make the folders, and keep any other app out of them until the block ends."""
        lock = FileLock(self.own / "lock", timeout=0)
        try:
            self.folder.mkdir(0o700, parents=True, exist_ok=True)
            self._tables.mkdir(parents=True, exist_ok=True)
            lock.acquire()
        except Timeout:
            raise InputError(
                f"The app is already running on {self.folder}. Use the address that it printed, "
                "or start this one with another --workspace."
            ) from None
        except OSError as fault:
            raise InputError(
                f"Cannot use {self.folder}: {fault.strerror}. Choose another --workspace."
            ) from None
        try:
            shutil.rmtree(self._staging, ignore_errors=True)  # Left by an app that was killed.
            yield self
        finally:
            lock.release()

    def may_read(self, path: Path) -> bool:
        """Whether a path, and whatever a folder at it holds, lies within what the app may read."""
        paths = [path, *path.rglob("*")] if os.path.isdir(path) and self._holds(path) else [path]
        return all(map(self._holds, paths))

    def _holds(self, path: Path) -> bool:
        return any(_real(path).is_relative_to(root) for root in self._readable)

    def limit(self, path: Path) -> Path:
        """For `options.reach`: the path, or else one with the same name and no file."""
        return path if self.may_read(path) else self.own / "not-here" / path.name

    def path(self, stored: str) -> Path:
        """The path of a file that a draft names."""
        return self.limit(self.folder / stored)

    def stored(self, path: Path) -> str:
        """How a draft names a file, such that the workspace can be moved."""
        path = Path(os.path.abspath(path))
        is_inside = path.is_relative_to(self.folder)
        return (path.relative_to(self.folder) if is_inside else path).as_posix()

    def has(self, stored: str) -> bool:
        """Whether a file that a draft names is there to be read."""
        return split_layer(self.path(stored))[0].exists()

    def stage(self, name: str | None = None) -> Path:
        """A folder in which to gather files for `take_in`: a new one, or the one of this name."""
        folder = self._staging / (name or uuid4().hex)
        folder.mkdir(parents=True, exist_ok=True)
        return folder

    def take_in(self, stage: Path) -> list[Path]:
        """Move a stage's files among the inputs, and give their new paths.

        They stay together, as a shapefile's parts must. No earlier input is replaced: files that
        would clash go in a numbered folder, unless the same files are there already.
        """
        files = sorted(stage.iterdir())

        def has_room(home: Path) -> bool:
            there = (file for file in files if (home / file.name).exists())
            return not home.is_file() and all(
                filecmp.cmp(file, home / file.name, shallow=False) for file in there
            )

        homes = (self.inputs / str(turn) if turn > 1 else self.inputs for turn in count(1))
        home = next(filter(has_room, homes))
        home.mkdir(parents=True, exist_ok=True)
        for file in files:
            if not (home / file.name).exists():
                file.replace(home / file.name)
        shutil.rmtree(stage)
        return [home / file.name for file in files]

    def store_table(self, option: str, table: pd.DataFrame) -> str:
        """Keep a table that is an option's value, and give the name by which a draft knows it."""
        path = self._tables / uuid4().hex / settings_file.table_file(option)
        path.parent.mkdir()
        write_whole(path, settings_file.table_bytes(table))
        return self.stored(path)

    def forget_tables(self, in_use: Collection[str]) -> None:
        """Delete the stored tables that no draft names any longer."""
        for folder in self._tables.iterdir():
            if not any(self.stored(file) in in_use for file in folder.glob("*")):
                shutil.rmtree(folder, ignore_errors=True)


def _real(path: Path) -> Path:
    return Path(os.path.realpath(split_layer(path)[0]))


def write_whole(path: Path, contents: bytes) -> None:
    """Write a file such that a full disk or a kill leaves what was there before."""
    unfinished = path.with_name(f"{path.name}.unfinished")
    try:
        with unfinished.open("wb") as file:
            file.write(contents)
            file.flush()
            os.fsync(file.fileno())
        unfinished.replace(path)
    finally:
        unfinished.unlink(missing_ok=True)
