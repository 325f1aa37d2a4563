"""What every kind of file is turned into."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import pandas as pd
import pyarrow as pa

from geodbscan._core.arrays import Ints
from geodbscan.inputs.cells import looks_like_point
from geodbscan.inputs.columns import PartitionName
from geodbscan.inputs.geography.shapes import each_point, from_hex, stated_crs
from geodbscan.inputs.vocabulary import plain

#: A range of a table, in its own unit, that can be read apart from the rest. None is all of it.
Span: TypeAlias = tuple[Any, ...] | None
#: Enough rows to spread the cost of each call, yet only a few megabytes for a column of numbers.
BATCH_ROWS = 1 << 19
#: The rows searched for a header and for columns of points. Titles are far shorter than this.
SAMPLE_ROWS = 200


class Batch(NamedTuple):
    """Some consecutive rows of a table: the wanted columns, by their position from 0."""

    columns: dict[int, pa.Array]
    #: Each row's line in the file, if `numbered` was asked for and the file has lines.
    lines: Ints | None = None
    #: Rows with more cells than the header.
    overfull: int = 0
    #: The same rows of the DataFrame that they came from.
    frame: pd.DataFrame | None = None


class Pending(NamedTuple):
    """A batch that any thread can load, and the share of the table that is read with it."""

    load: Callable[[], Batch]
    share_done: float


@dataclass
class Table:
    """A file, sheet or DataFrame whose columns are known and whose rows are not yet read."""

    name: str
    names: list[str]
    #: The columns whose cells are whole points.
    points: list[int] = field(default_factory=list)
    #: A GIS layer's own geometry column.
    geometry: int | None = None
    #: The coordinate system of each column of shapes for which the file gives one.
    systems: dict[int, Any] = field(default_factory=dict)
    #: The number of rows, where it is known before reading.
    rows: int | None = None
    #: The file that holds it, if any does.
    source: Path | None = None
    #: What was left out of its file, for the user.
    warnings: list[str] = field(default_factory=list)
    #: The one value of each of the last columns, which come from the names of folders.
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
    ) -> Iterator[Pending]:
        """Yield the `wanted` columns in order of rows, for one span or for the whole table.

        The position's columns come first in `wanted`. A row whose position is a MultiPoint comes
        once for each point. `numbered` asks for each row's line, which is slower for text.
        """
        own = [column for column in wanted if column < self.own_columns] or [0]
        added = {i: self.partitions[i - self.own_columns] for i in wanted if i not in own}
        shapes = own[0] if own[0] in self.points else None
        for pending in self._batches(own, span, numbered):
            yield pending._replace(load=partial(_completed, pending.load, added, shapes))

    def _batches(self, wanted: Sequence[int], span: Span, numbered: bool) -> Iterator[Pending]:
        """The same for the file's own columns and rows. Each kind of table has its own way."""
        raise NotImplementedError

    def crs_of(self, column: int) -> Any:
        """The coordinate system of a column of points, if the file or its first cells state one."""
        if column in self.systems or column not in self.points:
            return self.systems.get(column)
        first = next(self.batches([column]), None)
        return first and stated_crs(first.load().columns[column][:SAMPLE_ROWS])

    def spans(self, rows: int) -> list[Span]:
        """Cut the table into spans of about this many rows."""
        return [None]

    def learn_from(self, spans: list[Span]) -> None:
        """Take up what a copy of this table found out while it cut these spans."""

    def encoding_warnings(self) -> list[str]:
        """Once the rows are read: a warning if their text may have been decoded wrongly."""
        return []


def _completed(load: Callable[[], Batch], added: dict[int, str], shapes: int | None) -> Batch:
    """Load a batch, add columns of one value, and part the MultiPoints in the column `shapes`."""
    batch = load()
    rows = len(next(iter(batch.columns.values())))
    columns = batch.columns | {column: pa.repeat(value, rows) for column, value in added.items()}
    if shapes is not None:
        columns[shapes] = from_hex(columns[shapes])
    if shapes is None or (parted := each_point(columns[shapes])) is None:
        return batch._replace(columns=columns)
    points, owners = parted
    return Batch(
        {i: points if i == shapes else cells.take(owners) for i, cells in columns.items()},
        None if batch.lines is None else batch.lines[owners],
        batch.overfull,
        None if batch.frame is None else batch.frame.iloc[owners],
    )


def point_columns(names: Sequence[str], sample: Sequence[Sequence[Any]]) -> list[int]:
    """The columns in which a sample of rows has points written as text."""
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
    """Cells without chunks, dictionaries, views or extension types."""
    if isinstance(cells, pa.ChunkedArray):
        cells = cells.combine_chunks()
    if isinstance(cells, pa.ExtensionArray):
        cells = cells.storage
    if pa.types.is_dictionary(cells.type):
        cells = cells.dictionary_decode()
    return cells.cast(pa.string()) if pa.types.is_string_view(cells.type) else cells
