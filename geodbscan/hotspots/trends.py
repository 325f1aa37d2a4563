"""Say which places are growing or shrinking against the city as a whole.

A place's *level* on some days is its trips, over those that its usual share of the city's would
give on the same days. That share is taken by weekday. So rain, holidays and the city's own growth
change no level. The level in the last third of the days is set against that in the first third:

    change = late level / early level - 1

The difference is judged by Student's t. Its variance is Poisson's, times how much more the place's
days vary about their third's level, times (1 + r) / (1 - r) for their correlation r from one day to
the next. The limit is Bonferroni's, so that with no true trend anywhere, any is found in only one
input of ten or twenty. The range of each change is as wide as that limit.

Two things are kept from passing for the place's usual variation. A burst of a few days is put back
to its usual level. And where it plainly opens or closes within a third, that third has two levels.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import stdtrit, xlogy

from geodbscan._core.arrays import Flags, Floats, Times
from geodbscan.trips.filters import weekdays

RISING, FALLING, NEW, GONE, STEADY = TRENDS = "rising", "falling", "new", "gone", "steady"
#: With fewer, a third of the input is under two weeks, which one holiday or storm can sway.
LEAST_WEEKS = 6
#: A place needs this many records in the two thirds together.
_LEAST_RECORDS = 20
_CHANCE = 0.05
#: The limit is never less strict than for this many places, so that few edits of a plan change it.
_LEAST_TESTED = 20
#: A level that is under this many times the other is steady, however sure the difference is.
_LEAST_RATIO = 1.2
#: A place is new if its level in the first sixth of the days is under this share of its late one.
_ABSENT_SHARE = 0.12
#: A higher correlation is that of a step within a third, and not of chance.
_MOST_CORRELATION = 0.6
#: A level that has changed so many times over is not called steady, however unsure that is.
_MOST_STEADY_RATIO = 1.5
#: A lasting level holds for this many days. Fewer, with so many times its trips, are a burst.
_LASTING_DAYS, _BURST_TIMES = 7, 3
#: A plain step changes the level so many times over, and takes this share off the days' variance.
_STEP_TIMES, _STEP_SHARE = 2.5, 0.5


class Trends(NamedTuple):
    """Each place's trend, and the size of its change, which is NaN where it has too few records.

    Attributes
    ----------
    trend
        One of `TRENDS`. It is "" with too few records, or for a large change that may be chance.
    change, low, high
        As 0.25 for a level that has risen by a quarter, and the ends of its range. They are
        infinite where the early level could be 0.
    """

    trend: Any
    change: Floats
    low: Floats
    high: Floats


def count_weeks(dates: Times) -> int:
    """How many weeks some sorted dates cover, leaving out weeks that have none of them."""
    if not len(dates):
        return 0
    days = (dates - dates[0]).astype("timedelta64[D]").astype(np.int64)
    # The last week counts only if it reaches as far as the others do.
    return len(np.unique(days // 7)) - int(days[-1] % 7 < (days % 7).max())


def thirds(days: int) -> tuple[slice, slice]:
    """The first third and the last of so many days."""
    return slice(days // 3), slice(days - days // 3, days)


def expected_trips(trips: Floats, city: Floats, dates: Times) -> Floats:
    """By place and date, the trips that its share of the city's on that weekday would give."""
    is_weekday = np.eye(7)[weekdays(dates)]
    shares = (trips @ is_weekday) / np.maximum(city @ is_weekday, 1)
    return np.asarray(shares @ is_weekday.T * city)


def measure_trends(
    trips: Floats, trips_per_record: Floats, city: Floats, dates: Times, tested: int
) -> Trends:
    """Find each place's trend.

    Parameters
    ----------
    trips
        By place and date.
    trips_per_record
        By place, how many trips one observation stands for.
    city, dates
        All the trips on each date, and those dates in order. They cover `LEAST_WEEKS` or more.
    tested
        How many places are tested in all.

    Returns
    -------
    Trends
    """
    counts = _without_bursts(trips / trips_per_record[:, None], dates)
    expected = expected_trips(counts, city, dates)
    early, late = thirds(len(dates))
    before, after = (counts[:, days].sum(axis=1) for days in (early, late))
    due_before, due_after = (expected[:, days].sum(axis=1).clip(1e-9) for days in (early, late))
    grows = after * due_before > before * due_after
    residuals = [
        _residuals(counts[:, early], expected[:, early], grows),
        # Read from the last day back, the late third's own step goes the other way.
        _residuals(counts[:, late][:, ::-1], expected[:, late][:, ::-1], ~grows),
    ]
    is_told = before + after >= _LEAST_RECORDS

    # A day tells nothing if the place has no trips on that weekday, or in that third.
    days_told = sum((due > 0).sum(axis=1) for _, due in residuals)
    freedom = np.maximum(days_told * (1 - 7 / len(dates)) - 2, 1)
    gaps = np.hstack([gaps for gaps, _ in residuals])
    daily = (gaps**2).sum(axis=1) / freedom
    r = _correlation(gaps, 1 - 1 / np.maximum(daily, 1), is_told)
    dispersion = np.maximum(daily * (1 + r) / (1 - r), 1)
    records = (before + after) / dispersion
    # Days that resemble their neighbours say less about the variance too.
    freedom = np.maximum(freedom * (1 - r**2) / (1 + r**2), 1)
    limit = -stdtrit(freedom, _CHANCE / 2 / max(tested, _LEAST_TESTED))
    low_share, high_share = _wilson(after / (before + after).clip(1e-9), records.clip(1e-9), limit)
    with np.errstate(divide="ignore", invalid="ignore"):
        ratio = after / before * due_before / due_after
        low, high = (
            share / (1 - share) * due_before / due_after for share in (low_share, high_share)
        )

    rises, falls = (low > 1) & (ratio >= _LEAST_RATIO), (high < 1) & (ratio <= 1 / _LEAST_RATIO)
    sixth = len(dates) // 6
    first_level, last_level = (
        counts[:, days].sum(axis=1) / expected[:, days].sum(axis=1).clip(1e-9)
        for days in (slice(sixth), slice(-sixth, None))
    )
    is_new = rises & (first_level < _ABSENT_SHARE * after / due_after)
    is_gone = falls & (last_level < _ABSENT_SHARE * before / due_before)
    is_steady = (ratio < _MOST_STEADY_RATIO) & (ratio > 1 / _MOST_STEADY_RATIO)
    trend = np.select(
        [~is_told, is_new, is_gone, rises, falls, is_steady],
        ["", NEW, GONE, RISING, FALLING, STEADY],
        "",
    )
    return Trends(
        trend.astype(object), *np.where(is_told, np.array([ratio, low, high]) - 1, np.nan)
    )


def _without_bursts(counts: Floats, dates: Times) -> Floats:
    """Counts by place and date, with each day of a short burst at the median of its weekday."""
    lasting = np.sort(counts, axis=1)[:, -min(_LASTING_DAYS, len(dates)), None]
    usual, weekday = np.empty_like(counts), weekdays(dates)
    for day in np.unique(weekday):
        usual[:, weekday == day] = np.median(counts[:, weekday == day], axis=1, keepdims=True)
    is_burst = counts > _BURST_TIMES * np.maximum(np.maximum(lasting, usual), 1)
    return np.where(is_burst, usual, counts)


def _residuals(counts: Floats, expected: Floats, may_step_up: Flags) -> tuple[Floats, Floats]:
    """Each day's gap from its place's level on these days, in Poisson errors, and what was due.

    A place has two levels if it has a plain step. That must be up where it `may_step_up` and down
    elsewhere, so that the step is part of its change, and not the end of a long event.
    """
    first_counts, first_due = counts.cumsum(axis=1), expected.cumsum(axis=1)
    rest_counts, rest_due = first_counts[:, -1:] - first_counts, first_due[:, -1:] - first_due
    first, rest = first_counts / first_due.clip(1e-9), rest_counts / rest_due.clip(1e-9)
    # The likeliest day for a step, by Poisson's likelihood.
    step = (xlogy(first_counts, first) + xlogy(rest_counts, rest)).argmax(axis=1, keepdims=True)
    before, after = (np.take_along_axis(level, step, axis=1) for level in (first, rest))
    stepped = np.where(np.arange(counts.shape[1]) <= step, before, after) * expected
    level = first[:, -1:] * expected
    stepped_gaps, gaps = ((counts - due) / np.sqrt(due.clip(1e-9)) for due in (stepped, level))
    is_large = np.where(
        may_step_up[:, None], after > _STEP_TIMES * before, before > _STEP_TIMES * after
    )
    left, whole = ((one**2).sum(axis=1, keepdims=True) for one in (stepped_gaps, gaps))
    is_plain = is_large & (left <= (1 - _STEP_SHARE) * whole)
    return np.where(is_plain, stepped_gaps, gaps), np.where(is_plain, stepped, level)


def _correlation(gaps: Floats, beyond_poisson: Floats, is_told: Flags) -> Floats:
    """By place, the correlation of one day's gap with the next day's.

    Only the share of a place's variance that is `beyond_poisson` can last from day to day. A few
    weeks measure it badly, and the places where it comes out low would show false trends. So in
    none is that share taken to last less than in all of them together.
    """
    own = (gaps[:, 1:] * gaps[:, :-1]).sum(axis=1) / (gaps**2).sum(axis=1).clip(1e-9)
    lasting = own[is_told].sum() / max(beyond_poisson[is_told].sum(), 1)
    own = np.maximum(own, lasting * beyond_poisson)
    # Gaps from a mean of n days have about (1 + 3 r) / n less than their true correlation.
    days_a_third = gaps.shape[1] / 2
    return np.asarray((own + (1 + 3 * own) / days_a_third).clip(0, _MOST_CORRELATION))


def _wilson(share: Floats, records: Floats, errors: Floats) -> tuple[Floats, Floats]:
    """Wilson's range of a binomial share, so many standard errors each way."""
    spread = errors**2 / records
    middle = (share + spread / 2) / (1 + spread)
    half = np.sqrt(spread * share * (1 - share) + spread**2 / 4) / (1 + spread)
    return np.where(share > 0, middle - half, 0), np.where(share < 1, middle + half, 1)
