"""Sort a folder's files into those to read and those to leave out, and read its Hive partitions."""

import json
import re
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from geodbscan._core.own_files import read_nested
from geodbscan.inputs.formats.file_kinds import kind_by_name

#: Starts the warning that names the files which were left out.
NOT_READ = "Not read from"
_RECORDS = ("summary.json", "tune.json", "compare.json", "diff.json")
#: Only the whole name or a .txt file is a note, since license_plates.csv is data.
_NOTE = re.compile(r"(?i)(readme|licen[sc]e|notes)(\.\w+|[-_ .].*\.txt)")
#: What operating systems, Spark and geodbscan leave behind. It holds no one's rows.
_LITTER = re.compile(
    r"\.DS_Store|Thumbs\.db|desktop\.ini|\._.*|_SUCCESS|_(common_)?metadata|.*\.crc|\.geodbscan-.*"
)
_SHAPEFILE_PARTS = (".dbf", ".shx", ".prj", ".cpg", ".qix", ".sbn", ".sbx")


class Listing(NamedTuple):
    """The files that some paths stand for."""

    files: list[Path]
    #: Those that were only found in a folder, and not named.
    found: Collection[Path] = ()
    #: The names of what the folders hold besides.
    left_out: Collection[str] = ()


def is_data(path: Path) -> bool:
    """Whether a file in a folder or an archive is to be read, going by its name."""
    set_aside = path.name.startswith((".", "_", "~$")) or _NOTE.fullmatch(path.name)
    return not set_aside and kind_by_name(path) is not None


def left_out(paths: Iterable[Path], read: Collection[Path]) -> list[str]:
    """The names of the `paths` that are not `read`, by themselves or as part of a shapefile."""
    shapefiles = {path.with_suffix("") for path in read if path.suffix.lower() == ".shp"}
    return [
        path.name.encode(errors="replace").decode()
        for path in paths
        if path not in read
        and not (path.suffix.lower() in _SHAPEFILE_PARTS and path.with_suffix("") in shapefiles)
        and not _LITTER.fullmatch(path.name)
    ]


def left_out_warning(place: str, names: Iterable[str]) -> list[str]:
    """A warning that names all that was not read in a place, if there is any."""
    shown = ", ".join("".join(filter(str.isprintable, name)) for name in sorted(set(names)))
    return [f"{NOT_READ} {place}: {shown}."] if shown else []


def contents(folder: Path, is_read: bool = True) -> Iterator[tuple[Path, bool]]:
    """Each file at any depth and whether to read it, without the outputs of a saved plan.

    A hidden or linked folder is not opened, and stands for all that it holds.
    """
    ours = {name for record in _RECORDS for name in listed_outputs(folder / record)}
    for path in sorted(folder.iterdir()):
        if path.name in ours:
            continue
        if not path.is_dir():
            yield path, is_read and is_data(path)
        elif path.is_symlink() or path.name.startswith("."):
            yield path, False
        else:
            yield from contents(path, is_read and not path.name.startswith("_"))


def listed_outputs(record: Path) -> set[str]:
    """The files that one of geodbscan's own summaries lists, with itself. None for any other."""
    try:
        summary = read_nested(record, json.loads)
    except (OSError, ValueError):
        return set()
    ours = isinstance(summary, dict) and {"format", "version", "trips"} <= set(summary)
    files = summary.get("files") if ours else None
    return {*map(str, files), record.name} if isinstance(files, list) else set()


def partitions(file: Path) -> dict[str, str]:
    """The columns and values that the folders right above a file give it, as fleet=blue does."""
    found: dict[str, str] = {}
    for folder in file.parents:
        name, _, value = folder.name.partition("=")
        if not name or name == folder.name:
            break
        found = {unquote(name): unquote(value).replace("__HIVE_DEFAULT_PARTITION__", "")} | found
    return found
