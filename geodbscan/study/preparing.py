"""Check a request against the trips, make its edits, and state the problem that siting solves."""

from typing import NamedTuple

import numpy as np

from geodbscan._core.sphere import Points
from geodbscan.demand.nearness import Nearness
from geodbscan.errors import InputError, Notice, notice
from geodbscan.notices import full_text
from geodbscan.options.declared import OPTIONS
from geodbscan.options.settings import BASE_FOLDER
from geodbscan.siting.by_hand import held_to_rules
from geodbscan.siting.constraints.constraint import PlanInputs
from geodbscan.siting.problem import SitingProblem
from geodbscan.stations.edits import Placed, apply_edits, refuse_far_stations
from geodbscan.stations.table import Stations
from geodbscan.study.city_demand import CityDemand
from geodbscan.study.request import PlanRequest
from geodbscan.study.walks import Walks
from geodbscan.trips.counts import TripCounts
from geodbscan.trips.loading import Trips
from geodbscan.trips.times.time_covered import LEAST_HOURS_SEEN

#: The kinds of warning that say why trips have no dates or no hours.
_WHY_NO_TIMES = ("times_in_doubt", "no_clear_time_column", "no_times_to_convert")


class Prepared(NamedTuple):
    """A request, set on the ground.

    Attributes
    ----------
    request, walks
        What was asked, and how walks are measured.
    problem
        The stations to start from, with the edits made, and the constraints.
    today
        The stands as they are.
    notices
        Warnings about the stations that the plan starts from.
    """

    request: PlanRequest
    walks: Walks
    problem: SitingProblem
    today: Stations
    notices: list[Notice]


def refuse_unfit_trips(request: PlanRequest, trips: Trips) -> None:
    """Raise an InputError if the trips' times cannot support what was asked."""
    counts = trips.counts
    timed_trips = min(counts.trips_with_hour, counts.by_date.sum())
    if request.sizing and 2 * timed_trips < counts.trips:
        causes = [one for one in trips.origin.warnings if one["kind"] in _WHY_NO_TIMES]
        advice = full_text(causes[0]) if causes else "Name their column with --time."
        raise InputError(
            f"--dwell needs the date and hour of the trips, and most have none. {advice}"
        )
    if request.search and (request.search.close or request.search.relocate):
        _refuse_closing_on_few_hours(counts)


def _refuse_closing_on_few_hours(counts: TripCounts) -> None:
    """A stand that is quiet in the hours that the trips cover may be the busiest in the others."""
    seen, chosen = counts.hours_seen, counts.covered.chosen_hours
    if seen and len(chosen - seen) > 24 - LEAST_HOURS_SEEN:
        asked = "day's 24 hours" if len(chosen) == 24 else f"{len(chosen)} hours that you chose"
        raise InputError(
            f"The trips cover only {len(seen)} of the {asked}, which is too few to say which "
            "stands to close or move: a stand may be busy in the others. Give trips from whole "
            "days. If these are the only hours that matter, name them with --hours."
        )


def prepare(request: PlanRequest, walks: Walks, demand: CityDemand, counts: TripCounts) -> Prepared:
    """Check the request's files and constraints against the trips, and make its edits.

    Parameters
    ----------
    request, walks
        What was asked, and how walks are measured.
    demand, counts
        The trips, and their totals.

    Returns
    -------
    Prepared

    Raises
    ------
    InputError
        If a file is for another place, or an edit cannot be meant.
    """
    start = request.start
    if request.settings["osm_stands"]:
        start = start.with_stands(walks.mapped_stands())
    refuse_other_places(request, walks, demand)
    stations, placed = apply_edits(start.stations, start.placed, request.edits)

    given_bays = stations.places.bays
    if request.search and request.search.candidates:
        given_bays = np.append(given_bays, request.search.candidates.bays)
    no_rules = SitingProblem(walks.walking, walks.kerbs).rules()
    inputs = PlanInputs(demand.demand, demand.sample.spots, counts, no_rules, given_bays)
    checked = (constraint.for_trips(inputs) for constraint in request.constraints)
    constraints = tuple(constraint for constraint in checked if constraint is not None)

    refuse_far_stations(demand.demand, stations, placed == Placed.BY_HAND)
    rules = SitingProblem(walks.walking, walks.kerbs, constraints).rules()
    stations, about_rules = held_to_rules(stations, placed, rules)
    notices = [*request.notices, *about_rules]
    if start.history and request.settings.has(BASE_FOLDER):
        trips_shown = start.history["totals"][1]
        if trips_shown != counts.trips:
            notices.append(notice("not_the_pages_trips", shown=trips_shown, trips=counts.trips))
    unused = [OPTIONS[name].flag for name in ("zones", "like") if request.settings.has(name)]
    if unused and not demand.estimated:
        notices.append(notice("options_for_areas_unused", flags=unused))
    problem = SitingProblem(walks.walking, walks.kerbs, constraints, stations)
    return Prepared(request, walks, problem, start.today, notices)


def refuse_other_places(request: PlanRequest, walks: Walks, demand: CityDemand) -> None:
    """Raise an InputError that names the option, if its file has nothing to do with the trips."""
    required: dict[str, Nearness] = {}
    if walks.kerbs:
        required["streets"] = Nearness(walks.walking.covers, "near any street")
    if request.landmarks is not None:
        required["landmarks"] = Nearness.to_any(Points.of(request.landmarks), "a landmark")
    if request.districts:
        required["districts"] = Nearness(request.districts.polygons.hold, "in any district")
    if request.settings.has("existing") and request.start.today.size:
        required["existing"] = Nearness.to_any(request.start.today.points, "a stand")
    if request.search and request.search.candidates:
        required["candidates"] = Nearness.to_any(request.search.candidates.points, "a candidate")
    files = request.settings.record()
    for name, nearness in required.items():
        nearness.require(demand.demand, demand.sample.spots, files[name], OPTIONS[name].flag)
