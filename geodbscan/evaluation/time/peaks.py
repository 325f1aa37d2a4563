"""Estimate each place's trips an hour in each hour of a usual week.

The largest of 168 noisy counts is too large, and far too large in a thin sample. So counts are
steadied before their peak is taken, in two ways.

1. An hour's count in one week is set aside if it is surely over twice that of every other week.
2. Each count x is drawn towards what is expected of it, m, as far as chance explains the gap. With
   Poisson counts whose rates vary about m with variance v m^2, the best estimate is
   m + (x - m) v m / (1 + v m). The place's own counts give v. This is done for an hour on all
   days together, then for an hour with those beside it, and then for the hour alone. A place is
   expected to follow all the places together, and those to be even. A count that chance cannot
   explain stays as it is.
"""

from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy.special import gammainc

from geodbscan._core.arrays import Flags, Floats, Ints, run_starts
from geodbscan.trips.times.time_covered import TimeCovered

WEEK_HOURS = 7 * 24
#: The chance of a count, below which it is a one-off, and below which it is a real peak.
_ONE_OFF_CHANCE, _PEAK_CHANCE = 1e-3, 1e-5


def weekly_rates(counts: pd.DataFrame, places: int, covered: TimeCovered) -> Floats:
    """Trips an hour, by place and by hour of the week from Monday 00:00.

    `counts` are a timeline's, for so many `places`. Trips with no date or no hour are spread like
    the place's others, or like the city's if it has none.
    """
    timed = counts[(counts["weekday"] >= 0) & (counts["hour"] >= 0)]
    place = timed["place"].to_numpy()
    slot = place * WEEK_HOURS + (timed["weekday"] * 24 + timed["hour"]).to_numpy()
    weeks, trips = covered.by_weekday.ravel(), timed["trips"].to_numpy(float)
    timed_trips, records = (np.bincount(place, timed[n], places) for n in ("trips", "records"))
    trips_per_record = np.maximum(timed_trips, 1) / np.maximum(records, 1)
    trips = _without_one_offs(slot, trips, trips_per_record[place], weeks[slot % WEEK_HOURS])
    sums, squares = (
        np.bincount(slot, own, places * WEEK_HOURS).reshape(places, -1).astype(float)
        for own in (trips, trips**2)
    )
    noise = _noise(sums, squares, weeks, trips_per_record)
    city, hours = sums.sum(axis=0, keepdims=True), covered.by_week_hour
    city_noise = np.average(noise, weights=timed_trips + 1e-9, keepdims=True)
    shape = _steadied(city, hours * city.sum() / hours.sum(), city_noise) / max(city.sum(), 1e-9)
    steadied = _steadied(sums, shape * sums.sum(axis=1, keepdims=True), noise)
    all_trips = np.bincount(counts["place"], counts["trips"], places)[:, None]
    has_times = timed_trips[:, None] > 0
    each = np.where(has_times, steadied / np.maximum(timed_trips, 1)[:, None], shape)
    return np.asarray(np.divide(each * all_trips, hours, np.zeros_like(each), where=hours > 0))


def _without_one_offs(slot: Ints, trips: Floats, trips_per_record: Floats, weeks: Floats) -> Floats:
    """The trips of each date and hour, with each one-off replaced by the other weeks' mean."""
    order = np.lexsort((-trips, slot))
    starts = np.flatnonzero(run_starts(slot[order]))
    has_second = np.diff(starts, append=len(order)) > 1
    top, second = order[starts], trips[order[starts + has_second]] * has_second
    unit, others = trips_per_record[top], weeks[top] - 1
    is_one_off = (others > 0) & (
        gammainc(trips[top] / unit, 2 * second / unit + 1) < _ONE_OFF_CHANCE
    )
    others_mean = (np.add.reduceat(trips[order], starts) - trips[top]) / np.maximum(others, 1)
    trips = trips.copy()
    trips[top[is_one_off]] = others_mean[is_one_off]
    return trips


def _noise(sums: Floats, squares: Floats, weeks: Floats, trips_per_record: Floats) -> Floats:
    """By place, a count's variance over its mean.

    It is the trips in a record, unless the weeks agree better than that, as in a table of counts
    by the hour.
    """
    repeats = np.maximum(weeks, 1)
    scatter = (squares - sums**2 / repeats).sum(axis=1)
    by_chance = (sums * (1 - 1 / repeats)).sum(axis=1)
    seen = np.divide(scatter, by_chance, trips_per_record.copy(), where=by_chance > 0)
    return np.asarray(np.clip(seen, 1e-6 * trips_per_record, trips_per_record))


def _steadied(trips: Floats, expected: Floats, noise: Floats) -> Floats:
    """Rows of counts by hour of the week, drawn towards the expected in ever finer steps."""
    counts, expected = (
        np.broadcast_to(own, trips.shape) / noise[:, None] for own in (trips, expected)
    )

    def drawn(expected: Floats, pooled: Callable[[Floats], Floats]) -> Floats:
        around = np.maximum(pooled(expected), 1e-12)
        return expected * _drawn_towards(pooled(counts), around) / around

    by_hour = drawn(expected, _with_other_days)
    steadied = _drawn_towards(counts, drawn(by_hour, _with_next_hours))
    return np.where(_is_sure(counts, by_hour), counts, steadied) * noise[:, None]


def _with_other_days(counts: Floats) -> Floats:
    return np.tile(counts.reshape(-1, 7, 24).sum(axis=1), 7)


def _with_next_hours(counts: Floats) -> Floats:
    return counts + np.roll(counts, 1, axis=1) + np.roll(counts, -1, axis=1)


def _is_sure(counts: Floats, expected: Floats) -> Flags:
    return np.asarray(gammainc(np.maximum(counts, 1e-9), expected) < _PEAK_CHANCE)


def _drawn_towards(counts: Floats, expected: Floats) -> Floats:
    """For rows of Poisson counts, the empirical Bayes estimate of each one's mean."""
    beyond_chance = ((counts - expected) ** 2 - counts).sum(axis=1, keepdims=True).clip(0)
    variance = beyond_chance / np.maximum((expected**2).sum(axis=1, keepdims=True), 1e-12)
    trust = variance * expected / (1 + variance * expected)
    trust[_is_sure(counts, expected)] = 1
    return np.asarray(expected + trust * (counts - expected))
