"""Read a station table that a plan saved or a planner edited, keeping what each station is."""

import json
import re
from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import pandas as pd

from geodbscan._core.arrays import Flags, Floats, Ints
from geodbscan._core.sphere import Points, distance_m
from geodbscan.errors import InputError, Notice, notice
from geodbscan.inputs.geography.layers import Layer, layer_name
from geodbscan.inputs.geography.places import PlaceTable, read_place_table, whole_numbers
from geodbscan.inputs.vocabulary import plain
from geodbscan.stations.naming import are_made
from geodbscan.stations.table import HOURS, MEASURED, SAME_PLACE_M, Stations, users_columns

#: The key in a DataFrame's `attrs` under which `plan.stations` notes where each station stood.
POSITIONS_KEY = "geodbscan_positions"
#: A page adds these to the table that it saves: its plan's id, and the folder it was opened from.
PAGE_COLUMNS = ["plan_id", "plan_folder"]
#: What `plans.identity.plan_id` gives. A user's own table may have a `plan_id` of another kind.
_PLAN_ID = "plan-[a-z]{12}"
#: These columns are read whatever their case or spacing.
_READ_COLUMNS = ("station", "existing", "fixed", "phase")
#: What people call the column of a stand's hours, and that of its bays, without case or spacing.
_HOURS_NAME, _OF_BAYS = "(open(ing)?|operati(ng|onal))?hours(ofoperation)?", ("bays", "maxbays")
#: Up to nine digits, since trips.parquet holds a station's number in 32 bits.
_NUMBER = r"0*[1-9][0-9]{0,8}(?:[.,]0*)?"
#: Fewer steps than this in an order of building often all fall by chance.
_LEAST_STEPS = 8
# As spreadsheets write TRUE and FALSE in the languages whose column names are known. `plain` takes
# the point out of 1.0 and 0.0.
_YES = {"true", "1", "10", "yes", "y", "x", "existing", "fixed"}
_YES |= {"wahr", "vrai", "verdadero", "verdadeiro", "vero", "waar", "dogru", "истина"}
_NO = {"", "false", "0", "00", "no", "n", "new"}
_NO |= {"falsch", "faux", "falso", "onwaar", "yanlis", "ложь"}


class StationFile(NamedTuple):
    """A table of stations, as it was read.

    Attributes
    ----------
    stations
        With their numbers, kinds and the user's own columns. A row with no number has 0.
    columns
        The names of the file's columns, but for its positions, names and `ref`.
    written
        What each row's lat and lon say, which a GIS program leaves as it was when it moves a point.
    trips_served
        What the table says each serves, with NaN where it does not say.
    had_kerb
        Whether the table gives each a side of the street, as a plan does for a station on a kerb.
    goal
        "served" if its order of building shows that it was sited for that, and otherwise "access".
    conflicts
        A warning, if any row's point is not where its lat and lon say.
    notices
        Warnings about how the file was read.
    """

    stations: Stations
    columns: list[str]
    written: Points
    trips_served: Floats
    had_kerb: Flags
    goal: str
    conflicts: list[Notice]
    notices: list[Notice]


def read_stations(
    layer: Layer, encoding: str | None = None, made_labels: Collection[str] | None = None
) -> StationFile:
    """Read the table that --base names.

    Parameters
    ----------
    layer, encoding
        A file or a DataFrame, and the encoding of a text file.
    made_labels
        As for `users_columns`.

    Returns
    -------
    StationFile
    """
    file = read_place_table(layer, encoding)
    others = _other_columns(file)
    numbers = _numbers(others.get("station"), file.lines)
    points, conflicts = _positions(layer, file, numbers)
    stations = Stations.at(
        file.places._replace(points=points),
        station=numbers,
        existing=_flags(others, "existing", file.lines),
        fixed=_flags(others, "fixed", file.lines),
        phase=whole_numbers(others.get("phase"), "phase", file.lines),
        build_order=_whole_or_blank(others, "build_order"),
    )
    labels = others.drop(columns=stations.table.columns, errors="ignore")
    is_written = np.isfinite(distance_m(points, file.written))
    written = Points(*np.where(is_written, file.written, points))
    as_named = stations.table.join(labels).assign(**written._asdict())
    table = stations.table.assign(has_made_name=are_made(as_named))
    table = table.join(users_columns(others, made_labels))
    served = _whole_or_blank(others, "trips_served")
    goal = _goal(table.assign(trips_added=_whole_or_blank(others, "trips_added")))
    return StationFile(
        stations=Stations(table, stations.last_number),
        columns=list(others),
        written=written,
        trips_served=served,
        had_kerb=np.asarray(others.reindex(columns=["side"], fill_value="")["side"] != ""),
        goal=goal,
        conflicts=conflicts,
        notices=file.warnings,
    )


def page_ids(columns: pd.DataFrame) -> list[str] | None:
    """The distinct ids of plans in a table's columns of text, or None if no page saved it."""
    cells = columns["plan_id"].unique() if "plan_id" in columns else []
    ids = [cell for cell in cells if re.fullmatch(_PLAN_ID, cell)]
    return ids if ids or "plan_folder" in columns else None


def _goal(table: pd.DataFrame) -> str:
    """Only in a plan for the served share does each station add fewer trips than the one before."""
    in_order = table.dropna(subset=["build_order", "trips_added"]).sort_values("build_order")
    steps = in_order.groupby("phase", dropna=False)["trips_added"].diff().dropna()
    return "served" if len(steps) >= _LEAST_STEPS and (steps <= 0).all() else "access"


def read_stands(layer: Layer, encoding: str | None = None) -> tuple[Stations, list[Notice]]:
    """The stands that --existing names, with the file's own columns, and any warnings.

    A plan's own table keeps its numbers.
    """
    file = read_place_table(layer, encoding)
    others = _other_columns(file)
    fixed = _flags(others, "fixed", file.lines)
    places, numbers = file.places, _numbers(None, file.lines)
    if {"station", "existing"} <= set(file.others):
        numbers = _numbers(file.others["station"], file.lines)
        places = places._replace(points=_positions(layer, file, numbers)[0])
    stands = Stations.at(places, station=numbers, existing=True, fixed=fixed)
    # The ids and the bays are in the table already, under the plan's names for them.
    is_read = [plain(name) in _OF_BAYS or (others[name] == places.refs).all() for name in others]
    users = users_columns(others.loc[:, ~np.array(is_read, bool)], None)
    return Stations(stands.table.join(users), stands.last_number), file.warnings


def positions_note(table: pd.DataFrame) -> str:
    """Where each station stands, as text, which pandas copies cheaply from table to table."""
    return json.dumps([table[name].tolist() for name in ("station", "lat", "lon")])


def _other_columns(file: PlaceTable) -> pd.DataFrame:
    """With the first column for each thing that is read under its usual name, and no page's."""
    others = file.others
    # In a plan's own table, `open_hours` is the plan's advice and not when a stand is open.
    measured = MEASURED if "trips_served" in others else {}
    for name in file.others:
        is_hours = re.fullmatch(_HOURS_NAME, plain(name)) and name not in measured
        known = HOURS if is_hours else plain(name)
        if known in (*_READ_COLUMNS, HOURS) and known not in others:
            others = others.rename(columns={name: known})
    if page_ids(others) is None:
        return others
    return others.drop(columns=PAGE_COLUMNS, errors="ignore")


def _whole_or_blank(table: pd.DataFrame, name: str) -> Floats:
    """A column that a plan measured. It may since have been lost or spoilt, which gives NaN."""
    values = pd.to_numeric(table.reindex(columns=[name])[name], errors="coerce").astype(float)
    return np.asarray(values.where(values.between(0, 2**53) & (values % 1 == 0)))


def _numbers(cells: pd.Series | None, lines: list[str]) -> Ints:
    """Stations' numbers from their cells, with 0 for a blank. `lines` say where each cell is."""
    if cells is None:
        return np.zeros(len(lines), np.int64)
    blank = cells == ""
    bad = ~blank & ~cells.str.fullmatch(_NUMBER)
    if bad.any():
        raise InputError(
            f"{lines[bad.argmax()]}: {cells[bad].iloc[0]!r} is not a station's number. Use a whole "
            "number from 1, or leave it blank for the next one. Ids of your own go in a ref column."
        )
    numbers = cells.str.extract(r"(\d+)")[0].fillna("0").astype(np.int64)
    twice = numbers.duplicated() & ~blank
    if twice.any():
        raise InputError(
            f"{lines[twice.argmax()]}: station {numbers[twice].iloc[0]} is in the table twice. "
            "Leave the number of an added station blank, and it takes the next one."
        )
    return np.asarray(numbers)


def _flags(table: pd.DataFrame, name: str, lines: list[str]) -> Flags:
    if name not in table:
        return np.zeros(len(lines), bool)
    words = table[name].map(plain)
    bad = ~words.isin(_YES | _NO)
    if bad.any():
        first = table[name][bad].iloc[0]
        raise InputError(f"{lines[bad.argmax()]}: {name} must be True or False, not {first!r}.")
    return np.asarray(words.isin(_YES))


def _positions(layer: Layer, file: PlaceTable, numbers: Ints) -> tuple[Points, list[Notice]]:
    """Where a row's point and its lat and lon differ, take the one that was edited.

    A DataFrame from a plan says which that is. In a file it is taken to be the point, which is
    what a GIS program moves, and a warning says so.
    """
    points, written = file.places.points, file.written
    in_conflict = distance_m(points, written) > SAME_PLACE_M
    if isinstance(layer, pd.DataFrame) and POSITIONS_KEY in layer.attrs:
        known, lat, lon = json.loads(layer.attrs[POSITIONS_KEY])
        before = Points.of(pd.DataFrame({"lat": lat, "lon": lon}, known).reindex(numbers))
        # A row that was added has no position before, and counts as typed in its columns.
        columns_edited = in_conflict & ~(distance_m(written, before) <= SAME_PLACE_M)
        point_edited = distance_m(points, before) > SAME_PLACE_M
        points = Points(*np.where(columns_edited & ~point_edited, written, points))
        in_conflict = columns_edited & point_edited
    if not in_conflict.any():
        return points, []
    stations = numbers[in_conflict].tolist()
    return points, [notice("point_and_columns_differ", table=layer_name(layer), stations=stations)]
