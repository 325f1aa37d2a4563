"""The kept trips as rides: each with its time, its two ends and its fare, where those are known."""

from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from geodbscan._core.arrays import Flags, Floats, Ints, Times
from geodbscan._core.parts import Columns, join_columns
from geodbscan._core.sphere import Points
from geodbscan.trips.loading import Trips
from geodbscan.trips.rows import DROPOFF_LAT, DROPOFF_LON, DURATION_S, FARE, RIDE_COLUMNS, Rows
from geodbscan.trips.times.durations import HOUR_US

WEEK_HOURS = 7 * 24
#: 1970 began on a Thursday, this many hours into its week.
_FIRST_WEEK_HOUR = 3 * 24


class Rides(NamedTuple):
    """Rows of trips, in the order of the input. What is unknown or bad is NaN.

    Attributes
    ----------
    row
        Its place in the whole input, from 0.
    time, hour
        Of the pickup. The time is NaT unless both its hour and a believable date are known. The
        hour is -1 if it is unknown.
    trips
        How many trips the row stands for.
    """

    row: Ints
    pickups: Points
    time: Times
    hour: Ints
    trips: Ints
    dropoffs: Points
    duration_s: Floats
    fare: Floats

    def take(self, chosen: Flags | Ints) -> "Rides":
        """The rides that a mask or some indices choose."""
        return Rides(*(column.take(chosen) if isinstance(column, Points) else column[chosen]
                       for column in self))  # type: ignore[arg-type]  # fmt: skip

    @property
    def is_timed(self) -> Flags:
        return np.asarray(~np.isnat(self.time))

    @property
    def has_dropoff(self) -> Flags:
        return np.asarray(~np.isnan(self.dropoffs.lat))


def gather_rides(trips: Trips) -> Rides:
    """Take the kept rows of some trips that were read with their rides."""
    kept = partial(_kept, trips.counts.by_stray_date.index)
    columns = join_columns(list(trips.rows.each(kept, "Gathering the rides")))
    return Rides(
        row=columns["row"],
        pickups=Points.of(columns),
        time=columns["time"],
        hour=columns["hour"],
        trips=columns["trips"],
        dropoffs=Points(columns[DROPOFF_LAT], columns[DROPOFF_LON]),
        duration_s=columns[DURATION_S],
        fare=columns[FARE],
    )


def _kept(stray_dates: pd.Index, rows: Rows) -> Columns:
    kept = np.flatnonzero(rows.kept & (rows.weight > 0))
    time, hour = rows.time[kept], rows.hour[kept]
    is_stray = np.isin(time.astype("datetime64[D]"), stray_dates.to_numpy("datetime64[D]"))
    return {
        "row": rows.offset + kept,
        "lat": rows.points.lat[kept],
        "lon": rows.points.lon[kept],
        "time": np.where(is_stray | (hour < 0), np.datetime64("NaT", "us"), time),
        "hour": hour.astype(np.int64),
        "trips": rows.weight[kept],
        **{name: np.asarray(rows.extra[name], float)[kept] for name in RIDE_COLUMNS},
    }


def hours_since_1970(time: Times) -> Ints:
    """The whole hours from the start of 1970 to each time."""
    return np.asarray(time.astype("datetime64[us]").view(np.int64) // HOUR_US)


def week_hour(hours: Ints) -> Ints:
    """The hour of the week, from 0 for Monday 00:00, of each of some `hours_since_1970`."""
    return (hours + _FIRST_WEEK_HOUR) % WEEK_HOURS
