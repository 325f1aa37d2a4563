"""The stations that a plan starts from: a base's, and existing stands."""

import hashlib
import json
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from geodbscan._core.arrays import Floats
from geodbscan.errors import InputError, Notice, notice
from geodbscan.inputs.geography.layers import Layer
from geodbscan.options import settings_file
from geodbscan.options.settings import BASE_CHECKSUM, BASE_FOLDER, Settings
from geodbscan.plans.checksums import changed_files
from geodbscan.plans.history import HISTORY_KEY, History, history_behind, history_of, saved_history
from geodbscan.plans.opening import read_summary, station_file
from geodbscan.plans.results import PlanData
from geodbscan.stations import edited_tables, today
from geodbscan.stations.station_files import StationFile, read_stands, read_stations
from geodbscan.stations.table import NO_STATIONS, Stations
from geodbscan.study.memory import Memory
from geodbscan.study.resolving import base_folder


class Start(NamedTuple):
    """What there is before a plan's edits and siting.

    Attributes
    ----------
    stations
        A base's stations, and existing stands.
    today
        The stands as they are, with any that the base has closed or moved.
    history
        That of the plan which numbered the stations, if one did and it is known.
    goal
        "access" or "served": what the stations were sited for, as far as that is known.
    trips_served
        For a table with no known history: what it says that each of its stations serves.
    checksum
        For a base plan on disk: changes if that plan is replaced or its stations are changed.
    notices
        Warnings about the files that were read.
    placed
        How each row of the base's table was `Placed`.
    """

    stations: Stations = NO_STATIONS
    today: Stations = NO_STATIONS
    history: History | None = None
    goal: str = "access"
    trips_served: Floats | None = None
    checksum: str | None = None
    notices: tuple[Notice, ...] = ()
    placed: Sequence[int] = ()

    @classmethod
    def from_plan(cls, stations: Stations, history: History) -> "Start":
        """Start from a plan's stations, which may have been edited since it had this history."""
        last_number = max(stations.last_number, history["lineage"]["last_station"])
        stands = today.as_stands(pd.DataFrame(history["today"], columns=today.COLUMNS))
        stands = today.corrected(stands, stations)
        return cls(Stations(stations.table, last_number), stands, history, history["goal"])

    def as_table(self) -> pd.DataFrame:
        """The stations with their history, as a table that can be edited and given as a base."""
        table = self.stations.table.drop(columns=["hotspot", "moved_m", "has_made_name"])
        table.attrs = {HISTORY_KEY: json.dumps(self.history)}
        return table

    def with_stands(self, stands: Stations) -> "Start":
        """Add those of some existing stands that it does not have, and has not closed.

        A new station at the very place of one of them has been built since, and is a stand now.
        """
        stations = today.with_built(self.stations, today.not_among(stands, self.today))
        known = self.today.joined(stations.take(stations.existing & ~self.stations.existing))
        missing = today.not_among(stands, stations.joined(known))
        return self._replace(stations=stations.joined(missing), today=known.joined(missing))


def start_from(plan: PlanData, labelled: pd.DataFrame | None = None) -> Start:
    """A plan's stations, for another to start from. `labelled` is its table with new labels."""
    tables = plan.tables
    history = history_of(plan.summary, tables.stations, tables.closed)
    table = tables.stations if labelled is None else labelled
    stations = Stations.of(table, history["lineage"]["last_station"], history["made_labels"])
    return Start.from_plan(stations, history)


def read_start(settings: Settings, files: Memory) -> Start:
    """Read the stations that --base and --existing name. `files` remembers the stands."""
    start = _read_base(settings) if settings.has("base") else None
    if not settings.has("existing"):
        return start or Start()
    stands, notices = files.call(read_stands, settings["existing"], settings["encoding"])
    if start:
        return start.with_stands(stands)._replace(notices=(*start.notices, *notices))
    history = files.call(history_behind, settings["existing"])
    if history:  # That plan has been built, so its own closures are done with.
        start = Start.from_plan(stands, history | {"today": []})
    return (start or Start(stands, stands))._replace(notices=tuple(notices))


def _read_base(settings: Settings) -> Start:
    table, history = _table_and_history(settings)
    file = read_stations(table, settings["encoding"], history["made_labels"] if history else None)
    if settings.has(BASE_FOLDER):
        file = _page_table(settings, file.stations)
    notices = (*file.conflicts, *file.notices, *_changes_not_read(settings))
    if history and "stations" in history:
        planned = pd.DataFrame(history["stations"], columns=edited_tables.COLUMNS)
        stations, placed = edited_tables.compared_with_plan(file.stations, planned)
    else:
        stations, placed = edited_tables.without_plan(file)
    if history is None:
        start = Start(
            stations, stations.take(stations.existing), None, file.goal, file.trips_served
        )
        return start._replace(notices=notices, placed=placed.tolist())
    checksum = _checksum(file.stations, history) if isinstance(table, Path) else None
    if settings[BASE_CHECKSUM] not in (None, checksum):
        raise InputError(
            f"These settings start from the plan in {settings['base']}, which has been replaced or "
            "changed since, so they would not make the same plan. To start from it as it is now, "
            "name it again with --base."
        )
    start = Start.from_plan(stations, history)
    return start._replace(checksum=checksum, notices=notices, placed=placed.tolist())


def _table_and_history(settings: Settings) -> tuple[Layer, History | None]:
    """The station table of the base's plan and that plan's history, or else the table alone."""
    table, folder = settings["base"], base_folder(settings)
    if folder:
        summary, listed = read_summary(folder)
        return station_file(folder, summary), saved_history(folder, summary, listed)
    if isinstance(table, Path) and table.name in settings_file.TABLE_FILES and table.exists():
        table = settings_file.read_table(table)  # As a DataFrame, it has its history.
    return table, history_behind(table)


def _changes_not_read(settings: Settings) -> list[Notice]:
    """A warning for each edited file of the base's plan that is only for reading."""
    folder = base_folder(settings)
    edited = changed_files(folder, ("plan.xlsx", "plan.gpkg")) if folder else None
    return [notice("changes_not_read", file=name) for name in edited or ()]


def _page_table(settings: Settings, of_plan: Stations) -> StationFile:
    """The table that a page saved, filled in from the stations of that page's plan."""
    file = read_stations(settings["base"], settings["encoding"])
    return file._replace(stations=edited_tables.filled_in(file.stations, file.columns, of_plan))


def _checksum(stations: Stations, history: History) -> str:
    """Of which stations stand where, to about a metre, and of the totals of the plan's trips."""
    order = np.argsort(stations.numbers, kind="stable")
    places = stations.take(order).table[["station", "lat", "lon", "existing"]].round(5)
    described = json.dumps([places.to_numpy(float).tolist(), history["totals"]])
    return hashlib.sha256(described.encode()).hexdigest()[:16]
