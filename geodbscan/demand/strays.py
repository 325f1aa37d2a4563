"""Find where a file's places are, and so which rows are stray or swapped.

A place is 20 distinct positions within about 10 km. Positions are grouped in 1 km cells, and a
cell needs to remember only 20 of its own, so the work is small however many rows there are.
"""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from geodbscan._core.arrays import Flags, Floats, Ints
from geodbscan._core.compiled import kernel
from geodbscan._core.sphere import Points, cell_centres, cell_ids, chord_within, join_points
from geodbscan.demand.rows import KEPT, OUT_OF_RANGE, STRAY, SWAPPED

#: Few enough that a small second town counts, and more than a few bad fixes can supply.
PLACE_POSITIONS = 20
#: About the size of a town.
PLACE_M = 10_000
#: Far enough that a city's airports and suburbs are kept.
STRAY_M = 100_000
#: No taxi works south of this, but New York with its coordinates swapped lies there.
SOUTHERN_LIMIT = -60
#: A tenth of `PLACE_M`, so that a cell's centre can stand for the positions in it.
_CELL_M = 1000


class Places(NamedTuple):
    tree: Any  # of the cells that are part of a place; None if there are none
    home_cells: Ints  # those cells' ids


def witnesses(points: Points) -> Points:
    """Up to 20 distinct positions from each cell, of those that can make a place."""
    points = points.take((points.lat > SOUTHERN_LIMIT) & (points.lat != 0) & (points.lon != 0))
    cell, cells = pd.factorize(cell_ids(points, _CELL_M))
    room = np.minimum(np.bincount(cell, minlength=len(cells)), PLACE_POSITIONS)
    chosen = np.full(room.sum(), -1)
    _choose(points.lat, points.lon, cell, np.cumsum(room) - room, room, chosen)
    return points.take(chosen[chosen >= 0])


@kernel
def _choose(lat: Floats, lon: Floats, cell: Ints, first: Ints, room: Ints, chosen: Ints) -> None:
    """Fill each cell's slots in `chosen` with the rows of its first distinct positions.

    A cell has `room` slots, starting at `first`. Those that are not needed stay at -1.
    """
    for i in range(len(cell)):
        start, stop = first[cell[i]], first[cell[i]] + room[cell[i]]
        if chosen[stop - 1] >= 0:
            continue
        for slot in range(start, stop):
            if chosen[slot] < 0:
                chosen[slot] = i
            if lat[chosen[slot]] == lat[i] and lon[chosen[slot]] == lon[i]:
                break


def find_places(several: Iterable[Points]) -> Places:
    """Find the cells that are part of a place, from the `witnesses` of every part of the input."""
    seen = witnesses(join_points(*several))
    cells, positions = np.unique(cell_ids(seen, _CELL_M), return_counts=True)
    centres = cell_centres(cells, _CELL_M).vectors()
    is_place = positions >= PLACE_POSITIONS
    tree = KDTree(centres)
    thin = np.flatnonzero(~is_place)
    for start in range(0, len(thin), 1 << 16):
        some = thin[start : start + (1 << 16)]
        _, near = tree.query(centres[some], PLACE_POSITIONS, 0, 2, chord_within(PLACE_M))
        is_place[some] = np.append(positions, 0)[near].sum(axis=1) >= PLACE_POSITIONS
    if not is_place.any():
        return Places(None, cells)
    return Places(KDTree(centres[is_place]), cells[is_place])


def _near(places: Places, points: Points, distance_m: float) -> Flags:
    """Which points lie within this distance of a place."""
    chords, _ = places.tree.query(points.vectors(), distance_upper_bound=chord_within(distance_m))
    return np.asarray(np.isfinite(chords))


def mark_far_rows(points: Points, rejected: Ints, places: Places) -> Ints:
    """`rejected`, with stray and swapped rows marked."""
    if places.tree is None:
        return rejected
    rejected = rejected.copy()
    kept = np.flatnonzero(rejected == KEPT)
    cell, cells = pd.factorize(cell_ids(points.take(kept), _CELL_M))
    away = kept[~np.isin(cells, places.home_cells)[cell]]
    rejected[away[~_near(places, points.take(away), STRAY_M)]] = STRAY
    suspect = (rejected == STRAY) | (rejected == OUT_OF_RANGE)
    suspects = np.flatnonzero(suspect & (np.abs(points.lon) <= 90) & (np.abs(points.lat) <= 180))
    traded = Points(points.lon[suspects], points.lat[suspects])
    rejected[suspects[_near(places, traded, PLACE_M)]] = SWAPPED
    return rejected


def has_mirror_image(places: Places) -> bool:
    """Whether one place is another with latitude and longitude traded."""
    if places.tree is None:
        return False
    lat, lon = cell_centres(places.home_cells, _CELL_M)
    apart = (np.abs(lon) <= 90) & (np.abs(lat - lon) > 2)
    return bool(_near(places, Points(lon[apart], lat[apart]), PLACE_M).any())
