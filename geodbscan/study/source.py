"""Which trips a run reads, and how: the files that it was given, or a base plan's own."""

import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from geodbscan.errors import InputError, notice
from geodbscan.inputs.columns import WantedColumns
from geodbscan.inputs.folders import listed_outputs
from geodbscan.inputs.formats.gis import split_layer
from geodbscan.inputs.geography.crs import checked_crs
from geodbscan.inputs.geography.zones import read_zone_layer
from geodbscan.inputs.sources import list_files, table_names
from geodbscan.notices import is_about_reading
from geodbscan.options.declared import OPTIONS
from geodbscan.options.kinds import is_table
from geodbscan.options.settings import FILES, FIRST_FILES, READ, Settings
from geodbscan.options.settings_file import OWN_TRIPS
from geodbscan.plans.opening import damaged
from geodbscan.plans.summary import PlanSummary
from geodbscan.study.engine import Engine
from geodbscan.study.resolving import EarlierPlan, base_folder, saved_plan
from geodbscan.trips import filters
from geodbscan.trips.counts import Origin, naming_rides
from geodbscan.trips.loading import Trips, load_trips
from geodbscan.trips.read_settings import ReadSettings
from geodbscan.trips.rides.ride_settings import RIDE_ROLES, RideSettings
from geodbscan.trips.times.time_cells import TimeReader
from geodbscan.trips.traces.trace_columns import OCCUPIED, VACANT, OccupancyFlag, TraceSettings
from geodbscan.trips.traces.trace_privacy import anonymous_record

#: These filters need only a trip's position and time, which a plan's saved trips have.
_PLAIN_FILTERS = ("hours", "days", "start", "end", "area")


@dataclass(frozen=True)
class TripSource:
    """The trips to read, and how.

    Attributes
    ----------
    trips, reading
        The files or the DataFrame, and the options for reading them.
    record
        For the summary: the files' names and the options of reading. None for a plain DataFrame.
    paths
        The real path of each file of trips, so that saving never replaces one.
    saved_by
        The summary of the plan that saved these trips, which knows where they first came from.
    must_have
        For a base plan's trips: the rows that they had, and the error if they have no longer.
    """

    trips: list[Path] | pd.DataFrame
    reading: ReadSettings
    record: dict[str, Any] | None
    paths: list[str]
    saved_by: PlanSummary | None = None
    must_have: tuple[int, InputError] | None = None

    def read(self, engine: Engine) -> Trips:
        """Read and clean the trips."""
        engine.check_files(self.trips if isinstance(self.trips, list) else [])
        trips = load_trips(self.trips, self.reading, engine.load)
        if self.must_have and trips.counts.rows_read != self.must_have[0]:
            raise self.must_have[1]
        if not self.saved_by:
            return trips
        earlier = filter(is_about_reading, self.saved_by["warning_details"])
        notices = [notice(one["kind"], **one["values"]) for one in earlier]
        notices += [one for one in trips.origin.warnings if one not in notices]
        inputs = naming_rides(self.saved_by["inputs"], trips.origin.inputs[0])
        origin = Origin(inputs, trips.origin.time_basis, notices)
        return replace(trips, origin=origin)


def trip_source(settings: Settings) -> TripSource:
    """The trips that the settings name, or else those of their base plan's folder."""
    if settings.has(FILES):
        return _given_source(settings)
    folder = base_folder(settings)
    if folder is None:
        raise InputError("Name at least one file of pickups, or give --config or --base.")
    base = saved_plan(folder)
    return original_source(settings, base) or saved_source(settings, base, folder)


def with_rides(source: TripSource, settings: Settings) -> TripSource:
    """The same trips, to be read with their `RIDE_COLUMNS` as the settings' `RideOptions` say."""
    rides = RideSettings(*settings.values(RIDE_ROLES))
    return replace(source, reading=replace(source.reading, rides=rides))


def changed_reading(settings: Settings, base: EarlierPlan) -> list[str]:
    """The options of reading that the settings give otherwise than a base's trips had them."""
    names = [name for name in READ if name in settings.given]
    if any(isinstance(one["sample_share"], dict) for one in (settings, base.settings)):
        names.append("sample_share")  # One share for all the files would weight no row.
    changed = [name for name in names if not _is_same(settings[name], base.settings[name])]
    # A plan of a DataFrame's trips has its options of reading in its summary alone.
    typed, applied = settings.reading_record(), base.summary["reading"] or {}
    return [name for name in changed if name not in typed or typed[name] != applied.get(name)]


def _is_same(one: Any, other: Any) -> bool:
    return one is other if is_table(one) or is_table(other) else bool(one == other)


def original_source(settings: Settings, base: EarlierPlan) -> TripSource | None:
    """The files that a base plan was made from, if its saved trips cannot do what is asked.

    Those are cleaned and filtered already. They can be filtered further, but no filter can be
    widened and no other column can be read.
    """
    changed = changed_reading(settings, base)
    applied = base.summary["reading"] or {}
    if all(name in _PLAIN_FILTERS and name not in applied for name in changed):
        return None
    if settings.has(FIRST_FILES):
        source = _given_source(settings.with_values(files=settings[FIRST_FILES]))
        fault = InputError(
            f"{OPTIONS[changed[0]].flag} needs the files that the earlier plan was made from, and "
            "they have changed since. Name them to use them as they are now."
        )
        return replace(source, must_have=(base.summary["rows_read"], fault))
    for name in changed:
        if name in applied or name == "sample_share":
            raise InputError(
                f"The earlier plan's trips were read with another {OPTIONS[name].flag}, which "
                "cannot be undone. Name the files of pickups too."
            )
    return None


def saved_source(settings: Settings, base: EarlierPlan, saved: Path | pd.DataFrame) -> TripSource:
    """A plan's own trips, with any further filters that the settings give.

    Parameters
    ----------
    settings
        Of the run that is to use them.
    base, saved
        The plan, and its folder or its table of trips.

    Returns
    -------
    TripSource
    """
    summary = base.summary
    further = settings.only(changed_reading(settings, base))
    record = {**(summary["reading"] or {}), **further.reading_record()} or None
    reading = further.over(settings.only(["zones", "zone_id", "sample_share"]))
    if isinstance(saved, pd.DataFrame):
        source = _given_source(reading.with_values(files=saved))
        return replace(source, record=record, saved_by=summary)
    if not (saved / OWN_TRIPS).exists():
        raise damaged(saved, f"{OWN_TRIPS} is missing")
    source = _given_source(reading.with_values(files=[saved / OWN_TRIPS]))
    fault = damaged(saved, f"{OWN_TRIPS} does not have the rows that summary.json counts")
    return replace(source, record=record, saved_by=summary, must_have=(summary["rows_read"], fault))


def _given_source(settings: Settings) -> TripSource:
    """List the files of trips, and check how they are to be read."""
    trips, reading = settings[FILES], _read_settings(settings)
    record = settings.reading_record() or None
    if isinstance(trips, pd.DataFrame):
        earlier = trips.attrs.get("geodbscan", {})  # `read_trips` notes this on its table.
        if earlier.get("rows") == len(trips) and not record:
            record = earlier.get("options")
        return TripSource(trips, reading, record, earlier.get("paths", []))
    # A file that an option names is not trips, even where it lies in their folder.
    listing = list_files(trips, _option_files(settings))
    record = {FILES: table_names(listing.files), **(record or {})}
    if reading.tracing.flag or reading.tracing.vehicle is not None:
        record = anonymous_record(record)
    reading = replace(reading, found=listing.found, left_out=listing.left_out)
    return TripSource(listing.files, reading, record, _real_paths(listing.files))


def input_paths(source: TripSource, settings: Settings) -> list[str]:
    """The real path of every file that a run reads. Its own settings it may write again."""
    return [*source.paths, *_real_paths(_option_files(settings.without(["config"])))]


def _real_paths(paths: list[Path]) -> list[str]:
    return [os.path.realpath(split_layer(path)[0]) for path in paths]


def _option_files(settings: Settings) -> list[Path]:
    """The files that options name. Of a plan's folder, those are only the plan's own."""
    files = []
    for path in filter(Path.is_absolute, settings.paths()):
        of_plan = [path / name for name in listed_outputs(path / "summary.json")]
        files += of_plan or (list(path.iterdir()) if path.is_dir() else [path])
    return files


def _read_settings(settings: Settings) -> ReadSettings:
    """The options of reading, parsed, with the polygons of --area and --zones read."""
    zones = None
    if settings.has("zones"):
        zones = read_zone_layer(settings["zones"], settings["zone_id"])
    shares = settings["sample_share"]
    return ReadSettings(
        WantedColumns(settings["lat"], settings["lon"], or_zone=zones is not None),
        settings["time"],
        settings["weight"],
        checked_crs(settings["crs"]),
        settings["keep"] or (),
        TimeReader(settings["date_format"], settings["timezone"]),
        settings["where"] or {},
        _filters(settings),
        encoding=settings["encoding"],
        zones=zones,
        zone=settings["zone"],
        from_stand=settings["from_stand"],
        shares=shares if isinstance(shares, dict) else {},
        tracing=TraceSettings(
            _occupancy_flag(settings), settings["vehicle"], settings["all_pickups"]
        ),
    )


def _filters(settings: Settings) -> filters.Filters:
    def parsed(name: str, parse: Callable[..., Any], *flag: str) -> Any:
        return parse(settings[name], *flag) if settings.has(name) else None

    chosen = filters.Filters(
        parsed("hours", filters.parse_hours),
        parsed("days", filters.parse_days),
        parsed("start", filters.parse_moment, "--from"),
        parsed("end", filters.parse_moment, "--to"),
        parsed("area", filters.parse_area),
    )
    if chosen.start is not None and chosen.stop is not None and chosen.start >= chosen.stop:
        raise InputError("--from is later than --to, which leaves no time between them.")
    return chosen


def _occupancy_flag(settings: Settings) -> OccupancyFlag | None:
    """For GPS traces: the column that the user says shows when a cab is taken, or is free."""
    for name, state in (("occupied", OCCUPIED), ("vacant", VACANT)):
        if settings.has(name):
            return OccupancyFlag.parse(settings[name], state)
    return None
