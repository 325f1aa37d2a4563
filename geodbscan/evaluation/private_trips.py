"""Count the trips at doors that may be one person's, so that pages can leave them out."""

from functools import partial

import numpy as np
import pandas as pd

from geodbscan._core.arrays import Ints
from geodbscan._core.parts import Parts
from geodbscan.demand.model import Outcome
from geodbscan.evaluation.stations import numbers_of
from geodbscan.walking.model import is_served

_KEYS = ["station", "date", "hour"]


def count_private_trips(outcomes: Parts[Outcome], numbers: Ints, walk_m: float) -> pd.DataFrame:
    """`trips` by `station` (0 if unserved), `date` (NaT if unknown) and `hour` (-1 if unknown)."""
    parts = outcomes.each(partial(_count, numbers, walk_m), "Measuring demand")
    return _summed(pd.concat(parts))


def _count(numbers: Ints, walk_m: float, outcome: Outcome) -> pd.DataFrame:
    if outcome.area is not None:  # An area is nobody's door.
        none = np.empty(0, np.int64)
        outcome = outcome._replace(private=none, station=none, walk_m=none)
    private = np.flatnonzero(outcome.private)
    rows = np.flatnonzero(outcome.rows.kept)[private]
    served = is_served(outcome.walk_m[private], walk_m)
    columns = {
        "station": numbers_of(outcome.station[private], numbers) * served,
        "date": outcome.rows.time[rows].astype("datetime64[D]").astype("datetime64[s]"),
        "hour": outcome.rows.hour[rows].astype(np.int64),
        "trips": outcome.rows.weight[rows],
    }
    return _summed(pd.DataFrame(columns))


def _summed(table: pd.DataFrame) -> pd.DataFrame:
    return table.groupby(_KEYS, as_index=False, dropna=False).sum() if len(table) else table
