"""Take in files from the browser, and tell what each is for."""

import re
import shutil
from collections.abc import AsyncIterable
from pathlib import Path

import anyio

from geodbscan.app.work.workspace import DEVICE_NAME, UNSAFE_CHARACTERS
from geodbscan.errors import InputError
from geodbscan.inputs.formats.file_kinds import kind_by_name

#: The limit for one file. It holds about fifty million trips as text.
MOST_UPLOAD_BYTES = 10 * 10**9
#: The role of the files that are not the value of an option.
TRIPS = "trips"
#: An upload must leave this much of the disk, so that the work in hand can still be kept.
_SPARE_BYTES = 5 * 10**6
_MOST_NAME_BYTES = 150
#: These go with a shapefile, and are read through its .shp.
_SHAPEFILE_PARTS = (".dbf", ".shx", ".prj", ".cpg", ".qix", ".sbn", ".sbx", ".qmd")
#: By option, the words that give a file that role, where its name has one of them.
_ROLE_WORDS = {
    "existing": "stands ranks",
    "districts": "districts wards boroughs neighbourhoods neighborhoods",
    "streets": "streets roads",
    "landmarks": "landmarks",
}


def safe_name(name: str) -> str:
    """A name from the browser as a plain file's name, with its ending kept."""
    name = UNSAFE_CHARACTERS.sub("_", re.split(r"[/\\]", name)[-1]).strip(". ")
    name = name.encode()[-_MOST_NAME_BYTES:].decode(errors="ignore")
    return f"file-{name}" if not name or DEVICE_NAME.match(name) else name


async def receive_file(chunks: AsyncIterable[bytes], path: Path, stated_bytes: int) -> None:
    """Write an upload at a path as it arrives. One that fails leaves nothing there.

    Raises
    ------
    InputError
        If it is over the limit, or the disk has no room for it.
    """
    _refuse_over_limit(stated_bytes, path)
    if stated_bytes + _SPARE_BYTES > shutil.disk_usage(path.parent).free:
        raise InputError(f"The disk has no room for {path.name}. Make room, and drop it again.")
    received_bytes = 0
    try:
        async with await anyio.open_file(path, "wb") as file:
            async for chunk in chunks:
                received_bytes += len(chunk)
                _refuse_over_limit(received_bytes, path)
                await file.write(chunk)
    except BaseException:
        path.unlink(missing_ok=True)
        raise


def _refuse_over_limit(size_bytes: int, path: Path) -> None:
    if size_bytes > MOST_UPLOAD_BYTES:
        raise InputError(
            f"{path.name} is over the limit of {MOST_UPLOAD_BYTES / 10**9:g} GB for one file. "
            "Compress it, or split it."
        )


def by_role(files: list[Path], role: str | None) -> dict[str, list[Path]]:
    """Sort files by what they are for: `TRIPS`, or an option. With no `role`, their names tell."""
    main_files = [file for file in files if not _is_shapefile_part(file)]
    if not main_files:
        raise InputError("Drop the shapefile's .shp file together with its other parts.")
    roles: dict[str, list[Path]] = {}
    for file in main_files:
        roles.setdefault(role or _role_by_name(file), []).append(file)
    for option, found in roles.items():
        if option != TRIPS and len(found) > 1:
            raise InputError(
                f"{found[0].name} and {found[1].name} would be used for the same thing. Drop one."
            )
    return roles


def _is_shapefile_part(file: Path) -> bool:
    return file.name.lower().endswith((*_SHAPEFILE_PARTS, ".shp.xml"))


def _role_by_name(file: Path) -> str:
    stem, _, endings = file.name.lower().partition(".")
    if {"osm", "pbf"} & set(endings.split(".")):
        return "streets"
    # A table of trips by zone is often named for its zones too.
    if stem.endswith("zones") and kind_by_name(file) in ("gis", "archive"):
        return "zones"
    if file.is_dir() or re.search("trips|pickups|rides", stem):
        return TRIPS
    words = re.findall(r"[^\W\d_]+", stem)
    roles = (role for role, telling in _ROLE_WORDS.items() if set(telling.split()) & set(words))
    return next(roles, TRIPS)
