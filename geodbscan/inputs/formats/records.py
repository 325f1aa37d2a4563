"""JSON records as a table of text: a list of them anywhere in a document, or one on each line.

JSON Lines is read block by block, like delimited text. Any other document is decoded whole and
searched for tables, and the one that has positions is taken. Every value becomes the text that a
CSV file would hold, so that the same code reads the cells of both.
"""

import json
import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import msgspec
import numpy as np
import pandas as pd
import pyarrow as pa

from geodbscan.errors import InputError
from geodbscan.inputs.columns import WantedColumns, listed, offers_position
from geodbscan.inputs.formats import json_limits
from geodbscan.inputs.formats.blocks import MAX_LINE_BYTES, Layout
from geodbscan.inputs.formats.text import TextFile, TextTable, first_lines
from geodbscan.inputs.table import (
    SAMPLE_ROWS,
    Batch,
    PendingBatch,
    Span,
    Table,
    one_array,
    point_columns,
)
from geodbscan.inputs.vocabulary import meaning

#: The keys under which portals give a column's name, the surest first.
_NAME_KEYS = ("fieldName", "name", "id")
#: The keys of a list of records. An empty list under another key, such as "tags", says nothing.
_RECORDS_KEY = re.compile(r"(?i)(.*\.)?(|trips|events|status_changes|data|records|results?|rows)")
#: How a GIS layer starts. Its own keys come before its first list of objects.
_LAYER_START = re.compile(rb'[^\[]*"(FeatureCollection|Topology|geometryType|features)"')


class _LayerKeys(msgspec.Struct):
    """The keys by which GeoJSON, TopoJSON and Esri's JSON make themselves known."""

    type: str | None = None
    geometry_type: str | None = msgspec.field(default=None, name="geometryType")


def _shape_as_text(item: dict[str, Any]) -> Any:
    """A GeoJSON shape as one cell, and a collection as its earliest. Other objects are unchanged.

    The Mobility Data Specification before 2.0 gives each trip's route as a collection of points,
    which have their times and need not be in order.
    """
    if isinstance(item.get("type"), str) and isinstance(item.get("coordinates"), list):
        return f'{{"type": "{item["type"]}", "coordinates": {_text(item["coordinates"])}}}'
    if item.get("type") == "FeatureCollection" and _all_are(dict, item.get("features")):
        features = [feature or {} for feature in item["features"]]
        return min(features, key=_timestamp).get("geometry")
    return item


def _timestamp(feature: dict[str, Any]) -> tuple[float, str]:
    """A key that orders features by their epoch or ISO times, with those that have none last."""
    properties = feature.get("properties")
    time = properties.get("timestamp") if isinstance(properties, dict) else None
    if not (time and isinstance(time, str)):
        return math.inf, ""
    try:
        return float(time), ""
    except ValueError:
        return 0, time


# Numbers stay as written, so that a long id keeps its digits and one column can mix them with text.
_decode = json.JSONDecoder(object_hook=_shape_as_text, parse_float=str, parse_int=str).decode


def _text(cell: Any) -> str:
    """A value as the text that a CSV file would hold."""
    if isinstance(cell, str):
        return cell
    if isinstance(cell, list):
        return f"[{', '.join(map(_text, cell))}]"
    return "" if pd.isna(cell) else json.dumps(cell, ensure_ascii=False)


def _all_are(kind: type, items: Any) -> bool:
    """Whether this is a list that has items of this kind, and no others but nulls."""
    return isinstance(items, list) and {type(item) for item in items} - {type(None)} == {kind}


def _as_frame(records: Sequence[Any], names: Sequence[str] | None = None) -> pd.DataFrame:
    """A row for each record, with the fields of these `names`, or else with all that any has."""
    rows = [_fields(record, "") if isinstance(record, dict) else {} for record in records]
    names = names or list(dict.fromkeys(name for row in rows for name in row))
    # Records that each have fields of their own make a table far larger than their text.
    if len(rows) * len(names) > json_limits.MAX_CELLS or len(names) > json_limits.MAX_FIELDS:
        raise InputError(
            f"its records have {len(names):,} different fields, which is too many for one table. "
            "Save the trips as a list of records with the same few fields."
        )
    return pd.DataFrame(rows, columns=names, dtype=object)


def _fields(record: dict[str, Any], prefix: str) -> dict[str, Any]:
    """A record's own fields, and then its nested ones under names such as start.lat."""
    if not prefix and dict not in map(type, record.values()):
        return record  # A copy would double the memory that a plain list takes.
    fields = {prefix + name: cell for name, cell in record.items() if not isinstance(cell, dict)}
    for name, cell in record.items():
        if isinstance(cell, dict):
            fields |= _fields(cell, f"{prefix}{name}.")
    return fields


def _column(cells: pd.Series) -> pa.Array:
    return pa.array([_text(cell).encode(errors="replace") for cell in cells.tolist()], pa.string())


def _names_and_points(frame: pd.DataFrame) -> tuple[list[str], list[int]]:
    """The columns' names, and the columns of whole points.

    Each column is judged by its first filled cells, since the first records may all lack a field.
    """
    names = [str(name) for name in frame.columns]
    points = []
    for column, (_, cells) in enumerate(frame.items()):
        sample = [[_text(cell)] for cell in cells.dropna()[:SAMPLE_ROWS]]
        if point_columns([names[column]], sample):
            points.append(column)
    return names, points


@dataclass(kw_only=True)
class LinesTable(TextTable):
    """JSON Lines. A line that is no record is a row with nothing in it."""

    def _load(self, block: bytes, line: int, layout: Layout, numbered: bool) -> Batch:
        names = {i: self.names[i] for i in layout.wanted}
        frame, numbers = _read_lines(block, list(names.values()))
        return Batch({i: _column(frame[name]) for i, name in names.items()}, line + numbers)


def _read_lines(block: bytes, names: Sequence[str] | None = None) -> tuple[pd.DataFrame, Any]:
    """The records of the lines that are not blank, and those lines' numbers from 0."""
    lines = {number: line for number, line in enumerate(block.splitlines()) if line.strip()}
    return _as_frame(list(map(_record, lines.values())), names), np.array(list(lines), np.int64)


def _record(line: bytes) -> Any:
    """The decoded value of one line, or None if it is broken or too deep."""
    if json_limits.is_too_deep(line):
        return None
    try:
        return _decode(line.decode(errors="replace").lstrip("\ufeff"))
    except ValueError:
        return None


@dataclass(kw_only=True)
class RecordsTable(Table):
    """The records of a JSON document, which can only be read whole."""

    cells: pa.Table

    def _batches(self, wanted: Sequence[int], span: Span, numbered: bool) -> Iterator[PendingBatch]:
        yield PendingBatch(
            partial(Batch, {i: one_array(self.cells.column(i)) for i in wanted}), 1.0
        )


def is_empty_list(table: Table) -> bool:
    """Whether a table is a JSON document with no records, and so with no columns either."""
    return isinstance(table, RecordsTable) and not table.rows


def open_json(file: TextFile, name: str, wanted: WantedColumns) -> Table | None:
    """Open a JSON document or a file of JSON Lines as a table.

    Parameters
    ----------
    file, name
        The file, and what messages call it.
    wanted
        The position's columns, by which the right list of records is recognised.

    Returns
    -------
    Table or None
        None if the file is a GIS layer, which GDAL should read.

    Raises
    ------
    InputError
        If the document is broken, is over a limit, or has several lists that could be meant.
    """
    with file.opened() as (stream, _):
        first = stream.readline(MAX_LINE_BYTES)
        rest = stream.read(MAX_LINE_BYTES)
        by_line = bool(rest.strip()) and isinstance(_record(first), dict)
        try:
            size = file.path.stat().st_size
            whole = first if by_line else json_limits.read_document(first + rest, stream, size)
        except InputError:
            if _LAYER_START.match(first + rest):  # GDAL reads a layer piece by piece.
                return None
            raise
    text = file.to_utf8(whole)
    if _is_layer(text):
        return None
    if by_line:
        sample, _ = _read_lines(first_lines(file))
        names, points = _names_and_points(sample)
        return LinesTable(name, names, points, file=file, delimiter="", lines_above=0)
    json_limits.check_document(text)
    try:
        frame = _choose_table(_decode(text.decode()), wanted)
    except json.JSONDecodeError as fault:
        raise InputError(f"it is not valid JSON ({fault}). Check that it is whole.") from None
    names, points = _names_and_points(frame)
    cells = pa.table([_column(cells) for _, cells in frame.items()], names)
    return RecordsTable(name, names, points, rows=len(frame), cells=cells)


def _is_layer(text: bytes) -> bool:
    try:
        top = msgspec.json.decode(text, type=_LayerKeys)
    except (msgspec.DecodeError, RecursionError):
        return False
    return top.type in ("FeatureCollection", "Feature", "Topology") or bool(top.geometry_type)


def _choose_table(document: Any, wanted: WantedColumns) -> pd.DataFrame:
    """The document's one table with positions, or else its longest, for an error to describe.

    A document whose list of records is empty gives a table with no rows.
    """
    tables = dict(_tables(document)) or {"": _as_frame([document])}
    fitting = [key for key in tables if offers_position(*_names_and_points(tables[key]), wanted)]
    fitting = [key for key in fitting if {"pickup", "count"} & set(meaning(key).kinds)] or fitting
    lists = _lists(document, "")
    if not fitting and any(not items and _RECORDS_KEY.fullmatch(key) for key, items in lists):
        return pd.DataFrame()
    if len(fitting) > 1:
        raise InputError(
            f"it has {len(fitting)} lists that could be meant ({listed(fitting)}). "
            "Save the right one as a file of its own."
        )
    return tables[fitting[0]] if fitting else max(tables.values(), key=len)


def _tables(document: Any) -> Iterator[tuple[str, pd.DataFrame]]:
    """Each table in a document, with the keys that lead to it, such as "result.records".

    It may be a list of records, a list of rows whose names are listed elsewhere, or whole columns.
    """
    lists = dict(_lists(document, ""))
    headers = list(filter(None, map(_header, lists.values())))
    for key, items in lists.items():
        if _all_are(dict, items):
            yield key, _as_frame(items)
        elif _all_are(list, items):
            widths = {len(row) for row in items if row}
            names = next((header for header in headers if widths == {len(header)}), None)
            if names:
                yield key, pd.DataFrame([row or [] for row in items], columns=names, dtype=object)
    columns = list(document.values()) if isinstance(document, dict) else []
    # pandas writes each column as an object whose keys are the rows' numbers.
    by_row = _all_are(dict, columns) and bool(columns[0]) and all(map(str.isdecimal, columns[0]))
    as_lists = _all_are(list, columns) and not any(_all_are(dict, cells) for cells in columns)
    if (by_row or as_lists) and len({len(cells or ()) for cells in columns}) == 1:
        yield "its columns", pd.DataFrame(document, dtype=object)


def _lists(item: Any, key: str) -> Iterator[tuple[str, list[Any]]]:
    """Each list that lies in no other list, with the keys that lead to it."""
    if isinstance(item, list):
        yield key, item
    elif isinstance(item, dict):
        for name, inner in item.items():
            yield from _lists(inner, f"{key}.{name}" if key else name)


def _header(items: list[Any]) -> list[str] | None:
    """The names of columns that a list gives, by themselves or in a description of each."""
    if _all_are(dict, items) and all(items):
        items = [next(filter(None, map(item.get, _NAME_KEYS)), None) for item in items]
    are_names = all(isinstance(item, str) and not item.isdecimal() for item in items)
    return items if are_names else None
