"""Count, number and outline the hotspots.

Each hotspot is outlined in its own plane, in metres east and north of its centre:

1. Each part of the demand lists the square cells that hold the hotspot's trips, and the corners of
   the convex hull of those trips.
2. The outline is a concave hull around the cells of all the parts, widened by one cell.
3. The span is the longest distance between two of the corners.
"""

from functools import partial
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import shapely

from geodbscan._core.arrays import Flags, Floats, Ints, largest_by_group, run_starts, tally
from geodbscan._core.sphere import (
    EARTH_RADIUS_M,
    Points,
    centroids,
    chord_to_m,
    from_vectors,
    local_axes,
    unwrap_lon,
    vector_sums,
)
from geodbscan._core.workers import Workers
from geodbscan.demand.model import Demand
from geodbscan.demand.spots import Spots

#: A concave hull is slow on many points, so a larger hotspot is outlined on coarser cells.
_MOST_HULL_CELLS = 2000
#: So few cells show no shape worth following, and get their convex hull.
_MOST_CONVEX_CELLS = 30
#: A bay or a hole in an outline stays open if it is wider than about this many cells.
_GAP_CELLS = 9
#: A cell is one integer, with its steps east above its steps north in this many bits each.
_AXIS_BITS = 31
#: Added to both steps, so that neither is negative.
_AXIS_OFFSET = 1 << (_AXIS_BITS - 1)
_STEP = "Measuring hotspots"


class Hotspots(NamedTuple):
    """The hotspots, ordered by most trips, then latitude, then longitude.

    Attributes
    ----------
    centres
        The centroid of each one's trips that count.
    trips, core_trips
        All its trips, and those at its core points.
    top_spot_trips
        The trips that count at its most repeated position.
    counted
        All its trips that count. See `Spots.counted`.
    """

    centres: Points
    trips: Ints
    core_trips: Ints
    top_spot_trips: Ints
    counted: Ints

    @property
    def turns(self) -> Ints:
        """Their rows in the order in which they get stations: most trips that count first."""
        return np.argsort(-self.counted, kind="stable")

    @property
    def most_counted_first(self) -> Points:
        """Their centres in that order."""
        return self.centres.take(self.turns)

    def times(self, factor: int) -> "Hotspots":
        """The same hotspots, with every count of trips multiplied by `factor`."""
        return Hotspots(self.centres, *np.multiply(self[1:], factor))


class Outlines(NamedTuple):
    """The shape and the width of each hotspot, in the order of `Hotspots`.

    Attributes
    ----------
    shapes
        An array of shapely polygons or multipolygons, in degrees of longitude and latitude.
    span_m
        The distance between its two farthest trips.
    """

    shapes: Any
    span_m: Floats


def _sums(spots: Spots) -> tuple[Ints, Ints, Ints]:
    """The hotspot labels in one part, their sums, and the most trips on one position of each.

    A row of sums holds the trips, the core trips, the counted ones, and then `vector_sums`.
    """
    inside = spots.hotspot >= 0
    hotspot, trips, counted = spots.hotspot[inside], spots.trips[inside], spots.counted[inside]
    group, labels = pd.factorize(hotspot)
    core_trips = trips * spots.core[inside]
    counts = [tally(group, column, len(labels)) for column in (trips, core_trips, counted)]
    vectors = vector_sums(spots.points.take(inside), counted, group, len(labels))
    return (
        labels,
        np.column_stack([*counts, vectors]),
        largest_by_group(group, counted, len(labels)),
    )


def _renumber(numbers: Ints, spots: Spots) -> dict[str, Any]:
    """The spots' `hotspot` column, with each old label replaced by its entry in `numbers`."""
    return {"hotspot": numbers[spots.hotspot]}


def number_hotspots(demand: Demand) -> tuple[Hotspots, Demand]:
    """Count the hotspots of clustered demand, and number them from the busiest.

    Parameters
    ----------
    demand
        With `core`, and with `hotspot` numbered from 0 in any order, or -1 for an outlier.

    Returns
    -------
    hotspots : Hotspots
    demand : Demand
        The same spots, with `hotspot` as a row of those hotspots, or -1.
    """
    by_part = zip(*demand.each(_sums, _STEP), strict=True)
    labels, part_sums, part_top_trips = map(np.concatenate, by_part)
    sums = np.zeros((labels.max(initial=-1) + 1, part_sums.shape[1]), np.int64)
    np.add.at(sums, labels, part_sums)
    trips, core_trips, counted = sums[:, :3].T
    top_trips = largest_by_group(labels, part_top_trips, len(sums))
    centres = centroids(sums[:, 3:])
    # A label that no spot has sorts last, and is dropped.
    order = np.lexsort((centres.lon, centres.lat, -trips))[: np.count_nonzero(trips)]
    numbers = np.full(len(sums) + 1, -1, np.int32)  # An outlier's -1 looks up the last entry.
    numbers[order] = np.arange(len(order))
    counts = (column[order] for column in (trips, core_trips, top_trips, counted))
    hotspots = Hotspots(centres.take(order), *counts)
    return hotspots, demand.extended(partial(_renumber, numbers), _STEP)


def _lines(xy: Floats, group: Ints) -> Any:
    """A line through each sorted group's points: far quicker to make than a multipoint."""
    starts = run_starts(group)
    # Each group's first point comes twice, since a line needs two.
    rows = np.repeat(np.arange(len(group)), starts + 1)
    return shapely.linestrings(xy[rows], indices=(np.cumsum(starts) - 1)[rows])


def _distinct(hotspot: Ints, cells: Ints) -> tuple[Ints, Ints]:
    """The distinct pairs of hotspot and cell, sorted, as two columns."""
    order = np.lexsort((cells, hotspot))
    order = order[run_starts(hotspot[order], cells[order])]
    return hotspot[order], cells[order]


def _footprint(axes: Floats, cell_m: float, spots: Spots) -> tuple[Any, ...]:
    """The cells that each hotspot's trips occupy in one part, and the corners of their hull.

    Returns four columns: each cell's hotspot, the cells, each corner's hotspot, and the convex
    hulls' corners as unit vectors.
    """
    inside = np.flatnonzero(spots.hotspot >= 0)
    inside = inside[np.argsort(spots.hotspot[inside], kind="stable")]
    hotspot, vectors = spots.hotspot[inside], spots.points.take(inside).vectors()
    if not len(inside):
        return hotspot, np.empty(0, np.int64), hotspot, vectors
    first = np.flatnonzero(run_starts(hotspot))
    sizes = np.diff(first, append=len(hotspot))
    # Each vector's dot product with its own hotspot's east and north.
    east, north = np.zeros((2, len(hotspot)))
    for k in range(3):
        east += np.repeat(axes[hotspot[first], 0, k], sizes) * vectors[:, k]
        north += np.repeat(axes[hotspot[first], 1, k], sizes) * vectors[:, k]
    cells_a_radius = EARTH_RADIUS_M / cell_m
    x = np.floor(east * cells_a_radius).astype(np.int64) + _AXIS_OFFSET
    y = np.floor(north * cells_a_radius).astype(np.int64) + _AXIS_OFFSET
    cells = (x << _AXIS_BITS) | y
    # Neighbouring spots mostly share a cell, so each run of them is looked at only once.
    runs = np.flatnonzero(run_starts(hotspot, cells))
    is_rim = ~_surrounded(hotspot[runs], cells[runs])
    rim = np.flatnonzero(np.repeat(is_rim, np.diff(runs, append=len(cells))))
    # Each point's row rides along as its height, which a hull keeps.
    xyz = np.column_stack([east[rim], north[rim], rim.astype(float)])
    hulls = shapely.convex_hull(_lines(xyz, hotspot[rim]))
    corners = np.unique(shapely.get_coordinates(hulls, include_z=True)[:, 2].astype(np.intp))
    return *_distinct(hotspot[runs], cells[runs]), hotspot[corners], vectors[corners]


def _surrounded(hotspot: Ints, cells: Ints) -> Flags:
    """Which cells touch other cells of their hotspot at all four corners.

    No trip in such a cell can be a corner of the hotspot's convex hull.
    """
    # A cell and its hotspot do not fit in one integer, but the cell's place in `distinct` does.
    code, distinct = pd.factorize(cells)
    pair = (code << 32) | hotspot
    cell_index = pd.Index(distinct)
    pair_index = pd.Index(pd.unique(pair))
    pair_code, pair_hotspot = np.divmod(pair_index.to_numpy(), 1 << 32)
    surrounded = np.ones(len(pair_index), bool)
    for east, north in product((1, -1), repeat=2):
        diagonal = cell_index.get_indexer(distinct[pair_code] + (east << _AXIS_BITS) + north)
        surrounded &= pair_index.get_indexer((diagonal << 32) | pair_hotspot) >= 0
    return np.asarray(surrounded[pair_index.get_indexer(pair)])


def _widest_chords(hotspot: Ints, vectors: Floats, count: int) -> Floats:
    """For each of `count` hotspots, the chord between the two farthest of its vectors."""
    order = np.argsort(hotspot, kind="stable")
    vectors = vectors[order]
    hotspot = np.append(hotspot[order], -1)  # The -1 ends the last hotspot's run.
    rows = np.arange(len(vectors))
    widest = np.zeros(len(vectors))
    # Each round measures from every row to the one `step` later, while that is of its hotspot.
    step = 0
    while len(rows):
        step += 1
        rows = rows[hotspot[rows + step] == hotspot[rows]]
        squares = ((vectors[rows + step] - vectors[rows]) ** 2).sum(axis=1)
        widest[rows] = np.maximum(widest[rows], squares)
    first = np.searchsorted(hotspot[:-1], range(count))
    return np.asarray(np.sqrt(np.maximum.reduceat(widest, first)))


def outline_hotspots(demand: Demand, centres: Points, cell_m: float, workers: Workers) -> Outlines:
    """Outline each hotspot, and measure its span.

    Parameters
    ----------
    demand, centres
        Demand whose spots know their hotspots, and the centre of each of those.
    cell_m
        The side of the cells, which is about the finest detail that an outline shows.

    Returns
    -------
    Outlines
        Spans are rounded to 0.1 m.
    """
    count = centres.size
    if not count:
        return Outlines(np.empty(0, object), np.empty(0))
    axes = local_axes(centres)
    by_part = zip(*demand.each(partial(_footprint, axes, cell_m), _STEP), strict=True)
    hotspot, cells, corner_hotspot, corners = map(np.concatenate, by_part)
    hotspot, cells = _distinct(hotspot, cells)
    steps = np.column_stack(np.divmod(cells, 1 << _AXIS_BITS)) - _AXIS_OFFSET
    lines = _lines((steps + 0.5) * cell_m, hotspot)
    # Small hotspots take up only a few patterns of cells, and each pattern is outlined once.
    _, first, pattern = np.unique(shapely.to_wkb(lines), return_index=True, return_inverse=True)
    hulls = np.array(workers.doing(_STEP).map(partial(_hull, cell_m=cell_m), lines[first]))
    span_m = chord_to_m(_widest_chords(corner_hotspot, corners, count)).round(1)
    return Outlines(_in_degrees(hulls[pattern], axes, centres), span_m)


def _hull(line: Any, cell_m: float) -> Any:
    """A polygon in metres around the cells whose centres are the points of `line`."""
    while shapely.get_num_points(line) > _MOST_HULL_CELLS:
        cell_m *= 2
        # As complex numbers, the distinct pairs of x and y are found by one quick sort.
        cells = np.unique(np.floor(shapely.get_coordinates(line) / cell_m) @ np.array([1, 1j]))
        line = shapely.linestrings((cells.real + 0.5) * cell_m, (cells.imag + 0.5) * cell_m)
    hull = shapely.convex_hull(line)
    if shapely.get_num_points(line) > _MOST_CONVEX_CELLS:
        # GEOS takes the gap as a share of the longest edge between the cells.
        ends = shapely.get_coordinates(shapely.delaunay_triangles(line, only_edges=True))
        longest = np.hypot(*(ends[::2] - ends[1::2]).T).max(initial=0)
        if longest > (_GAP_CELLS + 1) * cell_m:
            gap_share = _GAP_CELLS * cell_m / (longest - cell_m)
            hull = shapely.concave_hull(line, gap_share, allow_holes=True)
    return shapely.buffer(hull, cell_m, quad_segs=3).simplify(cell_m / 5)


def _in_degrees(shapes: Any, axes: Floats, centres: Points) -> Any:
    """Shapes drawn in metres around their centres, as valid polygons in longitude and latitude."""
    xy, owner = shapely.get_coordinates(shapes, return_index=True)
    xy /= EARTH_RADIUS_M
    local = np.column_stack([xy, np.sqrt(np.maximum(1 - (xy**2).sum(axis=1), 0))])
    lat, lon = from_vectors(np.einsum("ijk,ij->ik", axes[owner], local))
    lon = unwrap_lon(lon, centres.lon[owner])
    placed = shapely.set_coordinates(np.array(shapes), np.column_stack([lon, lat]).round(7))
    broken = ~shapely.is_valid(placed)
    placed[broken] = shapely.make_valid(placed[broken], method="structure", keep_collapsed=False)
    west, _, east, _ = shapely.bounds(placed).T
    # GeoJSON wants a shape that crosses longitude 180 to be cut in two there.
    for i in np.flatnonzero((west < -180) | (east > 180)):
        copies = [
            shapely.transform(placed[i], partial(np.add, [turn, 0])) for turn in (-360, 0, 360)
        ]
        placed[i] = shapely.clip_by_rect(shapely.union_all(copies), -180, -90, 180, 90)
    return shapely.orient_polygons(placed)
