"""From paths, folders, archives and DataFrames to tables."""

import lzma
import os
import zipfile
import zlib
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd
import pyarrow as pa

from geodbscan.errors import InputError
from geodbscan.inputs.columns import WantedColumns, offers_position
from geodbscan.inputs.folders import Listing, contents, is_data, left_out, left_out_warning
from geodbscan.inputs.formats.file_kinds import kind_by_name, kind_of
from geodbscan.inputs.formats.gis import open_layers, split_layer
from geodbscan.inputs.formats.records import is_empty_list, open_json
from geodbscan.inputs.formats.text import TextFile, open_text
from geodbscan.inputs.formats.typed_tables import open_frame, open_parquet, open_workbook
from geodbscan.inputs.table import Table

File: TypeAlias = str | os.PathLike[str]
Source: TypeAlias = File | Iterable[File] | pd.DataFrame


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
            or library in ("pyogrio", "python_calamine", "shapely", "zlib_ng")
        ):
            raise
        cause = str(getattr(fault, "strerror", None) or fault).rstrip(".")
        raise InputError(
            f"Cannot read {name}: {cause}. Check that it is whole and of the kind its name says."
        ) from None


def existing_file(file: File) -> Path:
    """The path, with ~ expanded, or an error if nothing is there. It may end in :LAYER."""
    path = Path(file).expanduser()
    if not os.path.exists(split_layer(path)[0]):
        typed = path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path
        raise InputError(f"There is no file or folder {typed}. Check its name.")
    return path


def list_files(source: Source, others: Collection[File] = ()) -> Listing:
    """The files meant, each once. Folders are opened, without the `others` that lie in them."""
    if isinstance(source, pd.DataFrame):
        return Listing([])
    several = isinstance(source, Iterable) and not isinstance(source, str)
    given: list[Any] = list(source) if several else [source]  # type: ignore[arg-type]
    if not all(isinstance(file, str | os.PathLike) for file in given):
        raise InputError("Trips must be a path, a list of paths, a DataFrame or a GeoDataFrame.")
    files: dict[Path, Path] = {}
    taken = {split_layer(file)[0].resolve() for file in others}
    paths, unread = list(map(existing_file, given)), []
    for path in paths:
        held = dict(contents(path)) if path.is_dir() else {}
        found = [file for file in held if held[file] and file.resolve() not in taken]
        if path.is_dir() and not found:
            raise InputError(f"The folder {path} has no CSV, JSON, Parquet, Excel or GIS file.")
        for file in found or [path]:
            files.setdefault(file.resolve(), file)
        unread += [file.parent.resolve() / file.name for file in held if not held[file]]
    if not files:
        raise InputError("Name at least one file of pickups.")
    named = {path.resolve() for path in paths}
    only_found = {file for real, file in files.items() if real not in named}
    return Listing(list(files.values()), only_found, left_out(unread, {*files, *taken}))


def table_names(files: list[Path]) -> list[str]:
    """Names without folders, which a report may show. A repeated name gets a number."""
    seen: dict[str, int] = {}
    names = []
    for file in files:
        name = file.name.encode(errors="replace").decode()
        seen[name] = seen.get(name, 0) + 1
        names.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return names


def open_file(path: Path, name: str, wanted: WantedColumns, encoding: str | None) -> list[Table]:
    """The tables in one file. Their rows are read later."""
    path, layer = split_layer(path.absolute())
    with reading(name):
        if not existing_file(path).is_file():
            raise InputError("it is not a regular file. Save the rows to a file first.")
        tables = _open(TextFile(path, None, encoding), name, wanted, layer)
    for table in tables:
        table.source = path
    return tables


def _open(
    file: TextFile, name: str, wanted: WantedColumns, layer: str | None = None
) -> list[Table]:
    """The tables in a file or in a member of an archive, opened as its kind needs."""
    kind = kind_of(file)
    if layer is not None:
        if kind not in ("gis", "json", "archive"):
            raise InputError(f"only a GIS file has layers. Leave out :{layer}.")
        return open_layers(_gdal_location(file), name, layer)
    if kind == "text":
        return [open_text(file, name, wanted)]
    if kind == "json" and (table := open_json(file, name, wanted)):
        return [table]
    if kind in ("json", "gis"):
        # Unless told its driver, GDAL takes any file that is named .csv for a table.
        is_misnamed = kind == "json" and kind_by_name(Path(file.member or file.path)) == "text"
        return open_layers("GeoJSON:" * is_misnamed + _gdal_location(file), name)
    if file.member:
        raise InputError(
            "a zip archive is read if it holds CSV, JSON or GIS files. Unpack it first."
        )
    if kind == "parquet":
        return [open_parquet(file.path, name)]
    if kind == "workbook":
        return open_workbook(file.path, name, wanted)
    return _open_archive(file, name, wanted)


def _gdal_location(file: TextFile) -> str:
    """Where GDAL finds a file, which may lie in an archive or be packed by gzip."""
    location = f"/vsizip/{{{file.path}}}/{file.member}" if file.member else str(file.path)
    return f"/vsigzip/{location}" if location.lower().endswith(".gz") else location


def _open_archive(file: TextFile, name: str, wanted: WantedColumns) -> list[Table]:
    """A table for each text, JSON or GIS file in a zip archive."""
    with zipfile.ZipFile(file.path) as archive:
        held = sorted(member for member in archive.namelist() if not member.endswith("/"))
        members = [member for member in held if is_data(Path(member))]
        if any(archive.getinfo(member).flag_bits & 1 for member in members):
            raise InputError("it needs a password. Unpack it first.")
    if not members:
        raise InputError("it is a zip archive with no CSV, JSON or GIS file.")
    paths = list(map(Path, members))
    opened = {}
    for member, own in zip(members, table_names(paths), strict=True):
        title = name if len(members) == 1 else f"{name} [{own}]"
        opened[Path(member)] = _open(replace(file, member=member), title, wanted)
    return _with_positions(opened, paths, left_out(map(Path, held), paths), name, wanted)


def _with_positions(
    opened: dict[Path, list[Table]],
    found: Collection[Path],
    unread: Collection[str],
    place: str,
    wanted: WantedColumns,
) -> list[Table]:
    """The files' tables, the first with a warning of all that is `unread` in their `place`.

    JSON that was only `found` there is left out too if it has no positions, since such a file
    often describes the data. An empty list of records, as of an hour with no trips, is no table.
    """
    opened = {
        file: tables for file, tables in opened.items() if not all(map(is_empty_list, tables))
    } or opened
    idle = [
        file
        for file, tables in opened.items()
        if file in found
        and kind_by_name(file) == "json"
        and not any(offers_position(table.names, table.points, wanted) for table in tables)
    ]
    idle = idle if len(idle) < len(opened) else []  # Then the first one's error says what it has.
    tables = [table for file in opened if file not in idle for table in opened[file]]
    tables[0].warnings += left_out_warning(place, [*unread, *left_out(idle, ())])
    return tables


def open_tables(
    source: Listing | pd.DataFrame, wanted: WantedColumns, encoding: str | None = None
) -> list[Table]:
    """Every table in some files, or the one in a DataFrame.

    `encoding` is that of the text files that are not Unicode.
    """
    if isinstance(source, pd.DataFrame):
        return [open_frame(source)]
    names = zip(source.files, table_names(source.files), strict=True)
    opened = {file: open_file(file, name, wanted, encoding) for file, name in names}
    tables = _with_positions(opened, source.found, source.left_out, "the folder", wanted)
    if is_empty_list(tables[0]):
        raise InputError(
            f"The list of records in {tables[0].name} is empty, so it has no latitude and "
            "longitude. Name a file that has rows."
        )
    return tables
