"""Replace a run's files in a folder as one step, and never anyone else's."""

import hashlib
import json
import os
import shutil
from collections.abc import Callable, Collection, Mapping
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from geodbscan.errors import InputError
from geodbscan.inputs.sources import listed_outputs

#: Lists the SHA-256 of each file as it was written, in the layout that `sha256sum -c` checks.
CHECKSUMS = "checksums.txt"
#: Its bytes follow the order of the input's rows, and no other file's may.
_UNSUMMED = "trips.parquet"
_STAGE = ".geodbscan-"


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def changed_files(folder: Path) -> set[str] | None:
    """The files that are no longer as they were written, or None if the folder cannot say."""
    try:
        lines = (folder / CHECKSUMS).read_text(encoding="utf-8").splitlines()
    except (OSError, ValueError):
        return None
    sums = {name: digest for digest, _, name in (line.partition("  ") for line in lines)}
    present = [path for path in folder.iterdir() if path.name in sums and path.is_file()]
    return {path.name for path in present if checksum(path) != sums[path.name]}


@dataclass(frozen=True)
class Destination:
    """A folder that one command writes to."""

    folder: Path
    #: The file that lists the others. It is replaced last.
    record: str
    #: Every name that this command can write. No other is ever touched, whatever a record says.
    known: Collection[str]
    #: The real paths of the files that the run reads.
    inputs: Collection[str]

    def check(self, names: Collection[str]) -> None:
        """Refuse if writing these files would replace an input, or a file that is not ours."""
        nearest = next(
            path for path in (self.folder, *self.folder.parents) if os.path.lexists(path)
        )
        if not nearest.is_dir() or not os.access(nearest, os.W_OK):
            raise InputError(f"{nearest} is not a folder that can be written to. Change --out.")
        ours = self._ours()
        for name in [*names, self.record]:
            path = self.folder / name
            if self._is_input(path):
                raise InputError(f"The output would replace the input {path}. Change --out.")
            if os.path.lexists(path) and name not in ours:
                raise InputError(
                    f"{path} exists and is not from an earlier run of this command, so it will not "
                    "be replaced. Move it, or change --out."
                )

    def files(self, names: Collection[str]) -> list[str]:
        """All that the folder gets when these files are saved in it."""
        return [*names, *[CHECKSUMS] * (CHECKSUMS in self.known), self.record]

    def save(
        self, writers: Mapping[str, Callable[[Path], Any]], summary: Mapping[str, Any]
    ) -> None:
        """Write the files in a hidden folder, and move them into place if all goes well."""
        names = self.files(writers)
        self.check(names)
        made = [path for path in (self.folder, *self.folder.parents) if not path.exists()]
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            with TemporaryDirectory("", _STAGE, self.folder, ignore_cleanup_errors=True) as name:
                stage = Path(name).absolute()
                stage.chmod(self.folder.stat().st_mode)  # A cluster's workers may be other users.
                self._write(stage, writers, {**summary, "files": names})
                self.check(names)
                self._move_in(stage, names)
        except OSError as fault:
            raise InputError(
                f"Cannot write to {self.folder}: {fault.strerror or fault}. Make room, close any "
                "program that has its files open, or change --out."
            ) from None
        finally:
            with suppress(OSError):  # Only folders that are still empty go.
                for path in made:
                    path.rmdir()
        for stage in self._stages():  # Left by runs that were killed.
            shutil.rmtree(stage, ignore_errors=True)

    def _write(
        self, stage: Path, writers: Mapping[str, Callable[[Path], Any]], summary: dict[str, Any]
    ) -> None:
        for name, write in writers.items():
            write(stage / name)
        if CHECKSUMS in summary["files"]:
            lines = [f"{checksum(stage / name)}  {name}\n" for name in writers if name != _UNSUMMED]
            (stage / CHECKSUMS).write_bytes("".join(lines).encode())
        record = json.dumps(summary, indent=2, ensure_ascii=False, allow_nan=False)
        (stage / self.record).write_text(record + "\n", encoding="utf-8", errors="replace")

    def _is_input(self, path: Path) -> bool:
        return any(Path(file).is_relative_to(os.path.realpath(path)) for file in self.inputs)

    def _stages(self) -> list[Path]:
        return list(self.folder.glob(f"{_STAGE}*"))

    def _ours(self) -> set[str]:
        """The files that an earlier run of this command wrote."""
        names = listed_outputs(self.folder / self.record)
        for stage in self._stages():  # Its run may have been killed between two renames.
            names |= {n for n in listed_outputs(stage / self.record) if not (stage / n).exists()}
        return {
            name
            for name in names & {*self.known, self.record}
            if not (self.folder / name).is_dir()
            or all(part.match("part-*.parquet") for part in (self.folder / name).iterdir())
        }

    def _move_in(self, stage: Path, names: list[str]) -> None:
        """Earlier files wait in the stage until the record is in, so a fault can be undone."""
        earlier = stage / "earlier"
        earlier.mkdir()
        old = [self.folder / name for name in sorted(self._ours() - {self.record})]
        moves = [(p, earlier / p.name) for p in old if os.path.lexists(p) and not self._is_input(p)]
        with ExitStack() as undo:
            for source, target in moves + [(stage / name, self.folder / name) for name in names]:
                os.replace(source, target)
                undo.callback(os.replace, target, source)
            undo.pop_all()
