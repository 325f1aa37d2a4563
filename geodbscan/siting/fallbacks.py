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
from geodbscan._core.compiled import kernel
from geodbscan._core.sphere import Points, chord_to_m, chord_within, distance_m
from geodbscan._core.workers import slices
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
#: The paths of this many sites are held at once, which bounds the memory under a long walk.
_SITES_AT_ONCE = 2000
_COLUMNS = ["row", "lat", "lon", "apart_m", "trips_lost", "access_lost"]
_COLUMNS += ["goal_lost", "goal_error", "counted_lost"]


class _TwoNearest(NamedTuple):
    """By point: its nearest station, and the access from that and from the next. -1 for none."""

    station: Ints
    access: Floats
    second_access: Floats

    def without(self, station: int) -> Floats:
        """Each point's access once this station has closed."""
        return np.where(self.station == station, self.second_access, self.access)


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
    rows = np.array(list(kerb_m), int)
    movers, within_m = stations.take(rows), _WITHIN_WALKS * walking.walk_m
    sites = kerb_candidates(rules, movers, within_m) if candidates is None else candidates
    nearest = _two_nearest(walking, stations, spots.points)
    allowed = _allowed_sites(rules, stations, rows, sites, required)
    weight = spots.trips / max(spots.trips.sum(), 1)
    moves = _weigh_moves(walking, spots.points, weight, nearest, rows, sites, allowed)
    room_m = rules.kerbs.room_m(sites)

    picks = []
    for mover, own in moves[moves["access_won"] > 0].groupby("row", sort=False):
        site = own["site"].to_numpy()
        order = np.lexsort((own["access_lost"], room_m[site] < kerb_m[mover]))
        picks += own.index[_spread_out(sites.take(site), order)].tolist()
    table = moves.loc[picks].reset_index(drop=True)
    places = sites.take(table["site"].to_numpy())
    table["lat"], table["lon"] = places
    table["apart_m"] = distance_m(places, stations.take(table["row"].to_numpy()))
    table["trips_lost"] = np.rint(table["share_lost"] * trips)

    losses = np.empty((len(table), 3))
    place, point, access = _pairs(walking, places, spots.points, walking.walk_m)
    for pick, row in enumerate(table["row"]):
        moved, is_own = nearest.without(row), place == pick
        np.maximum.at(moved, point[is_own], access[is_own])
        losses[pick] = _goal_lost(sample, _value(nearest.access, goal) - _value(moved, goal))
    table[["goal_lost", "goal_error", "counted_lost"]] = losses
    return table[_COLUMNS]


def _allowed_sites(
    rules: Rules, stations: Points, rows: Ints, sites: Points, required: RequiredPlaces | None
) -> list[Ints]:
    """For each of these rows of the stations, the sites that it may move to, in rising order."""
    walking = rules.walking
    tree, chord = KDTree(sites.vectors()), chord_within(_WITHIN_WALKS * walking.walk_m)
    close_station, close_site, _ = _pairs(walking, stations, sites, max(rules.spacing_m, 1))
    serves = (
        required.in_reach(walking, stations) if required else np.empty((0, stations.size), bool)
    )
    allowed = []
    for row in rows:
        here = stations.take(np.array([row]))
        near = np.array(tree.query_ball_point(here.vectors()[0], chord), int)
        # A place must keep the spacing from every station except the one that moves.
        near = np.setdiff1d(near, close_site[close_station != row])
        near = near[distance_m(sites.take(near), here) >= _APART_M]
        depend_on_it = serves[:, row] & (serves.sum(axis=1) == 1)
        if required and depend_on_it.any():
            near = near[required.take(depend_on_it).in_reach(walking, sites.take(near)).all(axis=0)]
        allowed.append(near)
    return allowed


def _weigh_moves(
    walking: Walking,
    points: Points,
    weight: Floats,
    nearest: _TwoNearest,
    rows: Ints,
    sites: Points,
    allowed: list[Ints],
) -> pd.DataFrame:
    """Work out what the plan loses by each move of a station to one of its `allowed` sites.

    Neighbouring stations share most of their sites. So each site's trips are listed only once, a
    few sites at a time, and are summed for all the stations that may move there.

    Returns
    -------
    DataFrame
        For each move: the station's `row`, the `site`, the `share_lost` and `access_lost` in all,
        and the `access_won` back at the site once the station has closed.
    """
    row = np.repeat(rows, [len(near) for near in allowed])
    site = np.concatenate([np.empty(0, int), *allowed])
    by_site = np.argsort(site, kind="stable")
    wanted, first_move = np.unique(site[by_site], return_index=True)
    first_move = np.append(first_move, len(site))
    stations = max(rows.max(initial=0), nearest.station.max(initial=0)) + 1
    won = np.zeros((len(site), 2))
    for some in slices(len(wanted), _SITES_AT_ONCE):
        catchments = walking.catchments(sites.take(wanted[some]), walking.walk_m)
        for block, first, point, walk_m in catchments.reach(points):
            pairs = first, point, access_of(walk_m, walking.walk_m)
            moves = first_move[some.start + block.start :], by_site, row
            _add_winnings(pairs, weight, nearest, moves, np.empty((stations + 1, 2)), won)

    is_served = nearest.station >= 0
    owner, weight = nearest.station[is_served], weight[is_served]
    access, second_access = nearest.access[is_served], nearest.second_access[is_served]
    share_lost = np.bincount(owner, weight * (second_access < 0), stations)
    access_lost = np.bincount(owner, weight * (access - second_access.clip(0)), stations)
    return pd.DataFrame(
        {
            "row": row,
            "site": site,
            "share_lost": share_lost[row] - won[:, 0],
            "access_lost": access_lost[row] - won[:, 1],
            "access_won": won[:, 1],
        }
    )


@kernel
def _add_winnings(
    pairs: tuple[Ints, Ints, Floats],
    weight: Floats,
    nearest: _TwoNearest,
    moves: tuple[Ints, Ints, Ints],
    more_if_closed: Floats,
    won: Floats,
) -> None:
    """Write into `won` the served share and the access that each move wins at its new site.

    `pairs` are some sites' `first` and `point` as in `PairsInReach`, and the access of each pair.
    `moves` says where each of those sites starts in a list of moves, and then gives that list and
    each move's station. `more_if_closed` is working space by station, with a last row for none.
    """
    first, point, access = pairs
    first_move, move, station_of_move = moves
    for site in range(len(first) - 1):
        share_won = access_won = 0.0  # These are won whichever station moves.
        more_if_closed[:] = 0
        for slot in range(first[site], first[site + 1]):
            i = np.uint32(point[slot])
            now, closed = nearest.access[i], nearest.second_access[i]
            gain = max(access[slot] - max(now, 0), 0)
            share_won += weight[i] * (now < 0)
            access_won += weight[i] * gain
            owner = nearest.station[i]
            more_if_closed[owner, 0] += weight[i] * (closed < 0)
            more_if_closed[owner, 1] += weight[i] * (max(access[slot] - max(closed, 0), 0) - gain)
        for one in move[first_move[site] : first_move[site + 1]]:
            won[one, 0] = share_won + more_if_closed[station_of_move[one], 0]
            won[one, 1] = access_won + more_if_closed[station_of_move[one], 1]


def _value(access: Floats, goal: str) -> Floats:
    """What each trip adds to the goal's figure, given its access or -1 if it is not served."""
    return np.asarray(access.clip(0) if goal == "access" else access >= 0, float)


def _goal_lost(sample: Sample, lost: Floats) -> tuple[float, float, float]:
    """`goal_lost`, `goal_error` and `counted_lost`, from the loss of a trip at each spot."""
    trips, counted = sample.spots.trips, sample.spots.counted
    total = max(int(trips.sum()), 1)
    error = float(np.sqrt((1 - sample.share) * (trips @ lost**2)))
    return np.dot(trips, lost) / total, error / total, np.dot(counted, lost) / total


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
