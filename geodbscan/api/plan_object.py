"""A plan as callers hold it: its tables, and what can be done with it."""

import copy
import json
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

import pandas as pd

from geodbscan._core.workers import Progress
from geodbscan.api import outputs
from geodbscan.api.nearest import nearest_stations
from geodbscan.api.public import open_city, public, refuse_on_cluster, start_engine, warn
from geodbscan.errors import InputError
from geodbscan.inputs.sources import File, Source
from geodbscan.options.combinations import refuse_contradictions
from geodbscan.options.declared import OPTIONS, EditOptions, FleetOptions, ScoreOptions
from geodbscan.options.settings import FILES, NO_SETTINGS, READ, Settings
from geodbscan.options.settings_file import OWN_STATIONS, with_own_trips
from geodbscan.plans import exports
from geodbscan.plans.history import HISTORY_KEY, history_of
from geodbscan.plans.opening import relabelled
from geodbscan.plans.summary import FORMAT
from geodbscan.plans.trips_file import TripColumns, trips_frame
from geodbscan.report import pages
from geodbscan.report.maps.basemap import choose_basemap
from geodbscan.report.text import plan_text
from geodbscan.stations.station_files import POSITIONS_KEY, positions_note
from geodbscan.study.city import City
from geodbscan.study.planning import HeldPlan, make_plan, measure_again, walks_of
from geodbscan.study.request import edits_of, read_request
from geodbscan.study.resolving import EarlierPlan, Resolved, inherit, refuse_lost_files, resolve
from geodbscan.study.source import (
    changed_reading,
    input_paths,
    original_source,
    saved_source,
    trip_source,
)
from geodbscan.study.start import Start, start_from
from geodbscan.trips.already_cleaned import kept_with_trips

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from geodbscan.api.fleet import Fleet
    from geodbscan.report.maps.live.webmap import LiveMap

_TILES = OPTIONS["tiles"].default


class Plan:
    """Stations, and everything that was measured about them.

    It comes from `plan`, a `Study` or `open_plan`. `edit` and `score` give new plans, and leave it
    as it is.

    Attributes
    ----------
    summary : dict
        As in summary.json.
    coverage : DataFrame
        The served share and access as the stations open one by one.
    """

    def __init__(self, held: HeldPlan) -> None:
        self._held, self._found = held, held.data
        #: The folder that it was opened from, if it was.
        self._folder: Path | None = None
        #: The files that saving must never replace.
        self._inputs = input_paths(held.city.source, held.settings)
        writers = outputs.plan_writers(held.data, held.settings, Path())
        files = outputs.destination("plan", ".", ()).files(writers)
        self.summary: dict[str, Any] = {**copy.deepcopy(held.data.summary), "files": files}
        self.coverage: pd.DataFrame = held.data.tables.coverage.copy()

    @cached_property
    def stations(self) -> Any:
        """A GeoDataFrame, as in stations.csv.

        Changes to `name`, `ref`, `fixed`, `street` and `district`, and columns that you add, are
        saved with the plan. After a change to which stations there are, where, or to `existing`,
        `phase` or `max_bays`, its figures do not hold. `geodbscan.plan(base=plan)` measures them.
        """
        tables = self._found.tables
        table = exports.with_points(tables.stations)
        table.attrs[POSITIONS_KEY] = positions_note(table)
        history = history_of(self._found.summary, tables.stations, tables.closed)
        table.attrs[HISTORY_KEY] = json.dumps(history)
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
            table.attrs["geodbscan"] = kept_with_trips(self._found.summary)
        return table

    @cached_property
    def station_hours(self) -> pd.DataFrame:
        """Served trips by `station`, `weekday` (Monday is 0) and `hour`."""
        return self._found.tables.station_hours.copy()

    @cached_property
    def candidates(self) -> Any:
        """A GeoDataFrame of the sites that were considered, or None if none were."""
        table = self._found.tables.candidates
        return None if table is None else exports.with_points(table)

    @cached_property
    def districts(self) -> Any:
        """A GeoDataFrame, as in districts.csv, or None."""
        districts = self._found.tables.districts
        return exports.with_shapes(*districts) if districts else None

    @cached_property
    def closed(self) -> Any:
        """A GeoDataFrame, as in closed.csv, or None if no stand closes, moves or could close."""
        table = self._found.tables.closed
        return None if table is None else exports.with_points(table)

    @cached_property
    def zones(self) -> Any:
        """A GeoDataFrame, as in zones.geojson, or None if the trips have exact positions."""
        zones = self._found.tables.by_area
        return exports.with_shapes(zones.table, zones.shapes) if zones else None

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
        held = self._current()
        of_trips = held.settings.only([FILES, *READ, "sample_share"])
        if not of_trips.has(FILES):  # They came from this plan's own base.
            of_trips = with_own_trips(of_trips)
        edits = edits_of(Settings.check(options))
        request = read_request(self._as_base(of_trips), held.city.files, self._start(), edits)
        return _announced(measure_again(held, request))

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
        resolved = self._as_base(Settings.check({FILES: trips, **options}))
        refuse_contradictions(resolved.settings)
        engine, files = self._held.city.engine, self._held.city.files
        if resolved.settings.has("n_jobs"):
            engine = start_engine(engine.client, options["n_jobs"], engine.workers.progress)
        start = self._start()
        start = start._replace(stations=start.stations.changed(hotspot=None))
        request = read_request(resolved, files, start)
        city = City(trip_source(resolved.settings), engine, files)
        return _announced(make_plan(city, request, clusters=False))

    @public
    def fleet(
        self,
        trips: Source | None = None,
        *,
        progress: Progress | None = None,
        **options: Unpack[FleetOptions],
    ) -> "Fleet":
        """Find how many cars to keep at each station, and replay trips with them.

        It learns from the plan's trips, which are read again with their drop-offs.

        Parameters
        ----------
        trips
            The trips to replay: anything that `geodbscan.plan` takes. Without them it learns from
            the plan's earlier days, and replays the later ones.
        {options}
        progress
            A function to call with each step's name and the share of it that is done.

        Returns
        -------
        Fleet

        Examples
        --------
        >>> plan = geodbscan.plan("data/synthetic-pickups.csv.gz", stations=4)
        >>> few, many = plan.fleet(cars=10), plan.fleet(cars=40)
        >>> few.summary["within_5_min"] < many.summary["within_5_min"]
        True
        """
        from geodbscan.api.fleet import made_fleet

        settings, workers = Settings.check({FILES: trips, **options}), self._held.city.workers
        if progress or settings.has("n_jobs"):
            workers = start_engine(None, settings["n_jobs"], progress).workers
        return made_fleet(self._current(), settings, self._inputs, workers)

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
        return nearest_stations(points, self._start().stations, walks_of(self._held).walking)

    @public
    def map(
        self,
        tiles: str | None = _TILES,
        attribution: str | None = None,
        *,
        color_by: str = "served",
    ) -> "LiveMap":
        """The interactive map, as in the report.

        Parameters
        ----------
        tiles, attribution
            The basemap, as a provider's name, a URL template or "none", and a URL's credit.
        color_by
            What the colours mean when it opens: "served", "station", "hotspot", "role", "density"
            or "district".

        Returns
        -------
        folium.Map
            Its `layers` are by name, and `remove(name)` takes one off.

        Examples
        --------
        >>> plan = geodbscan.plan("data/synthetic-pickups.csv.gz", stations=4)
        >>> live = plan.map(tiles="none", color_by="station")
        >>> live.layers["Unserved trips"].color = "black"
        >>> live.remove("Largest gaps")
        >>> live.save(folder / "map.html")
        """
        basemap = choose_basemap(tiles, attribution)
        return pages.plan_folium(self._current().data, basemap, color_by)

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
        return pages.plan_picture(self._current().data)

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
        held = self._current()
        to = outputs.destination("plan", folder, self._inputs, held.settings["config"])
        basemap = {
            "tiles": None if tiles == _TILES else tiles or "none",
            "attribution": attribution,
        }
        settings = Settings.check(basemap).over(held.settings.without(basemap))
        writers = outputs.plan_writers(held.data, settings, to.folder)
        to.save(writers, {**held.data.summary, "format": FORMAT}, held.city.workers)

    def _current(self) -> HeldPlan:
        """The plan, with the labels that `stations` has now. Any other change is an error."""
        tables = self._found.tables
        was_handed_out = "stations" in vars(self)
        if not was_handed_out or self.stations.equals(exports.with_points(tables.stations)):
            return self._held
        table = relabelled(tables.stations, self.stations, self._found.summary)
        if table is None:
            raise InputError(
                "plan.stations has been changed, and the plan's figures do not hold for it. "
                "Measure it with geodbscan.plan(base=plan), or make the change with plan.edit."
            )
        return replace(
            self._held, data=replace(self._found, tables=replace(tables, stations=table))
        )

    def _earlier(self) -> EarlierPlan:
        return EarlierPlan(self._held.settings, self._found.summary)

    def _start(self) -> Start:
        """This plan's stations as they are now, for another plan to start from."""
        return start_from(self._found, self._current().data.tables.stations)

    def _as_base(self, settings: Settings) -> Resolved:
        """The settings of a plan that has this one's stations, and measures them as it does."""
        resolved = inherit(settings.with_values(base=OWN_STATIONS), self._earlier())
        if self._held.walks is None:  # It was opened, and has not read its files.
            refuse_lost_files(resolved.settings.without(settings.given))
        return resolved

    def _plan_on_own_trips(
        self, resolved: Resolved, client: Any, progress: Progress | None
    ) -> "Plan":
        """Make another plan from this one's trips, which are not read again if they need not be."""
        settings, city = resolved.settings, self._held.city
        is_as_held = not (changed_reading(settings, self._earlier()) or settings.has("n_jobs"))
        if client or progress or not is_as_held:
            source = original_source(settings, self._earlier())
            if source is None:
                table = self.trips.compute() if city.engine.client else self.trips
                source = saved_source(settings, self._earlier(), table)
            city = open_city(source, settings, client, progress)
        return made_plan(city, resolved._replace(settings=with_own_trips(settings)))

    def __repr__(self) -> str:
        return f"<Plan: {plan_text.answer(self._found.summary)}>"

    def _repr_html_(self) -> str:
        return pages.plan_card(self._found)


def resolve_with_base(values: Mapping[str, Any], of_study: Settings = NO_SETTINGS) -> Resolved:
    """Settle a call's options as `resolve` does, where `base` may also be a Plan."""
    base = values.get("base")
    if not isinstance(base, Plan):
        return resolve(values, of_study)
    return resolve({**values, "base": base.stations}, of_study, base._earlier())


def made_plan(city: City, resolved: Resolved, *, clusters: bool = True) -> Plan:
    """Make the plan that some options ask for. With `clusters` off, it has no hotspots."""
    settings = resolved.settings
    if clusters:
        refuse_on_cluster(city, settings)
    return _announced(make_plan(city, read_request(resolved, city.files), clusters=clusters))


def _announced(held: HeldPlan) -> Plan:
    """The plan as callers hold it, once its warnings are logged."""
    warn(held.data.summary["warnings"])
    return Plan(held)
