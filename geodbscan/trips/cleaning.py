"""Judge raw rows by what the whole input says: its places, its date order, its faults.

1. Add up each table's evidence. Refuse one that seems misread, and decide how to take its times.
2. Reject the rows that are no pickups: the other pings of a trace, and refunds.
3. Find the places, and mark the rows that are far from them all. If those are few, they are stray.
4. Give each row its final time and weight, and apply the user's filters.
5. If rides are wanted, judge those too (see `rides`).

Each step gathers from all the parts before it changes any, so the result does not depend on how the
rows were cut.
"""

from collections import Counter
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

import pandas as pd

from geodbscan._core.arrays import Ints, sum_parts, tally
from geodbscan._core.parts import Parts
from geodbscan._core.sphere import cell_centres, cell_ids
from geodbscan.errors import InputError, Notice, notice
from geodbscan.inputs.vocabulary import end_of_trip
from geodbscan.trips import kept_columns
from geodbscan.trips.evidence import Evidence
from geodbscan.trips.filters import Filters
from geodbscan.trips.non_pickups.copies import check_copies, copy_evidence
from geodbscan.trips.non_pickups.refunds import reject_refunds
from geodbscan.trips.non_pickups.repeated_trips import refuse_repeated_trips
from geodbscan.trips.non_pickups.row_labels import check_labels
from geodbscan.trips.parsing import PartId, RawRows, ReadJob
from geodbscan.trips.positions import misplaced, strays
from geodbscan.trips.read_settings import ReadSettings
from geodbscan.trips.rides.ride_cleaning import (
    RideDecisions,
    decide_rides,
    ride_warnings,
    with_judged_rides,
)
from geodbscan.trips.rows import FAR, FILTERED, KEPT, STRAY, UNREADABLE, ZERO, Rows
from geodbscan.trips.sample_shares import scaled_weights
from geodbscan.trips.times.time_checks import TimeDecision, decide_times, time_evidence
from geodbscan.trips.traces.by_vehicle import keep_pickups, ping_evidence
from geodbscan.trips.weights import Weights, measure_weights, rows_by_weight

#: Bad fixes are rare, so past this share of far trips the file is taken to be spread out.
_MOST_STRAY_SHARE = 0.05
_STEP = "Cleaning"


class _PartSummary(NamedTuple):
    """What one part of a table tells about the whole input."""

    part_id: PartId
    evidence: Evidence
    #: The `kept_columns.type_of` each extra column.
    types: dict[str, str]
    #: The `rows_by_weight` of the kept rows that have an hour, and of those that have none.
    timed_weights: dict[int, int]
    untimed_weights: dict[int, int]


class _PartSpread(NamedTuple):
    """Where the trips of one part of a table lie."""

    table: int
    #: The ids of the cells that have trips, and the records in each.
    cells: tuple[Ints, Ints]
    sample: strays.PositionSample


@dataclass(frozen=True)
class _Decisions:
    """What the whole input has settled, for each part to apply. Lists have an item per table."""

    files: list[str]
    times: list[TimeDecision]
    shares: list[float]
    #: Each part's `Rows.first_row` and `Rows.offset`.
    first_rows: dict[PartId, int]
    offsets: dict[PartId, int]
    keep_far_rows: bool
    filters: Filters
    extra_types: dict[str, str]
    are_zoned: bool


class Cleaned(NamedTuple):
    """The judged rows, the warnings for the user, and how many rows have their time in UTC."""

    rows: Parts[Rows]
    warnings: list[Notice]
    utc_rows: int


def clean(
    raw: Parts[RawRows], jobs: list[ReadJob], reading: ReadSettings, shares: list[float]
) -> Cleaned:
    """Give every raw row its final time and weight, and its reason for rejection if it has one.

    Parameters
    ----------
    raw
        The rows of all the tables, in order.
    jobs, shares
        Each table's job, and its share of all trips from 0 to 1.

    Returns
    -------
    Cleaned
        The same parts as in `raw`, with every row still there.

    Raises
    ------
    InputError
        For a table that seems misread, or lacks what a filter needs.
    """
    summaries = list(raw.each(partial(_summarise, len(jobs) > 1), _STEP))
    by_table: list[Evidence] = [Counter() for _ in jobs]
    first_rows = {}
    offsets = {}
    rows = 0
    for part in summaries:
        first_rows[part.part_id] = by_table[part.part_id.table]["rows"] + 1
        offsets[part.part_id] = rows
        by_table[part.part_id.table].update(part.evidence)
        rows += part.evidence["rows"]
    if not rows:
        raise InputError(f"There are no rows under the header of {jobs[0].table.name}.")
    for job, evidence in zip(jobs, by_table, strict=True):
        if _has_raw_positions(job):
            misplaced.refuse_impossible(job.table.name, job.position, evidence)
    times = decide_times(jobs, by_table, reading.filters)
    warnings = []
    for job, evidence, settled in zip(jobs, by_table, times, strict=True):
        warnings += job.warnings + settled.warnings
        overfull = evidence["overfull"]
        if overfull:
            warnings.append(notice("overfull_rows", file=job.table.name, rows=overfull))

    if jobs[0].trace:
        raw, doubts = keep_pickups(raw, jobs, by_table, times, offsets)
        warnings += doubts
    else:
        is_one_end = all(end_of_trip(job.position.names[0]) for job in jobs)
        warnings += check_labels(by_table, is_one_end) + check_copies(jobs, by_table, reading.found)
        refuse_repeated_trips(raw, jobs)
    if any(job.non_pickup.fare is not None for job in jobs):
        raw = reject_refunds(raw)

    weights = measure_weights(
        (part.timed_weights for part in summaries), (part.untimed_weights for part in summaries)
    )
    raw, keep_far_rows, places = _with_far_rows_marked(raw, jobs, weights)
    decisions = _Decisions(
        files=[job.table.name for job in jobs],
        times=times,
        shares=shares,
        first_rows=first_rows,
        offsets=offsets,
        keep_far_rows=keep_far_rows,
        filters=reading.filters,
        extra_types=kept_columns.settle_types([part.types for part in summaries]),
        are_zoned=bool(jobs[0].position.zones),
    )
    if jobs[0].ride is None:
        finished = raw.mapped(partial(_finish, decisions), _STEP)
    else:
        rides = decide_rides(raw, jobs, times, places)
        judged = raw.mapped(partial(_finish_with_rides, decisions, rides), _STEP)
        warnings += ride_warnings(jobs, judged.each(itemgetter(1), _STEP))
        finished = judged.mapped(itemgetter(0), _STEP)
    return Cleaned(finished, warnings, sum(settled.utc_rows for settled in times))


def _summarise(may_be_copy: bool, raw: RawRows) -> _PartSummary:
    """Gather a part's evidence. `may_be_copy` says that there are other tables to compare with."""
    evidence = raw.evidence + Counter(rows=raw.points.size) + ping_evidence(raw)
    evidence += misplaced.position_evidence(raw.points, raw.rejected)
    evidence += time_evidence(raw.times, (raw.rejected != UNREADABLE) & (raw.rejected != ZERO))
    if may_be_copy:
        evidence += copy_evidence(raw)
    types = {name: kept_columns.type_of(cells, raw.untyped) for name, cells in raw.extra.items()}
    kept = raw.rejected == KEPT
    timed_weights = rows_by_weight(raw.weight[kept & (raw.times.hour >= 0)])
    untimed_weights = rows_by_weight(raw.weight[kept & (raw.times.hour < 0)])
    return _PartSummary(raw.part_id, evidence, types, timed_weights, untimed_weights)


def _spread(weights: Weights, raw: RawRows) -> _PartSpread:
    """Count records and not trips, so that one heavy row with a bad fix makes no place."""
    kept = raw.rejected == KEPT
    points = raw.points.take(kept)
    records = weights.records_of(raw.weight[kept], raw.times.hour[kept])
    cell, ids = pd.factorize(cell_ids(points, strays.CELL_M))
    by_cell = ids, tally(cell, records, len(ids))
    return _PartSpread(raw.part_id.table, by_cell, strays.sample_by_cell(points, records, cell))


def _has_raw_positions(job: ReadJob) -> bool:
    """Whether a table's positions are coordinates that have not been judged before."""
    return not (job.cleaned or job.position.zones)


def _with_far_rows_marked(
    raw: Parts[RawRows], jobs: list[ReadJob], weights: Weights
) -> tuple[Parts[RawRows], bool, strays.Places | None]:
    """The rows with the far ones marked, whether those are to be kept after all, and the places.

    The places are None if there are none, or if neither pickups nor drop-offs are to be judged.
    Raises an InputError for the first table whose trips lie where none can.
    """
    spread = list(raw.each(partial(_spread, weights), _STEP))
    for table, parts in groupby(spread, lambda part: part.table):
        job = jobs[table]
        if _has_raw_positions(job):
            ids, records = sum_parts([part.cells for part in parts])
            centres = cell_centres(ids, strays.CELL_M)
            misplaced.refuse_short_numbers(job.table.name, job.position, centres, records)
            misplaced.refuse_remote(job.table.name, job.position, centres, records)
    if not (_has_raw_positions(jobs[0]) or (jobs[0].ride and not jobs[0].position.zones)):
        return raw, False, None
    ids, records = sum_parts([part.cells for part in spread])
    places = strays.find_places((part.sample for part in spread), ids, records)
    if places is None or not _has_raw_positions(jobs[0]):
        return raw, False, places
    raw = raw.mapped(partial(_mark_far, places), _STEP)
    far_records = sum(raw.each(partial(_far_records, weights), _STEP))
    return raw, far_records > _MOST_STRAY_SHARE * records.sum() or not places.are_firm, places


def _mark_far(places: strays.Places, raw: RawRows) -> RawRows:
    return raw._replace(rejected=strays.mark_far_rows(raw.points, raw.rejected, places))


def _far_records(weights: Weights, raw: RawRows) -> int:
    far = raw.rejected == FAR
    return int(weights.records_of(raw.weight[far], raw.times.hour[far]).sum())


def _finish_with_rides(
    decisions: _Decisions, rides: RideDecisions, raw: RawRows
) -> tuple[Rows, Evidence]:
    return with_judged_rides(rides, raw, _finish(decisions, raw))


def _finish(decisions: _Decisions, raw: RawRows) -> Rows:
    """Apply the decisions and the filters to one part."""
    table = raw.part_id.table
    time, hour = decisions.times[table].apply(raw.times)
    rejected = raw.rejected.copy()
    rejected[rejected == FAR] = KEPT if decisions.keep_far_rows else STRAY
    wanted = raw.wanted & decisions.filters.keep(raw.points, time, hour)
    rejected[(rejected == KEPT) & ~wanted] = FILTERED
    extra = {
        name: kept_columns.convert(cells, decisions.extra_types.get(name))
        for name, cells in raw.extra.items()
    }
    return Rows(
        file=decisions.files[table],
        first_row=decisions.first_rows[raw.part_id],
        offset=decisions.offsets[raw.part_id],
        points=raw.points,
        time=time,
        hour=hour,
        weight=scaled_weights(raw.weight, decisions.shares[table], raw.points, time),
        rejected=rejected,
        extra=extra,
        labels=raw.labels,
        are_zoned=decisions.are_zoned,
    )
