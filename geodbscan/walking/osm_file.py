"""Read the ways and the places of an OpenStreetMap extract as tables, with a column for each tag.

GDAL does the reading, because it alone can leave out what is far away before Python sees it, and it
moves its index of nodes to disk when the file is large.
"""

import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd
import shapely

from geodbscan.errors import InputError
from geodbscan.inputs.gis import closing_rings
from geodbscan.inputs.sources import reading

_XML_ENDINGS = (".osm", ".osm.gz", ".osm.bz2")
#: A closed way with one of these keys is an area, as is any with area=yes.
_AREA_KEYS = "aeroway,amenity,building,leisure,public_transport,shop,tourism,railway"


def is_extract(path: Path) -> bool:
    """Whether a file's name is that of raw OpenStreetMap data."""
    return path.name.lower().endswith((".pbf", *_XML_ENDINGS))


def read_extract(
    path: Path, near: Any, keys: Sequence[str], places: Mapping[str, Sequence[str]]
) -> Any:
    """A GeoDataFrame of at least all that touches `near`, which is a polygon or None for all.

    It holds every `highway` and whatever has one of the tags in `places`, which lists values by
    key. Each of `keys` is a column.
    """
    import pyogrio

    wanted = [f"{key} IN ('" + "','".join(values) + "')" for key, values in places.items()]
    where = " OR ".join(["highway IS NOT NULL", *wanted])
    # GDAL's filter by place stops at a broken area. So few areas have these tags that all are read.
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
        if path.name.lower().endswith(_XML_ENDINGS):
            path = _as_pbf(path, Path(scratch))
            options["USE_CUSTOM_INDEXING"] = "NO"  # The faster index needs ids that rise from 1.
        tables = [
            pyogrio.read_dataframe(path, layer=layer, on_invalid="fix", **filters, **options)
            for layer, filters in layers.items()
        ]
    table = pd.concat(tables, ignore_index=True)
    return table if near is None else table[shapely.intersects(near, table.geometry.envelope.array)]


def _write_columns(folder: Path, layers: list[str], keys: Sequence[str]) -> Path:
    """Write the settings that tell GDAL which tags to make columns of, and return their path."""
    rows = [f"closed_ways_are_polygons={_AREA_KEYS}", "attribute_name_laundering=no"]
    for layer in layers:
        rows += [f"[{layer}]", "osm_id=yes", "other_tags=no", f"attributes={','.join(keys)}"]
    path = folder / "osmconf.ini"
    path.write_text("\n".join(rows) + "\n", encoding="ascii")
    return path


def _as_pbf(path: Path, folder: Path) -> Path:
    """Copy an XML file, maybe packed, to a PBF file in `folder`, and return its path.

    GDAL cannot unpack bzip2, and needs nodes to come before their ways, as they often do not in a
    download from Overpass.
    """
    import osmium

    unsorted, ordered = folder / "unsorted.osm.pbf", folder / "ordered.osm.pbf"
    ending = next(ending for ending in _XML_ENDINGS if path.name.lower().endswith(ending))
    try:
        with osmium.SimpleWriter(unsorted) as writer:
            osmium.apply(osmium.io.File(path, ending[1:]), writer)
    except (RuntimeError, ValueError, osmium.InvalidLocationError) as fault:
        raise InputError(f"{fault}. Check that it is whole OpenStreetMap XML.") from None
    with osmium.SimpleWriter(ordered) as writer:
        for kind in (osmium.osm.NODE, osmium.osm.WAY, osmium.osm.RELATION):
            with osmium.io.Reader(unsorted, kind) as reader:
                osmium.apply(reader, writer)
    return ordered
