"""The layers of GIS files as tables."""

import os
import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pyarrow as pa

from geodbscan.errors import InputError
from geodbscan.inputs.columns import listed
from geodbscan.inputs.folders import left_out_warning
from geodbscan.inputs.table import Batch, PendingBatch, Span, Table, one_array
from geodbscan.inputs.vocabulary import meaning

#: A file's name with its ending, a colon, and a layer's name.
_WITH_LAYER = re.compile(r"(.+?\.[A-Za-z]\w*):(.+)")


@dataclass(kw_only=True)
class LayerTable(Table):
    """One layer of a GIS file. `location` is GDAL's path to the file, and `layer` counts from 0."""

    location: str
    layer: int

    def _batches(self, wanted: Sequence[int], span: Span, numbered: bool) -> Iterator[PendingBatch]:
        import pyogrio

        fields = {column: self.names[column] for column in wanted if column != self.geometry}
        with pyogrio.open_arrow(
            self.location,
            layer=self.layer,
            columns=list(fields.values()),
            use_pyarrow=True,
            datetime_as_string=True,
        ) as (about, reader):
            if self.geometry in wanted:
                fields[self.own_columns - 1] = about["geometry_name"] or "wkb_geometry"
            done = 0
            while (batch := _next_batch(reader)) is not None:
                done += batch.num_rows
                yield PendingBatch(partial(_load, batch, fields), done / max(self.rows or 0, done))


def _next_batch(reader: pa.RecordBatchReader) -> pa.RecordBatch | None:
    with closing_rings():
        return next(reader, None)


def _load(batch: pa.RecordBatch, names: dict[int, str]) -> Batch:
    """Take columns by name from an Arrow batch, and key them by their position in the table."""
    return Batch({column: one_array(batch[name]) for column, name in names.items()})


def split_layer(path: str | os.PathLike[str]) -> tuple[Path, str | None]:
    """Split a path of the form FILE:LAYER.

    Only the last part of the path is split, so a Windows drive is safe. So is a file that really
    has a colon in its name.

    Returns
    -------
    file : Path
        The path without the layer.
    layer : str or None
        None if the path names no layer.
    """
    path = Path(path)
    parts = _WITH_LAYER.fullmatch(path.name)
    if not parts or os.path.exists(os.path.expanduser(path)):
        return path, None
    return path.with_name(parts[1]), parts[2]


def named_layer(titles: dict[int, str], wanted: str) -> int:
    """Find the layer that the user named.

    Parameters
    ----------
    titles
        The layers' titles, by their numbers.
    wanted
        A title in any case. One in the very same case wins.

    Returns
    -------
    int
        The layer's number.

    Raises
    ------
    InputError
        If there is no such layer. It lists those that there are.
    """
    alike = [i for i, title in titles.items() if title.casefold() == wanted.casefold()]
    if not alike:
        raise InputError(f"it has no such layer. Its layers are {listed([*titles.values()])}.")
    return next((i for i in alike if titles[i] == wanted), alike[0])


def unclear_layer(titles: list[str], file: str) -> InputError:
    """The error for a file in which the layers that could be meant, `titles`, are not just one."""
    if not titles:
        return InputError("it has no layer with shapes.")
    return InputError(
        f"{file} has {len(titles)} layers that could be meant ({listed(titles)}). "
        f"Name one after a colon, as in {file}:{titles[0]}."
    )


def is_kml(location: str) -> bool:
    """Whether a file is KML, whose layers are only folders that sort one set of shapes."""
    return location.lower().endswith((".kml", ".kmz"))


@contextmanager
def closing_rings() -> Iterator[None]:
    """Silence GDAL about polygons whose ring is open, since they are closed as they are read."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Non closed ring")
        yield


def open_layers(location: str, name: str, layer: str | None = None) -> list[Table]:
    """Open the layer of a GIS file that holds the pickups.

    Parameters
    ----------
    location, name
        GDAL's path to the file, and what messages call it.
    layer
        The title that the user gave. If None, layers of points are preferred, then those that are
        not named for drop-offs, and then those that are named for pickups.

    Returns
    -------
    list of Table
        One table, or one for each such folder of a KML file.

    Raises
    ------
    InputError
        If no layer fits, or if several do in a file that is not KML.
    """
    import pyogrio

    listing = pyogrio.list_layers(location)
    titles = {i: str(title) for i, (title, shape) in enumerate(listing) if shape}
    if layer is not None:
        return [_open_layer(location, named_layer(titles, layer), name)]
    if is_kml(location):
        dimensions = {i: _least_dimension(location, i) for i in titles}
        titles = {i: title for i, title in titles.items() if dimensions[i] is not None}
        points = [i for i in titles if dimensions[i] == 0]
    else:
        points = [i for i in titles if "Point" in listing[i][1]]
    layers = points or list(titles)
    layers = [i for i in layers if "dropoff" not in meaning(titles[i]).kinds] or layers
    layers = [i for i in layers if "pickup" in meaning(titles[i]).kinds] or layers
    if not layers or (len(layers) > 1 and not is_kml(location)):
        raise unclear_layer([titles[i] for i in layers], name)
    tables = [
        _open_layer(location, i, name if len(layers) == 1 else f"{name} [{titles[i]}]")
        for i in layers
    ]
    unread = [title for i, title in titles.items() if i not in layers]
    tables[0].warnings += left_out_warning(f"the layers of {name}", unread)
    return tables


def _least_dimension(location: str, layer: int) -> int | None:
    """0 if a KML folder has points, 1 for lines, 2 for only polygons, and None if it is empty."""
    import pyogrio
    import shapely

    with closing_rings():
        table = pyogrio.read_dataframe(location, layer=layer, columns=[], on_invalid="fix")
    return min(shapely.get_dimensions(table.geometry.dropna().array), default=None)


def _open_layer(location: str, layer: int, name: str) -> Table:
    import pyogrio

    with closing_rings():
        about = pyogrio.read_info(location, layer=layer)
        fields = about["fields"]
        if is_kml(location):  # Its standard fields, such as timestamp, are listed though empty.
            cells = pyogrio.read_dataframe(location, layer=layer, read_geometry=False)
            fields = cells.dropna(axis="columns", how="all").columns
    columns = [*map(str, fields), "geometry"]
    last = len(columns) - 1
    table = LayerTable(name, columns, points=[last], geometry=last, location=location, layer=layer)
    table.systems = {last: about["crs"]}
    if about["features"] > 0:  # GDAL gives -1 if counting them would be slow.
        table.rows = int(about["features"])
    return table
