"""Tell from the times of a place's trips whether they could be one household's.

Two records are a *close pair* if they fall in the same hour of the day or in neighbouring hours, on
any dates. Someone who goes out at one time and again at another has half of their pairs close. A
place that is used evenly from morning to night has under a fifth.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from geodbscan._core.arrays import Flags, Floats, Ints, sum_by_key, sum_parts, tally
from geodbscan._core.parts import Parts
from geodbscan._core.sphere import Points
from geodbscan.trips.rows import Rows
from geodbscan.trips.weights import Weights

#: A household that keeps to its hours takes one taxi out and one back. A little more than two a day
#: allows for passers-by.
_MOST_PER_DAY_BY_HABIT = 2.2
#: A place keeps to its hours if at least this share of its pairs are close.
_HABIT_CLOSE_SHARE = 0.4
#: Among few records, chance alone makes many pairs close. So the share must also exceed that of an
#: evenly used place by this margin over the root of the pairs, which is about 3.5 standard errors.
_EVEN_CLOSE_SHARE, _CHANCE_MARGIN = 0.2, 2.0
#: A place is used at all hours if it has records in so many of them, and so few close pairs.
_ALL_HOURS, _ALL_HOURS_CLOSE_SHARE = 16, 0.25
#: A key holds a day of the epoch in this many low bits, and a place above them.
_DAY_BITS = 32
_STEP = "Looking for routines"


class Habits(NamedTuple):
    """What the times of each place's records say.

    Attributes
    ----------
    records_per_day
        The mean over the days on which the place has any, or 0 with no dates.
    keeps_hours
        Whether its records are few a day, and keep to one or two times of day. With dates but no
        hours, a place that is used on several days is given the benefit of the doubt.
    is_all_hours
        Whether it is used round the clock.
    """

    records_per_day: Floats
    keeps_hours: Flags
    is_all_hours: Flags


def measure_habits(
    rows: Parts[Rows], weights: Weights, place_of: Callable[[Points], Ints], places: int
) -> Habits:
    """Judge some places by the times of their records.

    Parameters
    ----------
    rows, weights
        The cleaned rows, and what turns their weights into records.
    place_of
        Gives each position's place, from 0, or -1 for none.
    places
        How many places there are.

    Returns
    -------
    Habits
        With one entry for each place.
    """
    hour_sums, day_sums = zip(*rows.each(partial(_sums, weights, place_of), _STEP), strict=True)
    day_keys, day_records = sum_parts(day_sums)
    by_hour = tally(*sum_parts(hour_sums), places * 24).reshape(places, 24)
    return judge_habits(by_hour, day_keys >> _DAY_BITS, day_records)


def judge_habits(by_hour: Ints, place_of_day: Ints, day_records: Ints) -> Habits:
    """Judge some places by their counts.

    Parameters
    ----------
    by_hour
        The records by place and hour of the day.
    place_of_day, day_records
        For each pair of a place and a date on which it has records: the place, and how many.

    Returns
    -------
    Habits
    """
    active_days = np.bincount(place_of_day, minlength=len(by_hour))
    records_per_day = tally(place_of_day, day_records, len(by_hour)) / np.maximum(active_days, 1)
    timed_records = by_hour.sum(axis=1)
    # Both counts take each pair in both orders.
    pairs = np.maximum(timed_records * (timed_records - 1), 1)
    close_pairs = (by_hour * (by_hour - 1 + 2 * np.roll(by_hour, 1, axis=1))).sum(axis=1)
    close_share = close_pairs / pairs
    least_share = np.maximum(_HABIT_CLOSE_SHARE, _EVEN_CLOSE_SHARE + _CHANCE_MARGIN / pairs**0.5)
    is_regular = np.where(timed_records > 1, close_share >= least_share, active_days > 1)
    keeps_hours = is_regular & (records_per_day <= _MOST_PER_DAY_BY_HABIT)
    has_most_hours = np.count_nonzero(by_hour, axis=1) >= _ALL_HOURS
    is_all_hours = has_most_hours & (close_share < _ALL_HOURS_CLOSE_SHARE)
    return Habits(records_per_day, keeps_hours, is_all_hours)


def _sums(
    weights: Weights, place_of: Callable[[Points], Ints], rows: Rows
) -> tuple[tuple[Ints, Ints], tuple[Ints, Ints]]:
    """One part's records by place and hour of the day, and by place and date."""
    has_time = (rows.hour >= 0) | ~np.isnat(rows.time)
    used = np.flatnonzero(rows.kept & (rows.weight > 0) & has_time)
    place = place_of(rows.points.take(used))
    used = used[place >= 0]
    place = place[place >= 0].astype(np.int64)
    hour, time = rows.hour[used], rows.time[used]
    records = weights.records_of(rows.weight[used], hour)
    dated = ~np.isnat(time)
    day = time[dated].astype("datetime64[D]").view(np.int64) % (1 << _DAY_BITS)
    return (
        sum_by_key((place * 24 + hour)[hour >= 0], records[hour >= 0]),
        sum_by_key(place[dated] << _DAY_BITS | day, records[dated]),
    )
