"""Rides as they were read from the cells, before the whole table settles what they mean."""

from typing import NamedTuple

import numpy as np

from geodbscan._core.arrays import Floats
from geodbscan._core.sphere import Points
from geodbscan.trips.evidence import Evidence
from geodbscan.trips.times.raw_times import RawTimes


class RawRides(NamedTuple):
    """The rides of some rows. A number that is absent or unreadable is NaN.

    Attributes
    ----------
    dropoff
        In degrees.
    start, end
        The times of the pickup and the drop-off on one clock, if the duration comes from those.
    duration_s, bare_duration
        A duration whose unit is known, and one whose unit the speeds are still to show.
    fare_by_point, fare_by_comma
        The fare if the table's decimal mark is a point, and if it is a comma.
    evidence
        The rows whose fares show either mark. See `amounts`.
    """

    dropoff: Points
    start: RawTimes
    end: RawTimes
    duration_s: Floats
    bare_duration: Floats
    fare_by_point: Floats
    fare_by_comma: Floats
    evidence: Evidence


def blanks(rows: int) -> Floats:
    """So many NaNs, in a read-only array that takes no memory."""
    return np.broadcast_to(np.float64("nan"), rows)
