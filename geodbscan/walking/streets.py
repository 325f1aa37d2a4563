"""Walks along streets: the step to the nearest one, then the shortest path."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from geodbscan._core.arrays import Flags, Floats, Ints
from geodbscan._core.compiled import kernel
from geodbscan._core.sphere import NO_POINTS, Points
from geodbscan.walking.model import Nearest, Reach
from geodbscan.walking.network import Network, Snaps
from geodbscan.walking.straight import Circles, StraightLine

#: A trip farther than this from every street is one that the street file does not reach. It leaves
#: room for GPS error and for forecourts.
OFF_STREET_M = 100.0
#: Bounds memory: scipy returns a dense row of distances for each site in a search.
_SITES_AT_ONCE = 256
#: Sites are searched tile by tile. Under a short limit, smaller tiles would mean many tiny graphs.
_LEAST_TILE_M = 500


@dataclass(frozen=True)
class Streets:
    """`Walking` along a street network, where a station stands only if a taxi can stop."""

    network: Network
    walk_m: float
    name = "street"

    def covers(self, points: Points) -> Flags:
        return np.asarray(self.network.snap(points, OFF_STREET_M).segment >= 0)

    def stand(self, points: Points, limit_m: float = OFF_STREET_M) -> tuple[Points, Flags]:
        segment, along_m, _ = self.network.snap(points, limit_m, stopping=True)
        lat, lon = self.network.position(segment, along_m)
        return Points(lat.round(8), lon.round(8)), segment >= 0

    def finder(self, stations: Points) -> Callable[[Points], Nearest]:
        """A function that finds each point's nearest station by street.

        One search from all stations at once gives each vertex its nearest, so the function has only
        to step from a point to its segment's ends.
        """
        order = np.lexsort(stations[::-1])  # so that ties do not depend on the stations' numbers
        snaps = self.network.snap(stations.take(order), OFF_STREET_M)
        placed = np.flatnonzero(snaps.segment >= 0)
        placed = placed[np.argsort(snaps.segment[placed], kind="stable")]
        sites = Snaps(snaps.segment[placed], snaps.along_m[placed], snaps.step_m[placed])
        vertices = len(self.network.xy)
        to_vertex_m, source = np.full(vertices, np.inf), np.full(vertices, -1)
        if len(placed):
            segments = np.flatnonzero(self.network.can_walk)
            graph = _graph(
                self.network.ends[segments],
                self.network.length_m[segments],
                vertices,
                sites._replace(segment=np.searchsorted(segments, sites.segment)),
            )
            found_m, _, sources = dijkstra(
                graph,
                indices=vertices + np.arange(len(placed)),
                min_only=True,
                return_predecessors=True,
            )
            to_vertex_m, source = found_m[:vertices], np.maximum(sources[:vertices] - vertices, -1)
        numbers = np.append(order[placed], -1).astype(np.int32)
        return partial(_nearest, self.network, sites, to_vertex_m, source, numbers)

    def catchments(self, sites: Points, limit_m: float) -> "Walksheds":
        snaps = self.network.snap(sites, OFF_STREET_M)
        circles = StraightLine(limit_m).catchments(sites, limit_m)
        paths = _bounded_paths(self.network, sites, snaps, limit_m)
        return Walksheds(self.network, circles, snaps, paths, limit_m)


def _graph(ends: Ints, length_m: Floats, vertices: int, sites: Snaps) -> Any:
    """A sparse matrix of lengths in metres, for scipy's shortest paths.

    Segments run both ways. After the vertices comes a node for each site, with edges only out to
    the ends of its segment, so that no path takes a short cut through a site.
    """
    own, (a, b) = vertices + np.arange(len(sites.segment)), ends.T
    tails = np.concatenate([a, b, own, own])
    heads = np.concatenate([b, a, a[sites.segment], b[sites.segment]])
    out_m = sites.step_m + sites.along_m, sites.step_m + length_m[sites.segment] - sites.along_m
    # A sparse graph takes a length of 0 for no edge.
    lengths_m = np.maximum(np.concatenate([length_m, length_m, *out_m]), 1e-9)
    size = vertices + len(own)
    return csr_array((lengths_m, (tails.astype(np.int32), heads.astype(np.int32))), (size, size))


def _nearest(
    network: Network, sites: Snaps, to_vertex_m: Floats, source: Ints, numbers: Ints, points: Points
) -> Nearest:
    """Each point's nearest station, by either end of its segment or directly along it.

    `sites` are the stations, sorted by segment. For each vertex, `source` is the nearest of them
    and `to_vertex_m` the walk. `numbers` maps them to their own order, and ends in -1 for "none".
    """
    segment, along_m, step_m = network.snap(points, OFF_STREET_M)
    a, b = network.ends[segment].T
    by_a_m, by_b_m = to_vertex_m[a] + along_m, to_vertex_m[b] + network.length_m[segment] - along_m
    path_m, site = np.minimum(by_a_m, by_b_m), np.where(by_a_m <= by_b_m, source[a], source[b])
    # A station on the trip's own segment is reached without passing a vertex.
    rival, stop = (np.searchsorted(sites.segment, segment, side) for side in ("left", "right"))
    while len(some := np.flatnonzero(rival < stop)):
        direct_m = np.abs(sites.along_m[rival[some]] - along_m[some]) + sites.step_m[rival[some]]
        nearer = direct_m < path_m[some]
        path_m[some[nearer]], site[some[nearer]] = direct_m[nearer], rival[some[nearer]]
        rival += 1
    walk_m = path_m + step_m
    return Nearest(numbers[np.where(np.isinf(walk_m), -1, site)], walk_m)


def _bounded_paths(network: Network, sites: Points, snaps: Snaps, limit_m: float) -> Any:
    """Sparse distances from sites to the vertices within the limit.

    scipy returns a dense row for each source, so near sites are searched together, on only the
    streets around them.
    """
    placed = np.flatnonzero(snaps.segment >= 0)
    xy = network.plane.to_xy(sites)
    tiles = np.floor(xy[placed] / max(2 * limit_m, _LEAST_TILE_M))
    found: list[Any] = [(np.empty(0), np.empty(0, np.int64), np.empty(0, np.int64))]
    for members in pd.Series(placed).groupby([*tiles.T]).indices.values():
        for group in np.array_split(placed[members], -(-len(members) // _SITES_AT_ONCE)):
            margin_m = 1.01 * limit_m + OFF_STREET_M
            low, high = xy[group].min(axis=0) - margin_m, xy[group].max(axis=0) + margin_m
            _, segments = network.segments_in(low[None], high[None])
            segments = segments[network.can_walk[segments]]
            vertices, ends = np.unique(network.ends[segments], return_inverse=True)
            local = np.searchsorted(segments, snaps.segment[group])
            sources = Snaps(local, snaps.along_m[group], snaps.step_m[group])
            graph = _graph(ends, network.length_m[segments], len(vertices), sources)
            paths_m = dijkstra(graph, indices=len(vertices) + np.arange(len(group)), limit=limit_m)
            site, vertex = np.nonzero(np.isfinite(paths_m[:, : len(vertices)]))
            found.append((paths_m[site, vertex], group[site], vertices[vertex]))
    paths_m, site, vertex = map(np.concatenate, zip(*found, strict=True))
    return csr_array((paths_m, (site, vertex)), (sites.size, len(network.xy)))


@dataclass(frozen=True)
class Walksheds:
    """`Catchments` by street: all that is within a walk of `limit_m` from each site."""

    network: Network
    circles: Circles  # No path is shorter than the straight line, so these hold every pair.
    sites: Snaps
    paths: Any  # sparse, sites by vertices: the metres to each vertex within the limit
    limit_m: float

    def most_pairs(self, points: Points) -> int:
        return self.circles.most_pairs(points)

    def reach(self, points: Points) -> Iterator[Reach]:
        snaps = self.network.snap(points, OFF_STREET_M)
        paths = self.paths.indptr.astype(np.int64), self.paths.indices, self.paths.data
        streets = self.network.ends, self.network.length_m, np.full(len(self.network.xy), np.inf)
        for sites, first, point, walk_m in self.circles.reach(points):
            pairs = first, point, walk_m
            _walk_pairs(sites.start, self.sites, snaps, streets, paths, self.limit_m + 1e-8, pairs)
            yield Reach(sites, first, point[: first[-1]], walk_m[: first[-1]])

    def pieces(self, site: int) -> tuple[Points, Points]:
        """The two ends of each stretch of street within the limit of one site."""
        network, row = self.network, slice(*self.paths.indptr[site : site + 2])
        vertices, spare_m = self.paths.indices[row], self.limit_m - self.paths.data[row]
        own, along_m, step_m = (column[site] for column in self.sites)
        if (left_m := self.limit_m - step_m) <= 0:
            return NO_POINTS, NO_POINTS
        stretches: list[Any] = [([own], [along_m - left_m], [along_m + left_m])]
        if len(vertices):
            xy = network.xy[vertices]
            _, near = network.segments_in(xy.min(axis=0)[None], xy.max(axis=0)[None])
            near = near[network.can_walk[near] & ~network.across_square[near]]
            at = pd.Index(vertices).get_indexer(network.ends[near].ravel()).reshape(-1, 2)
            from_a_m, from_b_m = np.append(spare_m, 0)[at].T
            length_m = network.length_m[near]
            whole = from_a_m + from_b_m >= length_m
            head, tail = whole | (from_a_m > 0), ~whole & (from_b_m > 0)
            stretches.append(
                (near[head], np.zeros(head.sum()), np.where(whole, length_m, from_a_m)[head])
            )
            stretches.append((near[tail], (length_m - from_b_m)[tail], length_m[tail]))
        segments, *ends_m = map(np.concatenate, zip(*stretches, strict=True))
        start, stop = (
            network.position(segments, np.clip(end_m, 0, network.length_m[segments]))
            for end_m in ends_m
        )
        return start, stop


@kernel
def _walk_pairs(
    first_site: int,
    sites: Snaps,
    points: Snaps,
    streets: tuple[Ints, Floats, Floats],
    paths: tuple[Ints, Ints, Floats],
    limit_m: float,
    pairs: tuple[Ints, Ints, Floats],
) -> None:
    """Measure straight-line pairs again by street, and keep those within the limit, in place.

    `pairs` are the arrays of a `Reach` whose sites start at `first_site`, and `paths` the sparse
    rows of `_bounded_paths`. The last of `streets` is scratch space by vertex, which must be
    infinite and is left so.
    """
    ends, length_m, to_vertex_m = streets
    first_path, vertex, path_m = paths
    first, point, walk_m = pairs
    kept = start = 0
    for row in range(len(first) - 1):
        site = first_site + row
        for slot in range(first_path[site], first_path[site + 1]):
            to_vertex_m[vertex[slot]] = path_m[slot]
        for slot in range(start, first[row + 1]):
            i = point[slot]
            segment, along_m = points.segment[i], points.along_m[i]
            best_m = min(
                to_vertex_m[ends[segment, 0]] + along_m,
                to_vertex_m[ends[segment, 1]] + length_m[segment] - along_m,
            )
            if segment == sites.segment[site]:
                best_m = min(best_m, abs(along_m - sites.along_m[site]) + sites.step_m[site])
            if best_m + points.step_m[i] <= limit_m:
                point[kept], walk_m[kept] = i, best_m + points.step_m[i]
                kept += 1
        start, first[row + 1] = first[row + 1], kept
        for slot in range(first_path[site], first_path[site + 1]):
            to_vertex_m[vertex[slot]] = np.inf
