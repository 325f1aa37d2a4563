"""The stages in order. The same code runs in one process and on a cluster."""

from dataclasses import replace

import numpy as np

from geodbscan.evaluation.bays.capacity import Capacity, siting_capacity
from geodbscan.evaluation.evaluate import evaluate
from geodbscan.hotspots.choice import find_hotspots, within_limit
from geodbscan.plans.results import PlanData
from geodbscan.siting.edits import apply_edits
from geodbscan.siting.problem import Budget, Centroids, Earning, SitingProblem
from geodbscan.siting.screening import judge_for
from geodbscan.siting.site import Placement, site
from geodbscan.stations.table import Stations
from geodbscan.steps.assembly import assemble
from geodbscan.steps.request import Request
from geodbscan.steps.runs import Run
from geodbscan.validation.constraint_costs import plans_without
from geodbscan.validation.replanning import Replanner, Tests


def make_plan(run: Run, request: Request, *, clustering: bool) -> tuple[PlanData, Run]:
    """Choose the stations, test the method that chose them, and measure them.

    An edit or a new score of a plan is the same, with no `clustering` and no stations wanted.
    """
    run, problem, placement = choose_stations(run, request, clustering=clustering)
    tests = _test_method(run, problem, placement)
    run = run.in_trips(request.clustering)
    # Last, so that each trip's results are not held while the tests cluster the trips again.
    measured = evaluate(
        run.demand,
        placement.stations,
        request.measures,
        run.trips.counts,
        run.sample.spots,
        run.doors,
    )
    return assemble(run, request, placement, measured, tests)


def choose_stations(
    run: Run, request: Request, *, clustering: bool
) -> tuple[Run, SitingProblem, Placement]:
    """Edit the base, find the hotspots, and add the stations that are wanted.

    Returns the run with its hotspots, the problem that was solved, and the stations.
    """
    start = apply_edits(run.demand, request.start.stations, request.edits, request.rules)
    wanted = request.wanted
    if isinstance(wanted, Centroids):
        wanted = wanted._replace(min_served=-(-wanted.min_served // run.unit))
    problem = SitingProblem.of(request.rules, wanted, start, _capacity(run, request, start))
    # Where trips are known only by area, hotspots are sought only if they are to be the stations.
    if clustering and (isinstance(problem.wanted, Centroids) or not run.estimated):
        run, problem = _with_hotspots(run, request, problem)
    if isinstance(problem.wanted, Budget):
        run = run.discounted(request.settings)
    if run.is_even and isinstance(problem.wanted, Centroids) and problem.wanted.earning:
        # One station at a zone's centre serves little of it, so hotspots settle only the number.
        count = site(run.demand, problem, run.found, run.workers).new.size
        problem = (
            replace(problem, wanted=Budget(count, fixed_bays=problem.fixed.places.bays))
            if count
            else problem
        )
    return run, problem, site(run.demand, problem, run.found, run.workers)


def _test_method(run: Run, problem: SitingProblem, placement: Placement) -> Tests:
    """Make the plan again from parts of the trips, and without each constraint."""
    tests = Tests()
    if isinstance(problem.wanted, Budget) or (problem.wanted and not run.is_even):
        setting = run.found.setting if run.found else None
        records = run.trips.counts.weights.records
        seen = min(records, int(run.like.trips.sum())) if run.like else records
        replanner = Replanner(run.demand, problem, setting, placement.new, run.workers)
        tests = replanner.tests(run.split, placement.stations.points, seen)
    if isinstance(problem.wanted, Budget) and placement.new.size:
        without = plans_without(run.demand, problem.rules, problem.wanted, run.workers)
        tests = tests._replace(without=without)
    return tests


def _capacity(run: Run, request: Request, start: Stations) -> Capacity | None:
    """The taxis that want a station, if siting must allow for any station's limit on bays."""
    sizing, wanted = request.measures.sizing, request.wanted
    if not (sizing and isinstance(wanted, Budget)):
        return None
    given = [start.places, *([wanted.candidates] if wanted.candidates else [])]
    has_limit = np.isfinite(sizing.max_bays) or any(np.isfinite(own.bays).any() for own in given)
    if not (has_limit or request.rules.kerbs):
        return None
    return siting_capacity(run.demand, run.trips.counts, sizing, request.rules.walking.walk_m)


def earning_for(run: Run, request: Request) -> Earning | None:
    """What a hotspot must do for a station, or None if the parameters were given."""
    asked = request.clustering
    if not asked.is_searched:
        return None
    return Earning(run.contrast(request.rules.walking.walk_m), asked.max_stations)


def _with_hotspots(run: Run, request: Request, problem: SitingProblem) -> tuple[Run, SitingProblem]:
    """Find the hotspots, and say in the problem whether they must earn their stations.

    Given parameters make a textbook DBSCAN of every trip. Where the product chooses them, routines
    and events are discounted, and a hotspot must earn its station.
    """
    asked, walk_m = request.clustering.in_units(run.unit), problem.rules.walking.walk_m
    run = run.discounted(request.settings) if asked.is_searched else run
    earning = earning_for(run, request)
    judge = judge_for(run.sample.spots, problem, earning)
    brief = not isinstance(problem.wanted, Centroids)
    found = find_hotspots(*run.for_hotspots(), asked, judge, walk_m, run.workers, brief=brief)
    run = run.with_hotspots(within_limit(found))
    if isinstance(problem.wanted, Centroids):
        return run, replace(problem, wanted=problem.wanted._replace(earning=earning))
    return run, problem
