"""The next-best places for each new station, in case its own site fails."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from geodbscan._core.arrays import Floats, Ints, run_starts
from geodbscan._core.sphere import Points, chord_to_m, chord_within, distance_m
from geodbscan.demand.spots import Spots
from geodbscan.siting.rules import Rules
from geodbscan.walking.model import Walking, access_of

_WANTED = 2
#: What rules out one site is likely to rule out any that is nearer to it than this.
_APART_M = 50.0
#: Sites are tried within this many walks of a station.
_WITHIN_WALKS = 1.5


def next_best(
    sample: Spots, trips: int, rules: Rules, stations: Points, new: Ints, sites: Points
) -> pd.DataFrame:
    """For the stations in the rows `new`, the best of the `sites` near each, best first.

    Returns `row`, `lat`, `lon`, `apart_m`, and the `trips_lost` and `access_lost` by moving there.
    Those are measured on a sample of so many `trips`, and are negative for a gain.
    """
    walking, weight = rules.walking, sample.trips / max(sample.trips.sum(), 1)
    owner, best, second = _two_best(walking, stations, sample.points)
    chord = chord_within(_WITHIN_WALKS * walking.walk_m)
    nearby = KDTree(sites.vectors()).query_ball_point(
        stations.take(new).vectors(), chord, return_sorted=True
    )
    found = []
    for row, near in zip(new, nearby, strict=True):
        own, others = (
            sites.take(np.array(near, int)),
            stations.take(np.arange(stations.size) != row),
        )
        apart_m = distance_m(own, stations.take(np.array([row])))
        usable = (apart_m >= _APART_M) & (
            walking.finder(others)(own).walk_m >= max(rules.spacing_m, 1)
        )
        own, apart_m = own.take(usable), apart_m[usable]
        # Only the trips near this station can gain or lose.
        local = np.flatnonzero(
            distance_m(sample.points, stations.take(np.array([row])))
            <= (_WITHIN_WALKS + 1) * walking.walk_m
        )
        now, without = best[local], np.where(owner[local] == row, second[local], best[local])
        site, point, value = _pairs(walking, own, sample.points.take(local))
        gains = (value > -1) & (without[point] < 0), np.maximum(value - without[point].clip(0), 0)
        losses = (now >= 0) & (without < 0), now.clip(0) - without.clip(0)
        served, access = (
            weight[local] @ loss - np.bincount(site, weight[local][point] * gain, own.size)
            for gain, loss in zip(gains, losses, strict=True)
        )
        for pick in _spread_out(own, np.argsort(access, kind="stable")):
            found.append(
                (
                    row,
                    own.lat[pick],
                    own.lon[pick],
                    apart_m[pick],
                    round(served[pick] * trips),
                    access[pick],
                )
            )
    return pd.DataFrame(
        found, columns=["row", "lat", "lon", "apart_m", "trips_lost", "access_lost"]
    )


def _spread_out(sites: Points, order: Ints) -> list[int]:
    picks: list[int] = []
    vectors = sites.vectors()
    while len(order) and len(picks) < _WANTED:
        picks.append(int(order[0]))
        order = order[
            chord_to_m(np.linalg.norm(vectors[order] - vectors[order[0]], axis=1)) >= _APART_M
        ]
    return picks


def _pairs(walking: Walking, sites: Points, points: Points) -> tuple[Ints, Ints, Floats]:
    """Each site with each point in its reach, and the access that it gives there."""
    found: list[Any] = [(np.empty(0, int), np.empty(0, int), np.empty(0))]
    for rows, first, point, walk_m in walking.catchments(sites, walking.walk_m).reach(points):
        site = np.repeat(np.arange(rows.start, rows.stop), np.diff(first))
        found.append((site, point, access_of(walk_m, walking.walk_m)))
    site, point, value = map(np.concatenate, zip(*found, strict=True))
    return site, point, value


def _two_best(walking: Walking, stations: Points, points: Points) -> tuple[Ints, Floats, Floats]:
    """By point: its nearest station, and the access from that and from the next. -1 for none."""
    site, point, value = _pairs(walking, stations, points)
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
