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
    """A tree of cuts that shares a sample about evenly among these tile numbers.

    Each cut crosses the longer side of the middle 80% of its points, so that strays do not sway it.
    With one tile or no points, the result is only a tile's number.
    """
    if len(tiles) == 1 or not sample.size:
        return tiles[0]
    spreads = [np.subtract(*np.quantile(axis, [0.9, 0.1])) for axis in sample]
    axis = int(spreads[1] * np.cos(np.radians(np.median(sample.lat))) > spreads[0])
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
    if isinstance(cut, int) or not points.size:
        return np.full(points.size, cut if isinstance(cut, int) else 0, np.int32)
    low, tile = points[cut.axis] < cut.at, np.empty(points.size, np.int32)
    tile[low], tile[~low] = tile_of(points.take(low), cut.low), tile_of(points.take(~low), cut.high)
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
        across = 180 if angle >= to_pole else np.degrees(np.arcsin(np.sin(angle) / np.sin(to_pole)))
        return Box(self.lat, self.lon, self.half_lat + np.degrees(angle), self.half_lon + across)

    def meets(
        self, lat: _Degrees, lon: _Degrees, half_lat: _Degrees = 0, half_lon: _Degrees = 0
    ) -> Flags:
        """Which of some positions, or of some boxes, touch this box."""
        apart, reach = np.abs(lon - self.lon), self.half_lon + half_lon
        level = np.abs(lat - self.lat) <= self.half_lat + half_lat
        return np.asarray(level & ((apart <= reach) | (apart >= 360 - reach)))


def box_around(points: Points) -> Box:
    """The box of the points' extreme degrees. With no points it is NaN, and meets nothing."""
    ends = np.array([[axis.min(), axis.max()] if len(axis) else [np.nan] * 2 for axis in points])
    return Box(*ends.mean(axis=1).tolist(), *(np.ptp(ends, axis=1) / 2).tolist())
