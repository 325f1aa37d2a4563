"""Marks that are saved with a run's files, and that show later which of them were edited.

| File | Its mark |
|---|---|
| A plan's files | A line in checksums.txt |
| summary.json | A comment there, for all but its list of files |
| plan.gpkg | A line there too, which still holds after a GIS has only opened the file |
| A Parquet file | A key in its own footer, since no other file may depend on the order of rows |
| Other commands' tables and record | `checksums` in the record |
| Their page | Its own last line, since the record must not depend on the map's tiles |
"""

import hashlib
import json
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from geodbscan._core.limited_reading import read_nested

#: Lists the SHA-256 of each file as it was written, in the layout that `sha256sum -c` checks.
CHECKSUMS = "checksums.txt"
TRIPS = "trips.parquet"
#: A key of the Parquet footer that is outside the table's schema, so that a rewrite loses it.
TRIPS_MARK = "geodbscan:as-written"
_CHECKSUM_LINE = re.compile(r"(?:# )?([0-9a-f]{64})  (\S+)(?: without its list of files)?")
#: The last line of a page, with the digest of all that comes before it.
_SEAL = b"\n<!-- sha256 %s -->\n"
#: By their place in its header, the bytes of a GeoPackage that SQLite changes though no data does:
#: the kind of journal, a count of writes, that count again, and the version of the last writer.
#: Each has its value in a new file. See sqlite.org/fileformat.html.
_SQLITE_BOOKKEEPING = {
    18: bytes([1, 1]),
    24: (1).to_bytes(4),
    92: (1).to_bytes(4),
    96: (3_007_000).to_bytes(4),
}


def digest(data: bytes) -> str:
    """The SHA-256 of some bytes, in hexadecimal."""
    return hashlib.sha256(data).hexdigest()


def _file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def as_unopened(geopackage: bytes) -> bytes:
    """A GeoPackage's bytes, without the traces that QGIS leaves by opening it.

    geodbscan writes the file in this form, so its checksum is also that of its plain bytes.
    """
    data = bytearray(geopackage)
    for start, value in _SQLITE_BOOKKEEPING.items():
        data[start : start + len(value)] = value
    return bytes(data)


def record_digest(record: Mapping[str, Any]) -> str:
    """The digest of what a JSON record says, apart from its lists of files and checksums.

    The order of its keys and the layout of its file make no difference.
    """
    content = {key: value for key, value in record.items() if key not in ("files", "checksums")}
    # Saving turns keys into text and replaces what UTF-8 cannot hold, so the same is done here.
    as_saved = json.loads(json.dumps(content, ensure_ascii=False).encode(errors="replace"))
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
    """Write checksums.txt in a folder.

    Parameters
    ----------
    folder, names
        The folder, and the files in it to list. trips.parquet is passed over.
    record_name, record
        The name and the content of the JSON record, which need not be written yet.
    """
    lines = [f"{_file_digest(folder / name)}  {name}\n" for name in names if name != TRIPS]
    lines.append(f"# {record_digest(record)}  {record_name} without its list of files\n")
    (folder / CHECKSUMS).write_bytes("".join(lines).encode())


def _checksum_lines(folder: Path) -> list[re.Match[str] | None]:
    """Each line of checksums.txt as a digest and a name, or None for one that is neither."""
    try:
        text = (folder / CHECKSUMS).read_text(encoding="utf-8", errors="replace")
    except OSError:
        return []
    return [_CHECKSUM_LINE.fullmatch(line) for line in text.splitlines()]


def read_checksums(folder: Path) -> dict[str, str]:
    """Each file's digest in a folder's checksums.txt, if it has one."""
    return {line[2]: line[1] for line in _checksum_lines(folder) if line}


def changed_files(folder: Path, names: Iterable[str]) -> list[str] | None:
    """Those of these files that are not as checksums.txt has them, or None if there is no list."""
    sums = read_checksums(folder)
    if not sums:
        return None
    present = [name for name in names if name in sums and (folder / name).is_file()]
    return [name for name in present if not is_as_written(folder / name, {sums[name]})]


def seal(page: Path) -> None:
    """End a page with a comment that holds its digest."""
    data = page.read_bytes()
    page.write_bytes(data + _SEAL % digest(data).encode())


def is_as_written(path: Path, digests: set[str]) -> bool:
    """Whether a file is still as geodbscan wrote it.

    Parameters
    ----------
    path
        A file that exists.
    digests
        Those that are listed for it. There may be two after a run was killed while saving, and
        none for a file that carries its own mark.

    Returns
    -------
    bool

    Raises
    ------
    OSError, ValueError
        If the file cannot be read, or if a Parquet file is no longer one.
    """
    if path.name == CHECKSUMS:
        return all(_checksum_lines(path.parent))
    if path.suffix == ".parquet" and not digests:
        return all(TRIPS_MARK.encode() in (part.metadata or {}) for part in _footers(path))
    if path.suffix == ".json":
        return record_digest(read_record(path)) in digests
    if path.suffix == ".gpkg":
        # While the file is open in a GIS, edits that were saved wait in a log beside it.
        log = path.with_name(f"{path.name}-wal")
        has_waiting_edits = log.exists() and log.stat().st_size > 0
        return not has_waiting_edits and digest(as_unopened(path.read_bytes())) in digests
    if path.suffix == ".html" and not digests:
        data = path.read_bytes()
        page = data[: -len(_SEAL % digest(b"").encode())]
        return data == page + _SEAL % digest(page).encode()
    return _file_digest(path) in digests


def _footers(trips: Path) -> list[Any]:
    """The footer of a trips.parquet, or of each of its parts if it is a folder."""
    import pyarrow.parquet as pq

    return [pq.read_metadata(part) for part in (trips.iterdir() if trips.is_dir() else [trips])]
