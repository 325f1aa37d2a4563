"""Streets as straight segments between shared vertices, and the nearest point on them.

To snap many points, they are grouped by the cells of a 60 m grid. The spatial index is asked once
for each cell, and a kernel then projects each point onto its cell's few segments.
"""

import math
from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass, fields, replace
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import shapely
from scipy.sparse import coo_array, csr_array
from scipy.sparse.csgraph import connected_components

from geodbscan._core.arrays import Flags, Floats, Ints
from geodbscan._core.compiled import inlined, kernel
from geodbscan._core.sphere import Plane, Points, distance_m
from geodbscan.errors import InputError
from geodbscan.walking.kerb_rules import turned
from geodbscan.walking.lines import Lines

#: Streets are searched on a flat map, which is true to 0.1% this far from its centre.
MAX_RADIUS_M = 500_000
#: Points in one square of this side share a search for segments. It is under a city block, so each
#: square has few segments to test.
_CELL_M = 60.0
#: Points this close to another share its shortlist of segments. See `_snap_in_cells`.
_ANCHOR_M = 8.0
#: Most pickups are this near a street, so a first short search spares them the long one.
_NEAR_M = 20.0
#: A plan measures the same trips again and again, so the snaps of the last few sets of points are
#: kept, in up to 60 MB. A smaller set than these is soon snapped again.
_REMEMBERED_SNAPS, _REMEMBERED_SIZES = 6, range(10_000, 250_000)
#: A line that is not joined to a network, but lies this near one, is a scrap. See `_scraps`.
_BESIDE_M = 100.0
#: Joined lines are a network in their own right if taxis can stop along this much of them, which is
#: more than a car park or a forecourt has.
_OWN_NETWORK_M = 2000.0
#: In a small file, this share of what the largest network has is enough.
_OWN_NETWORK_SHARE = 0.2
#: Vertices are the same if their degrees agree to this many decimals, which is about a centimetre.
_VERTEX_DECIMALS = 7
#: A station's degrees are given to this many decimals, which is about a millimetre.
_STATION_DECIMALS = 8


class Snaps(NamedTuple):
    """The nearest place on the network to each of some points.

    Attributes
    ----------
    segment
        The segment that it is on, or -1 if none is near enough.
    along_m
        How far it is from that segment's first end.
    step_m
        How far it is from the point, or infinity if no segment is near enough.
    """

    segment: Ints
    along_m: Floats
    step_m: Floats

    def take(self, rows: Ints) -> "Snaps":
        return Snaps(self.segment[rows], self.along_m[rows], self.step_m[rows])


@dataclass(frozen=True)
class Network:
    """Streets as straight segments on a flat map. All but `plane` and `xy` are by segment.

    Attributes
    ----------
    plane
        The map's projection, between degrees and metres.
    xy
        Each vertex in metres east and north, with shape (vertices, 2).
    ends
        The two vertices, with shape (segments, 2). The lower number is the "first end", and the
        rows are sorted.
    length_m
        The great-circle length.
    can_stop, names, is_road, can_walk, can_enter, across_square, carriageway
        As in `Lines`, except that no station stands and no walk starts on a scrap. A road that bars
        walkers is kept for the junctions that it makes.
    one_way
        1 if cars go only from the first end to the second, -1 if only back, and else 0.
    kerb_rules
        As in `Lines`, with left and right as seen from the first end.
    """

    plane: Plane
    xy: Floats
    ends: Ints
    length_m: Floats
    can_stop: Flags
    names: Any
    is_road: Flags
    one_way: Ints
    can_walk: Flags
    can_enter: Flags
    across_square: Flags
    carriageway: Ints
    kerb_rules: Any

    def __getstate__(self) -> dict[str, Any]:
        """Pickle without the indexes, which a worker builds faster than it could receive them."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @cached_property
    def _index(self) -> Any:
        """A spatial index of the segments, built on first use."""
        return shapely.STRtree(shapely.linestrings(self.xy[self.ends]))

    @cached_property
    def _roads_by_vertex(self) -> Any:
        """A sparse matrix of vertices by segments, with an entry for each end of each road."""
        roads = np.flatnonzero(self.is_road)
        entries = self.ends[roads].ravel(), np.repeat(roads, 2)
        return csr_array((np.ones(2 * len(roads)), entries), (len(self.xy), len(self.ends)))

    def roads_at(self, vertex: int) -> Ints:
        """The segments of road that end at a vertex."""
        roads = self._roads_by_vertex
        return np.asarray(roads.indices[roads.indptr[vertex] : roads.indptr[vertex + 1]])

    def segments_in(self, low: Floats, high: Floats) -> tuple[Ints, Ints]:
        """Find the segments near some boxes.

        Parameters
        ----------
        low, high
            Each box's south-west and north-east corner in metres, with shape (boxes, 2).

        Returns
        -------
        box, segment : Ints
            Each pair of a box and a segment whose bounds overlap it, sorted by box and then
            segment.
        """
        box, segment = self._index.query(shapely.box(*low.T, *high.T))
        return np.divmod(np.sort(box * len(self.ends) + segment), len(self.ends))

    def segment_between(self, start: Floats, stop: Floats) -> Ints:
        """Find the segments that join pairs of vertices.

        Parameters
        ----------
        start, stop
            The vertices as exact copies of rows of `xy`, with shape (pairs, 2).

        Returns
        -------
        Ints
            Each pair's segment. It means nothing for a pair that no segment joins.
        """
        # As complex numbers, rows of two coordinates can be looked up as single values.
        vertices = pd.Index(self.xy[:, 0] + 1j * self.xy[:, 1])
        a, b = (vertices.get_indexer(xy[:, 0] + 1j * xy[:, 1]) for xy in (start, stop))
        keys = self.ends[:, 0] * len(self.xy) + self.ends[:, 1]  # They are in rising order.
        return np.asarray(keys.searchsorted(np.minimum(a, b) * len(self.xy) + np.maximum(a, b)))

    def snap(self, points: Points, limit_m: float, *, stopping: bool = False) -> Snaps:
        """Find each point's nearest place on a segment.

        Parameters
        ----------
        points, limit_m
            The points, and the farthest that a segment may be from one.
        stopping
            Whether to take the segments where a taxi can stop, in place of those where a walk may
            start.

        Returns
        -------
        Snaps
            One row for each point.
        """
        if points.size not in _REMEMBERED_SIZES:
            return self._snap(points, limit_m, stopping)
        remembered = self._remembered_snap(np.array(points, float).tobytes(), limit_m, stopping)
        return deepcopy(remembered)

    @cached_property
    def _remembered_snap(self) -> Callable[[bytes, float, bool], Snaps]:
        """`_snap` of degrees that are given as bytes, so that they can be the key of a cache."""

        @lru_cache(_REMEMBERED_SNAPS)
        def snap(degrees: bytes, limit_m: float, stopping: bool) -> Snaps:
            return self._snap(
                Points(*np.frombuffer(degrees).reshape(2, -1).copy()), limit_m, stopping
            )

        return snap

    def _snap(self, points: Points, limit_m: float, stopping: bool) -> Snaps:
        xy = self.plane.to_xy(points)
        allowed = self.can_stop if stopping else self.can_enter
        snaps = self._snap_within(xy, min(limit_m, _NEAR_M), allowed)
        missed = np.flatnonzero(snaps.segment < 0)
        if limit_m > _NEAR_M and len(missed):
            farther = self._snap_within(xy[missed], limit_m, allowed)
            for column, values in zip(snaps, farther, strict=True):
                column[missed] = values
        return snaps

    def _snap_within(self, xy: Floats, limit_m: float, allowed: Flags) -> Snaps:
        corners = np.floor(xy / _CELL_M)
        cell, keys = pd.factorize(corners[:, 0] * 2**24 + corners[:, 1])  # one number a cell
        low = np.empty((len(keys), 2))
        low[cell] = corners * _CELL_M
        box, segment = self.segments_in(low - limit_m, low + _CELL_M + limit_m)
        box, segment = box[allowed[segment]], segment[allowed[segment]]
        first = np.searchsorted(box, np.arange(len(keys) + 1))
        snaps = Snaps(np.full(len(xy), -1), np.zeros(len(xy)), np.full(len(xy), np.inf))
        _snap_in_cells(
            xy, cell, (first, segment), (self.xy, self.ends, self.length_m), limit_m, snaps
        )
        return snaps

    def position(self, segment: Ints, along_m: Floats) -> Points:
        """The positions that lie `along_m` from the first ends of these segments."""
        start, end = self.xy[self.ends[segment, 0]], self.xy[self.ends[segment, 1]]
        share = along_m / self.length_m[segment]
        return self.plane.to_points(start + (end - start) * share[:, None])


def rounded(stations: Points) -> Points:
    """Positions on the network, to the precision at which stations are given."""
    return Points(stations.lat.round(_STATION_DECIMALS), stations.lon.round(_STATION_DECIMALS))


def build_network(lines: Lines) -> Network:
    """Cut lines into distinct segments, joined where they share a vertex to about a centimetre.

    Lines that only cross are not joined, so a bridge misses the street beneath it. Segments with
    the same ends become one, which allows what either does and is named for the road among them.

    Raises
    ------
    InputError
        If no line has any length, or the lines reach over `MAX_RADIUS_M` from their middle.
    """
    degrees, line = shapely.get_coordinates(lines.shapes, return_index=True)
    # As complex numbers, positions can be sorted and numbered as single values.
    vertex, keys = pd.factorize(degrees.round(_VERTEX_DECIMALS) @ np.array([1, 1j]), sort=True)
    vertices = Points(keys.imag.copy(), keys.real.copy())
    # The rows of `degrees` at which a segment starts. Of segments with the same ends the first is
    # kept, so those where a taxi can stop are put first, and then the other roads.
    starts = np.flatnonzero((line[1:] == line[:-1]) & (vertex[1:] != vertex[:-1]))
    starts = starts[np.lexsort((~lines.is_road[line[starts]], ~lines.can_stop[line[starts]]))]
    pairs = np.sort(np.column_stack([vertex[starts], vertex[starts + 1]]), axis=1)
    pair_keys = pairs[:, 0] * len(keys) + pairs[:, 1]
    _, kept, segment = np.unique(pair_keys, return_index=True, return_inverse=True)
    if not len(kept):
        raise InputError("The street file has no line with any length. Use a street layer.")
    ends = np.ascontiguousarray(pairs[kept])
    plane = Plane(*(float(axis[len(keys) // 2]) for axis in vertices))
    xy = plane.to_xy(vertices)
    if np.hypot(*xy.T).max() > MAX_RADIUS_M:
        raise InputError(
            f"The street file reaches over the limit of {MAX_RADIUS_M // 1000} km from its middle. "
            "Cut it to the city."
        )

    def on_any_line(flags: Flags) -> Flags:
        """By segment, whether any of the lines that run along it has the flag."""
        return np.bincount(segment, flags[line[starts]]) > 0

    kept_line = line[starts[kept]]
    is_reversed = vertex[starts[kept]] != ends[:, 0]
    whole = Network(
        plane=plane,
        xy=xy,
        ends=ends,
        length_m=distance_m(vertices.take(ends[:, 0]), vertices.take(ends[:, 1])),
        can_stop=lines.can_stop[kept_line],
        names=lines.names[kept_line],
        is_road=lines.is_road[kept_line],
        one_way=lines.one_way[kept_line] * np.where(is_reversed, -1, 1),
        can_walk=on_any_line(lines.can_walk),
        can_enter=on_any_line(lines.can_enter),
        across_square=~on_any_line(~lines.across_square),
        carriageway=lines.carriageway[kept_line],
        kerb_rules=turned(lines.kerb_rules[kept_line], is_reversed),
    )
    usable = ~_scraps(whole)
    return replace(whole, can_stop=whole.can_stop & usable, can_enter=whole.can_enter & usable)


def _scraps(network: Network) -> Flags:
    """The segments that lie beside a network without being joined to it or to any other.

    Such a scrap is a gap in the map, and a trip on it really starts from the street nearby. Lines
    with no network beside them, as on a small island, are not scraps.
    """
    a, b = network.ends[network.can_walk].T
    graph = coo_array((np.ones(len(a), bool), (a, b)), (len(network.xy), len(network.xy)))
    _, part_of_vertex = connected_components(graph, directed=False)
    part = part_of_vertex[network.ends[:, 0]]
    kerb_m = np.bincount(part, network.length_m * network.can_stop)
    is_network = (kerb_m >= min(_OWN_NETWORK_M, _OWN_NETWORK_SHARE * kerb_m.max()))[part]
    loose = np.flatnonzero(network.can_enter & ~is_network)
    scraps = np.zeros(len(part), bool)
    if len(loose):
        joined = replace(network, can_enter=network.can_enter & is_network)
        middles = network.position(loose, network.length_m[loose] / 2)
        scraps[loose] = joined.snap(middles, _BESIDE_M).segment >= 0
    return scraps


@kernel
def _snap_in_cells(
    points: Floats,
    cell: Ints,
    nearby: tuple[Ints, Ints],
    network: tuple[Floats, Ints, Floats],
    limit_m: float,
    snaps: Snaps,
) -> None:
    """Fill `snaps` with each point's nearest place on the segments listed for its cell.

    `nearby` holds where each cell's list starts, and the lists end to end.

    In a busy street, each point is usually close to the one before. So only one point of such a
    run, its *anchor*, is tested against the whole list. No point within `_ANCHOR_M` of it can be
    nearest to a segment that is over twice that much farther from the anchor than the anchor's own.
    """
    first, segments = nearby
    xy, ends, length_m = network
    shortlist, anchor_step_m = np.empty(len(segments), np.int64), np.empty(len(segments))
    listed, anchor = 0, -1
    for i in range(len(cell)):
        x, y = points[i, 0], points[i, 1]
        moved_squared = (x - points[anchor, 0]) ** 2 + (y - points[anchor, 1]) ** 2
        if anchor < 0 or cell[i] != cell[anchor] or moved_squared > _ANCHOR_M**2:
            anchor, listed, least_m = i, 0, limit_m
            for slot in range(first[cell[i]], first[cell[i] + 1]):
                anchor_step_m[slot] = math.sqrt(_project(xy, ends, segments[slot], x, y)[1])
                least_m = min(least_m, anchor_step_m[slot])
            for slot in range(first[cell[i]], first[cell[i] + 1]):
                shortlist[listed] = segments[slot]
                listed += anchor_step_m[slot] <= least_m + 2 * _ANCHOR_M
        least_squared = limit_m * limit_m
        for segment in shortlist[:listed]:
            share, step_squared = _project(xy, ends, segment, x, y)
            if step_squared < least_squared:
                least_squared = step_squared
                snaps.segment[i] = segment
                snaps.along_m[i] = share * length_m[segment]
                snaps.step_m[i] = math.sqrt(step_squared)


@inlined
def _project(xy: Floats, ends: Ints, segment: int, x: float, y: float) -> tuple[float, float]:
    """How far along a segment a point lies, from 0 to 1, and its squared distance from it."""
    a, b = np.uint32(ends[segment, 0]), np.uint32(ends[segment, 1])
    dx, dy = xy[b, 0] - xy[a, 0], xy[b, 1] - xy[a, 1]
    px, py = x - xy[a, 0], y - xy[a, 1]
    # 1e-18 avoids dividing by 0.
    share = min(max((px * dx + py * dy) / (dx * dx + dy * dy + 1e-18), 0.0), 1.0)
    return share, (px - share * dx) ** 2 + (py - share * dy) ** 2
