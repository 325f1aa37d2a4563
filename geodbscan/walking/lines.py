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
#: OSMnx and GDAL save a map as several layers. For the name of the layer of ways, these are the
#: layers of points and areas that go with it.
_SAVED_BESIDE = {"edges": ("nodes",), "lines": ("points", "multipolygons")}
#: Trips are given as the centres of 1 km cells, so a smaller margin would not even reach them.
_LEAST_MARGIN_M = 500.0
#: What a line allows in a layer that has no tags.
_ANY_USE = Use(can_walk=True, can_enter=True, can_stop=True, is_road=True, one_way=0, carriageway=0)


class Lines(NamedTuple):
    """Lines that can be walked or driven, and the places beside them. The arrays are by line.

    Attributes
    ----------
    shapes
        shapely lines in degrees.
    names
        The street's name, or "".
    can_stop
        Whether a station may stand on it.
    can_walk, can_enter
        Whether a walk may pass along it, and whether one may start or end on it, as it may not in a
        tunnel.
    is_road
        Whether cars drive on it, so that it makes junctions.
    one_way
        1 if cars go only the way that it is drawn, -1 if only against that, and else 0.
    across_square
        Whether it was made up to cross a square, and so is not for drawing.
    carriageway
        For a one-way road at ground level, `MINOR_CARRIAGEWAY` or `MAIN_CARRIAGEWAY`, and else 0.
    kerb_rules
        `KerbRule` flags by line, by the side that traffic keeps to, and by side of the line.
    marks
        What a rank must keep clear of: `lat`, `lon` and `kind`, which is crossing, signals,
        bus_stop or hydrant.
    landmarks
        `lat`, `lon`, `name`, `size` (how much demand it explains) and `reach_m` (how far off).
    stands
        `lat`, `lon`, `name`, `ref` and `bays` (NaN if not known) of the mapped taxi stands.
    is_osm
        Whether the data has OpenStreetMap's tags or Overture's. If not, the three tables are empty.
    """

    shapes: Any
    can_stop: Flags
    names: Any
    is_road: Flags
    one_way: Ints
    marks: pd.DataFrame
    landmarks: pd.DataFrame
    stands: pd.DataFrame
    is_osm: bool
    can_walk: Flags
    can_enter: Flags
    across_square: Flags
    carriageway: Ints
    kerb_rules: Any


def read_lines(
    layer: Layer | Downloaded, around: Points | None = None, margin_m: float = 0.0
) -> Lines:
    """Read the streets around some points.

    Parameters
    ----------
    layer
        OpenStreetMap data in any form, Overture's segments, or any layer of lines. In a layer
        without OpenStreetMap's tags, every line allows everything.
    around, margin_m
        Only the lines that come within about this distance of a point are kept, and the distance is
        at least 500 m. If `around` is None, all are kept.

    Raises
    ------
    InputError
        If the file cannot be read, no line is near, or none could take a station.
    """
    if isinstance(layer, Downloaded):
        with TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
            path = Path(scratch, DOWNLOAD_FILE)
            path.write_bytes(layer.pbf)
            return read_lines(path, around, margin_m)
    near = None if around is None else _surroundings(around, max(margin_m, _LEAST_MARGIN_M))
    table, is_osm = _read(layer, near)
    # A layer that has only points or polygons is of the wrong kind, and gets another error below.
    may_be_streets = not len(table) or table.geom_type.str.endswith("LineString").any()
    if near is not None:
        table = table[shapely.intersects(near, table.geometry.array)]
    table = _single_shapes(table)
    if near is not None and may_be_streets and not (table.geom_type == "LineString").any():
        raise InputError(
            f"{layer_name(layer)} has no streets near the trips. It may be for another place. "
            "Give --streets a file that covers them."
        )
    is_line = table.geom_type == "LineString"
    # OpenStreetMap's polygons are kept too, since some of them are squares that can be walked.
    mapped = table[table.geom_type != "Point"] if is_osm else table[is_line]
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
    # The squares' lines come last, and have no rules.
    by_line["kerb_rules"] = np.pad(rules, [(0, len(lines) - len(rules)), (0, 0), (0, 0)])
    return Lines(**by_line, marks=marks, landmarks=landmarks, stands=stands, is_osm=is_osm)


def _surroundings(points: Points, margin_m: float) -> Any:
    """A polygon in degrees that reaches `margin_m` north, south, east and west of each point."""
    lat, lon = points
    dy = margin_m / METRES_PER_DEGREE
    dx = np.minimum(dy / np.cos(np.radians(lat)), 180)
    # A box that crosses the date line goes on from the map's other edge.
    copies = (lon - 360, lon, lon + 360)
    boxes = np.concatenate([shapely.box(x - dx, lat - dy, x + dx, lat + dy) for x in copies])
    near = shapely.union_all(shapely.clip_by_rect(boxes, -180, -90, 180, 90))
    shapely.prepare(near)
    return near


def _read(layer: Layer, near: Any) -> tuple[Any, bool]:
    """A GeoDataFrame of at least all that touches `near`, and whether it is OpenStreetMap's."""
    if isinstance(layer, pd.DataFrame):
        parts = [layer]
    else:
        path, _ = split_layer(existing_file(layer))
        if form_of(path):
            keys = sorted({*WAY_KEYS, *PLACE_KEYS})
            return read_extract(path.absolute(), near, keys, PLACE_TAGS), True
        parts = _saved_together(layer)
    # A generator, because the layers after the first are needed only if that has OSM's tags.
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
    uses = Counter(name for several in names for name in several)
    return pd.Series([max(several, key=uses.__getitem__) for several in names], table.index, object)


def _square_lines(squares: pd.DataFrame, lines: pd.DataFrame) -> list[pd.DataFrame]:
    """For each area that can be walked, the lines around and across it, as rows like `lines`."""
    if squares.empty:
        return []
    ways = pd.concat([lines[lines["can_walk"]], squares])
    degrees, owner = shapely.get_coordinates(ways["shapes"].to_numpy(), return_index=True)
    # The vertices of ways that are surely at ground level. A road where no taxi can stop is left
    # out, because it may be a bridge.
    on_ground = (ways["can_stop"] | (ways["can_enter"] & ~ways["is_road"])).to_numpy()[owner]
    vertices = shapely.STRtree(shapely.points(degrees))
    tables = []
    for label, square in zip(squares.index, squares.to_dict("records"), strict=True):
        shape = square["shapes"]
        inside = vertices.query(shape, "intersects")
        inside = inside[ways.index[owner[inside]] != label]
        # A way that passes over or under a square meets it only at a shared vertex.
        meets = shapely.intersects_xy(shape.boundary, *degrees[inside].T)
        meets |= on_ground[inside] & square["can_enter"]
        outline, mesh = lines_over(shape, degrees[inside[meets]])
        drawn = {
            "shapes": np.concatenate([outline, mesh]),
            "across_square": np.repeat([False, True], [len(outline), len(mesh)]),
        }
        no_cars = {"can_stop": False, "is_road": False, "one_way": 0, "carriageway": 0}
        tables.append(pd.DataFrame(square | drawn | no_cars))
    return tables
