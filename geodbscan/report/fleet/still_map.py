"""The still map of a fleet, for print and for a page with no network."""

import numpy as np

from geodbscan._core.sphere import Points
from geodbscan.fleet.waits import SQUARE_M
from geodbscan.plans.fleet_results import FleetData
from geodbscan.report import style
from geodbscan.report.fleet.rows import SHADINGS, ShownFleet
from geodbscan.report.maps.framing import first_view, plan_view
from geodbscan.report.maps.still.insets import frame_insets
from geodbscan.report.maps.still.marks import Marks, Placed, add_marks, marks_key
from geodbscan.report.maps.still.scene import Still, colour_entry, fitted_scene

STATIONS_TITLE = "The stations"


def fleet_view(found: FleetData, shown: ShownFleet) -> style.View:
    """The view of the squares, or the plan's own if there are none."""
    if not shown.squares:
        return plan_view(found.plan)
    lat, lon, rows = np.array([(one["lat"], one["lon"], one["rows"]) for one in shown.squares]).T
    return first_view(Points(lat, lon), rows.astype(np.int64), 2 * SQUARE_M)


def fleet_still(found: FleetData, shown: ShownFleet, shading: str = "waits") -> Still:
    """The map in one of the `SHADINGS`, with insets for the stations beyond it."""
    _, title, bands = SHADINGS[shading]
    numbers = [str(one["station"]) for one in shown.stations]
    places = np.array([(one["lat"], one["lon"]) for one in shown.stations])
    marks = Marks(style.MARKS["station"], Points(*places.T), numbers)
    main, districts = fitted_scene(fleet_view(found, shown)), found.plan.tables.districts
    insets = frame_insets(main, [("station", marks)], SQUARE_M)
    colours = np.array([square[shading] for square in shown.squares], object)
    placed: list[Placed] = []
    for scene in (main, *(inset.scene for inset in insets)):
        if districts:
            scene.add_districts(scene.projected(np.array(districts.shapes, object)))
        for _, colour, _ in bands:
            scene.add_areas(scene.projected(shown.shapes[colours == colour]), colour, "#fff")
        scene.add_scale()
        placed += add_marks(scene, [marks])
    mark_entries, notes = marks_key(placed)
    if not shown.squares:
        return Still(main, insets, STATIONS_TITLE, ([], mark_entries), notes)
    key = [colour_entry(meaning, colour, is_round=False) for _, colour, meaning in bands]
    return Still(main, insets, title, (key, mark_entries), notes)
