"""Write tables as CSV and GeoJSON, and read them back."""

import io
import json
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import shapely

_FORMULA = r"\s*[-=+@]|[\t\r]"


def write_csv(table: pd.DataFrame, path: Path) -> None:
    """Text that a spreadsheet would run as a formula gets an apostrophe, which keeps it text.

    The file starts with a byte-order mark, without which Excel garbles accents.
    """
    table = table.rename(columns=lambda name: re.sub(f"^(?={_FORMULA})", "'", str(name)))
    for name in table.select_dtypes(["str", "object"]):
        text = table[name].astype("str")
        table[name] = text.mask(text.str.match(_FORMULA), "'" + text)
    table.to_csv(path, index=False, lineterminator="\n", encoding="utf-8-sig")


def read_csv(path: Path, types: Mapping[str, str], needed: Iterable[str]) -> pd.DataFrame:
    """What `write_csv` wrote. Columns with no type here are text. The `needed` must be there."""
    table = pd.read_csv(path, dtype="str", keep_default_na=False, index_col=False)
    if missing := [name for name in needed if name not in table]:
        raise ValueError(f"it has no column {missing[0]}")
    for name, cells in table.items():
        dtype = types.get(name, "str")
        if dtype == "str":
            table[name] = cells.mask(cells.str.match(f"'(?:{_FORMULA})"), cells.str[1:])
        else:
            table[name] = (
                cells == "True" if dtype == "bool" else cells.mask(cells == "").astype(dtype)
            )
    return table


def with_shapes(table: pd.DataFrame, shapes: Any) -> Any:
    """A GeoDataFrame in degrees, which shares nothing with the table.

    Outer rings run anticlockwise, as they do in a GeoJSON file.
    """
    import geopandas

    shapes = shapely.orient_polygons(np.array(shapes, object))
    return geopandas.GeoDataFrame(table.copy(), geometry=list(shapes), crs="EPSG:4326")


def write_geojson(table: pd.DataFrame, shapes: Any, credits: Sequence[str], path: Path) -> None:
    """Write a feature for each row and its shape in degrees, which may be None, by RFC 7946.

    The `credits` become the file's description.
    """
    layer = with_shapes(table.rename(columns=str), shapes)
    layer.loc[layer.geometry.is_empty, layer.geometry.name] = None
    options = {
        "RFC7946": "YES",
        # Without these, GDAL would round positions, and turn text such as "[1]" into a list.
        "COORDINATE_PRECISION": "15",
        "AUTODETECT_JSON_STRINGS": "NO",
        **({"DESCRIPTION": " ".join(credits)} if credits else {}),
    }
    file = io.BytesIO()  # GDAL reads some characters in a folder's name as its own syntax.
    layer.to_file(file, driver="GeoJSON", layer=path.stem, index=False, layer_options=options)
    path.write_bytes(file.getvalue())


def read_geojson(path: Path, types: Mapping[str, str]) -> tuple[pd.DataFrame, Any]:
    """The table and the shapes that `write_geojson` wrote. With no rows, it has every column."""
    import geopandas

    features = json.loads(path.read_bytes())["features"]
    if not features:
        return pd.DataFrame(columns=list(types)).astype(types), np.empty(0, object)
    found = geopandas.GeoDataFrame.from_features(features)
    table = pd.DataFrame(found.drop(columns="geometry"))
    known = {name: dtype for name, dtype in types.items() if name in table}
    return table.astype(known), np.asarray(found.geometry.array)
