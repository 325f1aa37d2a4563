"""A plan as callers hold it: its tables, and what can be done with it."""

import copy
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

import pandas as pd
import shapely

from geodbscan import outputs, pipeline
from geodbscan.api.public import public, start_engine, warn
from geodbscan.errors import InputError
from geodbscan.inputs.sources import File, Source
from geodbscan.options.declared import OPTIONS, EditOptions, ScoreOptions
from geodbscan.options.settings import FILES, READ, Settings
from geodbscan.options.settings_file import OWN_STATIONS
from geodbscan.plans import exports
from geodbscan.plans.opening import relabelled
from geodbscan.plans.results import PlanData
from geodbscan.plans.summary import FORMAT
from geodbscan.plans.trips_file import TripColumns, trips_frame
from geodbscan.report import pages
from geodbscan.report.maps.basemap import choose_basemap
from geodbscan.report.text import plan_text
from geodbscan.stations.station_files import POSITIONS_KEY, positions_note
from geodbscan.stations.table import Stations
from geodbscan.steps.bases import (
    INHERITED,
    LINEAGE_KEY,
    Start,
    inheriting,
    spared_districts,
)
from geodbscan.steps.request import Request, check_edits, check_request, check_sizing, check_source
from geodbscan.steps.runs import Run, load
from geodbscan.trips.sample_shares import overall_share

if TYPE_CHECKING:
    import folium
    from matplotlib.figure import Figure

_TILES = OPTIONS["tiles"].default


class Plan:
    """Stations, and everything that was measured about them.

    It comes from `plan` or `open_plan`. `edit` and `score` give new plans and leave it as it is.

    Attributes
    ----------
    summary : dict
        As in summary.json.
    coverage : DataFrame
        The served share and access as the stations open one by one.
    """

    def __init__(
        self, found: PlanData, run: Run, settings: Settings, request: Request | None = None
    ) -> None:
        self._found, self._run, self._settings, self._request = found, run, settings, request
        files = outputs.destination("plan", ".", ()).files(
            outputs.plan_writers(found, settings, Path())
        )
        self.summary: dict[str, Any] = {**copy.deepcopy(found.summary), "files": files}
        self.coverage: pd.DataFrame = found.tables.coverage.copy()

    @cached_property
    def stations(self) -> Any:
        """A GeoDataFrame, as in stations.csv.

        Names, refs and columns that you add here are saved with the plan. After any other change
        the plan's figures do not hold, so measure them with `geodbscan.plan(base=plan)`.
        """
        table = _with_points(self._found.tables.stations)
        table.attrs[POSITIONS_KEY] = positions_note(table)
        table.attrs[LINEAGE_KEY] = dict(self._found.summary["lineage"])
        return table

    @cached_property
    def hotspots(self) -> Any:
        """A GeoDataFrame, as in hotspots.geojson."""
        return exports.with_shapes(self._found.tables.hotspots, self._found.tables.outlines)

    @cached_property
    def trips(self) -> Any:
        """One row for each input row, as in trips.parquet. From a cluster, a Dask DataFrame."""
        columns = TripColumns.of(self._found)
        table = self._found.outcomes.frame(partial(trips_frame, columns))
        if isinstance(table, pd.DataFrame):
            table.attrs["geodbscan"] = {"time_basis": self._found.summary["time_basis"]}
        return table

    @cached_property
    def station_hours(self) -> pd.DataFrame:
        """Served trips by `station`, `weekday` (Monday is 0) and `hour`."""
        return self._found.tables.station_hours.copy()

    @cached_property
    def candidates(self) -> Any:
        """A GeoDataFrame of the sites that were considered, or None if none were."""
        table = self._found.tables.candidates
        return None if table is None else _with_points(table)

    @cached_property
    def districts(self) -> Any:
        """A GeoDataFrame, as in districts.csv, or None."""
        districts = self._found.tables.districts
        return districts and exports.with_shapes(*districts)

    @cached_property
    def closed(self) -> Any:
        """A GeoDataFrame, as in closed.csv, or None if no stand could close."""
        table = self._found.tables.closed
        return None if table is None else _with_points(table)

    @cached_property
    def zones(self) -> Any:
        """A GeoDataFrame, as in zones.geojson, or None if the trips have exact positions."""
        zones = self._found.tables.by_area
        return zones and exports.with_shapes(zones.table, zones.shapes)

    @public
    def edit(self, **options: Unpack[EditOptions]) -> "Plan":
        """Change stations by hand, and measure them on the same trips.

        Nothing is clustered or sited again. Every station keeps its number.

        Parameters
        ----------
        {options}

        Returns
        -------
        Plan
            A new plan.

        Examples
        --------
        >>> first = geodbscan.plan("data/synthetic-pickups.csv.gz", stations=4)
        >>> second = first.edit(drop=[3], move={2: (38.4935, -40.0)}, add=[(38.505, -39.99)])
        >>> second.stations["station"].tolist()
        [1, 2, 4, 5]
        """
        request = self._rescoring(self._settings.only([FILES, *READ]))
        request = replace(request, edits=check_edits(Settings.check(options)))
        return made_plan(self._run, request, clustering=False)

    @public
    def score(self, trips: Source, **options: Unpack[ScoreOptions]) -> "Plan":
        """Measure the same stations on other trips.

        Nothing is clustered or sited, so the new plan has no hotspots.

        Parameters
        ----------
        trips
            Anything that `geodbscan.plan` takes.
        {options}

        Returns
        -------
        Plan
            A new plan, of the other trips.

        Examples
        --------
        >>> sample = "data/synthetic-pickups.csv.gz"
        >>> weekdays = geodbscan.plan(sample, days="mon-fri", stations=4)
        >>> weekend = weekdays.score(sample, days="sat,sun")
        >>> weekend.summary["served_share"] < weekdays.summary["served_share"]
        True
        """
        request = self._rescoring(Settings.check({FILES: trips, **options}))
        stations = request.start.stations.changed(hotspot=None)
        request = replace(request, start=request.start._replace(stations=stations))
        source, engine = check_source(request.settings), self._run.engine
        if request.settings.has("n_jobs"):
            engine = start_engine(engine.client, options["n_jobs"], engine.workers.progress)
        return made_plan(*load(source, request, engine), clustering=False)

    @public
    def nearest(self, points: Any) -> pd.DataFrame:
        """Find the nearest station to each of some points, by the plan's own kind of walk.

        Parameters
        ----------
        points
            Pairs of latitude and longitude, one such pair, or a table or file of places.

        Returns
        -------
        DataFrame
            `lat`, `lon`, `station`, `walk_m` and `served`, with a table's own index. `station` and
            `walk_m` are null where no street leads to a station.

        Examples
        --------
        >>> plan = geodbscan.plan("data/synthetic-pickups.csv.gz", stations=4)
        >>> plan.nearest([(38.5007, -40.0027)])[["station", "served"]]
           station  served
        0        1    True
        """
        from geodbscan.api.nearest import nearest_stations

        request = self._rescoring(Settings({}))
        return nearest_stations(points, request.start.stations, request.rules.walking)

    @public
    def map(self, tiles: str | None = _TILES, attribution: str | None = None) -> "folium.Map":
        """The interactive map.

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
        >>> plan.map(tiles="none").save(folder / "map.html")
        """
        return pages.plan_folium(self._current(), choose_basemap(tiles, attribution))

    @public
    def plot(self) -> "Figure":
        """The map as a still picture.

        Returns
        -------
        matplotlib.figure.Figure

        Examples
        --------
        >>> plan = geodbscan.plan("data/synthetic-pickups.csv.gz", stations=4)
        >>> plan.plot().savefig(folder / "map.png")
        """
        return pages.plan_picture(self._current())

    @public
    def save(
        self, folder: File, *, tiles: str | None = _TILES, attribution: str | None = None
    ) -> None:
        """Write report.html, the tables and settings.toml, all of them or none.

        Only an earlier plan's files are ever replaced. `tiles` and `attribution` are as for `map`.

        Examples
        --------
        >>> geodbscan.plan("data/synthetic-pickups.csv.gz", stations=4).save(folder)
        >>> (folder / "report.html").exists()
        True
        """
        found = self._current()
        to = outputs.destination("plan", folder, self._run.source.paths, self._settings["config"])
        basemap = {
            "tiles": None if tiles == _TILES else tiles or "none",
            "attribution": attribution,
        }
        settings = Settings.check(basemap).over(self._settings.without(basemap))
        writers = outputs.plan_writers(found, settings, to.folder)
        to.save(writers, {**found.summary, "format": FORMAT}, self._run.workers)

    def _current(self) -> PlanData:
        """The plan, with the labels that `stations` has now. Any other change is an error."""
        found = self._found
        if "stations" not in vars(self) or self.stations.equals(
            _with_points(found.tables.stations)
        ):
            return found
        if (table := relabelled(found.tables.stations, self.stations)) is None:
            raise InputError(
                "plan.stations has been changed, and the plan's figures do not hold for it. "
                "Measure it with geodbscan.plan(base=plan), or make the change with plan.edit."
            )
        return replace(found, tables=replace(found.tables, stations=table))

    def _passed_on(self, *, with_trips: bool) -> Settings:
        """What this plan passes on as a base, with its own table of trips if that is wanted."""
        return Settings({FILES: self.trips} if with_trips else {}).over(
            self._settings.only(INHERITED)
        )

    def _rescoring(self, of_trips: Settings) -> Request:
        """A request to measure this plan's stations, as they are, by this plan's measures."""
        found = self._current()
        settings = of_trips.over(self._settings.only(INHERITED))
        if self._request is None:  # An opened plan reads its streets when it first needs them.
            own = inheriting(Settings({}), self._settings.only(INHERITED))
            self._request = self._run.on_streets(check_request(own))
        lineage = found.summary["lineage"]
        stations = Stations.of(found.tables.stations, lineage["last_station"])
        return replace(
            self._request,
            settings=Settings({"base": OWN_STATIONS}).over(settings),
            measures=self._request.measures._replace(
                goal="access",
                sizing=check_sizing(settings),
                sample_share=overall_share(settings["sample_share"]) or 1.0,
            ),
            wanted=None,
            start=Start(stations, lineage, spared_districts(found.summary, settings)),
            edits=check_edits(Settings({})),
        )

    def __repr__(self) -> str:
        return f"<Plan: {plan_text.answer(self._found.summary)}>"

    def _repr_html_(self) -> str:
        return pages.plan_card(self._found)


def _with_points(table: pd.DataFrame) -> Any:
    return exports.with_shapes(table, shapely.points(table["lon"], table["lat"]))


def made_plan(run: Run, request: Request, *, clustering: bool) -> Plan:
    """Run the stages on loaded trips, and log the plan's warnings."""
    found, run = pipeline.make_plan(run, request, clustering=clustering)
    warn(found.summary["warnings"])
    return Plan(found, run, request.settings, request)
