"""Marks that are saved with a run's files, and that show later which of them were edited.

| File | Its mark |
|---|---|
| A plan's files | A line in checksums.txt |
| summary.json | A comment there, for all but its list of files |
| trips.parquet | A key in its own footer, since no other file may depend on the order of rows |
| Other commands' tables and record | `checksums` in the record |
| Their page | Its own last line, since the record must not depend on the map's tiles |
"""

import hashlib
import json
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from geodbscan._core.own_files import read_nested

#: Lists the SHA-256 of each file as it was written, in the layout that `sha256sum -c` checks.
CHECKSUMS = "checksums.txt"
TRIPS = "trips.parquet"
#: A key of the Parquet footer that is outside the table's schema, so that a rewrite loses it.
TRIPS_MARK = "geodbscan:as-written"
_LINE = re.compile(r"(?:# )?([0-9a-f]{64})  (\S+)(?: without its list of files)?")
_SEAL = b"\n<!-- sha256 %s -->\n"


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def record_digest(record: Mapping[str, Any]) -> str:
    """Of what a record says, whatever its layout, apart from its lists of files and checksums."""
    said = {key: value for key, value in record.items() if key not in ("files", "checksums")}
    as_saved = json.loads(json.dumps(said, ensure_ascii=False).encode(errors="replace"))
    return digest(json.dumps(as_saved, sort_keys=True).encode())


def read_record(path: Path) -> dict[str, Any]:
    """A command's JSON record, or nothing if it cannot be read."""
    try:
        return dict(read_nested(path, json.loads))
    except (OSError, ValueError, TypeError):
        return {}


def write_checksums(
    folder: Path, names: Iterable[str], record_name: str, record: Mapping[str, Any]
) -> None:
    """Write checksums.txt for these files of the folder, and for the record that will join them."""
    lines = [f"{checksum(folder / name)}  {name}\n" for name in names if name != TRIPS]
    lines.append(f"# {record_digest(record)}  {record_name} without its list of files\n")
    (folder / CHECKSUMS).write_bytes("".join(lines).encode())


def _lines(folder: Path) -> list[re.Match[str] | None]:
    try:
        text = (folder / CHECKSUMS).read_text(encoding="utf-8", errors="replace")
    except OSError:
        return []
    return [_LINE.fullmatch(line) for line in text.splitlines()]


def read_checksums(folder: Path) -> dict[str, str]:
    """Each file's digest in a folder's checksums.txt, if it has one."""
    return {line[2]: line[1] for line in _lines(folder) if line}


def changed_files(folder: Path) -> set[str] | None:
    """The files in checksums.txt that are no longer as written, or None if there is no list."""
    if not (sums := read_checksums(folder)):
        return None
    present = [folder / name for name in sums if (folder / name).is_file()]
    return {path.name for path in present if not is_as_written(path, {sums[path.name]})}


def seal(page: Path) -> None:
    """End a page with a comment that holds its digest."""
    data = page.read_bytes()
    page.write_bytes(data + _SEAL % digest(data).encode())


def is_as_written(path: Path, digests: set[str]) -> bool:
    """Whether a file has one of these digests, or its own mark if it is of a kind that has one."""
    if path.name == CHECKSUMS:
        return all(_lines(path.parent))
    if path.name == TRIPS:
        return all(TRIPS_MARK.encode() in (part.metadata or {}) for part in _footers(path))
    if path.suffix == ".json":
        return record_digest(read_record(path)) in digests
    if path.suffix == ".html" and not digests:
        data = path.read_bytes()
        page = data[: -len(_SEAL % digest(b"").encode())]
        return data == page + _SEAL % digest(page).encode()
    return checksum(path) in digests


def _footers(trips: Path) -> list[Any]:
    """The footer of a trips.parquet, or of each of its parts if it is a folder."""
    import pyarrow.parquet as pq

    return [pq.read_metadata(part) for part in (trips.iterdir() if trips.is_dir() else [trips])]
