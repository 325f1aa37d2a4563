"""Try a setting on a sample: cluster it, put a station at each centroid, and score them."""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np
from scipy.spatial.distance import pdist, squareform

from geodbscan._core.arrays import Floats, Ints
from geodbscan._core.sphere import Points, from_vectors
from geodbscan._core.workers import ONE_THREAD
from geodbscan.demand.sampling import Sample
from geodbscan.demand.spots import Spots
from geodbscan.hotspots.dbscan import cluster_tree
from geodbscan.hotspots.tree import build_tree


class Trial(NamedTuple):
    eps_m: float | None  # None for HDBSCAN
    min_samples: int  # for all the trips, not the sample
    hotspots: int
    outlier_share: float
    largest_share: float
    served_share: float
    access: float


#: Takes hotspots' centres, largest first. Gives the served share and access of their stations.
Judge: TypeAlias = Callable[[Points], tuple[float, float]]


class Trials:
    """Turns labellings of some spots into trials."""

    def __init__(self, spots: Spots, judge: Judge) -> None:
        self.spots, self.judge = spots, judge
        self._weighted = np.ascontiguousarray(spots.points.vectors().T * spots.counted)

    def of(
        self, labels: Ints, eps_m: float | None, min_samples: int, most_scored: float = np.inf
    ) -> Trial:
        """A labelling with more than `most_scored` hotspots is counted but not scored."""
        group = labels.astype(np.intp) + 1
        shares = np.bincount(group, self.spots.trips) / self.spots.trips.sum()
        hotspots, served_share, access = len(shares) - 1, 0.0, 0.0
        if 0 < hotspots <= most_scored:
            sums = np.column_stack([np.bincount(group, axis)[1:] for axis in self._weighted])
            centres = from_vectors(sums[np.argsort(-shares[1:], kind="stable")].astype(float))
            served_share, access = self.judge(centres)
        largest = float(shares[1:].max(initial=0))
        return Trial(eps_m, min_samples, hotspots, float(shares[0]), largest, served_share, access)


class Bench:
    """One ball tree over a sample, for any number of DBSCAN settings."""

    def __init__(self, sample: Sample, judge: Judge) -> None:
        self.share = sample.share
        spots = sample.spots
        self.trials = Trials(spots, judge)
        self._tree = build_tree(spots.points, spots.counted, ONE_THREAD)
        self.counted = int(spots.counted.sum() / self.share)

    def labels(self, eps_m: float, min_samples: int) -> Ints:
        in_sample = max(1, round(min_samples * self.share))
        return cluster_tree(self._tree, eps_m, in_sample, ONE_THREAD).labels

    def run(self, eps_m: float, min_samples: int, most_scored: float = np.inf) -> Trial:
        return self.trials.of(self.labels(eps_m, min_samples), eps_m, min_samples, most_scored)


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
