"""Make the station table: let a method choose new stations, and number them."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from geodbscan._core.workers import Workers
from geodbscan.demand.model import Demand
from geodbscan.evaluation.coverage import hotspots_under
from geodbscan.evaluation.scoring import score
from geodbscan.hotspots.choice import FoundHotspots
from geodbscan.siting.problem import Selection, SitingMethod, SitingProblem
from geodbscan.stations.table import Stations

#: How near to a hotspot's trips a station stands in it, where there is no eps: a GPS fix's error.
_IN_HOTSPOT_M = 25.0


class Placement(NamedTuple):
    """The whole station table, and the selection that it was made from."""

    stations: Stations
    selection: Selection


def site(
    demand: Demand,
    problem: SitingProblem,
    method: SitingMethod,
    hotspots: FoundHotspots | None,
    workers: Workers,
) -> Placement:
    """Place the stations.

    Parameters
    ----------
    demand
        The trips, as they count in choosing stations.
    problem, method
        What the stations must fit in with, and how to choose them.
    hotspots
        If there are any, each station is given the one that it stands in.
    workers
        The threads to work on.

    Returns
    -------
    Placement
        Stations keep any number that they had. The rest take the next numbers: new stations before
        existing stands, and the busiest first.
    """
    selection = method.choose(demand, problem, workers)
    stations = selection.new.joined(selection.kept)
    # With a station for every hotspot and no other, station 7 belongs to hotspot 7.
    follows_hotspots = stations.table["hotspot"].notna().all() and not selection.hotspots_left_out
    order = None
    if not (follows_hotspots or stations.numbers.all()):
        points = stations.points
        served = score(demand, problem.walking, points).by_station
        order = np.lexsort((points.lon, points.lat, -served, stations.existing))
    if hotspots:
        stations = _with_hotspots(stations, hotspots)
    return Placement(stations.numbered(order).with_phases_filled(), selection)


def _with_hotspots(stations: Stations, hotspots: FoundHotspots) -> Stations:
    """Fill in the hotspot that each station stands in, where it has none yet."""
    hotspot = stations.table["hotspot"].copy()
    unknown = hotspot.isna().to_numpy()
    if unknown.any():
        eps_m = hotspots.setting.eps_m or _IN_HOTSPOT_M
        under = hotspots_under(hotspots.demand, stations.points.take(unknown), eps_m)
        hotspot[unknown] = pd.arrays.IntegerArray(under + 1, under < 0)
    return stations.changed(hotspot=hotspot)
