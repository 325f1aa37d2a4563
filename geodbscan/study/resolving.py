"""Settle a run's options, once. Those that are given win over a settings file's, those over a
study's, those over a base plan's, and those over the defaults."""

import filecmp
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from geodbscan.errors import InputError, Notice, notice
from geodbscan.evaluation.bays.assumptions import measured_figures
from geodbscan.inputs.formats.gis import split_layer
from geodbscan.inputs.sources import existing_file, list_files
from geodbscan.options import kinds, settings_file
from geodbscan.options.combinations import layered, refuse_contradictions
from geodbscan.options.declared import HOTSPOTS, OPTIONS
from geodbscan.options.reach import within_reach
from geodbscan.options.settings import (
    BASE_FOLDER,
    FILES,
    FIRST_FILES,
    INHERITED,
    NO_SETTINGS,
    OF_BASE,
    OFF,
    READ,
    Settings,
)
from geodbscan.plans.identity import folder_behind
from geodbscan.plans.opening import damaged, read_summary
from geodbscan.plans.summary import PlanSummary
from geodbscan.trips.sample_shares import shares_for_files

#: These go together: an eps that was given for one method is an error for the other.
_OF_HOTSPOTS = [name for name in INHERITED if OPTIONS[name].group == HOTSPOTS]
#: These count bays, which cannot be done without the share of all trips.
_OF_BAYS = ("dwell_s", "stand_share", "max_bays")


class Resolved(NamedTuple):
    """A run's whole settings, and warnings about anything that its base could not pass on."""

    settings: Settings
    notices: tuple[Notice, ...] = ()
    #: By keyword, the assumptions behind the bays that its base measured.
    measured: Mapping[str, float] = {}


class EarlierPlan(NamedTuple):
    """What a base plan was made with, and what it found."""

    settings: Settings
    summary: PlanSummary


def resolve(
    values: Mapping[str, Any], of_study: Settings = NO_SETTINGS, base: EarlierPlan | None = None
) -> Resolved:
    """Check the options that were given, and fill in the rest.

    Parameters
    ----------
    values
        The options by keyword, as they were typed or passed, with any trips under `FILES`.
    of_study
        The options of the study that is to make the plan.
    base
        The plan to start from, if it is held in memory. One in a folder is found from `values`.

    Returns
    -------
    Resolved

    Raises
    ------
    InputError
        If a value is wrong, or two options contradict each other.
    """
    settings = Settings.check(values)
    if settings.has("config"):
        of_file = settings_file.read_settings(settings["config"])
        if "base" in settings.given:
            of_file = of_file.without(OF_BASE)
        settings = layered(settings, of_file)
    # A study has read its trips already, and the settings of a repeat say how they were read.
    is_reading_settled = of_study.has(FILES) or settings.has(BASE_FOLDER)
    settings = layered(settings, of_study)
    if isinstance(settings["base"], Path):
        existing_file(settings["base"])
    if base is None:
        settings = _with_pages_plan(settings)
    folder = base_folder(settings)
    if folder:
        base = saved_plan(folder)
        if settings.has(BASE_FOLDER) and not is_reading_settled:
            settings = _read_as_on_page(settings, base)
        refuse_lost_files(base.settings.without(settings.given))
    resolved = inherit(settings, base) if base else Resolved(settings)
    refuse_contradictions(resolved.settings)
    return resolved


def _with_pages_plan(settings: Settings) -> Settings:
    """The settings, with the folder of the plan whose page saved their base, if one did."""
    table, folder = settings["base"], None
    if table is not None and not plan_folder(table):
        folder = folder_behind(table, settings["encoding"], settings[BASE_FOLDER])
    return settings.with_values(base_folder=folder) if folder else settings.without([BASE_FOLDER])


def _read_as_on_page(settings: Settings, base: EarlierPlan) -> Settings:
    """The settings, with a base's filters and columns if they name that base's files of trips."""
    reading = _first_reading(base.settings)
    given, first = settings[FILES], reading[FIRST_FILES]
    if not (isinstance(given, list) and first and len(given) == len(first)):
        return settings
    if not all(any(_is_same_file(file, other) for other in given) for file in first):
        return settings
    return layered(settings, reading.without([FIRST_FILES]))


def _is_same_file(first: Path, given: Path) -> bool:
    """Whether a file is one that a plan was made from, or a copy. A lost one is known by name."""
    if not (first.exists() and given.exists()):
        return first.name == given.name
    return first.samefile(given) or filecmp.cmp(first, given, shallow=False)


def inherit(settings: Settings, base: EarlierPlan) -> Resolved:
    """The settings, with whatever a base plan passes on and they do not say themselves."""
    passed_on = base.settings.only(INHERITED)
    if not settings.has(FILES):
        passed_on = passed_on.over(_first_reading(base.settings))
    passed_on = passed_on.without(settings.given)
    if any(name in settings.given for name in _OF_HOTSPOTS):
        passed_on = passed_on.without(_OF_HOTSPOTS)
    notices = []
    districts = base.summary["settings"].get("districts")
    if districts and "districts" not in {**settings.given, **passed_on.given}:
        notices.append(notice("districts_not_found", districts=districts))
    if isinstance(passed_on["sample_share"], dict) and settings.has(FILES):
        shares = _shares_of(settings[FILES], passed_on["sample_share"])
        if shares:
            passed_on = passed_on.with_values(sample_share=shares)
        else:
            notices.append(notice("shares_of_other_files", has_bays=passed_on.has("dwell_s")))
            passed_on = passed_on.without(["sample_share", *_OF_BAYS])
    measured = measured_figures(base.summary["assumptions"])
    measured = {name: value for name, value in measured.items() if name not in settings.given}
    return Resolved(layered(settings, passed_on), tuple(notices), measured)


def _first_reading(base: Settings) -> Settings:
    """How a base's trips were read, and from which files, unless they came from none."""
    files = base[FILES] if base.has(FILES) else base[FIRST_FILES]
    if not isinstance(files, list) or any(
        file.name == settings_file.OWN_TRIPS.name for file in files
    ):
        return base.only(READ)
    return base.only(READ).with_values(first_files=files)


def _shares_of(trips: Any, shares: Mapping[str, float]) -> dict[str, float] | None:
    """Those of a base's shares that name these trips' files, or None unless each file has one."""
    return None if kinds.is_table(trips) else shares_for_files(list_files(trips).files, shares)


def refuse_lost_files(settings: Settings) -> None:
    """Raise an InputError that names the option, if a file that a base passed on is gone."""
    for name, value in settings.only(INHERITED).given.items():
        if isinstance(value, Path) and not split_layer(value)[0].exists():
            flag = OPTIONS[name].flag
            raise InputError(
                f"The earlier plan was made with {value} for {flag}, and that file is gone. "
                f"Put it back, or plan with --base and give {flag} its new place, or {flag} {OFF}."
            )


def base_folder(settings: Settings) -> Path | None:
    """The folder of the saved plan that passes its trips and options on to these settings."""
    return settings[BASE_FOLDER] or plan_folder(settings["base"])


def plan_folder(base: Any) -> Path | None:
    """The folder of the saved plan that a value of --base names, or None if it names a table."""
    if not isinstance(base, Path):
        return None
    if base.name == "summary.json":
        return base.parent
    return base if base.is_dir() else None


def saved_plan(folder: Path) -> EarlierPlan:
    """The summary of the plan in a folder, and what that plan was made with."""
    summary = read_summary(folder)[0]
    return EarlierPlan(saved_settings(folder, summary), summary)


def saved_settings(folder: Path, summary: PlanSummary) -> Settings:
    """What a saved plan was made with. Its summary has the values, and settings.toml the files."""
    recorded = {name: summary["settings"].get(name) for name in INHERITED}
    recorded = {
        name: value
        for name, value in recorded.items()
        if value not in (None, OPTIONS[name].default)
    }
    layers = [name for name in recorded if OPTIONS[name].kind in (kinds.FILE, kinds.STREETS)]
    values = Settings.check(recorded).without(layers)
    if isinstance(values["sample_share"], dict):  # The summary may hide the files' names.
        values = values.without(["sample_share"])
    if summary["format"] == 1:
        return values.over(_format_1_files(folder, {name: recorded[name] for name in layers}))
    if not (folder / settings_file.NAME).exists():
        raise damaged(folder, f"{settings_file.NAME} is missing")
    return values.over(settings_file.read_settings(folder))


def _format_1_files(folder: Path, file_names: Mapping[str, Any]) -> Settings:
    """Format 1 kept only its files' names, so they are sought in and beside its folder, and here.

    Districts change no other figure, so a plan can do without them.
    """
    files: dict[str, Any] = {
        FILES: [folder / settings_file.OWN_TRIPS],
        "base": folder / settings_file.OWN_STATIONS,
    }
    for name, file_name in file_names.items():
        homes = folder, folder.parent, Path.cwd()
        places = [within_reach(home / Path(file_name).name) for home in homes]
        path = next(filter(Path.exists, places), places[0])
        if name != "districts" or path.exists():
            files[name] = path
    return Settings(files)
