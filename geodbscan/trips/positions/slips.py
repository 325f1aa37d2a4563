"""Recognise a position that a slip has made out of a real one.

Such positions can be so common that they look like a second city. What gives them away is that
undoing the slip puts them back among the real trips.
"""

from typing import Any

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from geodbscan._core.arrays import Flags, Floats, Ints
from geodbscan._core.sphere import Points, cell_centres, cell_ids, chord_within, distance_m
from geodbscan.inputs.geography.towns import IN_TOWN_M, REMOTE_M, to_town_m

#: About the size of a town.
PLACE_M = 10_000
#: Far enough that a city's airports and suburbs are kept.
STRAY_M = 100_000
#: Two towns of one country may be each other's mirror image, but not at this distance.
_ABROAD_M = 2_000_000
#: A minus sign is so many times likelier to be lost than gained.
_LOST_OVER_GAINED = 10
#: `PLACE_M`, roughly.
_PLACE_DEGREES = 0.1


def near(tree: Any, points: Points, within_m: float) -> Flags:
    """Which points lie within this distance of one of the tree's unit vectors."""
    chords, _ = tree.query(points.vectors(), distance_upper_bound=chord_within(within_m))
    return np.asarray(np.isfinite(chords))


def _is_round(degrees: Floats) -> Flags:
    """A fare, a distance or a count has at most two decimals, and a GPS fix seldom does."""
    hundredths = degrees * 100
    return np.asarray(np.abs(hundredths - np.rint(hundredths)) < 1e-9)


def is_half_round(points: Points) -> Flags:
    """Which positions have a 0, or one coordinate that is round and one that is not."""
    return np.asarray(
        (_is_round(points.lat) != _is_round(points.lon)) | (points.lat * points.lon == 0)
    )


def has_slipped(points: Points, places: Points) -> Flags:
    """Which positions are one coordinate of a place, and a 0 or some other column's number."""
    known = np.unique(np.rint(np.concatenate(places) / _PLACE_DEGREES))
    known = np.add.outer(known, [-1, 0, 1])
    lat_known, lon_known = (np.isin(np.rint(axis / _PLACE_DEGREES), known) for axis in points)
    fits = (_is_round(points.lat) & lon_known) | (_is_round(points.lon) & lat_known)
    return np.asarray(fits & is_half_round(points))


def _mended(points: Points) -> list[Points]:
    """The points with their other signs, and with a decimal point moved back to the right."""
    lat, lon = points
    factors = (1, -1), (-1, 1), (-1, -1), (1, 10), (10, 1), (10, 10)
    return [Points(lat * north, lon * east) for north, east in factors]


def _come_from(points: Points, undone: Points, places: Any) -> Flags:
    """Which points are at a place once a slip is `undone`, and are not believable as they are."""
    rows = np.flatnonzero((np.abs(undone.lat) <= 90) & (np.abs(undone.lon) <= 180))
    rows = rows[near(places, undone.take(rows), PLACE_M)]
    some, found = points.take(rows), np.zeros(points.size, bool)
    found[rows] = (to_town_m(some) > IN_TOWN_M) | (distance_m(some, undone.take(rows)) > _ABROAD_M)
    return found


def are_swapped(points: Points, places: Any) -> Flags:
    """Which points are at a place, in a tree of them, with latitude and longitude traded."""
    return _come_from(points, Points(points.lon, points.lat), places)


def lost_a_mark(points: Points, places: Any) -> Flags:
    """Which points are at a place, in a tree of them, once a sign or a decimal point is mended."""
    found = [_come_from(points, undone, places) for undone in _mended(points)]
    return np.asarray(np.any(found, axis=0))


def are_images(cells: Points, trips: Ints) -> Flags:
    """Which of the places' cells are in a region that is only another, swapped, mirrored or shrunk.

    Of two such regions the real one is that near a town, or else that with more trips.
    """
    region = _regions(cells)
    if not region.any():
        return np.zeros(cells.size, bool)
    total = np.bincount(region, trips)

    def mostly(flags: Flags) -> Flags:
        return np.asarray(2 * np.bincount(region, trips * flags) > total)

    signs = mostly(cells.lat < 0).astype(int) + mostly(cells.lon < 0)
    is_settled = mostly(to_town_m(cells) <= REMOTE_M)
    order = np.lexsort((total * _LOST_OVER_GAINED**signs, is_settled))
    standing, tree = np.argsort(order)[region], KDTree(cells.vectors())
    found = np.zeros(len(total), bool)
    for undone in (Points(cells.lon, cells.lat), *_mended(cells)):
        source = tree.query(undone.vectors())[1]
        is_far = distance_m(cells, undone) > STRAY_M
        found |= mostly(_come_from(cells, undone, tree) & is_far & (standing[source] > standing))
    return np.asarray(found[region])


def _regions(cells: Points) -> Ints:
    """Number the cells so that neighbouring places share a number."""
    ids, block = np.unique(cell_ids(cells, PLACE_M), return_inverse=True)
    tree = KDTree(cell_centres(ids, PLACE_M).vectors())
    pairs = tree.query_pairs(chord_within(3 * PLACE_M), output_type="ndarray")
    links = coo_array((np.ones(len(pairs)), tuple(pairs.T)), (len(ids), len(ids)))
    return np.asarray(connected_components(links, directed=False)[1][block])
