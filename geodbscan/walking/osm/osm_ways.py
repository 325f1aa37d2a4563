"""What OpenStreetMap's tags say that walkers and taxis may do on a way.

The rules are set out as a table in docs/streets.md, under "What OSM's tags decide".
"""

import re
from collections.abc import Mapping, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd

#: Values of `highway` for ordinary streets, where a taxi could pull over.
_STREETS = frozenset(
    """trunk trunk_link primary primary_link secondary secondary_link tertiary tertiary_link
    unclassified residential living_street service road""".split()  # noqa: SIM905
)
#: Values of `highway` for through roads. A slip road has "_link" after its road's.
_MAIN_ROADS = ("motorway", "trunk", "primary", "secondary", "tertiary")
#: The kinds of one-way road at ground level, any of which may be one half of a divided road.
MINOR_CARRIAGEWAY, MAIN_CARRIAGEWAY = 1, 2
#: Roads that bar walkers unless they say otherwise.
_MOTOR_ONLY = frozenset({"motorway", "motorway_link", "busway", "bus_guideway", "escape"})
#: Ways that have a kerb but take taxis only if they say so.
_TAXIS_BY_SIGN = frozenset({"busway", "pedestrian"})
_PATHS = frozenset({"footway", "pedestrian", "path", "steps", "cycleway", "bridleway"})
#: Values of `highway` for what is not built, or is no way to travel on.
_NOT_WAYS = frozenset(
    """construction proposed planned abandoned disused razed no raceway services rest_area
    traffic_island""".split()  # noqa: SIM905
) | {""}
#: Values of `service` for ways that serve one property or purpose, and must stay clear.
_NOT_STREETS = ("driveway", "parking_aisle", "drive-through", "emergency_access", "slipway")
#: Values of the access keys that admit the public. Any other, such as private, does not.
_PUBLIC = frozenset({"yes", "designated", "official", "permissive", "destination", "public"})
#: The access keys that apply to a taxi. A later one overrules an earlier one.
_TAXI_KEYS = ("access", "vehicle", "motor_vehicle", "motorcar", "psv", "taxi")
_SIDEWALK_KEYS = ("sidewalk", "sidewalk:both", "sidewalk:left", "sidewalk:right")
#: An absent tag, and "no" as the wiki, Geofabrik and OSMnx write it.
_NO = ("", "no", "f", "false", "0")
#: Values of `oneway`. Geofabrik writes F for "only from the start" and T for "only towards it".
_DIRECTIONS = {"yes": 1, "true": 1, "1": 1, "f": 1, "-1": -1, "reverse": -1, "t": -1}
#: The keys that `uses_of` reads.
WAY_KEYS = (
    *("highway", "foot", "service", "junction", "oneway", "motorroad", "expressway", "covered"),
    *("bridge", "tunnel", "indoor", "location", "level", *_TAXI_KEYS, *_SIDEWALK_KEYS),
)
_QUOTED = re.compile(r"'([^']*)'|\"([^\"]*)\"")


class Use(NamedTuple):
    """What a way allows. The fields are those of `Lines`."""

    can_walk: bool
    can_enter: bool
    can_stop: bool
    is_road: bool
    one_way: int
    carriageway: int


def tags_of(table: pd.DataFrame, keys: Sequence[str]) -> pd.DataFrame:
    """Gather some tags from a table, wherever it keeps them.

    Parameters
    ----------
    table
        A tag may have a column of its own, or be packed into `other_tags` as "key"=>"value", as in
        GDAL's exports.
    keys
        The tags to gather.

    Returns
    -------
    DataFrame
        A column of text for each key, with "" where a row lacks the tag. The index is the table's.
    """
    tags = table.reindex(columns=list(keys)).astype("str")
    if "other_tags" in table:
        packed = table["other_tags"].astype("str")
        for key in keys:
            tags[key] = tags[key].fillna(packed.str.extract(rf'"{key}"=>"((?:[^"\\]|\\.)*)"')[0])
    return tags.fillna("")


def has_osm_tags(table: pd.DataFrame) -> bool:
    """Whether a layer classes its lines as OpenStreetMap does, and so was made from it."""
    cells = tags_of(table, ["highway"])["highway"].unique()
    kinds = {kind.lower() for text in cells for kind in listed_values(text)}
    return bool(kinds & (_STREETS | _MOTOR_ONLY | _PATHS))


def listed_values(text: str) -> list[str]:
    """The values in a cell. OSMnx writes those of the ways that it merged as ['a', 'b']."""
    quoted = _QUOTED.findall(text) if text.startswith("[") and text.endswith("]") else []
    return [single or double for single, double in quoted] or [text]


def uses_of(table: pd.DataFrame) -> pd.DataFrame:
    """Work out what each way allows.

    Parameters
    ----------
    table
        A row for each way, with its tags as `tags_of` reads them.

    Returns
    -------
    DataFrame
        The fields of `Use` as columns, with the table's index. A line that OSMnx merged from
        several ways allows only what they all do.
    """
    tags = tags_of(table, WAY_KEYS)
    # Most ways share their tags with many others, so each distinct row is judged once.
    group = tags.groupby(list(WAY_KEYS), sort=False).ngroup().to_numpy()
    uses = []
    for row in tags.drop_duplicates().to_numpy():
        merged = product(*(listed_values(text.lower().strip()) for text in row))
        each = np.array([_use(dict(zip(WAY_KEYS, way, strict=True))) for way in merged])
        uses.append(np.where((each == each[0]).all(axis=0), each[0], 0))
    by_way = pd.DataFrame(np.reshape(uses, (-1, len(Use._fields)))[group], table.index, Use._fields)
    return by_way.astype(Use.__annotations__)


def _use(tags: Mapping[str, str]) -> Use:
    """What one way allows, by its value in lower case for each of `WAY_KEYS`."""
    highway = tags["highway"]
    if highway in _NOT_WAYS:
        return Use(False, False, False, False, 0, 0)
    is_signed_for_taxis = highway in _TAXIS_BY_SIGN and _admits(
        tags, ("psv", "taxi"), default=False
    )
    takes_taxis = (highway in _STREETS or is_signed_for_taxis) and _admits(
        tags, _TAXI_KEYS, default=True
    )
    is_road = takes_taxis or highway in _STREETS | _MOTOR_ONLY or highway.startswith("track")
    is_fast = (highway in _MOTOR_ONLY and not is_signed_for_taxis) or tags["motorroad"] == "yes"
    is_bridge = tags["bridge"] not in _NO
    is_circle = tags["junction"] in ("roundabout", "circular")

    can_walk = _can_walk(tags, is_fast, takes_taxis)
    # A pickup that seems to be on a footbridge was made in the street beneath it.
    can_enter = can_walk and not _is_enclosed(tags) and (is_road or not is_bridge)
    is_aisle = tags["service"] in _NOT_STREETS
    is_unfit = tags["expressway"] not in _NO or tags["covered"] not in _NO
    must_stay_clear = is_fast or is_bridge or is_circle or is_aisle or is_unfit
    can_stop = can_enter and takes_taxis and not must_stay_clear
    oneway = tags["oneway"] or ("yes" if is_circle or highway == "motorway" else "no")
    one_way = _DIRECTIONS.get(oneway, 0) if is_road else 0
    carriageway = 0
    if one_way and not (is_bridge or is_aisle or _is_enclosed(tags)):
        carriageway = MAIN_CARRIAGEWAY if highway.startswith(_MAIN_ROADS) else MINOR_CARRIAGEWAY
    return Use(can_walk, can_enter, can_stop, is_road, one_way, carriageway)


def _can_walk(tags: Mapping[str, str], is_fast: bool, takes_taxis: bool) -> bool:
    """Whether people can walk on a way, or on a pavement beside it that the way represents."""
    has_pavement = any(tags[key] not in (*_NO, "none") for key in _SIDEWALK_KEYS)
    if tags["foot"] == "use_sidepath" or (tags["foot"] == "no" and has_pavement):
        return not is_fast and (takes_taxis or _admits(tags, ["access"], default=True))
    if is_fast:
        return _admits(tags, ["foot"], default=False)
    # A street for buses and taxis is tagged access=no with its exceptions, and seldom with foot.
    keys = ["foot"] if takes_taxis else ["access", "foot"]
    return _admits(tags, keys, default=True, values=_PUBLIC | {"customers"})


def _admits(
    tags: Mapping[str, str], keys: Sequence[str], default: bool, values: frozenset[str] = _PUBLIC
) -> bool:
    """Whether the last of these access keys that a way has is one of `values`."""
    said = [tags[key] for key in keys if tags[key] not in ("", "unknown")]
    return not values.isdisjoint(map(str.strip, said[-1].split(";"))) if said else default


def _is_enclosed(tags: Mapping[str, str]) -> bool:
    """Whether a way is under the ground or inside a building."""
    return (
        tags["tunnel"] not in _NO
        or tags["indoor"] not in _NO
        or tags["highway"] in ("corridor", "elevator")
        or tags["location"] in ("underground", "indoor")
        or all(level.startswith("-") for level in tags["level"].split(";"))
    )
