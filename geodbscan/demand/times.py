"""Read pickup times. Clock time is used as written, unless it has a zone and one is asked for."""

from collections import Counter
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from geodbscan._core.arrays import Flags, Floats, Ints, Times
from geodbscan.demand.dates import YEARS, order_of, read_date
from geodbscan.inputs.cells import as_text, coordinates, is_text, plain_numbers

NO_TIME = np.datetime64("NaT", "us")
_SECOND = np.timedelta64(1_000_000, "us")
_CLOCK = (
    r"(?i)^(?P<date>|.*?[^\d:])(?P<hour>\d{1,2})[:h](?P<minute>\d\d)"
    r"(?::(?P<second>\d\d(?:[.,]\d+)?))?[\s\x{A0}\x{202F}]*(?P<half>[ap]\.?[\s\x{A0}]?m\.?)?\s*"
    r"(?P<utc>Z|UTC|GMT)?\s*(?:(?P<zone_hour>[-+]\d\d?):?(?P<zone_minute>\d\d)?)?"
    r"(?:\s*[A-Z]{3,5}\b)?(?P<rest>(?:[\s,].*)?)$"
)


class Clock(NamedTuple):
    """Times under both orders of day and month, which only the whole file can decide between."""

    month_first: Times
    day_first: Times
    hour: Ints  # -1 where there is none
    #: How many rows are "utc", need "month_first" or "day_first", or read as "either".
    evidence: Counter[str]


def no_clock(rows: int) -> Clock:
    none = np.broadcast_to(NO_TIME, rows)
    return Clock(none, none, np.broadcast_to(np.int8(-1), rows), Counter())


@dataclass(frozen=True)
class TimeReader:
    date_format: str | None = None
    timezone: str | None = None

    def read(self, columns: list[pa.Array]) -> Clock:
        """`columns` is one column of times, or one of dates and one of clock times."""
        cells = columns[0]
        if len(columns) == 2:
            dates = pc.replace_substring_regex(as_text(cells), r"[ T]00:00(:00[.0]*)?$", "")
            clocks = pc.replace_substring_regex(as_text(columns[1]), r"^1(899|900)\S+ ", "")
            has_clock = pc.match_substring(dates, ":")
            has_date = pc.match_substring_regex(clocks, r"\d[-/.]\d+[-/.]\d")
            usable = pc.if_else(pc.match_substring_regex(clocks, r"\d[:h]\d"), clocks, "")
            joined = pc.binary_join_element_wise(dates, usable, " ")
            cells = pc.if_else(has_date, clocks, pc.if_else(has_clock, dates, joined))
        if pa.types.is_timestamp(cells.type):
            return self._typed(cells)
        if is_text(cells) and not self.date_format and _all_have_clocks(cells):
            try:
                return self._typed(pc.cast(cells, pa.timestamp("us")))
            except pa.ArrowInvalid:
                pass
        if pa.types.is_floating(cells.type):
            cells = pc.cast(pa.array(coordinates(cells), from_pandas=True), pa.string())
        try:
            coded = pc.dictionary_encode(as_text(cells))
        except pa.ArrowNotImplementedError:
            return no_clock(len(cells))
        return self._text(coded.dictionary, np.asarray(coded.indices))

    def _typed(self, cells: pa.Array) -> Clock:
        zone = cells.type.tz
        times = np.asarray(cells.to_numpy(zero_copy_only=False), "datetime64[us]")
        if zone:
            times = _to_zone(times, self.timezone or zone)
        times = _plausible(times)
        utc = int((~np.isnat(times)).sum()) if zone in ("UTC", "+00:00", "Etc/UTC") else 0
        return Clock(times, times, _hours(times), Counter(utc=utc))

    def _text(self, text: pa.Array, codes: Ints) -> Clock:
        """Read each distinct text once. `codes` says which of them each row has."""
        parts = _clock_parts(text)
        order = order_of(self.date_format) if self.date_format else None
        coded = pc.dictionary_encode(parts.date)
        dates = [read_date(date, order) for date in coded.dictionary.to_pylist()]
        at = np.asarray(coded.indices)
        offset_s, has_clock = parts.offset_s, ~np.isnan(parts.second)
        since_midnight = np.nan_to_num(parts.second * 1e6).round().astype("timedelta64[us]")
        readings = [
            np.array([date[i] for date in dates], "datetime64[us]")[at] + since_midnight
            for i in (0, 1)
        ]
        for times, zones_s, clocked in (_from_numbers(parts.number), self._formatted(text)):
            use = ~np.isnat(times)
            readings = [np.where(use, times, reading) for reading in readings]
            offset_s, has_clock = (
                np.where(use, zones_s, offset_s),
                np.where(use, clocked, has_clock),
            )
        hour = np.nan_to_num(parts.second // 3600 % 24, nan=-1).astype(np.int8)
        if self.timezone and (zoned := ~np.isnan(offset_s)).any():
            for reading in readings:
                in_utc = reading[zoned] - offset_s[zoned].astype(np.int64) * _SECOND
                reading[zoned] = _to_zone(in_utc, self.timezone)
        month_first, day_first = readings
        any_reading = np.where(np.isnat(month_first), day_first, month_first)
        hour = np.where(has_clock & ~np.isnat(any_reading), _hours(any_reading), hour)
        by_month, by_day = ~np.isnat(month_first), ~np.isnat(day_first)
        kinds = {
            "utc": offset_s == 0,
            "month_first": by_month & ~by_day,
            "day_first": by_day & ~by_month,
            "either": by_month & by_day & (month_first != day_first),
            "year_open": np.array([date[2] for date in dates], bool)[at],
        }
        rows = np.bincount(codes, minlength=len(text))
        evidence = Counter({kind: int(rows[fits].sum()) for kind, fits in kinds.items()})
        first = month_first[codes]
        same = np.array_equal(month_first, day_first, equal_nan=True)
        return Clock(first, first if same else day_first[codes], hour[codes], evidence)

    def _formatted(self, text: pa.Array) -> tuple[Times, Floats, Any]:
        none = np.full(len(text), np.nan)
        pattern = self.date_format or ""
        if "%" not in pattern or "%z" in pattern.lower():  # The general reading handles zones.
            return np.full(len(text), NO_TIME), none, False
        times = pd.to_datetime(text.to_pandas(), format=pattern, errors="coerce")
        return (
            _plausible(times.to_numpy("datetime64[us]")),
            none,
            "%H" in pattern or "%I" in pattern,
        )


class _ClockParts(NamedTuple):
    date: pa.Array
    second: Floats  # since midnight
    offset_s: Floats  # from UTC
    number: Floats  # where the whole text is one


def _clock_parts(text: pa.Array) -> _ClockParts:
    number = plain_numbers(pc.replace_substring(text, ",", "."))
    text = pc.if_else(np.isnan(number) | ((number > 1e7) & (number < 1e8)), text, "")
    text = pc.replace_substring_regex(text, r"(?i)([\sT]\d{1,2})(\s?[ap]m)$", r"\1:00\2")
    found = pc.extract_regex(text, _CLOCK)
    part = {n: f.fill_null("") for n, f in zip(found.type.names, found.flatten(), strict=True)}

    def value(name: str) -> Floats:
        digits = pc.replace_substring(part[name], ",", ".")
        return coordinates(pc.if_else(pc.equal(digits, ""), None, digits))

    def starts(name: str, prefix: str) -> Flags:
        return np.array(pc.starts_with(pc.utf8_lower(part[name]), prefix), bool)

    hour, minute, second = value("hour"), value("minute"), np.nan_to_num(value("second"))
    morning, afternoon = starts("half", "a"), starts("half", "p")
    hour = np.where((morning | afternoon) & (hour <= 12), hour % 12 + 12 * afternoon, hour)
    since_midnight = hour * 3600 + minute * 60 + second
    sound = (since_midnight <= 86400) & (minute < 60) & (second < 61)
    zone_minutes = np.nan_to_num(value("zone_minute")) * np.where(starts("zone_hour", "-"), -1, 1)
    offset_s = value("zone_hour") * 3600 + zone_minutes * 60
    offset_s[np.isnan(offset_s) & np.array(pc.not_equal(part["utc"], ""), bool)] = 0
    around = pc.binary_join_element_wise(part["date"], part["rest"], "")
    date = pc.utf8_trim(pc.if_else(sound, around, text), " ,T-_")
    return _ClockParts(date, np.where(sound, since_midnight, np.nan), offset_s, number)


def _from_numbers(number: Floats) -> tuple[Times, Floats, Any]:
    """Epoch counts, 20160310060000 and spreadsheet day numbers, told apart by their size."""
    times, offset_s = np.full(len(number), NO_TIME), np.full(len(number), np.nan)
    for per_second in (1, 1e3, 1e6, 1e9):
        epoch = (number >= 3.2e8 * per_second) & (number < 4.1e9 * per_second)
        times[epoch] = (number[epoch] * (1e6 / per_second)).round().astype("datetime64[us]")
        offset_s[epoch] = 0
    for scale, pattern in ((1e8, "%Y%m%d%H%M"), (1e10, "%Y%m%d%H%M%S")):
        if (compact := (number >= YEARS[0] * scale) & (number < YEARS.stop * scale)).any():
            digits = number[compact].astype(np.int64).astype(str)
            times[compact] = pd.to_datetime(digits, format=pattern, errors="coerce")
    # Whole numbers of this size are as likely to be seconds since midnight.
    serial = (number > 30_000) & (number < 70_000)
    if (number[serial] % 1).any():
        seconds = (number[serial] * 86400).round().astype(np.int64)
        times[serial] = np.datetime64("1899-12-30") + seconds * _SECOND
    return times, offset_s, True


def _all_have_clocks(cells: pa.Array) -> bool:
    return bool((pc.min(pc.binary_length(cells)).as_py() or 0) > len("2016-03-10"))


def _to_zone(utc: Times, zone: str) -> Times:
    local = pd.DatetimeIndex(_plausible(utc), tz="UTC").tz_convert(zone).tz_localize(None)
    return np.asarray(local, "datetime64[us]")


def _plausible(times: Times) -> Times:
    first, stop = (np.datetime64(str(year), "us") for year in (YEARS.start, YEARS.stop))
    return np.where((times >= first) & (times < stop), times, NO_TIME)


def _hours(times: Times) -> Ints:
    return np.where(np.isnat(times), -1, times.view(np.int64) // 3_600_000_000 % 24).astype(np.int8)


def date_order(evidence: Counter[str]) -> str | None:
    """ "month_first" or "day_first", or None where a file's dates do not settle it."""
    months, days = evidence["month_first"], evidence["day_first"]
    if evidence["year_open"]:
        return None
    if not months and not days:
        return None if evidence["either"] else "month_first"
    # A few typos do not make a file ambiguous. A real mix of both orders does.
    if max(months, days) < 20 * min(months, days):
        return None
    return "month_first" if months > days else "day_first"
