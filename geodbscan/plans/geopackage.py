"""Gather GeoJSON layers in one GeoPackage, whose bytes depend on nothing else."""

import errno
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd
import shapely

from geodbscan.plans.checksums import as_unopened
from geodbscan.stations.table import OWN_PREFIX

#: GDAL stamps each layer with the time of writing, unless this setting gives it another.
_DATE_SETTING, _FIXED_DATE = "OGR_CURRENT_DATE", "2000-01-01T00:00:00.000Z"
#: GDAL's settings are shared by all threads.
_SETTINGS_LOCK = threading.Lock()
#: GDAL before 3.7, which many installations of QGIS have, warns on opening the later version 1.4.
_VERSION = "1.2"
#: The columns in which a GeoPackage keeps each row's number and shape.
_RESERVED = ("fid", "geom")


def write_geopackage(layers: Mapping[str, bytes], credits: Sequence[str], path: Path) -> None:
    """Write a GeoPackage.

    It is made from GeoJSON, and not from the shapes in memory, so that the two formats agree, and
    so that a plan that was opened from its folder saves the same bytes again.

    Parameters
    ----------
    layers
        Each layer's name, and what `exports.as_geojson` gave for it.
    credits
        The sources to acknowledge, which become each layer's description.
    path
        The file.

    Raises
    ------
    OSError
        If it cannot be written, as on a full disk.
    """
    from pyogrio.errors import DataLayerError, DataSourceError

    tables = {name: _read_layer(geojson) for name, geojson in layers.items()}
    # pyogrio cannot add a layer to a file in memory, and it reads some characters in a folder's
    # name as its own syntax. So the file is put together in a folder with a plain name.
    with TemporaryDirectory(prefix="geodbscan-") as folder, _fixed_date():
        draft = Path(folder, "layers.gpkg")
        try:
            for name, table in tables.items():
                _add_layer(draft, name, table, " ".join(credits))
        except (DataSourceError, DataLayerError) as fault:
            reason = f"{path.name} could not be put together in {draft.parent.parent}"
            raise OSError(errno.EIO, f"{reason}, which may be full") from fault
        path.write_bytes(as_unopened(draft.read_bytes()))


@contextmanager
def _fixed_date() -> Iterator[None]:
    import pyogrio

    with _SETTINGS_LOCK:
        earlier = pyogrio.get_gdal_config_option(_DATE_SETTING)
        pyogrio.set_gdal_config_options({_DATE_SETTING: _FIXED_DATE})
        try:
            yield
        finally:
            pyogrio.set_gdal_config_options({_DATE_SETTING: earlier})


def _read_layer(geojson: bytes) -> Any:
    """A GeoDataFrame in which whole numbers with gaps stay whole, and text stays text."""
    import geopandas
    import pyogrio

    _, table = pyogrio.read_arrow(geojson, DATE_AS_STRING="YES")
    *fields, wkb = table.columns
    names = _distinct(table.column_names[:-1])
    columns = dict(zip(names, map(pd.arrays.ArrowExtensionArray, fields), strict=True))
    shapes = shapely.from_wkb(wkb.to_numpy())
    return geopandas.GeoDataFrame({**columns, "geom": shapes}, geometry="geom", crs="EPSG:4326")


def _distinct(names: list[str]) -> list[str]:
    """Column names that SQLite can tell apart, though it ignores case.

    Users' columns come last, so it is they that get `OWN_PREFIX`.
    """
    taken, distinct = set(_RESERVED), []
    for name in names:
        while name.lower() in taken:
            name = OWN_PREFIX + name
        taken.add(name.lower())
        distinct.append(name)
    return distinct


def _add_layer(path: Path, name: str, table: Any, description: str) -> None:
    import pyogrio

    kinds = set(table.geom_type.dropna())
    pyogrio.write_dataframe(
        table,
        path,
        layer=name,
        driver="GPKG",
        use_arrow=True,
        # A GIS would split a layer that mixes single and multiple shapes of one kind.
        promote_to_multi=len(kinds) == 2 and len({k.removeprefix("Multi") for k in kinds}) == 1,
        dataset_options={"VERSION": _VERSION},
        layer_options={"DESCRIPTION": description},
    )
    # GDAL makes the spatial index last, on closing the file, and pyogrio reports no fault in that.
    if not pyogrio.read_info(path, layer=name)["capabilities"]["fast_spatial_filter"]:
        raise pyogrio.errors.DataLayerError(f"The layer {name} was not finished.")
