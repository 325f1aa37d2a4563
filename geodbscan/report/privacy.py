"""What a page that is sent on may show."""

from typing import Any

import numpy as np
import pandas as pd

from geodbscan._core.arrays import Flags, Ints, tally
from geodbscan.plans.results import Findings

#: Four decimals of a degree are about 11 m.
DECIMALS = 4
#: Fewer trips than this could be one person's routine.
LEAST_PROFILE_TRIPS = 30
#: So could a place with a quarter of its trips on one coordinate, and fewer a day than this.
LEAST_DAILY_TRIPS = 10
#: A smaller count for an hour or a day is shown as none, so that no single trip's time shows.
LEAST_COUNT = 3


def blur(counts: Any) -> Any:
    return counts * (counts >= LEAST_COUNT)


def _is_crowd(trips: Any, top_spot_share: Any, days: int) -> Any:
    routine = (top_spot_share >= 0.25) & (trips < LEAST_DAILY_TRIPS * (days or 365))
    return (trips >= LEAST_PROFILE_TRIPS) & ~routine


def station_hours(found: Findings) -> tuple[Ints, Flags]:
    """Trips by station and hour of the day, and which stations' times may be shown."""
    table, stations = found.profiles.table.dropna(subset="hour"), found.tables.stations
    row = pd.Index(stations["station"]).get_indexer(table["station"]) + 1
    slot = row * 24 + table["hour"].to_numpy(np.int64)
    hours = tally(slot, table["trips"].to_numpy(), 24 * len(stations) + 24).reshape(-1, 24)[1:]
    timed = hours.sum(axis=1) if len(table) else stations["trips_served"].to_numpy()
    shown = _is_crowd(timed, stations["top_spot_share"].to_numpy(), found.profiles.days)
    return blur(hours) * shown[:, None], shown


def shows_times(found: Findings) -> bool:
    """Whether the trips as a whole are crowd enough for charts of their times."""
    trips = int(found.profiles.table["trips"].sum())
    top_share = found.overview.dots.trips.max() / found.summary["trips"]
    return bool(_is_crowd(trips, top_share, found.profiles.days))


def week(found: Findings) -> pd.DataFrame:
    """All trips by weekday and hour. An unknown weekday is -1."""
    table = found.profiles.table.dropna(subset="hour").fillna({"weekday": -1})
    sums = table.groupby(["weekday", "hour"])["trips"].sum().unstack(fill_value=0)
    return blur(sums.reindex(columns=range(24), fill_value=0))
