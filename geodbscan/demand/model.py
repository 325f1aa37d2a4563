"""All of a run's spots, held in parts, and the few things that need them all at once."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np

from geodbscan._core.arrays import Ints
from geodbscan._core.parts import LocalParts, Parts
from geodbscan._core.workers import Workers, slices
from geodbscan.demand.rows import Rows
from geodbscan.demand.spots import (
    Counting,
    Spots,
    evenly_thinned,
    join_spots,
    merge,
    thinned,
    unmerged,
)
from geodbscan.hotspots.dbscan import Clusters, dbscan

Result = TypeVar("Result")
OUTCOME_COLUMNS = ("hotspot", "core", "station", "walk_m")
_PART_SPOTS = 1 << 17
_GATHERED_POSITIONS = 2_000_000


class Outcome(NamedTuple):
    """Rows, and what the plan found for each of the kept ones."""

    rows: Rows
    hotspot: Any
    core: Any
    station: Any
    walk_m: Any


class Demand(Protocol):
    def each(self, function: Callable[[Spots], Result], step: str) -> Iterator[Result]:
        """The function's result for every part."""

    def extended(self, function: Callable[[Spots], dict[str, Any]], step: str) -> "Demand":
        """The same spots, with the columns that the function returns."""

    def period(self, name: str) -> "Demand":
        """Only the "early" or the "late" trips."""

    def clustered(self, eps_m: float, min_samples: int) -> "Demand":
        """The same spots with `core` and `hotspot`, numbered from 0 in no set order."""

    def outcomes(self) -> Parts[Outcome]:
        """The rows that these spots were merged from, with their spots' columns."""


def totals(demand: Demand) -> tuple[int, int]:
    """The number of trips, and of positions that have any."""
    trips, positions = np.sum(list(demand.each(_totals, "Counting")), axis=0).tolist()
    return trips, positions


def _totals(spots: Spots) -> tuple[int, int]:
    return int(spots.trips.sum()), int(np.count_nonzero(spots.trips))


class Sample(NamedTuple):
    spots: Spots
    share: float


def draw_sample(demand: Demand, most_positions: int) -> Sample:
    """Every trip if they have few enough positions, or else a share of them."""
    trips, positions = totals(demand)
    share = 1.0 if positions <= _GATHERED_POSITIONS else _GATHERED_POSITIONS / trips
    gathered = join_spots(demand.each(partial(thinned, share), "Sampling"))
    spots, even_share = evenly_thinned(gathered, most_positions)
    return Sample(spots, share * even_share)


def dbscan_spots(spots: Spots, eps_m: float, min_samples: int, workers: Workers) -> Clusters:
    """A position with no trips is an outlier, and links nothing."""
    if spots.counted.all():
        return dbscan(spots.points, spots.counted, eps_m, min_samples, workers)
    some = spots.counted > 0
    found = Clusters(np.full(len(some), -1, np.int32), np.zeros(len(some), bool))
    found.labels[some], found.core[some] = dbscan_spots(
        spots.take(some), eps_m, min_samples, workers
    )
    return found


@dataclass(frozen=True)
class LocalDemand:
    """Demand in this process's memory."""

    spots: Spots
    workers: Workers
    counting: Counting = Counting(None, None, np.int64)  # noqa: RUF009
    rows: tuple[tuple[Rows, Ints], ...] = ()  # each with the spots of its kept rows

    @classmethod
    def of(cls, workers: Workers, rows: Parts[Rows], counting: Counting) -> "LocalDemand":
        step = "Merging repeated positions"
        parts = list(rows.each(partial(unmerged, counting=counting), step))
        ends = np.cumsum([part.points.size for part in parts])
        spots, inverse = merge(parts, counting, workers.doing(step))
        pairs = zip(rows.each(lambda part: part, step), np.split(inverse, ends[:-1]), strict=True)
        return cls(spots, workers, counting, tuple(pairs))

    def each(self, function: Callable[[Spots], Result], step: str) -> Iterator[Result]:
        parts = [self.spots.take(piece) for piece in slices(self.spots.points.size, _PART_SPOTS)]
        return LocalParts(parts, self.workers).each(function, step)

    def extended(self, function: Callable[[Spots], dict[str, Any]], step: str) -> "LocalDemand":
        count = self.spots.points.size
        columns: dict[str, Any] = {}
        for piece, found in zip(slices(count, _PART_SPOTS), self.each(function, step), strict=True):
            for name, values in found.items():
                if name not in columns:
                    columns[name] = np.empty(count, values.dtype)
                columns[name][piece] = values
        return replace(self, spots=self.spots._replace(**columns))

    def period(self, name: str) -> "LocalDemand":
        return LocalDemand(self.counting.period(name, self.spots), self.workers)

    def clustered(self, eps_m: float, min_samples: int) -> "LocalDemand":
        workers = self.workers.doing("Finding hotspots")
        return self.labelled(dbscan_spots(self.spots, eps_m, min_samples, workers))

    def labelled(self, found: Clusters) -> "LocalDemand":
        return replace(self, spots=self.spots._replace(hotspot=found.labels, core=found.core))

    def outcomes(self) -> Parts[Outcome]:
        columns = [getattr(self.spots, name) for name in OUTCOME_COLUMNS]
        return LocalParts(list(self.rows), self.workers).mapped(
            lambda pair: Outcome(pair[0], *(column[pair[1]] for column in columns)), "Scoring"
        )
