"""The loaded city: its trips, read once, and whatever is costly to work out from them.

Each method takes a plan's settings, looks only at the few that matter to it, and remembers its
result by those. So a second plan pays only for what it changes.
"""

import math
from typing import NamedTuple

import numpy as np

from geodbscan._core.sphere import NO_POINTS
from geodbscan.demand.areas import ZONES, Areas
from geodbscan.demand.events import Events, find_events
from geodbscan.demand.model import Demand
from geodbscan.demand.named_periods import parse_periods, period_parts
from geodbscan.demand.spots import EVENT_TRIPS, MergeRules, Spots
from geodbscan.errors import InputError
from geodbscan.evaluation.required_places import read_required_places
from geodbscan.options.settings import FILES, Settings
from geodbscan.plans.summary import Estimated
from geodbscan.study.city_demand import CityDemand, EstimatedDemand
from geodbscan.study.engine import Engine
from geodbscan.study.estimating import (
    AREA_OPTIONS,
    TripsByArea,
    find_areas,
    like_spots,
    spread_over_areas,
)
from geodbscan.study.memory import Memory
from geodbscan.study.source import TripSource, trip_source
from geodbscan.study.walks import STREET_OPTIONS, Extent, Walks, street_walks
from geodbscan.trips.loading import Trips
from geodbscan.trips.sample_shares import least_share
from geodbscan.validation import holdout
from geodbscan.walking.straight import StraightLine


class _Merged(NamedTuple):
    """The trips by their recorded positions, in units of so many trips."""

    demand: Demand
    unit: int


class City:
    """Some trips, and a memory of what has been worked out from them. Nothing is read until needed.

    Parameters
    ----------
    source, engine
        The trips to read, and where to hold them.
    files
        Remembers the small files that options name, which do not depend on the trips.
    """

    def __init__(self, source: TripSource, engine: Engine, files: Memory | None = None) -> None:
        self.source, self.engine, self.workers = source, engine, engine.workers
        self.files = files or Memory()
        self.memory = Memory()

    @property
    def trips(self) -> Trips:
        """Every input row, kept or rejected."""
        return self.memory.recall("trips", [], lambda: self.source.read(self.engine))

    @property
    def events(self) -> Events | None:
        """The one-off events, or None if the trips cannot show what is usual."""
        self.trips.counts.require_trips()
        return self.memory.call(find_events, self.trips.rows, self.trips.counts)

    def holdout_split(self, settings: Settings) -> np.datetime64 | None:
        """The first of the hold-out's later days, or None if there is to be no hold-out."""
        return holdout.split_day(self.trips.counts.by_date) if settings["holdout"] else None

    def walks(self, settings: Settings) -> Walks:
        """How walks are measured, with any streets that lie around the trips."""
        by_area = self._by_area(settings)
        areas = by_area.areas if by_area else None
        return self.walks_around(self._merged(settings).demand, areas, settings)

    def walks_around(self, demand: Demand, areas: Areas | None, settings: Settings) -> Walks:
        """The same, for a caller that has this city's demand and its areas already."""

        def measure() -> Walks:
            if not settings.has("streets"):
                return Walks(StraightLine(settings["walk_m"]))
            return street_walks(settings, extent().with_places(outlying), self.workers)

        def extent() -> Extent:
            return self.memory.recall("extent", [areas], lambda: Extent.of(demand, areas))

        outlying = NO_POINTS
        if settings.has("streets") and settings.has("must_serve"):
            file = settings.values(["must_serve", "encoding"])
            outlying = extent().beyond(self.files.call(read_required_places, *file).points)
        made_from = [*settings.values(STREET_OPTIONS), areas is None, np.array(outlying).tobytes()]
        return self.memory.recall("walks", made_from, measure)

    def demand(self, settings: Settings, *, at_hotspots: bool = False) -> CityDemand:
        """The demand, with every trip counted. `at_hotspots` says that those get the stations."""
        merged, by_area = self._merged(settings), self._by_area(settings)
        if by_area is None:
            share = least_share(settings["sample_share"])
            return self.memory.call(
                CityDemand.of, merged.demand, self.trips, share, self.workers, merged.unit
            )
        if by_area.areas.kind == ZONES and at_hotspots and not settings.has("like"):
            raise InputError(
                "Zones do not show where in them the hotspots are. Say how many stations to site "
                "with --stations, or give --like a file of trips with coordinates."
            )
        like, walks = self._like(settings), self.walks(settings)
        in_pieces = like is None or not at_hotspots

        def spread() -> CityDemand:
            demand = spread_over_areas(
                by_area, self.trips, walks.walking, like, self.workers, in_pieces=in_pieces
            )
            along = "streets" if walks.kerbs else "even"
            how: Estimated = {
                "positions": by_area.areas.kind,
                "areas": by_area.spots.points.size,
                "spread": along if like is None else "like",
            }
            return EstimatedDemand.of_spread(demand, how, like, merged.unit)

        return self.memory.recall("spread", [by_area, like, walks, in_pieces], spread)

    def discounted(self, demand: CityDemand, settings: Settings) -> CityDemand:
        """The demand as it counts in choosing: without events and routines, unless those count."""
        events = bool(self.events and self.events.size and not settings["count_events"])
        routines = not settings["count_routines"]
        return self.memory.recall(
            "discounted",
            [demand, events, routines],
            lambda: demand.discounted(events=events, routines=routines),
        )

    def _merged(self, settings: Settings) -> _Merged:
        """The trips by position, with the parts that later stages ask for by name."""

        def merge() -> _Merged:
            split = self.holdout_split(settings)
            parts = {} if split is None else holdout.day_parts(split)
            parts |= period_parts(parse_periods(settings["period"]))
            if self.events and self.events.size:
                parts[EVENT_TRIPS] = self.events.surges.are_extra
            max_repeats = settings["max_repeats"] or 0
            unit = math.gcd(self.trips.counts.weights.common_factor, max_repeats)
            rules = MergeRules(max_repeats=max_repeats // unit, unit=unit, parts=parts)
            return _Merged(self.engine.merged(self.trips, rules), unit)

        made_from = settings.values(["holdout", "period", "max_repeats"])
        return self.memory.recall("merged", made_from, merge)

    def _by_area(self, settings: Settings) -> TripsByArea | None:
        demand = self._merged(settings).demand
        return self.memory.recall(
            "areas",
            [demand, *settings.values(AREA_OPTIONS)],
            lambda: find_areas(demand, self.trips, self.source.reading, settings),
        )

    def _like(self, settings: Settings) -> Spots | None:
        """The exact trips of --like, with each routine as one."""

        def read() -> Spots:
            own = Settings.check({FILES: settings["like"]})
            own = own.over(settings.only(["walk_m", "encoding"]))
            source = trip_source(own)
            trips = source.read(self.engine)
            demand = self.engine.merged(trips, MergeRules())
            if find_areas(demand, trips, source.reading, own):
                raise InputError(
                    "--like needs exact positions, and those in its file stand for areas too."
                )
            exact = CityDemand.of(demand, trips, 1.0, self.workers)
            return like_spots(exact.discounted(events=False, routines=True).demand)

        if not settings.has("like"):
            return None
        return self.files.recall("like", settings.values(["like", "walk_m", "encoding"]), read)
