"""Read and clean trips."""

import logging
import os
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import Any, TypeAlias, Unpack

import pandas as pd

from geodbscan._core.parts import LocalParts, Parts
from geodbscan._core.workers import Progress, Workers, thread_count
from geodbscan.demand import memory
from geodbscan.demand.cleaning import clean
from geodbscan.demand.counts import Counts, Origin, count_rows
from geodbscan.demand.parsing import Job, RawRows, join_raw, parse, plan_job
from geodbscan.demand.reading import ReadOptions, check_options
from geodbscan.demand.rows import Rows, to_frame
from geodbscan.inputs.layers import layer_name
from geodbscan.inputs.sources import Source, list_files, open_tables, table_names
from geodbscan.inputs.table import BATCH_ROWS, Pending

log = logging.getLogger(__name__)
Loader: TypeAlias = Callable[[list[Job]], Parts[RawRows]]


@dataclass(frozen=True)
class Trips:
    rows: Parts[Rows]
    counts: Counts
    origin: Origin


def read_trips(
    source: Source,
    *,
    n_jobs: int | None = None,
    progress: Progress | None = None,
    **options: Unpack[ReadOptions],
) -> pd.DataFrame:
    """Read pickups from files, folders, a DataFrame or a GeoDataFrame, and mark the bad rows.

    The table has one row for each input row: `file`, `row`, `lat`, `lon`, `time`, `weight` and
    `rejected`, which is null or a reason. `hour` is added where hours are known without dates.

    Parameters
    ----------
    lat, lon, time, weight : name, or position from 1
        The columns to use. All but `weight` are found by their names if left out.
    crs : anything that pyproj takes
        The coordinate system of projected x and y.
    keep : names
        Other columns to carry into the table. A DataFrame also keeps its index.
    date_format : "day-first", "month-first" or a strptime format
    timezone : str
        The zone to show epoch and UTC times in, such as "America/Chicago".
    where : {column: value or values}
    hours, days : str
        Such as "22-4" and "mon-fri".
    start, end : date or ISO text
        The period to keep, both ends included.
    area : (west, south, east, north), a polygon file or a GeoDataFrame
    """
    workers = Workers(thread_count(n_jobs), progress)
    trips = load_trips(source, options, partial(load_here, workers))
    for warning in trips.origin.warnings:
        log.warning(warning)
    hours_alone = trips.counts.trips_with_hour > trips.counts.by_date.sum()
    table = trips.rows.frame(_frame_with_hour if hours_alone else to_frame)
    table.attrs["geodbscan"] = {"rows": len(table), **asdict(trips.origin)}
    return table


def _frame_with_hour(rows: Rows) -> pd.DataFrame:
    return to_frame(rows, hour=pd.arrays.IntegerArray(rows.hour.copy(), rows.hour < 0))


def load_trips(source: Source, options: ReadOptions, load: Loader) -> Trips:
    reading = check_options(options)
    source = source if isinstance(source, pd.DataFrame) else list_files(source)
    tables = open_tables(source, reading.position)
    jobs = [plan_job(number, table, reading) for number, table in enumerate(tables)]
    cleaned = clean(load(jobs), jobs, reading.filters)
    counts = count_rows(cleaned.rows)
    basis = "as written"
    if cleaned.utc_rows:
        every_row = cleaned.utc_rows >= counts.by_date.sum() * counts.rows_kept / max(
            counts.trips, 1
        )
        basis = reading.times.timezone or ("UTC" if every_row else "partly UTC")
    warnings = cleaned.warnings
    by_time = reading.filters.need_dates or reading.filters.hours
    if by_time and basis.endswith("UTC") and not reading.times.timezone:
        warnings.append("The time filter was applied in UTC. For local time, give --timezone.")
    recorded = _recorded(options, reading.where)
    files = [value for value in options.values() if isinstance(value, os.PathLike | str)]
    origin = Origin(
        [{"file": job.table.name, "columns": job.columns_used()} for job in jobs],
        basis,
        None if isinstance(source, pd.DataFrame) else {"files": table_names(source), **recorded},
        [os.path.realpath(file) for file in (*list_files(source), *files) if os.path.isfile(file)],
        warnings,
    )
    if jobs[0].cleaned and isinstance(source, pd.DataFrame) and "geodbscan" in source.attrs:
        earlier = dict(source.attrs["geodbscan"])
        untouched = earlier.pop("rows") == len(source) and not recorded
        origin = Origin(**earlier)
        origin = replace(
            origin,
            options=origin.options if untouched else None,
            warnings=origin.warnings + warnings,
        )
    return Trips(cleaned.rows, counts, origin)


def _recorded(options: ReadOptions, where: dict[str, list[str]]) -> dict[str, Any]:
    """The options as text, with no folders."""
    given: dict[str, Any] = {name: value for name, value in options.items() if value is not None}
    for name, value in given.items():
        if name == "where":
            given[name] = [f"{column}={one}" for column in where for one in where[column]]
        elif name == "area":
            is_box = not isinstance(value, str | os.PathLike | pd.DataFrame)
            given[name] = ",".join(map(str, value)) if is_box else layer_name(value)
        else:
            given[name] = list(map(str, value)) if isinstance(value, list | tuple) else str(value)
    return {name: value for name, value in given.items() if value}


def load_here(workers: Workers, jobs: list[Job]) -> LocalParts[RawRows]:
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
