"""What each station adds, what its loss would cost, and which hotspot it stands in."""

import heapq
from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

from geodbscan._core.arrays import Floats, Ints, run_starts, tally
from geodbscan._core.compiled import kernel
from geodbscan._core.sphere import Points
from geodbscan.demand.model import Demand
from geodbscan.demand.sampling import evenly_thinned
from geodbscan.demand.spots import Spots
from geodbscan.stations.table import Stations
from geodbscan.walking.model import FULL_ACCESS, Catchments, Walking, goal_value, is_served
from geodbscan.walking.straight import StraightLine

#: The order of opening is worked out from at most this many pairs of a station and a position
#: within its reach. They are held at once, in about 30 MB.
_MOST_PAIRS = 2_000_000
#: The sample is never thinned to fewer positions than this.
_LEAST_POSITIONS = 100
_STEP = "Measuring coverage"


def _by_site(catchments: Catchments, points: Points) -> Iterator[tuple[int, Ints, Floats]]:
    """Each site that reaches any of the points, with the rows of those points and their walks."""
    for sites, first, point, walk_m in catchments.reach(points):
        for row in np.flatnonzero(np.diff(first)):
            pairs = slice(first[row], first[row + 1])
            yield sites.start + row, point[pairs], walk_m[pairs].astype(float)


def station_offers(
    sample: Spots, walking: Walking, stations: Points, goal: str
) -> tuple[Spots, list[tuple[Ints, Floats]]]:
    """What each station is worth to each trip within its reach.

    Returns
    -------
    sample : Spots
        The sample, thinned if it would make too many pairs to hold.
    offers : list
        By station: the rows of that sample which it reaches, and its `goal_value` to each.
    """
    catchments = walking.catchments(stations, walking.walk_m)
    pairs = catchments.most_pairs(sample.points)
    if pairs > _MOST_PAIRS:
        positions = max(sample.points.size * _MOST_PAIRS // pairs, _LEAST_POSITIONS)
        sample, _ = evenly_thinned(sample, positions)
    offers: list[tuple[Ints, Floats]] = [(np.empty(0, np.int32), np.empty(0))] * stations.size
    for site, reached, walk_m in _by_site(catchments, sample.points):
        offers[site] = reached, goal_value(goal, walk_m, walking.walk_m)
    return sample, offers


def opening_order(
    sample: Spots, walking: Walking, stations: Points, turns: Floats, goal: str
) -> Ints:
    """Order stations so that each adds the most to those that opened before it.

    This is the lazy greedy method. A station's gain can only fall as others open, so the stations
    wait in a queue by the gain that they last had. Only the leader's is worked out again, and it
    opens if it still leads.

    Parameters
    ----------
    sample
        An even sample of the demand, on which the gains are measured.
    turns
        By station, such as its phase. All those with a lower turn open first, whatever they add.
    goal
        What a gain is measured in: "access" or "served".

    Returns
    -------
    The stations' rows, in the order of opening. A tie goes to the earlier row.
    """
    sample, offers = station_offers(sample, walking, stations, goal)
    trips, best = sample.trips.astype(np.int64), np.zeros(sample.points.size)
    order = []
    queue = [(float(turns[site]), -np.inf, site) for site in range(stations.size)]
    heapq.heapify(queue)
    while queue:
        turn, _, site = heapq.heappop(queue)
        reached, value = offers[site]
        entry = turn, -_gain(reached, value, trips, best), site
        if queue and entry > queue[0]:
            heapq.heappush(queue, entry)
        else:
            best[reached] = np.maximum(best[reached], value)
            order.append(site)
    return np.array(order, np.int64)


@kernel
def _gain(reached: Ints, value: Floats, trips: Ints, best: Floats) -> float:
    """What a station would add, if it offers each `reached` point a `value`."""
    total = 0.0
    for i in range(len(reached)):
        total += trips[reached[i]] * max(value[i] - best[reached[i]], 0.0)
    return total


def _gains_in_part(catchments: Catchments, stations: int, limit_m: float, spots: Spots) -> Ints:
    """Three columns of sums over one part of the demand.

    The first two are in the order of opening: the trips and the access that each station adds. The
    last is in the order of the station table: the trips that no other station serves.
    """
    served = is_served(spots.walk_m, limit_m)
    trips = spots.trips[served].astype(np.int64)
    best, in_reach = np.full(len(trips), -1), np.zeros(len(trips), np.int32)
    gains = np.zeros((stations, 3), np.int64)
    for sites, first, point, walk_m in catchments.reach(spots.points.take(served)):
        _open_in_turn(first, point, walk_m, float(limit_m), trips, best, in_reach, gains[sites])
    gains[:, 2] = tally(spots.station[served], trips * (in_reach == 1), stations)
    return gains


@kernel
def _open_in_turn(
    first: Ints,
    point: Ints,
    walk_m: Floats,
    limit_m: float,
    trips: Ints,
    best: Ints,
    in_reach: Ints,
    gains: Ints,
) -> None:
    """Open the stations of one `PairsInReach`, and add each one's trips and access to `gains`.

    Two arrays by point are kept up to date: `best` is its `whole_access`, or -1 while it is
    unserved, and `in_reach` counts the open stations that serve it.
    """
    for site in range(len(gains)):
        served = closeness = 0
        for slot in range(np.uint64(first[site]), np.uint64(first[site + 1])):
            at = np.uint32(point[slot])
            value = int(np.rint(max(1 - walk_m[slot] / limit_m, 0.0) * FULL_ACCESS))
            served += trips[at] * (best[at] < 0)
            closeness += trips[at] * max(value - max(best[at], 0), 0)
            best[at] = max(best[at], value)
            in_reach[at] += 1
        gains[site, 0] += served
        gains[site, 1] += closeness


def measure_coverage(
    demand: Demand, walking: Walking, stations: Stations, order: Ints, trips: int
) -> tuple[pd.DataFrame, Ints]:
    """Measure on every trip how the figures grow as stations open, and what each alone serves.

    Parameters
    ----------
    demand, trips
        Spots that know their nearest `station` and `walk_m`, and the total of their trips.
    order
        The stations' rows, in the order of opening.

    Returns
    -------
    coverage
        A row for each opening: the count of `stations` so far, the number of the `station_added`,
        and the `served` trips, `served_share` and `access` by then.
    only_served
        By row of the station table: the trips that have no other station within a walk.
    """
    catchments = walking.catchments(stations.points.take(order), walking.walk_m)
    gains = np.zeros((stations.size, 3), np.int64)
    measure_part = partial(_gains_in_part, catchments, stations.size, walking.walk_m)
    for part in demand.each(measure_part, _STEP):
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
    rows = [
        (site, walk_m.min(), cores.hotspot[reached[walk_m == walk_m.min()]].min())
        for site, reached, walk_m in _by_site(catchments, cores.points)
    ]
    return np.array(rows, float).reshape(-1, 3)


def hotspots_under(demand: Demand, stations: Points, eps_m: float) -> Ints:
    """Find the hotspot that a trip at each station would join: that of the nearest core trip.

    Parameters
    ----------
    demand
        Spots that know their `hotspot`, and whether they are a `core`.
    eps_m
        DBSCAN's radius.

    Returns
    -------
    By station: the hotspot from 0, or -1 if no core trip is within the radius.
    """
    if not stations.size:
        return np.empty(0, np.int64)
    catchments = StraightLine(eps_m).catchments(stations, eps_m)
    rows = np.concatenate(list(demand.each(partial(_nearest_cores, catchments), _STEP)))
    # Each part gave its own nearest core. Sorted by site, distance and hotspot, the first wins.
    rows = rows[np.lexsort(rows.T[::-1])]
    site, _, hotspot = rows[run_starts(rows[:, 0])].astype(np.int64).T
    under = np.full(stations.size, -1)
    under[site] = hotspot
    return under
