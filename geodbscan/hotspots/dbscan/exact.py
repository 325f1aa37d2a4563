"""Exact DBSCAN on a ball tree: find the cores, link them, attach the borders.

A point is a *core* if the weight within eps of it, its own included, is at least min_samples. Cores
within eps of each other are in one cluster. Any other point within eps of a core is a *border*
point, and joins the cluster of the nearest core. The rest are outliers.

The three stages are in `cores`, `links` and `borders`. They are given eps as `reach`: the chord
between two unit vectors that are eps apart.
"""

import numpy as np

from geodbscan._core.arrays import Flags, Ints
from geodbscan._core.compiled import as_int64, kernel
from geodbscan._core.sphere import Points, chord_within
from geodbscan._core.workers import Workers
from geodbscan.demand.spots import Clusters, Spots
from geodbscan.hotspots.dbscan.borders import TreeClusters, attach_borders
from geodbscan.hotspots.dbscan.cores import find_cores
from geodbscan.hotspots.dbscan.links import link_cores
from geodbscan.hotspots.dbscan.time_limit import TimeLimit
from geodbscan.hotspots.dbscan.tree import BallTree, build_tree


def dbscan(
    points: Points, weights: Ints | None, eps_m: float, min_samples: int, workers: Workers
) -> Clusters:
    """Cluster points by great-circle distance.

    Parameters
    ----------
    weights
        Whole numbers, none negative. With None each point weighs 1.
    eps_m, min_samples
        A core has at least `min_samples` of weight within `eps_m`, inclusive.

    Returns
    -------
    Clusters
        Each point's cluster, from 0 or -1 for an outlier, and whether it is a core. The numbers
        depend on the positions alone, and not on their order.
    """
    if not points.size:
        return Clusters(np.empty(0, np.int32), np.empty(0, dtype=bool))
    with workers.pooled() as pooled:
        return cluster_tree(build_tree(points, weights, pooled), eps_m, min_samples, pooled)


def dbscan_spots(eps_m: float, min_samples: int, spots: Spots, workers: Workers) -> Clusters:
    """`dbscan` of spots, by the trips that count. One with none is an outlier and links nothing."""
    if spots.counted.all():
        return dbscan(spots.points, spots.counted, eps_m, min_samples, workers)
    counts = spots.counted > 0
    clusters = Clusters(np.full(len(counts), -1, np.int32), np.zeros(len(counts), bool))
    clusters.labels[counts], clusters.core[counts] = dbscan(
        spots.points.take(counts), spots.counted[counts], eps_m, min_samples, workers
    )
    return clusters


def cluster_tree(
    tree: BallTree, eps_m: float, min_samples: int, workers: Workers, limit: TimeLimit | None = None
) -> Clusters:
    """`dbscan` of a tree's points. The tree is not changed, so it can serve many settings."""
    return by_row(label_tree(tree, eps_m, min_samples, workers, limit), workers)


def label_tree(
    tree: BallTree, eps_m: float, min_samples: int, workers: Workers, limit: TimeLimit | None = None
) -> TreeClusters:
    """Run the three stages. With a `limit`, neighbours must also be within it in time."""
    reach = chord_within(eps_m)
    needed = min(min_samples, int(tree.total[0]) + 1)  # So that it fits in 64 bits.
    cores = find_cores(tree, reach, limit, needed, workers)
    clusters = TreeClusters(tree, reach, cores, link_cores(tree, cores, reach, limit, workers))
    attach_borders(clusters, limit, workers)
    return clusters


def by_row(clusters: TreeClusters, workers: Workers) -> Clusters:
    """A tree's labels and cores, in the order of the rows that it was built from."""
    tree, _, cores, labels = clusters
    rows = Clusters(np.empty_like(labels), np.empty(len(labels), dtype=bool))
    workers.map(lambda top: _restore_order(tree, top, cores, labels, *rows), tree.branches.tolist())
    return rows


@kernel
def _restore_order(
    tree: BallTree, top: int, cores: Ints, labels: Ints, row_labels: Ints, row_core: Flags
) -> None:
    """Write the label and core flag of each point under the node `top` to the row it came from."""
    for node in range(top, as_int64(tree.after[top])):
        if tree.after[node] == node + 1:
            bits = cores[node]
            for i in range(tree.start[node], tree.stop[node]):
                row = np.uint32(tree.row[i])
                row_labels[row], row_core[row] = labels[i], bits & 1
                bits >>= 1
