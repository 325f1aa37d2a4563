"""A plan's id, by which a station table that its page saved leads back to it."""

import os
import posixpath
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path

import pandas as pd

from geodbscan.errors import InputError
from geodbscan.inputs.geography.layers import Layer, layer_name
from geodbscan.inputs.geography.places import read_place_table
from geodbscan.plans.checksums import record_digest
from geodbscan.plans.opening import measured_stations, read_summary
from geodbscan.plans.summary import PlanSummary
from geodbscan.stations.station_files import page_ids

#: The keys of a summary that tell plans apart. A change here would orphan every saved page.
_TELLING_KEYS = (
    "rows_read",
    "trips",
    "reading",
    "period",
    "settings",
    "walk_m",
    "served",
    "access",
    "today",
    "lineage",
)
#: Positions count only as finely as a page shows them, so that no search of ids can refine them.
_DECIMALS = 4
#: An id has no digits, since a spreadsheet counts up from a last digit when a cell is filled down.
_HEX_TO_LETTERS = str.maketrans("0123456789abcdef", "bcdfghjkmnpqrstv")
_ID_LETTERS = 12
#: A plan is sought this many levels of folders down, which reaches one such as reports/a.
_LEVELS = 2
#: Under these, Linux and macOS connect to whichever machine a path names.
_NETWORK_ROOTS = r"/(net|network|afs|smb)(/|$)"


def plan_id(summary: PlanSummary, stations: pd.DataFrame) -> str:
    """Name a plan by its trips, its options, its figures and where its stations stand.

    Parameters
    ----------
    summary, stations
        The plan's summary and measured station table, in memory or as they were saved. Names and
        other labels make no difference, since they can be edited without changing the plan.

    Returns
    -------
    str
        Such as "plan-kdtbqmhrcsvf". It is a digest, from which nothing can be read.
    """
    described = {key: value for key, value in summary.items() if key in _TELLING_KEYS}
    places = stations[["station", "lat", "lon", "existing"]].to_numpy(float).round(_DECIMALS)
    digest = record_digest({**described, "stations": places.tolist()})
    return f"plan-{digest[:_ID_LETTERS].translate(_HEX_TO_LETTERS)}"


def folder_behind(table: Layer, encoding: str | None, last_seen: Path | None) -> Path | None:
    """Find the plan whose page saved a station table.

    It is sought where it was last seen, in the table's `plan_folder`, and then in and under the
    table's own folder and the current one.

    Parameters
    ----------
    table, encoding
        A file or a DataFrame, and the encoding of a text file.
    last_seen
        The folder in which an earlier run found it, if one did.

    Returns
    -------
    Path or None
        The plan's folder, or None if no page saved the table, or one of a release without ids.

    Raises
    ------
    InputError
        If the table does not say which one plan it is from, or that plan is not found.
    """
    columns = read_place_table(table, encoding).others
    ids = page_ids(columns)
    if ids is None:
        return None
    name = layer_name(table)
    if len(ids) != 1:
        raise InputError(
            f"{name} has {'rows from several plans' if ids else 'no row with a plan_id'}, so it is "
            "not known which plan it changes. Give its rows the plan_id of one plan, or delete the "
            "plan_id and plan_folder columns and name the trips."
        )
    named = [last_seen] if last_seen else []
    named += map(Path, filter(is_local_folder, dict.fromkeys(columns.get("plan_folder", []))))
    around = [Path.cwd()] if isinstance(table, pd.DataFrame) else [Path(table).parent, Path.cwd()]
    for folder in chain(named, _folders_under(around)):
        if _holds_plan(folder, ids[0]):
            return Path(os.path.abspath(folder))
    raise InputError(
        f"{name} was saved from the report of a plan that was not found, or has been replaced "
        "since. Put the file in that plan's folder, beside its summary.json, and give it to --base "
        "from there. If you have only the report, send the file to whoever made the plan."
    )


def is_local_folder(text: str, *, on_windows: bool = os.name == "nt") -> bool:
    """Whether text is a full path that names no other machine. The disk is not looked at.

    A table may come from a stranger, and merely to look at a network path sends Windows' login to
    the machine that it names.
    """
    if on_windows:
        return bool(re.match(r"[A-Za-z]:[/\\]", text))
    is_full = bool(re.match(r"/(?![/\\])", text))
    return is_full and not re.match(_NETWORK_ROOTS, posixpath.normpath(text).lower())


def _folders_under(tops: Iterable[Path]) -> Iterator[Path]:
    """These folders and those down to `_LEVELS` under them, the shallowest first."""
    level = list(dict.fromkeys(tops))
    yield from level
    for _ in range(_LEVELS):
        level = [inner for folder in level for inner in _subfolders(folder)]
        yield from level


def _subfolders(folder: Path) -> list[Path]:
    """In order of name. Hidden folders are left out, and links, which could lead anywhere."""
    with suppress(OSError), os.scandir(folder) as entries:
        names = [entry.name for entry in entries if entry.is_dir(follow_symlinks=False)]
        return [folder / name for name in sorted(names) if not name.startswith(".")]
    return []


def _holds_plan(folder: Path, wanted_id: str) -> bool:
    """Whether this plan is saved in a folder. One that cannot be read holds none."""
    if not os.path.isfile(folder / "summary.json"):
        return False
    with suppress(InputError, OSError):
        summary = read_summary(folder)[0]
        stations = measured_stations(folder, summary)
        return stations is not None and plan_id(summary, stations) == wanted_id
    return False
