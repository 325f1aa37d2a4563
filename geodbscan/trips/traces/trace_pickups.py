"""Find the pickups among whole vehicles' pings. docs/traces.md gives the rules for users.

1. Sort the pings by vehicle and time, and keep one for each moment.
2. Distrust the positions of a *jump*: a few pings that are reached and left impossibly fast.
3. A run of occupied pings is a ride, unless it is only a flicker of the flag. Two rides with only a
   flicker of vacancy between them are one.
4. A ride's pickup is its first ping with a trusted position, provided that the ride was seen to
   begin and that this ping comes soon after.
5. The taxi *stood* for a pickup for as long as its vacant pings before it stay near that place.
6. A ride's drop-off is the first vacant ping after it, provided that the ride was seen to its end.
"""

import math
from typing import NamedTuple

import numpy as np
import pandas as pd

from geodbscan._core.arrays import Flags, Floats, Ints, run_starts
from geodbscan._core.compiled import inlined, kernel
from geodbscan._core.parts import Columns
from geodbscan._core.sphere import METRES_PER_DEGREE

#: No one gets out and another in this fast, and no ride is this short.
_BRIEF_MS = 10_000
#: A single vacant ping between two rides is a flicker of the flag, unless the rides are this far
#: apart. With a ping every minute, a flicker leaves them two minutes apart.
_TURNAROUND_MS = 150_000
#: After a longer silence, a cab that has moved may have met its rider anywhere.
_GAP_MS = 600_000
#: If a ride's first ping has no good position, a later one stands in, but not one later than this.
_LATE_MS = 120_000
#: About 160 km/h.
_TOP_M_PER_MS = 0.045
#: The error of a GPS fix among tall buildings.
_FIX_M = 200.0
#: A receiver finds itself again within a few pings. A longer stay is a real move.
_JUMP_PINGS = 5
#: Pings with one time may be this far apart, where times are cut to the minute.
_SAME_MOMENT_M = 1000.0
#: A taxi that creeps up a queue stays this near to where it takes its rider.
_STANDING_M = 100.0
#: A shorter stop may be a red light, and a longer one is a break or the end of a shift.
_LEAST_WAIT_MS = 120_000
_MOST_WAIT_MS = 7_200_000


class Pickups(NamedTuple):
    """The pickups that were found among some pings.

    Attributes
    ----------
    rows
        The pickups' rows in the whole input, from 0.
    stood_s, vehicle
        For each: the whole seconds that its taxi stood, or 0, and a number for that vehicle.
    dropoffs
        A row for each, with its drop-off's latitude and longitude and its ride's seconds, or NaNs.
        It has no columns unless drop-offs were asked for.
    pings, leaps
        How many pings were searched, and how many lie where their vehicle cannot have got to.
    """

    rows: Ints
    stood_s: Ints
    vehicle: Ints
    dropoffs: Floats
    pings: int
    leaps: int


def find_pickups(pings: Columns, with_dropoffs: bool = False) -> Pickups:
    """Find the pickups among all the pings of some vehicles.

    Parameters
    ----------
    pings
        Arrays in any order of rows: "vehicle", "moment" in milliseconds, "occupied", "wanted" by
        --where, "row", and "lat" and "lon", which are NaN for a faulty position.
    with_dropoffs
        Whether to find where and when each pickup's ride ends.

    Returns
    -------
    Pickups
        In order of vehicle and time.
    """
    moment = pings["moment"]
    if not len(moment):
        no_dropoffs = np.empty((0, 3 * with_dropoffs))
        return Pickups(
            np.empty(0, np.int64), np.empty(0, np.int32), pings["vehicle"], no_dropoffs, 0, 0
        )
    vehicle = pd.factorize(pings["vehicle"])[0]
    # One key sorts several times faster than two.
    key = vehicle * (np.ptp(moment) + 1) + (moment - moment.min())
    order = np.argsort(key)
    occupied, lat, lon, row = (pings[name] for name in ("occupied", "lat", "lon", "row"))
    is_new = run_starts(key[order])
    chosen, far_apart = _one_per_moment(order, is_new, occupied, lat, lon, pings["wanted"], row)
    ends = np.append(np.flatnonzero(run_starts(vehicle[chosen]))[1:], len(chosen))
    track = moment[chosen], lat[chosen], lon[chosen]
    ride_pings, stood_s, is_trusted, leaps = _scan(ends, occupied[chosen], *track)
    pickups = np.flatnonzero(ride_pings > 0)
    dropoffs: Floats = np.empty((len(pickups), 0))
    if with_dropoffs:
        track_ends = ends[np.searchsorted(ends, pickups, "right")]
        dropoffs = _dropoffs(pickups, pickups + ride_pings[pickups], track_ends, is_trusted, *track)
    found = chosen[pickups]
    return Pickups(
        row[found],
        stood_s[pickups],
        pings["vehicle"][found],
        dropoffs,
        len(moment),
        far_apart + leaps,
    )


@inlined
def _apart_m(lat: Floats, lon: Floats, a: int, b: int) -> float:
    """The distance on a flat map, which is near enough between neighbouring pings."""
    east = ((lon[a] - lon[b] + 180) % 360 - 180) * math.cos(math.radians(lat[a]))
    return float(math.sqrt(east**2 + (lat[a] - lat[b]) ** 2) * METRES_PER_DEGREE)


@inlined
def _is_leap(moment: Ints, lat: Floats, lon: Floats, a: int, b: int) -> bool:
    """Whether no cab could get from ping `a` to the later ping `b`."""
    return bool(_apart_m(lat, lon, a, b) > _FIX_M + _TOP_M_PER_MS * (moment[b] - moment[a]))


@kernel
def _one_per_moment(
    order: Ints, is_new: Flags, occupied: Flags, lat: Floats, lon: Floats, wanted: Flags, row: Ints
) -> tuple[Ints, int]:
    """One ping for each vehicle and moment, and how many of the others are far from it.

    `order` sorts the pings, and `is_new` marks where in that order a new vehicle or moment starts.
    An occupied ping is preferred. Ties go by position, so the order of the rows does not matter.
    """

    def rank(i: int) -> tuple[bool, float, float, bool, int]:
        north, east = (-math.inf, 0.0) if math.isnan(lat[i]) else (lat[i], lon[i])
        return occupied[i], north, east, wanted[i], -row[i]

    chosen = np.empty(len(order), np.int64)
    count = far_apart = start = 0
    while start < len(order):
        best = order[start]
        stop = start + 1
        while stop < len(order) and not is_new[stop]:
            if rank(order[stop]) > rank(best):
                best = order[stop]
            stop += 1
        if stop > start + 1:
            for at in range(start, stop):
                far_apart += _apart_m(lat, lon, best, order[at]) > _SAME_MOMENT_M
        chosen[count] = best
        count += 1
        start = stop
    return chosen[:count], far_apart


@kernel
def _scan(
    ends: Ints, occupied: Flags, moment: Ints, lat: Floats, lon: Floats
) -> tuple[Ints, Ints, Flags, int]:
    """Search sorted pings, which `ends` parts into vehicles.

    Returns
    -------
    ride_pings, stood_s
        At each pickup, the pings of its ride and how long its taxi stood. Elsewhere 0.
    is_trusted, leaps
        As from `_trusted_positions`.
    """
    stood_s = np.zeros(len(moment), np.int32)
    ride_pings = np.zeros(len(moment), np.int32)
    are_trusted = np.empty(len(moment), np.bool_)
    leaps = start = 0
    for end in ends:
        cab = slice(start, end)
        is_trusted, cab_leaps = _trusted_positions(moment[cab], lat[cab], lon[cab])
        _mark_pickups(moment[cab], occupied[cab], lat[cab], lon[cab], is_trusted, ride_pings[cab])
        are_trusted[cab] = is_trusted
        for found in np.flatnonzero(ride_pings[cab]):
            pickup = int(found)
            stood_ms = _stood_ms(moment[cab], occupied[cab], lat[cab], lon[cab], is_trusted, pickup)
            stood_s[start + pickup] = stood_ms // 1000
        leaps += cab_leaps
        start = end
    return ride_pings, stood_s, are_trusted, leaps


@kernel
def _dropoffs(
    pickups: Ints,
    vacated: Ints,
    track_ends: Ints,
    is_trusted: Flags,
    moment: Ints,
    lat: Floats,
    lon: Floats,
) -> Floats:
    """`Pickups.dropoffs`, given the ping after each ride and the end of its vehicle's pings."""
    dropoffs = np.full((len(pickups), 3), np.nan)
    for ride in range(len(pickups)):
        pickup, vacant, stop = pickups[ride], vacated[ride], track_ends[ride]
        # In a long silence the ride may have ended anywhere, and another begun.
        if vacant == stop or np.diff(moment[pickup : vacant + 1]).max() > _GAP_MS:
            continue
        dropoffs[ride, 2] = (moment[vacant] - moment[pickup]) / 1000
        for at in range(vacant, stop):
            if moment[at] - moment[vacant] > _LATE_MS:
                break
            if is_trusted[at]:
                dropoffs[ride, 0], dropoffs[ride, 1] = lat[at], lon[at]
                break
    return dropoffs


@kernel
def _stood_ms(
    moment: Ints, occupied: Flags, lat: Floats, lon: Floats, is_trusted: Flags, pickup: int
) -> int:
    """How long one vehicle stood before a pickup, or 0 if it did not or if that cannot be told.

    The taxi came some time before its first ping there, and left some time before the ride's first
    ping. On average those two errors cancel.
    """
    ride = pickup
    while occupied[ride - 1]:  # A ride with a pickup has a vacant ping before it.
        ride -= 1
    first = ride
    near_pings = far_pings = 0
    for at in range(ride - 1, -1, -1):
        is_silent = moment[at + 1] - moment[at] > _GAP_MS
        is_near = is_trusted[at] and _apart_m(lat, lon, at, pickup) <= _STANDING_M
        if is_silent and is_near:
            return 0  # It was parked, with its tracker off.
        # One occupied ping is a flicker of the flag, and one ping elsewhere is a poor fix.
        is_last_ride = occupied[at] and (at == 0 or occupied[at - 1])
        far_pings = 0 if is_near else far_pings + is_trusted[at]
        if is_silent or is_last_ride or far_pings > 1:
            stood_ms = moment[ride] - moment[first]
            is_wait = near_pings > 1 and _LEAST_WAIT_MS <= stood_ms <= _MOST_WAIT_MS
            return int(stood_ms) if is_wait else 0
        if is_near:
            first = at
            near_pings += 1
    return 0  # The wait began before the trace did.


@kernel
def _trusted_positions(moment: Ints, lat: Floats, lon: Floats) -> tuple[Flags, int]:
    """Which of a vehicle's pings have a position that is no jump, and the number of leaps.

    A jump is a leap away and, within a few pings, a leap back to within reach of where it began.
    """
    is_trusted = ~np.isnan(lat)
    placed = np.flatnonzero(is_trusted)
    leaps = np.zeros(len(placed), np.bool_)
    for at in range(1, len(placed)):
        leaps[at] = _is_leap(moment, lat, lon, placed[at - 1], placed[at])
    for away in range(1, len(placed)):
        before = placed[away - 1]
        if not (leaps[away] and is_trusted[before]):
            continue
        for back in range(away + 1, min(away + 1 + _JUMP_PINGS, len(placed))):
            if leaps[back] and not _is_leap(moment, lat, lon, before, placed[back]):
                is_trusted[placed[away:back]] = False
                break
    return is_trusted, int(leaps.sum())


@kernel
def _mark_pickups(
    moment: Ints, occupied: Flags, lat: Floats, lon: Floats, is_trusted: Flags, ride_pings: Ints
) -> None:
    """At each pickup among one vehicle's pings, set how many pings its ride has from there on."""
    last_pickup = -1  # that of the last ride, if it had one
    last_ride_end = -1  # the last ping of the last ride
    vacant_pings = 0  # since then
    stop = 0
    while stop < len(moment):
        start = stop
        stop += 1
        if not occupied[start]:
            vacant_pings += 1
            continue
        while stop < len(moment) and occupied[stop]:
            stop += 1
        # The pings from `start` up to `stop` are a run of occupied ones.
        if start == 0:  # The ride began before the trace did.
            last_ride_end = stop - 1
            continue
        is_brief = stop < len(moment) and moment[stop] - moment[start] < _BRIEF_MS
        if stop - start < 2 or is_brief:
            continue
        least_break_ms = _TURNAROUND_MS if vacant_pings == 1 else _BRIEF_MS
        is_new_ride = last_ride_end < 0 or moment[start] - moment[last_ride_end] >= least_break_ms
        last_ride_end = stop - 1
        vacant_pings = 0
        if is_new_ride:
            pickup = start + int(np.argmax(is_trusted[start:stop]))
            is_placed = is_trusted[pickup] and moment[pickup] - moment[start] <= _LATE_MS
            was_reporting = moment[start] - moment[start - 1] <= _GAP_MS
            has_waited = _apart_m(lat, lon, start - 1, pickup) <= _FIX_M
            last_pickup = pickup if is_placed and (was_reporting or has_waited) else -1
        if last_pickup >= 0:
            ride_pings[last_pickup] = stop - last_pickup
