"""Trips that geodbscan has cleaned before: the table from `read_trips`, or a trips.parquet.

Their rejections stand, and their other columns pass through as they are.
"""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from geodbscan._core.arrays import Ints
from geodbscan._core.limited_reading import read_nested
from geodbscan.inputs.formats.typed_tables import FrameTable, ParquetTable
from geodbscan.inputs.table import Batch, PendingBatch, Span, Table
from geodbscan.trips.rows import COLUMNS, FILTERED, KEPT, REASONS


@dataclass(kw_only=True)
class SavedTable(ParquetTable):
    """A trips.parquet, whose batches come with their rows as pandas saved them."""

    def _batches(self, wanted: Sequence[int], span: Span, numbered: bool) -> Iterator[PendingBatch]:
        for pending in super()._batches(range(len(self.names)), span, numbered):
            yield pending._replace(load=partial(self._with_frame, pending))

    def _with_frame(self, pending: PendingBatch) -> Batch:
        batch = pending.load()
        arrays = pa.table(list(batch.columns.values()), self.names)
        frame = arrays.replace_schema_metadata(pq.read_schema(self.path).metadata).to_pandas()
        return batch._replace(frame=frame)


def is_cleaned(table: Table) -> bool:
    """Whether a table has the columns that geodbscan gives its own trips tables."""
    return isinstance(table, FrameTable | ParquetTable) and set(COLUMNS) <= set(table.names)


def as_saved(table: Table) -> Table:
    """The table as a `SavedTable` if it is a trips.parquet, and otherwise as it is."""
    is_saved = isinstance(table, ParquetTable) and is_cleaned(table)
    return SavedTable(**vars(table)) if is_saved else table


def earlier_record(table: Table) -> dict[str, Any]:
    """What the earlier reading noted about a cleaned table.

    Returns
    -------
    dict
        Any of "time_basis", "options", "zone_id", "inputs" and "warning_details". They come from a
        DataFrame's `attrs`, or from the summary.json beside a trips.parquet. Empty if nothing is
        known.
    """
    if isinstance(table, FrameTable):
        return dict(table.frame.attrs.get("geodbscan", {}))
    if not isinstance(table, SavedTable):
        return {}
    # A plan that was made on a cluster has a folder of that name, with a file for each part.
    whole = table.path.parent if table.path.match("trips.parquet/part-*") else table.path
    return _summary_of(whole)


def time_zone(table: Table) -> str | None:
    """The zone that all of a cleaned table's times are in, if that is known."""
    basis = str(earlier_record(table).get("time_basis", "as written"))
    return None if basis in ("as written", "partly UTC") else basis


def kept_with_trips(summary: Mapping[str, Any]) -> dict[str, Any]:
    """What a plan's summary says that is needed to read its table of trips again."""
    return {
        "time_basis": summary["time_basis"],
        "options": summary.get("reading"),
        "zone_id": summary["inputs"][0]["columns"].get("zone_id"),
    }


def _summary_of(trips: Path) -> dict[str, Any]:
    try:
        summary = read_nested(trips.with_name("summary.json"), json.loads)
        return kept_with_trips(summary) if trips.name in summary["files"] else {}
    except (OSError, ValueError, LookupError, TypeError, RecursionError):
        return {}


def rejections(column: pd.Series) -> Ints:
    """Reasons as their codes. A reason of the user's own, such as "depot", is `filtered`."""
    codes, words = pd.factorize(column)
    reasons = [_reason_code(str(word).strip().lower()) for word in words]
    return np.asarray(np.array([*reasons, KEPT], np.uint8)[codes])  # A missing cell's code is -1.


def _reason_code(word: str) -> int:
    if word in ("", "false", "0", "0.0"):
        return KEPT
    return REASONS.index(word) + 1 if word in REASONS else FILTERED


def hours(column: pd.Series) -> Ints:
    """The hours of the day in a cleaned table's column, with -1 for any other cell."""
    hour = pd.to_numeric(column, errors="coerce").fillna(-1).to_numpy()
    return np.where((hour >= 0) & (hour < 24), hour, -1).astype(np.int8)
