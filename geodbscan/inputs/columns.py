"""Find the columns that hold a pickup's position and time, by their names.

Every column or pair of columns that could be meant gets a rank, and the highest wins. Columns that
are named for the drop-off are never chosen, and only those are for the drop-off's own position.
Positions are ranked by these tests in turn:

1. A name that speaks of the pickup beats one that does not.
2. A GIS layer's geometry beats lat and lon, which beat x and y, which beat any other column of
   whole points.
3. A name with fewer unknown words wins, and then lat beats location.lat.

Times are ranked by the first test and by unknown words. A tie is never settled by guessing.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

from geodbscan.errors import InputError
from geodbscan.inputs.vocabulary import Meaning, meaning, plain

#: A column's name, or its position from 1.
Column: TypeAlias = str | int
#: Says whether a column with such a name can be of the end of a trip that is sought.
_NameTest: TypeAlias = Callable[[Meaning], bool]
_AXES = {"lat", "lon", "x", "y"}
#: Two of these in a row of names show that it is a row of data.
_COORDINATE = re.compile(r"\d[.,]\d\d")
#: The ways in which a table can give a position, from the least preferred to the most.
_WHOLE_POINTS, _X_AND_Y, _LAT_AND_LON, _GEOMETRY = range(4)
#: Only this many columns of each axis are paired, so that a very wide header stays quick.
_MAX_COLUMNS_PER_AXIS = 20
#: A message lists this many names at most, and this many characters of each.
_LISTED_NAMES = _LISTED_CHARS = 40


class PartitionName(str):
    """The name of a column that comes from the names of folders, such as date=2016-03-10."""


class Position(NamedTuple):
    """The columns of a position, from 0. They are the same column where it holds whole points."""

    lat: int
    lon: int


@dataclass(frozen=True)
class WantedColumns:
    """What the user said about the position's columns, and what to advise if they are not found.

    Attributes
    ----------
    lat, lon
        A name or a position from 1, or None to find the column by its name.
    advice, advice_without_header
        The last sentence of the error, for a table with a header and for one without.
    or_zone
        Whether a column of zones will do instead of coordinates.
    flags
        The options that give `lat` and `lon`.
    """

    lat: Column | None = None
    lon: Column | None = None
    advice: str = "Name them with --lat and --lon."
    advice_without_header: str = (
        "Give the columns' positions from 1, as --lat N --lon N. If the rows are GPS pings and not "
        "pickups, give --time N and --occupied N too."
    )
    or_zone: bool = False
    flags: tuple[str, str] = ("--lat", "--lon")

    @property
    def by_number(self) -> tuple[int, int] | None:
        """The latitude's and longitude's columns from 0, if both were given by position."""
        lat, lon = str(self.lat), str(self.lon)
        return (int(lat) - 1, int(lon) - 1) if lat.isdecimal() and lon.isdecimal() else None

    def is_header(self, cells: Sequence[str]) -> bool:
        """Whether the cells hold the names that the user gave, or else any names of a position."""
        given = [str(c) for c in (self.lat, self.lon) if c is not None and not str(c).isdecimal()]
        if given:
            return {plain(name) for name in given} <= {plain(cell) for cell in cells}
        if self.or_zone and any(map(names_a_zone, cells)):
            return True
        return bool(_pairs(cells)) or any(_names_a_point(meaning(cell)) for cell in cells)


def listed(names: Sequence[str]) -> str:
    """Column names for a message, cut short and without unprintable characters."""
    starts = [name[:_LISTED_CHARS] for name in names[:_LISTED_NAMES]]
    shown = ["".join(filter(str.isprintable, start)) or "(no name)" for start in starts]
    if len(names) > _LISTED_NAMES:
        shown.append("...")
    return ", ".join(shown)


def named_column(names: Sequence[str], column: Column, option: str, file: str) -> int:
    """Find the column that the user means.

    Parameters
    ----------
    names
        The table's header.
    column
        A name or a position from 1. An exact name wins over a position, and over a name that
        differs in case, accents or spacing.
    option, file
        What an error calls the option, such as "--lat", and the table.

    Returns
    -------
    int
        The column, from 0.

    Raises
    ------
    InputError
        Unless exactly one column fits.
    """
    text = str(column)
    fitting = [i for i, name in enumerate(names) if name == text.strip()]
    if text.isdecimal() and not (fitting and isinstance(column, str)):
        fitting = [int(text) - 1] if 1 <= int(text) <= len(names) else []
    elif not fitting:
        fitting = [i for i, name in enumerate(names) if plain(name) == plain(text)]
    if len(fitting) == 1:
        return fitting[0]
    if fitting:
        raise InputError(
            f"{file} has {len(fitting)} columns called {text!r}. "
            f"Give {option} the position of one: {' or '.join(str(i + 1) for i in fitting)}."
        )
    raise InputError(f"{file} has no column {text!r} for {option}. {_its_columns(names)}")


def _its_columns(names: Sequence[str]) -> str:
    """The names for a message, with the remedy for a wrong encoding where there could be one."""
    remedy = " If they look garbled, name the file's encoding, as in --encoding gbk."
    return f"Its columns: {listed(names)}.{'' if all(map(str.isascii, names)) else remedy}"


def named_columns(names: Sequence[str], given: Column, option: str, file: str) -> list[int]:
    """Find one column, or several with commas between them, as `named_column` does.

    Returns
    -------
    list of int
        The columns from 0, in the order given. A name that itself has a comma is one column.
    """
    several = given.split(",") if isinstance(given, str) and given not in names else [given]
    return [named_column(names, column, option, file) for column in several]


def find_position(
    names: Sequence[str],
    points: Sequence[int],
    geometry: int | None,
    wanted: WantedColumns,
    file: str,
) -> Position:
    """Choose the columns of the pickup's position.

    Parameters
    ----------
    names
        The table's header.
    points, geometry
        As in `Table`: the columns of whole points, and a GIS layer's main one or None.
    wanted
        Columns that the user named are taken without ranking.
    file
        What an error calls the table.

    Returns
    -------
    Position
        The two columns, or one column of whole points twice.

    Raises
    ------
    InputError
        If no columns fit, or several fit equally well.
    """
    position = _best_position(names, points, geometry, wanted, file, _may_be_pickups)
    if position is None:
        raise _no_position(names, wanted, file)
    return position


def find_dropoff_position(
    names: Sequence[str],
    points: Sequence[int],
    geometry: int | None,
    wanted: WantedColumns,
    file: str,
) -> Position | None:
    """As `find_position`, among the columns that are named for the drop-off. None if none fit."""
    return _best_position(names, points, geometry, wanted, file, _is_dropoffs)


def _may_be_pickups(said: Meaning) -> bool:
    return "dropoff" not in said.kinds


def _is_dropoffs(said: Meaning) -> bool:
    return "dropoff" in said.kinds and "pickup" not in said.kinds


def _best_position(
    names: Sequence[str],
    points: Sequence[int],
    geometry: int | None,
    wanted: WantedColumns,
    file: str,
    is_of_end: _NameTest,
) -> Position | None:
    """The user's columns, or else the best of those whose names pass a test for one end."""
    if wanted.lat is not None or wanted.lon is not None:
        return _given_position(names, wanted, file, is_of_end)
    ranked = _pairs(names, is_of_end)
    for column in points:
        said = meaning(names[column])
        if is_of_end(said):
            form = _GEOMETRY if column == geometry else _WHOLE_POINTS
            rank = ("pickup" in said.kinds, form, -len(said.others))
            ranked.append((rank, Position(column, column)))
    if not ranked:
        return None
    top = max(rank for rank, _ in ranked)
    best = [position for rank, position in ranked if rank == top]
    if len(best) > 1:
        choices = " or ".join(
            f"{names[lat]} and {names[lon]} (columns {lat + 1} and {lon + 1})" for lat, lon in best
        )
        raise InputError(f"In {file} the position could be {choices}. {wanted.advice}")
    return best[0]


def offers_position(names: Sequence[str], points: Sequence[int], wanted: WantedColumns) -> bool:
    """Whether some columns could be the position, even if it is unclear which."""
    return bool(points or wanted.by_number or wanted.is_header(names))


def _given_position(
    names: Sequence[str], wanted: WantedColumns, file: str, is_of_end: _NameTest
) -> Position:
    """The columns that the user named. If only one was named, its partner is found by name."""
    lat_flag, lon_flag = wanted.flags
    lat = None if wanted.lat is None else named_column(names, wanted.lat, lat_flag, file)
    lon = None if wanted.lon is None else named_column(names, wanted.lon, lon_flag, file)
    if lat is not None and lon is not None:
        return Position(lat, lon)
    partners = [pair for _, pair in _pairs(names, is_of_end) if pair.lat == lat or pair.lon == lon]
    if len(partners) != 1:
        raise InputError(
            f"Give both {lat_flag} and {lon_flag}. {file} has the columns {listed(names)}."
        )
    return partners[0]


def _no_position(names: Sequence[str], wanted: WantedColumns, file: str) -> InputError:
    """The error for a table with no position columns, which names the cause where it shows."""
    if not any(names):
        return InputError(
            f"{file} has no latitude and longitude by name, and a bare list of numbers does not "
            "say which is which. Save it as GeoJSON, or as a table with columns lat and lon."
        )
    if is_row_of_data(names):
        return InputError(
            f"{file} has no header that names its columns. A row of it reads: {listed(names)}. "
            f"{wanted.advice_without_header}"
        )
    if any(map(names_a_zone, names)):
        return InputError(
            f"{file} has zones but no coordinates. Give the zones' polygons with --zones. "
            f"{_its_columns(names)} Are the coordinates among them? {wanted.advice}"
        )
    return InputError(
        f"Found no latitude and longitude columns for pickups in {file}. "
        f"{_its_columns(names)} {wanted.advice}"
    )


def is_coordinate(cell: str) -> bool:
    """Whether a cell has a number with enough decimals to be a coordinate."""
    return bool(_COORDINATE.search(cell))


def is_row_of_data(names: Sequence[str]) -> bool:
    """Whether what was taken for a header has coordinates in it, so that the table has none."""
    return len(_COORDINATE.findall(" ".join(names))) >= 2


def names_a_zone(name: str) -> bool:
    """Whether a column's name speaks of a zone, as pickup_tract and PULocationID do."""
    kinds = set(meaning(name).kinds)
    return "zone" in kinds or {"point", "id"} <= kinds


def has_position(names: Sequence[str], points: Sequence[int], wanted: WantedColumns) -> bool:
    """Whether a table has columns of coordinates, or the user named any."""
    return bool(points or _pairs(names)) or wanted.lat is not None or wanted.lon is not None


def _names_a_point(said: Meaning) -> bool:
    """Whether a name is that of a column of whole points, such as location or lat_lon."""
    whole = "point" in said.kinds or {"lat", "lon"} <= set(said.kinds)
    return whole and not {"dropoff", "id"} & set(said.kinds)


def _pairs(
    names: Sequence[str], is_of_end: _NameTest = _may_be_pickups
) -> list[tuple[tuple[bool, int, int], Position]]:
    """Each pair of columns whose names differ only in the axis, as its rank and its position."""
    axes: dict[str, list[tuple[int, Meaning]]] = {axis: [] for axis in _AXES}
    for column, name in enumerate(names):
        said = meaning(name)
        named_axes = ({"lat", "lon"} & set(said.kinds)) or (_AXES & set(said.kinds))
        if len(named_axes) == 1 and is_of_end(said):
            axes[named_axes.pop()].append((column, said))
    pairs = []
    for north, east, form in (("lat", "lon", _LAT_AND_LON), ("y", "x", _X_AND_Y)):
        # A table's only latitude and only longitude belong together, whatever else they are called.
        only_pair = north == "lat" and len(axes[north]) == len(axes[east]) == 1
        for lat, lat_said in axes[north][:_MAX_COLUMNS_PER_AXIS]:
            rank = ("pickup" in lat_said.kinds, form, -_wordiness(lat_said))
            for lon, lon_said in axes[east][:_MAX_COLUMNS_PER_AXIS]:
                if only_pair or _qualifiers(lat_said) == _qualifiers(lon_said):
                    pairs.append((rank, Position(lat, lon)))
    return pairs


def _wordiness(said: Meaning) -> int:
    """How much a name says besides its axis. An unknown word counts double one like "location"."""
    return 2 * len(said.others) + ("point" in said.kinds)


def _qualifiers(said: Meaning) -> set[str]:
    """The words that tell one pair from another. Compass letters, as in "Lat (N)", do not."""
    kinds = {"pickup", "dropoff", "point"}
    telling = {word for word in said.words if kinds & set(meaning(word).kinds)}
    return (telling | set(said.others)) - {"s", "e", "w", "north", "south", "east", "west"}


def find_time(names: Sequence[str]) -> tuple[list[int], list[int]]:
    """Choose the columns of the pickup's time.

    Parameters
    ----------
    names
        The table's header. A `PartitionName` counts only if the file itself has no time, since a
        folder's date is coarser than any time in the file.

    Returns
    -------
    columns : list of int
        The time's column from 0, or its date and clock columns. Empty if there is none or a tie.
    rivals : list of int
        The columns that tie, or empty.
    """
    in_file = ["" if isinstance(name, PartitionName) else name for name in names]
    columns, rivals = _best_times(in_file)
    if columns or rivals:
        return columns, rivals
    return _best_times(names)


def _best_times(names: Sequence[str]) -> tuple[list[int], list[int]]:
    """The result of `find_time`, with all the names treated alike."""
    ranked: dict[str, list[tuple[tuple[bool, int], int]]] = {"instant": [], "date": [], "clock": []}
    for column, name in enumerate(names):
        said = meaning(name)
        kinds = set(said.kinds)
        if kinds & {"dropoff", "duration", "zone", "id", "count"} or kinds & _AXES:
            continue
        whole = "instant" in kinds or {"date", "clock"} <= kinds
        for kind in ["instant"] if whole else kinds & {"date", "clock"}:
            ranked[kind].append((("pickup" in kinds, -len(said.others)), column))
    if not any(ranked.values()):
        return [], []
    top_rank = {kind: max(columns)[0] for kind, columns in ranked.items() if columns}
    # One column with the whole time is taken, unless a date or a clock column outranks it.
    is_one_column = top_rank.get("instant") == max(top_rank.values())
    needed = ["instant"] if is_one_column else ["date", "clock"]
    groups = [[i for rank, i in ranked[kind] if rank == top_rank[kind]] for kind in needed]
    best = [column for group in groups for column in group]
    if any(len(group) > 1 for group in groups):
        return [], best
    return best, []


def of_kind(names: Sequence[str], kind: str) -> list[int]:
    """Columns whose name says nothing but this kind, such as "count" or "name"."""
    meanings = [meaning(name) for name in names]
    return [i for i, said in enumerate(meanings) if set(said.kinds) == {kind} and not said.others]
