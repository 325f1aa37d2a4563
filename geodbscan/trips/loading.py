"""Read and clean trips."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeAlias

import pandas as pd
import pyarrow as pa

from geodbscan._core.parts import LocalParts, Parts
from geodbscan._core.workers import Workers
from geodbscan.errors import InputError
from geodbscan.inputs.folders import Listing, partitions
from geodbscan.inputs.geography.zones import Zones
from geodbscan.inputs.sources import open_tables
from geodbscan.inputs.table import BATCH_ROWS, Pending, Table
from geodbscan.trips import already_cleaned, memory
from geodbscan.trips.cleaning import clean
from geodbscan.trips.counts import Origin, TripCounts, count_rows
from geodbscan.trips.filters import FILTER_OPTIONS, time_filters
from geodbscan.trips.joining import join_raw
from geodbscan.trips.parsing import Job, RawRows, parse, plan_job
from geodbscan.trips.read_settings import ReadSettings
from geodbscan.trips.rows import Rows, to_frame, with_text
from geodbscan.trips.sample_shares import least_share, table_shares
from geodbscan.trips.traces.trace_detection import with_traces
from geodbscan.trips.traces.trace_privacy import anonymous_origin

#: Reads the tables' rows, in this process or on a cluster.
Loader: TypeAlias = Callable[[list[Job]], Parts[RawRows]]


@dataclass(frozen=True)
class Trips:
    """Every input row, kept or rejected."""

    rows: Parts[Rows]
    counts: TripCounts
    origin: Origin
    #: The zones, if the rows have those in place of positions.
    zones: Zones | None = None


def load_trips(source: list[Path] | pd.DataFrame, reading: ReadSettings, load: Loader) -> Trips:
    """Read the files or the DataFrame, mark the bad rows, and count them all."""
    jobs = with_traces(_jobs(_tables(source, reading), reading), reading.tracing)
    # A cleaned table's weights allow for the shares already.
    shares = table_shares([job.table for job in jobs], {} if jobs[0].cleaned else reading.shares)
    cleaned = clean(load(jobs), jobs, reading, shares)
    earlier = already_cleaned.earlier_record(jobs[0].table) if jobs[0].cleaned else {}
    typed = earlier.get("options") or {}
    # A cleaned table may have been filtered in ways that nothing records.
    knows_filters = not jobs[0].cleaned or bool({*typed} & {*FILTER_OPTIONS})
    filters = [reading.filters, time_filters(typed)]
    counts = count_rows(cleaned.rows, filters, knows_filters, least_share(reading.shares))
    basis = earlier.get("time_basis", "as written")
    if cleaned.utc_rows:
        every_row = cleaned.utc_rows >= counts.dated_rows
        basis = reading.times.timezone or ("UTC" if every_row else "partly UTC")
    warnings = [*earlier.get("warnings", []), *_file_warnings(jobs), *cleaned.warnings]
    warnings += [warning for warning in counts.warnings if warning not in warnings]
    by_time = reading.filters.need_dates or reading.filters.hours
    if by_time and basis.endswith("UTC") and not reading.times.timezone:
        warnings.append("The time filter was applied in UTC. For local time, give --timezone.")
    inputs = [job.as_input() for job in jobs]
    origin = Origin(earlier.get("inputs", inputs), basis, warnings)
    origin = anonymous_origin(origin) if jobs[0].trace else origin
    return Trips(cleaned.rows, counts, origin, jobs[0].position.zones)


def _jobs(tables: Iterator[Table], reading: ReadSettings) -> list[Job]:
    """A job for each table. Either all have positions, or all have zones with one kind of id."""
    jobs: list[Job] = []
    samples: dict[tuple[str, ...], dict[int, pa.Array]] = {}
    for number, table in enumerate(tables):
        jobs.append(job := plan_job(number, table, reading, samples))
        if bool(zones := job.position.zones) != bool(jobs[0].position.zones):
            raise InputError(
                f"Only one of {jobs[0].table.name} and {table.name} has coordinates, and the other "
                "has zones. Plan from the one with zones, and give the other to --like."
            )
        if zones and reading.zones:
            reading = replace(reading, zones=reading.zones._replace(fields=[zones.field]))
    return jobs


def _tables(source: list[Path] | pd.DataFrame, reading: ReadSettings) -> Iterator[Table]:
    """The tables of trips, with the columns that their folders' names give them."""
    listing = (
        Listing(source, reading.found, reading.left_out) if isinstance(source, list) else source
    )
    for table in open_tables(listing, reading.position, reading.encoding):
        if table.source and not already_cleaned.is_cleaned(table):
            table.add_partitions(partitions(table.source))
        yield already_cleaned.as_saved(table)


def _file_warnings(jobs: list[Job]) -> Iterator[str]:
    """What was left out of the files, and any doubt about text that the run relies on."""
    for job in jobs:
        yield from job.table.warnings
        if job.keep or job.where or not all(map(str.isascii, job.table.names)):
            yield from job.table.encoding_warnings()


def trips_table(with_hour: bool, rows: Rows) -> pd.DataFrame:
    """The rows as users see them."""
    return with_text(to_frame(rows, with_hour))


def load_here(workers: Workers, jobs: list[Job]) -> LocalParts[RawRows]:
    """Read on this process's threads, and stop as soon as the rows are sure not to fit."""
    room_bytes = memory.usable_bytes()
    memory.check_room(sum(job.table.rows or 0 for job in jobs), room_bytes)
    workers = workers.doing("Reading")

    def batches() -> Iterator[tuple[Job, int, Pending]]:
        for job in jobs:
            for part, pending in enumerate(job.batches()):
                yield job, part, pending

    parts: list[RawRows] = []
    waiting: list[RawRows] = []
    rows = [0] * len(jobs)
    for raw, share in workers.stream(lambda b: (parse(*b), b[2].share_done), batches()):
        number = raw.place[0]
        # Small batches are joined as they come, since every later stage pays for each part.
        full = sum(part.points.size for part in waiting) >= BATCH_ROWS // 4
        if waiting and (full or waiting[0].place[0] != number):
            parts.append(join_raw(waiting))
            waiting = []
        waiting.append(raw)
        rows[number] += raw.points.size
        memory.check_room(sum(rows[:number]) + rows[number] / max(share, 1e-6), room_bytes)
        workers.report((number + share) / len(jobs))
    return LocalParts([*parts, join_raw(waiting)] if waiting else parts, workers)
