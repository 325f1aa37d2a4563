"""Trips made ready for planning, in this process or on a cluster."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from geodbscan._core.arrays import sum_by_key
from geodbscan._core.parts import Parts
from geodbscan._core.sphere import Points, cell_centres, cell_ids
from geodbscan._core.workers import Workers
from geodbscan.demand.coarse import coarse_positions
from geodbscan.demand.doors import Doors, find_doors
from geodbscan.demand.model import Demand, LocalDemand
from geodbscan.demand.reader import Loader, Trips, load_here, load_trips
from geodbscan.demand.rows import Rows
from geodbscan.demand.sampling import Sample, draw_sample
from geodbscan.demand.spots import Counting, Spots
from geodbscan.errors import InputError
from geodbscan.evaluation import holdout
from geodbscan.evaluation.profiles import days_covered
from geodbscan.hotspots import search
from geodbscan.hotspots.choice import Found
from geodbscan.inputs.towns import town_near
from geodbscan.nearness import check_nearness
from geodbscan.options.settings import Settings
from geodbscan.plans.summary import FORMAT, Record
from geodbscan.plans.warnings import trip_warnings, without_crs
from geodbscan.request import Request, Source
from geodbscan.siting.problem import Budget

_CENTRE_M = 3000


class Engine(NamedTuple):
    """Where the parts are held."""

    workers: Workers
    load: Loader
    merge: Callable[[Parts[Rows], Counting], Demand]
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
    #: The number of positions, if they are too coarse for the walk.
    coarse: int | None
    #: The first of the hold-out's later days, if there is to be one.
    split: np.datetime64 | None = None
    found: Found | None = None

    @classmethod
    def of(
        cls, engine: Engine, source: Source, trips: Trips, counting: Counting, settings: Settings
    ) -> "Run":
        """Merge the trips, take a sample of them, and find the doors among them."""
        trips.counts.require_trips()
        dtype = np.int32 if trips.counts.trips < 2**31 else np.int64
        counting = counting._replace(dtype=dtype, max_repeats=settings["max_repeats"])
        demand = engine.merge(trips.rows, counting)
        sample = draw_sample(demand, search.SAMPLE_POSITIONS)
        coarse = coarse_positions(demand, sample.spots, settings["walk_m"])
        days = days_covered(trips.counts.by_date)
        # A coarse position stands for an area, so its few trips a day are many people's.
        doors = find_doors(demand, days, 0 if coarse else days * (settings["sample_share"] or 1))
        demand = demand.extended(doors.mark, "Looking for routines")
        return cls(engine, source, trips, demand, sample, doors, coarse)

    def with_routines_once(self) -> "Run":
        """The same run, in which each routine counts as one trip for hotspots and siting."""
        if not self.doors.counts_once.any():
            return self
        demand = self.demand.extended(self.doors.count_once, "Looking for routines")
        spots = self.sample.spots._replace(**self.doors.count_once(self.sample.spots))
        return replace(self, demand=demand, sample=self.sample._replace(spots=spots))

    @property
    def workers(self) -> Workers:
        return self.engine.workers

    def with_hotspots(self, found: Found) -> "Run":
        return replace(self, demand=found.demand, found=found)

    def record(self, request: Request) -> Record:
        """What every command's summary starts with."""
        counts, origin, found = self.trips.counts, self.trips.origin, self.found
        dates = counts.by_date.index.strftime("%Y-%m-%d")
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
            "period": {"first": dates[0], "last": dates[-1]} if len(dates) else None,
            "time_basis": origin.time_basis,
            "method": found and ("dbscan" if found.setting.eps_m else "hdbscan"),
            "eps_m": found and found.setting.eps_m,
            "min_samples": found and found.setting.min_samples,
            "reason": found and found.reason,
            "hotspots": found and found.hotspots.centres.size,
            "outliers": found and counts.trips - int(found.hotspots.trips.sum()),
            "routines": self.doors.routines if len(dates) else None,
            "routine_trips": self.doors.routine_trips if len(dates) else None,
            "one_door": 2 * self.doors.most_trips > counts.trips,
            "walk_m": request.rules.walking.walk_m,
            "reading": self.source.record,
            "settings": request.settings.record() | {"goal": goal},
            "warnings": [],
        }
        own = trip_warnings(record, found and found.hotspots, self.coarse)
        own += [] if request.settings.has("crs") else without_crs(record)
        return record | {"warnings": [*own, *origin.warnings]}


def load(source: Source, request: Request, engine: Engine) -> Run:
    """Read, clean and merge the trips, and refuse those that the request cannot work with."""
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
    split = holdout.split_day(counts.by_date) if settings["holdout"] and request.wanted else None
    parts = {} if split is None else holdout.day_parts(split)
    run = Run.of(engine, source, trips, Counting(parts=parts), settings)
    check_nearness(request, run.demand, run.sample.spots)
    return replace(run, split=split)


def _busiest_area(sample: Spots) -> Points:
    """The middle of the square, of a town centre's size, that has the most trips."""
    ids, trips = sum_by_key(cell_ids(sample.points, _CENTRE_M), sample.trips)
    return cell_centres(ids[[np.argmax(trips)]], _CENTRE_M)
