"""The folium map.

folium runs its output through Jinja twice, so everything from the user's files travels as one
block of base64, which no template can act on, and the script shows it through `textContent`.
"""

import base64
import json
import zlib
from importlib.resources import files
from typing import Any

import folium
import numpy as np
import shapely
from branca.element import MacroElement
from jinja2 import Template

from geodbscan._core.sphere import Points
from geodbscan._core.units import counted, share_text
from geodbscan.evaluation.by_area import ByArea
from geodbscan.evaluation.overview import MOST_STATIONS, Dots
from geodbscan.plans.results import Findings
from geodbscan.report import privacy, style, text
from geodbscan.report.basemap import Basemap
from geodbscan.report.station_rows import shown_stations
from geodbscan.report.zone_shapes import SHADES, shown_zones

#: For each layer of polygons. It adds about 150 kB to a page.
_MOST_VERTICES = 80_000


def asset(name: str) -> str:
    return files("geodbscan.report").joinpath("assets", name).read_text(encoding="utf-8")


class _PlanLayers(MacroElement):
    _template = Template(
        """
        {% macro header(this, kwargs) %}<style>{{ this.style }}</style>{% endmacro %}
        {% macro script(this, kwargs) %}
        (() => {
        {{ this.code }}
        {{ this.draw }}({{ this._parent.get_name() }}, "{{ this.payload }}");
        })();
        {% endmacro %}
        """
    )

    def __init__(self, data: dict[str, Any], draw: str, scripts: tuple[str, ...]) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self._name, self._id = "PlanLayers", "plan"
        self.style = asset("map.css")
        self.code = "\n".join(map(asset, ("dots.js", "stations.js", "map.js", *scripts)))
        self.draw = draw
        packed = zlib.compress(json.dumps(data, separators=(",", ":")).encode(), 4)
        self.payload = base64.b64encode(packed).decode()


def build_map(found: Findings, basemap: Basemap) -> folium.Map:
    """The live map of a plan."""
    dots = found.overview.dots
    view = style.first_view(dots.points, dots.trips, found.summary["walk_m"])
    return scripted_map(view, basemap, _layers(found), "drawPlan", "zones.js")


def scripted_map(
    view: style.View, basemap: Basemap, layers: dict[str, Any], draw: str, *scripts: str
) -> folium.Map:
    """A map on which `draw`, a function of the shared scripts or of these, puts the layers."""
    centre = [round((view.south + view.north) / 2, 4), round((view.west + view.east) / 2, 4)]
    result = folium.Map(
        centre, tiles=None, zoom_start=12, control_scale=True, prefer_canvas=True, font_size="13px",
        zoom_snap=0.25,
    )  # fmt: skip
    result._id = "plan"  # folium's own is random, and a report must repeat byte for byte.
    result.add_child(_PlanLayers({"view": view, "basemap": basemap, **layers}, draw, scripts))
    return result


def _steps(values: Any) -> list[int]:
    """Differences, which deflate far better than the values."""
    return list(np.diff(values, prepend=0).tolist())


def _on_grid(points: Points) -> list[list[int]]:
    return [_steps(np.rint(axis * 10**privacy.DECIMALS).astype(np.int64)) for axis in points]


def polygon_rings(shapes: Any) -> list[list[Any]]:
    """Each shape's rings, simplified until a page has room for them all."""
    tolerance = 5e-5
    while True:
        simple = shapely.simplify(shapes, tolerance, preserve_topology=False)
        if shapely.get_num_coordinates(simple).sum() <= _MOST_VERTICES:
            break
        tolerance *= 2
    simple = np.where(shapely.is_empty(simple), shapely.envelope(shapes), simple)
    parts, owner = shapely.get_parts(simple, return_index=True)
    rings, part = shapely.get_rings(parts, return_index=True)
    found: list[list[Any]] = [[] for _ in shapes]
    for ring, shape in zip(rings, owner[part], strict=True):
        found[shape].append(_on_grid(Points(*shapely.get_coordinates(ring).T[::-1])))
    return found


def packed_dots(dots: Dots) -> dict[str, Any]:
    return {
        "latStep": dots.lat_step,
        "lonStep": dots.lon_step,
        "row": _steps(dots.row),
        "column": _steps(dots.column),
        "role": dots.role.tolist(),
        "station": _steps(dots.station),
        "halfOctaves": np.rint(2 * np.log2(dots.trips)).astype(int).tolist(),
    }


def _layers(found: Findings) -> dict[str, Any]:
    """All that the map's script draws, rounded as the page's privacy rules ask."""
    dots, summary, zones = found.overview.dots, found.summary, found.tables.by_area
    reach = [
        _on_grid(Points(*(np.column_stack(axis).ravel() for axis in zip(*ends, strict=True))))
        for ends in found.tables.street_reach or []
    ]
    return {
        "colours": {"stations": style.STATION_COLOURS, "ink": style.INK, "grey": style.GREY},
        "credits": summary["credits"],
        "walkM": summary["walk_m"],
        "walkText": text.walk_text(summary),
        "split": found.overview.split.tolist(),
        "clustered": summary["hotspots"] is not None,
        "coreTrips": int(found.tables.hotspots["core_trips"].sum()),
        **({"zones": _zones(zones)} if zones else {"dots": packed_dots(dots)}),
        "stations": shown_stations(found).stations,
        "streetReach": None if found.tables.street_reach is None else reach,
        "hotspots": polygon_rings(found.tables.outlines[: 0 if zones else MOST_STATIONS]),
        "districts": _districts(found),
    }


def _zones(zones: ByArea) -> dict[str, Any]:
    shown = shown_zones(zones)
    rows = zip(shown.labels, shown.shade.tolist(), polygon_rings(shown.shapes), strict=True)
    shapes = [{**label, "shade": shade, "rings": rings} for label, shade, rings in rows]
    return {"shapes": shapes, "shades": SHADES, "key": shown.key}


def _districts(found: Findings) -> list[dict[str, Any]]:
    """Each district's outline, with the text of its tooltip."""
    if found.tables.districts is None:
        return []
    table, shapes = found.tables.districts
    drawn = [i for i, shape in enumerate(shapes) if shape is not None][:MOST_STATIONS]
    outlines = polygon_rings(np.array([shapes[i] for i in drawn]))
    return [
        {
            "name": row.district[:120],
            "share": round(row.served_share, 2) if row.trips else None,
            "text": f"{counted(row.trips, 'trip')}, {counted(row.stations, 'station')}"
            + (f", {share_text(row.served_share)} served" if row.trips else ""),
            "rings": rings,
        }
        for row, rings in zip(table.iloc[drawn].itertuples(), outlines, strict=True)
    ]
