"""Find the columns that hold a pickup's position and time, by their names."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

from geodbscan.errors import InputError
from geodbscan.inputs.vocabulary import Meaning, meaning, plain

#: A column's name, or its position from 1.
Column: TypeAlias = str | int
_AXES = {"lat", "lon", "x", "y"}
#: Two of these in a row of names show that it is a row of data.
_COORDINATE = re.compile(r"\d[.,]\d\d")


class PartitionName(str):
    """The name of a column that comes from the names of folders, such as date=2016-03-10."""


class Position(NamedTuple):
    """The columns of a position, from 0. They are the same column where it holds whole points."""

    lat: int
    lon: int


@dataclass(frozen=True)
class WantedColumns:
    """The position columns that the user named, if any."""

    lat: Column | None = None
    lon: Column | None = None
    advice: str = "Name them with --lat and --lon."
    advice_without_header: str = (
        "Give the columns' positions from 1, as --lat N --lon N. If the rows are GPS pings and not "
        "pickups, give --time N and --occupied N too."
    )
    #: Whether a column of zones will do instead.
    or_zone: bool = False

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
    shown = ["".join(filter(str.isprintable, name[:40])) or "(no name)" for name in names[:40]]
    return ", ".join(shown) + (", ..." if len(names) > 40 else "")


def named_column(names: Sequence[str], column: Column, option: str, file: str) -> int:
    """The column, from 0, that the user means by a name or a position from 1.

    `option` and `file` are for the error that is raised unless exactly one column fits.
    """
    text = str(column)
    found = [i for i, name in enumerate(names) if name == text.strip()]
    if text.isdecimal() and not (found and isinstance(column, str)):
        found = [int(text) - 1] if 1 <= int(text) <= len(names) else []
    elif not found:
        found = [i for i, name in enumerate(names) if plain(name) == plain(text)]
    if len(found) == 1:
        return found[0]
    if found:
        raise InputError(
            f"{file} has {len(found)} columns called {text!r}. "
            f"Give {option} the position of one: {' or '.join(str(i + 1) for i in found)}."
        )
    raise InputError(f"{file} has no column {text!r} for {option}. {_its_columns(names)}")


def _its_columns(names: Sequence[str]) -> str:
    """The names for a message, with the remedy for a wrong encoding where there could be one."""
    remedy = " If they look garbled, name the file's encoding, as in --encoding gbk."
    return f"Its columns: {listed(names)}.{'' if all(map(str.isascii, names)) else remedy}"


def named_columns(names: Sequence[str], given: Column, option: str, file: str) -> list[int]:
    """The same for one column, or for several with commas between them."""
    several = given.split(",") if isinstance(given, str) and given not in names else [given]
    return [named_column(names, column, option, file) for column in several]


def find_position(
    names: Sequence[str],
    points: Sequence[int],
    geometry: int | None,
    wanted: WantedColumns,
    file: str,
) -> Position:
    """Choose the columns of the pickup's position, or raise an InputError if that is unclear.

    `points` are the columns whose cells are whole points, and `geometry` is a GIS layer's own.
    """
    if wanted.lat is not None or wanted.lon is not None:
        return _given_position(names, wanted, file)
    ranked = _pairs(names)
    for column in points:
        said = meaning(names[column])
        if "dropoff" not in said.kinds:
            form = 3 if column == geometry else 0
            rank = ("pickup" in said.kinds, form, -len(said.others))
            ranked.append((rank, Position(column, column)))
    if not ranked:
        raise _no_position(names, wanted, file)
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


def _given_position(names: Sequence[str], wanted: WantedColumns, file: str) -> Position:
    """The columns that the user named. If only one was named, its partner is found by name."""
    given = [
        None if column is None else named_column(names, column, option, file)
        for column, option in ((wanted.lat, "--lat"), (wanted.lon, "--lon"))
    ]
    if given[0] is not None and given[1] is not None:
        return Position(given[0], given[1])
    partners = [pair for _, pair in _pairs(names) if given[0] == pair.lat or given[1] == pair.lon]
    if len(partners) != 1:
        raise InputError(f"Give both --lat and --lon. {file} has the columns {listed(names)}.")
    return partners[0]


def _no_position(names: Sequence[str], wanted: WantedColumns, file: str) -> InputError:
    """The error for a table with no position columns, which names the cause where it shows."""
    if not any(names):
        return InputError(
            f"{file} has no latitude and longitude by name, and a bare list of numbers does not "
            "say which is which. Save it as GeoJSON, or as a table with columns lat and lon."
        )
    if len(_COORDINATE.findall(" ".join(names))) >= 2:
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


def names_a_zone(name: str) -> bool:
    kinds = set(meaning(name).kinds)
    return "zone" in kinds or {"point", "id"} <= kinds


def has_position(names: Sequence[str], points: Sequence[int], wanted: WantedColumns) -> bool:
    """Whether a table has columns of coordinates, or the user named any."""
    return bool(points or _pairs(names)) or wanted.lat is not None or wanted.lon is not None


def _names_a_point(said: Meaning) -> bool:
    whole = "point" in said.kinds or {"lat", "lon"} <= set(said.kinds)
    return whole and not {"dropoff", "id"} & set(said.kinds)


def _pairs(names: Sequence[str]) -> list[tuple[tuple[bool, int, int], Position]]:
    """Pairs of columns whose names differ only in the axis, each after its rank.

    A pickup's pair ranks highest, then degrees over x and y, then names with fewer unknown words,
    and then lat over location.lat.
    """
    axes: dict[str, list[tuple[int, Meaning]]] = {axis: [] for axis in _AXES}
    for column, name in enumerate(names):
        said = meaning(name)
        found = ({"lat", "lon"} & set(said.kinds)) or (_AXES & set(said.kinds))
        if len(found) == 1 and "dropoff" not in said.kinds:
            axes[found.pop()].append((column, said))
    pairs = []
    for north, east, form in (("lat", "lon", 2), ("y", "x", 1)):
        only_pair = north == "lat" and len(axes[north]) == len(axes[east]) == 1
        matched = [
            (lat, lon)
            for lat in axes[north][:20]
            for lon in axes[east][:20]
            if only_pair or _qualifiers(lat[1]) == _qualifiers(lon[1])
        ]
        pairs += [
            (("pickup" in said.kinds, form, -_wordiness(said)), Position(lat, lon))
            for (lat, said), (lon, _) in matched
        ]
    return pairs


def _wordiness(said: Meaning) -> int:
    return 2 * len(said.others) + ("point" in said.kinds)


def _qualifiers(said: Meaning) -> set[str]:
    """The words that tell one pair from another. Compass letters, as in "Lat (N)", do not."""
    telling = {word for word in said.words if {"pickup", "point"} & set(meaning(word).kinds)}
    return (telling | set(said.others)) - {"s", "e", "w", "north", "south", "east", "west"}


def find_time(names: Sequence[str]) -> tuple[list[int], list[int]]:
    """The time's column, or its date and clock columns; and the rivals, if there is a tie.

    A partition is coarser than any time in the file, so it counts only where the file has none.
    """
    own = _best_times(["" if isinstance(name, PartitionName) else name for name in names])
    return own if any(own) else _best_times(names)


def _best_times(names: Sequence[str]) -> tuple[list[int], list[int]]:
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
    top = max(rank for found in ranked.values() for rank, _ in found)
    best = {
        kind: [column for rank, column in found if rank == max(found)[0]]
        for kind, found in ranked.items()
    }
    leaders = [kind for kind, found in ranked.items() if found and max(found)[0] == top]
    groups = [best["instant"]] if "instant" in leaders else [best["date"], best["clock"]]
    if any(len(group) > 1 for group in groups):
        return [], [column for group in groups for column in group]
    return [column for group in groups for column in group], []


def of_kind(names: Sequence[str], kind: str) -> list[int]:
    """Columns whose name says nothing but this kind, such as "count" or "name"."""
    said = [meaning(name) for name in names]
    return [i for i, it in enumerate(said) if set(it.kinds) == {kind} and not it.others]
