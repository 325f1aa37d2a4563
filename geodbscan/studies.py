"""The stages of `tune` and `compare`, which weigh a plan's parameters and its method."""

from dataclasses import replace

from geodbscan._core.sphere import Points
from geodbscan.demand.model import local
from geodbscan.evaluation.scoring import score
from geodbscan.hotspots.choice import ClusterParameters, cluster
from geodbscan.hotspots.knee import DEFAULT_K, MAX_K, k_distances
from geodbscan.hotspots.sweep import sweep
from geodbscan.pipeline import choose_stations, earning_for
from geodbscan.plans.results import ComparisonFindings, TuningFindings
from geodbscan.plans.summary import Rival, TuningSummary
from geodbscan.siting.by_search import site_stations
from geodbscan.siting.candidates import pickup_candidates
from geodbscan.siting.problem import Budget, Centroids
from geodbscan.siting.screening import CentroidJudge
from geodbscan.steps.request import Request
from geodbscan.steps.runs import Run
from geodbscan.validation.other_methods import compare_methods


def make_tuning(run: Run, request: Request) -> TuningFindings:
    """Choose the parameters, and set them beside the knee's and a sweep of others."""
    every_trip, rules = run.in_trips(request.clustering).for_hotspots()[0], request.rules
    chosen, _, placement = choose_stations(run, request, clustering=True)
    earning = earning_for(chosen, request)
    run = chosen.in_trips(request.clustering)
    assert run.found is not None
    k = min(request.clustering.min_samples or DEFAULT_K, MAX_K)
    curve = k_distances(local(every_trip).spots, k, run.workers)
    judge, walk_m = CentroidJudge(run.sample.spots, rules, earning), rules.walking.walk_m
    table = sweep(run.for_hotspots()[1], run.found.setting, judge, walk_m, run.workers)

    def figures(stations: Points) -> Rival:
        return {"stations": stations.size, **score(run.demand, rules.walking, stations).figures()}

    at_knee = cluster(every_trip, ClusterParameters(curve.knee_m, k))[0] if curve.knee_m else None
    summary: TuningSummary = {
        **run.record(request),
        "k": k,
        "knee_m": curve.knee_m,
        "sample_share": run.sample.share,
        "chosen": figures(placement.new),
        "knee": figures(at_knee.centres) if at_knee else None,
    }
    return TuningFindings(summary, table, curve)


def make_comparison(run: Run, request: Request) -> ComparisonFindings:
    """Score other methods against DBSCAN with the parameters that `plan` would choose."""
    chosen, _, placement = choose_stations(run, request, clustering=True)
    rules, for_siting = request.rules, run.discounted(request.settings).demand
    count = min(placement.new.size, pickup_candidates(for_siting, rules).size)

    def site_as_plan_would() -> Points:
        return site_stations(for_siting, rules, Budget(count), run.workers).points

    wanted = Centroids(earning=earning_for(chosen, request))
    chosen = chosen.in_trips(request.clustering)
    assert chosen.found is not None
    fixed = replace(request.clustering, **chosen.found.setting._asdict())
    demand, sample = chosen.for_hotspots()
    compared = compare_methods(
        local(demand), sample, fixed, rules, wanted, local(chosen.demand), site_as_plan_would
    )
    return ComparisonFindings(chosen.record(request), compared, count)
