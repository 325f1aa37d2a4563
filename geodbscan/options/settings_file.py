"""settings.toml, which repeats a plan."""

import difflib
import io
import os
import tomllib
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from geodbscan._core.downloaded import DOWNLOAD_FILE, Downloaded
from geodbscan._core.limited_reading import read_nested
from geodbscan.errors import InputError
from geodbscan.options import kinds
from geodbscan.options.declared import OPTIONS
from geodbscan.options.settings import (
    BASE_FOLDER,
    FILES,
    FIRST_FILES,
    INHERITED,
    OF_BASE,
    READ,
    UNRECORDED,
    Settings,
    is_keyword,
)

NAME = "settings.toml"
OWN_TRIPS, OWN_STATIONS = Path("trips.parquet"), Path("stations.csv")
_HEADER = f"""\
# To repeat this plan: geodbscan plan --config {NAME} --out NEW-FOLDER
# Keys are the keywords of geodbscan.plan. A relative path starts from this file's folder.

"""
_TAKES_FILE = (kinds.FILE, kinds.STREETS, kinds.PLAN, kinds.AREA)


def _keys() -> dict[str, str]:
    """The keyword for each key that a settings file may have. Flags work too, without dashes."""
    keys = {name: name for name in (FILES, *OF_BASE)}
    for name, option in OPTIONS.items():
        if name in ("config", "scheduler", "out"):
            continue
        keys[name] = name
        if option.kind is not kinds.SWITCH:  # "no-holdout = true" would mean the opposite.
            keys[option.flag.removeprefix("--")] = name
    return keys


_KEYS = _keys()


def table_file(name: str) -> str:
    """The file in a plan's folder that holds a table which was passed to an option in Python."""
    return f"given-{name}.parquet"


TABLE_FILES = [table_file(name) for name, option in OPTIONS.items() if option.kind in _TAKES_FILE]


def read_settings(path: Path) -> Settings:
    """The checked options in a settings file, or in the one in a plan's folder."""
    path = path / NAME if path.is_dir() else path
    try:
        values = read_nested(path, tomllib.loads)
    except (OSError, ValueError) as fault:
        cause = getattr(fault, "strerror", None) or fault
        raise InputError(f"Cannot read the settings in {path}: {cause}.") from None
    unknown = [key for key in values if key not in _KEYS]
    if unknown:
        close = difflib.get_close_matches(unknown[0], _KEYS, 1)
        guess = f" Is it {close[0]}?" if close else ""
        raise InputError(f"{path} has the key {unknown[0]!r}, which is not an option.{guess}")
    found = {_KEYS[key]: _from_folder(path.parent, _KEYS[key], v) for key, v in values.items()}
    try:
        return Settings.check(found)
    except InputError as fault:
        raise InputError(f"In {path}: {fault}") from None


def _from_folder(folder: Path, name: str, value: Any) -> Any:
    """The value, with any relative path in it made to start from the folder."""
    from geodbscan.trips.filters import is_box

    is_trips = name in (FILES, FIRST_FILES)
    if is_trips and isinstance(value, list):
        return [_from_folder(folder, name, one) for one in value]
    takes_file = is_trips or name == BASE_FOLDER
    takes_file |= name in OPTIONS and OPTIONS[name].kind in _TAKES_FILE
    if not (takes_file and isinstance(value, str)) or is_keyword(name, value) or is_box(value):
        return value
    return Path(os.path.realpath(folder), os.path.expanduser(value))


def with_own_trips(settings: Settings) -> Settings:
    """The same settings, but with the plan's own trips.parquet for its trips.

    That file is cleaned and filtered already, so the options for reading no longer apply.
    """
    spent = [name for name in READ if name not in INHERITED]
    return settings.without([*spent, FIRST_FILES]).with_values(files=[OWN_TRIPS])


def settings_writers(settings: Settings, folder: Path) -> dict[str, Callable[[Path], Any]]:
    """What to write in a plan's folder so that the plan can be repeated.

    Parameters
    ----------
    settings
        What the plan was made with. Tables and downloads among them get files of their own, and
        trips that came as a DataFrame are found again in the plan's trips.parquet.
    folder
        Where the plan is saved. Relative paths start from it.

    Returns
    -------
    dict
        Each file's name, and a function that writes it at a path.
    """
    settings = settings.without(UNRECORDED)
    if kinds.is_table(settings[FILES]):
        settings = with_own_trips(settings)
    tables = {name: value for name, value in settings.given.items() if kinds.is_table(value)}
    given = {**settings.given, **{name: Path(table_file(name)) for name in tables}}
    writers: dict[str, Callable[[Path], Any]] = {
        table_file(name): partial(_write_table, table) for name, table in tables.items()
    }
    streets = settings["streets"]
    if isinstance(streets, Downloaded):
        given["streets"] = Path(DOWNLOAD_FILE)
        writers[DOWNLOAD_FILE] = partial(Path.write_bytes, data=streets.pbf)
    names = [name for name in (FILES, *OPTIONS, *OF_BASE) if name in given]
    values = {name: _for_file(name, given[name], folder) for name in names}
    return {NAME: partial(_write_settings, values), **writers}


def _for_file(name: str, value: Any, folder: Path) -> Any:
    """A path is written from the plan's folder if the two share a folder, so that they can be
    moved together. Where they share only the root of the disk, it is written in full."""
    if isinstance(value, list):
        return [_for_file(name, one, folder) for one in value]
    if not isinstance(value, Path):
        return value
    if value.is_absolute():
        value, home = value.parent.resolve() / value.name, folder.resolve()
        if value.parts[:2] == home.parts[:2]:
            value = Path(os.path.relpath(value, home))
    text = value.as_posix()
    return f"./{text}" if is_keyword(name, text) else text


def _write_settings(values: dict[str, Any], path: Path) -> None:
    import tomli_w

    path.write_bytes((_HEADER + tomli_w.dumps(values)).encode(errors="replace"))


def _write_table(table: Any, path: Path) -> None:
    path.write_bytes(table_bytes(table))


def table_bytes(table: Any) -> bytes:
    """The contents of the file that `read_table` reads."""
    from geodbscan.inputs.formats.typed_tables import objects_as_text

    table = table.rename(columns=str)
    for name in table.columns:
        table[name] = objects_as_text(table[name])
    file = io.BytesIO()
    table.to_parquet(file, index=False)
    return file.getvalue()


def read_table(path: Path) -> Any:
    """A table that was passed to an option in Python, as it was saved with its plan."""
    import geopandas
    import pandas as pd
    import pyarrow.parquet as pq

    has_shapes = b"geo" in (pq.read_schema(path).metadata or {})
    return (geopandas if has_shapes else pd).read_parquet(path)
