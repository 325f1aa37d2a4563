"""Settle how each table's times are written, from the evidence of all its parts."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from geodbscan._core.arrays import Flags, Ints, Times
from geodbscan._core.units import counted
from geodbscan.demand.date_order import (
    CLEAR_MAJORITY,
    dates_seen,
    day_month_order,
    turn_back,
    turned_round,
    year_may_be_first,
)
from geodbscan.demand.filters import Filters
from geodbscan.demand.parsing import Job
from geodbscan.demand.times import NO_TIME, WORD, Clock, hours_of, no_clock
from geodbscan.errors import InputError

_SAY_FORMAT = 'Say how they are written with --date-format, such as day-first or "%m/%d/%Y".'


class TimeVerdict(NamedTuple):
    """How one table's times are to be taken."""

    order: str | None
    #: Whether day and month are to be swapped back on the days up to the 12th.
    turned: bool
    #: Whether numbers such as 2016031006 are epochs, which always have an hour.
    epochs: bool
    has_clock: bool
    #: How many rows have their time in UTC, or in the zone that was asked for.
    utc_rows: int
    warnings: list[str]

    def apply(self, clock: Clock) -> tuple[Times, Ints]:
        """A part's times, and its hours of the day."""
        rows, hour = len(clock.hour), clock.hour
        if self.order is None:
            return np.broadcast_to(NO_TIME, rows), hour if self.has_clock else no_clock(rows).hour
        time = getattr(clock, self.order)
        if time is not clock.month_first:  # The other reading can have another hour.
            timed = ~np.isnat(time) & ((hour >= 0) | self.epochs)
            hour = np.where(timed, hours_of(time), hour)
        if self.turned:
            time = turn_back(time)
        if not self.has_clock:
            return time.astype("datetime64[D]").astype(time.dtype), no_clock(rows).hour
        return time, hour


class _Doubt(NamedTuple):
    """Why dates or hours cannot be used, and what the user can do about it."""

    cause: str
    remedy: str


def time_evidence(clock: Clock, placed: Flags) -> Counter[str]:
    """What one part says about its times. `placed` are its rows that have a position."""
    dated = ~(np.isnat(clock.month_first) & np.isnat(clock.day_first))
    return clock.evidence + Counter(
        dated=int((placed & dated).sum()),
        clocked=int((placed & (clock.hour >= 0)).sum()),
        # Times that are all midnight are dates, as spreadsheets and pandas store them.
        past_midnight=int(((clock.hour > 0) | _past_midnight(clock.month_first)).sum()),
    )


def settle_times(
    jobs: list[Job], counts: list[Counter[str]], filters: Filters
) -> list[TimeVerdict]:
    """A verdict for each table, given its summed evidence and its counts of `rows` and `placed`."""
    pooled: dict[tuple[str, ...], Counter[str]] = {}
    for job, tally in zip(jobs, counts, strict=True):
        pooled.setdefault(tuple(job.table.names), Counter()).update(tally)
    shared = {header: _order(tally) for header, tally in pooled.items()}
    return [
        _settle(job, tally, _order(tally, shared[tuple(job.table.names)]), filters)
        for job, tally in zip(jobs, counts, strict=True)
    ]


def _past_midnight(times: Times) -> Flags:
    """Which times are known and are not exactly midnight."""
    return np.asarray((times.view(np.int64) % 86_400_000_000 != 0) & ~np.isnat(times))


def _are_epochs(tally: Counter[str]) -> bool:
    """Whether numbers such as 2016031006 are epochs, of which one in a hundred fits a calendar."""
    if 2 * tally["real_hours"] >= tally["like_hours"]:
        return False
    # A few such numbers must not choose the order for a column of dates such as 03/04/2016.
    return tally["like_hours"] > sum(n for one, n in dates_seen(tally).items() if one.bare)


def _order(tally: Counter[str], shared: str | None = None) -> str | None:
    """The reading of `Clock` to use, "year_first" if the year may come first, or None.

    `shared` is the order of all the tables with this header, which settles what one leaves open.
    """
    if _are_epochs(tally):
        return "day_first"
    seen = dates_seen(tally)
    if year_may_be_first(seen):
        return shared or "year_first"
    return day_month_order(seen) or shared


def _settle(job: Job, tally: Counter[str], order: str | None, filters: Filters) -> TimeVerdict:
    """The verdict on one table. Raises an InputError if a filter needs what its times lack."""
    file, column = job.table.name, job.columns_used().get("time")
    if epochs := _are_epochs(tally):
        tally = tally.copy()  # They were counted under the other reading.
        tally["utc"] += tally["like_hours"] - tally["real_hours"] * (job.time.reader.offset_s == 0)
        tally["unconverted"] -= tally["real_hours"]
        tally["past_midnight"] = tally["clocked"] = tally["like_hours"]
    turned = _turned(job, tally, order)
    no_dates, no_hours = _date_doubt(job, tally, order, turned), _hour_doubt(job, tally)
    has_clock = bool(tally["past_midnight"]) and not no_hours
    warnings: list[str] = []
    verdict = TimeVerdict(
        None if no_dates else order, turned == "surely", epochs, has_clock, tally["utc"], warnings
    )
    if not tally["rows"]:
        return verdict
    if column is None and (filters.need_dates or filters.hours):
        raise InputError(f"A time filter needs times, and {file} has no column that clearly holds "
                         "them. Name it with --time.")  # fmt: skip
    for doubt, needed, what in (
        (no_dates, filters.need_dates, "dates"),
        (no_hours, filters.hours, "hours"),
    ):
        if doubt and needed:
            raise InputError(f"{doubt.cause}, and the filter needs {what}. {doubt.remedy}")
        if doubt and column is not None:
            warnings.append(f"{doubt.cause}, so no {what} were used. {doubt.remedy}")
    if filters.hours and not (tally["clocked"] and has_clock):
        raise InputError(f"--hours needs clock times, and {column!r} in {file} has none. Name "
                         "another column with --time, or give --date-format.")  # fmt: skip
    if job.cleaned:
        return verdict._replace(warnings=[])
    if verdict.turned:
        warnings.append(
            f"A spreadsheet had swapped day and month in the dates of {file} that fall on the 1st "
            "to the 12th, and left the others as text. They were swapped back."
        )
    if has_clock and (words := _unknown_words(tally)):
        warnings.append(f"A few times in {file} have a word that is not known as AM or PM "
                        f"({words}). They were read as 24-hour times.")  # fmt: skip
    if not no_dates and (missing := tally["placed"] - tally["dated"]) > 0:
        fate = "They count as filtered" if filters.need_dates or filters.hours else "They are kept"
        fate = "They count as unreadable" if job.trace else fate
        warnings.append(f"{file} has {counted(missing, 'row')} with no readable time. {fate}.")
    warnings += _zone_warnings(job, tally, dated=not no_dates)
    return verdict


def _turned(job: Job, tally: Counter[str], order: str | None) -> str:
    """What `turned_round` says, as far as it can be acted on."""
    if job.cleaned or order is None or order == "year_first":
        return "no"
    seen = dates_seen(tally)
    turned = turned_round(seen, order)
    if turned == "surely" and tally["converted"]:  # The change of zone has moved their days.
        return "maybe"
    one_form = len({one.bare for one in seen if getattr(one, order)}) == 1
    return "no" if one_form and job.time.reader.date_format else turned


def _date_doubt(job: Job, tally: Counter[str], order: str | None, turned: str) -> _Doubt | None:
    """Why a table's dates cannot be used, or None if they can."""
    file, column = job.table.name, job.columns_used().get("time")
    if order == "year_first":
        return _Doubt(
            f"The dates of {file} have two-digit years, which may come first or last",
            "Say which with --date-format: year-first, day-first or month-first.",
        )
    if order is None:
        return _Doubt(f"Day and month cannot be told apart in the dates of {file}", _SAY_FORMAT)
    if turned == "maybe":
        return _Doubt(
            f"A spreadsheet seems to have swapped day and month in some dates of {file}",
            "Export the original again, with that column as text. If the dates are right, write "
            "them all in one form and name it with --date-format.",
        )
    if tally["dated"]:
        return None
    if 2 * tally["clock_only"] > tally["clocked"]:
        return _Doubt(
            f"{column!r} in {file} has only clock times",
            "If another column holds the dates, give --time both names, with a comma between.",
        )
    return _Doubt(f"No dates could be read from {column!r} in {file}", _SAY_FORMAT)


def _hour_doubt(job: Job, tally: Counter[str]) -> _Doubt | None:
    """Why a table's hours cannot be used, or None if they can."""
    words = _unknown_words(tally)
    if not words or CLEAR_MAJORITY * _rows_with_words(tally) < tally["clocked"]:
        return None
    return _Doubt(
        f"The times in {job.table.name} have a word that may mean AM or PM but is not known "
        f"({words})",
        "Replace it with AM or PM, or write the times on the 24-hour clock.",
    )


def _rows_with_words(tally: Counter[str]) -> int:
    return sum(rows for key, rows in tally.items() if key.startswith(WORD))


def _unknown_words(tally: Counter[str]) -> str:
    """Up to three unknown words beside the clocks, or none if those clocks run past 12."""
    if CLEAR_MAJORITY * tally["word_24h"] >= _rows_with_words(tally):
        return ""
    words = sorted(key.removeprefix(WORD) for key in tally if key.startswith(WORD))
    return ", ".join(repr(word[:20]) for word in words[:3])


def _zone_warnings(job: Job, tally: Counter[str], dated: bool) -> list[str]:
    """Say so if --timezone was given and could not be applied to every time."""
    file = job.table.name
    if not job.time.reader.timezone:
        return []
    if tally["unconverted"] > 0 and (dated or tally["converted"]):
        some = f"{counted(tally['unconverted'], 'row')} of " * bool(tally["converted"])
        return [
            f"The times in {some}{file} were used as written. --timezone cannot apply: they have "
            "no offset from UTC, or no clock time. If they are in UTC, put UTC in the column's "
            "name."
        ]
    if dated:
        return []
    if tally["converted"]:
        return [f"Summer time may put the hours in {file} out by one. --timezone cannot apply "
                "exactly without dates."]  # fmt: skip
    return [f"There are no usable dates and times in {file}. --timezone cannot apply."]
