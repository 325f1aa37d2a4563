"""Choose the area to download streets for.

The server is sent only whole squares of a fixed world grid, and only squares with several trips, so
that the request gives away no one's address.
"""

from typing import NamedTuple

import numpy as np

from geodbscan._core.arrays import Floats, Ints
from geodbscan._core.sphere import METRES_PER_DEGREE, Points
from geodbscan.errors import InputError

#: A square is a twentieth of a degree each way, which is 5.6 km from south to north.
_SQUARES_PER_DEGREE = 20
#: A square with fewer trips is left out, since asking for it could show where one rider lives.
_LEAST_TRIPS = 5
#: The quietest squares are left out too, up to this share of all trips between them. A city's few
#: trips from far away would otherwise multiply the download.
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
    """Leave out the points whose squares have too few trips to be worth a download.

    Parameters
    ----------
    points, trips
        Positions, and the number of trips at each.

    Returns
    -------
    Points
        The rest. The busiest square is always kept, however few trips it has.
    """
    square = np.unique(_squares(*points), axis=0, return_inverse=True)[1].ravel()
    totals = np.bincount(square, trips)
    rising = np.sort(totals)
    least = rising[np.searchsorted(np.cumsum(rising), _LEFT_OUT_SHARE * rising.sum())]
    least = min(max(least, _LEAST_TRIPS), totals.max())
    return points.take(totals[square] >= least)


def area_around(points: Points, margin_m: float) -> list[Box]:
    """Cover some points with a few boxes of whole squares.

    Parameters
    ----------
    points, margin_m
        The boxes reach at least this far beyond each of the points.

    Returns
    -------
    list of Box
        They do not overlap, and none crosses the date line.

    Raises
    ------
    InputError
        If they cover more than a public server should be asked for.
    """
    lat, lon = points
    dy = margin_m / METRES_PER_DEGREE
    dx = np.minimum(dy / np.cos(np.radians(lat)), 180)
    spans = np.unique(_squares(lat - dy, lon - dx, lat + dy, lon + dx), axis=0)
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
    for row, column in sorted(squares):
        if (row, column - 1) in squares:
            continue  # It is part of a run that started farther west.
        west = east = column
        while (row, east) in squares:
            east += 1
        below = next((box for box in boxes if box[1:] == (west, row, east)), None)
        if below:
            boxes.remove(below)
        boxes.append((below[0] if below else row, west, row + 1, east))
    return [Box(*(edge / _SQUARES_PER_DEGREE for edge in box)) for box in boxes]
