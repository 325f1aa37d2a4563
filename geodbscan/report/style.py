"""The colours and the first view, which the live map and its picture share."""

from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from geodbscan._core.arrays import Floats, Ints, sum_by_key, weighted_quantile
from geodbscan._core.sphere import (
    METRES_PER_DEGREE,
    Points,
    cell_centres,
    cell_ids,
    distance_m,
    unwrap_lon,
)

#: From Okabe and Ito's palette, which colour-blind readers can tell apart.
STATION_COLOURS = ("#0072B2", "#E69F00", "#009E73", "#D55E00", "#56B4E9", "#CC79A7")
BLUE, ORANGE, VERMILION = (STATION_COLOURS[i] for i in (0, 1, 3))
#: Neutral colours for text, for what matters less and for the ground, apart from any station's.
INK, GREY, PAPER = "#1c2530", "#9aa2ab", "#f6f6f3"

#: The busiest city is taken to be the busiest grid cell of about a city's width.
_CITY_CELL_M = 20_000
#: Far enough to take in a city's suburbs and airports, and to leave out a distant city.
_CITY_RADIUS_M = 75_000


class View(NamedTuple):
    """A box in degrees. Across longitude 180, one side runs past it."""

    south: float
    west: float
    north: float
    east: float

    def unwrap(self, lon: Floats) -> Floats:
        """These longitudes, moved by whole turns to the view's side of longitude 180."""
        return unwrap_lon(lon, (self.west + self.east) / 2)


def first_view(points: Points, trips: Ints, margin_m: float) -> View:
    """The box that a map opens on: most of the trips of the busiest city.

    It spans the middle 90% of those trips on each axis, with at least `margin_m` around them.
    """
    cells, sums = sum_by_key(cell_ids(points, _CITY_CELL_M), trips)
    centre = cell_centres(cells[[sums.argmax()]], _CITY_CELL_M)
    near = distance_m(points, centre) < _CITY_RADIUS_M
    lon = unwrap_lon(points.lon[near], centre.lon)
    ends = np.array([0.05, 0.95])
    south, north = weighted_quantile(points.lat[near], trips[near], ends)
    west, east = weighted_quantile(lon, trips[near], ends)
    up = max(margin_m / METRES_PER_DEGREE, 0.1 * (north - south))
    across = up / max(np.cos(np.radians(south)), 0.05)
    box = np.round([south - up, west - across, north + up, east + across], 4)
    return View(*box.tolist())


def station_colours(stations: Points) -> Ints:
    """Each station's index into `STATION_COLOURS`: the colour that is least used near it.

    A neighbour counts by the inverse sixth power of its distance, so the nearest matter most.
    """
    colours = np.full(stations.size, -1)
    if stations.size:
        vectors = stations.vectors()
        gaps, neighbours = KDTree(vectors).query(vectors, np.arange(1, min(stations.size, 16) + 1))
        # The most crowded choose first, while they still have a choice.
        for station in np.argsort(gaps[:, min(stations.size - 1, 4)], kind="stable"):
            near = colours[neighbours[station]]
            clash = np.zeros(len(STATION_COLOURS))
            np.add.at(clash, near[near >= 0], (gaps[station][near >= 0] + 1e-9) ** -6)
            colours[station] = clash.argmin()
    return colours
