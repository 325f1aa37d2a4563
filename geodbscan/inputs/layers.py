"""Read stands, polygons and street lines."""

import warnings
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from geodbscan._core.arrays import Flags
from geodbscan._core.sphere import NO_POINTS, Points, join_points
from geodbscan.errors import InputError
from geodbscan.inputs import cells
from geodbscan.inputs.columns import Wanted, find_position, of_kind
from geodbscan.inputs.sources import File, existing_file, open_tables, reading
from geodbscan.inputs.table import Table
from geodbscan.inputs.vocabulary import meaning

#: A file, or a DataFrame or GeoDataFrame with the same contents.
Layer: TypeAlias = File | pd.DataFrame


class Places(NamedTuple):
    points: Points
    names: list[str]


NO_PLACES = Places(NO_POINTS, [])


def layer_name(layer: Layer) -> str:
    return "DataFrame" if isinstance(layer, pd.DataFrame) else Path(layer).name


def read_places(layer: Layer) -> Places:
    """Stands or candidates. Unlike a trip, one that cannot be read is an error."""
    wanted = Wanted(advice="Call the columns lat and lon.")
    found = [NO_PLACES]
    for table in open_tables(layer, wanted):
        with reading(table.name):
            found += _places(table, wanted)
    return Places(join_points(*(p.points for p in found)), [n for p in found for n in p.names])


def _places(table: Table, wanted: Wanted) -> list[Places]:
    lat, lon = find_position(table.names, table.points, table.geometry, wanted, table.name)
    label = _name_column(table.names)
    found: list[Places] = []
    for pending in table.batches([lat, lon, *label], numbered=True):
        batch = pending.load()
        points = cells.position(
            batch.columns[lat], batch.columns[lon], table.names[lat], lat == lon
        )
        if lat == table.geometry and (crs := cells.checked_crs(table.crs)):
            points = cells.to_degrees(points, crs)
        usable = (np.abs(points.lat) <= 90) & (np.abs(points.lon) <= 180)
        if len(bad := np.flatnonzero(~usable | (points.lat == 0) & (points.lon == 0))):
            row = sum(places.points.size for places in found) + bad[0] + 1
            where = f"row {row}" if batch.lines is None else f"line {batch.lines[bad[0]]}"
            raise InputError(
                f"{table.name}, {where}: the latitude and longitude cannot be read as degrees. "
                "Correct that place or remove it."
            )
        names = cells.as_text(batch.columns[label[0]]).to_pylist() if label else [""] * points.size
        # geodbscan's own CSV files put an apostrophe before a name that looks like a formula.
        names = [n[1:] if n[:2] in ("'=", "'+", "'-", "'@") else n for n in names]
        found.append(Places(points, names))
    return found


def _name_column(names: list[str]) -> list[int]:
    loosely = [i for i, name in enumerate(names) if "name" in meaning(name).kinds]
    stands = [i for i, name in enumerate(names) if name.lower() in ("stand", "rank", "stop")]
    return (of_kind(names, "name") or loosely or stands)[:1]


def read_shapes(layer: Layer, option: str, /, **selection: Any) -> Any:
    """A GeoDataFrame in degrees. `selection` goes to geopandas.read_file."""
    import geopandas

    name = layer_name(layer)
    if isinstance(layer, pd.DataFrame):
        shapes = layer
    else:
        path = existing_file(layer).absolute()
        with reading(name), warnings.catch_warnings():
            warnings.filterwarnings("error", "More than one layer")
            try:
                is_parquet = path.suffix.lower() in (".parquet", ".geoparquet")
                shapes = (geopandas.read_parquet if is_parquet else geopandas.read_file)(
                    path, **selection
                )
            except UserWarning:
                raise InputError(
                    "it has several layers. Save the right one as a file of its own."
                ) from None
            except ValueError as fault:
                raise InputError(str(fault).splitlines()[0]) from None
    if not isinstance(shapes, geopandas.GeoDataFrame):
        raise InputError(f"{option} needs a GIS layer, such as GeoJSON, and {name} has no shapes.")
    if shapes.crs is None or not (shapes.crs.is_geographic or shapes.crs.is_projected):
        raise InputError(
            f"{name} has no coordinate system (CRS), so {option} cannot place it. "
            "Save it with one; a shapefile needs its .prj file."
        )
    shapes = shapes[~(shapes.geometry.isna() | shapes.geometry.is_empty)].to_crs("EPSG:4326")
    if len(shapes) and not (np.abs(shapes.total_bounds) <= [360, 90, 360, 90]).all():
        raise InputError(
            f"The shapes in {name} do not fit its coordinate system (CRS). Correct it."
        )
    return shapes


class Polygons(NamedTuple):
    shapes: Any  # an array of shapely geometries
    names: list[str]

    def locate(self, points: Points) -> Any:
        """The first polygon that holds each point, edges included, or -1."""
        import shapely

        found = np.full(points.size, -1, np.int32)
        order = np.argsort(points.lon)
        lat, lon = points.take(order)
        for number, (west, south, east, north) in enumerate(shapely.bounds(self.shapes)):
            start, stop = np.searchsorted(lon, west), np.searchsorted(lon, east, "right")
            near = start + np.flatnonzero((lat[start:stop] >= south) & (lat[start:stop] <= north))
            if len(near := near[found[order[near]] < 0]):
                # A copy, because threads must not share a prepared geometry.
                shape = shapely.from_wkb(shapely.to_wkb(self.shapes[number]))
                shapely.prepare(shape)
                found[order[near[shapely.intersects_xy(shape, lon[near], lat[near])]]] = number
        return found

    def hold(self, points: Points) -> Flags:
        return np.asarray(self.locate(points) >= 0)


def read_polygons(layer: Layer, option: str) -> Polygons:
    import shapely

    table = read_shapes(layer, option)
    shapes = np.asarray(table.geometry.array)
    if not len(shapes) or (shapely.get_dimensions(shapes) != 2).any():
        raise InputError(f"{option} needs polygons only, and {layer_name(layer)} has other shapes.")
    shapes = shapely.make_valid(shapes, method="structure", keep_collapsed=False)
    names = [str(name) for name in table.columns]
    text = [i for i, name in enumerate(table) if pd.api.types.is_string_dtype(table[name].dropna())]
    named = [i for i in _name_column(names) + of_kind(names, "zone") if i in text]
    named = (
        named or sorted(text, key=lambda i: -table.iloc[:, i].nunique()) or of_kind(names, "zone")
    )
    labels = table.iloc[:, named[0]].tolist() if named else [None] * len(table)
    return Polygons(
        shapes, [f"Area {i}" if pd.isna(n) or n == "" else str(n) for i, n in enumerate(labels, 1)]
    )
