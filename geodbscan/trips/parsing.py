"""Choose a table's columns, and turn each batch of it into raw rows."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from geodbscan._core.arrays import Flags, Floats, Ints
from geodbscan._core.sphere import Points
from geodbscan.errors import InputError
from geodbscan.inputs import cells
from geodbscan.inputs.columns import (
    Column,
    listed,
    named_column,
    named_columns,
    of_kind,
)
from geodbscan.inputs.formats.typed_tables import FrameTable
from geodbscan.inputs.geography.crs import WHOLE_DEGREES, to_degrees
from geodbscan.inputs.sources import reading as reading_file
from geodbscan.inputs.table import Batch, Pending, Span, Table
from geodbscan.inputs.vocabulary import end_of_trip
from geodbscan.trips import already_cleaned
from geodbscan.trips.cell_sample import sample_cells
from geodbscan.trips.counts import Input
from geodbscan.trips.non_pickups.cancelled import says_cancelled
from geodbscan.trips.non_pickups.empty_trips import says_empty
from geodbscan.trips.non_pickups.non_pickup_columns import (
    NonPickupColumns,
    choose_non_pickup_columns,
)
from geodbscan.trips.non_pickups.row_labels import label_evidence
from geodbscan.trips.positions.position_columns import PositionColumns, choose_position
from geodbscan.trips.read_settings import ReadSettings
from geodbscan.trips.rows import (
    CANCELLED,
    COLUMNS,
    EMPTY,
    KEPT,
    MAX_TRIPS,
    NO_ZONE,
    OUT_OF_RANGE,
    PLAN_COLUMNS,
    UNREADABLE,
    ZERO,
    ZONE,
)
from geodbscan.trips.times.raw_times import RawTimes
from geodbscan.trips.times.time_columns import TimeColumns, choose_times
from geodbscan.trips.traces.trace_columns import Pings, TraceColumns


class RawRows(NamedTuple):
    """Rows that are judged only by what each says for itself."""

    place: tuple[int, int]  # the table's number, and this part's number in it
    points: Points
    clock: RawTimes
    weight: Ints
    rejected: Ints
    wanted: Flags  # by --where
    extra: dict[str, Any]
    labels: pd.Index | None
    faults: Counter[str]
    #: Whether `extra` is text from a file, whose type is still to be found.
    untyped: bool
    pings: Pings | None
    fare: Floats  # NaN where there is none
    trip_id: Ints  # a hash


@dataclass(frozen=True)
class Job:
    """One table and the columns to take from it."""

    number: int
    table: Table
    position: PositionColumns
    time: TimeColumns
    weight: int | None
    keep: list[int]
    where: dict[int, list[str]]
    non_pickup: NonPickupColumns
    #: Whether this is a table that `read_trips` made, whose rejections stand.
    cleaned: bool
    warnings: list[str]
    #: Where the rows are GPS pings, the columns that tell their pickups.
    trace: TraceColumns | None = None

    @property
    def header(self) -> tuple[str, ...]:
        """The names of all the table's columns, as a key to group tables of one layout by."""
        return tuple(self.table.names)

    @property
    def time_name(self) -> str | None:
        """The name of the time's column, or of its two with a + between, or None with no time."""
        if not self.time.columns:
            return None
        return " + ".join(self.table.names[column] for column in self.time.columns)

    def batches(self, span: Span = None) -> Iterator[Pending]:
        """The table's rows, with only the columns that are needed."""
        weight = [] if self.weight is None else [self.weight]
        keep = [] if isinstance(self.table, FrameTable) else self.keep
        with reading_file(self.table.name):
            wanted = [*self.position.columns, *self.time.columns, *weight, *keep, *self.where]
            traced = self.trace.by_role.values() if self.trace else ()
            yield from self.table.batches([*wanted, *self.non_pickup.columns, *traced], span)

    def as_input(self) -> Input:
        """What a summary says of this table."""
        said = Input(file=self.table.name, columns=self.columns_used())
        if self.time.unused:
            said["unused_times"] = [self.table.names[i] for i in self.time.unused]
        return said

    def columns_used(self) -> dict[str, str]:
        names = self.table.names
        used = dict(zip(("lat", "lon"), self.position.names, strict=True))
        if zones := self.position.zones:
            used = {ZONE: used["lat"], "zone_id": zones.field.name}
        used |= (
            {"time": " + ".join(names[i] for i in self.time.columns)} if self.time.columns else {}
        )
        used |= {role: names[i] for role, i in self.trace.by_role.items()} if self.trace else {}
        return used | ({} if self.weight is None else {"weight": names[self.weight]})


def plan_job(
    number: int,
    table: Table,
    reading: ReadSettings,
    samples: dict[tuple[str, ...], dict[int, pa.Array]],
) -> Job:
    """Choose the columns to read from a table, which is the `number`-th of the input.

    `samples` keeps some cells for each header, so that a thousand files alike are sampled once.
    """
    names, file = table.names, table.name

    def find(column: Column, option: str) -> int:
        return named_column(names, column, option, file)

    cleaned = already_cleaned.is_cleaned(table)
    position = choose_position(table, reading)
    weight = "weight" if cleaned and reading.weight is None else reading.weight
    warnings = _dropoff_warnings(file, position)
    if weight is None and (counts := of_kind(names, "count")):
        warnings.append(
            f"Each row of {file} counts as one trip. If its column {names[counts[0]]!r} holds "
            "numbers of trips, pass that name to --weight."
        )
    sample = {}
    if not cleaned:
        sample = samples.get(tuple(names)) or sample_cells(table, position.columns)
        samples[tuple(names)] = sample
    time = choose_times(table, reading, position, sample)
    keep = [i for given in reading.keep for i in named_columns(names, given, "--keep", file)]
    keep += [position.columns.lat] if position.zones else []
    if cleaned:
        read_anew = *COLUMNS[2:], "hour", *(() if reading.results else PLAN_COLUMNS)
        keep = [i for i, name in enumerate(names) if name not in read_anew]
    where = {find(column, "--where"): values for column, values in reading.where.items()}
    non_pickup = (
        NonPickupColumns()
        if cleaned
        else choose_non_pickup_columns(names, position, sample, where, reading)
    )
    if position.crs in WHOLE_DEGREES and reading.crs is None:
        warnings.append(
            f"The whole numbers in {position.names[0]!r} and {position.names[1]!r} of {file} were "
            f"read as degrees without their decimal point. That is --crs {position.crs.name}."
        )
    return Job(
        number,
        table,
        position,
        time,
        None if weight is None else find(weight, "--weight"),
        keep,
        where,
        non_pickup,
        cleaned,
        warnings + time.warnings,
    )


def _dropoff_warnings(file: str, position: PositionColumns) -> list[str]:
    """A warning if the position is the drop-off's. Half of each end is an InputError."""
    ends, shown = set(map(end_of_trip, position.names)), listed([*dict.fromkeys(position.names)])
    if ends == {"pickup", "dropoff"}:
        raise InputError(
            f"--lat and --lon name different ends of a trip in {file}: {shown}. Name the two "
            "columns of one end."
        )
    if "dropoff" not in ends:
        return []
    return [
        f"The positions in {file} are drop-offs ({shown}). Wherever the results speak of pickups, "
        "they count where rides end, and not where people hail a cab."
    ]


def parse(job: Job, part: int, pending: Pending) -> RawRows:
    """Load one batch, which is the `part`-th of its table, and read its cells."""
    with reading_file(job.table.name):
        return _parse(job, part, pending.load())


def _parse(job: Job, part: int, batch: Batch) -> RawRows:
    """Read positions, weights and times, and reject the rows that are faulty in themselves."""
    points, crs = job.position.as_written(batch), job.position.crs
    is_placed = np.isfinite(points.lat) & np.isfinite(points.lon)
    readable = is_placed | bool(job.position.zones)
    if crs is not None:
        # Degrees are this small, and so is 987,029 once its comma is taken for a decimal mark.
        small = (np.abs(points.lat) < 1000) & (np.abs(points.lon) < 1000)
        in_degrees = crs.is_projected * int((small & (points.lat != 0)).sum())
        points = to_degrees(points, crs)
    count = points.size
    faults = Counter(overfull=batch.overfull, in_degrees=in_degrees if crs else 0)
    weight: Ints = np.broadcast_to(np.int64(1), count)
    if job.weight is not None:
        lat = batch.columns[job.position.columns.lat]
        counts = cells.counts(batch.columns[job.weight], cells.has_decimal_comma(lat))
        weight = _whole_weights(counts, job.table.names[job.weight])
        readable &= counts >= 0
    rejected = np.zeros(count, np.uint8)
    non_pickup = job.non_pickup
    for column in non_pickup.trip_types:
        rejected[says_empty(batch.columns[column])] = EMPTY
    for column in non_pickup.status:
        rejected[says_cancelled(job.table.names[column], batch.columns[column])] = CANCELLED
    rejected[~((np.abs(points.lat) <= 90) & (np.abs(points.lon) <= 180))] = OUT_OF_RANGE
    rejected[(points.lat == 0) & (points.lon == 0)] = ZERO
    rejected[~is_placed] = NO_ZONE
    rejected[~readable] = UNREADABLE
    clock = job.time.read(batch, count)
    if job.cleaned and batch.frame is not None:
        earlier = already_cleaned.rejections(batch.frame["rejected"])
        rejected = np.where(earlier, earlier, rejected).astype(np.uint8)
        if "hour" in batch.frame:
            hour = pd.to_numeric(batch.frame["hour"], errors="coerce").fillna(-1).to_numpy()
            hour = np.where((hour >= 0) & (hour < 24), hour, -1).astype(np.int8)
            clock = clock._replace(hour=np.where(clock.hour < 0, hour, clock.hour))
    wanted = np.broadcast_to(True, count)
    for column, values in job.where.items():
        wanted = wanted & cells.matches(batch.columns[column], values)
    for column in non_pickup.labels:
        counted = wanted & (rejected == KEPT)
        faults += label_evidence(job.table.names[column], batch.columns[column], counted)
    if not is_placed.all() and not job.position.zones:
        faults["dotted"] = max(cells.count_dotted(batch.columns[i]) for i in job.position.columns)
    labels = None if batch.frame is None else batch.frame.index
    if isinstance(job.table, already_cleaned.SavedTable) and isinstance(labels, pd.RangeIndex):
        labels = None  # The file has no index, and pandas made this one up.
    return RawRows(
        (job.number, part),
        points,
        clock,
        weight,
        rejected,
        wanted,
        _kept(job, batch),
        labels,
        faults,
        batch.frame is None,
        job.trace and job.trace.read(batch, job.number, job.time.for_ordering(batch, clock)),
        non_pickup.fares(batch, count),
        non_pickup.trip_ids(batch, count),
    )


def _whole_weights(counts: Floats, name: str) -> Ints:
    """Counts as whole numbers, with 0 for an unreadable one. A fraction is an error."""
    usable = np.where(counts >= 0, counts, 0)
    if usable.sum() > MAX_TRIPS:
        raise InputError(
            f"{name!r} adds up to over the limit of {MAX_TRIPS:,} trips. "
            "Check that --weight names a column of counts."
        )
    if len(fractions := usable[usable % 1 != 0]):
        raise InputError(
            f"--weight needs whole numbers of trips, and {name!r} holds {fractions[0]:g}. "
            "Round the column, or multiply it up first."
        )
    return usable.astype(np.int64)


def _kept(job: Job, batch: Batch) -> dict[str, Any]:
    """The columns to carry along, as pandas arrays, under names that the plan does not use."""
    kept: dict[str, Any] = {}
    for column in job.keep:
        name = job.table.names[column]
        if job.position.zones and column == job.position.columns.lat:
            name = ZONE
        elif (
            name in (*COLUMNS, *PLAN_COLUMNS, "hour", *[ZONE] * bool(job.position.zones))
            and not job.cleaned
        ):
            name = f"input_{name}"
        if isinstance(job.table, already_cleaned.SavedTable) and batch.frame is not None:
            kept |= {name: batch.frame[name].array} if name in batch.frame else {}  # or the index
        elif batch.frame is not None:
            kept[name] = batch.frame.iloc[:, column].array
        elif cells.is_text(batch.columns[column]):
            kept[name] = pd.array(batch.columns[column], dtype="str")
        else:
            kept[name] = pd.arrays.ArrowExtensionArray(batch.columns[column])
    return kept
