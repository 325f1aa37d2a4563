"""Read street lines, and decide where people can walk and where a car can stop."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import shapely

from geodbscan._core.arrays import Flags, Ints
from geodbscan._core.sphere import Points
from geodbscan.errors import InputError
from geodbscan.inputs.layers import Layer, layer_name, read_shapes
from geodbscan.inputs.vocabulary import plain

#: Values of OpenStreetMap's `highway` key for ways that bar walkers or are not built.
_NO_WALKING = """motorway motorway_link construction proposed planned abandoned disused razed
    raceway bus_guideway busway escape no""".split()  # noqa: SIM905
#: Values of `highway` for ordinary roads, where a taxi could pull over.
_FOR_CARS = """trunk primary primary_link secondary secondary_link tertiary tertiary_link
    unclassified residential living_street service road""".split()  # noqa: SIM905
#: Values of OpenStreetMap's access keys, such as `foot`, that allow and forbid passage.
_OPEN, _CLOSED = ["yes", "designated", "permissive", "destination"], ["no", "private"]
#: What street layers call the column of street names. The first one found is used.
_NAME_COLUMNS = ("name", "fullname", "streetname", "street", "stname", "nombre", "nome", "nom")


class Lines(NamedTuple):
    """Lines that can be walked."""

    shapes: Any
    can_stop: Flags
    names: Any  # text; empty where there is none
    #: Whether cars drive on it, so that it makes junctions.
    is_road: Flags
    #: 1 if cars go only the way that it is drawn, -1 if only against that, and else 0.
    one_way: Ints
    #: `lat`, `lon` and `kind`: crossing, signals, bus_stop or hydrant.
    marks: pd.DataFrame
    #: `lat`, `lon`, `name`, `size` (how much demand it explains) and `reach_m`.
    landmarks: pd.DataFrame
    #: `lat`, `lon`, `name`, `ref` and `bays` of mapped taxi stands.
    stands: pd.DataFrame
    is_osm: bool


def read_lines(layer: Layer, around: Points | None = None, margin_m: float = 0.0) -> Lines:
    """The walkable lines of a street layer, each with its name and whether a taxi can stop.

    OpenStreetMap's tags decide both. In a layer without them, every line allows both. Raises
    InputError if no line could take a station.
    """
    name = layer_name(layer)
    is_osm = name.lower().endswith((".pbf", ".osm"))
    selection = {"layer": "lines", "where": "highway IS NOT NULL"} if is_osm else {}
    table = read_shapes(layer, "--streets", **selection)
    table = table[table.geom_type.isin(["LineString", "MultiLineString"])]
    table = table.rename(columns={"fclass": "highway"}).reset_index(drop=True)
    walkable = can_stop = np.ones(len(table), bool)
    if is_osm or ("highway" in table and _tag(table, "highway").isin(_FOR_CARS).any()):
        walkable, can_stop = _apply_tags(table)
    if not (walkable & can_stop).any():
        raise InputError(f"{name} has no lines that a station could stand on. Use a street layer.")
    columns = {plain(str(column)): column for column in table.columns}
    label = next((columns[key] for key in _NAME_COLUMNS if key in columns), None)
    names = table[label].astype("str").fillna("") if label else pd.Series("", table.index)
    parts, owner = shapely.get_parts(np.asarray(table.geometry.array)[walkable], return_index=True)
    stops, none = can_stop[walkable][owner], pd.DataFrame({"lat": [], "lon": [], "name": []})
    return Lines(
        parts, stops, names.to_numpy(object)[walkable][owner], stops, np.zeros(len(parts), int),
        none.assign(kind=""), none.assign(size=0.0, reach_m=0.0), none.assign(ref="", bays=0.0),
        is_osm,
    )  # fmt: skip


def _tag(table: pd.DataFrame, key: str) -> pd.Series:
    """Each line's value for an OpenStreetMap key, or "" where it has none.

    GDAL gives a few tags a column, and packs the rest into `other_tags` as "key"=>"value".
    """
    if key in table:
        return table[key].astype("str").fillna("").str.lower()
    if "other_tags" not in table:
        return pd.Series("", table.index)
    return table["other_tags"].astype("str").str.extract(f'"{key}"=>"([^"]*)"')[0].fillna("")


def _apply_tags(table: pd.DataFrame) -> tuple[Flags, Flags]:
    """Which lines can be walked, and on which a taxi can stop, by their OpenStreetMap tags."""
    highway, foot, access = (_tag(table, key) for key in ("highway", "foot", "access"))
    barred = highway.isin(_NO_WALKING) | access.isin(_CLOSED) | (_tag(table, "motorroad") == "yes")
    walkable = foot.isin(_OPEN) | ~(barred | foot.isin(_CLOSED))
    cars = access
    for key in ("vehicle", "motor_vehicle", "motorcar", "taxi"):  # The most specific one rules.
        cars = _tag(table, key).replace("", None).fillna(cars)
    can_stop = highway.isin(_FOR_CARS) & ~cars.isin(_CLOSED) & (_tag(table, "motorroad") != "yes")
    for key in ("bridge", "tunnel"):
        can_stop &= _tag(table, key).isin(["", "no", "f", "false", "0"])
    return walkable.to_numpy(bool), can_stop.to_numpy(bool)
