"""Metres, degrees and unit vectors. Positions are always latitude, then longitude.

The Earth is taken as a sphere of radius R. A position is also the *unit vector* from its centre,
(cos lat cos lon, cos lat sin lon, sin lat). The straight line between two unit vectors is their
*chord*, which is 2 sin(d / 2R) for a great-circle distance d. A longer distance always has a longer
chord, so searches compare chords and need no trigonometry.
"""

from typing import Any, NamedTuple

import numpy as np

from geodbscan._core.arrays import Flags, Floats, Ints
from geodbscan._core.compiled import inlined, kernel
from geodbscan._core.unit_vectors import degrees_to_vectors

#: The mean radius of the WGS 84 ellipsoid.
EARTH_RADIUS_M = 6_371_008.8
METRES_PER_DEGREE = EARTH_RADIUS_M * np.pi / 180

#: Ten nanometres. Rounding in the unit vectors must not part two points at exactly the limit.
_INCLUSIVE_CHORD = 1.5e-15
#: `vector_sums` splits a coordinate into two 20-bit halves, leaving 33 of a float's 53 for trips.
_HALF_BITS = 20
_HALF_SCALE = 2.0**_HALF_BITS
#: A degree of longitude as a share of one at the equator, for each quarter degree of latitude. The
#: floor avoids a division by zero at the poles.
_SHRINK_BY_QUARTER_DEGREE = np.maximum(np.cos(np.radians(np.arange(361) / 4)), 1e-3)


class Points(NamedTuple):
    """Positions in degrees of WGS 84, as two arrays of one length."""

    lat: Floats
    lon: Floats

    @classmethod
    def of(cls, table: Any) -> "Points":
        """A copy of a table's `lat` and `lon` columns."""
        return cls(np.array(table["lat"], float), np.array(table["lon"], float))

    @property
    def size(self) -> int:
        return len(self.lat)

    def take(self, chosen: Ints | Flags | slice) -> "Points":
        """The points chosen by indices, a mask or a slice."""
        return Points(self.lat[chosen], self.lon[chosen])

    def vectors(self) -> Floats:
        """The positions as unit vectors, of shape (n, 3)."""
        axes = np.empty((3, self.size))
        axes[0], axes[1] = self
        degrees_to_vectors(axes[0], axes[1], axes[2])
        return np.column_stack(tuple(axes))


NO_POINTS = Points(np.empty(0), np.empty(0))


def join_points(*several: Points) -> Points:
    """One or more sets of positions, end to end."""
    return Points(*(np.concatenate(column) for column in zip(*several, strict=True)))


def from_vectors(vectors: Floats) -> Points:
    """The positions that 3-D vectors point at from the Earth's centre, whatever their length."""
    x, y, z = vectors.T
    return Points(np.degrees(np.arctan2(z, np.hypot(x, y))), np.degrees(np.arctan2(y, x)))


def chord_within(distance_m: float) -> float:
    """The longest chord of the unit sphere that counts as within this distance."""
    return float(2 * np.sin(min(distance_m / EARTH_RADIUS_M, np.pi) / 2)) + _INCLUSIVE_CHORD


def chord_to_m(chord: Floats) -> Floats:
    """Great-circle metres from straight distances between unit vectors."""
    return np.asarray(2 * EARTH_RADIUS_M * np.arcsin(np.minimum(chord / 2, 1)))


def distance_m(a: Points, b: Points) -> Floats:
    """Great-circle metres from each position of `a` to the one in the same row of `b`."""
    return chord_to_m(np.linalg.norm(a.vectors() - b.vectors(), axis=1))


def vector_sums(points: Points, weights: Ints, group: Ints, groups: int) -> Ints:
    """Weighted sums of unit vectors by group, for `centroids`.

    Each axis is held to 6 micrometres as two whole numbers, so sums of up to 2**33 trips are
    exact: they are the same in any order and can be added across parts.

    Parameters
    ----------
    points, weights, group
        For each row: its position, its whole-number weight, and its group, from 0.
    groups
        The number of groups.

    Returns
    -------
    Ints
        Of shape (groups, 6): the high halves of x, y and z, and then the low halves.
    """
    return sum_vectors(points.vectors(), weights, group, groups)


def sum_vectors(vectors: Floats, weights: Ints, group: Ints, groups: int) -> Ints:
    """`vector_sums` of positions that are unit vectors already, of shape (n, 3)."""
    sums = np.zeros((groups, 6), np.int64)
    _add_halves(vectors, weights.astype(np.int64), group.astype(np.int64), sums)
    return sums


@kernel
def _add_halves(vectors: Floats, weights: Ints, group: Ints, sums: Ints) -> None:
    """Add the high and low halves of each weighted vector to its group's row of `sums`."""
    for i in range(len(group)):
        for axis in range(3):
            whole = int(np.rint(vectors[i, axis] * _HALF_SCALE * _HALF_SCALE))
            sums[group[i], axis] += (whole >> _HALF_BITS) * weights[i]
            sums[group[i], axis + 3] += (whole & ((1 << _HALF_BITS) - 1)) * weights[i]


def centroids(sums: Ints | Floats) -> Points:
    """Each group's mean position, from its row of `vector_sums`. Rounded to about 0.1 mm."""
    lat, lon = from_vectors(sums[:, :3] * _HALF_SCALE + sums[:, 3:])
    return Points(lat.round(9), lon.round(9))


def cell_ids(points: Points, side_m: float) -> Ints:
    """Each point's cell in a grid that covers the world.

    The grid has bands of latitude, each cut into columns eastwards from longitude -180.

    Parameters
    ----------
    side_m
        The height of a cell. Its width is at most that, and close to it.

    Returns
    -------
    Ints
        Each id holds its band, negative in the south, in the high 32 bits, and its column in the
        low 32.
    """
    ids = np.empty(points.size, np.int64)
    _number_cells(*_doubles(points), side_m / METRES_PER_DEGREE, ids)
    return ids


def _doubles(points: Points) -> Points:
    """The two axes as one type of array, so that a kernel is compiled only once."""
    return Points(*(np.require(axis, float, ["C", "W", "E"]) for axis in points))


@kernel
def _number_cells(lat: Floats, lon: Floats, side: float, ids: Ints) -> None:
    """Fill in `ids` for `cell_ids`. `side` is the height of a band in degrees."""
    for i in range(len(ids)):
        band = np.floor(lat[i] / side)
        quarter = min(np.uint32(_quarter_degrees(band, side)), np.uint32(360))
        column = np.floor((lon[i] + 180) * _SHRINK_BY_QUARTER_DEGREE[quarter] / side)
        ids[i] = (int(band) << 32) + int(column)


def cell_centres(ids: Ints, side_m: float) -> Points:
    """The middle of each cell that `cell_ids` numbered with the same `side_m`."""
    side = side_m / METRES_PER_DEGREE
    band, column = ids >> 32, ids & 0xFFFFFFFF
    shrink = _SHRINK_BY_QUARTER_DEGREE[_quarter_degrees(band, side).astype(np.intp)]
    lon = (column + 0.5) * side / shrink - 180
    return Points(np.clip((band + 0.5) * side, -90, 90), np.minimum(lon, 180))


@inlined
def _quarter_degrees(band: Any, side: float) -> Any:
    """The quarter degrees from the equator to a band of cells that is `side` degrees high.

    A column's width changes only every quarter degree, so that neighbouring bands line up.
    """
    return (abs(band + 0.5) - 0.5) * (side * 4)


def unwrap_lon(lon: Floats, around: Floats | float) -> Floats:
    """The same longitudes, moved by whole turns to within 180 degrees of `around`."""
    return np.asarray(lon + 360 * np.round((around - lon) / 360))


def local_axes(centres: Points) -> Floats:
    """The unit vectors east, north and up at each centre, in an array of shape (n, 3, 3)."""
    lon = np.radians(centres.lon)
    east = np.column_stack([-np.sin(lon), np.cos(lon), 0 * lon])
    up = centres.vectors()
    return np.stack([east, np.cross(up, east), up], axis=1)


class Plane:
    """Metres east and north of one position: an azimuthal equidistant projection.

    Parameters
    ----------
    lat, lon
        The origin, in degrees. Distances and bearings from it are true anywhere on the globe.
    """

    def __init__(self, lat: float, lon: float) -> None:
        self._axes = local_axes(Points(np.array([lat]), np.array([lon])))[0]

    def to_xy(self, points: Points) -> Floats:
        """A row of metres east and north for each position."""
        local = np.einsum("ij,kj->ik", points.vectors(), self._axes)
        angle = np.arctan2(np.hypot(local[:, 0], local[:, 1]), local[:, 2])
        return np.asarray(local[:, :2] * (EARTH_RADIUS_M / np.sinc(angle / np.pi))[:, None])

    def to_points(self, xy: Floats) -> Points:
        """The positions of rows of metres east and north."""
        angle = np.hypot(xy[:, 0], xy[:, 1]) / EARTH_RADIUS_M
        across = xy * (np.sinc(angle / np.pi) / EARTH_RADIUS_M)[:, None]
        local = np.column_stack([across, np.cos(angle)])
        return from_vectors(np.einsum("ij,jk->ik", local, self._axes))


def position_hashes(points: Points) -> Ints:
    """64 bits that look random but depend on position alone (SplitMix64's mixer)."""
    hashes = np.empty(points.size, np.uint64)
    lat, lon = (axis.view(np.uint64) for axis in _doubles(points))
    _hash_bits(lat, lon, hashes)
    return hashes


@kernel
def _hash_bits(lat: Ints, lon: Ints, hashes: Ints) -> None:
    """Fill in `hashes`, from the degrees seen as unsigned integers."""
    for i in range(len(hashes)):
        state = np.uint64(1)
        for bits in (lat[i], lon[i]):
            state += bits if bits << np.uint64(1) else np.uint64(0)  # -0.0 is the same as 0.0.
            state = (state ^ state >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
            state = (state ^ state >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
            state ^= state >> np.uint64(31)
        hashes[i] = state


def position_noise(points: Points) -> Floats:
    """Numbers from 0 to 1 that look random but depend on position alone."""
    return np.asarray((position_hashes(points) >> np.uint64(11)) / 2.0**53)
