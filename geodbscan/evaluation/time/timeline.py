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
_HOURS = 25
_DAY_US = 86_400_000_000
_STEP = "Measuring demand"


class Timeline(NamedTuple):
    """Two tables of `trips` and `records`, by `place`, `date`, `weekday` and `hour`.

    A place is a station's row in its table from 1, or 0 for unserved trips. An unknown date is NaT,
    and an unknown weekday or hour is -1.
    """

    counts: pd.DataFrame
    #: Those of the same trips that are at a household's door, also by `door`.
    at_doors: pd.DataFrame


def measure_timeline(
    outcomes: Parts[RowResults], counts: TripCounts, walk_m: float, by_area: ByArea | None
) -> Timeline:
    """Count rows that know their stations, or else their areas, which `by_area` shares out."""
    if by_area is None:
        return count_by_time(outcomes, partial(_station, walk_m), counts)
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
    """A timeline of any places. `place_of` numbers the place of each kept row, from 0."""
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
    return np.asarray(outcome.area)


def date_numbers(time: Times, dates: Times) -> Ints:
    """Each time's place among the sorted, believable `dates`, from 1. It is 0 for any other."""
    if not len(dates):
        return np.zeros(len(time), np.int64)
    days = dates.view(np.int64)
    numbers = np.zeros(days[-1] - days[0] + 3, np.int64)  # With a 0 at each end for the others.
    numbers[days - days[0] + 1] = np.arange(1, len(days) + 1)
    return np.asarray(numbers.take(time.view(np.int64) // _DAY_US - days[0] + 1, mode="clip"))


def _station(walk_m: float, outcome: RowResults) -> Ints:
    return np.asarray((outcome.station.astype(np.int64) + 1) * is_served(outcome.walk_m, walk_m))


def _count(
    place_of: Callable[[RowResults], Ints], dates: Times, weights: Weights, outcome: RowResults
) -> tuple[tuple[Ints, Ints], pd.DataFrame]:
    """One part's trips and records by a key of place, date and hour, and those at each door."""
    rows, kept = outcome.rows, outcome.rows.kept
    hour, trips = rows.hour[kept], rows.weight[kept]
    records = weights.records_of(trips, hour)
    date = date_numbers(rows.time[kept], dates)
    keys = (place_of(outcome).astype(np.int64) * (len(dates) + 1) + date) * _HOURS + hour + 1
    found, own_trips = sum_by_key(keys, trips)
    own_records = own_trips if records is trips else sum_by_key(keys, records)[1]
    door = np.empty(0, np.int32) if outcome.door is None else outcome.door
    at = np.flatnonzero(door >= 0)
    at_doors = {"key": keys[at], "door": door[at], "trips": trips[at], "records": records[at]}
    some = own_trips > 0
    return (found[some], np.column_stack([own_trips, own_records])[some]), pd.DataFrame(at_doors)


def _table(keys: Ints, dates: Times) -> pd.DataFrame:
    rest, hour = np.divmod(keys, _HOURS)
    place, date = np.divmod(rest, len(dates) + 1)
    columns = {
        "place": place,
        "date": np.append(np.datetime64("NaT"), dates).astype("datetime64[s]")[date],
        "weekday": np.append(-1, weekdays(dates))[date],
        "hour": hour - 1,
    }
    return pd.DataFrame(columns)
