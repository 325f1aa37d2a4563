"""Name stations and other places, so that people can find them and tell them apart.

A place is named by its streets where those are known, and otherwise after the named thing that the
`Gazetteer` finds. Its position alone gives it a few names, from the plainest to the most exact. It
takes the first that no other place has.
"""

import math
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from geodbscan._core.arrays import Flags
from geodbscan._core.sphere import EARTH_RADIUS_M, Points
from geodbscan.inputs.geography.towns import town_names, towns_near
from geodbscan.stations import name_forms
from geodbscan.stations.gazetteer import Gazetteer
from geodbscan.stations.name_forms import DISTRICT, LANDMARK, STAND, Offset
from geodbscan.walking.names import NAME_PARTS, compose_name

#: Positions this close are one place to a passer-by, and may share a name.
_ONE_PLACE_M = 50


class _NamesInUse:
    """The names that have been given out, and where each is."""

    def __init__(self, names: Iterable[str], points: Points) -> None:
        self._places = dict(zip(names, _in_metres(points), strict=True))

    def take(self, names: Iterable[str], place: list[float]) -> str:
        """Give a place the first of its names that no other place has, or failing that the last."""
        for name in names:
            if math.dist(self._places.setdefault(name, place), place) <= _ONE_PLACE_M:
                break
        return name


def _in_metres(points: Points) -> list[list[float]]:
    """Each point's three coordinates from the Earth's centre."""
    return list((points.vectors() * EARTH_RADIUS_M).tolist())


def _possible_names(parts: dict[Any, Any], offset: Offset, is_rough: bool) -> Iterator[str]:
    """The names for a place with these `NAME_PARTS`, the plainest first."""
    street = parts.get("street")
    if not street:
        yield from name_forms.offset_names(offset, is_rough)
        return
    yield compose_name(parts)
    yield compose_name(parts | {"other_cross_street": ""})
    if not (offset.kind == DISTRICT and is_rough):
        yield from (f"{street}, {name}" for name in name_forms.distant_names(offset, is_rough))


def place_names(points: Points, gazetteer: Gazetteer, stations: pd.DataFrame) -> list[str]:
    """Names for places that are not stations, such as hotspots.

    Parameters
    ----------
    points
        The places. Of two that would have one name, the earlier gets it.
    gazetteer
        What they can be named after.
    stations
        With `name`, `lat` and `lon`. A place has a station's name only if it is at that station.

    Returns
    -------
    list of str
        One for each place.
    """
    rows: list[dict[Any, Any]] = [{}] * points.size
    # Trips that are known only by area cannot be put on a street.
    if gazetteer.namer and not gazetteer.is_rough:
        # Such a place is not on one block, so it is "near" a cross street and not "between" two.
        rows = gazetteer.namer.parts(points).assign(other_cross_street="").to_dict("records")
    in_use = _NamesInUse(stations["name"].tolist(), Points.of(stations))
    places = zip(rows, gazetteer.offsets(points), _in_metres(points), strict=True)
    return [
        in_use.take(_possible_names(parts, offset, gazetteer.is_rough), place)
        for parts, offset, place in places
    ]


def station_names(
    stations: pd.DataFrame, sides: pd.DataFrame | None, gazetteer: Gazetteer
) -> pd.DataFrame:
    """Name the stations.

    A name that a person gave stays. So does one that was made from streets which are now unknown,
    and a made one that still fits its station, so that no edit renames any other station.

    Parameters
    ----------
    stations
        The station table, with `name` and `has_made_name`.
    sides
        From `choose_sides`, for a plan on streets.
    gazetteer
        What they can be named after.

    Returns
    -------
    DataFrame
        With the index of `stations`. It has `name`, and then those of the columns that names are
        made from for which there is a source: the streets, `landmark`, `side`, `side_from` and
        `named_after`.
    """
    points, namer = Points.of(stations), gazetteer.namer
    table = namer.parts(points) if namer else pd.DataFrame(index=stations.index)
    if sides is not None:
        table = table.join(sides[["side", "side_from"]].astype("str")).fillna("")
    names = stations["name"].to_numpy(object, copy=True)
    stays = (names != "") & ~stations["has_made_name"].to_numpy(bool)
    if not (namer and namer.network):
        table = table.filter(["landmark", "side", "side_from"])
        stays |= np.array(list(map(name_forms.is_on_street, names)), bool)

    offsets = gazetteer.offsets(points)
    names = _made_names(names, stays, points, table, offsets, gazetteer.is_rough)
    # No other column holds a stand or a far landmark, and `are_made` needs to know it.
    things = np.where(stays, "", np.array(list(map(_named_after, names, offsets)), object))
    if any(things):
        table["named_after"] = pd.array(things, "str")
    return table.assign(name=pd.array(names, "str"))[["name", *table]]


def _named_after(name: str, offset: Offset) -> str:
    """The landmark or stand that a made name says where it is from, or ""."""
    is_used = name.endswith((f"By {offset.thing}", f" of {offset.thing}"))
    return offset.thing if is_used and offset.kind in (LANDMARK, STAND) else ""


def _made_names(
    given: Any,
    stays: Flags,
    points: Points,
    parts: pd.DataFrame,
    offsets: list[Offset],
    is_rough: bool,
) -> list[str]:
    """The `given` names, with each that does not stay made afresh unless it still fits."""
    rows, places = list(parts.to_dict("index").values()), _in_metres(points)
    names: list[str] = given.tolist()

    def possible(row: int) -> Iterator[str]:
        return _possible_names(rows[row], offsets[row], is_rough)

    in_use = _NamesInUse(given[stays], points.take(stays))
    waiting = []
    for row in np.flatnonzero(~stays).tolist():
        if names[row] and names[row] in possible(row):
            names[row] = in_use.take(chain([names[row]], possible(row)), places[row])
        else:
            waiting.append(row)
    for row in waiting:
        names[row] = in_use.take(possible(row), places[row])
    return names


def are_made(table: pd.DataFrame) -> Flags:
    """Which names in a saved station table were made by geodbscan, and not given by a person.

    A made name is made afresh when its station moves. It is recognised by having the form of one,
    and being made from a listed town or from what the row's own columns hold. So it is still known
    after someone has changed the row's position.
    """
    columns = [*NAME_PARTS, "side", "district", "named_after"]
    parts = table.reindex(columns=columns).astype("str").fillna("").to_numpy(object).tolist()
    middles = {name_forms.PICKUPS_MIDDLE, *map(name_forms.town_middle, town_names())}
    # Earlier releases named a station after its town alone.
    towns = [town.rpartition(", ")[0] for town in towns_near(Points.of(table))]
    is_made = [
        name == town or _is_made_from(name, dict(zip(columns, row, strict=True)), middles)
        for name, row, town in zip(table["name"].fillna("").tolist(), parts, towns, strict=True)
    ]
    return np.array(is_made, bool)


def _is_made_from(name: str, parts: dict[str, str], middles: set[str]) -> bool:
    """Whether a name could be made from these columns of its row, or from a town's middle."""
    near_corner = parts | {"other_cross_street": ""}
    if name in ("", parts["district"], compose_name(parts), compose_name(near_corner)):
        return True
    # Earlier releases had no `named_after`, and wrote this wherever the landmark was in reach.
    if name == f"By {parts['landmark']}" and not parts["street"]:
        return True
    offset = name.removeprefix(f"{parts['street']}, ")
    return name_forms.is_named_after(offset, parts["named_after"], parts["district"], middles)
