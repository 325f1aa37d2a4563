"""Try a setting on a sample: cluster it, and have the hotspots' stations judged."""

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
    """What some hotspots come to, once they are turned into stations."""

    stations: int
    #: Whether more would have earned a station than are allowed.
    capped: bool
    served_share: float
    access: float


class Judge(Protocol):
    #: The stations that are there whatever the hotspots.
    fixed: int
    #: Whether a verdict differs when it is asked for `exactly`, which takes longer.
    is_rough: bool

    def __call__(self, centres: Points, *, exactly: bool = False) -> Verdict:
        """Judge hotspots by their centres, largest first."""


class Trial(NamedTuple):
    """A setting, its hotspots, and the verdict on them."""

    eps_m: float | None  # None for HDBSCAN
    min_samples: int  # for all the trips, not the sample
    hotspots: int
    outlier_share: float
    largest_share: float
    stations: int
    capped: bool
    served_share: float
    access: float


class Trials:
    """Turns labellings of some spots into trials. One with too many hotspots is not judged."""

    def __init__(self, spots: Spots, judge: Judge, most_scored: int) -> None:
        self.spots, self.most_scored, self.judge = spots, most_scored, judge
        self._weighted = np.ascontiguousarray(spots.points.vectors().T * spots.counted)
        self._with_none = judge(NO_POINTS)

    def of(
        self, labels: Ints, eps_m: float | None, min_samples: int, *, exactly: bool = False
    ) -> Trial:
        group = labels.astype(np.intp) + 1
        shares = np.bincount(group, self.spots.trips) / self.spots.trips.sum()
        hotspots, verdict = len(shares) - 1, self._with_none
        if 0 < hotspots <= self.most_scored:
            sums = np.column_stack([np.bincount(group, axis)[1:] for axis in self._weighted])
            order = np.argsort(-np.bincount(group, self.spots.counted)[1:], kind="stable")
            centres = from_vectors(sums[order].astype(float))
            verdict = self.judge(centres, exactly=exactly)
        largest = float(shares[1:].max(initial=0))
        return Trial(eps_m, min_samples, hotspots, float(shares[0]), largest, *verdict)


class Bench:
    """One ball tree over a sample, for any number of DBSCAN settings."""

    def __init__(self, sample: Sample, judge: Judge, most_scored: int) -> None:
        self.share = sample.share
        spots = sample.spots
        self.trials = Trials(spots, judge, most_scored)
        self._counts = spots.counted > 0  # The others are outliers, as they are in all the trips.
        some = spots.take(self._counts)
        self._tree = build_tree(some.points, some.counted, ONE_THREAD)
        self.counted = int(spots.counted.sum() / self.share)

    def labels(self, eps_m: float, min_samples: int) -> Ints:
        labels, in_sample = np.full(len(self._counts), -1), max(1, round(min_samples * self.share))
        labels[self._counts] = cluster_tree(self._tree, eps_m, in_sample, ONE_THREAD).labels
        return labels

    def run(self, eps_m: float, min_samples: int, *, exactly: bool = False) -> Trial:
        return self.trials.of(self.labels(eps_m, min_samples), eps_m, min_samples, exactly=exactly)


def draw_trips(spots: Spots, count: int) -> Ints:
    """The spots of a seeded draw of trips, in random order. A spot comes once for each trip."""
    ends = np.cumsum(spots.trips, dtype=np.int64)
    drawn = np.random.default_rng(0).choice(ends[-1], min(count, ends[-1]), replace=False)
    return np.searchsorted(ends, drawn, "right")


def silhouette(vectors: Floats, labels: Ints) -> float:
    """The mean silhouette of the trips that are in a cluster, or NaN where there is none."""
    from sklearn.metrics import silhouette_score

    inside = labels >= 0
    if not 1 < len(np.unique(labels[inside])) < inside.sum():
        return np.nan
    return float(
        silhouette_score(squareform(pdist(vectors[inside])), labels[inside], metric="precomputed")
    )
