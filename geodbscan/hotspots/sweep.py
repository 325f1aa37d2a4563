"""A grid of settings with all their figures, as evidence for the one that was chosen."""

import pandas as pd

from geodbscan._core.workers import Workers
from geodbscan.demand.sampling import Sample
from geodbscan.hotspots import search
from geodbscan.hotspots.choice import MAX_HOTSPOTS, ClusterParameters
from geodbscan.hotspots.setting_trials import Bench, Judge, draw_trips, silhouette

#: A silhouette needs every pair's distance, and a sweep has about a hundred settings.
SILHOUETTE_TRIPS = 1000
#: Values of min_samples, as many as a heat map has room to label.
_ROWS = 11


def sweep(
    sample: Sample, chosen: ClusterParameters, judge: Judge, walk_m: float, workers: Workers
) -> pd.DataFrame:
    """One row for each setting of a grid that passes through the chosen one."""
    bench = Bench(sample, judge, MAX_HOTSPOTS)
    eps_m = chosen.eps_m or walk_m
    radii = {eps_m, *(e for e in search.eps_ladder(walk_m) if not 0.85 < e / eps_m < 1.15)}
    least = min(search.least_min_samples(bench.counted, bench.share), chosen.min_samples)
    sizes = sorted({round(chosen.min_samples * 1.8**step) for step in range(-_ROWS // 2, _ROWS)})
    sizes = [size for size in sizes if least <= size <= max(bench.counted, chosen.min_samples)]
    probe = draw_trips(sample.spots, SILHOUETTE_TRIPS)
    vectors = sample.spots.points.take(probe).vectors()

    def measure(setting: tuple[float, int]) -> dict[str, object]:
        labels = bench.labels(*setting)
        return {
            **bench.trials.of(labels, *setting)._asdict(),
            "silhouette": silhouette(vectors, labels[probe]),
            "chosen": setting == chosen,
        }

    settings = [(radius_m, size) for radius_m in sorted(radii) for size in sizes[:_ROWS]]
    return pd.DataFrame(workers.doing("Sweeping").map(measure, settings))
