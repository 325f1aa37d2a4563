"""Samples of demand that do not depend on the order of the rows."""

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
#: A position's first trips each fall in a fold by chance. Any more are dealt round evenly.
_DRAWN_TRIPS = 25


class Sample(NamedTuple):
    spots: Spots
    share: float  # of all the trips


def draw_sample(demand: Demand, most_positions: int) -> Sample:
    """Every trip if they have few enough positions, or else a share of them."""
    trips, positions = totals(demand)
    share = 1.0 if positions <= _GATHERED_POSITIONS else _GATHERED_POSITIONS / trips
    gathered = join_spots(demand.each(partial(_thinned, share), "Sampling"))
    spots, even_share = evenly_thinned(gathered, most_positions)
    return Sample(spots, share * even_share)


def join_spots(parts: Iterable[Spots]) -> Spots:
    """A few spots from many parts, in an order that does not depend on the parts."""
    joined = Spots.from_columns(join_columns([part.columns() for part in parts]))
    return joined.take(z_order(joined.points, ONE_THREAD).rows)


def _thinned(share: float, spots: Spots) -> Spots:
    """About this share of the trips, chosen by their positions alone."""
    if share >= 1:
        return spots.cut(spots.trips)
    noise = position_noise(spots.points)
    trips = (spots.trips * share + noise).astype(np.int64)
    some = np.flatnonzero(trips)
    counted = (spots.counted[some] * share + noise[some]).astype(np.int64)
    return Spots(spots.points.take(some), trips[some], counted)


def evenly_thinned(spots: Spots, most_positions: int) -> Sample:
    """Every n-th trip of spots in Z-order, and the share that this is.

    It follows the density far more closely than a random sample, whose noise makes false hotspots.
    """
    if spots.points.size <= most_positions:
        return Sample(spots, 1.0)
    share = most_positions / int(spots.trips.sum())

    def thin(counts: Ints) -> Ints:
        running: Ints = (np.cumsum(counts, dtype=float) * share + 0.5).astype(np.int64)
        return np.diff(running, prepend=0)

    trips, counted = thin(spots.trips), thin(spots.counted)
    return Sample(Spots(spots.points, trips, counted).take((trips > 0) | (counted > 0)), share)


def record_sample(demand: Demand, most_positions: int) -> Sample:
    """A sample that counts records in place of trips, for tests of chance."""
    return draw_sample(demand.cut(attrgetter("records")), most_positions)


def in_fold(fold: int, spots: Spots) -> Ints:
    """Each spot's trips in one of the folds, by chance that depends on its position alone.

    The trips of one record go together.
    """
    digits, lots = position_hashes(spots.points), spots.records
    drawn = (np.maximum(lots - _DRAWN_TRIPS, 0) + fold) // FOLDS
    rows = np.arange(len(lots))
    for lot in range(min(lots.max(initial=0), _DRAWN_TRIPS)):
        has_more = lots[rows] > lot
        rows, (digits, digit) = rows[has_more], np.divmod(digits[has_more], FOLDS)
        drawn[rows] += digit == fold
    return np.asarray(np.rint(spots.trips * (drawn / np.maximum(lots, 1))), spots.trips.dtype)


def outside_fold(fold: int, spots: Spots) -> Ints:
    return spots.trips - in_fold(fold, spots)
