"""Replace a run's files in a folder as one step, and never anyone else's or an edited one.

A command's *record* is its JSON summary, which lists its other files. Saving goes like this:

1. Lock the folder against other runs.
2. Refuse if a file to be replaced is an input, is not listed by an earlier record, or was edited.
3. Write the new files in a *stage*, which is a hidden folder inside the destination.
4. Check again, since writing may have taken a long time.
5. Move the earlier run's files into the stage, and the new ones out of it, with the record last.

Until the record has moved, a fault puts everything back. A run that is killed cannot do that. It
leaves its stage behind, from which the next run can tell whose the files are.
"""

import io
import json
import os
import shutil
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from uuid import uuid4

from geodbscan._core.workers import ONE_THREAD, Workers
from geodbscan.errors import InputError
from geodbscan.inputs.folders import listed_outputs
from geodbscan.plans import checksums
from geodbscan.plans.checksums import CHECKSUMS

_STAGE_PREFIX = ".geodbscan-"
_LOCK = ".geodbscan.lock"
#: The folder in a stage where the earlier run's files wait.
_EARLIER = "earlier"


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """Wait until no other run is saving in the folder, and keep the others waiting meanwhile."""
    from filelock import FileLock

    with FileLock(folder / _LOCK):
        try:
            yield
        finally:
            # A run that is waiting sees that the file has gone, and makes a new one. Windows
            # refuses to remove an open file, and there filelock removes it on release.
            with suppress(OSError):
                (folder / _LOCK).unlink()


@contextmanager
def _new_stage(folder: Path, record: str) -> Iterator[Path]:
    """A hidden folder to write in, with the rights of the one that it lies in.

    It is removed at the end, unless that would lose the earlier run's files. That is so if they are
    still in it while the new `record` is too, which means that a failed move could not be undone.

    `tempfile` would make it with mode 0o700. On Windows that sets an access list for the owner
    alone, which `chmod` does not undo and which the files keep when they are moved out.
    """
    stage = folder.absolute() / f"{_STAGE_PREFIX}{uuid4().hex[:8]}"
    try:
        stage.mkdir()
        stage.chmod(folder.stat().st_mode)  # A cluster's workers may be other users.
        yield stage
    finally:
        if not ((stage / record).exists() and any((stage / _EARLIER).glob("*"))):
            shutil.rmtree(stage, ignore_errors=True)


@dataclass(frozen=True)
class Destination:
    """A folder that one command writes to.

    Attributes
    ----------
    folder
        It need not exist yet.
    record
        The name of the JSON file that lists the others.
    known
        Every other name that this command can write. No name outside it is ever touched, whatever
        a record says. If checksums.txt is not among them, the checksums go in the record.
    inputs
        The real paths of the files that the run reads, which are never replaced.
    config
        The real path of the run's --config. It may be replaced even if it was edited, since the run
        carries its settings on.
    """

    folder: Path
    record: str
    known: Collection[str]
    inputs: Collection[str]
    config: str | None = None

    def check(self, names: Collection[str]) -> None:
        """Raise InputError if saving these files would fail, replace an input, or lose edits."""
        self._check_writable()
        self._check_files(names)

    def _check_writable(self) -> None:
        nearest = next(filter(os.path.lexists, (self.folder, *self.folder.parents)))
        if not nearest.is_dir() or not os.access(nearest, os.W_OK):
            raise InputError(f"{nearest} is not a folder that can be written to. Change --out.")

    def _check_files(self, names: Collection[str]) -> None:
        earlier_files = self._earlier_files()
        for name in [*names, self.record]:
            path = self.folder / name
            if self._is_input(path):
                raise InputError(f"The output would replace the input {path}. Change --out.")
            if os.path.lexists(path) and name not in earlier_files:
                raise InputError(
                    f"{path} exists and is not from an earlier run of this command, so it will not "
                    "be replaced. Move it, or change --out."
                )
        edited = [name for name in sorted(earlier_files) if self._would_lose_edits(name)]
        if not edited:
            return
        if not self._all_digests():
            raise InputError(
                f"{self.folder} has no checksums to show whether its files have been edited, "
                "so they will not be replaced. Change --out, or move or delete the folder."
            )
        paths = " and ".join(str(self.folder / name) for name in edited)
        has, it = ("has", "it") if len(edited) == 1 else ("have", "them")
        raise InputError(
            f"{paths} {has} been edited since geodbscan wrote {it}, and this run would lose "
            f"the edits. Change --out, or move, rename or delete {it}."
        )

    def described(
        self, writers: Mapping[str, Callable[[Any], Any]], summary: Mapping[str, Any]
    ) -> dict[str, Any]:
        """The record that `save` would write for the same arguments. Nothing is written to disk.

        Returns
        -------
        dict
            The summary with its `files`. For a command with no checksums.txt it also has the
            `checksums` of itself and of its CSV files, whose writers must accept a buffer.
        """
        record = {**summary, "files": self.files(writers)}
        if CHECKSUMS in self.known:
            return record
        sums = {self.record: checksums.record_digest(record)}
        for name, write in writers.items():
            if name.endswith(".csv"):
                table = io.BytesIO()
                write(table)
                sums[name] = checksums.digest(table.getvalue())
        return {**record, "checksums": sums}

    def files(self, names: Collection[str]) -> list[str]:
        """All that the folder gets when these files are saved in it."""
        if CHECKSUMS in self.known:
            return [*names, CHECKSUMS, self.record]
        return [*names, self.record]

    def save(
        self,
        writers: Mapping[str, Callable[[Path], Any]],
        summary: Mapping[str, Any],
        workers: Workers = ONE_THREAD,
    ) -> None:
        """Write the files in a hidden folder, and move them into place if all goes well.

        Two saves into one folder take turns, so it ends with the whole of the later one.

        Parameters
        ----------
        writers
            For each file's name, a function that writes it to the path that it is given. They are
            called in order, so one may read the files before it, apart from the trips.
        summary
            What the record is to say, besides its list of files.
        workers
            With more than one thread, the small files are written while the trips are.

        Raises
        ------
        InputError
            For anything that `check` refuses, and if writing fails. The folder is then as it was.
        """
        names = self.files(writers)
        self._check_writable()
        new_folders = [path for path in (self.folder, *self.folder.parents) if not path.exists()]
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            with _locked(self.folder):
                self._check_files(names)
                with _new_stage(self.folder, self.record) as stage:
                    self._write(stage, writers, self.described(writers, summary), workers)
                    self._check_files(names)
                    self._move_in(stage, names)
                for stage in self._stages():  # Left by runs that were killed.
                    shutil.rmtree(stage, ignore_errors=True)
        except OSError as fault:
            raise InputError(
                f"Cannot write to {self.folder}: {fault.strerror or fault}. Make room, close any "
                "program that has its files open, or change --out."
            ) from None
        finally:
            with suppress(OSError):  # Only folders that are still empty go.
                for path in new_folders:
                    path.rmdir()

    def _write(
        self,
        stage: Path,
        writers: Mapping[str, Callable[[Path], Any]],
        summary: dict[str, Any],
        workers: Workers,
    ) -> None:
        def write(names: Iterable[str]) -> None:
            for name in names:
                writers[name](stage / name)
                if name.endswith(".html") and CHECKSUMS not in self.known:
                    checksums.seal(stage / name)

        # Only the trips can take long, so this thread writes them, and reports their progress.
        small_files = [name for name in writers if name != checksums.TRIPS]
        with workers.meanwhile(lambda: write(small_files)):
            if checksums.TRIPS in writers:
                write([checksums.TRIPS])
        if CHECKSUMS in self.known:
            checksums.write_checksums(stage, writers, self.record, summary)
        record = json.dumps(summary, indent=2, ensure_ascii=False, allow_nan=False)
        (stage / self.record).write_bytes(f"{record}\n".encode(errors="replace"))

    def _is_input(self, path: Path) -> bool:
        return any(Path(file).is_relative_to(os.path.realpath(path)) for file in self.inputs)

    def _digests(self, folder: Path) -> dict[str, str]:
        """The digests that a run of this command left in a folder, by the name of their file."""
        if CHECKSUMS in self.known:
            return checksums.read_checksums(folder)
        sums = checksums.read_record(folder / self.record).get("checksums")
        return {name: str(value) for name, value in sums.items()} if isinstance(sums, dict) else {}

    def _all_digests(self) -> list[dict[str, str]]:
        """Each list of digests. A killed run leaves files of two runs, and lists in its stage."""
        stages = self._stages()
        places = [self.folder, *stages, *(stage / _EARLIER for stage in stages)]
        return [sums for sums in map(self._digests, places) if sums]

    def _would_lose_edits(self, name: str) -> bool:
        """Whether an earlier run's file may have been edited, and this run would replace it."""
        path = self.folder / name
        if not path.exists() or self._is_input(path) or os.path.realpath(path) == self.config:
            return False
        digests = {sums[name] for sums in self._all_digests() if name in sums}
        try:
            return not checksums.is_as_written(path, digests)
        except ValueError:  # It is no longer Parquet.
            return True
        except OSError as fault:
            raise InputError(f"Cannot read {path}: {fault}. Move it, or change --out.") from None

    def _stages(self) -> list[Path]:
        return list(self.folder.glob(f"{_STAGE_PREFIX}*"))

    def _earlier_files(self) -> set[str]:
        """The files that an earlier run of this command wrote."""
        names = listed_outputs(self.folder / self.record)
        # If the user has deleted the record, checksums.txt still lists the files.
        if not os.path.lexists(self.folder / self.record):
            sums = self._digests(self.folder)
            if self.record in sums:
                names |= {*sums, CHECKSUMS, checksums.TRIPS}
        # A run that was killed while moving its files in has moved those that its stage lacks.
        for stage in self._stages():
            listed = listed_outputs(stage / self.record)
            names |= {name for name in listed if not (stage / name).exists()}
        # The one folder that a run writes is a cluster's trips.parquet, with only parts in it.
        return {
            name
            for name in names & {*self.known, self.record}
            if not (self.folder / name).is_dir()
            or all(part.match("part-*.parquet") for part in (self.folder / name).iterdir())
        }

    def _move_in(self, stage: Path, names: list[str]) -> None:
        """Earlier files wait in the stage until the record is in, so a fault can be undone."""
        earlier = stage / _EARLIER
        earlier.mkdir()
        old = [self.folder / name for name in sorted(self._earlier_files() - {self.record})]
        moves = [(p, earlier / p.name) for p in old if os.path.lexists(p) and not self._is_input(p)]
        moves += [(stage / name, self.folder / name) for name in names]
        begun = []
        try:
            for source, target in moves:
                # The move is noted before it is made, since Ctrl-C may come just as it ends.
                begun.append((source, target))
                os.replace(source, target)
        finally:
            if (stage / self.record).exists():  # The last move was not made, so undo the others.
                for source, target in reversed(begun):
                    if not os.path.lexists(source):
                        os.replace(target, source)
