"""Replace a run's files in a folder as one step, and never anyone else's."""

import json
import os
import shutil
import tempfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil

from geodbscan.errors import InputError
from geodbscan.inputs.sources import listed_outputs

_STAGE = ".geodbscan-"


@dataclass(frozen=True)
class Destination:
    folder: Path
    #: The file that lists the others. It is replaced last.
    record: str
    #: Every name that this command can write. No other is ever touched, whatever a record says.
    known: Collection[str]
    inputs: Collection[str]

    def check(self, names: Collection[str]) -> None:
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

    def _is_input(self, path: Path) -> bool:
        return any(Path(file).is_relative_to(os.path.realpath(path)) for file in self.inputs)

    def _abandoned(self) -> list[Path]:
        """Staging folders of runs that were killed."""
        owners = {stage: stage.name.split("-")[1] for stage in self.folder.glob(f"{_STAGE}*-*")}
        return [s for s, pid in owners.items() if pid.isdigit() and not psutil.pid_exists(int(pid))]

    def _ours(self) -> set[str]:
        names = listed_outputs(self.folder / self.record)
        for stage in self._abandoned():  # It may have been killed between two renames.
            names |= {n for n in listed_outputs(stage / self.record) if not (stage / n).exists()}
        return {
            name
            for name in names & {*self.known, self.record}
            if not (self.folder / name).is_dir()
            or all(part.match("part-*.parquet") for part in (self.folder / name).iterdir())
        }

    @contextmanager
    def staging(self, names: list[str], summary: dict[str, Any]) -> Iterator[Path]:
        """A folder to write these files in. They are moved into place if all goes well."""
        self.check(names)
        made = [path for path in (self.folder, *self.folder.parents) if not path.exists()]
        stage = None
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            stage = Path(tempfile.mkdtemp(prefix=f"{_STAGE}{os.getpid()}-", dir=self.folder))
            stage.chmod(self.folder.stat().st_mode)  # A cluster's workers may be other users.
            yield stage.absolute()
            record = json.dumps(summary, indent=2, ensure_ascii=False, allow_nan=False)
            (stage / self.record).write_text(record + "\n", encoding="utf-8", errors="replace")
            self.check(names)
            self._move_in(stage, names)
        except OSError as fault:
            raise InputError(
                f"Cannot write to {self.folder}: {fault.strerror or fault}. Make room, close any "
                "program that has its files open, or change --out."
            ) from None
        finally:
            if stage:
                shutil.rmtree(stage, ignore_errors=True)
            with suppress(OSError):  # Only folders that are still empty go.
                for path in made:
                    path.rmdir()

    def _move_in(self, stage: Path, names: list[str]) -> None:
        """Earlier files wait in the stage until the record is in, so a fault can be undone."""
        earlier = stage / "earlier"
        earlier.mkdir()
        old = [self.folder / name for name in sorted(self._ours() - {self.record})]
        moves = [(p, earlier / p.name) for p in old if os.path.lexists(p) and not self._is_input(p)]
        moves += [(stage / name, self.folder / name) for name in [*names, self.record]]
        done = []
        try:
            for source, target in moves:
                os.replace(source, target)
                done.append((source, target))
        finally:
            for source, target in reversed(done if len(done) < len(moves) else []):
                os.replace(target, source)
        for abandoned in self._abandoned():
            shutil.rmtree(abandoned, ignore_errors=True)
