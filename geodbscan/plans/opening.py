"""Read a saved plan's summary and tables back."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

import numpy as np
import pandas as pd
import shapely

from geodbscan._core.own_files import read_nested
from geodbscan._core.sphere import Points, distance_m
from geodbscan.errors import InputError
from geodbscan.evaluation import closures
from geodbscan.evaluation.by_district import Districts
from geodbscan.inputs.geography.layers import Layer
from geodbscan.plans import exports, format_1
from geodbscan.plans.checksums import changed_files
from geodbscan.plans.results import SITE_COLUMNS, PlanTables, Shapes
from geodbscan.plans.summary import FORMAT, PlanSummary, with_every_key
from geodbscan.stations.station_files import read_base
from geodbscan.stations.table import SAME_PLACE_M, TYPES, own_columns

_CSV, _GEOJSON = "stations.csv", "stations.geojson"
_COLUMNS = {
    "coverage.csv": dict.fromkeys(("stations", "station_added", "served"), "int64")
    | dict.fromkeys(("served_share", "access"), "float64"),
    "station_hours.csv": {
        "station": "int64",
        "weekday": "Int64",
        "hour": "Int64",
        "trips": "int64",
    },
    "closed.csv": closures.COLUMNS,
    "candidates.csv": {"candidate": "int64", "lat": "float64", "lon": "float64"},
    "districts.csv": {"district": "str", "served_share": "float64"}
    | dict.fromkeys(("trips", "stations", "served"), "int64"),
}
_KERB_COLUMNS = {
    "station": "int64",
    "name": "str",
    "side": "str",
    "kerb_m": "float64",
    "free_m": "float64",
}
HOTSPOT_COLUMNS = dict.fromkeys(("hotspot", "trips", "core_trips"), "int64")
HOTSPOT_COLUMNS |= dict.fromkeys(("span_m", "lat", "lon"), "float64")


def damaged(folder: Path, fault: str) -> InputError:
    return InputError(f"The plan in {folder} is damaged: {fault}. Restore it, or make it again.")


@contextmanager
def _opening(folder: Path, name: str) -> Iterator[Path]:
    """Give a file's path, and turn any fault in reading it into a message that names it."""
    import msgspec

    misread = OSError, ValueError, LookupError, TypeError, RecursionError
    if not (folder / name).exists():
        raise damaged(folder, f"{name} is missing")
    try:
        yield folder / name
    except InputError:
        raise
    except (*misread, msgspec.ValidationError, shapely.errors.ShapelyError) as fault:
        raise damaged(folder, f"{name} cannot be read ({str(fault)[:200]})") from None


def read_summary(folder: Path) -> tuple[PlanSummary, list[str]]:
    """A saved plan's summary, with every key of today's format, and the files that it lists."""
    import msgspec

    if not folder.is_dir():
        raise InputError(f"There is no folder {folder}. Name the folder that a plan was saved in.")
    if not (folder / "summary.json").exists():
        raise InputError(f"{folder} has no summary.json, so it is not a plan's folder, or damaged.")
    with _opening(folder, "summary.json") as path:
        summary = read_nested(path, json.loads)
        if summary["format"] > FORMAT:
            raise InputError(
                f"The plan in {folder} has format {summary['format']}, which is newer than this "
                f"geodbscan's format {FORMAT}. Upgrade geodbscan to open it."
            )
        if summary["format"] == 1:
            summary = format_1.summary(summary)
        summary = with_every_key(summary)
        files = msgspec.convert(summary.pop("files"), list[str])
        msgspec.convert(summary, PlanSummary)
    return cast(PlanSummary, summary), files


def station_file(folder: Path, summary: PlanSummary) -> Path:
    """The file with a saved plan's stations as they now are: the one that was edited, if any."""
    edited = _edited_station_files(folder, summary)
    if len(edited) > 1:
        raise InputError(
            f"Both {_CSV} and {_GEOJSON} in {folder} have been changed. Give the one that is meant "
            "to --base."
        )
    with _opening(folder, edited[0] if edited else _CSV) as path:
        return path


def _edited_station_files(folder: Path, summary: PlanSummary) -> list[str]:
    changed = changed_files(folder)
    if changed is None:  # With no checksums, the GeoJSON is taken as saved if it fits itself.
        with _opening(folder, _GEOJSON) as path:
            table, shapes = exports.read_geojson(path, TYPES)
            as_saved = len(table) == summary["stations"] and (
                shapely.equals_exact(shapes, shapely.points(table["lon"], table["lat"]), 1e-8).all()
            )
        return [_CSV] if as_saved else [_GEOJSON]
    return [name for name in (_CSV, _GEOJSON) if name in changed]


def relabelled(measured: pd.DataFrame, edited: Layer) -> pd.DataFrame | None:
    """A plan's station table with the names, refs and own columns of an edited copy of it.

    None if the copy's stations are not the same ones in the same places, as the plan's figures
    would not hold for them.
    """
    base = read_base(edited)
    copy = base.stations.take(np.argsort(base.stations.numbers))
    if base.warnings or copy.numbers.tolist() != measured["station"].tolist():
        return None
    apart_m = distance_m(copy.points, Points.of(measured))
    if (apart_m > SAME_PLACE_M).any() or (copy.existing != measured["existing"]).any():
        return None
    table = measured.drop(columns=own_columns(measured))
    labels = ["name", *["ref"] * ("ref" in table or copy.table["ref"].any())]
    return table.assign(**copy.table[labels]).join(copy.table[own_columns(copy.table)])


def read_tables(folder: Path, summary: PlanSummary, files: list[str]) -> PlanTables:
    """Every table of a saved plan but its trips."""

    def csv(name: str) -> pd.DataFrame:
        with _opening(folder, name) as path:
            return exports.read_csv(path, _COLUMNS[name], _COLUMNS[name])

    def shapes_in(name: str) -> Any:
        with _opening(folder, name) as path:
            return exports.read_geojson(path, {})[1]

    stations, coverage = _read_stations(folder, summary), csv("coverage.csv")
    with _opening(folder, "hotspots.geojson") as path:
        hotspots, outlines = exports.read_geojson(path, HOTSPOT_COLUMNS)
    for name, rows, count in (
        (_CSV, stations, summary["stations"]),
        ("coverage.csv", coverage, summary["stations"]),
        ("hotspots.geojson", hotspots, summary["hotspots"] or 0),
    ):
        if len(rows) != count:
            raise damaged(folder, f"{name} has {len(rows):,} rows where it had {count:,}")
    districts = reach = None
    if "districts.csv" in files:
        table = csv("districts.csv")
        is_old = "districts.geojson" not in files
        shapes = format_1.districts(folder, table) if is_old else shapes_in("districts.geojson")
        if len(shapes) != len(table):
            raise damaged(folder, "districts.csv and districts.geojson do not match")
        districts = Districts(table, shapes)
    if summary["distance"] == "street":
        is_old = "reach.geojson" not in files
        reach = list(map(_ends, format_1.reach(folder) if is_old else shapes_in("reach.geojson")))
    types = _COLUMNS["station_hours.csv"]
    no_hours = pd.DataFrame(columns=list(types)).astype(types)
    hours = csv("station_hours.csv") if "station_hours.csv" in files else no_hours
    candidates = csv("candidates.csv") if "candidates.csv" in files else None
    closed = csv("closed.csv") if "closed.csv" in files else None
    layers = {}
    for name, types in (("kerbs", _KERB_COLUMNS), ("sites", SITE_COLUMNS)):
        if f"{name}.geojson" in files:
            with _opening(folder, f"{name}.geojson") as path:
                layers[name] = Shapes(*exports.read_geojson(path, types))
    tables = PlanTables(
        stations, hotspots, outlines, coverage, hours, candidates, districts, reach, closed
    )
    return replace(tables, kerbs=layers.get("kerbs"), sites=layers.get("sites"))


def read_spread(folder: Path) -> tuple[pd.DataFrame, Any, pd.DataFrame]:
    """The table and shapes of zones.geojson, and the table of spread.parquet."""
    with _opening(folder, "zones.geojson") as path:
        table, shapes = exports.read_geojson(path, {"zone": "str", "name": "str"})
    with _opening(folder, "spread.parquet") as path:
        spread = pd.read_parquet(path)
        if spread.groupby("area")["trips"].sum().ne(table["trips"], fill_value=0).any():
            raise ValueError("it does not have the trips of zones.geojson")
    return table, shapes, spread


def _read_stations(folder: Path, summary: PlanSummary) -> pd.DataFrame:
    """As they were measured, from a file that is as it was saved, with the labels of the other."""
    types, latest = TYPES, station_file(folder, summary)
    edited = latest.name in _edited_station_files(folder, summary)
    with _opening(folder, _GEOJSON if edited and latest.name == _CSV else _CSV) as path:
        if path.name == _CSV:
            measured = exports.read_csv(path, types, ["station", "lat", "lon", "trips_served"])
        else:
            measured = exports.read_geojson(path, types)[0]
    if not edited:
        return measured
    if (table := relabelled(measured, latest)) is None:
        raise InputError(
            f"The stations in {latest} have been changed or damaged since they were measured, so "
            "the plan's figures do not hold for them. To score them, give the folder to --base."
        )
    return table if len(table) else exports.read_csv(latest, types, [])


def _ends(lines: Any) -> tuple[Points, Points]:
    lon, lat = shapely.get_coordinates(lines).T
    return Points(lat[::2], lon[::2]), Points(lat[1::2], lon[1::2])
