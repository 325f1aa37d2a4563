"""Recognise a position that a slip has made out of a real one.

A *slip* is one of the mistakes that files are known to have: latitude and longitude are swapped, a
minus sign is lost or gained, a decimal point has moved one place to the left, or one coordinate is
replaced by a 0 or by another column's number.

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
#: A minus sign is taken to be this many times likelier to be lost than gained.
_LOST_OVER_GAINED = 10
#: `PLACE_M`, roughly.
_PLACE_DEGREES = 0.1


def near(tree: Any, points: Points, within_m: float) -> Flags:
    """Which points are close to any of some others.

    Parameters
    ----------
    tree
        A scipy KDTree of the others' unit vectors.
    points, within_m
        The points to test, and the greatest distance along the globe.

    Returns
    -------
    Flags
        One for each of `points`.
    """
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


def lost_a_coordinate(points: Points, places: Points) -> Flags:
    """Which points pair a latitude or longitude of the `places` with a 0 or a round number."""
    # Latitudes and longitudes go in one list, since a cell may have moved to the other column.
    known = np.unique(np.rint(np.concatenate(places) / _PLACE_DEGREES))
    known = np.add.outer(known, [-1, 0, 1])  # with the neighbours on either side
    lat_known, lon_known = (np.isin(np.rint(axis / _PLACE_DEGREES), known) for axis in points)
    fits = (_is_round(points.lat) & lon_known) | (_is_round(points.lon) & lat_known)
    return np.asarray(fits & is_half_round(points))


def _mended(points: Points) -> list[Points]:
    """The points with their other signs, and with a decimal point moved back to the right."""
    lat, lon = points
    factors = (1, -1), (-1, 1), (-1, -1), (1, 10), (10, 1), (10, 10)
    return [Points(lat * north, lon * east) for north, east in factors]


def _are_explained(points: Points, undone: Points, places: Any) -> Flags:
    """Which points are at a place once a slip is `undone`, and are not believable as they are.

    A point is believable if it is in a town, and not on another continent than that place.
    """
    rows = np.flatnonzero((np.abs(undone.lat) <= 90) & (np.abs(undone.lon) <= 180))
    rows = rows[near(places, undone.take(rows), PLACE_M)]
    suspects = points.take(rows)
    is_abroad = distance_m(suspects, undone.take(rows)) > _ABROAD_M
    explained = np.zeros(points.size, bool)
    explained[rows] = (to_town_m(suspects) > IN_TOWN_M) | is_abroad
    return explained


def are_swapped(points: Points, places: Any) -> Flags:
    """Which points are at one of the `places`, a KDTree, with latitude and longitude traded."""
    return _are_explained(points, Points(points.lon, points.lat), places)


def lost_sign_or_digit(points: Points, places: Any) -> Flags:
    """Which points are at one of the `places`, a KDTree, once a sign or a point is mended."""
    by_slip = [_are_explained(points, undone, places) for undone in _mended(points)]
    return np.asarray(np.any(by_slip, axis=0))


def are_images(cells: Points, trips: Ints) -> Flags:
    """Find the regions that a slip has made out of another region.

    Neighbouring places form a region. Where undoing a slip moves most of one region's trips into
    another, only one of the two is real: the one near a town, or else the one with more trips. In
    that count each minus sign multiplies a region's trips by ten, as signs are mostly lost.

    Parameters
    ----------
    cells, trips
        The middles of the cells that look like places, and the trips in each.

    Returns
    -------
    Flags
        Which cells are in a region that is not real.
    """
    region = _regions(cells)
    if not region.any():  # There is only one.
        return np.zeros(cells.size, bool)
    region_trips = np.bincount(region, trips)

    def mostly(flags: Flags) -> Flags:
        """For each region, whether most of its trips are in the cells with a flag."""
        return np.asarray(2 * np.bincount(region, trips * flags) > region_trips)

    minus_signs = mostly(cells.lat < 0).astype(int) + mostly(cells.lon < 0)
    is_near_town = mostly(to_town_m(cells) <= REMOTE_M)
    least_real_first = np.lexsort((region_trips * _LOST_OVER_GAINED**minus_signs, is_near_town))
    rank = np.argsort(least_real_first)[region]  # for each cell
    tree = KDTree(cells.vectors())
    is_image = np.zeros(len(region_trips), bool)
    for undone in (Points(cells.lon, cells.lat), *_mended(cells)):
        _, source = tree.query(undone.vectors())
        is_far = distance_m(cells, undone) > STRAY_M
        is_image |= mostly(_are_explained(cells, undone, tree) & is_far & (rank[source] > rank))
    return np.asarray(is_image[region])


def _regions(cells: Points) -> Ints:
    """Each cell's region, from 0. A region is a chain of 10 km blocks at most 30 km apart."""
    ids, block = np.unique(cell_ids(cells, PLACE_M), return_inverse=True)
    tree = KDTree(cell_centres(ids, PLACE_M).vectors())
    pairs = tree.query_pairs(chord_within(3 * PLACE_M), output_type="ndarray")
    links = coo_array((np.ones(len(pairs)), tuple(pairs.T)), (len(ids), len(ids)))
    return np.asarray(connected_components(links, directed=False)[1][block])
