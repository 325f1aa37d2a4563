"""The stages in order. The same code runs in one process and on a cluster."""

from dataclasses import replace

from geodbscan.assembly import assemble
from geodbscan.demand.model import local
from geodbscan.evaluation.evaluate import evaluate
from geodbscan.evaluation.scoring import score
from geodbscan.hotspots.choice import Found, Setting, cluster, find_hotspots, within_limit
from geodbscan.hotspots.knee import DEFAULT_K, MAX_K, k_distances
from geodbscan.hotspots.sweep import sweep
from geodbscan.plans.results import ComparisonFindings, Findings, TuningFindings
from geodbscan.plans.summary import Rival, TuningSummary
from geodbscan.request import Request
from geodbscan.runs import Run
from geodbscan.siting.centroids import centroid_judge
from geodbscan.siting.edits import apply_edits
from geodbscan.siting.methods import compare_methods
from geodbscan.siting.problem import SitingProblem
from geodbscan.siting.replanning import replan_on_earlier_days
from geodbscan.siting.site import site


def make_plan(run: Run, request: Request, *, clustering: bool) -> tuple[Findings, Run]:
    """Edit the base, find the hotspots, add stations, and measure them all.

    An edit or a new score of a plan is the same, with no `clustering` and no stations wanted.
    """
    fixed = apply_edits(run.demand, request.start.stations, request.edits, request.rules)
    problem = SitingProblem(replace(request.rules, fixed=fixed.points), request.wanted, fixed)
    if clustering:
        run = run.with_hotspots(within_limit(_find_hotspots(run, request)))
    placement = site(run.demand, problem, run.found, run.workers)
    measured = evaluate(
        run.demand, placement.stations, request.measures, run.trips.counts, run.sample.spots
    )
    holdout = None
    if run.split is not None and run.found and request.wanted:
        holdout = replan_on_earlier_days(run.found, problem, run.split, placement, run.workers)
    return assemble(run, request, placement, measured, holdout)


def _find_hotspots(run: Run, request: Request) -> Found:
    judge, walk_m = centroid_judge(run.sample.spots, request.rules), request.rules.walking.walk_m
    return find_hotspots(run.demand, run.sample, request.clustering, judge, walk_m, run.workers)


def make_tuning(run: Run, request: Request) -> TuningFindings:
    """Choose the parameters, and set them beside the knee's and a sweep of others."""
    found, walking = _find_hotspots(run, request), request.rules.walking
    k = min(request.clustering.min_samples or DEFAULT_K, MAX_K)
    curve = k_distances(local(run.demand).spots, k, run.workers)
    judge = centroid_judge(run.sample.spots, request.rules)
    table = sweep(run.sample, found.setting, judge, walking.walk_m, run.workers)

    def figures(setting: Setting) -> Rival:
        hotspots = found.hotspots if setting == found.setting else cluster(run.demand, setting)[0]
        centres = hotspots.centres
        return {"stations": centres.size, **score(run.demand, walking, centres).figures()}

    summary: TuningSummary = {
        **run.with_hotspots(found).record(request),
        "k": k,
        "knee_m": curve.knee_m,
        "sample_share": run.sample.share,
        "chosen": figures(found.setting),
        "knee": figures(Setting(curve.knee_m, k)) if curve.knee_m else None,
    }
    return TuningFindings(summary, table, curve)


def make_comparison(run: Run, request: Request) -> ComparisonFindings:
    """Score other methods against DBSCAN with the parameters that `plan` would choose."""
    found = _find_hotspots(run, request)
    fixed = replace(request.clustering, **found.setting._asdict())
    compared = compare_methods(local(run.demand), run.sample, fixed, request.rules.walking.walk_m)
    return ComparisonFindings(run.with_hotspots(found).record(request), compared)
