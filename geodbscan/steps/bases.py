"""Take up what a settings file or an earlier plan brings to a run."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from geodbscan.errors import InputError
from geodbscan.inputs.folders import listed_outputs
from geodbscan.inputs.formats.gis import split_layer
from geodbscan.inputs.geography.layers import Layer
from geodbscan.options import kinds, settings_file
from geodbscan.options.declared import HOTSPOTS, OPTIONS
from geodbscan.options.settings import FILES, OFF, READ, Settings
from geodbscan.plans.opening import damaged, read_summary, station_file
from geodbscan.plans.summary import OSM_CREDIT, Lineage, PlanSummary
from geodbscan.stations.station_files import read_base, read_stands, with_stands
from geodbscan.stations.table import NO_STATIONS, Stations

#: The key in a DataFrame's `attrs` under which `plan.stations` carries its plan's lineage.
LINEAGE_KEY = "geodbscan_lineage"
INHERITED = [name for name, option in OPTIONS.items() if option.inherited]
#: These go together: an eps that was given for one method is an error for the other.
_OF_HOTSPOTS = [name for name in INHERITED if OPTIONS[name].group == HOTSPOTS]


class Start(NamedTuple):
    """The stations that a plan starts from: a base's, and existing stands."""

    stations: Stations = NO_STATIONS
    #: Of the plan that gave them their numbers, if any did and it is known.
    lineage: Lineage | None = None
    warnings: tuple[str, ...] = ()
    #: Whether a base owes its places and names to OpenStreetMap.
    from_osm: bool = False

    def warning_of(self, more: list[str]) -> "Start":
        """The same start, with more warnings."""
        return self._replace(warnings=(*self.warnings, *more))


def gather_settings(values: Mapping[str, Any]) -> Settings:
    """Check the values, and fill in those that --config and then --base bring."""
    settings = Settings.check(values)
    if settings.has("config"):
        settings = settings.over(settings_file.read_settings(settings["config"]))
    if folder := _plan_folder(settings["base"]):
        settings = inheriting(settings, saved_settings(folder, read_summary(folder)[0]))
    return settings


def inheriting(settings: Settings, base: Settings) -> Settings:
    """The settings, with what a base plan passes on. With no trips, they take the base's too."""
    own_hotspots = any(name in settings.given for name in _OF_HOTSPOTS)
    names = [name for name in INHERITED if not (own_hotspots and name in _OF_HOTSPOTS)]
    brought = base.only(names if settings.has(FILES) else [*names, FILES, *READ])
    for name, value in brought.without(settings.given).given.items():
        if name != FILES and isinstance(value, Path) and not split_layer(value)[0].exists():
            flag = OPTIONS[name].flag
            raise InputError(
                f"The earlier plan was made with {value} for {flag}, and that file is gone. "
                f"Put it back, or plan with --base and give {flag} its new place, or {flag} {OFF}."
            )
    return settings.over(brought)


def saved_settings(folder: Path, summary: PlanSummary) -> Settings:
    """What a saved plan was made with. Its summary has the values, and settings.toml the files."""
    recorded = {name: summary["settings"].get(name) for name in INHERITED}
    recorded = {name: v for name, v in recorded.items() if v not in (None, OPTIONS[name].default)}
    layers = [name for name in recorded if OPTIONS[name].kind in (kinds.FILE, kinds.STREETS)]
    by_file = ["sample_share"] * isinstance(recorded.get("sample_share"), dict)
    values = Settings.check(recorded).without([*layers, *by_file])
    if summary["format"] > 1:
        if not (folder / settings_file.NAME).exists():
            raise damaged(folder, f"{settings_file.NAME} is missing")
        return values.over(settings_file.read_settings(folder))
    # Format 1 kept only the files' names. Districts change no other figure, so they can be spared.
    found = {name: _by_name(str(recorded[name]), folder) for name in layers}
    found = {name: path for name, path in found.items() if name != "districts" or path.exists()}
    own = {FILES: [folder / settings_file.OWN_TRIPS], "base": folder / settings_file.OWN_STATIONS}
    return values.over(Settings(own | found))


def _by_name(name: str, folder: Path) -> Path:
    """A file with this name in the plan's folder, above it or in the current one, if any has it."""
    places = [place / Path(name).name for place in (folder, folder.parent, Path.cwd())]
    return next(filter(Path.exists, places), places[0])


def spared_districts(summary: PlanSummary, settings: Settings) -> tuple[str, ...]:
    """A warning, if a plan had districts and one that is made from it will have none."""
    name = summary["settings"].get("districts")
    if name is None or "districts" in settings.given:
        return ()
    return (
        f"The earlier plan counted trips by the districts in {name}, and did not record where that "
        "file is. Give it to --districts to count them again.",
    )


def read_start(settings: Settings) -> Start:
    """Read the stations that --base and --existing name."""
    start = _read_base(settings) if settings.has("base") else None
    if not settings.has("existing"):
        return start or Start()
    stands, _, warnings = read_stands(settings["existing"], settings["encoding"])
    if start:
        return start._replace(stations=with_stands(start.stations, stands)).warning_of(warnings)
    return _descended(stands, _lineage(settings["existing"]), *warnings)


def _read_base(settings: Settings) -> Start:
    if folder := _plan_folder(settings["base"]):
        summary = read_summary(folder)[0]
        stations, moved, misread = read_base(station_file(folder, summary), settings["encoding"])
        warnings = *moved, *misread, *spared_districts(summary, settings)
        start = _descended(stations, summary["lineage"], *warnings)
        return start._replace(from_osm=OSM_CREDIT in summary["credits"])
    stations, moved, misread = read_base(settings["base"], settings["encoding"])
    return _descended(stations, _lineage(settings["base"]), *moved, *misread)


def _descended(stations: Stations, lineage: Lineage | None, *warnings: str) -> Start:
    last_number = max(stations.last_number, lineage["last_station"] if lineage else 0)
    return Start(Stations(stations.table, last_number), lineage, warnings)


def _plan_folder(base: Any) -> Path | None:
    if isinstance(base, Path) and base.name == "summary.json":
        return base.parent
    return base if isinstance(base, Path) and base.is_dir() else None


def _lineage(table: Layer) -> Lineage | None:
    """That of the plan whose own station table this is, if it is one."""
    if isinstance(table, pd.DataFrame):
        return table.attrs.get(LINEAGE_KEY)  # type: ignore[no-any-return]
    path = Path(table)
    is_own = path.stem == "stations" and path.name in listed_outputs(path.with_name("summary.json"))
    return read_summary(path.parent)[0]["lineage"] if is_own else None
