"""First answers, for a map that follows the hand. Each leaves out the slow stages of the whole.

A sketch's figures are exact for its own hotspots or stations. Only a search may yet find others.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from geodbscan.evaluation.coverage import measure_coverage, opening_order
from geodbscan.evaluation.overview import Dots, sum_dots
from geodbscan.evaluation.scoring import Score, assign, assign_earlier
from geodbscan.siting.search_run import TRIAL
from geodbscan.siting.site import site
from geodbscan.stations.table import Stations
from geodbscan.study import choosing
from geodbscan.study.city import City
from geodbscan.study.city_demand import CityDemand
from geodbscan.study.hotspots_in_time import load_for_hotspots
from geodbscan.study.planning import load
from geodbscan.study.preparing import Prepared
from geodbscan.study.request import PlanRequest


class HotspotSketch(NamedTuple):
    """Hotspots before they are outlined, named or followed through time.

    Attributes
    ----------
    eps_m, min_samples
        Their parameters. HDBSCAN has no eps.
    hotspots
        The `hotspot`, `lat`, `lon` and `trips` of each.
    dots, walk_m
        The trips for a map, and the walking distance, which sets that map's margin.
    """

    eps_m: float | None
    min_samples: int
    hotspots: pd.DataFrame
    dots: Dots
    walk_m: float


class PlanSketch(NamedTuple):
    """Stations and whom they serve, before they are named, sized or tested.

    Attributes
    ----------
    stations, score
        The stations, and their score on all the trips.
    dots, walk_m
        The trips for a map, and the walking distance. Made-up positions are not to be drawn.
    has_today, is_estimate
        Whether there are stands today, and whether the trips' positions were made up.
    may_improve
        Whether the stations came from a short search, so that the whole one may choose others.
    """

    stations: Stations
    score: Score
    dots: Dots
    walk_m: float
    has_today: bool
    is_estimate: bool
    may_improve: bool


def sketch_hotspots(city: City, request: PlanRequest) -> HotspotSketch | None:
    """Cluster the trips as `study_hotspots` does. None if they are known only by area."""
    prepared, demand = load_for_hotspots(city, request)
    if demand.areas:
        return None
    demand, found = choosing.in_trips(demand, choosing.cluster(city, prepared, demand), request)
    assert found is not None, "they are always sought where positions are exact"
    centres, walk_m = found.hotspots.centres, request.settings["walk_m"]
    numbers = np.arange(1, centres.size + 1)
    table = pd.DataFrame({"hotspot": numbers, **centres._asdict(), "trips": found.hotspots.trips})
    dots = sum_dots(demand.demand, walk_m, demand.sample.spots)
    return HotspotSketch(*found.setting, table, dots, walk_m)


def sketch_plan(city: City, request: PlanRequest) -> PlanSketch:
    """Place the stations as `make_plan` does, but with a short search, and score them."""
    prepared, demand = load(city, request)
    stations = _site_quickly(city, prepared, demand)
    walking, trips = prepared.walks.walking, demand.in_trips().demand
    if prepared.today.size:
        trips = assign_earlier(trips, walking, prepared.today.points)[1]
    score, trips = assign(trips, walking, stations.points)
    return PlanSketch(
        stations,
        score,
        sum_dots(trips, walking.walk_m, demand.sample.spots),
        walking.walk_m,
        has_today=bool(prepared.today.size),
        is_estimate=demand.estimated is not None,
        may_improve=request.search is not None or demand.is_even,
    )


def served_curve(city: City, request: PlanRequest) -> list[float]:
    """About what share is served with no new station, with one, and so on up to the number asked.

    One short search sites them all beside the request's stands, and they are opened in their best
    order. A search for any one number does a little better. The curve ends early where no further
    station would serve anyone.
    """
    assert request.search, "the request asks for a number of stations"
    given = request.start.stations
    start = request.start._replace(stations=given.take(given.existing), placed=())
    prepared, demand = load(city, replace(request, start=start))
    stations = _site_quickly(city, prepared, demand)
    served_shares = _served_in_turn(demand, prepared, stations, request.search.goal)
    curve = np.append(0.0, served_shares)[int(stations.existing.sum()) :]
    return list(curve[: curve.argmax() + 1].tolist())


def _site_quickly(city: City, prepared: Prepared, demand: CityDemand) -> Stations:
    request = prepared.request
    if request.search:
        request = replace(request, search=request.search._replace(effort=TRIAL))
        prepared = prepared._replace(request=request)
    hotspots = choosing.cluster(city, prepared, demand) if request.is_at_hotspots else None
    if request.search or hotspots:
        demand = choosing.demand_to_choose_on(city, request, demand)
    method = choosing.siting_method(city, prepared, demand, hotspots)
    return site(demand.demand, prepared.problem, method, None, city.workers).stations


def _served_in_turn(
    demand: CityDemand, prepared: Prepared, stations: Stations, goal: str
) -> pd.Series:
    """The served share after each opening, with the stands first."""
    walking, turns = prepared.walks.walking, (~stations.existing).astype(float)
    score, trips = assign(demand.demand, walking, stations.points)
    order = opening_order(demand.sample.spots, walking, stations.points, turns, goal)
    return measure_coverage(trips, walking, stations, order, score.trips)[0]["served_share"]
