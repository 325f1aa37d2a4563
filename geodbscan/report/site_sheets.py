"""What the sheet for a site visit shows of each new station. Maps are in metres from it."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import shapely

from geodbscan._core.arrays import Floats
from geodbscan._core.sphere import Plane, Points, distance_m
from geodbscan.evaluation import sides
from geodbscan.plans.results import SITE_HALF_WIDTH_M, PlanData
from geodbscan.report import privacy

#: As many of the nearest other stations as a visit would walk to.
_NEIGHBOURS = 3
#: About the width of a letter in a street's label, in metres on the map.
_LETTER_M = 3.4
#: Half a map's width and height. It is lower than it is wide, to leave the page room for the text.
_HALF_M = SITE_HALF_WIDTH_M * np.array([1, 0.72])
_WHY_THIS_SIDE = {
    sides.PICKUPS: "Most pickups here are on this side.",
    sides.TRAFFIC: "The pickups do not tell, but one-way traffic keeps to this side.",
    sides.ROOM: "Only this side has enough free kerb.",
    sides.CLEAR: "Only this side is clear.",
    sides.UNSURE: "The pickups do not tell which side is better. Decide on the spot.",
}


def sheets(found: PlanData) -> Iterator[dict[str, Any]]:
    """One for each new station that has a map, with only the times that a page may show."""
    assert found.tables.sites
    assert found.tables.kerbs
    stations, (features, shapes) = found.tables.stations, found.tables.sites
    kerbs = found.tables.kerbs.table.assign(shape=found.tables.kerbs.shapes).set_index("station")
    hours, may_show, _ = privacy.station_hours(found)
    points = Points.of(stations)
    features = features.assign(shape=shapes)
    for number, own in features.groupby("station"):
        row = int(np.flatnonzero(stations["station"] == number)[0])
        station, plane = stations.iloc[row], Plane(points.lat[row], points.lon[row])
        kerb = kerbs.loc[number] if number in kerbs.index else None
        apart_m = distance_m(points, points.take(np.array([row])))
        order = np.argsort(apart_m, kind="stable")
        nearest = order[order != row]
        xy = plane.to_xy(points) * [1, -1]
        others = stations.assign(apart_m=apart_m, xy=list(xy)).iloc[nearest]
        on_map = others[(np.abs(xy[nearest]) < _HALF_M).all(axis=1)]
        drawn = own.assign(shape=_flat(plane, own["shape"].to_numpy()), place=own["shape"])
        yield {
            "station": station,
            "half_m": _HALF_M.round(1).tolist(),
            "free_m": None if kerb is None else kerb["free_m"],
            "kerb_m": None if kerb is None else kerb["kerb_m"],
            "why_this_side": _WHY_THIS_SIDE.get(station.get("side_from")),
            "this_side": _words(kerb, "this_side"),
            "other_side": _words(kerb, "other_side"),
            "hours": hours[row].tolist() if hours[row].any() else None,
            "open_hours": station.get("open_hours") if may_show[row] else None,
            "neighbours": others[:_NEIGHBOURS].to_dict("records"),
            "on_map": on_map.to_dict("records"),
            "kerb": None if kerb is None else _path(_flat(plane, kerb["shape"])),
            **_drawing(drawn, list(on_map["xy"])),
        }


def _words(kerb: Any, column: str) -> str:
    """What one side of a kerb's street has, or "". Older plans do not say."""
    words = None if kerb is None else kerb.get(column)
    return words if isinstance(words, str) else ""


def _flat(plane: Plane, shapes: Any) -> Any:
    """Shapes in metres east and south, as SVG has them."""
    return shapely.transform(shapes, lambda xy: plane.to_xy(Points(xy[:, 1], xy[:, 0])) * [1, -1])


def _path(shape: Any) -> str:
    lines = (shapely.get_coordinates(line) for line in shapely.get_parts(shape))
    return "".join("M" + "L".join(f"{x:.1f} {y:.1f}" for x, y in line) for line in lines)


def _drawing(features: pd.DataFrame, pins: list[Floats]) -> dict[str, Any]:
    """What a map shows of one station's features. `pins` are where it shows other stations."""
    roads, fallbacks = (features[features["kind"] == kind] for kind in ("road", "fallback"))
    marks = features[~features["kind"].isin(["road", "path", "fallback"])]
    return {
        "paths": "".join(map(_path, features["shape"][features["kind"] == "path"])),
        "roads": "".join(map(_path, roads["shape"])),
        "labels": list(_labels(roads, [*pins, *shapely.get_coordinates(fallbacks["shape"])])),
        "marks": [
            (mark.kind, x, y)
            for mark in marks.itertuples()
            for x, y in shapely.get_coordinates(mark.shape).round(1)
        ],
        "fallbacks": [
            {
                **row,
                "lat": row["place"].y,
                "lon": row["place"].x,
                "xy": shapely.get_coordinates(row["shape"])[0],
            }
            for row in fallbacks.to_dict("records")
        ],
    }


def _labels(roads: pd.DataFrame, pins: list[Floats]) -> Iterator[dict[str, Any]]:
    """Each street's name along it, clear of the station, the pins, junctions and other names."""
    taken = [np.zeros(2), *pins]
    for place, road in enumerate(roads.itertuples()):
        shown = shapely.get_parts(shapely.clip_by_rect(road.shape, *-_HALF_M, *_HALF_M))
        line = max(shown, key=shapely.length, default=shapely.LineString())
        half_m = _LETTER_M * len(road.name) / 2
        if not road.name or line.length < 2 * half_m + 10:
            continue
        at_m = np.linspace(half_m + 5, line.length - half_m - 5, 15)
        middles = shapely.line_interpolate_point(line, at_m)
        xy, crossing = shapely.get_coordinates(middles), np.delete(roads["shape"].to_numpy(), place)
        clear_m = np.min([np.hypot(*(xy - one).T) - half_m for one in taken], axis=0)
        if len(crossing):
            clear_m = np.minimum(clear_m, shapely.distance(middles[:, None], crossing).min(axis=1))
        best = int(clear_m.argmax())
        ends = shapely.get_coordinates(
            shapely.line_interpolate_point(line, at_m[best] + np.array([-half_m, half_m]))
        )
        angle = np.degrees(np.arctan2(*(ends[1] - ends[0])[::-1]))
        taken.append(xy[best])
        yield {
            "name": road.name,
            "x": xy[best, 0],
            "y": xy[best, 1],
            "angle": (angle + 90) % 180 - 90,
        }
