"""The stages of `tune` and `compare`, which weigh a plan's parameters and its method."""

from dataclasses import replace

from geodbscan._core.sphere import Points
from geodbscan.demand.model import local
from geodbscan.evaluation.scoring import score
from geodbscan.hotspots.choice import Found, Setting, cluster
from geodbscan.hotspots.knee import DEFAULT_K, MAX_K, k_distances
from geodbscan.hotspots.sweep import sweep
from geodbscan.pipeline import with_hotspots
from geodbscan.plans.results import ComparisonFindings, TuningFindings
from geodbscan.plans.summary import Rival, TuningSummary
from geodbscan.siting.centroids import place_centroids
from geodbscan.siting.methods import compare_methods
from geodbscan.siting.problem import Centroids, SitingProblem
from geodbscan.siting.screening import CentroidJudge
from geodbscan.steps.request import Request
from geodbscan.steps.runs import Run


def _as_plan_would(run: Run, request: Request) -> tuple[Run, Found, Centroids]:
    """The hotspots of a plan with these options, and what they must do for a station."""
    run, problem = with_hotspots(run, request, SitingProblem(request.rules, Centroids()))
    assert run.found is not None
    assert isinstance(problem.wanted, Centroids)
    return run, run.found, problem.wanted


def make_tuning(run: Run, request: Request) -> TuningFindings:
    """Choose the parameters, and set them beside the knee's and a sweep of others."""
    every_trip, rules = run.for_hotspots()[0], request.rules
    run, found, wanted = _as_plan_would(run, request)
    k = min(request.clustering.min_samples or DEFAULT_K, MAX_K)
    curve = k_distances(local(every_trip).spots, k, run.workers)
    judge = CentroidJudge(run.sample.spots, rules, wanted.earning)
    table = sweep(run.for_hotspots()[1], found.setting, judge, rules.walking.walk_m, run.workers)

    def figures(stations: Points) -> Rival:
        return {"stations": stations.size, **score(run.demand, rules.walking, stations).figures()}

    at_knee = cluster(every_trip, Setting(curve.knee_m, k))[0] if curve.knee_m else None
    summary: TuningSummary = {
        **run.record(request),
        "k": k,
        "knee_m": curve.knee_m,
        "sample_share": run.sample.share,
        "chosen": figures(
            place_centroids(run.demand, found.hotspots.centres, rules, wanted).points
        ),
        "knee": figures(at_knee.centres) if at_knee else None,
    }
    return TuningFindings(summary, table, curve)


def make_comparison(run: Run, request: Request) -> ComparisonFindings:
    """Score other methods against DBSCAN with the parameters that `plan` would choose."""
    run, found, wanted = _as_plan_would(run, request)
    fixed = replace(request.clustering, **found.setting._asdict())
    demand, sample = run.for_hotspots()
    compared = compare_methods(
        local(demand), sample, fixed, request.rules, wanted, local(run.demand)
    )
    return ComparisonFindings(run.record(request), compared)
