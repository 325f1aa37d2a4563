"""Tell from their contents whether files that have no checksums are as they were written.

Version 0.1.0 saved none, and a user may delete checksums.txt. A file counts as unedited if it has
the layout and the columns that geodbscan writes, and agrees with the summary and the other files.
"""

import codecs
import csv
import html
import io
import json
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd

from geodbscan.demand.rows import COLUMNS
from geodbscan.evaluation.stations import IDENTITY, MEASURED
from geodbscan.plans.checksums import TRIPS, footers
from geodbscan.plans.summary import PlanSummary

_Summary = dict[str, Any]
_Rows = list[dict[str, str]]
_CSV, _GEOJSON = "stations.csv", "stations.geojson"
#: Positions are written to six decimals or more, and shares in full.
_ROUNDING = 1e-6


def looks_as_written(path: Path, summary: _Summary) -> bool:
    """Whether nothing shows that a file was edited. `summary` is the record that lists it."""
    check = _CHECKS.get(path.name) or _CHECKS.get(path.suffix)
    try:
        if summary.get("format") == 1 and path.suffix == ".csv" and _has_mark(path):
            return False  # Format 1 wrote none, so a spreadsheet did.
        return check is None or bool(check(path, summary))
    except (ValueError, LookupError, TypeError, ArithmeticError, csv.Error):
        return False


def _has_mark(path: Path) -> bool:
    return path.read_bytes().startswith(codecs.BOM_UTF8)


def _rows(path: Path, header: str = ".*") -> _Rows:
    """A CSV file's rows. Raises a ValueError unless its layout is ours and its header matches."""
    text, again = path.read_bytes().decode("utf-8-sig"), io.StringIO()
    names, *rows = csv.reader(io.StringIO(text, newline=""))
    csv.writer(again, lineterminator="\n").writerows([names, *rows])
    if again.getvalue() != text or not re.fullmatch(header, ",".join(names)):
        raise ValueError("saved by another program")
    return [dict(zip(names, row, strict=True)) for row in rows]


def _features(path: Path, summary: _Summary) -> list[dict[str, Any]]:
    """A GeoJSON file's features. Raises a ValueError unless its layout is ours."""
    text = path.read_bytes().decode()
    whole = json.loads(text)
    if summary["format"] == 1:
        lines = text.split("\n")
        feature = r'\{"type":"Feature","properties":\{".*\},"geometry":\{\S*\}\},?|'
        is_ours = [lines[0], *lines[-2:]] == ['{"type":"FeatureCollection","features":[', "]}", ""]
        is_ours &= all(re.fullmatch(feature, line) for line in lines[1:-2])
    else:
        is_ours = text == json.dumps(whole, ensure_ascii=False) + "\n"
    if not is_ours:
        raise ValueError("saved by another program")
    return list(whole["features"])


def _total(rows: list[dict[str, Any]], column: str) -> int:
    return sum(int(row[column]) for row in rows)


def _numbered(rows: list[dict[str, Any]], column: str, count: int) -> bool:
    return [int(row[column]) for row in rows] == list(range(1, count + 1))


def _station_rows(path: Path, summary: _Summary) -> _Rows:
    """Either file's stations as text. Raises a ValueError if they do not fit the summary."""
    if path.name == _CSV:
        rows, fits = _rows(path), True
    else:
        features = _features(path, summary)
        found = [feature["properties"] for feature in features]
        rows = [{k: "" if v is None else str(v) for k, v in row.items()} for row in found]
        fits = all(
            abs(written - row[name]) < _ROUNDING
            for feature, row in zip(features, found, strict=True)
            for written, name in zip(
                feature["geometry"]["coordinates"], ("lon", "lat"), strict=True
            )
        )
    if summary["format"] == 1:  # Later formats carry the user's own columns along.
        fits &= all(set(row) <= {*IDENTITY, *MEASURED} for row in rows)
    if not fits or (len(rows), _total(rows, "trips_served")) != (
        summary["stations"],
        summary["served"],
    ):
        raise ValueError("not the summary's stations")
    # The CSV file alone has an apostrophe before what could be a formula.
    return [{name: cell.lstrip("'") for name, cell in row.items()} for row in rows]


def _fit_the_report(rows: _Rows, folder: Path) -> bool:
    """Whether the stations that the report lists, if it is there, have these names and places."""
    report = folder / "report.html"
    page = report.read_text(encoding="utf-8", errors="replace") if report.is_file() else ""
    listed = dict(re.findall(r"<tr data-station=[^>]*><td>(\d+)</td>(.*)</tr>", page))
    for row in rows:
        line = html.unescape(listed.get(row["station"], ""))
        place = re.search(r'class="place">(?:<span>)?([-.\d]+), ([-.\d]+)<', line)
        shown = [float(part) for part in place.groups()] if place else []
        # The report rounds to four decimals, and may shorten a long name.
        moved = any(
            abs(a - float(row[n])) > 1e-4 for a, n in zip(shown, ("lat", "lon"), strict=False)
        )
        if moved or (line and row["name"][:40] not in line):
            return False
    return True


def _stations(path: Path, summary: _Summary) -> bool:
    """Where the two station files differ, the report says which changed, or else it was the CSV."""
    rows = _station_rows(path, summary)
    fits = _fit_the_report(rows, path.parent)
    try:
        others = _station_rows(path.with_name(_GEOJSON if path.name == _CSV else _CSV), summary)
    except (OSError, ValueError, LookupError, TypeError, csv.Error):
        return fits
    if [list(row.items()) for row in rows] == [list(row.items()) for row in others]:
        return fits
    return fits and (path.name == _GEOJSON or not _fit_the_report(others, path.parent))


def _hotspots(path: Path, summary: _Summary) -> bool:
    rows = [feature["properties"] for feature in _features(path, summary)]
    return (
        all(
            set(row) - {"name"} == {"hotspot", "trips", "core_trips", "span_m", "lat", "lon"}
            for row in rows
        )
        and _numbered(rows, "hotspot", summary["hotspots"] or 0)
        and (not rows or _total(rows, "trips") == summary["trips"] - summary["outliers"])
    )


def _coverage(path: Path, summary: _Summary) -> bool:
    rows = _rows(path, "stations,station_added,served,served_share,access")
    return _numbered(rows, "stations", summary["stations"]) and all(
        abs(int(row["served"]) / summary["trips"] - float(row["served_share"])) < _ROUNDING
        and 0 <= float(row["access"]) <= 1
        for row in rows
    )


def _station_hours(path: Path, summary: _Summary) -> bool:
    """It counts the served trips that have a date, and any that have only an hour."""
    total, dated = _total(_rows(path, "station,weekday,hour,trips"), "trips"), 0
    if (trips := path.with_name(TRIPS)).exists() and looks_as_written(trips, summary):
        table = pd.read_parquet(trips, columns=["time", "weight", "served"])
        dated = table["weight"][table["served"] & table["time"].notna()].sum()
    return bool(dated <= total <= summary["served"])


def _candidates(path: Path, summary: _Summary) -> bool:
    rows = _rows(path, "candidate,lat,lon(,name)?(,ref)?")
    return _numbered(rows, "candidate", len(rows))


def _districts(path: Path, summary: _Summary) -> bool:
    rows = _rows(path, "district,trips,stations,served,served_share")
    return all(_total(rows, column) == summary[column] for column in ("trips", "served"))


def _trips(path: Path, summary: _Summary) -> bool:
    """Other writers give latitudes a dictionary, or sign the file differently."""
    parts = footers(path)
    return sum(part.num_rows for part in parts) == summary["rows_read"] and all(
        part.created_by.startswith("parquet-cpp-arrow")
        and tuple(part.schema.names[: len(COLUMNS)]) == COLUMNS
        and not part.row_group(0).column(COLUMNS.index("lat")).has_dictionary_page
        for part in parts
    )


def _page(path: Path, summary: _Summary) -> bool:
    page = path.read_bytes()
    ending = re.search(rb"</(script|main|footer)>\s*</body>\s*</html>\s*\Z", page[-200:])
    return bool(ending) and page[:15].lower() == b"<!doctype html>"


def _summary(path: Path, summary: _Summary) -> bool:
    is_whole = abs(summary["served"] / summary["trips"] - summary["served_share"]) < _ROUNDING
    return bool(is_whole) and set(summary) <= {*PlanSummary.__annotations__, "files"}


#: By a file's name, or else by its ending.
_CHECKS: dict[str, Callable[[Path, _Summary], Any]] = {
    _CSV: _stations,
    _GEOJSON: _stations,
    "hotspots.geojson": _hotspots,
    "coverage.csv": _coverage,
    "station_hours.csv": _station_hours,
    "candidates.csv": _candidates,
    "districts.csv": _districts,
    "summary.json": _summary,
    TRIPS: _trips,
    ".html": _page,
    ".csv": lambda path, _: _rows(path) is not None,
    ".geojson": lambda path, summary: _features(path, summary) is not None,
}
