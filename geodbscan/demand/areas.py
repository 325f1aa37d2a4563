"""The areas that positions stand for, where they are not exact.

A position stands for an area in three cases, and `spreading` then spreads its trips over that area.

- `ZONES`: the rows name zones. The area is the zone's polygon.
- `ROUNDED`: coordinates have few decimals. The area is the cell that rounds to the position.
- `CENTRES`: a few positions, far apart, repeat. They are taken for the centres of zones. The area
  is the polygon around the centre if polygons were given, and otherwise its Voronoi cell.
"""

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
#: Positions that are at most this many walks apart are used as they are, since they misjudge the
#: served share by only a point or two.
_FINE_WALKS = 0.5
#: In an area this many walks wide, an even spread says nothing about who is within a walk.
_WIDEST_WALKS = 12
#: Fewer repeated positions than this are taken for real ranks, and not for the centres of zones.
_LEAST_CENTRES = 20
#: Fewer positions than this may all be round numbers by chance.
_LEAST_ROUNDED = 4
#: Positions count as rounded if this share of them are.
_LEAST_ROUNDED_SHARE = 0.95
#: A centre's cell reaches at most this many times as far as the median cell, and this many metres.
#: That gives a lone centre, such as an airport's, a zone of the usual size and not a vast one.
_MOST_TIMES_USUAL_REACH, _MOST_REACH_M = 1.5, 5000
#: More positions than this are no table of zones, and are taken as exact.
MOST_AREAS = 80_000


class Areas(NamedTuple):
    """One area for each distinct position of the rows.

    Attributes
    ----------
    kind
        `ZONES`, `ROUNDED` or `CENTRES`.
    anchors
        The position that the rows have for each area. For a zone, it is a point inside it.
    shapes
        An array of shapely polygons in degrees.
    ids, names
        Each zone's id, and its name for a reader. Both are "" for other kinds of area.
    """

    kind: str
    anchors: Points
    shapes: Any
    ids: list[str]
    names: list[str]

    def at(self, points: Points) -> Ints:
        """The index of the area that each point stands for. Every point must be an anchor."""
        return _matching(self.anchors, points)


def _matching(known: Points, points: Points) -> Ints:
    """The index in `known` of each of the points, which must all be among them."""
    keys = known.lat + 1j * known.lon  # Complex numbers sort as pairs do.
    order = np.argsort(keys, kind="stable")
    return np.asarray(order[np.searchsorted(keys[order], points.lat + 1j * points.lon)])


def zone_areas(zones: Zones, anchors: Points) -> Areas:
    """The zones that these anchors stand for, in the order of the anchors."""
    rows = _matching(zones.anchors, anchors)
    names = [zones.names[row] for row in rows]
    return Areas(ZONES, anchors, zones.shapes[rows], zones.field.ids[rows].tolist(), names)


def coarse_areas(
    spots: Spots, rows: int, walk_m: float, are_counts: bool, polygons: Polygons | None
) -> Areas | None:
    """Decide whether positions are rounded or are zones' centres, and if so find their areas.

    Parameters
    ----------
    spots, rows
        All the spots, and the number of rows that they were merged from.
    walk_m
        The walking distance, against which coarseness is judged.
    are_counts
        Whether the rows came with weights. Such rows are taken as counts at real ranks or doors,
        unless they are rounded or `polygons` are given.
    polygons
        Those of --zones, if any.

    Returns
    -------
    Areas or None
        One area for each spot, or None if the positions are exact.

    Raises
    ------
    InputError
        If the areas are too wide for a plan with this walk.
    """
    points = spots.points
    no_names = [""] * points.size
    least_positions = _LEAST_CENTRES if are_counts else _LEAST_ROUNDED
    step = _rounding_step(points, walk_m)
    if step and points.size >= least_positions:
        _refuse_wide(step * METRES_PER_DEGREE, walk_m)
        lat, lon = points
        cells = shapely.box(lon - step / 2, lat - step / 2, lon + step / 2, lat + step / 2)
        return Areas(ROUNDED, points, cells, no_names, no_names)
    is_repeated = rows >= 2 * points.size and not are_counts
    if polygons is not None and (is_repeated or are_counts):
        zone = polygons.locate(points)
        # Centres usually have a polygon each. Several may share one if the file mixes two sizes
        # of zone, as Chicago's does, but they are then still far apart.
        points_in_same_zone = np.bincount(zone + 1)[zone + 1]
        if np.median(points_in_same_zone) <= 1 or _are_far_apart(spots, walk_m):
            shapes = _parts_of_zones(points, zone, polygons)
            return Areas(CENTRES, points, shapes, no_names, no_names)
    if is_repeated and points.size >= _LEAST_CENTRES and _are_far_apart(spots, walk_m):
        _refuse_wide(_usual_gap_m(spots), walk_m)
        return Areas(CENTRES, points, _bounded_cells(points), no_names, no_names)
    return None


def _rounding_step(points: Points, walk_m: float) -> float | None:
    """The power of ten of a degree that nearly all positions are multiples of, if it is coarse."""
    for step in 10.0 ** -np.arange(5):
        steps = np.array(points) / step
        # Half of the fifth decimal is allowed, for positions that were held in single precision.
        is_round = (np.abs(steps - np.rint(steps)) < 1e-5 / step / 2).all(axis=0)
        is_coarse = step * METRES_PER_DEGREE > _FINE_WALKS * walk_m
        if is_coarse and is_round.mean() >= _LEAST_ROUNDED_SHARE:
            return float(step)
    return None


def _gaps_m(points: Points, neighbour: int) -> Any:
    """The distance from each point to its n-th nearest neighbour, counted from 1."""
    vectors = points.vectors()
    return chord_to_m(KDTree(vectors).query(vectors, [neighbour + 1])[0][:, 0])


def _usual_gap_m(spots: Spots) -> float:
    """The median gap to the nearest neighbour: over positions or over trips, whichever is less."""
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
    cells = shapely.buffer(sites, reach_m, quad_segs=6)
    if points.size > 1:
        box = shapely.box(*shapely.total_bounds(cells))
        diagram = shapely.voronoi_polygons(shapely.multipoints(sites), extend_to=box, ordered=True)
        cells = shapely.intersection(shapely.get_parts(diagram), cells)
    return shapely.transform(cells, lambda xy: np.column_stack(plane.to_points(xy)[::-1]))


def _bounded_cells(points: Points) -> Any:
    """Voronoi cells that end at the third nearest centre's distance, so none runs out of town."""
    gaps_m = _gaps_m(points, max(min(3, points.size - 1), 1))
    most_reach_m = min(_MOST_TIMES_USUAL_REACH * np.median(gaps_m), _MOST_REACH_M)
    return _voronoi(points, np.minimum(gaps_m, most_reach_m))


def _parts_of_zones(points: Points, zone: Ints, polygons: Polygons) -> Any:
    """Each point's polygon, or its Voronoi cell within a polygon that holds several points.

    `zone` is each point's polygon. A point with -1 is in none, and gets a bounded cell.
    """
    shapes = _bounded_cells(points)
    for index in np.unique(zone[zone >= 0]):
        rows = np.flatnonzero(zone == index)
        polygon = polygons.shapes[index]
        # The way round its box is more than any distance within the polygon.
        reach_m = shapely.length(shapely.envelope(polygon)) * METRES_PER_DEGREE
        shapes[rows] = shapely.intersection(_voronoi(points.take(rows), reach_m), polygon)
    return shapes
