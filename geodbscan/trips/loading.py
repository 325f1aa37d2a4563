"""Read and clean trips."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from geodbscan._core.parts import LocalParts, Parts
from geodbscan._core.workers import Workers
from geodbscan.errors import Notice, notice
from geodbscan.inputs.folders import Listing, partitions
from geodbscan.inputs.geography.zones import Zones
from geodbscan.inputs.sources import open_tables
from geodbscan.inputs.table import BATCH_ROWS, PendingBatch, Table
from geodbscan.trips import already_cleaned, memory
from geodbscan.trips.cleaning import clean
from geodbscan.trips.column_choice import plan_jobs
from geodbscan.trips.counts import Origin, TripCounts, count_rows, naming_rides
from geodbscan.trips.filters import FILTER_OPTIONS, time_filters
from geodbscan.trips.joining import join_raw
from geodbscan.trips.parsing import RawRows, ReadJob, parse
from geodbscan.trips.read_settings import ReadSettings
from geodbscan.trips.rides.ride_choice import with_ride_columns
from geodbscan.trips.rows import RECORDED_COLUMNS, STOOD_CAB, STOOD_S, Rows, to_frame, with_text
from geodbscan.trips.sample_shares import least_share, table_shares
from geodbscan.trips.traces.trace_detection import with_traces
from geodbscan.trips.traces.trace_privacy import anonymous_origin

#: Reads the tables' rows, in this process or on a cluster.
Loader: TypeAlias = Callable[[list[ReadJob]], Parts[RawRows]]
_LEAST_PART_ROWS = BATCH_ROWS // 4


@dataclass(frozen=True)
class Trips:
    """Every input row, kept or rejected.

    Attributes
    ----------
    rows
        In the order of the input, in parts that may be held on a cluster.
    zones
        The zones, if the rows have those in place of positions.
    recorded
        Those of the `RECORDED_COLUMNS` that the rows may have.
    """

    rows: Parts[Rows]
    counts: TripCounts
    origin: Origin
    zones: Zones | None = None
    recorded: frozenset[str] = frozenset()


def load_trips(source: list[Path] | pd.DataFrame, reading: ReadSettings, load: Loader) -> Trips:
    """Read the files or the DataFrame, mark the bad rows, and count them all.

    Parameters
    ----------
    source
        Files, with any folder already listed, or one DataFrame.
    load
        Reads the rows: `load_locally` with its workers, or the same on a cluster.

    Returns
    -------
    Trips
        Even if no row is kept. `TripCounts.require_trips` refuses that.

    Raises
    ------
    InputError
        If the input cannot be read, seems misread, or lacks what a filter needs.
    """
    jobs = with_traces(plan_jobs(_tables(source, reading), reading), reading.tracing)
    jobs = with_ride_columns(jobs, reading)
    first = jobs[0]
    # A cleaned table's weights allow for the shares already.
    shares = table_shares([job.table for job in jobs], {} if first.cleaned else reading.shares)
    cleaned = clean(load(jobs), jobs, reading, shares)

    earlier = already_cleaned.earlier_record(first.table) if first.cleaned else {}
    earlier_options = earlier.get("options") or {}
    # A cleaned table may have been filtered in ways that nothing records.
    knows_filters = not first.cleaned or any(name in earlier_options for name in FILTER_OPTIONS)
    filters = [reading.filters, time_filters(earlier_options)]
    counts = count_rows(cleaned.rows, filters, knows_filters, least_share(reading.shares))

    basis = earlier.get("time_basis", "as written")
    if cleaned.utc_rows:
        every_row = cleaned.utc_rows >= counts.dated_rows
        basis = reading.times.timezone or ("UTC" if every_row else "partly UTC")
    warnings = [*earlier.get("warning_details", []), *_file_warnings(jobs), *cleaned.warnings]
    warnings += [warning for warning in counts.warnings if warning not in warnings]
    if reading.filters.need_times and basis.endswith("UTC") and not reading.times.timezone:
        warnings.append(notice("filtered_in_utc"))
    inputs = [job.as_input() for job in jobs]
    if "inputs" in earlier:
        inputs = naming_rides(earlier["inputs"], inputs[0])
    origin = Origin(inputs, basis, warnings)
    if first.trace:
        origin = anonymous_origin(origin)
    carried = {name for job in jobs for name, _ in job.carried}
    if first.trace:
        carried |= {STOOD_S, STOOD_CAB}
    recorded = frozenset(carried.intersection(RECORDED_COLUMNS))
    return Trips(cleaned.rows, counts, origin, first.position.zones, recorded)


def _tables(source: list[Path] | pd.DataFrame, reading: ReadSettings) -> Iterator[Table]:
    """The tables of trips, with the columns that their folders' names give them."""
    listing = (
        Listing(source, reading.found, reading.left_out) if isinstance(source, list) else source
    )
    for table in open_tables(listing, reading.position, reading.encoding):
        if table.source and not already_cleaned.is_cleaned(table):
            table.add_partitions(partitions(table.source))
        yield already_cleaned.as_saved(table)


def _file_warnings(jobs: list[ReadJob]) -> Iterator[Notice]:
    """What was left out of the files, and any doubt about text that the run relies on."""
    for job in jobs:
        yield from job.table.warnings
        if job.carried or job.where or not all(map(str.isascii, job.table.names)):
            yield from job.table.encoding_warnings()


def trips_table(with_hour: bool, rows: Rows) -> pd.DataFrame:
    """The rows as users see them. `with_hour` adds a column for hours that have no date."""
    return with_text(to_frame(rows, with_hour))


def load_locally(workers: Workers, jobs: list[ReadJob]) -> LocalParts[RawRows]:
    """Read the tables' rows on this process's threads.

    Returns
    -------
    LocalParts of RawRows
        In the order of the input. Each part is of one table.

    Raises
    ------
    InputError
        As soon as it is clear that a plan of so many rows would not fit in memory.
    """
    room_bytes = memory.usable_bytes()
    memory.check_room(sum(job.table.rows or 0 for job in jobs), room_bytes)
    workers = workers.doing("Reading")
    batches = ((job, part, pending) for job in jobs for part, pending in enumerate(job.batches()))

    def read(batch: tuple[ReadJob, int, PendingBatch]) -> tuple[RawRows, float]:
        job, part, pending = batch
        return parse(job, part, pending), pending.share_done

    parts: list[RawRows] = []
    waiting: list[RawRows] = []
    rows_by_table = [0] * len(jobs)
    for raw, share_done in workers.stream(read, batches):
        table = raw.part_id.table
        # Small batches are joined as they come, since every later stage pays for each part.
        is_full = sum(part.points.size for part in waiting) >= _LEAST_PART_ROWS
        if waiting and (is_full or waiting[0].part_id.table != table):
            parts.append(join_raw(waiting))
            waiting = []
        waiting.append(raw)
        rows_by_table[table] += raw.points.size
        expected_rows = rows_by_table[table] / max(share_done, 1e-6)  # of the whole table
        memory.check_room(sum(rows_by_table[:table]) + expected_rows, room_bytes)
        workers.report((table + share_done) / len(jobs))
    if waiting:
        parts.append(join_raw(waiting))
    return LocalParts(parts, workers)
