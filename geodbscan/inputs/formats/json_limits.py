"""Refuse JSON that is too large or too deep, before it is decoded."""

from typing import IO

import numpy as np

from geodbscan.errors import InputError

#: A document is decoded whole, and each value then takes about a hundred bytes.
MAX_BYTES, MAX_VALUES = 200_000_000, 10_000_000
#: A compressed document may unpack to this many times its size. Real trips unpack to about ten.
_MAX_UNPACKING = 50
#: A document up to this size is harmless, however well it was compressed.
_SMALL_BYTES = 20_000_000
#: Published trips nest under ten deep, and Python's own recursion gives out near a thousand.
MAX_DEPTH = 100
#: The most different fields in one list of records, and the most cells in the table made of it.
MAX_FIELDS, MAX_CELLS = 2000, 2 * MAX_VALUES

_JSON_LINES_ADVICE = (
    "Save it as JSON Lines, with one record on each line, or split it into several files."
)
_NOT_STRUCTURE = bytes(set(range(256)) - set(b'"[]{},'))
_PIECE_BYTES = 1 << 22


def read_document(start: bytes, stream: IO[bytes], file_bytes: int) -> bytes:
    """Read a whole JSON document.

    Parameters
    ----------
    start, stream
        The unpacked bytes that have been read already, and the rest.
    file_bytes
        The file's size on disk, where it may be compressed.

    Raises
    ------
    InputError
        As soon as the document is over a limit of size.
    """
    pieces = [start]
    size = len(start)
    while piece := stream.read(_PIECE_BYTES):
        pieces.append(piece)
        size += len(piece)
        if size > MAX_BYTES:
            raise _too_large(f"{MAX_BYTES // 1_000_000} MB")
        if size > max(_SMALL_BYTES, _MAX_UNPACKING * file_bytes):
            raise InputError(
                f"it unpacks to over {_MAX_UNPACKING} times its size, which is the limit for one "
                "JSON document. Unpack it first, or save it as JSON Lines."
            )
    return b"".join(pieces)


def _too_large(limit: str) -> InputError:
    """The fault of a document that is past a limit of size, such as "200 MB"."""
    return InputError(
        f"it is over the limit of {limit} for one JSON document. {_JSON_LINES_ADVICE}"
    )


def check_document(text: bytes) -> None:
    """Raise an InputError if a document nests too deep or holds too many values."""
    depth, values = _measure(text)
    if depth > MAX_DEPTH:
        raise InputError(
            f"it is nested over {MAX_DEPTH} levels deep, which is the limit for JSON. "
            "Save the trips as a plain list of records."
        )
    if values > MAX_VALUES:
        raise _too_large(f"{MAX_VALUES:,} values")


def is_too_deep(line: bytes) -> bool:
    """Whether one line of JSON Lines nests deeper than the limit."""
    return line.count(b"[") + line.count(b"{") > MAX_DEPTH and _measure(line)[0] > MAX_DEPTH


def _measure(text: bytes) -> tuple[int, int]:
    """How deep JSON nests and about how many values it has, from the marks outside its strings."""
    # With the escaped quotes gone, a mark is outside strings if an even number of quotes precede
    # it.
    text = text.replace(b"\\\\", b"").replace(b'\\"', b"")
    deepest = depth = values = quotes = 0
    for start in range(0, len(text), _PIECE_BYTES):
        piece = text[start : start + _PIECE_BYTES].translate(None, _NOT_STRUCTURE)
        marks = np.frombuffer(piece, np.uint8)
        marks = marks[(quotes + np.cumsum(marks == ord('"'))) % 2 == 0]
        opens = (marks == ord("[")) | (marks == ord("{"))
        closes = (marks == ord("]")) | (marks == ord("}"))

        deepest = max(deepest, depth + int((opens.cumsum() - closes.cumsum()).max(initial=0)))
        depth += int(opens.sum() - closes.sum())
        values += int(opens.sum() + (marks == ord(",")).sum())
        quotes += piece.count(b'"')
        if deepest > MAX_DEPTH or values > MAX_VALUES:
            break
    return deepest, values
