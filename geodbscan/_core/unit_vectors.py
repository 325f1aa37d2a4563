"""Degrees to unit vectors in bulk, by series that the compiler can vectorise.

The C library's sine and cosine take one angle at a time. These are as accurate, to 2e-16.
"""

import math

import numpy as np

from geodbscan._core.arrays import Floats
from geodbscan._core.compiled import inlined, kernel

#: Taylor's series in the square of the angle, highest power first and without the leading 1. Up to
#: 45 degrees, the first term left out is under 1e-17.
_SINE = tuple((-1) ** k / math.factorial(2 * k + 1) for k in range(8, 0, -1))
_COSINE = tuple((-1) ** k / math.factorial(2 * k) for k in range(8, 0, -1))


@kernel
def degrees_to_vectors(lat_then_x: Floats, lon_then_y: Floats, z: Floats) -> None:
    """Overwrite latitudes with x and longitudes with y, and fill in z."""
    for i in range(len(z)):
        up, across = _sine_and_cosine(lat_then_x[i])
        east, front = _sine_and_cosine(lon_then_y[i])
        lat_then_x[i], lon_then_y[i], z[i] = across * front, across * east, up


@inlined
def _sine_and_cosine(degrees: float) -> tuple[float, float]:
    """Sum the series by Horner's rule, after taking off whole quarter turns, which is exact."""
    quarters = np.rint(degrees * (1 / 90))
    angle = (degrees - 90 * quarters) * (math.pi / 180)
    square = angle * angle
    sine = cosine = 0.0
    for k in range(len(_SINE)):
        sine, cosine = (sine + _SINE[k]) * square, (cosine + _COSINE[k]) * square
    sine, cosine = angle + angle * sine, 1 + cosine
    turns = np.int32(quarters)
    if turns & 1:
        sine, cosine = cosine, -sine
    return (-sine, -cosine) if turns & 2 else (sine, cosine)
