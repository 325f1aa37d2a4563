"""The next-best places for each new station, in case its own site fails.

The places near a station are ranked by the access that the plan would lose if the station moved
there and all the others stayed. That is what its trips lose by falling back on their second-nearest
station, less what any trips then gain from the new place.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from geodbscan._core.arrays import Floats, Ints, run_starts
from geodbscan._core.sphere import Points, chord_to_m, chord_within, distance_m
from geodbscan.demand.sampling import Sample
from geodbscan.evaluation.required_places import RequiredPlaces
from geodbscan.siting.candidates import kerb_candidates
from geodbscan.siting.constraints.rules import Rules
from geodbscan.walking.model import Walking, access_of

_PLACES_PER_STATION = 2
#: Whatever rules out one site is likely to rule out its neighbours, so places are this far apart.
_APART_M = 50.0
#: Sites are tried within this many walks of a station.
_WITHIN_WALKS = 1.5
_COLUMNS = ["row", "lat", "lon", "apart_m", "trips_lost", "access_lost"]
_COLUMNS += ["goal_lost", "goal_error", "counted_lost"]


class _TwoNearest(NamedTuple):
    """By point: its nearest station, and the access from that and from the next. -1 for none."""

    station: Ints
    access: Floats
    second_access: Floats


def next_best(
    sample: Sample,
    trips: int,
    goal: str,
    rules: Rules,
    stations: Points,
    kerb_m: Mapping[int, float],
    candidates: Points | None,
    required: RequiredPlaces | None = None,
) -> pd.DataFrame:
    """Find the best other places near some of the stations.

    Parameters
    ----------
    sample, trips
        An even sample of the demand, and the number of trips that it stands for.
    goal
        "access" or "served": the figure that the plan goes by.
    rules
        They must have kerbs.
    stations
        All those of the plan.
    kerb_m
        The rows of the stations to find places for, and the length of kerb that each needs. A
        place with that much comes before any with less.
    candidates
        The places to choose among, or None for any free kerb.
    required
        The places that must have a station. No move may leave one without.

    Returns
    -------
    Up to two places for each station, best first: the station's `row`, the place's `lat` and `lon`,
    how far they are `apart_m`, and the plan's `trips_lost` and `access_lost` by the move. The
    losses are estimates from the sample, and are negative for a gain. `goal_lost` is the loss in
    the goal's figure from 0 to 1, and `goal_error` its standard error, which is 0 if the sample has
    every trip. `counted_lost` is the same loss among the trips as siting counts them.
    """
    assert rules.kerbs
    walking, spots = rules.walking, sample.spots
    weight = spots.trips / max(spots.trips.sum(), 1)
    within_m = _WITHIN_WALKS * walking.walk_m
    movers = stations.take(np.array(list(kerb_m), int))
    sites = kerb_candidates(rules, movers, within_m) if candidates is None else candidates
    nearest = _two_nearest(walking, stations, spots.points)
    nearby = KDTree(sites.vectors()).query_ball_point(
        movers.vectors(), chord_within(within_m), return_sorted=True
    )
    close_station, close_site, _ = _pairs(walking, stations, sites, max(rules.spacing_m, 1))
    serves = (
        required.in_reach(walking, stations) if required else np.empty((0, stations.size), bool)
    )
    rows = []
    for row, near_sites in zip(kerb_m, nearby, strict=True):
        here = stations.take(np.array([row]))
        # A place must keep the spacing from every station except the one that moves.
        places = sites.take(
            np.setdiff1d(np.array(near_sites, int), close_site[close_station != row])
        )
        places = places.take(distance_m(places, here) >= _APART_M)
        depend_on_it = serves[:, row] & (serves.sum(axis=1) == 1)
        if required and depend_on_it.any():
            in_reach = required.take(depend_on_it).in_reach(walking, places)
            places = places.take(np.flatnonzero(in_reach.all(axis=0)))

        # Only the trips near this station can gain or lose. First it closes...
        local = np.flatnonzero(distance_m(spots.points, here) <= within_m + walking.walk_m)
        now = nearest.access[local]
        closed = np.where(nearest.station[local] == row, nearest.second_access[local], now)
        share_lost = weight[local] @ ((now >= 0) & (closed < 0))
        access_lost = weight[local] @ (now.clip(0) - closed.clip(0))
        # ...and then each place wins some of that back.
        place, point, access = _pairs(walking, places, spots.points.take(local), walking.walk_m)
        pair_weight, gain = weight[local][point], np.maximum(access - closed[point].clip(0), 0)
        share_lost -= np.bincount(place, pair_weight * (closed[point] < 0), places.size)
        access_lost -= np.bincount(place, pair_weight * gain, places.size)

        order = np.lexsort((access_lost, rules.kerbs.room_m(places) < kerb_m[row]))
        is_useful = np.bincount(place, gain, places.size) > 0
        columns = *places, distance_m(places, here), np.rint(share_lost * trips), access_lost
        for pick in _spread_out(places, order[is_useful[order]]):
            moved = closed.copy()
            np.maximum.at(moved, point[place == pick], access[place == pick])
            lost = _goal_lost(sample, local, _value(now, goal) - _value(moved, goal))
            rows.append((row, *(column[pick] for column in columns), *lost))
    return pd.DataFrame(rows, columns=_COLUMNS)


def _value(access: Floats, goal: str) -> Floats:
    """What each trip adds to the goal's figure, given its access or -1 if it is not served."""
    return np.asarray(access.clip(0) if goal == "access" else access >= 0, float)


def _goal_lost(sample: Sample, local: Ints, lost: Floats) -> tuple[float, float, float]:
    """`goal_lost`, `goal_error` and `counted_lost`, from the loss of a trip at each local spot."""
    trips, counted = sample.spots.trips, sample.spots.counted
    total = max(int(trips.sum()), 1)
    error = float(np.sqrt((1 - sample.share) * (trips[local] @ lost**2)))
    return np.dot(trips[local], lost) / total, error / total, np.dot(counted[local], lost) / total


def _spread_out(sites: Points, order: Ints) -> list[int]:
    """The first few sites in this order that are well apart from each other."""
    picks: list[int] = []
    vectors = sites.vectors()
    while len(order) and len(picks) < _PLACES_PER_STATION:
        picks.append(int(order[0]))
        apart_m = chord_to_m(np.linalg.norm(vectors[order] - vectors[order[0]], axis=1))
        order = order[apart_m >= _APART_M]
    return picks


def _pairs(
    walking: Walking, sites: Points, points: Points, limit_m: float
) -> tuple[Ints, Ints, Floats]:
    """Each site with each point within a walk of `limit_m`, and the access that it gives there."""
    blocks: list[tuple[Ints, Ints, Floats]] = [(np.empty(0, int), np.empty(0, int), np.empty(0))]
    for rows, first, point, walk_m in walking.catchments(sites, limit_m).reach(points):
        site = np.repeat(np.arange(rows.start, rows.stop), np.diff(first))
        blocks.append((site, point, access_of(walk_m, walking.walk_m)))
    site, point, access = map(np.concatenate, zip(*blocks, strict=True))
    return site, point, access


def _two_nearest(walking: Walking, stations: Points, points: Points) -> _TwoNearest:
    station, point, access = _pairs(walking, stations, points, walking.walk_m)
    order = np.lexsort((station, -access, point))
    is_first = run_starts(point[order])
    first, second = order[is_first], order[np.roll(is_first, 1) & ~is_first]
    nearest = _TwoNearest(np.full(points.size, -1), *np.full((2, points.size), -1.0))
    nearest.station[point[first]] = station[first]
    nearest.access[point[first]] = access[first]
    nearest.second_access[point[second]] = access[second]
    return nearest
