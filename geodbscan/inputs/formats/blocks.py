"""Split one block of delimited text into columns, without losing or shifting a row.

There are two ways, which give the same cells. pyarrow is about ten times as fast, but is trusted
only with a regular block: rows of one width, quotes that close on their own line, and no blank row
or repeated header. If it declines, short rows are padded and it is tried again. Any other block is
split line by line in Python.
"""

import csv
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from geodbscan.errors import InputError
from geodbscan.inputs.table import Batch
from geodbscan.inputs.vocabulary import plain

#: Far longer than a row of trips, yet a file with no line ends is refused before it fills memory.
MAX_LINE_BYTES = 1 << 20
#: The most lines that one quoted cell may run over. It bounds the search for a stray quote's end.
MAX_CELL_LINES = 200
_NUMBER = re.compile(r"\s*[-+]?[\d.,]+\s*")
_WHOLE = re.compile(r"\s*[-+]?\d+\s*")

csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_BYTES))


@dataclass(frozen=True)
class Layout:
    """How a file's lines are split, and which columns to take from them.

    Attributes
    ----------
    delimiter, names
        The separator, and the header's names.
    wanted
        The columns to take, from 0, with those of the position first.
    """

    delimiter: str
    names: Sequence[str]
    wanted: Sequence[int]


def count_byte(data: bytes, byte: bytes) -> int:
    """Count a byte as `bytes.count` does, but faster, and while other threads run."""
    return int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord(byte)))


def split_block(block: bytes, first_line: int, layout: Layout, numbered: bool) -> Batch:
    """Split a block into the wanted columns, as trimmed text.

    Parameters
    ----------
    block, first_line
        Whole records in UTF-8, and the number in the file of their first line.
    layout
        The separator and the columns.
    numbered
        Whether each row's line is needed, which only the slower way can give.

    Returns
    -------
    Batch
        Without blank rows and repeated headers. A row whose cells have shifted is left empty.

    Raises
    ------
    InputError
        If a second header has another order, or decimal commas seem to have split a position.
    """
    if not numbered:
        columns = _split_regular(block, layout) or _split_regular(_padded(block, layout), layout)
        if columns:
            return Batch(columns)
    return _split_by_line(block.decode(), first_line, layout)


def _padded(block: bytes, layout: Layout) -> bytes:
    """Give short rows their missing empty cells, which spreadsheets often leave out."""
    mark = layout.delimiter.encode()
    marks_per_row = len(layout.names) - 1
    lines = block.splitlines()
    if marks_per_row * len(lines) > len(
        block
    ):  # Under a very wide header, padding could fill memory.
        return block
    return b"\n".join(line + mark * (marks_per_row - line.count(mark)) for line in lines if line)


def _split_regular(block: bytes, layout: Layout) -> dict[int, pa.Array] | None:
    """The wanted columns as pyarrow reads them, or None if some line needs a closer look."""
    first_row = re.search(rb"[^\r\n]+", block)
    if layout.delimiter == " " or not first_row or _has_doubtful_quotes(block, layout.delimiter):
        return None
    # Some exports end every row with more separators than the header has, or with fewer.
    _, first_cells = next(records([first_row[0].decode()], layout.delimiter, 0))
    names = [str(column) for column in range(len(first_cells))]
    surplus = names[len(layout.names) :]
    needed = list({*map(str, layout.wanted), *surplus})
    try:
        table = pyarrow.csv.read_csv(
            pa.py_buffer(block),
            pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=len(block)),
            pyarrow.csv.ParseOptions(delimiter=layout.delimiter),
            pyarrow.csv.ConvertOptions(
                include_columns=needed, column_types=dict.fromkeys(needed, pa.string())
            ),
        )
    except (pa.ArrowInvalid, pa.ArrowKeyError):  # The rows differ in width, or lack a column.
        return None
    columns = {int(name): pc.ascii_trim(table[name].combine_chunks(), " ") for name in needed}
    for name in surplus:
        cells = columns.pop(int(name))
        if pc.any(pc.not_equal(cells, "")).as_py():
            return None
    position = columns[layout.wanted[0]]
    if _has_blank_row(block, layout.delimiter, position):
        return None
    return None if _may_repeat_header(position, layout.names) else columns


def _has_doubtful_quotes(block: bytes, delimiter: str) -> bool:
    """Whether a quote follows a space, or fails to close at its cell's end on the same line."""
    quoted = r'"([^"\r\n]|"")*"'
    unquoted = rf' *([^ "{delimiter}\r\n][^{delimiter}\r\n]*)?'
    every_cell = rf"^(({quoted}|{unquoted})([{delimiter}\r\n]|$))*$"
    return b'"' in block and not _search(block, every_cell)


def _has_blank_row(block: bytes, delimiter: str, position: pa.Array) -> bool:
    """Whether a line holds only empty cells, which pyarrow takes for a row with no `position`."""
    has_gaps = pc.any(pc.equal(pc.utf8_trim_whitespace(position), "")).as_py()
    return has_gaps and _search(block, rf'(^|[\r\n])[{delimiter}" \t]+([\r\n]|$)')


def _search(block: bytes, pattern: str) -> bool:
    """Whether the pattern occurs in the block. Unlike `re`, pyarrow lets other threads run."""
    return bool(pc.match_substring_regex(pa.scalar(block), pattern).as_py())


def _may_repeat_header(position: pa.Array, names: Sequence[str]) -> bool:
    """Whether a cell in a column of positions holds one of the header's names."""
    words = pc.unique(position.filter(pc.greater(position, ":")))  # Numbers sort before ":".
    words = words.filter(pc.invert(pc.match_substring_regex(words, r"\d[.,]\d")))
    return bool(set(map(plain, words.to_pylist())) & set(map(plain, names)) - {""})


def records(lines: list[str], delimiter: str, width: int) -> Iterator[tuple[int, list[str]]]:
    """Split lines into records.

    Parameters
    ----------
    lines, delimiter
        Lines without their ends, and the separator.
    width
        The cells in a whole row. A quoted cell may run over several lines unless two of them have
        this many, so a stray quote never swallows a row.

    Yields
    ------
    line, cells
        Each record's first line, as an index into `lines`, and its cells.
    """
    number = 0
    while number < len(lines):
        line = lines[number]
        if '"' not in line and delimiter != " ":
            cells = line.split(delimiter)
            used = 1
        else:
            cells, used = _quoted_record(lines, number, delimiter, width)
        yield number, cells
        number += used


def _quoted_record(
    lines: list[str], number: int, delimiter: str, width: int
) -> tuple[list[str], int]:
    """The cells of the record that starts at line `number`, and how many lines it takes up."""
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
    # The quote is a stray one, so the line is read by itself.
    line = lines[number]
    cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
    if line.count('"') % 2 and len(cells) < width:
        cells = [cell.strip('"') for cell in line.split(delimiter)]
    return cells, 1


def _text_lines(text: str) -> list[str]:
    return re.split("\r*\n|\r", text) if "\r" in text else text.split("\n")


def _split_by_line(text: str, first_line: int, layout: Layout) -> Batch:
    """Split any block, leaving out blank rows and repeated headers, and blanking shifted rows."""
    width = len(layout.names)
    rows = [
        (first_line + number, cells)
        for number, cells in records(_text_lines(text), layout.delimiter, width)
        if "".join(cells).strip() and not _is_header(cells, first_line + number, layout)
    ]
    regular = next((cells for _, cells in rows if not "".join(cells[width:]).strip()), [])
    overfull = 0
    for line, cells in rows:
        if len(cells) > width and "".join(cells[width:]).strip():
            overfull += 1
            if _is_shifted(cells, regular, line, layout):
                cells.clear()
    columns = {
        column: pa.array(
            [row[column].strip(" ") if column < len(row) else "" for _, row in rows], pa.string()
        )
        for column in layout.wanted
    }
    return Batch(columns, np.array([line for line, _ in rows], np.int64), overfull)


def _is_header(cells: list[str], line: int, layout: Layout) -> bool:
    """Whether a row repeats the header, as in files joined end to end. Another order is refused."""
    column = layout.wanted[0]
    if column >= len(cells) or cells[column][-1:].isdigit() or not cells[column]:
        return False
    names = [plain(cell) for cell in cells]
    header = [plain(name) for name in layout.names]
    if header[column] not in names:
        return False
    if any(names[i : i + 1] != header[i : i + 1] for i in layout.wanted):
        raise InputError(
            f"line {line} is a second header, with the columns in another order. "
            "Save each part as a file of its own and pass them all."
        )
    return True


def _is_shifted(cells: list[str], regular: list[str], line: int, layout: Layout) -> bool:
    """Whether an extra separator has pushed other cells into the position's columns.

    `regular` is a row of the right width to compare with. Raises an InputError where the cause
    seems to be unquoted decimal commas.
    """
    position = [cells[column] for column in layout.wanted[:2]]
    # An unquoted 48,86 splits into two whole numbers. A 0 is only the mark of a missing position.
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
