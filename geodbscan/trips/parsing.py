"""Turn each batch of a table into raw rows, in which the plainly faulty ones are rejected."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from geodbscan._core.arrays import Flags, Floats, Ints
from geodbscan._core.sphere import Points
from geodbscan.errors import InputError, Notice
from geodbscan.inputs import cells
from geodbscan.inputs.formats.typed_tables import FrameTable, nested_as_objects
from geodbscan.inputs.geography.crs import to_degrees
from geodbscan.inputs.sources import reading as reading_file
from geodbscan.inputs.table import Batch, PendingBatch, Span, Table
from geodbscan.trips import already_cleaned
from geodbscan.trips.counts import InputRecord
from geodbscan.trips.evidence import Evidence
from geodbscan.trips.non_pickups.cancelled import says_cancelled
from geodbscan.trips.non_pickups.empty_trips import says_empty
from geodbscan.trips.non_pickups.non_pickup_columns import (
    NonPickupColumns,
)
from geodbscan.trips.non_pickups.row_labels import label_evidence
from geodbscan.trips.positions.position_columns import PositionColumns
from geodbscan.trips.rides.raw_rides import RawRides
from geodbscan.trips.rides.ride_columns import RideColumns
from geodbscan.trips.rows import (
    CANCELLED,
    COLUMNS,
    EMPTY,
    FROM_STAND,
    KEPT,
    MAX_TRIPS,
    NO_ZONE,
    OUT_OF_RANGE,
    PLAN_COLUMNS,
    RECORDED_COLUMNS,
    UNREADABLE,
    ZERO,
    ZONE,
)
from geodbscan.trips.times.raw_times import RawTimes
from geodbscan.trips.times.time_columns import TimeColumns
from geodbscan.trips.traces.trace_columns import Pings, TraceColumns

#: A coordinate under this is not a projected one. Degrees are this small, and so is 987,029 once
#: its comma is taken for a decimal mark.
_LEAST_PROJECTED = 1000


class PartId(NamedTuple):
    """A table's number in the input, and a part's number in that table, both from 0."""

    table: int
    part: int


class RawRows(NamedTuple):
    """Consecutive rows of one table, judged only by what each says for itself.

    An array that has one value throughout may be a read-only view of that value.

    Attributes
    ----------
    points
        In degrees, and NaN where they are unreadable.
    weight
        The trips that each row stands for, or 0 where that is unreadable.
    rejected
        A code from `trips.rows`, such as KEPT.
    wanted
        Whether --where lets the row through.
    extra, labels
        As in `Rows`.
    evidence
        What was counted while the cells were still at hand.
    untyped
        Whether `extra` is text from a file, whose type is still to be found.
    pings
        None unless the rows are GPS pings whose pickups are still to be found.
    fare, trip_id
        The fare or NaN, and a hash of the trip's id or NO_ID.
    ride
        None unless rides are wanted.
    """

    part_id: PartId
    points: Points
    times: RawTimes
    weight: Ints
    rejected: Ints
    wanted: Flags
    extra: dict[str, Any]
    labels: pd.Index | None
    evidence: Evidence
    untyped: bool
    pings: Pings | None
    fare: Floats
    trip_id: Ints
    ride: RawRides | None


@dataclass(frozen=True)
class ReadJob:
    """One table and the columns to take from it. Columns are numbered from 0.

    Attributes
    ----------
    number
        The table's place in the input, from 0.
    weight
        The column of counts, or None if each row is one trip.
    keep
        The columns to carry along into the trips table.
    where
        The allowed values of each column that --where names.
    cleaned
        Whether geodbscan made this table, so that its rejections stand.
    trace
        If the rows are GPS pings, the columns that tell their pickups.
    from_stand
        The column with the id of the stand that each trip left from, if one was named.
    ride
        The columns of drop-offs, durations and fares, if those are wanted.
    """

    number: int
    table: Table
    position: PositionColumns
    time: TimeColumns
    weight: int | None
    keep: list[int]
    where: dict[int, list[str]]
    non_pickup: NonPickupColumns
    cleaned: bool
    warnings: list[Notice]
    trace: TraceColumns | None = None
    from_stand: int | None = None
    ride: RideColumns | None = None

    @property
    def carried(self) -> list[tuple[str, int]]:
        """The columns to carry along, each with its name in the trips table."""
        reserved = {*COLUMNS, *PLAN_COLUMNS, *RECORDED_COLUMNS, "hour"}
        if self.position.zones:
            reserved.add(ZONE)
        carried = []
        for column in self.keep:
            name = self.table.names[column]
            if self.position.zones and column == self.position.columns.lat:
                name = ZONE
            elif name in reserved and not self.cleaned:
                name = f"input_{name}"
            carried.append((name, column))
        return carried if self.from_stand is None else [*carried, (FROM_STAND, self.from_stand)]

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

    def batches(self, span: Span = None) -> Iterator[PendingBatch]:
        """The table's rows, with only the columns that are needed.

        Parameters
        ----------
        span
            One of the table's `spans`, or None for all its rows.

        Yields
        ------
        PendingBatch
            Batches that are not yet loaded, for `parse`.
        """
        columns = [*self.position.columns, *self.time.columns]
        if self.weight is not None:
            columns.append(self.weight)
        if not isinstance(self.table, FrameTable):  # A DataFrame's are taken from it directly.
            columns += [column for _, column in self.carried]
        columns += [*self.where, *self.non_pickup.columns]
        if self.trace:
            columns += self.trace.by_role.values()
        if self.ride:
            columns += self.ride.columns
        with reading_file(self.table.name):
            yield from self.table.batches(columns, span)

    def as_input(self) -> InputRecord:
        """What a summary says of this table."""
        record = InputRecord(file=self.table.name, columns=self.columns_used())
        unused = [i for i in self.time.unused if not (self.ride and i in self.ride.columns)]
        if unused:
            record["unused_times"] = [self.table.names[i] for i in unused]
        return record

    def columns_used(self) -> dict[str, str]:
        """The names of the columns that are read, by their roles, such as "lat" or "time"."""
        names = self.table.names
        lat, lon = self.position.names
        zones = self.position.zones
        used = {ZONE: lat, "zone_id": zones.field.name} if zones else {"lat": lat, "lon": lon}
        if self.time_name is not None:
            used["time"] = self.time_name
        if self.trace:
            used |= {role: names[column] for role, column in self.trace.by_role.items()}
        if self.weight is not None:
            used["weight"] = names[self.weight]
        if self.from_stand is not None:
            used[FROM_STAND] = names[self.from_stand]
        if self.ride and self.trace:
            used |= {f"dropoff_{role}": used[role] for role in ("lat", "lon", "time")}
        elif self.ride:
            for role, columns in self.ride.by_role.items():
                used[role] = " + ".join(names[column] for column in columns)
        return used


def parse(job: ReadJob, part: int, pending: PendingBatch) -> RawRows:
    """Load one batch and read its cells.

    Parameters
    ----------
    part
        The batch's number in its table, from 0.
    pending
        From `job.batches`.

    Returns
    -------
    RawRows
        One for every row of the batch, with the plainly faulty ones rejected.

    Raises
    ------
    InputError
        If the file cannot be read, or if its weights are no whole numbers of trips.
    """
    with reading_file(job.table.name):
        return _parse(job, part, pending.load())


def _parse(job: ReadJob, part: int, batch: Batch) -> RawRows:
    points = job.position.as_written(batch)
    rows = points.size
    is_placed = np.isfinite(points.lat) & np.isfinite(points.lon)
    evidence: Evidence = Counter(overfull=batch.overfull)
    crs = job.position.crs
    if crs is not None:
        if crs.is_projected:
            is_small = np.maximum(np.abs(points.lat), np.abs(points.lon)) < _LEAST_PROJECTED
            evidence["in_degrees"] = int((is_small & (points.lat != 0)).sum())
        points = to_degrees(points, crs)

    rejected = _rejections(job, batch, points, is_placed)
    weight: Ints = np.broadcast_to(np.int64(1), rows)
    if job.weight is not None:
        lat = batch.columns[job.position.columns.lat]
        counts = cells.counts(batch.columns[job.weight], cells.has_decimal_comma(lat))
        weight = _whole_weights(counts, job.table.names[job.weight])
        rejected[np.isnan(counts) | (counts < 0)] = UNREADABLE
    times = job.time.read(batch, rows)
    if job.cleaned and batch.frame is not None:
        earlier = already_cleaned.rejections(batch.frame["rejected"])
        rejected = np.where(earlier == KEPT, rejected, earlier)
        if "hour" in batch.frame:
            earlier_hour = already_cleaned.hours(batch.frame["hour"])
            times = times._replace(hour=np.where(times.hour < 0, earlier_hour, times.hour))

    wanted = np.broadcast_to(True, rows)
    for column, values in job.where.items():
        wanted = wanted & cells.matches(batch.columns[column], values)
    for column in job.non_pickup.labels:
        counted = wanted & (rejected == KEPT)
        evidence += label_evidence(job.table.names[column], batch.columns[column], counted)
    if not is_placed.all() and not job.position.zones:
        evidence["dotted"] = max(cells.count_dotted(batch.columns[i]) for i in job.position.columns)
    labels = None if batch.frame is None else batch.frame.index
    if isinstance(job.table, already_cleaned.SavedTable) and isinstance(labels, pd.RangeIndex):
        labels = None  # The file has no index, and pandas made this one up.
    pings = None
    if job.trace:
        pings = job.trace.read(batch, job.number, job.time.for_ordering(batch, times))
    return RawRows(
        PartId(job.number, part),
        points,
        times,
        weight,
        rejected,
        wanted,
        extra=_extra_columns(job, batch),
        labels=labels,
        evidence=evidence,
        untyped=batch.frame is None,
        pings=pings,
        fare=job.non_pickup.fares(batch, rows),
        trip_id=job.non_pickup.trip_ids(batch, rows),
        ride=job.ride.read(batch, job.position, times) if job.ride else None,
    )


def _rejections(job: ReadJob, batch: Batch, points: Points, is_placed: Flags) -> Ints:
    """Each row's code, by its status and its position. A later reason replaces an earlier one."""
    rejected = np.full(points.size, KEPT, np.uint8)
    for column in job.non_pickup.trip_types:
        rejected[says_empty(batch.columns[column])] = EMPTY
    for column in job.non_pickup.status:
        rejected[says_cancelled(job.table.names[column], batch.columns[column])] = CANCELLED
    mark_impossible(points, rejected)
    rejected[~is_placed] = NO_ZONE if job.position.zones else UNREADABLE
    return rejected


def mark_impossible(points: Points, rejected: Ints) -> None:
    """Set the code of each position that is OUT_OF_RANGE or ZERO."""
    rejected[~((np.abs(points.lat) <= 90) & (np.abs(points.lon) <= 180))] = OUT_OF_RANGE
    rejected[(points.lat == 0) & (points.lon == 0)] = ZERO


def _whole_weights(counts: Floats, name: str) -> Ints:
    """Counts as whole numbers, with 0 for an unreadable one. A fraction is an error."""
    usable = np.where(counts >= 0, counts, 0)
    if usable.sum() > MAX_TRIPS:
        raise InputError(
            f"{name!r} adds up to over the limit of {MAX_TRIPS:,} trips. "
            "Check that --weight names a column of counts."
        )
    fractions = usable[usable % 1 != 0]
    if len(fractions):
        raise InputError(
            f"--weight needs whole numbers of trips, and {name!r} holds {fractions[0]:g}. "
            "Round the column, or multiply it up first."
        )
    return usable.astype(np.int64)


def _extra_columns(job: ReadJob, batch: Batch) -> dict[str, Any]:
    """The columns to carry along, as pandas arrays, under names that the plan does not use."""
    kept: dict[str, Any] = {}
    for name, column in job.carried:
        if isinstance(job.table, already_cleaned.SavedTable) and batch.frame is not None:
            saved_name = job.table.names[column]
            if saved_name in batch.frame:  # Otherwise pandas has made this column the index.
                kept[name] = batch.frame[saved_name].array
        elif batch.frame is not None:
            kept[name] = nested_as_objects(batch.frame.iloc[:, column]).array
        elif cells.is_text(batch.columns[column]):
            kept[name] = pd.array(batch.columns[column], dtype="str")
        else:
            kept[name] = pd.arrays.ArrowExtensionArray(batch.columns[column])
    return kept
