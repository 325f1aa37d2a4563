"""Trips as one image, whose size does not grow with their number."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from PIL import ImageColor

from geodbscan._core.arrays import Floats, Ints
from geodbscan.report.maps.still.shapes import PIXELS_PER_UNIT

#: The opacity of a dot, from the quietest to the busiest. Even one trip is plain to see, since
#: those who are left out are mostly in quiet places.
_OPACITIES = (0.62, 0.8, 1.0)
#: A dot's rank holds its strength above its colour, so that the largest rank is the busiest dot.
_MOST_COLOURS = 16
#: With up to so many dots in sight, each is at least so many pixels wide.
_LEAST_WIDTHS_PX = ((300, 6), (3000, 4), (20_000, 3), (100_000, 2))
_MOST_WIDTH_PX = 12


def paint_dots(
    rgba: Any, xy: Floats, trips: Ints, colour: Ints, colours: Sequence[str], width_px: int
) -> None:
    """Paint dots over an image, in place. Each pixel shows its busiest dot.

    Parameters
    ----------
    rgba
        The image, as in `Raster`.
    xy, trips
        Each dot's position on the map, and its trips.
    colour, colours
        Each dot's index into the colours, and those colours.
    width_px
        The width of a dot.
    """
    busy = max(np.quantile(trips, 0.9), 1)
    strength = np.minimum(np.log1p(trips) / np.log1p(busy), 1)
    level = np.ceil(strength * len(_OPACITIES)).astype(np.uint8)
    rank = level * _MOST_COLOURS + colour.astype(np.uint8)
    height, width = rgba.shape[:2]
    ranks = np.zeros(height * width, np.uint8)
    x, y = (xy * PIXELS_PER_UNIT).astype(np.int64).T
    for right, down in _disc(width_px):
        pixel = (y + down).clip(0, height - 1) * width + (x + right).clip(0, width - 1)
        np.maximum.at(ranks, pixel, rank)
    painted = np.flatnonzero(ranks)
    rgba.reshape(-1, 4)[painted] = _palette(colours)[ranks[painted]]


def dot_width_px(dots: int, cell_units: float) -> int:
    """How wide to draw so many dots: as wide as their cells, or wider where they are few."""
    least = next((width for most, width in _LEAST_WIDTHS_PX if dots <= most), 1)
    return int(np.clip(cell_units * PIXELS_PER_UNIT, least, _MOST_WIDTH_PX))


def _disc(width_px: int) -> Ints:
    """The offsets of the pixels of a round dot from its middle."""
    offsets = np.argwhere(np.ones((width_px, width_px)))
    is_inside = np.hypot(*(offsets - (width_px - 1) / 2).T) <= width_px / 2
    return np.asarray(offsets[is_inside] - width_px // 2)


def _palette(colours: Sequence[str]) -> Any:
    """The red, green, blue and opacity of each rank."""
    palette = np.zeros((len(_OPACITIES) + 1, _MOST_COLOURS, 4), np.uint8)
    palette[:, : len(colours), :3] = [ImageColor.getrgb(colour) for colour in colours]
    palette[1:, :, 3] = 255 * np.array(_OPACITIES)[:, None]
    return palette.reshape(-1, 4)
