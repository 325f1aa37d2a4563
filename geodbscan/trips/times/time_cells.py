"""Read pickup times from a column's cells.

Timestamps and ISO text are taken as they are. Any other text is read once for each distinct cell:

1. `clock_text` splits it into a date, a clock time and a zone, and `dates` reads the date in every
   order of day, month and year that it allows.
2. Where the cell is a plain number (see `time_numbers`) or fits the user's --date-format, that
   reading replaces the first.
3. If --timezone is given, each time whose offset from UTC is known is put in that zone. Every
   other time stays as it was written.
"""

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
from geodbscan.trips.evidence import Evidence
from geodbscan.trips.times import time_numbers
from geodbscan.trips.times.clock_text import (
    PAST_TWELVE_S,
    SplitTimes,
    join_date_and_clock,
    split_clock,
)
from geodbscan.trips.times.date_order import count_dates, count_plain_dates
from geodbscan.trips.times.dates import BUDDHIST_LEAD, has_short_buddhist_year, order_of, read_date
from geodbscan.trips.times.durations import DAY_MS, HOUR_S, SECOND_US
from geodbscan.trips.times.raw_times import NO_TIME, RawTimes, hours_of, no_times, plausible

#: Spreadsheets and pandas put a clock time that has no date on one of these days.
_FILLER_DAYS = np.arange("1899-12-30", "1900-01-02", dtype="datetime64[D]")
_NO_DATE = re.compile("|".join(["", *_FILLER_DAYS.astype(str)]))
_UTC_NAMES = ("UTC", "+00:00", "Etc/UTC")


class _WrittenTimes(NamedTuple):
    """What each distinct text of a column says, before any change of zone."""

    #: Shape (2, texts): the two readings of `RawTimes`.
    readings: Times
    #: The same shape: seconds ahead of UTC, or NaN.
    offset_s: Floats
    has_clock: Flags
    #: Whether it is a number such as 2016031006.
    like_hours: Flags
    #: Whether it fits the user's --date-format.
    fits_format: Flags
    #: How many rows have each date.
    date_evidence: Evidence


@dataclass(frozen=True)
class TimeReader:
    """Reads columns of times.

    Attributes
    ----------
    date_format, timezone
        The values of --date-format and --timezone, or None.
    offset_s
        Seconds ahead of UTC for the times that carry no zone, if their column's name gives that.
        Otherwise NaN.
    """

    date_format: str | None = None
    timezone: str | None = None
    offset_s: float = math.nan

    def read(self, columns: list[pa.Array]) -> RawTimes:
        """Read the times of some rows.

        Parameters
        ----------
        columns
            One column of whole times, or one of dates and one of clock times, of any type.

        Returns
        -------
        RawTimes
            A cell that cannot be read has no time, and raises nothing.
        """
        columns = [_duration_as_clock(column) for column in columns]
        cells = join_date_and_clock(*columns) if len(columns) == 2 else columns[0]
        if pa.types.is_timestamp(cells.type):
            return self._read_timestamps(cells)
        if is_text(cells) and not self.date_format and _all_have_clocks(cells):
            with suppress(pa.ArrowInvalid):  # A cast reads ISO times, and is the quickest way.
                return self._read_timestamps(pc.cast(cells, pa.timestamp("us")))
        if pa.types.is_floating(cells.type):
            cells = pc.cast(pa.array(coordinates(cells), from_pandas=True), pa.string())
        try:
            coded = pc.dictionary_encode(as_text(cells))
        except pa.ArrowNotImplementedError:
            return no_times(len(cells))
        return self._read_text(coded.dictionary, np.asarray(coded.indices))

    def _read_timestamps(self, cells: pa.Array) -> RawTimes:
        written = np.asarray(cells.to_numpy(zero_copy_only=False), "datetime64[us]")
        times = plausible(written)
        undated = np.flatnonzero(np.isnat(times))
        times[undated] = _from_buddhist(written[undated])
        undated = undated[np.isnat(times[undated])]
        clock_only = undated[np.isin(written[undated].astype("datetime64[D]"), _FILLER_DAYS)]
        dated_rows = len(times) - len(undated)
        evidence = count_plain_dates(times)
        evidence["clock_only"] = len(clock_only)

        # Arrow holds the times of a column with a zone in UTC.
        zone = cells.type.tz
        offset_s = 0 if zone else self.offset_s
        if self.timezone and not math.isnan(offset_s):
            in_utc = times - np.timedelta64(int(offset_s), "s")
            times = plausible(_to_zone(in_utc, self.timezone))
            evidence.update(utc=dated_rows, converted=dated_rows, unconverted=len(clock_only))
        elif self.timezone:
            evidence["unconverted"] = dated_rows + len(clock_only)
        elif zone and zone not in _UTC_NAMES:
            times = plausible(_to_zone(times, zone))
        elif offset_s == 0:
            evidence["utc"] = dated_rows

        hour = hours_of(times)
        hour[clock_only] = hours_of(written[clock_only])
        blank = no_times(len(times))
        dateless_ms = blank.dateless_ms
        if len(clock_only):
            dateless_ms = dateless_ms.copy()
            dateless_ms[clock_only] = written[clock_only].view(np.int64) // 1000 % DAY_MS
        return RawTimes(times, times, hour, evidence, dateless_ms, blank.may_be_pm)

    def _read_text(self, text: pa.Array, codes: Ints) -> RawTimes:
        """Read each distinct text once. `codes` says which of them each row has."""
        rows = np.bincount(codes, minlength=len(text))
        number = plain_numbers(pc.replace_substring(text, ",", "."))
        # Of plain numbers, only those of eight digits are dates. The rest skip the slower reading.
        may_be_date = np.isnan(number) | ((number > 1e7) & (number < 1e8))
        split = split_clock(pc.if_else(may_be_date, text, ""))
        written = self._as_written(text, number, split, rows)
        (month_first, day_first), converted = self._in_timezone(written)

        time = np.where(np.isnat(month_first) & ~written.like_hours, day_first, month_first)
        clock_hour = np.nan_to_num(split.seconds // HOUR_S % 24, nan=-1).astype(np.int8)
        hour = np.where(written.has_clock & ~np.isnat(time), hours_of(time), clock_hour)
        no_date = split.for_each_text(lambda around: bool(_NO_DATE.fullmatch(around.date)))
        clock_only = no_date & ~np.isnan(split.seconds)
        real_hours = written.like_hours & ~np.isnat(month_first)

        kinds = time_numbers.epoch_kinds(np.where(written.fits_format | real_hours, np.nan, number))
        kinds.update(
            clock_only=clock_only,
            like_hours=written.like_hours,
            real_hours=real_hours,
            short_buddhist=split.for_each_text(lambda around: has_short_buddhist_year(around.date)),
        )
        if self.timezone:
            has_time = (hour >= 0) | ~np.isnat(time)
            kinds.update(utc=converted, converted=converted, unconverted=has_time & ~converted)
        else:
            kinds.update(utc=(written.offset_s[0] == 0) & written.has_clock)
        evidence = written.date_evidence + _word_evidence(split, rows * ~written.fits_format)
        evidence.update({kind: int(rows[fits].sum()) for kind, fits in kinds.items()})

        # An array that says nothing new is left as it is in `no_times`, or shared, to save memory.
        times = no_times(len(codes))._replace(hour=hour[codes], evidence=evidence)
        if clock_only.any():
            dateless_ms = np.where(clock_only, split.seconds * 1000, -1).astype(np.int32)
            times = times._replace(dateless_ms=dateless_ms[codes])
        has_word = split.for_each_text(lambda around: bool(around.unknown_word))
        may_be_pm = has_word & ~written.fits_format & (split.seconds < PAST_TWELVE_S)
        if may_be_pm.any():
            times = times._replace(may_be_pm=may_be_pm[codes])
        first = month_first[codes]
        are_same = np.array_equal(month_first, day_first, equal_nan=True)
        return times._replace(month_first=first, day_first=first if are_same else day_first[codes])

    def _as_written(
        self, text: pa.Array, number: Floats, split: SplitTimes, rows: Ints
    ) -> _WrittenTimes:
        """Read distinct texts, given each as a `number`, as `split`, and with its `rows`."""
        order = order_of(self.date_format) if self.date_format else None
        dates = [read_date(around.date, order) for around in split.surroundings]
        by_order = [(date.month_first, date.day_first, date.year_first) for date in dates]
        readings = np.array(by_order, "datetime64[us]").T[:, split.codes]
        readings += np.nan_to_num(split.seconds * SECOND_US).round().astype("timedelta64[us]")
        offset_s = split.for_each_text(lambda around: float(around.offset_s))
        has_clock = ~np.isnan(split.seconds)

        numbered, numbered_offset_s = time_numbers.read_numbers(number)
        is_number = ~np.isnat(numbered)
        readings[:2, is_number] = numbered[is_number]
        offset_s[is_number] = numbered_offset_s[is_number]
        has_clock |= is_number

        pattern = self.date_format or ""
        formatted = _from_format(text, pattern)
        fits_format = ~np.isnat(formatted)
        readings[:2, fits_format] = formatted[fits_format]
        offset_s[fits_format] = np.nan
        has_clock[fits_format] = "%H" in pattern or "%I" in pattern

        # The dates are counted first, since the two readings of 2016031006 are not two orders.
        is_bare = np.array([date.bare for date in dates])[split.codes]
        date_evidence = count_dates(list(readings), is_bare, rows)
        like_hours = time_numbers.are_like_hours(number) & ~fits_format
        readings[:2, like_hours] = time_numbers.as_hours_and_epochs(number[like_hours])
        has_clock |= like_hours
        offsets_s = np.tile(np.where(np.isnan(offset_s), self.offset_s, offset_s), (2, 1))
        offsets_s[1, like_hours] = 0  # The second reading is an epoch, and so in UTC.
        return _WrittenTimes(
            readings[:2], offsets_s, has_clock, like_hours, fits_format, date_evidence
        )

    def _in_timezone(self, written: _WrittenTimes) -> tuple[Times, Flags]:
        """Both readings in the user's zone where that is possible, and for which texts it was."""
        if not self.timezone:
            return written.readings, np.zeros(len(written.has_clock), bool)
        readings = written.readings.copy()
        has_offset = ~np.isnan(written.offset_s) & written.has_clock & ~np.isnat(readings)
        in_utc = readings[has_offset] - written.offset_s[has_offset].astype("timedelta64[s]")
        readings[has_offset] = _to_zone(in_utc, self.timezone)
        return readings, has_offset[0] | (has_offset[1] & ~written.like_hours)


def _duration_as_clock(cells: pa.Array) -> pa.Array:
    """Durations as the clock times so long after midnight. Other columns stay as they are."""
    if not pa.types.is_duration(cells.type):
        return cells
    return pa.array(_FILLER_DAYS[-1] + cells.to_numpy(zero_copy_only=False), from_pandas=True)


def _word_evidence(split: SplitTimes, rows: Ints) -> Evidence:
    """Count the unknown words beside clock times, given how many `rows` have each text."""
    late_rows = rows * (split.seconds >= PAST_TWELVE_S)
    counts = np.bincount(split.codes, rows, len(split.surroundings))
    late_counts = np.bincount(split.codes, late_rows, len(split.surroundings))
    evidence: Evidence = Counter()
    for around, count, late_count in zip(split.surroundings, counts, late_counts, strict=True):
        if around.unknown_word:
            evidence["word", around.unknown_word] += int(count)
            evidence["word_24h"] += int(late_count)
    return evidence


def _from_format(text: pa.Array, pattern: str) -> Times:
    """Read the texts that match a strptime format. Any other is NaT."""
    if "%" not in pattern or "%z" in pattern.lower():  # `split_clock` reads texts with zones.
        return np.full(len(text), NO_TIME)
    # pyarrow's strptime has no %f.
    times = pd.to_datetime(text.to_pandas(), format=pattern, errors="coerce")
    return plausible(times.to_numpy("datetime64[us]"))


def _from_buddhist(written: Times) -> Times:
    """Times whose years are of the Buddhist era, in the common one. Any other becomes NaT."""
    months = written.astype("datetime64[M]")
    return plausible(months - np.timedelta64(12 * BUDDHIST_LEAD, "M") + (written - months))


def _all_have_clocks(cells: pa.Array) -> bool:
    """Whether every text is too long to be an ISO date alone."""
    return bool((pc.min(pc.binary_length(cells)).as_py() or 0) > len("2016-03-10"))


def _to_zone(utc: Times, zone: str) -> Times:
    """What the clocks of a zone showed at these UTC times."""
    local = pd.DatetimeIndex(plausible(utc), tz="UTC").tz_convert(zone).tz_localize(None)
    return np.asarray(local, "datetime64[us]")
