"""Scenarios, which are the plan folders in the workspace, whoever made them."""

import os
import shutil
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from geodbscan._core.downloaded import DOWNLOAD_FILE
from geodbscan.api.plan_object import Plan
from geodbscan.api.public import start_engine
from geodbscan.app.work import jobs
from geodbscan.app.work.desk import Desk
from geodbscan.app.work.draft import FILE_OPTIONS, SEPARATOR, TYPED_OPTIONS, Draft
from geodbscan.app.work.workspace import DEVICE_NAME, INPUTS, UNSAFE_CHARACTERS, Workspace
from geodbscan.demand.areas import ZONES
from geodbscan.errors import InputError
from geodbscan.inputs.folders import listed_outputs
from geodbscan.inputs.formats.gis import split_layer
from geodbscan.options import kinds, settings_file
from geodbscan.options.declared import OPTIONS
from geodbscan.options.settings import FILES, Settings
from geodbscan.plans.differences import Differences
from geodbscan.plans.opening import read_summary
from geodbscan.plans.summary import PlanSummary
from geodbscan.study.comparing import make_diff
from geodbscan.study.memory import Memory
from geodbscan.study.planning import HeldPlan
from geodbscan.study.reopening import reopen
from geodbscan.study.resolving import saved_plan
from geodbscan.study.start import read_start

_RECORD = "summary.json"
_MOST_NAME_LETTERS = 60


class Scenario(NamedTuple):
    """A plan's name and its summary, or else the reason why it cannot be opened."""

    name: str
    summary: PlanSummary | None
    fault: str = ""


def list_scenarios(workspace: Workspace) -> list[Scenario]:
    """Every scenario, with the oldest first."""
    records = [
        record
        for record in workspace.folder.glob(f"*/{_RECORD}")
        if _is_plain_name(record.parent.name) and workspace.may_read(record.parent)
    ]
    scenarios = []
    for record in sorted(records, key=os.path.getmtime):
        try:
            scenarios.append(Scenario(record.parent.name, read_summary(record.parent)[0]))
        except InputError as fault:
            scenarios.append(Scenario(record.parent.name, None, str(fault)))
    return scenarios


def scenario_names(workspace: Workspace) -> list[str]:
    """The names of the scenarios, without the cost of reading them."""
    return [record.parent.name for record in workspace.folder.glob(f"*/{_RECORD}")]


def _is_plain_name(name: str) -> bool:
    return name.isprintable() and name not in ("", "..") and Path(name).name == name


def folder_of(workspace: Workspace, name: str) -> Path:
    """The folder of a scenario. Raises InputError if there is none of that name."""
    folder = workspace.folder / name
    if not (
        _is_plain_name(name) and workspace.may_read(folder) and os.path.isfile(folder / _RECORD)
    ):
        raise InputError(f"There is no scenario called {name}. It may have been deleted or moved.")
    return folder


def keep(desk: Desk, draft: Draft, name: str, *, replaces: bool) -> None:
    """Save a draft's plan as a new scenario, or in the place of one if it `replaces` that."""
    if replaces:
        folder_of(desk.workspace, name)
    else:
        _refuse_unfit_name(desk.workspace, name)
    if not draft.trips:
        raise InputError("There is no plan to keep yet. Start with a file of pickups.")
    plan = Plan(desk.analysis.plan(draft))
    jobs.progress("Writing the report")
    plan.save(desk.workspace.folder / name, tiles=tiles_of(draft))
    desk.history.name_scenario(name, draft)


def tiles_of(draft: Draft) -> str:
    """The basemap of a draft's maps. The sample city has none, since it lies in the open sea."""
    return "none" if draft.options.get("tiles") == "none" else str(OPTIONS["tiles"].default)


def _refuse_unfit_name(workspace: Workspace, name: str) -> None:
    if not 0 < len(name) <= _MOST_NAME_LETTERS:
        raise InputError(f"Give the scenario a name of 1 to {_MOST_NAME_LETTERS} letters.")
    if UNSAFE_CHARACTERS.search(name) or not name.isprintable() or name != name.strip("."):
        raise InputError(
            "The name becomes a folder's, so it cannot have any of < > : \" / \\ | ? * in it, or "
            "a full stop at either end."
        )
    is_reserved = name.lower() == INPUTS or DEVICE_NAME.match(name)
    if is_reserved or os.path.lexists(workspace.folder / name):
        raise InputError(f"The name {name} is taken. Choose another.")


def delete(desk: Desk, name: str) -> None:
    """Delete a scenario's own files, and then its folder unless the user has put others in it."""
    folder = folder_of(desk.workspace, name)
    own = listed_outputs(folder / _RECORD) - {_RECORD}
    for path in [*(path for path in folder.iterdir() if path.name in own), folder / _RECORD]:
        if path.is_dir() and not path.is_symlink():  # A cluster saves its trips in parts.
            shutil.rmtree(path)
        else:
            path.unlink()
    with suppress(OSError):
        folder.rmdir()
    desk.history.name_scenario(name, None)


def opened(desk: Desk, name: str) -> HeldPlan:
    """A scenario's plan as it was saved. The last few are remembered until their files change."""
    folder = folder_of(desk.workspace, name)
    return _reopened(folder, max(path.stat().st_mtime_ns for path in [folder, *folder.iterdir()]))


@lru_cache(2)
def _reopened(folder: Path, changed_ns: int) -> HeldPlan:
    return reopen(folder, start_engine(None, None, jobs.progress))[0]


def differences(desk: Desk, a: str, b: str) -> Differences:
    """What changes from one scenario to another, as `geodbscan diff` finds it."""
    before, after = opened(desk, a), opened(desk, b)
    if _is_lost(after.settings["streets"]):
        raise InputError(
            f"{b} measures walks along {after.settings['streets'].name}, which is not in the "
            "workspace. Open that scenario, drop the file on the page, and keep it again."
        )
    return make_diff(before, after, {"before": a, "after": b}, None)


def as_repeated(settings: Settings, folder: Path) -> Settings:
    """The options that repeat a scenario: its own, or its settings file if the app lacks a file."""
    if settings.has_download:
        settings = settings.with_values(streets=folder / DOWNLOAD_FILE)
    if any(map(_is_lost, [*(settings[FILES] or []), *settings.paths()])):
        return Settings({"config": folder / settings_file.NAME})
    return settings


def _is_lost(value: Any) -> bool:
    return isinstance(value, Path) and not split_layer(value)[0].exists()


def as_draft(workspace: Workspace, name: str) -> Draft:
    """A draft with a scenario's trips, options and stations, as they are now in its folder.

    The draft gets its own copy of whatever it needs from that folder, and so outlives it.
    """
    folder = folder_of(workspace, name)
    settings, summary = saved_plan(folder)
    start = read_start(Settings({"base": folder}), Memory())
    settings = _with_own_files(settings, summary, folder)

    def stored(option: str, value: Any) -> str:
        if not isinstance(value, Path):  # Streets that were downloaded.
            value = folder / DOWNLOAD_FILE
        if not Path(os.path.realpath(value)).is_relative_to(folder):
            return workspace.stored(value)
        if value.name in settings_file.TABLE_FILES:
            return workspace.store_table(option, settings_file.read_table(value))
        return workspace.stored(_copied_to_inputs(workspace, value))

    files = {name: stored(name, settings[name]) for name in FILE_OPTIONS if settings.has(name)}
    files["base"] = workspace.store_table("base", start.as_table())
    if isinstance(settings["area"], Path):
        files["area"] = stored("area", settings["area"])
    # The base has the stations that these made, and lacks the stands that they closed.
    settings = settings.without(["stations", "cover", "close", "relocate", *files])
    options = {
        name: _typed(name, settings[name]) for name in TYPED_OPTIONS if settings.changes(name)
    }
    options["stations"] = str(int((~start.stations.existing).sum()))
    if settings["tiles"] == "none":
        options["tiles"] = "none"
    trips = tuple(stored(FILES, file) for file in settings[FILES])
    return Draft(trips, files, options, layout=files["base"], scenario=name)


def _with_own_files(settings: Settings, summary: PlanSummary, folder: Path) -> Settings:
    """The settings, with what the plan's folder has in place of files that are out of reach."""
    if not settings.has(FILES) or any(map(_is_lost, [*settings[FILES], settings["area"]])):
        own_trips = [folder / settings_file.OWN_TRIPS]
        settings = settings_file.with_own_trips(settings).with_values(files=own_trips)
    if _is_lost(settings["existing"]):
        settings = settings.without(["existing"])
    if _is_lost(settings["districts"]) and (folder / "districts.geojson").exists():
        own = folder / "districts.geojson"
        settings = settings.with_values(districts=own, district_column="district")
    estimated = summary["estimated"]
    if _is_lost(settings["zones"]) and estimated and estimated["positions"] == ZONES:
        settings = settings.with_values(zones=folder / "zones.geojson", zone_id="zone")
    return settings


def _copied_to_inputs(workspace: Workspace, path: Path) -> Path:
    """Copy one of a plan's files. Its trips take the summary that says how they were read."""
    stage = workspace.stage()
    (shutil.copytree if path.is_dir() else shutil.copyfile)(path, stage / path.name)
    if path.name == settings_file.OWN_TRIPS.name:
        shutil.copyfile(path.with_name(_RECORD), stage / _RECORD)
    return workspace.take_in(stage)[0].with_name(path.name)


def _typed(name: str, value: Any) -> str | bool:
    kind = OPTIONS[name].kind
    return value if kind is kinds.SWITCH else f"{SEPARATOR} ".join(kind.words(value))
