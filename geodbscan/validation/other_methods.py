"""Run several ways of placing stations on the same trips, and score each on all of them.

DBSCAN goes first, and sets the number of stations for HDBSCAN, k-means and two kinds of
hierarchical clustering. The last method is the search of a plan with --stations. The *probe* is one
seeded draw of the trips, on which every method's clusters are drawn and their silhouette measured.
"""

import importlib
import time
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numba.core.event
import numpy as np
import pandas as pd

from geodbscan._core.arrays import Ints, weighted_quantile
from geodbscan._core.sphere import (
    EARTH_RADIUS_M,
    NO_POINTS,
    Points,
    centroids,
    from_vectors,
    vector_sums,
)
from geodbscan._core.units import distance_text
from geodbscan.demand.model import LocalDemand, local
from geodbscan.demand.sampling import Sample, evenly_thinned, record_sample
from geodbscan.evaluation.scoring import assign
from geodbscan.hotspots import hdbscan, search
from geodbscan.hotspots.choice import ClusterSettings, find_hotspots
from geodbscan.hotspots.setting_trials import draw_trips, silhouette
from geodbscan.hotspots.significance import SignificanceTest
from geodbscan.siting.centroids import CentroidSettings, place_centroids
from geodbscan.siting.constraints.rules import Rules
from geodbscan.siting.screening import CentroidJudge, Screening
from geodbscan.walking.straight import StraightLine

#: The probe is small because hierarchical clustering holds every pair of its trips in memory.
PROBE_TRIPS = 5000
#: A silhouette also takes every pair, and is worked out for each method, so it uses fewer still.
SILHOUETTE_TRIPS = 2000


class Attempt(NamedTuple):
    """What one method made of the trips.

    Attributes
    ----------
    stations, note
        Where it put stations, and a remark on its settings for the table.
    outlier_share
        The share of trips that it left in no cluster.
    labels
        The cluster of each trip of the probe, or -1 for an outlier. None means that a trip's
        cluster is its nearest station, which `compare_methods` then fills in.
    """

    stations: Points
    note: str
    outlier_share: float = 0.0
    labels: Any = None


class MethodComparison(NamedTuple):
    """The `table` of compare.csv, the `probe`, and the `Attempt` behind each row of the table."""

    table: pd.DataFrame
    probe: Points
    attempts: list[Attempt]


def compare_methods(
    demand: LocalDemand,
    sample: Sample,
    asked: ClusterSettings,
    rules: Rules,
    wanted: CentroidSettings,
    scored: LocalDemand,
    site_for_access: Callable[[], Points],
) -> MethodComparison:
    """Run DBSCAN as asked, and then every other method with as many stations.

    Parameters
    ----------
    demand, sample
        The trips to cluster, and a sample of them.
    asked, wanted
        DBSCAN's settings, and which of its hotspots get a station.
    rules
        Where stations may stand, and how walks are measured.
    scored
        The trips to score on. They are `demand`, unless its positions stand for areas. They are
        then the same trips spread over those areas.
    site_some
        Gives the stations of a plan with --stations.

    Returns
    -------
    MethodComparison
    """
    probe = draw_trips(demand.spots, PROBE_TRIPS)
    points = demand.spots.points.take(probe)
    walking = rules.walking
    rows, attempts = [], []
    for library in ("fast_hdbscan", "sklearn.cluster"):  # So that no method is timed on an import.
        importlib.import_module(library)

    def run(method: str, attempt_of: Callable[[], Attempt]) -> None:
        demand.workers.doing(f"Running {method}")
        attempt, seconds = _timed(attempt_of)
        score, assigned = assign(scored, walking, attempt.stations)
        spots = local(assigned).spots
        labels = attempt.labels
        if labels is None:
            labels = walking.finder(attempt.stations)(points).station
        for_silhouette = slice(SILHOUETTE_TRIPS)
        median_m = weighted_quantile(spots.walk_m, spots.trips, 0.5)
        attempts.append(attempt._replace(labels=labels))
        rows.append(
            {
                "method": method,
                "stations": attempt.stations.size,
                "outlier_share": attempt.outlier_share,
                **score.figures(),
                "median_walk_m": median_m if np.isfinite(median_m) else np.nan,
                "silhouette": silhouette(
                    points.take(for_silhouette).vectors(), labels[for_silhouette]
                ),
                "seconds": seconds,
                "note": attempt.note,
            }
        )

    run("DBSCAN", partial(_by_density, demand, sample, asked, rules, wanted, probe))
    count = attempts[0].stations.size
    hdbscan_settings = ClusterSettings("hdbscan", "auto", None, count or asked.max_stations)
    significance = SignificanceTest(
        record_sample(demand, search.SAMPLE_POSITIONS).spots, walking.walk_m
    )
    earned = CentroidSettings(screening=Screening(significance, hdbscan_settings.max_stations))
    run("HDBSCAN", partial(_by_density, demand, sample, hdbscan_settings, rules, earned, probe))
    run("k-means", partial(_k_means, sample, count))
    run("hierarchical (Ward)", partial(_hierarchical, points, "ward", count))
    run("hierarchical (average)", partial(_hierarchical, points, "average", count))
    run("sited for access", lambda: Attempt(site_for_access(), "as with --stations"))
    return MethodComparison(pd.DataFrame(rows), points, attempts)


def _timed(attempt_of: Callable[[], Attempt]) -> tuple[Attempt, float]:
    """An attempt, and its seconds without those that numba spent compiling or loading code."""
    compiling_s: list[float] = []
    started = time.perf_counter()
    with numba.core.event.install_timer("numba:compiler_lock", compiling_s.append):
        attempt = attempt_of()
    return attempt, max(0, time.perf_counter() - started - sum(compiling_s))


def _by_density(
    demand: LocalDemand,
    sample: Sample,
    asked: ClusterSettings,
    rules: Rules,
    wanted: CentroidSettings,
    probe: Ints,
) -> Attempt:
    """DBSCAN or HDBSCAN, with a station at each centroid. `probe` are the spots to label."""
    walk_m = rules.walking.walk_m
    sample_note = ""
    if asked.method == "hdbscan" and hdbscan.point_count(demand.spots) > hdbscan.MAX_POINTS:
        spots, share = evenly_thinned(demand.spots, hdbscan.MAX_POINTS // 20)
        sample_note = f", on a sample of {share:.2%} of trips"
        # Each trip of the probe takes the cluster of the nearest spot that is left.
        find_nearest = StraightLine(walk_m).finder(spots.points)
        probe = find_nearest(demand.spots.points.take(probe)).station
        demand = LocalDemand(spots, demand.workers)
    judge = CentroidJudge(sample.spots, rules, wanted.screening)
    clustered = find_hotspots(demand, sample, asked, judge, walk_m, demand.workers)
    eps_m, min_samples = clustered.setting
    eps_note = f"eps {distance_text(eps_m)}, " if eps_m else ""
    spots = local(clustered.demand).spots
    return Attempt(
        place_centroids(clustered.demand, clustered.hotspots, rules, wanted).points,
        f"{eps_note}min_samples {min_samples:,}{sample_note}",
        float(1 - clustered.hotspots.trips.sum() / spots.trips.sum()),
        spots.hotspot[probe],
    )


def _k_means(sample: Sample, count: int) -> Attempt:
    """A station at each of `count` means."""
    from sklearn.cluster import KMeans
    from threadpoolctl import threadpool_limits

    if not count:
        return Attempt(NO_POINTS, "DBSCAN clustered no hotspot")
    points, counted = sample.spots.points, sample.spots.counted
    with threadpool_limits(1):  # Its threads add up in no fixed order.
        model = KMeans(min(count, np.count_nonzero(counted)), n_init=3, random_state=0)
        model.fit(points.vectors() * EARTH_RADIUS_M, sample_weight=counted)
    note = f"fitted on a sample of {sample.share:.2%} of trips" if sample.share < 1 else ""
    return Attempt(from_vectors(model.cluster_centers_), note)


def _hierarchical(probe: Points, linkage: str, count: int) -> Attempt:
    """Join the probe's trips into `count` clusters, with a station at each centroid."""
    from sklearn.cluster import AgglomerativeClustering

    if not count:
        return Attempt(NO_POINTS, "DBSCAN clustered no hotspot")
    count = min(count, probe.size)
    labels = np.zeros(probe.size, np.int64)
    if count > 1:
        model = AgglomerativeClustering(count, linkage=linkage)
        labels = model.fit_predict(probe.vectors() * EARTH_RADIUS_M)
    centres = centroids(vector_sums(probe, np.ones(probe.size, np.int64), labels, count))
    note = f"fitted on a sample of {PROBE_TRIPS:,} trips" if probe.size == PROBE_TRIPS else ""
    return Attempt(centres, note, labels=labels)
