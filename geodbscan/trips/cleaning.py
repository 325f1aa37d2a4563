"""Judge raw rows by what the whole input says: its places, its date order, its faults."""

from collections import Counter
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from typing import NamedTuple

import pandas as pd

from geodbscan._core.arrays import Ints, sum_parts, tally
from geodbscan._core.parts import Parts
from geodbscan._core.sphere import cell_centres, cell_ids
from geodbscan._core.units import counted
from geodbscan.errors import InputError
from geodbscan.inputs.vocabulary import end_of_trip
from geodbscan.trips import kept_columns
from geodbscan.trips.filters import Filters
from geodbscan.trips.non_pickups.copies import check_copies, copy_evidence
from geodbscan.trips.non_pickups.refunds import reject_refunds
from geodbscan.trips.non_pickups.repeated_trips import refuse_repeated_trips
from geodbscan.trips.non_pickups.row_labels import check_labels
from geodbscan.trips.parsing import Job, RawRows
from geodbscan.trips.positions import misplaced, strays
from geodbscan.trips.read_settings import ReadSettings
from geodbscan.trips.rows import FAR, FILTERED, KEPT, STRAY, UNREADABLE, ZERO, Rows
from geodbscan.trips.sample_shares import scaled_weights
from geodbscan.trips.times.time_checks import TimeDecision, decide_times, time_evidence
from geodbscan.trips.traces.by_vehicle import keep_pickups, ping_evidence
from geodbscan.trips.weights import Weights, measure_weights, rows_by_weight

#: Bad fixes are rare, so past this share of far trips the file is taken to be spread out.
MOST_STRAYS = 0.05
_STEP = "Cleaning"


class _Evidence(NamedTuple):
    """What one part of a table tells about the whole input."""

    place: tuple[int, int]
    counts: Counter[str]
    types: dict[str, str]
    #: The `rows_by_weight` of the placed rows that have an hour, and of those that have none.
    weights: tuple[dict[int, int], dict[int, int]]


class _Spread(NamedTuple):
    """Where the trips of one part of a table lie."""

    table: int
    #: The cells that have trips, and how many.
    cells: tuple[Ints, Ints]
    witnesses: strays.PositionSample


@dataclass(frozen=True)
class _Verdict:
    """What the whole input has settled, for each part to apply. Lists have an item per table."""

    files: list[str]
    times: list[TimeDecision]
    starts: dict[tuple[int, int], tuple[int, int]]  # each part's first row, and its offset
    spread_out: bool
    filters: Filters
    kept_types: dict[str, str]
    shares: list[float]
    are_zoned: bool


class Cleaned(NamedTuple):
    """The judged rows, the warnings for the user, and how many rows have their time in UTC."""

    rows: Parts[Rows]
    warnings: list[str]
    utc_rows: int


def clean(
    raw: Parts[RawRows], jobs: list[Job], reading: ReadSettings, shares: list[float]
) -> Cleaned:
    """Give every raw row its final time and its reason for rejection, if it has one.

    Evidence is gathered from all parts first, so the result does not depend on how the rows were
    cut. `shares` are the tables' shares of all trips.

    Raises an InputError for a file that seems misread or lacks what a filter needs.
    """
    evidence = list(raw.each(partial(_gather, len(jobs) > 1), _STEP))
    counts: list[Counter[str]] = [Counter() for _ in jobs]
    starts, rows = {}, 0
    for part in evidence:
        starts[part.place] = counts[part.place[0]]["rows"] + 1, rows
        counts[part.place[0]].update(part.counts)
        rows += part.counts["rows"]
    if not rows:
        raise InputError(f"There are no rows under the header of {jobs[0].table.name}.")
    for job, own in zip(jobs, counts, strict=True):
        if _has_raw_positions(job):
            misplaced.refuse_impossible(job.table.name, job.position, own)
    times, warnings = decide_times(jobs, counts, reading.filters), []
    for job, own, settled in zip(jobs, counts, times, strict=True):
        warnings += job.warnings + settled.warnings
        if own["overfull"]:
            warnings.append(
                f"{job.table.name} has {counted(own['overfull'], 'row')} with more cells than "
                "its header. They were read from the left; any that looked shifted are unreadable."
            )
    if jobs[0].trace:
        offsets = {place: offset for place, (_, offset) in starts.items()}
        raw, doubts = keep_pickups(raw, jobs, counts, times, offsets)
        warnings += doubts
    else:
        is_one_end = all(end_of_trip(job.position.names[0]) for job in jobs)
        warnings += check_labels(counts, is_one_end) + check_copies(jobs, counts, reading.found)
        refuse_repeated_trips(raw, jobs)
    if any(job.non_pickup.fare is not None for job in jobs):
        raw = reject_refunds(raw)
    timed, untimed = zip(*(part.weights for part in evidence), strict=True)
    raw, spread_out = _with_far_rows(raw, jobs, measure_weights(timed, untimed))
    verdict = _Verdict(
        [job.table.name for job in jobs],
        times,
        starts,
        spread_out,
        reading.filters,
        kept_columns.settle_types([part.types for part in evidence]),
        shares,
        bool(jobs[0].position.zones),
    )
    rows_cleaned = raw.mapped(partial(_finish, verdict), _STEP)
    return Cleaned(rows_cleaned, warnings, sum(settled.utc_rows for settled in times))


def _gather(may_be_copy: bool, raw: RawRows) -> _Evidence:
    """Count a part's faults and kinds of time, and sum its rows if another table may have them."""
    counts = Counter(rows=raw.points.size) + raw.faults + ping_evidence(raw)
    counts += misplaced.position_evidence(raw.points, raw.rejected)
    counts += time_evidence(raw.clock, (raw.rejected != UNREADABLE) & (raw.rejected != ZERO))
    counts += copy_evidence(raw) if may_be_copy else Counter()
    types = {name: kept_columns.type_of(cells, raw.untyped) for name, cells in raw.extra.items()}
    kept, timed = raw.rejected == KEPT, raw.clock.hour >= 0
    weights = rows_by_weight(raw.weight[kept & timed]), rows_by_weight(raw.weight[kept & ~timed])
    return _Evidence(raw.place, counts, types, weights)


def _spread(weights: Weights, raw: RawRows) -> _Spread:
    """Places are judged by their records, so that one heavy row with a bad fix makes none."""
    kept = raw.rejected == KEPT
    points = raw.points.take(kept)
    trips = weights.records_of(raw.weight[kept], raw.clock.hour[kept])
    cell, cells = pd.factorize(cell_ids(points, strays.CELL_M))
    by_cell = cells, tally(cell, trips, len(cells))
    return _Spread(raw.place[0], by_cell, strays.sample_by_cell(points, trips, cell))


def _has_raw_positions(job: Job) -> bool:
    return not (job.cleaned or job.position.zones)


def _with_far_rows(
    raw: Parts[RawRows], jobs: list[Job], weights: Weights
) -> tuple[Parts[RawRows], bool]:
    """The rows with the far ones marked, and whether those are too many to be strays.

    Raises an InputError for the first table whose trips lie where none can.
    """
    spread = list(raw.each(partial(_spread, weights), _STEP))
    for number, parts in groupby(spread, lambda part: part.table):
        if _has_raw_positions(job := jobs[number]):
            ids, trips = sum_parts([part.cells for part in parts])
            centres = cell_centres(ids, strays.CELL_M)
            misplaced.refuse_short_numbers(job.table.name, job.position, centres, trips)
            misplaced.refuse_remote(job.table.name, job.position, centres, trips)
    cells, trips = sum_parts([part.cells for part in spread])
    seen = (part.witnesses for part in spread)
    if not (_has_raw_positions(jobs[0]) and (places := strays.find_places(seen, cells, trips))):
        return raw, False
    raw = raw.mapped(partial(_mark_far, places), _STEP)
    far_records = sum(raw.each(partial(_far_records, weights), _STEP))
    return raw, far_records > MOST_STRAYS * trips.sum() or not places.are_firm


def _mark_far(places: strays.Places, raw: RawRows) -> RawRows:
    return raw._replace(rejected=strays.mark_far_rows(raw.points, raw.rejected, places))


def _far_records(weights: Weights, raw: RawRows) -> int:
    far = raw.rejected == FAR
    return int(weights.records_of(raw.weight[far], raw.clock.hour[far]).sum())


def _finish(verdict: _Verdict, raw: RawRows) -> Rows:
    """Apply the verdict and the filters to one part."""
    time, hour = verdict.times[raw.place[0]].apply(raw.clock)
    rejected = raw.rejected.copy()
    rejected[rejected == FAR] = KEPT if verdict.spread_out else STRAY
    wanted = raw.wanted & verdict.filters.keep(raw.points, time, hour)
    rejected[(rejected == KEPT) & ~wanted] = FILTERED
    extra = {n: kept_columns.convert(c, verdict.kept_types.get(n)) for n, c in raw.extra.items()}
    weight = scaled_weights(raw.weight, verdict.shares[raw.place[0]], raw.points, time)
    return Rows(
        verdict.files[raw.place[0]], *verdict.starts[raw.place], raw.points, time,
        hour, weight, rejected, extra, raw.labels, verdict.are_zoned,
    )  # fmt: skip
