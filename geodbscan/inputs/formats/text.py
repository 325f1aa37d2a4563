"""Delimited text, read as blocks of whole records.

One thread unpacks the file, cuts it into blocks of about 2 MB that end outside any quoted cell, and
turns each into UTF-8. Any thread can then split a block into columns (see `blocks`).
"""

import bz2
import csv
import io
import lzma
import os
import sys
import zipfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import IO, Any

import charset_normalizer
import pyarrow as pa
from zlib_ng import gzip_ng

from geodbscan.errors import InputError, Notice, notice
from geodbscan.inputs.columns import WantedColumns
from geodbscan.inputs.formats.blocks import (
    MAX_CELL_LINES,
    MAX_LINE_BYTES,
    Layout,
    count_byte,
    records,
    split_block,
)
from geodbscan.inputs.formats.header import Certainty, find_header
from geodbscan.inputs.table import SAMPLE_ROWS, Batch, PendingBatch, Span, Table, point_columns

#: How to unpack a file, by its first three bytes.
_COMPRESSED: dict[bytes, Callable[..., Any]] = {
    b"\x1f\x8b\x08": gzip_ng.open,  # Three times as fast as Python's own.
    b"BZh": bz2.open,
    b"\xfd7z": lzma.open,
}
#: Large enough to spread the cost of each call, and small enough for each thread to hold a few.
_BLOCK_BYTES = 2 << 20
#: This much of a file's start shows what kind of file it is.
START_BYTES = 4096
#: `csv.Sniffer` is slow on long text, so it sees only the start of the first lines.
_SNIFFED_LINES, _SNIFFED_CHARS = 20, 500
_DELIMITERS = ",;\t| "
# Given every encoding to choose from, charset-normalizer misreads short Western text.
_WESTERN = "cp1252"
_UTF_16 = ("utf_16", "utf_16_le", "utf_16_be")


def _find_encoding(sample: bytes, allowed: Sequence[str]) -> str:
    """The one of the `allowed` encodings that the sample is written in."""
    # A table of numbers looks little like language, so no reading is dropped for being messy.
    matches = charset_normalizer.from_bytes(sample, cp_isolation=list(allowed), threshold=10.0)
    if not matches:
        raise InputError(
            "it is not text in the encoding that was expected. Name the right one, as in "
            "--encoding gbk, or save it as CSV UTF-8."
        )
    # Text is hardly ever valid UTF-8 by chance, so that wins even if the library ranks it second.
    return max(matches, key=lambda match: match.encoding == "utf_8").encoding


@dataclass
class TextFile:
    """A text file, which may be compressed or lie in a zip archive.

    Attributes
    ----------
    path, member
        The file on disk, and the name inside it if that is a zip archive.
    named_encoding
        The user's --encoding, for files that are not Unicode.
    encoding
        The encoding in use, found from the first bytes that are not ASCII. It is None until reading
        reaches them, because looking ahead would mean reading most files twice.
    """

    path: Path
    member: str | None = None
    named_encoding: str | None = None
    encoding: str | None = None

    @contextmanager
    def unpacked(self) -> Iterator[tuple[IO[bytes], Callable[[], float]]]:
        """The unpacked bytes, and a function for the share of the file that has been read."""
        with ExitStack() as stack:
            raw: IO[bytes] = stack.enter_context(self.path.open("rb"))
            size = os.fstat(raw.fileno()).st_size
            if self.member:
                archive = zipfile.ZipFile(raw)
                raw = stack.enter_context(archive.open(self.member))
                size = archive.getinfo(self.member).file_size
            decompress = _COMPRESSED.get(raw.read(3))
            raw.seek(0)
            stream = stack.enter_context(decompress(raw)) if decompress else raw
            yield stream, lambda: 1.0 if raw.closed else raw.tell() / max(size, 1)

    @contextmanager
    def opened(self) -> Iterator[tuple[IO[bytes], Callable[[], float]]]:
        """Like `unpacked`, but with UTF-16 turned into UTF-8, whose line ends are single bytes."""
        with self.unpacked() as (stream, share_done):
            start = stream.read(START_BYTES)
            stream.seek(0)
            # In UTF-16 every other byte of a digit is zero, and a table is largely digits.
            if not self.encoding and start.count(0) > len(start) // 4:
                self.encoding = _find_encoding(start, _UTF_16)
            if self.encoding in _UTF_16:
                utf8 = pa.transcoding_input_stream(
                    pa.PythonFile(stream, "r"), self.encoding, "utf8"
                )
                stream = io.BufferedReader(utf8)
            yield stream, share_done

    def to_utf8(self, block: bytes) -> bytes:
        """Whole lines from `opened`, as UTF-8 without byte-order marks.

        A byte that does not fit the file's encoding becomes U+FFFD, so that its row is kept.
        """
        if block.isascii():
            return block
        allowed = "utf_8", self.named_encoding or _WESTERN
        self.encoding = self.encoding or _find_encoding(block, allowed)
        text = block.decode("utf_8" if self.encoding in _UTF_16 else self.encoding, "replace")
        return text.replace("\ufeff", "").encode()


def _blocks(stream: IO[bytes], first_line: int, size: int) -> Iterator[tuple[bytes, int]]:
    """Whole records from the next `size` bytes, each block with the number of its first line."""
    unsent = b""
    while read := stream.read(min(_BLOCK_BYTES, size)):
        # Reading on to the line's end usually leaves nothing for the next block, and saves a copy.
        rest = stream.readline(min(MAX_LINE_BYTES, size - len(read)))
        size -= len(read) + len(rest)
        unsent = b"".join([unsent, read, rest])
        end = _line_end(unsent)
        _check_line_lengths(unsent, end, first_line)
        cut = _record_end(unsent, end)
        if cut:
            block = unsent[:cut]
            yield block, first_line
            first_line += count_byte(block, end)
            unsent = unsent[cut:]
    if unsent:
        yield unsent, first_line


def _line_end(data: bytes) -> bytes:
    """The byte that ends lines: a line feed, or a carriage return in text that has none."""
    return b"\n" if b"\n" in data else b"\r"


def _check_line_lengths(data: bytes, end: bytes, first_line: int) -> None:
    """Raise an InputError that names the first line that is too long. `end` is the line end."""
    start = 0
    while start + MAX_LINE_BYTES < len(data):
        last = data.rfind(end, start, start + MAX_LINE_BYTES + 1)
        if last < 0:
            raise InputError(
                f"line {first_line + data.count(end, 0, start)} is over the limit of 1 MB a line. "
                "Check that this is a table with one row a line, or leave out its longest column."
            )
        start = last + 1


def _record_end(data: bytes, end: bytes) -> int:
    """Where to cut: after the last line end outside quotes, or the last of all if there is none."""
    last = cut = data.rfind(end) + 1
    quotes = count_byte(data[:cut], b'"') if b'"' in data else 0
    for _ in range(MAX_CELL_LINES):
        if quotes % 2 == 0:
            return cut or last
        earlier = data.rfind(end, 0, cut - 1) + 1
        quotes -= data.count(b'"', earlier, cut)
        cut = earlier
    return last


@dataclass(kw_only=True)
class TextTable(Table):
    """A text file whose header has been found. `lines_above` counts the lines before its rows."""

    file: TextFile
    delimiter: str
    lines_above: int

    def _batches(self, wanted: Sequence[int], span: Span, numbered: bool) -> Iterator[PendingBatch]:
        layout = Layout(self.delimiter, self.names[: self.own_columns], wanted)
        start, size, first_line, encoding = span or (0, sys.maxsize, 1, None)
        self.file.encoding = self.file.encoding or encoding
        with self.file.opened() as (stream, share_done):
            if start:
                stream.seek(start)
            for block, line in _blocks(stream, first_line, size):
                load = partial(self._load, self.file.to_utf8(block), line, layout, numbered)
                yield PendingBatch(load, share_done())

    def _load(self, block: bytes, line: int, layout: Layout, numbered: bool) -> Batch:
        """Split a block that starts at this line, without any titles and header that lie in it."""
        if b"\n" not in block:
            block = block.replace(b"\r", b"\n")
        skipped = self.lines_above + 1 - line
        if skipped > 0:
            block = b"".join(block.split(b"\n", skipped)[skipped:])
            line += skipped
        return split_block(block, line, layout, numbered)

    def spans(self, rows: int) -> list[Span]:
        """Each span is its first byte, its size, its first line's number and the encoding."""
        spans = []
        start, size, first_line = 0, 0, 1
        with self.file.opened() as (stream, _):
            if not stream.seekable():
                return [None]
            for block, line in _blocks(stream, 1, sys.maxsize):
                if line - first_line >= rows:
                    spans.append((start, size, first_line))
                    start += size
                    size = 0
                    first_line = line
                size += len(block)
                if not self.file.encoding:  # Settle it here, so that all workers use the same.
                    self.file.to_utf8(block)
        return [(*span, self.file.encoding) for span in [*spans, (start, size, first_line)]]

    def learn_from(self, spans: list[Span]) -> None:
        if spans[0]:
            self.file.encoding = spans[0][-1]

    def encoding_warnings(self) -> list[Notice]:
        if self.file.named_encoding or self.file.encoding != _WESTERN:
            return []
        return [notice("guessed_encoding", file=self.name)]


def first_lines(file: TextFile) -> bytes:
    """The whole lines in a file's first few megabytes, as UTF-8."""
    with file.opened() as (stream, _):
        first_blocks = islice(_blocks(stream, 1, sys.maxsize), 2)
        return b"".join(file.to_utf8(block) for block, _ in first_blocks)


def open_text(file: TextFile, name: str, wanted: WantedColumns) -> TextTable:
    """Open a text file as a table, finding its separator and header from its first lines.

    Each separator is tried, and the one that most surely gives a header of pickup columns wins.

    Parameters
    ----------
    file, name
        The file, and what messages call it.
    wanted
        The position's columns, if the user named any.

    Raises
    ------
    InputError
        If the file is empty or is not text.
    """
    block = first_lines(file)
    end = _line_end(block)
    top = end.join(block.split(end, SAMPLE_ROWS)[:SAMPLE_ROWS]).decode()
    if not top.strip():
        raise InputError("it is empty, with no header and no rows.")
    # Text may have a stray zero byte, or be padded with them. Over 2% of them means a binary file.
    if top.rstrip("\0").count("\0") > 1 + len(top) // 50:
        raise InputError("it is not a text table. Save it as CSV, Parquet, Excel or GeoPackage.")
    lines = [line.replace("\r", "") for line in top.split(end.decode())]
    readings = {mark: list(records(lines, mark, width=2)) for mark in _DELIMITERS}
    headers = {mark: find_header([row for _, row in readings[mark]], wanted) for mark in readings}
    # Spaces split any title into words, so they count only if coordinates follow the header.
    if headers[" "].certainty != Certainty.HAS_POSITIONS:
        del headers[" "]
    sniffed = _sniff(lines)

    def rank(mark: str) -> tuple[int, bool, bool, int]:
        return headers[mark].certainty, mark != " ", mark == sniffed, len(headers[mark].names)

    delimiter = max(headers, key=rank)
    names, first_row, _ = headers[delimiter]
    below = readings[delimiter][first_row:]
    return TextTable(
        name,
        names,
        point_columns(names, [cells for _, cells in below]),
        file=file,
        delimiter=delimiter,
        lines_above=below[0][0] if below else len(lines),
    )


def _sniff(lines: list[str]) -> str | None:
    """The separator that the lines suggest, for when no header settles it. None if unclear."""
    sniffer = csv.Sniffer()
    sniffer.preferred = list("\t;|,")  # Commas come last: they may be decimal marks.
    sample = "\n".join(line[:_SNIFFED_CHARS] for line in lines[:_SNIFFED_LINES])
    try:
        return sniffer.sniff(sample, "\t;|,").delimiter
    except csv.Error:
        return None
