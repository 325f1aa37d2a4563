"""A file's first rows, for someone who must say which column is which."""

from pathlib import Path
from typing import Any, NamedTuple

import shapely

from geodbscan.inputs.columns import Column, WantedColumns, is_coordinate, is_row_of_data
from geodbscan.inputs.sources import list_files, open_tables, reading

_ROWS, _MOST_COLUMNS, _MOST_LETTERS = 8, 100, 40


class PreviewColumn(NamedTuple):
    """A column's heading, what an option calls it, and its first cells as short text."""

    heading: str
    value: Column
    cells: list[str]


class Preview(NamedTuple):
    """The first columns of one table."""

    name: str
    columns: list[PreviewColumn]


def preview_of(file: Path, encoding: str | None) -> Preview:
    """Look at the first table of a file or a folder, whether or not its columns can be told.

    Raises
    ------
    InputError
        If it is no table at all.
    """
    listing = list_files(list_files(file).files[0])
    table = open_tables(listing, WantedColumns(), encoding)[0]
    has_header = not is_row_of_data(table.names)
    if not has_header:  # Given any two columns of numbers, the reader takes the first row as data.
        first, *others = (place for place, cell in enumerate(table.names, 1) if is_coordinate(cell))
        table = open_tables(listing, WantedColumns(first, [first, *others][-1]), encoding)[0]
    names = table.names[:_MOST_COLUMNS]
    with reading(table.name):
        batch = next(table.batches(range(len(names))), None) if names else None
        cells = batch.load().columns if batch else {}
    columns = []
    for index, name in enumerate(names):
        shown = [_text(cell) for cell in cells[index][:_ROWS].to_pylist()] if cells else []
        is_known_by_name = has_header and name and names.count(name) == 1
        heading = name or f"column {index + 1}"
        columns.append(PreviewColumn(heading, name if is_known_by_name else index + 1, shown))
    return Preview(table.name, columns)


def _text(cell: Any) -> str:
    if isinstance(cell, bytes):  # GIS files hold their shapes so.
        cell = shapely.from_wkb(cell, on_invalid="ignore")
    text = "" if cell is None else str(cell)
    return text if len(text) <= _MOST_LETTERS else text[: _MOST_LETTERS - 1] + "\u2026"
