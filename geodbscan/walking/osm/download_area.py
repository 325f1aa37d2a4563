"""The area to download streets for: whole squares of a fixed world grid, which show no address."""

from itertools import groupby
from typing import NamedTuple

import numpy as np

from geodbscan._core.arrays import Floats, Ints
from geodbscan._core.sphere import METRES_PER_DEGREE, Points
from geodbscan.errors import InputError

#: A square is a twentieth of a degree each way, which is 5.6 km from south to north.
_SQUARES_PER_DEGREE = 20
#: A square with fewer trips is left out, since its place in the outline would be due to one rider.
_LEAST_TRIPS = 5
#: So are the quietest squares that have this share of the trips between them. A city's few trips
#: from far away would otherwise multiply the download.
_LEFT_OUT_SHARE = 0.005
#: This much of a dense city is most of the gigabyte a day that public servers allow one user.
MOST_AREA_KM2 = 1500
EXTRACT_ADVICE = (
    "give --streets an .osm.pbf extract from download.geofabrik.de or extract.bbbike.org"
)


class Box(NamedTuple):
    """In degrees, in the order that Overpass takes."""

    south: float
    west: float
    north: float
    east: float


def in_busy_squares(points: Points, trips: Ints) -> Points:
    """Of points with so many trips each, those whose squares are worth a download. Some are."""
    square = np.unique(_squares(*points), axis=0, return_inverse=True)[1].ravel()
    totals = np.bincount(square, trips)
    rising = np.sort(totals)
    least = rising[np.searchsorted(np.cumsum(rising), _LEFT_OUT_SHARE * rising.sum())]
    return points.take(totals[square] >= min(max(least, _LEAST_TRIPS), rising[-1]))


def area_around(points: Points, margin_m: float) -> list[Box]:
    """A few boxes of whole squares that reach `margin_m` beyond the points.

    Raises InputError if they cover more than a public server should be asked for.
    """
    lat, lon = points
    high = margin_m / METRES_PER_DEGREE
    wide = np.minimum(high / np.cos(np.radians(lat)), 180)
    spans = np.unique(_squares(lat - high, lon - wide, lat + high, lon + wide), axis=0)
    half_turn, pole = 180 * _SQUARES_PER_DEGREE, 90 * _SQUARES_PER_DEGREE
    squares = {
        (row, (column + half_turn) % (2 * half_turn) - half_turn)
        for south, west, north, east in spans.tolist()
        for row in range(max(south, -pole), min(north + 1, pole))
        for column in range(west, east + 1)
    }
    middles = np.radians([(row + 0.5) / _SQUARES_PER_DEGREE for row, _ in squares])
    area_km2 = np.cos(middles).sum() * (METRES_PER_DEGREE / 1000 / _SQUARES_PER_DEGREE) ** 2
    if area_km2 > MOST_AREA_KM2:
        raise InputError(
            f"The streets around the trips cover {area_km2:,.0f} km², which is too large an area "
            f"to download: the limit is {MOST_AREA_KM2:,} km². Keep a part with --area, or "
            f"{EXTRACT_ADVICE}."
        )
    return _as_boxes(squares)


def _squares(*degrees: Floats) -> Ints:
    """A column for each of these latitudes or longitudes, with the grid's row or column there."""
    return np.asarray(np.floor(np.column_stack(degrees) * _SQUARES_PER_DEGREE), np.int64)


def _as_boxes(squares: set[tuple[int, int]]) -> list[Box]:
    """Join squares, given by row and column, along their rows, and then runs that line up."""
    boxes: list[tuple[int, int, int, int]] = []
    for (row, _), run in groupby(enumerate(sorted(squares)), lambda n: (n[1][0], n[1][1] - n[0])):
        columns = [column for _, (_, column) in run]
        west, east = columns[0], columns[-1] + 1
        below = next((box for box in boxes if box[1:] == (west, row, east)), None)
        if below:
            boxes.remove(below)
        boxes.append((below[0] if below else row, west, row + 1, east))
    return [Box(*(edge / _SQUARES_PER_DEGREE for edge in box)) for box in boxes]
