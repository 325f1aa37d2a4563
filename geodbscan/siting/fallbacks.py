"""The next-best places for each new station, in case its own site fails."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from geodbscan._core.arrays import Floats, Ints, run_starts
from geodbscan._core.sphere import Points, chord_to_m, chord_within, distance_m
from geodbscan.demand.spots import Spots
from geodbscan.siting.candidates import kerb_candidates
from geodbscan.siting.constraints.rules import Rules
from geodbscan.walking.model import Walking, access_of

_WANTED = 2
#: What rules out one site is likely to rule out any that is nearer to it than this.
_APART_M = 50.0
#: Sites are tried within this many walks of a station.
_WITHIN_WALKS = 1.5


def next_best(
    sample: Spots,
    trips: int,
    rules: Rules,
    stations: Points,
    kerb_m: Mapping[int, float],
    candidates: Points | None,
) -> pd.DataFrame:
    """The best other places near some of the stations, best first.

    `kerb_m` has the rows of those stations, and the kerb that each needs. A place with that much
    comes before any with less. The places are `candidates`, or any free kerb if that is None.

    Returns `row`, `lat`, `lon`, `apart_m`, and the `trips_lost` and `access_lost` by moving there.
    Those are measured on a sample of so many `trips`, and are negative for a gain.
    """
    assert rules.kerbs
    walking, weight = rules.walking, sample.trips / max(sample.trips.sum(), 1)
    within_m, new = _WITHIN_WALKS * walking.walk_m, stations.take(np.array([*kerb_m], int))
    sites = kerb_candidates(rules, new, within_m) if candidates is None else candidates
    owner, best, second = _two_best(walking, stations, sample.points)
    nearby = KDTree(sites.vectors()).query_ball_point(
        new.vectors(), chord_within(within_m), return_sorted=True
    )
    # The stations that each site is too close to. One is no objection if it is the one to move.
    crowder, crowded, _ = _pairs(walking, stations, sites, max(rules.spacing_m, 1))
    found = []
    for row, listed in zip(kerb_m, nearby, strict=True):
        here = stations.take(np.array([row]))
        near = np.setdiff1d(np.array(listed, int), crowded[crowder != row])
        own = sites.take(near[distance_m(sites.take(near), here) >= _APART_M])
        # Only the trips near this station can gain or lose.
        local = np.flatnonzero(distance_m(sample.points, here) <= within_m + walking.walk_m)
        now, without = best[local], np.where(owner[local] == row, second[local], best[local])
        site, point, value = _pairs(walking, own, sample.points.take(local), walking.walk_m)
        gains = without[point] < 0, np.maximum(value - without[point].clip(0), 0)
        losses = (now >= 0) & (without < 0), now.clip(0) - without.clip(0)
        served, access = (
            weight[local] @ loss - np.bincount(site, weight[local][point] * gain, own.size)
            for gain, loss in zip(gains, losses, strict=True)
        )
        order = np.lexsort((access, rules.kerbs.room_m(own) < kerb_m[row]))
        is_useful = np.bincount(site, gains[1], own.size) > 0
        by_site = *own, distance_m(own, here), np.rint(served * trips), access
        picks = _spread_out(own, order[is_useful[order]])
        found += [(row, *(column[pick] for column in by_site)) for pick in picks]
    return pd.DataFrame(
        found, columns=["row", "lat", "lon", "apart_m", "trips_lost", "access_lost"]
    )


def _spread_out(sites: Points, order: Ints) -> list[int]:
    """The first few sites in this order that are well apart from each other."""
    picks: list[int] = []
    vectors = sites.vectors()
    while len(order) and len(picks) < _WANTED:
        picks.append(int(order[0]))
        order = order[
            chord_to_m(np.linalg.norm(vectors[order] - vectors[order[0]], axis=1)) >= _APART_M
        ]
    return picks


def _pairs(
    walking: Walking, sites: Points, points: Points, limit_m: float
) -> tuple[Ints, Ints, Floats]:
    """Each site with each point within a walk of `limit_m`, and the access that it gives there."""
    found: list[Any] = [(np.empty(0, int), np.empty(0, int), np.empty(0))]
    for rows, first, point, walk_m in walking.catchments(sites, limit_m).reach(points):
        site = np.repeat(np.arange(rows.start, rows.stop), np.diff(first))
        found.append((site, point, access_of(walk_m, walking.walk_m)))
    site, point, value = map(np.concatenate, zip(*found, strict=True))
    return site, point, value


def _two_best(walking: Walking, stations: Points, points: Points) -> tuple[Ints, Floats, Floats]:
    """By point: its nearest station, and the access from that and from the next. -1 for none."""
    site, point, value = _pairs(walking, stations, points, walking.walk_m)
    order = np.lexsort((site, -value, point))
    is_first = run_starts(point[order])
    first, second = order[is_first], order[np.roll(is_first, 1) & ~is_first]
    owner, best, next_ = np.full(points.size, -1), *np.full((2, points.size), -1.0)
    owner[point[first]], best[point[first]], next_[point[second]] = (
        site[first],
        value[first],
        value[second],
    )
    return owner, best, next_
