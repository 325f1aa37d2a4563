"""What the sheet for a site visit shows of each new station."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import shapely

from geodbscan._core.sphere import Points, distance_m
from geodbscan.evaluation import sides
from geodbscan.evaluation.bays.queueing import BAY_M
from geodbscan.plans.results import SITE_COLUMNS, PlanData, Shapes
from geodbscan.report import privacy, style
from geodbscan.report.maps.still.marks import Marks
from geodbscan.report.maps.still.site_scene import Site, site_scenes
from geodbscan.siting.fallback_verdicts import BETTER

#: As many of the nearest other stations as a visit would walk to.
_NEIGHBOURS = 3
_WHY_THIS_SIDE = {
    sides.PICKUPS: "Most pickups here are on this side.",
    sides.TRAFFIC: "The pickups do not tell, but one-way traffic keeps to this side.",
    sides.ROOM: "This side has more free kerb, and the other has too little.",
    sides.CLEAR: "Only this side is clear.",
    sides.UNSURE: "The pickups do not tell which side is better. Decide on the spot.",
}


def sheets(plan: PlanData) -> Iterator[dict[str, Any]]:
    """The values that assets/sites.html shows, for a plan on streets.

    Yields
    ------
    dict
        One for each new station that has a map, with only the times that a page may show. What is
        not known or is withheld is None or "". `scenes` are its maps, and `needed_m` is the kerb
        that all the bays which it needs would take.
    """
    assert plan.tables.sites
    assert plan.tables.kerbs
    table = plan.tables.stations
    stations, points = table.to_dict("records"), Points.of(table)
    row_of = {station["station"]: row for row, station in enumerate(stations)}
    kerbs = {kerb["station"]: kerb for kerb in _records(plan.tables.kerbs)}
    # Plans from older versions lack some of the columns.
    features = plan.tables.sites.table.reindex(columns=list(SITE_COLUMNS))
    shapes = plan.tables.sites.shapes
    records = _records(Shapes(features, shapes))
    kinds, names = features["kind"].to_numpy(object), features["name"].to_numpy(object)
    marks = _station_marks(table)
    hours, may_show, _ = privacy.station_hours(plan)
    for number, own in sorted(features.groupby("station").indices.items()):
        row = row_of[number]
        station, kerb = stations[row], kerbs.get(number, {})
        here = points.take(np.array([row]))
        places = own[kinds[own] == "fallback"]
        lon, lat = shapely.get_coordinates(shapes[places]).T
        site = Site(here, kerb.get("shape"), kinds[own], names[own], shapes[own], Points(lat, lon))
        fallbacks = [records[place] for place in places]
        needed_m = station.get("bays_needed", station.get("bays", 0)) * BAY_M
        yield {
            "station": station,
            "scenes": site_scenes(site, marks),
            "free_m": kerb.get("free_m"),
            "needed_m": needed_m,
            "is_too_short": (kerb.get("free_m") or 0) < needed_m,
            "why_this_side": _WHY_THIS_SIDE.get(station.get("side_from")),
            "this_side": kerb.get("this_side"),
            "other_side": kerb.get("other_side"),
            "hours": hours[row].tolist() if hours[row].any() else None,
            "open_hours": station.get("open_hours") if may_show[row] else None,
            "neighbours": _neighbours(stations, points, row),
            "fallbacks": fallbacks,
            "has_better_place": any(place["verdict"] == BETTER for place in fallbacks),
        }


def _records(layer: Shapes) -> list[dict[str, Any]]:
    """Each row with its `shape`, and with None for what is missing."""
    table = layer.table.astype(object).where(layer.table.notna(), None)
    rows = zip(table.to_dict("records"), layer.shapes, strict=True)
    return [row | {"shape": shape} for row, shape in rows]


def _station_marks(table: pd.DataFrame) -> list[Marks]:
    """The numbered marks of the new stations, and of the existing ones."""
    kinds = {"new": table[~table["existing"]], "existing": table[table["existing"]]}
    return [
        Marks(style.MARKS[kind], Points.of(own), list(map(str, own["station"])), must_label=True)
        for kind, own in kinds.items()
    ]


def _neighbours(stations: list[dict[str, Any]], points: Points, row: int) -> list[dict[str, Any]]:
    """The stations nearest to the one in this row, each with how far it is `apart_m`."""
    apart_m = distance_m(points, points.take(np.array([row])))
    order = np.argsort(apart_m, kind="stable")
    nearest = order[order != row][:_NEIGHBOURS]
    return [stations[other] | {"apart_m": apart_m[other]} for other in nearest]
