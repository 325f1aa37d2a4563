"""Read pickup times. Clock time is used as written, unless it has a zone and one is asked for."""

from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from dateutil import parser

from geodbscan._core.arrays import Floats, Ints, Times
from geodbscan.demand.dates import YEARS, order_of, read_date
from geodbscan.inputs.cells import as_text, coordinates, is_text, plain_numbers

NO_TIME = np.datetime64("NaT", "us")
_SECOND = np.timedelta64(1_000_000, "us")
#: Finds the clock time and its zone in a text. What lies before and after them is the date.
_CLOCK = (
    r"(?i)^(?P<before>|.*?[^\d:])(?P<clock>\d{1,2}[:h]\d\d)(?::(?P<second>(?:[0-5]\d|60)"
    r"(?:[.,]\d+)?))?[\s\x{A0}\x{202F}]*(?:(?P<half>[ap])\.?[\s\x{A0}]?m\.?)?\s*"
    r"(?P<zone>(?:Z|UTC|GMT)?\s*(?:[-+]\d\d?:?(?:\d\d)?)?)"
    r"(?:\s*[A-Z]{3,5}\b)?(?P<after>(?:[\s,].*)?)$"
)
#: Tried in this order. The last is for clocks such as 13:00 PM, whose hour says it all.
_CLOCK_FORMATS = ("%H:%M", "%I:%M%p", "%H:%M%p")
#: A few typos do not make a file ambiguous: one order wins with this many times the other's rows.
_CLEAR_MAJORITY = 20


class Clock(NamedTuple):
    """Times under both orders of day and month, which only the whole file can decide between."""

    month_first: Times
    day_first: Times
    hour: Ints  # -1 where there is none
    #: How many rows are "utc", need "month_first" or "day_first", read as "either", or might
    #: start with the year ("year_open").
    evidence: Counter[str]


class _WholeTimes(NamedTuple):
    """Times that were read in one piece, so that day and month are not in doubt."""

    times: Times
    offset_s: Floats  # from UTC, or NaN
    has_clock: bool


def no_clock(rows: int) -> Clock:
    """The clock of this many rows that have no times."""
    none = np.broadcast_to(NO_TIME, rows)
    return Clock(none, none, np.broadcast_to(np.int8(-1), rows), Counter())


@dataclass(frozen=True)
class TimeReader:
    """Reads columns of times, under the user's `--date-format` and `--timezone`."""

    date_format: str | None = None
    timezone: str | None = None

    def read(self, columns: list[pa.Array]) -> Clock:
        """Read one column of times, or a column of dates and a column of clock times."""
        cells = _join_date_and_clock(*columns) if len(columns) == 2 else columns[0]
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
        times = np.asarray(cells.to_numpy(zero_copy_only=False), "datetime64[us]")
        if zone:
            times = _to_zone(times, self.timezone or zone)
        times = _plausible(times)
        utc = int((~np.isnat(times)).sum()) if zone in ("UTC", "+00:00", "Etc/UTC") else 0
        return Clock(times, times, _hours(times), Counter(utc=utc))

    def _text(self, text: pa.Array, codes: Ints) -> Clock:
        """Read each distinct text once. `codes` says which of them each row has."""
        number = plain_numbers(pc.replace_substring(text, ",", "."))
        # Of plain numbers, only those of eight digits are dates. The rest skip the slower reading.
        may_be_date = np.isnan(number) | ((number > 1e7) & (number < 1e8))
        date_text, seconds, offset_s = _split_clock(pc.if_else(may_be_date, text, ""))
        order = order_of(self.date_format) if self.date_format else None
        coded = pc.dictionary_encode(date_text)
        dates = [read_date(date, order) for date in coded.dictionary.to_pylist()]
        at = np.asarray(coded.indices)
        # The first row holds the month-first readings, and the second the day-first ones.
        readings = np.array([[date[i] for date in dates] for i in (0, 1)], "datetime64[us]")[:, at]
        readings += np.nan_to_num(seconds * 1e6).round().astype("timedelta64[us]")
        has_clock = ~np.isnan(seconds)
        in_one_piece = _from_numbers(number), _from_format(text, self.date_format)
        for times, offsets, clocked in in_one_piece:
            use = ~np.isnat(times)
            readings[:, use], offset_s[use], has_clock[use] = times[use], offsets[use], clocked
        if self.timezone and (zoned := ~np.isnan(offset_s)).any():
            for reading in readings:
                in_utc = reading[zoned] - offset_s[zoned].astype(np.int64) * _SECOND
                reading[zoned] = _to_zone(in_utc, self.timezone)
        month_first, day_first = readings[0], readings[1]
        by_month, by_day = ~np.isnat(month_first), ~np.isnat(day_first)
        hour = np.where(
            has_clock & (by_month | by_day),
            _hours(np.where(by_month, month_first, day_first)),
            np.nan_to_num(seconds // 3600 % 24, nan=-1).astype(np.int8),
        )
        kinds = {
            "utc": offset_s == 0,
            "month_first": by_month & ~by_day,
            "day_first": by_day & ~by_month,
            "either": by_month & by_day & (month_first != day_first),
            "year_open": np.array([date.year_open for date in dates], bool)[at],
        }
        rows = np.bincount(codes, minlength=len(text))
        evidence = Counter({kind: int(rows[fits].sum()) for kind, fits in kinds.items()})
        first = month_first[codes]
        same = np.array_equal(month_first, day_first, equal_nan=True)
        return Clock(first, first if same else day_first[codes], hour[codes], evidence)


def _join_date_and_clock(dates: pa.Array, clocks: pa.Array) -> pa.Array:
    """One column of text from two. A cell that holds a whole time by itself is used alone."""
    # Spreadsheets add midnight to a date, and a day in 1899 or 1900 to a clock time.
    dates = pc.replace_substring_regex(as_text(dates), r"[ T]00:00(:00[.0]*)?$", "")
    clocks = pc.replace_substring_regex(as_text(clocks), r"^1(899|900)\S+ ", "")
    has_clock = pc.match_substring(dates, ":")
    has_date = pc.match_substring_regex(clocks, r"\d[-/.]\d+[-/.]\d")
    usable = pc.if_else(pc.match_substring_regex(clocks, r"\d[:h]\d"), clocks, "")
    joined = pc.binary_join_element_wise(dates, usable, " ")
    return pc.if_else(has_date, clocks, pc.if_else(has_clock, dates, joined))


def _split_clock(text: pa.Array) -> tuple[pa.Array, Floats, Floats]:
    """Each text's date as text, its seconds since midnight, and its offset from UTC in seconds.

    The numbers are NaN where the text has no clock time, or no zone.
    """
    text = pc.replace_substring_regex(text, r"(?i)([\sT]\d{1,2})(\s?[ap]m)$", r"\1:00\2")
    parts = pc.extract_regex(text, _CLOCK).flatten()
    before, clock, second, half, zone, after = (part.fill_null("") for part in parts)
    seconds = _each_distinct(pc.binary_join_element_wise(clock, half, ""), _clock_seconds)
    seconds += np.nan_to_num(_each_distinct(second, coordinates))
    seconds[seconds > 86400] = np.nan
    date = pc.if_else(np.isnan(seconds), text, pc.binary_join_element_wise(before, after, ""))
    return pc.utf8_trim(date, " ,T-_"), seconds, _each_distinct(zone, _offsets_s)


def _each_distinct(text: pa.Array, read: Callable[[pa.Array], Floats]) -> Floats:
    """The same as `read(text)`, but quicker where the texts repeat."""
    coded = pc.dictionary_encode(text)
    return np.asarray(read(coded.dictionary)[np.asarray(coded.indices)])


def _clock_seconds(clocks: pa.Array) -> Floats:
    """Seconds since midnight for clocks such as 18:30, 18h30 or 6:30p, and NaN for any other."""
    clocks = pc.replace_substring(pc.utf8_upper(clocks), "H", ":")
    clocks = pc.replace_substring_regex(clocks, "([AP])", r"\1M")
    clocks = pc.replace_substring_regex(clocks, "^00?(:..PM)", r"12\1")  # %I has no hour 0.
    times = pc.coalesce(*(pc.strptime(clocks, f, "s", error_is_null=True) for f in _CLOCK_FORMATS))
    seconds = coordinates(times.cast(pa.int64())) % 86400
    return np.where(pc.equal(clocks, "24:00"), 86400, seconds)  # strptime has no hour 24.


def _offsets_s(zones: pa.Array) -> Floats:
    """Seconds ahead of UTC for zones such as Z, -05:00 or GMT+3, and NaN for any other."""
    numbers = pc.replace_substring_regex(zones, r"(?i)^(Z|UTC|GMT)$", "+0")
    numbers = pc.replace_substring_regex(numbers, r"(\d)(\d\d)$", r"\1:\2")
    offsets = np.full(len(zones), np.nan)
    for i, number in enumerate(numbers.to_pylist()):
        with suppress(ValueError):
            # The letters are left out, because dateutil takes GMT+3 to be three hours behind.
            offset = parser.parse("00:00" + number.upper().strip("ZUTCGM :")).utcoffset()
            offsets[i] = np.nan if offset is None else offset.total_seconds()
    return offsets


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
    for per_second in (1, 1e3, 1e6, 1e9):
        epoch = (number >= 3.2e8 * per_second) & (number < 4.1e9 * per_second)  # 1980 to 2099
        times[epoch] = (number[epoch] * (1e6 / per_second)).round().astype("datetime64[us]")
        offset_s[epoch] = 0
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


def _hours(times: Times) -> Ints:
    """Each time's hour of the day, or -1 where there is no time."""
    return np.where(np.isnat(times), -1, times.view(np.int64) // 3_600_000_000 % 24).astype(np.int8)


def date_order(evidence: Counter[str]) -> str | None:
    """Choose "month_first" or "day_first" from `Clock.evidence`, or None if it is not settled."""
    months, days = evidence["month_first"], evidence["day_first"]
    if evidence["year_open"]:
        return None
    if not months and not days:
        return None if evidence["either"] else "month_first"
    if max(months, days) < _CLEAR_MAJORITY * min(months, days):
        return None
    return "month_first" if months > days else "day_first"
