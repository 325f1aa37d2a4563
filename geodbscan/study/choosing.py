"""Find a plan's hotspots, and settle the method by which its new stations are chosen."""

from dataclasses import replace
from typing import Any

import numpy as np

from geodbscan.hotspots import choice
from geodbscan.hotspots.choice import ClusterParameters, FoundHotspots, find_hotspots, within_limit
from geodbscan.hotspots.outlines import outline_hotspots
from geodbscan.plans.history import HOTSPOT_OPTIONS
from geodbscan.siting.by_search import BySearch
from geodbscan.siting.centroids import AtHotspots, CentroidSettings
from geodbscan.siting.constraints.rules import Rules
from geodbscan.siting.problem import SitingMethod
from geodbscan.siting.screening import CentroidJudge, Screening
from geodbscan.siting.search_run import SearchSettings, allowed_pickups
from geodbscan.study.city import City
from geodbscan.study.city_demand import CityDemand
from geodbscan.study.preparing import Prepared
from geodbscan.study.request import PlanRequest
from geodbscan.walking.straight import StraightLine

#: Outlines are drawn around cells a quarter of eps wide, and no finer than a GPS fix's error.
_LEAST_OUTLINE_CELL_M = 10.0
#: HDBSCAN has no eps to go by.
_HDBSCAN_OUTLINE_CELL_M = 15.0


def demand_to_choose_on(city: City, request: PlanRequest, demand: CityDemand) -> CityDemand:
    """Where the product chooses sites or parameters, routines and events are discounted."""
    is_chosen = request.search is not None or request.clustering.is_searched
    return city.discounted(demand, request.settings) if is_chosen else demand


def screening_for(city: City, request: PlanRequest, demand: CityDemand) -> Screening | None:
    """What a hotspot must pass to get a station. Where parameters are given, each gets one."""
    if not request.clustering.is_searched:
        return None
    walk_m = request.settings["walk_m"]
    test = city.memory.recall(
        "significance",
        [demand, walk_m],
        lambda: demand.significance_test(city.trips.counts, walk_m),
    )
    return Screening(test, request.clustering.max_stations)


def cluster(city: City, prepared: Prepared, demand: CityDemand) -> FoundHotspots | None:
    """Find the hotspots, or recall them.

    Given parameters make a textbook DBSCAN of every trip. Where the product chooses them, it
    seeks those whose stations would do best, with routines and events discounted.

    Parameters
    ----------
    city, prepared
        The trips, and what is asked of them.
    demand
        The city's demand, with every trip counted.

    Returns
    -------
    FoundHotspots or None
        None where the trips are known only by area, unless hotspots are to be the stations.
    """
    request, walk_m = prepared.request, prepared.walks.walking.walk_m
    if demand.estimated and not request.is_at_hotspots:
        return None
    if request.clustering.is_searched:
        demand = city.discounted(demand, request.settings)
    of_base = _parameters_of_base(city, request, demand.unit)
    if of_base:
        return _hotspots_at(city, demand, *of_base)
    # The rules bear on the choice of parameters only where the hotspots are to be the stations.
    rules = Rules(StraightLine(walk_m))
    made_from = [demand, walk_m, *vars(request.clustering).values()]
    if request.is_at_hotspots:
        rules = prepared.problem.rules()
        made_from += [*_behind_rules(prepared), np.array(rules.fixed).tobytes()]

    def find() -> FoundHotspots:
        judge = CentroidJudge(demand.sample.spots, rules, screening_for(city, request, demand))
        asked = request.clustering.in_units(demand.unit)
        brief = not request.is_at_hotspots
        found = find_hotspots(*demand.to_cluster(), asked, judge, walk_m, city.workers, brief=brief)
        return within_limit(found)._replace(demand=demand.labelled(found.demand))

    found = city.memory.recall("hotspots", made_from, find)
    # A plan that starts from this one will ask for the same by their parameters.
    city.memory.recall("hotspots at", [demand, *found.setting, found.reason], lambda: found)
    return found


def _parameters_of_base(
    city: City, request: PlanRequest, unit: int
) -> tuple[ClusterParameters, str] | None:
    """A base plan's parameters and its reason for them, if its trips and options are this one's."""
    history, counts = request.start.history, city.trips.counts
    if request.is_at_hotspots or history is None or history["hotspots"] is None:
        return None
    has_same_trips = history["totals"][:2] == [counts.rows_read, counts.trips]
    if not has_same_trips or history["hotspots_asked"] != request.settings.values(HOTSPOT_OPTIONS):
        return None
    eps_m, min_samples, reason = history["hotspots"]
    return ClusterParameters(eps_m, -(-min_samples // unit)), reason


def _hotspots_at(
    city: City, demand: CityDemand, parameters: ClusterParameters, reason: str
) -> FoundHotspots:
    return city.memory.recall(
        "hotspots at",
        [demand, *parameters, reason],
        lambda: FoundHotspots(parameters, reason, *choice.cluster(demand.demand, parameters)),
    )


def _behind_rules(prepared: Prepared) -> list[Any]:
    """What a plan's rules and the weights of its trips are made from."""
    keywords = [constraint.keyword for constraint in prepared.problem.constraints]
    values = prepared.request.settings.values(keywords)
    return [prepared.walks, prepared.request.districts, keywords, *values]


def siting_method(
    city: City, prepared: Prepared, demand: CityDemand, hotspots: FoundHotspots | None
) -> SitingMethod:
    """The way to choose new stations that a request asks for.

    Parameters
    ----------
    city, prepared
        The trips, and what is asked of them.
    demand, hotspots
        What `demand_to_choose_on` and `cluster` gave.

    Returns
    -------
    SitingMethod
        By search, at the hotspots, or the plain one that adds no station.
    """
    request = prepared.request
    if request.search:
        return _by_search(city, prepared, demand, request.search)
    if not request.is_at_hotspots:
        return SitingMethod()
    assert hotspots is not None, "they are always sought where they are to be the stations"
    settings = CentroidSettings(
        at_pickup=request.settings["site"] == "pickup",
        min_served=-(-request.settings["min_served"] // demand.unit),
        screening=screening_for(city, request, demand),
    )
    method = AtHotspots(hotspots, settings, is_testable=not demand.is_even)
    if not (demand.is_even and settings.screening):
        return method
    # One station at an area's centre serves little of it, so the hotspots settle only the number.
    count = method.choose(demand.demand, prepared.problem, city.workers).new.size
    return _by_search(city, prepared, demand, SearchSettings(count)) if count else method


def _by_search(
    city: City, prepared: Prepared, demand: CityDemand, settings: SearchSettings
) -> BySearch:
    if not settings.needs_pickups:
        return BySearch(settings)
    pickups = city.memory.recall(
        "candidates",
        [demand, *_behind_rules(prepared)],
        lambda: allowed_pickups(demand.demand, prepared.problem),
    )
    return BySearch(settings, pickups)


def outline_cell_m(setting: ClusterParameters) -> float:
    """The side of the cells that hotspots with these parameters are outlined on."""
    eps_m = setting.eps_m
    return max(eps_m / 4, _LEAST_OUTLINE_CELL_M) if eps_m else _HDBSCAN_OUTLINE_CELL_M


def with_outlines(city: City, found: FoundHotspots) -> FoundHotspots:
    """The hotspots with their shapes, which only a plan needs."""

    def outline() -> FoundHotspots:
        centres, cell_m = found.hotspots.centres, outline_cell_m(found.setting)
        outlines = outline_hotspots(found.demand, centres, cell_m, city.workers)
        return found._replace(outlines=outlines)

    return city.memory.recall("outlines", [found], outline)


def in_trips(
    demand: CityDemand, found: FoundHotspots | None, request: PlanRequest
) -> tuple[CityDemand, FoundHotspots | None]:
    """The demand with each spot's hotspot, and those hotspots, both counted in trips again."""
    if found is None:
        return demand.in_trips(), None
    labelled = replace(demand, demand=found.demand).in_trips()
    if demand.unit == 1:
        return labelled, found
    min_samples = request.clustering.min_samples or found.setting.min_samples * demand.unit
    return labelled, found._replace(
        setting=found.setting._replace(min_samples=min_samples),
        hotspots=found.hotspots.times(demand.unit),
        demand=labelled.demand,
    )
