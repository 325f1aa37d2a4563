"""All that a still map is made of: areas, strokes, words and an image.

Positions and sizes are in the map's units, which run right and down from its top left corner. A
unit is about a pixel of a printed page, and a point of a matplotlib figure.
"""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

from geodbscan._core.arrays import Floats

#: Across a printed page, an image has about 200 pixels an inch.
PIXELS_PER_UNIT = 2


class Area(NamedTuple):
    """Filled rings. A hole runs the other way round from the ring that it lies in."""

    rings: Sequence[Floats]
    fill: str
    edge: str = "none"


class Stroke(NamedTuple):
    """Lines of one colour and width. `cap` is the shape of their ends."""

    lines: Sequence[Floats]
    colour: str
    width: float
    cap: Literal["round", "projecting", "butt"] = "round"
    opacity: float = 1.0


class Words(NamedTuple):
    """One line of text. `x`, `y` is at half its height, and at the end or middle that `align` says.

    It is turned anticlockwise about that point by `angle_deg`.
    """

    text: str
    x: float
    y: float
    size: float
    colour: str
    is_bold: bool = False
    align: Literal["left", "center", "right"] = "center"
    angle_deg: float = 0.0


class Raster(NamedTuple):
    """An image over the whole map: bytes of shape (rows, columns, 4), with the top row first."""

    rgba: Any


Shape = Area | Stroke | Words | Raster
