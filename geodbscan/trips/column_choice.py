"""Choose the columns to read from each table."""

from collections.abc import Iterable
from dataclasses import replace

import pyarrow as pa

from geodbscan.errors import InputError, Notice, notice
from geodbscan.inputs.columns import listed, named_column, named_columns, of_kind
from geodbscan.inputs.geography.crs import WHOLE_DEGREES
from geodbscan.inputs.table import Table
from geodbscan.inputs.vocabulary import end_of_trip
from geodbscan.trips import already_cleaned
from geodbscan.trips.cell_sample import sample_cells
from geodbscan.trips.non_pickups.non_pickup_columns import (
    NonPickupColumns,
    choose_non_pickup_columns,
)
from geodbscan.trips.parsing import ReadJob
from geodbscan.trips.positions.position_columns import PositionColumns, choose_position
from geodbscan.trips.read_settings import ReadSettings
from geodbscan.trips.rows import FROM_STAND, PLAN_COLUMNS
from geodbscan.trips.times.time_columns import choose_times

#: The columns of a cleaned table that are read for their meaning, and so are not carried along.
_READ_ANEW = ("lat", "lon", "time", "weight", "rejected", "hour")


def plan_jobs(tables: Iterable[Table], reading: ReadSettings) -> list[ReadJob]:
    """Choose each table's columns, by the user's options, their names and a sample of cells.

    Returns
    -------
    list of ReadJob
        One for each table. Either all have positions, or all have zones with one kind of id.

    Raises
    ------
    InputError
        If a column is missing or in doubt, or if only some of the tables have zones.
    """
    jobs: list[ReadJob] = []
    samples: dict[tuple[str, ...], dict[int, pa.Array]] = {}
    for number, table in enumerate(tables):
        job = _plan_job(number, table, reading, samples)
        jobs.append(job)
        zones = job.position.zones
        if bool(zones) != bool(jobs[0].position.zones):
            raise InputError(
                f"Only one of {jobs[0].table.name} and {table.name} has coordinates, and the other "
                "has zones. Plan from the one with zones, and give the other to --like."
            )
        if zones and reading.zones:  # Later tables must use the same column of the polygons.
            reading = replace(reading, zones=reading.zones._replace(fields=[zones.field]))
    return jobs


def _plan_job(
    number: int,
    table: Table,
    reading: ReadSettings,
    samples: dict[tuple[str, ...], dict[int, pa.Array]],
) -> ReadJob:
    """Choose the columns of the `number`-th table of the input.

    `samples` keeps some cells for each header, so that a thousand files alike are sampled once.
    """
    names = table.names
    file = table.name
    cleaned = already_cleaned.is_cleaned(table)
    position = choose_position(table, reading)
    weight = "weight" if cleaned and reading.weight is None else reading.weight
    warnings = _dropoff_warnings(file, position)
    counts = of_kind(names, "count")
    if weight is None and counts:
        warnings.append(notice("unused_count_column", file=file, column=names[counts[0]]))
    sample = {}
    if not cleaned:
        sample = samples.get(tuple(names)) or sample_cells(table, position.columns)
        samples[tuple(names)] = sample
    time = choose_times(table, reading, position, sample)
    keep = [i for given in reading.keep for i in named_columns(names, given, "--keep", file)]
    if cleaned:
        left_behind = _READ_ANEW if reading.results else (*_READ_ANEW, *PLAN_COLUMNS)
        keep = [i for i, name in enumerate(names) if name not in left_behind]
    elif position.zones:
        keep.append(position.columns.lat)
    where = {
        named_column(names, given, "--where", file): values
        for given, values in reading.where.items()
    }
    non_pickup = NonPickupColumns()
    if not cleaned:
        non_pickup = choose_non_pickup_columns(names, position, sample, where, reading)
    if position.crs in WHOLE_DEGREES and reading.crs is None:
        columns, crs = list(position.names), position.crs.name
        warnings.append(notice("whole_number_degrees", file=file, columns=columns, crs=crs))
    return ReadJob(
        number,
        table,
        position,
        time,
        None if weight is None else named_column(names, weight, "--weight", file),
        keep,
        where,
        non_pickup,
        cleaned,
        warnings + time.warnings,
        from_stand=_stand_column(table, reading, cleaned),
    )


def _stand_column(table: Table, reading: ReadSettings, cleaned: bool) -> int | None:
    """The column of --from-stand. A cleaned table may have it already, under its new name."""
    given = reading.from_stand
    if given is None or (cleaned and FROM_STAND in table.names and given not in table.names):
        return None
    return named_column(table.names, given, "--from-stand", table.name)


def _dropoff_warnings(file: str, position: PositionColumns) -> list[Notice]:
    """A warning if the position is the drop-off's. One coordinate of each end is refused."""
    ends = set(map(end_of_trip, position.names))
    shown = listed([*dict.fromkeys(position.names)])
    if ends == {"pickup", "dropoff"}:
        raise InputError(
            f"--lat and --lon name different ends of a trip in {file}: {shown}. Name the two "
            "columns of one end."
        )
    if "dropoff" not in ends:
        return []
    return [notice("positions_are_dropoffs", file=file, columns=shown)]
