"""The still map of a diff, for print and for a page with no network."""

from typing import Any

import numpy as np

from geodbscan._core.sphere import Points
from geodbscan._core.units import distance_text
from geodbscan.plans.differences import Differences
from geodbscan.report import diff_rows, style
from geodbscan.report.maps.service import DIFF_FATES
from geodbscan.report.maps.still import names
from geodbscan.report.maps.still.insets import frame_insets
from geodbscan.report.maps.still.marks import Marks, Placed, add_marks, marks_key
from geodbscan.report.maps.still.scene import Scene, Still, colour_entry, fitted_scene
from geodbscan.report.maps.still.shapes import Stroke

_CHANGES = ("added", "removed", "moved")
_MOST_DISTRICT_NAMES = 12


def diff_still(found: Differences) -> Still:
    """The map of who gains and loses, with insets for the changed stations beyond it."""
    walk_m = found.summary["walk_m"]
    stations = diff_rows.shown_stations(found)
    changes = _changes(stations)
    main = fitted_scene(diff_rows.first_view(found))
    insets = frame_insets(main, changes, walk_m)
    placed: list[Placed] = []
    for scene in (main, *(inset.scene for inset in insets)):
        placed += _fill_scene(scene, found, stations, [marks for _, marks in changes])
    mark_entries, notes = marks_key(placed)
    return Still(
        main,
        insets,
        title=f"Who gains or loses a station within a {distance_text(walk_m)} walk?",
        key=([colour_entry(*entry) for entry in diff_rows.fate_key(found)], mark_entries),
        notes=[f"Walks are measured by {found.summary['distance']}.", *notes],
    )


def _points(stations: list[dict[str, Any]], change: str, key: str = "place") -> Points:
    """The `place` or the `origin` of each station with this change."""
    places = [one[key] for one in stations if one["change"] == change]
    return Points(*np.reshape(places, (-1, 2)).T)


def _changes(stations: list[dict[str, Any]]) -> list[tuple[str, Marks]]:
    """The marks of each kind of change, after its noun. They have numbers if they are few."""
    are_few = sum(one["change"] != "kept" for one in stations) <= diff_rows.FEW_CHANGES
    groups = []
    for change in _CHANGES:
        look = style.MARKS[change]
        labels = [f"{look.sign}{one['number']}" for one in stations if one["change"] == change]
        marks = Marks(look, _points(stations, change), labels if are_few else [], must_label=True)
        groups.append((f"{change} station", marks))
    return groups


def _fill_scene(
    scene: Scene, found: Differences, stations: list[dict[str, Any]], changes: list[Marks]
) -> list[Placed]:
    """Add the ground, the trips, the marks and the names. Returns where the marks went."""
    if found.districts:
        areas = scene.projected(np.array(found.districts.shapes, object))
        scene.add_districts(areas)
    colours = [DIFF_FATES[fate].colour for fate in sorted(DIFF_FATES)]
    for dots in diff_rows.dot_layers(found):
        scene.add_dots(dots.points, dots.trips, dots.fate, colours, dots.cell_m)
    origins = _points(stations, "moved", "origin")
    moves = np.stack([scene.xy(origins), scene.xy(_points(stations, "moved"))], axis=1)
    scene.add_stroke(Stroke(list(moves), style.INK, 1.2))
    scene.add_scale()
    kept = Marks(style.MARKS["kept"], _points(stations, "kept"))
    placed = add_marks(scene, [*changes, Marks(style.MARKS["origin"], origins), kept])
    if found.districts:
        area_names = found.districts.table["district"]
        names.add_area_names(scene, area_names, areas, _MOST_DISTRICT_NAMES)
    return placed
