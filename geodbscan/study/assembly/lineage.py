"""What a plan owes to the plans before it: its station numbers, and their optimism.

Stations do better on the trips that they were chosen from than on others. A base's stations bring
that optimism with them, in proportion to how many of them stay and to the share of this plan's
trips that they were chosen from.
"""

import hashlib
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from geodbscan.errors import Notice, notice
from geodbscan.evaluation.scoring import Figures, score
from geodbscan.plans.history import History
from geodbscan.plans.summary import Lineage
from geodbscan.siting.by_search import BySearch
from geodbscan.siting.problem import Selection
from geodbscan.siting.search_run import SearchSettings
from geodbscan.stations.table import Stations
from geodbscan.study.city import City
from geodbscan.study.city_demand import CityDemand
from geodbscan.study.preparing import Prepared
from geodbscan.validation.overlap import share_seen, trips_sample
from geodbscan.validation.replanning import NO_OPTIMISM, Replanner, Validation

#: With fewer records than this for each station, a plan's optimism is a point or two, or more.
_FEW_RECORDS_A_STATION = 300


class Descent(NamedTuple):
    """What a plan owes to earlier ones.

    Attributes
    ----------
    lineage, chosen_from
        As in its summary.
    optimism
        That of all its stations, on its own trips.
    notices
        A warning, if that may be far too low.
    """

    lineage: Lineage
    chosen_from: str | None
    optimism: Figures
    notices: tuple[Notice, ...] = ()


def trace_lineage(
    city: City,
    prepared: Prepared,
    demand: CityDemand,
    stations: Stations,
    selection: Selection,
    validation: Validation,
    goal: str | None,
) -> Descent:
    """Work out what a plan inherits, and what it will hand on.

    Parameters
    ----------
    city, prepared, demand
        The trips, and what was asked of them.
    stations, selection, validation
        The plan's stations, how they were chosen, and what the tests of that found.
    goal
        That of the plan's own search, if it had one.

    Returns
    -------
    Descent
    """
    start = prepared.request.start
    history = start.history
    notices: tuple[Notice, ...] = ()
    if history:
        inherited = _inherited_optimism(city, history, selection.kept.size)
    else:
        inherited, notices = _optimism_of_copy(city, prepared, demand)
    optimism: Figures = {
        "served_share": validation.optimism["served_share"] + inherited["served_share"],
        "access": validation.optimism["access"] + inherited["access"],
    }
    goal = goal or start.goal
    if history and not selection.decisions:
        lineage = history["lineage"] | {"last_station": stations.last_number, "goal": goal}
        return Descent(lineage, history["chosen_from"], optimism)
    lineage = {
        "id": history["lineage"]["id"] if history else _new_id(start.stations, stations),
        "last_station": stations.last_number,
        "fitted_trips": city.trips.counts.fingerprint,
        "fitted_stations": stations.size,
        "optimism": optimism,
        "goal": goal,
    }
    chosen_from = trips_sample(city.trips.rows) if any(optimism.values()) else None
    return Descent(lineage, chosen_from, optimism, notices)


def _new_id(given: Stations, stations: Stations) -> str | None:
    """A plan that numbered all its stations itself starts a line, named by where they stand."""
    if given.numbers.any():
        return None
    return hashlib.sha256(np.array(stations.points).round(6).tobytes()).hexdigest()[:16]


def _inherited_optimism(city: City, history: History, kept_stations: int) -> Figures:
    lineage, sample = history["lineage"], history["chosen_from"]
    if lineage["fitted_trips"] == city.trips.counts.fingerprint:
        seen = 1.0
    else:
        seen = share_seen(city.trips.rows, sample) if sample else 0.0
    share = seen * min(kept_stations / max(lineage["fitted_stations"], 1), 1)
    return {
        "served_share": share * lineage["optimism"]["served_share"],
        "access": share * lineage["optimism"]["access"],
    }


def _optimism_of_copy(
    city: City, prepared: Prepared, demand: CityDemand
) -> tuple[Figures, tuple[Notice, ...]]:
    """The optimism of a plan's table that has been copied away from the plan.

    If most of its new stations serve exactly the trips that the table says, these are the trips
    of that plan. Its optimism is then measured afresh, as that of a search for as many stations.
    If they do not, these may be other trips or a part of the same, and a warning says so.
    """
    start = prepared.request.start
    if start.trips_served is None or np.isnan(start.trips_served).all():
        return NO_OPTIMISM, ()
    table = start.stations.take(np.arange(len(start.trips_served)))
    served = score(demand.demand, prepared.walks.walking, table.points).by_station * demand.unit
    records = demand.records(city.trips.counts)
    was_chosen = ~table.existing & (start.trips_served > 0)
    if 2 * (served == start.trips_served)[was_chosen].sum() <= was_chosen.sum():
        could_matter = records < _FEW_RECORDS_A_STATION * was_chosen.sum()
        return NO_OPTIMISM, (notice("table_of_unknown_trips"),) if could_matter else ()
    chosen, stands = table.take(was_chosen), table.take(~was_chosen)
    replanner = Replanner(
        demand.demand,
        replace(prepared.problem, constraints=(), start=stands),
        BySearch(SearchSettings(chosen.size, goal=start.goal)),
        Selection(stands, chosen),
        (),
        city.workers,
    )
    return replanner.optimism(table.points, records), ()
