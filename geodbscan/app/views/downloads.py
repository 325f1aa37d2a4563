"""The files of a scenario that are meant to be sent on. Its trips are never among them."""

import io
import zipfile
from pathlib import Path
from tempfile import TemporaryDirectory

from geodbscan.api import outputs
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
#: The same for a fleet. Its replay has a row for each trip, and so is not among them.
FLEET_TITLES = {
    "fleet.html": "Download the report",
    "cars.csv": "The dispatcher's sheet",
    "fleet-stations.csv": "Pickups, drop-offs and fares",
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


def fleet_file(desk: Desk, name: str, fleet_id: str) -> bytes:
    """One of the `FLEET_TITLES`, of the fleet that a page showed."""
    draft = desk.history.current
    if name not in FLEET_TITLES or not draft.trips:
        raise InputError("The fleet has no such file to send.")
    if fleet_id != draft.fleet_id:
        raise InputError("The fleet was changed in another window. Look at it, and try again.")
    basemap = choose_basemap(scenarios.tiles_of(draft))
    with TemporaryDirectory() as scratch:
        outputs.fleet_writers(desk.analysis.fleet(draft), basemap)[name](Path(scratch, name))
        return Path(scratch, name).read_bytes()


def diff_page(desk: Desk, a: str, b: str) -> bytes:
    """diff.html for two scenarios."""
    basemap = choose_basemap(OPTIONS["tiles"].default)
    return pages.diff_page(scenarios.differences(desk, a, b), basemap).encode(errors="replace")
