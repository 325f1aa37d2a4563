"""What the sheet for a site visit shows of each new station.

Each sheet has a small map. Its coordinates are metres east and south of the station, since an SVG's
y axis points down.
"""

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
#: A label keeps this far from the ends of its street, and is tried at so many places along it.
_LABEL_MARGIN_M, _LABEL_PLACES = 5, 15
#: Half a map's width and height. It is lower than it is wide, to leave the page room for the text.
_HALF_M = SITE_HALF_WIDTH_M * np.array([1, 0.72])
_WHY_THIS_SIDE = {
    sides.PICKUPS: "Most pickups here are on this side.",
    sides.TRAFFIC: "The pickups do not tell, but one-way traffic keeps to this side.",
    sides.ROOM: "Only this side has enough free kerb.",
    sides.CLEAR: "Only this side is clear.",
    sides.UNSURE: "The pickups do not tell which side is better. Decide on the spot.",
}


def sheets(plan: PlanData) -> Iterator[dict[str, Any]]:
    """The values that assets/sites.html shows, for a plan on streets.

    Yields
    ------
    dict
        One for each new station that has a map, with only the times that a page may show. What is
        not known or is withheld is None or "". `kerb`, `roads` and `paths` are SVG path data.
    """
    assert plan.tables.sites
    assert plan.tables.kerbs
    stations = plan.tables.stations
    points = Points.of(stations)
    features = plan.tables.sites.table.assign(shape=plan.tables.sites.shapes)
    kerbs = plan.tables.kerbs.table.assign(shape=plan.tables.kerbs.shapes).set_index("station")
    hours, may_show, _ = privacy.station_hours(plan)
    for number, site_features in features.groupby("station"):
        row = int(np.flatnonzero(stations["station"] == number)[0])
        station = stations.iloc[row]
        plane = Plane(points.lat[row], points.lon[row])
        kerb = kerbs.loc[number].to_dict() if number in kerbs.index else {}
        apart_m = distance_m(points, points.take(np.array([row])))
        order = np.argsort(apart_m, kind="stable")
        nearest = order[order != row]
        xy = plane.to_xy(points) * [1, -1]
        others = stations.assign(apart_m=apart_m, xy=list(xy)).iloc[nearest]
        on_map = others[(np.abs(xy[nearest]) < _HALF_M).all(axis=1)]
        yield {
            "station": station,
            "half_m": _HALF_M.round(1).tolist(),
            "free_m": kerb.get("free_m"),
            "kerb_m": kerb.get("kerb_m"),
            "why_this_side": _WHY_THIS_SIDE.get(station.get("side_from")),
            "this_side": _text_or_blank(kerb.get("this_side")),
            "other_side": _text_or_blank(kerb.get("other_side")),
            "hours": hours[row].tolist() if hours[row].any() else None,
            "open_hours": station.get("open_hours") if may_show[row] else None,
            "neighbours": others[:_NEIGHBOURS].to_dict("records"),
            "on_map": on_map.to_dict("records"),
            "kerb": _svg_path(_on_map(plane, kerb["shape"])) if kerb else None,
            **_drawing(plane, site_features, list(on_map["xy"])),
        }


def _text_or_blank(value: Any) -> str:
    """Plans from older versions do not say what each side of a street has."""
    return value if isinstance(value, str) else ""


def _on_map(plane: Plane, shapes: Any) -> Any:
    """Shapes in degrees, moved into the map's coordinates."""
    return shapely.transform(shapes, lambda xy: plane.to_xy(Points(xy[:, 1], xy[:, 0])) * [1, -1])


def _svg_path(shape: Any) -> str:
    lines = (shapely.get_coordinates(line) for line in shapely.get_parts(shape))
    return "".join("M" + "L".join(f"{x:.1f} {y:.1f}" for x, y in line) for line in lines)


def _drawing(plane: Plane, features: pd.DataFrame, pins: list[Floats]) -> dict[str, Any]:
    """What a map shows of one station's features. `pins` are where it shows other stations."""
    features = features.assign(drawn=_on_map(plane, features["shape"].to_numpy()))
    roads = features[features["kind"] == "road"]
    fallbacks = features[features["kind"] == "fallback"]
    marks = features[~features["kind"].isin(["road", "path", "fallback"])]
    fallback_pins = shapely.get_coordinates(fallbacks["drawn"])
    return {
        "paths": "".join(map(_svg_path, features["drawn"][features["kind"] == "path"])),
        "roads": "".join(map(_svg_path, roads["drawn"])),
        "labels": list(_labels(roads, [*pins, *fallback_pins])),
        "marks": [
            (mark.kind, x, y)
            for mark in marks.itertuples()
            for x, y in shapely.get_coordinates(mark.drawn).round(1)
        ],
        "fallbacks": [
            {**row, "lat": row["shape"].y, "lon": row["shape"].x, "xy": xy}
            for row, xy in zip(fallbacks.to_dict("records"), fallback_pins, strict=True)
        ],
    }


def _labels(roads: pd.DataFrame, pins: list[Floats]) -> Iterator[dict[str, Any]]:
    """Where to write each street's name, if its longest stretch on the map has room for it.

    A name goes where it is farthest from the station, the pins, other streets and earlier names.
    """
    taken = [np.zeros(2), *pins]
    for index, road in enumerate(roads.itertuples()):
        stretches = shapely.get_parts(shapely.clip_by_rect(road.drawn, *-_HALF_M, *_HALF_M))
        line = max(stretches, key=shapely.length, default=shapely.LineString())
        half_m = _LETTER_M * len(road.name) / 2
        if not road.name or line.length < 2 * (half_m + _LABEL_MARGIN_M):
            continue
        last_m = line.length - half_m - _LABEL_MARGIN_M
        along_m = np.linspace(half_m + _LABEL_MARGIN_M, last_m, _LABEL_PLACES)
        middles = shapely.line_interpolate_point(line, along_m)
        xy = shapely.get_coordinates(middles)
        clear_m = np.min([np.hypot(*(xy - point).T) - half_m for point in taken], axis=0)
        for other_road in np.delete(roads["drawn"].to_numpy(), index):
            clear_m = np.minimum(clear_m, shapely.distance(middles, other_road))
        best = int(clear_m.argmax())
        taken.append(xy[best])
        ends = shapely.line_interpolate_point(line, along_m[best] + np.array([-half_m, half_m]))
        start, end = shapely.get_coordinates(ends)
        dx, dy = end - start
        upright_angle = (np.degrees(np.arctan2(dy, dx)) + 90) % 180 - 90
        yield {"name": road.name, "x": xy[best, 0], "y": xy[best, 1], "angle": upright_angle}
