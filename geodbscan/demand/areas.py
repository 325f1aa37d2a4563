"""The areas that positions stand for, where they are zones, zones' centres or rounded."""

from typing import Any, NamedTuple

import numpy as np
import shapely
from scipy.spatial import KDTree

from geodbscan._core.arrays import Ints, weighted_quantile
from geodbscan._core.sphere import METRES_PER_DEGREE, Plane, Points, chord_to_m
from geodbscan._core.units import distance_text
from geodbscan.demand.spots import Spots
from geodbscan.errors import InputError
from geodbscan.inputs.geography.layers import Polygons
from geodbscan.inputs.geography.zones import Zones

# What the positions are. Each is a value of the summary's `estimated.positions`.
ZONES, ROUNDED, CENTRES = "zones", "rounded", "centres"
#: Positions that are at most this many walks apart misjudge the served share by a point or two.
_FINE_WALKS = 0.5
#: In an area this many walks wide, an even spread says nothing about who is within a walk.
_WIDEST_WALKS = 12
#: Fewer repeated positions than this are taken for ranks, and fewer rounded ones for chance.
_LEAST_CENTRES, _LEAST_ROUNDED = 20, 4
#: More positions than this are no table of zones, and are taken as exact.
MOST_AREAS = 80_000


class Areas(NamedTuple):
    """One area for each distinct position of the rows."""

    kind: str
    anchors: Points
    shapes: Any
    #: A zone's id and its name for a reader. Both are empty for other areas.
    ids: list[str]
    names: list[str]

    def at(self, points: Points) -> Ints:
        """The area that each of these anchors stands for."""
        return _matching(self.anchors, points)


def _matching(known: Points, points: Points) -> Ints:
    keys = known.lat + 1j * known.lon
    order = np.argsort(keys, kind="stable")
    return np.asarray(order[np.searchsorted(keys[order], points.lat + 1j * points.lon)])


def zone_areas(zones: Zones, anchors: Points) -> Areas:
    """The zones that these anchors stand for."""
    rows = _matching(zones.anchors, anchors)
    names = [zones.names[row] for row in rows]
    return Areas(ZONES, anchors, zones.shapes[rows], zones.field.ids[rows].tolist(), names)


def coarse_areas(
    spots: Spots, rows: int, walk_m: float, are_counts: bool, polygons: Polygons | None
) -> Areas | None:
    """The areas that all the `spots` of so many `rows` stand for, or None if they are exact.

    `are_counts` says that the rows came with weights, as counts at ranks and doors do.
    """
    points, blank = spots.points, [""] * spots.points.size
    least = _LEAST_CENTRES if are_counts else _LEAST_ROUNDED
    if points.size >= least and (step := _rounding_step(points, walk_m)):
        _refuse_wide(step * METRES_PER_DEGREE, walk_m)
        lat, lon, half = *points, step / 2
        cells = shapely.box(lon - half, lat - half, lon + half, lat + half)
        return Areas(ROUNDED, points, cells, blank, blank)
    is_repeated = rows >= 2 * points.size and not are_counts
    if polygons is not None and (is_repeated or are_counts):
        zone = polygons.locate(points)
        # A zone has one centre. A file may mix two sizes of zone, as Chicago's does.
        if np.median(np.bincount(zone + 1)[zone + 1]) <= 1 or _are_far_apart(spots, walk_m):
            return Areas(CENTRES, points, _parts_of_zones(points, zone, polygons), blank, blank)
    if is_repeated and points.size >= _LEAST_CENTRES and _are_far_apart(spots, walk_m):
        _refuse_wide(_usual_gap_m(spots), walk_m)
        return Areas(CENTRES, points, _bounded_cells(points), blank, blank)
    return None


def _rounding_step(points: Points, walk_m: float) -> float | None:
    """The power of ten of a degree that nearly all positions are multiples of, if it is coarse."""
    for step in 10.0 ** -np.arange(5):
        steps = np.array(points) / step
        is_round = (np.abs(steps - np.rint(steps)) < max(1e-5 / step / 2, 1e-6)).all(axis=0)
        if step * METRES_PER_DEGREE > _FINE_WALKS * walk_m and is_round.mean() >= 0.95:
            return float(step)
    return None


def _gaps_m(points: Points, neighbour: int) -> Any:
    vectors = points.vectors()
    return chord_to_m(KDTree(vectors).query(vectors, [neighbour + 1])[0][:, 0])


def _usual_gap_m(spots: Spots) -> float:
    gaps_m = _gaps_m(spots.points, 1)
    return float(min(np.median(gaps_m), weighted_quantile(gaps_m, spots.trips, 0.5)))


def _are_far_apart(spots: Spots, walk_m: float) -> bool:
    return _usual_gap_m(spots) > _FINE_WALKS * walk_m


def _refuse_wide(width_m: float, walk_m: float) -> None:
    if width_m > _WIDEST_WALKS * walk_m:
        raise InputError(
            f"The positions are too coarse for a {distance_text(walk_m)} walk: each stands for an "
            f"area about {distance_text(round(width_m, -2))} across. Use finer ones, or the file's "
            "zones with --zones. If they are real ranks or doors, give --exact-positions."
        )


def _voronoi(points: Points, reach_m: Any) -> Any:
    """For each point, what is nearer to it than to any other and within its reach, in degrees."""
    plane = Plane(*(float(np.median(axis)) for axis in points))
    sites = shapely.points(plane.to_xy(points))
    cells = discs = shapely.buffer(sites, reach_m, quad_segs=6)
    if points.size > 1:
        around = shapely.box(*shapely.total_bounds(discs))
        diagram = shapely.voronoi_polygons(
            shapely.multipoints(sites), extend_to=around, ordered=True
        )
        cells = shapely.intersection(shapely.get_parts(diagram), discs)
    return shapely.transform(cells, lambda xy: np.column_stack(plane.to_points(xy)[::-1]))


def _bounded_cells(points: Points) -> Any:
    """A cell ends at the distance of the third nearest centre, so none runs on out of town."""
    gaps_m = _gaps_m(points, max(min(3, points.size - 1), 1))
    # A lone centre, such as an airport's, has a zone of about the usual size and not a vast one.
    return _voronoi(points, np.minimum(gaps_m, min(1.5 * np.median(gaps_m), 5000)))


def _parts_of_zones(points: Points, zone: Ints, polygons: Polygons) -> Any:
    """Each point's polygon, shared out where it holds several. One in none keeps its own cell."""
    shapes = _bounded_cells(points)
    for own in np.unique(zone[zone >= 0]):
        rows, shape = np.flatnonzero(zone == own), polygons.shapes[own]
        width_m = shapely.length(shapely.envelope(shape)) * METRES_PER_DEGREE
        shapes[rows] = shapely.intersection(_voronoi(points.take(rows), width_m), shape)
    return shapes
