"""A still map as data: the shapes of one view, and the insets and the key that go with it."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import shapely
from markupsafe import Markup

from geodbscan._core.arrays import Flags, Floats, Ints
from geodbscan._core.sphere import METRES_PER_DEGREE, Points
from geodbscan._core.units import distance_text
from geodbscan.report import style
from geodbscan.report.maps.still import dot_image
from geodbscan.report.maps.still.lettering import text_width
from geodbscan.report.maps.still.room import Room, discs_along
from geodbscan.report.maps.still.shapes import PIXELS_PER_UNIT, Area, Raster, Shape, Stroke, Words

if TYPE_CHECKING:
    from matplotlib.figure import Figure

#: A map is as wide as a printed page, or leaves room for the key beside it if it is tall.
_PAGE_WIDTH, _TALL_WIDTH = 690, 520
#: A page has room for a map of this height with its heading, its insets and its notes.
_LEAST_HEIGHT, _MOST_HEIGHT = 400, 690
#: Outlines are simplified by up to this many units, and are cut off this far beyond the edge.
_TOLERANCE, _BLEED = 0.4, 12


class Scene:
    """One view, in the units of `shapes`. Add to it from the ground up.

    Attributes
    ----------
    unit_m
        The metres in a unit.
    shapes
        What has been added, in the order of drawing.
    room
        What marks and names have taken.
    """

    def __init__(self, view: style.View, width: int, height: int) -> None:
        self.view, self.width, self.height = view, width, height
        across_m, up_m = view.size_m
        self.unit_m = 1.04 * max(across_m / width, up_m / height)
        self.shapes: list[Shape] = []
        self.room = Room(width, height)
        self._raster: Raster | None = None
        self._dot_px = 1
        self.fill(style.PAPER)

    def xy(self, points: Points) -> Floats:
        """Where positions are on the map, with a row for each."""
        east, north = self.view.to_metres(points).T / self.unit_m
        return np.column_stack([east + self.width / 2, self.height / 2 - north])

    @property
    def box(self) -> style.View:
        """All that the scene covers, which is more than its view."""
        (lat,), (lon,) = self.view.centre
        up = self.height / 2 * self.unit_m / METRES_PER_DEGREE
        across = self.width / 2 * self.unit_m / METRES_PER_DEGREE / style.lon_scale(lat)
        return style.View(lat - up, lon - across, lat + up, lon + across)

    def holds(self, xy: Floats, margin: float = 0) -> Flags:
        """Which of these are on the map, and at least a margin from its edge."""
        far_corner = np.array([self.width, self.height]) - margin
        return np.asarray(((xy >= margin) & (xy < far_corner)).all(axis=1))

    def projected(self, shapes: Any) -> Any:
        """Shapely shapes in degrees, as far as they are in sight, in the map's units."""
        flat = shapely.transform(shapes, lambda xy: self.xy(Points(xy[:, 1], xy[:, 0])))
        box = -_BLEED, -_BLEED, self.width + _BLEED, self.height + _BLEED
        simple = shapely.simplify(flat, _TOLERANCE, preserve_topology=False)
        return shapely.clip_by_rect(simple, *box)

    def fill(self, colour: str) -> None:
        """Cover the whole map."""
        corners = np.array([(0, 0), (1, 0), (1, 1), (0, 1), (0, 0)]) * (self.width, self.height)
        self.shapes.append(Area([corners], colour))

    def add_areas(self, projected: Any, fill: str, edge: str) -> None:
        """Add polygons, as `projected` gives them."""
        # Normalising turns holes against their polygons, which is what leaves them unfilled.
        rings = shapely.get_rings(shapely.normalize(shapely.get_parts(projected)))
        if len(rings):
            self.shapes.append(Area(vertices(rings), fill, edge))

    def add_districts(self, projected: Any) -> None:
        """Add districts as the ground, so that they show the shape of the city."""
        self.fill(style.BEYOND)
        self.add_areas(projected, style.PAPER, style.BORDER)

    def add_stroke(self, stroke: Stroke) -> None:
        """Add a stroke, unless it has no lines."""
        if len(stroke.lines):
            self.shapes.append(stroke)

    def add_dots(
        self, points: Points, trips: Ints, colour: Ints, colours: Sequence[str], cell_m: float = 0
    ) -> None:
        """Add trips, over any that were added before.

        Parameters
        ----------
        points, trips
            Positions, and the trips at each.
        colour, colours
            Each position's index into the colours, and those colours.
        cell_m
            The width of the square that a position stands for.
        """
        xy = self.xy(points)
        seen = self.holds(xy)
        if not seen.any():
            return
        if self._raster is None:
            size = self.height * PIXELS_PER_UNIT, self.width * PIXELS_PER_UNIT, 4
            self._raster = Raster(np.zeros(size, np.uint8))
            self.shapes.append(self._raster)
            # A small map is as crowded by few dots as a large one by many.
            dots_a_page = int(seen.sum()) * _TALL_WIDTH * _MOST_HEIGHT // self.width // self.height
            self._dot_px = dot_image.dot_width_px(dots_a_page, cell_m / self.unit_m)
        rgba = self._raster.rgba
        dot_image.paint_dots(rgba, xy[seen], trips[seen], colour[seen], colours, self._dot_px)
        self.room.note_trips(rgba[::PIXELS_PER_UNIT, ::PIXELS_PER_UNIT, 3].T > 0)

    def add_words(self, words: Words) -> None:
        """Add a level line of text on a pale band, so that it can be read over anything."""
        width = text_width(words.text, words.size, words.is_bold)
        left = words.x - width * {"left": 0, "center": 0.5, "right": 1}[words.align]
        ends = np.array([(left + 2, words.y), (left + width - 2, words.y)])
        self.shapes += [Stroke([ends], style.PAPER, 1.2 * words.size, opacity=0.75), words]

    def add_scale(self) -> None:
        """Add a bar of a round length at the bottom left. Do so before anything takes its room."""
        most_m = min(0.25 * self.width, 100) * self.unit_m
        power = 10 ** np.floor(np.log10(most_m))
        length_m = max(step * power for step in (1, 2, 5) if step * power <= most_m * 1.001)
        start = np.array([8.0, self.height - 8])
        end = start + np.array([length_m / self.unit_m, 0])
        words = Words(distance_text(length_m), 8, self.height - 16, 8, style.INK, align="left")
        self.add_words(words)
        self.add_stroke(Stroke([np.array([start, end])], style.INK, 1.5, "butt"))
        self.room.take(discs_along(start, end, 3))
        first = np.array([words.x, words.y])
        last = first + np.array([text_width(words.text, words.size), 0])
        self.room.take(discs_along(first, last, 6))

    def svg(self) -> Markup:
        """The elements for an `<svg>` whose view box has the scene's size."""
        from geodbscan.report.maps.still import drawing

        return Markup(drawing.svg_elements(self.shapes, self.width, self.height))

    def figure(self) -> "Figure":
        """A matplotlib figure of this scene alone. Call it within `figures.styled`."""
        from geodbscan.report.maps.still import drawing

        return drawing.figure_of(self.shapes, self.width, self.height)


def vertices(lines: Any) -> list[Floats]:
    """The corners of each part of some shapely lines or rings."""
    xy, part = shapely.get_coordinates(shapely.get_parts(lines), return_index=True)
    return np.split(xy, np.flatnonzero(np.diff(part)) + 1) if len(xy) else []


def fitted_scene(view: style.View) -> Scene:
    """A scene for a printed page, in about the shape of the view."""
    across_m, up_m = view.size_m
    width = _TALL_WIDTH if up_m > 0.85 * across_m else _PAGE_WIDTH
    height = np.clip(width * up_m / across_m, _LEAST_HEIGHT, _MOST_HEIGHT)
    return Scene(view, width, round(float(height)))


class Inset(NamedTuple):
    """A small scene of something beyond the main one, and what it shows."""

    caption: str
    scene: Scene


class KeyEntry(NamedTuple):
    """A line of the key. Its sample is a mark's look, with a label in it or as a small dot."""

    look: style.MarkStyle
    label: str = ""
    is_small: bool = False


def colour_entry(meaning: str, colour: str, is_round: bool = True) -> KeyEntry:
    """The line of a key for the colour of some trips, or of some areas if it is not round."""
    return KeyEntry(style.MarkStyle(meaning, colour, colour, is_round))


class Still(NamedTuple):
    """A main scene, small ones for what lies beyond it, and their key.

    Attributes
    ----------
    title, notes
        The question that the map answers, which heads the key, and the sentences that end it.
    key
        The entries for the colours, and then those for the marks.
    """

    main: Scene
    insets: list[Inset]
    title: str
    key: tuple[list[KeyEntry], list[KeyEntry]]
    notes: list[str]

    @property
    def has_key_beside(self) -> bool:
        """Whether the main scene leaves room on a page for the key beside it."""
        return self.main.width < _PAGE_WIDTH
