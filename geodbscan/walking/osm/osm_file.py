"""Read the ways and the places of an OpenStreetMap extract as tables, with a column for each tag.

GDAL does the reading, because it alone can leave out what is far away before Python sees it, and it
moves its index of nodes to disk when the file is large. What it cannot read is first rewritten.
"""

import warnings
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd
import shapely

from geodbscan.errors import InputError
from geodbscan.inputs.formats.gis import closing_rings
from geodbscan.inputs.sources import reading
from geodbscan.walking.osm.osm_forms import OVERPASS_ADVICE, as_plain_pbf, form_of

#: A closed way with one of these keys is an area, as is any with area=yes.
_AREA_KEYS = "aeroway,amenity,building,leisure,public_transport,shop,tourism,railway"


def read_extract(
    path: Path, near: Any, keys: Sequence[str], places: Mapping[str, Sequence[str]]
) -> Any:
    """Read the streets and places of an OpenStreetMap file.

    Parameters
    ----------
    path
        A file in any form that `form_of` knows.
    near
        A shapely polygon in degrees, or None for everywhere. All that touches it is read, and
        perhaps a little more.
    keys
        The tags that get a column each.
    places
        By key, the values that make something worth reading even though it is no `highway`.

    Returns
    -------
    GeoDataFrame
        Lines, points and areas in degrees. A line also has all its tags packed in `all_tags`.

    Raises
    ------
    InputError
        If the file is broken, or has no street whose nodes have positions.
    """
    import pyogrio

    wanted = [f"{key} IN ('" + "','".join(values) + "')" for key, values in places.items()]
    where = " OR ".join(["highway IS NOT NULL", *wanted])
    # Areas are not filtered by place, because GDAL's filter stops at a broken one. Few areas have
    # these tags, so reading them all costs little.
    layers = {
        "lines": {"where": "highway IS NOT NULL OR amenity = 'taxi'", "mask": near},
        "points": {"where": where, "mask": near},
        "multipolygons": {"where": where},
    }
    # After a fault a file may still be open, and Windows would refuse to delete it.
    folder = TemporaryDirectory(ignore_cleanup_errors=True)
    with reading(path.name), folder as scratch, closing_rings():
        # An extract is cut along a border, which breaks the areas that lie across it.
        warnings.filterwarnings("ignore", "organizePolygons")
        options = {"CONFIG_FILE": str(_write_columns(Path(scratch), [*layers], keys))}
        table = None
        if form_of(path) == "pbf":
            with suppress(pyogrio.errors.DataSourceError, pyogrio.errors.DataLayerError):
                table = _read_layers(path, layers, options)
        if table is None:
            options["USE_CUSTOM_INDEXING"] = "NO"  # The faster index needs ids that rise from 1.
            table = _read_layers(as_plain_pbf(path, Path(scratch)), layers, options)
        if table is None:
            raise InputError(f"it has no street with positions for its nodes. {OVERPASS_ADVICE}")
    return table if near is None else table[shapely.intersects(near, table.geometry.envelope.array)]


def _read_layers(path: Path, layers: Mapping[str, Any], options: Mapping[str, str]) -> Any:
    """These layers of a PBF file as one table, or None if GDAL sees no street anywhere in it.

    GDAL passes in silence over what it cannot unpack, and over ways whose nodes it has not met.
    """
    import pyogrio

    def read(layer: str, **filters: Any) -> Any:
        return pyogrio.read_dataframe(path, layer=layer, on_invalid="fix", **filters, **options)

    tables = {layer: read(layer, **filters) for layer, filters in layers.items()}
    if tables["lines"].empty and read("lines", where="highway IS NOT NULL", max_features=1).empty:
        return None
    return pd.concat(tables.values(), ignore_index=True)


def _write_columns(folder: Path, layers: list[str], keys: Sequence[str]) -> Path:
    """Write the settings that tell GDAL which tags to make columns of, and return their path."""
    rows = [f"closed_ways_are_polygons={_AREA_KEYS}", "attribute_name_laundering=no"]
    for layer in layers:
        packed = "all_tags=yes" if layer == "lines" else "other_tags=no"
        rows += [f"[{layer}]", "osm_id=yes", packed, f"attributes={','.join(keys)}"]
    path = folder / "osmconf.ini"
    path.write_text("\n".join(rows) + "\n", encoding="ascii")
    return path
