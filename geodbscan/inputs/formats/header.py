"""Find the header among a table's first rows, which may start with titles.

A row may be the header if it names a position and holds no data. The header is the first such row
with coordinates in those columns before the next such row.
"""

import re
from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

from geodbscan.errors import InputError
from geodbscan.inputs.cells import looks_like_point
from geodbscan.inputs.columns import WantedColumns, find_position
from geodbscan.inputs.table import point_columns

_DECIMAL = re.compile(r"[-(]?\d+[.,]\d[-\d.,; )]*")
_COORDINATE = re.compile(r"\W*(?:[NSEW]\W*)?\d[\d\W]*(?:[eE][-+]?\d+)?[NSEW]?\W*")
#: No coordinate is longer, and the pattern would be slow on a long cell.
_COORDINATE_CHARS = 40


class Certainty(IntEnum):
    """How sure it is that a row is the header."""

    WIDEST_ROW = 0  # No row names a position.
    NAMES_POSITION = 1  # It names a position, but no coordinates follow.
    HAS_POSITIONS = 2  # Coordinates follow in the columns that it names.


class Header(NamedTuple):
    """A table's column names, the first row of its data from 0, and how sure that is."""

    names: list[str]
    first_row: int
    certainty: Certainty


def find_header(rows: Sequence[Sequence[str]], wanted: WantedColumns) -> Header:
    """Choose the header among a table's first rows.

    Parameters
    ----------
    rows
        Their cells as text. The rows may differ in length.
    wanted
        The position's columns, if the user named any.

    Returns
    -------
    Header
        If no row names a position this is the widest, so that an error can list its columns.
    """
    rows = [[cell.strip() for cell in row] for row in rows]
    if not rows:
        return Header([], 0, Certainty.WIDEST_ROW)
    if wanted.by_number:
        header = _by_number(rows, wanted.by_number)
        if header is not None:
            return header
    candidates = [number for number, row in enumerate(rows) if _may_be_header(row, wanted)]
    # A column of whole points may have any name, so the row above the first point may be the
    # header.
    first = next((number for number, row in enumerate(rows) if point_columns(row, [row])), 0)
    if not candidates and first and not _has_data(rows[first - 1]):
        candidates = [first - 1]
    # A title can read like a header, so the one nearest above the data wins.
    for number, stop in zip(candidates, [*candidates[1:], len(rows)], strict=False):
        if _has_positions(rows[number], rows[number + 1 : stop], wanted):
            return Header(list(rows[number]), number + 1, Certainty.HAS_POSITIONS)
    # A row without data counts one cell more, because a header may leave its first column unnamed
    # and must still beat the rows under it.
    widths = [sum(map(bool, row)) + int(not _has_data(row)) for row in rows]
    number = max(candidates or range(len(rows)), key=widths.__getitem__)
    certainty = Certainty.NAMES_POSITION if candidates else Certainty.WIDEST_ROW
    return Header(list(rows[number]), number + 1, certainty)


def _may_be_header(row: Sequence[str], wanted: WantedColumns) -> bool:
    """Whether a row names a position and holds no data. Data can say POINT or Hunts Point too."""
    return not _has_data(row) and wanted.is_header(row)


def _has_data(row: Sequence[str]) -> bool:
    return any(_DECIMAL.fullmatch(cell) or looks_like_point(cell, "") for cell in row)


def _has_positions(
    names: Sequence[str], below: Sequence[Sequence[str]], wanted: WantedColumns
) -> bool:
    """Whether these names give position columns that hold coordinates in a row `below`."""
    points = point_columns(names, below)
    try:
        position = find_position(names, points, None, wanted, "")
    except InputError:
        return False
    return position.lat in points or any(_holds_numbers(row, position) for row in below)


def _holds_numbers(row: Sequence[str], columns: Sequence[int]) -> bool:
    """Whether the row has something like a coordinate in each of these columns."""
    return all(
        0 <= i < len(row) and _COORDINATE.fullmatch(row[i][:_COORDINATE_CHARS]) for i in columns
    )


def _by_number(rows: Sequence[Sequence[str]], columns: tuple[int, int]) -> Header | None:
    """The header for columns that were given by position, or None if they never hold numbers.

    It is a row of words above the first numbers. A file without one gets "column 1" and so on.
    """
    first = next((i for i, row in enumerate(rows) if _holds_numbers(row, columns)), None)
    if first is None:
        return None
    for number in range(first):
        row = rows[number]
        if len(row) > max(columns) and not any(cell[:1].isdigit() for cell in row):
            lat, lon = (row[column] for column in columns)
            if lat != lon and any(map(str.isalpha, lat)) and any(map(str.isalpha, lon)):
                return Header(list(row), number + 1, Certainty.HAS_POSITIONS)
    start = next(i for i, row in enumerate(rows) if sum(map(bool, row)) > 1)
    names = [f"column {i + 1}" for i in range(max(map(len, rows)))]
    return Header(names, start, Certainty.HAS_POSITIONS)
