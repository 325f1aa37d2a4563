"""The dispatcher's sheet: how many free cars each station should hold in each hour of the week."""

import numpy as np
import pandas as pd
from scipy.special import pdtrik

from geodbscan._core.arrays import Floats, Ints
from geodbscan.evaluation.review.stand_hours import open_hours
from geodbscan.fleet.expected_calls import BASES, ExpectedCalls
from geodbscan.fleet.rides import WEEK_HOURS
from geodbscan.stations.table import HOURS
from geodbscan.trips.filters import DAYS
from geodbscan.trips.times.durations import HOUR_S

#: A station wants enough cars for the calls of this long, which is about what it takes to replace
#: one, and wants that to be enough this often.
COVER_S, COVER_SHARE = 600.0, 0.9
#: A call keeps a car for its ride, and for about this long before it.
_FETCH_S = 180.0
#: Even at a peak that the fleet cannot meet, this share of it is taken to be between rides.
_LEAST_FREE_SHARE = 0.1
#: Up to this share of the cars that no station wants go to the quiet stations, one to each.
_QUIET_STATIONS_SHARE = 0.5


def room_by_hour(stations: pd.DataFrame) -> Floats:
    """The most cars for each station by hour of the week: its `max_bays`, and none while shut."""
    given = stations.reindex(columns=["max_bays", HOURS])
    most = given["max_bays"].to_numpy(float, na_value=np.inf)
    hours = [open_hours(text) for text in given[HOURS].astype("str").fillna("")]
    is_open = np.array([np.ones(24, bool) if own is None else own for own in hours])
    return np.tile(np.where(is_open.T, most, 0), (7, 1))


def cars_sheet(calls: ExpectedCalls, room: Floats, ride_s: float, cars: int | None) -> Ints:
    """Choose each station's number of free cars, for each hour of the week.

    Parameters
    ----------
    calls, room
        What each station can expect, and the most cars that it can take.
    ride_s, cars
        The mean time of a ride, and the fleet. In an hour when fewer of its cars are free than the
        stations want, each gets the same share of its wish. With None, each gets all.

    Returns
    -------
    Ints
        Of shape (168, stations).
    """
    # The calls are taken to come at random, so their number is Poisson.
    mean_calls = calls.by_station * COVER_S / HOUR_S
    wanted = np.minimum(np.ceil(np.nan_to_num(pdtrik(COVER_SHARE, mean_calls))), room)
    if cars is None:
        return np.asarray(wanted, np.int64)
    busy = calls.in_all * (ride_s + _FETCH_S) / HOUR_S
    free = np.ceil(np.maximum(cars - busy, _LEAST_FREE_SHARE * cars))
    totals = np.minimum(wanted.sum(axis=1), free).astype(np.int64)
    sheet = np.array(list(map(share_out, totals, wanted, calls.by_station)))
    # A small company's stations may be too quiet to want a car. One is still worth more there than
    # wherever it last dropped off.
    quiet_calls = np.where((sheet == 0) & (room > 0), calls.by_station, 0)
    rank = np.argsort(np.argsort(-quiet_calls, kind="stable"))
    to_spare = (free - totals) * _QUIET_STATIONS_SHARE
    return np.asarray(sheet + ((quiet_calls > 0) & (rank + 1 <= to_spare[:, None])))


def share_out(total: int, weights: Floats, ties: Floats) -> Ints:
    """Share out a whole number by weight. The largest remainders, then `ties`, get the rest."""
    exact = weights * total / (weights.sum() or 1)
    shares = exact.astype(np.int64)
    shares[np.lexsort((-ties, shares - exact))[: total - shares.sum()]] += 1
    return shares


def sheet_table(sheet: Ints, calls: ExpectedCalls, stations: pd.DataFrame) -> pd.DataFrame:
    """The table of cars.csv: a row for each station in each hour of the week, hour after hour."""
    slot = np.arange(WEEK_HOURS).repeat(len(stations))
    listed = stations.iloc[np.tile(np.arange(len(stations)), WEEK_HOURS)]
    columns = {
        "weekday": slot // 24,
        "day": np.char.title(DAYS)[slot // 24],
        "hour": slot % 24,
        "station": listed["station"].array,
        "name": listed["name"].array,
        "cars": sheet.ravel(),
        "calls_per_hour": calls.by_station.ravel().round(1),
        "learnt_from": np.array(BASES)[calls.basis[slot]],
    }
    return pd.DataFrame(columns)
