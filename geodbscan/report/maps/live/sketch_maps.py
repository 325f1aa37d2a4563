"""The parts of maps that show a first answer: the trips alone, or bare hotspots or stations.

They look like the whole maps that follow them, so that little changes when those arrive.
"""

import numpy as np
import pandas as pd

from geodbscan._core.arrays import Ints
from geodbscan._core.sphere import NO_POINTS, Points
from geodbscan.evaluation.by_district import Districts
from geodbscan.evaluation.overview import LOST, MOST_STATIONS, Dots
from geodbscan.inputs.geography.layers import Polygons
from geodbscan.report import privacy
from geodbscan.report.hotspot_rows import untimed_hotspots
from geodbscan.report.maps.framing import view_of
from geodbscan.report.maps.live import features, plan_map
from geodbscan.report.maps.live.colourings import by_density, by_fate
from geodbscan.report.maps.live.districts import district_layer
from geodbscan.report.maps.live.dots import DotCanvas, DotLayer
from geodbscan.report.maps.live.features import FeatureLayer
from geodbscan.report.maps.live.hotspot_map import trips_and_circles
from geodbscan.report.maps.live.panel import Panel
from geodbscan.report.maps.live.plugin import Plugin
from geodbscan.report.maps.live.webmap import MapParts
from geodbscan.report.maps.service import plan_question, served_fates


def trip_parts(
    dots: Dots, walk_m: float, stands: pd.DataFrame, districts: Polygons | None, note: str
) -> MapParts:
    """Where the pickups are, with any stands and districts, and a note at the foot of the key."""
    view, colourings = view_of(dots, NO_POINTS, walk_m), {"density": by_density()}
    colourings["density"].is_of_stations = True
    canvas = DotCanvas(dots, ["role"], colourings, float(view.centre.lon[0]))
    parts: list[Plugin] = [canvas, DotLayer("Pickups", "role", (0,))]
    if districts:
        named = Districts(pd.DataFrame({"district": districts.names}), list(districts.shapes))
        parts.append(district_layer(named, view, lambda _: {}))
    marks = [
        features.point(f"stand-{row}", view, place, kind="existing", title="Stand", name=name)
        for row, name, *place in stands[["name", "lat", "lon"]][:MOST_STATIONS].itertuples()
    ]
    if marks:
        parts.append(FeatureLayer("Stands", marks))
    return MapParts(parts, Panel(view, colourings, "density", "", note))


def hotspot_sketch_parts(hotspots: pd.DataFrame, dots: Dots, walk_m: float) -> MapParts:
    """Some trips, and hotspots with only their `hotspot`, `lat`, `lon` and `trips`."""
    view, shown = view_of(dots, Points.of(hotspots), walk_m), untimed_hotspots(hotspots)
    trips, circles, panel = trips_and_circles(shown, dots, view, "hotspot", "hotspot")
    return MapParts([*trips, *circles], panel)


def plan_sketch_parts(
    stations: pd.DataFrame,
    trips_served: Ints,
    dots: Dots,
    walk_m: float,
    *,
    has_today: bool,
    is_estimate: bool,
) -> MapParts:
    """Stations that are not yet named, and whom they serve.

    Parameters
    ----------
    stations, trips_served
        The `station`, `lat`, `lon` and `existing` of each, and its trips.
    dots, walk_m
        The trips, and the walking distance.
    has_today, is_estimate
        Whether there are stands today, and whether the trips' positions were made up.
    """
    view = view_of(dots, Points.of(stations), walk_m)
    served = by_fate(plan_question(walk_m), served_fates(has_today), stressed=(LOST, LOST))
    colourings = {"served": served, "density": by_density()}
    parts: list[Plugin] = []
    if not is_estimate:  # Positions that were made up are never drawn.
        canvas = DotCanvas(dots, ["fate", "station"], colourings, float(view.centre.lon[0]))
        parts = [canvas, *plan_map.served_layers()]
    table = stations[["lat", "lon", "existing"]].round(privacy.DECIMALS)
    table = table.assign(
        number=stations["station"], slot=np.arange(1, len(table) + 1), trips=trips_served
    )
    in_order = table[:MOST_STATIONS].sort_values(["existing", "trips"], ascending=[True, False])
    is_a_change = not table["existing"].all()
    marks = [
        plan_map.station_mark(row, view, is_a_change, facts=[("Trips served", f"{row['trips']:,}")])
        for row in in_order.to_dict("records")
    ]
    parts.append(FeatureLayer("Stations", marks))
    return MapParts(parts, Panel(view, colourings, "served", plan_map.STATION_HINT, ""))
