"""From paths, folders, archives and DataFrames to tables.

`list_files` turns what the user named into a list of files. `open_tables` then tells each file's
kind and passes it to the reader for that kind in `formats`.
"""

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

#: The exceptions that mean that a file is broken, and not that this program is.
_FILE_FAULTS = (OSError, EOFError, UnicodeError, zipfile.BadZipFile, zlib.error, lzma.LZMAError)
#: So does any exception of these libraries. They go by name so that they need not be imported.
_READING_LIBRARIES = ("pyogrio", "python_calamine", "shapely", "zlib_ng")
_ZIP_ENCRYPTED_FLAG = 1


@contextmanager
def reading(name: str) -> Iterator[None]:
    """Turn the ways in which a file can be broken into a message that names it.

    Parameters
    ----------
    name
        What the message calls the file.

    Raises
    ------
    InputError
        If the code inside the `with` block fails because of the file. Any other exception passes
        through unchanged.
    """
    try:
        yield
    except InputError as fault:
        if name in str(fault):
            raise
        raise InputError(f"Cannot read {name}: {fault}") from None
    except MemoryError:  # pyarrow's is an ArrowException too, but the file is not at fault.
        raise
    except Exception as fault:
        is_broken = isinstance(fault, (*_FILE_FAULTS, pa.ArrowException))
        library = type(fault).__module__.partition(".")[0]
        if not is_broken and library not in _READING_LIBRARIES:
            raise
        cause = str(getattr(fault, "strerror", None) or fault).rstrip(".")
        raise InputError(
            f"Cannot read {name}: {cause}. Check that it is whole and of the kind its name says."
        ) from None


def existing_file(file: File) -> Path:
    """Check that a file or folder exists.

    Parameters
    ----------
    file
        A path, which may start with ~ and end in :LAYER.

    Returns
    -------
    Path
        The path with ~ expanded, and with any :LAYER still on it.

    Raises
    ------
    InputError
        If nothing is there.
    """
    path = Path(file).expanduser()
    if not os.path.exists(split_layer(path)[0]):
        typed = path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path
        raise InputError(f"There is no file or folder {typed}. Check its name.")
    return path


def list_files(source: Source, others: Collection[File] = ()) -> Listing:
    """Find the files that some paths stand for, looking into folders at any depth.

    Parameters
    ----------
    source
        One path or several. A DataFrame stands for no files.
    others
        Files that other options name, such as the stands. They are passed over in a folder.

    Returns
    -------
    Listing
        Each file once, in the order given.

    Raises
    ------
    InputError
        If a path does not exist, a folder has no data file, or nothing is named.
    """
    if isinstance(source, pd.DataFrame):
        return Listing([])
    several = isinstance(source, Iterable) and not isinstance(source, str)
    given: list[Any] = list(source) if several else [source]  # type: ignore[arg-type]
    if not all(isinstance(file, str | os.PathLike) for file in given):
        raise InputError("Trips must be a path, a list of paths, a DataFrame or a GeoDataFrame.")
    files: dict[Path, Path] = {}
    other_files = {split_layer(file)[0].resolve() for file in others}
    paths = [existing_file(file) for file in given]
    unread = []
    for path in paths:
        if not path.is_dir():
            files.setdefault(path.resolve(), path)
            continue
        is_read = dict(contents(path))
        data_files = [
            file for file in is_read if is_read[file] and file.resolve() not in other_files
        ]
        if not data_files:
            raise InputError(f"The folder {path} has no CSV, JSON, Parquet, Excel or GIS file.")
        for file in data_files:
            files.setdefault(file.resolve(), file)
        unread += [file.parent.resolve() / file.name for file in is_read if not is_read[file]]
    if not files:
        raise InputError("Name at least one file of pickups.")
    named = {path.resolve() for path in paths}
    only_found = {file for real, file in files.items() if real not in named}
    return Listing(list(files.values()), only_found, left_out(unread, {*files, *other_files}))


def table_names(files: list[Path]) -> list[str]:
    """Names without folders, which a report may show. A repeated name gets a number."""
    seen: dict[str, int] = {}
    names = []
    for file in files:
        name = file.name.encode(errors="replace").decode()
        seen[name] = seen.get(name, 0) + 1
        names.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return names


def _open_file(path: Path, name: str, wanted: WantedColumns, encoding: str | None) -> list[Table]:
    """The tables in one file, whose path may end in :LAYER. Their rows are read later."""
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
    if kind == "json":
        table = open_json(file, name, wanted)
        if table is not None:
            return [table]
        # Unless told its driver, GDAL takes any file that is named .csv for a table.
        is_misnamed = kind_by_name(Path(file.member or file.path)) == "text"
        driver = "GeoJSON:" if is_misnamed else ""
        return open_layers(driver + _gdal_location(file), name)
    if kind == "gis":
        return open_layers(_gdal_location(file), name)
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
        all_members = sorted(member for member in archive.namelist() if not member.endswith("/"))
        members = [member for member in all_members if is_data(Path(member))]
        if any(archive.getinfo(member).flag_bits & _ZIP_ENCRYPTED_FLAG for member in members):
            raise InputError("it needs a password. Unpack it first.")
    if not members:
        raise InputError("it is a zip archive with no CSV, JSON or GIS file.")
    paths = list(map(Path, members))
    opened = {}
    for member, member_name in zip(members, table_names(paths), strict=True):
        title = name if len(members) == 1 else f"{name} [{member_name}]"
        opened[Path(member)] = _open(replace(file, member=member), title, wanted)
    return _with_positions(opened, paths, left_out(map(Path, all_members), paths), name, wanted)


def _with_positions(
    opened: dict[Path, list[Table]],
    unnamed: Collection[Path],
    unread: Collection[str],
    place: str,
    wanted: WantedColumns,
) -> list[Table]:
    """The tables of the opened files, without those of JSON files that hold no trips.

    Two kinds of JSON file are dropped: an empty list of records, as for an hour with no trips, and
    an `unnamed` one (only found in a folder or archive) that has no positions, since such a file
    often describes the data. If that would leave nothing they stay, so that an error can say what
    they hold. The first table gets a warning that names all that was not read in `place`.
    """
    files = [file for file in opened if not all(map(is_empty_list, opened[file]))] or list(opened)
    dropped = [
        file
        for file in files
        if file in unnamed
        and kind_by_name(file) == "json"
        and not any(offers_position(table.names, table.points, wanted) for table in opened[file])
    ]
    if len(dropped) == len(files):
        dropped = []
    tables = [table for file in files if file not in dropped for table in opened[file]]
    tables[0].warnings += left_out_warning(place, [*unread, *left_out(dropped, ())])
    return tables


def open_tables(
    source: Listing | pd.DataFrame, wanted: WantedColumns, encoding: str | None = None
) -> list[Table]:
    """Open every table in some files, or the one in a DataFrame.

    Parameters
    ----------
    source
        The result of `list_files`, or a DataFrame.
    wanted
        The position's columns, by which headers, sheets and lists of records are recognised.
    encoding
        That of the text files that are not Unicode. None means Windows-1252.

    Returns
    -------
    list of Table
        At least one. A workbook, an archive or a KML file may give several.

    Raises
    ------
    InputError
        If a file is broken, is of an unknown kind, or leaves it unclear which part is meant.
    """
    if isinstance(source, pd.DataFrame):
        return [open_frame(source)]
    names = zip(source.files, table_names(source.files), strict=True)
    opened = {file: _open_file(file, name, wanted, encoding) for file, name in names}
    tables = _with_positions(opened, source.found, source.left_out, "the folder", wanted)
    if is_empty_list(tables[0]):
        raise InputError(
            f"The list of records in {tables[0].name} is empty, so it has no latitude and "
            "longitude. Name a file that has rows."
        )
    return tables
