"""Score stations on the real trips."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, TypedDict

import numpy as np

from geodbscan._core.arrays import Ints, most, tally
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
    """Whole-number sums over some trips, which can be added across parts."""

    trips: int
    by_station: Ints  # the trips served, each by its nearest station
    closeness: int  # the trips' access, each from 0 to FULL_ACCESS
    top_spot_trips: Ints  # by station: those on its most repeated coordinate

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
    """Score spots whose nearest of so many `stations` is known, for a walk of up to `walk_m`."""
    served = is_served(nearest.walk_m, walk_m)
    station, trips = nearest.station[served], spots.trips[served]
    closeness = whole_access(nearest.walk_m[served], walk_m)
    return Score(
        int(spots.trips.sum()),
        tally(station, trips, stations),
        int(closeness @ trips),
        most(station, trips, stations),
    )


def _score_part(
    find: Callable[[Points], Nearest] | None, stations: int, walk_m: float, spots: Spots
) -> Score:
    nearest = find(spots.points) if find else Nearest(spots.station, spots.walk_m)
    return score_spots(spots, nearest, stations, walk_m)


def _total(demand: Demand, score_part: Callable[[Spots], Score]) -> Score:
    parts = demand.each(score_part, _STEP)
    trips, by_station, closeness, top = next(parts)
    for part in parts:
        trips, closeness = trips + part.trips, closeness + part.closeness
        by_station, top = by_station + part.by_station, np.maximum(top, part.top_spot_trips)
    return Score(trips, by_station, closeness, top)


def score(demand: Demand, walking: Walking, stations: Points) -> Score:
    """Score stations on every trip of the demand."""
    find = walking.finder(stations)
    return _total(demand, partial(_score_part, find, stations.size, walking.walk_m))


def _assign_part(find: Callable[[Points], Nearest], spots: Spots) -> dict[str, Any]:
    return find(spots.points)._asdict()


def assign(demand: Demand, walking: Walking, stations: Points) -> tuple[Score, Demand]:
    """The score, and the same spots with each one's nearest `station` and `walk_m`."""
    demand = demand.extended(partial(_assign_part, walking.finder(stations)), _STEP)
    return _total(demand, partial(_score_part, None, stations.size, walking.walk_m)), demand
