"""`Plan.fleet`: the cars to keep at each station, and what that does to waits."""

import copy
from functools import cached_property
from typing import TYPE_CHECKING, Any

import pandas as pd

from geodbscan._core.workers import ONE_THREAD, Workers
from geodbscan.api import outputs
from geodbscan.api.public import public, warn
from geodbscan.inputs.sources import File
from geodbscan.options.declared import OPTIONS
from geodbscan.options.settings import Settings
from geodbscan.plans import exports
from geodbscan.plans.fleet_results import FleetData
from geodbscan.report.fleet.page import fleet_card, fleet_folium
from geodbscan.report.maps.basemap import choose_basemap
from geodbscan.report.text import fleet_text
from geodbscan.study.fleet.stages import make_fleet, trips_to_replay
from geodbscan.study.planning import HeldPlan
from geodbscan.study.source import input_paths

if TYPE_CHECKING:
    import folium

_TILES = OPTIONS["tiles"].default


class Fleet:
    """How many free cars each station should hold, and a replay of trips with those cars.

    Attributes
    ----------
    summary : dict
        As in fleet.json.
    cars : DataFrame
        The dispatcher's sheet, as in cars.csv.
    replay : DataFrame or None
        One row for each input row, as in replay.parquet. None if nothing was replayed.
    station_hours : DataFrame
        Pickups, drop-offs and fares by station, weekday and hour, as in fleet-hours.csv.
    """

    def __init__(self, found: FleetData, inputs: list[str], workers: Workers = ONE_THREAD) -> None:
        self._found, self._inputs, self._workers = found, inputs, workers
        writers = outputs.fleet_writers(found, choose_basemap(_TILES, None))
        record = outputs.destination("fleet", ".", ()).described(writers, found.summary)
        self.summary: dict[str, Any] = copy.deepcopy(record)
        self.cars: pd.DataFrame = found.cars.copy()
        self.replay: pd.DataFrame | None = found.replay.rows.copy() if found.replay else None
        self.station_hours: pd.DataFrame = found.station_hours.copy()

    @cached_property
    def stations(self) -> Any:
        """A GeoDataFrame, as in fleet-stations.csv."""
        return exports.with_points(self._found.stations)

    @public
    def map(self, tiles: str | None = _TILES, attribution: str | None = None) -> "folium.Map":
        """The interactive map of waits, and of where cars pile up and run out.

        Parameters
        ----------
        tiles, attribution
            The basemap, as a provider's name, a URL template or "none", and a URL's credit.

        Returns
        -------
        folium.Map

        Examples
        --------
        >>> plan = geodbscan.plan("data/synthetic-pickups.csv.gz", stations=4)
        >>> plan.fleet(cars=30).map(tiles="none").save(folder / "map.html")
        """
        return fleet_folium(self._found, choose_basemap(tiles, attribution))

    @public
    def save(
        self, folder: File, *, tiles: str | None = _TILES, attribution: str | None = None
    ) -> None:
        """Write fleet.html, cars.csv and the other tables, all of them or none.

        Only an earlier fleet's files are ever replaced. `tiles` and `attribution` are as for `map`.

        Examples
        --------
        >>> geodbscan.plan("data/synthetic-pickups.csv.gz", stations=4).fleet(cars=30).save(folder)
        >>> (folder / "cars.csv").exists()
        True
        """
        writers = outputs.fleet_writers(self._found, choose_basemap(tiles, attribution))
        to = outputs.destination("fleet", folder, self._inputs)
        to.save(writers, self._found.summary, self._workers)

    def __repr__(self) -> str:
        return f"<Fleet: {fleet_text.answer(self._found.summary)}>"

    def _repr_html_(self) -> str:
        return fleet_card(self._found.summary)


def made_fleet(plan: HeldPlan, settings: Settings, inputs: list[str], workers: Workers) -> Fleet:
    """The fleet that some `FleetOptions` ask for. `inputs` are the plan's own files."""
    to_replay = trips_to_replay(plan, settings)
    found = make_fleet(plan, settings, to_replay, workers)
    warn(found.summary["warnings"])
    return Fleet(found, inputs + (input_paths(to_replay, settings) if to_replay else []), workers)
