"""Read where the lines in a column of shapes end."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from geodbscan._core.arrays import Ints
from geodbscan._core.sphere import Points
from geodbscan.inputs.cells import NUMBER, as_text, coordinates, is_binary, is_text

#: The start of a line as well-known text, as JSON arrays in an array, or as GeoJSON.
_LINE = r'(?i)^(?:(?:SRID=\d+;)?(?:MULTI)?LINESTRING|\[\s*\[|\{.*?"(?:Multi)?LineString")'
#: The last point of either kind of text, longitude first. A line that is cut short has none.
_LAST_POINT = (
    rf"(?:\[\s*(?P<json_x>{NUMBER})\s*,\s*(?P<json_y>{NUMBER})[^\[\]]*\]\s*\][^\[]*"
    rf"|[,(]\s*(?P<wkt_x>{NUMBER})\s+(?P<wkt_y>{NUMBER})[^,()]*\)[\s)]*)$"
)
#: The last point is within this many characters of the end. Searching only those is far quicker.
_END_CHARS = 160


class Routes(NamedTuple):
    """Each line's last point in the file's own system, and how many points it has.

    A cell that is no line has 0 points. One with fewer than two has NaN for its end.
    """

    end: Points
    points: Ints


def read_routes(cells: pa.Array) -> Routes:
    """Read a column of lines, as text or as well-known binary."""
    if is_binary(cells):
        end, points = _binary_routes(cells)
    elif is_text(cells):
        end, points = _text_routes(as_text(cells))
    else:
        end, points = Points(*np.full((2, len(cells)), np.nan)), np.zeros(len(cells), np.int64)
    return Routes(Points(*np.where(points > 1, end, np.nan)), points)


def _text_routes(text: pa.Array) -> Routes:
    ends = pc.utf8_slice_codeunits(text, -_END_CHARS)
    json_x, json_y, wkt_x, wkt_y = (
        coordinates(pc.if_else(pc.equal(part, ""), None, part))
        for part in pc.extract_regex(ends, _LAST_POINT).flatten()
    )
    is_json = ~np.isnan(json_x)
    end = Points(np.where(is_json, json_y, wkt_y), np.where(is_json, json_x, wkt_x))
    # Each JSON point opens a bracket, and so does the list of them.
    brackets, commas = (np.asarray(pc.count_substring(text, mark)) for mark in "[,")
    is_line = np.asarray(pc.match_substring_regex(text, _LINE)) & ~np.isnan(end.lat)
    return Routes(end, np.where(is_json, brackets - 1, commas + 1) * is_line)


def _binary_routes(cells: pa.Array) -> Routes:
    import shapely

    shapes = shapely.from_wkb(cells.to_numpy(zero_copy_only=False), on_invalid="ignore")
    lines = np.where(shapely.get_dimensions(shapes) == 1, shapes, None)
    points = shapely.get_num_coordinates(lines)
    lon, lat = np.full((2, len(cells)), np.nan)
    lon[points > 0], lat[points > 0] = shapely.get_coordinates(lines)[
        points.cumsum()[points > 0] - 1
    ].T
    return Routes(Points(lat, lon), points)
