"""Split one block of delimited text into columns, without losing or shifting a row."""

import csv
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from geodbscan.errors import InputError
from geodbscan.inputs.scan import scan_block
from geodbscan.inputs.table import Batch
from geodbscan.inputs.vocabulary import plain

MAX_LINE_BYTES = 1 << 20
#: The most lines that one quoted cell may run over.
MAX_CELL_LINES = 200
_NUMBER = re.compile(r"\s*[-+]?[\d.,]+\s*")
_WHOLE = re.compile(r"\s*[-+]?\d+\s*")

csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_BYTES))


@dataclass(frozen=True)
class Layout:
    delimiter: str
    names: Sequence[str]
    wanted: Sequence[int]  # the position's columns come first


def count_byte(data: bytes, byte: bytes) -> int:
    """Several times faster than bytes.count, and other threads run meanwhile."""
    return int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord(byte)))


def split_block(block: bytes, first_line: int, layout: Layout, numbered: bool) -> Batch:
    """`block` is whole lines of UTF-8."""
    return (None if numbered else _split_regular(block, layout)) or _split_any(
        block.decode(), first_line, layout
    )


def _split_regular(block: bytes, layout: Layout) -> Batch | None:
    """The fast way, for a block with nothing in it that needs judgement."""
    if layout.delimiter == " ":
        return None
    cells = scan_block(block, layout.delimiter, len(layout.names), layout.wanted)
    if cells is None:
        return None
    position = cells[layout.wanted[0]]
    words = pc.unique(position.filter(pc.greater(position, ":")))
    words = words.filter(pc.invert(pc.match_substring_regex(words, r"\d[.,]\d")))
    repeats_header = set(map(plain, words.to_pylist())) & set(map(plain, layout.names)) - {""}
    return None if repeats_header else Batch(cells)


def records(lines: list[str], delimiter: str, width: int) -> Iterator[tuple[int, list[str]]]:
    """Each record's first line, from 0, and its cells. A stray quote never swallows a row."""
    number = 0
    while number < len(lines):
        line, used = lines[number], 1
        if '"' not in line and delimiter != " ":
            cells = line.split(delimiter)
        else:
            cells, used = _quoted_record(lines, number, delimiter, width)
        yield number, cells
        number += used


def _quoted_record(
    lines: list[str], number: int, delimiter: str, width: int
) -> tuple[list[str], int]:
    ahead = (lines[i] + "\n" for i in range(number, min(number + MAX_CELL_LINES, len(lines))))
    reader = csv.reader(ahead, delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        cells = next(reader)
        whole_rows = sum(
            line.count(delimiter) >= width - 1 for line in lines[number : number + reader.line_num]
        )
        if reader.line_num == 1 or whole_rows < 2:
            return cells, reader.line_num
    except csv.Error:
        pass
    line = lines[number]
    cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
    if line.count('"') % 2 and len(cells) < width:
        cells = [cell.strip('"') for cell in line.split(delimiter)]
    return cells, 1


def _text_lines(text: str) -> list[str]:
    return re.split("\r*\n|\r", text) if "\r" in text else text.split("\n")


def _split_any(text: str, first_line: int, layout: Layout) -> Batch:
    width = len(layout.names)
    found = [
        (first_line + number, cells)
        for number, cells in records(_text_lines(text), layout.delimiter, width)
        if "".join(cells).strip() and not _is_header(cells, first_line + number, layout)
    ]
    regular = next((cells for _, cells in found if not "".join(cells[width:]).strip()), [])
    overfull = 0
    for line, cells in found:
        if len(cells) > width and "".join(cells[width:]).strip():
            overfull += 1
            if _is_shifted(cells, regular, line, layout):
                cells.clear()
    columns = {
        column: pa.array(
            [row[column].strip(" ") if column < len(row) else "" for _, row in found], pa.string()
        )
        for column in layout.wanted
    }
    return Batch(columns, np.array([line for line, _ in found], np.int64), overfull)


def _is_header(cells: list[str], line: int, layout: Layout) -> bool:
    """Files that were joined end to end repeat their header."""
    column = layout.wanted[0]
    if column >= len(cells) or cells[column][-1:].isdigit() or not cells[column]:
        return False
    names, own = [plain(cell) for cell in cells], [plain(name) for name in layout.names]
    if own[column] not in names:
        return False
    if any(names[i : i + 1] != own[i : i + 1] for i in layout.wanted):
        raise InputError(
            f"line {line} is a second header, with the columns in another order. "
            "Save each part as a file of its own and pass them all."
        )
    return True


def _is_shifted(cells: list[str], regular: list[str], line: int, layout: Layout) -> bool:
    """Whether an extra separator has pushed other cells into the wanted columns."""
    position = [cells[column] for column in layout.wanted[:2]]
    if any(_WHOLE.fullmatch(cell) and int(cell[:20]) for cell in position):
        raise InputError(
            f"line {line} has more cells than the header, and {' and '.join(position)} as its "
            "position. Decimal commas need quotes or another separator, and every column needs "
            "a name. Save the file again that way."
        )
    return any(
        _NUMBER.fullmatch(usual) and cell.strip() and not _NUMBER.fullmatch(cell)
        for cell, usual in zip(cells[: max(layout.wanted[:2]) + 1], regular, strict=False)
    )
