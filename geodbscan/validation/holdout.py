"""Test a plan on days that it has not seen.

The trips are split at a midnight. The same request is planned on the earlier days alone, and that
plan is scored on the later days. A station of the real plan is *stable* if the earlier days gave
one near it, and the later days still use it.
"""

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

#: A stable station has one of the earlier days' plan within this distance: about one block.
STABLE_M = 100.0
#: Its share of the later days' trips is at least this fraction of its share of all the trips.
_LEAST_LATER_USE = 0.25
#: The share of the trips that should come before the split, and the least on either side of it.
_EARLIER_SHARE, _LEAST_SHARE = 2 / 3, 0.1
#: The names of the two parts of the demand.
EARLIER, LATER = "earlier days", "later days"


class Holdout(NamedTuple):
    """How a plan from the earlier days did on the later ones.

    Attributes
    ----------
    first_late_day
        As YYYY-MM-DD.
    stations
        How many the earlier days' plan has.
    late
        That plan's figures on the later days.
    stable
        By station of the real plan.
    """

    first_late_day: str
    stations: int
    late: Figures
    stable: Flags


def split_day(trips_by_date: pd.Series) -> np.datetime64 | None:
    """Choose the midnight at which the later days begin.

    Parameters
    ----------
    trips_by_date
        Counts, indexed by rising dates.

    Returns
    -------
    The midnight with nearest to two thirds of the trips before it. None if there is no midnight
    with a tenth of them on each side.
    """
    share_before = (trips_by_date.cumsum() - trips_by_date) / trips_by_date.sum()
    usable = share_before[share_before.between(_LEAST_SHARE, 1 - _LEAST_SHARE)]
    return np.datetime64((usable - _EARLIER_SHARE).abs().idxmin(), "us") if len(usable) else None


def day_parts(split: np.datetime64) -> dict[str, RowTest]:
    """Tests for the `EARLIER` and the `LATER` rows, by name. Undated trips pass neither."""
    return {
        EARLIER: partial(_compared, np.less, split),
        LATER: partial(_compared, np.greater_equal, split),
    }


def _compared(compare: np.ufunc, split: np.datetime64, rows: Rows) -> Flags:
    return np.asarray(compare(rows.time, split))


def hold_out(
    demand: Demand, walking: Walking, split: np.datetime64, earlier: Points, stations: Points
) -> Holdout:
    """Score the earlier days' plan on the later days, and compare it with the real one.

    Parameters
    ----------
    demand
        All the trips, with the parts that `day_parts(split)` names.
    earlier, stations
        The stations that were planned from the earlier days, and those of the real plan.

    Returns
    -------
    The figures on the later days, and which of the real stations are stable.
    """
    later_demand = named_part(demand, LATER)
    on_all = score(demand, walking, stations)
    on_later = score(later_demand, walking, stations)
    least_share = _LEAST_LATER_USE * on_all.by_station / on_all.trips
    is_still_used = on_later.by_station / on_later.trips >= least_share
    apart_m = StraightLine(STABLE_M).finder(earlier)(stations).walk_m
    return Holdout(
        first_late_day=str(split.astype("datetime64[D]")),
        stations=earlier.size,
        late=score(later_demand, walking, earlier).figures(),
        stable=(apart_m <= STABLE_M) & is_still_used,
    )
