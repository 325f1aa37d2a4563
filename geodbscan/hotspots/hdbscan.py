"""HDBSCAN through fast_hdbscan, on 3-D positions in metres.

HDBSCAN needs no eps. It joins the points in a minimum spanning tree, where an edge is never shorter
than the distance from either end to its k-th neighbour. Cutting the longest edges in turn gives a
hierarchy of clusters. The hotspots are its leaves: those that split into no two of the least size.
"""

import threading

import numba
import numpy as np

from geodbscan._core.sphere import EARTH_RADIUS_M
from geodbscan._core.workers import Workers
from geodbscan.demand.spots import Clusters, Spots
from geodbscan.errors import InputError

#: Density is measured to this many neighbours at most; the library holds them all in memory.
MOST_NEIGHBOURS = 15
#: Bounds the memory for those neighbours: HDBSCAN runs in one process, on all points at once.
MAX_POINTS = 3_000_000
#: The library's parallel kernels end the process if two threads enter them at once.
_ONE_AT_A_TIME = threading.Lock()
#: Edges are made at least this long, as one of no length would make its cluster endlessly stable.
_SHORTEST_EDGE_M = 0.01


def point_count(spots: Spots) -> int:
    """The most points that the library is given: one a trip, up to a cap for each position."""
    return int(np.minimum(spots.counted, MOST_NEIGHBOURS + 1).sum())


class Hierarchy:
    """The spanning tree of some spots, which can be cut for many sizes of hotspot.

    Raises
    ------
    InputError
        If the spots' `point_count` is over `MAX_POINTS`.
    """

    def __init__(self, spots: Spots, workers: Workers) -> None:
        points = point_count(spots)
        if points > MAX_POINTS:
            raise InputError(
                f"HDBSCAN takes up to {MAX_POINTS:,} points, and these trips have {points:,}. "
                "Use --method dbscan, or fewer days with --from and --to."
            )
        self._workers = workers
        self._spot_count = spots.points.size
        self._used = np.flatnonzero(spots.counted)
        self._spots = spots.take(self._used)
        self._trees: dict[int, tuple[np.ndarray, np.ndarray, np.ndarray]] = {}

    def cut(self, min_trips: int) -> Clusters:
        """Find the hotspots that have at least `min_trips` trips that count.

        Returns
        -------
        Clusters
            Each spot's hotspot, from 0, or -1 for an outlier. Every spot in a hotspot is a core.
        """
        labels = np.full(self._spot_count, -1, np.int32)
        if self._spots.counted.sum() >= min_trips:
            with _ONE_AT_A_TIME:
                labels[self._used] = self._labels(max(min_trips, 2)) if len(self._used) > 1 else 0
        return Clusters(labels, labels >= 0)

    def _labels(self, min_trips: int) -> np.ndarray:
        """The hotspot of each position that has counted trips, or -1 for an outlier."""
        from fast_hdbscan.hdbscan import clusters_from_spanning_tree

        tree, weights, first_copy = self._tree(min(min_trips - 1, MOST_NEIGHBOURS))
        # The usual "excess of mass" choice makes one hotspot of a whole city centre, so it is used
        # only if the leaves give no hotspot at all.
        for selection in ("leaf", "eom"):
            labels = clusters_from_spanning_tree(
                tree,
                min_cluster_size=min_trips,
                cluster_selection_method=selection,
                allow_single_cluster=True,
                sample_weights=weights,
            )[0]
            if labels.max() >= 0:
                break
        return np.asarray(labels[first_copy])

    def _tree(self, neighbours: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The spanning tree, its points' weights, and each position's first point. Cached.

        A position is repeated for each of its trips, up to `neighbours` + 1 times, because the
        library only estimates density from weights. Its first copy weighs the trips left over.
        """
        from fast_hdbscan.hdbscan import compute_minimum_spanning_tree

        if neighbours not in self._trees:
            self._workers.doing("Finding hotspots")
            counted = self._spots.counted
            copies = np.minimum(counted, neighbours + 1)
            first_copy = np.cumsum(copies) - copies
            weights = np.ones(copies.sum(), np.float32)
            weights[first_copy] += counted - copies
            metres = self._spots.points.vectors() * EARTH_RADIUS_M
            # It works in single precision, which is fine enough only near the origin.
            centred = (metres - np.median(metres, axis=0)).astype(np.float32)
            threads = numba.get_num_threads()
            numba.set_num_threads(min(self._workers.threads, threads))
            try:
                tree, _, _ = compute_minimum_spanning_tree(
                    np.repeat(centred, copies, axis=0), min_samples=neighbours, reproducible=True
                )
            finally:
                numba.set_num_threads(threads)
            tree[:, 2] = np.maximum(tree[:, 2], _SHORTEST_EDGE_M)
            self._trees[neighbours] = tree, weights, first_copy
        return self._trees[neighbours]
