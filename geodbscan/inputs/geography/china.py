"""Undo the shifts that maps and GPS feeds in mainland China add to positions.

GCJ-02 moves a position by some hundreds of metres, and Baidu's BD-09 moves that again. Neither has
an official definition. These are the formulas that are known to reproduce them to a metre or so.

Only the forward shift has a formula. It changes slowly from place to place, so it is undone by
starting from the shifted position and repeating

    guess = guess + (shifted - shift(guess))
"""

from collections.abc import Callable

import numpy as np

from geodbscan._core.sphere import Points

#: The Krasovsky ellipsoid, on which the shift is turned from metres into degrees.
_EQUATOR_M, _ECCENTRICITY_SQUARED = 6_378_245.0, 0.006693421622965943
#: Waves in the shift, each as its half period in degrees and its height in units of 2/3 m.
_FINE_WAVES = ((1 / 6, 20), (1 / 2, 20))
_NORTH_WAVES = ((1, 20), (3, 40), (12, 160), (30, 320))
_EAST_WAVES = ((1, 20), (3, 40), (12, 150), (30, 300))
#: Each round of undoing a shift cuts the error to under a hundredth.
_ROUNDS = 3


def from_gcj02(points: Points) -> Points:
    """WGS 84 positions from GCJ-02 ones. Those outside a box around China were never shifted."""
    lat, lon = points
    inside = (lon > 72.004) & (lon < 137.8347) & (lat > 0.8293) & (lat < 55.8271)
    return Points(*np.where(inside, _undo(_to_gcj02, points), points))


def from_bd09(points: Points) -> Points:
    """WGS 84 positions from Baidu's BD-09 ones."""
    return from_gcj02(_undo(_to_bd09, points))


def _undo(shift: Callable[[Points], Points], shifted: Points) -> Points:
    guess = np.array(shifted)
    with np.errstate(invalid="ignore"):  # An infinite cell is rejected later.
        for _ in range(_ROUNDS):
            guess += np.subtract(shifted, shift(Points(*guess)))
    return Points(*guess)


def _to_gcj02(points: Points) -> Points:
    x, y = points.lon - 105, points.lat - 35

    def waves(degrees: np.ndarray, table: tuple[tuple[float, int], ...]) -> np.ndarray:
        return np.asarray(sum(high * np.sin(np.pi * degrees / half) for half, high in table) / 1.5)

    shared_m = 0.1 * x * y + waves(x, _FINE_WAVES)
    root = np.sqrt(np.abs(x))
    north_m = -100 + 2 * x + 3 * y + 0.2 * y * y + 0.2 * root + shared_m + waves(y, _NORTH_WAVES)
    east_m = 300 + x + 2 * y + 0.1 * x * x + 0.1 * root + shared_m + waves(x, _EAST_WAVES)
    lat = np.radians(points.lat)
    # The ellipsoid's radii of curvature, across the meridian and along it, turn metres into angles.
    squash = 1 - _ECCENTRICITY_SQUARED * np.sin(lat) ** 2
    across_m = _EQUATOR_M / np.sqrt(squash)
    along_m = across_m * (1 - _ECCENTRICITY_SQUARED) / squash
    return Points(
        points.lat + np.degrees(north_m / along_m),
        points.lon + np.degrees(east_m / across_m / np.cos(lat)),
    )


def _to_bd09(points: Points) -> Points:
    lat, lon = points
    radius = np.hypot(lat, lon) + 2e-5 * np.sin(np.radians(3000 * lat))
    angle = np.arctan2(lat, lon) + 3e-6 * np.cos(np.radians(3000 * lon))
    return Points(radius * np.sin(angle) + 0.006, radius * np.cos(angle) + 0.0065)
