"""Walks along streets.

A point and a station are each snapped to the nearest segment of the network, and then

    walk = the point's step to its segment + the shortest path + the station's step

The path leaves the point's segment by one of its two ends, unless the station is on the same
segment. So it is enough to know the distances from stations to vertices, which Dijkstra's algorithm
gives. No search is made for each point.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array, vstack
from scipy.sparse.csgraph import dijkstra

from geodbscan._core.arrays import Flags, Floats, Ints
from geodbscan._core.compiled import kernel
from geodbscan._core.sphere import NO_POINTS, Points
from geodbscan.walking.model import ROUNDING_M, Nearest, PairsInReach
from geodbscan.walking.network import Network, Snaps, rounded
from geodbscan.walking.straight import Circles, StraightLine, by_position

#: A trip farther than this from every street is one that the street file does not reach. It leaves
#: room for GPS error and for forecourts.
OFF_STREET_M = 100.0
#: scipy returns a dense row of distances for each site in a search, so this limits the memory used.
_SITES_AT_ONCE = 256
#: Sites are searched tile by tile. Under a short limit, smaller tiles would mean many tiny graphs.
_LEAST_TILE_M = 300
#: The flat map may stretch distances a little, so a tile's streets are taken this much farther out.
_MAP_STRETCH = 1.01
#: The least length of an edge, because a sparse graph takes a length of 0 for no edge.
_LEAST_EDGE_M = 1e-9


@dataclass(frozen=True)
class Streets:
    """`Walking` along a street network, where a station stands only if a taxi can stop.

    Attributes
    ----------
    network
        The streets.
    walk_m
        The longest walk that counts as served.
    """

    network: Network
    walk_m: float
    name = "street"

    def covers(self, points: Points) -> Flags:
        return np.asarray(self.network.snap(points, OFF_STREET_M).segment >= 0)

    def stand(self, points: Points, limit_m: float = OFF_STREET_M) -> tuple[Points, Flags]:
        segment, along_m, _ = self.network.snap(points, limit_m, stopping=True)
        return rounded(self.network.position(segment, along_m)), segment >= 0

    def finder(self, stations: Points) -> Callable[[Points], Nearest]:
        """A function that finds each point's nearest station by street.

        One search from all stations at once gives each vertex its nearest, so the function has only
        to step from a point to its segment's ends.
        """
        order = by_position(stations)
        snaps = self.network.snap(stations.take(order), OFF_STREET_M)
        placed = np.flatnonzero(snaps.segment >= 0)
        placed = placed[np.argsort(snaps.segment[placed], kind="stable")]
        sites = snaps.take(placed)
        vertices = len(self.network.xy)
        to_vertex_m = np.full(vertices, np.inf)
        source = np.full(vertices, -1)
        if len(placed):
            segments = np.flatnonzero(self.network.can_walk)
            ends = self.network.ends[segments]
            graph = _graph(self.network, segments, ends, vertices, sites)
            site_nodes = vertices + np.arange(len(placed))
            to_node_m, _, sources = dijkstra(
                graph, indices=site_nodes, min_only=True, return_predecessors=True
            )
            to_vertex_m = to_node_m[:vertices]
            source = np.maximum(sources[:vertices] - vertices, -1)
        numbers = np.append(order[placed], -1).astype(np.int32)
        return partial(_nearest, self.network, sites, to_vertex_m, source, numbers)

    def catchments(self, sites: Points, limit_m: float) -> "Walksheds":
        snaps = self.network.snap(sites, OFF_STREET_M)
        circles = StraightLine(limit_m).catchments(sites, limit_m)
        paths = _bounded_paths(self.network, sites, snaps, limit_m)
        return Walksheds(self.network, circles, snaps, paths, limit_m)


def _graph(network: Network, segments: Ints, ends: Ints, vertices: int, sites: Snaps) -> Any:
    """Some segments and the sites on them as a sparse matrix of metres, for scipy's searches.

    `segments` are in rising order, and `ends` are their vertices as nodes from 0 up to `vertices`.
    Segments run both ways. After the vertices comes a node for each site, with edges only out to
    the ends of its segment, so that no path takes a short cut through a site.
    """
    a, b = ends.T
    length_m = network.length_m[segments]
    site_nodes = vertices + np.arange(len(sites.segment))
    site_segment = np.searchsorted(segments, sites.segment)
    to_a_m = sites.step_m + sites.along_m
    to_b_m = sites.step_m + length_m[site_segment] - sites.along_m
    tails = np.concatenate([a, b, site_nodes, site_nodes]).astype(np.int32)
    heads = np.concatenate([b, a, a[site_segment], b[site_segment]]).astype(np.int32)
    edges_m = np.maximum(np.concatenate([length_m, length_m, to_a_m, to_b_m]), _LEAST_EDGE_M)
    size = vertices + len(site_nodes)
    return csr_array((edges_m, (tails, heads)), (size, size))


def _nearest(
    network: Network, sites: Snaps, to_vertex_m: Floats, source: Ints, numbers: Ints, points: Points
) -> Nearest:
    """Each point's nearest station, by either end of its segment or directly along it.

    `sites` are the stations, sorted by segment. For each vertex, `source` is the nearest of them
    and `to_vertex_m` the walk. `numbers` maps them to their own order, and ends in -1 for "none".
    """
    segment, along_m, step_m = network.snap(points, OFF_STREET_M)
    a, b = network.ends[segment].T
    by_a_m = to_vertex_m[a] + along_m
    by_b_m = to_vertex_m[b] + network.length_m[segment] - along_m
    path_m = np.minimum(by_a_m, by_b_m)
    site = np.where(by_a_m <= by_b_m, source[a], source[b])
    # A station on the point's own segment is reached without passing a vertex. Each round tries the
    # next such station for every point that has one left.
    first = np.searchsorted(sites.segment, segment, "left")
    sharing = np.searchsorted(sites.segment, segment, "right") - first
    for offset in range(sharing.max(initial=0)):
        rows = np.flatnonzero(sharing > offset)
        rival = first[rows] + offset
        direct_m = np.abs(sites.along_m[rival] - along_m[rows]) + sites.step_m[rival]
        nearer = direct_m < path_m[rows]
        path_m[rows[nearer]] = direct_m[nearer]
        site[rows[nearer]] = rival[nearer]
    walk_m = path_m + step_m
    return Nearest(numbers[np.where(np.isinf(walk_m), -1, site)], walk_m)


def _bounded_paths(network: Network, sites: Points, snaps: Snaps, limit_m: float) -> Any:
    """Sparse distances from sites to the vertices within the limit.

    scipy returns a dense row for each source, so near sites are searched together, on only the
    streets around them.
    """
    placed, unplaced = np.flatnonzero(snaps.segment >= 0), np.flatnonzero(snaps.segment < 0)
    xy = network.plane.to_xy(sites)
    tiles = np.floor(xy[placed] / max(limit_m, _LEAST_TILE_M))
    groups = [
        group
        for members in pd.Series(placed).groupby([*tiles.T]).indices.values()
        for group in np.array_split(placed[members], math.ceil(len(members) / _SITES_AT_ONCE))
    ]
    blocks = [_paths_from(network, xy[group], snaps.take(group), limit_m) for group in groups]
    paths = vstack([*blocks, csr_array((len(unplaced), len(network.xy)))], format="csr")
    del blocks  # Sorting the rows makes another copy.
    return paths[np.argsort(np.concatenate([*groups, unplaced]))]


def _paths_from(network: Network, xy: Floats, sites: Snaps, limit_m: float) -> Any:
    """`_bounded_paths` for a few sites that are near each other, at `xy` on the flat map."""
    margin_m = _MAP_STRETCH * limit_m + sites.step_m.max()
    _, segments = network.segments_in(
        xy.min(axis=0)[None] - margin_m, xy.max(axis=0)[None] + margin_m
    )
    segments = segments[network.can_walk[segments]]
    vertices, ends = np.unique(network.ends[segments], return_inverse=True)
    graph = _graph(network, segments, ends, len(vertices), sites)
    paths_m = dijkstra(graph, indices=len(vertices) + np.arange(len(xy)), limit=limit_m)
    paths_m = paths_m[:, : len(vertices)]
    is_reached = np.isfinite(paths_m)
    vertex = np.broadcast_to(vertices.astype(np.int32), paths_m.shape)[is_reached]
    first = np.append(0, np.cumsum(is_reached.sum(axis=1))).astype(np.int32)
    return csr_array((paths_m[is_reached], vertex, first), (len(xy), len(network.xy)))


@dataclass(frozen=True)
class Walksheds:
    """`Catchments` by street: all that is within a walk of `limit_m` from each site.

    Attributes
    ----------
    network
        The streets.
    circles
        The same catchments by straight line. No path is shorter than that, so they hold every pair,
        and only their pairs need to be measured by street.
    sites
        Where each site meets the network.
    paths
        A sparse matrix of sites by vertices, with the metres to each vertex within the limit.
    limit_m
        The longest walk.
    """

    network: Network
    circles: Circles
    sites: Snaps
    paths: Any
    limit_m: float

    def take(self, rows: Ints) -> "Walksheds":
        of_rows = self.circles.take(rows), self.sites.take(rows), self.paths[rows]
        return Walksheds(self.network, *of_rows, self.limit_m)

    def most_pairs(self, points: Points) -> int:
        return self.circles.most_pairs(points)

    def reach(self, points: Points) -> Iterator[PairsInReach]:
        snaps = self.network.snap(points, OFF_STREET_M)
        paths = self.paths.indptr.astype(np.int64), self.paths.indices, self.paths.data
        streets = self.network.ends, self.network.length_m, np.full(len(self.network.xy), np.inf)
        limit_m = self.limit_m + ROUNDING_M
        for sites, first, point, walk_m in self.circles.reach(points):
            pairs = first, point, walk_m
            _walk_pairs(sites.start, self.sites, snaps, streets, paths, limit_m, pairs)
            yield PairsInReach(sites, first, point[: first[-1]], walk_m[: first[-1]])

    def pieces(self, site: int) -> tuple[Points, Points]:
        """Find the stretches of street within the limit of one site, for drawing.

        Parameters
        ----------
        site
            An index into the sites.

        Returns
        -------
        start, stop : Points
            The two ends of each straight stretch. There are none if the site is off the streets.
        """
        network = self.network
        segment, along_m, step_m = (column[site] for column in self.sites)
        left_m = self.limit_m - step_m
        if left_m <= 0:
            return NO_POINTS, NO_POINTS
        # Each entry lists segments, and how far along each of them a stretch starts and stops.
        stretches: list[Any] = [([segment], [along_m - left_m], [along_m + left_m])]
        row = slice(self.paths.indptr[site], self.paths.indptr[site + 1])
        vertices = self.paths.indices[row]
        if len(vertices):
            xy = network.xy[vertices]
            _, near = network.segments_in(xy.min(axis=0)[None], xy.max(axis=0)[None])
            near = near[network.can_walk[near] & ~network.across_square[near]]
            # How much of the walk is left at each end of those segments: 0 at one that is not
            # reached.
            spare_m = np.append(self.limit_m - self.paths.data[row], 0)
            ends = pd.Index(vertices).get_indexer(network.ends[near].ravel()).reshape(-1, 2)
            from_a_m, from_b_m = spare_m[ends].T
            length_m = network.length_m[near]
            whole = from_a_m + from_b_m >= length_m
            head = whole | (from_a_m > 0)
            tail = ~whole & (from_b_m > 0)
            head_m = np.where(whole, length_m, from_a_m)
            stretches.append((near[head], np.zeros(head.sum()), head_m[head]))
            stretches.append((near[tail], (length_m - from_b_m)[tail], length_m[tail]))
        segments, start_m, stop_m = map(np.concatenate, zip(*stretches, strict=True))
        start = network.position(segments, np.clip(start_m, 0, network.length_m[segments]))
        stop = network.position(segments, np.clip(stop_m, 0, network.length_m[segments]))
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

    `pairs` are the arrays of a `PairsInReach` whose sites start at `first_site`, and `paths` the
    sparse rows of `_bounded_paths`. The last of `streets` is scratch space by vertex, which must be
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
                point[kept] = i
                walk_m[kept] = best_m + points.step_m[i]
                kept += 1
        start = first[row + 1]
        first[row + 1] = kept
        for slot in range(first_path[site], first_path[site + 1]):
            to_vertex_m[vertex[slot]] = np.inf
