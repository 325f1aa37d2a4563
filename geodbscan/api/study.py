"""`Study`: a city that is loaded once, and then asked many things."""

from collections.abc import Mapping
from typing import Any, Unpack

from geodbscan._core.units import counted
from geodbscan._core.workers import Progress
from geodbscan.api.hotspots import Hotspots, found_hotspots
from geodbscan.api.plan_object import Plan, made_plan, resolve_with_base
from geodbscan.api.public import open_city, public
from geodbscan.api.trips import table_of_trips
from geodbscan.api.tuning import Comparison, Tuning, compared, tuned
from geodbscan.errors import InputError
from geodbscan.inputs.sources import Source
from geodbscan.options.declared import (
    HotspotOptions,
    Layer,
    StudyFindOptions,
    StudyHotspotOptions,
    StudyOptions,
    StudyPlanOptions,
    StudyScoreOptions,
    options_of,
)
from geodbscan.options.settings import FILES, INHERITED, OFF, READ, Settings
from geodbscan.study.city import City
from geodbscan.study.preparing import refuse_other_places
from geodbscan.study.request import read_request
from geodbscan.study.resolving import Resolved, resolve
from geodbscan.study.source import trip_source


class Study:
    """A city's trips, read and cleaned once, with its streets, districts and stands.

    A study never changes. It remembers what is costly, such as hotspots and candidates, so each
    further plan pays only for what is new in it. Its plans are those that `geodbscan.plan` makes
    from the same options.

    Examples
    --------
    >>> stands = "data/synthetic-stands.csv"
    >>> study = geodbscan.Study("data/synthetic-pickups.csv.gz", existing=stands)
    >>> four = study.plan(stations=4)
    >>> seven = study.plan(base=four, stations=3)
    >>> seven.summary["served"] > four.summary["served"] > four.summary["today"]["served"]
    True
    """

    __slots__ = ("_city", "_settings")
    _city: City
    _settings: Settings

    @public
    def __init__(
        self,
        trips: Source,
        *,
        client: Any = None,
        progress: Progress | None = None,
        **options: Unpack[StudyOptions],
    ) -> None:
        """Read and clean the trips, and read every other file that is named.

        Parameters
        ----------
        trips, client, progress
            As for `geodbscan.plan`.
        {options}
        """
        resolved = resolve({FILES: trips, **options})
        settings = resolved.settings
        city = open_city(trip_source(settings), settings, client, progress)
        request = read_request(resolved, city.files)
        demand = city.demand(settings)
        refuse_other_places(request, city.walks(settings), demand)
        self._city, self._settings = city, settings

    @property
    def trips(self) -> Any:
        """One row for each input row, as from `read_trips`. From a cluster, a Dask DataFrame."""
        return table_of_trips(self._city)

    @public
    def plan(self, **options: Unpack[StudyPlanOptions]) -> Plan:
        """Place stations, and measure whom they serve.

        An option that is given here takes the place of the study's own, for this plan alone.

        Parameters
        ----------
        {options}

        Returns
        -------
        Plan
        """
        return made_plan(self._city, self._resolve(options))

    @public
    def score(self, stations: Layer | Plan, **options: Unpack[StudyScoreOptions]) -> Plan:
        """Measure some stations on the study's trips. Nothing is clustered, and none is added.

        Parameters
        ----------
        stations
            A table or a file with `lat` and `lon`, a Plan, or the folder that one was saved in.
            With streets, a new station whose position was typed goes to the nearest free kerb.
        {options}

        Returns
        -------
        Plan

        Examples
        --------
        >>> import pandas as pd
        >>> study = geodbscan.Study("data/synthetic-pickups.csv.gz")
        >>> study.score(pd.DataFrame({"lat": [38.5007], "lon": [-40.0027]})).summary["stations"]
        1
        """
        if stations is None:
            raise InputError("score needs a table of stations, or a plan.")
        return made_plan(self._city, self._resolve({**options, "base": stations}), clusters=False)

    @public
    def hotspots(self, **options: Unpack[StudyFindOptions]) -> Hotspots:
        """As `geodbscan.find_hotspots`. It takes no account of stands or excluded areas.

        Parameters
        ----------
        {options}

        Returns
        -------
        Hotspots
            Named after the study's streets, landmarks and districts.
        """
        own = self._settings.without(["existing", "osm_stands", "exclude", "must_serve"])
        return found_hotspots(self._city, self._resolve(options, own))

    @public
    def tune(self, **options: Unpack[StudyHotspotOptions]) -> Tuning:
        """As `geodbscan.tune`. It goes by straight line, and takes no account of stands.

        Parameters
        ----------
        {options}

        Returns
        -------
        Tuning
        """
        return tuned(self._city, self._resolve_for_hotspots(options))

    @public
    def compare(self, **options: Unpack[StudyHotspotOptions]) -> Comparison:
        """As `geodbscan.compare`. It goes by straight line, and takes no account of stands.

        Parameters
        ----------
        {options}

        Returns
        -------
        Comparison
        """
        return compared(self._city, self._resolve_for_hotspots(options))

    def _resolve(self, options: Mapping[str, Any], own: Settings | None = None) -> Resolved:
        """The options over the study's own. Those for reading stay as the study was read."""
        own = own or self._settings
        unread = {name: OFF for name in READ if name in INHERITED and name not in own.given}
        resolved = resolve_with_base(options, own.with_values(**unread))
        settings = resolved.settings.without(unread)
        shares = settings["sample_share"]
        if (shares if isinstance(shares, dict) else {}) != self._city.source.reading.shares:
            raise InputError(
                "A share for each file weights its rows as they are read. Give that --sample-share "
                "to the Study itself."
            )
        return resolved._replace(settings=settings)

    def _resolve_for_hotspots(self, options: Mapping[str, Any]) -> Resolved:
        if self._city.engine.client is not None:
            raise InputError(
                "tune and compare need all the trips in one process. Leave out client."
            )
        return self._resolve(options, self._settings.only([FILES, *options_of(HotspotOptions)]))

    def __repr__(self) -> str:
        counts = self._city.trips.counts
        return f"<Study: {counted(counts.trips, 'trip')} from {counted(counts.rows_read, 'row')}>"
