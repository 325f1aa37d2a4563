"""A file's first rows, for someone who must say which column is which."""

from pathlib import Path
from typing import Any, NamedTuple

import shapely

from geodbscan.inputs.columns import Column, WantedColumns, is_row_of_data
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
    table = open_tables(list_files(list_files(file).files[0]), WantedColumns(), encoding)[0]
    names = table.names[:_MOST_COLUMNS]
    with reading(table.name):
        first = next(table.batches(range(len(names))), None) if names else None
        cells = first.load().columns if first else {}
    has_header = not is_row_of_data(names)
    columns = []
    for index, name in enumerate(names):
        shown = [_text(cell) for cell in cells[index][:_ROWS].to_pylist()] if cells else []
        if not has_header:
            columns.append(PreviewColumn(f"column {index + 1}", index + 1, [_text(name), *shown]))
        elif name and names.count(name) == 1:
            columns.append(PreviewColumn(name, name, shown))
        else:
            columns.append(PreviewColumn(name or f"column {index + 1}", index + 1, shown))
    return Preview(table.name, columns)


def _text(cell: Any) -> str:
    if isinstance(cell, bytes):  # GIS files hold their shapes so.
        cell = shapely.from_wkb(cell, on_invalid="ignore")
    text = "" if cell is None else str(cell)
    return text if len(text) <= _MOST_LETTERS else text[: _MOST_LETTERS - 1] + "\u2026"
