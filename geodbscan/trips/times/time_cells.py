"""Read pickup times. Clock time is used as written, unless it has a zone and one is asked for."""

import math
import re
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from geodbscan._core.arrays import Flags, Floats, Ints, Times
from geodbscan.inputs.cells import as_text, coordinates, is_text, plain_numbers
from geodbscan.trips.times.clock_text import SplitTimes, join_date_and_clock, split_clock
from geodbscan.trips.times.date_order import count_dates, count_plain_dates
from geodbscan.trips.times.dates import (
    BUDDHIST_LEAD,
    YEARS,
    has_short_buddhist_year,
    order_of,
    read_date,
)

NO_TIME = np.datetime64("NaT", "us")
#: What `Clock.moments` gives a row with no time.
NO_MOMENT = int(NO_TIME.view(np.int64))
#: Starts a key of the evidence that counts the rows with one unknown word beside their clock.
WORD = "word "
_SECOND = np.timedelta64(1_000_000, "us")
#: Spreadsheets and pandas put a clock time that has no date on one of these days.
_FILLER_DAYS = np.arange("1899-12-30", "1900-01-02", dtype="datetime64[D]")
_NO_DATE = re.compile("|".join(["", *_FILLER_DAYS.astype(str)]))


class Clock(NamedTuple):
    """Times under two readings, which only the whole file can decide between.

    A number such as 2016031006 is a date and an hour in the first, and an epoch in the second.
    """

    month_first: Times
    day_first: Times
    hour: Ints  # under the first reading, and -1 where there is none
    #: The dates, as `count_dates` notes them, and how many rows are:
    #: - "utc": known to be in UTC, or "converted" to the zone that was asked for
    #: - "unconverted": left as written, though a zone was asked for
    #: - "clock_only": a clock time with no date
    #: - "like_hours": numbers of the size of 2016031006, and "real_hours" if they fit the calendar
    #: - `WORD` + a word: beside that unknown word, and "word_24h" if the hour is past 12
    #: - "short_buddhist": dated with a year such as 59
    #: - "epoch": epoch numbers; "round_epoch" if they are whole thousands of seconds; and
    #:   "cut_epoch" if, besides, rounding to a quarter of an hour does not explain that
    evidence: Counter[str]
    #: Milliseconds since midnight where there is a clock time and no date, and otherwise -1.
    dateless_ms: Ints
    #: Whether an unknown word, which may mean PM, stands beside an hour of 12 or less.
    may_be_pm: Flags

    def moments(self, times: Times | None = None) -> Ints:
        """Milliseconds to put rows in order by: their `times`, or else their times of day.

        By default the times are those of the first reading that each row has.
        """
        if times is None:
            times = np.where(np.isnat(self.month_first), self.day_first, self.month_first)
        moments = times.view(np.int64) // 1000
        undated = np.flatnonzero(np.isnat(times))
        of_day = self.dateless_ms[undated].astype(np.int64)
        moments[undated] = np.where(of_day < 0, NO_MOMENT, of_day)
        return moments


class _WholeTimes(NamedTuple):
    """Times that were read in one piece, so that day and month are not in doubt."""

    times: Times
    offset_s: Floats  # from UTC, or NaN
    has_clock: bool


def no_clock(rows: int) -> Clock:
    """The clock of this many rows that have no times."""
    none = np.broadcast_to(NO_TIME, rows)
    no_hour = np.broadcast_to(np.int8(-1), rows)
    return Clock(none, none, no_hour, Counter(), _no_dateless(rows), np.broadcast_to(False, rows))


def _no_dateless(rows: int) -> Ints:
    return np.broadcast_to(np.int32(-1), rows)


@dataclass(frozen=True)
class TimeReader:
    """Reads columns of times, under the user's `--date-format` and `--timezone`."""

    date_format: str | None = None
    timezone: str | None = None
    #: Seconds ahead of UTC for the times that carry no zone, if their column's name gives it.
    offset_s: float = math.nan

    def read(self, columns: list[pa.Array]) -> Clock:
        """Read one column of times, or a column of dates and a column of clock times."""
        columns = [_duration_as_clock(column) for column in columns]
        cells = join_date_and_clock(*columns) if len(columns) == 2 else columns[0]
        if pa.types.is_timestamp(cells.type):
            return self._typed(cells)
        if is_text(cells) and not self.date_format and _all_have_clocks(cells):
            with suppress(pa.ArrowInvalid):  # A cast reads ISO times, and is the quickest way.
                return self._typed(pc.cast(cells, pa.timestamp("us")))
        if pa.types.is_floating(cells.type):
            cells = pc.cast(pa.array(coordinates(cells), from_pandas=True), pa.string())
        try:
            coded = pc.dictionary_encode(as_text(cells))
        except pa.ArrowNotImplementedError:
            return no_clock(len(cells))
        return self._text(coded.dictionary, np.asarray(coded.indices))

    def _typed(self, cells: pa.Array) -> Clock:
        """Read a column that holds timestamps already."""
        zone = cells.type.tz
        written = np.asarray(cells.to_numpy(zero_copy_only=False), "datetime64[us]")
        times = _plausible(written)
        undated = np.flatnonzero(np.isnat(times))
        times[undated] = _from_buddhist(written[undated])
        undated = undated[np.isnat(times[undated])]
        clock_only = undated[np.isin(written[undated].astype("datetime64[D]"), _FILLER_DAYS)]
        dated = len(times) - len(undated)
        evidence = count_plain_dates(times)
        offset_s = 0 if zone else self.offset_s
        converts = bool(self.timezone) and not math.isnan(offset_s)
        if target := self.timezone if converts else zone:
            times = _plausible(_to_zone(times - int(offset_s) * _SECOND, target))
        in_utc = zone in ("UTC", "+00:00", "Etc/UTC") if zone else offset_s == 0
        hour = hours_of(times)
        hour[clock_only] = hours_of(written[clock_only])
        evidence.update(
            utc=dated * (converts or in_utc),
            converted=dated * converts,
            unconverted=bool(self.timezone) * (dated * (not converts) + len(clock_only)),
            clock_only=len(clock_only),
        )
        dateless_ms = _no_dateless(len(times))
        if len(clock_only):
            dateless_ms = dateless_ms.copy()
            dateless_ms[clock_only] = written[clock_only].view(np.int64) // 1000 % 86_400_000
        return Clock(times, times, hour, evidence, dateless_ms, np.broadcast_to(False, len(times)))

    def _text(self, text: pa.Array, codes: Ints) -> Clock:
        """Read each distinct text once. `codes` says which of them each row has."""
        rows = np.bincount(codes, minlength=len(text))
        number = plain_numbers(pc.replace_substring(text, ",", "."))
        # Of plain numbers, only those of eight digits are dates. The rest skip the slower reading.
        may_be_date = np.isnan(number) | ((number > 1e7) & (number < 1e8))
        around, at, seconds = split = split_clock(pc.if_else(may_be_date, text, ""))
        order = order_of(self.date_format) if self.date_format else None
        dates = [read_date(one.date, order) for one in around]
        # The rows are the readings: month first, day first and year first.
        readings = np.array([date[:3] for date in dates], "datetime64[us]").T[:, at]
        readings += np.nan_to_num(seconds * 1e6).round().astype("timedelta64[us]")
        offset_s = np.array([one.offset_s for one in around], float)[at]
        has_clock = ~np.isnan(seconds)
        formatted = _from_format(text, self.date_format)
        for times, offsets, clocked in (_from_numbers(number), formatted):
            use = ~np.isnat(times)
            readings[:2, use], offset_s[use], has_clock[use] = times[use], offsets[use], clocked
        evidence = count_dates(list(readings), np.array([date.bare for date in dates])[at], rows)
        unformatted = np.isnat(formatted.times)
        evidence += _unknown_words(split, np.where(unformatted, rows, 0))
        like_hours = _like_hours(number) & unformatted
        readings[:2, like_hours] = _as_hours_and_epochs(number[like_hours])
        has_clock |= like_hours
        offsets = np.tile(np.where(np.isnan(offset_s), self.offset_s, offset_s), (2, 1))
        offsets[1, like_hours] = 0
        zoned = ~np.isnan(offsets) & has_clock & ~np.isnat(readings[:2])
        if self.timezone:
            for reading, offset, use in zip(readings[:2], offsets, zoned, strict=True):
                in_utc = reading[use] - offset[use].astype(np.int64) * _SECOND
                reading[use] = _to_zone(in_utc, self.timezone)
        month_first, day_first = readings[0], readings[1]
        either = np.where(np.isnat(month_first) & ~like_hours, day_first, month_first)
        hour = np.where(
            has_clock & ~np.isnat(either),
            hours_of(either),
            np.nan_to_num(seconds // 3600 % 24, nan=-1).astype(np.int8),
        )
        converted = (zoned[0] | zoned[1] & ~like_hours) & bool(self.timezone)
        no_date = np.array([bool(_NO_DATE.fullmatch(one.date)) for one in around])[at]
        kinds = {
            "utc": converted if self.timezone else (offsets[0] == 0) & has_clock,
            "converted": converted,
            "unconverted": ((hour >= 0) | ~np.isnat(either)) & ~converted & bool(self.timezone),
            "clock_only": no_date & ~np.isnan(seconds),
            "like_hours": like_hours,
            "real_hours": like_hours & ~np.isnat(month_first),
            "short_buddhist": np.array([has_short_buddhist_year(one.date) for one in around])[at],
        }
        kinds |= _epoch_kinds(np.where(unformatted & ~kinds["real_hours"], number, np.nan))
        evidence.update({kind: int(rows[fits].sum()) for kind, fits in kinds.items()})
        first = month_first[codes]
        same = np.array_equal(month_first, day_first, equal_nan=True)
        dateless_ms = _no_dateless(len(codes))
        if evidence["clock_only"]:
            dateless_ms = np.where(kinds["clock_only"], seconds * 1000, -1).astype(np.int32)[codes]
        worded = np.array([bool(one.unknown) for one in around])[at]
        worded &= unformatted & (seconds < 13 * 3600)
        may_be_pm = worded[codes] if worded.any() else np.broadcast_to(False, len(codes))
        second = first if same else day_first[codes]
        return Clock(first, second, hour[codes], evidence, dateless_ms, may_be_pm)


def _duration_as_clock(cells: pa.Array) -> pa.Array:
    """Durations as the clock times so long after midnight. Other columns stay as they are."""
    if not pa.types.is_duration(cells.type):
        return cells
    return pa.array(_FILLER_DAYS[-1] + cells.to_numpy(zero_copy_only=False), from_pandas=True)


def _unknown_words(split: SplitTimes, rows: Ints) -> Counter[str]:
    """Evidence of the words beside clock times that are not understood."""
    evidence: Counter[str] = Counter()
    late = rows * (split.seconds >= 13 * 3600)
    counts = (np.bincount(split.at, n, len(split.around)) for n in (rows, late))
    for one, count, count_late in zip(split.around, *counts, strict=True):
        if one.unknown:
            evidence.update({WORD + one.unknown: int(count), "word_24h": int(count_late)})
    return evidence


def _from_format(text: pa.Array, pattern: str | None) -> _WholeTimes:
    """Read the texts that match the user's strptime format, if one was given."""
    no_offset = np.full(len(text), np.nan)
    if not pattern or "%" not in pattern or "%z" in pattern.lower():  # `_split_clock` reads zones.
        return _WholeTimes(np.full(len(text), NO_TIME), no_offset, False)
    # pyarrow's strptime has no %f.
    times = pd.to_datetime(text.to_pandas(), format=pattern, errors="coerce")
    has_clock = "%H" in pattern or "%I" in pattern
    return _WholeTimes(_plausible(times.to_numpy("datetime64[us]")), no_offset, has_clock)


def _from_numbers(number: Floats) -> _WholeTimes:
    """Epoch counts, 20160310060000 and spreadsheet day numbers, told apart by their size."""
    times, offset_s = np.full(len(number), NO_TIME), np.full(len(number), np.nan)
    epoch_us = _epoch_us(number)
    epoch = ~np.isnan(epoch_us) & ~_like_hours(number)
    times[epoch], offset_s[epoch] = epoch_us[epoch].astype("datetime64[us]"), 0
    for scale, pattern in ((1e8, "%Y%m%d%H%M"), (1e10, "%Y%m%d%H%M%S")):
        if (compact := (number >= YEARS[0] * scale) & (number < YEARS.stop * scale)).any():
            digits = number[compact].astype(np.int64).astype(str)
            times[compact] = pd.to_datetime(digits, format=pattern, errors="coerce")
    # These days run from 1982 to 2091. Whole numbers are as likely to be seconds since midnight.
    serial = (number > 30_000) & (number < 70_000)
    if (number[serial] % 1).any():
        seconds = (number[serial] * 86400).round().astype(np.int64)
        times[serial] = np.datetime64("1899-12-30") + seconds * _SECOND
    return _WholeTimes(times, offset_s, True)


def _epoch_us(number: Floats) -> Floats:
    """Microseconds since 1970 for the numbers of an epoch's size in any unit, and otherwise NaN."""
    found = np.full(len(number), np.nan)
    for per_second in (1, 1e3, 1e6, 1e9):
        fits = (number >= 3.2e8 * per_second) & (number < 4.1e9 * per_second)  # 1980 to 2099
        found[fits] = (number[fits] * (1e6 / per_second)).round()
    return found


def _epoch_kinds(number: Floats) -> dict[str, Flags]:
    """Which numbers are epochs, and which of those look cut to a few figures. See `Clock`."""
    epoch_us = _epoch_us(number)
    whole_us = np.nan_to_num(epoch_us, nan=1).astype(np.int64)
    is_round = whole_us % 10**9 == 0
    is_cut = is_round & ((whole_us % (900 * 10**6) != 0) | (whole_us % 10**12 == 0))
    return {"epoch": ~np.isnan(epoch_us), "round_epoch": is_round, "cut_epoch": is_cut}


def _from_buddhist(written: Times) -> Times:
    """Times whose years are of the Buddhist era, in the common one. Any other becomes NaT."""
    months = written.astype("datetime64[M]")
    return _plausible(months - np.timedelta64(12 * BUDDHIST_LEAD, "M") + (written - months))


def _like_hours(number: Floats) -> Flags:
    """Which numbers have the size of 2016031006. As epochs they would lie in 2032 to 2036."""
    return (number >= YEARS.start * 1e6) & (number < YEARS.stop * 1e6)


def _as_hours_and_epochs(number: Floats) -> tuple[Times, Times]:
    """Such numbers as a date and an hour, or NaT where they are none, and as epoch seconds."""
    day, hour = np.divmod(number.astype(np.int64), 100)
    days = pd.to_datetime(day.astype(str), format="%Y%m%d", errors="coerce")
    times = days.to_numpy("datetime64[us]") + hour * 3600 * _SECOND
    return np.where(hour <= 24, times, NO_TIME), (number * 1e6).round().astype("datetime64[us]")


def _all_have_clocks(cells: pa.Array) -> bool:
    """Whether every text is too long to be an ISO date alone."""
    return bool((pc.min(pc.binary_length(cells)).as_py() or 0) > len("2016-03-10"))


def _to_zone(utc: Times, zone: str) -> Times:
    """What the clocks of a zone showed at these UTC times."""
    local = pd.DatetimeIndex(_plausible(utc), tz="UTC").tz_convert(zone).tz_localize(None)
    return np.asarray(local, "datetime64[us]")


def _plausible(times: Times) -> Times:
    """The times, with NaT for those in years that no pickup can have."""
    first, stop = (np.datetime64(str(year), "us") for year in (YEARS.start, YEARS.stop))
    return np.where((times >= first) & (times < stop), times, NO_TIME)


def hours_of(times: Times) -> Ints:
    """Each time's hour of the day, or -1 where there is no time."""
    hours = (times.view(np.int64) // 3_600_000_000).astype(np.int32)
    # numpy's remainder is several times slower.
    return np.where(np.isnat(times), np.int8(-1), (hours - hours // 24 * 24).astype(np.int8))
