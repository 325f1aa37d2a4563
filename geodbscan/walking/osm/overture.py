"""Turn Overture's road segments into ways with the OpenStreetMap tags that mean the same.

An Overture rule may hold for only a part of a segment, but a tag holds for a whole way. So each
segment is cut wherever a rule starts or stops, and each piece gets the tags that hold at its
middle.
"""

import json
from collections.abc import Iterator, Mapping
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import shapely

from geodbscan._core.sphere import METRES_PER_DEGREE
from geodbscan.errors import InputError
from geodbscan.walking.osm.osm_ways import has_osm_tags

#: The columns that hold lists of rules, each for a whole segment or for the part `between` two
#: shares of its length.
_RULE_COLUMNS = ("subclass_rules", "road_flags", "access_restrictions")
_FLAG_TAGS = {
    "is_bridge": ("bridge", "yes"),
    "is_tunnel": ("tunnel", "yes"),
    "is_covered": ("covered", "yes"),
    "is_indoor": ("indoor", "yes"),
    "is_under_construction": ("highway", "construction"),
    "is_abandoned": ("highway", "abandoned"),
}
#: The access key for each mode of travel that takes in walkers or taxis.
_MODE_KEYS = {
    "foot": "foot",
    "vehicle": "vehicle",
    "motor_vehicle": "motor_vehicle",
    "car": "motorcar",
}
_PURPOSES = {"at_destination": "destination", "as_customer": "customers"}
#: A rule that starts this near a vertex starts at it.
_AT_VERTEX_M = 0.5


class _Tag(NamedTuple):
    key: str
    value: str
    #: The part of the segment that it holds for, as shares of its length.
    start: float
    stop: float


def is_overture(table: Any) -> bool:
    """Whether a layer has the columns of Overture's segments, and its classes of road."""
    telling = {"subtype", "names", "names.primary", "connectors", *_RULE_COLUMNS}
    if "class" not in table or "highway" in table or telling.isdisjoint(table.columns):
        return False
    return has_osm_tags(table[["class"]].rename(columns={"class": "highway"}))


def as_osm_ways(table: Any, file: str) -> Any:
    """Convert Overture's segments, leaving out rail and water.

    Parameters
    ----------
    table
        A GeoDataFrame in degrees for which `is_overture` holds.
    file
        What an error calls it.

    Returns
    -------
    GeoDataFrame
        A row for each stretch of road along which the same rules hold, and a column for each tag.

    Raises
    ------
    InputError
        If the names or rules are not in Overture's form.
    """
    import geopandas

    if "subtype" in table:
        table = table[table["subtype"].fillna("road") == "road"]  # The others are rail and water.
    columns = table.reindex(columns=["class", "subclass", "names", "names.primary", *_RULE_COLUMNS])
    ways, shapes = [], []
    try:
        for shape, segment in zip(table.geometry.array, columns.to_dict("records"), strict=True):
            tags = list(_tags(segment))
            cuts = {end for tag in tags for end in (tag.start, tag.stop)}
            for piece, share in _pieces(shape, cuts):
                ways.append({tag.key: tag.value for tag in tags if tag.start <= share <= tag.stop})
                shapes.append(piece)
    except (AttributeError, KeyError, TypeError, ValueError, RecursionError):
        raise InputError(
            f"{file} has Overture's columns, but their names or rules are not in Overture's form. "
            "Give --streets the GeoParquet as it is published."
        ) from None
    return geopandas.GeoDataFrame(ways, geometry=shapes, crs=table.crs)


def _nested(cell: Any) -> Any:
    """A cell's list or mapping, or else None. Formats without nested values hold them as JSON."""
    if isinstance(cell, str):
        return json.loads(cell) if cell.startswith(("[", "{")) else None
    return cell if isinstance(cell, Mapping | list | np.ndarray) else None


def _listed(cell: Any) -> list[Any]:
    values = _nested(cell)
    return [] if values is None else list(values)


def _tags(segment: Mapping[str, Any]) -> Iterator[_Tag]:
    """A segment's tags. Where two have one key, the later one holds."""
    names = _nested(segment["names"])
    whole = {
        "highway": segment["class"] if isinstance(segment["class"], str) else "unknown",
        "service": segment["subclass"],
        "name": names.get("primary") if names else segment["names.primary"],
    }
    if names is None and isinstance(segment["names"], str):
        whole["name"] = segment["names"]
    yield from (_Tag(key, text, 0, 1) for key, text in whole.items() if isinstance(text, str))
    for column in _RULE_COLUMNS:
        for rule in _listed(segment[column]):
            if column == "subclass_rules":
                pairs = [("service", rule["value"])]
            elif column == "road_flags":
                pairs = [_FLAG_TAGS[flag] for flag in _listed(rule["values"]) if flag in _FLAG_TAGS]
            else:
                pairs = _access_tags(rule["access_type"], rule.get("when") or {})
            start, stop = _listed(rule.get("between")) or (0, 1)
            yield from (_Tag(key, value, start, stop) for key, value in pairs)


def _access_tags(access: str, when: Mapping[str, Any]) -> list[tuple[str, str]]:
    """The tags for one rule of access. One for certain hours or sizes of vehicle gives none."""
    if when.get("during") or _listed(when.get("vehicle")):
        return []
    modes, purposes = _listed(when.get("mode")), _listed(when.get("using"))
    keys = [_MODE_KEYS[mode] for mode in modes if mode in _MODE_KEYS] if modes else ["access"]
    # Whether the rule is only for some people, such as customers or those with a permit.
    is_for_some = purposes or _listed(when.get("recognized"))
    if when.get("heading"):
        if access == "denied" and not is_for_some and set(keys) - {"foot"}:
            return [("oneway", "yes" if when["heading"] == "backward" else "-1")]
        return []
    if access == "denied":
        return [] if is_for_some else [(key, "no") for key in keys]
    admitted = ";".join(_PURPOSES.get(purpose, "private") for purpose in purposes) or "private"
    return [(key, admitted if is_for_some else "yes") for key in keys]


def _pieces(line: Any, shares: set[float]) -> Iterator[tuple[Any, float]]:
    """A line cut at these shares of its length: each piece, and the share at its middle."""
    cuts = sorted(share for share in shares if 0 < share < 1)
    if not cuts or line.geom_type != "LineString" or not line.length:
        yield line, 0.5
        return
    degrees = shapely.get_coordinates(line)
    legs = np.diff(degrees, axis=0) * [np.cos(np.radians(degrees[0, 1])), 1] * METRES_PER_DEGREE
    vertex_m = np.append(0, np.cumsum(np.hypot(*legs.T)))
    cut_m = np.array([0, *cuts, 1]) * vertex_m[-1]
    nearest_m = vertex_m[np.abs(vertex_m - cut_m[:, None]).argmin(axis=1)]
    cut_m = np.unique(np.where(np.abs(nearest_m - cut_m) <= _AT_VERTEX_M, nearest_m, cut_m))
    for start_m, stop_m in pairwise(cut_m):
        at_m = [start_m, *vertex_m[(vertex_m > start_m) & (vertex_m < stop_m)], stop_m]
        piece = shapely.linestrings(*(np.interp(at_m, vertex_m, axis) for axis in degrees.T))
        yield piece, (start_m + stop_m) / 2 / vertex_m[-1]
