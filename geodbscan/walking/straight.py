"""Walks along a great circle.

Positions are unit vectors, and the straight chord between two of them grows with the walk. So
nearest stations come from a k-d tree of the stations, and the points within a limit of a site from
a ball tree of the points, both in three dimensions.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
from scipy.spatial import KDTree

from geodbscan._core.arrays import Flags, Floats, Ints
from geodbscan._core.compiled import kernel
from geodbscan._core.nearest import nearest_places
from geodbscan._core.sphere import EARTH_RADIUS_M, Points, chord_to_m, chord_within
from geodbscan._core.workers import ONE_THREAD
from geodbscan.hotspots.dbscan.tree import PAD, BallTree, build_tree, squared, to_centre_squared
from geodbscan.walking.model import Nearest, PairsInReach

#: About how many pairs `reach` lists at once. At 8 bytes a pair, a block takes 8 MB.
_BLOCK_PAIRS = 1 << 20


@dataclass(frozen=True)
class StraightLine:
    """`Walking` by great-circle distance, where a station can stand anywhere."""

    walk_m: float
    name = "straight line"

    def covers(self, points: Points) -> Flags:
        return np.ones(points.size, bool)

    def stand(self, points: Points, limit_m: float = 0.0) -> tuple[Points, Flags]:
        return points, self.covers(points)

    def finder(self, stations: Points) -> Callable[[Points], Nearest]:
        order = by_position(stations)
        numbers = np.append(order, -1).astype(np.int32)
        return partial(_nearest, KDTree(stations.take(order).vectors()), numbers)

    def catchments(self, sites: Points, limit_m: float) -> "Circles":
        return Circles(sites.vectors(), chord_within(limit_m))


def by_position(stations: Points) -> Ints:
    """An order for the stations in which ties do not depend on how they are numbered."""
    return np.lexsort((stations.lon, stations.lat))


def _nearest(tree: Any, numbers: Ints, points: Points) -> Nearest:
    """Each point's nearest station in a k-d tree of unit vectors.

    `numbers` maps the tree's order to the stations' own, and ends in -1 for "none".
    """
    chords, rows = nearest_places(tree, points.vectors())
    return Nearest(numbers[rows], np.where(np.isinf(chords), np.inf, chord_to_m(chords)))


@dataclass(frozen=True)
class Circles:
    """`Catchments` by straight line: all within `chord` of the unit vectors `centres`."""

    centres: Floats
    chord: float

    def _count(self, points: Points) -> tuple[BallTree, Ints]:
        """A ball tree of the points, and where each site's pairs start, with the total last."""
        tree = build_tree(points, None, ONE_THREAD)
        first = np.zeros(len(self.centres) + 1, np.int64)
        no_pairs = np.empty(0, np.int32), np.empty(0, np.float32)
        _pairs(tree, self.centres, self.chord, first, *no_pairs)
        return tree, first

    def take(self, rows: Ints) -> "Circles":
        return Circles(self.centres[rows], self.chord)

    def most_pairs(self, points: Points) -> int:
        return int(self._count(points)[1][-1]) if points.size else 0

    def reach(self, points: Points) -> Iterator[PairsInReach]:
        if not points.size:
            return
        tree, first = self._count(points)
        cuts = np.searchsorted(first, np.arange(0, first[-1], _BLOCK_PAIRS), "right") - 1
        for start, stop in pairwise([*np.unique(cuts).tolist(), len(self.centres)]):
            block_first = first[start : stop + 1] - first[start]
            point = np.empty(block_first[-1], np.int32)
            walk_m = np.empty(block_first[-1], np.float32)
            _pairs(tree, self.centres[start:stop], self.chord, block_first, point, walk_m)
            yield PairsInReach(slice(start, stop), block_first, point, walk_m)


@kernel
def _pairs(
    tree: BallTree, centres: Floats, chord: float, first: Ints, point: Ints, walk_m: Floats
) -> None:
    """Find the points within `chord` of each centre, and write where its pairs end to `first`.

    Each pair's row and distance go to `point` and `walk_m`. If those are empty, it only counts.
    """
    # The nodes are in depth-first order: node + 1 is a node's first child, and after[node] is the
    # next node outside it. For a leaf these are the same.
    ball, after = tree.ball, tree.after
    listing = len(point) > 0
    pairs = 0
    for site in range(len(centres)):
        x, y, z = centres[site, 0], centres[site, 1], centres[site, 2]
        node = 0
        while node < len(after):
            apart = math.sqrt(to_centre_squared(ball, node, x, y, z))
            radius = ball[node, 3] + PAD
            if apart + radius <= chord and not listing:  # The whole ball is within reach.
                pairs += tree.total[node]
            elif apart - radius <= chord:
                if apart + radius > chord and after[node] != node + 1:
                    node += 1  # Only a part is within reach, so look at its children.
                    continue
                for i in range(tree.start[node], tree.stop[node]):
                    chord_squared = squared(tree.x[i] - x, tree.y[i] - y, tree.z[i] - z)
                    if chord_squared <= chord * chord:
                        if listing:
                            # The series for arcsin gives the arc to a millimetre at 100 km.
                            arc_per_chord = 1 + chord_squared / 24
                            chord_m = EARTH_RADIUS_M * math.sqrt(chord_squared)
                            walk_m[pairs] = chord_m * arc_per_chord
                            point[pairs] = tree.row[i]
                        pairs += 1
            node = after[node]
        first[site + 1] = pairs
