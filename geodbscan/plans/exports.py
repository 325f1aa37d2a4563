"""Write tables as Parquet, CSV and GeoJSON, and read the last two back."""

import json
import re
from collections.abc import Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import shapely

from geodbscan._core.arrays import Floats, Ints
from geodbscan.demand.model import Outcome
from geodbscan.demand.reader import trips_table
from geodbscan.demand.rows import Rows, text_column
from geodbscan.errors import InputError
from geodbscan.evaluation.stations import numbers_of
from geodbscan.plans.checksums import TRIPS_MARK
from geodbscan.plans.results import Findings
from geodbscan.walking.model import is_served

ROLES = ("outlier", "border", "core")
#: What no row can know that is known only by its area.
_RESULTS = {
    "hotspot": "Int32",
    "role": "str",
    "station": "Int32",
    "walk_m": "float64",
    "served": "boolean",
}


_FORMULA = r"\s*[-=+@]|[\t\r]"


class TripColumns(NamedTuple):
    """What it takes to turn a part's outcome into rows of trips.parquet."""

    walk_m: float
    numbers: Ints  # the stations', by row of their table
    with_hour: bool
    #: By area, where rows know only that.
    served_shares: Floats | None

    @classmethod
    def of(cls, found: Findings) -> "TripColumns":
        numbers = found.tables.stations["station"].to_numpy()
        shares = (
            found.tables.by_area.table["served_share"].to_numpy() if found.tables.by_area else None
        )
        return cls(found.summary["walk_m"], numbers, found.counts.hours_without_dates, shares)


def trips_frame(columns: TripColumns, outcome: Outcome) -> pd.DataFrame:
    """One row for each input row. A rejected row is not served, and its other results are null."""
    kept = outcome.rows.kept

    def spread(values: Any, blank: Any) -> Any:
        column = np.full(len(kept), blank, np.asarray(values).dtype)
        column[kept] = values
        return column

    if columns.served_shares is not None:
        share = spread(columns.served_shares[outcome.area], np.nan)
        unknown = {
            name: pd.Series(index=range(len(kept)), dtype=dtype).array
            for name, dtype in _RESULTS.items()
        }
        return trips_table(columns.with_hour, outcome.rows, **unknown, served_share=share)
    hotspot, role = np.zeros(len(kept), np.int32), np.full(len(kept), -1, np.int8)
    if outcome.hotspot is not None:
        hotspot[kept] = np.where(outcome.hotspot < 0, -1, outcome.hotspot + 1)
        role[kept] = (outcome.hotspot >= 0).astype(np.int8) + outcome.core
    station = spread(numbers_of(outcome.station, columns.numbers).astype(np.int32), 0)
    return trips_table(
        columns.with_hour,
        outcome.rows,
        hotspot=pd.arrays.IntegerArray(hotspot, hotspot == 0),
        role=text_column(role, ROLES),
        station=pd.arrays.IntegerArray(station, station == 0),
        walk_m=spread(np.where(outcome.station < 0, np.nan, outcome.walk_m), np.nan),
        served=spread(is_served(outcome.walk_m, columns.walk_m), False),
    )


def saved_results(numbers: Ints, clustered: bool, rows: Rows) -> dict[str, Any]:
    """The results of the kept rows of a trips.parquet, as `trips_frame` was given them."""

    def column(name: str, dtype: type, blank: Any) -> Any:
        return pd.Series(rows.extra[name])[rows.kept].to_numpy(dtype, na_value=blank)

    station = pd.Index(numbers).get_indexer(column("station", np.int64, 0)).astype(np.int32)
    results = {"station": station, "walk_m": column("walk_m", float, np.inf)}
    if clustered:
        results["hotspot"] = np.maximum(column("hotspot", np.int32, -1) - 1, -1)
        results["core"] = column("role", object, "") == "core"
    return results


def _trips_table(columns: TripColumns, outcome: Outcome) -> pa.Table:
    frame = trips_frame(columns, outcome)
    # Python objects could take another type in each part of the file.
    loose = [name for name, dtype in frame.dtypes.items() if dtype.name in ("object", "geometry")]
    frame = frame.astype(dict.fromkeys(loose, "str"))
    if frame.index.dtype == object and frame.index.nlevels == 1:
        frame.index = frame.index.astype("str")
    return pa.Table.from_pandas(frame, preserve_index=outcome.rows.labels is not None)


def _parquet_writer(path: Path, table: pa.Table) -> pq.ParquetWriter:
    repeating = ["file", "weight", "rejected", "hotspot", "role", "station"]
    writer = pq.ParquetWriter(
        path,
        table.schema,
        use_dictionary=repeating,
        # The least and greatest of a few words tell a reader nothing, and are slow to find.
        write_statistics=[n for n in table.column_names if n not in ("file", "rejected", "role")],
    )
    writer.add_key_value_metadata({TRIPS_MARK: "yes"})
    return writer


def _write_part(folder: Path, columns: TripColumns, outcome: Outcome) -> None:
    if not folder.is_dir():
        raise InputError(
            f"The cluster's workers cannot see {folder.parent.parent}. "
            "Choose an output folder that is shared at the same path on every machine."
        )
    if outcome.rows.points.size:  # A retried part overwrites its own file.
        table = _trips_table(columns, outcome)
        with _parquet_writer(folder / f"part-{outcome.rows.offset:013}.parquet", table) as writer:
            writer.write_table(table)


def write_trips(found: Findings, path: Path) -> None:
    """One file, or from a cluster a folder of parts that the workers write."""
    columns, step = TripColumns.of(found), "Writing trips"
    if found.outcomes.remote:
        path.mkdir()
        path.chmod(path.parent.stat().st_mode)
        list(found.outcomes.each(partial(_write_part, path, columns), step))
        return
    tables = found.outcomes.each(partial(_trips_table, columns), step)
    first = next(tables)
    with _parquet_writer(path, first) as writer:
        writer.write_table(first)
        for table in tables:
            writer.write_table(table)


def write_csv(table: pd.DataFrame, path: Path) -> None:
    """Text that a spreadsheet would run as a formula gets an apostrophe, which keeps it text.

    The file starts with a byte-order mark, without which Excel garbles accents.
    """
    table = table.rename(columns=lambda name: re.sub(f"^(?={_FORMULA})", "'", str(name)))
    for name in table.select_dtypes(["str", "object"]):
        text = table[name].astype("str")
        table[name] = text.mask(text.str.match(_FORMULA), "'" + text)
    table.to_csv(path, index=False, lineterminator="\n", encoding="utf-8-sig")


def read_csv(path: Path, types: Mapping[str, str], needed: Iterable[str]) -> pd.DataFrame:
    """What `write_csv` wrote. Columns with no type here are text. The `needed` must be there."""
    table = pd.read_csv(path, dtype="str", keep_default_na=False, index_col=False)
    if missing := [name for name in needed if name not in table]:
        raise ValueError(f"it has no column {missing[0]}")
    for name, cells in table.items():
        dtype = types.get(name, "str")
        if dtype == "str":
            table[name] = cells.mask(cells.str.match(f"'(?:{_FORMULA})"), cells.str[1:])
        else:
            table[name] = (
                cells == "True" if dtype == "bool" else cells.mask(cells == "").astype(dtype)
            )
    return table


def with_shapes(table: pd.DataFrame, shapes: Any) -> Any:
    """A GeoDataFrame in degrees, which shares nothing with the table."""
    import geopandas

    return geopandas.GeoDataFrame(table.copy(), geometry=list(shapes), crs="EPSG:4326")


def write_geojson(table: pd.DataFrame, shapes: Any, path: Path) -> None:
    """A feature for each row and its shapely shape in degrees, which may be None."""
    shapes = np.array(shapes, object)
    shapes[shapely.is_empty(shapes)] = None
    geometries = json.loads(f"[{','.join(text or 'null' for text in shapely.to_geojson(shapes))}]")
    names, rows = list(table), table.astype(object).where(table.notna(), None).to_numpy().tolist()
    features = [
        {"type": "Feature", "properties": dict(zip(names, row, strict=True)), "geometry": geometry}
        for row, geometry in zip(rows, geometries, strict=True)
    ]
    whole = {"type": "FeatureCollection", "features": features}
    text = json.dumps(whole, ensure_ascii=False, default=str)
    path.write_bytes(f"{text}\n".encode(errors="replace"))


def read_geojson(path: Path, types: Mapping[str, str]) -> tuple[pd.DataFrame, Any]:
    """The table and the shapes that `write_geojson` wrote. With no rows, it has every column."""
    import geopandas

    features = json.loads(path.read_bytes())["features"]
    if not features:
        return pd.DataFrame(columns=list(types)).astype(types), np.empty(0, object)
    found = geopandas.GeoDataFrame.from_features(features)
    table = pd.DataFrame(found.drop(columns="geometry"))
    known = {name: dtype for name, dtype in types.items() if name in table}
    return table.astype(known), np.asarray(found.geometry.array)
