"""What a fitted tree can say later: the clusters of new points, and the clusters' centres."""

import numpy as np

from geodbscan._core.arrays import Ints
from geodbscan._core.sphere import Points, centroids, sum_vectors
from geodbscan._core.workers import Workers
from geodbscan.hotspots.dbscan.borders import TreeClusters, nearest_labels
from geodbscan.hotspots.dbscan.tree import build_tree

#: `sum_vectors` is exact while the weights add up to less than 2 to this power.
_EXACT_BITS = 33


def without_rows(clusters: TreeClusters) -> TreeClusters:
    """The same clusters in less memory, without the rows that their points came from."""
    return clusters._replace(tree=clusters.tree._replace(row=np.empty(0, np.int32)))


def label_points(clusters: TreeClusters, points: Points, workers: Workers) -> Ints:
    """For each of one or more points, the cluster of the nearest core within eps, or -1."""
    with workers.pooled() as pooled:
        tree = build_tree(points, None, pooled)
        found = nearest_labels(clusters, tree, pooled)
    labels = np.empty(points.size, np.intp)
    labels[tree.row] = found
    return labels


def cluster_centres(clusters: TreeClusters) -> Points:
    """Each cluster's centroid, by the weights of its core and border points.

    A cluster whose own points all weigh nothing gets their plain centroid.
    """
    tree, inside = clusters.tree, clusters.labels >= 0
    labels, weights = clusters.labels[inside], tree.weight[inside]
    vectors = np.column_stack([axis[inside] for axis in (tree.x, tree.y, tree.z)])
    count = int(clusters.labels.max()) + 1
    weights[np.bincount(labels, weights, count)[labels] == 0] = 1
    # A weight may have 62 bits, so they are summed a digit at a time.
    digit_bits = _EXACT_BITS - len(labels).bit_length()
    sums = np.zeros((count, 6))
    for shift in range(0, 62, digit_bits):
        digits = (weights >> shift) & ((1 << digit_bits) - 1)
        if digits.any():
            sums += sum_vectors(vectors, digits, labels, count) * 2.0**shift
    return centroids(sums)
