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
BLUE, ORANGE, _, VERMILION, _, _ = STATION_COLOURS
#: Neutral colours that no station has: for text, for what matters less, and for the background.
INK, GREY, PAPER = "#1c2530", "#9aa2ab", "#f6f6f3"
BORDER = "#c3c8ce"


class MarkStyle(NamedTuple):
    """How one kind of station is marked on a map.

    Attributes
    ----------
    meaning
        Its text in the legend.
    fill, ink
        The colour inside it, and that of its edge and its label.
    is_round
        Whether it is a circle or a square.
    sign
        Goes before the label, so that colour is never the only difference.
    """

    meaning: str
    fill: str
    ink: str
    is_round: bool = True
    sign: str = ""


#: New stations have a colour that no trip has. map.css gives the live map the same ones.
MARKS = {
    "new": MarkStyle("New station", "#6a1b9a", "#fff"),
    "existing": MarkStyle("Existing stand", "#fff", INK, is_round=False),
    "closed": MarkStyle("Stand that closes", "#b3261e", "#fff", is_round=False, sign="\u00d7"),
    "unserved": MarkStyle("Large unserved area", "#ffe14d", INK, is_round=False),
    "added": MarkStyle("Station added", BLUE, "#fff", sign="+"),
    "removed": MarkStyle("Station removed", VERMILION, "#fff", is_round=False, sign="\u00d7"),
    "moved": MarkStyle("Station moved", INK, "#fff"),
    "origin": MarkStyle("Station moved from here", "#fff", INK),
    "kept": MarkStyle("Station kept", "#56606b", "#fff"),
}

#: The busiest city is taken to be the busiest grid cell of about a city's width.
_CITY_CELL_M = 20_000
#: Far enough to take in a city's suburbs and airports, and to leave out a distant city.
_CITY_RADIUS_M = 75_000
#: A view's sides are rounded to about 10 m. This margin keeps them apart even around one point.
_LEAST_MARGIN_M = 30
#: A station's colour is chosen against so many of the nearest stations, itself included.
_COLOUR_NEIGHBOURS = 16


class View(NamedTuple):
    """A box in degrees. Across longitude 180, one side runs past it."""

    south: float
    west: float
    north: float
    east: float

    def unwrap(self, lon: Floats) -> Floats:
        """These longitudes, moved by whole turns to the view's side of longitude 180."""
        return unwrap_lon(lon, (self.west + self.east) / 2)

    @property
    def centre(self) -> Points:
        return Points(*np.array([[self.south + self.north], [self.west + self.east]]) / 2)

    def to_metres(self, points: Points) -> Floats:
        """A row for each point: metres east and north of the centre, on a flat map."""
        lat, lon = self.centre
        east = (self.unwrap(points.lon) - lon) * _lon_scale(lat[0])
        return np.asarray(np.column_stack([east, points.lat - lat]) * METRES_PER_DEGREE)

    @property
    def size_m(self) -> tuple[float, float]:
        """The width and the height."""
        across = (self.east - self.west) * _lon_scale(self.centre.lat[0])
        return across * METRES_PER_DEGREE, (self.north - self.south) * METRES_PER_DEGREE

    def including(self, points: Points, margin_m: float) -> "View":
        """This view, widened to hold the points with a margin around each."""
        lon = self.unwrap(points.lon)
        up = margin_m / METRES_PER_DEGREE
        across = up / _lon_scale(self.centre.lat[0])
        box = [
            np.min(points.lat - up, initial=self.south),
            np.min(lon - across, initial=self.west),
            np.max(points.lat + up, initial=self.north),
            np.max(lon + across, initial=self.east),
        ]
        return View(*np.round(box, 4).tolist())


def _lon_scale(lat: float) -> float:
    """The length of a degree of longitude against one of latitude, kept above 0 at the poles."""
    return max(float(np.cos(np.radians(lat))), 0.01)


def around(points: Points, margin_m: float) -> View:
    """The least view that holds some points, with a margin around each."""
    first = float(points.lat[0]), float(points.lon[0])
    return View(*first, *first).including(points, max(margin_m, _LEAST_MARGIN_M))


def first_view(points: Points, trips: Ints, margin_m: float, share: float = 0.9) -> View:
    """The box that a map opens on: most of the trips of the busiest city.

    Parameters
    ----------
    points, trips
        Positions, and the trips at each.
    margin_m
        The least margin. A tenth of the box's height is used if that is more.
    share
        The box spans this middle share of the city's trips, on each axis.

    Returns
    -------
    View
    """
    cells, sums = sum_by_key(cell_ids(points, _CITY_CELL_M), trips)
    centre = cell_centres(cells[[sums.argmax()]], _CITY_CELL_M)
    near = distance_m(points, centre) < _CITY_RADIUS_M
    lon = unwrap_lon(points.lon[near], centre.lon)
    ends = np.array([1 - share, 1 + share]) / 2
    south, north = weighted_quantile(points.lat[near], trips[near], ends)
    west, east = weighted_quantile(lon, trips[near], ends)
    up = max(max(margin_m, _LEAST_MARGIN_M) / METRES_PER_DEGREE, 0.1 * (north - south))
    across = up / _lon_scale(south)
    box = np.round([south - up, west - across, north + up, east + across], 4)
    return View(*box.tolist())


def station_colours(stations: Points) -> Ints:
    """Each station's index into `STATION_COLOURS`: the colour that is least used near it.

    A neighbour counts by the inverse sixth power of its distance, so the nearest matter most.
    """
    colours = np.full(stations.size, -1)
    if not stations.size:
        return colours
    vectors = stations.vectors()
    ranks = np.arange(1, min(stations.size, _COLOUR_NEIGHBOURS) + 1)
    gaps, neighbours = KDTree(vectors).query(vectors, ranks)
    # The most crowded stations choose first, while they still have a choice.
    fourth_gap = gaps[:, min(stations.size - 1, 4)]
    for station in np.argsort(fourth_gap, kind="stable"):
        near = colours[neighbours[station]]
        clash = (gaps[station][near >= 0] + 1e-9) ** -6
        colours[station] = np.bincount(near[near >= 0], clash, len(STATION_COLOURS)).argmin()
    return colours
