"""Copy the wanted cells out of plain lines of text, skipping the rest of each line unparsed."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from geodbscan._core.arrays import Ints
from geodbscan._core.compiled import inlined, kernel, wide

_QUOTE, _SPACE, _RETURN = b'" \r'


def scan_block(
    block: bytes, delimiter: str, width: int, wanted: Sequence[int]
) -> dict[int, pa.Array] | None:
    """Trimmed text by column, or None if a line has odd quotes or more cells than `width`."""
    data, columns = np.frombuffer(block, np.uint8), sorted(set(wanted))
    ends = np.append(np.flatnonzero(data == ord("\n")), len(data))
    text = np.empty((len(columns), len(data)), np.uint8)
    offsets = np.zeros((len(columns), len(ends) + 1), np.int32)
    rows = _scan(data, ends, ord(delimiter), width, np.array(columns), text, offsets)
    if rows < 0:
        return None
    return {
        column: pa.StringArray.from_buffers(
            rows, pa.py_buffer(offsets[i]), pa.py_buffer(text[i, : offsets[i, rows]].copy())
        )
        for i, column in enumerate(columns)
    }


@inlined
def _survey(line: Ints, mark: int) -> tuple[int, bool]:
    """A line's separators, and whether it has a quote or a return. Narrow sums vectorise best."""
    marks, special = np.int32(0), False
    for i in range(len(line)):
        marks = np.int32(marks + (line[i] == np.uint8(mark)))
        special |= (line[i] == np.uint8(_QUOTE)) | (line[i] == np.uint8(_RETURN))
    return wide(marks), special


@inlined
def _cell(line: Ints, at: int, mark: int) -> tuple[int, int, int]:
    """Where the text of the cell at `at` starts and stops, and where the next cell starts.

    That is -1 where a quote is left open or followed by more text.
    """
    while at < len(line) and line[at] == _SPACE:
        at += 1
    stop = at
    if at >= len(line) or line[at] != _QUOTE:
        while stop < len(line) and line[np.uint64(stop)] != mark:
            stop += 1
        return at, stop, stop + 1
    stop += 1
    while stop < len(line) and line[np.uint64(stop)] != _QUOTE:
        stop += 1
    closed = stop + 1 == len(line) or (stop + 1 < len(line) and line[stop + 1] == mark)
    return at + 1, stop, stop + 2 if closed else -1


@kernel
def _scan(
    data: Ints, ends: Ints, mark: int, width: int, columns: Ints, text: Ints, offsets: Ints
) -> int:
    rows = 0
    for number in range(len(ends)):
        begin, end = ends[number - 1] + 1 if number else 0, ends[number]
        while end > begin and (data[end - 1] == mark or data[end - 1] <= _SPACE):
            end -= 1
        line = data[begin:end]
        marks, special = _survey(line, mark)
        at = column = filled = 0
        if special:  # Only a walk through every cell can check this line.
            while 0 <= at < len(line):
                start, stop, at = _cell(line, at, mark)
                column, filled = column + 1, filled + stop - start
            if at < 0 or (line == _RETURN).any():
                return -1
            marks, at, column = column - 1, 0, 0
        if marks >= width:
            return -1
        if not (filled if special else len(line)):
            continue
        for slot in range(len(columns)):
            start = stop = 0
            while column <= columns[slot]:
                start, stop, at = _cell(line, at, mark)
                column += 1
            while stop > start and line[stop - 1] == _SPACE:
                stop -= 1
            first = offsets[slot, rows]
            source, target = line[start:stop], text[slot, first:]
            for i in range(len(source)):
                target[i] = source[i]
            offsets[slot, rows + 1] = first + stop - start
        rows += 1
    return rows
