"""The figures that a plan can be expected to reach in the next period like its own.

Stations fit the trips that they were chosen from better than they fit others. That advantage is the
*optimism*, which `replanning` estimates. An expected figure is the measured one less its optimism.

Its range is 1.96 standard deviations each way. The variance is the sum of four parts:

1. This period and the next are each only a few days, and days differ. That gives twice the variance
   of one period's figure. It is estimated from each day's gap to the other days of its weekday,
   since the next period will have its weekends too. With too few days for that, the trips are
   taken to be independent, and the range is for chance alone.
2. Demand drifts from period to period, which a short input cannot show. Cities whose days differ
   more also drift more, so the drift is taken in proportion to how the days differ.
3. The optimism is only an estimate.
4. Positions that were made up from zones are a little off.
"""

from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from geodbscan._core.arrays import Ints, Times, tally
from geodbscan._core.parts import Parts
from geodbscan.demand.model import RowResults
from geodbscan.evaluation.by_area import ByArea
from geodbscan.evaluation.evaluate import Evaluation
from geodbscan.evaluation.overview import WALK_BINS_PER_WALK
from geodbscan.evaluation.scoring import Figures
from geodbscan.evaluation.time.timeline import date_numbers
from geodbscan.trips.counts import TripCounts
from geodbscan.walking.model import FULL_ACCESS, access_of, is_served, whole_access

# What a range allows for. Each is a value of the summary's `expected_range_for`.
DAYS, CHANCE = "days", "chance"
#: A range is this many standard errors each way, which holds the truth 19 times in 20.
_STANDARD_ERRORS = 1.96
#: To tell how days differ, this many must repeat the weekday of an earlier one.
_LEAST_REPEATS = 3
#: To tell how weeks differ takes this many. Two would give only one difference to go by.
_LEAST_WEEKS = 3
#: The drift's standard deviation, as a share of one day's, measured on New York's Uber trips.
_DRIFT_OF_A_DAY = 0.85
#: A storm or a holiday makes days differ with no drift at all. So the drift is at most this share
#: of one trip's standard deviation, which is 0.9 points where half the trips are served.
_MOST_DRIFT = 0.018
#: The optimism is itself an estimate, whose standard error is about this share of it.
_OPTIMISM_ERROR = 0.25
#: About what made-up positions were off by, on real trips that were moved to zones or rounded.
_SPREAD_ERROR = 0.025


class Expected(NamedTuple):
    """The served share and the access to expect, each from 0 to 1.

    Attributes
    ----------
    share_range, access_range
        The lowest and the highest likely value, rounded outwards to three decimals.
    range_for
        `DAYS` if the ranges allow for how days differ, or `CHANCE` if there were too few to tell.
    """

    share: float
    share_range: list[float]
    access: float
    access_range: list[float]
    range_for: str


def expect(measured: Evaluation, counts: TripCounts, optimism: Figures, walk_m: float) -> Expected:
    """Take the optimism off some stations' measured figures, and give each its likely range.

    Parameters
    ----------
    measured, counts
        The stations' evaluation, and the counts of the trips that it is of.
    optimism
        By how much each measured figure is thought to be too high.
    walk_m
        The longest walk that counts as served.

    Returns
    -------
    The figures for the next period, with their ranges.
    """
    score, by_area = measured.score, measured.by_area
    share = max(score.served_share - optimism["served_share"], 0.0)
    access = min(max(score.access - optimism["access"], 0.0), share)
    dates = counts.by_date.index
    days = None
    if _repeated_weekdays(dates) >= _LEAST_REPEATS:
        days = _by_date(measured.outcomes, dates, walk_m, by_area)

    def likely(column: str, value: float, trip_variance: float, taken_off: float) -> list[float]:
        """The range around one figure. `trip_variance` is that of a single trip's value."""
        records = counts.weights.effective_records
        # As in the Agresti-Coull interval, a few records of each outcome are imagined. Without
        # them the range would have no width where all the trips are served, or none.
        chance = (trip_variance + 2 / records) / (records + 2)
        variance = 2 * chance if days is None else _next_period(days, column, chance, trip_variance)
        variance += (_OPTIMISM_ERROR * taken_off) ** 2
        if by_area:
            variance += _SPREAD_ERROR**2
        has_stations = len(score.by_station) > 0
        margin = _STANDARD_ERRORS * float(np.sqrt(variance)) if has_stations else 0.0
        low, high = np.floor(1000 * (value - margin)), np.ceil(1000 * (value + margin))
        return [max(float(low) / 1000, 0.0), min(float(high) / 1000, 1.0)]

    return Expected(
        share,
        likely("served", share, share * (1 - share), optimism["served_share"]),
        access,
        likely("access", access, _access_variance(measured), optimism["access"]),
        CHANCE if days is None else DAYS,
    )


def _access_variance(measured: Evaluation) -> float:
    """The variance of one trip's access, from the histogram of the walks."""
    trips_by_bin = measured.overview.walks
    bin_middles = np.maximum(np.arange(len(trips_by_bin)) - 0.5, 0)
    sum_of_squares = float(trips_by_bin @ access_of(bin_middles, WALK_BINS_PER_WALK) ** 2)
    return max(sum_of_squares / measured.score.trips - measured.score.access**2, 0.0)


def _repeated_weekdays(dates: pd.DatetimeIndex) -> int:
    """How many of the dates fall on the weekday of an earlier one."""
    return int(len(dates) - dates.day_of_week.nunique())


def _next_period(days: pd.DataFrame, column: str, chance: float, trip_variance: float) -> float:
    """The variance of the gap between this period's figure and the next one's: parts 1 and 2.

    `days` has `trips` and the figure's sum by date. `chance` is the variance that one period's
    figure would have if its trips were independent.
    """
    weekday = days.groupby(days.index.day_of_week).transform("sum")
    usual = days["trips"] * weekday[column] / weekday["trips"]
    # How far each day moves the period's figure by being unlike the others of its weekday.
    residuals = (days[column] - usual) / days["trips"].sum()
    degrees_of_freedom = _repeated_weekdays(days.index)
    from_days = float((residuals**2).sum()) * len(days) / degrees_of_freedom
    period_variance = from_days
    weeks = residuals.groupby((days.index - days.index[0]).days // 7).sum()
    if len(weeks) >= _LEAST_WEEKS:
        # Days of one week may be off together. A few weeks show that only roughly, so the excess
        # counts for half.
        from_weeks = float((weeks**2).sum()) * len(days) / degrees_of_freedom
        period_variance += max(from_weeks - from_days, 0) / 2
    day_variance = max(from_days - chance, 0) * len(days)
    drift = min(_DRIFT_OF_A_DAY**2 * day_variance, _MOST_DRIFT**2 * trip_variance)
    return float(2 * max(period_variance, chance) + drift)


def _by_date(
    outcomes: Parts[RowResults], dates: pd.DatetimeIndex, walk_m: float, by_area: ByArea | None
) -> pd.DataFrame:
    """The `trips` of each date, those that are `served`, and the sum of their `access`."""
    area_values = None
    if by_area:
        # A trip that is known only by its area gets the mean value of the area's made-up positions.
        spread, area_trips = by_area.spread, by_area.table["trips"].to_numpy().clip(1)
        values = _values(spread["walk_m"].to_numpy(), walk_m) * spread["trips"].to_numpy()
        area_sums = np.array([tally(spread["area"], row, len(area_trips)) for row in values])
        area_values = area_sums // area_trips
    sum_part = partial(_sums_by_date, dates.to_numpy("datetime64[D]"), walk_m, area_values)
    sums = np.sum(list(outcomes.each(sum_part, "Scoring")), axis=0)[:, 1:]
    columns = {"trips": sums[0], "served": sums[1] / FULL_ACCESS, "access": sums[2] / FULL_ACCESS}
    return pd.DataFrame(columns, dates)


def _values(walks_m: np.ndarray, walk_m: float) -> Ints:
    """Two rows, out of `FULL_ACCESS`: whether each walk is served, and its access."""
    return np.array([is_served(walks_m, walk_m) * FULL_ACCESS, whole_access(walks_m, walk_m)])


def _sums_by_date(
    dates: Times, walk_m: float, area_values: Ints | None, outcome: RowResults
) -> Ints:
    """Three rows by date, for one part: its trips and their two `_values`. Column 0 is undated."""
    rows, kept = outcome.rows, outcome.rows.kept
    date, trips = date_numbers(rows.time[kept], dates), rows.weight[kept]
    if area_values is None:
        values = _values(outcome.walk_m, walk_m)
    else:
        values = area_values[:, outcome.area]
    return np.array([tally(date, row, len(dates) + 1) for row in (trips, *(values * trips))])
