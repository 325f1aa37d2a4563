"""Write tables as CSV, Parquet and GeoJSON, and read them back."""

import io
import json
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import shapely

from geodbscan.plans.checksums import TRIPS_MARK

#: How a cell starts if a spreadsheet would run it as a formula.
_FORMULA = r"\s*[-=+@]|[\t\r]"


def write_csv(table: pd.DataFrame, path: Path) -> None:
    """Write a table, without its index, so that a spreadsheet opens it safely.

    Text that would run as a formula gets an apostrophe, which keeps it text. The file starts with a
    byte-order mark, without which Excel garbles accents.
    """
    table = table.rename(columns=lambda name: re.sub(f"^(?={_FORMULA})", "'", str(name)))
    for name in table.select_dtypes(["str", "object"]):
        text = table[name].astype("str")
        table[name] = text.mask(text.str.match(_FORMULA), "'" + text)
    table.to_csv(path, index=False, lineterminator="\n", encoding="utf-8-sig")


def write_parquet(table: pd.DataFrame, path: Path) -> None:
    """Write a table, without its index, and with the mark that says it has not been edited."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    rows = pa.Table.from_pandas(table, preserve_index=False)
    with pq.ParquetWriter(path, rows.schema) as file:
        file.write_table(rows)
        file.add_key_value_metadata({TRIPS_MARK: "yes"})


def read_csv(path: Path, types: Mapping[str, str], needed: Iterable[str]) -> pd.DataFrame:
    """Read a table that `write_csv` wrote.

    Parameters
    ----------
    path
        The file.
    types
        The pandas type of each column. Any other column is text.
    needed
        The columns that must be there.

    Returns
    -------
    DataFrame
        Empty cells are "" in text and null in numbers. Apostrophes before formulas are taken off.

    Raises
    ------
    ValueError
        If a needed column is missing, or a cell does not fit its type.
    """
    table = pd.read_csv(path, dtype="str", keep_default_na=False, index_col=False)
    for name in needed:
        if name not in table:
            raise ValueError(f"it has no column {name}")
    for name, cells in table.items():
        dtype = types.get(name, "str")
        if dtype == "str":
            table[name] = cells.mask(cells.str.match(f"'(?:{_FORMULA})"), cells.str[1:])
        elif dtype == "bool":
            table[name] = cells == "True"
        else:
            table[name] = cells.mask(cells == "").astype(dtype)
    return table


def with_shapes(table: pd.DataFrame, shapes: Any) -> Any:
    """A copy of a table as a GeoDataFrame, with one shapely shape in degrees for each row.

    Outer rings run anticlockwise, as they do in a GeoJSON file.
    """
    import geopandas

    shapes = shapely.orient_polygons(np.array(shapes, object))
    return geopandas.GeoDataFrame(table.copy(), geometry=list(shapes), crs="EPSG:4326")


def with_points(table: pd.DataFrame) -> Any:
    """A table with `lat` and `lon`, as a GeoDataFrame of points."""
    return with_shapes(table, shapely.points(table["lon"], table["lat"]))


def write_geojson(table: pd.DataFrame, shapes: Any, credits: Sequence[str], path: Path) -> None:
    """Write what `as_geojson` gives. The file's stem names the layer."""
    path.write_bytes(as_geojson(table, shapes, credits, path.stem))


def as_geojson(table: pd.DataFrame, shapes: Any, credits: Sequence[str], name: str) -> bytes:
    """The bytes of a GeoJSON file by RFC 7946, with a feature for each row.

    Parameters
    ----------
    table, shapes
        The properties, and each row's shapely shape in degrees. None or an empty shape is null.
    credits
        The sources to acknowledge, which become the file's description.
    name
        The layer's.
    """
    layer = with_shapes(table.rename(columns=str), shapes)
    layer.loc[layer.geometry.is_empty, layer.geometry.name] = None
    options = {
        "RFC7946": "YES",
        # Without these, GDAL would round positions, and turn text such as "[1]" into a list.
        "COORDINATE_PRECISION": "15",
        "AUTODETECT_JSON_STRINGS": "NO",
    }
    if credits:
        options["DESCRIPTION"] = " ".join(credits)
    file = io.BytesIO()  # GDAL reads some characters in a folder's name as its own syntax.
    layer.to_file(file, driver="GeoJSON", layer=name, index=False, layer_options=options)
    return file.getvalue()


def read_geojson(path: Path, types: Mapping[str, str]) -> tuple[pd.DataFrame, Any]:
    """Read a file that `write_geojson` wrote.

    Parameters
    ----------
    path, types
        The file, and the pandas type of each column that it may have.

    Returns
    -------
    table : DataFrame
        The properties. With no rows, it has every column of `types`.
    shapes : array
        Each row's shapely shape, or None.
    """
    import geopandas

    features = json.loads(path.read_bytes())["features"]
    if not features:
        return pd.DataFrame(columns=list(types)).astype(types), np.empty(0, object)
    layer = geopandas.GeoDataFrame.from_features(features)
    table = pd.DataFrame(layer.drop(columns="geometry"))
    known = {name: dtype for name, dtype in types.items() if name in table}
    return table.astype(known), np.asarray(layer.geometry.array)
