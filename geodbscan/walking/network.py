"""Streets as straight segments between shared vertices, and the nearest point on them."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import shapely
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from geodbscan._core.arrays import Flags, Floats, Ints
from geodbscan._core.compiled import kernel
from geodbscan._core.sphere import Plane, Points, distance_m
from geodbscan.errors import InputError
from geodbscan.walking.kerb_rules import turned
from geodbscan.walking.lines import Lines

#: Streets are searched on a flat map, which is true to 0.1% this far from its centre.
MAX_RADIUS_M = 500_000
#: Points in one square of this side share a search for segments. It is under a city block, so each
#: square has few segments to test.
_CELL_M = 60.0
#: Most pickups are this near a street, so a first short search spares them the long one.
_NEAR_M = 20.0
#: Lines this near a network are beside it: a trip on them is still within reach of its streets.
_BESIDE_M = 100.0
#: Joined lines are a network in their own right if taxis can stop along this much of them, which is
#: more than a car park or a forecourt has ...
_OWN_NETWORK_M = 2000.0
#: ... or, in a small file, along this share of what the largest network has.
_OWN_NETWORK_SHARE = 0.2


class Snaps(NamedTuple):
    """The nearest point of the network to each of some points."""

    segment: Ints  # -1 where none is near enough
    along_m: Floats  # from the segment's first end
    step_m: Floats  # infinite where none is near enough


@dataclass(frozen=True)
class Network:
    """Streets as straight segments on a flat map, in metres."""

    plane: Plane
    xy: Floats  # by vertex
    ends: Ints  # by segment: its two vertices
    length_m: Floats
    can_stop: Flags  # by segment: whether a station may stand on it
    names: Any  # by segment: its street's name, or ""
    is_road: Flags  # by segment
    #: By segment: 1 if cars go only from its first end to its second, -1 if only back, or 0.
    one_way: Ints
    #: By segment. A road that bars walkers is kept for the junctions that it makes.
    can_walk: Flags
    #: By segment: whether a walk may start or end on it.
    can_enter: Flags
    #: By segment: whether it was made up to cross a square, and so is not for drawing.
    across_square: Flags
    #: By segment, as in `Lines`. Left and right are as seen from a segment's first end.
    carriageway: Ints
    kerb_rules: Any

    def __getstate__(self) -> dict[str, Any]:
        """A cluster's workers build the index far sooner than it can be sent to them."""
        return {name: value for name, value in vars(self).items() if name != "_index"}

    @cached_property
    def _index(self) -> Any:
        """A spatial index of the segments, built on first use."""
        return shapely.STRtree(shapely.linestrings(self.xy[self.ends]))

    def segments_in(self, low: Floats, high: Floats) -> tuple[Ints, Ints]:
        """Pairs of a box and a segment that may cross it, in order of box and segment.

        Each row of `low` and `high` holds one box's opposite corners, in metres on the plane.
        """
        box, segment = self._index.query(shapely.box(*low.T, *high.T))
        return np.divmod(np.sort(box * len(self.ends) + segment), len(self.ends))

    def segment_between(self, start: Floats, stop: Floats) -> Ints:
        """The segment that joins each pair of vertices, which are given as rows of `xy`."""
        vertices = pd.Index(self.xy[:, 0] + 1j * self.xy[:, 1])
        a, b = (vertices.get_indexer(xy[:, 0] + 1j * xy[:, 1]) for xy in (start, stop))
        keys = self.ends[:, 0] * len(self.xy) + self.ends[:, 1]  # They are in rising order.
        return np.asarray(keys.searchsorted(np.minimum(a, b) * len(self.xy) + np.maximum(a, b)))

    def snap(self, points: Points, limit_m: float, *, stopping: bool = False) -> Snaps:
        """Each point's nearest place on a segment, if there is one within `limit_m`.

        Only segments where a walk may start are considered, or with `stopping`, only those where a
        taxi can stop.
        """
        xy, allowed = self.plane.to_xy(points), self.can_stop if stopping else self.can_enter
        found = self._snap_within(xy, min(limit_m, _NEAR_M), allowed)
        if limit_m > _NEAR_M and len(rest := np.flatnonzero(found.segment < 0)):
            for column, own in zip(
                found, self._snap_within(xy[rest], limit_m, allowed), strict=True
            ):
                column[rest] = own
        return found

    def _snap_within(self, xy: Floats, limit_m: float, allowed: Flags) -> Snaps:
        corners = np.floor(xy / _CELL_M)
        cell, keys = pd.factorize(corners[:, 0] * 2**24 + corners[:, 1])
        low = np.empty((len(keys), 2))
        low[cell] = corners * _CELL_M
        box, segment = self.segments_in(low - limit_m, low + _CELL_M + limit_m)
        box, segment = box[allowed[segment]], segment[allowed[segment]]
        first = np.searchsorted(box, np.arange(len(keys) + 1))
        found = Snaps(np.full(len(xy), -1), np.zeros(len(xy)), np.full(len(xy), np.inf))
        _snap(xy, cell, (first, segment), (self.xy, self.ends, self.length_m), limit_m, found)
        return found

    def position(self, segment: Ints, along_m: Floats) -> Points:
        """The positions that lie `along_m` from the first ends of these segments."""
        start, end = self.xy[self.ends[segment, 0]], self.xy[self.ends[segment, 1]]
        return self.plane.to_points(
            start + (end - start) * (along_m / self.length_m[segment])[:, None]
        )


def build_network(lines: Lines) -> Network:
    """Cut lines into distinct segments, joined where they share a vertex to about a centimetre.

    Lines that only cross are not joined, so a bridge misses the street beneath it. Segments with
    the same ends become one, which allows what either does and is named for the road among them.
    """
    degrees, line = shapely.get_coordinates(lines.shapes, return_index=True)
    vertex, keys = pd.factorize(degrees.round(7) @ np.array([1, 1j]), sort=True)
    vertices = Points(keys.imag.copy(), keys.real.copy())
    starts = np.flatnonzero((line[1:] == line[:-1]) & (vertex[1:] != vertex[:-1]))
    starts = starts[np.lexsort((~lines.is_road[line[starts]], ~lines.can_stop[line[starts]]))]
    pairs = np.sort(np.column_stack([vertex[starts], vertex[starts + 1]]), axis=1)
    _, kept, segment = np.unique(
        pairs[:, 0] * len(keys) + pairs[:, 1], return_index=True, return_inverse=True
    )
    if not len(kept):
        raise InputError("The street file has no line with any length. Use a street layer.")
    ends, owner = np.ascontiguousarray(pairs[kept]), line[starts[kept]]
    plane = Plane(*(float(axis[len(keys) // 2]) for axis in vertices))
    xy = plane.to_xy(vertices)
    if np.hypot(*xy.T).max() > MAX_RADIUS_M:
        raise InputError(
            f"The street file reaches over the limit of {MAX_RADIUS_M // 1000} km from its middle. "
            "Cut it to the city."
        )
    length_m = distance_m(vertices.take(ends[:, 0]), vertices.take(ends[:, 1]))
    is_reversed = vertex[starts[kept]] != ends[:, 0]
    one_way = lines.one_way[owner] * np.where(is_reversed, -1, 1)
    by_line = lines.can_stop[owner], lines.names[owner], lines.is_road[owner]
    can_walk, can_enter, is_mapped = (
        np.bincount(segment, flags[line[starts]]) > 0
        for flags in (lines.can_walk, lines.can_enter, ~lines.across_square)
    )
    for_walkers = can_walk, can_enter, ~is_mapped
    for_kerbs = lines.carriageway[owner], turned(lines.kerb_rules[owner], is_reversed)
    whole = Network(plane, xy, ends, length_m, *by_line, one_way, *for_walkers, *for_kerbs)
    usable = ~_scraps(whole)
    return replace(whole, can_stop=whole.can_stop & usable, can_enter=can_enter & usable)


def _scraps(network: Network) -> Flags:
    """The segments that lie beside a network without being joined to it or to any other.

    Such a scrap is a gap in the map, and a trip on it really starts from the street nearby. Lines
    with no network beside them, as on a small island, are not scraps.
    """
    a, b = network.ends[network.can_walk].T
    graph = coo_array((np.ones(len(a), bool), (a, b)), (len(network.xy),) * 2)
    part = connected_components(graph, directed=False)[1][network.ends[:, 0]]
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
def _snap(
    points: Floats,
    cell: Ints,
    nearby: tuple[Ints, Ints],
    network: tuple[Floats, Ints, Floats],
    limit_m: float,
    found: Snaps,
) -> None:
    """Fill `found` with each point's nearest place on the segments listed for its cell.

    `nearby` holds where each cell's list starts, and the lists end to end.
    """
    first, segments = nearby
    xy, ends, length_m = network
    for i in range(len(cell)):
        least = limit_m * limit_m
        for slot in range(first[cell[i]], first[cell[i] + 1]):
            segment = segments[slot]
            a, b = ends[segment, 0], ends[segment, 1]
            dx, dy = xy[b, 0] - xy[a, 0], xy[b, 1] - xy[a, 1]
            px, py = points[i, 0] - xy[a, 0], points[i, 1] - xy[a, 1]
            share = min(max((px * dx + py * dy) / (dx * dx + dy * dy + 1e-18), 0.0), 1.0)
            gap = (px - share * dx) ** 2 + (py - share * dy) ** 2
            if gap < least:
                least = gap
                found.segment[i], found.along_m[i] = segment, share * length_m[segment]
                found.step_m[i] = math.sqrt(gap)
