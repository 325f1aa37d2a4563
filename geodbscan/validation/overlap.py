"""Tell how many of some trips are among those that a plan's stations were chosen from.

A plan's optimism applies only to the trips that it has seen. So each trip is hashed by its position
and time, and the plan keeps the 64 lowest hashes as a sample (a "bottom-k sketch"). A later trip
whose hash is no higher than those must be among them if the plan has seen it. The share of such
trips that are found is the share of all the later trips that were seen.
"""

from collections.abc import Iterable

import numpy as np

from geodbscan._core.arrays import Ints
from geodbscan._core.parts import Parts
from geodbscan._core.sphere import Points
from geodbscan.trips.rows import Rows, row_noise

#: With this many, a share of a half is right to about 0.06, and none or all are exact.
_SAMPLED_TRIPS = 64
#: A hash has 32 bits, and is written with its highest byte first.
_HASH_TYPE = np.dtype(">u4")


def lowest_hashes(points: Points, times: np.ndarray) -> Ints:
    """The lowest distinct hashes of trips with these positions and times, in microseconds."""
    hashes = (row_noise(points, times) * 2**32).astype(np.int64)
    return np.unique(hashes)[:_SAMPLED_TRIPS]


def sample_text(hashes_by_part: Iterable[Ints]) -> str:
    """The `lowest_hashes` of several parts, joined and written as hexadecimal text."""
    lowest = np.unique(np.concatenate(list(hashes_by_part)))[:_SAMPLED_TRIPS]
    return lowest.astype(_HASH_TYPE).tobytes().hex()


def trips_sample(rows: Parts[Rows]) -> str:
    """The sample of some rows' kept trips, as a plan's summary holds it."""
    return sample_text(rows.each(_of_part, "Counting"))


def share_seen(rows: Parts[Rows], sample: str) -> float:
    """The share of the rows' kept trips that were among the trips of an earlier `trips_sample`."""
    earlier = np.frombuffer(bytes.fromhex(sample), _HASH_TYPE)
    later = np.frombuffer(bytes.fromhex(trips_sample(rows)), _HASH_TYPE)
    if len(earlier) == _SAMPLED_TRIPS:  # A shorter sample has every trip.
        later = later[later <= earlier.max()]
    return float(np.isin(later, earlier).mean()) if len(later) else 0.0


def _of_part(rows: Rows) -> Ints:
    return lowest_hashes(rows.points.take(rows.kept), rows.time[rows.kept])
