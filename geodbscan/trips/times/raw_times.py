"""Times as they were read from the cells, before the whole table settles what they mean."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from geodbscan._core.arrays import Flags, Ints, Times
from geodbscan.trips.evidence import Evidence
from geodbscan.trips.times.dates import YEARS
from geodbscan.trips.times.durations import HOUR_US

NO_TIME = np.datetime64("NaT", "us")
#: What `RawTimes.moments_ms` gives a row with no time.
NO_MOMENT = int(NO_TIME.view(np.int64))


class RawTimes(NamedTuple):
    """Some rows' times under two readings, which only the whole table can decide between.

    Attributes
    ----------
    month_first, day_first
        Each row's time in microseconds under either order, or NaT where that gives no real date.
        They are one array if they agree in every row. A number such as 2016031006 is a date and
        an hour in `month_first`, and epoch seconds in `day_first`.
    hour
        The hour of the day under the first reading, or -1. A row with no date can have one.
    evidence
        How many rows have each date and each form of time.
    dateless_ms
        Milliseconds since midnight where there is a clock time and no date, and otherwise -1.
    may_be_pm
        Whether an unknown word, which may mean PM, stands beside an hour of 12 or less.
    """

    month_first: Times
    day_first: Times
    hour: Ints
    evidence: Evidence
    dateless_ms: Ints
    may_be_pm: Flags

    def moments_ms(self, times: Times | None = None) -> Ints:
        """Numbers by which to put the rows in order of time.

        Parameters
        ----------
        times
            The rows' final times, if they are known. Otherwise each row's first reading is used.

        Returns
        -------
        Ints
            Milliseconds since 1970, or since midnight for a row with no date, or `NO_MOMENT`.
        """
        if times is None:
            times = np.where(np.isnat(self.month_first), self.day_first, self.month_first)
        moments = times.view(np.int64) // 1000
        undated = np.flatnonzero(np.isnat(times))
        of_day = self.dateless_ms[undated].astype(np.int64)
        moments[undated] = np.where(of_day < 0, NO_MOMENT, of_day)
        return moments


def no_times(rows: int) -> RawTimes:
    """The times of so many rows that have none, in read-only arrays that take no memory."""
    unknown = np.broadcast_to(NO_TIME, rows)
    return RawTimes(
        month_first=unknown,
        day_first=unknown,
        hour=np.broadcast_to(np.int8(-1), rows),
        evidence=Counter(),
        dateless_ms=np.broadcast_to(np.int32(-1), rows),
        may_be_pm=np.broadcast_to(False, rows),
    )


def plausible(times: Times) -> Times:
    """The times, with NaT for those in years that no pickup can have."""
    first = np.datetime64(str(YEARS.start), "us")
    stop = np.datetime64(str(YEARS.stop), "us")
    return np.where((times >= first) & (times < stop), times, NO_TIME)


def hours_of(times: Times) -> Ints:
    """The hour of the day of each time in microseconds, or -1 for NaT."""
    hours = times.view(np.int64) // HOUR_US % 24
    return np.where(np.isnat(times), np.int8(-1), hours.astype(np.int8))
