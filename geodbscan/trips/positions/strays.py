"""Find where a file's places are, and so which rows are stray or swapped.

A place is 20 distinct positions within about 10 km. Positions are grouped in 1 km cells, and a
cell needs to remember only 20 of its own, so the work is small however many rows there are.
"""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from geodbscan._core.arrays import Flags, Floats, Ints, sum_by_key
from geodbscan._core.compiled import lean_kernel
from geodbscan._core.sphere import Points, cell_centres, cell_ids, chord_within, join_points
from geodbscan.trips.positions import slips
from geodbscan.trips.positions.slips import PLACE_M, STRAY_M
from geodbscan.trips.rows import FAR, KEPT, OUT_OF_RANGE, STRAY, SWAPPED, ZERO

#: Few enough that a small second town counts, and more than a few bad fixes can supply.
PLACE_POSITIONS = 20
#: A position with this many trips counts as so many positions, so two busy ranks make a place.
_RANK_TRIPS = 10
#: No taxi works south of this, but New York with its coordinates swapped lies there.
SOUTHERN_LIMIT = -60
#: A receiver with no fix drifts this many degrees about 0,0. The nearest land is at five.
_DRIFT_DEGREES = 2
#: A tenth of `PLACE_M`, so that a cell's centre can stand for the positions in it.
CELL_M = 1000
#: With no place and more cells than this, a file is a scatter in which nothing can be judged.
_FEW_CELLS = 200


class Witnesses(NamedTuple):
    """Up to 20 distinct positions from each cell, with their trips."""

    points: Points
    trips: Ints


class Places(NamedTuple):
    """The cells that trips really come from."""

    cells: Ints
    tree: Any
    #: False for a file too small to have a place, whose every cell stands in for one.
    are_firm: bool


def is_about_zero(points: Points) -> Flags:
    return np.asarray((np.abs(points.lat) < _DRIFT_DEGREES) & (np.abs(points.lon) < _DRIFT_DEGREES))


def witnesses(points: Points, trips: Ints, cell: Ints) -> Witnesses:
    """Of positions in cells numbered from 0, those that can make a place."""
    room = np.minimum(np.bincount(cell), PLACE_POSITIONS)
    chosen, sums = np.full(room.sum(), -1), np.zeros(room.sum(), np.int64)
    usable = (points.lat > SOUTHERN_LIMIT) & ~slips.is_half_round(points) & (trips > 0)
    usable &= ~is_about_zero(points)
    _choose(*points, trips * usable, cell, np.cumsum(room) - room, room, chosen, sums)
    return Witnesses(points.take(chosen[chosen >= 0]), sums[chosen >= 0])


@lean_kernel
def _choose(
    lat: Floats,
    lon: Floats,
    trips: Ints,
    cell: Ints,
    first: Ints,
    room: Ints,
    chosen: Ints,
    sums: Ints,
) -> None:
    """Fill each cell's slots in `chosen` with the rows of its first distinct positions.

    A cell has `room` slots, starting at `first`. Those that are not needed stay at -1. `sums` gets
    each position's trips, until its cell is full and so is a place whatever they are.
    """
    for i in range(len(cell)):
        start, stop = first[cell[i]], first[cell[i]] + room[cell[i]]
        if chosen[stop - 1] >= 0 or not trips[i]:
            continue
        for slot in range(start, stop):
            if chosen[slot] < 0:
                chosen[slot] = i
            if lat[chosen[slot]] == lat[i] and lon[chosen[slot]] == lon[i]:
                sums[slot] += trips[i]
                break


def find_places(several: Iterable[Witnesses], cells: Ints, trips: Ints) -> Places | None:
    """The places, from every part's `witnesses` and the `trips` in all the input's `cells`."""
    points, sums = zip(*several, strict=True)
    joined = join_points(*points)
    seen = witnesses(joined, np.concatenate(sums), pd.factorize(cell_ids(joined, CELL_M))[0])
    counts = np.where(seen.trips >= _RANK_TRIPS, _RANK_TRIPS, 1)
    ids, positions = sum_by_key(cell_ids(seen.points, CELL_M), counts)
    is_place = _have_enough_around(cell_centres(ids, CELL_M), positions)
    if not (is_place.any() or 0 < len(ids) <= _FEW_CELLS):
        return None
    ids = ids[is_place] if is_place.any() else ids
    own = pd.Series(trips, cells)[ids].to_numpy()
    ids = ids[~slips.are_images(cell_centres(ids, CELL_M), own)]
    return Places(ids, KDTree(cell_centres(ids, CELL_M).vectors()), bool(is_place.any()))


def _have_enough_around(centres: Points, positions: Ints) -> Flags:
    vectors, enough = centres.vectors(), positions >= PLACE_POSITIONS
    tree, thin = KDTree(vectors), np.flatnonzero(~enough)
    for start in range(0, len(thin), 1 << 16):
        some = thin[start : start + (1 << 16)]
        _, near = tree.query(vectors[some], PLACE_POSITIONS, 0, 2, chord_within(PLACE_M))
        enough[some] = np.append(positions, 0)[near].sum(axis=1) >= PLACE_POSITIONS
    return np.asarray(enough)


def mark_far_rows(points: Points, rejected: Ints, places: Places) -> Ints:
    """`rejected`, with a reason for each far row that a fault explains, and `FAR` for the rest."""
    rejected = rejected.copy()
    kept = np.flatnonzero(rejected == KEPT)
    cell, cells = pd.factorize(cell_ids(points.take(kept), CELL_M))
    away = kept[~np.isin(cells, places.cells)[cell]]
    rows = away[~slips.near(places.tree, points.take(away), STRAY_M)]
    far = points.take(rows)
    slipped = slips.has_slipped(far, cell_centres(places.cells, CELL_M))
    is_mangled = slipped | slips.lost_a_mark(far, places.tree) | (far.lat < SOUTHERN_LIMIT)
    rejected[rows] = np.where(is_mangled, STRAY, FAR)
    suspects = np.append(rows, np.flatnonzero(rejected == OUT_OF_RANGE))
    rejected[suspects[slips.are_swapped(points.take(suspects), places.tree)]] = SWAPPED
    rejected[rows[is_about_zero(far)]] = ZERO
    return rejected
