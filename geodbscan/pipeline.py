"""The stages in order. The same code runs in one process and on a cluster."""

from dataclasses import replace

import numpy as np

from geodbscan.evaluation.capacity import Capacity, measure_capacity
from geodbscan.evaluation.evaluate import evaluate
from geodbscan.evaluation.stations import Stations
from geodbscan.hotspots.choice import find_hotspots, within_limit
from geodbscan.plans.results import Findings
from geodbscan.siting.costs import plans_without
from geodbscan.siting.edits import apply_edits
from geodbscan.siting.problem import Budget, Centroids, Earning, SitingProblem
from geodbscan.siting.replanning import Replanner, Tests
from geodbscan.siting.screening import judge_for
from geodbscan.siting.site import site
from geodbscan.steps.assembly import assemble
from geodbscan.steps.request import Request
from geodbscan.steps.runs import Run


def make_plan(run: Run, request: Request, *, clustering: bool) -> tuple[Findings, Run]:
    """Edit the base, find the hotspots, add stations, measure them all, and test the method.

    An edit or a new score of a plan is the same, with no `clustering` and no stations wanted.
    """
    start = apply_edits(run.demand, request.start.stations, request.edits, request.rules)
    measures = request.measures._replace(capacity=_capacity(run, request, start))
    problem = SitingProblem.of(request.rules, request.wanted, start, measures.capacity)
    # Where trips are known only by area, hotspots are sought only if they are to be the stations.
    if clustering and (isinstance(problem.wanted, Centroids) or not run.estimated):
        run, problem = with_hotspots(run, request, problem)
    if run.is_even and isinstance(problem.wanted, Centroids) and problem.wanted.earning:
        # One station at a zone's centre serves little of it, so hotspots settle only the number.
        count = site(run.demand, problem, run.found, run.workers).new.size
        problem = (
            replace(problem, wanted=Budget(count, fixed_bays=problem.fixed.places.bays))
            if count
            else problem
        )
    placement = site(run.demand, problem, run.found, run.workers)
    stations, counts = placement.stations, run.trips.counts
    tests = Tests()
    if isinstance(problem.wanted, Budget) or (problem.wanted and not run.is_even):
        setting = run.found.setting if run.found else None
        seen = min(
            counts.trips // counts.heaviest, run.like.trips.sum() if run.like else counts.trips
        )
        replanner = Replanner(
            run.demand, problem, setting, placement.new, run.workers, counts.heaviest
        )
        tests = replanner.tests(run.split, stations.points, int(seen))
    if isinstance(problem.wanted, Budget) and placement.new.size:
        tests = tests._replace(
            without=plans_without(run.demand, problem.rules, problem.wanted, run.workers)
        )
    # Last, so that each trip's results are not held while the tests cluster the trips again.
    measured = evaluate(run.demand, stations, measures, counts, run.sample.spots, run.doors)
    return assemble(run, request, placement, measured, tests)


def _capacity(run: Run, request: Request, start: Stations) -> Capacity | None:
    """The taxis that want a station, if bays are sized and any station has a limit."""
    sizing, most, wanted = request.measures.sizing, request.settings["max_bays"], request.wanted
    given = [
        start.places,
        *([wanted.candidates] if isinstance(wanted, Budget) and wanted.candidates else []),
    ]
    if not sizing or not (
        most or request.rules.kerbs or any(np.isfinite(places.bays).any() for places in given)
    ):
        return None
    return measure_capacity(
        run.demand, run.trips.counts, sizing, most, request.rules.walking.walk_m
    )


def with_hotspots(run: Run, request: Request, problem: SitingProblem) -> tuple[Run, SitingProblem]:
    """Find the hotspots, and say in the problem whether they must earn their stations.

    Given parameters make a textbook DBSCAN of every trip. Where the product chooses them, a routine
    counts once and a hotspot must earn its station. For siting, a routine always counts once.
    """
    asked, walk_m, earning = request.clustering, problem.rules.walking.walk_m, None
    discounts = not request.settings["count_routines"]
    if asked.is_searched:
        run = run.with_routines_once() if discounts else run
        earning = Earning(run.contrast(walk_m), asked.max_stations)
    judge = judge_for(run.sample.spots, problem, earning)
    brief = not isinstance(problem.wanted, Centroids)
    found = find_hotspots(*run.for_hotspots(), asked, judge, walk_m, run.workers, brief=brief)
    run = run.with_hotspots(within_limit(found))
    if isinstance(problem.wanted, Centroids):
        return run, replace(problem, wanted=problem.wanted._replace(earning=earning))
    is_left = discounts and isinstance(problem.wanted, Budget) and not asked.is_searched
    return run.with_routines_once() if is_left else run, problem
