"""Read a saved plan's summary and tables back."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import pandas as pd
import shapely

from geodbscan._core.limited_reading import read_nested
from geodbscan._core.sphere import Points, distance_m
from geodbscan.demand.areas import ZONES
from geodbscan.errors import InputError
from geodbscan.evaluation import closures
from geodbscan.evaluation.by_district import Districts
from geodbscan.inputs.geography.layers import Layer
from geodbscan.plans import exports, format_1, older_summaries
from geodbscan.plans.checksums import changed_files
from geodbscan.plans.results import SITE_COLUMNS, PlanTables, Shapes
from geodbscan.plans.summary import FORMAT, PlanSummary
from geodbscan.stations.station_files import read_stations
from geodbscan.stations.table import (
    HOURS,
    OWN_PREFIX,
    PLACE_LABELS,
    SAME_PLACE_M,
    TYPES,
    own_columns,
)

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


#: A column that a table has only if a later release saved it.
_LATER_COLUMNS = ("moved_m",)


def damaged(folder: Path, fault: str) -> InputError:
    """The error to raise for a saved plan with this fault."""
    return InputError(f"The plan in {folder} is damaged: {fault}. Restore it, or make it again.")


@contextmanager
def _opening(folder: Path, name: str) -> Iterator[Path]:
    """Give a file's path, and turn any fault in reading it into a message that names it."""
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
        files = msgspec.convert(summary.pop("files"), list[str])
        older_summaries.check(summary)
        return older_summaries.completed(summary, folder), files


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
    changed = changed_files(folder, (_CSV, _GEOJSON))
    if changed is None:
        # With no checksums, one of the two may have been edited. That is taken to be the CSV file,
        # unless the GeoJSON has lost a row or has a point that is not at its lat and lon.
        with _opening(folder, _GEOJSON) as path:
            table, shapes = exports.read_geojson(path, TYPES)
            as_saved = len(table) == summary["stations"] and (
                shapely.equals_exact(shapes, shapely.points(table["lon"], table["lat"]), 1e-8).all()
            )
        return [_CSV] if as_saved else [_GEOJSON]
    return changed


def made_labels(summary: PlanSummary) -> list[str]:
    """Which of the `PLACE_LABELS` a plan works out for its stations."""
    labels = ["street"] if summary["distance"] == "street" else []
    has_zones = summary["estimated"] and summary["estimated"]["positions"] == ZONES
    return [*labels, "district"] if summary["settings"].get("districts") or has_zones else labels


def relabelled(measured: pd.DataFrame, edited: Layer, summary: PlanSummary) -> pd.DataFrame | None:
    """A plan's station table with the changes in an edited copy of it that no figure depends on.

    Parameters
    ----------
    measured
        The table as the plan made it.
    edited
        The copy. Its `name`, `ref`, `fixed`, `street`, `district` and own columns are taken over.
        A changed `street` or `district` goes beside one that the plan works out, as the user's own.
    summary
        The plan's.

    Returns
    -------
    DataFrame or None
        None if the plan's figures would not hold: the copy has other stations, or has them in
        other places, or has changed `existing`, `phase`, `max_bays` or a stand's `hours`.
    """
    file = read_stations(edited, made_labels=())
    copy = file.stations.take(np.argsort(file.stations.numbers)).table
    if file.conflicts or copy["station"].tolist() != measured["station"].tolist():
        return None
    if (distance_m(Points.of(copy), Points.of(measured)) > SAME_PLACE_M).any():
        return None
    settled = ["existing", "phase", "max_bays"]
    if (
        not copy[settled]
        .astype("Float64")
        .equals(measured.reindex(columns=settled).astype("Float64"))
    ):
        return None
    hours = (one.reindex(columns=[HOURS]).astype("str").fillna("") for one in (copy, measured))
    if summary["review"] and not pd.DataFrame.equals(*hours):
        return None
    table = measured.drop(columns=own_columns(measured)).assign(name=copy["name"])
    for name in ("ref", "fixed"):
        if name in table or copy[name].any():
            table[name] = copy[name]
    users = copy[own_columns(copy)]
    for label in PLACE_LABELS:
        own = OWN_PREFIX + label
        if own not in users or own in measured:
            continue
        if label not in made_labels(summary):
            table[label] = users.pop(own)
        elif (users[own] == measured[label].fillna("")).all():
            del users[own]
    return table.join(users)


def read_csv_table(folder: Path, name: str) -> pd.DataFrame:
    """One of a saved plan's CSV files, other than its stations."""
    needed = [column for column in _COLUMNS[name] if column not in _LATER_COLUMNS]
    with _opening(folder, name) as path:
        return exports.read_csv(path, _COLUMNS[name], needed)


def read_tables(folder: Path, summary: PlanSummary, files: list[str]) -> PlanTables:
    """Read every table of a saved plan but its trips.

    Parameters
    ----------
    folder, summary, files
        The plan's folder, and what `read_summary` gave for it.

    Returns
    -------
    PlanTables
        Without `by_area`, which needs the trips.
    """
    csv = partial(read_csv_table, folder)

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


def measured_stations(folder: Path, summary: PlanSummary) -> pd.DataFrame | None:
    """A saved plan's stations as they were measured, or None if both their files were edited."""
    edited = _edited_station_files(folder, summary)
    if _CSV not in edited:
        with _opening(folder, _CSV) as path:
            return exports.read_csv(path, TYPES, ["station", "lat", "lon", "trips_served"])
    if _GEOJSON not in edited:
        with _opening(folder, _GEOJSON) as path:
            return exports.read_geojson(path, TYPES)[0]
    return None


def _read_stations(folder: Path, summary: PlanSummary) -> pd.DataFrame:
    """The stations as they were measured, with the labels of the file that was edited since."""
    latest = station_file(folder, summary)
    measured = measured_stations(folder, summary)
    assert measured is not None, "station_file refuses where both files were edited"
    if not _edited_station_files(folder, summary):
        return measured
    table = relabelled(measured, latest, summary)
    if table is None:
        raise InputError(
            f"The stations in {latest} have been changed or damaged since they were measured, so "
            "the plan's figures do not hold for them. To score them, give the folder to --base."
        )
    return table if len(table) else exports.read_csv(latest, TYPES, [])


def _ends(lines: Any) -> tuple[Points, Points]:
    lon, lat = shapely.get_coordinates(lines).T
    return Points(lat[::2], lon[::2]), Points(lat[1::2], lon[1::2])
