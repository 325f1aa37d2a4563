"""Settle how each table's times are written, from the evidence of all its parts."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from geodbscan._core.arrays import Flags, Ints, Times
from geodbscan._core.units import counted
from geodbscan.demand.filters import Filters
from geodbscan.demand.parsing import Job
from geodbscan.demand.times import NO_TIME, Clock, date_order, no_clock
from geodbscan.errors import InputError


class TimeVerdict(NamedTuple):
    """How one table's times are to be taken."""

    order: str | None
    has_clock: bool
    warnings: list[str]

    def apply(self, clock: Clock) -> tuple[Times, Ints]:
        """A part's times, and its hours of the day."""
        rows = len(clock.hour)
        time = getattr(clock, self.order) if self.order else np.broadcast_to(NO_TIME, rows)
        return time, clock.hour if self.has_clock else no_clock(rows).hour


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
    return [
        TimeVerdict(order, bool(tally["past_midnight"]), _check_times(job, tally, order, filters))
        for job, tally, order in zip(jobs, counts, _date_orders(jobs, counts), strict=True)
    ]


def _past_midnight(times: Times) -> Flags:
    """Which times are known and are not exactly midnight."""
    return np.asarray((times.view(np.int64) % 86_400_000_000 != 0) & ~np.isnat(times))


def _date_orders(jobs: list[Job], counts: list[Counter[str]]) -> list[str | None]:
    """Each table's order of day and month, or None. Those with one header settle it together."""
    pooled: dict[tuple[str, ...], Counter[str]] = {}
    for job, tally in zip(jobs, counts, strict=True):
        pooled.setdefault(tuple(job.table.names), Counter()).update(tally)
    return [
        date_order(tally) or date_order(pooled[tuple(job.table.names)])
        for job, tally in zip(jobs, counts, strict=True)
    ]


def _check_times(job: Job, tally: Counter[str], order: str | None, filters: Filters) -> list[str]:
    """Return warnings about a table's times, or raise an InputError if a filter lacks them."""
    file, column = job.table.name, job.columns_used().get("time")
    unclear = (
        f"Day and month cannot be told apart in the dates of {file}"
        if order is None
        else f"No dates could be read from {column!r} in {file}"
    )
    remedy = 'Say how they are written with --date-format, such as day-first or "%m/%d/%Y".'
    undated = order is None or not tally["dated"]
    if not tally["rows"]:
        return []
    if column is None and (filters.need_dates or filters.hours):
        raise InputError(f"A time filter needs times, and {file} has no column that clearly holds "
                         "them. Name it with --time.")  # fmt: skip
    if undated and filters.need_dates:
        raise InputError(f"{unclear}, and the filter needs them. {remedy}")
    if filters.hours and not (tally["clocked"] and tally["past_midnight"]):
        raise InputError(f"--hours needs clock times, and {column!r} in {file} has none. Name "
                         "another column with --time, or give --date-format.")  # fmt: skip
    if column is None or job.cleaned:
        return []
    if undated:
        return [f"{unclear}, so its dates were not used. {remedy}"]
    if (missing := tally["placed"] - tally["dated"]) > 0:
        fate = "They count as filtered" if filters.need_dates or filters.hours else "They are kept"
        return [f"{file} has {counted(missing, 'row')} with no readable time. {fate}."]
    return []
