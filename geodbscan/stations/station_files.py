"""Read a station table that a plan saved or a planner edited, keeping what each station is."""

import json
from typing import NamedTuple

import numpy as np
import pandas as pd

from geodbscan._core.arrays import Flags, Ints
from geodbscan._core.sphere import Points, distance_m
from geodbscan.errors import InputError
from geodbscan.inputs.geography.layers import Layer, layer_name
from geodbscan.inputs.geography.places import PlaceTable, read_place_table, whole_numbers
from geodbscan.inputs.vocabulary import plain
from geodbscan.stations.naming import are_made
from geodbscan.stations.table import SAME_PLACE_M, Stations, own_columns
from geodbscan.walking.straight import StraightLine

#: The key in a DataFrame's `attrs` under which `plan.stations` notes where each station stood.
POSITIONS_KEY = "geodbscan_positions"
#: Up to nine digits, since trips.parquet holds a station's number in 32 bits.
_NUMBER = r"[1-9][0-9]{0,8}(?:[.,]0*)?"
# As spreadsheets write TRUE and FALSE in the languages whose column names are known.
_YES = {
    "true",
    "1",
    "10",
    "yes",
    "y",
    "x",
    "existing",
    "fixed",
    "wahr",
    "vrai",
    "verdadero",
    "verdadeiro",
}
_YES |= {"vero", "waar", "dogru", "истина"}
_NO = {"", "false", "0", "00", "no", "n", "new", "falsch", "faux", "falso"}
_NO |= {"onwaar", "yanlis", "ложь"}


class Base(NamedTuple):
    stations: Stations
    #: About stations whose point and columns disagree.
    warnings: list[str]
    #: About how the file was read.
    file_warnings: list[str]


def read_base(layer: Layer, encoding: str | None = None) -> Base:
    """Stations with their numbers, kinds and other columns. A row with no number has 0."""
    found = read_place_table(layer, encoding)
    others = found.others.rename(columns=lambda n: plain(n) if plain(n) in _READ else n)
    numbers = _numbers(others.get("station"), found.lines)
    points, warnings = _positions(layer, found, numbers)
    stations = Stations.at(
        found.places._replace(points=points),
        station=numbers,
        existing=_flags(others, "existing", found.lines),
        fixed=_flags(others, "fixed", found.lines),
        phase=whole_numbers(others.get("phase"), "phase", found.lines),
    )
    made = are_made(
        stations.table.join(others.drop(columns=stations.table.columns, errors="ignore"))
    )
    table = stations.table.assign(has_made_name=made).join(others[own_columns(others)])
    return Base(Stations(table, stations.last_number), warnings, found.warnings)


_READ = ("station", "existing", "fixed", "phase")


def read_stands(layer: Layer, encoding: str | None = None) -> Base:
    """Existing stands. Those in a plan's own table keep their numbers."""
    found = read_place_table(layer, encoding)
    fixed = _flags(found.others.rename(columns=plain), "fixed", found.lines)
    if {"station", "existing"} <= set(found.others):
        numbers = _numbers(found.others["station"], found.lines)
        places = found.places._replace(points=_positions(layer, found, numbers)[0])
        return Base(
            Stations.at(places, station=numbers, existing=True, fixed=fixed), [], found.warnings
        )
    return Base(Stations.at(found.places, existing=True, fixed=fixed), [], found.warnings)


def with_stands(base: Stations, stands: Stations) -> Stations:
    """The base, and those of the stands that it lacks, which take numbers of their own."""
    apart_m = StraightLine(SAME_PLACE_M).finder(base.points)(stands.points).walk_m
    known = stands.table["ref"].isin(set(base.table["ref"]) - {""}).to_numpy()
    missing = stands.take((apart_m > SAME_PLACE_M) & ~known)
    return base.joined(Stations(missing.changed(station=0).table))


def positions_note(table: pd.DataFrame) -> str:
    """Where each station stands, as text, which pandas copies cheaply from table to table."""
    return json.dumps([table[name].tolist() for name in ("station", "lat", "lon")])


def _numbers(cells: pd.Series | None, lines: list[str]) -> Ints:
    """Stations' numbers from their cells, with 0 for a blank. `lines` say where each cell is."""
    if cells is None:
        return np.zeros(len(lines), np.int64)
    blank = cells == ""
    if (bad := ~blank & ~cells.str.fullmatch("0*" + _NUMBER)).any():
        raise InputError(
            f"{lines[bad.argmax()]}: {cells[bad].iloc[0]!r} is not a station's number. Use a whole "
            "number from 1, or leave it blank for the next one. Ids of your own go in a ref column."
        )
    numbers = cells.str.extract(r"(\d+)")[0].fillna("0").astype(np.int64)
    if (twice := numbers.duplicated() & ~blank).any():
        raise InputError(
            f"{lines[twice.argmax()]}: station {numbers[twice].iloc[0]} is in the table twice. "
            "Leave the number of an added station blank, and it takes the next one."
        )
    return np.asarray(numbers)


def _flags(table: pd.DataFrame, name: str, lines: list[str]) -> Flags:
    if (cells := table.get(name)) is None:
        return np.zeros(len(lines), bool)
    words = cells.map(plain)
    if (bad := ~words.isin(_YES | _NO)).any():
        raise InputError(
            f"{lines[bad.argmax()]}: {name} must be True or False, not {cells[bad].iloc[0]!r}."
        )
    return np.asarray(words.isin(_YES))


def _positions(layer: Layer, found: PlaceTable, numbers: Ints) -> tuple[Points, list[str]]:
    """Where a row's point and its lat and lon differ, take the one that was edited.

    A DataFrame from a plan says which that is. In a file it is taken to be the point, which is
    what a GIS program moves, and a warning says so.
    """
    points, written = found.places.points, found.written
    differ = distance_m(points, written) > SAME_PLACE_M
    if isinstance(layer, pd.DataFrame) and POSITIONS_KEY in layer.attrs:
        known, lat, lon = json.loads(layer.attrs[POSITIONS_KEY])
        was = Points(*pd.DataFrame({"lat": lat, "lon": lon}, known).reindex(numbers).to_numpy().T)
        columns_edited = ~(distance_m(written, was) <= SAME_PLACE_M) & differ
        point_edited = distance_m(points, was) > SAME_PLACE_M
        points = Points(*np.where(columns_edited & ~point_edited, written, points))
        differ = columns_edited & point_edited
    if not differ.any():
        return points, []
    listed = ", ".join(str(number or "with no number") for number in numbers[differ][:12])
    return points, [
        f"In {layer_name(layer)}, the point of station {listed} is not where the lat and lon "
        "columns say. The point was used."
    ]
