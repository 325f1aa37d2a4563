"""What is asked of a run: its options checked against each other, and their files read.

All of this is done before any long work starts, so that a mistake costs no time.
"""

import math
import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from geodbscan.demand.named_periods import parse_periods
from geodbscan.errors import InputError
from geodbscan.evaluation.bays.queueing import BaySizing
from geodbscan.evaluation.evaluate import Measures
from geodbscan.hotspots.choice import ClusterSettings
from geodbscan.inputs.columns import WantedColumns
from geodbscan.inputs.folders import Listing, listed_outputs
from geodbscan.inputs.formats.gis import split_layer
from geodbscan.inputs.geography.crs import checked_crs
from geodbscan.inputs.geography.district_needs import DistrictNeeds, read_districts
from geodbscan.inputs.geography.layers import read_polygons
from geodbscan.inputs.geography.places import read_place_table
from geodbscan.inputs.geography.zones import read_zone_layer
from geodbscan.inputs.sources import existing_file, list_files, table_names
from geodbscan.options.declared import OPTIONS
from geodbscan.options.settings import FILES, Settings
from geodbscan.siting.constraints.rules import OutsideExclusions, Rules
from geodbscan.siting.edits import Edits
from geodbscan.siting.problem import Budget, Centroids
from geodbscan.steps.bases import Start, read_start
from geodbscan.trips import filters
from geodbscan.trips.read_settings import ReadSettings
from geodbscan.trips.sample_shares import overall_share
from geodbscan.trips.times.time_cells import TimeReader
from geodbscan.trips.traces.trace_columns import OCCUPIED, VACANT, Flag, Tracing
from geodbscan.trips.traces.trace_privacy import anonymous_record
from geodbscan.walking.names import Namer
from geodbscan.walking.straight import StraightLine

_NEEDS = ("district_stations", "district_share", "priority")


@dataclass(frozen=True)
class Source:
    """The trips to read, and how."""

    trips: list[Path] | pd.DataFrame
    reading: ReadSettings
    #: For the summary: the files' names and the options of reading. None for a DataFrame.
    record: dict[str, Any] | None
    #: The real path of every file that the run reads, so that saving never replaces one.
    paths: list[str]


@dataclass(frozen=True)
class Request:
    settings: Settings
    clustering: ClusterSettings
    rules: Rules
    measures: Measures
    wanted: Centroids | Budget | None
    start: Start
    edits: Edits
    #: With streets: what forbids stopping along them, and whether they are OpenStreetMap's.
    marks: pd.DataFrame | None = None
    from_osm: bool = False


def check_source(settings: Settings) -> Source:
    """List the files of trips, and check how they are to be read."""
    trips, record = _trips(settings), settings.reading_record() or None
    reading = _reading(settings)
    if isinstance(trips, pd.DataFrame):
        earlier = trips.attrs.get("geodbscan", {})  # from `read_trips`
        is_as_read = earlier.get("rows") == len(trips) and not record
        record = earlier.get("options") if is_as_read else record
        return Source(trips, reading, record, input_paths(settings))
    record = {FILES: table_names(trips.files), **(record or {})}
    if reading.tracing.flag or reading.tracing.vehicle is not None:
        record = anonymous_record(record)
    reading = replace(reading, found=trips.found, left_out=trips.left_out)
    return Source(trips.files, reading, record, input_paths(settings))


def input_paths(settings: Settings) -> list[str]:
    """The real path of every file that a run reads. Its own settings it may write again."""
    trips, others = _trips(settings), _other_files(settings.without(["config"]))
    if isinstance(trips, pd.DataFrame):
        files = trips.attrs.get("geodbscan", {}).get("paths", [])
    else:
        files = trips.files
    return [os.path.realpath(split_layer(path)[0]) for path in (*files, *others)]


def _trips(settings: Settings) -> Listing | pd.DataFrame:
    """A file that an option names is not trips, even where it lies in their folder."""
    if not settings.has(FILES):
        raise InputError("Name at least one file of pickups, or give --config or --base.")
    trips = settings[FILES]
    return trips if isinstance(trips, pd.DataFrame) else list_files(trips, _other_files(settings))


def _other_files(settings: Settings) -> list[Path]:
    """The files that options name. Of a plan's folder those are the plan's own."""
    found = []
    for path in settings.paths():
        own = [path / name for name in listed_outputs(path / "summary.json")]
        found += own or (list(path.iterdir()) if path.is_dir() else [path])
    return found


def _reading(settings: Settings) -> ReadSettings:
    """The options of reading, parsed, with the polygons of --area read."""

    def parsed(name: str, parse: Any, *flag: str) -> Any:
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
    if settings.has("zone") and not settings.has("zones"):
        raise InputError("--zone needs the zones' polygons. Give them with --zones.")
    return ReadSettings(
        WantedColumns(settings["lat"], settings["lon"], or_zone=settings.has("zones")),
        settings["time"],
        settings["weight"],
        checked_crs(settings["crs"]),
        settings["keep"] or (),
        TimeReader(settings["date_format"], settings["timezone"]),
        settings["where"] or {},
        chosen,
        encoding=settings["encoding"],
        zones=read_zone_layer(settings["zones"], settings["zone_id"])
        if settings.has("zones")
        else None,
        zone=settings["zone"],
        shares=settings["sample_share"] if isinstance(settings["sample_share"], dict) else {},
        tracing=_tracing(settings),
    )


def _tracing(settings: Settings) -> Tracing:
    """How to find the pickups in GPS traces, unless the options contradict each other."""
    states = {"occupied": OCCUPIED, "vacant": VACANT}
    flags = [Flag.parse(settings[name], states[name]) for name in states if settings.has(name)]
    if len(flags) > 1:
        raise InputError("--occupied and --vacant each say when a cab is taken. Give only one.")
    if settings["all_pickups"] and (flags or settings.has("vehicle")):
        raise InputError(
            "--all-pickups says that the rows are not GPS pings. Leave out --occupied, --vacant "
            "and --vehicle."
        )
    return Tracing(flags[0] if flags else None, settings["vehicle"], settings["all_pickups"])


def check_request(settings: Settings) -> Request:
    """Check the options against each other, and read every file but the trips and streets.

    Only the streets near the trips are read, so `on_streets` must follow once those are known.
    """
    clustering, wanted, sizing = _clustering(settings), _wanted(settings), check_sizing(settings)
    edits = check_edits(settings)
    if any(edits) and not settings.has("base"):
        raise InputError("--drop, --move and --add change an earlier plan. Name it with --base.")
    walking = StraightLine(settings["walk_m"])
    if isinstance(settings["streets"], Path):
        existing_file(settings["streets"])
    elif settings["osm_stands"] and not settings.has("streets"):
        raise InputError("--osm-stands takes its stands from the street file. Give --streets.")
    closed = []
    if settings.has("exclude"):
        closed.append(OutsideExclusions(read_polygons(settings["exclude"], "--exclude")))
    districts, periods = _districts(settings), parse_periods(settings["period"])
    if isinstance(wanted, Budget):
        wanted = wanted._replace(districts=districts, periods=periods)
    start = read_start(settings)
    if isinstance(wanted, Budget) and settings.has("candidates"):
        candidates = read_place_table(settings["candidates"], settings["encoding"])
        wanted = wanted._replace(candidates=candidates.places)
        start = start.warning_of(candidates.warnings)
    goal = wanted.goal if isinstance(wanted, Budget) else "access"
    return Request(
        settings,
        clustering,
        Rules(walking, tuple(closed), settings["spacing_m"]),
        Measures(
            walking,
            districts.polygons if districts else None,
            sizing,
            goal,
            periods,
            overall_share(settings["sample_share"]) or 1.0,
            namer=_namer(settings),
        ),
        wanted,
        start,
        edits,
    )


def _namer(settings: Settings) -> Namer | None:
    if not settings.has("landmarks"):
        return None
    points, names, *_ = read_place_table(settings["landmarks"], settings["encoding"]).places
    if not names.any():
        raise InputError("--landmarks needs a column of names, such as name.")
    table = pd.DataFrame(
        {**points._asdict(), "name": names, "size": 1.0, "reach_m": settings["walk_m"]}
    )
    return Namer(None, table[names != ""])


def _districts(settings: Settings) -> DistrictNeeds | None:
    if settings.has("districts"):
        return read_districts(
            settings["districts"], *(settings[name] for name in ("district_column", *_NEEDS))
        )
    if any(map(settings.has, _NEEDS)):
        raise InputError("--district-stations, --district-share and --priority need --districts.")
    return None


def check_edits(settings: Settings) -> Edits:
    """The changes by hand that the settings ask for."""
    return Edits(
        settings["drop"] or (),
        {int(number): (lat, lon) for number, (lat, lon) in (settings["move"] or {}).items()},
        [(lat, lon) for lat, lon in settings["add"] or ()],
    )


def _clustering(settings: Settings) -> ClusterSettings:
    """How to find hotspots, unless the options contradict each other."""
    method, eps_m, min_samples = settings["method"], settings["eps_m"], settings["min_samples"]
    if method == "hdbscan" and eps_m != "auto":
        raise InputError("--method hdbscan finds its own distances. Leave out --eps.")
    clustering = ClusterSettings(method, eps_m, min_samples, settings["max_stations"])
    if settings.has("max_stations") and not clustering.is_searched:
        raise InputError(
            "--max-stations limits the search for parameters, and here none is searched. Leave out "
            "--eps or --min-samples, or use --stations for a fixed number."
        )
    return clustering


def _wanted(settings: Settings) -> Centroids | Budget | None:
    """Which stations to add: one for each hotspot, a number of them, or to a base none."""
    count, cover, goal = settings["stations"], settings["cover"], settings["goal"]
    centroids = Centroids(settings["site"] == "pickup", settings["min_served"])
    close, relocate = settings["close"] or 0, settings["relocate"] or 0
    is_budget = (
        count is not None or cover is not None or settings.has("close") or settings.has("relocate")
    )
    if not is_budget and (
        asked := [name for name in ("goal", "candidates", "effort", *_NEEDS) if settings.has(name)]
    ):
        raise InputError(f"{OPTIONS[asked[0]].flag} needs --stations or --cover. Add one of them.")
    if cover is not None and (close or relocate):
        raise InputError(
            "--close and --relocate count stations. Give them with --stations, and not --cover."
        )
    if centroids != Centroids() and (is_budget or settings.has("base")):
        raise InputError(
            "--min-served and --site are for a station in each hotspot. "
            "Leave them out with --stations, --cover or --base."
        )
    if not is_budget:
        return None if settings.has("base") else centroids
    if count is not None and cover is not None:
        raise InputError("--stations and --cover each set the number of stations. Give only one.")
    if cover is not None and goal == "access":
        raise InputError("--cover is a served share, so its goal is served. Leave out --goal.")
    *earlier, count = count if isinstance(count, list) else [count]
    goal = "served" if cover else goal or "access"
    return Budget(
        count, cover, goal, None, settings["effort"], tuple(earlier), close=close, relocate=relocate
    )


def check_sizing(settings: Settings) -> BaySizing | None:
    """What bays are sized by, if they are asked for."""
    given: list[Any] = [
        settings["dwell_s"],
        overall_share(settings["sample_share"]),
        settings["stand_share"],
    ]
    if any(map(settings.has, ("dwell_s", "stand_share", "max_bays"))) and not all(given):
        raise InputError(
            "Bays need all of --dwell (how long a taxi waits), --sample-share (how much of all "
            "trips the file holds) and --stand-share (how many riders would use a stand). "
            "A guess at any of them would mislead."
        )
    given.append(settings["max_bays"] or math.inf)
    return BaySizing(*given) if all(given) else None
