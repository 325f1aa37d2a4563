"""Settle the order of day, month and year from all the dates that an input holds.

Each date is read month first, day first and year first, and the rows with each combination of the
three are counted. Those counts answer three questions:

- Does the day or the month come first? A date such as 25/03 has only one reading, and so is a vote.
- May a two-digit year come first? Under the wrong order the days are taken for years, so the right
  order is the one under which the dates span a much shorter period.
- Has a spreadsheet swapped day and month wherever it could? That scatters the first twelve days of
  a month over the year, so swapping them back closes gaps in the calendar.

A day is a number of days since 1970 throughout.
"""

from collections import Counter
from datetime import date, timedelta
from itertools import pairwise
from typing import Literal, NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from geodbscan._core.arrays import Flags, Ints, Times
from geodbscan.trips.evidence import Evidence, rows_by_item
from geodbscan.trips.times.durations import DAY_US

#: A few typos do not make a file ambiguous: one side wins with this many times the other's rows.
CLEAR_MAJORITY = 20
#: A day taken for a year puts neighbouring days a year apart, so a shorter period shows nothing.
_YEAR_DAYS = 300
#: Ten years of dates still span three times as long when their days are taken for years.
_CLEARLY_LONGER = 2.5
#: A swap of day and month moves a date by about a month or more. Longer gaps count as this many
#: days, so that a stray date weighs no more than a swapped one.
_LONGEST_GAP_DAYS = 28
#: One reading fits the calendar clearly better when it leaves this many fewer days empty.
_CLEARLY_FEWER_DAYS = 20
#: So many bits hold the days up to the year 2149.
_DAY_BITS = 16

Certainty: TypeAlias = Literal["no", "maybe", "surely"]


class DateReadings(NamedTuple):
    """One date of the input under each order.

    Attributes
    ----------
    month_first, day_first, year_first
        Days since 1970, or 0 where that order gives no date.
    bare
        Whether it was text such as 25/03/2016, which does not show its own order.
    """

    month_first: int
    day_first: int
    year_first: int
    bare: bool


#: How many rows have each date.
DateCounts: TypeAlias = dict[DateReadings, int]


def count_dates(readings: list[Times], bare: Flags, rows: Ints) -> Evidence:
    """Count the rows that have each date.

    Parameters
    ----------
    readings
        Some cells' times in microseconds: month first, day first and year first. NaT is no date.
    bare, rows
        For each cell, `DateReadings.bare` and how many rows have it.

    Returns
    -------
    Evidence
        The rows under each key ("date", `DateReadings`).
    """
    days = [np.where(np.isnat(times), 0, times.view(np.int64) // DAY_US) for times in readings]
    key = bare.astype(np.int64)  # One number is much quicker to group by than four.
    for day in days:
        key = key << _DAY_BITS | day
    codes, distinct = pd.factorize(key)
    example = np.empty(len(distinct), np.intp)
    example[codes] = np.arange(len(codes))
    dates = map(DateReadings, *(column[example].tolist() for column in (*days, bare)))
    counts = np.bincount(codes, rows, len(distinct))
    return Counter({("date", day): int(count) for day, count in zip(dates, counts, strict=True)})


def count_plain_dates(times: Times) -> Evidence:
    """The same as `count_dates`, but eight times quicker, for rows that have only one reading."""
    rows = np.bincount(times[~np.isnat(times)].view(np.int64) // DAY_US)
    days = np.flatnonzero(rows).tolist()
    return Counter({("date", DateReadings(day, day, 0, False)): int(rows[day]) for day in days})


def dates_seen(evidence: Evidence) -> DateCounts:
    """The dates that `count_dates` noted, each with its rows."""
    return rows_by_item(evidence, "date")


def day_month_order(seen: DateCounts) -> str | None:
    """Choose "month_first" or "day_first", or None if the dates do not settle it."""
    month_votes = sum(rows for day, rows in seen.items() if day.month_first and not day.day_first)
    day_votes = sum(rows for day, rows in seen.items() if day.day_first and not day.month_first)
    if not month_votes and not day_votes:
        order_matters = any(day.month_first != day.day_first for day in seen)
        return None if order_matters else "month_first"
    if max(month_votes, day_votes) < CLEAR_MAJORITY * min(month_votes, day_votes):
        return None
    return "month_first" if month_votes > day_votes else "day_first"


def year_may_be_first(seen: DateCounts) -> bool:
    """Whether dates such as 16/03/10 fit as well with the year first as with it last."""
    bare = {day: rows for day, rows in seen.items() if day.bare}
    year_first_rows = sum(rows for day, rows in bare.items() if day.year_first)
    if not year_first_rows:
        return False
    for order in ("month_first", "day_first"):
        year_last = {day: rows for day, rows in bare.items() if getattr(day, order)}
        either_way = {day: rows for day, rows in year_last.items() if day.year_first}
        only_first_rows = year_first_rows - sum(either_way.values())
        only_last_rows = sum(year_last.values()) - sum(either_way.values())
        if CLEAR_MAJORITY * only_first_rows > sum(year_last.values()):
            continue  # This order fails on many dates that the year-first one reads.
        span_if_first = _span_days(either_way, "year_first")
        span_if_last = _span_days(either_way, order)
        if _is_clearly_longer(span_if_first, span_if_last):
            return False
        many_need_year_last = CLEAR_MAJORITY * only_last_rows > year_first_rows
        if many_need_year_last and not _is_clearly_longer(span_if_last, span_if_first):
            return False
    return True


def swapped_by_spreadsheet(seen: DateCounts, order: str) -> Certainty:
    """Whether a spreadsheet swapped day and month wherever it could: on days up to the 12th.

    One sign is that those dates alone are written in another form. The other is that swapping
    them back closes gaps in the calendar.

    Parameters
    ----------
    seen, order
        A table's dates, and whether they are read "month_first" or "day_first".

    Returns
    -------
    Certainty
        "surely" needs both signs. One of them gives "maybe" at most.
    """
    day_of = {dates: getattr(dates, order) for dates in seen if getattr(dates, order)}
    swappable = [dates for dates, day in day_of.items() if _swapped(day) != day]
    past_twelfth = [dates for dates, day in day_of.items() if _as_date(day).day > 12]
    if not swappable or not past_twelfth:
        return "no"
    days = set(day_of.values())
    empty_if_swapped = _empty_days({_swapped(day) for day in days})
    days_closed = _empty_days(days) - empty_if_swapped
    if all(dates.bare for dates in past_twelfth) and not any(dates.bare for dates in swappable):
        if days_closed >= _CLEARLY_FEWER_DAYS:
            return "surely"
        return "maybe" if days_closed > -_CLEARLY_FEWER_DAYS else "no"
    # Chance or a few wrong clocks can close a gap or two. So if the calendar is the only sign,
    # the swap must close more than that, and over three times the empty days that it leaves.
    closes_most = days_closed > 2 * _LONGEST_GAP_DAYS + 3 * empty_if_swapped
    swappable_rows = sum(seen[dates] for dates in swappable)
    are_common = CLEAR_MAJORITY * swappable_rows > sum(seen[dates] for dates in past_twelfth)
    return "maybe" if are_common and closes_most else "no"


def swap_day_and_month(times: Times) -> Times:
    """The times with day and month swapped, wherever the day is the 12th or earlier."""
    days = times.astype("datetime64[D]")
    codes, distinct = pd.factorize(np.where(np.isnat(days), 0, days.view(np.int64)))
    shifts = np.array([_swapped(day) - day for day in distinct.tolist()], "timedelta64[D]")
    return np.asarray(times + shifts[codes])


def _as_date(day: int) -> date:
    return date(1970, 1, 1) + timedelta(days=day)


def _swapped(day: int) -> int:
    """A day with its day and month swapped, or the same day if they cannot be."""
    old = _as_date(day)
    return day if old.day > 12 else day + (date(old.year, old.day, old.month) - old).days


def _empty_days(days: set[int]) -> int:
    """How many days lie in the gaps between these."""
    return sum(min(later - day - 1, _LONGEST_GAP_DAYS) for day, later in pairwise(sorted(days)))


def _is_clearly_longer(span_days: float, other_days: float) -> bool:
    return span_days > max(_YEAR_DAYS, _CLEARLY_LONGER * other_days)


def _span_days(seen: DateCounts, order: str) -> float:
    """The length of the period under one order, without the few rows at either end."""
    if not seen:
        return 0
    days = [getattr(dates, order) for dates in seen]
    shares = [1 / CLEAR_MAJORITY, 1 - 1 / CLEAR_MAJORITY]
    first, last = np.quantile(days, shares, weights=list(seen.values()), method="inverted_cdf")
    return float(last - first)
