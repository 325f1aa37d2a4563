"""When each station's trips come, and how many bays they need."""

from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from geodbscan._core.arrays import Floats, Ints, sum_by_key, sum_parts, tally, weighted_quantile
from geodbscan._core.parts import Parts
from geodbscan.demand.filters import weekdays
from geodbscan.demand.model import Outcome
from geodbscan.errors import InputError
from geodbscan.evaluation.stations import numbers_of
from geodbscan.walking.model import is_served

#: A car's length, and room to pull out.
BAY_M = 5.0
#: The share of arriving taxis that may find a station full.
MOST_TURNED_AWAY = 0.05
#: Far more taxis than any rank holds: a load past it comes from a mistyped share.
MAX_LOAD = 100_000
#: One past the last weekday and the last hour, so that unknowns are counted in the same grid.
_UNKNOWN_DAY, _UNKNOWN_HOUR = 7, 24
_SLOTS = (8, 25)


@dataclass(frozen=True)
class Sizing:
    dwell_s: float
    sample_share: float  # how much of all trips the file holds
    stand_share: float  # how many riders would use a stand


class Profiles(NamedTuple):
    #: `station` (0 for unserved trips), `weekday`, `hour` and `trips`. Unknowns are null.
    table: pd.DataFrame
    days: int
    columns: dict[str, Any]  # by station

    @property
    def served(self) -> pd.DataFrame:
        return self.table[self.table["station"] > 0].reset_index(drop=True)


def days_covered(trips_by_date: pd.Series) -> int:
    """Days with trips. One with under 1% of a usual day's is taken for a wrong clock."""
    trips = trips_by_date.to_numpy()
    return int((trips >= weighted_quantile(trips, trips, 0.5) / 100).sum()) if len(trips) else 0


def _count(walk_m: float, outcome: Outcome) -> tuple[tuple[Ints, Ints], Ints]:
    """Trips by station, weekday and hour, and each distinct pair of a station and a date."""
    kept = outcome.rows.kept
    time, hour, trips = outcome.rows.time[kept], outcome.rows.hour[kept], outcome.rows.weight[kept]
    station = np.where(is_served(outcome.walk_m, walk_m), outcome.station + 1, 0).astype(np.int64)
    dated = ~np.isnat(time)
    day = np.where(dated, weekdays(time), _UNKNOWN_DAY)
    slot = (station * _SLOTS[0] + day) * _SLOTS[1] + np.where(hour < 0, _UNKNOWN_HOUR, hour)
    active = station << 20 | time.astype("datetime64[D]").view(np.int64)
    return sum_by_key(slot, trips), pd.unique(active[dated & (trips > 0)])


def measure_profiles(
    outcomes: Parts[Outcome], numbers: Ints, walk_m: float, days: int, sizing: Sizing | None
) -> Profiles:
    """Count each station's trips by weekday and hour. `numbers` are the stations', by row."""
    stations = len(numbers)
    sums, actives = zip(*outcomes.each(partial(_count, walk_m), "Measuring demand"), strict=True)
    slots, trips = sum_parts(sums)
    station, day, hour = np.unravel_index(slots, (stations + 1, *_SLOTS))
    has_day, has_hour = day != _UNKNOWN_DAY, hour != _UNKNOWN_HOUR
    columns: dict[str, Any] = {}

    def by_hour(counts: Ints) -> Ints:
        size = (stations + 1) * _SLOTS[1]
        return tally(station * _SLOTS[1] + hour, counts, size).reshape(-1, _SLOTS[1])[1:, :24]

    if has_hour.any():
        hours = by_hour(trips)
        columns["peak_hour"] = pd.arrays.IntegerArray(hours.argmax(axis=1), ~hours.any(axis=1))
    if days:
        columns["trips_per_day"] = (tally(station, trips * has_day, stations + 1)[1:] / days).round(
            3
        )
        active = np.unique(np.concatenate(actives)) >> 20
        columns["days_active"] = np.bincount(active, minlength=stations + 1)[1:]
    if sizing:
        peak = by_hour(trips * has_day).max(axis=1) / days
        arrivals = peak / sizing.sample_share * sizing.stand_share
        bays = erlang_bays(arrivals * sizing.dwell_s / 3600)
        columns |= {"peak_taxis_per_hour": arrivals.round(2), "bays": bays, "kerb_m": bays * BAY_M}
    table = pd.DataFrame(
        {
            "station": numbers_of(station - 1, numbers),
            "weekday": pd.arrays.IntegerArray(day.copy(), ~has_day),
            "hour": pd.arrays.IntegerArray(hour.copy(), ~has_hour),
            "trips": trips,
        }
    )
    return Profiles(table[(has_day | has_hour) & (trips > 0)].reset_index(drop=True), days, columns)


def erlang_bays(load: Floats) -> Ints:
    """The fewest bays that turn away few enough taxis, by Erlang B. `load` is in erlangs."""
    if load.max(initial=0) > MAX_LOAD:
        raise InputError(
            f"A station would hold over the limit of {MAX_LOAD:,} taxis at once. "
            "Check --dwell, --sample-share and --stand-share."
        )
    bays, short = np.zeros(len(load), np.int64), np.flatnonzero(load)
    turned_away = np.ones(len(short))
    while len(short):
        bays[short] += 1
        turned_away = load[short] * turned_away / (bays[short] + load[short] * turned_away)
        too_many = turned_away > MOST_TURNED_AWAY
        short, turned_away = short[too_many], turned_away[too_many]
    return bays
