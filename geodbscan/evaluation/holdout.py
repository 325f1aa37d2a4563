"""Test a plan on days that it has not seen."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from geodbscan._core.arrays import Flags
from geodbscan._core.sphere import Points
from geodbscan.demand.model import Demand
from geodbscan.evaluation.scoring import Score, score
from geodbscan.walking.model import Walking
from geodbscan.walking.straight import StraightLine

#: A station is stable if the plan from the earlier days had one this near.
STABLE_M = 100.0


class Holdout(NamedTuple):
    first_late_day: str
    late: Score  # of the earlier days' plan, on the later days
    stable: Flags  # by station of the real plan


def split_day(trips_by_date: pd.Series) -> np.datetime64 | None:
    """The first of the later days: nearest to two thirds of the trips, with a tenth each side."""
    before = (trips_by_date.cumsum() - trips_by_date) / trips_by_date.sum()
    usable = before[before.between(0.1, 0.9)]
    return np.datetime64((usable - 2 / 3).abs().idxmin(), "us") if len(usable) else None


def hold_out(
    demand: Demand, walking: Walking, split: np.datetime64, earlier: Points, stations: Points
) -> Holdout:
    apart_m = StraightLine(STABLE_M).finder(earlier)(stations).walk_m
    late = score(demand.period("late"), walking, earlier)
    return Holdout(str(split.astype("datetime64[D]")), late, apart_m <= STABLE_M)
