"""The stages in order. The same code runs in one process and on a cluster."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from geodbscan._core.parts import Parts
from geodbscan._core.sphere import Points, join_points
from geodbscan._core.workers import Workers
from geodbscan.assessment import Run, assess
from geodbscan.demand.model import Demand, LocalDemand, draw_sample, totals
from geodbscan.demand.reader import Loader, Trips, load_here, load_trips
from geodbscan.demand.reading import ReadOptions
from geodbscan.demand.rows import Rows
from geodbscan.demand.spots import Counting, Spots
from geodbscan.errors import InputError
from geodbscan.evaluation.holdout import hold_out, split_day
from geodbscan.evaluation.scoring import score
from geodbscan.hotspots.choice import Setting, cluster, find_hotspots, local
from geodbscan.hotspots.knee import DEFAULT_K, MAX_K, k_distances
from geodbscan.hotspots.search import SAMPLE_POSITIONS
from geodbscan.hotspots.sweep import sweep
from geodbscan.inputs.sources import Source
from geodbscan.plans.results import ComparisonFindings, Findings, TuningFindings
from geodbscan.plans.warnings import cautions
from geodbscan.request import Request
from geodbscan.siting.centroids import place_centroids
from geodbscan.siting.covering import site_stations
from geodbscan.siting.methods import compare_methods
from geodbscan.siting.rules import Budget
from geodbscan.siting.site import place_stations
from geodbscan.walking.model import Walking

MAX_HOTSPOTS = 100_000
#: How near to a hotspot's trips a station stands in it, where there is no eps.
_IN_HOTSPOT_M = 25.0


class Engine(NamedTuple):
    """Where the parts are held."""

    workers: Workers
    load: Loader
    merge: Callable[[Parts[Rows], Counting], Demand]

    @classmethod
    def here(cls, workers: Workers) -> "Engine":
        return cls(workers, partial(load_here, workers), partial(LocalDemand.of, workers))


def run_plan(source: Source, reading: ReadOptions, request: Request, engine: Engine) -> Findings:
    run, split = _find_hotspots(source, reading, request, engine)
    found, ground = run.found, request.ground
    if (hotspots := found.hotspots.centres.size) > MAX_HOTSPOTS:
        raise InputError(
            f"These parameters give {hotspots:,} hotspots, over a plan's limit of "
            f"{MAX_HOTSPOTS:,}. Raise --min-samples or --eps."
        )
    eps_m = found.setting.eps_m or _IN_HOTSPOT_M
    placement = place_stations(
        found.demand, found.hotspots.centres, eps_m, ground, request.rule, run.workers
    )
    holdout = None
    if split is not None:
        earlier = join_points(_plan_earlier_days(run), ground.existing.points)
        holdout = hold_out(found.demand, ground.walking, split, earlier, placement.stations.points)
    findings = assess(run, placement, holdout)
    findings.summary["warnings"] = cautions(findings, run.sample.spots, totals(found.demand)[1])
    return findings


def _find_hotspots(
    source: Source, reading: ReadOptions, request: Request, engine: Engine
) -> tuple[Run, np.datetime64 | None]:
    trips = load_trips(source, reading, engine.load)
    trips = replace(trips, origin=replace(trips.origin, paths=trips.origin.paths + request.paths))
    _check_trips(trips, request)
    split = split_day(trips.counts.by_date) if request.holdout else None
    dtype = np.int32 if trips.counts.trips < 2**31 else np.int64
    demand = engine.merge(trips.rows, Counting(request.max_repeats, split, dtype))
    sample, walking = draw_sample(demand, SAMPLE_POSITIONS), request.ground.walking
    if not walking.covers(sample.spots.points).any() and not any(
        list(demand.each(partial(_covers_any, walking), "Checking the streets"))
    ):
        raise InputError(
            f"No trip is near any street in {request.settings['streets']}, so it is for another "
            "place or has the wrong coordinate system. Use the streets of this city."
        )
    found = find_hotspots(demand, sample, request.clustering, walking.walk_m, engine.workers)
    return Run(trips, request, sample, found, engine.workers), split


def _covers_any(walking: Walking, spots: Spots) -> bool:
    return bool(walking.covers(spots.points).any())


def _check_trips(trips: Trips, request: Request) -> None:
    counts = trips.counts
    counts.require_trips()
    if request.sizing and 2 * min(counts.trips_with_hour, counts.by_date.sum()) < counts.trips:
        raise InputError(
            "--dwell needs the date and hour of the trips, and most have none. "
            "Name the column with --time, or say how its dates are written with --date-format."
        )


def _plan_earlier_days(run: Run) -> Points:
    """The same request, with its numbers of trips scaled down to those days' share."""
    early, rule, ground = run.found.demand.period("early"), run.request.rule, run.request.ground
    if isinstance(rule, Budget):
        return site_stations(early, ground, rule, run.workers, trial=True).points
    share, setting = totals(early)[0] / run.trips.counts.trips, run.found.setting
    min_samples = max(round(setting.min_samples * share), min(setting.min_samples, 2))
    hotspots, early = cluster(early, setting._replace(min_samples=min_samples))
    rule = rule._replace(min_served=round(rule.min_served * share))
    return place_centroids(early, hotspots.centres, ground, rule).points


def run_tune(
    source: Source, reading: ReadOptions, request: Request, workers: Workers
) -> TuningFindings:
    run, _ = _find_hotspots(source, reading, request, Engine.here(workers))
    k = min(request.clustering.min_samples or DEFAULT_K, MAX_K)
    curve = k_distances(local(run.found.demand).spots, k, workers)
    table = sweep(run.sample, run.found.setting, request.ground.walking.walk_m, workers)
    summary = run.record() | {"k": k, "knee_m": curve.knee_m, "sample_share": run.sample.share}
    at_knee = (
        cluster(run.found.demand, Setting(curve.knee_m, k))[0].centres if curve.knee_m else None
    )
    for name, centres in (("chosen", run.found.hotspots.centres), ("knee", at_knee)):
        summary[name] = centres and {
            "stations": centres.size,
            **score(run.found.demand, request.ground.walking, centres).figures(),
        }
    return TuningFindings(summary, table, curve, run.trips.origin)


def run_compare(
    source: Source, reading: ReadOptions, request: Request, workers: Workers
) -> ComparisonFindings:
    run, _ = _find_hotspots(source, reading, request, Engine.here(workers))
    fixed = replace(request.clustering, **run.found.setting._asdict())
    walk_m = request.ground.walking.walk_m
    compared = compare_methods(local(run.found.demand), run.sample, fixed, walk_m)
    return ComparisonFindings(run.record(), compared, run.trips.origin)
