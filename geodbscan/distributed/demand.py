"""Spots in tiles on a cluster, and the way back from them to the rows."""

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
from geodbscan.distributed.clustering import cluster_tiles, room
from geodbscan.distributed.parts import ClusterParts
from geodbscan.distributed.tiles import Cut, cut_tiles, tile_of
from geodbscan.trips.rows import Rows

Result = TypeVar("Result")
_STEP = "Merging repeated positions"
#: Positions sampled for each tile, which puts its size within about a tenth of the others'.
_SAMPLED_A_TILE = 500
#: Large tiles waste less on halos and tasks, but a worker holds many, and clusters one beside them.
_TILES_IN_ROOM, _MOST_TILE_SPOTS = 8, 4_000_000


class _Route(NamedTuple):
    """For each spot that was sent to a tile: where it came from, and what it was merged into."""

    part: Ints
    place: Ints
    spot: Ints


def _merge_part(counting: MergeRules, rows: Rows) -> tuple[Spots, Ints]:
    return merge(unmerged(rows, counting), counting, ONE_THREAD)


def _size(merged: tuple[Spots, Ints]) -> int:
    return merged[0].points.size


def _every(stride: int, merged: tuple[Spots, Ints]) -> Points:
    return merged[0].points.take(np.arange(0, _size(merged), stride))


def _outbound(cut: Cut | int, merged: tuple[Spots, Ints], part: int) -> Columns:
    """A part's spots, each with the tile that it goes `to` and where it came from."""
    spots, size = merged[0], _size(merged)
    columns = {name: column for name, column in spots.columns().items() if name != "counted"}
    origin = {"part": np.full(size, part, np.int32), "place": np.arange(size, dtype=np.int32)}
    return {"to": tile_of(spots.points, cut), **columns, **origin}


def _merge_tile(counting: MergeRules, sent: Columns, tile: int) -> tuple[Spots, _Route]:
    columns = one_group(sent, tile)
    part, place = columns.pop("part"), columns.pop("place")
    spots, inverse = merge(columns, counting, ONE_THREAD)
    return spots, _Route(part, place, inverse)


def _each(function: Callable[[Spots], Result], spots: Spots) -> list[Result]:
    """A tile is worked on in small pieces, as all the spots of one process are."""
    return list(LocalDemand(spots, ONE_THREAD).each(function, ""))


def _extend(function: Callable[[Spots], dict[str, Any]], spots: Spots) -> Spots:
    return LocalDemand(spots, ONE_THREAD).extended(function, "").spots


def _cut(trips_of: Callable[[Spots], Ints], kept_parts: Collection[str], spots: Spots) -> Spots:
    return spots.cut(trips_of(spots), kept_parts)


def _homebound(spots: Spots, route: _Route) -> Columns:
    """A tile's results, each addressed to the part of the rows that sent its spot."""
    at = route.spot.astype(np.intp)
    columns = {n: c.take(at) for n, c in spots.columns().items() if n in RESULTS}
    return {"to": route.part, "place": route.place, **columns}


def _outcome(rows: Rows, inverse: Ints, returned: Columns) -> RowResults:
    at = np.empty(len(returned["place"]), np.intp)
    at[returned["place"]] = np.arange(len(at))
    at = at.take(inverse)
    return RowResults(rows, **{n: returned[n].take(at) for n in RESULTS if n in returned})


@dataclass(frozen=True)
class TiledDemand:
    """Demand on a cluster, in tiles that each hold all the spots of one area."""

    tiles: ClusterParts
    rows: ClusterParts
    inverses: Sequence[Any]  # by part of the rows
    routes: Sequence[Any]  # by tile

    @classmethod
    def of(cls, tile_spots: int | None, rows: Any, counting: MergeRules) -> "TiledDemand":
        """Merge the kept rows by position, into tiles of about so many spots, or as fit well."""
        tile_spots = tile_spots or int(min(room(rows.client) / _TILES_IN_ROOM, _MOST_TILE_SPOTS))
        merged = rows.mapped(partial(_merge_part, counting), _STEP)
        spots = sum(merged.each(_size, _STEP))
        count = max(-(-spots // tile_spots), 2 * sum(rows.client.nthreads().values()))
        stride = max(spots // (count * _SAMPLED_A_TILE), 1)
        cut = cut_tiles(join_points(*merged.each(partial(_every, stride), _STEP)), range(count))
        inverses = merged.mapped(itemgetter(1), _STEP).futures
        sent = merged.shuffled(partial(_outbound, cut), count, _STEP, range(len(inverses)))
        both = sent.mapped(partial(_merge_tile, counting), _STEP, range(count))
        tiles, routes = (both.mapped(itemgetter(half), _STEP) for half in range(2))
        return cls(tiles, rows, inverses, routes.futures)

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
        sent = self.tiles.shuffled(_homebound, len(parts), "Scoring", self.routes)
        returned = sent.submitted(one_group, parts, priority=0)
        return self.rows.mapped(_outcome, "Scoring", self.inverses, returned)
