"""Trips merged by position. Every stage after cleaning works on these.

A *spot* is one distinct position with the number of trips that start there. Rows become spots in
two steps: `unmerged` makes a spot of each kept row, and `merge` sorts those along a Z-order curve
and adds up the ones at equal positions.
"""

from collections.abc import Callable, Collection, Mapping
from itertools import pairwise
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from geodbscan._core.arrays import Flags, Ints, run_starts
from geodbscan._core.ordering import z_order
from geodbscan._core.parts import Columns
from geodbscan._core.sphere import Points
from geodbscan._core.workers import Workers
from geodbscan.trips.rows import Rows
from geodbscan.trips.weights import Weights

#: Says which rows belong to a part of the demand, such as the night or the later days.
RowTest: TypeAlias = Callable[[Rows], Flags]
#: Rows that one thread merges at a time: enough to outweigh the cost of starting a task, and few
#: enough to share the work out evenly.
_ROWS_PER_TASK = 1 << 18
#: Merged positions are written over the unmerged ones. If they fill less than this share of those
#: arrays, they are copied out so that the memory is freed.
_LEAST_FILLED_SHARE = 0.9
#: Marks the columns that hold named parts, in `Spots.columns`.
_PART_PREFIX = "part:"
#: The part that holds each spot's records, where those are not its trips.
RECORDS = "records"
#: The part that holds the trips which events bring, above the usual level.
EVENT_TRIPS = "event trips"


class Spots(NamedTuple):
    """Distinct positions, with arrays that have one entry for each.

    The arrays from `trip_weight` on are None until a later stage fills them in.

    Attributes
    ----------
    points, trips
        The positions, and the trips that start at each.
    counted
        The trips that count when finding hotspots and siting. They are fewer than `trips` at a
        routine or an event, or with --max-repeats.
    parts
        The trips in each named part of the demand, such as the night or the later days.
    trip_weight
        What each counted trip is worth in siting, where trips are not all worth the same.
    hotspot, core
        The spot's hotspot from 0, or -1 for an outlier, and whether it is a core point.
    station, walk_m
        The nearest station's row in the station table, and the walk to it. They are -1 and
        infinite where no station can be reached.
    was_served
        Whether it is served without the plan: by today's stands, or in a diff by the first plan.
    door
        The household's door that the spot is at, from 0, or -1 for none.
    """

    points: Points
    trips: Ints
    counted: Ints
    parts: Mapping[str, Ints] = {}
    trip_weight: Any = None
    hotspot: Any = None
    core: Any = None
    station: Any = None
    walk_m: Any = None
    was_served: Any = None
    door: Any = None

    @property
    def records(self) -> Ints:
        """How many observations each spot's trips are. See `trips.weights`."""
        return self.parts.get(RECORDS, self.trips)

    @property
    def weights(self) -> Ints:
        """What each spot counts for in siting: its counted trips times their weight, rounded."""
        if self.trip_weight is None:
            return self.counted
        return np.asarray(np.rint(self.counted * self.trip_weight.astype(float)), np.int64)

    def columns(self) -> dict[str, Any]:
        """Every array that is filled in, by name. `from_columns` turns them back into spots.

        `counted` is left out while it is the very same array as `trips`, so that it is not copied.
        """
        columns = self.points._asdict()
        for name in ("trips", "counted", "trip_weight", *RESULTS):
            if getattr(self, name) is not None:
                columns[name] = getattr(self, name)
        if self.counted is self.trips:
            del columns["counted"]
        return columns | {part_column(name): trips for name, trips in self.parts.items()}

    @classmethod
    def from_columns(cls, columns: Mapping[str, Any]) -> "Spots":
        """Spots from what `columns` returned. Only `lat`, `lon` and `trips` must be there."""
        parts = {
            name.removeprefix(_PART_PREFIX): column
            for name, column in columns.items()
            if name.startswith(_PART_PREFIX)
        }
        points = Points(columns["lat"], columns["lon"])
        counted = columns.get("counted", columns["trips"])
        optional = {name: columns.get(name) for name in ("trip_weight", *RESULTS)}
        return cls(points, columns["trips"], counted, parts, **optional)

    def with_columns(self, columns: Mapping[str, Any]) -> "Spots":
        """The same spots, with these columns added or in place of their own."""
        return Spots.from_columns(self.columns() | dict(columns))

    def times(self, factor: int) -> dict[str, Any]:
        """Columns for `with_columns`, with all trips but not the records multiplied by a factor."""
        counts = {"trips": self.trips, "counted": self.counted}
        counts |= {part_column(name): trips for name, trips in self.parts.items()}
        scaled = {name: column.astype(np.int64) * factor for name, column in counts.items()}
        return scaled | {part_column(RECORDS): self.records}

    def take(self, chosen: Ints | Flags | slice) -> "Spots":
        """The spots chosen by indices, a mask or a slice."""
        return Spots.from_columns({name: column[chosen] for name, column in self.columns().items()})

    def cut(self, trips: Ints, kept_parts: Collection[str] = ()) -> "Spots":
        """Keep only some of each spot's trips.

        Parameters
        ----------
        trips
            How many to keep at each spot.
        kept_parts
            The named parts to keep. Each shrinks in proportion to the spot's trips. The records
            are always kept, with at least one at each spot.

        Returns
        -------
        Spots
            Those that still have trips, without any results or `trip_weight`.
        """
        rows = np.flatnonzero(trips != 0)
        trips = trips[rows]
        counted = trips if self.counted is self.trips else np.minimum(trips, self.counted[rows])
        parts = {
            name: np.rint(part[rows] * (trips / self.trips[rows].clip(1))).astype(part.dtype)
            for name, part in self.parts.items()
            if name in kept_parts or name == RECORDS
        }
        if RECORDS in parts:
            parts[RECORDS] = parts[RECORDS].clip(1)
        return Spots(self.points.take(rows), trips, counted, parts)


#: What a plan finds out about a spot, and hands back to each of its rows.
RESULTS = ("hotspot", "core", "station", "walk_m", "was_served", "door")


def part_column(name: str) -> str:
    """The column that holds the part of this name, for `Spots.with_columns`."""
    return _PART_PREFIX + name


class Clusters(NamedTuple):
    """By point: its cluster from 0, or -1 for an outlier, and whether it is a core."""

    labels: Ints
    core: Flags


class MergeRules(NamedTuple):
    """How rows become spots.

    Attributes
    ----------
    dtype
        The integer type of the counts, which must be wide enough for the sum of all trips.
    max_repeats
        The most trips at one spot that are `counted`. None or 0 sets no limit.
    weights
        If given, each spot's records are kept as the part `RECORDS`.
    unit
        A factor of every row's weight, by which the weights are divided. `max_repeats` applies to
        the divided weights.
    parts
        For each named part of the demand, the test of whether a row is in it.
    results
        For the rows of a saved plan: reads the `RESULTS` that the kept ones already have.
    """

    dtype: type = np.int64
    max_repeats: int | None = None
    weights: Weights | None = None
    unit: int = 1
    parts: Mapping[str, RowTest] = {}
    results: Callable[[Rows], dict[str, Any]] | None = None

    def cap(self, trips: Ints) -> Ints:
        """The trips that count at each spot under `max_repeats`."""
        if not self.max_repeats:
            return trips
        return np.minimum(trips, min(self.max_repeats, np.iinfo(self.dtype).max))


def unmerged(rows: Rows, merge_rules: MergeRules) -> Columns:
    """One spot for each kept row, as `Spots.columns`. Positions may still repeat."""
    kept = rows.kept
    points = rows.points.take(kept)
    for axis in points:
        axis += 0.0  # This turns -0.0 into 0.0, which is the same place.
    trips: Ints = rows.weight[kept]
    trips = (trips // merge_rules.unit).astype(merge_rules.dtype)
    parts = {name: trips * is_in_part(rows)[kept] for name, is_in_part in merge_rules.parts.items()}
    if merge_rules.weights:
        records = merge_rules.weights.records_of(rows.weight[kept], rows.hour[kept])
        parts[RECORDS] = records.astype(merge_rules.dtype)
    results = merge_rules.results(rows) if merge_rules.results else {}
    return Spots(points, trips, trips, parts, **results).columns()


def merge(given: Columns, merge_rules: MergeRules, workers: Workers) -> tuple[Spots, Ints]:
    """Add up the spots that have equal positions.

    Parameters
    ----------
    given
        What `unmerged` returned. To save memory, its positions are overwritten and it is emptied.
    counting
        Its `max_repeats` is applied to the merged spots.
    workers
        The threads that share the work.

    Returns
    -------
    spots : Spots
        The distinct positions, in Z-order.
    spot_of_row : array of int32
        For each given row, the spot that it went to.
    """
    # Sorting copies the positions, so the given arrays are free to hold the merged ones.
    merged_points = Points(given.pop("lat"), given.pop("lon"))
    points, keys, order = z_order(merged_points, workers)
    # Each piece starts at the first row of a key, so equal positions stay in one piece.
    piece_starts = np.unique(np.searchsorted(keys, keys[::_ROWS_PER_TASK]))
    del keys
    pieces = [slice(*ends) for ends in pairwise([*piece_starts, points.size])]
    is_new_spot = workers.map(lambda piece: run_starts(*points.take(piece)), pieces)
    spots_before = np.cumsum([0, *map(np.count_nonzero, is_new_spot)])
    spot_count = spots_before[-1]
    merged: Columns = {name: np.empty(spot_count, column.dtype) for name, column in given.items()}
    spot_of_row = np.empty(points.size, np.int32)

    def merge_piece(number: int) -> None:
        piece = pieces[number]
        spots = slice(spots_before[number], spots_before[number + 1])
        rows = order[piece].astype(np.intp)
        first = np.flatnonzero(is_new_spot[number])
        spot_of_row[rows] = is_new_spot[number].cumsum(dtype=np.int32) + np.int32(spots.start - 1)
        merged_points.lat[spots], merged_points.lon[spots] = points.take(piece).take(first)
        last = np.append(first[1:], len(rows)) - 1
        for name, column in given.items():
            if name in RESULTS:  # These depend on position alone, so any one row has them.
                merged[name][spots] = column[rows[first]]
            else:
                running_sum = column.take(rows).cumsum(dtype=column.dtype)
                merged[name][spots] = np.diff(running_sum[last], prepend=0)

    workers.map(merge_piece, range(len(pieces)))
    given.clear()
    for name, axis in merged_points.take(slice(spot_count))._asdict().items():
        merged[name] = axis.copy() if spot_count < _LEAST_FILLED_SHARE * points.size else axis
    merged["counted"] = merge_rules.cap(merged["trips"])
    return Spots.from_columns(merged), spot_of_row
