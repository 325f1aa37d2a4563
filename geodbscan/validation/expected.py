"""The figures that a plan can be expected to reach in the next period like its own.

The next period differs from this one in four ways, whose variances add up.

- Each period is a few days, and days differ. Each day is set against the others of its weekday,
  since the next period will have its weekends too. Where whole weeks differ by more, so does this.
- Demand drifts from period to period, which a short input cannot show. Cities whose days differ
  more also drift more, so the drift is taken in proportion to that.
- The optimism that is taken off is an estimate.
- Positions that were made up from zones are a little off.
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
_ERRORS = 1.96
#: To tell how days differ, this many must repeat the weekday of an earlier one.
_LEAST_REPEATS = 3
#: Two weeks differ once, which says next to nothing of how weeks differ.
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
    share: float
    #: The lowest and the highest likely value.
    share_range: list[float]
    access: float
    access_range: list[float]
    #: `DAYS` or `CHANCE`.
    range_for: str


def expect(measured: Evaluation, counts: TripCounts, optimism: Figures, walk_m: float) -> Expected:
    """Take the optimism off some stations' measured figures, and give each its likely range."""
    score, walks, by_area = measured.score, measured.overview.walks, measured.by_area
    share = max(score.served_share - optimism["served_share"], 0.0)
    access = min(max(score.access - optimism["access"], 0.0), share)
    bins = np.maximum(np.arange(len(walks)) - 0.5, 0)
    mean_square = float(walks @ access_of(bins, WALK_BINS_PER_WALK) ** 2) / score.trips
    dates = counts.by_date.index
    knows_days = len(dates) - dates.day_of_week.nunique() >= _LEAST_REPEATS
    days = _by_date(measured.outcomes, dates, walk_m, by_area) if knows_days else None

    def likely(column: str, value: float, trip_variance: float, taken_off: float) -> list[float]:
        """Two trips more, one served and one not, keep a range open where all have fared alike."""
        records = counts.weights.effective_records
        chance = (trip_variance + 2 / records) / (records + 2)
        variance = 2 * chance if days is None else _next_period(days, column, chance, trip_variance)
        variance += (_OPTIMISM_ERROR * taken_off) ** 2 + bool(by_area) * _SPREAD_ERROR**2
        margin = _ERRORS * float(np.sqrt(variance)) * bool(len(score.by_station))
        low, high = np.floor(1000 * (value - margin)), np.ceil(1000 * (value + margin))
        return [max(float(low) / 1000, 0.0), min(float(high) / 1000, 1.0)]

    return Expected(
        share,
        likely("served", share, share * (1 - share), optimism["served_share"]),
        access,
        likely("access", access, max(mean_square - score.access**2, 0.0), optimism["access"]),
        DAYS if knows_days else CHANCE,
    )


def _next_period(days: pd.DataFrame, column: str, chance: float, trip_variance: float) -> float:
    """The variance of the gap between this period's figure and the next one's.

    `days` has `trips` and the figure's sum by date. `chance` is the variance that one period's
    figure would have if its trips were independent.
    """
    weekday = days.groupby(days.index.day_of_week).transform("sum")
    # Each day's pull on the period's figure, beyond what its weekday explains.
    pulls = (days[column] - days["trips"] * weekday[column] / weekday["trips"]) / days[
        "trips"
    ].sum()
    repeats = len(days) - days.index.day_of_week.nunique()
    by_days = float((pulls**2).sum()) * len(days) / repeats
    weeks = pulls.groupby((days.index - days.index[0]).days // 7).sum()
    by_weeks = float((weeks**2).sum()) * len(days) / repeats
    # A few weeks give only a rough variance, so it counts for half.
    of_period = by_days + max(by_weeks - by_days, 0) / 2 * (len(weeks) >= _LEAST_WEEKS)
    of_a_day = max(by_days - chance, 0) * len(days)
    drift = min(_DRIFT_OF_A_DAY**2 * of_a_day, _MOST_DRIFT**2 * trip_variance)
    return float(2 * max(of_period, chance) + drift)


def _by_date(
    outcomes: Parts[RowResults], dates: pd.DatetimeIndex, walk_m: float, by_area: ByArea | None
) -> pd.DataFrame:
    """The `trips` of each date, those that are `served`, and the sum of their `access`."""
    area_values = None
    if by_area:
        spread, totals = by_area.spread, by_area.table["trips"].to_numpy().clip(1)
        values = _values(spread["walk_m"].to_numpy(), walk_m) * spread["trips"].to_numpy()
        area_values = (
            np.array([tally(spread["area"], own, len(totals)) for own in values]) // totals
        )
    count = partial(_sums, dates.to_numpy("datetime64[D]"), walk_m, area_values)
    sums = np.sum(list(outcomes.each(count, "Scoring")), axis=0)[:, 1:]
    columns = {"trips": sums[0], "served": sums[1] / FULL_ACCESS, "access": sums[2] / FULL_ACCESS}
    return pd.DataFrame(columns, dates)


def _values(walks_m: np.ndarray, walk_m: float) -> Ints:
    """Two rows, out of `FULL_ACCESS`: whether each walk is served, and its access."""
    return np.array([is_served(walks_m, walk_m) * FULL_ACCESS, whole_access(walks_m, walk_m)])


def _sums(dates: Times, walk_m: float, area_values: Ints | None, outcome: RowResults) -> Ints:
    rows, kept = outcome.rows, outcome.rows.kept
    date, trips = date_numbers(rows.time[kept], dates), rows.weight[kept]
    values = (
        _values(outcome.walk_m, walk_m) if area_values is None else area_values[:, outcome.area]
    )
    return np.array([tally(date, own, len(dates) + 1) for own in (trips, *(values * trips))])
