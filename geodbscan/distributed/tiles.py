"""Cut the globe into boxes with about as many positions each, and find what lies near a box."""

from typing import NamedTuple, TypeAlias

import numpy as np

from geodbscan._core.arrays import Flags, Floats, Ints
from geodbscan._core.sphere import EARTH_RADIUS_M, Points

_Degrees: TypeAlias = Floats | float


class Cut(NamedTuple):
    """A line that splits a region in two. Each side is a further cut, or a tile's number.

    Positions under `at` degrees on the `axis` (0 for latitude, 1 for longitude) go to `low`, and
    the rest to `high`.
    """

    axis: int
    at: float
    low: "Cut | int"
    high: "Cut | int"


def cut_tiles(sample: Points, tiles: range) -> Cut | int:
    """Cut the globe into tiles that share a sample about evenly.

    Each cut crosses the longer side of the middle 80% of its points, so that strays do not sway it.

    Parameters
    ----------
    tiles
        The numbers to give the tiles.

    Returns
    -------
    Cut or int
        A tree of cuts, for `tile_of`. With one tile or no points, only a tile's number.
    """
    if len(tiles) == 1 or not sample.size:
        return tiles[0]
    lat_spread, lon_spread = (np.subtract(*np.quantile(axis, [0.9, 0.1])) for axis in sample)
    axis = 1 if lon_spread * np.cos(np.radians(np.median(sample.lat))) > lat_spread else 0
    half = len(tiles) // 2
    at = float(np.quantile(sample[axis], half / len(tiles)))
    low = sample[axis] < at
    return Cut(
        axis,
        at,
        cut_tiles(sample.take(low), tiles[:half]),
        cut_tiles(sample.take(~low), tiles[half:]),
    )


def tile_of(points: Points, cut: Cut | int) -> Ints:
    """The number of the tile that each point falls in, under the cuts from `cut_tiles`."""
    if isinstance(cut, int):
        return np.full(points.size, cut, np.int32)
    tile = np.empty(points.size, np.int32)
    if points.size:
        low = points[cut.axis] < cut.at
        tile[low] = tile_of(points.take(low), cut.low)
        tile[~low] = tile_of(points.take(~low), cut.high)
    return tile


class Box(NamedTuple):
    """A centre and half sides, in degrees. It may reach across longitude 180."""

    lat: float
    lon: float
    half_lat: float
    half_lon: float

    def widened(self, distance_m: float) -> "Box":
        """A box that holds everything within this distance of this one."""
        # A thousandth more, and some millimetres, so that rounding never leaves a position out.
        angle = 1.001 * distance_m / EARTH_RADIUS_M + 1e-9
        to_pole = np.radians(90 - abs(self.lat) - self.half_lat)
        # A circle spans most longitude at the edge nearest a pole, and all of it if it holds one.
        across = 180 if angle >= to_pole else np.degrees(np.arcsin(np.sin(angle) / np.sin(to_pole)))
        return Box(self.lat, self.lon, self.half_lat + np.degrees(angle), self.half_lon + across)

    def meets(
        self, lat: _Degrees, lon: _Degrees, half_lat: _Degrees = 0, half_lon: _Degrees = 0
    ) -> Flags:
        """Which of some positions, or of some boxes if half sides are given, touch this box."""
        lat_meets = np.abs(lat - self.lat) <= self.half_lat + half_lat
        lon_apart = np.abs(lon - self.lon)
        lon_reach = self.half_lon + half_lon
        lon_meets = (lon_apart <= lon_reach) | (lon_apart >= 360 - lon_reach)
        return np.asarray(lat_meets & lon_meets)


def box_around(points: Points) -> Box:
    """The box of the points' extreme degrees. With no points it is NaN, and meets nothing."""
    if not points.size:
        return Box(np.nan, np.nan, np.nan, np.nan)
    south, west = (float(axis.min()) for axis in points)
    north, east = (float(axis.max()) for axis in points)
    return Box((south + north) / 2, (west + east) / 2, (north - south) / 2, (east - west) / 2)
