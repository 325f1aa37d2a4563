"""What each station adds, what its loss would cost, and which hotspot it stands in."""

import heapq
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from geodbscan._core.arrays import Floats, Ints, run_starts, tally
from geodbscan._core.compiled import lean_kernel
from geodbscan._core.sphere import Points
from geodbscan.demand.model import Demand
from geodbscan.demand.sampling import evenly_thinned
from geodbscan.demand.spots import Spots
from geodbscan.stations.table import Stations
from geodbscan.walking.model import (
    FULL_ACCESS,
    Catchments,
    Walking,
    goal_value,
    is_served,
)
from geodbscan.walking.straight import StraightLine

#: Pairs of a station and a trip to order stations by. They are held at once, in about 30 MB.
_MOST_PAIRS = 2_000_000
_STEP = "Measuring coverage"


def _by_site(catchments: Catchments, points: Points) -> Any:
    """Each site that reaches any of the points, with those points and their walks."""
    for sites, first, point, walk_m in catchments.reach(points):
        for row in np.flatnonzero(np.diff(first)):
            pairs = slice(first[row], first[row + 1])
            yield sites.start + row, point[pairs], walk_m[pairs].astype(float)


def opening_order(
    sample: Spots, walking: Walking, stations: Points, turns: Floats, goal: str
) -> Ints:
    """By their `turns`, and within each turn always the one that adds the most."""
    catchments = walking.catchments(stations, walking.walk_m)
    if (pairs := catchments.most_pairs(sample.points)) > _MOST_PAIRS:
        sample, _ = evenly_thinned(sample, max(sample.points.size * _MOST_PAIRS // pairs, 100))
    offers = {
        site: (at, goal_value(goal, m, walking.walk_m))
        for site, at, m in _by_site(catchments, sample.points)
    }
    nothing, best = (np.empty(0, np.int32), np.empty(0)), np.zeros(sample.points.size)
    trips = sample.trips.astype(np.int64)
    order = []
    # A station's gain only falls as others open, so it is worked out again only when it leads.
    queue = [(float(turns[site]), -np.inf, site) for site in range(stations.size)]
    heapq.heapify(queue)
    while queue:
        turn, _, site = heapq.heappop(queue)
        at, value = offers.get(site, nothing)
        entry = turn, -_gain(at, value, trips, best), site
        if queue and entry > queue[0]:
            heapq.heappush(queue, entry)
        else:
            best[at] = np.maximum(best[at], value)
            order.append(site)
    return np.array(order, np.int64)


@lean_kernel
def _gain(at: Ints, value: Floats, trips: Ints, best: Floats) -> float:
    total = 0.0
    for i in range(len(at)):
        total += trips[at[i]] * max(value[i] - best[at[i]], 0.0)
    return total


def _gains(catchments: Catchments, stations: int, walk_m: float, spots: Spots) -> Ints:
    """Three sums for each station: the trips and the access that it adds as it opens, by its
    turn, and the trips that only it serves, by its row in the table."""
    served = is_served(spots.walk_m, walk_m)
    trips = spots.trips[served].astype(np.int64)
    best, choices = np.full(len(trips), -1), np.zeros(len(trips), np.int32)
    gains = np.zeros((stations, 3), np.int64)
    for sites, first, point, own_m in catchments.reach(spots.points.take(served)):
        _open_in_turn(first, point, own_m, float(walk_m), trips, best, choices, gains[sites])
    gains[:, 2] = tally(spots.station[served], trips * (choices == 1), stations)
    return gains


@lean_kernel
def _open_in_turn(
    first: Ints,
    point: Ints,
    walk_m: Floats,
    limit_m: float,
    trips: Ints,
    best: Ints,
    choices: Ints,
    gains: Ints,
) -> None:
    """Add to each station's `gains`, and keep each point's `best` value and number of `choices`.

    A walk's value is its `whole_access`.
    """
    for site in range(len(gains)):
        served = closeness = 0
        for slot in range(np.uint64(first[site]), np.uint64(first[site + 1])):
            at = np.uint32(point[slot])
            value = int(np.rint(max(1 - walk_m[slot] / limit_m, 0.0) * FULL_ACCESS))
            served += trips[at] * (best[at] < 0)
            closeness += trips[at] * max(value - max(best[at], 0), 0)
            best[at] = max(best[at], value)
            choices[at] += 1
        gains[site, 0] += served
        gains[site, 1] += closeness


def measure_coverage(
    demand: Demand, walking: Walking, stations: Stations, order: Ints, trips: int
) -> tuple[pd.DataFrame, Ints]:
    """The figures as stations open in this order, and each one's trips with no other in reach."""
    catchments = walking.catchments(stations.points.take(order), walking.walk_m)
    gains = np.zeros((stations.size, 3), np.int64)
    for part in demand.each(partial(_gains, catchments, stations.size, walking.walk_m), _STEP):
        gains += part
    served = np.cumsum(gains[:, 0])
    coverage = pd.DataFrame(
        {
            "stations": np.arange(1, stations.size + 1),
            "station_added": stations.numbers[order],
            "served": served,
            "served_share": served / trips,
            "access": np.cumsum(gains[:, 1]) / FULL_ACCESS / trips,
        }
    )
    return coverage, gains[:, 2]


def _nearest_cores(catchments: Catchments, spots: Spots) -> Floats:
    """A row for each site with a core in reach: the site, the distance, and that core's hotspot."""
    cores = spots.take(spots.core)
    found = [
        (site, walk_m.min(), cores.hotspot[at[walk_m == walk_m.min()]].min())
        for site, at, walk_m in _by_site(catchments, cores.points)
    ]
    return np.array(found, float).reshape(-1, 3)


def hotspots_under(demand: Demand, stations: Points, eps_m: float) -> Ints:
    """The hotspot that a trip at each station would join, or -1."""
    if not stations.size:
        return np.empty(0, np.int64)
    catchments = StraightLine(eps_m).catchments(stations, eps_m)
    found = np.concatenate(list(demand.each(partial(_nearest_cores, catchments), _STEP)))
    found = found[np.lexsort(found.T[::-1])]
    site, _, hotspot = found[run_starts(found[:, 0])].astype(np.int64).T
    under = np.full(stations.size, -1)
    under[site] = hotspot
    return under
