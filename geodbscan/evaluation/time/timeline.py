"""Count the trips by station, date and hour. Every figure about time is made from these counts."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from geodbscan._core.arrays import Ints, Times, sum_by_key, sum_parts
from geodbscan._core.parts import Parts
from geodbscan.demand.model import RowResults
from geodbscan.evaluation.by_area import ByArea, to_stations
from geodbscan.trips.counts import TripCounts
from geodbscan.trips.filters import weekdays
from geodbscan.trips.weights import Weights
from geodbscan.walking.model import is_served

#: The hours of a day, and one more for trips whose hour is unknown.
_HOUR_CODES = 25
_DAY_MICROSECONDS = 86_400_000_000
_STEP = "Measuring demand"


class Timeline(NamedTuple):
    """Trips by place and time.

    Attributes
    ----------
    counts
        `trips` and `records` by `place`, `date`, `weekday` (0 for Monday) and `hour`. An unknown
        date is NaT, and an unknown weekday or hour is -1. In a plan's timeline, a place is a
        station's row in its table from 1, or 0 for unserved trips.
    at_doors
        Those of the same trips that are at a household's door, with the further column `door`.
    """

    counts: pd.DataFrame
    at_doors: pd.DataFrame


def measure_timeline(
    outcomes: Parts[RowResults], counts: TripCounts, walk_m: float, by_area: ByArea | None
) -> Timeline:
    """Count the trips by serving station, date and hour.

    Parameters
    ----------
    outcomes, counts
        Rows that know their stations or else their areas, and their totals.
    walk_m
        The walking distance, past which a trip is unserved.
    by_area
        For rows that know only their areas. Each area's counts are shared out among the stations
        in proportion to the trips that they serve there.

    Returns
    -------
    Timeline
    """
    if by_area is None:
        return count_by_time(outcomes, partial(_serving_station, walk_m), counts)
    table, at_doors = count_by_time(outcomes, area_of, counts)
    # Shares are rounded along this order, so the sums for each hour of the week come out true.
    table = table.sort_values(["place", "weekday", "hour", "date"])
    source, station, trips = to_stations(
        by_area.flows, table["place"].to_numpy(), table["trips"].to_numpy()
    )
    shares = table.iloc[source]
    records = np.ceil(shares["records"] * trips / shares["trips"]).astype(np.int64)
    shares = shares.assign(place=station, trips=trips, records=records)[trips > 0]
    keys = ["place", "date", "weekday", "hour"]
    return Timeline(shares.groupby(keys, as_index=False, dropna=False).sum(), at_doors)


def count_by_time(
    outcomes: Parts[RowResults], place_of: Callable[[RowResults], Ints], counts: TripCounts
) -> Timeline:
    """Count the trips by date and hour, at places of any kind.

    Parameters
    ----------
    outcomes, counts
        The rows and their totals. A date that `counts` does not believe is counted as unknown.
    place_of
        Numbers the place of each kept row, from 0.

    Returns
    -------
    Timeline
    """
    dates = counts.by_date.index.to_numpy("datetime64[D]")
    count = partial(_count, place_of, dates, counts.weights)
    sums, at_doors = zip(*outcomes.each(count, _STEP), strict=True)
    keys, totals = sum_parts(sums)
    by_door = pd.concat(at_doors).groupby(["key", "door"], as_index=False).sum()
    return Timeline(
        _table(keys, dates).assign(trips=totals[:, 0], records=totals[:, 1]),
        _table(by_door.pop("key").to_numpy(), dates).join(by_door),
    )


def area_of(outcome: RowResults) -> Ints:
    """A `place_of` for `count_by_time` whose places are the rows' areas."""
    return np.asarray(outcome.area)


def date_numbers(time: Times, dates: Times) -> Ints:
    """Each time's position among the distinct `dates`, from 1. It is 0 for NaT or any other date.

    `time` is in microseconds, and `dates` in days.
    """
    days = time.view(np.int64) // _DAY_MICROSECONDS
    return np.asarray(pd.Index(dates.view(np.int64)).get_indexer(days) + 1)


def _serving_station(walk_m: float, outcome: RowResults) -> Ints:
    return np.where(is_served(outcome.walk_m, walk_m), outcome.station + 1, 0)


def _count(
    place_of: Callable[[RowResults], Ints], dates: Times, weights: Weights, outcome: RowResults
) -> tuple[tuple[Ints, Ints], pd.DataFrame]:
    """One part's trips and records by a key of place, date and hour, and those at each door."""
    rows, kept = outcome.rows, outcome.rows.kept
    hour, trips = rows.hour[kept], rows.weight[kept]
    records = weights.records_of(trips, hour)
    date = date_numbers(rows.time[kept], dates)
    keys = (place_of(outcome).astype(np.int64) * (len(dates) + 1) + date) * _HOUR_CODES + hour + 1
    distinct_keys, key_trips = sum_by_key(keys, trips)
    # Without weights, the records are the very same array, and need no second sum.
    key_records = key_trips if records is trips else sum_by_key(keys, records)[1]
    sums = np.column_stack([key_trips, key_records])
    door = np.empty(0, np.int32) if outcome.door is None else outcome.door
    at = np.flatnonzero(door >= 0)
    at_doors = {"key": keys[at], "door": door[at], "trips": trips[at], "records": records[at]}
    return (distinct_keys[key_trips > 0], sums[key_trips > 0]), pd.DataFrame(at_doors)


def _table(keys: Ints, dates: Times) -> pd.DataFrame:
    """The place, date, weekday and hour that `_count` packed into each key."""
    rest, hour = np.divmod(keys, _HOUR_CODES)
    place, date = np.divmod(rest, len(dates) + 1)
    columns = {
        "place": place,
        "date": np.append(np.datetime64("NaT"), dates).astype("datetime64[s]")[date],
        "weekday": np.append(-1, weekdays(dates))[date],
        "hour": hour - 1,
    }
    return pd.DataFrame(columns)
