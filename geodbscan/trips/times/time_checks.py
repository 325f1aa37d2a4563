"""Settle how each table's times are written, from the evidence of all its parts."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from geodbscan._core.arrays import Flags, Ints, Times
from geodbscan._core.units import counted
from geodbscan.errors import InputError
from geodbscan.trips.filters import Filters
from geodbscan.trips.parsing import Job
from geodbscan.trips.times.date_order import (
    CLEAR_MAJORITY,
    dates_seen,
    day_month_order,
    turn_back,
    turned_round,
    year_may_be_first,
)
from geodbscan.trips.times.time_cells import NO_TIME, WORD, Clock, hours_of, no_clock

_SAY_FORMAT = 'Say how they are written with --date-format, such as day-first or "%m/%d/%Y".'
#: Starts a key of the evidence that counts the rows in one hour of the day.
_HOUR = "hour "
#: Fewer rows than this can have round times, or miss half of the day, by chance.
_LEAST_ROWS = 20


class TimeVerdict(NamedTuple):
    """How one table's times are to be taken."""

    order: str | None
    #: Whether day and month are to be swapped back on the days up to the 12th.
    turned: bool
    #: Whether numbers such as 2016031006 are epochs, which always have an hour.
    epochs: bool
    has_clock: bool
    #: Whether the rows whose hour may be AM or PM lose their times.
    doubts_words: bool
    #: How many rows have their time in UTC, or in the zone that was asked for.
    utc_rows: int
    warnings: list[str]

    def apply(self, clock: Clock) -> tuple[Times, Ints]:
        """A part's times, and its hours of the day."""
        time, hour = self._chosen(clock)
        if self.doubts_words:
            time = np.where(clock.may_be_pm, NO_TIME, time)
            hour = np.where(clock.may_be_pm, np.int8(-1), hour)
        return time, hour

    def _chosen(self, clock: Clock) -> tuple[Times, Ints]:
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
    by_hour = np.bincount(clock.hour[clock.hour >= 0]).tolist()
    evidence = clock.evidence + Counter({f"{_HOUR}{h}": rows for h, rows in enumerate(by_hour)})
    return evidence + Counter(
        dated=int((placed & dated).sum()),
        clocked=int((placed & (clock.hour >= 0)).sum()),
        # Times that are all midnight are dates, as spreadsheets and pandas store them.
        past_midnight=int(((clock.hour > 0) | _past_midnight(clock.month_first)).sum()),
    )


def rows_by_hour(tally: Counter[str]) -> list[int]:
    """From a table's summed evidence, how many rows it has in each hour of the day."""
    return [tally[f"{_HOUR}{hour}"] for hour in range(24)]


def settle_times(
    jobs: list[Job], counts: list[Counter[str]], filters: Filters
) -> list[TimeVerdict]:
    """A verdict for each table, given its summed evidence and its counts of `rows` and `placed`."""
    pooled: dict[tuple[str, ...], Counter[str]] = {}
    for job, tally in zip(jobs, counts, strict=True):
        pooled.setdefault(tuple(job.table.names), Counter()).update(tally)
    shared = {header: _order(tally) for header, tally in pooled.items()}
    verdicts = []
    for job, tally in zip(jobs, counts, strict=True):
        header = tuple(job.table.names)
        verdicts.append(_settle(job, tally, pooled[header], _order(tally, shared[header]), filters))
    return verdicts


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


def _settle(
    job: Job, tally: Counter[str], pooled: Counter[str], order: str | None, filters: Filters
) -> TimeVerdict:
    """The verdict on one table. `pooled` is the evidence of all the tables with its header.

    Raises an InputError if a filter needs what its times lack.
    """
    file, column = job.table.name, job.columns_used().get("time")
    if epochs := _are_epochs(tally):
        tally = tally.copy()  # They were counted under the other reading.
        tally["utc"] += tally["like_hours"] - tally["real_hours"] * (job.time.reader.offset_s == 0)
        tally["unconverted"] -= tally["real_hours"]
        tally["past_midnight"] = tally["clocked"] = tally["like_hours"]
    turned = _turned(job, tally, order)
    rounded = _rounding_doubt(job, tally) or _rounding_doubt(job, pooled)
    no_dates = rounded or _date_doubt(job, tally, order, turned)
    no_hours = rounded or _word_doubt(job, tally)
    no_hours = no_hours or _half_day_doubt(job, tally) or _half_day_doubt(job, pooled)
    has_clock = bool(tally["past_midnight"]) and not no_hours
    words = _unknown_words(tally) if has_clock else ""
    warnings: list[str] = []
    verdict = TimeVerdict(
        None if no_dates else order, turned == "surely", epochs, has_clock, bool(words),
        tally["utc"], warnings,
    )  # fmt: skip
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
        if doubt and column is not None and not rounded:
            warnings.append(f"{doubt.cause}, so no {what} were used. {doubt.remedy}")
    if rounded:
        warnings.append(f"{rounded.cause}, so no times were used. {rounded.remedy}")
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
    if words:
        warnings.append(f"A few times in {file} have a word that is not known as AM or PM "
                        f"({words}). Those rows count as having no time.")  # fmt: skip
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
    if 2 * tally["short_buddhist"] > max(tally["dated"], tally["clocked"]):
        return _Doubt(
            f"The two-digit years in {file} seem to be Buddhist ones, where 59 stands for 2016",
            "Write the years with four digits, as 2559 or 2016.",
        )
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


def _rounding_doubt(job: Job, tally: Counter[str]) -> _Doubt | None:
    """The doubt about epochs that were cut to a few figures, or None if they were not."""
    rounded = tally["round_epoch"]
    is_usual = rounded >= max(_LEAST_ROWS, 0.9 * tally["epoch"], tally["dated"] / 2)
    if not (is_usual and tally["cut_epoch"]):
        return None
    return _Doubt(
        f"The epoch times in {job.columns_used().get('time')!r} of {job.table.name} were rounded "
        "to a few figures, as when a spreadsheet saves 1.46E+09",
        "Export the original again, with that column as text.",
    )


def _half_day_doubt(job: Job, tally: Counter[str]) -> _Doubt | None:
    """The doubt about a clock that goes from 12 round to 1, or None if it has other hours too."""
    # In UTC, a service that runs only by day can have just these hours.
    if job.cleaned or tally["utc"] or "%H" in (job.time.reader.date_format or ""):
        return None
    hours = {hour for hour, rows in enumerate(rows_by_hour(tally)) if rows}
    goes_round = 12 in hours and hours & {1, 2} and hours <= set(range(1, 13))
    if not goes_round or tally["clocked"] < _LEAST_ROWS:
        return None
    return _Doubt(
        f"The hours in {job.columns_used().get('time')!r} of {job.table.name} all lie from 1 to "
        "12, as on a 12-hour clock that has lost its AM and PM",
        "Export the times again on the 24-hour clock. If they are on it already, say so with a "
        '--date-format that has %H, such as "%Y-%m-%d %H:%M:%S".',
    )


def _word_doubt(job: Job, tally: Counter[str]) -> _Doubt | None:
    """The doubt about hours of which many have an unknown word, or None if few have."""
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
