"""The colours, the marks and the box of a view, which the live map and the still one share."""

from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from geodbscan._core.arrays import Floats, Ints
from geodbscan._core.sphere import (
    METRES_PER_DEGREE,
    Points,
    unwrap_lon,
)

#: Neutral colours: for text, for what matters less, and for the ground.
INK, GREY, PAPER = "#1c2530", "#a3adb8", "#faf9f5"
BORDER = "#d3d6d9"
#: The ground beyond the districts, where those show the shape of the city.
BEYOND = "#e9eef1"
#: Blue is always what a plan gives, and orange who is left out. Readers with any kind of colour
#: blindness can tell the two apart.
BLUE, ORANGE = "#2a7fbf", "#e8590c"
#: The darker shades of those, for marks and words, and a colour for what a plan takes away.
DARK_BLUE, DARK_ORANGE, PLUM = "#0d4a7d", "#a63c00", "#86124f"
#: For telling stations or hotspots from their neighbours. They are from Okabe and Ito's palette.
DISTINCT_COLOURS = ("#0072B2", "#E69F00", "#009E73", "#D55E00", "#56B4E9", "#CC79A7")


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


MARKS = {
    "new": MarkStyle("New station", DARK_BLUE, "#fff"),
    "existing": MarkStyle("Existing stand", "#48525d", "#fff", is_round=False),
    "station": MarkStyle("Station", DARK_BLUE, "#fff"),
    "closed": MarkStyle("Stand that closes", PLUM, "#fff", is_round=False, sign="\u00d7"),
    "left": MarkStyle("Stand moves from here", "#fff", PLUM, is_round=False, sign="\u2192"),
    "unserved": MarkStyle("Largest gaps", "#fff", DARK_ORANGE),
    "hotspot": MarkStyle("The busiest, by number", INK, "#fff"),
    "event": MarkStyle("Event", PLUM, "#fff", is_round=False),
    "venue": MarkStyle("Venue", "#fff", PLUM, is_round=False),
    "added": MarkStyle("Station added", DARK_BLUE, "#fff", sign="+"),
    "removed": MarkStyle("Station removed", DARK_ORANGE, "#fff", is_round=False, sign="\u00d7"),
    "moved": MarkStyle("Station moved", INK, "#fff"),
    "origin": MarkStyle("Station moved from here", "#fff", INK),
    "kept": MarkStyle("Station kept", "#6b7580", "#fff"),
}

#: A view's sides are rounded to about 10 m. This margin keeps them apart even around one point.
LEAST_MARGIN_M = 30
#: A place's colour is chosen against so many of the nearest places, itself included.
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
        east = (self.unwrap(points.lon) - lon) * lon_scale(lat[0])
        return np.asarray(np.column_stack([east, points.lat - lat]) * METRES_PER_DEGREE)

    @property
    def size_m(self) -> tuple[float, float]:
        """The width and the height."""
        across = (self.east - self.west) * lon_scale(self.centre.lat[0])
        return across * METRES_PER_DEGREE, (self.north - self.south) * METRES_PER_DEGREE

    def including(self, points: Points, margin_m: float) -> "View":
        """This view, widened to hold the points with a margin around each."""
        lon = self.unwrap(points.lon)
        up = margin_m / METRES_PER_DEGREE
        across = up / lon_scale(self.centre.lat[0])
        box = [
            np.min(points.lat - up, initial=self.south),
            np.min(lon - across, initial=self.west),
            np.max(points.lat + up, initial=self.north),
            np.max(lon + across, initial=self.east),
        ]
        return View(*np.round(box, 4).tolist())


def lon_scale(lat: float) -> float:
    """The length of a degree of longitude against one of latitude, kept above 0 at the poles."""
    return max(float(np.cos(np.radians(lat))), 0.01)


def around(points: Points, margin_m: float) -> View:
    """The least view that holds some points, with a margin around each."""
    first = float(points.lat[0]), float(points.lon[0])
    return View(*first, *first).including(points, max(margin_m, LEAST_MARGIN_M))


def distinct_colours(places: Points) -> Ints:
    """Each place's index into `DISTINCT_COLOURS`: the colour that is least used near it.

    A neighbour counts by the inverse sixth power of its distance, so the nearest matter most.
    """
    colours = np.full(places.size, -1)
    if not places.size:
        return colours
    vectors = places.vectors()
    ranks = np.arange(1, min(places.size, _COLOUR_NEIGHBOURS) + 1)
    gaps, neighbours = KDTree(vectors).query(vectors, ranks)
    # The most crowded places choose first, while they still have a choice.
    fourth_gap = gaps[:, min(places.size - 1, 4)]
    for place in np.argsort(fourth_gap, kind="stable"):
        near = colours[neighbours[place]]
        clash = (gaps[place][near >= 0] + 1e-9) ** -6
        colours[place] = np.bincount(near[near >= 0], clash, len(DISTINCT_COLOURS)).argmin()
    return colours
