"""The calls that each station can expect in each hour of the week."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from geodbscan._core.arrays import Floats, Ints, tally
from geodbscan._core.sphere import Points
from geodbscan.fleet.dispatch import MOST_WAIT_S
from geodbscan.fleet.pace import Pace
from geodbscan.fleet.rides import WEEK_HOURS, Rides, hours_since_1970, week_hour
from geodbscan.walking.straight import StraightLine

#: What an hour's figures were learnt from, from the best to the worst.
BASES = ("this day", "like days", "other days", "a later hour")
#: Which weekdays' trips count for each weekday, under each of the first three `BASES`. The like
#: days are Monday to Friday, and Saturday with Sunday.
_IS_WEEKEND = np.arange(7) >= 5
_DAYS_POOLED = (np.eye(7), _IS_WEEKEND[:, None] == _IS_WEEKEND, np.ones((7, 7)))
#: An hour's trips are shared out among the stations as if this many more for each station had
#: fallen as those of like hours do. That steadies a thin hour, and hardly changes a busy one.
_STEADYING_TRIPS = 3


class SeenCalls(NamedTuple):
    """Trips, counted by weekday from Monday and by hour.

    Attributes
    ----------
    by_station
        Of shape (7, 24, stations): the trips that each station would have sent a car to.
    in_all
        Of shape (7, 24), with the trips that are out of every station's reach too.
    times_covered
        Of shape (7, 24): how many times the trips cover that hour.
    """

    by_station: Ints
    in_all: Ints
    times_covered: Ints


class ExpectedCalls(NamedTuple):
    """Calls an hour. Each array has a row for each hour of the week, from Monday 00:00.

    Attributes
    ----------
    by_station, in_all
        As in `SeenCalls`.
    basis
        The index in `BASES` of what the hour was learnt from.
    """

    by_station: Floats
    in_all: Floats
    basis: Ints


def calls_of_rides(rides: Rides, hours: Ints, stations: Points, pace: Pace) -> SeenCalls:
    """Count each ride at its nearest station, if a car from there would be in time.

    `hours` are those since 1970 that the rides cover.
    """
    rides = rides.take(rides.is_timed if rides.is_timed.any() else rides.hour >= 0)
    nearest = StraightLine(1.0).finder(stations)(rides.pickups)
    is_in_reach = nearest.walk_m <= MOST_WAIT_S * pace.speeds_m_s[rides.hour]
    station = np.where(is_in_reach, nearest.station, -1)
    slot = np.where(rides.is_timed, week_hour(hours_since_1970(rides.time)), rides.hour)
    return _counted(slot, station, rides.trips, stations.size, hours)


def calls_of_zones(served: pd.DataFrame, numbers: Ints, hours: Ints) -> SeenCalls:
    """Count the trips that a plan from zones found each station to serve.

    `served` is the plan's `station_hours`, and `numbers` are its stations'.
    """
    served = served.dropna(subset=["weekday", "hour"] if len(hours) else ["hour"])
    slot = (served["weekday"].fillna(0) * 24 + served["hour"]).to_numpy(np.int64)
    station = pd.Index(numbers).get_indexer(served["station"])
    return _counted(slot, station, served["trips"].to_numpy(), len(numbers), hours)


def _counted(slot: Ints, station: Ints, trips: Ints, stations: int, hours: Ints) -> SeenCalls:
    """Sum trips by hour of the week and station. With no `hours`, they are one day of no date."""
    counts = tally(slot * (stations + 1) + station + 1, trips, WEEK_HOURS * (stations + 1))
    counts = counts.reshape(7, 24, stations + 1)
    in_all = counts.sum(axis=2)
    if len(hours):
        covered = np.bincount(week_hour(hours), minlength=WEEK_HOURS).reshape(7, 24)
        return SeenCalls(counts[:, :, 1:], in_all, covered)
    each_day = np.zeros(7, np.int64)
    return SeenCalls(counts[each_day, :, 1:], in_all[each_day], np.sign(in_all[each_day]))


def expect_calls(seen: SeenCalls) -> ExpectedCalls:
    """Turn counts into calls an hour, for every hour of the week.

    An hour that was not seen on its own weekday is learnt from like days, or else from any. One
    that was never seen copies the next that was, so that the cars are in place when calls begin.
    """

    def pooled(counts: Ints) -> Floats:
        return np.stack([np.tensordot(days, counts, 1) for days in _DAYS_POOLED])

    by_station, in_all, covered = map(pooled, seen)
    was_seen = covered[-1] > 0
    basis = (covered > 0).argmax(axis=0)
    chosen = basis, *np.indices((7, 24))
    own, times = by_station[chosen], np.maximum(covered[chosen], 1)
    total = own.sum(axis=2, keepdims=True)

    like_days = by_station[np.maximum(basis, 1), *chosen[1:]]
    like_hours = like_days + np.roll(like_days, 1, axis=1) + np.roll(like_days, -1, axis=1)
    usual_share = like_hours / np.maximum(like_hours.sum(axis=2, keepdims=True), 1)
    steadying = _STEADYING_TRIPS * own.shape[2]
    share = (own + steadying * usual_share) / (total + steadying)

    seen_hours = np.flatnonzero(was_seen)
    source = seen_hours[np.searchsorted(seen_hours, np.arange(WEEK_HOURS)) % len(seen_hours)]
    return ExpectedCalls(
        (share * total / times[:, :, None]).reshape(WEEK_HOURS, -1)[source],
        (in_all[chosen] / times).ravel()[source],
        np.where(was_seen, basis, len(BASES) - 1).ravel(),
    )
