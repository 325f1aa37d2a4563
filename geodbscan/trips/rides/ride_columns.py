"""A table's columns of rides, and how to read them from each batch."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from geodbscan._core.arrays import Floats
from geodbscan._core.sphere import Points
from geodbscan.inputs import cells
from geodbscan.inputs.table import Batch
from geodbscan.trips.evidence import Evidence
from geodbscan.trips.positions.position_columns import PositionColumns
from geodbscan.trips.rides.amounts import read_amounts
from geodbscan.trips.rides.dropoff_columns import DropoffColumns
from geodbscan.trips.rides.duration_columns import DurationColumn
from geodbscan.trips.rides.raw_rides import RawRides, blanks
from geodbscan.trips.rides.ride_times import RideTimes
from geodbscan.trips.times.raw_times import RawTimes, no_times


class RoutePace(NamedTuple):
    """The seconds between a route's points, and the column that says True if some are missing."""

    step_s: float
    has_gaps: int


class RideColumns(NamedTuple):
    """A table's columns of rides, from 0. Each is None if the table has none.

    At most one of `times`, `duration` and `pace` gives the durations. GPS traces have no columns
    here, since their rides come from the pings.
    """

    dropoff: DropoffColumns | None = None
    times: RideTimes | None = None
    duration: DurationColumn | None = None
    pace: RoutePace | None = None
    fare: int | None = None

    @property
    def by_role(self) -> dict[str, Sequence[int]]:
        """The columns, under the names of the options that give them."""
        roles: dict[str, Sequence[int]] = {}
        if self.dropoff:
            lat, lon = self.dropoff.position.columns
            roles |= {"dropoff_lat": [lat], "dropoff_lon": [lon]}
        if self.times:
            roles["dropoff_time"] = self.times.end.columns
        if self.duration:
            roles["duration"] = [self.duration.column]
        if self.pace:
            roles["duration"] = roles["dropoff_lat"]
        if self.fare is not None:
            roles["fare"] = [self.fare]
        return roles

    @property
    def columns(self) -> list[int]:
        """Every column that `read` needs, apart from the pickup's."""
        columns = [column for columns in self.by_role.values() for column in columns]
        return [*columns, self.pace.has_gaps] if self.pace else columns

    def read(self, batch: Batch, pickup: PositionColumns, pickup_times: RawTimes) -> RawRides:
        """The rides of a batch, given its pickups' columns and their times."""
        rows = len(pickup_times.hour)
        dropoff = self.dropoff.in_degrees(batch) if self.dropoff else Points(*[blanks(rows)] * 2)
        start = end = no_times(rows)
        duration_s = bare_duration = by_point = by_comma = blanks(rows)
        evidence: Evidence = Counter()
        lat = batch.columns[pickup.columns.lat]
        decimal_comma = not pickup.is_one_column and cells.has_decimal_comma(lat)
        if self.times:
            start, end = self.times.read(batch, pickup_times)
        if self.duration:
            durations = batch.columns[self.duration.column]
            duration_s, bare_duration = self.duration.read(durations, decimal_comma)
        if self.pace and self.dropoff:
            duration_s = _paced_s(self.pace, self.dropoff, batch)
        if self.fare is not None:
            by_point, by_comma, evidence = read_amounts(batch.columns[self.fare])
            evidence["comma_positions"] = int(decimal_comma)
        return RawRides(
            dropoff, start, end, duration_s, bare_duration, by_point, by_comma, evidence
        )


def _paced_s(pace: RoutePace, dropoff: DropoffColumns, batch: Batch) -> Floats:
    """How long each route took, or NaN where it is empty or lacks some of its points."""
    points = dropoff.routes(batch).points
    has_gaps = cells.matches(batch.columns[pace.has_gaps], ["true"])
    return np.where(has_gaps | (points == 0), np.nan, (points - 1) * pace.step_s)
