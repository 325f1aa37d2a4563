"""Which dates to believe, and how much time the input really covers."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from geodbscan._core.arrays import Flags, Floats, Ints, weighted_quantile
from geodbscan.trips.filters import Filters

#: A kerb that is empty all morning may be full at night. To say when a station is not needed, the
#: trips must span this many of the day's hours.
LEAST_HOURS_SEEN = 18
#: Time is cut into slots this long: short enough that a part of one hardly changes an hour's rate.
SLOT_MINUTES = 5
_HOUR_SLOTS = 60 // SLOT_MINUTES
DAY_SLOTS = 24 * _HOUR_SLOTS
#: Chance leaves a stretch empty once in a thousand times, if it should have had this many trips.
_BEYOND_CHANCE = 7
#: Between two trips a silence may be a quiet Sunday morning. Four busy hours of it is an outage.
_OUTAGE_SLOTS = 4 * _HOUR_SLOTS
#: Dates apart from the rest are no real period with a handful of trips, or a tenth of a day's.
_HANDFUL, _STRAY_DAY_SHARE = 3, 0.1
#: So many dates together are a period, however thin, and a gap of so many days does not end one.
_WEEK = 7
#: Under three minutes' worth of a day's trips, on a date beside a period, are clocks a little off.
_SPILL_DAY_SHARE = 0.002
#: Wrong clocks are rare, so past this share of the trips the dates are taken to be scattered.
_MOST_STRAYS = 0.1


class TimeCovered(NamedTuple):
    """How many days' worth of trips the input holds. Divide a count by it for an average day's."""

    days: float
    #: For each hour of the day.
    by_hour: Floats
    #: The days that are covered in full or in part, by weekday and hour.
    by_weekday: Floats
    #: For each hour of the week from Monday 00:00, how many such hours' worth. Divide a count by it
    #: for trips an hour.
    by_week_hour: Floats
    #: The hours of the epoch that are covered in full or in part, in order.
    hours: Ints
    #: The hours of the day that the user's filters let through on any of the days.
    chosen_hours: frozenset[int]


def believable_days(records_by_day: pd.Series) -> Ints:
    """The days of the epoch, from the sorted index, that are not the work of wrong clocks."""
    days, trips = np.asarray(records_by_day.index, np.int64), records_by_day.to_numpy()
    if len(days) < 2:
        return np.asarray(days)
    usual = weighted_quantile(trips, trips, 0.5)
    period = np.append(0, np.cumsum(_is_break(days, trips) & (np.diff(days) > _WEEK)))
    stray = np.bincount(period, trips)[period] <= max(_HANDFUL, _STRAY_DAY_SHARE * usual)
    stray &= np.bincount(period)[period] < _WEEK
    full = trips >= _SPILL_DAY_SHARE * usual
    full_days = pd.Series(np.where(full, days, np.nan)).groupby(period)
    first, last = (full_days.transform(end).to_numpy() for end in ("min", "max"))
    stray |= (days < first) | (days > last)
    is_scattered = trips[stray].sum() > _MOST_STRAYS * trips.sum()
    return np.asarray(days if is_scattered else days[~stray])


def _is_break(days: Ints, counts: Ints) -> Flags:
    """For each day but the first, whether more empty days precede it than chance would leave."""
    from scipy.special import lambertw

    if len(days) < 2:
        return np.zeros(0, bool)
    # Empty days are not listed, so this is the mean of a Poisson count that is cut off at 0.
    mean, steps = counts.mean(), np.diff(days)
    daily = mean + lambertw(-mean * np.exp(-mean)).real if mean > 1 else 0
    # The median wait between random trips gives their rate too, where each day has just one.
    return np.asarray((steps - 1) * max(daily, np.log(2) / np.median(steps)) >= _BEYOND_CHANCE)


def measure_covered(seen: Ints, kept: pd.Series, filters: Sequence[Filters]) -> TimeCovered:
    """The time that the input covers and the filters let through.

    `seen` are the slots of the epoch with any trip, even a filtered one, and `kept` the kept trips
    by slot. Both are sorted, and hold believable dates only.
    """
    if not len(kept):
        chosen = set(range(24)).intersection(
            *({hour % 24 for hour in own.hours} for own in filters if own.hours)
        )
        no_week, no_hours = np.zeros((7, 24)), np.empty(0, np.int64)
        return TimeCovered(0.0, np.ones(24), no_week, no_week.ravel(), no_hours, frozenset(chosen))
    days, covered = _recorded(seen)
    slots = days[:, None] * DAY_SLOTS + np.arange(DAY_SLOTS)
    times = (slots.ravel() * SLOT_MINUTES).astype("datetime64[m]")
    hour, let_through = slots // _HOUR_SLOTS % 24, np.ones(slots.shape, bool)
    for own in filters:
        let_through &= own.keep_times(times, hour.ravel()).reshape(slots.shape)
    covered &= let_through
    day, slot = np.divmod(kept.index.to_numpy(np.int64), DAY_SLOTS)
    covered[np.searchsorted(days, day), slot] = True
    # Each slot has its own divisor, which also suits times that are rounded to the hour.
    trips = np.bincount(slot, kept.to_numpy(), DAY_SLOTS)
    daily = (trips / np.maximum(covered.sum(axis=0), 1)).reshape(24, -1).sum(axis=1)
    by_hour = np.divide(trips.reshape(24, -1).sum(axis=1), daily, np.ones(24), where=daily > 0)
    slots_of_hours = covered.reshape(len(days), 24, _HOUR_SLOTS)
    within_hour = trips.reshape(24, _HOUR_SLOTS).any(axis=0)  # Rounded times use only some slots.
    parts = slots_of_hours[:, :, within_hour].mean(axis=2)
    by_weekday, in_parts = np.zeros((2, 7, 24))
    np.add.at(by_weekday, (days + 3) % 7, parts > 0)
    np.add.at(in_parts, (days + 3) % 7, parts)
    shares = _share_of_each_hour(kept.index.to_numpy(np.int64))
    return TimeCovered(
        float(trips.sum() / daily.sum()),
        by_hour,
        by_weekday,
        (in_parts * shares).ravel(),
        (days[:, None] * 24 + np.arange(24))[parts > 0],
        frozenset(np.unique(hour[let_through]).tolist()),
    )


def _recorded(seen: Ints) -> tuple[Ints, Flags]:
    """The days on which trips were being recorded, and for each of them in which slots."""
    busy_days, busy_slots = np.unique(seen // DAY_SLOTS, return_counts=True)
    periods = np.split(busy_days, np.flatnonzero(_is_break(busy_days, busy_slots)) + 1)
    usual = np.bincount(seen % DAY_SLOTS, minlength=DAY_SLOTS) / sum(
        p[-1] - p[0] + 1 for p in periods
    )
    days, covered = [], []
    for period in periods:
        days.append(np.arange(period[0], period[-1] + 1))
        first, stop = period[0] * DAY_SLOTS, (period[-1] + 1) * DAY_SLOTS
        busy = np.zeros(stop - first, bool)
        busy[seen[slice(*np.searchsorted(seen, [first, stop]))] - first] = True
        silence = np.cumsum(busy)  # The empty slots after each busy one share its number.
        missed = np.bincount(silence, np.tile(usual, len(days[-1])) * ~busy)
        limit = np.full(len(missed), _OUTAGE_SLOTS)
        limit[[0, -1]] = _BEYOND_CHANCE
        covered.append(busy | (missed < limit)[silence])
    return np.concatenate(days), np.concatenate(covered).reshape(-1, DAY_SLOTS)


def _share_of_each_hour(slots: Ints) -> Floats:
    """How much of each hour of the day lies inside a busy input of under a day. Otherwise 1.

    No other day shows what such an input's first and last hours lack. A part counts as half an hour
    at least, so that a few minutes of chance do not become the peak.
    """
    shares, span = np.ones(24), slots[-1] - slots[0] + 1
    if _HOUR_SLOTS // 2 <= span == len(slots) < DAY_SLOTS:
        inside = np.bincount(slots // _HOUR_SLOTS % 24, minlength=24)
        shares = np.maximum(inside / _HOUR_SLOTS, 0.5)
    return shares
