"""From paths, folders, archives and DataFrames to tables."""

import json
import lzma
import os
import zipfile
import zlib
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd
import pyarrow as pa

from geodbscan.errors import InputError
from geodbscan.inputs.columns import Wanted
from geodbscan.inputs.formats import open_frame, open_layer, open_parquet, open_workbook
from geodbscan.inputs.table import Table
from geodbscan.inputs.text import COMPRESSED, TextFile, open_text

File: TypeAlias = str | os.PathLike[str]
Source: TypeAlias = File | Iterable[File] | pd.DataFrame

_TEXT = {".csv", ".tsv", ".txt", ".tab", ".psv", ".dat"}
_PARQUET = {".parquet", ".pq", ".geoparquet"}
_EXCEL = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}
_GIS = {".geojson", ".geojsonl", ".gpkg", ".shp", ".fgb", ".kml"}
_NOTES = ("readme", "license", "licence", "notes")


@contextmanager
def reading(name: str) -> Iterator[None]:
    """Turn the ways in which a file can be broken into a message that names it."""
    try:
        yield
    except InputError as fault:
        raise fault if name in str(fault) else InputError(f"Cannot read {name}: {fault}") from None
    except Exception as fault:
        broken = OSError, EOFError, UnicodeError, zipfile.BadZipFile, zlib.error, lzma.LZMAError
        library = type(fault).__module__.partition(".")[0]
        if isinstance(fault, MemoryError) or not (
            isinstance(fault, (*broken, pa.ArrowException))
            or library in ("pyogrio", "python_calamine")
        ):
            raise
        cause = str(getattr(fault, "strerror", None) or fault).rstrip(".")
        raise InputError(
            f"Cannot read {name}: {cause}. Check that it is whole and of the kind its name says."
        ) from None


def existing_file(file: File) -> Path:
    """The path, with ~ expanded, or an error if nothing is there."""
    path = Path(file).expanduser()
    if not os.path.exists(path):
        typed = path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path
        raise InputError(f"There is no file or folder {typed}. Check its name.")
    return path


def list_files(source: Source, others: Collection[File] = ()) -> list[Path]:
    """The files meant, each once. Folders are opened, without the `others` that lie in them."""
    if isinstance(source, pd.DataFrame):
        return []
    several = isinstance(source, Iterable) and not isinstance(source, str)
    given: list[Any] = list(source) if several else [source]  # type: ignore[arg-type]
    if not all(isinstance(file, str | os.PathLike) for file in given):
        raise InputError("Trips must be a path, a list of paths, a DataFrame or a GeoDataFrame.")
    files: dict[Path, Path] = {}
    taken = {Path(file).resolve() for file in others}
    for path in map(existing_file, given):
        found = (
            [f for f in _in_folder(path) if f.resolve() not in taken] if path.is_dir() else [path]
        )
        if not found:
            raise InputError(f"The folder {path} has no CSV, Parquet, Excel or GIS file.")
        for file in found:
            files.setdefault(file.resolve(), file)
    if not files:
        raise InputError("Name at least one file of pickups.")
    return list(files.values())


def _is_data(path: Path) -> bool:
    suffix = Path(path.stem).suffix if path.suffix.lower() in COMPRESSED else path.suffix
    hidden = path.name.startswith((".", "_", "~$")) or path.name.lower().startswith(_NOTES)
    return not hidden and suffix.lower() in _TEXT | _PARQUET | _EXCEL | _GIS | {".zip"}


def _in_folder(folder: Path) -> list[Path]:
    """Data files at any depth, without the outputs of a plan that was saved among them."""
    records = ("summary.json", "tune.json", "compare.json", "diff.json")
    ours = {name for record in records for name in listed_outputs(folder / record)}
    files = []
    for path in sorted(folder.iterdir()):
        if path.is_dir() and not path.name.startswith((".", "_")) and path.name not in ours:
            files += [] if path.is_symlink() else _in_folder(path)
        elif path.name not in ours and _is_data(path):
            files.append(path)
    return files


def listed_outputs(record: Path) -> set[str]:
    """The files that one of geodbscan's own summaries lists, with itself. None for any other."""
    try:
        summary = json.loads(record.read_bytes())
    except (OSError, ValueError):
        return set()
    ours = isinstance(summary, dict) and {"format", "version", "trips"} <= set(summary)
    files = summary.get("files") if ours else None
    return {*map(str, files), record.name} if isinstance(files, list) else set()


def table_names(files: list[Path]) -> list[str]:
    """Names without folders, which a report may show. A repeated name gets a number."""
    seen: dict[str, int] = {}
    names = []
    for file in files:
        name = file.name.encode(errors="replace").decode()
        seen[name] = seen.get(name, 0) + 1
        names.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return names


def open_file(path: Path, name: str, wanted: Wanted) -> list[Table]:
    """The tables in one file, opened as its suffix says. Their rows are read later."""
    path, suffix = path.absolute(), path.suffix.lower()
    with reading(name):
        if not existing_file(path).is_file():
            raise InputError("it is not a regular file. Save the rows to a file first.")
        if suffix in _PARQUET:
            return [open_parquet(path, name)]
        if suffix in _EXCEL:
            return open_workbook(path, name, wanted)
        if suffix in _GIS or suffix == ".json":
            return [open_layer(str(path), name)]
        if suffix == ".zip":
            return _open_archive(path, name, wanted)
        return [open_text(TextFile(path), name, wanted)]


def _open_archive(path: Path, name: str, wanted: Wanted) -> list[Table]:
    """A table for each text or GIS file in a zip archive."""
    with zipfile.ZipFile(path) as archive:
        members = sorted(member for member in archive.namelist() if _is_data(Path(member)))
        if any(archive.getinfo(member).flag_bits & 1 for member in members):
            raise InputError("it needs a password. Unpack it first.")
    if not members or any(Path(m).suffix.lower() in _PARQUET | _EXCEL | {".zip"} for m in members):
        raise InputError("a zip archive is read if it holds CSV or GIS files. Unpack it first.")
    tables: list[Table] = []
    for member, own in zip(members, table_names([Path(m) for m in members]), strict=True):
        title = name if len(members) == 1 else f"{name} [{own}]"
        if Path(member).suffix.lower() in _GIS:
            tables.append(open_layer(f"/vsizip/{path}/{member}", title))
        else:
            tables.append(open_text(TextFile(path, member), title, wanted))
    return tables


def open_tables(source: Source, wanted: Wanted) -> list[Table]:
    """Every table in some files and folders, or the one in a DataFrame."""
    if isinstance(source, pd.DataFrame):
        return [open_frame(source)]
    files = list_files(source)
    return [
        table
        for file, name in zip(files, table_names(files), strict=True)
        for table in open_file(file, name, wanted)
    ]
