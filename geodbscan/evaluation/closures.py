"""What closing some stands loses, and where their trips go."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd

from geodbscan._core.arrays import Ints, sum_by_key, sum_parts
from geodbscan._core.sphere import Points, join_points
from geodbscan.demand.model import Demand
from geodbscan.demand.spots import Spots
from geodbscan.stations.table import Stations, numbers_of
from geodbscan.walking.model import Nearest, Walking, is_served

#: The columns of closed.csv.
COLUMNS = {"station": "Int64", "lat": "float64", "lon": "float64", "name": "str", "ref": "str"}
COLUMNS |= dict.fromkeys(("trips_served", "trips_lost", "trips_moved"), "int64") | {
    "goes_to": "str"
}


def measure_closures(
    demand: Demand, walking: Walking, closed: Stations, kept: Points, numbers: Ints
) -> pd.DataFrame:
    """One row for each closed stand, which stood beside the `kept` ones.

    The demand's spots know their stations in the new plan, which have these `numbers`.
    """
    before = walking.finder(join_points(closed.points, kept))
    keys, trips = sum_parts(
        demand.each(partial(_moves, before, closed.size, walking.walk_m), "Scoring")
    )
    moves = pd.DataFrame(
        {"stand": keys >> 32, "to": numbers_of((keys & 0xFFFFFFFF) - 1, numbers), "trips": trips}
    )
    moved = moves.query("to > 0 and trips > 0").sort_values(
        ["trips", "to"], ascending=[False, True]
    )
    goes_to = (moved["to"].astype(str) + " (" + moved["trips"].astype(str) + ")").groupby(
        moved["stand"]
    )

    def total(table: pd.DataFrame) -> pd.Series:
        return table.groupby("stand")["trips"].sum().reindex(range(closed.size), fill_value=0)

    table = closed.table.assign(
        station=closed.table["station"].replace(0, None),
        trips_served=total(moves),
        trips_lost=total(moves) - total(moved),
        trips_moved=total(moved),
        goes_to=goes_to.agg(", ".join).reindex(range(closed.size), fill_value=""),
    )
    return table[list(COLUMNS)].astype(COLUMNS)


def _moves(
    before: Callable[[Points], Nearest], closed: int, walk_m: float, spots: Spots
) -> tuple[Ints, Ints]:
    """Trips by the closed stand that served them and their station now: its row from 1, or 0."""
    stand, own_m = before(spots.points)
    had = is_served(own_m, walk_m) & (stand < closed)
    now = (spots.station + 1) * is_served(spots.walk_m, walk_m)
    return sum_by_key((stand.astype(np.int64) << 32 | now)[had], spots.trips[had])
