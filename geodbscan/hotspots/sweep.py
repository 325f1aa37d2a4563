"""A grid of settings with all their figures, as evidence for the one that was chosen."""

from itertools import product

import pandas as pd

from geodbscan._core.workers import Workers
from geodbscan.demand.sampling import Sample
from geodbscan.hotspots import search
from geodbscan.hotspots.choice import MAX_HOTSPOTS, ClusterParameters
from geodbscan.hotspots.setting_trials import Judge, SampleDbscan, draw_trips, silhouette

#: The trips that a silhouette is measured on. It needs every pair's distance, and a sweep has about
#: a hundred settings.
SILHOUETTE_TRIPS = 1000
#: Values of min_samples, as many as a heat map has room to label.
_ROWS = 11
#: The ratio of each of those values to the one before.
_ROW_RATIO = 1.8
#: A rung of the ladder of eps is left out if its ratio to the chosen eps is within these.
_TOO_CLOSE = (0.85, 1.15)


def sweep(
    sample: Sample, chosen: ClusterParameters, judge: Judge, walk_m: float, workers: Workers
) -> pd.DataFrame:
    """Try a grid of DBSCAN settings that passes through the chosen one.

    Parameters
    ----------
    sample, judge
        The trips to cluster, and what scores their hotspots.
    walk_m
        The walking distance, which sets the ladder of eps.

    Returns
    -------
    DataFrame
        A row for each setting, by eps and then min_samples. The columns are the fields of `Trial`,
        `silhouette` (NaN with under two hotspots), and `chosen`, which marks the chosen setting.
    """
    dbscan = SampleDbscan(sample, judge, MAX_HOTSPOTS)
    eps_m = chosen.eps_m or walk_m
    low, high = _TOO_CLOSE
    rungs = [rung_m for rung_m in search.eps_ladder(walk_m) if not low < rung_m / eps_m < high]
    least = min(search.least_min_samples(dbscan.counted, dbscan.share), chosen.min_samples)
    most = max(dbscan.counted, chosen.min_samples)
    # There are spare steps upwards, to make up for those that fall under the least.
    sizes = {round(chosen.min_samples * _ROW_RATIO**step) for step in range(-_ROWS // 2, _ROWS)}
    rows = sorted(size for size in sizes if least <= size <= most)[:_ROWS]
    drawn = draw_trips(sample.spots, SILHOUETTE_TRIPS)
    vectors = sample.spots.points.take(drawn).vectors()

    def measure(setting: tuple[float, int]) -> dict[str, object]:
        labels = dbscan.labels(*setting)
        return {
            **dbscan.scorer.score(labels, *setting)._asdict(),
            "silhouette": silhouette(vectors, labels[drawn]),
            "chosen": setting == chosen,
        }

    settings = list(product(sorted({eps_m, *rungs}), rows))
    return pd.DataFrame(workers.doing("Sweeping").map(measure, settings))
