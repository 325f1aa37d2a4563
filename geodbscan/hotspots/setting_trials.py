"""Try one setting of the clustering: cluster a sample, and have the hotspots' stations judged.

A *setting* is a value of eps and one of min_samples. The result of trying it is a *trial*.
"""

from typing import NamedTuple, Protocol

import numpy as np
from scipy.spatial.distance import pdist, squareform

from geodbscan._core.arrays import Floats, Ints
from geodbscan._core.sphere import NO_POINTS, Points, from_vectors
from geodbscan._core.workers import ONE_THREAD
from geodbscan.demand.sampling import Sample
from geodbscan.demand.spots import Spots
from geodbscan.hotspots.dbscan.exact import cluster_tree
from geodbscan.hotspots.dbscan.tree import build_tree


class Verdict(NamedTuple):
    """How well some hotspots do, once they are turned into stations.

    Attributes
    ----------
    stations
        The number of hotspots that get a station.
    capped
        Whether more would have earned one than are allowed.
    served_share, access
        From 0 to 1, with those stations and the fixed ones.
    """

    stations: int
    capped: bool
    served_share: float
    access: float


class Judge(Protocol):
    """Turns hotspots into stations and scores them. `siting` supplies it.

    Attributes
    ----------
    fixed
        The number of stations that are there whatever the hotspots.
    is_rough
        Whether a verdict differs when it is asked for `exactly`, which takes longer.
    """

    fixed: int
    is_rough: bool

    def __call__(self, centres: Points, *, exactly: bool = False) -> Verdict:
        """Judge hotspots by their centres, which come largest first."""


class Trial(NamedTuple):
    """A setting, its hotspots, and the verdict on them.

    Attributes
    ----------
    eps_m
        None for HDBSCAN.
    min_samples
        For all the trips, and not for the sample.
    hotspots
        How many it gives.
    outlier_share, largest_share
        The shares of the trips in no hotspot, and in the largest one.
    stations, capped, served_share, access
        As in `Verdict`.
    """

    eps_m: float | None
    min_samples: int
    hotspots: int
    outlier_share: float
    largest_share: float
    stations: int
    capped: bool
    served_share: float
    access: float


class TrialScorer:
    """Turns clusterings of one set of spots into trials.

    Parameters
    ----------
    most_hotspots
        A clustering with more hotspots than this gets the verdict of one with none.
    """

    def __init__(self, spots: Spots, judge: Judge, most_hotspots: int) -> None:
        self.spots = spots
        self.judge = judge
        self.most_hotspots = most_hotspots
        self._weighted_axes = np.ascontiguousarray(spots.points.vectors().T * spots.counted)
        self._verdict_on_none = judge(NO_POINTS)

    def score(
        self, labels: Ints, eps_m: float | None, min_samples: int, *, exactly: bool = False
    ) -> Trial:
        """The trial of a setting that gave the spots these labels: from 0, or -1 for an outlier."""
        group = labels.astype(np.intp) + 1  # The outliers are group 0.
        shares = np.bincount(group, self.spots.trips) / self.spots.trips.sum()
        hotspots = len(shares) - 1
        verdict = self._verdict_on_none
        if 0 < hotspots <= self.most_hotspots:
            sums = np.column_stack([np.bincount(group, axis)[1:] for axis in self._weighted_axes])
            order = np.argsort(-np.bincount(group, self.spots.counted)[1:], kind="stable")
            verdict = self.judge(from_vectors(sums[order].astype(float)), exactly=exactly)
        largest = float(shares[1:].max(initial=0))
        return Trial(eps_m, min_samples, hotspots, float(shares[0]), largest, *verdict)


class SampleDbscan:
    """Runs DBSCAN on a sample at any number of settings, with one ball tree.

    It is given min_samples as for all the trips, and scales that down to the sample.

    Attributes
    ----------
    share
        The sample's share of all the trips.
    counted
        The number of trips that count, among all the trips, as estimated from the sample.
    scorer
        Scores clusterings of the sample, if they have up to `most_hotspots`.
    """

    def __init__(self, sample: Sample, judge: Judge, most_hotspots: int) -> None:
        spots = sample.spots
        self.share = sample.share
        self.counted = int(spots.counted.sum() / self.share)
        self.scorer = TrialScorer(spots, judge, most_hotspots)
        self._counts = spots.counted > 0  # The others are outliers, as they are in all the trips.
        merge_rules = spots.take(self._counts)
        self._tree = build_tree(merge_rules.points, merge_rules.counted, ONE_THREAD)

    def labels(self, eps_m: float, min_samples: int) -> Ints:
        """The hotspot of each of the sample's spots, from 0, or -1 for an outlier."""
        in_sample = max(1, round(min_samples * self.share))
        labels = np.full(len(self._counts), -1)
        labels[self._counts] = cluster_tree(self._tree, eps_m, in_sample, ONE_THREAD).labels
        return labels

    def run(self, eps_m: float, min_samples: int, *, exactly: bool = False) -> Trial:
        """Cluster the sample at one setting, and score the result."""
        labels = self.labels(eps_m, min_samples)
        return self.scorer.score(labels, eps_m, min_samples, exactly=exactly)


def draw_trips(spots: Spots, count: int) -> Ints:
    """Draw up to `count` trips at random, with a fixed seed and without replacement.

    Returns
    -------
    Ints
        The row in `spots` of each trip, in random order. A spot comes once for each drawn trip.
    """
    ends = np.cumsum(spots.trips, dtype=np.int64)
    drawn = np.random.default_rng(0).choice(ends[-1], min(count, ends[-1]), replace=False)
    return np.searchsorted(ends, drawn, "right")


def silhouette(vectors: Floats, labels: Ints) -> float:
    """The mean silhouette of the trips that are in a cluster.

    Parameters
    ----------
    vectors, labels
        Each trip's unit vector, and its cluster or -1. Memory grows with the square of the trips.

    Returns
    -------
    float
        From -1 to 1. NaN if there are under two clusters, or each has only one trip.
    """
    from sklearn.metrics import silhouette_score

    inside = labels >= 0
    if not 1 < len(np.unique(labels[inside])) < inside.sum():
        return np.nan
    chords = squareform(pdist(vectors[inside]))
    return float(silhouette_score(chords, labels[inside], metric="precomputed"))
