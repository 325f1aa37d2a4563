"""A stand-in for OpenFreeMap: a style, its TileJSON, and vector tiles in OpenMapTiles' schema.

Each tile is drawn from the shapes below, which lie around the synthetic sample.
"""

import re

import mapbox_vector_tile
import shapely
from pyproj import Transformer

WATER, LAND = (120, 170, 220), (242, 243, 240)
HOST = "https://tiles.openfreemap.org"
LAKE = shapely.box(-40.03, 38.505, -40.01, 38.52)
#: By OpenMapTiles' layer: its shapes in degrees, and their `class`.
FEATURES = {
    "water": [(LAKE, "lake")],
    "transportation": [(shapely.LineString([(-40.1, 38.49), (-39.9, 38.49)]), "primary")],
}
_HALF_WORLD_M = 20037508.342789244
_TO_MERCATOR = Transformer.from_crs(4326, 3857, always_xy=True).transform


def _layer(name, kind, **paint):
    paint = {f"{kind}-{key}": value for key, value in paint.items()}
    source = {"source": "openmaptiles", "source-layer": name} if kind != "background" else {}
    return {"id": name, "type": kind, "paint": paint, **source}


STYLE = {
    "version": 8,
    "sources": {"openmaptiles": {"type": "vector", "url": f"{HOST}/planet"}},
    "layers": [
        _layer("background", "background", color=f"rgb{LAND}"),
        _layer("water", "fill", color=f"rgb{WATER}"),
        _layer("transportation", "line", color="#fff", width=2),
    ],
}


def answer(url):
    """Keywords for Playwright's `route.fulfill`."""
    if url == f"{HOST}/styles/positron":
        return {"json": STYLE}
    if url == f"{HOST}/planet":
        tiles = [HOST + "/planet/1/{z}/{x}/{y}.pbf"]
        return {"json": {"tilejson": "3.0.0", "tiles": tiles, "minzoom": 0, "maxzoom": 14}}
    if place := re.fullmatch(HOST + r"/planet/1/(\d+)/(\d+)/(\d+)\.pbf", url):
        return {"body": _tile(*map(int, place.groups()))}
    return {"status": 404}


def _tile(zoom, x, y):
    side = 2 * _HALF_WORLD_M / 2**zoom
    west, north = x * side - _HALF_WORLD_M, _HALF_WORLD_M - y * side
    box = west, north - side, west + side, north

    def cut(shape):
        flat = shapely.transform(shape, _TO_MERCATOR, interleaved=False)
        return shapely.clip_by_rect(flat, *box)

    layers = [
        {
            "name": name,
            "features": [{"geometry": cut(s), "properties": {"class": c}} for s, c in shapes],
        }
        for name, shapes in FEATURES.items()
    ]
    return mapbox_vector_tile.encode(layers, default_options={"quantize_bounds": box})
