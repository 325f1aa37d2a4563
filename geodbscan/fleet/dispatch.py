"""The dispatcher: give out calls and move free cars, one event at a time.

A free car either belongs to a station, where it stands or is going, or it is *spare* and stands
still. Each kind has a tree of its own. At one moment, drop-offs come first, then the dispatcher's
*round* of the stations, and then calls.

No decision looks at a later call, or at a ride's end before the car gets there. A call that is
waiting can only get a car whose job was called before it, so that no later call changes its wait.
"""

import heapq
import math
from typing import Any, TypeAlias

import numpy as np

from geodbscan._core.arrays import Floats, Ints
from geodbscan._core.compiled import as_int64, inlined, kernel
from geodbscan.fleet.car_index import (
    NO_CAR,
    NO_STATION,
    NOT_FILED,
    Cars,
    Tree,
    file_car,
    leaf_holds,
    nearest_car,
    place_at,
    unfile_car,
)
from geodbscan.trips.times.durations import DAY_S, HOUR_S

#: Arrays of the two kinds of record below.
Calls: TypeAlias = Any
Stations: TypeAlias = Any
Place: TypeAlias = tuple[float, float, float]

#: Times are in seconds from the start of a Monday, and places are as in `car_index`.
CALL = np.dtype(
    [
        ("time_s", float), ("x", float), ("y", float), ("z", float),
        ("ride_s", float), ("end_x", float), ("end_y", float), ("end_z", float),
    ]
)  # fmt: skip
#: `cars` counts the free cars that are at the station or on their way to it.
STATION = np.dtype([("x", float), ("y", float), ("z", float), ("cars", np.int64)])
#: A call is lost if no car can get there within this time of it.
MOST_WAIT_S = 600.0
#: The dispatcher looks at the stations this often.
ROUND_S = 60.0
#: The rounds stop after this long with no call, so that a gap in a file moves no cars about.
_IDLE_S = DAY_S
_WEEK_HOURS = 7 * 24


@inlined
def _place(one: Any) -> Place:
    return one.x, one.y, one.z


@inlined
def _squared_m2(a: Place, b: Place) -> float:
    return (a[0] - b[0]) ** 2 + (a[1] - b[1]) ** 2 + (a[2] - b[2]) ** 2


@inlined
def _apart_m(a: Place, b: Place) -> float:
    return math.sqrt(_squared_m2(a, b))


@inlined
def _speed_at(speeds_m_s: Floats, time_s: float) -> float:
    return float(speeds_m_s[int(time_s // HOUR_S) % 24])


@inlined
def _left_to_drive_m(car: Any, time_s: float) -> float:
    return _apart_m(place_at(car, time_s), _place(car))


@kernel
def _withdraw(
    car: int, time_s: float, cars: Cars, stations: Stations, spare: Tree, held: Tree
) -> float:
    """Stop a free car where it is, and take it off its tree. Returns the metres it had to go."""
    one = cars[car]
    if one.station == NO_STATION:
        unfile_car(spare, cars, car)
        return 0.0
    unfile_car(held, cars, car)
    stations[one.station].cars -= 1
    left_m = _left_to_drive_m(one, time_s)
    one.x, one.y, one.z = place_at(one, time_s)
    one.station, one.arrives_s = NO_STATION, time_s
    return left_m


@kernel
def _send(
    car: int, station: int, time_s: float, speed: float, cars: Cars, stations: Stations, held: Tree
) -> float:
    """Send a standing car, which is in no tree, to a station. Returns the metres of that drive."""
    one, to = cars[car], stations[station]
    drive_m = _apart_m(_place(one), _place(to))
    per_s = speed / drive_m if drive_m else 0.0
    one.vx, one.vy, one.vz = (to.x - one.x) * per_s, (to.y - one.y) * per_s, (to.z - one.z) * per_s
    one.x, one.y, one.z = _place(to)
    one.station, one.arrives_s = station, time_s + drive_m / speed
    to.cars += 1
    file_car(held, cars, car, time_s + ROUND_S / 2)
    return drive_m


@kernel
def _refile_moving(since_s: float, time_s: float, cars: Cars, held: Tree) -> float:
    """File each car that has moved since a time by where it will be halfway to the next round.

    Returns the speed of the fastest.
    """
    top_speed_squared = 0.0
    for car in range(len(cars)):
        one = cars[car]
        if one.arrives_s > since_s and one.station != NO_STATION:
            top_speed_squared = max(top_speed_squared, one.vx**2 + one.vy**2 + one.vz**2)
            x, y, _ = place_at(one, time_s + ROUND_S / 2)
            if not leaf_holds(held[one.leaf], x, y):
                unfile_car(held, cars, car)
                file_car(held, cars, car, time_s + ROUND_S / 2)
    return math.sqrt(top_speed_squared)


@kernel
def _oldest_in_reach(
    car: int, time_s: float, speed: float, cars: Cars, calls: Calls, waiting: Ints
) -> int:
    """The place in `waiting` of the first call that a car can take on coming free, or -1."""
    place, last_call = _place(cars[car]), cars[car].call
    for turn, call in enumerate(waiting):
        reach_m = (calls[call].time_s + MOST_WAIT_S - time_s) * speed
        if _squared_m2(place, _place(calls[call])) <= reach_m**2 and call > last_call:
            return turn
    return -1


@kernel
def _release_surplus(
    wanted: Ints, time_s: float, cars: Cars, stations: Stations, spare: Tree, held: Tree
) -> float:
    """Make spare the cars over each station's number, the last to get there first.

    Returns the metres that they will now not drive.
    """
    surplus = [
        (-cars[car].arrives_s, car)
        for car in range(len(cars))
        if cars[car].station != NO_STATION
        and stations[cars[car].station].cars > wanted[cars[car].station]
    ]
    heapq.heapify(surplus)
    saved_m = 0.0
    while surplus:
        car = heapq.heappop(surplus)[1]
        if stations[cars[car].station].cars > wanted[cars[car].station]:
            saved_m += _withdraw(car, time_s, cars, stations, spare, held)
            file_car(spare, cars, car, time_s)
    return saved_m


@kernel
def _fill_stations(
    wanted: Ints,
    time_s: float,
    speed: float,
    cars: Cars,
    stations: Stations,
    spare: Tree,
    held: Tree,
) -> float:
    """Send spare cars to the stations that are short, shortest drive first. Returns the metres."""
    # Each short station's nearest spare car, as (metres, car). It is sought anew if it has gone.
    offers = [
        (0.0, NO_CAR, station)
        for station in range(len(stations))
        if stations[station].cars < wanted[station]
    ]
    driven_m = 0.0
    while offers and spare[1].cars:
        _, car, station = heapq.heappop(offers)
        if car != NO_CAR and cars[car].station == NO_STATION:
            unfile_car(spare, cars, car)
            driven_m += _send(car, station, time_s, speed, cars, stations, held)
        if stations[station].cars < wanted[station]:
            anywhere = math.inf, as_int64(NO_CAR)
            drive_m, car = nearest_car(
                spare, cars, _place(stations[station]), time_s, 0.0, anywhere
            )
            heapq.heappush(offers, (drive_m, car, station))
    return driven_m


@kernel
def dispatch(
    calls: Calls,
    cars: Cars,
    stations: Stations,
    spare: Tree,
    sheet: Ints,
    returns_to: Ints,
    speeds_m_s: Floats,
) -> tuple[Ints, Floats, float]:
    """Replay some calls.

    Parameters
    ----------
    calls
        In order of time.
    cars, stations, spare
        The fleet, which starts spare, its stations, and an empty tree. All three are changed.
    sheet
        The cars that each station wants, by hour of the week. With no rows, no station wants any.
    returns_to
        For each call, the station that its car goes to after the ride, or NO_STATION.
    speeds_m_s
        By hour of the day. A drive keeps the speed of the hour that it starts in.

    Returns
    -------
    car, wait_s
        For each call, or NO_CAR and NaN if it is lost.
    empty_m
        What the cars drove with no passenger.
    """
    car_of, wait_s = np.full(len(calls), NO_CAR), np.full(len(calls), np.nan)
    held = spare.copy()
    next_round_s = last_round_s = calls[0].time_s // ROUND_S * ROUND_S
    for car in range(len(cars)):
        file_car(spare, cars, car, next_round_s)
    dropoffs = [(math.inf, NO_CAR)]
    # The calls that found no free car, oldest first. Those from `oldest` to `newest` still wait.
    waiting, oldest, newest = np.empty(len(calls), np.int64), 0, 0
    end_s = calls[-1].time_s + MOST_WAIT_S
    empty_m, drift_m, sheet_hour, arrived = 0.0, 0.0, -1, 0
    while True:
        next_call_s = calls[arrived].time_s if arrived < len(calls) else math.inf
        now_s = min(dropoffs[0][0], next_round_s, next_call_s)
        if now_s > end_s:
            break
        speed = _speed_at(speeds_m_s, now_s)
        call, car = -1, NO_CAR
        if now_s == dropoffs[0][0]:
            car = heapq.heappop(dropoffs)[1]
            while oldest < newest and calls[waiting[oldest]].time_s + MOST_WAIT_S < now_s:
                oldest += 1
            turn = _oldest_in_reach(car, now_s, speed, cars, calls, waiting[oldest:newest])
            if turn >= 0:
                call = waiting[oldest + turn]
                for at in range(oldest + turn, oldest, -1):  # The older calls close the gap.
                    waiting[at] = waiting[at - 1]
                oldest += 1
            station = returns_to[cars[car].call]
            if call < 0 and station != NO_STATION:
                empty_m += _send(car, station, now_s, speed, cars, stations, held)
            elif call < 0:
                file_car(spare, cars, car, now_s)
        elif now_s == next_round_s:
            top_speed = max(speed, _refile_moving(last_round_s, now_s, cars, held))
            drift_m = top_speed * ROUND_S / 2 + 1
            if len(sheet):
                hour = int(now_s // HOUR_S) % _WEEK_HOURS
                if hour != sheet_hour:
                    empty_m -= _release_surplus(sheet[hour], now_s, cars, stations, spare, held)
                sheet_hour = hour
                empty_m += _fill_stations(sheet[hour], now_s, speed, cars, stations, spare, held)
            last_round_s, next_round_s = now_s, now_s + ROUND_S
            if arrived and now_s > calls[arrived - 1].time_s + _IDLE_S:
                next_round_s = max(next_round_s, next_call_s // ROUND_S * ROUND_S)
        else:
            place, found = _place(calls[arrived]), (MOST_WAIT_S * speed, as_int64(NO_CAR))
            found = nearest_car(held, cars, place, now_s, drift_m, found)
            car = nearest_car(spare, cars, place, now_s, 0.0, found)[1]
            if car != NO_CAR:
                call = arrived
                empty_m -= _withdraw(car, now_s, cars, stations, spare, held)
            else:
                waiting[newest] = arrived
                newest += 1
            arrived += 1
        if call >= 0:
            one, ride = cars[car], calls[call]
            fetch_m = _apart_m(_place(one), _place(ride))
            empty_m += fetch_m
            car_of[call], wait_s[call] = car, now_s - ride.time_s + fetch_m / speed
            one.x, one.y, one.z, one.call = ride.end_x, ride.end_y, ride.end_z, call
            heapq.heappush(dropoffs, (now_s + fetch_m / speed + ride.ride_s, car))
    for car in range(len(cars)):
        if cars[car].leaf != NOT_FILED:
            empty_m -= _left_to_drive_m(cars[car], end_s)
    return car_of, wait_s, empty_m
