"""What every kind of file is turned into."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

import pandas as pd
import pyarrow as pa

from geodbscan._core.arrays import Ints
from geodbscan.inputs.cells import looks_like_point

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
    #: A GIS layer's own geometry column, and that column's coordinate system.
    geometry: int | None = None
    crs: Any = None
    #: The number of rows, where it is known before reading.
    rows: int | None = None

    def batches(
        self, wanted: Sequence[int], span: Span = None, *, numbered: bool = False
    ) -> Iterator[Pending]:
        """Yield the `wanted` columns in order of rows, for one span or for the whole table.

        `numbered` asks for each row's line in the file, which is slower for text.
        """
        raise NotImplementedError

    def spans(self, rows: int) -> list[Span]:
        """Cut the table into spans of about this many rows."""
        return [None]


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
