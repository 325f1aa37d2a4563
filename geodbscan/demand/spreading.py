"""Spread each area's trips over it: evenly, along streets, or as some exact trips lie.

1. `lay_out` covers each area with an even grid of points, and moves them onto streets if there are
   any. It adds the positions of the exact trips of --like.
2. Each exact trip has a weight of 1, and an area's grid points share a weight of 20 between them.
   So an area with many exact trips follows them, and one with few leans on the grid.
3. `Layout.spread` deals the area's trips to its points in proportion to those weights. It goes
   along a Z-order curve and rounds the running total, so the counts are whole and add up exactly.

The positions that this makes up depend only on the areas and their totals, and never on a row.
"""

from collections.abc import Callable, Collection, Iterable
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
#: The even grid has this many points along a walk, which makes served shares right to within half
#: a percentage point.
_STEPS_PER_WALK = 10
#: If trips are few, most grid points get none, and siting would chase the points that happen to get
#: one. So for siting each trip is cut into equal pieces, to make about this many in all.
_PIECES = 100_000
#: An area's grid has no more points than this for each piece, since most would stay empty.
_POINTS_PER_PIECE = 3
#: The most grid points in the bounding box of one polygon, which limits memory for long thin ones.
_MOST_BOX_POINTS = 10 * _POINTS_PER_PIECE * _PIECES
#: With this many exact trips in an area, they and the even spread count equally.
_EVEN_TRIPS = 20
#: An area with under this share of it near a street is one that the street file leaves out.
_LEAST_ON_STREETS = 0.25


class SpreadPoints(NamedTuple):
    """The points where trips may be put, in order of area and then along a Z-order curve.

    Attributes
    ----------
    points, area
        Each point, and the index of its area.
    is_even
        Whether the point belongs to the even grid.
    exact
        The exact trips of --like at the point, which are 0 on the grid.
    in_pieces
        Whether `counted` is to hold pieces of trips, for siting. Hotspots need whole trips.
    """

    points: Points
    area: Ints
    is_even: Flags
    exact: Ints
    in_pieces: bool

    def cut(self, trips_of: Callable[[Spots], Ints], parts: Iterable[str]) -> "SpreadPoints":
        """The same layout with only the exact trips that `trips_of` keeps, such as one fold's.

        Exact trips have no times here, so all of them are taken to be in each of the named `parts`.
        """
        exact = Spots(self.points, self.exact, self.exact, dict.fromkeys(parts, self.exact))
        return self._replace(exact=trips_of(exact))

    def spread(self, recorded: Spots) -> tuple[Spots, Ints]:
        """Deal each area's trips to its points.

        Parameters
        ----------
        recorded
            One spot for each area, with all of its trips.

        Returns
        -------
        spots : Spots
            The points that got anything, with their `trips`, `counted` and `parts`.
        area : array of int
            The area of each of those.
        """
        area, trips = self.area, recorded.trips
        grid_points = tally(area, self.is_even, len(trips))
        area_weight = tally(area, self.exact, len(trips)) + _EVEN_TRIPS
        weight = self.exact + self.is_even * (_EVEN_TRIPS / grid_points[area])
        weight_so_far = np.clip(_running_share(weight, area, area_weight), 0, 1)
        dealt_trips = _deal(weight_so_far, area, trips)
        pieces_per_trip = _pieces_per_trip(trips) if self.in_pieces else 1
        counted = _deal(weight_so_far, area, recorded.counted.astype(np.int64) * pieces_per_trip)
        # Parts follow the dealt trips and not the weights, so that they lie where the trips do.
        trips_so_far = _running_share(dealt_trips, area, trips)
        parts = {name: _deal(trips_so_far, area, part) for name, part in recorded.parts.items()}
        is_used = (dealt_trips > 0) | (counted > 0)
        return Spots(self.points, dealt_trips, counted, parts).take(is_used), area[is_used]


def _pieces_per_trip(trips: Ints) -> int:
    return max(_PIECES // max(int(trips.sum()), 1), 1)


def _running_share(values: Floats | Ints, area: Ints, totals: Ints) -> Floats:
    """For each point, the share of its area's total that it and the points before it hold."""
    in_earlier_areas = np.cumsum(np.append(0, totals))[area]
    return np.asarray((np.cumsum(values) - in_earlier_areas) / totals.clip(1)[area])


def _deal(running_share: Floats, area: Ints, totals: Ints) -> Ints:
    """Whole numbers by point that follow a `_running_share`, and add up to each area's total."""
    is_last = np.append(area[1:] != area[:-1], True)
    is_first = np.roll(is_last, 1)
    so_far = np.rint(np.where(is_last, 1, running_share) * totals[area]).astype(np.int64)
    return np.asarray(so_far - np.where(is_first, 0, np.roll(so_far, 1)))


def lay_out(
    areas: Areas, trips: Ints, walk_m: float, snap: Snapping, like: Spots | None, in_pieces: bool
) -> SpreadPoints:
    """Choose the points that the areas' trips will be spread over.

    Parameters
    ----------
    areas, trips
        The areas, and the trips in each. An area with more trips gets a finer grid.
    walk_m
        The walking distance, which sets the finest grid.
    snap
        Moves the grid onto streets. In an area that has streets, points far from one are dropped.
    like
        Exact trips to follow, if any. Those outside every area are ignored.
    in_pieces
        See `SpreadPoints`.

    Returns
    -------
    Layout
        With at least one grid point in every area.
    """
    points, area = _grid(areas.shapes, trips * _pieces_per_trip(trips), walk_m / _STEPS_PER_WALK)
    snapped, on_street = snap(points)
    has_streets = np.bincount(area, on_street) >= _LEAST_ON_STREETS * np.bincount(area)
    moves = on_street & has_streets[area]
    is_kept = moves | ~has_streets[area]
    points = Points(*np.where(moves, snapped, points)).take(is_kept)
    area = area[is_kept]
    exact = np.zeros(points.size, np.int64)
    if like is not None:
        like_area = Polygons(areas.shapes, areas.names).locate(like.points)
        inside = (like_area >= 0) & (like.counted > 0)
        points = join_points(points, like.points.take(inside))
        area = np.append(area, like_area[inside])
        exact = np.append(exact, like.counted[inside])
    order = z_order(points, ONE_THREAD).rows
    order = order[np.argsort(area[order], kind="stable")]
    return SpreadPoints(points.take(order), area[order], exact[order] == 0, exact[order], in_pieces)


def square_metres(shapes: Any) -> Floats:
    """The area of each of an array of shapely shapes, whose coordinates are degrees."""
    _, south, _, north = shapely.bounds(shapes).T
    shrink = np.cos(np.radians((south + north) / 2))
    return np.asarray(shapely.area(shapes) * shrink * METRES_PER_DEGREE**2)


def _grid(shapes: Any, pieces: Ints, least_step_m: float) -> tuple[Points, Ints]:
    """Points that cover each shape evenly, with one at least, and the shape that each lies in."""
    step_m = np.sqrt(square_metres(shapes) / (_POINTS_PER_PIECE * np.clip(pieces, 1, _PIECES)))
    # Each polygon of a shape gets a grid over its own bounding box.
    polygons, shape_of = shapely.get_parts(shapes, return_index=True)
    has_area = shapely.area(polygons) > 0
    polygons, shape_of = polygons[has_area], shape_of[has_area]
    west, south, east, north = shapely.bounds(polygons).T
    lat_step = np.maximum(step_m, least_step_m)[shape_of] / METRES_PER_DEGREE
    lat_step = np.maximum(lat_step, np.sqrt((east - west) * (north - south) / _MOST_BOX_POINTS))
    lon_step = lat_step / np.cos(np.radians((south + north) / 2))
    columns = np.rint((east - west) / lon_step).astype(np.int64)
    rows = np.rint((north - south) / lat_step).astype(np.int64)

    # From here on, arrays have one entry for each point of all those grids.
    polygon = np.repeat(np.arange(len(polygons)), columns * rows)
    first_point = (np.cumsum(columns * rows) - columns * rows)[polygon]
    row, column = np.divmod(np.arange(len(polygon)) - first_point, columns[polygon])
    lat = south[polygon] + (row + 0.5) / rows[polygon] * (north - south)[polygon]
    lon = west[polygon] + (column + 0.5) / columns[polygon] * (east - west)[polygon]
    shapely.prepare(polygons)
    inside = shapely.contains_xy(polygons[polygon], lon, lat)
    shapely.destroy_prepared(polygons)
    shape = shape_of[polygon[inside]]

    # A shape that is too small or thin to hold a grid point gets one point in its middle.
    missed = np.setdiff1d(np.arange(len(shapes)), shape)
    middle_lon, middle_lat = shapely.get_coordinates(shapely.point_on_surface(shapes[missed])).T
    points = join_points(Points(lat, lon).take(inside), Points(middle_lat, middle_lon))
    return Points(*np.round(points, 7)), np.append(shape, missed)


@dataclass(frozen=True, kw_only=True)
class SpreadDemand(LocalDemand):
    """Demand at made-up positions. Its rows know only their areas.

    Attributes
    ----------
    areas, area
        The areas, and the index of the one that each spot lies in.
    recorded, recorded_rows
        The trips as they were recorded: one spot at each area's anchor, and the input rows.
    layout
        The points that they were spread over. It is None in a saved plan that was opened, whose
        trips are never spread again.
    """

    areas: Areas
    area: Ints
    recorded: Spots
    recorded_rows: Parts[Rows]
    layout: SpreadPoints | None = None

    def cut(
        self, trips_of: Callable[[Spots], Ints], kept_parts: Collection[str] = ()
    ) -> LocalDemand:
        """A part of the recorded trips, spread afresh."""
        assert self.layout is not None
        layout = self.layout.cut(trips_of, self.recorded.parts)
        whole = self.recorded
        trips = trips_of(whole)
        # Unlike in `Spots.cut`, an area that is left with no trips stays, so indices still hold.
        parts = {
            name: np.rint(part * (trips / whole.trips.clip(1))).astype(np.int64)
            for name, part in whole.parts.items()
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
        return self.labelled(Clusters(recorded.hotspot[self.area], recorded.core[self.area]))

    def outcomes(self) -> Parts[RowResults]:
        """The recorded rows, with the area of each kept one."""
        areas = self.areas._replace(shapes=None)  # The shapes need not be sent to workers.
        return self.recorded_rows.mapped(partial(_in_areas, areas), "Scoring")


def _in_areas(areas: Areas, rows: Rows) -> RowResults:
    return RowResults(rows, area=areas.at(rows.points.take(rows.kept)))
