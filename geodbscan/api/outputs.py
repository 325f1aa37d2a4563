"""Which files each command writes, and where it may write them."""

import os
from collections.abc import Callable, Collection
from functools import partial
from pathlib import Path

from geodbscan._core.downloaded import DOWNLOAD_FILE
from geodbscan.inputs.sources import File
from geodbscan.options import command_lines, settings_file
from geodbscan.options.combinations import SEARCH_OPTIONS
from geodbscan.options.settings import Settings
from geodbscan.plans import saving
from geodbscan.plans.checksums import CHECKSUMS
from geodbscan.plans.differences import Differences
from geodbscan.plans.exports import write_csv, write_parquet
from geodbscan.plans.fleet_results import FleetData
from geodbscan.plans.folder import Destination
from geodbscan.plans.results import ComparisonData, HotspotData, PlanData, TuningData
from geodbscan.plans.summary import Record
from geodbscan.report import pages
from geodbscan.report.fleet.page import fleet_page
from geodbscan.report.maps.basemap import Basemap, choose_basemap
from geodbscan.report.workbook import sheets

#: By command: its record, the files that it always writes, and those that it may write.
_FILES: dict[str, tuple[str, Collection[str], Collection[str]]] = {
    "plan": (
        "summary.json",
        ("report.html", "plan.xlsx", *saving.ALWAYS, settings_file.NAME, CHECKSUMS),
        (*saving.SOMETIMES, "sites.html", DOWNLOAD_FILE, *settings_file.TABLE_FILES),
    ),
    "diff": ("diff.json", ("diff.html", "diff.csv"), ("diff-districts.csv",)),
    "fleet": (
        "fleet.json",
        ("fleet.html", "cars.csv", "fleet-stations.csv", "fleet-hours.csv"),
        ("replay.parquet",),
    ),
    "hotspots": (
        "hotspots.json",
        (
            "hotspots.html",
            "hotspots.geojson",
            "hotspots.csv",
            "part-time.csv",
            "events.csv",
            "venues.csv",
            CHECKSUMS,
        ),
        (),
    ),
    "tune": ("tune.json", ("tune.html", "sweep.csv"), ()),
    "compare": ("compare.json", ("compare.html", "compare.csv"), ()),
}
#: The files that a plan is sure to have, if it is given any of these options.
_FILES_OF_OPTIONS = [
    (SEARCH_OPTIONS, ["candidates.csv"]),
    (["streets"], ["reach.geojson", "kerbs.geojson", "sites.geojson", "sites.html"]),
    (["districts"], ["districts.csv", "districts.geojson"]),
    (["close", "relocate"], ["closed.csv"]),
]


def destination(
    command: str, folder: File, inputs: Collection[str], config: Path | None = None
) -> Destination:
    """Where a command saves. `inputs` are the real paths of the files that it must not replace."""
    record, always, sometimes = _FILES[command]
    if config and config.is_dir():
        config /= settings_file.NAME
    own = os.path.realpath(config) if config else None
    return Destination(Path(folder).expanduser(), record, (*always, *sometimes), inputs, own)


def check_folder(command: str, folder: File, inputs: Collection[str], settings: Settings) -> None:
    """Refuse before a run starts what saving it would refuse."""
    names = list(_FILES[command][1])
    if command == "plan":
        names += _further_plan_files(settings)
    destination(command, folder, inputs, settings["config"]).check(names)


def _further_plan_files(settings: Settings) -> list[str]:
    names = ["station_hours.csv", DOWNLOAD_FILE] if settings.has_download else ["station_hours.csv"]
    for keywords, files in _FILES_OF_OPTIONS:
        if any(map(settings.has, keywords)):
            names += files
    return names


def page_writer(render: Callable[[], str]) -> Callable[[Path], int]:
    """A function that renders a page and writes it at a path."""
    return lambda path: path.write_bytes(render().encode(errors="replace"))


def are_traces(summary: Record) -> bool:
    """Whether the trips came from GPS traces, whose files a page must not name."""
    return bool(summary["rejected"].get("not_pickup"))


def plan_writers(found: PlanData, settings: Settings, folder: Path) -> saving.Writers:
    """The files of a plan that was made with these settings, and is to be saved in this folder."""
    basemap = choose_basemap(settings["tiles"], settings["attribution"])
    commands = command_lines.repeat_commands(settings, are_traces(found.summary))
    writers: saving.Writers = {
        "report.html": page_writer(partial(pages.plan_page, found, basemap, commands)),
        "plan.xlsx": partial(sheets.write_plan, found),
    }
    if found.tables.sites:
        writers["sites.html"] = page_writer(partial(pages.sites_page, found))
    return writers | saving.table_writers(found) | settings_file.settings_writers(settings, folder)


def diff_writers(found: Differences, basemap: Basemap) -> saving.Writers:
    """The files of a diff."""
    districts = {"diff-districts.csv": found.districts.table} if found.districts else {}
    tables = {"diff.csv": found.stations, **districts}
    return {
        "diff.html": page_writer(partial(pages.diff_page, found, basemap)),
        **{name: partial(write_csv, table) for name, table in tables.items()},
    }


def fleet_writers(found: FleetData, basemap: Basemap) -> saving.Writers:
    """The files of a fleet."""
    writers: saving.Writers = {
        "fleet.html": page_writer(partial(fleet_page, found, basemap)),
        "cars.csv": partial(write_csv, found.cars),
        "fleet-stations.csv": partial(write_csv, found.stations),
        "fleet-hours.csv": partial(write_csv, found.station_hours),
    }
    if found.replay:
        writers["replay.parquet"] = partial(write_parquet, found.replay.rows)
    return writers


def hotspot_writers(found: HotspotData, basemap: Basemap) -> saving.Writers:
    """The files of `hotspots`."""
    page = page_writer(partial(pages.hotspot_page, found, basemap))
    return {"hotspots.html": page, **saving.hotspot_table_writers(found)}


def tuning_writers(found: TuningData, step: tuple[str, str] | None) -> saving.Writers:
    """The files of `tune`. `step` is a lead-in, and what to type to make the plan."""
    return {
        "tune.html": page_writer(partial(pages.tuning_page, found, step)),
        "sweep.csv": partial(write_csv, found.sweep),
    }


def comparison_writers(found: ComparisonData, step: tuple[str, str] | None) -> saving.Writers:
    """The files of `compare`. `step` is as for `tuning_writers`."""
    return {
        "compare.html": page_writer(partial(pages.comparison_page, found, step)),
        "compare.csv": partial(write_csv, found.compared.table),
    }
