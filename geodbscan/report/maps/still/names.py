"""Write names on a still map, where they hide no mark and few trips. Add the marks first."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import shapely

from geodbscan._core.arrays import Floats
from geodbscan.report import style
from geodbscan.report.maps.still.lettering import LINE_SPACING, broken, text_width
from geodbscan.report.maps.still.marks import RADIUS
from geodbscan.report.maps.still.room import discs_along, moved
from geodbscan.report.maps.still.scene import Scene
from geodbscan.report.maps.still.shapes import Stroke, Words

#: Names that help to find one's way are quieter than the marks, and still easy to read.
_QUIET_COLOUR, _QUIET_SIZE = "#5d6772", 7.5
#: Such a name is left out if more than this share of the ground under it has trips.
_MOST_TRIPS_HIDDEN = 0.05
#: An area's name is tried at so many places across the area, and as many down it.
_AREA_PLACES = 7
_CALLOUT_SIZE, _LONGEST_CALLOUT = 9.5, 44
#: A callout has lines of so many letters, or else of fewer.
_CALLOUT_LETTERS = (20, 13)
#: A callout's line is level, or else rises or falls at one of these angles.
_CALLOUT_ANGLES_DEG = (0, 20, -20, 40, -40)
_CALLOUT_LENGTHS = np.arange(22, 220, 12)
#: What a callout would add to its line to hide 1% fewer trips, and to be a degree nearer level.
_LENGTH_PER_PERCENT, _LENGTH_PER_DEGREE = 20, 1.5


class _Block(NamedTuple):
    """Some lines of text, one under another."""

    lines: list[str]
    size: float
    colour: str
    is_bold: bool = False

    @property
    def half_size(self) -> Floats:
        width = max(text_width(line, self.size, self.is_bold) for line in self.lines)
        return np.array([width / 2, len(self.lines) * self.size * LINE_SPACING / 2])

    @property
    def rows(self) -> Floats:
        """How far each line lies below the middle."""
        count = len(self.lines)
        return np.asarray((np.arange(count) - (count - 1) / 2) * self.size * LINE_SPACING)

    def discs(self, middles: Floats) -> Floats:
        """The room that it would take around each of these positions."""
        half = self.half_size[0] - self.size / 4
        ends = [(np.array([-half, y]), np.array([half, y])) for y in self.rows]
        return moved(np.vstack([discs_along(*pair, 0.8 * self.size) for pair in ends]), middles)


def add_area_names(scene: Scene, names: Iterable[str], projected: Any, most: int) -> None:
    """Name up to so many areas, earlier ones first. A name lies within its area, or is left out.

    `projected` has each area's shape, from `Scene.projected`.
    """
    written: set[str] = set()
    for name, shape in zip(names, projected, strict=True):
        if len(written) == most:
            return
        block = _Block(broken(name, 14, 3), _QUIET_SIZE, _QUIET_COLOUR)
        if shape is None or shape.is_empty or not block.lines or name in written:
            continue
        if _write_quietly(scene, block, _places_within(shape, block.half_size + 1)):
            written.add(name)


def _places_within(shape: Any, half_size: Floats) -> Floats:
    """Middles of boxes of this size that lie wholly within a shape, the most central first."""
    low, high = np.reshape(shape.bounds, (2, 2))
    if (high - low < 2 * half_size).any():
        return np.empty((0, 2))
    across, down = np.linspace(low + half_size, high - half_size, _AREA_PLACES).T
    middles = np.stack(np.meshgrid(across, down), axis=-1).reshape(-1, 2)
    boxes = shapely.box(*(middles - half_size).T, *(middles + half_size).T)
    shapely.prepare(shape)
    middles = middles[shapely.contains(shape, boxes)]
    off_centre = np.hypot(*(middles - shapely.get_coordinates(shape.centroid)).T)
    return np.asarray(middles[np.argsort(off_centre, kind="stable")])


def add_place_names(scene: Scene, names: Iterable[str], xy: Floats, most: int) -> None:
    """Name up to so many places, earlier ones first, each beside its mark if there is room."""
    written: set[str] = set()
    for name, place, is_seen in zip(names, xy, scene.holds(xy), strict=True):
        if len(written) == most:
            return
        block = _Block(broken(name, 18, 2), _QUIET_SIZE, _QUIET_COLOUR)
        if not is_seen or not block.lines or name in written:
            continue
        sides = np.array([(1, 0), (-1, 0), (0, 1), (0, -1)])
        if _write_quietly(scene, block, place + sides * (block.half_size + RADIUS + 6)):
            written.add(name)


def _write_quietly(scene: Scene, block: _Block, middles: Floats) -> bool:
    """Write at the first of these places that is free and has few trips. Says if there was one."""
    if not len(middles):
        return False
    hidden = scene.room.share_with_trips(middles, block.half_size)
    fits = scene.room.is_free(block.discs(middles)) & (hidden <= _MOST_TRIPS_HIDDEN)
    if fits.any():
        _write(scene, block, middles[fits.argmax()])
    return bool(fits.any())


def add_callout(scene: Scene, name: str, mark_xy: Floats) -> None:
    """Name a labelled mark at the end of a line, on the emptiest ground near it."""
    # A long name reads better without its last part, such as a landmark, than cut short.
    while len(name) > _LONGEST_CALLOUT and ", " in name:
        name = name.rpartition(", ")[0]
    for letters in _CALLOUT_LETTERS:
        block = _Block(broken(name, letters, 3), _CALLOUT_SIZE, style.DARK_ORANGE, is_bold=True)
        if not block.lines or _call_out(scene, block, mark_xy):
            return


def _call_out(scene: Scene, block: _Block, mark_xy: Floats) -> bool:
    """Write a block at the end of a line from a mark. Says whether there was room."""
    options = []
    for side in (1, -1):
        for angle_deg in _CALLOUT_ANGLES_DEG:
            angle = np.radians(angle_deg)
            direction = np.array([side * np.cos(angle), -np.sin(angle)])
            ends = mark_xy + _CALLOUT_LENGTHS[:, None] * direction
            middles = ends + np.array([side * (block.half_size[0] + 3), 0])
            hidden = scene.room.share_with_trips(middles, block.half_size + 3)
            costs = _CALLOUT_LENGTHS + 100 * hidden * _LENGTH_PER_PERCENT
            costs += abs(angle_deg) * _LENGTH_PER_DEGREE
            start = mark_xy + direction * (RADIUS + 0.5)
            for row in np.flatnonzero(scene.room.is_free(block.discs(middles))):
                options.append((costs[row], side, start, direction, ends[row], middles[row]))
    for _, side, start, direction, end, middle in sorted(options, key=lambda option: option[0]):
        # The line starts within its own mark's room, which is no reason to refuse it.
        line = discs_along(start + 3 * direction, end, 1)
        if scene.room.is_free(line[None])[0]:
            scene.room.take(line)
            scene.add_stroke(Stroke([np.array([start, end])], style.DARK_ORANGE, 0.8))
            _write(scene, block, middle, side)
            return True
    return False


def _write(scene: Scene, block: _Block, middle: Floats, side: int = 0) -> None:
    """Write a block: centred, or set against a line that ends on its left (1) or right (-1)."""
    scene.room.take(block.discs(middle[None])[0])
    x = middle[0] - side * block.half_size[0]
    align: Any = {0: "center", 1: "left", -1: "right"}[side]
    for line, y in zip(block.lines, middle[1] + block.rows, strict=True):
        scene.add_words(Words(line, x, y, block.size, block.colour, block.is_bold, align))
