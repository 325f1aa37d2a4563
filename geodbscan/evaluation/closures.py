"""What a plan does to today's stands: which close or move, what that loses, and where trips go."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from geodbscan._core.arrays import Ints, sum_by_key, sum_parts
from geodbscan._core.sphere import Points, join_points
from geodbscan.demand.model import Demand
from geodbscan.demand.spots import Spots
from geodbscan.evaluation.scoring import Figures, Score
from geodbscan.stations.table import Stations, numbers_of
from geodbscan.stations.today import changes_to
from geodbscan.walking.model import Nearest, Walking, is_served

#: The columns of closed.csv.
COLUMNS = {
    "station": "Int64",
    "lat": "float64",
    "lon": "float64",
    "name": "str",
    "ref": "str",
    "trips_served": "int64",
    "trips_lost": "int64",
    "trips_moved": "int64",
    "goes_to": "str",
    "moved_m": "float64",
}
#: A pair of a stand and a station is one number, with the stand above this many bits.
_STATION_BITS = 32


class Today(Figures):
    """The figures of today's stands, before any closure, move or new station."""

    stations: int
    served: int


class TodayMeasured(NamedTuple):
    """Today's figures, and closed.csv: a row for each stand that closes or moves."""

    figures: Today
    closed: pd.DataFrame


def measure_today(
    demand: Demand, walking: Walking, today: Stations, scored: Score, planned: Stations
) -> TodayMeasured:
    """Measure what the plan's closures and moves do to the trips of today's stands.

    Parameters
    ----------
    demand, walking
        The trips, each with its nearest station in the plan, and how walks are measured.
    today, scored
        The stands as they are, and their score.
    planned
        The plan's stations.

    Returns
    -------
    TodayMeasured
    """
    figures: Today = {"stations": today.size, "served": scored.served, **scored.figures()}
    stays, moved_m = changes_to(today, planned)
    gone = today.take(~stays)
    table = gone.table.assign(
        station=gone.table["station"].replace(0, None),
        moved_m=moved_m[~stays].round(1),
        **_fates(demand, walking, gone.points, today.points.take(stays), planned.numbers),
    )
    return TodayMeasured(figures, table[list(COLUMNS)].astype(COLUMNS))


def _fates(
    demand: Demand, walking: Walking, gone: Points, staying: Points, numbers: Ints
) -> dict[str, pd.Series]:
    """The columns that say what becomes of the trips of each stand that is `gone`."""
    keys: Ints = np.empty(0, np.int64)
    trips = keys
    if gone.size:
        find_today = walking.finder(join_points(gone, staying))
        count = partial(_by_stand_and_station, find_today, gone.size, walking.walk_m)
        keys, trips = sum_parts(demand.each(count, "Scoring"))
    stand, station_row = np.divmod(keys, 1 << _STATION_BITS)
    flows = pd.DataFrame(
        {"stand": stand, "to": numbers_of(station_row - 1, numbers), "trips": trips}
    )
    taken = flows.query("to > 0 and trips > 0").sort_values(
        ["trips", "to"], ascending=[False, True]
    )
    words = taken["to"].astype(str) + " (" + taken["trips"].astype(str) + ")"

    def total(table: pd.DataFrame) -> pd.Series:
        return table.groupby("stand")["trips"].sum().reindex(range(gone.size), fill_value=0)

    goes_to = words.groupby(taken["stand"]).agg(", ".join)
    return {
        "trips_served": total(flows),
        "trips_lost": total(flows) - total(taken),
        "trips_moved": total(taken),
        "goes_to": goes_to.reindex(range(gone.size), fill_value=""),
    }


def _by_stand_and_station(
    find_today: Callable[[Points], Nearest], gone: int, walk_m: float, spots: Spots
) -> tuple[Ints, Ints]:
    """Trips by the stand that serves them today, if it is one of the first so many, and by their
    station in the plan: its row from 1, or 0 if they have none."""
    stand, today_m = find_today(spots.points)
    lose_stand = is_served(today_m, walk_m) & (stand < gone)
    station = (spots.station + 1) * is_served(spots.walk_m, walk_m)
    keys = stand.astype(np.int64) << _STATION_BITS | station
    return sum_by_key(keys[lose_stand], spots.trips[lose_stand])
