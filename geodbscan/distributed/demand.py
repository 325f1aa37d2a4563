"""Spots in tiles on a cluster, and the way back from them to the rows."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from operator import itemgetter
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pandas as pd

from geodbscan._core.arrays import Ints
from geodbscan._core.sphere import Points, join_points
from geodbscan._core.workers import ONE_THREAD
from geodbscan.demand.model import OUTCOME_COLUMNS, Outcome
from geodbscan.demand.rows import Rows
from geodbscan.demand.spots import Counting, Spots, merge, unmerged
from geodbscan.distributed.clustering import cluster_tiles
from geodbscan.distributed.parts import ClusterParts
from geodbscan.distributed.tiles import Cut, cut_tiles, tile_of

Result = TypeVar("Result")
_STEP = "Merging repeated positions"
_SAMPLED_A_TILE = 500


class _Route(NamedTuple):
    """For each spot that was sent to a tile: where it came from, and what it was merged into."""

    part: Ints
    place: Ints
    spot: Ints


def _merge_part(counting: Counting, rows: Rows) -> tuple[Spots, Ints]:
    return merge([unmerged(rows, counting)], counting, ONE_THREAD)


def _size(merged: tuple[Spots, Ints]) -> int:
    return merged[0].points.size


def _every(stride: int, merged: tuple[Spots, Ints]) -> Points:
    return merged[0].points.take(np.arange(0, _size(merged), stride))


def _outbound(cut: Cut | int, merged: tuple[Spots, Ints], part: int) -> pd.DataFrame:
    spots = merged[0]
    counts = {n: c for n in ("trips", "early", "late") if (c := getattr(spots, n)) is not None}
    origin = {"part": np.int32(part), "place": np.arange(spots.points.size, dtype=np.int32)}
    return pd.DataFrame(
        {"to": tile_of(spots.points, cut), **spots.points._asdict(), **counts, **origin}
    )


def _merge_tile(counting: Counting, table: pd.DataFrame) -> tuple[Spots, _Route]:
    columns = {name: table[name].to_numpy(copy=True) for name in table}
    points = Points(columns.pop("lat"), columns.pop("lon"))
    part, place = columns.pop("part"), columns.pop("place")
    spots, inverse = merge(
        [Spots(points, counted=columns["trips"], **columns)], counting, ONE_THREAD
    )
    return spots, _Route(part, place, inverse)


def _extend(function: Callable[[Spots], dict[str, Any]], spots: Spots) -> Spots:
    return spots._replace(**function(spots))


def _homebound(spots: Spots, route: _Route) -> pd.DataFrame:
    columns = {name: getattr(spots, name)[route.spot] for name in OUTCOME_COLUMNS}
    return pd.DataFrame({"to": route.part, "place": route.place, **columns})


def _outcome(rows: Rows, inverse: Ints, table: pd.DataFrame) -> Outcome:
    at = np.empty(len(table), np.int64)
    at[table["place"].to_numpy()] = np.arange(len(table))
    return Outcome(rows, *(table[name].to_numpy()[at[inverse]] for name in OUTCOME_COLUMNS))


@dataclass(frozen=True)
class TiledDemand:
    tiles: ClusterParts
    counting: Counting
    rows: ClusterParts
    inverses: list[Any]  # by part of the rows
    routes: list[Any]  # by tile

    @classmethod
    def of(cls, part_rows: int, rows: Any, counting: Counting) -> "TiledDemand":
        merged = rows.zipped(partial(_merge_part, counting))
        spots = sum(merged.each(_size, _STEP))
        count = max(-(-spots // part_rows), 2 * sum(rows.client.nthreads().values()))
        stride = max(spots // (count * _SAMPLED_A_TILE), 1)
        cut = cut_tiles(join_points(*merged.each(partial(_every, stride), _STEP)), range(count))
        inverses = merged.zipped(itemgetter(1)).futures
        sent = merged.zipped(partial(_outbound, cut), range(len(inverses))).shuffled(count)
        both = sent.zipped(partial(_merge_tile, counting))
        return cls(
            both.zipped(itemgetter(0)), counting, rows, inverses, both.zipped(itemgetter(1)).futures
        )

    def each(self, function: Callable[[Spots], Result], step: str) -> Iterator[Result]:
        return self.tiles.each(function, step)

    def extended(self, function: Callable[[Spots], dict[str, Any]], step: str) -> "TiledDemand":
        return replace(self, tiles=self.tiles.zipped(partial(_extend, function)))

    def period(self, name: str) -> "TiledDemand":
        return replace(self, tiles=self.tiles.zipped(partial(self.counting.period, name)))

    def clustered(self, eps_m: float, min_samples: int) -> "TiledDemand":
        return replace(self, tiles=cluster_tiles(self.tiles, eps_m, min_samples))

    def outcomes(self) -> ClusterParts:
        returned = self.tiles.zipped(_homebound, self.routes).shuffled(len(self.inverses))
        return self.rows.zipped(_outcome, self.inverses, returned.futures)
