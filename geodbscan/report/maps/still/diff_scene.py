"""The still map of a diff, for print and for a page with no network."""

from typing import Any

import numpy as np

from geodbscan._core.sphere import Points
from geodbscan.plans.differences import Differences
from geodbscan.report import diff_rows, style
from geodbscan.report.maps.still.scene import Still, fitted_scene
from geodbscan.report.text import diff_text


def _points(stations: list[dict[str, Any]], key: str = "place") -> Points:
    return Points(*np.array([one[key] for one in stations]).reshape(-1, 2).T)


def diff_still(found: Differences) -> Still:
    scene, stations = fitted_scene(diff_rows.first_view(found)), diff_rows.shown_stations(found)
    for dots in diff_rows.dot_layers(found):
        scene.draw_dots(dots, dots.fate, diff_rows.FATE_COLOURS)
    if found.districts:
        scene.draw_polygons(np.array(found.districts.shapes, object), style.BORDER)
    moved = [one for one in stations if one["change"] == "moved"]
    scene.draw_lines(_points(moved, "origin"), _points(moved), style.INK, 3)
    scene.add_marks("origin", _points(moved, "origin"))
    are_few = sum(one["change"] != "kept" for one in stations) <= diff_rows.FEW_CHANGES
    for change in ("kept", "moved", "removed", "added"):
        some = [one for one in stations if one["change"] == change]
        sign = style.MARKS[change].sign
        labels = [f"{sign}{one['number'] if are_few else ''}" for one in some]
        scene.add_marks(change, _points(some), None if change == "kept" else labels)
    kinds = {mark.kind for mark in scene.marks}
    key = [(kind, mark.meaning) for kind, mark in style.MARKS.items() if kind in kinds]
    key += [(colour, label) for label, colour in diff_rows.fate_key(found)]
    return Still(scene, [], key, f"Served is within {diff_text.walk_text(found.summary)}.")
