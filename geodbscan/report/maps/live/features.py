"""A GeoJSON layer whose marks make room for each other, and whose details show beside the map.

The scripts read these properties of a feature:

    kind        of a point: its mark among `style.MARKS`
    radius      or, for a circle in place of a mark, its radius in pixels
    noun        what to call a circle, in counting those out of view
    label       the text in its mark, when there is room. Earlier features get room first.
    label_zoom  the zoom from which it may have that label
    callout     lines of words to set beside a point, in place of a label
    title, name, facts, more, hours, week, position, sheet
                its details. `facts` and `more` are pairs of a label and a text.
    reach_m     the radius of the ring that shows when it is chosen
    reach       or the lines that show then, packed
    fills       of an area or a circle: its colour in each of the map's colourings that gives it one
"""

import json
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeAlias

import folium
import numpy as np
import shapely

from geodbscan.report import privacy, style
from geodbscan.report.maps.live.packing import packed_coordinates, simplified
from geodbscan.report.maps.live.plugin import Plugin

Feature: TypeAlias = dict[str, Any]
#: From this zoom on, a stand that stays as it is may show its number.
CLOSE_ZOOM = 15
#: Outlines have no fill of their own, so one that a user gives them needs an opacity too.
_CHOSEN_FILL_OPACITY = 0.7


def mark_style(feature: Feature) -> dict[str, Any]:
    """The colours of a point's kind of mark, or of a line that leads to one."""
    mark = style.MARKS.get(feature["properties"].get("kind"))
    if mark is None:
        return {"color": style.INK, "weight": 1.5}
    return {"fillColor": mark.fill, "color": mark.ink}


class FeatureLayer(Plugin, folium.GeoJson):
    """Stations or other places, or areas such as districts.

    As in any `folium.GeoJson`, `data` has the features and `style_function` gives each its style.
    A point's `fillColor` is that of its mark, and its `color` that of the mark's edge and label.
    What a user's function leaves out stays as it was.

    Parameters
    ----------
    name, features, style_function, show
        As for `folium.GeoJson`.
    level
        "ground" for areas that also show the city's shape where there is no basemap, "under" for
        others that lie under the trips, and "over" for those above them.
    """

    maker = "featureLayer"

    def __init__(
        self,
        name: str,
        features: list[Feature],
        style_function: Callable[[Feature], dict[str, Any]] = mark_style,
        show: bool = True,
        level: str = "over",
    ) -> None:
        super().__init__({"type": "FeatureCollection", "features": features}, name=name, show=show)
        self.style_function = self._own_style = style_function
        self.level = level

    def _styled(self, feature: Feature) -> Feature:
        """The feature with its `style`. A user's fill takes the place of every colouring's."""
        chosen = self.style_function(feature)
        is_filled = self.style_function is not self._own_style and "fillColor" in chosen
        properties = feature["properties"] | ({"fills": {}} if is_filled else {})
        shows_fill = {"fill": True, "fillOpacity": _CHOSEN_FILL_OPACITY} if is_filled else {}
        style = self._own_style(feature) | shows_fill | chosen
        return {**feature, "properties": properties, "style": style}

    def contents(self) -> dict[str, Any]:
        features = [
            {
                **self._styled(feature),
                "geometry": {
                    "type": feature["geometry"]["type"],
                    "coordinates": packed_coordinates(feature["geometry"]["coordinates"]),
                },
            }
            for feature in self.data["features"]
        ]
        marks = {kind: mark._asdict() for kind, mark in style.MARKS.items()}
        ground = {"inside": style.PAPER, "beyond": style.BEYOND}
        return {
            "name": self.layer_name,
            "features": features,
            "level": self.level,
            "marks": marks,
            "ground": ground,
        }


def _feature(feature_id: str, geometry: Any, properties: dict[str, Any]) -> Feature:
    return {"type": "Feature", "id": feature_id, "geometry": geometry, "properties": properties}


def _lon_lat(view: style.View, lat: float, lon: float) -> list[float]:
    return [round(float(view.unwrap(np.array([lon]))[0]), privacy.DECIMALS), lat]


def point(feature_id: str, view: style.View, place: Sequence[float], **properties: Any) -> Feature:
    """A feature at a latitude and longitude, on the view's side of longitude 180."""
    lat, lon = place
    geometry = {"type": "Point", "coordinates": _lon_lat(view, lat, lon)}
    position = f"{lat:.{privacy.DECIMALS}f}, {lon:.{privacy.DECIMALS}f}"
    return _feature(feature_id, geometry, {**properties, "position": position})


def line(feature_id: str, view: style.View, *places: Sequence[float]) -> Feature:
    """A feature that runs through some latitudes and longitudes."""
    coordinates = [_lon_lat(view, *place) for place in places]
    return _feature(feature_id, {"type": "LineString", "coordinates": coordinates}, {})


def areas(
    view: style.View, shapes: Any, described: Iterable[tuple[str, dict[str, Any]]]
) -> list[Feature]:
    """A feature for each shape, simplified, with the id and the properties that describe it."""

    def in_view(xy: Any) -> Any:
        return np.column_stack([view.unwrap(xy[:, 0]), xy[:, 1]]).round(privacy.DECIMALS)

    geometries = shapely.to_geojson(shapely.transform(simplified(shapes), in_view))
    return [
        _feature(feature_id, json.loads(geometry), properties)
        for geometry, (feature_id, properties) in zip(geometries, described, strict=True)
    ]
