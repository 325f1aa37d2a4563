"""The map as a still picture: for print, for a page with no scripts, and for `plan.plot()`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import shapely
from matplotlib.collections import EllipseCollection, LineCollection, PathCollection
from matplotlib.colors import to_rgba_array
from matplotlib.lines import Line2D
from matplotlib.path import Path
from scipy.ndimage import maximum_filter

from geodbscan._core.arrays import Floats, Ints
from geodbscan._core.sphere import METRES_PER_DEGREE, Points
from geodbscan._core.units import distance_text
from geodbscan.evaluation.overview import MOST_STATIONS, Dots
from geodbscan.plans.results import Findings
from geodbscan.report import privacy, style, text
from geodbscan.report.figures import Picture
from geodbscan.report.zone_shapes import SHADES, ShownZones, shown_zones

#: Ten inches, which is still sharp when printed across a page.
_WIDTH_PX, _DPI = 1400, 140


class Sheet:
    """Axes in metres around a view."""

    def __init__(self, axes: Any, view: style.View, height_to_width: float) -> None:
        self.view = view
        self._centre = (view.south + view.north) / 2, (view.west + view.east) / 2
        self.shrink = max(float(np.cos(np.radians(self._centre[0]))), 0.01)
        corner = self.xy(Points(np.array([view.north]), np.array([view.east])))[0]
        self.half_width = max(corner[0], corner[1] / height_to_width) * 1.04
        self.half_height = self.half_width * height_to_width
        axes.set(
            xlim=(-self.half_width, self.half_width), ylim=(-self.half_height, self.half_height)
        )
        axes.set(aspect="equal", xticks=[], yticks=[], facecolor=style.PAPER)
        axes.spines[:].set_visible(False)

    def xy(self, points: Points) -> Floats:
        east = (self.view.unwrap(points.lon) - self._centre[1]) * self.shrink
        return np.asarray(np.column_stack([east, points.lat - self._centre[0]]) * METRES_PER_DEGREE)


def blank_map(view: style.View) -> tuple[Picture, Any, Sheet]:
    figure = Picture(figsize=(_WIDTH_PX / _DPI, 0.7 * _WIDTH_PX / _DPI), dpi=_DPI)
    axes = figure.add_axes((0, 0, 1, 1))
    return figure, axes, Sheet(axes, view, 0.7)


def draw_plan(found: Findings) -> Picture:
    """The trips, each station with its reach, a scale and a legend."""
    dots, walk_m = found.overview.dots, found.summary["walk_m"]
    figure, axes, sheet = blank_map(style.first_view(dots.points, dots.trips, walk_m))
    table = found.tables.stations[:MOST_STATIONS]
    stations = Points(*table[["lat", "lon"]].to_numpy(float).T)
    colours = np.array(style.STATION_COLOURS)[style.station_colours(stations)]
    shade = np.where(dots.station > 0, np.minimum(dots.station, len(table) + 1) + 1, dots.role > 0)
    if zones := found.tables.by_area and shown_zones(found.tables.by_area):
        _draw_zones(axes, sheet, zones)
    else:
        draw_dots(axes, sheet, dots, shade, [style.GREY, style.INK, *colours, style.BLUE])
    xy = sheet.xy(Points(*np.round(stations, privacy.DECIMALS)))
    if found.tables.street_reach is None:
        size = np.full(len(xy), 2 * walk_m)
        circles = EllipseCollection(
            size, size, 0, units="xy", offsets=xy, offset_transform=axes.transData
        )
        circles.set(facecolor="none", edgecolor=list(colours) or "none", linewidth=0.6)
        axes.add_collection(circles, autolim=False)
    for ends, colour in zip(found.tables.street_reach or [], colours, strict=False):
        lines = np.stack([sheet.xy(end) for end in ends], axis=1)
        axes.add_collection(
            LineCollection(list(lines), colors=colour, linewidths=0.7), autolim=False
        )
    for existing, marker, face in ((False, "o", style.INK), (True, "s", "white")):
        edge = style.INK if existing else "white"
        some = xy[table["existing"].to_numpy(bool) == existing]
        axes.scatter(
            some[:, 0],
            some[:, 1],
            26,
            face,
            marker=marker,
            edgecolors=edge,
            linewidths=0.8,
            zorder=3,
        )
    for number, place in zip(table["station"], xy[:10], strict=False):
        draw_number(axes, number, place)
    draw_scale(axes, sheet)
    _draw_legend(axes, found, zones)
    axes.text(0.005, 0.005, " ".join(found.summary["credits"]), transform=axes.transAxes, size=7)
    return figure


def _draw_zones(axes: Any, sheet: Sheet, zones: ShownZones) -> None:
    def outline(shape: Any) -> Path:
        rings = shapely.get_rings(shapely.get_parts(shapely.orient_polygons(shape)))
        lines = (sheet.xy(Points(*shapely.get_coordinates(ring).T[::-1])) for ring in rings)
        return Path.make_compound_path(*(Path(line, closed=True) for line in lines))

    shaded = PathCollection(
        list(map(outline, zones.shapes)), facecolors=np.array(SHADES)[zones.shade]
    )
    shaded.set(edgecolor=style.GREY, linewidth=0.3)
    axes.add_collection(shaded, autolim=False)


def draw_number(axes: Any, number: int, place: Floats) -> None:
    axes.annotate(
        str(number), place, (5, 4), textcoords="offset points", size=8, weight="bold",
        bbox={"boxstyle": "round,pad=0.12", "color": "white", "alpha": 0.8},
    )  # fmt: skip


def draw_dots(axes: Any, sheet: Sheet, dots: Dots, colour: Ints, colours: Sequence[str]) -> None:
    """One image, since a marker for each of 300,000 dots takes seconds.

    `colour` is each dot's index into `colours`.
    """
    palette = to_rgba_array(list(colours))
    pixel_m = 2 * sheet.half_width / _WIDTH_PX
    height = round(2 * sheet.half_height / pixel_m)
    corner = np.array([sheet.half_width, sheet.half_height])
    x, y = np.floor((sheet.xy(dots.points) + corner) / pixel_m).astype(np.int64).T
    seen = (x >= 0) & (x < _WIDTH_PX) & (y >= 0) & (y < height)
    # Each pixel shows its busiest dot: the strength is in the high bits, the colour in the low.
    strength = np.log1p(dots.trips) / np.log1p(max(np.quantile(dots.trips, 0.97), 1))
    rank = np.minimum(strength * 150 + 105, 255).astype(np.int32) << 16 | colour.astype(np.int32)
    image = np.zeros((height, _WIDTH_PX), np.int32)
    np.maximum.at(image, (y[seen], x[seen]), rank[seen])
    least_px = 1 if seen.sum() > 100_000 else 2 if seen.sum() > 3000 else 5
    image = maximum_filter(image, int(np.clip(round(dots.cell_m / pixel_m), least_px, 12)))
    pixels = (palette * 255).astype(np.uint8)[image & 0xFFFF]
    pixels[..., 3] = image >> 16
    extent = -sheet.half_width, sheet.half_width, -sheet.half_height, sheet.half_height
    axes.imshow(pixels, origin="lower", extent=extent, interpolation="nearest")


def draw_scale(axes: Any, sheet: Sheet) -> None:
    power = 10 ** np.floor(np.log10(sheet.half_width / 3))
    length_m = max(step * power for step in (1, 2, 5) if step * power <= sheet.half_width / 2.99)
    x, y = -0.95 * sheet.half_width, -0.93 * sheet.half_height
    axes.plot([x, x + length_m], [y, y], color=style.INK, linewidth=2, solid_capstyle="butt")
    axes.annotate(distance_text(length_m), (x, y), (0, 5), textcoords="offset points", size=9)


def _draw_legend(axes: Any, found: Findings, zones: ShownZones | None) -> None:
    (outliers, _), (missed, _) = found.overview.split
    entries = [
        ("Station", "o", style.INK, 7),
        *[("Existing stand", "s", "white", 7)] * bool(found.summary["existing"]),
        (f"Served, coloured by station: {found.summary['served']:,}", ".", style.BLUE, 7),
        (f"In a hotspot, not served: {missed:,}", ".", style.INK, 7),
        (f"Outliers, not served: {outliers:,}", ".", style.GREY, 7),
    ]
    if zones:
        shades = zip(zones.key, SHADES, strict=True)
        entries[-3:] = [(f"{label} trips a km²", "s", shade, 9) for label, shade in shades][::-1]
    elif found.summary["hotspots"] is None:
        entries[-2:] = [(f"Not served: {outliers:,}", ".", style.GREY, 7)]
    handles = [
        Line2D(
            [], [], ls="", marker=mark, mfc=face, mec=style.INK if mark == "s" else face, ms=size
        )
        for _, mark, face, size in entries
    ]
    draw_key(axes, handles, [entry[0] for entry in entries], text.walk_text(found.summary))


def draw_key(axes: Any, handles: list[Any], labels: list[str], walk: str) -> None:
    axes.legend(
        handles, labels, title=f"Served: within {walk}",
        loc="lower right", alignment="left", frameon=True, edgecolor="none", framealpha=0.9,
        fontsize=9, title_fontsize=9,
    )  # fmt: skip
