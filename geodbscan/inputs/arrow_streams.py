"""Tables of other libraries, such as polars, DuckDB and pyarrow, as DataFrames.

They come through the Arrow stream interface, so none of those libraries is imported.
"""

import json
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from geodbscan.errors import InputError

#: A double holds every whole number up to this.
_EXACT_IN_A_DOUBLE = 2**53
#: A duration in microseconds holds this many days. A longer interval is read as blank.
_MOST_DAYS = 10**8
#: Plain types for the views, with which few of pyarrow's functions work.
_WITHOUT_VIEWS = {pa.string_view(): pa.large_string(), pa.binary_view(): pa.large_binary()}


def from_arrow_stream(given: Any, name: str) -> Any:
    """Read another library's table into pandas. Any other value is returned as it is.

    Parameters
    ----------
    given
        An object with `__arrow_c_stream__`, which is read once, or a lazy frame of polars.
    name
        What a message calls it.

    Returns
    -------
    DataFrame
        With the rows numbered from 0. It is a GeoDataFrame if the table has GeoArrow's or
        GeoParquet's note of its shapes.

    Raises
    ------
    InputError
        If the stream fails, is not one of rows, or is a reader with nothing left in it.
    """
    is_lazy = hasattr(type(given), "collect_schema") and hasattr(type(given), "collect")
    is_stream = hasattr(type(given), "__arrow_c_stream__")
    if isinstance(given, pd.DataFrame | pd.Series) or not (is_lazy or is_stream):
        return given
    try:
        table = pa.RecordBatchReader.from_stream(given.collect() if is_lazy else given).read_all()
    except MemoryError:
        raise
    except Exception as fault:  # A query runs only now, and each library has its own exceptions.
        raise InputError(f"Cannot read {name} as a table: {fault}") from fault
    if isinstance(given, pa.RecordBatchReader) and not table.num_rows:
        raise InputError(
            f"The Arrow reader for {name} has no rows left. A reader can be read only once. "
            "To use its rows again, keep the table from its read_all()."
        )
    geo = json.loads((table.schema.metadata or {}).get(b"geo", "{}"))
    columns = [
        _shapes(field, cells, geo) if _has_shapes(field, geo) else _series(cells)
        for field, cells in zip(table.schema, table.columns, strict=True)
    ]
    frame = pd.DataFrame(dict(enumerate(columns)), copy=False)  # By number, as names may repeat.
    frame.columns = table.column_names
    shapes = [field.name for field in table.schema if _has_shapes(field, geo)]
    if not shapes:
        return frame
    import geopandas

    primary = geo.get("primary_column")
    return geopandas.GeoDataFrame(frame, geometry=primary if primary in shapes else shapes[0])


def _series(cells: pa.ChunkedArray) -> pd.Series:
    """A column with the type that pandas would give it, unless that would lose something."""
    cells = _plain(cells)
    kind = cells.type
    is_usual = pa.types.is_integer(kind) or pa.types.is_floating(kind)
    is_usual |= pa.types.is_timestamp(kind) or pa.types.is_duration(kind)
    is_usual |= kind in (pa.string(), pa.large_string(), pa.bool_(), pa.null())
    if pa.types.is_integer(kind) and 0 < cells.null_count < len(cells):
        # pandas would make doubles of them, in which two long ids may become the same.
        is_usual = all(abs(end) <= _EXACT_IN_A_DOUBLE for end in pc.min_max(cells).as_py().values())
    return cells.to_pandas(types_mapper=None if is_usual else pd.ArrowDtype)


def _plain(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """The same values without an extension type, dictionary, runs, view, decimal or interval."""
    kind = cells.type
    if isinstance(kind, pa.BaseExtensionType):
        return _plain(pa.chunked_array([part.storage for part in cells.chunks], kind.storage_type))
    if pa.types.is_dictionary(kind):
        values = _WITHOUT_VIEWS.get(kind.value_type, kind.value_type)
        return _plain(cells.cast(pa.dictionary(kind.index_type, values)).cast(values))
    if pa.types.is_run_end_encoded(kind):
        return _plain(pc.run_end_decode(cells))
    if pa.types.is_decimal(kind):
        return _from_decimals(cells)
    if pa.types.is_interval(kind):
        return pa.chunked_array(map(_as_durations, cells.chunks), pa.duration("us"))
    return cells.cast(_WITHOUT_VIEWS.get(kind, kind))


def _from_decimals(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """Decimals as the numbers that a file of their digits would give."""
    digits = cells.cast(pa.large_string())  # A direct cast may miss the nearest double.
    if cells.type.scale:
        return digits.cast(pa.float64())
    try:
        return digits.cast(pa.int64())
    except pa.ArrowInvalid:  # So long a number is an id, of which every digit counts.
        return digits


def _as_durations(intervals: pa.Array) -> pa.Array:
    """Intervals of months, days and nanoseconds as durations. A month is 30 days, as in DuckDB."""
    layout = np.dtype([("months", np.int32), ("days", np.int32), ("ns", np.int64)])
    parts = np.frombuffer(intervals.buffers()[1] or b"", layout, intervals.offset + len(intervals))
    parts = parts[intervals.offset :]
    days = parts["months"].astype(np.int64) * 30 + parts["days"]
    is_blank = np.asarray(intervals.is_null()) | (np.abs(days) > _MOST_DAYS)
    days[is_blank] = 0  # Under a null there may be any bytes.
    rest = (parts["ns"] // 1000).astype("timedelta64[us]")
    return pa.array(days.astype("timedelta64[D]") + rest, mask=is_blank)


def _has_shapes(field: pa.Field, geo: dict[str, Any]) -> bool:
    """Whether a column is marked as shapes. `geo` is GeoParquet's note on the table."""
    unregistered = (field.metadata or {}).get(b"ARROW:extension:name", b"").decode()
    extension: str = getattr(field.type, "extension_name", unregistered)
    encoding: str | None = geo.get("columns", {}).get(field.name, {}).get("encoding")
    return extension.startswith("geoarrow.") or encoding == "WKB"


def _shapes(field: pa.Field, cells: pa.ChunkedArray, geo: dict[str, Any]) -> Any:
    """A column for which `_has_shapes` holds, as a GeoSeries with its coordinate system."""
    import geopandas

    about = geo.get("columns", {}).get(field.name, {})
    if about.get("encoding") == "WKB":
        # A missing "crs" means degrees, and a null one means unknown.
        crs = about.get("crs", "OGC:CRS84")
        return geopandas.GeoSeries.from_wkb(_plain(cells).to_numpy(), crs=crs, on_invalid="fix")
    if cells.type in _WITHOUT_VIEWS:
        cells = _plain(cells)
    alone = pa.table([cells], schema=pa.schema([field.with_type(cells.type)]))
    return geopandas.GeoDataFrame.from_arrow(alone).geometry
