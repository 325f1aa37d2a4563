"""Input rows as arrays, and as the trips table."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from geodbscan._core.arrays import Flags, Floats, Ints, Times
from geodbscan._core.sphere import Points, position_noise

#: Why a row is left out. A row's code is its reason's place here, from 1; 0 is a kept row.
REASONS = (
    *("unreadable", "zero", "swapped", "out_of_range", "stray"),
    *("no_zone", "not_pickup", "cancelled", "empty", "refund", "filtered"),
)
KEPT, UNREADABLE, ZERO, SWAPPED, OUT_OF_RANGE, STRAY = range(6)
NO_ZONE, NOT_PICKUP, CANCELLED, EMPTY, REFUND, FILTERED = range(6, 12)
#: Far from every place for no known reason. Cleaning ends by making such a row stray, or kept.
FAR = 255
COLUMNS = ("file", "row", "lat", "lon", "time", "weight", "rejected")
PLAN_COLUMNS = ("hotspot", "role", "station", "walk_m", "served", "served_share")
#: The columns that hold one of a few words.
WORDS = ("file", "rejected", "role")
#: The column that has each row's zone, where it has no position.
ZONE = "zone"
#: A plan's sums are exact up to this many trips.
MAX_TRIPS = 2**33


class Rows(NamedTuple):
    """Consecutive rows of one file."""

    file: str
    first_row: int  # in its file, from 1
    offset: int  # in the whole table, from 0
    points: Points
    time: Times
    hour: Ints  # -1 if unknown; it can be known where the date is not
    weight: Ints
    rejected: Ints
    extra: dict[str, Any]  # kept columns, as pandas arrays
    labels: pd.Index | None  # a DataFrame's index
    #: Whether `points` only stand in for zones, so that no output may show them.
    are_zoned: bool = False

    @property
    def kept(self) -> Flags:
        return np.asarray(self.rejected == KEPT)


def row_noise(points: Points, time: Times) -> Floats:
    """Numbers from 0 to 1 that look random, but depend on each row's place and time alone."""
    return position_noise(Points(position_noise(points), time.view(np.int64).astype(float)))


def word_column(codes: Ints, words: tuple[str, ...]) -> pd.Categorical:
    """Words by their number. A code of -1 is null."""
    return pd.Categorical.from_codes(codes, pd.Index(words, "str"), validate=False)


def with_text(frame: pd.DataFrame) -> pd.DataFrame:
    """A trips table as users see it: with text in place of each `word_column`."""
    coded = {name: frame[name].array for name in frame.select_dtypes("category") if name in WORDS}
    return frame.assign(
        **{n: own.categories.array.take(own.codes, allow_fill=True) for n, own in coded.items()}
    )


def to_frame(rows: Rows, with_hour: bool, **more: object) -> pd.DataFrame:
    """The trips table of these rows, with `more` columns, and with words by their numbers.

    `hour` is for times that have no date to hold it.
    """
    hour = {"hour": pd.arrays.IntegerArray(rows.hour.copy(), rows.hour < 0)} if with_hour else {}
    more = hour | more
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
