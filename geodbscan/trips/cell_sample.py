"""Some cells of each of a table's columns, for the choices that names alone cannot make."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import pyarrow as pa
import pyarrow.parquet as pq

from geodbscan.errors import InputError
from geodbscan.inputs.formats.typed_tables import FrameTable, ParquetTable
from geodbscan.inputs.sources import reading
from geodbscan.inputs.table import SAMPLE_ROWS, Table, one_array

#: About as many as the first batch of a text file has.
_FIRST_ROWS = 10_000


def sample_cells(table: Table, position: Sequence[int]) -> dict[int, pa.Array]:
    """Take the cells of a few hundred rows that are spread over a table's first thousands.

    Parameters
    ----------
    position
        The position's columns. They are left out, as are any other columns of points.

    Returns
    -------
    dict
        The cells by column, from 0. It is empty if the table has no rows or cannot be read.
    """
    others = [i for i in range(len(table.names)) if i not in (*position, *table.points)]
    cells: dict[int, pa.Array] = {}
    # A fault that matters is met again when the rows are read. One in an unused column does not.
    with suppress(InputError), reading(table.name):
        cells = _first_cells(table, position, others) if others else {}
    return {
        column: cells[column][:: len(cells[column]) // SAMPLE_ROWS + 1]
        for column in others
        if len(cells.get(column, ()))
    }


def _first_cells(table: Table, position: Sequence[int], others: list[int]) -> dict[int, pa.Array]:
    """A batch of Parquet or of a DataFrame is large, so those give only their first rows."""
    if isinstance(table, ParquetTable):
        with pq.ParquetFile(table.path, pre_buffer=False, buffer_size=1 << 16) as file:
            batch = next(file.iter_batches(_FIRST_ROWS), None)
        return dict(enumerate(map(one_array, batch.columns))) if batch else {}
    if isinstance(table, FrameTable):
        step = min(len(table.frame), _FIRST_ROWS) // SAMPLE_ROWS + 1
        table = replace(table, frame=table.frame.iloc[:_FIRST_ROWS:step])
        cells: dict[int, pa.Array] = {}
        for column in others:
            # Arrow lacks some of pandas' types, and bytes need not be text.
            with suppress(pa.ArrowException, TypeError, UnicodeError):
                cells |= _first_batch(table, [column])
        return cells
    return _first_batch(table, [*position, *others])


def _first_batch(table: Table, columns: list[int]) -> dict[int, pa.Array]:
    pending = next(table.batches(columns), None)
    return pending.load().columns if pending else {}
