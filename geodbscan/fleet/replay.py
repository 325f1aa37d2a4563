"""Replay rides with a fleet, under our rule or a simpler one, and sum up the waits."""

from typing import NamedTuple, TypedDict

import numpy as np

from geodbscan._core.arrays import Floats, Ints
from geodbscan._core.sphere import EARTH_RADIUS_M, Points, from_vectors, local_axes, position_noise
from geodbscan.errors import InputError
from geodbscan.fleet.car_index import CAR, NO_CAR, NO_STATION, empty_tree
from geodbscan.fleet.dispatch import CALL, STATION, dispatch
from geodbscan.fleet.expected_calls import ExpectedCalls
from geodbscan.fleet.pace import Pace
from geodbscan.fleet.rides import WEEK_HOURS, Rides, hours_since_1970, week_hour
from geodbscan.fleet.sheet import share_out
from geodbscan.trips.times.durations import HOUR_S, HOUR_US, SECOND_US
from geodbscan.walking.straight import StraightLine

#: What a car does after a drop-off: waits for the sheet to call it, goes to the nearest station,
#: or stays where it is.
BY_SHEET, NEAREST_STATION, STAY = RULES = ("sheet", "nearest_station", "stay")
#: A wait up to this long is a good one.
GOOD_WAIT_S = 300.0
#: A call takes about 200 bytes while it is replayed.
MOST_CALLS = 20_000_000


class Figures(TypedDict):
    """What a fleet achieves.

    Attributes
    ----------
    within_5_min, lost_share
        The shares of all calls that a car reached in 5 minutes, and that none reached in 10.
    mean_wait_s
        Of the calls that were reached, or None if none was.
    empty_share
        The share of the distance that was driven with no passenger.
    """

    cars: int
    within_5_min: float
    mean_wait_s: float | None
    lost_share: float
    empty_share: float


class Replay(NamedTuple):
    """One replay. The arrays have an item for each call of its `Replayer`.

    Attributes
    ----------
    car, wait_s
        The car from 0 and its passenger's wait, or NO_CAR and NaN for a call that was lost.
    """

    car: Ints
    wait_s: Floats
    figures: Figures


class Replayer:
    """Some rides as calls, ready to be replayed with any fleet. Threads may share it.

    A row that stands for several trips makes that many calls. A ride with no drop-off ends where
    it began, and one with no duration takes as long as an empty car would.

    Parameters
    ----------
    rides
        One or more, all with a time.
    stations, expected
        The stations and their calls, by which the cars are shared out among them at the start.

    Attributes
    ----------
    ride
        For each call, in order of time, its index in `rides`.
    """

    def __init__(self, rides: Rides, stations: Points, expected: ExpectedCalls, pace: Pace) -> None:
        if rides.trips.sum() > MOST_CALLS:
            raise InputError(
                f"{rides.trips.sum():,} trips are over the limit of {MOST_CALLS:,} for a replay. "
                "Give a file of fewer days to replay."
            )
        self._speeds_m_s = pace.speeds_m_s
        ends = Points(*np.where(rides.has_dropoff, rides.dropoffs, rides.pickups))
        order = _in_order_of_time(rides, ends)
        self.ride: Ints = order.repeat(rides.trips[order])

        to_places = _LocalFrame(stations).places
        starts, stops = to_places(rides.pickups), to_places(ends)
        length_m, speed = np.linalg.norm(stops - starts, axis=1), pace.speeds_m_s[rides.hour]
        guessed_s = np.where(rides.has_dropoff, length_m / speed, pace.ride_s)
        ride_s = np.where(np.isnan(rides.duration_s), guessed_s, rides.duration_s)
        self._ride_m = np.where(rides.has_dropoff, length_m, ride_s * speed)[self.ride]
        calls = np.column_stack([_seconds_from_monday(rides), starts, ride_s, stops])[self.ride]
        self._calls = calls.view(CALL).ravel()
        self._places = calls[:: len(calls) // 50_000 + 1, [1, 2, 3, 5, 6, 7]].reshape(-1, 3)
        self._nearest = StraightLine(1.0).finder(stations)(ends).station[self.ride].astype(np.int64)
        self._stations = to_places(stations)
        self._first_calls = expected.by_station[int(self._calls["time_s"][0] // HOUR_S)]

    @property
    def busiest(self) -> int:
        """The most rides that were under way at once."""
        starts = self._calls["time_s"]
        ended = np.searchsorted(np.sort(starts + self._calls["ride_s"]), starts, "right")
        return max(int((np.arange(1, len(starts) + 1) - ended).max()), 1)

    def first_stations(self, cars: int) -> Ints:
        """Each car's station at the start. They are shared out by the first hour's calls."""
        weights = self._first_calls if self._first_calls.any() else np.ones(len(self._stations))
        return np.arange(len(weights)).repeat(share_out(cars, weights, weights))

    def run(self, cars: int, sheet: Ints, rule: str = BY_SHEET) -> Replay:
        """Replay the calls with so many cars, under one of the `RULES`."""
        stations = np.zeros(len(self._stations), STATION)
        stations["x"], stations["y"], stations["z"] = self._stations.T
        fleet = np.zeros(cars, CAR)
        fleet["x"], fleet["y"], fleet["z"] = self._stations[self.first_stations(cars)].T
        fleet["station"] = NO_STATION
        car, wait_s, empty_m = dispatch(
            self._calls,
            fleet,
            stations,
            empty_tree(self._places, cars),
            sheet[: WEEK_HOURS if rule == BY_SHEET else 0],
            self._nearest if rule == NEAREST_STATION else np.full(len(self.ride), NO_STATION),
            self._speeds_m_s,
        )
        is_fetched = car != NO_CAR
        driven_m = empty_m + self._ride_m[is_fetched].sum()
        figures: Figures = {
            "cars": cars,
            "within_5_min": float(np.mean(wait_s <= GOOD_WAIT_S)),
            "mean_wait_s": float(wait_s[is_fetched].mean()) if is_fetched.any() else None,
            "lost_share": float(np.mean(~is_fetched)),
            "empty_share": max(float(empty_m / driven_m), 0.0) if driven_m else 0.0,
        }
        return Replay(car, wait_s, figures)


class _LocalFrame:
    """Metres east, north and up from the middle of some stations."""

    def __init__(self, stations: Points) -> None:
        self._axes = local_axes(from_vectors(stations.vectors().sum(axis=0, keepdims=True)))[0]

    def places(self, points: Points) -> Floats:
        """A row for each position."""
        turned = np.einsum("ij,kj->ik", points.vectors(), self._axes)
        return np.asarray((turned - (0, 0, 1)) * EARTH_RADIUS_M)


def _in_order_of_time(rides: Rides, ends: Points) -> Ints:
    """Rides of one moment are shuffled by what they are, so the order of rows does not matter."""
    places = Points(position_noise(rides.pickups), position_noise(ends))
    noise = position_noise(Points(position_noise(places), np.nan_to_num(rides.duration_s)))
    return np.lexsort((noise, rides.time))


def _seconds_from_monday(rides: Rides) -> Floats:
    """Each pickup's time, from the start of the week that has the first."""
    first_hour = hours_since_1970(rides.time.min(keepdims=True))
    monday_us = (first_hour - week_hour(first_hour)) * HOUR_US
    return np.asarray((rides.time.view(np.int64) - monday_us) / SECOND_US)
