"""Demand: all of a run's spots, held in parts, in this process or on a cluster."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple, Protocol, Self, TypeAlias, TypeVar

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
    """Some input rows, and what the plan found for the kept ones.

    Attributes
    ----------
    rows
        All of the rows, rejected ones too.
    hotspot, core, station, walk_m, was_served, door
        As in `Spots`, with one entry for each kept row. None where the stage has not run.
    area
        For rows that are known only by area: each kept row's index in `Areas`. The other results
        are then None.
    """

    rows: Rows
    hotspot: Any = None
    core: Any = None
    station: Any = None
    walk_m: Any = None
    was_served: Any = None
    door: Any = None
    area: Any = None


class Demand(Protocol):
    """Spots held in parts. A stage works on each part, and combines the small results.

    `LocalDemand` holds the parts in this process, and `distributed.demand` on a cluster. Functions
    given to the methods may be sent to other processes, and `step` names the work for progress.
    """

    def each(self, function: Callable[[Spots], Result], step: str) -> Iterator[Result]:
        """The function's result for every part."""

    def extended(self, function: Callable[[Spots], dict[str, Any]], step: str) -> "Demand":
        """The same spots, with the columns that the function returns. See `Spots.with_columns`."""

    def cut(self, trips_of: Callable[[Spots], Ints], kept_parts: Collection[str] = ()) -> "Demand":
        """Keep only some of the trips, as `Spots.cut` does.

        Parameters
        ----------
        trips_of
            Says how many trips to keep at each spot.
        kept_parts
            The named parts to keep.

        Returns
        -------
        Demand
            Without results. Do not ask it for `outcomes`, since it matches the rows no longer.
        """

    def clustered(self, label: Labeller, eps_m: float) -> "Demand":
        """Find hotspots.

        Parameters
        ----------
        label
            Finds the clusters among some spots.
        eps_m
            `label` may link only spots that are this near to each other. A cluster of machines
            relies on that to split the work by area.

        Returns
        -------
        Demand
            The same spots with `core` and `hotspot`, numbered from 0 in no set order.
        """

    def outcomes(self) -> Parts[RowResults]:
        """The rows that these spots were merged from, with their spots' results."""


def named_part(demand: Demand, name: str, kept_parts: Collection[str] = ()) -> Demand:
    """The trips of the part that `MergeRules.parts` gave this name. See `Demand.cut`."""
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
    """A `Demand` in this process's memory.

    Attributes
    ----------
    spots
        All of them. The methods cut them into parts for the threads of `workers`.
    rows
        Each part of the input rows, with the index of the spot that each kept row went to.
        It is empty if the spots were not merged from rows.
    """

    spots: Spots
    workers: Workers
    rows: tuple[tuple[Rows, Ints], ...] = ()

    @classmethod
    def of(cls, workers: Workers, rows: Parts[Rows], merge_rules: MergeRules) -> "LocalDemand":
        """Merge the kept rows by position."""
        step = "Merging repeated positions"
        merging = workers.doing(step)
        parts = list(rows.each(lambda part: part, step))
        sizes = [np.count_nonzero(part.kept) for part in parts]
        given = fill_columns(partial(unmerged, merge_rules=merge_rules), parts, sizes, merging)
        spots, spot_of_row = merge(given, merge_rules, merging)
        spots_by_part = np.split(spot_of_row, np.cumsum(sizes)[:-1])
        return cls(spots, workers, tuple(zip(parts, spots_by_part, strict=True)))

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
            spots, trips = pair
            return spots.cut(trips, kept_parts).columns()

        pairs = list(zip(self._parts(), self.each(trips_of, "Counting"), strict=True))
        sizes = [np.count_nonzero(trips) for _, trips in pairs]
        columns = fill_columns(cut_part, pairs, sizes, self.workers.doing("Counting"))
        return LocalDemand(Spots.from_columns(columns), self.workers)

    def clustered(self, label: Labeller, eps_m: float) -> "LocalDemand":
        return self.labelled(label(self.spots, self.workers.doing("Finding hotspots")))

    def labelled(self, clusters: Clusters) -> Self:
        """The same spots, with `hotspot` and `core` from clusters that were found among them."""
        return replace(self, spots=self.spots._replace(hotspot=clusters.labels, core=clusters.core))

    def outcomes(self) -> Parts[RowResults]:
        results = {name: column for name, column in self.spots.columns().items() if name in RESULTS}

        def with_results(pair: tuple[Rows, Ints]) -> RowResults:
            rows, spot_of_row = pair
            spots = spot_of_row.astype(np.intp)  # Or else each `take` would convert them again.
            by_row = {name: column.take(spots) for name, column in results.items()}
            return RowResults(rows, **by_row)

        return LocalParts(list(self.rows), self.workers).mapped(with_results, "Scoring")


def local(demand: Demand) -> LocalDemand:
    """The demand, for work that needs all of it in one process."""
    assert isinstance(demand, LocalDemand), "options that need one machine are refused earlier"
    return demand
