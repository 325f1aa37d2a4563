"""The still map of a plan: for print, for a page with no network, and for `plan.plot()`."""

from collections.abc import Iterator
from string import ascii_uppercase
from typing import Any

import numpy as np
import pandas as pd
import shapely

from geodbscan._core.sphere import Points, distance_m
from geodbscan._core.units import counted, distance_text
from geodbscan.evaluation.overview import MOST_STATIONS
from geodbscan.plans.results import PlanData
from geodbscan.report import privacy, style
from geodbscan.report.maps.framing import Framing
from geodbscan.report.maps.service import plan_fates
from geodbscan.report.maps.still.scene import Inset, Scene, Still, fitted_scene
from geodbscan.report.maps.zone_shapes import ShownZones
from geodbscan.report.station_rows import ShownStations
from geodbscan.report.text import plan_text

#: More numbers than this would cover the map.
_MOST_NUMBERS = 300
#: Enough to find one's way by. A longer name is cut.
_NAMES_A_MAP, _LONGEST_NAME = 45, 30
#: Four across a page, with marks of the same size as on the main map.
_INSET_SIZE = 245, 190


def _points(table: pd.DataFrame) -> Points:
    return Points(*np.round(Points.of(table), privacy.DECIMALS))


def plan_still(found: PlanData, shown: ShownStations, framing: Framing) -> Still:
    zones, colours = shown.zones, np.array([one["colour"] for one in shown.stations], np.int64)
    main = fitted_scene(framing.main)
    insets = [
        Inset(_caption(found.tables.stations.iloc[rows], framing.main), Scene(view, *_INSET_SIZE))
        for view, rows in framing.insets
    ]
    for scene in (main, *(inset.scene for inset in insets)):
        _draw_ground(scene, found, zones, colours)
        _add_marks(scene, found, shown)
        _add_names(scene, found)
    kinds = {mark.kind for scene in (main, *(one.scene for one in insets)) for mark in scene.marks}
    key = [(kind, mark.meaning) for kind, mark in style.MARKS.items() if kind in kinds]
    note = f"Served is within {plan_text.walk_text(found.summary)}."
    return Still(main, insets, key + _ground_key(found, zones), note)


def _caption(stations: pd.DataFrame, main: style.View) -> str:
    """What an inset shows, and which way it lies from the main map."""
    first, numbers = _points(stations[:1]), stations["station"].tolist()
    east, north = main.to_metres(first)[0]
    winds = "north north-east east south-east south south-west west north-west"
    wind = winds.split()[round(np.arctan2(east, north) / (np.pi / 4)) % 8]
    away_m = float(f"{distance_m(first, main.centre)[0]:.2g}")
    listed = f"Station{'s' * (len(numbers) > 1)} {plan_text.listed(list(map(str, numbers)))}"
    return (
        f"{listed if len(numbers) <= 3 else counted(len(numbers), 'station')}, "
        f"about {distance_text(away_m)} {wind}"
    )


def _draw_ground(scene: Scene, found: PlanData, zones: ShownZones | None, colours: Any) -> None:
    """The trips or zones, the districts' borders and each station's reach."""
    dots, tables = found.overview.dots, found.tables
    if zones:
        scene.draw_polygons(zones.shapes, style.GREY, [zone["colour"] for zone in zones.rows])
    else:
        fates = plan_fates(found)
        scene.draw_dots(dots, dots.fate, [fates[fate].colour for fate in sorted(fates)])
    if tables.districts:
        scene.draw_polygons(np.array(tables.districts.shapes, object), style.BORDER)
    lines = [style.DISTINCT_COLOURS[colour] for colour in colours]
    if tables.street_reach is None:
        scene.draw_circles(_points(tables.stations[: len(lines)]), found.summary["walk_m"], lines)
    for ends, colour in zip(tables.street_reach or [], lines, strict=False):
        scene.draw_lines(*ends, colour)


def _add_marks(scene: Scene, found: PlanData, shown: ShownStations) -> None:
    """New stations have their numbers. So do existing ones, where nothing changes."""
    table = found.tables.stations[:MOST_STATIONS].rename(columns={"station": "label"})
    new, existing = table[~table["existing"]], table[table["existing"]]
    closed = pd.DataFrame(shown.closed, columns=["lat", "lon", "label"])
    for kind, some in (("existing", existing), ("new", new), ("closed", closed)):
        is_main = kind != "existing" or not (len(new) or len(closed))
        labelled = some[: _MOST_NUMBERS * is_main]
        scene.add_marks(kind, _points(some[len(labelled) :]))
        scene.add_marks(kind, _points(labelled), labelled["label"])
    areas = pd.DataFrame(found.summary["unserved"], columns=["lat", "lon"])
    scene.add_marks("unserved", _points(areas), ascii_uppercase[: len(areas)])


def _add_names(scene: Scene, found: PlanData) -> None:
    room = max(3, _NAMES_A_MAP * scene.width * scene.height // 1000**2)
    used: set[str] = set()
    for names, points in _named_places(found):
        xy = scene.xy(points)
        for row in np.flatnonzero(scene.holds(xy))[: 4 * room]:
            name = plan_text.shortened(names[row], _LONGEST_NAME)
            if name and name not in used and len(used) < room and scene.add_name(name, *xy[row]):
                used.add(name)


def _named_places(found: PlanData) -> Iterator[tuple[list[str], Points]]:
    """Landmarks, then districts and zones, then streets and whatever else names a station."""
    stations = found.tables.stations[:MOST_STATIONS].sort_values("existing", kind="stable")
    parts = stations.reindex(columns=["landmark", "street", "name"]).astype("str").fillna("")
    yield parts["landmark"].tolist()[: _NAMES_A_MAP // 3], _points(stations[: _NAMES_A_MAP // 3])
    for areas, column in ((found.tables.districts, "district"), (found.tables.by_area, "name")):
        if areas and column in areas.table:
            shapes = np.array(areas.shapes, object)
            rows = np.argsort(-areas.table["trips"].to_numpy(), kind="stable")
            rows = rows[shapely.area(shapes[rows]) > 0][:MOST_STATIONS]
            lon, lat = shapely.get_coordinates(shapely.point_on_surface(shapes[rows])).T
            yield areas.table[column].fillna("").iloc[rows].tolist(), Points(lat, lon)
    names = parts["street"].where(parts["street"] != "", parts["name"])[:_NAMES_A_MAP]
    yield names.tolist(), _points(stations[: len(names)])


def _ground_key(found: PlanData, zones: ShownZones | None) -> list[tuple[str, str]]:
    if zones:
        return zones.key
    trips = found.overview.dots.trips_by_fate
    return [(colour, label) for fate, (label, colour) in plan_fates(found).items() if trips[fate]]
