"""The files of a scenario that are meant to be sent on. Its trips are never among them."""

import io
import zipfile
from pathlib import Path

from geodbscan.app.work import scenarios
from geodbscan.app.work.desk import Desk
from geodbscan.app.work.workspace import Workspace
from geodbscan.errors import InputError
from geodbscan.options.declared import OPTIONS
from geodbscan.report import pages
from geodbscan.report.maps.basemap import choose_basemap

#: Each file that a plan may have, with what the page calls it.
_TITLES = {
    "report.html": "The report",
    "sites.html": "The site sheets",
    "plan.xlsx": "The plan, for Excel",
    "plan.gpkg": "Every layer, for GIS",
    "stations.csv": "Stations",
    "station_hours.csv": "Stations by hour",
    "coverage.csv": "What each station adds",
    "districts.csv": "Districts",
    "closed.csv": "Stands that close or move",
    "stations.geojson": "Stations, for GIS",
    "stations.kml": "Stations, for a phone's map",
    "kerbs.geojson": "Kerbs, for GIS",
    "credits.txt": "Credits for the street data",
}


def files_to_send(workspace: Workspace, scenario: str) -> dict[str, str]:
    """The names of those that a scenario has, each with its title."""
    folder = scenarios.folder_of(workspace, scenario)
    return {name: title for name, title in _TITLES.items() if (folder / name).is_file()}


def file_to_send(workspace: Workspace, scenario: str, name: str) -> Path:
    """The path of one of the `files_to_send`. Raises InputError for any other name."""
    if name not in files_to_send(workspace, scenario):
        raise InputError("The scenario has no such file to send.")
    return scenarios.folder_of(workspace, scenario) / name


def archive(workspace: Workspace, scenario: str) -> bytes:
    """All the `files_to_send` as a zip archive, in which the report still finds its sheets."""
    folder, file = scenarios.folder_of(workspace, scenario), io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as zipped:
        for name in files_to_send(workspace, scenario):
            zipped.write(folder / name, name)
    return file.getvalue()


def diff_page(desk: Desk, a: str, b: str) -> bytes:
    """diff.html for two scenarios."""
    basemap = choose_basemap(OPTIONS["tiles"].default)
    return pages.diff_page(scenarios.differences(desk, a, b), basemap).encode(errors="replace")
