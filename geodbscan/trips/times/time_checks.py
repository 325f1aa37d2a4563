"""Decide how each table's times are to be taken, from the evidence of all its parts.

1. The order of day and month comes from the table's own dates (see `date_order`). If they leave
   it open, it comes from the dates of all the tables that have the same header.
2. `time_doubts` looks for reasons not to trust the dates, or the hours.
3. What is in doubt is dropped with a warning, or refused if a filter needs it.
"""

from collections import Counter, defaultdict
from typing import NamedTuple

import numpy as np

from geodbscan._core.arrays import Flags, Ints, Times
from geodbscan.errors import InputError, Notice, notice
from geodbscan.notices import full_text
from geodbscan.trips.evidence import Evidence
from geodbscan.trips.filters import Filters
from geodbscan.trips.parsing import ReadJob
from geodbscan.trips.times.date_order import (
    Certainty,
    dates_seen,
    day_month_order,
    swap_day_and_month,
    swapped_by_spreadsheet,
    year_may_be_first,
)
from geodbscan.trips.times.durations import DAY_US
from geodbscan.trips.times.raw_times import NO_TIME, RawTimes, hours_of, no_times
from geodbscan.trips.times.time_doubts import (
    date_doubt,
    half_day_doubt,
    rounding_doubt,
    unknown_words,
    word_doubt,
)


class TimeDecision(NamedTuple):
    """How one table's times are to be taken.

    Attributes
    ----------
    order
        The reading of `RawTimes` to use, "month_first" or "day_first". None drops the dates.
    swap_back
        Whether day and month are to be swapped on the days up to the 12th.
    are_epochs
        Whether numbers such as 2016031006 are epochs, which always have an hour.
    has_clock
        Whether the hours are used.
    drop_may_be_pm
        Whether the rows whose hour may be AM or PM lose their times.
    utc_rows
        How many rows have their time in UTC, or in the zone of --timezone.
    """

    order: str | None
    swap_back: bool
    are_epochs: bool
    has_clock: bool
    drop_may_be_pm: bool
    utc_rows: int
    warnings: list[Notice]

    def apply(self, raw: RawTimes) -> tuple[Times, Ints]:
        """A part's final times (NaT with no date) and its hours of the day (-1 with none)."""
        blank = no_times(len(raw.hour))
        time = blank.month_first
        hour = raw.hour
        if self.order is not None:
            time = getattr(raw, self.order)
            if time is not raw.month_first:  # The other reading can have another hour.
                has_hour = ~np.isnat(time) & ((hour >= 0) | self.are_epochs)
                hour = np.where(has_hour, hours_of(time), hour)
            if self.swap_back:
                time = swap_day_and_month(time)
            if not self.has_clock:
                time = time.astype("datetime64[D]").astype(time.dtype)
        if not self.has_clock:
            hour = blank.hour
        if self.drop_may_be_pm:
            time = np.where(raw.may_be_pm, NO_TIME, time)
            hour = np.where(raw.may_be_pm, np.int8(-1), hour)
        return time, hour


def time_evidence(raw: RawTimes, placed: Flags) -> Evidence:
    """Count a part's rows by their hour and form of time. `placed` are those with a position."""
    dated = ~(np.isnat(raw.month_first) & np.isnat(raw.day_first))
    by_hour = np.bincount(raw.hour[raw.hour >= 0]).tolist()
    evidence = raw.evidence + Counter({("hour", hour): rows for hour, rows in enumerate(by_hour)})
    # Times that are all midnight are dates, as spreadsheets and pandas store them.
    past_midnight = (raw.month_first.view(np.int64) % DAY_US != 0) & ~np.isnat(raw.month_first)
    return evidence + Counter(
        dated=int((placed & dated).sum()),
        clocked=int((placed & (raw.hour >= 0)).sum()),
        past_midnight=int(((raw.hour > 0) | past_midnight).sum()),
    )


def decide_times(
    jobs: list[ReadJob], by_table: list[Evidence], filters: Filters
) -> list[TimeDecision]:
    """Decide how to take the times of every table.

    Parameters
    ----------
    jobs, by_table
        Each table's job, and the summed evidence of its parts.
    filters
        They say whether dates or hours are needed.

    Returns
    -------
    list of TimeDecision
        One for each job.

    Raises
    ------
    InputError
        If a filter needs dates or hours that a table lacks, or that are in doubt.
    """
    by_header: dict[tuple[str, ...], Evidence] = defaultdict(Counter)
    for job, evidence in zip(jobs, by_table, strict=True):
        by_header[job.header].update(evidence)
    header_order = {header: _order(evidence) for header, evidence in by_header.items()}
    decisions = []
    for job, evidence in zip(jobs, by_table, strict=True):
        order = _order(evidence, header_order[job.header])
        decisions.append(_decide(job, evidence, by_header[job.header], order, filters))
    return decisions


def _are_epochs(evidence: Evidence) -> bool:
    """Whether numbers such as 2016031006 are epochs, of which one in a hundred fits a calendar."""
    if 2 * evidence["real_hours"] >= evidence["like_hours"]:
        return False
    # A few such numbers must not choose the order for a column of dates such as 03/04/2016.
    bare_rows = sum(rows for dates, rows in dates_seen(evidence).items() if dates.bare)
    return evidence["like_hours"] > bare_rows


def _recounted_as_epochs(job: ReadJob, evidence: Evidence) -> Evidence:
    """Correct the evidence, in which numbers such as 2016031006 count as dates with hours."""
    evidence = evidence.copy()
    evidence["utc"] += evidence["like_hours"]
    if job.time.reader.offset_s == 0:  # The column is named for UTC, so these were counted already.
        evidence["utc"] -= evidence["real_hours"]
    evidence["unconverted"] -= evidence["real_hours"]
    evidence["past_midnight"] = evidence["clocked"] = evidence["like_hours"]
    return evidence


def _order(evidence: Evidence, header_order: str | None = None) -> str | None:
    """The reading of `RawTimes` to use, "year_first" if the year may come first, or None.

    `header_order` is that of all the tables with this header. It settles what one leaves open.
    """
    if _are_epochs(evidence):
        return "day_first"  # That reading holds the epochs.
    seen = dates_seen(evidence)
    if year_may_be_first(seen):
        return header_order or "year_first"
    return day_month_order(seen) or header_order


def _decide(
    job: ReadJob, evidence: Evidence, pooled: Evidence, order: str | None, filters: Filters
) -> TimeDecision:
    """The decision on one table. `pooled` is the evidence of all the tables with its header."""
    file = job.table.name
    column = job.time_name
    are_epochs = _are_epochs(evidence)
    if are_epochs:
        evidence = _recounted_as_epochs(job, evidence)
    swapped = _swapped(job, evidence, order)
    rounded = rounding_doubt(evidence) or rounding_doubt(pooled)
    no_dates = rounded or date_doubt(evidence, order, swapped)
    no_hours = rounded or word_doubt(evidence)
    no_hours = no_hours or half_day_doubt(job, evidence) or half_day_doubt(job, pooled)
    has_clock = bool(evidence["past_midnight"]) and not no_hours
    words = unknown_words(evidence) if has_clock else ""
    warnings: list[Notice] = []
    decision = TimeDecision(
        order=None if no_dates else order,
        swap_back=swapped == "surely",
        are_epochs=are_epochs,
        has_clock=has_clock,
        drop_may_be_pm=bool(words),
        utc_rows=evidence["utc"],
        warnings=warnings,
    )
    if not evidence["rows"]:
        return decision

    if column is None and filters.need_times:
        raise InputError(
            f"A time filter needs times, and {file} has no column that clearly holds "
            "them. Name it with --time."
        )

    def about(doubt: str, what: str, **more: bool) -> Notice:
        values = {"file": file, "column": column, "words": unknown_words(evidence), **more}
        return notice("times_in_doubt", doubt=doubt, what=what, **values)

    for doubt, is_needed, what in (
        (no_dates, filters.need_dates, "dates"),
        (no_hours, filters.hours, "hours"),
    ):
        if doubt and is_needed:
            raise InputError(full_text(about(doubt, what, is_needed=True)))
        if doubt and column is not None and not rounded:
            warnings.append(about(doubt, what))
    if rounded:
        warnings.append(about(rounded, "times"))
    if filters.hours and not (evidence["clocked"] and has_clock):
        raise InputError(
            f"--hours needs clock times, and {column!r} in {file} has none. Name "
            "another column with --time, or give --date-format."
        )
    if job.cleaned:  # The user was warned when the table was first read.
        return decision._replace(warnings=[])

    if decision.swap_back:
        warnings.append(notice("dates_swapped_back", file=file))
    if words:
        warnings.append(notice("some_unknown_am_or_pm", file=file, words=words))
    missing = evidence["placed"] - evidence["dated"]
    if not no_dates and missing > 0:
        reason = "filtered" if filters.need_times else None
        reason = "unreadable" if job.trace else reason
        warnings.append(notice("rows_without_time", file=file, rows=missing, rejected_as=reason))
    warnings += _zone_warnings(job, evidence, dated=not no_dates)
    return decision


def _swapped(job: ReadJob, evidence: Evidence, order: str | None) -> Certainty:
    """What `swapped_by_spreadsheet` says, as far as it can be acted on."""
    if job.cleaned or order is None or order == "year_first":
        return "no"
    seen = dates_seen(evidence)
    swapped = swapped_by_spreadsheet(seen, order)
    # A change of zone has moved some times to another day, so swapping back would be wrong.
    if swapped == "surely" and evidence["converted"]:
        return "maybe"
    # A user who names the one form that all the dates have vouches for them.
    have_one_form = len({dates.bare for dates in seen if getattr(dates, order)}) == 1
    return "no" if have_one_form and job.time.reader.date_format else swapped


def _zone_warnings(job: ReadJob, evidence: Evidence, dated: bool) -> list[Notice]:
    """Say so if --timezone was given and could not be applied to every time."""
    file = job.table.name
    if not job.time.reader.timezone:
        return []
    if evidence["unconverted"] > 0 and (dated or evidence["converted"]):
        rows = evidence["unconverted"] if evidence["converted"] else None
        return [notice("times_have_no_zone", file=file, rows=rows)]
    if dated:
        return []
    if evidence["converted"]:
        return [notice("summer_time_unknown", file=file)]
    return [notice("no_times_to_convert", file=file)]
