"""Which files each command writes."""

from collections.abc import Callable, Collection
from functools import partial
from pathlib import Path
from typing import Any

import shapely

from geodbscan.inputs.sources import File
from geodbscan.plans import exports
from geodbscan.plans.folder import Destination
from geodbscan.plans.results import ComparisonFindings, Findings, TuningFindings
from geodbscan.report import pages
from geodbscan.report.basemap import Basemap

_ALWAYS = [
    "report.html",
    "stations.csv",
    "stations.geojson",
    "hotspots.geojson",
    "coverage.csv",
    "trips.parquet",
]
_FILES = {
    "plan": [*_ALWAYS, "station_hours.csv", "candidates.csv", "districts.csv"],
    "tune": ["tune.html", "sweep.csv"],
    "compare": ["compare.html", "compare.csv"],
}


def _destination(command: str, folder: File, inputs: Collection[str]) -> Destination:
    record = "summary.json" if command == "plan" else f"{command}.json"
    return Destination(Path(folder).expanduser(), record, _FILES[command], inputs)


def check_folder(
    command: str, folder: File, inputs: Collection[str], *, sited: bool, districts: bool
) -> None:
    """Refuse before a run starts what saving it would refuse."""
    unused = {"candidates.csv": not sited, "districts.csv": not districts}
    _destination(command, folder, inputs).check([n for n in _FILES[command] if not unused.get(n)])


def plan_files(found: Findings) -> list[str]:
    optional = {
        "station_hours.csv": len(found.profiles.table) > 0,
        "candidates.csv": found.candidates is not None,
        "districts.csv": found.districts is not None,
    }
    return [*_ALWAYS, *(name for name, present in optional.items() if present), "summary.json"]


def _save(
    command: str,
    found: Findings | TuningFindings | ComparisonFindings,
    folder: File,
    writers: dict[str, Callable[[Path], Any]],
) -> None:
    destination = _destination(command, folder, found.origin.paths)
    summary = found.summary | {"files": [*writers, destination.record]}
    with destination.staging(list(writers), summary) as stage:
        for name, write in writers.items():
            write(stage / name)


def _page(render: Callable[[], str], path: Path) -> None:
    path.write_bytes(render().encode(errors="replace"))


def save_plan(found: Findings, folder: File, basemap: Basemap) -> None:
    stations = found.stations
    places = shapely.points(stations["lon"], stations["lat"])
    writers: dict[str, Callable[[Path], Any]] = {
        "report.html": partial(_page, partial(pages.plan_page, found, basemap)),
        "stations.csv": partial(exports.write_csv, stations),
        "stations.geojson": partial(exports.write_geojson, stations, places),
        "hotspots.geojson": partial(
            exports.write_geojson, exports.hotspots_frame(found), found.outlines.shapes
        ),
        "coverage.csv": partial(exports.write_csv, found.coverage),
        "trips.parquet": partial(exports.write_trips, found),
        "station_hours.csv": partial(exports.write_csv, found.profiles.served),
        "candidates.csv": partial(exports.write_csv, found.candidates),
        "districts.csv": partial(exports.write_csv, found.districts and found.districts.table),
    }
    _save("plan", found, folder, {n: w for n, w in writers.items() if n in plan_files(found)})


def save_tuning(found: TuningFindings, folder: File) -> None:
    page = partial(_page, partial(pages.tuning_page, found))
    _save(
        "tune",
        found,
        folder,
        {"tune.html": page, "sweep.csv": partial(exports.write_csv, found.sweep)},
    )


def save_comparison(found: ComparisonFindings, folder: File) -> None:
    page = partial(_page, partial(pages.comparison_page, found))
    table = partial(exports.write_csv, found.compared.table)
    _save("compare", found, folder, {"compare.html": page, "compare.csv": table})
