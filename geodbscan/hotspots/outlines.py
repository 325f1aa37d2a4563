"""Count, number and outline the hotspots."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import shapely

from geodbscan._core.arrays import Flags, Floats, Ints, most, run_starts, tally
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
_STEP = "Measuring hotspots"


class Hotspots(NamedTuple):
    """Each hotspot's centroid and counts, ordered by most trips, then latitude, then longitude."""

    centres: Points
    trips: Ints
    core_trips: Ints
    top_spot_trips: Ints  # on its most repeated coordinate, as counted
    counted: Ints

    @property
    def turns(self) -> Ints:
        """The order in which they get stations: by the trips that count, most first."""
        return np.argsort(-self.counted, kind="stable")

    @property
    def most_counted_first(self) -> Points:
        return self.centres.take(self.turns)

    def times(self, factor: int) -> "Hotspots":
        """The same hotspots, if each trip stands for so many."""
        return Hotspots(self.centres, *np.multiply(self[1:], factor))


class Outlines(NamedTuple):
    """The shape and the width of each hotspot, in the order of `Hotspots`."""

    shapes: Any  # shapely polygons in degrees
    span_m: Floats  # between the two farthest trips


def _sums(spots: Spots) -> tuple[Ints, Ints, Ints]:
    """The hotspot labels in one part, their sums, and the most trips on one position of each.

    A row of sums holds the trips, the core trips, the counted ones, and then `vector_sums`.
    """
    inside = spots.hotspot >= 0
    hotspot, trips, counted = spots.hotspot[inside], spots.trips[inside], spots.counted[inside]
    group, labels = pd.factorize(hotspot)
    counts = [
        tally(group, own, len(labels)) for own in (trips, trips * spots.core[inside], counted)
    ]
    vectors = vector_sums(spots.points.take(inside), counted, group, len(labels))
    return labels, np.column_stack([*counts, vectors]), most(group, counted, len(labels))


def _renumber(numbers: Ints, spots: Spots) -> dict[str, Any]:
    """The spots' `hotspot` column, with each old label replaced by its entry in `numbers`."""
    return {"hotspot": numbers[spots.hotspot]}


def number_hotspots(demand: Demand) -> tuple[Hotspots, Demand]:
    """The hotspots of clustered demand, busiest first, and the demand relabelled in that order."""
    labels, parts, tops = map(np.concatenate, zip(*demand.each(_sums, _STEP), strict=True))
    sums = np.zeros((labels.max(initial=-1) + 1, 9), np.int64)
    np.add.at(sums, labels, parts)
    centres = centroids(sums[:, 3:])
    order = np.lexsort((centres.lon, centres.lat, -sums[:, 0]))[: np.count_nonzero(sums[:, 0])]
    numbers = np.full(len(sums) + 1, -1, np.int32)  # The last entry is for outliers.
    numbers[order] = np.arange(len(order))
    top = most(labels, tops, len(sums))
    trips, core_trips, counted = sums[order, :3].T
    hotspots = Hotspots(centres.take(order), trips, core_trips, top[order], counted)
    return hotspots, demand.extended(partial(_renumber, numbers), _STEP)


def _lines(xy: Floats, group: Ints) -> Any:
    """A line through each sorted group's points: far quicker to make than a multipoint."""
    starts = run_starts(group)
    twice = np.repeat(np.arange(len(group)), starts + 1)
    return shapely.linestrings(xy[twice], indices=(np.cumsum(starts) - 1)[twice])


def _distinct(hotspot: Ints, cells: Ints) -> tuple[Ints, Ints]:
    """The distinct pairs of hotspot and cell, sorted, as two columns."""
    order = np.argsort(cells, kind="stable")
    order = order[np.argsort(hotspot[order], kind="stable")]
    order = order[run_starts(hotspot[order], cells[order])]
    return hotspot[order], cells[order]


def _footprint(axes: Floats, cell_m: float, spots: Spots) -> tuple[Any, ...]:
    """The cells that each hotspot's trips occupy in one part, and the corners of their hull.

    Returns four columns: each cell's hotspot, the cells, each corner's hotspot, and the convex
    hulls' corners as unit vectors. A cell packs its steps east and north of the hotspot's centre
    into 31 bits each, offset by 2**30 so that neither is negative.
    """
    inside = np.flatnonzero(spots.hotspot >= 0)
    inside = inside[np.argsort(spots.hotspot[inside], kind="stable")]
    hotspot, vectors = spots.hotspot[inside], spots.points.take(inside).vectors()
    if not len(inside):
        return hotspot, np.empty(0, np.int64), hotspot, vectors
    first = np.flatnonzero(run_starts(hotspot))
    sizes = np.diff(first, append=len(hotspot))
    east, north = np.zeros((2, len(hotspot)))
    for k in range(3):
        east += np.repeat(axes[hotspot[first], 0, k], sizes) * vectors[:, k]
        north += np.repeat(axes[hotspot[first], 1, k], sizes) * vectors[:, k]
    x, y = (np.floor(a * (EARTH_RADIUS_M / cell_m)).astype(np.int64) + 2**30 for a in (east, north))
    cells = x << 31 | y
    fresh = np.flatnonzero(run_starts(hotspot, cells))
    is_rim = ~_surrounded(hotspot[fresh], cells[fresh])
    rim = np.flatnonzero(np.repeat(is_rim, np.diff(fresh, append=len(cells))))
    # Each point's row rides along as its height, which a hull keeps.
    xyz = np.column_stack([east[rim], north[rim], rim.astype(float)])
    hulls = shapely.convex_hull(_lines(xyz, hotspot[rim]))
    corners = np.unique(shapely.get_coordinates(hulls, include_z=True)[:, 2].astype(np.intp))
    return *_distinct(hotspot[fresh], cells[fresh]), hotspot[corners], vectors[corners]


def _surrounded(hotspot: Ints, cells: Ints) -> Flags:
    """Which cells have their hotspot's cells at all four corners, and so no corner of its hull."""
    code, known = pd.factorize(cells)
    index = pd.Index(known)
    pairs = pd.Index(pd.unique(code << 32 | hotspot))
    own, owner = np.divmod(pairs.to_numpy(), 1 << 32)
    inner = np.ones(len(pairs), bool)
    for step in (2**31 + 1, 2**31 - 1, -(2**31) + 1, -(2**31) - 1):
        inner &= pairs.get_indexer(index.get_indexer(known[own] + step) << 32 | owner) >= 0
    return np.asarray(inner[pairs.get_indexer(code << 32 | hotspot)])


def _widest_chords(owner: Ints, vectors: Floats, count: int) -> Floats:
    """For each of so many owners, the chord between its two farthest vectors."""
    order = np.argsort(owner, kind="stable")
    owner, vectors = np.append(owner[order], -1), vectors[order]
    rows, widest, step = np.arange(len(vectors)), np.zeros(len(vectors)), 1
    while len(rows := rows[owner[rows + step] == owner[rows]]):
        squares = ((vectors[rows + step] - vectors[rows]) ** 2).sum(axis=1)
        widest[rows], step = np.maximum(widest[rows], squares), step + 1
    return np.asarray(
        np.sqrt(np.maximum.reduceat(widest, np.searchsorted(owner[:-1], range(count))))
    )


def outline_hotspots(
    demand: Demand, hotspots: Hotspots, cell_m: float, workers: Workers
) -> Outlines:
    """A concave hull around the cells that hold each hotspot's trips."""
    count = hotspots.centres.size
    if not count:
        return Outlines(np.empty(0, object), np.empty(0))
    axes = local_axes(hotspots.centres)
    found = zip(*demand.each(partial(_footprint, axes, cell_m), _STEP), strict=True)
    hotspot, cells, owner, corners = map(np.concatenate, found)
    hotspot, cells = _distinct(hotspot, cells)
    xy = (np.column_stack([cells >> 31, cells & 2**31 - 1]) - 2**30 + 0.5) * cell_m
    lines = _lines(xy, hotspot)
    # Small hotspots take up only a few patterns of cells, and each pattern is outlined once.
    _, first, pattern = np.unique(shapely.to_wkb(lines), return_index=True, return_inverse=True)
    hulls = np.array(workers.doing(_STEP).map(partial(_hull, cell_m=cell_m), lines[first]))
    span_m = chord_to_m(_widest_chords(owner, corners, count)).round(1)
    return Outlines(_in_degrees(hulls[pattern], axes, hotspots.centres), span_m)


def _hull(line: Any, cell_m: float) -> Any:
    """A polygon in metres around the cells whose centres are the points of `line`.

    Bays and holes stay open where they are wider than about nine cells.
    """
    while shapely.get_num_points(line) > _MOST_HULL_CELLS:
        cell_m *= 2
        cells = np.unique(np.floor(shapely.get_coordinates(line) / cell_m) @ np.array([1, 1j]))
        line = shapely.linestrings((cells.real + 0.5) * cell_m, (cells.imag + 0.5) * cell_m)
    hull = shapely.convex_hull(line)
    if shapely.get_num_points(line) > _MOST_CONVEX_CELLS:
        # GEOS takes the gap as a share of the longest edge between the cells.
        ends = shapely.get_coordinates(shapely.delaunay_triangles(line, only_edges=True))
        longest = np.hypot(*(ends[::2] - ends[1::2]).T).max(initial=0)
        if longest > 10 * cell_m:
            hull = shapely.concave_hull(line, 9 * cell_m / (longest - cell_m), allow_holes=True)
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
    for i in np.flatnonzero((west < -180) | (east > 180)):  # GeoJSON wants these cut in two.
        copies = [
            shapely.transform(placed[i], partial(np.add, [turn, 0])) for turn in (-360, 0, 360)
        ]
        placed[i] = shapely.clip_by_rect(shapely.union_all(copies), -180, -90, 180, 90)
    return shapely.orient_polygons(placed)
