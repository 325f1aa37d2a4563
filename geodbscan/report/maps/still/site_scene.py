"""The still maps of a site sheet: the kerb from close by, and the way to the next-best places."""

from typing import Any, NamedTuple

import numpy as np
import shapely

from geodbscan._core.arrays import Floats
from geodbscan._core.sphere import METRES_PER_DEGREE, Points, join_points
from geodbscan.plans.results import SITE_HALF_WIDTH_M
from geodbscan.report import style
from geodbscan.report.maps.still.lettering import broken, text_width
from geodbscan.report.maps.still.marks import RADIUS, Marks, add_marks, mark_shapes
from geodbscan.report.maps.still.room import discs_along, discs_at
from geodbscan.report.maps.still.scene import KeyEntry, Scene, colour_entry, vertices
from geodbscan.report.maps.still.shapes import Stroke, Words

#: The two maps stand side by side, and leave the page room for the text.
_CLOSE_WIDTH, _WIDER_WIDTH, _HEIGHT = 364, 234, 260
#: The wider map has this much around the site and its next-best places.
_WIDER_MARGIN_M = 45
_GROUND, _PATH, _CASING = "#eef0ec", "#c5c9c4", "#b3bac1"
#: A street file has no widths, so every road is drawn this wide. A kerb is drawn at its edge.
_ROAD_M, _KERB_M = 8.0, 3.5
#: The ring around the site.
_RING_M = 16
#: A street's name is tried at so many places along it.
_NAME_SIZE, _NAME_PLACES = 7.5, 12
_FALLBACK = style.MarkStyle("Next-best place", "#fff", style.DARK_BLUE)
#: What a rank keeps clear of, by its `kind` in sites.geojson.
_OBSTACLES = {
    "crossing": colour_entry("Crossing", "#7d8791"),
    "signals": colour_entry("Signals", "#009e73"),
    "bus_stop": colour_entry("Bus stop", "#e69f00"),
    "hydrant": colour_entry("Hydrant", "#cc79a7"),
}
SITE_KEY = [
    colour_entry("The kerb", style.BLUE, is_round=False),
    KeyEntry(_FALLBACK, "A"),
    *(entry._replace(is_small=True) for entry in _OBSTACLES.values()),
]


class Site(NamedTuple):
    """What lies around one station. Shapes are shapely's, in degrees.

    Attributes
    ----------
    here, kerb
        The station's position, and the line of its kerb or None.
    kinds, names, shapes
        Its rows of sites.geojson.
    fallbacks
        Its next-best places, in the order of their letters.
    """

    here: Points
    kerb: Any
    kinds: Any
    names: Any
    shapes: Any
    fallbacks: Points


def site_scenes(site: Site, stations: list[Marks]) -> list[Scene]:
    """The map of the kerb, and a wider one if that is needed to show every next-best place.

    `stations` has the marks of all the plan's stations, this one among them.
    """
    fallbacks = Marks(_FALLBACK, site.fallbacks, "AB"[: site.fallbacks.size], must_label=True)
    close = Scene(_close_view(site.here), _CLOSE_WIDTH, _HEIGHT)
    _add_streets(close, site)
    _add_kerb(close, site)
    scenes = [close]
    if not close.holds(close.xy(site.fallbacks), margin=RADIUS + 2).all():
        view = style.around(join_points(site.here, site.fallbacks), _WIDER_MARGIN_M)
        wider = Scene(view, _WIDER_WIDTH, _HEIGHT)
        _add_streets(wider, site, has_paths=False)
        scenes.append(wider)
    for scene in scenes:
        scene.add_scale()
        add_marks(scene, [fallbacks, *stations])
        _name_streets(scene, site)
    return scenes


def _close_view(here: Points) -> style.View:
    """A view with the site in its very middle, which the streets of sites.geojson fill."""
    lat, lon = float(here.lat[0]), float(here.lon[0])
    half_width = 0.96 * SITE_HALF_WIDTH_M / METRES_PER_DEGREE / np.cos(np.radians(lat))
    return style.View(lat, lon - half_width, lat, lon + half_width)


def _add_streets(scene: Scene, site: Site, has_paths: bool = True) -> None:
    scene.fill(_GROUND)
    if has_paths:
        paths = scene.projected(site.shapes[site.kinds == "path"])
        scene.add_stroke(Stroke(vertices(paths), _PATH, 0.8))
    roads = vertices(scene.projected(site.shapes[site.kinds == "road"]))
    width = max(_ROAD_M / scene.unit_m, 5)
    scene.add_stroke(Stroke(roads, _CASING, round(width + 1.4, 1)))
    scene.add_stroke(Stroke(roads, "#fff", round(width, 1)))


def _add_kerb(scene: Scene, site: Site) -> None:
    """Add what a rank keeps clear of, the kerb, and a ring that keeps labels off the kerb."""
    for kind, entry in _OBSTACLES.items():
        lon, lat = shapely.get_coordinates(site.shapes[site.kinds == kind]).T
        xy = scene.xy(Points(lat, lon))
        dots = [("", place) for place in xy[scene.holds(xy)]]
        scene.shapes += mark_shapes(entry.look, dots, is_small=True)[1:]
    middle, radius = scene.xy(site.here), _RING_M / scene.unit_m
    ring = shapely.Point(middle[0]).buffer(radius, quad_segs=8).exterior
    scene.add_stroke(Stroke(vertices(ring), style.DARK_BLUE, 0.7))
    scene.room.take(discs_at(middle, radius))
    lines = vertices(scene.projected(site.kerb))
    scene.add_stroke(Stroke(lines, style.BLUE, round(_KERB_M / scene.unit_m, 1), "butt"))
    for line in lines:
        scene.room.take(discs_along(line[0], line[-1], 1.5))


def _name_streets(scene: Scene, site: Site) -> None:
    """Write each street's name along its longest stretch, as clear of other things as it can be."""
    is_road = site.kinds == "road"
    roads = scene.projected(site.shapes[is_road])
    is_seen = ~shapely.is_empty(roads)
    roads = roads[is_seen]
    obstacles = scene.projected(site.shapes[np.isin(site.kinds, list(_OBSTACLES))])
    for row, name in enumerate(site.names[is_road][is_seen]):
        text = "".join(broken(name, 40, most_lines=1))
        line = max(shapely.get_parts(roads[row]), key=shapely.length)
        half = text_width(text, _NAME_SIZE) / 2
        if not text or line.length < 2 * half:
            continue
        along = np.linspace(half, line.length - half, _NAME_PLACES + 2)[1:-1, None]
        points = shapely.line_interpolate_point(line, along + np.array([-half, half]))
        ends = shapely.get_coordinates(points).reshape(-1, 2, 2)
        others = shapely.geometrycollections([*np.delete(roads, row), *obstacles])
        clear = np.nan_to_num(shapely.distance(shapely.linestrings(ends), others))
        _write_along(scene, text, ends[np.argsort(-clear.round(), kind="stable")])


def _write_along(scene: Scene, text: str, options: Floats) -> None:
    """Write upright between the first of these pairs of ends that has room."""
    for start, end in options:
        discs = discs_along(start, end, 0.55 * _NAME_SIZE)
        if scene.room.is_free(discs[None])[0]:
            scene.room.take(discs)
            right, down = end - start
            angle_deg = (np.degrees(np.arctan2(-down, right)) + 90) % 180 - 90
            x, y = (start + end) / 2
            scene.shapes.append(Words(text, x, y, _NAME_SIZE, style.INK, angle_deg=angle_deg))
            return
