"""Tables that come with types or a layout of their own: Parquet, GIS, Excel and DataFrames."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from geodbscan._core.workers import slices
from geodbscan.errors import InputError
from geodbscan.inputs.cells import is_text
from geodbscan.inputs.columns import Wanted, listed
from geodbscan.inputs.header import find_header
from geodbscan.inputs.table import (
    BATCH_ROWS,
    SAMPLE_ROWS,
    Batch,
    Pending,
    Span,
    Table,
    one_array,
    point_columns,
)
from geodbscan.inputs.vocabulary import meaning


def _from_arrow(batch: pa.RecordBatch, names: dict[int, str]) -> Batch:
    """Take columns by name from an Arrow batch, and key them by their position in the table."""
    return Batch({column: one_array(batch[name]) for column, name in names.items()})


@dataclass(kw_only=True)
class ParquetTable(Table):
    path: Path

    def batches(
        self, wanted: Sequence[int], span: Span = None, *, numbered: bool = False
    ) -> Iterator[Pending]:
        names = {column: self.names[column] for column in wanted}
        with pq.ParquetFile(self.path, pre_buffer=False, buffer_size=1 << 20) as file:
            start, stop = span or (0, file.metadata.num_rows)
            ends = np.cumsum(_group_rows(file))
            first = int(np.searchsorted(ends, start, "right"))
            row = int(ends[first - 1]) if first else 0
            groups = range(first, len(ends))
            for batch in file.iter_batches(BATCH_ROWS, groups, list(names.values())):
                inside = batch[max(start - row, 0) : stop - row]
                row += batch.num_rows
                if inside.num_rows:
                    yield Pending(partial(_from_arrow, inside, names), min(row / stop, 1))
                if row >= stop:
                    break

    def spans(self, rows: int) -> list[Span]:
        return [(piece.start, piece.stop) for piece in slices(self.rows or 0, rows)]


def _group_rows(file: pq.ParquetFile) -> list[int]:
    return [file.metadata.row_group(group).num_rows for group in range(file.num_row_groups)]


def open_parquet(path: Path, name: str) -> ParquetTable:
    """Read a Parquet file's columns, and its geometry and CRS if it is GeoParquet."""
    with pq.ParquetFile(path, pre_buffer=False, buffer_size=1 << 20) as file:
        schema = file.schema_arrow
        table = ParquetTable(name, schema.names, rows=file.metadata.num_rows, path=path)
        text = [field.name for field in schema if is_text(field)]
        if text and table.rows:
            sample = next(file.iter_batches(SAMPLE_ROWS, columns=text)).to_pylist()
            rows = [[row.get(column) for column in schema.names] for row in sample]
            table.points = point_columns(schema.names, rows)
    if geo := json.loads((schema.metadata or {}).get(b"geo", "null")):
        table.geometry = schema.names.index(geo["primary_column"])
        table.points.append(table.geometry)
        # In GeoParquet a missing "crs" means degrees, and a null one means unknown.
        crs = geo["columns"][geo["primary_column"]].get("crs", "OGC:CRS84")
        table.crs = json.dumps(crs) if isinstance(crs, dict) else crs
    return table


@dataclass(kw_only=True)
class LayerTable(Table):
    location: str
    layer: str

    def batches(
        self, wanted: Sequence[int], span: Span = None, *, numbered: bool = False
    ) -> Iterator[Pending]:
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
                fields[len(self.names) - 1] = about["geometry_name"] or "wkb_geometry"
            done = 0
            for batch in reader:
                done += batch.num_rows
                yield Pending(partial(_from_arrow, batch, fields), done / max(self.rows or 0, done))


def open_layer(location: str, name: str) -> LayerTable:
    """Open the one layer of a GIS file that can hold the pickups, preferring a layer of points."""
    import pyogrio

    layers = [(layer, shape) for layer, shape in pyogrio.list_layers(location) if shape]
    layers = [found for found in layers if "Point" in found[1]] or layers
    names = [str(layer) for layer, _ in layers]
    names = [layer for layer in names if "pickup" in meaning(layer).kinds] or names
    if len(names) != 1:
        raise InputError(
            f"it has {len(names)} layers that could be meant ({listed(names)}). "
            "Save the right one as a file of its own."
        )
    about = pyogrio.read_info(location, layer=names[0])
    columns = [*map(str, about["fields"]), "geometry"]
    last = len(columns) - 1
    rows = max(int(about["features"]), 0) or None
    return LayerTable(
        name, columns, [last], last, about["crs"], rows, location=location, layer=names[0]
    )


@dataclass(kw_only=True)
class SheetTable(Table):
    cells: list[list[Any]]
    first_line: int

    def batches(
        self, wanted: Sequence[int], span: Span = None, *, numbered: bool = False
    ) -> Iterator[Pending]:
        yield Pending(partial(self._load, wanted), 1.0)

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
    return "" if isinstance(cell, timedelta) and cell.days else str(cell)


def open_workbook(path: Path, name: str, wanted: Wanted) -> list[Table]:
    """Every sheet that has positions, or else the likeliest one, for its error message."""
    from python_calamine import CalamineWorkbook

    sheets = []
    with CalamineWorkbook.from_path(path) as book:
        for title in book.sheet_names:
            cells = book.get_sheet_by_name(title, load_merged_cells=False).to_python(
                skip_empty_area=False
            )
            top = [[_cell_text(cell) for cell in row] for row in cells[:SAMPLE_ROWS]]
            names, first, certainty = find_header(top, wanted)
            points = point_columns(names, top[first:])
            table = SheetTable(name, names, points, cells=cells[first:], first_line=first + 1)
            sheets.append((certainty, title, table))
    found = [sheet for sheet in sheets if sheet[0] == 2] or [max(sheets, key=lambda s: s[0])]
    if len(found) > 1:
        for _, title, table in found:
            table.name = f"{name} [{title}]"
    return [table for _, _, table in found]


@dataclass(kw_only=True)
class FrameTable(Table):
    frame: pd.DataFrame

    def batches(
        self, wanted: Sequence[int], span: Span = None, *, numbered: bool = False
    ) -> Iterator[Pending]:
        for piece in slices(len(self.frame), BATCH_ROWS):
            load = partial(self._load, self.frame.iloc[piece], wanted)
            yield Pending(load, piece.stop / max(len(self.frame), 1))

    def _load(self, rows: pd.DataFrame, wanted: Sequence[int]) -> Batch:
        return Batch({column: _to_arrow(rows.iloc[:, column]) for column in wanted}, frame=rows)


def _to_arrow(series: pd.Series) -> pa.Array:
    """A DataFrame's column as an Arrow array, with geometry as well-known binary."""
    if series.dtype.name == "geometry":
        import shapely

        return pa.array(shapely.to_wkb(np.asarray(series.array)), pa.binary())
    if series.dtype == object:  # It may mix numbers, text, times and shapely points.
        series = series.astype("str")
    return one_array(pa.array(series, from_pandas=True))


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
        table.crs = frame.iloc[:, table.geometry].array.crs
    return table
