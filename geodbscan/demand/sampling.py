"""Samples and folds of demand that do not depend on the order of the rows.

Where a choice must look random, it is made from a hash of the spot's position.
"""

from collections.abc import Iterable
from functools import partial
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from geodbscan._core.arrays import Ints
from geodbscan._core.ordering import z_order
from geodbscan._core.parts import join_columns
from geodbscan._core.sphere import position_hashes, position_noise
from geodbscan._core.workers import ONE_THREAD
from geodbscan.demand.model import Demand, totals
from geodbscan.demand.spots import Spots

#: The most positions that are brought into one process, which take about 100 MB there.
_GATHERED_POSITIONS = 2_000_000
#: Trips are dealt into this many folds, so that a plan from all but one is much like the real one.
FOLDS = 5
#: So many of a spot's records each fall in a fold by chance, and any more are shared out evenly.
#: Each takes one base-5 digit of the position's hash, and 64 bits hold 27 of those.
_DRAWN_RECORDS = 25


class Sample(NamedTuple):
    """Some `spots` in this process, and the `share` of all trips that they hold, from 0 to 1."""

    spots: Spots
    share: float


def draw_sample(demand: Demand, most_positions: int) -> Sample:
    """Bring a sample of the demand into this process.

    Large demand is first thinned at random where it is held, so that it fits in memory. It is then
    thinned with `evenly_thinned`.

    Parameters
    ----------
    demand
        It may be on a cluster.
    most_positions
        The most spots in the sample. Demand with no more than this is returned whole.

    Returns
    -------
    Sample
        With its spots in Z-order, and with only their `trips` and `counted` to be relied on.
    """
    trips, positions = totals(demand)
    share = 1.0 if positions <= _GATHERED_POSITIONS else _GATHERED_POSITIONS / trips
    gathered = join_spots(demand.each(partial(_thinned, share), "Sampling"))
    spots, even_share = evenly_thinned(gathered, most_positions)
    return Sample(spots, share * even_share)


def join_spots(parts: Iterable[Spots]) -> Spots:
    """All the spots of some small parts, in Z-order, so that it is no matter how they were cut."""
    joined = Spots.from_columns(join_columns([part.columns() for part in parts]))
    return joined.take(z_order(joined.points, ONE_THREAD).rows)


def _thinned(share: float, spots: Spots) -> Spots:
    """About this share of the trips, chosen by their positions alone."""
    if share >= 1:
        return spots.cut(spots.trips)
    noise = position_noise(spots.points)
    # Adding noise from 0 to 1 before rounding down keeps each spot's expected count exact.
    trips = (spots.trips * share + noise).astype(np.int64)
    rows = np.flatnonzero(trips)
    counted = (spots.counted[rows] * share + noise[rows]).astype(np.int64)
    return Spots(spots.points.take(rows), trips[rows], counted)


def evenly_thinned(spots: Spots, most_positions: int) -> Sample:
    """Keep every n-th trip along the Z-order curve.

    That follows the density far more closely than a random sample, whose noise makes false
    hotspots.

    Parameters
    ----------
    spots
        In Z-order.
    most_positions
        Up to this many spots are returned as they are. More are thinned to this many trips.

    Returns
    -------
    Sample
        If thinned, its spots have only `trips` and `counted`.
    """
    if spots.points.size <= most_positions:
        return Sample(spots, 1.0)
    share = most_positions / int(spots.trips.sum())

    def thin(counts: Ints) -> Ints:
        running: Ints = (np.cumsum(counts, dtype=float) * share + 0.5).astype(np.int64)
        return np.diff(running, prepend=0)

    trips = thin(spots.trips)
    counted = thin(spots.counted)
    return Sample(Spots(spots.points, trips, counted).take((trips > 0) | (counted > 0)), share)


def record_sample(demand: Demand, most_positions: int) -> Sample:
    """Like `draw_sample`, but its `trips` are records, which is what tests of chance count."""
    return draw_sample(demand.cut(attrgetter("records")), most_positions)


def in_fold(fold: int, spots: Spots) -> Ints:
    """Each spot's trips in one fold of a cross-validation.

    Records are dealt into folds by the hash of their position, and a record's trips stay together.

    Parameters
    ----------
    fold
        From 0 to `FOLDS` - 1.
    spots
        Any part of the demand.

    Returns
    -------
    array of int
        By spot, for `Demand.cut`.
    """
    records = spots.records
    records_in_fold = (np.maximum(records - _DRAWN_RECORDS, 0) + fold) // FOLDS
    # The n-th record of a spot goes to the fold named by the n-th digit of its hash.
    digits = position_hashes(spots.points)
    rows = np.arange(len(records))
    for record in range(min(records.max(initial=0), _DRAWN_RECORDS)):
        has_more = records[rows] > record
        rows = rows[has_more]
        digits, digit = np.divmod(digits[has_more], FOLDS)
        records_in_fold[rows] += digit == fold
    share = records_in_fold / np.maximum(records, 1)
    return np.asarray(np.rint(spots.trips * share), spots.trips.dtype)


def outside_fold(fold: int, spots: Spots) -> Ints:
    """Each spot's trips that are not `in_fold`."""
    return spots.trips - in_fold(fold, spots)
