"""Tell GPS traces from pickups by a table's first rows, and choose the columns of traces.

The first rows are put in order of vehicle and time. They *follow tracks* if a vehicle's rows come
every few minutes and lead away from one another: the eighth row after any one is mostly farther
from it than the next row is. One cab's pickups are scattered, so for them either is as likely.

A table is read as traces if the user says so, or if it has a flag such as "occupied" and looks like
pings. One that follows tracks and has no flag is refused, since its pickups cannot be found.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from geodbscan._core.arrays import Flags, Ints, run_starts
from geodbscan._core.sphere import Points, distance_m
from geodbscan.errors import InputError
from geodbscan.inputs import cells
from geodbscan.inputs.columns import named_column
from geodbscan.inputs.geography.crs import to_degrees
from geodbscan.inputs.sources import reading
from geodbscan.inputs.table import SAMPLE_ROWS, Batch
from geodbscan.inputs.vocabulary import meaning, plain
from geodbscan.trips.non_pickups.non_pickup_columns import NonPickupColumns
from geodbscan.trips.parsing import ReadJob
from geodbscan.trips.times.raw_times import NO_MOMENT
from geodbscan.trips.times.time_cells import TimeReader
from geodbscan.trips.traces.trace_columns import (
    OCCUPIED,
    VACANT,
    OccupancyFlag,
    TraceColumns,
    TraceSettings,
    flag_by_name,
    vehicle_by_name,
    vehicle_hashes,
)

#: The rows to look at. They hold a dozen pings of each cab of a large city, in order of time.
_FIRST_ROWS = 150_000
#: Vehicles and times come early in a row, and each further column or file costs time.
_FIRST_COLUMNS = 8
_FIRST_TABLES = 20
#: The rows to sort into tracks. A few dozen tracks show as much as thousands.
_JUDGED_ROWS = 20_000
#: Fleets report at least every five minutes, and no cab takes a new fare that often.
_PING_MS = 300_000
#: A step shorter than this may be a standing cab's GPS noise.
_MOVED_M = 20
#: On a track, the row `_LATER_ROWS` on is farther off than the next one nine times in ten. Among
#: pickups it is so half the time, and over `_LEAST_STEPS` chance does not reach `_ONWARD_SHARE`.
_LATER_ROWS = 8
_ONWARD_SHARE = 0.75
_LEAST_STEPS = 60
#: Cabs are vacant, and taken, for more than this share of the time. A pickup is never vacant.
_LEAST_STATE_SHARE = 0.1


class _FirstRows(NamedTuple):
    """The first rows with a position and a time, of some tables that have the same columns."""

    points: Points
    moment: Ints
    #: The number of each row's table.
    table: Ints
    #: By column, the hashes of the other cells. Any of these columns may be the vehicle's.
    others: dict[int, Ints]
    #: What the flag says, if there is one.
    state: Ints
    #: Whether the tables have no more rows than these.
    is_whole: bool


class _Tracks(NamedTuple):
    """Rows in order of vehicle and time, one for each moment."""

    vehicle: Ints
    moment: Ints
    points: Points


def with_traces(jobs: list[ReadJob], tracing: TraceSettings) -> list[ReadJob]:
    """Find out whether the tables are GPS traces. This may read their first rows.

    Returns
    -------
    list of ReadJob
        With `trace` set in all of them if they are traces, and otherwise as they were.

    Raises
    ------
    InputError
        If only some are traces, or if their pickups cannot be found without more options.
    """
    if tracing.all_pickups:
        return jobs
    by_header: dict[tuple[str, ...], list[ReadJob]] = {}
    for job in jobs:
        if not job.cleaned:
            by_header.setdefault(job.header, []).append(job)
    columns = {header: _choose_columns(alike, tracing) for header, alike in by_header.items()}
    traces = [job for job in jobs if columns.get(job.header)]
    others = [job for job in jobs if not columns.get(job.header)]
    if traces and others:
        raise InputError(
            f"{traces[0].table.name} holds GPS pings and {others[0].table.name} does not. "
            "Plan from each kind by itself."
        )
    if not traces:
        return jobs
    return [_as_traces(job, columns[job.header]) for job in traces]


def _as_traces(job: ReadJob, columns: TraceColumns | None) -> ReadJob:
    if not job.time.columns:
        raise InputError(
            f"Pings are put in order of time, and {job.table.name} has no column that clearly "
            "holds times. Name it with --time."
        )
    if job.weight is not None:
        raise InputError("Each pickup in GPS traces is one trip. Leave out --weight.")
    return replace(job, trace=columns, non_pickup=NonPickupColumns())


def _choose_columns(jobs: list[ReadJob], tracing: TraceSettings) -> TraceColumns | None:
    """The columns of traces in tables with one header, or None if they hold pickups."""
    first = jobs[0]
    names = first.table.names
    file = first.table.name
    is_asked = tracing.flag is not None or tracing.vehicle is not None
    says_pickup = any("pickup" in meaning(name).kinds for name in first.position.names)
    if not is_asked and (says_pickup or first.position.zones or first.weight is not None):
        return None
    if tracing.vehicle is None:
        vehicle = vehicle_by_name(names)
    else:
        vehicle = named_column(names, tracing.vehicle, "--vehicle", file)
    flag = tracing.flag or flag_by_name(names)
    flag_column = named_column(names, flag.column, f"--{flag.role}", file) if flag else None

    rows = None
    if not is_asked or vehicle is None:
        rows = _first_rows(jobs, vehicle, flag, flag_column)
    if rows and vehicle is None:
        vehicle = _repeated_id(names, rows)
    if flag and flag_column is not None and (is_asked or _are_flagged_pings(rows, vehicle)):
        return TraceColumns(flag, flag_column, vehicle)
    if is_asked or _has_any_tracks(rows):
        raise InputError(
            f"{file} holds GPS pings along vehicles' tracks, and few of those are pickups. Name "
            "the column that says when a cab is taken with --occupied (or --vacant), and the "
            "vehicle's with --vehicle. Without such a column the pickups cannot be found. If "
            "every row is a pickup after all, or every row that --where keeps, say so with "
            "--all-pickups."
        )
    return None


def _repeated_id(names: list[str], rows: _FirstRows) -> int | None:
    """A column called just id, if it numbers vehicles and not rows."""
    for column, ids in rows.others.items():
        if plain(names[column]) == "id" and 2 * len(np.unique(ids)) <= len(ids):
            return column
    return None


def _are_flagged_pings(rows: _FirstRows | None, vehicle: int | None) -> bool:
    """Whether rows with a column that is named like a flag are pings, and it is their flag."""
    if rows is None:
        return False
    vacant_share = np.mean(rows.state == VACANT)
    occupied_share = np.mean(rows.state == OCCUPIED)
    tracks = _as_tracks(rows, rows.table if vehicle is None else rows.others[vehicle])
    if vacant_share and occupied_share and _follows_tracks(tracks):
        return True
    # The start of a large, unsorted file has too few of each cab's pings to show its track.
    may_be_pings = vehicle is not None and (not rows.is_whole or _are_frequent(tracks))
    return may_be_pings and bool(min(vacant_share, occupied_share) >= _LEAST_STATE_SHARE)


def _has_any_tracks(rows: _FirstRows | None) -> bool:
    """Whether the rows follow tracks, with the file or any one column taken for the vehicle."""
    if rows is None:
        return False
    vehicles = rows.table, *rows.others.values()
    return any(_follows_tracks(_as_tracks(rows, vehicle)) for vehicle in vehicles)


def _as_tracks(rows: _FirstRows, vehicle: Ints) -> _Tracks:
    """The tracks of the vehicles with the lowest numbers, up to `_JUDGED_ROWS` rows."""
    last = min(_JUDGED_ROWS, len(vehicle) - 1)
    order = np.flatnonzero(vehicle <= np.partition(vehicle, last)[last])
    order = order[np.lexsort((rows.moment[order], vehicle[order]))][:_JUDGED_ROWS]
    order = order[run_starts(vehicle[order], rows.moment[order])]
    return _Tracks(vehicle[order], rows.moment[order], rows.points.take(order))


def _are_frequent(tracks: _Tracks) -> bool:
    waits = np.diff(tracks.moment)[tracks.vehicle[1:] == tracks.vehicle[:-1]]
    return bool(len(waits) and np.median(waits) <= _PING_MS)


def _follows_tracks(tracks: _Tracks) -> bool:
    """Whether rows come every few minutes, each leading on from the last."""
    rows = np.flatnonzero(tracks.vehicle[_LATER_ROWS:] == tracks.vehicle[:-_LATER_ROWS])
    if len(rows) < _LEAST_STEPS or not _are_frequent(tracks):
        return False
    here = tracks.points.take(rows)
    next_m = distance_m(here, tracks.points.take(rows + 1))
    later_m = distance_m(here, tracks.points.take(rows + _LATER_ROWS))
    onward = (later_m > next_m)[next_m > _MOVED_M]
    return len(onward) >= _LEAST_STEPS and bool(onward.mean() >= _ONWARD_SHARE)


def _first_rows(
    jobs: list[ReadJob], vehicle: int | None, flag: OccupancyFlag | None, flag_column: int | None
) -> _FirstRows | None:
    """Read the first rows. None if they have no times, or no positions."""
    first = jobs[0]
    # A file with no header has no name to find its times by, so they are sought in its cells.
    has_header = first.table.names[0] != "column 1"
    if has_header and not first.time.columns:
        return None
    taken = {*first.position.columns, *first.time.columns, *first.table.points}
    others = [i for i in range(len(first.table.names)) if i not in taken][:_FIRST_COLUMNS]
    others = sorted({*others, *(i for i in (vehicle, flag_column) if i is not None)})
    pieces = []
    rows_read = 0
    for job, batch in _first_batches(jobs[:_FIRST_TABLES], others):
        with reading(job.table.name):
            points, moment, usable = _placed_and_timed(job, batch, others)
            states: Ints = np.zeros(len(usable), np.int8)
            if flag and flag_column is not None:
                states = _states_unless_counts(flag, batch.columns[flag_column])
        table = np.full(len(usable), job.number)
        hashes = [_hashes(batch.columns[i]) for i in others]
        pieces.append([column[usable] for column in (*points, moment, table, states, *hashes)])
        rows_read += len(usable)
        if rows_read >= _FIRST_ROWS:
            break
    if not any(len(piece[0]) for piece in pieces):
        return None
    lat, lon, moment, table, states, *hashes = map(np.concatenate, zip(*pieces, strict=True))
    by_column = dict(zip(others, hashes, strict=True))
    return _FirstRows(Points(lat, lon), moment, table, by_column, states, rows_read < _FIRST_ROWS)


def _first_batches(jobs: list[ReadJob], others: list[int]) -> Iterator[tuple[ReadJob, Batch]]:
    for job in jobs:
        with reading(job.table.name):
            for pending in job.table.batches([*job.position.columns, *job.time.columns, *others]):
                columns = pending.load().columns
                yield job, Batch({i: column[:_FIRST_ROWS] for i, column in columns.items()})


def _placed_and_timed(job: ReadJob, batch: Batch, others: list[int]) -> tuple[Points, Ints, Flags]:
    """A batch's positions and moments, and which rows have both."""
    points = job.position.as_written(batch)
    if job.position.crs is not None:
        points = to_degrees(points, job.position.crs)
    time = job.time._replace(columns=job.time.columns or _likely_time(batch, others))
    moment = time.read(batch, points.size).moments_ms()
    placed = (np.abs(points.lat) <= 90) & (np.abs(points.lon) <= 180) & (points.lat != 0)
    return points, moment, placed & (moment != NO_MOMENT)


def _likely_time(batch: Batch, columns: list[int]) -> list[int]:
    """As a list, the one column whose first cells read as the most different times."""

    def distinct_times(column: int) -> int:
        moments = TimeReader().read([batch.columns[column][:SAMPLE_ROWS]]).moments_ms()
        return len(np.unique(moments[moments != NO_MOMENT]))

    return [max(columns, key=distinct_times)] if columns else []


def _hashes(column: pa.Array) -> Ints:
    with suppress(pa.ArrowException):  # Lists and bytes have no cast to text.
        return vehicle_hashes(column)
    return np.zeros(len(column), np.uint64)


def _states_unless_counts(flag: OccupancyFlag, column: pa.Array) -> Ints:
    """The flag's states, or all occupied where its numbers pass 1 and so count passengers."""
    counts = cells.plain_numbers(cells.distinct(column)[0])
    return np.full(len(column), OCCUPIED) if (counts > 1).any() else flag.states(column)
