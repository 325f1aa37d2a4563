"""Read the streets around the trips, with what walkers and taxis may do on each."""

from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import shapely

from geodbscan._core.arrays import Flags, Ints
from geodbscan._core.downloaded import DOWNLOAD_FILE, Downloaded
from geodbscan._core.sphere import METRES_PER_DEGREE, Points
from geodbscan.errors import InputError
from geodbscan.inputs.formats.gis import split_layer
from geodbscan.inputs.geography.layers import Layer, layer_name, read_shapes
from geodbscan.inputs.sources import existing_file
from geodbscan.inputs.vocabulary import plain
from geodbscan.walking.kerb_rules import kerb_rules_of
from geodbscan.walking.osm.osm_file import read_extract
from geodbscan.walking.osm.osm_forms import form_of
from geodbscan.walking.osm.osm_places import PLACE_KEYS, PLACE_TAGS, places_of
from geodbscan.walking.osm.osm_ways import WAY_KEYS, Use, has_osm_tags, listed_values, uses_of
from geodbscan.walking.osm.overture import as_osm_ways, is_overture
from geodbscan.walking.squares import lines_over

#: What street layers call the column of street names. The first one found is used.
_NAME_COLUMNS = ("name", "fullname", "streetname", "street", "stname", "nombre", "nome", "nom")
#: Where OSMnx and GDAL save the points and the areas, by the layer in which they save the ways.
_SAVED_BESIDE = {"edges": ("nodes",), "lines": ("points", "multipolygons")}
#: Trips are given as the centres of 1 km cells, so a smaller margin would not even reach them.
_LEAST_MARGIN_M = 500.0
#: What a line allows in a layer that has no tags.
_ANY_USE = Use(can_walk=True, can_enter=True, can_stop=True, is_road=True, one_way=0, carriageway=0)


class Lines(NamedTuple):
    """Lines that can be walked or driven, and the places beside them."""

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
    can_walk: Flags
    #: Whether a walk may start or end on it, as it may not in a tunnel.
    can_enter: Flags
    #: Whether it was made up to cross a square.
    across_square: Flags
    #: For a one-way road at ground level, `MINOR_CARRIAGEWAY` or `MAIN_CARRIAGEWAY`, and else 0.
    carriageway: Ints
    #: `KerbRule` flags by line, by the side that traffic keeps to, and by side of the line.
    kerb_rules: Any


def read_lines(
    layer: Layer | Downloaded, around: Points | None = None, margin_m: float = 0.0
) -> Lines:
    """The streets that come within about `margin_m` of any point `around`, or all if that is None.

    OpenStreetMap's tags decide what each allows. In a layer without them, every line allows
    everything. Raises InputError if no line is near, or none could take a station.
    """
    if isinstance(layer, Downloaded):
        with TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
            (path := Path(scratch, DOWNLOAD_FILE)).write_bytes(layer.pbf)
            return read_lines(path, around, margin_m)
    near = None if around is None else _surroundings(around, max(margin_m, _LEAST_MARGIN_M))
    table, is_osm = _read(layer, near)
    is_elsewhere = not len(table) or table.geom_type.str.endswith("LineString").any()
    if near is not None:
        table = table[shapely.intersects(near, table.geometry.array)]
    table = _single_shapes(table)
    if near is not None and is_elsewhere and not (table.geom_type == "LineString").any():
        raise InputError(
            f"{layer_name(layer)} has no streets near the trips. It may be for another place. "
            "Give --streets a file that covers them."
        )
    is_line, is_point = table.geom_type == "LineString", table.geom_type == "Point"
    mapped = table[~is_point if is_osm else is_line]
    uses = uses_of(mapped) if is_osm else pd.DataFrame(_ANY_USE._asdict(), mapped.index)
    ways = uses.assign(shapes=np.asarray(mapped.geometry.array), names=_names(mapped))
    is_line = is_line[ways.index]
    lines = ways[is_line & (ways["can_walk"] | ways["is_road"])].assign(across_square=False)
    if not lines["can_stop"].any():
        raise InputError(
            f"{layer_name(layer)} has no lines that a station could stand on. Use a street layer."
        )
    rules = kerb_rules_of(mapped.loc[lines.index], lines["one_way"].to_numpy())
    lines = pd.concat([lines, *_square_lines(ways[~is_line & ways["can_walk"]], lines)])
    marks, landmarks, stands = places_of(table if is_osm else table[:0])
    by_line = {name: lines[name].to_numpy() for name in lines}
    by_line["kerb_rules"] = np.pad(rules, [(0, len(lines) - len(rules)), (0, 0), (0, 0)])
    return Lines(**by_line, marks=marks, landmarks=landmarks, stands=stands, is_osm=is_osm)


def _surroundings(points: Points, margin_m: float) -> Any:
    """A polygon in degrees that reaches `margin_m` north, south, east and west of each point."""
    lat, lon = points
    high = margin_m / METRES_PER_DEGREE
    wide = np.minimum(high / np.cos(np.radians(lat)), 180)
    # A box that crosses the date line goes on from the map's other edge.
    boxes = np.concatenate(
        [
            shapely.box(x - wide, lat - high, x + wide, lat + high)
            for x in (lon - 360, lon, lon + 360)
        ]
    )
    near = shapely.union_all(shapely.clip_by_rect(boxes, -180, -90, 180, 90))
    shapely.prepare(near)
    return near


def _read(layer: Layer, near: Any) -> tuple[Any, bool]:
    """A GeoDataFrame of at least all that touches `near`, and whether it is OpenStreetMap's."""
    if isinstance(layer, pd.DataFrame):
        parts = [layer]
    elif form_of(path := split_layer(existing_file(layer))[0]):
        keys = sorted({*WAY_KEYS, *PLACE_KEYS})
        return read_extract(path.absolute(), near, keys, PLACE_TAGS), True
    else:
        parts = _saved_together(layer)
    tables = (read_shapes(part, "--streets", "LineString", near) for part in parts)
    ways = next(tables)
    if is_overture(ways):
        ways = ways if near is None else ways[shapely.intersects(near, ways.geometry.array)]
        return as_osm_ways(ways, layer_name(layer)), True
    if "highway" not in ways:
        ways = ways.rename(columns={"fclass": "highway"})  # as Geofabrik calls it
    if not has_osm_tags(ways):
        return ways, False
    return pd.concat([ways, *tables], ignore_index=True), True


def _saved_together(layer: Any) -> list[Any]:
    """A file's layer of streets, then any layers of points and areas that were exported with it."""
    import pyogrio

    path, title = split_layer(existing_file(layer))
    try:
        titles = set(pyogrio.list_layers(path)[:, 0])
    except pyogrio.errors.DataSourceError:
        return [layer]  # It is Parquet, or reading it will say what is wrong.
    for ways, others in _SAVED_BESIDE.items():
        if title in (None, ways) and titles >= {ways, *others}:
            return [f"{path}:{name}" for name in (ways, *others)]
    return [layer]


def _single_shapes(table: Any) -> Any:
    """The table with a row for each point, line and valid polygon, and a fresh index."""
    shapes = np.array(table.geometry.array)
    areas = shapely.get_dimensions(shapes) == 2
    shapes[areas] = shapely.make_valid(shapes[areas], method="structure", keep_collapsed=False)
    parts, owner = shapely.get_parts(shapes, return_index=True)
    table = table.iloc[owner].reset_index(drop=True).set_geometry(parts, crs=table.crs)
    return table[table.geom_type.isin(["Point", "LineString", "Polygon"]) & ~table.is_empty]


def _names(table: pd.DataFrame) -> pd.Series:
    """Each line's name, or "". Of the names of a merged line, the commonest in the layer."""
    columns = {plain(str(column)): column for column in table.columns}
    label = next((columns[key] for key in _NAME_COLUMNS if key in columns), None)
    cells = table[label].astype("str").fillna("") if label else [""] * len(table)
    names = [sorted(listed_values(cell)) for cell in cells]
    lines = Counter(name for several in names for name in several)
    return pd.Series([max(own, key=lines.__getitem__) for own in names], table.index, object)


def _square_lines(squares: pd.DataFrame, lines: pd.DataFrame) -> list[pd.DataFrame]:
    """For each area that can be walked, the lines around and across it, as rows like `lines`."""
    if squares.empty:
        return []
    ways = pd.concat([lines[lines["can_walk"]], squares])
    degrees, owner = shapely.get_coordinates(ways["shapes"].to_numpy(), return_index=True)
    # A road where no taxi can stop may be a bridge.
    on_ground = (ways["can_stop"] | (ways["can_enter"] & ~ways["is_road"])).to_numpy()[owner]
    vertices, found = shapely.STRtree(shapely.points(degrees)), []
    for label, square in zip(squares.index, squares.to_dict("records"), strict=True):
        shape = square["shapes"]
        held = vertices.query(shape, "intersects")
        held = held[ways.index[owner[held]] != label]
        # A way that passes over or under a square meets it only at a shared vertex.
        meets = shapely.intersects_xy(shape.boundary, *degrees[held].T)
        meets |= on_ground[held] & square["can_enter"]
        outline, mesh = lines_over(shape, degrees[held[meets]])
        own = {
            "shapes": np.concatenate([outline, mesh]),
            "across_square": np.repeat([False, True], [len(outline), len(mesh)]),
        }
        no_cars = {"can_stop": False, "is_road": False, "one_way": 0, "carriageway": 0}
        found.append(pd.DataFrame(square | own | no_cars))
    return found
