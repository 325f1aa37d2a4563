"""Exact DBSCAN in space and time: neighbours are within a distance and within a time.

It runs the stages of plain DBSCAN with a `TimeLimit`, on a tree that is cut by time as well as by
place.
"""

from functools import partial

import numpy as np

from geodbscan._core.arrays import Flags, Floats, Ints
from geodbscan._core.compiled import kernel
from geodbscan._core.ordering import z_order
from geodbscan._core.sphere import Points, chord_within
from geodbscan._core.workers import Workers
from geodbscan.demand.spots import Clusters
from geodbscan.hotspots.dbscan.exact import cluster_tree, dbscan
from geodbscan.hotspots.dbscan.halving import halving_order
from geodbscan.hotspots.dbscan.time_limit import Moments, limit_times
from geodbscan.hotspots.dbscan.tree import build_tree

#: The tree is shaped as if the limit in time were at least this, which spares a division by zero.
_LEAST_EPS_TIME = 1e-30


def space_time_dbscan(
    points: Points,
    times: Moments,
    weights: Ints | None,
    eps_m: float,
    eps_time: float,
    min_samples: int,
    workers: Workers,
) -> Clusters:
    """Cluster points by great-circle distance and by time.

    Parameters
    ----------
    points, times
        At least one. The span of whole-number times must fit in an int64.
    weights
        Whole numbers, none negative. With None each point weighs 1.
    eps_m, eps_time, min_samples
        A core has at least `min_samples` of weight within both limits, inclusive. `eps_time` has
        the unit of the times, and is whole if they are.

    Returns
    -------
    Clusters
        Each point's cluster, from 0 or -1 for an outlier, and whether it is a core. Clusters are
        numbered by the time of their first core, and then by its position.
    """
    with workers.pooled() as pooled:
        if (times.max() - times.min()).item() <= eps_time:
            clusters = dbscan(points, weights, eps_m, min_samples, pooled)
        else:
            clusters = _cluster(points, times, weights, eps_m, eps_time, min_samples, pooled)
        return _numbered_by_time(clusters, points, times, pooled)


def _cluster(
    points: Points,
    times: Moments,
    weights: Ints | None,
    eps_m: float,
    eps_time: float,
    min_samples: int,
    workers: Workers,
) -> Clusters:
    """The clusters, with numbers that depend on the order of the rows."""
    # The one limit counts as much as the other, so that nodes have the shape of a neighbourhood.
    chord_per_unit = chord_within(eps_m) / max(eps_time, _LEAST_EPS_TIME)
    sort = partial(halving_order, (times - times.min()) * np.degrees(chord_per_unit))
    tree = build_tree(points, weights, workers, sort)
    del sort  # Its copy of the times would add to the peak of memory.
    limit = limit_times(tree, times, eps_time, chord_per_unit)
    return cluster_tree(tree, eps_m, min_samples, workers, limit)


def _numbered_by_time(
    clusters: Clusters, points: Points, times: Moments, workers: Workers
) -> Clusters:
    """The same clusters, in the order of their first cores."""
    firsts = np.full(int(clusters.labels.max()) + 1, -1)
    _find_first_cores(*clusters, times, *points, firsts)
    by_position = z_order(points.take(firsts), workers).rows
    order = by_position[np.argsort(times[firsts[by_position]], kind="stable")]
    numbers = np.full(len(firsts) + 1, -1, np.int32)  # The outliers' -1 picks the spare last one.
    numbers[order] = np.arange(len(firsts))
    return Clusters(numbers[clusters.labels], clusters.core)


@kernel
def _find_first_cores(
    labels: Ints, core: Flags, times: Moments, lat: Floats, lon: Floats, firsts: Ints
) -> None:
    """Fill in the row of each cluster's earliest core. A tie is broken by position."""
    for row in range(len(labels)):
        if not core[row]:
            continue
        held = firsts[labels[row]]
        if held < 0 or (times[row], lat[row], lon[row]) < (times[held], lat[held], lon[held]):
            firsts[labels[row]] = row
