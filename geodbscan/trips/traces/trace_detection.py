"""Tell GPS traces from pickups by a table's first rows, and choose the columns of traces."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from geodbscan._core.arrays import Flags, Ints, run_starts
from geodbscan._core.sphere import Points, distance_m, join_points
from geodbscan.errors import InputError
from geodbscan.inputs import cells
from geodbscan.inputs.columns import named_column
from geodbscan.inputs.geography.crs import to_degrees
from geodbscan.inputs.sources import reading
from geodbscan.inputs.table import SAMPLE_ROWS, Batch
from geodbscan.inputs.vocabulary import meaning, plain
from geodbscan.trips.non_pickups.non_pickup_columns import NonPickupColumns
from geodbscan.trips.parsing import Job
from geodbscan.trips.times.raw_times import NO_MOMENT
from geodbscan.trips.times.time_cells import TimeReader
from geodbscan.trips.traces.trace_columns import (
    OCCUPIED,
    VACANT,
    Flag,
    TraceColumns,
    Tracing,
    plain_flag,
    plain_vehicle,
    vehicle_hashes,
)

#: Enough for a dozen pings of each cab of a large city, where the file is in order of time.
_GLANCE_ROWS = 150_000
#: Vehicles and times come early in a row, and each further column or file costs time.
_GLANCE_COLUMNS, _GLANCE_TABLES = 8, 20
#: A few dozen tracks show as much as thousands.
_JUDGED_ROWS = 20_000
#: Fleets report at least every five minutes, and no cab keeps up a fare that often.
_PING_MS = 300_000
#: A step shorter than this may be a standing cab's GPS noise.
_MOVED_M = 20
#: On a track, the row so many later is farther off than the next nine times in ten. Among pickups
#: it is half the time, and chance does not make that three in four over this many steps.
_LATER, _ONWARD_SHARE, _LEAST_STEPS = 8, 0.75, 60
#: Cabs are vacant, and taken, for more than this share of the time. A pickup is never vacant.
_LEAST_STATE_SHARE = 0.1


class _Glance(NamedTuple):
    """The first rows with a position and a time, of some tables that have the same columns."""

    points: Points
    moment: Ints
    table: Ints
    #: Each other column's cells as hashes, and the plainly named flag's states.
    others: dict[int, Ints]
    state: Ints
    is_whole: bool


def with_traces(jobs: list[Job], tracing: Tracing) -> list[Job]:
    """The jobs, with their columns of traces if they are traces.

    Raises an InputError for traces whose pickups cannot be found without more options.
    """
    if tracing.all_pickups:
        return jobs
    layouts: dict[tuple[str, ...], list[Job]] = {}
    for job in jobs:
        if not job.cleaned:
            layouts.setdefault(tuple(job.table.names), []).append(job)
    found = {names: _choose(alike, tracing) for names, alike in layouts.items()}
    columns = [found.get(tuple(job.table.names)) for job in jobs]
    if any(columns) and not all(columns):
        pings, other = (jobs[list(map(bool, columns)).index(is_so)] for is_so in (True, False))
        raise InputError(
            f"{pings.table.name} holds GPS pings and {other.table.name} does not. "
            "Plan from each kind by itself."
        )
    return [_traced(job, own) if own else job for job, own in zip(jobs, columns, strict=True)]


def _traced(job: Job, columns: TraceColumns) -> Job:
    if not job.time.columns:
        raise InputError(
            f"Pings are put in order of time, and {job.table.name} has no column that clearly "
            "holds times. Name it with --time."
        )
    if job.weight is not None:
        raise InputError("Each pickup in GPS traces is one trip. Leave out --weight.")
    return replace(job, trace=columns, non_pickup=NonPickupColumns())


def _choose(jobs: list[Job], tracing: Tracing) -> TraceColumns | None:
    """The columns of traces in tables with one layout, or None if they hold pickups."""
    first = jobs[0]
    names, file = first.table.names, first.table.name
    is_asked = tracing.flag is not None or tracing.vehicle is not None
    says_pickup = any("pickup" in meaning(name).kinds for name in first.position.names)
    if not is_asked and (says_pickup or first.position.zones or first.weight is not None):
        return None
    flag, vehicle = tracing.flag or plain_flag(names), plain_vehicle(names)
    if tracing.vehicle is not None:
        vehicle = named_column(names, tracing.vehicle, "--vehicle", file)
    state = flag and named_column(names, flag.column, f"--{flag.role}", file)
    glance = None if is_asked and vehicle is not None else _glance(jobs, vehicle, flag, state)
    if glance and vehicle is None:
        vehicle = _repeated_id(names, glance)
    columns = TraceColumns(flag, state, vehicle) if flag and isinstance(state, int) else None
    if columns and (is_asked or (glance and _has_flagged_pings(glance, vehicle))):
        return columns
    if is_asked or (glance and any(map(_follows_tracks, _groupings(glance)))):
        raise InputError(
            f"{file} holds GPS pings along vehicles' tracks, and few of those are pickups. Name "
            "the column that says when a cab is taken with --occupied (or --vacant), and the "
            "vehicle's with --vehicle. Without such a column the pickups cannot be found. If "
            "every row is a pickup after all, or every row that --where keeps, say so with "
            "--all-pickups."
        )
    return None


def _repeated_id(names: list[str], glance: _Glance) -> int | None:
    """A column called just id, if it numbers vehicles and not rows."""
    for column, ids in glance.others.items():
        if plain(names[column]) == "id" and 2 * len(np.unique(ids)) <= len(ids):
            return column
    return None


def _has_flagged_pings(glance: _Glance, vehicle: int | None) -> bool:
    """Whether a column with a flag's name is one, and not a count of passengers."""
    vacant, occupied = (np.mean(glance.state == state) for state in (VACANT, OCCUPIED))
    tracks = _in_order(glance, glance.table if vehicle is None else glance.others[vehicle])
    if vacant and occupied and _follows_tracks(tracks):
        return True
    # The start of a large, unsorted file has too few of each cab's pings to show its track.
    may_be_pings = vehicle is not None and (not glance.is_whole or _are_frequent(tracks))
    return may_be_pings and bool(min(vacant, occupied) >= _LEAST_STATE_SHARE)


class _Tracks(NamedTuple):
    """Rows in order of vehicle and time, one for each moment."""

    vehicle: Ints
    moment: Ints
    points: Points


def _groupings(glance: _Glance) -> Iterator[_Tracks]:
    """The rows as tracks, with the file and then each column taken for the vehicle."""
    return (_in_order(glance, ids) for ids in (glance.table, *glance.others.values()))


def _in_order(glance: _Glance, vehicle: Ints) -> _Tracks:
    last = min(_JUDGED_ROWS, len(vehicle) - 1)
    rows = np.flatnonzero(vehicle <= np.partition(vehicle, last)[last])
    rows = rows[np.lexsort((glance.moment[rows], vehicle[rows]))][:_JUDGED_ROWS]
    rows = rows[run_starts(vehicle[rows], glance.moment[rows])]
    return _Tracks(vehicle[rows], glance.moment[rows], glance.points.take(rows))


def _are_frequent(tracks: _Tracks) -> bool:
    waits = np.diff(tracks.moment)[tracks.vehicle[1:] == tracks.vehicle[:-1]]
    return bool(len(waits) and np.median(waits) <= _PING_MS)


def _follows_tracks(tracks: _Tracks) -> bool:
    """Whether rows come every few minutes, each leading on from the last."""
    rows = np.flatnonzero(tracks.vehicle[_LATER:] == tracks.vehicle[:-_LATER])
    if len(rows) < _LEAST_STEPS or not _are_frequent(tracks):
        return False
    here = tracks.points.take(rows)
    next_m, later_m = (distance_m(here, tracks.points.take(rows + by)) for by in (1, _LATER))
    onward = (later_m > next_m)[next_m > _MOVED_M]
    return len(onward) >= _LEAST_STEPS and bool(onward.mean() >= _ONWARD_SHARE)


def _glance(
    jobs: list[Job], vehicle: int | None, flag: Flag | None, state: int | None
) -> _Glance | None:
    """Read the first rows. None if they have no times, or no positions."""
    first = jobs[0]
    # A file with no header has no name to find its times by.
    if not (first.time.columns or first.table.names[0] == "column 1"):
        return None
    taken = {*first.position.columns, *first.time.columns, *first.table.points}
    others = [i for i in range(len(first.table.names)) if i not in taken][:_GLANCE_COLUMNS]
    others = sorted({*others, *(i for i in (vehicle, state) if i is not None)})
    parts: list[tuple[Any, ...]] = []
    rows = 0
    for job, batch in _first_batches(jobs[:_GLANCE_TABLES], others):
        with reading(job.table.name):
            points, moment, usable = _placed_and_timed(job, batch, others)
            states: Ints = np.zeros(len(usable), np.int8)
            if flag and state is not None:
                states = _two_states(flag, batch.columns[state])
        ids = [_hashes(batch.columns[i])[usable] for i in others]
        table = np.full(usable.sum(), job.number)
        parts.append((points.take(usable), moment[usable], table, states[usable], *ids))
        if (rows := rows + len(usable)) >= _GLANCE_ROWS:
            break
    if not any(part[0].size for part in parts):
        return None
    places, *columns = zip(*parts, strict=True)
    moment, table, states, *ids = map(np.concatenate, columns)
    by_column = dict(zip(others, ids, strict=True))
    return _Glance(join_points(*places), moment, table, by_column, states, rows < _GLANCE_ROWS)


def _first_batches(jobs: list[Job], others: list[int]) -> Iterator[tuple[Job, Batch]]:
    for job in jobs:
        with reading(job.table.name):
            for pending in job.table.batches([*job.position.columns, *job.time.columns, *others]):
                columns = pending.load().columns
                yield job, Batch({i: column[:_GLANCE_ROWS] for i, column in columns.items()})


def _placed_and_timed(job: Job, batch: Batch, others: list[int]) -> tuple[Points, Ints, Flags]:
    """A batch's positions and moments, and which rows have both."""
    points = job.position.as_written(batch)
    if job.position.crs is not None:
        points = to_degrees(points, job.position.crs)
    time = job.time._replace(columns=job.time.columns or _likely_time(batch, others))
    moment = time.read(batch, points.size).moments_ms()
    placed = (np.abs(points.lat) <= 90) & (np.abs(points.lon) <= 180) & (points.lat != 0)
    return points, moment, placed & (moment != NO_MOMENT)


def _likely_time(batch: Batch, columns: list[int]) -> list[int]:
    """The column whose first cells read as the most different times."""
    clocks = {i: TimeReader().read([batch.columns[i][:SAMPLE_ROWS]]) for i in columns}
    return sorted(columns, key=lambda i: -len({*clocks[i].moments_ms().tolist(), NO_MOMENT}))[:1]


def _hashes(column: pa.Array) -> Ints:
    with suppress(pa.ArrowException):  # Lists and bytes have no cast to text.
        return vehicle_hashes(column)
    return np.zeros(len(column), np.uint64)


def _two_states(flag: Flag, column: pa.Array) -> Ints:
    """The flag's states, or all occupied where its numbers pass 1 and so count passengers."""
    counts = cells.plain_numbers(cells.distinct(column)[0])
    return np.full(len(column), OCCUPIED) if (counts > 1).any() else flag.states(column)
