"""Settle the order of day, month and year from all the dates that an input holds."""

from collections import Counter
from datetime import date
from itertools import pairwise
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from geodbscan._core.arrays import Flags, Ints, Times

#: A few typos do not make a file ambiguous: one side wins with this many times the other's rows.
CLEAR_MAJORITY = 20
#: A day taken for a year puts neighbouring days a year apart, so a shorter period shows nothing.
_YEAR_DAYS = 300
#: Ten years of dates still span three times as long when their days are taken for years.
_CLEARLY_LONGER = 2.5
#: A date that is turned round moves by about a month or more. Longer gaps count as this many days,
#: so that a stray date weighs no more than a turned one.
_LONGEST_GAP = 28
#: One reading fits the calendar clearly better when it leaves this many fewer days empty.
_CLEARLY_FEWER = 20
_KEY = "date "


class Seen(NamedTuple):
    """One date of the input under each order, as days since 1970, or 0 where it is no date."""

    month_first: int
    day_first: int
    year_first: int
    #: Whether it was text such as 25/03/2016, which does not show its own order.
    bare: int


def count_dates(readings: list[Times], bare: Flags, rows: Ints) -> Counter[str]:
    """Evidence of how many rows have each `Seen`. `readings` holds its three dates."""
    packed = bare.astype(np.int64)
    for times in readings:  # Sixteen bits hold the days up to the year 2149.
        days = times.view(np.int64) // 86_400_000_000
        packed = packed << 16 | np.where(np.isnat(times), 0, days)
    codes, distinct = pd.factorize(packed)
    counts = np.bincount(codes, rows, len(distinct))
    return Counter({f"{_KEY}{key}": int(n) for key, n in zip(distinct, counts, strict=True)})


def count_plain_dates(times: Times) -> Counter[str]:
    """The same as `count_dates`, but quicker, for times that have only one reading."""
    rows = np.bincount(times[~np.isnat(times)].view(np.int64) // 86_400_000_000)
    found = np.flatnonzero(rows)
    days = found.astype("datetime64[D]").astype("datetime64[us]")
    none = np.full_like(days, "NaT")
    return count_dates([days, days, none], np.zeros(len(days), bool), rows[found])


def dates_seen(evidence: Counter[str]) -> dict[Seen, int]:
    """The dates that `count_dates` noted, each with its rows."""
    keys = {int(key[len(_KEY) :]): rows for key, rows in evidence.items() if key.startswith(_KEY)}
    return {
        Seen(key >> 32 & 0xFFFF, key >> 16 & 0xFFFF, key & 0xFFFF, key >> 48): rows
        for key, rows in keys.items()
    }


def day_month_order(seen: dict[Seen, int]) -> str | None:
    """Choose "month_first" or "day_first", or None if the dates do not settle it."""
    months = sum(rows for one, rows in seen.items() if one.month_first and not one.day_first)
    days = sum(rows for one, rows in seen.items() if one.day_first and not one.month_first)
    if not months and not days:
        return None if any(one.month_first != one.day_first for one in seen) else "month_first"
    if max(months, days) < CLEAR_MAJORITY * min(months, days):
        return None
    return "month_first" if months > days else "day_first"


def year_may_be_first(seen: dict[Seen, int]) -> bool:
    """Whether dates such as 16/03/10 fit as well with the year first as with it last."""
    bare = {one: rows for one, rows in seen.items() if one.bare}
    fits = sum(rows for one, rows in bare.items() if one.year_first)
    if not fits:
        return False
    for order in ("month_first", "day_first"):
        read = {one: rows for one, rows in bare.items() if getattr(one, order)}
        both = {one: rows for one, rows in read.items() if one.year_first}
        only_last = sum(read.values()) - sum(both.values())
        if CLEAR_MAJORITY * (fits - sum(both.values())) > sum(read.values()):
            continue  # This order fails on dates that the year-first one reads.
        first, last = _span_days(both, "year_first"), _span_days(both, order)
        if first > max(_YEAR_DAYS, _CLEARLY_LONGER * last):
            return False
        if last <= max(_YEAR_DAYS, _CLEARLY_LONGER * first) and CLEAR_MAJORITY * only_last > fits:
            return False
    return True


def turned_round(seen: dict[Seen, int], order: str) -> Literal["no", "maybe", "surely"]:
    """Whether a spreadsheet swapped day and month wherever it could: on days up to the 12th.

    One sign is that those dates alone are written in another form. The other is that swapping
    them back closes gaps in the calendar. It takes both to be sure.
    """
    dated = [(getattr(one, order), one.bare, n) for one, n in seen.items() if getattr(one, order)]
    movable = [(day, bare, n) for day, bare, n in dated if _swapped(day) != day]
    late = [(bare, n) for day, bare, n in dated if _as_date(day).day > 12]
    if not movable or not late:
        return "no"
    days = {day for day, _, _ in dated}
    as_written, swapped = _empty_days(days), _empty_days({_swapped(day) for day in days})
    closed = as_written - swapped
    if all(bare for bare, _ in late) and not any(bare for _, bare, _ in movable):
        return (
            "surely" if closed >= _CLEARLY_FEWER else "maybe" if closed > -_CLEARLY_FEWER else "no"
        )
    # By itself the calendar must be plain: chance or a few wrong clocks can close a gap or two.
    common = CLEAR_MAJORITY * sum(n for _, _, n in movable) > sum(n for _, n in late)
    return "maybe" if common and closed > 2 * _LONGEST_GAP + 3 * swapped else "no"


def turn_back(times: Times) -> Times:
    """The times with day and month swapped, wherever the day is the 12th or earlier."""
    days = times.astype("datetime64[D]")
    codes, distinct = pd.factorize(np.where(np.isnat(days), 0, days.view(np.int64)))
    shifts = np.array([_swapped(day) - day for day in distinct.tolist()], "timedelta64[D]")
    return np.asarray(times + shifts[codes])


def _as_date(day: int) -> date:
    return date.fromordinal(date(1970, 1, 1).toordinal() + day)


def _swapped(day: int) -> int:
    """A day since 1970 with its day and month swapped, or the same day if they cannot be."""
    old = _as_date(day)
    return day if old.day > 12 else day + (date(old.year, old.day, old.month) - old).days


def _empty_days(days: set[int]) -> int:
    """How many days lie in the gaps between these."""
    return sum(min(later - day - 1, _LONGEST_GAP) for day, later in pairwise(sorted(days)))


def _span_days(seen: dict[Seen, int], order: str) -> float:
    """The length of the period under one order, without the few rows at either end."""
    if not seen:
        return 0
    days, end = [getattr(one, order) for one in seen], 1 / CLEAR_MAJORITY
    ends = np.quantile(days, [end, 1 - end], weights=list(seen.values()), method="inverted_cdf")
    return float(ends[1] - ends[0])
