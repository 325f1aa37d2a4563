"""Find where a file's places are, and so which rows are stray or swapped.

A *place* is 20 distinct positions within about 10 km.

1. Positions are grouped in 1 km cells. A cell keeps only 20 of its own, since more would change
   nothing, so the work is small however many rows there are.
2. A cell is a place if it has 20 positions together with the cells around it.
3. Places that a slip has made out of other places are dropped (see `slips`).
4. A row is far if it is over 100 km from every place. If a slip explains it, it is rejected.
   Otherwise it is marked `FAR`, and `cleaning` decides by how many such rows there are.
"""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from geodbscan._core.arrays import Flags, Floats, Ints, sum_by_key
from geodbscan._core.compiled import kernel
from geodbscan._core.sphere import Points, cell_centres, cell_ids, chord_within, join_points
from geodbscan.trips.positions import slips
from geodbscan.trips.positions.slips import PLACE_M, STRAY_M
from geodbscan.trips.rows import FAR, KEPT, OUT_OF_RANGE, STRAY, SWAPPED, ZERO

#: Few enough that a small second town counts, and more than a few bad fixes can supply.
PLACE_POSITIONS = 20
#: A position with at least this many trips counts as this many positions. So a file that only has
#: counts at two busy taxi ranks has a place too.
_RANK_TRIPS = 10
#: No taxi works south of this, but New York with its coordinates swapped lies there.
SOUTHERN_LIMIT = -60
#: A receiver with no fix drifts this many degrees about 0,0. The nearest land is at five.
_DRIFT_DEGREES = 2
#: A tenth of `PLACE_M`, so that a cell's centre can stand for the positions in it.
CELL_M = 1000
#: With no place and more cells than this, a file is a scatter in which nothing can be judged.
_FEW_CELLS = 200
#: The neighbours of this many cells are sought at a time, to bound the memory that they take.
_QUERY_CELLS = 1 << 16


class PositionSample(NamedTuple):
    """Up to 20 distinct positions from each cell, with their trips."""

    points: Points
    trips: Ints


class Places(NamedTuple):
    """The cells that trips really come from.

    Attributes
    ----------
    cells, tree
        Their ids at a size of `CELL_M`, and a KDTree of their middles' unit vectors.
    are_firm
        False for a file too small to have a place, whose every cell stands in for one.
    """

    cells: Ints
    tree: Any
    are_firm: bool


def is_about_zero(points: Points) -> Flags:
    """Which points are as near to 0,0 as those of a receiver with no fix."""
    return np.asarray((np.abs(points.lat) < _DRIFT_DEGREES) & (np.abs(points.lon) < _DRIFT_DEGREES))


def sample_by_cell(points: Points, trips: Ints, cell: Ints) -> PositionSample:
    """Take the first distinct positions of each cell, among those that do not look faulty.

    Parameters
    ----------
    points, trips, cell
        For each row: its position, its trips, and its cell as a number from 0.

    Returns
    -------
    PositionSample
        In a cell that has all 20 positions the trips are too few, as counting stopped there.
    """
    usable = (points.lat > SOUTHERN_LIMIT) & ~slips.is_half_round(points) & ~is_about_zero(points)
    slots = np.minimum(np.bincount(cell), PLACE_POSITIONS)
    bounds = np.append(0, np.cumsum(slots))
    chosen = np.full(bounds[-1], -1)
    sums = np.zeros(bounds[-1], np.int64)
    _fill_slots(points.lat, points.lon, trips * usable, cell, bounds, chosen, sums)
    is_filled = chosen >= 0
    return PositionSample(points.take(chosen[is_filled]), sums[is_filled])


@kernel
def _fill_slots(
    lat: Floats, lon: Floats, trips: Ints, cell: Ints, bounds: Ints, chosen: Ints, sums: Ints
) -> None:
    """Fill each cell's slots in `chosen` with the rows of its first distinct positions.

    The slots of cell c run from `bounds[c]` up to `bounds[c + 1]`. Those that are not needed stay
    at -1. `sums` gets each position's trips, until its cell is full and so is a place anyway.
    """
    for row in range(len(cell)):
        stop = bounds[cell[row] + 1]
        if chosen[stop - 1] >= 0 or not trips[row]:
            continue
        for slot in range(bounds[cell[row]], stop):
            if chosen[slot] < 0:
                chosen[slot] = row
            if lat[chosen[slot]] == lat[row] and lon[chosen[slot]] == lon[row]:
                sums[slot] += trips[row]
                break


def find_places(samples: Iterable[PositionSample], cells: Ints, trips: Ints) -> Places | None:
    """Find the places of the whole input.

    Parameters
    ----------
    samples
        From `sample_by_cell`, one for each part.
    cells, trips
        The ids of all the cells that have trips, and how many each has.

    Returns
    -------
    Places or None
        None if there is no place, and too many cells or none to stand in for one.
    """
    part_points, part_trips = zip(*samples, strict=True)
    points = join_points(*part_points)
    cell, _ = pd.factorize(cell_ids(points, CELL_M))
    sample = sample_by_cell(points, np.concatenate(part_trips), cell)
    counts_as = np.where(sample.trips >= _RANK_TRIPS, _RANK_TRIPS, 1)
    ids, positions = sum_by_key(cell_ids(sample.points, CELL_M), counts_as)
    is_place = _have_enough_around(cell_centres(ids, CELL_M), positions)
    are_firm = bool(is_place.any())
    if are_firm:
        ids = ids[is_place]
    elif not 0 < len(ids) <= _FEW_CELLS:
        return None
    place_trips = pd.Series(trips, cells)[ids].to_numpy()
    ids = ids[~slips.are_images(cell_centres(ids, CELL_M), place_trips)]
    return Places(ids, KDTree(cell_centres(ids, CELL_M).vectors()), are_firm)


def _have_enough_around(centres: Points, positions: Ints) -> Flags:
    """Which cells have enough `positions` for a place, with those of the cells within 10 km."""
    vectors = centres.vectors()
    tree = KDTree(vectors)
    enough = positions >= PLACE_POSITIONS
    thin = np.flatnonzero(~enough)
    padded = np.append(positions, 0)  # The tree gives a missing neighbour the index after the last.
    for start in range(0, len(thin), _QUERY_CELLS):
        some = thin[start : start + _QUERY_CELLS]
        # Each cell has a position, so 20 neighbours are all that can be needed.
        _, near = tree.query(
            vectors[some], k=PLACE_POSITIONS, distance_upper_bound=chord_within(PLACE_M)
        )
        enough[some] = padded[near].sum(axis=1) >= PLACE_POSITIONS
    return np.asarray(enough)


def mark_far_rows(points: Points, rejected: Ints, places: Places) -> Ints:
    """Judge the rows that are far from every place.

    Parameters
    ----------
    points, rejected
        Each row's position, and its code from `trips.rows` so far.

    Returns
    -------
    Ints
        A copy of `rejected`. A far row is STRAY, SWAPPED or ZERO if a fault explains it, and
        otherwise FAR. A row that was OUT_OF_RANGE may have become SWAPPED.
    """
    rejected = rejected.copy()
    kept = np.flatnonzero(rejected == KEPT)
    # Nearly all rows are in a place's own cell, and need no search.
    cell, cells = pd.factorize(cell_ids(points.take(kept), CELL_M))
    outside = kept[~np.isin(cells, places.cells)[cell]]
    far_rows = outside[~slips.near(places.tree, points.take(outside), STRAY_M)]
    far = points.take(far_rows)
    is_faulty = slips.lost_a_coordinate(far, cell_centres(places.cells, CELL_M))
    is_faulty |= slips.lost_sign_or_digit(far, places.tree) | (far.lat < SOUTHERN_LIMIT)
    rejected[far_rows] = np.where(is_faulty, STRAY, FAR)
    suspects = np.append(far_rows, np.flatnonzero(rejected == OUT_OF_RANGE))
    rejected[suspects[slips.are_swapped(points.take(suspects), places.tree)]] = SWAPPED
    rejected[far_rows[is_about_zero(far)]] = ZERO
    return rejected
