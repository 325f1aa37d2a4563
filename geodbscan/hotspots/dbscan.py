"""Exact DBSCAN on a ball tree: find the cores, link them, attach the borders."""

import numpy as np

from geodbscan._core.arrays import Ints
from geodbscan._core.sphere import Points, chord_within
from geodbscan._core.workers import Workers, slices
from geodbscan.demand.spots import Clusters, Spots
from geodbscan.hotspots.borders import attach_borders
from geodbscan.hotspots.cores import find_cores
from geodbscan.hotspots.links import link_cores
from geodbscan.hotspots.tree import BallTree, build_tree


def dbscan(
    points: Points, weights: Ints | None, eps_m: float, min_samples: int, workers: Workers
) -> Clusters:
    """Cluster points, each of which counts once or by its whole-number weight."""
    if not points.size:
        return Clusters(np.empty(0, np.int32), np.empty(0, dtype=bool))
    return cluster_tree(build_tree(points, weights, workers), eps_m, min_samples, workers)


def dbscan_spots(eps_m: float, min_samples: int, spots: Spots, workers: Workers) -> Clusters:
    """Cluster spots by the trips that count. One with none is an outlier, and links nothing."""
    if spots.counted.all():
        return dbscan(spots.points, spots.counted, eps_m, min_samples, workers)
    some = spots.counted > 0
    found = Clusters(np.full(len(some), -1, np.int32), np.zeros(len(some), bool))
    found.labels[some], found.core[some] = dbscan(
        spots.points.take(some), spots.counted[some], eps_m, min_samples, workers
    )
    return found


def cluster_tree(tree: BallTree, eps_m: float, min_samples: int, workers: Workers) -> Clusters:
    """Cluster a tree's points, which it leaves as they are, so one tree serves many settings."""
    reach = chord_within(eps_m)
    core = find_cores(tree, reach, min(min_samples, int(tree.total[0]) + 1), workers)
    labels = link_cores(tree, core, reach, workers)
    attach_borders(tree, core, reach, labels, workers)
    by_row = Clusters(np.empty_like(labels), np.empty_like(core))

    def restore_order(piece: slice) -> None:
        rows = tree.row[piece].astype(np.intp)
        by_row.labels[rows], by_row.core[rows] = labels[piece], core[piece]

    workers.map(restore_order, slices(len(labels), 1 << 17))
    return by_row
