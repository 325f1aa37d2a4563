"""Tables that come with types or a layout of their own: Parquet, Excel and DataFrames."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date, timedelta
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from geodbscan._core.workers import slices
from geodbscan.inputs.columns import WantedColumns
from geodbscan.inputs.folders import left_out_warning
from geodbscan.inputs.formats.header import Certainty, find_header
from geodbscan.inputs.geography.shapes import native_to_binary
from geodbscan.inputs.table import (
    BATCH_ROWS,
    SAMPLE_ROWS,
    Batch,
    PendingBatch,
    Span,
    Table,
    one_array,
    point_columns,
)


@dataclass(kw_only=True)
class ParquetTable(Table):
    """A Parquet file. A span of it is a first row and a last, exclusive, counted from 0.

    Attributes
    ----------
    in_utc
        The columns of INT96 times, which Spark and Hive write in UTC without saying so.
    native
        By column, the kind of shape in GeoParquet's nested lists, such as "multipolygon".
    """

    path: Path
    in_utc: list[int] = field(default_factory=list)
    native: dict[int, str] = field(default_factory=dict)

    def _batches(self, wanted: Sequence[int], span: Span, numbered: bool) -> Iterator[PendingBatch]:
        names = {column: self.names[column] for column in wanted}
        with _parquet_file(self.path) as file:
            start, stop = span or (0, file.metadata.num_rows)
            ends = np.cumsum(_group_rows(file))
            first = int(np.searchsorted(ends, start, "right"))
            row = int(ends[first - 1]) if first else 0
            groups = range(first, len(ends))
            for batch in file.iter_batches(BATCH_ROWS, groups, list(names.values())):
                inside = batch[max(start - row, 0) : stop - row]
                row += batch.num_rows
                if inside.num_rows:
                    yield PendingBatch(partial(self._load, inside, names), min(row / stop, 1))
                if row >= stop:
                    break

    def _load(self, batch: pa.RecordBatch, names: dict[int, str]) -> Batch:
        columns = {column: one_array(batch[name]) for column, name in names.items()}
        for column, cells in columns.items():
            if column in self.in_utc and not cells.type.tz:
                columns[column] = cells.cast(pa.timestamp(cells.type.unit, "UTC"))
            elif column in self.native:
                columns[column] = native_to_binary(cells, self.native[column])
        return Batch(columns)

    def spans(self, rows: int) -> list[Span]:
        """Cut the table between its row groups where possible, as each is read from its start."""
        with _parquet_file(self.path) as file:
            sizes = _group_rows(file)
        cuts = {0}
        last_cut = end = 0
        for size in sizes:
            if end + size - last_cut > rows:
                # The group starts a new span, and is itself cut if it is longer than one.
                cuts.update(range(end, end + size, rows))
                last_cut = max(cuts)
            end += size
        return list(pairwise([*sorted(cuts), end]))


def _parquet_file(path: Path) -> pq.ParquetFile:
    # In nanoseconds, an INT96 placeholder such as the year 9999 would wrap round to a real date.
    return pq.ParquetFile(
        path, pre_buffer=False, buffer_size=1 << 20, coerce_int96_timestamp_unit="us"
    )


def _holds_text(kind: pa.DataType) -> bool:
    kind = kind.value_type if pa.types.is_dictionary(kind) else kind
    return kind in (pa.string(), pa.large_string(), pa.string_view())


def _group_rows(file: pq.ParquetFile) -> list[int]:
    return [file.metadata.row_group(group).num_rows for group in range(file.num_row_groups)]


def open_parquet(path: Path, name: str) -> ParquetTable:
    """Open a Parquet file as a table, with its columns of shapes and their coordinate systems."""
    with _parquet_file(path) as file:
        schema = file.schema_arrow
        table = ParquetTable(name, schema.names, rows=file.metadata.num_rows, path=path)
        int96 = {column.path for column in file.schema if column.physical_type == "INT96"}
        table.in_utc = [i for i, column in enumerate(schema.names) if column in int96]
        text = [column.name for column in schema if _holds_text(column.type)]
        if text and table.rows:
            sample = next(file.iter_batches(SAMPLE_ROWS, columns=text)).to_pylist()
            rows = [[row.get(column) for column in schema.names] for row in sample]
            table.points = point_columns(schema.names, rows)
        table.systems = shape_column_systems(file)
    geo = json.loads((schema.metadata or {}).get(b"geo", "null"))
    if geo:
        table.geometry = schema.names.index(geo["primary_column"])
        for column, about in geo["columns"].items():
            if column in schema.names:
                _add_shapes(table, schema.names.index(column), about)
    table.points = sorted({*table.points, *table.systems})
    return table


def shape_column_systems(file: pq.ParquetFile) -> dict[int, Any]:
    """Find the columns that have Parquet's own Geometry or Geography type.

    Returns
    -------
    dict
        By column from 0, its coordinate system as text that pyproj reads.
    """
    names = file.schema_arrow.names
    systems = {}
    for column in file.schema:
        about = json.loads(column.logical_type.to_json())
        if about["Type"] in ("Geometry", "Geography") and column.path in names:
            # The CRS may be written out, be srid:NUMBER, or be projjson:KEY for an entry in the
            # file's metadata. If it is missing, the format means degrees.
            crs = about.get("crs") or "OGC:CRS84"
            kind, _, key = crs.partition(":")
            if kind == "projjson":
                crs = (file.metadata.metadata or {}).get(key.encode(), b"").decode() or crs
            systems[names.index(column.path)] = f"EPSG:{key}" if kind == "srid" else crs
    return systems


def _add_shapes(table: ParquetTable, column: int, about: dict[str, Any]) -> None:
    """Record on the table the encoding and CRS that GeoParquet's metadata gives one column."""
    encoding = about.get("encoding", "WKB")
    if encoding not in ("WKB", "point"):
        table.native[column] = encoding
    # A missing "crs" means degrees, and a null one means unknown.
    crs = about.get("crs", "OGC:CRS84")
    table.systems[column] = json.dumps(crs) if isinstance(crs, dict) else crs


@dataclass(kw_only=True)
class SheetTable(Table):
    """A workbook's sheet: the rows under its header, and the first one's number from 1."""

    cells: list[list[Any]]
    first_line: int

    def _batches(self, wanted: Sequence[int], span: Span, numbered: bool) -> Iterator[PendingBatch]:
        yield PendingBatch(partial(self._load, wanted), 1.0)

    def _load(self, wanted: Sequence[int]) -> Batch:
        filled = [i for i, row in enumerate(self.cells) if any(str(cell).strip() for cell in row)]
        columns = {
            column: pa.array([_cell_text(self.cells[i][column]) for i in filled], pa.string())
            for column in wanted
        }
        return Batch(columns, np.array(filled, np.int64) + self.first_line)


def _cell_text(cell: Any) -> str:
    """A spreadsheet's cell as the text that a CSV file would hold."""
    if type(cell) is date:  # A time at exactly midnight comes back as a date.
        return f"{cell} 00:00"
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    # A duration under a day can be a time of day. A longer one cannot, and is left blank.
    return "" if isinstance(cell, timedelta) and cell.days else str(cell)


def open_workbook(path: Path, name: str, wanted: WantedColumns) -> list[Table]:
    """Open the sheets of a workbook as tables.

    Parameters
    ----------
    path, name
        The file, and what messages call it.
    wanted
        The position's columns, by which each sheet's header is recognised.

    Returns
    -------
    list of Table
        Every sheet that has positions, or else the likeliest one, for an error to describe. A
        hidden sheet is often a copy, so it is among them only if no visible sheet has positions.
    """
    from python_calamine import CalamineWorkbook, SheetVisibleEnum

    tables: dict[str, Table] = {}
    certainty = {}
    # Given a path, the library would go by its name, which may be wrong.
    with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
        hidden = {s.name for s in book.sheets_metadata if s.visible != SheetVisibleEnum.Visible}
        for title in book.sheet_names:
            sheet = book.get_sheet_by_name(title, load_merged_cells=False)
            cells = sheet.to_python(skip_empty_area=False)
            top = [[_cell_text(cell) for cell in row] for row in cells[:SAMPLE_ROWS]]
            names, first, certainty[title] = find_header(top, wanted)
            points = point_columns(names, top[first:])
            tables[title] = SheetTable(
                name, names, points, cells=cells[first:], first_line=first + 1
            )
    usable = [title for title in tables if certainty[title] == Certainty.HAS_POSITIONS]
    usable = usable or [max(tables, key=certainty.__getitem__)]
    chosen = [title for title in usable if title not in hidden] or usable
    unread = set(usable) - set(chosen)
    tables[chosen[0]].warnings += left_out_warning(f"the hidden sheets of {name}", unread)
    if len(chosen) > 1:
        for title in chosen:
            tables[title].name = f"{name} [{title}]"
    return [tables[title] for title in chosen]


@dataclass(kw_only=True)
class FrameTable(Table):
    """A DataFrame or GeoDataFrame. Each of its batches also carries its rows of the frame."""

    frame: pd.DataFrame

    def _batches(self, wanted: Sequence[int], span: Span, numbered: bool) -> Iterator[PendingBatch]:
        for piece in slices(len(self.frame), BATCH_ROWS):
            load = partial(self._load, self.frame.iloc[piece], wanted)
            yield PendingBatch(load, piece.stop / max(len(self.frame), 1))

    def _load(self, rows: pd.DataFrame, wanted: Sequence[int]) -> Batch:
        return Batch({column: _to_arrow(rows.iloc[:, column]) for column in wanted}, frame=rows)


def _to_arrow(series: pd.Series) -> pa.Array:
    """A DataFrame's column as an Arrow array, with geometry as well-known binary."""
    if series.dtype.name == "geometry":
        import shapely

        return pa.array(shapely.to_wkb(np.asarray(series.array)), pa.binary())
    return one_array(pa.array(objects_as_text(series), from_pandas=True))


def nested_as_objects(series: pd.Series) -> pd.Series:
    """A column of Arrow's lists or records as Python's, since pandas cannot save those types."""
    if isinstance(series.dtype, pd.ArrowDtype) and pa.types.is_nested(series.dtype.pyarrow_dtype):
        return pd.Series(pa.array(series).to_pylist(), series.index, object)
    return series


def objects_as_text(series: pd.Series) -> pd.Series:
    """A column of Python's objects, or of Arrow's lists or records, as text. Any other as it is."""
    series = nested_as_objects(series)
    # Objects may mix numbers, text, times and shapely points.
    return series.astype("str") if series.dtype == object else series


def open_frame(frame: pd.DataFrame) -> FrameTable:
    """Wrap a DataFrame or GeoDataFrame as a table, and find its columns of points."""
    names = [str(name).strip() for name in frame.columns]
    sample = [[str(cell) for cell in row] for row in frame[:SAMPLE_ROWS].itertuples(index=False)]
    table = FrameTable("DataFrame", names, point_columns(names, sample), frame=frame)
    table.rows = len(frame)
    shapes = [column for column, dtype in enumerate(frame.dtypes) if dtype.name == "geometry"]
    if shapes:
        table.points = sorted({*table.points, *shapes})
        active = getattr(frame, "active_geometry_name", None)
        table.geometry = names.index(active) if active in names else shapes[0]
        table.systems = {column: frame.iloc[:, column].array.crs for column in shapes}
    return table
