"""Judge raw rows by what the whole input says: its places, its date order, its faults."""

from collections import Counter
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from geodbscan._core.arrays import Flags, Times
from geodbscan._core.parts import Parts
from geodbscan._core.sphere import Points
from geodbscan._core.units import counted
from geodbscan.demand import kept_columns, strays
from geodbscan.demand.filters import Filters
from geodbscan.demand.parsing import Job, RawRows
from geodbscan.demand.rows import FILTERED, KEPT, OUT_OF_RANGE, STRAY, Rows
from geodbscan.demand.times import NO_TIME, date_order, no_clock
from geodbscan.errors import InputError

#: Bad fixes are rare, so past this share of far rows the file is taken to be spread out.
MOST_STRAYS = 0.05
_STEP = "Cleaning"


class _Evidence(NamedTuple):
    """What one part of a table tells about the whole input."""

    place: tuple[int, int]
    counts: Counter[str]
    witnesses: Points
    types: dict[str, str]


@dataclass(frozen=True)
class _Verdict:
    """What the whole input has settled, for each part to apply. Lists have an item per table."""

    files: list[str]
    orders: list[str | None]
    has_clock: list[bool]
    starts: dict[tuple[int, int], tuple[int, int]]  # each part's first row, and its offset
    spread_out: bool
    filters: Filters
    kept_types: dict[str, str]


class Cleaned(NamedTuple):
    """The judged rows, the warnings for the user, and how many rows have their time in UTC."""

    rows: Parts[Rows]
    warnings: list[str]
    utc_rows: int


def clean(raw: Parts[RawRows], jobs: list[Job], filters: Filters) -> Cleaned:
    """Give every raw row its final time and its reason for rejection, if it has one.

    Evidence is gathered from all parts first, so the result does not depend on how the rows were
    cut. Raises an InputError for a file that seems misread or lacks what a filter needs.
    """
    evidence = list(raw.each(_gather, _STEP))
    counts: list[Counter[str]] = [Counter() for _ in jobs]
    starts, rows = {}, 0
    for part in evidence:
        starts[part.place] = counts[part.place[0]]["rows"] + 1, rows
        counts[part.place[0]].update(part.counts)
        rows += part.counts["rows"]
    if not rows:
        raise InputError(f"There are no rows under the header of {jobs[0].table.name}.")
    orders = _date_orders(jobs, counts)
    warnings = []
    for job, tally, order in zip(jobs, counts, orders, strict=True):
        _refuse_misread(job, tally)
        warnings += job.warnings + _check_times(job, tally, order, filters)
        if tally["overfull"]:
            warnings.append(
                f"{job.table.name} has {counted(tally['overfull'], 'row')} with more cells than "
                "its header. They were read from the left; any that looked shifted are unreadable."
            )
    spread_out = False
    if not jobs[0].cleaned:
        places = strays.find_places(part.witnesses for part in evidence)
        raw = raw.mapped(partial(_mark_far, places), _STEP)
        spread_out = sum(raw.each(_strays, _STEP)) > MOST_STRAYS * rows
        if strays.has_mirror_image(places):
            warnings.append(
                "One place in the data is another with latitude and longitude swapped. Both were "
                "kept. If only one is real, correct the file or choose it with --area."
            )
    verdict = _Verdict(
        [job.table.name for job in jobs],
        orders,
        [bool(tally["past_midnight"]) for tally in counts],
        starts,
        spread_out,
        filters,
        kept_columns.settle_types([part.types for part in evidence]),
    )
    rows_cleaned = raw.mapped(partial(_finish, verdict), _STEP)
    return Cleaned(rows_cleaned, warnings, sum(tally["utc"] for tally in counts))


def _gather(raw: RawRows) -> _Evidence:
    """Count a part's faults and kinds of time, and sample its positions."""
    kept = raw.rejected == KEPT
    placed = kept | (raw.rejected == OUT_OF_RANGE)
    lat, lon = raw.points
    implausible = placed & (~kept | (lat < strays.SOUTHERN_LIMIT))
    fine_if_swapped = (np.abs(lat) <= 180) & (lon <= 90) & (lon >= strays.SOUTHERN_LIMIT)
    dated = ~(np.isnat(raw.clock.month_first) & np.isnat(raw.clock.day_first))
    counts = Counter(
        rows=len(kept),
        placed=int(placed.sum()),
        swapped=int((implausible & fine_if_swapped).sum()),
        projected=int((placed & ((np.abs(lat) > 360) | (np.abs(lon) > 360))).sum()),
        dated=int((placed & dated).sum()),
        clocked=int((placed & (raw.clock.hour >= 0)).sum()),
        # Times that are all midnight are dates, as spreadsheets and pandas store them.
        past_midnight=int(((raw.clock.hour > 0) | _past_midnight(raw.clock.month_first)).sum()),
    )
    return _Evidence(
        raw.place,
        counts + raw.faults + raw.clock.evidence,
        strays.witnesses(raw.points.take(kept)),
        {name: kept_columns.type_of(cells, raw.untyped) for name, cells in raw.extra.items()},
    )


def _past_midnight(times: Times) -> Flags:
    """Which times are known and are not exactly midnight."""
    return np.asarray((times.view(np.int64) % 86_400_000_000 != 0) & ~np.isnat(times))


def _refuse_misread(job: Job, tally: Counter[str]) -> None:
    """Raise an InputError if a table has no positions, or most seem swapped or in other units."""
    file, used = job.table.name, job.columns_used()
    lat, lon = used["lat"], used["lon"]
    if job.cleaned:
        return
    if tally["rows"] and not tally["placed"]:
        raise InputError(
            f"{file} has no usable rows: every position in {lat!r} and {lon!r} is blank, 0,0 or "
            "unreadable. Name other columns with --lat and --lon, or leave the file out."
        )
    if tally["in_degrees"] > tally["placed"] / 2:
        raise InputError(
            f"The positions in {file} look like degrees already, but its coordinate system is a "
            "projected one. Leave out --crs, or correct the file's own. If they have thousands "
            "separators, save them without."
        )
    if tally["swapped"] > tally["placed"] / 2:
        remedy = (
            "Write its points with longitude first."
            if job.position.lat == job.position.lon
            else f'Swap them with --lat "{lon}" --lon "{lat}".'
        )
        raise InputError(
            f"Latitude and longitude look swapped in {file}: most rows are out of range or in "
            f"Antarctica, and would not be otherwise. {remedy}"
        )
    if tally["projected"] > tally["placed"] / 2:
        raise InputError(
            f"The positions in {file} are too large for degrees, so they look projected. Name "
            "their coordinate system with --crs, such as --crs EPSG:2263. If they are degrees that "
            "lost their decimal mark, export the file again."
        )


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


def _mark_far(places: strays.Places, raw: RawRows) -> RawRows:
    return raw._replace(rejected=strays.mark_far_rows(raw.points, raw.rejected, places))


def _strays(raw: RawRows) -> int:
    """How many of a part's rows are marked as stray."""
    return int((raw.rejected == STRAY).sum())


def _finish(verdict: _Verdict, raw: RawRows) -> Rows:
    """Apply the verdict and the filters to one part."""
    order = verdict.orders[raw.place[0]]
    time = getattr(raw.clock, order) if order else np.broadcast_to(NO_TIME, raw.points.size)
    hour = raw.clock.hour if verdict.has_clock[raw.place[0]] else no_clock(raw.points.size).hour
    rejected = raw.rejected.copy()
    if verdict.spread_out:
        rejected[rejected == STRAY] = KEPT
    wanted = raw.wanted & verdict.filters.keep(raw.points, time, hour)
    rejected[(rejected == KEPT) & ~wanted] = FILTERED
    extra = {n: kept_columns.convert(c, verdict.kept_types.get(n)) for n, c in raw.extra.items()}
    return Rows(
        verdict.files[raw.place[0]], *verdict.starts[raw.place], raw.points, time,
        hour, raw.weight, rejected, extra, raw.labels,
    )  # fmt: skip
