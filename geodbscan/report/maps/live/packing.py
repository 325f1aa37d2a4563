"""What the live map's scripts draw, packed as one block of base64.

No template can act on it, and the scripts show its text only through `textContent`.
"""

import base64
import zlib
from typing import Any, NamedTuple

import msgspec
import numpy as np
import shapely

from geodbscan._core.sphere import Points
from geodbscan.evaluation.overview import MOST_STATIONS, Dots
from geodbscan.report import privacy, style
from geodbscan.report.maps.basemap import Basemap

#: For each layer of polygons. It adds about 150 kB to a page.
_MOST_VERTICES = 80_000
_SHARED_SCRIPTS = ("basemap.js", "dots.js", "map.js")


class LiveMap(NamedTuple):
    view: style.View
    #: The function that draws it, and the scripts that this needs after elements.js.
    draw: str
    scripts: tuple[str, ...]
    payload: str


def live_map(
    view: style.View, basemap: Basemap, layers: dict[str, Any], draw: str, *scripts: str
) -> LiveMap:
    """A map on which `draw`, a function of these scripts, puts the layers."""
    # Ten times as quick as `json` with the dots. The hook is for numpy's numbers.
    data = msgspec.json.encode(
        {"view": view, "basemap": basemap, **layers}, enc_hook=np.generic.item
    )
    payload = base64.b64encode(zlib.compress(data, 4)).decode()
    return LiveMap(view, draw, (*_SHARED_SCRIPTS, *scripts), payload)


def _steps(values: Any) -> list[int]:
    """Differences, which deflate far better than the values."""
    steps: list[int] = np.diff(values, prepend=0).tolist()
    return steps


def packed_line(points: Points) -> list[list[int]]:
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
        found[shape].append(packed_line(Points(*shapely.get_coordinates(ring).T[::-1])))
    return found


def outlined_rows(districts: Any) -> list[tuple[Any, list[Any]]]:
    """The first rows of a table of districts that have a shape, each with its rings."""
    if districts is None:
        return []
    table, shapes = districts
    if not (drawn := [i for i, shape in enumerate(shapes) if shape is not None][:MOST_STATIONS]):
        return []
    outlines = polygon_rings(np.array([shapes[i] for i in drawn]))
    return list(zip(table.iloc[drawn].itertuples(), outlines, strict=True))


def packed_dots(dots: Dots) -> dict[str, Any]:
    return {
        "latStep": dots.lat_step,
        "lonStep": dots.lon_step,
        "row": _steps(dots.row),
        "column": _steps(dots.column),
        "role": dots.role.tolist(),
        "station": _steps(dots.station),
        "trips": dots.trips.tolist(),
    }
