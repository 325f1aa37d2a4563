"""Sort a folder's files into those to read and those to leave out, and read its Hive partitions."""

import json
import re
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from geodbscan._core.limited_reading import read_nested
from geodbscan.errors import Notice, notice
from geodbscan.inputs.formats.file_kinds import kind_by_name

#: The files in which geodbscan's commands list what they saved.
_SUMMARY_FILES = ("summary.json", "hotspots.json", "tune.json", "compare.json", "diff.json")
#: A note is named as in README.md or license-data.txt. A longer name counts only if it ends in
#: .txt, because license_plates.csv is data.
_NOTE = re.compile(r"(?i)(readme|licen[sc]e|notes)(\.\w+|[-_ .].*\.txt)")
#: Files that operating systems, Spark and geodbscan leave behind. They hold no data, so no warning
#: names them.
_SYSTEM_FILE = re.compile(
    r"\.DS_Store|Thumbs\.db|desktop\.ini|\._.*|_SUCCESS|_(common_)?metadata|.*\.crc|\.geodbscan-.*"
)
_SHAPEFILE_PARTS = (".dbf", ".shx", ".prj", ".cpg", ".qix", ".sbn", ".sbx")


class Listing(NamedTuple):
    """The files that some paths stand for.

    Attributes
    ----------
    files
        Those to read.
    found
        Those of `files` that were only found in a folder, and that the user did not name.
    left_out
        The names of the folders' other files, for a warning.
    """

    files: list[Path]
    found: Collection[Path] = ()
    left_out: Collection[str] = ()


def is_data(path: Path) -> bool:
    """Whether a file in a folder or an archive is to be read, going by its name."""
    set_aside = path.name.startswith((".", "_", "~$")) or _NOTE.fullmatch(path.name)
    return not set_aside and kind_by_name(path) is not None


def left_out(paths: Iterable[Path], read: Collection[Path]) -> list[str]:
    """Choose the files that the user should be told were not read.

    Parameters
    ----------
    paths
        The files in a folder or an archive.
    read
        Those that are read. A shapefile's .shp stands for its other parts too.

    Returns
    -------
    list of str
        The names of the rest, without folders and without system files.
    """
    shapefiles = {path.with_suffix("") for path in read if path.suffix.lower() == ".shp"}
    return [
        path.name.encode(errors="replace").decode()
        for path in paths
        if path not in read
        and not (path.suffix.lower() in _SHAPEFILE_PARTS and path.with_suffix("") in shapefiles)
        and not _SYSTEM_FILE.fullmatch(path.name)
    ]


def left_out_warning(place: str, names: Iterable[str]) -> list[Notice]:
    """A warning about any files, sheets or layers left out of a `place` such as "the folder"."""
    left_out = sorted(set(names))
    return [notice("not_read", place=place, names=left_out)] if left_out else []


def contents(folder: Path, is_read: bool = True) -> Iterator[tuple[Path, bool]]:
    """List a folder's files at any depth, leaving out what geodbscan saved there.

    Parameters
    ----------
    folder
        The folder to list.
    is_read
        False inside a folder whose name starts with "_", where no file is read.

    Yields
    ------
    path, is_read
        Each file in order of name, and whether to read it. A hidden or linked folder is not opened,
        and is yielded as one unread file.
    """
    outputs = {name for record in _SUMMARY_FILES for name in listed_outputs(folder / record)}
    for path in sorted(folder.iterdir()):
        if path.name in outputs:
            continue
        if not path.is_dir():
            yield path, is_read and is_data(path)
        elif path.is_symlink() or path.name.startswith("."):
            yield path, False
        else:
            yield from contents(path, is_read and not path.name.startswith("_"))


def listed_outputs(record: Path) -> set[str]:
    """Find the files that geodbscan saved in a folder.

    Parameters
    ----------
    record
        A file such as summary.json, which need not exist.

    Returns
    -------
    set of str
        The names that it lists, and its own. Empty unless it is one of geodbscan's summaries.
    """
    try:
        summary = read_nested(record, json.loads)
    except (OSError, ValueError):
        return set()
    if not isinstance(summary, dict) or not {"format", "version", "trips"} <= set(summary):
        return set()
    files = summary.get("files")
    return {*map(str, files), record.name} if isinstance(files, list) else set()


def partitions(file: Path) -> dict[str, str]:
    """The columns and values that the folders right above a file give it, as fleet=blue does."""
    values: dict[str, str] = {}
    for folder in file.parents:
        name, equals, value = folder.name.partition("=")
        if not name or not equals:
            break
        value = unquote(value).replace("__HIVE_DEFAULT_PARTITION__", "")  # Hive's word for null
        # Outer folders give the earlier columns, but an inner one's value wins.
        values = {unquote(name): value} | values
    return values
