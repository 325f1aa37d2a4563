"""Lay out a summary and some tables as an Excel workbook, in which text is only ever text."""

import io
import math
import textwrap
from collections.abc import Mapping, Sequence
from datetime import datetime
from numbers import Real
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from geodbscan.report.workbook.columns import GENERAL, Column

#: In place of the time of writing, so that one plan always gives the same bytes.
_FIXED_DATE = datetime(2000, 1, 1)
#: The format that keeps a cell text even when someone types in it.
_TEXT = "@"
#: Widths, in characters. Longer text wraps.
_NUMBER_WIDTH, _WIDEST, _LABEL_WIDTH, _VALUE_WIDTH = 10, 50, 34, 90
#: Room for capitals, which are wider than the digits that widths count, and for a filter's button.
_MARGIN = 3
_HEADING_LINES, _MOST_LINES, _LINE_POINTS, _A4 = 3, 10, 15, 9
_HEADING = {"bold": True, "bg_color": "#E8EDF2", "bottom": 1, "text_wrap": True, "valign": "top"}
#: Text is indented, or it would touch a number in the column before it.
_LEFT, _RIGHT = {"align": "left", "indent": 1}, {"align": "right"}


class Line(NamedTuple):
    """A row of the summary: what it is, its text or number, and a number's format."""

    label: str
    value: str | float | None
    number_format: str = GENERAL


class Sheet(NamedTuple):
    """A table with a `Column` for each of its own. So many columns stay in view on scrolling."""

    title: str
    columns: list[Column]
    table: pd.DataFrame
    frozen_columns: int


def write_workbook(summary: Sequence[Line], sheets: Sequence[Sheet], path: Path) -> None:
    """Write a workbook with the summary as its first sheet. Raises OSError if that fails."""
    import xlsxwriter

    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"in_memory": True}) as book:
        book.set_properties({"title": "Taxi station plan", "created": _FIXED_DATE})
        _add_summary(book, summary)
        for sheet in sheets:
            _add_table(book, sheet)
    path.write_bytes(file.getvalue())


def _new_page(book: Any, title: str, frozen_columns: int) -> Any:
    """A worksheet whose headings stay in view, on the screen and on every printed page."""
    page = book.add_worksheet(title)
    page.freeze_panes(1, frozen_columns)
    page.repeat_rows(0)
    page.set_landscape()
    page.set_paper(_A4)
    page.set_footer("&L&A&R&P")  # The sheet's name, and the page's number.
    page.ignore_errors({"number_stored_as_text": "A1:XFD1048576"})
    return page


def _add_summary(book: Any, lines: Sequence[Line]) -> None:
    page = _new_page(book, "Summary", 0)
    page.fit_to_pages(1, 0)
    page.set_column(0, 0, _LABEL_WIDTH)
    page.set_column(1, 1, _VALUE_WIDTH)
    page.write_row(0, 0, ["Item", "Value"], book.add_format(_HEADING | _LEFT))
    text = _cell_style(book, _TEXT, _LEFT)
    for row, line in enumerate(lines, 1):
        value = _cell(line.value)
        style = text if isinstance(value, str) else _cell_style(book, line.number_format, _LEFT)
        _write(page, row, 0, line.label, text)
        _write(page, row, 1, value, style)
        page.set_row(row, _line_count(value, _VALUE_WIDTH) * _LINE_POINTS)


def _add_table(book: Any, sheet: Sheet) -> None:
    page = _new_page(book, sheet.title, sheet.frozen_columns)
    page.repeat_columns(0, sheet.frozen_columns - 1)
    page.autofilter(0, 0, len(sheet.table), len(sheet.columns) - 1)
    text = _cell_style(book, _TEXT, _LEFT)
    line_counts = [1] * len(sheet.table)
    # The last line is left for the filters' buttons, which would hide the words.
    page.set_row(0, (_HEADING_LINES + 1) * _LINE_POINTS)
    for place, column in enumerate(sheet.columns):
        cells = [_cell(value) for value in sheet.table.iloc[:, place].tolist()]
        number = _cell_style(book, column.number_format, _RIGHT)
        has_text = any(isinstance(cell, str) for cell in cells)
        heading = book.add_format(_HEADING | (_LEFT if has_text else _RIGHT))
        width = _width(column.heading, cells)
        page.set_column(place, place, width)
        _write(page, 0, place, _cell(column.heading), heading)
        for row, cell in enumerate(cells, 1):
            _write(page, row, place, cell, text if isinstance(cell, str) else number)
            line_counts[row - 1] = max(line_counts[row - 1], _line_count(cell, width))
    # LibreOffice does not always make a row higher for text that wraps.
    for row, count in enumerate(line_counts, 1):
        page.set_row(row, count * _LINE_POINTS)


def _line_count(cell: str | float | None, width: int) -> int:
    """How many lines to give a cell in a column of this width."""
    if not isinstance(cell, str) or len(cell) <= width - _MARGIN:
        return 1
    return max(1, len(textwrap.wrap(cell, width - _MARGIN, max_lines=_MOST_LINES)))


def _cell_style(book: Any, number_format: str, alignment: Mapping[str, object]) -> Any:
    style = {"num_format": number_format, "valign": "top", "text_wrap": number_format == _TEXT}
    return book.add_format({**style, **alignment})


def _width(heading: str, cells: list[str | float | None]) -> int:
    """The width in characters at which a column's cells fit on a line, and its heading on a few."""
    lengths = [len(c) if isinstance(c, str) else len(f"{c:,.0f}") for c in cells if c is not None]
    width = min(max([_NUMBER_WIDTH, *lengths, *map(len, heading.split())]), _WIDEST)
    while width < _WIDEST and len(textwrap.wrap(heading, width)) > _HEADING_LINES:
        width += 1
    return width + _MARGIN


def _cell(value: Any) -> str | float | None:
    """A value as a number, as text, or as None for a blank. Text never becomes anything else."""
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if pd.isna(value) is True:
        return None
    # A spreadsheet keeps 15 digits, so a longer whole number, such as an id, is written as text.
    if isinstance(value, Real) and math.fabs(value) < 1e15:
        return float(value)
    return str(value).encode(errors="replace").decode() or None


def _write(page: Any, row: int, column: int, cell: str | float | None, style: Any) -> None:
    """Write one cell. XlsxWriter's own `write` would make formulas and links of some text."""
    if cell is None:
        return
    if not isinstance(cell, str):
        page.write_number(row, column, cell, style)
    elif cell.startswith("<r>") and cell.endswith("</r>"):
        # XlsxWriter takes such text for its own XML, and escapes it only if it comes in pieces.
        page.write_rich_string(row, column, cell[0], cell[1], cell[2:], style)
    else:
        page.write_string(row, column, cell, style)
