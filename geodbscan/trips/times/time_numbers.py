"""Read times that are written as plain numbers. A number's size tells which form it has.

================  ====================================================================
42439.25          A spreadsheet's day number: days since 30 December 1899.
1457589600        An epoch: seconds since 1970 in UTC, or milli-, micro- or nanoseconds.
2016031006        A date and an hour, or an epoch in 2032 to 2036. Both readings are kept.
201603100600      A date and a clock time, with or without two more digits for seconds.
================  ====================================================================

Every function here takes floats, with NaN for the cells that are no numbers.
"""

import numpy as np
import pandas as pd

from geodbscan._core.arrays import Flags, Floats, Times
from geodbscan.trips.times.dates import YEARS
from geodbscan.trips.times.durations import DAY_S, SECOND_US
from geodbscan.trips.times.raw_times import NO_TIME

#: The epoch seconds of about 1980 and 2099.
_FIRST_EPOCH_S = 3.2e8
_LAST_EPOCH_S = 4.1e9
#: The spreadsheet day numbers of about 1982 and 2091.
_FIRST_DAY_NUMBER = 30_000
_LAST_DAY_NUMBER = 70_000
_DAY_ZERO = np.datetime64("1899-12-30")


def read_numbers(number: Floats) -> tuple[Times, Floats]:
    """Read the numbers that have only one meaning, which leaves out those like 2016031006.

    Returns
    -------
    times
        In microseconds, or NaT.
    offset_s
        The offset from UTC: 0 for an epoch, and otherwise NaN, as it is not known.
    """
    times = np.full(len(number), NO_TIME)
    epoch_us = _epoch_us(number)
    is_epoch = ~np.isnan(epoch_us) & ~are_like_hours(number)
    times[is_epoch] = epoch_us[is_epoch].astype("datetime64[us]")
    for scale, pattern in ((1e8, "%Y%m%d%H%M"), (1e10, "%Y%m%d%H%M%S")):
        is_compact = _start_with_year(number, scale)
        if is_compact.any():
            digits = number[is_compact].astype(np.int64).astype(str)
            times[is_compact] = pd.to_datetime(digits, format=pattern, errors="coerce")
    is_day_number = (number > _FIRST_DAY_NUMBER) & (number < _LAST_DAY_NUMBER)
    # If all of them are whole, they are as likely to be seconds since midnight.
    if (number[is_day_number] % 1).any():
        seconds = (number[is_day_number] * DAY_S).round()
        times[is_day_number] = _DAY_ZERO + seconds.astype("timedelta64[s]")
    return times, np.where(is_epoch, 0.0, np.nan)


def are_like_hours(number: Floats) -> Flags:
    """Which numbers have the size of 2016031006."""
    return _start_with_year(number, 1e6)


def as_hours_and_epochs(number: Floats) -> tuple[Times, Times]:
    """Numbers like 2016031006 as a date and an hour (NaT if they are none), and as epochs."""
    day, hour = np.divmod(number.astype(np.int64), 100)
    days = pd.to_datetime(day.astype(str), format="%Y%m%d", errors="coerce")
    times = days.to_numpy("datetime64[us]") + hour.astype("timedelta64[h]")
    epochs = (number * SECOND_US).round().astype("datetime64[us]")
    return np.where(hour <= 24, times, NO_TIME), epochs


def epoch_kinds(number: Floats) -> dict[str, Flags]:
    """Which numbers are an "epoch", a "round_epoch" and a "cut_epoch". See `trips.evidence`."""
    epoch_us = _epoch_us(number)
    whole_us = np.nan_to_num(epoch_us, nan=1).astype(np.int64)  # 1 is a multiple of nothing below.

    def is_multiple_of(seconds: int) -> Flags:
        return np.asarray(whole_us % (seconds * SECOND_US) == 0)

    is_round = is_multiple_of(1000)
    # A whole number of millions of seconds is a quarter of an hour only by accident.
    is_cut = is_round & (~is_multiple_of(15 * 60) | is_multiple_of(1_000_000))
    return {"epoch": ~np.isnan(epoch_us), "round_epoch": is_round, "cut_epoch": is_cut}


def _start_with_year(number: Floats, scale: float) -> Flags:
    """Which numbers are a plausible year once they are divided by `scale`."""
    return (number >= YEARS.start * scale) & (number < YEARS.stop * scale)


def _epoch_us(number: Floats) -> Floats:
    """Microseconds since 1970 for the numbers of an epoch's size in any unit, and otherwise NaN."""
    epoch_us = np.full(len(number), np.nan)
    for per_second in (1, 1e3, 1e6, 1e9):
        fits = (number >= _FIRST_EPOCH_S * per_second) & (number < _LAST_EPOCH_S * per_second)
        epoch_us[fits] = (number[fits] * (SECOND_US / per_second)).round()
    return epoch_us
