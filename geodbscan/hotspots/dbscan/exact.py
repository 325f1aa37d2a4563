"""Exact DBSCAN on a ball tree: find the cores, link them, attach the borders."""

import numpy as np

from geodbscan._core.arrays import Flags, Ints
from geodbscan._core.compiled import lean_kernel, wide
from geodbscan._core.sphere import Points, chord_within
from geodbscan._core.workers import Workers
from geodbscan.demand.spots import Clusters, Spots
from geodbscan.hotspots.dbscan.borders import attach_borders
from geodbscan.hotspots.dbscan.cores import find_cores
from geodbscan.hotspots.dbscan.links import link_cores
from geodbscan.hotspots.dbscan.tree import BallTree, build_tree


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
    cores = find_cores(tree, reach, min(min_samples, int(tree.total[0]) + 1), workers)
    labels = link_cores(tree, cores, reach, workers)
    attach_borders(tree, cores, reach, labels, workers)
    by_row = Clusters(np.empty_like(labels), np.empty(len(labels), dtype=bool))
    workers.map(
        lambda top: _restore_order(tree, top, cores, labels, *by_row), tree.branches.tolist()
    )
    return by_row


@lean_kernel
def _restore_order(
    tree: BallTree, top: int, cores: Ints, labels: Ints, row_labels: Ints, row_core: Flags
) -> None:
    """Write the label and core flag of each point under the node `top` to the row it came from."""
    for node in range(top, wide(tree.after[top])):
        if tree.after[node] == node + 1:
            bits = cores[node]
            for i in range(tree.start[node], tree.stop[node]):
                row = np.uint32(tree.row[i])
                row_labels[row], row_core[row] = labels[i], bits & 1
                bits >>= 1
