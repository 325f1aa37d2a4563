"""Which files each command writes, and where it may write them."""

import os
from collections.abc import Callable, Collection
from functools import partial
from pathlib import Path

from geodbscan._core.downloaded import DOWNLOAD_FILE
from geodbscan.inputs.sources import File
from geodbscan.options import command_lines, settings_file
from geodbscan.options.settings import Settings
from geodbscan.plans import saving
from geodbscan.plans.checksums import CHECKSUMS
from geodbscan.plans.differences import Differences
from geodbscan.plans.exports import write_csv
from geodbscan.plans.folder import Destination
from geodbscan.plans.results import ComparisonFindings, PlanData, TuningFindings
from geodbscan.plans.summary import Record
from geodbscan.report import pages
from geodbscan.report.maps.basemap import Basemap, choose_basemap

#: By command: its record, the files that it always writes, and those that it may write.
_FILES: dict[str, tuple[str, Collection[str], Collection[str]]] = {
    "plan": (
        "summary.json",
        ("report.html", *saving.ALWAYS, settings_file.NAME, CHECKSUMS),
        (*saving.SOMETIMES, "sites.html", DOWNLOAD_FILE, *settings_file.TABLE_FILES),
    ),
    "diff": ("diff.json", ("diff.html", "diff.csv"), ("diff-districts.csv",)),
    "tune": ("tune.json", ("tune.html", "sweep.csv"), ()),
    "compare": ("compare.json", ("compare.html", "compare.csv"), ()),
}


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
    sited = any(map(settings.has, ("stations", "cover", "close", "relocate")))
    names = ["candidates.csv"] * sited + [
        "reach.geojson",
        "kerbs.geojson",
        "sites.geojson",
        "sites.html",
    ] * settings.has("streets")
    names += [DOWNLOAD_FILE] * settings.has_download
    names += ["districts.csv", "districts.geojson"] * settings.has("districts")
    names += ["closed.csv"] * (settings.has("close") or settings.has("relocate"))
    names += ["station_hours.csv"] * (command == "plan")
    destination(command, folder, inputs, settings["config"]).check([*_FILES[command][1], *names])


def page_writer(render: Callable[[], str]) -> Callable[[Path], int]:
    return lambda path: path.write_bytes(render().encode(errors="replace"))


def are_traces(summary: Record) -> bool:
    return bool(summary["rejected"].get("not_pickup"))


def plan_writers(found: PlanData, settings: Settings, folder: Path) -> saving.Writers:
    basemap = choose_basemap(settings["tiles"], settings["attribution"])
    commands = command_lines.repeat_commands(settings, are_traces(found.summary))
    return {
        "report.html": page_writer(partial(pages.plan_page, found, basemap, commands)),
        **(
            {"sites.html": page_writer(partial(pages.sites_page, found))}
            if found.tables.sites
            else {}
        ),
        **saving.table_writers(found),
        **settings_file.settings_writers(settings, folder),
    }


def diff_writers(found: Differences, basemap: Basemap) -> saving.Writers:
    districts = {"diff-districts.csv": found.districts.table} if found.districts else {}
    tables = {"diff.csv": found.stations, **districts}
    return {
        "diff.html": page_writer(partial(pages.diff_page, found, basemap)),
        **{name: partial(write_csv, table) for name, table in tables.items()},
    }


def tuning_writers(found: TuningFindings, step: tuple[str, str] | None) -> saving.Writers:
    return {
        "tune.html": page_writer(partial(pages.tuning_page, found, step)),
        "sweep.csv": partial(write_csv, found.sweep),
    }


def comparison_writers(found: ComparisonFindings, step: tuple[str, str] | None) -> saving.Writers:
    return {
        "compare.html": page_writer(partial(pages.comparison_page, found, step)),
        "compare.csv": partial(write_csv, found.compared.table),
    }
