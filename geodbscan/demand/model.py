"""Demand: all of a run's spots, held in parts, in this process or on a cluster."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple, Protocol, TypeAlias, TypeVar

import numpy as np

from geodbscan._core.arrays import Ints
from geodbscan._core.parts import Columns, LocalParts, Parts, fill_columns
from geodbscan._core.workers import Workers, slices
from geodbscan.demand.spots import RESULTS, Clusters, MergeRules, Spots, merge, unmerged
from geodbscan.trips.rows import Rows

Result = TypeVar("Result")
#: Finds the clusters among some spots.
Labeller: TypeAlias = Callable[[Spots, Workers], Clusters]
#: Small enough that a stage's working arrays stay at a few megabytes for each thread.
_PART_SPOTS = 1 << 17


class RowResults(NamedTuple):
    """Rows, and the results that the plan has for each of the kept ones. See `Spots`."""

    rows: Rows
    hotspot: Any = None
    core: Any = None
    station: Any = None
    walk_m: Any = None
    door: Any = None
    #: Where rows are known only by area, they have that and none of the rest.
    area: Any = None


class Demand(Protocol):
    def each(self, function: Callable[[Spots], Result], step: str) -> Iterator[Result]:
        """The function's result for every part. `step` names the work for progress."""

    def extended(self, function: Callable[[Spots], dict[str, Any]], step: str) -> "Demand":
        """The same spots, with the columns that the function returns."""

    def cut(self, trips_of: Callable[[Spots], Ints], kept_parts: Collection[str] = ()) -> "Demand":
        """A part of the demand: as many of each spot's trips as the function says.

        Of its named parts, it has only the `kept_parts`.
        """

    def clustered(self, label: Labeller, eps_m: float) -> "Demand":
        """The same spots with `core` and `hotspot`, numbered from 0 in no set order.

        `label` may join only spots that are within `eps_m` of each other.
        """

    def outcomes(self) -> Parts[RowResults]:
        """The rows that these spots were merged from, with their spots' results."""


def named_part(demand: Demand, name: str, kept_parts: Collection[str] = ()) -> Demand:
    """The trips of one of the parts that `MergeRules` named when the demand was made."""
    return demand.cut(partial(_part_trips, name), kept_parts)


def _part_trips(name: str, spots: Spots) -> Ints:
    return spots.parts[name]


def totals(demand: Demand) -> tuple[int, int]:
    """The number of trips, and of positions that have any."""
    trips, positions = np.sum(list(demand.each(_totals, "Counting")), axis=0).tolist()
    return trips, positions


def _totals(spots: Spots) -> tuple[int, int]:
    return int(spots.trips.sum()), int(np.count_nonzero(spots.trips))


@dataclass(frozen=True)
class LocalDemand:
    """Demand in this process's memory."""

    spots: Spots
    workers: Workers
    rows: tuple[tuple[Rows, Ints], ...] = ()  # each with the spots of its kept rows

    @classmethod
    def of(cls, workers: Workers, rows: Parts[Rows], counting: MergeRules) -> "LocalDemand":
        """Merge the kept rows by position."""
        merging = workers.doing(step := "Merging repeated positions")
        parts = list(rows.each(lambda part: part, step))
        sizes = [np.count_nonzero(part.kept) for part in parts]
        given = fill_columns(partial(unmerged, counting=counting), parts, sizes, merging)
        spots, inverse = merge(given, counting, merging)
        inverses = np.split(inverse, np.cumsum(sizes)[:-1])
        return cls(spots, workers, tuple(zip(parts, inverses, strict=True)))

    def _parts(self) -> list[Spots]:
        return [self.spots.take(piece) for piece in slices(self.spots.points.size, _PART_SPOTS)]

    def each(self, function: Callable[[Spots], Result], step: str) -> Iterator[Result]:
        return LocalParts(self._parts(), self.workers).each(function, step)

    def extended(self, function: Callable[[Spots], dict[str, Any]], step: str) -> "LocalDemand":
        sizes = [part.points.size for part in self._parts()]
        columns = fill_columns(function, self._parts(), sizes, self.workers.doing(step))
        return replace(self, spots=self.spots.with_columns(columns))

    def cut(
        self, trips_of: Callable[[Spots], Ints], kept_parts: Collection[str] = ()
    ) -> "LocalDemand":
        def cut_part(pair: tuple[Spots, Ints]) -> Columns:
            return pair[0].cut(pair[1], kept_parts).columns()

        pairs = list(zip(self._parts(), self.each(trips_of, "Counting"), strict=True))
        sizes = [np.count_nonzero(trips) for _, trips in pairs]
        columns = fill_columns(cut_part, pairs, sizes, self.workers.doing("Counting"))
        return LocalDemand(Spots.from_columns(columns), self.workers)

    def clustered(self, label: Labeller, eps_m: float) -> "LocalDemand":
        return self.labelled(label(self.spots, self.workers.doing("Finding hotspots")))

    def labelled(self, found: Clusters) -> "LocalDemand":
        return replace(self, spots=self.spots._replace(hotspot=found.labels, core=found.core))

    def outcomes(self) -> Parts[RowResults]:
        results = {n: c for n, c in self.spots.columns().items() if n in RESULTS}

        def outcome(pair: tuple[Rows, Ints]) -> RowResults:
            at = pair[1].astype(np.intp)
            return RowResults(pair[0], **{name: own.take(at) for name, own in results.items()})

        return LocalParts(list(self.rows), self.workers).mapped(outcome, "Scoring")


def local(demand: Demand) -> LocalDemand:
    """The demand, for work that needs all of it in one process."""
    assert isinstance(demand, LocalDemand), "options that need one machine are refused earlier"
    return demand
