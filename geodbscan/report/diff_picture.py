"""The map of a diff as a still picture, for print and for a page with no network."""

from typing import Any

import numpy as np
import shapely
from matplotlib.collections import LineCollection
from matplotlib.lines import Line2D

from geodbscan._core.arrays import Floats
from geodbscan._core.sphere import Points
from geodbscan.plans.differences import Differences
from geodbscan.report import diff_rows, diff_text, picture, style
from geodbscan.report.figures import Picture

#: Each change has a shape of its own, so that it can be told in black and white.
_MARKS: dict[str, dict[str, Any]] = {
    "kept": {"marker": "o", "ms": 4, "mfc": "#56606b", "mec": "white", "mew": 0.6},
    "moved": {"marker": "o", "ms": 7, "mfc": style.INK, "mec": "white"},
    "removed": {"marker": "X", "ms": 9, "mfc": style.VERMILION, "mec": style.INK},
    "added": {"marker": "P", "ms": 9, "mfc": style.BLUE, "mec": style.INK},
    "moved from here": {"marker": "o", "ms": 5, "mfc": "white", "mec": style.INK},
}


def draw_diff(found: Differences) -> Picture:
    figure, axes, sheet = picture.blank_map(diff_rows.first_view(found))
    for dots in diff_rows.dot_layers(found):
        if len(dots.trips):
            picture.draw_dots(axes, sheet, dots, dots.role, diff_rows.FATE_COLOURS)
    if found.districts:
        _draw_districts(axes, sheet, found.districts.shapes)
    marks = _draw_stations(axes, sheet, diff_rows.shown_stations(found))
    picture.draw_scale(axes, sheet)
    handles = [
        Line2D([], [], ls="", marker="s", color=colour, label=label)
        for label, colour in diff_rows.fate_key(found)
    ] + marks
    labels = [str(handle.get_label()) for handle in handles]
    picture.draw_key(axes, handles, labels, diff_text.walk_text(found.summary))
    return figure


def _draw_districts(axes: Any, sheet: picture.Sheet, shapes: Any) -> None:
    rings = shapely.get_rings(shapely.get_parts(np.array(shapes, object)))
    lines = [sheet.xy(Points(*shapely.get_coordinates(ring).T[::-1])) for ring in rings]
    borders = LineCollection(lines, colors=style.INK, linewidths=0.3, alpha=0.35)
    axes.add_collection(borders, autolim=False)


def _draw_stations(axes: Any, sheet: picture.Sheet, stations: list[dict[str, Any]]) -> list[Any]:
    """Returns the marks that were used, for the legend."""

    def xy(some: list[dict[str, Any]], key: str = "place") -> Floats:
        return sheet.xy(Points(*np.array([one[key] for one in some]).reshape(-1, 2).T))

    by_change = {change: [s for s in stations if s["change"] == change] for change in _MARKS}
    places = {change: xy(some) for change, some in by_change.items()}
    places["moved from here"] = origins = xy(by_change["moved"], "origin")
    moves = list(np.stack([origins, places["moved"]], axis=1))
    axes.add_collection(LineCollection(moves, colors=style.INK, linewidths=1.2), autolim=False)
    marks = {
        change: axes.plot(*places[change].T, ls="", label=f"Station {change}", **_MARKS[change])[0]
        for change in ("kept", "moved from here", "moved", "removed", "added")
        if len(places[change])
    }
    changed = [one for one in stations if one["change"] != "kept"]
    if len(changed) <= diff_rows.FEW_CHANGES:
        for station, place in zip(changed, xy(changed), strict=True):
            picture.draw_number(axes, station["number"], place)
    return list(marks.values())[::-1]
