"""Input rows as arrays, and as the trips table."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from geodbscan._core.arrays import Flags, Floats, Ints, Times
from geodbscan._core.sphere import Points, position_noise

#: Why a row is left out. A row's code is its reason's place here, from 1; 0 is a kept row.
REASONS = (
    "unreadable",
    "zero",
    "swapped",
    "out_of_range",
    "stray",
    "no_zone",
    "not_pickup",
    "cancelled",
    "empty",
    "refund",
    "filtered",
)
KEPT, UNREADABLE, ZERO, SWAPPED, OUT_OF_RANGE, STRAY = range(6)
NO_ZONE, NOT_PICKUP, CANCELLED, EMPTY, REFUND, FILTERED = range(6, 12)
#: Far from every place for no known reason. Cleaning ends by making such a row stray, or kept.
FAR = 255
#: The columns of every trips table, and those that a plan adds.
COLUMNS = ("file", "row", "lat", "lon", "time", "weight", "rejected")
PLAN_COLUMNS = ("hotspot", "role", "station", "walk_m", "served", "served_today", "served_share")
#: The column for the id of the stand that a trip left from.
FROM_STAND = "from_stand"
#: For a pickup in GPS traces that its taxi stood for: the seconds, and a number for the vehicle.
STOOD_S, STOOD_CAB = "stood_s", "stood_cab"
RECORDED_COLUMNS = (FROM_STAND, STOOD_S, STOOD_CAB)
#: Where rides are wanted: the drop-off in degrees, the ride's seconds and its fare. Each is NaN
#: where it is absent or bad.
DROPOFF_LAT, DROPOFF_LON, DURATION_S, FARE = "dropoff_lat", "dropoff_lon", "duration_s", "fare"
RIDE_COLUMNS = (DROPOFF_LAT, DROPOFF_LON, DURATION_S, FARE)
#: The columns that hold one of a few words.
WORDS = ("file", "rejected", "role")
#: The column that has each row's zone, where it has no position.
ZONE = "zone"
#: A plan's sums are exact up to this many trips.
MAX_TRIPS = 2**33


class Rows(NamedTuple):
    """Consecutive rows of one file, kept or rejected.

    Attributes
    ----------
    first_row, offset
        The first row's number in its file, from 1, and in the whole input, from 0.
    points
        In degrees, and NaN where they are unreadable.
    time
        In microseconds and with no zone. NaT where there is no date.
    hour
        The hour of the day, or -1. It can be known where the date is not.
    weight
        The trips that each row stands for.
    rejected
        KEPT, or the code of one of the `REASONS`.
    extra
        The columns that are carried along, as pandas arrays, and any `RIDE_COLUMNS`.
    labels
        The index of the user's DataFrame, or None.
    are_zoned
        Whether `points` only stand in for zones, so that no output may show them.
    """

    file: str
    first_row: int
    offset: int
    points: Points
    time: Times
    hour: Ints
    weight: Ints
    rejected: Ints
    extra: dict[str, Any]
    labels: pd.Index | None
    are_zoned: bool = False

    @property
    def kept(self) -> Flags:
        """Which rows are not rejected."""
        return np.asarray(self.rejected == KEPT)


def row_noise(points: Points, time: Times) -> Floats:
    """Numbers from 0 to 1 that look random, but depend on each row's place and time alone."""
    return position_noise(Points(position_noise(points), time.view(np.int64).astype(float)))


def word_column(codes: Ints, words: tuple[str, ...]) -> pd.Categorical:
    """A column with the word at each code's place in `words`, and null for a code of -1."""
    return pd.Categorical.from_codes(codes, pd.Index(words, "str"), validate=False)


def with_text(frame: pd.DataFrame) -> pd.DataFrame:
    """A trips table as users see it: with text in place of each `word_column`."""
    coded = {name: frame[name].array for name in frame.select_dtypes("category") if name in WORDS}
    text = {
        name: column.categories.array.take(column.codes, allow_fill=True)
        for name, column in coded.items()
    }
    return frame.assign(**text)


def to_frame(rows: Rows, with_hour: bool, **more: object) -> pd.DataFrame:
    """The trips table of these rows.

    Parameters
    ----------
    with_hour
        Whether to add the column "hour", for times that have no date to hold it.
    **more
        Further columns, such as a plan's results. They replace extra columns of the same name.

    Returns
    -------
    DataFrame
        The `COLUMNS`, then `more`, then the extra ones. "file" and "rejected" are categorical.
        Its index is that of the user's DataFrame, or else counts the whole input's rows from 0.
    """
    if with_hour:
        more = {"hour": pd.arrays.IntegerArray(rows.hour.copy(), rows.hour < 0), **more}
    count = rows.points.size
    lat, lon = np.full((2, count), np.nan) if rows.are_zoned else rows.points
    frame = pd.DataFrame(
        {
            "file": word_column(np.zeros(count, np.int8), (rows.file,)),
            "row": np.arange(rows.first_row, rows.first_row + count),
            "lat": lat,
            "lon": lon,
            "time": rows.time,
            "weight": rows.weight,
            "rejected": word_column(rows.rejected.astype(np.int8) - 1, REASONS),
            **more,
        },
        copy=False,  # Joining the parts copies them.
    )
    frame.index = (
        pd.RangeIndex(rows.offset, rows.offset + count) if rows.labels is None else rows.labels
    )
    for name, column in rows.extra.items():
        if name not in more:  # A saved plan's results give way to the new plan's.
            frame[name] = column
    return frame
