"""Pack what the live map's scripts draw, so that a page stays small and users' text stays text.

folium runs its output through Jinja a second time, which would act on any braces in a name. No
template can act on base64, and the scripts show its text only as text.
"""

import base64
import zlib
from typing import Any

import msgspec
import numpy as np
import shapely

from geodbscan.report import privacy

#: For each layer of polygons. It adds about 150 kB to a page.
_MOST_VERTICES = 80_000
#: In degrees, about 5 m: half of what a page's positions are rounded to.
_LEAST_TOLERANCE = 5e-5


def packed(data: Any) -> str:
    """Data as deflated JSON in base64, for `unpack` in packing.js."""
    # This is ten times as quick as `json` with the dots. The hook is for numpy's values.
    text = msgspec.json.encode(data, enc_hook=lambda value: value.tolist())
    return base64.b64encode(zlib.compress(text, 4)).decode()


def steps(values: Any) -> list[Any]:
    """The differences from row to row, which deflate far better than the values."""
    return list(np.diff(values, axis=0, prepend=0).tolist())


def packed_coordinates(coordinates: Any) -> Any:
    """GeoJSON's nested coordinates, with each line as steps in whole units of about 10 m."""
    if not len(coordinates) or np.isscalar(coordinates[0]):
        return coordinates
    if not np.isscalar(coordinates[0][0]):
        return [packed_coordinates(part) for part in coordinates]
    lon, lat = np.rint(np.array(coordinates) * 10**privacy.DECIMALS).astype(np.int64).T[:2]
    return {"lon": steps(lon), "lat": steps(lat)}


def simplified(shapes: Any) -> Any:
    """Polygons with no more vertices than a page has room for. Tiny ones become their boxes."""
    tolerance = _LEAST_TOLERANCE
    while True:
        simple = shapely.simplify(shapes, tolerance, preserve_topology=False)
        if shapely.get_num_coordinates(simple).sum() <= _MOST_VERTICES:
            return np.where(shapely.is_empty(simple), shapely.envelope(shapes), simple)
        tolerance *= 2
