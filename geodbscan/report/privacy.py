"""What a page that is sent on may show.

Trips at a door that may be one person's are taken out of every count by time. Where they are most
of the trips, or what is left is too few, no time is shown at all.
"""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from geodbscan._core.arrays import Flags, Floats, Ints, tally
from geodbscan.plans.results import Findings

#: Four decimals of a degree are about 11 m.
DECIMALS = 4
#: Fewer trips than this could be one person's routine.
LEAST_PROFILE_TRIPS = 30
#: So could a place with a quarter of its trips on one coordinate, and fewer a day than this.
LEAST_DAILY_TRIPS = 10
#: A smaller count for an hour or a day is shown as none, so that no single trip's time shows.
LEAST_COUNT = 3


class StationHours(NamedTuple):
    #: By station and hour of the day, as far as they may be shown.
    trips: Ints
    #: Which stations' times may be shown.
    shown: Flags


def least_count(found: Findings) -> int:
    return LEAST_COUNT * found.counts.heaviest


def _blur(found: Findings, counts: Any) -> Any:
    return counts * (counts >= least_count(found))


def _is_crowd(found: Findings, trips: Any, private: Any, top_spot_share: Any) -> Any:
    """Whether so many trips, of which some are `private`, are surely those of many people."""
    days, trips, private = (
        found.profiles.days,
        *(n / found.counts.heaviest for n in (trips, private)),
    )
    one_point = (top_spot_share >= 0.25) & (trips < LEAST_DAILY_TRIPS * (days or 365))
    return (trips - private >= np.maximum(private + 1e-9, LEAST_PROFILE_TRIPS)) & ~one_point


def _by_hour(found: Findings, table: pd.DataFrame) -> Ints:
    """The first row is for unserved trips, and the last column for those with no hour."""
    rows = pd.Index(found.tables.stations["station"])
    hour = table["hour"].fillna(-1).to_numpy(np.int64) % 25
    slot = (rows.get_indexer(table["station"]) + 1) * 25 + hour
    return tally(slot, table["trips"].to_numpy(), 25 * len(rows) + 25).reshape(-1, 25)


def station_hours(found: Findings) -> StationHours:
    hours, at_doors = (_by_hour(found, t)[1:] for t in (found.profiles.table, found.private_trips))
    timed = hours[:, :24].sum(axis=1) if hours[:, :24].any() else hours.sum(axis=1)
    top_share = found.tables.stations["top_spot_share"].to_numpy()
    shown = _is_crowd(found, timed, at_doors.sum(axis=1), top_share)
    return StationHours(_blur(found, hours - at_doors)[:, :24] * shown[:, None], shown)


def service_by_hour(found: Findings, times: StationHours) -> dict[str, list[int]] | None:
    """The trips of each hour that are `served` and `unserved`, or None if no time may show.

    Stations whose times are withheld are left out, or subtraction would give them away. So are
    the unserved trips, if they are few.
    """
    hours, shown = times
    if not (shows_times(found) and hours.any()):
        return None
    trips, at_doors = (_by_hour(found, t) for t in (found.profiles.table, found.private_trips))
    public = (trips - at_doors)[:, :24]
    # Counts too small to show at one station are added in only where together they are not.
    served = hours.sum(axis=0) + _blur(found, (public[1:] - hours)[shown].sum(axis=0))
    unserved = _blur(found, public[0]) * _is_crowd(found, trips[0].sum(), at_doors[0].sum(), 0)
    return {"served": served.tolist(), "unserved": unserved.tolist()}


def saved_positions(found: Findings, times: StationHours) -> Floats:
    """Each station's latitude and longitude, for the table that a page saves.

    To a metre, a station counts as unmoved. One that may be at a person's door is given to 10 m.
    """
    stations = found.tables.stations
    exact = stations[["lat", "lon"]].to_numpy(float)
    is_public = stations["existing"].to_numpy(bool) | times.shown
    return np.asarray(
        np.where(is_public[:, None], exact.round(DECIMALS + 1), exact.round(DECIMALS))
    )


def shows_times(found: Findings) -> bool:
    """Whether the trips as a whole are crowd enough for charts of their times."""
    trips, private = (int(t["trips"].sum()) for t in (found.profiles.table, found.private_trips))
    top_share = found.overview.dots.trips.max() / found.summary["trips"]
    return bool(_is_crowd(found, trips, private, top_share))


def by_date(found: Findings) -> pd.Series:
    """All trips by date."""
    trips = found.counts.by_date
    private = found.private_trips.groupby("date")["trips"].sum()
    return _blur(found, trips - private.reindex(trips.index, fill_value=0))


def week(found: Findings) -> pd.DataFrame:
    """All trips by weekday and hour. An unknown weekday is -1."""
    private = found.private_trips.query("hour >= 0")
    taken_out = private.assign(weekday=private["date"].dt.day_of_week, trips=-private["trips"])
    table = pd.concat([found.profiles.table.dropna(subset="hour"), taken_out])
    table = table[["weekday", "hour", "trips"]].fillna(-1).astype(np.int64)
    sums = table.groupby(["weekday", "hour"])["trips"].sum().unstack(fill_value=0)
    return _blur(found, sums.reindex(columns=range(24), fill_value=0))
