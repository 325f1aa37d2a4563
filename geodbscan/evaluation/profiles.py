"""When each station's trips come, and how many bays they need."""

import math
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from geodbscan._core.arrays import Floats, Ints, Times, sum_by_key, sum_parts, tally
from geodbscan._core.parts import Parts
from geodbscan.demand.counts import Counts
from geodbscan.demand.filters import weekdays
from geodbscan.demand.model import Outcome
from geodbscan.demand.period import Covered
from geodbscan.evaluation.bays import BAY_M, Sizing, bays_needed
from geodbscan.evaluation.by_area import ByArea, to_stations
from geodbscan.evaluation.periods import LEAST_HOURS_SEEN, open_hours
from geodbscan.evaluation.stations import numbers_of
from geodbscan.walking.model import is_served

#: One past the last weekday and the last hour, so that unknowns are counted in the same grid.
_UNKNOWN_DAY, _UNKNOWN_HOUR = 7, 24
_SLOTS = (8, 25)
_DAY_US = 86_400_000_000


class Profiles(NamedTuple):
    #: `station` (0 for unserved trips), `weekday`, `hour` and `trips`. Unknowns are null.
    table: pd.DataFrame
    days: int
    columns: dict[str, Any]  # by station
    #: With bays: taxis an hour, by station and hour.
    taxis: Floats | None = None

    @property
    def served(self) -> pd.DataFrame:
        return self.table[self.table["station"] > 0].reset_index(drop=True)


def days_covered(trips_by_date: pd.Series) -> int:
    """How many dates have trips, given `Counts.by_date`."""
    return len(trips_by_date)


def _count(walk_m: float, stray_dates: Times, outcome: Outcome) -> tuple[tuple[Ints, Ints], Ints]:
    """Trips by station, weekday and hour, and each distinct pair of a station and a date.

    Where rows know only their areas, those take the place of stations.
    """
    kept = outcome.rows.kept
    time, hour, trips = outcome.rows.time[kept], outcome.rows.hour[kept], outcome.rows.weight[kept]
    station = outcome.area
    if station is None:
        station = (outcome.station.astype(np.int64) + 1) * is_served(outcome.walk_m, walk_m)
    date, dated = time.view(np.int64) // _DAY_US, ~np.isnat(time)
    if len(stray_dates):
        dated &= ~np.isin(date, stray_dates.view(np.int64))
    day = np.where(dated, weekdays(date.view("datetime64[D]")), _UNKNOWN_DAY)
    slot = (station * _SLOTS[0] + day) * _SLOTS[1] + np.where(hour < 0, _UNKNOWN_HOUR, hour)
    active, width = dated & (trips > 0), int(station.max(initial=0)) + 1
    date, station = np.divmod(sum_by_key((date * width + station)[active], trips[active])[0], width)
    return sum_by_key(slot, trips), station << 20 | date


def measure_profiles(
    outcomes: Parts[Outcome],
    numbers: Ints,
    walk_m: float,
    counts: Counts,
    sizing: Sizing | None,
    by_area: ByArea | None,
) -> Profiles:
    """Count each station's trips by weekday and hour. `numbers` are the stations', by row."""
    stations, days = len(numbers), days_covered(counts.by_date)
    count = partial(_count, walk_m, counts.by_stray_date.index.to_numpy("datetime64[D]"))
    sums, actives = zip(*outcomes.each(count, "Measuring demand"), strict=True)
    slots, trips = sum_parts(sums)
    if by_area:
        area, time = np.divmod(slots[trips > 0], math.prod(_SLOTS))
        source, station, trips = to_stations(by_area.flows, area, trips[trips > 0])
        slots, trips = sum_by_key(station * math.prod(_SLOTS) + time[source], trips)
    station, day, hour = np.unravel_index(slots, (stations + 1, *_SLOTS))
    has_day, has_hour = day != _UNKNOWN_DAY, hour != _UNKNOWN_HOUR
    columns: dict[str, Any] = {}

    def by_hour(weights: Ints) -> Ints:
        size = (stations + 1) * _SLOTS[1]
        return tally(station * _SLOTS[1] + hour, weights, size).reshape(-1, _SLOTS[1])[1:, :24]

    if has_hour.any():
        hours = by_hour(trips)
        columns["peak_hour"] = pd.arrays.IntegerArray(hours.argmax(axis=1), ~hours.any(axis=1))
        if len(np.unique(hour[has_hour])) >= LEAST_HOURS_SEEN and any(
            open_ := open_hours(hours, counts.heaviest)
        ):
            columns["open_hours"] = pd.array(open_, "str")
    if days:
        served = tally(station, trips, stations + 1)[1:]
        hourly = _average_day(by_hour(trips * has_day), served, counts.covered)
        columns["trips_per_day"] = hourly.sum(axis=1).round(3)
    if days and not by_area:
        active = np.unique(np.concatenate(actives)) >> 20
        columns["days_active"] = np.bincount(active, minlength=stations + 1)[1:]
    taxis = None
    if sizing:
        taxis = hourly / counts.covered.hour_shares / sizing.sample_share * sizing.stand_share
    table = pd.DataFrame(
        {
            "station": numbers_of(station - 1, numbers),
            "weekday": pd.arrays.IntegerArray(day.copy(), ~has_day),
            "hour": pd.arrays.IntegerArray(hour.copy(), ~has_hour),
            "trips": trips,
        }
    )
    return Profiles(
        table[(has_day | has_hour) & (trips > 0)].reset_index(drop=True), days, columns, taxis
    )


def bay_columns(
    taxis: Floats, dwell_s: float, most_bays: Floats | float = np.inf
) -> dict[str, Any]:
    """Each station's size, from its taxis an hour by hour."""
    arrivals = taxis.max(axis=1)
    bays = np.minimum(bays_needed(arrivals * dwell_s / 3600), most_bays).astype(np.int64)
    return {"peak_taxis_per_hour": arrivals.round(2), "bays": bays, "kerb_m": bays * BAY_M}


def _average_day(timed: Ints, served: Ints, covered: Covered) -> Floats:
    """Each station's trips in each hour of an average day.

    `timed` counts, by station and hour, those of its `served` trips that have a date and an hour.
    The others are spread like them, or like all stations' where a station has none.
    """
    if not timed.any():
        return np.outer(served / covered.days, np.full(24, 1 / 24))
    shape = np.where(timed.any(axis=1, keepdims=True), timed, timed.sum(axis=0))
    return np.asarray(shape * (served / shape.sum(axis=1))[:, None] / covered.by_hour)
