"""Which dates to believe, and how much time the input really covers.

A figure for an average day is a count divided by the days covered. An input may start at noon, skip
a month or have an outage, so those days are measured, in slots of five minutes:

1. Dates that lie far from the rest and have few trips are put down to wrong clocks.
2. The days are cut into periods, wherever more days are empty than chance would leave. The days
   between periods are not covered.
3. Within a period, a run of empty slots is not covered if those times of day are usually busy.
4. Nor is a slot that the user's filters leave out.
5. For each slot s of the day, with t_s trips on the c_s days that cover it, an average day has
   t_s / c_s trips. The days covered are sum(t_s) / sum(t_s / c_s).

Days, hours and slots are numbered from the start of 1970, unless they are said to be of the day.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from geodbscan._core.arrays import Flags, Floats, Ints, weighted_quantile
from geodbscan.trips.filters import Filters, weekdays

#: A kerb that is empty all morning may be full at night. To say when a station is not needed, the
#: trips must span this many of the day's hours.
LEAST_HOURS_SEEN = 18
#: Time is cut into slots this long: short enough that a part of one hardly changes an hour's rate.
SLOT_MINUTES = 5
_HOUR_SLOTS = 60 // SLOT_MINUTES
DAY_SLOTS = 24 * _HOUR_SLOTS
#: If a stretch of time should have had this many trips, chance leaves it empty once in a thousand
#: times (e^-7).
_BEYOND_CHANCE = 7
#: A silence between two trips may be a quiet Sunday morning. It is taken for an outage only if, on
#: a usual day, this many of its slots have a trip: as many as there are in four hours.
_OUTAGE_SLOTS = 4 * _HOUR_SLOTS
#: Dates that lie apart from the rest are stray if together they have at most this many records, or
#: at most this share of a usual day's.
_MOST_STRAY_RECORDS = 3
_STRAY_DAY_SHARE = 0.1
#: Dates lie apart only after a gap of more days than this. And this many dates together are never
#: stray, however few their trips.
_WEEK_DAYS = 7
#: A date at either end of a period with under this share of a usual day's trips (three minutes'
#: worth) comes from clocks that are a little fast or slow.
_SPILL_DAY_SHARE = 0.002
#: Wrong clocks are rare, so past this share of the trips the dates are taken to be scattered.
_MOST_STRAY_SHARE = 0.1


class TimeCovered(NamedTuple):
    """How many days' worth of trips the input holds.

    Attributes
    ----------
    days
        Divide a count of dated trips by it for an average day's. It is 0 if there are no dates.
    by_hour
        Shape (24,): the same for each hour of the day, and 1 for an hour with no dated trips.
    by_weekday
        Shape (7, 24), from Monday: on how many days each hour is covered, in full or in part.
    by_week_hour
        Shape (168,), from Monday 00:00: how many hours' worth of each hour of the week are covered.
        Divide a count by it for trips an hour.
    hours
        The hours since 1970 that are covered in full or in part, in order.
    chosen_hours
        The hours of the day that the user's filters let through on any of the days.
    """

    days: float
    by_hour: Floats
    by_weekday: Floats
    by_week_hour: Floats
    hours: Ints
    chosen_hours: frozenset[int]


def believable_days(records_by_day: pd.Series) -> Ints:
    """Leave out the days that are the work of wrong clocks.

    Parameters
    ----------
    records_by_day
        For each day that has any, with the days since 1970 as a sorted index.

    Returns
    -------
    Ints
        The other days, in order.
    """
    days = np.asarray(records_by_day.index, np.int64)
    records = records_by_day.to_numpy()
    if len(days) < 2:
        return days
    usual = weighted_quantile(records, records, 0.5)  # Half of the records are on busier days.
    starts_period = _is_break(days, records) & (np.diff(days) > _WEEK_DAYS)
    period = np.append(0, np.cumsum(starts_period))
    period_records = np.bincount(period, records)[period]
    period_days = np.bincount(period)[period]
    is_thin = period_records <= max(_MOST_STRAY_RECORDS, _STRAY_DAY_SHARE * usual)
    is_stray = is_thin & (period_days < _WEEK_DAYS)

    is_full = records >= _SPILL_DAY_SHARE * usual
    full_days = pd.Series(np.where(is_full, days, np.nan)).groupby(period)
    is_stray |= days < full_days.transform("min").to_numpy()
    is_stray |= days > full_days.transform("max").to_numpy()
    is_scattered = records[is_stray].sum() > _MOST_STRAY_SHARE * records.sum()
    return np.asarray(days if is_scattered else days[~is_stray])


def _is_break(days: Ints, counts: Ints) -> Flags:
    """For each day but the first, whether more empty days precede it than chance would leave."""
    from scipy.special import lambertw

    if len(days) < 2:
        return np.zeros(0, bool)
    # Empty days are not listed, so the counts' mean overstates the daily rate r. For Poisson counts
    # it is r / (1 - e^-r), which Lambert's W function solves for r.
    mean = counts.mean()
    rate = mean + lambertw(-mean * np.exp(-mean)).real if mean > 1 else 0
    # That gives 0 where each day has just one trip. The median wait, ln 2 / r, gives r then too.
    steps = np.diff(days)
    rate = max(rate, np.log(2) / np.median(steps))
    return np.asarray((steps - 1) * rate >= _BEYOND_CHANCE)


def measure_covered(seen: Ints, kept: pd.Series, filters: Sequence[Filters]) -> TimeCovered:
    """Measure the time that the input covers and the filters let through.

    Parameters
    ----------
    seen
        The slots with any trip, even a filtered one. Sorted, and on believable days only.
    kept
        The number of kept trips, indexed by slot in the same way.
    filters
        All that have been applied to the trips.

    Returns
    -------
    TimeCovered
        Of no days if `kept` is empty.
    """
    if not len(kept):
        return _without_dates(filters)
    days, covered = _recorded(seen)
    slots = days[:, None] * DAY_SLOTS + np.arange(DAY_SLOTS)
    times = (slots.ravel() * SLOT_MINUTES).astype("datetime64[m]")
    hour = slots // _HOUR_SLOTS % 24
    let_through = np.ones(slots.shape, bool)
    for applied in filters:
        let_through &= applied.keep_times(times, hour.ravel()).reshape(slots.shape)
    covered &= let_through
    kept_slots = kept.index.to_numpy(np.int64)
    day, slot_of_day = np.divmod(kept_slots, DAY_SLOTS)
    covered[np.searchsorted(days, day), slot_of_day] = True

    # Each slot has its own divisor, which also suits times that are rounded to the hour.
    trips = np.bincount(slot_of_day, kept.to_numpy(), DAY_SLOTS).reshape(24, _HOUR_SLOTS)
    covered = covered.reshape(len(days), 24, _HOUR_SLOTS)
    average_day = (trips / np.maximum(covered.sum(axis=0), 1)).sum(axis=1)
    by_hour = np.divide(trips.sum(axis=1), average_day, np.ones(24), where=average_day > 0)

    slots_in_use = trips.any(axis=0)  # Rounded times use only some of an hour's slots.
    share_covered = covered[:, :, slots_in_use].mean(axis=2)  # by day and hour
    weekday = weekdays(days.astype("datetime64[D]"))
    by_weekday = np.zeros((7, 24))
    np.add.at(by_weekday, weekday, share_covered > 0)
    hours_worth = np.zeros((7, 24))
    np.add.at(hours_worth, weekday, share_covered)
    return TimeCovered(
        days=float(trips.sum() / average_day.sum()),
        by_hour=by_hour,
        by_weekday=by_weekday,
        by_week_hour=(hours_worth * _share_of_each_hour(kept_slots)).ravel(),
        hours=(days[:, None] * 24 + np.arange(24))[share_covered > 0],
        chosen_hours=frozenset(np.unique(hour[let_through]).tolist()),
    )


def _without_dates(filters: Sequence[Filters]) -> TimeCovered:
    chosen = frozenset(range(24))
    for applied in filters:
        if applied.hours:
            chosen &= {hour % 24 for hour in applied.hours}
    no_week = np.zeros((7, 24))
    return TimeCovered(0.0, np.ones(24), no_week, no_week.ravel(), np.empty(0, np.int64), chosen)


def _recorded(seen: Ints) -> tuple[Ints, Flags]:
    """The days on which trips were being recorded, and for each of them in which slots."""
    busy_days, busy_slots = np.unique(seen // DAY_SLOTS, return_counts=True)
    breaks = np.flatnonzero(_is_break(busy_days, busy_slots)) + 1
    periods = [np.arange(busy[0], busy[-1] + 1) for busy in np.split(busy_days, breaks)]
    days = np.concatenate(periods)
    # For each slot of the day, the share of the days on which it has a trip.
    busy_share = np.bincount(seen % DAY_SLOTS, minlength=DAY_SLOTS) / len(days)
    covered = []
    for period in periods:
        first = period[0] * DAY_SLOTS
        is_busy = np.zeros(len(period) * DAY_SLOTS, bool)
        low, high = np.searchsorted(seen, [first, first + len(is_busy)])
        is_busy[seen[low:high] - first] = True
        # Number the silences, and add up how many slots of each would usually have a trip.
        silence = np.cumsum(is_busy)
        missed = np.bincount(silence, np.tile(busy_share, len(period)) * ~is_busy)
        # Recording is likely to start and stop within a day, so less is needed at the two ends.
        limit = np.full(len(missed), _OUTAGE_SLOTS)
        limit[[0, -1]] = _BEYOND_CHANCE
        covered.append(is_busy | (missed < limit)[silence])
    return days, np.concatenate(covered).reshape(-1, DAY_SLOTS)


def _share_of_each_hour(slots: Ints) -> Floats:
    """How much of each hour of the day lies inside an input that is shorter than a day.

    Such an input has no other day to show that its first and last hours are cut short, so its own
    ends are used if every slot between them has a trip. For any other input the shares are all 1.
    A share is at least a half, so that a few busy minutes do not become the peak hour.
    """
    has_no_gap = slots[-1] - slots[0] + 1 == len(slots)
    if not (has_no_gap and _HOUR_SLOTS // 2 <= len(slots) < DAY_SLOTS):
        return np.ones(24)
    inside = np.bincount(slots // _HOUR_SLOTS % 24, minlength=24)
    return np.maximum(inside / _HOUR_SLOTS, 0.5)
