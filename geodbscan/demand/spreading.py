"""Spread each area's trips over it: evenly, along streets, or as some exact trips lie.

The positions that this makes up depend only on the areas and their totals, and never on a row.
"""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import shapely

from geodbscan._core.arrays import Flags, Floats, Ints, tally
from geodbscan._core.ordering import z_order
from geodbscan._core.parts import Parts
from geodbscan._core.sphere import METRES_PER_DEGREE, Points, join_points
from geodbscan._core.workers import ONE_THREAD
from geodbscan.demand.areas import Areas
from geodbscan.demand.model import LocalDemand, RowResults
from geodbscan.demand.spots import RECORDS, Clusters, Spots
from geodbscan.inputs.geography.layers import Polygons
from geodbscan.trips.rows import Rows

#: Moves points onto the nearest street, and says which have one near.
Snapping: TypeAlias = Callable[[Points], tuple[Points, Flags]]
#: The even grid has this many points along a walk, which puts shares within half a point.
_STEPS_A_WALK = 10
#: A few trips are cut into about this many pieces for siting, so that it follows no chance points.
_PIECES = 100_000
#: An area's grid has no more points than this for each piece, since most would stay empty.
_POINTS_A_PIECE = 3
#: With this many exact trips in an area, they and the even spread count equally.
_EVEN_TRIPS = 20
#: An area with under this share of it near a street is one that the street file leaves out.
_LEAST_ON_STREETS = 0.25


class Layout(NamedTuple):
    """Where trips may be put, in order of area and along a space-filling curve in each."""

    points: Points
    area: Ints
    #: Whether each is a point of the even grid, and else how many exact trips it has.
    is_even: Flags
    exact: Ints
    #: Whether trips are cut into pieces for siting. Hotspots need them whole.
    in_pieces: bool

    def cut(self, trips_of: Callable[[Spots], Ints], parts: Any) -> "Layout":
        """The same with only some of the exact trips. They are in each of the named `parts`."""
        whole = Spots(self.points, self.exact, self.exact, dict.fromkeys(parts, self.exact))
        return self._replace(exact=trips_of(whole))

    def spread(self, recorded: Spots) -> tuple[Spots, Ints]:
        """Spots that hold each area's recorded trips and its parts, and each spot's area."""
        trips = recorded.trips
        even, exact = (tally(self.area, own, len(trips)) for own in (self.is_even, self.exact))
        weight = self.exact + self.is_even * (_EVEN_TRIPS / even[self.area])
        running = np.cumsum(weight) - np.cumsum(np.append(0, exact + _EVEN_TRIPS))[self.area]
        running = np.clip(running / (exact + _EVEN_TRIPS)[self.area], 0, 1)
        whole = _dealt(running, self.area, trips)
        counted = recorded.counted * (_pieces_a_trip(trips) if self.in_pieces else np.int64(1))
        pieces = _dealt(running, self.area, counted.astype(np.int64))
        so_far = (np.cumsum(whole) - np.cumsum(np.append(0, trips))[self.area]) / trips.clip(1)[
            self.area
        ]
        parts = {name: _dealt(so_far, self.area, own) for name, own in recorded.parts.items()}
        used = (whole > 0) | (pieces > 0)
        return Spots(self.points, whole, pieces, parts).take(used), self.area[used]


def _pieces_a_trip(trips: Ints) -> int:
    return max(_PIECES // max(int(trips.sum()), 1), 1)


def _dealt(running: Floats, area: Ints, totals: Ints) -> Ints:
    """Whole numbers that follow each area's running share, from 0 to 1, and add up to its total."""
    is_last = np.append(area[1:] != area[:-1], True)
    so_far = np.rint(np.where(is_last, 1, running) * totals[area]).astype(np.int64)
    return np.asarray(so_far - np.where(np.roll(is_last, 1), 0, np.roll(so_far, 1)))


def lay_out(
    areas: Areas, trips: Ints, walk_m: float, snap: Snapping, like: Spots | None, in_pieces: bool
) -> Layout:
    """Lay an even grid on areas with so many `trips`, and add the exact trips of `like` in them."""
    points, area = _grid(areas.shapes, trips * _pieces_a_trip(trips), walk_m / _STEPS_A_WALK)
    snapped, on_street = snap(points)
    has_streets = np.bincount(area, on_street) >= _LEAST_ON_STREETS * np.bincount(area)
    moves, stays = on_street & has_streets[area], ~has_streets[area]
    points = Points(*np.where(moves, snapped, points)).take(moves | stays)
    area = area[moves | stays]
    exact = np.zeros(points.size, np.int64)
    if like is not None:
        own = Polygons(areas.shapes, areas.names).locate(like.points)
        inside = (own >= 0) & (like.counted > 0)
        points, area = join_points(points, like.points.take(inside)), np.append(area, own[inside])
        exact = np.append(exact, like.counted[inside])
    order = z_order(points, ONE_THREAD).rows
    order = order[np.argsort(area[order], kind="stable")]
    return Layout(points.take(order), area[order], exact[order] == 0, exact[order], in_pieces)


def square_metres(shapes: Any) -> Floats:
    """The sizes of shapes in degrees."""
    _, south, _, north = shapely.bounds(shapes).T
    shrink = np.cos(np.radians((south + north) / 2))
    return np.asarray(shapely.area(shapes) * shrink * METRES_PER_DEGREE**2)


def _grid(shapes: Any, pieces: Ints, least_step_m: float) -> tuple[Points, Ints]:
    """Points that cover each shape evenly, with one at least, and the shape that each lies in."""
    step_m = np.sqrt(square_metres(shapes) / (_POINTS_A_PIECE * np.clip(pieces, 1, _PIECES)))
    parts, owner = shapely.get_parts(shapes, return_index=True)
    parts, owner = parts[shapely.area(parts) > 0], owner[shapely.area(parts) > 0]
    west, south, east, north = shapely.bounds(parts).T
    up = np.maximum(step_m, least_step_m)[owner] / METRES_PER_DEGREE
    # A long thin shape fills little of its box, and the box must not take much memory.
    up = np.maximum(up, np.sqrt((east - west) * (north - south) / (10 * _POINTS_A_PIECE * _PIECES)))
    across = up / np.cos(np.radians((south + north) / 2))
    columns = np.rint((east - west) / across).astype(np.int64)
    rows = np.rint((north - south) / up).astype(np.int64)
    part = np.repeat(np.arange(len(parts)), columns * rows)
    place = np.arange(len(part)) - (np.cumsum(columns * rows) - columns * rows)[part]
    row, column = np.divmod(place, columns[part])
    lat = south[part] + (row + 0.5) / rows[part] * (north - south)[part]
    lon = west[part] + (column + 0.5) / columns[part] * (east - west)[part]
    shapely.prepare(parts)
    inside = shapely.contains_xy(parts[part], lon, lat)
    shapely.destroy_prepared(parts)
    missed = np.setdiff1d(np.arange(len(shapes)), owner[part[inside]])
    middles = shapely.get_coordinates(shapely.point_on_surface(shapes[missed])).T[::-1]
    points = join_points(Points(lat, lon).take(inside), Points(*middles))
    return Points(*np.round(points, 7)), np.append(owner[part[inside]], missed)


@dataclass(frozen=True, kw_only=True)
class SpreadDemand(LocalDemand):
    """Demand at made-up positions. Its rows know only their areas."""

    areas: Areas
    #: Each spot's area.
    area: Ints
    #: The trips at the areas' anchors, as they were recorded.
    recorded: Spots
    recorded_rows: Parts[Rows]
    #: None in a plan that was opened, which is never sited again from its parts.
    layout: Layout | None = None

    def cut(
        self, trips_of: Callable[[Spots], Ints], kept_parts: Collection[str] = ()
    ) -> LocalDemand:
        """A part of the recorded trips, spread afresh."""
        assert self.layout is not None
        layout = self.layout.cut(trips_of, self.recorded.parts)
        whole, trips = self.recorded, trips_of(self.recorded)
        parts = {
            name: np.rint(own * (trips / whole.trips.clip(1))).astype(np.int64)
            for name, own in whole.parts.items()
            if name in kept_parts or name == RECORDS
        }
        recorded = Spots(whole.points, trips, np.minimum(trips, whole.counted), parts)
        spots, area = layout.spread(recorded)
        return replace(self, spots=spots, area=area, recorded=recorded, layout=layout)

    def recounted(self, function: Callable[[Spots], dict[str, Any]]) -> "SpreadDemand":
        """The recorded trips with the function's `counted` column, spread afresh."""
        assert self.layout is not None
        recorded = self.recorded.with_columns(function(self.recorded))
        spots, area = self.layout.spread(recorded)
        return replace(self, spots=spots, area=area, recorded=recorded)

    def labelled_by_area(self, recorded: Spots) -> "SpreadDemand":
        """The same spots, each in the hotspot that its area's anchor is in."""
        found = Clusters(recorded.hotspot[self.area], recorded.core[self.area])
        return replace(self, spots=self.spots._replace(hotspot=found.labels, core=found.core))

    def outcomes(self) -> Parts[RowResults]:
        return self.recorded_rows.mapped(
            partial(_in_areas, self.areas._replace(shapes=None)), "Scoring"
        )


def _in_areas(areas: Areas, rows: Rows) -> RowResults:
    return RowResults(rows, area=areas.at(rows.points.take(rows.kept)))
