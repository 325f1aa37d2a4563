"""Choose the columns that may show a row to be no pickup."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from geodbscan._core.arrays import Floats, Ints
from geodbscan.inputs.table import Batch
from geodbscan.inputs.vocabulary import end_of_trip
from geodbscan.trips.non_pickups.cancelled import status_columns
from geodbscan.trips.non_pickups.empty_trips import trip_type_columns
from geodbscan.trips.non_pickups.fares import fare_column, read_fares
from geodbscan.trips.non_pickups.row_labels import label_columns
from geodbscan.trips.non_pickups.trip_ids import NO_ID, id_hashes, trip_id_column
from geodbscan.trips.positions.position_columns import PositionColumns
from geodbscan.trips.read_settings import ReadSettings


class NonPickupColumns(NamedTuple):
    """The columns that may show a row to be no pickup, from 0.

    Attributes
    ----------
    status
        Those that may say that a request was cancelled.
    trip_types
        Those that may say that a trip carried nobody, in the Mobility Data Specification's words.
    labels
        Any others that may label a row as a drop-off or an empty leg.
    fare, trip_id
        None if the table has no such column, or if it is not needed.
    may_repeat_trips
        Whether nothing rules out that a trip has several rows.
    """

    status: Sequence[int] = ()
    trip_types: Sequence[int] = ()
    labels: Sequence[int] = ()
    fare: int | None = None
    trip_id: int | None = None
    may_repeat_trips: bool = False

    @property
    def columns(self) -> list[int]:
        single = [column for column in (self.fare, self.trip_id) if column is not None]
        return [*self.status, *self.trip_types, *self.labels, *single]

    def fares(self, batch: Batch, rows: int) -> Floats:
        """The fares of a batch that has so many rows, with NaN where there is none."""
        if self.fare is None:
            return np.broadcast_to(np.float32("nan"), rows)
        return read_fares(batch.columns[self.fare])

    def trip_ids(self, batch: Batch, rows: int) -> Ints:
        """The hashed trip ids of a batch that has so many rows, with NO_ID where there is none."""
        if self.trip_id is None:
            return np.broadcast_to(np.uint64(NO_ID), rows)
        return id_hashes(batch.columns[self.trip_id])


def choose_non_pickup_columns(
    names: Sequence[str],
    position: PositionColumns,
    sample: dict[int, pa.Array],
    where: Collection[int],
    reading: ReadSettings,
) -> NonPickupColumns:
    """Choose a table's columns that may show a row to be no pickup.

    Parameters
    ----------
    names, sample
        The names of all the columns, and some cells of each from `sample_cells`.
    where
        The columns that --where names. The user has said which of their rows are wanted, so they
        are not used for a status or a label.

    Returns
    -------
    NonPickupColumns
        Under --all-pickups, only those of status.
    """
    status = [i for i in status_columns(names) if i not in where]
    if reading.tracing.all_pickups:
        return NonPickupColumns(status)
    trip_types = [i for i in trip_type_columns(names, position.names[0]) if i not in where]
    labels = [i for i in label_columns(names, sample) if i not in (*where, *trip_types)]
    is_one_end = any(map(end_of_trip, position.names))
    may_repeat = not (is_one_end or position.zones or reading.weight is not None)
    trip_id = trip_id_column(names) if may_repeat else None
    return NonPickupColumns(
        status, trip_types, labels, fare_column(names, sample), trip_id, may_repeat
    )
