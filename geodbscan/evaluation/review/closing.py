"""Find the stands that could all close together, and count who would lose by that.

A stand can be spared if closing it leaves few trips with no station, and lengthens few walks. The
stands are tried one at a time from the least used, each against those that are still open. So of
two neighbours only one can go.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.special import gammaincinv

from geodbscan._core.arrays import Flags, Floats, Ints, tally
from geodbscan.demand.model import Demand
from geodbscan.demand.spots import Spots
from geodbscan.evaluation.coverage import measure_coverage, station_offers
from geodbscan.evaluation.evaluate import IDLE_SHARE
from geodbscan.evaluation.scoring import assign
from geodbscan.stations.table import Stations
from geodbscan.walking.model import Walking, is_served

#: A closure may cost this share of the access that an average station gives.
_ACCESS_SHARE = 0.1
#: Added to every offer, so that a trip at the very end of a walk is told from one out of reach.
_IN_REACH = 1e-9


def at_most(trips: Floats | float, trips_per_record: float) -> Floats:
    """The count that chance would keep under 19 times in 20, where so many trips were seen."""
    return np.asarray(gammaincinv(trips / trips_per_record + 1, 0.95) * trips_per_record)


class Loss(NamedTuple):
    """What closing one more stand would cost.

    Attributes
    ----------
    is_small, is_sure
        Whether it seems small, and whether it would still be so with bad luck in the sample.
    heir
        The row of the open station that would take most of its trips, or None if none would.
    """

    is_small: bool
    is_sure: bool
    heir: int | None


class OpenStations:
    """What each station offers to each of a sample's trips, as stands are closed one by one.

    Parameters
    ----------
    sample, trips_per_record
        An even sample of the demand, and the trips that one observation stands for.
    walking, stations
        How walks are measured, and all the plan's stations.
    """

    def __init__(
        self, sample: Spots, trips_per_record: float, walking: Walking, stations: Stations
    ) -> None:
        sample, self._offers = station_offers(sample, walking, stations.points, "access")
        self._trips, self._trips_per_record = sample.trips, trips_per_record
        reached, access = zip(*self._offers, strict=True)
        station = np.repeat(np.arange(stations.size), list(map(len, reached)))
        self._by_point = csr_array(
            (np.concatenate(access) + _IN_REACH, (np.concatenate(reached), station)),
            (sample.points.size, stations.size),
        )
        best = self._by_point.max(axis=1).toarray()
        self._most_trips = IDLE_SHARE * self._trips[best > 0].sum() / stations.size
        self._most_access = _ACCESS_SHARE * (self._trips @ best) / stations.size
        self.is_open = np.ones(stations.size, bool)

    def loss_without(self, row: int) -> Loss:
        """The cost of closing the station in this row, besides those that are closed already."""
        reached, access = self._offers[row]
        others = self._by_point[reached]
        others.data *= self.is_open[others.indices] & (others.indices != row)
        next_best, trips = others.max(axis=1).toarray(), self._trips[reached]
        lost = float(trips[next_best == 0].sum())
        is_small = lost <= self._most_trips
        is_small &= trips @ np.maximum(access - next_best, 0) <= self._most_access
        moves = np.flatnonzero((next_best > 0) & (access + _IN_REACH >= next_best))
        heir = None
        if is_small and len(moves):
            heir = int(np.bincount(others[moves].argmax(axis=1), trips[moves]).argmax())
        is_sure = at_most(lost, self._trips_per_record) <= self._most_trips
        return Loss(bool(is_small), bool(is_small and is_sure), heir)


def trips_lost(demand: Demand, walking: Walking, stations: Stations, closes: Flags) -> Ints:
    """By station, the trips that would have none if it closed together with all that `closes`.

    The `demand` must know each spot's nearest station. A trip counts once: for its own station if
    that closes and leaves it with none, or else for the only open one within its walk.
    """
    staying = stations.take(~closes)
    count = partial(_left_without, walking.finder(staying.points), walking.walk_m, stations.size)
    lost: Ints = np.sum(list(demand.each(count, "Judging the stands")), axis=0)
    score, after = assign(demand, walking, staying.points)
    lost[~closes] = measure_coverage(after, walking, staying, np.arange(staying.size), score.trips)[
        1
    ]
    return lost


def _left_without(
    find: Callable[..., tuple[Ints, Floats]], walk_m: float, stations: int, spots: Spots
) -> Ints:
    served = spots.take(is_served(spots.walk_m, walk_m))
    is_left = ~is_served(find(served.points)[1], walk_m)
    return tally(served.station[is_left], served.trips[is_left], stations)
