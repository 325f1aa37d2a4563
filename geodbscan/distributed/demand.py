"""Spots in tiles on a cluster, and the way back from them to the rows.

1. Each part of the rows is merged by position where it was read.
2. A sample of those spots decides the tiles, and each spot is sent to the tile that it lies in.
3. Each tile merges what it got, so that every position is one spot on the whole cluster.

The later stages work tile by tile. At the end, their results go back along the same two steps: from
the tiles to each part's spots, and from those to its rows.
"""

import math
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from operator import itemgetter
from typing import Any, NamedTuple, TypeVar

import numpy as np

from geodbscan._core.arrays import Ints
from geodbscan._core.parts import Columns, one_group
from geodbscan._core.sphere import Points, join_points
from geodbscan._core.workers import ONE_THREAD
from geodbscan.demand.model import Labeller, LocalDemand, RowResults
from geodbscan.demand.spots import RESULTS, MergeRules, Spots, merge, unmerged
from geodbscan.distributed.clustering import cluster_tiles, most_task_spots
from geodbscan.distributed.parts import ClusterParts
from geodbscan.distributed.tiles import Cut, cut_tiles, tile_of
from geodbscan.trips.rows import Rows

Result = TypeVar("Result")
_STEP = "Merging repeated positions"
#: Positions sampled for each tile, which puts its size within about a tenth of the others'.
_SAMPLED_A_TILE = 500
#: Large tiles waste less on halos and tasks, but a worker holds many, and clusters one beside them.
#: So a tile is this many times smaller than the most that a task may cluster.
_TILES_IN_LARGEST_TASK = 8
_MOST_TILE_SPOTS = 4_000_000
#: However few the spots, each thread of the cluster gets this many tiles.
_LEAST_TILES_A_THREAD = 2


class _Route(NamedTuple):
    """The way back, for each spot that was sent to one tile.

    Attributes
    ----------
    part, place
        The part of the rows that sent it, and its row among that part's spots.
    spot
        The tile's spot that it was merged into.
    """

    part: Ints
    place: Ints
    spot: Ints


def _merge_part(merge_rules: MergeRules, rows: Rows) -> tuple[Spots, Ints]:
    """One part's spots, and the spot of each of its kept rows."""
    return merge(unmerged(rows, merge_rules), merge_rules, ONE_THREAD)


def _size(merged: tuple[Spots, Ints]) -> int:
    return merged[0].points.size


def _every_nth(stride: int, merged: tuple[Spots, Ints]) -> Points:
    return merged[0].points.take(np.arange(0, _size(merged), stride))


def _address_to_tiles(cut: Cut | int, merged: tuple[Spots, Ints], part: int) -> Columns:
    """A part's spots, each with the tile that it goes `to` and where it came from."""
    spots, _ = merged
    size = spots.points.size
    columns = {name: column for name, column in spots.columns().items() if name != "counted"}
    origin = {"part": np.full(size, part, np.int32), "place": np.arange(size, dtype=np.int32)}
    return {"to": tile_of(spots.points, cut), **columns, **origin}


def _merge_tile(merge_rules: MergeRules, sent: Columns, tile: int) -> tuple[Spots, _Route]:
    """Merge the spots that all the parts have sent to one tile."""
    columns = one_group(sent, tile)
    part, place = columns.pop("part"), columns.pop("place")
    spots, inverse = merge(columns, merge_rules, ONE_THREAD)
    return spots, _Route(part, place, inverse)


def _each(function: Callable[[Spots], Result], spots: Spots) -> list[Result]:
    """A tile is worked on in small pieces, as all the spots of one process are."""
    return list(LocalDemand(spots, ONE_THREAD).each(function, ""))


def _extend(function: Callable[[Spots], dict[str, Any]], spots: Spots) -> Spots:
    return LocalDemand(spots, ONE_THREAD).extended(function, "").spots


def _cut(trips_of: Callable[[Spots], Ints], kept_parts: Collection[str], spots: Spots) -> Spots:
    return spots.cut(trips_of(spots), kept_parts)


def _address_to_parts(spots: Spots, route: _Route) -> Columns:
    """A tile's results, each addressed to the part of the rows that sent its spot."""
    spot = route.spot.astype(np.intp)
    columns = {name: cells.take(spot) for name, cells in spots.columns().items() if name in RESULTS}
    return {"to": route.part, "place": route.place, **columns}


def _outcome(rows: Rows, inverse: Ints, returned: Columns) -> RowResults:
    """One part's rows with their results, from those that the tiles returned for its spots."""
    returned_at = np.empty(len(returned["place"]), np.intp)
    returned_at[returned["place"]] = np.arange(len(returned_at))
    by_row = returned_at.take(inverse)
    results = {name: returned[name].take(by_row) for name in RESULTS if name in returned}
    return RowResults(rows, **results)


@dataclass(frozen=True)
class TiledDemand:
    """A `Demand` on a cluster, in tiles that each hold all the spots of one area.

    Attributes
    ----------
    tiles, rows
        The `Spots` of each tile, and the `Rows` of each part that they were merged from.
    inverses
        For each part of the rows, a future of each kept row's place among that part's spots.
    routes
        For each tile, a future of its `_Route`.
    """

    tiles: ClusterParts
    rows: ClusterParts
    inverses: Sequence[Any]
    routes: Sequence[Any]

    @classmethod
    def of(cls, tile_spots: int | None, rows: Any, merge_rules: MergeRules) -> "TiledDemand":
        """Merge the kept rows by position, into tiles.

        Parameters
        ----------
        tile_spots
            About the most spots in a tile. With None it follows from the workers' memory.
        rows
            `ClusterParts` of cleaned `Rows`.
        counting
            Says which trips count, and which named parts of the demand to keep.
        """
        if not tile_spots:
            fitting = most_task_spots(rows.client) / _TILES_IN_LARGEST_TASK
            tile_spots = int(min(fitting, _MOST_TILE_SPOTS))
        merged = rows.mapped(partial(_merge_part, merge_rules), _STEP)
        spots = sum(merged.each(_size, _STEP))
        threads = sum(rows.client.nthreads().values())
        count = max(math.ceil(spots / tile_spots), _LEAST_TILES_A_THREAD * threads)
        stride = max(spots // (count * _SAMPLED_A_TILE), 1)
        sample = join_points(*merged.each(partial(_every_nth, stride), _STEP))
        cut = cut_tiles(sample, range(count))
        inverses = merged.mapped(itemgetter(1), _STEP).futures
        sent = merged.shuffled(partial(_address_to_tiles, cut), count, _STEP, range(len(inverses)))
        tiles_and_routes = sent.mapped(partial(_merge_tile, merge_rules), _STEP, range(count))
        tiles = tiles_and_routes.mapped(itemgetter(0), _STEP)
        routes = tiles_and_routes.mapped(itemgetter(1), _STEP).futures
        return cls(tiles, rows, inverses, routes)

    def each(self, function: Callable[[Spots], Result], step: str) -> Iterator[Result]:
        return chain.from_iterable(self.tiles.each(partial(_each, function), step))

    def extended(self, function: Callable[[Spots], dict[str, Any]], step: str) -> "TiledDemand":
        return replace(self, tiles=self.tiles.mapped(partial(_extend, function), step))

    def cut(
        self, trips_of: Callable[[Spots], Ints], kept_parts: Collection[str] = ()
    ) -> "TiledDemand":
        return replace(
            self, tiles=self.tiles.mapped(partial(_cut, trips_of, kept_parts), "Counting")
        )

    def clustered(self, label: Labeller, eps_m: float) -> "TiledDemand":
        return replace(self, tiles=cluster_tiles(self.tiles, label, eps_m))

    def outcomes(self) -> ClusterParts:
        parts = range(len(self.inverses))
        sent = self.tiles.shuffled(_address_to_parts, len(parts), "Scoring", self.routes)
        returned = sent.submitted(one_group, parts, priority=0)
        return self.rows.mapped(_outcome, "Scoring", self.inverses, returned)
