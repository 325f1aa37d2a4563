"""Test a plan on days that it has not seen."""

from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from geodbscan._core.arrays import Flags
from geodbscan._core.sphere import Points
from geodbscan.demand.model import Demand, named_part
from geodbscan.demand.spots import RowTest
from geodbscan.evaluation.scoring import Figures, score
from geodbscan.trips.rows import Rows
from geodbscan.walking.model import Walking
from geodbscan.walking.straight import StraightLine

#: A station is stable if the plan from the earlier days had one this near: about one block.
STABLE_M = 100.0
#: And if its share of the later days' trips is at least this much of its share of them all.
_LEAST_LATER_USE = 0.25
EARLIER, LATER = "earlier days", "later days"


class Holdout(NamedTuple):
    first_late_day: str
    stations: int  # in the earlier days' plan
    late: Figures  # of the earlier days' plan, on the later days
    stable: Flags  # by station of the real plan


def split_day(trips_by_date: pd.Series) -> np.datetime64 | None:
    """The first of the later days: nearest to two thirds of the trips, with a tenth each side."""
    before = (trips_by_date.cumsum() - trips_by_date) / trips_by_date.sum()
    usable = before[before.between(0.1, 0.9)]
    return np.datetime64((usable - 2 / 3).abs().idxmin(), "us") if len(usable) else None


def day_parts(split: np.datetime64) -> dict[str, RowTest]:
    """The two parts of the demand on either side of the split. Undated trips are in neither."""
    return {
        EARLIER: partial(_compared, np.less, split),
        LATER: partial(_compared, np.greater_equal, split),
    }


def _compared(compare: np.ufunc, split: np.datetime64, rows: Rows) -> Flags:
    return np.asarray(compare(rows.time, split))


def hold_out(
    demand: Demand, walking: Walking, split: np.datetime64, earlier: Points, stations: Points
) -> Holdout:
    """Score the `earlier` days' stations on the later days, and compare them with the real ones.

    A real station is stable if the earlier days gave one near it, and the later days still use it.
    """
    apart_m = StraightLine(STABLE_M).finder(earlier)(stations).walk_m
    later = named_part(demand, LATER)
    late, own_late = (score(later, walking, points) for points in (earlier, stations))
    own = score(demand, walking, stations)
    is_used = own_late.by_station / own_late.trips >= _LEAST_LATER_USE * own.by_station / own.trips
    stable = (apart_m <= STABLE_M) & is_used
    return Holdout(str(split.astype("datetime64[D]")), earlier.size, late.figures(), stable)
