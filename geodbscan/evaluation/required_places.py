"""The places that must have a station, such as hospitals, and which stations serve them.

A station serves a place if the walk between them is within the place's own limit. It is the plan's
kind of walk: by straight line, or by street.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple, TypedDict

import numpy as np

from geodbscan._core.arrays import Flags, Floats, Ints
from geodbscan._core.sphere import Points, distance_m
from geodbscan._core.units import metres
from geodbscan.errors import InputError
from geodbscan.inputs.geography.layers import Layer, layer_name
from geodbscan.inputs.geography.places import read_place_table
from geodbscan.inputs.vocabulary import plain
from geodbscan.stations.table import Stations
from geodbscan.walking.model import Walking

#: The longest walk from a place to its station, where its file does not say.
WITHIN_M = 100.0
#: Walks are listed in single precision, which must not lose one that is right at its limit.
_ROUNDING_M = 0.001


class PlaceServed(TypedDict):
    """What the summary says of one place."""

    #: Its name in the file, or else its position in words.
    name: str
    lat: float
    lon: float
    within_m: float
    #: The number of the station that serves it, or None if it has none.
    station: int | None
    #: The nearest station, however far, and the walk to it. None if there is no way to any.
    nearest_station: int | None
    walk_m: float | None


class PlaceWalks(NamedTuple):
    """Each pair of a place and a station that serves it: the row of each, and the walk."""

    place: Ints
    station: Ints
    walk_m: Floats

    def take(self, chosen: Ints | Flags) -> "PlaceWalks":
        """Only these pairs."""
        return PlaceWalks(self.place[chosen], self.station[chosen], self.walk_m[chosen])


@dataclass(frozen=True)
class RequiredPlaces:
    """Places that must each have a station nearby.

    Attributes
    ----------
    points, within_m
        Where each is, and the longest walk from it to its station.
    names
        Each one's name in the file, or else its position in words.
    """

    points: Points
    within_m: Floats
    names: tuple[str, ...]

    @property
    def size(self) -> int:
        return self.points.size

    def take(self, chosen: Ints | Flags) -> "RequiredPlaces":
        """The places chosen by indices or a mask."""
        rows = np.arange(self.size)[chosen]
        names = tuple(self.names[row] for row in rows)
        return replace(
            self, points=self.points.take(rows), within_m=self.within_m[rows], names=names
        )

    def in_reach(self, walking: Walking, stations: Points) -> Flags:
        """Which stations serve which places, as an array of places by stations."""
        walks = self.walks(walking, stations)
        serves = np.zeros((self.size, stations.size), bool)
        serves[walks.place, walks.station] = True
        return serves

    def are_served(self, walking: Walking, stations: Points) -> Flags:
        """Which places any of the stations serves."""
        return np.isin(np.arange(self.size), self.walks(walking, stations).place)

    def walks(self, walking: Walking, stations: Points) -> PlaceWalks:
        """The pairs of `in_reach` as a list, which stays small among thousands of candidates."""
        blocks = [PlaceWalks(np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0))]
        if not (self.size and stations.size):
            return blocks[0]
        starts, step_m = self._starts(walking)
        catchments = walking.catchments(starts, self.within_m.max() + _ROUNDING_M)
        for rows, first, station, walk_m in catchments.reach(stations):
            place = np.repeat(np.arange(rows.start, rows.stop), np.diff(first))
            block = PlaceWalks(place, station, walk_m + step_m[place])
            blocks.append(block.take(block.walk_m <= self.within_m[place] + _ROUNDING_M))
        return PlaceWalks(*map(np.concatenate, zip(*blocks, strict=True)))

    def served_by(self, walking: Walking, stations: Stations) -> list[PlaceServed]:
        """Each place with its nearest station, in the order of its file."""
        starts, step_m = self._starts(walking)
        nearest, walk_m = walking.finder(stations.points)(starts)
        is_served = self.are_served(walking, stations.points)
        listed: list[PlaceServed] = []
        for row, name in enumerate(self.names):
            number = int(stations.numbers[nearest[row]]) if np.isfinite(walk_m[row]) else None
            listed.append(
                {
                    "name": name,
                    "lat": float(self.points.lat[row]),
                    "lon": float(self.points.lon[row]),
                    "within_m": float(self.within_m[row]),
                    "station": number if is_served[row] else None,
                    "nearest_station": number,
                    "walk_m": round(float(walk_m[row] + step_m[row]), 1) if number else None,
                }
            )
        return listed

    def _starts(self, walking: Walking) -> tuple[Points, Floats]:
        """Where each place's walk can be measured from, and the straight step to get there.

        The middle of a hospital's grounds may be too far from a street for a walk to start there.
        """
        on_street, has_street = walking.stand(self.points, self.within_m.max())
        must_step = has_street & ~walking.covers(self.points)
        starts = Points(*np.where(must_step, on_street, self.points))
        return starts, distance_m(self.points, starts)


def read_required_places(layer: Layer, encoding: str | None = None) -> RequiredPlaces:
    """Read the file or DataFrame that --must-serve names.

    Raises
    ------
    InputError
        If it has no place, or a position or a `within_m` cannot be read.
    """
    table = read_place_table(layer, encoding)
    points = table.places.points
    if not points.size:
        raise InputError(f"{layer_name(layer)} has no places in it. Leave out --must-serve.")
    cells = table.others.rename(columns=plain).get(plain("within_m"), [""] * points.size)
    within_m = [
        metres(cell, f"{line}: within_m") if cell.strip() else WITHIN_M
        for cell, line in zip(cells, table.lines, strict=True)
    ]
    names = tuple(
        name or f"the place at {lat:.4f}, {lon:.4f}"
        for name, lat, lon in zip(table.places.names, *points, strict=True)
    )
    return RequiredPlaces(points, np.array(within_m), names)
