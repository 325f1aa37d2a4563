"""Estimate each place's trips an hour in each hour of a usual week.

The largest of 168 noisy counts is too large, and far too large in a thin sample. So counts are
steadied before their peak is taken, in two ways.

1. An hour's count in one week is set aside if it is surely over twice that of every other week.
2. Each count x is drawn towards what is expected of it, m, as far as chance explains the gap. With
   Poisson counts whose rates vary about m with variance v m^2, the best estimate is
   m + (x - m) v m / (1 + v m). The place's own counts give v. A count that chance cannot explain
   stays as it is.

Step 2 is taken three times, and each result is the next one's m: for an hour on all days together,
then for an hour with those beside it, and then for the hour alone. At first a place is expected to
follow the week of the whole city. That week is steadied in the same way, starting from an even one.
"""

from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy.special import gammainc

from geodbscan._core.arrays import Flags, Floats, Ints, run_starts
from geodbscan.trips.times.time_covered import TimeCovered

WEEK_HOURS = 7 * 24
#: A count is a one-off if twice the next highest week's rate would give it less often than this.
_ONE_OFF_CHANCE = 1e-3
#: A count is a real peak, and is not steadied, if its expected rate gives it less often than this.
_PEAK_CHANCE = 1e-5


def weekly_rates(counts: pd.DataFrame, places: int, covered: TimeCovered) -> Floats:
    """Each place's trips an hour in a usual week.

    Trips with no date or no hour are spread like the place's others, or like the city's if it has
    none.

    Parameters
    ----------
    counts, places
        The `counts` of a timeline, and how many places it numbers.
    covered
        How often the input covers each hour of the week.

    Returns
    -------
    array of shape (places, 168)
        From Monday 00:00. An hour that the input does not cover has 0.
    """
    timed = counts[(counts["weekday"] >= 0) & (counts["hour"] >= 0)]
    weeks = covered.by_weekday.ravel()
    timed_trips = np.bincount(timed["place"], timed["trips"], places)
    trips_per_record = _trips_per_record(timed, places)
    slot, trips = usual_trips(timed, places, covered)
    sums = np.bincount(slot, trips, places * WEEK_HOURS).reshape(places, -1).astype(float)
    squares = np.bincount(slot, trips**2, places * WEEK_HOURS).reshape(places, -1).astype(float)
    dispersion = _dispersion(sums, squares, weeks, trips_per_record)

    hours = covered.by_week_hour
    city = sums.sum(axis=0, keepdims=True)
    city_dispersion = np.average(dispersion, weights=timed_trips + 1e-9, keepdims=True)
    even_week = hours * city.sum() / hours.sum()
    city_shares = _steadied(city, even_week, city_dispersion) / max(city.sum(), 1e-9)

    steadied = _steadied(sums, city_shares * sums.sum(axis=1, keepdims=True), dispersion)
    has_times = timed_trips[:, None] > 0
    shares = np.where(has_times, steadied / np.maximum(timed_trips, 1)[:, None], city_shares)
    all_trips = np.bincount(counts["place"], counts["trips"], places)[:, None]
    return np.asarray(np.divide(shares * all_trips, hours, np.zeros_like(shares), where=hours > 0))


def _trips_per_record(timed: pd.DataFrame, places: int) -> Floats:
    trips, records = (
        np.bincount(timed["place"], timed[name], places) for name in ("trips", "records")
    )
    return np.asarray(np.maximum(trips, 1) / np.maximum(records, 1))


def usual_trips(timed: pd.DataFrame, places: int, covered: TimeCovered) -> tuple[Ints, Floats]:
    """Take the one-offs out of those counts of a timeline that have a weekday and an hour.

    Returns
    -------
    slot, trips
        For each row: its place times 168 plus its hour of the week, and its trips.
    """
    place = timed["place"].to_numpy()
    week_hour = (timed["weekday"] * 24 + timed["hour"]).to_numpy()
    slot, weeks = place * WEEK_HOURS + week_hour, covered.by_weekday.ravel()[week_hour]
    trips_per_record = _trips_per_record(timed, places)[place]
    return slot, _without_one_offs(slot, timed["trips"].to_numpy(float), trips_per_record, weeks)


def _without_one_offs(slot: Ints, trips: Floats, trips_per_record: Floats, weeks: Floats) -> Floats:
    """The trips, with each one-off replaced by the mean of the other weeks.

    Each array has an entry for each place, date and hour that has trips. Entries with the same
    `slot` are the same place and hour in different weeks, of which the input covers `weeks`.
    """
    order = np.lexsort((-trips, slot))
    starts = np.flatnonzero(run_starts(slot[order]))
    top = order[starts]
    has_second = np.diff(starts, append=len(order)) > 1
    second_trips = np.where(has_second, trips[order[starts + has_second]], 0)
    top_records = trips[top] / trips_per_record[top]
    second_records = second_trips / trips_per_record[top]
    other_weeks = weeks[top] - 1
    # gammainc(n, mean) is the chance that a Poisson count is n or more.
    chance = gammainc(top_records, 2 * second_records + 1)
    is_one_off = (other_weeks > 0) & (chance < _ONE_OFF_CHANCE)
    others_mean = (np.add.reduceat(trips[order], starts) - trips[top]) / np.maximum(other_weeks, 1)
    trips = trips.copy()
    trips[top[is_one_off]] = others_mean[is_one_off]
    return trips


def _dispersion(sums: Floats, squares: Floats, weeks: Floats, trips_per_record: Floats) -> Floats:
    """By place, a count's variance over its mean. Dividing by it makes counts behave as Poisson's.

    It is the trips in a record, unless the weeks agree better than that, as in a table of counts
    by the hour.
    """
    repeats = np.maximum(weeks, 1)
    scatter = (squares - sums**2 / repeats).sum(axis=1)
    by_chance = (sums * (1 - 1 / repeats)).sum(axis=1)
    seen = np.divide(scatter, by_chance, trips_per_record.copy(), where=by_chance > 0)
    return np.asarray(np.clip(seen, 1e-6 * trips_per_record, trips_per_record))


def _steadied(trips: Floats, expected: Floats, dispersion: Floats) -> Floats:
    """Rows of counts by hour of the week, drawn towards the expected in ever finer steps."""
    counts = trips / dispersion[:, None]
    expected = expected / dispersion[:, None]

    def refined(expected: Floats, pooled: Callable[[Floats], Floats]) -> Floats:
        """Scale each hour's expectation by as much as that of its pool of hours is corrected."""
        pool_expected = np.maximum(pooled(expected), 1e-12)
        return expected * _drawn_towards(pooled(counts), pool_expected) / pool_expected

    by_hour = refined(expected, _with_other_days)
    steadied = _drawn_towards(counts, refined(by_hour, _with_next_hours))
    return np.where(_is_real_peak(counts, by_hour), counts, steadied) * dispersion[:, None]


def _with_other_days(counts: Floats) -> Floats:
    return np.tile(counts.reshape(-1, 7, 24).sum(axis=1), 7)


def _with_next_hours(counts: Floats) -> Floats:
    return counts + np.roll(counts, 1, axis=1) + np.roll(counts, -1, axis=1)


def _is_real_peak(counts: Floats, expected: Floats) -> Flags:
    return np.asarray(gammainc(np.maximum(counts, 1e-9), expected) < _PEAK_CHANCE)


def _drawn_towards(counts: Floats, expected: Floats) -> Floats:
    """For rows of Poisson counts, the empirical Bayes estimate of each one's mean."""
    beyond_chance = ((counts - expected) ** 2 - counts).sum(axis=1, keepdims=True).clip(0)
    variance = beyond_chance / np.maximum((expected**2).sum(axis=1, keepdims=True), 1e-12)
    trust = variance * expected / (1 + variance * expected)
    trust[_is_real_peak(counts, expected)] = 1
    return np.asarray(expected + trust * (counts - expected))
