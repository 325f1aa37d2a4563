"""A plan's tables, and the files that hold them."""

import json
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import shapely

from geodbscan.demand.model import Outcome
from geodbscan.demand.rows import text_column, to_frame
from geodbscan.errors import InputError
from geodbscan.plans.results import Findings
from geodbscan.walking.model import is_served

ROLES = ("outlier", "border", "core")


def trips_frame(walk_m: float, outcome: Outcome) -> pd.DataFrame:
    kept = outcome.rows.kept

    def spread(values: Any, blank: Any) -> Any:
        column = np.full(len(kept), blank, np.asarray(values).dtype)
        column[kept] = values
        return column

    hotspot = spread(np.where(outcome.hotspot < 0, -1, outcome.hotspot + 1).astype(np.int32), 0)
    station = spread(outcome.station.astype(np.int32) + 1, 0)
    return to_frame(
        outcome.rows,
        hotspot=pd.arrays.IntegerArray(hotspot, ~kept),
        role=text_column(spread((outcome.hotspot >= 0).astype(np.int8) + outcome.core, -1), ROLES),
        station=pd.arrays.IntegerArray(station, station == 0),
        walk_m=spread(np.where(outcome.station < 0, np.nan, outcome.walk_m), np.nan),
        served=spread(is_served(outcome.walk_m, walk_m), False),
    )


def hotspots_frame(found: Findings) -> pd.DataFrame:
    hotspots = found.hotspots
    return pd.DataFrame(
        {
            "hotspot": np.arange(1, hotspots.centres.size + 1),
            "trips": hotspots.trips,
            "core_trips": hotspots.core_trips,
            "span_m": found.outlines.span_m,
            **hotspots.centres._asdict(),
        }
    )


def _trips_table(walk_m: float, outcome: Outcome) -> pa.Table:
    frame = trips_frame(walk_m, outcome)
    # Python objects could take another type in each part of the file.
    loose = [name for name, dtype in frame.dtypes.items() if dtype.name in ("object", "geometry")]
    frame = frame.astype(dict.fromkeys(loose, "str"))
    if frame.index.dtype == object and frame.index.nlevels == 1:
        frame.index = frame.index.astype("str")
    return pa.Table.from_pandas(frame, preserve_index=outcome.rows.labels is not None)


def _parquet_writer(path: Path, table: pa.Table) -> pq.ParquetWriter:
    repeating = ["file", "weight", "rejected", "hotspot", "role", "station"]
    return pq.ParquetWriter(path, table.schema, use_dictionary=repeating)


def _write_part(folder: Path, walk_m: float, outcome: Outcome) -> None:
    if not folder.is_dir():
        raise InputError(
            f"The cluster's workers cannot see {folder.parent.parent}. "
            "Choose an output folder that is shared at the same path on every machine."
        )
    if outcome.rows.points.size:  # A retried part overwrites its own file.
        table = _trips_table(walk_m, outcome)
        with _parquet_writer(folder / f"part-{outcome.rows.offset:013}.parquet", table) as writer:
            writer.write_table(table)


def write_trips(found: Findings, path: Path) -> None:
    walk_m, step = found.summary["walk_m"], "Writing trips"
    if found.outcomes.remote:
        path.mkdir()
        path.chmod(path.parent.stat().st_mode)
        list(found.outcomes.each(partial(_write_part, path, walk_m), step))
        return
    tables = found.outcomes.each(partial(_trips_table, walk_m), step)
    first = next(tables)
    with _parquet_writer(path, first) as writer:
        writer.write_table(first)
        for table in tables:
            writer.write_table(table)


def write_csv(table: pd.DataFrame, path: Path) -> None:
    """Text that a spreadsheet would run as a formula gets an apostrophe, which keeps it text."""
    table = table.copy()
    for name in table.select_dtypes(["str", "object"]):
        text = table[name].astype("str")
        table[name] = text.mask(text.str.match(r"\s*[-=+@]|[\t\r]"), "'" + text)
    table.to_csv(path, index=False, lineterminator="\n")


def write_geojson(table: pd.DataFrame, shapes: Any, path: Path) -> None:
    rows = table.astype(object).where(table.notna(), None).to_dict("records")
    properties = (json.dumps(row, ensure_ascii=False) for row in rows)
    features = [
        f'{{"type":"Feature","properties":{row},"geometry":{shape}}}'
        for row, shape in zip(properties, shapely.to_geojson(shapes), strict=True)
    ]
    text = '{"type":"FeatureCollection","features":[\n' + ",\n".join(features) + "\n]}\n"
    path.write_text(text, encoding="utf-8")
