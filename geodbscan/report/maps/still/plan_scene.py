"""The still map of a plan: for print, for a page with no network, and for `plan.plot()`."""

from string import ascii_uppercase

import numpy as np
import pandas as pd

from geodbscan._core.sphere import Points
from geodbscan._core.units import counted
from geodbscan.evaluation.overview import MOST_STATIONS
from geodbscan.plans.results import PlanData
from geodbscan.report import privacy, style
from geodbscan.report.maps.service import plan_fates, plan_question
from geodbscan.report.maps.still import names
from geodbscan.report.maps.still.insets import frame_insets
from geodbscan.report.maps.still.marks import Marks, Placed, add_marks, marks_key
from geodbscan.report.maps.still.scene import KeyEntry, Scene, Still, colour_entry, fitted_scene
from geodbscan.report.maps.zone_shapes import ShownZones
from geodbscan.report.station_rows import ShownStations

#: So many of the largest gaps are named on the map. The table names them all.
_NAMED_GAPS = 3
#: One name of an area, and one of a place, for this many square units: enough to find one's way.
_ROOM_PER_NAME = 30_000
#: Only the first stations are tried for the name of a place, and the busiest zones for theirs.
_NAMING_STATIONS, _NAMING_ZONES = 60, 100
#: Among more stands than this, a name would not say which of them it is for.
_NAMED_STANDS = 20


def plan_still(found: PlanData, shown: ShownStations, view: style.View) -> Still:
    """The map of who is served, with insets for the stations, closures and gaps beyond it."""
    walk_m = found.summary["walk_m"]
    groups = _marks(found, shown)
    main = fitted_scene(view)
    insets = frame_insets(main, [(noun, marks) for noun, marks in groups if marks.labels], walk_m)
    scenes = [main, *(inset.scene for inset in insets)]
    placed: list[Placed] = []
    for scene in scenes:
        placed += _fill_scene(scene, found, shown.zones, [marks for _, marks in groups])
    mark_entries, notes = marks_key(placed)
    notes += _unseen_notes(found.tables.stations, scenes)
    if found.summary["estimated"]:
        notes.append("Trips are known only by area, so their positions are estimates.")
    return Still(
        main,
        insets,
        title=plan_question(walk_m),
        key=(_colour_entries(found, shown.zones), mark_entries),
        notes=[f"Walks are measured by {found.summary['distance']}.", *notes],
    )


def _unseen_notes(stations: pd.DataFrame, scenes: list[Scene]) -> list[str]:
    """A sentence that counts the stations which are on none of the scenes, if there are any."""
    is_seen = np.any([scene.holds(scene.xy(_points(stations))) for scene in scenes], axis=0)
    unseen = stations[~is_seen | (np.arange(len(stations)) >= MOST_STATIONS)]
    noun = "existing stand" if unseen["existing"].all() else "station"
    return [f"These maps leave out {counted(len(unseen), noun)}."] if len(unseen) else []


def _points(table: pd.DataFrame) -> Points:
    return Points(*np.round(Points.of(table), privacy.DECIMALS))


def _marks(found: PlanData, shown: ShownStations) -> list[tuple[str, Marks]]:
    """Each kind of mark after its noun, in the order in which they get room."""

    def marks(kind: str, table: pd.DataFrame, must_label: bool = False) -> Marks:
        labels = [str(label) for label in table.get("label", [])]
        return Marks(style.MARKS[kind], _points(table), labels, must_label)

    gaps = pd.DataFrame(found.summary["unserved"], columns=["lat", "lon"])
    gaps["label"] = list(ascii_uppercase[: len(gaps)])
    closed = pd.DataFrame(shown.closed, columns=["lat", "lon", "label", "kind"])
    stations = found.tables.stations[:MOST_STATIONS]
    places = stations[["lat", "lon"]].assign(label=stations["station"])
    new, existing = places[~stations["existing"]], places[stations["existing"]]
    if len(new) or len(closed):  # What changes is the news, so the other stands are only dots.
        existing = existing.drop(columns="label")
    return [
        ("gap", marks("unserved", gaps, must_label=True)),
        ("closing stand", marks("closed", closed[closed["kind"] == "closed"], must_label=True)),
        ("moving stand", marks("left", closed[closed["kind"] == "left"], must_label=True)),
        ("station", marks("new", new)),
        ("stand", marks("existing", existing)),
    ]


def _fill_scene(
    scene: Scene, found: PlanData, zones: ShownZones | None, groups: list[Marks]
) -> list[Placed]:
    """Add the ground, the trips, the marks and the names. Returns where the marks went."""
    districts, by_area, dots = found.tables.districts, found.tables.by_area, found.overview.dots
    area_names: list[str] = []
    areas = np.empty(0, object)
    if districts:
        areas = scene.projected(np.array(districts.shapes, object))
        area_names = districts.table["district"].tolist()
        scene.add_districts(areas)
    elif by_area and "name" in by_area.table:
        busiest = by_area.table.nlargest(_NAMING_ZONES, "trips")
        areas = scene.projected(by_area.shapes[busiest.index])
        area_names = busiest["name"].fillna("").tolist()
    if zones:
        _add_zones(scene, zones)
    else:
        fates = plan_fates(found)
        colours = [fates[fate].colour for fate in sorted(fates)]
        scene.add_dots(dots.points, dots.trips, dots.fate, colours, dots.cell_m)
    scene.add_scale()
    placed = add_marks(scene, groups)
    _name_gaps(scene, found, placed)
    most = max(scene.width * scene.height // _ROOM_PER_NAME, 1)
    names.add_area_names(scene, area_names, areas, most)
    _name_places(scene, found, set(area_names), most)
    return placed


def _add_zones(scene: Scene, zones: ShownZones) -> None:
    projected = scene.projected(zones.shapes)
    colours = np.array([zone["colour"] for zone in zones.rows])
    for colour in dict.fromkeys(colours.tolist()):
        scene.add_areas(projected[colours == colour], colour, "#fff")


def _name_gaps(scene: Scene, found: PlanData, placed: list[Placed]) -> None:
    """Name the largest gaps. A name that several share is written once."""
    largest = [gap["name"] for gap in found.summary["unserved"][:_NAMED_GAPS]]
    by_letter = {ascii_uppercase[largest.index(name)]: name for name in largest}
    for mark in placed:
        if mark.label in by_letter and mark.label_xy is not None:
            names.add_callout(scene, by_letter[mark.label], mark.label_xy)


def _name_places(scene: Scene, found: PlanData, area_names: set[str], most: int) -> None:
    """Name stations by their landmarks, or else their streets, or else a stand's own name."""
    stations = found.tables.stations[:_NAMING_STATIONS]
    parts = stations.reindex(columns=["landmark", "street", "name"]).astype("str").fillna("")
    has_few_stands = found.tables.stations["existing"].sum() <= _NAMED_STANDS
    parts.loc[~(stations["existing"] & has_few_stands), "name"] = ""
    best = [next(filter(None, row), "") for row in parts.to_numpy()]
    # An area's name beside a station could lie over the next area.
    best = ["" if name in area_names else name for name in best]
    names.add_place_names(scene, best, scene.xy(_points(stations)), most)


def _colour_entries(found: PlanData, zones: ShownZones | None) -> list[KeyEntry]:
    if zones:
        return [colour_entry(meaning, colour, is_round=False) for colour, meaning in zones.key]
    trips = found.overview.dots.trips_by_fate
    return [colour_entry(*look) for fate, look in plan_fates(found).items() if trips[fate]]
