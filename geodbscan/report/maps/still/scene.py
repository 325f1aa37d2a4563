"""A still map as data: one image of trips and lines, with marks and names to set over it.

A page draws it as SVG, and `plan.plot()` with matplotlib.
"""

import base64
import io
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
import shapely
from PIL import Image, ImageColor, ImageDraw

from geodbscan._core.arrays import Floats, Ints
from geodbscan._core.sphere import METRES_PER_DEGREE, Points
from geodbscan._core.units import distance_text
from geodbscan.evaluation.overview import Dots
from geodbscan.report import style

#: Pixels of the image to each unit of the map. Across a printed page that is over 200 an inch.
_SHARPNESS = 1.6
#: A dot's byte holds its strength above its colour, so that the largest is the busiest.
_STRENGTHS, _COLOURS = 6, 16
#: About the width of a letter and the height of a line, in the map's units.
LETTER, LINE = 7.4, 16.0
#: Where a number is tried, in steps from its station: on it, and then in ever wider rings.
_OFFSETS = np.array(
    [(0.0, 0.0)]
    + [
        (ring * np.cos(angle), ring * np.sin(angle))
        for ring in (1.3, 2.2, 3.2, 4.2)
        for angle in np.arange(12) * np.pi / 6
    ]
)


class Mark(NamedTuple):
    """A sign of one of `style.MARKS`. It is drawn at `x`, `y`, with a line to its true place."""

    kind: str
    label: str
    x: float
    y: float
    true_x: float
    true_y: float

    @property
    def half_width(self) -> float:
        return _half_width(self.label)


def _half_width(label: str) -> float:
    return max(10.0, len(label) * LETTER / 2 + 3.5) if label else 4.0


class Name(NamedTuple):
    text: str
    x: float
    y: float


class Scene:
    """A view, in units that run right and down from its corner. Draw on it from the ground up."""

    def __init__(self, view: style.View, width: int, height: int) -> None:
        self.view, self.width, self.height = view, width, height
        across_m, up_m = view.size_m
        self.unit_m = 1.04 * max(across_m / width, up_m / height)
        self.marks: list[Mark] = []
        self.names: list[Name] = []
        size = round(width * _SHARPNESS), round(height * _SHARPNESS)
        self.image = Image.new("P", size, ImageColor.getrgb(style.PAPER))
        self._taken = np.array([[0, height - 40, 0.25 * width, height]])  # by the scale

    def xy(self, points: Points) -> Floats:
        east, north = self.view.to_metres(points).T / self.unit_m
        return np.column_stack([east + self.width / 2, self.height / 2 - north])

    def holds(self, xy: Floats, margin: float = 0) -> Any:
        x, y = xy[..., 0], xy[..., 1]
        return (
            (x >= margin) & (y >= margin) & (x < self.width - margin) & (y < self.height - margin)
        )

    def _pen(self) -> ImageDraw.ImageDraw:
        return ImageDraw.Draw(self.image)

    def _pixels(self, xy: Floats) -> list[float]:
        return list(np.clip(xy * _SHARPNESS, -1e6, 1e6).ravel())

    def draw_dots(self, dots: Dots, colour: Ints, colours: Sequence[str]) -> None:
        """Each pixel shows its busiest dot. `colour` is each dot's index into `colours`."""
        xy = self.xy(dots.points)
        if not (seen := self.holds(xy)).any():
            return
        strength = np.log1p(dots.trips[seen]) / np.log1p(np.quantile(dots.trips[seen], 0.97))
        level = np.ceil(np.minimum(strength, 1) * _STRENGTHS).astype(np.uint8)
        ranks = np.zeros((self.image.height + 1, self.image.width + 1), np.uint8)
        least = 1 if len(level) > 100_000 else 2 if len(level) > 3000 else 5
        side = int(np.clip(dots.cell_m / self.unit_m * _SHARPNESS, least, 12))
        x, y = np.maximum((xy[seen] * _SHARPNESS).astype(np.int64) - side // 2, 0).T
        np.maximum.at(ranks, (y, x), level * _COLOURS + colour[seen].astype(np.uint8))
        ranks = _widened(ranks, side)
        index, paper = np.zeros(256, np.uint8), np.array(ImageColor.getrgb(style.PAPER))
        assert self.image.palette
        for rank in np.flatnonzero(np.bincount(level * _COLOURS + colour[seen])).tolist():
            cover = 0.35 + 0.65 * (rank // _COLOURS) / _STRENGTHS
            mixed = cover * np.array(ImageColor.getrgb(colours[rank % _COLOURS]))
            rgb = tuple(np.rint(mixed + (1 - cover) * paper).astype(int).tolist())
            index[rank] = self.image.palette.getcolor(rgb, self.image)
        self.image.paste(Image.fromarray(index[ranks]), (0, 0), Image.fromarray(ranks > 0))

    def draw_polygons(self, shapes: Any, edge: str, fills: Sequence[str] | None = None) -> None:
        """The largest go first, so that one which lies in another's hole stays in sight."""
        parts, owner = shapely.get_parts(shapes, return_index=True)
        parts = shapely.simplify(
            parts, self.unit_m / METRES_PER_DEGREE / 2, preserve_topology=False
        )
        outsides, pen = shapely.polygons(shapely.get_exterior_ring(parts)), self._pen()
        for part in np.argsort(-np.nan_to_num(shapely.area(outsides)), kind="stable"):
            for inside, ring in enumerate(shapely.get_rings(parts[part])):
                xy = self.xy(Points(*shapely.get_coordinates(ring).T[::-1]))
                if len(xy) and (xy.max(0) > 0).all() and self.holds(np.maximum(xy.min(0), 0)):
                    fill = (style.PAPER if inside else fills[owner[part]]) if fills else None
                    pen.polygon(self._pixels(xy), fill, edge)

    def draw_lines(self, starts: Points, ends: Points, colour: str, width: int = 1) -> None:
        lines, pen = np.stack([self.xy(starts), self.xy(ends)], axis=1), self._pen()
        for line in lines[self.holds(lines).any(axis=1)]:
            pen.line(self._pixels(line), colour, width)

    def draw_circles(self, centres: Points, radius_m: float, colours: Iterable[str]) -> None:
        radius, pen = radius_m / self.unit_m, self._pen()
        places = self.xy(centres)
        for xy, is_seen, colour in zip(places, self.holds(places, -radius), colours, strict=True):
            if is_seen:
                pen.ellipse(self._pixels(np.array([xy - radius, xy + radius])), outline=colour)

    def add_marks(self, kind: str, points: Points, labels: Iterable[Any] | None = None) -> None:
        """Marks with labels step aside, where there is room, so as not to cover each other."""
        texts = [""] * points.size if labels is None else map(str, labels)
        places = self.xy(points)
        for (x, y), is_seen, text in zip(places.tolist(), self.holds(places), texts, strict=True):
            if is_seen:
                free = self._claim(x, y, _half_width(text), 10, _OFFSETS) if text else None
                at_x, at_y = free or (x, y)
                self.marks.append(Mark(kind, text, at_x, at_y, x, y))

    def add_name(self, text: str, x: float, y: float) -> bool:
        """Write a name at or beside a place. Returns whether there was room."""
        half = len(text) * LETTER / 2 + 4
        beside = (half + 10) / LINE
        offsets = np.array([(0, 0), (0, 1.2), (0, -1.2), (beside, 0), (-beside, 0)])
        small = [(m.x - 4, m.y - 4, m.x + 4, m.y + 4) for m in self.marks if not m.label]
        if free := self._claim(x, y, half, LINE / 2, offsets, small):
            self.names.append(Name(text, *free))
        return bool(free)

    def _claim(
        self,
        x: float,
        y: float,
        across: float,
        up: float,
        offsets: Floats,
        avoid: Sequence[tuple[float, ...]] = (),
    ) -> tuple[float, float] | None:
        """Take the first free box, of these half sizes, among the offsets from a place."""
        middles = np.array([x, y]) + LINE * offsets
        half, taken = np.array([across, up]), np.vstack([self._taken, np.reshape(avoid, (-1, 4))])
        low, high = middles - half, middles + half
        taken = taken[((low.min(0) < taken[:, 2:]) & (high.max(0) > taken[:, :2])).all(1)]
        covers = ((low[:, None] < taken[:, 2:]) & (high[:, None] > taken[:, :2])).all(2).any(1)
        if not (free := ~covers & self.holds(low) & self.holds(high)).any():
            return None
        first = free.argmax()
        self._taken = np.vstack([self._taken, [*low[first], *high[first]]])
        return float(middles[first, 0]), float(middles[first, 1])

    @property
    def scale(self) -> tuple[float, str]:
        """The length of a scale bar, and what it stands for."""
        most_m = 0.2 * self.width * self.unit_m
        power = 10 ** np.floor(np.log10(most_m))
        length_m = max(step * power for step in (1, 2, 5) if step * power <= most_m * 1.001)
        return length_m / self.unit_m, distance_text(length_m)

    @property
    def image_url(self) -> str:
        file = io.BytesIO()
        self.image.save(file, "png", compress_level=3)
        return f"data:image/png;base64,{base64.b64encode(file.getvalue()).decode()}"


def _widened(ranks: Any, side: int) -> Any:
    """Each pixel spread right and down over a square of this side, with the largest on top."""
    for _ in range(side - 1):
        ranks[1:] = np.maximum(ranks[1:], ranks[:-1])
        ranks[:, 1:] = np.maximum(ranks[:, 1:], ranks[:, :-1])
    return ranks


class Inset(NamedTuple):
    caption: str
    scene: Scene


class Still(NamedTuple):
    """A main scene, small ones for what lies beyond it, and their key."""

    main: Scene
    insets: list[Inset]
    #: A kind of mark or a colour, and what it means.
    key: list[tuple[str, str]]
    note: str


def fitted_scene(view: style.View) -> Scene:
    """A scene of a page's width, and about as tall as the view needs."""
    across_m, up_m = view.size_m
    return Scene(view, 1000, round(1000 * float(np.clip(up_m / across_m, 0.6, 1.05))))
