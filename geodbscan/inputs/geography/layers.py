"""Read GIS layers of polygons and lines, and find the polygon that holds each point."""

import re
from pathlib import Path
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from geodbscan._core.arrays import Flags
from geodbscan._core.sphere import Points
from geodbscan.errors import InputError
from geodbscan.inputs.columns import of_kind
from geodbscan.inputs.formats.gis import (
    closing_rings,
    is_kml,
    named_layer,
    split_layer,
    unclear_layer,
)
from geodbscan.inputs.formats.typed_tables import shape_column_systems
from geodbscan.inputs.sources import File, existing_file, reading
from geodbscan.inputs.vocabulary import meaning

#: A file, or a DataFrame or GeoDataFrame with the same contents.
Layer: TypeAlias = File | pd.DataFrame
#: As GDAL calls the kinds of shape. Its names for the multiple and the 3-D kinds contain these.
Shape: TypeAlias = Literal["Point", "LineString", "Polygon"]
#: The heading of a column of names, as in ntaname, or in WD23NM where the code is WD23CD.
_NAME_HEADING = re.compile(r"(?i)name|nm$")
#: A column with no telling heading holds names if it has at least this share of the distinct values
#: that the most varied column has. With fewer, its words are likely a kind or a note.
_DISTINCT_SHARE = 0.8
#: A value that is a code and not a name: one word with a digit in it, or a few capitals.
_CODE = r"\S*\d\S*|[A-Z]{1,3}"


def layer_name(layer: Layer) -> str:
    """What to call a layer in a message or on a page: never with its folder."""
    return "DataFrame" if isinstance(layer, pd.DataFrame) else Path(layer).name


def read_shapes(layer: Layer, option: str, kind: Shape = "Polygon", near: Any = None) -> Any:
    """Read a GIS layer.

    Parameters
    ----------
    layer
        A GeoDataFrame, or a file whose path may end in :LAYER.
    option
        The option that gave it, such as "--streets", for errors.
    kind
        If no layer is named, the file's only layer of this kind is read.
    near
        A shapely polygon in degrees, or None. Shapes that do not touch it may be left unread.

    Returns
    -------
    GeoDataFrame
        In WGS 84 degrees, without the rows that have no shape.

    Raises
    ------
    InputError
        If the file is broken, the layer is unclear, or its coordinate system is missing or wrong.
    """
    import geopandas

    name = layer_name(layer)
    if isinstance(layer, pd.DataFrame):
        shapes = layer
    else:
        path, title = split_layer(existing_file(layer).absolute())
        with reading(name), closing_rings():
            try:
                shapes = _read_file(path, title, kind, near)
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


def _read_file(path: Path, title: str | None, kind: Shape, near: Any) -> Any:
    """A file's shapes. Open rings are closed, and a shape that cannot be mended is None."""
    if path.suffix.lower() in (".parquet", ".geoparquet"):
        if title is not None:
            raise InputError(f"a Parquet file has no layers. Leave out :{title}.")
        return _read_parquet(path)
    tables = [_read_layer(path, layer, near) for layer in _layers_meant(path, title, kind)]
    return pd.concat(tables, ignore_index=True)


def _read_parquet(path: Path) -> Any:
    """GeoParquet, or a file with Parquet's own type for shapes, which geopandas does not know."""
    import geopandas
    import pyarrow.fs
    import pyarrow.parquet

    with pyarrow.fs.LocalFileSystem().open_input_file(str(path)) as stream:
        file = pyarrow.parquet.ParquetFile(stream)
        systems = shape_column_systems(file)
        if b"geo" in (file.schema_arrow.metadata or {}) or not systems:
            return geopandas.read_parquet(stream)
        table = pd.read_parquet(stream)
    column, crs = next(iter(systems.items()))
    cells = table.pop(file.schema_arrow.names[column])
    shapes = geopandas.GeoSeries.from_wkb(cells, crs=crs, on_invalid="fix")
    return geopandas.GeoDataFrame(table, geometry=shapes)


def _read_layer(path: Path, layer: int, near: Any) -> Any:
    import geopandas
    import pyogrio

    mask = _in_layers_crs(near, path, layer)
    try:
        return geopandas.read_file(path, layer=layer, mask=mask, on_invalid="fix")
    except pyogrio.errors.FeatureError:  # GDAL's filter by place stops at a broken polygon.
        return geopandas.read_file(path, layer=layer, on_invalid="fix")


def _layers_meant(path: Path, title: str | None, kind: Shape) -> list[int]:
    """The number of the one layer to read, or those of all the folders of a KML file."""
    import pyogrio

    listing = pyogrio.list_layers(path)
    titles = {i: str(name) for i, (name, shape) in enumerate(listing) if shape}
    if title is not None:
        return [named_layer(titles, title)]
    if len(listing) == 1 or (titles and is_kml(path.name)):
        return list(range(len(listing)))
    fitting = [i for i in titles if kind in listing[i][1]]
    # A layer that mixes single and multiple shapes declares no kind.
    layers = fitting or [i for i in titles if listing[i][1] == "Unknown"] or list(titles)
    if len(layers) != 1:
        raise unclear_layer([titles[i] for i in layers], path.name)
    return layers


def _in_layers_crs(polygon: Any, path: Path, layer: int) -> Any:
    """A polygon in degrees, moved to a layer's CRS. None if it has no place there."""
    import geopandas
    import pyogrio
    import pyproj

    if polygon is None:
        return None
    crs = pyogrio.read_info(path, layer=layer)["crs"]
    if not crs:
        return None
    try:
        moved = geopandas.GeoSeries([polygon], crs="EPSG:4326").to_crs(crs).iloc[0]
    except pyproj.exceptions.ProjError:
        return None
    return moved if moved.is_valid else None


class Polygons(NamedTuple):
    """Named polygons, which may overlap.

    Attributes
    ----------
    shapes
        An array of shapely polygons and multipolygons, in degrees.
    names
        One for each. Several may be the same.
    """

    shapes: Any
    names: list[str]

    def locate(self, points: Points) -> Any:
        """For each point, the index of the first polygon that holds it, edges included, or -1."""
        import shapely

        polygon = np.full(points.size, -1, np.int32)
        # With the points sorted by longitude, each polygon tests only those in its bounding box.
        # That is faster than a spatial index, which needs a shapely object for every point.
        order = np.argsort(points.lon)
        lat, lon = points.take(order)
        for number, (west, south, east, north) in enumerate(shapely.bounds(self.shapes)):
            start, stop = np.searchsorted(lon, west), np.searchsorted(lon, east, "right")
            near = start + np.flatnonzero((lat[start:stop] >= south) & (lat[start:stop] <= north))
            near = near[polygon[order[near]] < 0]
            if len(near):
                # A copy, because threads must not share a prepared geometry.
                shape = shapely.from_wkb(shapely.to_wkb(self.shapes[number]))
                shapely.prepare(shape)
                inside = near[shapely.intersects_xy(shape, lon[near], lat[near])]
                polygon[order[inside]] = number
        return polygon

    def hold(self, points: Points) -> Flags:
        """Whether each point is in any of the polygons."""
        return np.asarray(self.locate(points) >= 0)


def read_polygons(layer: Layer, option: str) -> Polygons:
    """Read a layer of polygons, with `read_shapes` and then `polygons_of`."""
    return polygons_of(read_shapes(layer, option), layer_name(layer), option)


def _label_column(table: Any) -> int | None:
    """The column to call some polygons by: their names, or failing those their codes."""
    names = [str(name) for name in table.columns]
    filled = {column: table.iloc[:, column].dropna() for column in range(len(names))}
    text = {i: cells for i, cells in filled.items() if pd.api.types.is_string_dtype(cells)}
    most_distinct = max((cells.nunique() for cells in text.values()), default=0)

    def rank(column: int) -> tuple[bool, bool, bool, int]:
        name = names[column]
        distinct = text[column].nunique()
        is_telling = _NAME_HEADING.search(name) or {"name", "zone"} & set(meaning(name).kinds)
        are_words = text[column].str.fullmatch(_CODE).mean() < 0.5
        are_names = are_words and (is_telling or distinct >= _DISTINCT_SHARE * most_distinct)
        return bool(are_names), column in of_kind(names, "name"), bool(is_telling), distinct

    return max(text, key=rank, default=next(iter(of_kind(names, "zone")), None))


def polygons_of(table: Any, file: str, option: str) -> Polygons:
    """Take the polygons of a layer, mending those that are invalid, and name them.

    Parameters
    ----------
    table
        A GeoDataFrame from `read_shapes`.
    file, option
        What an error calls the layer, and the option that gave it.

    Returns
    -------
    Polygons
        One for each row, named from the column that looks most like names.

    Raises
    ------
    InputError
        If the layer is empty, or has other shapes.
    """
    import shapely

    shapes = np.asarray(table.geometry.array)
    if not len(shapes) or (shapely.get_dimensions(shapes) != 2).any():
        raise InputError(f"{option} needs polygons only, and {file} has other shapes.")
    shapes = shapely.make_valid(shapes, method="structure", keep_collapsed=False)
    column = _label_column(table)
    labels = [None] * len(table) if column is None else table.iloc[:, column].tolist()
    return Polygons(shapes, area_names(labels))


def area_names(labels: list[Any]) -> list[str]:
    """The labels as text. One that is missing or blank becomes "Area 1" and so on, by its row."""
    return [
        f"Area {row}" if pd.isna(label) or label == "" else str(label)
        for row, label in enumerate(labels, 1)
    ]
