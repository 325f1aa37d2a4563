"""Find the pickups among whole vehicles' pings. docs/traces.md gives the rules in words."""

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
#: One vacant ping is a flicker unless the rides are this far apart: over two pings a minute apart.
_TURNAROUND_MS = 150_000
#: After a longer silence, a cab that has moved may have met its rider anywhere.
_GAP_MS = 600_000
#: A ping later than this into a ride is too far on to stand for a first one with no good position.
_LATE_MS = 120_000
#: About 160 km/h, and the error of a GPS fix among tall buildings.
_TOP_M_PER_MS, _FIX_M = 0.045, 200.0
#: A receiver finds itself again within a few pings. A longer stay is a real move.
_JUMP_PINGS = 5
#: Pings with one time may be this far apart, where times are cut to the minute.
_SAME_MOMENT_M = 1000.0


class Pickups(NamedTuple):
    """The pickups' rows, and how many of the pings lie where their vehicle cannot have got to."""

    rows: Ints
    pings: int
    impossible: int


def find_pickups(pings: Columns) -> Pickups:
    """The pickups among all the pings of some vehicles, which may come in any order.

    The columns are `vehicle`, `moment` in milliseconds, `occupied`, `wanted` by --where, `row`,
    and `lat` and `lon`, which are NaN for a faulty position.
    """
    moment = pings["moment"]
    if not len(moment):
        return Pickups(np.empty(0, np.int64), 0, 0)
    vehicle = pd.factorize(pings["vehicle"])[0]
    # One key sorts several times faster than two.
    key = vehicle * (np.ptp(moment) + 1) + (moment - moment.min())
    order = np.argsort(key)
    names = "occupied", "lat", "lon", "wanted", "row"
    occupied, lat, lon, wanted, row = (pings[name] for name in names)
    chosen, apart = _one_a_moment(order, run_starts(key[order]), occupied, lat, lon, wanted, row)
    ends = np.append(np.flatnonzero(run_starts(vehicle[chosen]))[1:], len(chosen))
    found, leaps = _scan(ends, moment[chosen], occupied[chosen], lat[chosen], lon[chosen])
    return Pickups(row[chosen[found]], len(moment), apart + leaps)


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
def _one_a_moment(
    order: Ints, is_new: Flags, occupied: Flags, lat: Floats, lon: Floats, wanted: Flags, row: Ints
) -> tuple[Ints, int]:
    """One ping for each vehicle and moment, and how many of the others are far from it.

    It is an occupied one if any is. What the pings say decides, so their order does not.
    """

    def rank(i: int) -> tuple[bool, float, float, bool, int]:
        north, east = (-math.inf, 0.0) if math.isnan(lat[i]) else (lat[i], lon[i])
        return occupied[i], north, east, wanted[i], -row[i]

    chosen, count, apart, start = np.empty(len(order), np.int64), 0, 0, 0
    while start < len(order):
        best, stop = order[start], start + 1
        while stop < len(order) and not is_new[stop]:
            if rank(order[stop]) > rank(best):
                best = order[stop]
            stop += 1
        if stop > start + 1:
            for at in range(start, stop):
                apart += _apart_m(lat, lon, best, order[at]) > _SAME_MOMENT_M
        chosen[count], count, start = best, count + 1, stop
    return chosen[:count], apart


@kernel
def _scan(ends: Ints, moment: Ints, occupied: Flags, lat: Floats, lon: Floats) -> tuple[Flags, int]:
    """Which pings are pickups, and the number of leaps. Each vehicle's stop at one of `ends`."""
    found, leaps, start = np.zeros(len(moment), np.bool_), 0, 0
    for end in ends:
        own = slice(start, end)
        is_sound, count = _sound_positions(moment[own], lat[own], lon[own])
        _mark_pickups(moment[own], occupied[own], lat[own], lon[own], is_sound, found[own])
        leaps, start = leaps + count, end
    return found, leaps


@kernel
def _sound_positions(moment: Ints, lat: Floats, lon: Floats) -> tuple[Flags, int]:
    """Which of a vehicle's pings have a position that is no jump, and the number of leaps.

    A jump is a leap away and, within a few pings, a leap back to within reach of where it began.
    """
    is_sound = ~np.isnan(lat)
    placed = np.flatnonzero(is_sound)
    leaps = np.zeros(len(placed), np.bool_)
    for at in range(1, len(placed)):
        leaps[at] = _is_leap(moment, lat, lon, placed[at - 1], placed[at])
    for away in range(1, len(placed)):
        before = placed[away - 1]
        if not (leaps[away] and is_sound[before]):
            continue
        for back in range(away + 1, min(away + 1 + _JUMP_PINGS, len(placed))):
            if leaps[back] and not _is_leap(moment, lat, lon, before, placed[back]):
                is_sound[placed[away:back]] = False
                break
    return is_sound, int(leaps.sum())


@kernel
def _mark_pickups(
    moment: Ints, occupied: Flags, lat: Floats, lon: Floats, is_sound: Flags, found: Flags
) -> None:
    """Set `found` at the pickups among one vehicle's pings."""
    last_ride, vacant, stop = -1, 0, 0  # the last ride's last ping, and the vacant pings since
    while stop < len(moment):
        start, stop = stop, stop + 1
        if not occupied[start]:
            vacant += 1
            continue
        while stop < len(moment) and occupied[stop]:
            stop += 1
        has_ended = stop < len(moment)
        if start and (stop - start < 2 or (has_ended and moment[stop] - moment[start] < _BRIEF_MS)):
            continue
        least_ms = _TURNAROUND_MS if vacant == 1 else _BRIEF_MS
        is_new = start > 0 and (last_ride < 0 or moment[start] - moment[last_ride] >= least_ms)
        last_ride, vacant = stop - 1, 0
        if not is_new:
            continue
        at = start + int(np.argmax(is_sound[start:stop]))
        is_seen = moment[start] - moment[start - 1] <= _GAP_MS
        has_waited = _apart_m(lat, lon, start - 1, at) <= _FIX_M
        is_placed = is_sound[at] and moment[at] - moment[start] <= _LATE_MS
        found[at] = is_placed and (is_seen or has_waited)
