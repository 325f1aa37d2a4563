"""Tell from the times of a place's trips whether they could be one household's."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from geodbscan._core.arrays import Flags, Floats, Ints, sum_by_key, sum_parts, tally
from geodbscan._core.parts import Parts
from geodbscan._core.sphere import Points
from geodbscan.trips.rows import Rows
from geodbscan.trips.weights import Weights

#: A household that keeps to its hours goes out and comes back. A little more allows for passers-by.
_MOST_A_DAY_BY_HABIT = 2.2
#: Someone who goes out at one time and again at another has half of their pairs of trips in the
#: same hour or the next. A place that is used evenly from morning to night has under a fifth.
_HABIT_PAIRS, _ALL_HOURS_PAIRS = 0.4, 0.25
#: Among few trips, chance alone puts more pairs close. The margin is about 3.5 standard errors.
_CHANCE_PAIRS, _CHANCE_MARGIN = 0.2, 2.0
#: A place that is used at all hours has trips in at least so many of them.
_ALL_HOURS = 16
#: A key holds a place above so many bits, which hold a day of the epoch.
_DAY_BITS = 32
_STEP = "Looking for routines"


class Habits(NamedTuple):
    """By place, what its times say. Where the trips have none, they say nothing against a door."""

    #: Its mean records on the days when it has any, or 0 with no dates.
    a_day: Floats
    #: Whether its trips keep to one or two times of day. With dates and no hours, it may.
    keeps_hours: Flags
    is_all_hours: Flags


def measure_habits(
    rows: Parts[Rows], weights: Weights, place_of: Callable[[Points], Ints], places: int
) -> Habits:
    """Judge so many `places`. `place_of` gives each position's, from 0, or -1 for none."""
    by_hour, by_day = zip(*rows.each(partial(_sums, weights, place_of), _STEP), strict=True)
    hours = tally(*sum_parts(by_hour), places * 24).reshape(places, 24)
    keys, records = sum_parts(by_day)
    days = np.bincount(keys >> _DAY_BITS, minlength=places)
    timed = hours.sum(axis=1)
    close = (hours * (hours - 1 + 2 * np.roll(hours, 1, axis=1))).sum(axis=1)
    pairs = np.maximum(timed * (timed - 1), 1)
    close_share = close / pairs
    is_close = close_share >= np.maximum(_HABIT_PAIRS, _CHANCE_PAIRS + _CHANCE_MARGIN / pairs**0.5)
    a_day = tally(keys >> _DAY_BITS, records, places) / np.maximum(days, 1)
    return Habits(
        a_day,
        np.where(timed > 1, is_close, days > 1) & (a_day <= _MOST_A_DAY_BY_HABIT),
        (np.count_nonzero(hours, axis=1) >= _ALL_HOURS) & (close_share < _ALL_HOURS_PAIRS),
    )


def _sums(
    weights: Weights, place_of: Callable[[Points], Ints], rows: Rows
) -> tuple[tuple[Ints, Ints], tuple[Ints, Ints]]:
    """One part's records by place and hour of the day, and by place and date."""
    known = np.flatnonzero(
        rows.kept & (rows.weight > 0) & ((rows.hour >= 0) | ~np.isnat(rows.time))
    )
    place = place_of(rows.points.take(known))
    known, place = known[place >= 0], place[place >= 0].astype(np.int64)
    hour, time = rows.hour[known], rows.time[known]
    records, dated = weights.records_of(rows.weight[known], hour), ~np.isnat(time)
    day = time[dated].astype("datetime64[D]").view(np.int64) % (1 << _DAY_BITS)
    return (
        sum_by_key((place * 24 + hour)[hour >= 0], records[hour >= 0]),
        sum_by_key(place[dated] << _DAY_BITS | day, records[dated]),
    )
