"""Score stations on the real trips."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from geodbscan._core.arrays import Ints, most, tally
from geodbscan._core.sphere import Points
from geodbscan._core.workers import Workers
from geodbscan.demand.model import Demand, LocalDemand
from geodbscan.demand.spots import Spots
from geodbscan.walking.model import Nearest, Walking, is_served

#: Closeness is held as a whole number of these, so that its sums are exact in any order.
FULL_VALUE = 2**20
_STEP = "Scoring"


class Score(NamedTuple):
    trips: int
    by_station: Ints  # the trips served, each by its nearest station
    closeness: int
    top_spot_trips: Ints  # by station: those on its most repeated coordinate

    @property
    def served(self) -> int:
        return int(self.by_station.sum())

    @property
    def served_share(self) -> float:
        return self.served / self.trips

    @property
    def access(self) -> float:
        return self.closeness / FULL_VALUE / self.trips

    def figures(self) -> dict[str, float]:
        return {"served_share": self.served_share, "access": self.access}


def score_spots(spots: Spots, nearest: Nearest, stations: int, walk_m: float) -> Score:
    served = is_served(nearest.walk_m, walk_m)
    station, trips = nearest.station[served], spots.trips[served]
    closeness = np.rint((1 - nearest.walk_m[served] / walk_m) * FULL_VALUE).astype(np.int64)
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
    find = walking.finder(stations)
    return _total(demand, partial(_score_part, find, stations.size, walking.walk_m))


def _assign_part(find: Callable[[Points], Nearest], spots: Spots) -> dict[str, Any]:
    return find(spots.points)._asdict()


def assign(demand: Demand, walking: Walking, stations: Points) -> tuple[Score, Demand]:
    """The score, and the same spots with each one's nearest `station` and `walk_m`."""
    demand = demand.extended(partial(_assign_part, walking.finder(stations)), _STEP)
    return _total(demand, partial(_score_part, None, stations.size, walking.walk_m)), demand


def random_baseline(
    sample: Spots, walking: Walking, stations: int, workers: Workers
) -> dict[str, float]:
    """The mean figures of five seeded draws of as many stations, each at a random pickup."""
    placed, allowed = walking.stand(sample.points)
    pool = np.flatnonzero(allowed & (sample.trips > 0))
    demand, draws = LocalDemand(sample, Workers()), range(5)

    def draw(seed: int) -> list[float]:
        # The first to arrive in a race at rates set by the trips is a draw without replacement.
        arrival = np.random.default_rng(seed).exponential(size=len(pool)) / sample.trips[pool]
        chosen = pool[np.argsort(arrival)[:stations]]
        return list(score(demand, walking, placed.take(chosen)).figures().values())

    served_share, access = np.mean(workers.doing(_STEP).map(draw, draws), axis=0).tolist()
    return {"served_share": served_share, "access": access}
