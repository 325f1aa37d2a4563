"""The map under the trips, and the pinned scripts that draw it."""

import html
import re
from typing import Any, TypeAlias
from urllib.parse import urlsplit

from geodbscan.errors import InputError

#: What the page's script needs to draw the tiles. Empty for a map with none.
Basemap: TypeAlias = dict[str, Any]

#: It serves npm's files by exact version, so their hashes stay valid.
_CDN = "https://cdn.jsdelivr.net/npm/"
#: Each file with its hash, so that a browser runs these bytes or none.
SCRIPTS = {
    name: {"url": _CDN + path, "integrity": "sha384-" + digest}
    for name, path, digest in (
        (
            "leaflet",
            "leaflet@1.9.4/dist/leaflet.js",
            "cxOPjt7s7Iz04uaHJceBmS+qpjv2JkIHNVcuOrM+YHwZOmJGBXI00mdUXEq65HTH",
        ),
        (
            "leaflet_css",
            "leaflet@1.9.4/dist/leaflet.css",
            "sHL9NAb7lN7rfvG5lfHpm643Xkcjzp4jFvuavGOndn6pjVqS6ny56CAt3nsEVT4H",
        ),
        (
            "maplibre",
            "maplibre-gl@5.24.2/dist/maplibre-gl.js",
            "X6kbdejl82fAIaiA17OIV7LfhWyT6rQvwuUjE6h1+vcrMM+DMjVkzy6lgHDrNksF",
        ),
        (
            "maplibre_leaflet",
            "@maplibre/maplibre-gl-leaflet@0.1.4/leaflet-maplibre-gl.js",
            "tXYNKOHx4T02jMP7YYCtBxPIv1B5gaA5mcVPBzqMp6d7VzWzxJgI2aWF/nJLrQdS",
        ),
    )
}
_OSM = '<a href="https://www.openstreetmap.org/copyright">OpenStreetMap</a>'
#: It needs no key, and no Referer, which a page opened from disk does not send.
TILE_SERVER = "https://tiles.openfreemap.org"
_OPENFREEMAP = {
    "style": f"{TILE_SERVER}/styles/positron",
    "scripts": [SCRIPTS["maplibre"], SCRIPTS["maplibre_leaflet"]],
    "attribution": '<a href="https://openfreemap.org">OpenFreeMap</a> '
    f'<a href="https://www.openmaptiles.org/">© OpenMapTiles</a> Data from {_OSM}',
}
#: Chinese map services draw in GCJ-02 or BD-09, which lie hundreds of metres off GPS.
_SHIFTED_HOSTS = re.compile(
    r"(^|\.)((autonavi|amap|baidu|bdimg|qq|gtimg)\.com|(google|geoq)\.cn)$", re.IGNORECASE
)


def _refuse_shifted(url: str, name: str) -> None:
    if _SHIFTED_HOSTS.search(urlsplit(url).hostname or ""):
        raise InputError(
            f"{name} draws its tiles in China's GCJ-02 or BD-09, so the trips would lie hundreds "
            "of metres off its streets. Give --tiles another provider."
        )


def choose_basemap(tiles: str | None, attribution: str | None = None) -> Basemap:
    """The page's settings for the tiles that the user named.

    `tiles` is "openfreemap", "none", a provider known to xyzservices, or a URL template, which is
    credited with `attribution` or else its host. Raises InputError for anything else, and for a
    provider that cannot work in a page.
    """
    if tiles is None or tiles.lower() == "none":
        return {}
    if tiles.lower() == "openfreemap":
        return _OPENFREEMAP
    if re.match(r"https?://[^\[\]]+$", tiles):
        fields = set(re.findall(r"\{([^}]*)\}", tiles)) - {"s", "r"}
        if fields not in ({"x", "y", "z"}, {"x", "-y", "z"}):
            raise InputError(
                "A --tiles URL needs {z}, {x} and {y}, and no other blanks but {s}, {r}."
            )
        _refuse_shifted(tiles, "That server")
        credit = attribution or f"Tiles from {urlsplit(tiles).hostname}"
        # A terminal in another encoding passes on bytes that are no characters.
        url, credit = (typed.encode(errors="replace").decode() for typed in (tiles, credit))
        return {"url": url, "attribution": html.escape(credit), "maxNativeZoom": 19}
    import xyzservices

    try:
        name = "OpenStreetMap.Mapnik" if tiles.lower() == "openstreetmap" else tiles
        provider = xyzservices.providers.query_name(name)
    except ValueError:
        raise InputError(
            "--tiles needs openfreemap, none, a provider such as Esri.WorldGrayCanvas, or a URL "
            f"such as https://example.org/{{z}}/{{x}}/{{y}}.png, not {tiles!r}."
        ) from None
    # Stadia serves tiles without a key only to sites that it knows, and a file is none.
    if provider.requires_token() or "stadiamaps" in provider["url"]:
        raise InputError(f"{provider.name} needs a key. Give --tiles its URL with your key in it.")
    if provider.get("status") == "broken":
        raise InputError(f"{provider.name} no longer serves tiles. Give --tiles another provider.")
    _refuse_shifted(provider["url"], provider.name)
    if provider.get("crs", "EPSG:3857") != "EPSG:3857":
        raise InputError(
            f"{provider.name} is not in the web's usual projection, so the trips would not line up "
            "with it. Give --tiles another provider."
        )
    return {
        "url": provider.build_url(),
        "attribution": provider.html_attribution,
        "maxNativeZoom": provider.get("max_zoom", 18),
    }
