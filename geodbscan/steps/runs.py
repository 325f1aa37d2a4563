"""Trips made ready for planning, in this process or on a cluster."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from importlib.metadata import version
from operator import methodcaller
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from geodbscan._core.arrays import sum_by_key
from geodbscan._core.parts import Parts
from geodbscan._core.sphere import Points, cell_centres, cell_ids
from geodbscan._core.workers import Workers
from geodbscan.demand.areas import ZONES
from geodbscan.demand.doors import NO_DOORS, Doors, find_doors, with_tokens
from geodbscan.demand.events import Events, at_usual_level, find_events
from geodbscan.demand.model import Demand, LocalDemand, local
from geodbscan.demand.named_periods import period_parts
from geodbscan.demand.sampling import Sample, draw_sample, evenly_thinned, record_sample
from geodbscan.demand.spots import EVENT_TRIPS, MergeRules, Spots
from geodbscan.demand.spreading import SpreadDemand, lay_out
from geodbscan.errors import InputError
from geodbscan.hotspots import search
from geodbscan.hotspots.choice import ClusterSettings, FoundHotspots
from geodbscan.hotspots.significance import SignificanceTest
from geodbscan.inputs.geography.towns import town_near
from geodbscan.options.settings import FILES, Settings
from geodbscan.plans.summary import FORMAT, Estimated, Record
from geodbscan.plans.warnings import trip_warnings, without_crs
from geodbscan.siting.constraints.trip_weights import period_trips
from geodbscan.siting.problem import Budget, Centroids
from geodbscan.steps.estimating import Recorded, find_areas, like_spots, with_unused_options
from geodbscan.steps.nearness import check_nearness
from geodbscan.steps.on_streets import on_streets
from geodbscan.steps.request import Request, Source, check_source
from geodbscan.trips.counts import TripCounts
from geodbscan.trips.loading import Loader, Trips, load_here, load_trips
from geodbscan.trips.rows import Rows
from geodbscan.trips.sample_shares import least_share
from geodbscan.trips.times.time_covered import LEAST_HOURS_SEEN
from geodbscan.trips.traces.trace_privacy import anonymous_record, anonymous_settings
from geodbscan.validation import holdout

_CENTRE_M = 3000
_DISCOUNTING = "Looking for routines"


class Engine(NamedTuple):
    """Where the parts are held."""

    workers: Workers
    load: Loader
    merge: Callable[[Parts[Rows], MergeRules], Demand]
    #: Refuses files that whoever holds the parts cannot reach.
    check_files: Callable[[list[Path]], None] = lambda files: None
    client: Any = None

    @classmethod
    def here(cls, workers: Workers) -> "Engine":
        return cls(workers, partial(load_here, workers), partial(LocalDemand.of, workers))

    def read(self, source: Source) -> Trips:
        self.check_files(source.trips if isinstance(source.trips, list) else [])
        return load_trips(source.trips, source.reading, self.load)


@dataclass(frozen=True)
class Run:
    """Some trips as rows, as demand and as a sample, with their hotspots once those are found."""

    engine: Engine
    source: Source
    trips: Trips
    demand: Demand
    sample: Sample
    doors: Doors
    #: The first of the hold-out's later days, if there is to be one.
    split: np.datetime64 | None = None
    found: FoundHotspots | None = None
    #: The exact trips that areas' trips were spread like.
    like: Spots | None = None
    estimated: Estimated | None = None
    events: Events | None = None
    #: The trips that each of the demand's stands for. Stations are chosen with any common factor
    #: taken out of the weights, so that it can change no choice. `in_trips` puts it back.
    unit: int = 1
    is_discounted: bool = False

    @classmethod
    def of(
        cls, engine: Engine, source: Source, trips: Trips, demand: Demand, settings: Settings
    ) -> "Run":
        """Take a sample of the trips' demand, and find the doors in it."""
        sample, doors = draw_sample(demand, search.SAMPLE_POSITIONS), NO_DOORS
        if not isinstance(demand, SpreadDemand):
            share = least_share(settings["sample_share"])
            doors = find_doors(demand, trips.rows, trips.counts, share, engine.workers)
            demand = demand.extended(doors.mark, _DISCOUNTING)
        return cls(engine, source, trips, demand, sample, doors)

    def discounted(self, settings: Settings) -> "Run":
        """The run in which, for hotspots and siting, a routine counts once and an event counts at
        the usual level, unless the settings say otherwise."""
        if self.is_discounted:
            return self
        demand = self.demand
        if self.events and self.events.size and not settings["count_events"]:
            if isinstance(demand, SpreadDemand):
                demand = demand.recounted(at_usual_level)
            else:
                demand = demand.extended(at_usual_level, _DISCOUNTING)
        if self.doors.is_routine.any() and not settings["count_routines"]:
            demand = demand.extended(with_tokens(demand, self.doors).count_once, _DISCOUNTING)
        if demand is self.demand:
            return self
        sample = draw_sample(demand, search.SAMPLE_POSITIONS)
        return replace(self, demand=demand, sample=sample, is_discounted=True)

    def in_trips(self, asked: ClusterSettings) -> "Run":
        """The same run with a `unit` of 1. `asked` is what its hotspots were asked for with."""
        if (unit := self.unit) == 1:
            return self
        scaled = methodcaller("times", unit)
        demand, found = self.demand.extended(scaled, "Counting"), self.found
        if isinstance(demand, SpreadDemand):
            demand = replace(demand, recorded=demand.recorded.with_columns(scaled(demand.recorded)))
        if found:
            min_samples = asked.min_samples or found.setting.min_samples * unit
            setting = found.setting._replace(min_samples=min_samples)
            found = found._replace(setting=setting, hotspots=scaled(found.hotspots), demand=demand)
        sample = draw_sample(demand, search.SAMPLE_POSITIONS)
        doors = self.doors._replace(trips=self.doors.trips * unit)
        return replace(self, demand=demand, sample=sample, doors=doors, found=found, unit=1)

    @property
    def workers(self) -> Workers:
        return self.engine.workers

    def with_hotspots(self, found: FoundHotspots) -> "Run":
        """The run with hotspots that were found in its own demand, or in `for_hotspots`."""
        if isinstance(self.demand, SpreadDemand) and not isinstance(found.demand, SpreadDemand):
            found = found._replace(demand=self.demand.labelled_by_area(local(found.demand).spots))
        return replace(self, demand=found.demand, found=found)

    @property
    def is_even(self) -> bool:
        """Whether nothing says where in their areas the trips lie."""
        return isinstance(self.demand, SpreadDemand) and self.like is None

    def on_streets(self, request: Request) -> Request:
        """The request, with the streets around these trips if it has any."""
        areas = self.demand.areas if isinstance(self.demand, SpreadDemand) else None
        return on_streets(request, self.demand, areas, self.workers)

    def for_hotspots(self) -> tuple[Demand, Sample]:
        """The trips to cluster, and their sample. An even spread would show only its own grain."""
        if not (self.is_even and isinstance(self.demand, SpreadDemand)):
            return self.demand, self.sample
        recorded = LocalDemand(self.demand.recorded, self.workers)
        return recorded, draw_sample(recorded, search.SAMPLE_POSITIONS)

    def contrast(self, walk_m: float) -> SignificanceTest:
        """What tests whether a place stands out: always on positions that were really recorded."""
        if self.like is not None:
            return SignificanceTest(
                evenly_thinned(self.like, search.SAMPLE_POSITIONS).spots, walk_m
            )
        demand, sample = self.for_hotspots()
        if self.trips.counts.weights.records * self.unit != self.trips.counts.trips:
            sample = record_sample(demand, search.SAMPLE_POSITIONS)
        return SignificanceTest(sample.spots, walk_m)

    def record(self, request: Request) -> Record:
        """What every command's summary starts with."""
        counts, origin, found = self.trips.counts, self.trips.origin, self.found
        dates = counts.by_date.index.strftime("%Y-%m-%d")
        reading, doors, events = self.source.record, self.doors, self.events
        settings, are_traces = request.settings.record(), bool(counts.rejected["not_pickup"])
        knows_doors = len(dates) and not self.estimated
        goal = request.wanted.goal if isinstance(request.wanted, Budget) else None
        record: Record = {
            "format": FORMAT,
            "version": version("geodbscan"),
            "rows_read": counts.rows_read,
            "rows_kept": counts.rows_kept,
            "rejected": counts.rejected,
            "trips": counts.trips,
            "inputs": origin.inputs,
            "near": town_near(_busiest_area(self.sample.spots)),
            "estimated": self.estimated,
            "period": {"first": dates[0], "last": dates[-1]} if len(dates) else None,
            "time_basis": origin.time_basis,
            "method": found and ("dbscan" if found.setting.eps_m else "hdbscan"),
            "eps_m": found and found.setting.eps_m,
            "min_samples": found and found.setting.min_samples,
            "reason": found and found.reason,
            "hotspots": found and found.hotspots.centres.size,
            "outliers": found and counts.trips - int(found.hotspots.trips.sum()),
            "routines": int(doors.is_routine.sum()) if knows_doors else None,
            "routine_trips": int(doors.trips[doors.is_routine].sum()) if knows_doors else None,
            "one_door": 2 * int(doors.trips.max(initial=0)) > counts.trips,
            "events": events and events.size,
            "event_trips": events and events.trips,
            "walk_m": request.rules.walking.walk_m,
            "reading": anonymous_record(reading) if are_traces else reading,
            "settings": (anonymous_settings(settings) if are_traces else settings) | {"goal": goal},
            "warnings": [],
        }
        own = trip_warnings(record, found and found.hotspots, counts.trips_per_record)
        own += [] if request.settings.has("crs") else without_crs(record)
        return record | {"warnings": [*own, *origin.warnings]}


def load(source: Source, request: Request, engine: Engine) -> tuple[Run, Request]:
    """Read, clean and merge the trips, and put the request on the streets around them.

    Trips that the request cannot work with are refused.
    """
    trips = engine.read(source)
    counts, settings = trips.counts, request.settings
    if (
        request.measures.sizing
        and 2 * min(counts.trips_with_hour, counts.by_date.sum()) < counts.trips
    ):
        reasons = [w for w in trips.origin.warnings if "date" in w] or [
            "Name their column with --time."
        ]
        raise InputError(
            f"--dwell needs the date and hour of the trips, and most have none. {reasons[0]}"
        )
    if isinstance(request.wanted, Budget) and (request.wanted.close or request.wanted.relocate):
        _refuse_closing_on_few_hours(counts)
    split = holdout.split_day(counts.by_date) if settings["holdout"] and request.wanted else None
    periods = request.measures.periods
    parts = ({} if split is None else holdout.day_parts(split)) | period_parts(periods)
    counts.require_trips()
    if (events := find_events(trips.rows, counts)) and events.size:
        parts[EVENT_TRIPS] = events.are_extra
    most_repeats = settings["max_repeats"] or 0
    unit = math.gcd(counts.weights.common_factor, most_repeats)
    demand = merged(
        engine, trips, MergeRules(max_repeats=most_repeats // unit, unit=unit, parts=parts)
    )
    for period, within in zip(
        periods, period_trips(demand, periods) if periods else (), strict=True
    ):
        if not within:
            raise InputError(
                f"No trip has a time in the --period {period.name}. Change it, or check --time."
            )
    recorded = find_areas(demand, trips, source.reading, settings)
    request = on_streets(request, demand, recorded.areas if recorded else None, engine.workers)
    if recorded:
        run = _spread(engine, source, trips, recorded, request)
    else:
        run = Run.of(engine, source, with_unused_options(trips, settings), demand, settings)
    check_nearness(request, run.demand, run.sample.spots)
    return replace(run, split=split, events=events, unit=unit), request


def _refuse_closing_on_few_hours(counts: TripCounts) -> None:
    """A stand that is quiet in the hours that the trips cover may be the busiest in the others."""
    seen, chosen = counts.hours_seen, counts.covered.chosen_hours
    if seen and len(chosen - seen) > 24 - LEAST_HOURS_SEEN:
        asked = "day's 24 hours" if len(chosen) == 24 else f"{len(chosen)} hours that you chose"
        raise InputError(
            f"The trips cover only {len(seen)} of the {asked}, which is too few to say which "
            "stands to close or move: a stand may be busy in the others. Give trips from whole "
            "days. If these are the only hours that matter, name them with --hours."
        )


def merged(engine: Engine, trips: Trips, counting: MergeRules) -> Demand:
    """The kept rows, merged by position."""
    trips.counts.require_trips()
    dtype = np.int32 if trips.counts.trips < 2**31 else np.int64
    weights = trips.counts.weights
    has_own_records = weights.records * counting.unit != trips.counts.trips
    counting = counting._replace(dtype=dtype, weights=weights if has_own_records else None)
    return engine.merge(trips.rows, counting)


def _spread(
    engine: Engine, source: Source, trips: Trips, recorded: Recorded, request: Request
) -> Run:
    """A run whose demand is the recorded trips, spread over their areas."""
    (areas, spots), settings, walking = recorded, request.settings, request.rules.walking
    by_hotspot = isinstance(request.wanted, Centroids)
    if areas.kind == ZONES and by_hotspot and not settings.has("like"):
        raise InputError(
            "Zones do not show where in them the hotspots are. Say how many stations to site with "
            "--stations, or give --like a file of trips with coordinates."
        )
    like = _like(engine, settings) if settings.has("like") else None
    engine.workers.doing("Spreading trips")
    in_pieces = like is None or not by_hotspot
    layout = lay_out(areas, spots.trips, walking.walk_m, walking.stand, like, in_pieces)
    if like is not None and not layout.exact.any():
        raise InputError("No trip of the file for --like lies in any zone that has trips.")
    spread, area = layout.spread(spots)
    demand = SpreadDemand(
        spread,
        engine.workers,
        areas=areas,
        area=area,
        recorded=spots,
        recorded_rows=trips.rows,
        layout=layout,
    )
    how = "like" if like is not None else "streets" if settings.has("streets") else "even"
    estimated: Estimated = {"positions": areas.kind, "areas": spots.points.size, "spread": how}
    return replace(Run.of(engine, source, trips, demand, settings), like=like, estimated=estimated)


def _like(engine: Engine, settings: Settings) -> Spots:
    """The exact trips of --like, with each routine as one."""
    given = settings["like"]
    own = Settings.check({FILES: given}).over(settings.only(["walk_m", "encoding"]))
    trips = engine.read(source := check_source(own))
    demand = merged(engine, trips, MergeRules())
    if find_areas(demand, trips, source.reading, own):
        raise InputError("--like needs exact positions, and those in its file stand for areas too.")
    return like_spots(Run.of(engine, source, trips, demand, own).discounted(own).demand)


def _busiest_area(sample: Spots) -> Points:
    """The middle of the square, of a town centre's size, that has the most trips."""
    ids, trips = sum_by_key(cell_ids(sample.points, _CENTRE_M), sample.trips)
    return cell_centres(ids[[np.argmax(trips)]], _CENTRE_M)
