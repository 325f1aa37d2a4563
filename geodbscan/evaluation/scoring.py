"""Score stations on the real trips.

With d the walk from a trip to its nearest station, and w the walking distance:

    served share = the share of trips with d <= w
    access       = the mean over trips of max(1 - d / w, 0)

Both are summed as whole numbers, so they do not depend on how the trips are cut into parts.
"""

from collections.abc import Callable
from functools import partial, reduce
from typing import Any, NamedTuple, TypedDict

import numpy as np

from geodbscan._core.arrays import Ints, largest_by_group, tally
from geodbscan._core.sphere import Points
from geodbscan.demand.model import Demand
from geodbscan.demand.spots import Spots
from geodbscan.walking.model import FULL_ACCESS, Nearest, Walking, is_served, whole_access

_STEP = "Scoring"


class Figures(TypedDict):
    """The two figures by which any stations are judged."""

    served_share: float
    access: float


class Score(NamedTuple):
    """Whole-number sums over some trips, which can be added across parts.

    Attributes
    ----------
    trips
        All of them, served or not.
    by_station
        The trips that each station serves. A trip counts only for its nearest.
    closeness
        The sum of the trips' access, each from 0 to `FULL_ACCESS`.
    top_spot_trips
        By station, the trips at the most repeated position that it serves.
    """

    trips: int
    by_station: Ints
    closeness: int
    top_spot_trips: Ints

    @property
    def served(self) -> int:
        return int(self.by_station.sum())

    @property
    def served_share(self) -> float:
        return self.served / self.trips

    @property
    def access(self) -> float:
        return self.closeness / FULL_ACCESS / self.trips

    def figures(self) -> Figures:
        return {"served_share": self.served_share, "access": self.access}


def score_spots(spots: Spots, nearest: Nearest, stations: int, walk_m: float) -> Score:
    """Score some spots whose nearest stations are known.

    Parameters
    ----------
    spots, nearest
        The spots, and the nearest station to each with the walk to it.
    stations
        How many stations there are.
    walk_m
        The walking distance.

    Returns
    -------
    Score
    """
    served = is_served(nearest.walk_m, walk_m)
    station, trips = nearest.station[served], spots.trips[served]
    closeness = whole_access(nearest.walk_m[served], walk_m)
    return Score(
        int(spots.trips.sum()),
        tally(station, trips, stations),
        int(closeness @ trips),
        largest_by_group(station, trips, stations),
    )


def _score_part(
    find: Callable[[Points], Nearest] | None, stations: int, walk_m: float, spots: Spots
) -> Score:
    """Score one part. If `find` is None, its spots already know their stations."""
    nearest = find(spots.points) if find else Nearest(spots.station, spots.walk_m)
    return score_spots(spots, nearest, stations, walk_m)


def _added(a: Score, b: Score) -> Score:
    top_spot_trips = np.maximum(a.top_spot_trips, b.top_spot_trips)
    by_station = a.by_station + b.by_station
    return Score(a.trips + b.trips, by_station, a.closeness + b.closeness, top_spot_trips)


def score(demand: Demand, walking: Walking, stations: Points) -> Score:
    """Score stations on every trip of the demand."""
    score_part = partial(_score_part, walking.finder(stations), stations.size, walking.walk_m)
    return reduce(_added, demand.each(score_part, _STEP))


def _assign_part(find: Callable[[Points], Nearest], spots: Spots) -> dict[str, Any]:
    return find(spots.points)._asdict()


def assign(demand: Demand, walking: Walking, stations: Points) -> tuple[Score, Demand]:
    """Score stations as `score` does, and keep what was found for each spot.

    Returns
    -------
    score : Score
    demand : Demand
        The same spots, with each one's nearest `station` and its `walk_m`.
    """
    demand = demand.extended(partial(_assign_part, walking.finder(stations)), _STEP)
    score_part = partial(_score_part, None, stations.size, walking.walk_m)
    return reduce(_added, demand.each(score_part, _STEP)), demand


def _was_served(walk_m: float, spots: Spots) -> dict[str, Any]:
    return {"was_served": is_served(spots.walk_m, walk_m)}


def assign_earlier(demand: Demand, walking: Walking, stations: Points) -> tuple[Score, Demand]:
    """Score the stations that a plan is set against, and keep each spot's `was_served`."""
    scored, demand = assign(demand, walking, stations)
    return scored, demand.extended(partial(_was_served, walking.walk_m), _STEP)
