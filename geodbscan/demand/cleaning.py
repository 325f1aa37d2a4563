"""Judge raw rows by what the whole input says: its places, its date order, its faults."""

from collections import Counter
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from geodbscan._core.parts import Parts
from geodbscan._core.sphere import Points
from geodbscan._core.units import counted
from geodbscan.demand import kept_columns, strays
from geodbscan.demand.filters import Filters
from geodbscan.demand.parsing import Job, RawRows
from geodbscan.demand.rows import FILTERED, KEPT, OUT_OF_RANGE, STRAY, Rows
from geodbscan.demand.time_checks import TimeVerdict, settle_times, time_evidence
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
    times: list[TimeVerdict]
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
    for job, tally in zip(jobs, counts, strict=True):
        _refuse_misread(job, tally)
    times, warnings = settle_times(jobs, counts, filters), []
    for job, tally, settled in zip(jobs, counts, times, strict=True):
        warnings += job.warnings + settled.warnings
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
        times,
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
    counts = Counter(
        rows=len(kept),
        placed=int(placed.sum()),
        swapped=int((implausible & fine_if_swapped).sum()),
        projected=int((placed & ((np.abs(lat) > 360) | (np.abs(lon) > 360))).sum()),
    )
    return _Evidence(
        raw.place,
        counts + raw.faults + time_evidence(raw.clock, placed),
        strays.witnesses(raw.points.take(kept)),
        {name: kept_columns.type_of(cells, raw.untyped) for name, cells in raw.extra.items()},
    )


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


def _mark_far(places: strays.Places, raw: RawRows) -> RawRows:
    return raw._replace(rejected=strays.mark_far_rows(raw.points, raw.rejected, places))


def _strays(raw: RawRows) -> int:
    """How many of a part's rows are marked as stray."""
    return int((raw.rejected == STRAY).sum())


def _finish(verdict: _Verdict, raw: RawRows) -> Rows:
    """Apply the verdict and the filters to one part."""
    time, hour = verdict.times[raw.place[0]].apply(raw.clock)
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
