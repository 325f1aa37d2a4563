"""Make the station table: add new stations to the fixed ones, and number them."""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from geodbscan._core.sphere import Points, distance_m
from geodbscan._core.workers import Workers
from geodbscan.demand.model import Demand
from geodbscan.evaluation.coverage import hotspots_under
from geodbscan.evaluation.scoring import score
from geodbscan.hotspots.choice import FoundHotspots
from geodbscan.inputs.geography.places import Places
from geodbscan.siting.by_search import Sited, site_stations, stated_bound
from geodbscan.siting.centroids import place_centroids
from geodbscan.siting.problem import Budget, Centroids, SitingProblem
from geodbscan.siting.screening import CAPPED
from geodbscan.stations.table import NO_STATIONS, Stations

#: How near to a hotspot's trips a station stands in it, where there is no eps: a GPS fix's error.
_IN_HOTSPOT_M = 25.0


@dataclass(frozen=True)
class Placement:
    """The station table, and what was learnt in making it."""

    stations: Stations
    #: Where those of them stand that the problem gave, and did not ask for.
    fixed: Points
    new: Points
    #: The candidates and the bound, where stations were sited by search.
    sited: Sited | None = None
    #: How many hotspots got no station, by the reason in words.
    left_out: dict[str, int] = field(default_factory=dict)
    #: Where hotspots had to earn their stations: whether the cap ended the list.
    is_capped: bool | None = None
    #: The stands that were closed, if any could be.
    closed: Stations | None = None


def site(
    demand: Demand, problem: SitingProblem, found: FoundHotspots | None, workers: Workers
) -> Placement:
    """Solve the problem. `found` holds the demand's hotspots, and centroids need it."""
    rules, wanted, fixed = problem.rules, problem.wanted, problem.fixed
    new, sited, is_capped = NO_STATIONS, None, None
    left_out: dict[str, int] = {}
    closed = None
    if isinstance(wanted, Budget):
        sited = site_stations(demand, rules, wanted, workers)
        sited = replace(sited, upper_bound=stated_bound(demand, rules, wanted, sited))
        before = int(
            fixed.table["phase"].fillna(0).to_numpy().max(initial=0)
        )  # A base's come first.
        phases = sited.phases + before + 1 if wanted.earlier or before else None
        new = Stations.at(sited.candidates.take(sited.chosen), phase=phases)
        new = _with_hotspots(demand, new, found)
        if problem.movable.size:
            fixed = fixed.joined(problem.movable.take(sited.kept))
            closed = problem.movable.take(np.setdiff1d(np.arange(problem.movable.size), sited.kept))
    elif isinstance(wanted, Centroids) and found:
        centres = found.hotspots.centres
        points, hotspot, left_out = place_centroids(demand, found.hotspots, rules, wanted)
        is_capped = found.is_capped or CAPPED in left_out if wanted.earning else None
        moved_m = distance_m(points, centres.take(hotspot))
        new = Stations.at(Places.unnamed(points), hotspot=hotspot + 1, moved_m=moved_m)
    stations = new.joined(_with_hotspots(demand, fixed, found))
    order = None  # With nothing but centroids, station 7 belongs to hotspot 7.
    if (sited or fixed.size or left_out) and not stations.numbers.all():
        points = stations.points
        served = score(demand, rules.walking, points).by_station
        order = np.lexsort((points.lon, points.lat, -served))
    numbered = stations.numbered(order)
    return Placement(numbered, fixed.points, new.points, sited, left_out, is_capped, closed)


def _with_hotspots(demand: Demand, stations: Stations, found: FoundHotspots | None) -> Stations:
    """Fill in the hotspot that each station stands in, where it has none yet."""
    hotspot = stations.table["hotspot"].copy()
    unknown = hotspot.isna().to_numpy()
    if found and unknown.any():
        eps_m = found.setting.eps_m or _IN_HOTSPOT_M
        under = hotspots_under(demand, stations.points.take(unknown), eps_m)
        hotspot[unknown] = pd.arrays.IntegerArray(under + 1, under < 0)
    return stations.changed(hotspot=hotspot)
