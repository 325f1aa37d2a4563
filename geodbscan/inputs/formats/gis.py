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
from geodbscan.inputs.table import Batch, Pending, Span, Table, one_array
from geodbscan.inputs.vocabulary import meaning

#: A file's name with its ending, a colon, and a layer's name.
_WITH_LAYER = re.compile(r"(.+?\.[A-Za-z]\w*):(.+)")


@dataclass(kw_only=True)
class LayerTable(Table):
    location: str
    layer: int

    def _batches(self, wanted: Sequence[int], span: Span, numbered: bool) -> Iterator[Pending]:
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
                yield Pending(partial(_load, batch, fields), done / max(self.rows or 0, done))


def _next_batch(reader: pa.RecordBatchReader) -> pa.RecordBatch | None:
    with closing_rings():
        return next(reader, None)


def _load(batch: pa.RecordBatch, names: dict[int, str]) -> Batch:
    """Take columns by name from an Arrow batch, and key them by their position in the table."""
    return Batch({column: one_array(batch[name]) for column, name in names.items()})


def split_layer(path: str | os.PathLike[str]) -> tuple[Path, str | None]:
    """The file and the layer that FILE:LAYER names. The layer is None if the path names none.

    Only the last part of the path is split, so a Windows drive is safe. So is a file that really
    has a colon in its name.
    """
    path = Path(path)
    parts = _WITH_LAYER.fullmatch(path.name)
    if not parts or os.path.exists(os.path.expanduser(path)):
        return path, None
    return path.with_name(parts[1]), parts[2]


def named_layer(titles: dict[int, str], wanted: str) -> int:
    """The number of the layer with this title, in any case. An error lists those that there are."""
    alike = [i for i, title in titles.items() if title.casefold() == wanted.casefold()]
    if not alike:
        raise InputError(f"it has no such layer. Its layers are {listed([*titles.values()])}.")
    return next((i for i in alike if titles[i] == wanted), alike[0])


def unclear_layer(titles: list[str], file: str) -> InputError:
    """The fault of a file in which no layer, or more than one, is of the right kind."""
    if not titles:
        return InputError("it has no layer with shapes.")
    return InputError(
        f"it has {len(titles)} layers that could be meant ({listed(titles)}). "
        f"Name one after a colon, as in {file}:{titles[0]}."
    )


def is_kml(location: str) -> bool:
    """Whether a file's layers are only folders, which sort one set of shapes."""
    return location.lower().endswith((".kml", ".kmz"))


@contextmanager
def closing_rings() -> Iterator[None]:
    """Silence GDAL about polygons whose ring is open, since they are closed as they are read."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Non closed ring")
        yield


def open_layers(location: str, name: str, layer: str | None = None) -> list[Table]:
    """The one layer of a GIS file that can hold the pickups, or every such folder of a KML file.

    Unless the `layer` is named, layers of points are preferred, and then those whose name speaks
    of pickups.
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
            table = pyogrio.read_dataframe(location, layer=layer, read_geometry=False)
            fields = table.dropna(axis="columns", how="all").columns
    columns = [*map(str, fields), "geometry"]
    last = len(columns) - 1
    rows = max(int(about["features"]), 0) or None
    return LayerTable(
        name, columns, [last], last, {last: about["crs"]}, rows, location=location, layer=layer
    )
