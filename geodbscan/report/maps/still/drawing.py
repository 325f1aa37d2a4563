"""Draw a still map's shapes with matplotlib: into a figure, or as SVG for a page."""

import io
import math
import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.backends.backend_svg import RendererSVG
from matplotlib.font_manager import FontProperties
from matplotlib.image import BboxImage
from matplotlib.patches import PathPatch
from matplotlib.path import Path
from matplotlib.text import Text
from matplotlib.transforms import Affine2D, Bbox, Transform, TransformedBbox

from geodbscan._core.arrays import Floats
from geodbscan.report.charts import figures
from geodbscan.report.maps.still.lettering import FONT
from geodbscan.report.maps.still.shapes import PIXELS_PER_UNIT, Area, Raster, Shape, Stroke, Words

POINTS_PER_INCH = 72
#: At this resolution, the image of the trips is drawn pixel for pixel.
DPI = PIXELS_PER_UNIT * POINTS_PER_INCH
#: From the middle of a line of text down to its baseline, as a share of its size.
_BASELINE = 0.36


def artists(shapes: Sequence[Shape], transform: Transform) -> list[Artist]:
    """An artist for each shape, from the ground up. `transform` places the map's units."""
    made = [_artist(shape, transform) for shape in shapes]
    for artist in made:
        # With one z-order for all, matplotlib draws them in the order that they are added.
        artist.set_zorder(1)
    return made


def _artist(shape: Shape, transform: Transform) -> Artist:
    if isinstance(shape, Words):
        return _text(shape, transform)
    if isinstance(shape, Raster):
        return _image(shape, transform)
    patch = _area(shape) if isinstance(shape, Area) else _stroke(shape)
    patch.set_transform(transform)
    patch.set_snap(False)
    patch.set_joinstyle("round")
    return patch


def _area(area: Area) -> PathPatch:
    return PathPatch(_path(area.rings), facecolor=area.fill, edgecolor=area.edge, linewidth=0.5)


def _stroke(stroke: Stroke) -> PathPatch:
    return PathPatch(
        _path(stroke.lines),
        fill=False,
        edgecolor=stroke.colour,
        linewidth=stroke.width,
        capstyle=stroke.cap,
        alpha=stroke.opacity if stroke.opacity < 1 else None,
    )


def _path(lines: Sequence[Floats]) -> Path:
    """One path for all the lines. A tenth of a unit is too fine to see, and is short to write."""
    vertices = np.concatenate(lines).round(1)
    codes = np.full(len(vertices), Path.LINETO)
    lengths = np.array([len(line) for line in lines])
    codes[np.cumsum(lengths) - lengths] = Path.MOVETO
    path = Path(vertices, codes)
    path.should_simplify = False  # It would drop the very short lines that marks are made of.
    return path


def _text(words: Words, transform: Transform) -> Text:
    angle = math.radians(words.angle_deg)
    drop = _BASELINE * words.size
    weight = "bold" if words.is_bold else "normal"
    return Text(
        round(words.x + drop * math.sin(angle), 1),
        round(words.y + drop * math.cos(angle), 1),
        words.text,
        color=words.colour,
        fontproperties=FontProperties(family=[FONT], weight=weight, size=words.size),
        horizontalalignment=words.align,
        rotation=round(words.angle_deg, 1),
        rotation_mode="anchor",
        parse_math=False,
        transform=transform,
    )


def _image(raster: Raster, transform: Transform) -> BboxImage:
    height, width = np.array(raster.rgba.shape[:2]) / PIXELS_PER_UNIT
    box = TransformedBbox(Bbox.from_extents(0, 0, width, height), transform)
    image = BboxImage(box, origin="upper")
    image.set_data(raster.rgba)
    return image


def figure_of(shapes: Sequence[Shape], width: int, height: int) -> figures.Picture:
    """A figure that one map fills. Call it within `figures.styled`."""
    size_in = width / POINTS_PER_INCH, height / POINTS_PER_INCH
    figure = figures.Picture(size_in, dpi=DPI, frameon=False)
    # An Axes would take longer to make than a site's whole map takes to draw.
    to_figure = Affine2D().scale(1 / width, -1 / height).translate(0, 1) + figure.transFigure
    for artist in artists(shapes, to_figure):
        figure.add_artist(artist)
    return figure


class _PageRenderer(RendererSVG):
    """Writes SVG that can stand in a page beside other maps."""

    def open_group(self, s: str, gid: str | None = None) -> None:
        """Write no groups, since their ids would be the same in every map."""

    def close_group(self, s: str) -> None:
        """See `open_group`."""

    def get_text_width_height_descent(
        self, s: str, prop: FontProperties, ismath: Any
    ) -> tuple[float, float, float]:
        """Leave measuring to the browser, whose fonts have the scripts that matplotlib's lacks."""
        return 0.0, 0.0, 0.0


def svg_elements(shapes: Sequence[Shape], width: int, height: int) -> str:
    """What goes inside an `<svg>` whose view box has this size. It has no ids and no `<style>`."""
    file = io.StringIO()
    with figures.styled({"svg.fonttype": "none"}):
        figure = figure_of(shapes, width, height)
        figure.set_dpi(POINTS_PER_INCH)
        renderer = _PageRenderer(width, height, file, image_dpi=DPI)  # type: ignore[no-untyped-call]
        figure.draw(renderer)
        renderer.finalize()  # type: ignore[no-untyped-call]
    # The head of the file ends with its style. No pattern here can match within users' text,
    # which has its "<" escaped and is all on one line.
    elements = file.getvalue().partition("</defs>")[2].rpartition("</svg>")[0]
    elements = re.sub(r'(<image [^>]*?) id="\w+"', r"\1", elements)
    return re.sub(r" ?\n *", "", elements)
