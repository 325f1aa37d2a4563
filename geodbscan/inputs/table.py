"""The `Table` that every kind of file is turned into.

Reading has two stages. Opening a file finds only its columns. `Table.batches` then goes through the
file in order and yields a `PendingBatch` for each run of rows. The costly work of splitting the
rows into columns is left to `PendingBatch.load`, so that several threads can share it.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import pandas as pd
import pyarrow as pa

from geodbscan._core.arrays import Ints
from geodbscan.errors import Notice
from geodbscan.inputs.cells import looks_like_point
from geodbscan.inputs.columns import PartitionName
from geodbscan.inputs.geography.shapes import from_hex, split_multipoints, stated_crs
from geodbscan.inputs.vocabulary import plain

#: A part of a table that can be read apart from the rest, or None for the whole table. Each kind of
#: table has its own tuple: a range of rows for Parquet, and a range of bytes for text.
Span: TypeAlias = tuple[Any, ...] | None
#: Enough rows to spread the cost of each call, yet only a few megabytes for a column of numbers.
BATCH_ROWS = 1 << 19
#: The rows searched for a header and for columns of points. Titles are far shorter than this.
SAMPLE_ROWS = 200


class Batch(NamedTuple):
    """Some consecutive rows of a table.

    Attributes
    ----------
    columns
        The cells of each wanted column, by the column's position from 0.
    lines
        Each row's line in the file, from 1. It may be None unless `numbered` was asked for, and is
        always None for a format that has no lines.
    overfull
        How many of the rows have more cells than the header.
    frame
        The same rows of the DataFrame that they came from, or None if they came from a file.
    """

    columns: dict[int, pa.Array]
    lines: Ints | None = None
    overfull: int = 0
    frame: pd.DataFrame | None = None


class PendingBatch(NamedTuple):
    """A batch whose rows are not yet split into columns.

    Attributes
    ----------
    load
        Makes the batch. Any thread may call it.
    share_done
        How much of the table has been read once this batch is, from 0 to 1.
    """

    load: Callable[[], Batch]
    share_done: float


@dataclass
class Table:
    """A file, sheet or DataFrame whose columns are known and whose rows are not yet read.

    Columns are always referred to by their position from 0.

    Attributes
    ----------
    name
        What messages call the table. It never includes a folder.
    names
        The columns' names, with those of the partitions last.
    points
        The columns in which one cell holds a whole position, such as "POINT (2.35 48.86)".
    geometry
        A GIS layer's main geometry column, or None for any other table.
    systems
        By column of shapes, the coordinate system that the file states for it.
    rows
        The number of rows, or None if it is not known before they are read.
    source
        The file that holds the table, or None for a DataFrame.
    warnings
        About what was left out of the file.
    partitions
        The value of each column that comes from a folder's name, as "blue" does from fleet=blue. It
        is the same in every row.
    """

    name: str
    names: list[str]
    points: list[int] = field(default_factory=list)
    geometry: int | None = None
    systems: dict[int, Any] = field(default_factory=dict)
    rows: int | None = None
    source: Path | None = None
    warnings: list[Notice] = field(default_factory=list)
    partitions: list[str] = field(default_factory=list)

    @property
    def own_columns(self) -> int:
        """How many of the columns are in the file itself."""
        return len(self.names) - len(self.partitions)

    def add_partitions(self, values: dict[str, str]) -> None:
        """Add columns that have one value each, unless the table has columns of those names."""
        for name, value in values.items():
            if plain(name) not in map(plain, self.names):
                self.names = [*self.names, PartitionName(name)]
                self.partitions = [*self.partitions, value]

    def batches(
        self, wanted: Sequence[int], span: Span = None, *, numbered: bool = False
    ) -> Iterator[PendingBatch]:
        """Go through the rows in order.

        Parameters
        ----------
        wanted
            The columns to read, with those of the position first. If the first holds MultiPoints, a
            row comes once for each of its points.
        span
            One of `spans`, or None for the whole table.
        numbered
            Whether each row's line is needed. This makes text several times slower to read.

        Yields
        ------
        PendingBatch
            The next run of rows.
        """
        # At least one column must be read from the file, to learn how many rows there are.
        in_file = [column for column in wanted if column < self.own_columns] or [0]
        constants = {i: self.partitions[i - self.own_columns] for i in wanted if i not in in_file}
        shapes = in_file[0] if in_file[0] in self.points else None
        for load, share_done in self._batches(in_file, span, numbered):
            yield PendingBatch(partial(_completed, load, constants, shapes), share_done)

    def _batches(self, wanted: Sequence[int], span: Span, numbered: bool) -> Iterator[PendingBatch]:
        """Yield columns that are in the file itself. Each kind of table implements this."""
        raise NotImplementedError

    def crs_of(self, column: int) -> Any:
        """The coordinate system that the file or a column's first cells state, or None."""
        if column in self.systems or column not in self.points:
            return self.systems.get(column)
        first = next(self.batches([column]), None)
        if first is None:
            return None
        return stated_crs(first.load().columns[column][:SAMPLE_ROWS])

    def spans(self, rows: int) -> list[Span]:
        """Cut the table into spans of about this many rows, or give [None] if it cannot be cut."""
        return [None]

    def learn_from(self, spans: list[Span]) -> None:
        """Copy what was found out while these spans were cut, such as a text file's encoding.

        On a cluster, `spans` runs on a worker's copy of the table, which this one never sees.
        """

    def encoding_warnings(self) -> list[Notice]:
        """Once the rows are read: a warning if their text may have been decoded wrongly."""
        return []


def _completed(load: Callable[[], Batch], constants: dict[int, str], shapes: int | None) -> Batch:
    """Load a batch, add the partitions' columns, and give each point of a MultiPoint a row.

    `shapes` is the column of whole points, or None if the position is in two columns.
    """
    batch = load()
    rows = len(next(iter(batch.columns.values())))
    columns = batch.columns | {i: pa.repeat(value, rows) for i, value in constants.items()}
    split = None
    if shapes is not None:
        columns[shapes] = from_hex(columns[shapes])
        split = split_multipoints(columns[shapes])
    if split is None:
        return batch._replace(columns=columns)
    points, source_rows = split
    return Batch(
        {i: points if i == shapes else cells.take(source_rows) for i, cells in columns.items()},
        None if batch.lines is None else batch.lines[source_rows],
        batch.overfull,
        None if batch.frame is None else batch.frame.iloc[source_rows],
    )


def point_columns(names: Sequence[str], sample: Sequence[Sequence[Any]]) -> list[int]:
    """Find the columns in which one cell holds a whole position as text.

    Parameters
    ----------
    names
        The header. A name such as lat_lon makes a bare pair of numbers count as a position.
    sample
        Some rows of cells, which may be shorter than the header.

    Returns
    -------
    list of int
        The columns, from 0, that have a position in any of the rows.
    """
    return [
        column
        for column, name in enumerate(names)
        if any(
            column < len(row)
            and isinstance(row[column], str)
            and looks_like_point(row[column], name)
            for row in sample
        )
    ]


def one_array(cells: pa.Array | pa.ChunkedArray) -> pa.Array:
    """The same cells as one plain array, without chunks, dictionaries, views or extension types."""
    if isinstance(cells, pa.ChunkedArray):
        cells = cells.combine_chunks()
    if isinstance(cells, pa.ExtensionArray):
        cells = cells.storage
    if pa.types.is_dictionary(cells.type):
        cells = cells.dictionary_decode()
    return cells.cast(pa.string()) if pa.types.is_string_view(cells.type) else cells
