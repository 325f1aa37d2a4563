"""A replay's waits, summed by hour of the day and by square of the map."""

import numpy as np
import pandas as pd

from geodbscan._core.arrays import Floats, Ints
from geodbscan._core.sphere import cell_centres, cell_ids
from geodbscan.fleet.replay import GOOD_WAIT_S
from geodbscan.fleet.rides import Rides

#: The side of a square. A car crosses one in two or three minutes.
SQUARE_M = 500.0


def waits_by(group: Ints, ride: Ints, wait_s: Floats) -> pd.DataFrame:
    """Sum up a replay by groups of its rides.

    Parameters
    ----------
    group
        Each ride's group.
    ride, wait_s
        For each call: its index in the rides, and its wait or NaN.

    Returns
    -------
    DataFrame
        Indexed by group: its `rows`, `calls`, `within_5_min`, `mean_wait_s` and `lost_share`.
    """
    index, groups = pd.factorize(group, sort=True)
    of_call, is_lost = index[ride], np.isnan(wait_s)
    calls, good, lost, total_s = (
        np.bincount(of_call, weights, len(groups))
        for weights in (None, wait_s <= GOOD_WAIT_S, is_lost, np.nan_to_num(wait_s))
    )
    columns = {
        "rows": np.bincount(index),
        "calls": calls,
        "within_5_min": good / calls,
        "mean_wait_s": total_s / np.where(calls > lost, calls - lost, np.nan),
        "lost_share": lost / calls,
    }
    return pd.DataFrame(columns, groups)


def waits_by_square(rides: Rides, ride: Ints, wait_s: Floats) -> pd.DataFrame:
    """The `waits_by` squares of the map, with each one's `lat`, `lon` and `dropoffs`.

    Its `rows` count those that end in it too. A square with drop-offs alone has null waits.
    """
    waits = waits_by(cell_ids(rides.pickups, SQUARE_M), ride, wait_s)
    ended = rides.take(rides.has_dropoff)
    ends = pd.Series(ended.trips).groupby(cell_ids(ended.dropoffs, SQUARE_M)).agg(["sum", "size"])
    table = waits.join(ends, how="outer")
    counts = table[["rows", "calls", "sum", "size"]].fillna(0).astype("int64")
    lat, lon = cell_centres(table.index.to_numpy(), SQUARE_M)
    return table.drop(columns=["sum", "size"]).assign(
        rows=counts["rows"] + counts["size"],
        calls=counts["calls"],
        dropoffs=counts["sum"],
        lat=lat,
        lon=lon,
    )
