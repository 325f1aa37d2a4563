"""A plan's trips as one table, and as trips.parquet."""

import base64
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from geodbscan._core.arrays import Floats, Ints
from geodbscan.demand.model import RowResults
from geodbscan.errors import InputError
from geodbscan.plans.checksums import TRIPS_MARK
from geodbscan.plans.results import PlanData
from geodbscan.stations.table import numbers_of
from geodbscan.trips.rows import WORDS, Rows, to_frame, with_text, word_column
from geodbscan.walking.model import is_served

ROLES = ("outlier", "border", "core")
#: The columns of results. They are all null for rows that are known only by their area.
_RESULT_TYPES = {
    "hotspot": "Int32",
    "role": "str",
    "station": "Int32",
    "walk_m": "float64",
    "served": "boolean",
}


class TripColumns(NamedTuple):
    """What it takes to turn `RowResults` into rows of trips.parquet. It is sent to workers.

    Attributes
    ----------
    walk_m
        The walking distance.
    numbers
        The stations' numbers, by row of their table.
    with_hour
        Whether there is an `hour` column, for times that have no date.
    served_shares
        Each area's served share if rows are known only by area, and otherwise None.
    """

    walk_m: float
    numbers: Ints
    with_hour: bool
    served_shares: Floats | None

    @classmethod
    def of(cls, plan: PlanData) -> "TripColumns":
        numbers = plan.tables.stations["station"].to_numpy()
        by_area = plan.tables.by_area
        shares = by_area.table["served_share"].to_numpy() if by_area else None
        return cls(plan.summary["walk_m"], numbers, plan.counts.hours_without_dates, shares)


def trips_frame(columns: TripColumns, outcome: RowResults) -> pd.DataFrame:
    """One part of a plan's trips table.

    Returns
    -------
    DataFrame
        A row for each input row, with its `hotspot` (from 1, or -1 for an outlier), `role`,
        `station` (its number), `walk_m`, `served` and, if there are stands, `served_today`. A
        rejected row is not served, and its other results are null. Rows that are known only by
        area have just a `served_share`.
    """
    return with_text(_coded_frame(columns, outcome))


def _coded_frame(columns: TripColumns, outcome: RowResults) -> pd.DataFrame:
    """Like `trips_frame`, but its columns of words are categorical."""
    kept = outcome.rows.kept

    def for_all_rows(values: Any, blank: Any) -> Any:
        """The kept rows' values, with a blank for each rejected row."""
        column = np.full(len(kept), blank, np.asarray(values).dtype)
        column[kept] = values
        return column

    if columns.served_shares is not None:
        share = for_all_rows(columns.served_shares[outcome.area], np.nan)
        unknown = {
            name: pd.Series(index=range(len(kept)), dtype=dtype).array
            for name, dtype in _RESULT_TYPES.items()
        }
        return to_frame(outcome.rows, columns.with_hour, **unknown, served_share=share)
    # A hotspot or a station of 0 becomes null, and so does a role of -1.
    hotspot = np.zeros(len(kept), np.int32)
    role = np.full(len(kept), -1, np.int8)
    if outcome.hotspot is not None:
        hotspot[kept] = np.where(outcome.hotspot < 0, -1, outcome.hotspot + 1)
        role[kept] = (outcome.hotspot >= 0).astype(np.int8) + outcome.core
    station = for_all_rows(numbers_of(outcome.station, columns.numbers).astype(np.int32), 0)
    today = {}
    if outcome.was_served is not None:
        today["served_today"] = for_all_rows(outcome.was_served, False)
    return to_frame(
        outcome.rows,
        columns.with_hour,
        hotspot=pd.arrays.IntegerArray(hotspot, hotspot == 0),
        role=word_column(role, ROLES),
        station=pd.arrays.IntegerArray(station, station == 0),
        walk_m=for_all_rows(np.where(outcome.station < 0, np.nan, outcome.walk_m), np.nan),
        served=for_all_rows(is_served(outcome.walk_m, columns.walk_m), False),
        **today,
    )


def saved_results(numbers: Ints, clustered: bool, rows: Rows) -> dict[str, Any]:
    """Read the results back from rows of trips.parquet, for `MergeRules.results`.

    Parameters
    ----------
    numbers
        The stations' numbers, by row of their table.
    clustered
        Whether the plan has hotspots.
    rows
        With the columns of results among their `extra`.

    Returns
    -------
    dict of arrays
        `station`, `walk_m`, `was_served` if it was saved, and if clustered `hotspot` and `core`,
        for each kept row. They are numbered as in `Spots`.
    """

    def column(name: str, dtype: type, blank: Any) -> Any:
        return pd.Series(rows.extra[name])[rows.kept].to_numpy(dtype, na_value=blank)

    station = pd.Index(numbers).get_indexer(column("station", np.int64, 0)).astype(np.int32)
    results = {"station": station, "walk_m": column("walk_m", float, np.inf)}
    if "served_today" in rows.extra:
        results["was_served"] = column("served_today", bool, False)
    if clustered:
        results["hotspot"] = np.maximum(column("hotspot", np.int32, -1) - 1, -1)
        results["core"] = column("role", object, "") == "core"
    return results


class _ArrowPart(NamedTuple):
    """Rows of trips.parquet.

    The `table` holds words as codes, which is far quicker to write. The `schema` has text in their
    place. It is the one stored in the file, so that readers get plain text.
    """

    table: pa.Table
    schema: pa.Schema


def _arrow_part(columns: TripColumns, outcome: RowResults) -> _ArrowPart:
    frame = _coded_frame(columns, outcome)
    has_labels = outcome.rows.labels is not None
    # Python objects could take another type in each part of the file.
    untyped = [name for name, dtype in frame.dtypes.items() if dtype.name in ("object", "geometry")]
    frame = frame.astype(dict.fromkeys(untyped, "str"))
    if frame.index.dtype == object and frame.index.nlevels == 1:
        frame.index = frame.index.astype("str")
    table = pa.Table.from_pandas(frame, preserve_index=has_labels, nthreads=1)
    return _ArrowPart(table, pa.Schema.from_pandas(with_text(frame[:0]), preserve_index=has_labels))


def _parquet_writer(path: Path, part: _ArrowPart) -> pq.ParquetWriter:
    writer = pq.ParquetWriter(
        path,
        part.table.schema,
        use_dictionary=[*WORDS, "weight", "hotspot", "station"],
        column_encoding=dict.fromkeys(["row", "time"], "DELTA_BINARY_PACKED"),
        # The least and greatest of a few words tell a reader nothing, and are slow to find.
        write_statistics=[name for name in part.table.column_names if name not in WORDS],
        write_batch_size=1 << 14,
        store_schema=False,
    )
    stored = {"ARROW:schema": base64.b64encode(part.schema.serialize()), **part.schema.metadata}
    writer.add_key_value_metadata(stored | {TRIPS_MARK: "yes"})
    return writer


def _write_part(folder: Path, columns: TripColumns, outcome: RowResults) -> None:
    if not folder.is_dir():
        raise InputError(
            f"The cluster's workers cannot see {folder.parent.parent}. "
            "Choose an output folder that is shared at the same path on every machine."
        )
    if outcome.rows.points.size:  # A retried part overwrites its own file.
        part = _arrow_part(columns, outcome)
        with _parquet_writer(folder / f"part-{outcome.rows.offset:013}.parquet", part) as writer:
            writer.write_table(part.table)


def write_trips(plan: PlanData, path: Path) -> None:
    """Write trips.parquet: one file, or from a cluster a folder of parts that the workers write.

    Raises
    ------
    InputError
        If a cluster's workers cannot see the folder.
    """
    columns = TripColumns.of(plan)
    step = "Writing trips"
    if plan.outcomes.remote:
        path.mkdir()
        path.chmod(path.parent.stat().st_mode)
        list(plan.outcomes.each(partial(_write_part, path, columns), step))
        return
    parts = plan.outcomes.each(partial(_arrow_part, columns), step)
    first = next(parts)
    with _parquet_writer(path, first) as writer:
        for part in chain([first], parts):
            writer.write_table(part.table)
