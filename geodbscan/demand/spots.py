"""Trips merged by position. Every stage after cleaning works on these."""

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
#: Spots merged at once: enough to outweigh the cost of a task, and few enough to share out.
_PIECE = 1 << 18
#: Merged positions that fill less of their arrays than this move to smaller ones.
_FULL_ENOUGH = 0.9
_PART = "part:"
#: The part that holds each spot's records, where those are not its trips.
RECORDS = "records"
#: The part that holds the trips which events bring, above the usual level.
EVENT_TRIPS = "event trips"


class Spots(NamedTuple):
    """Distinct positions. Later stages fill in the columns that are None."""

    points: Points
    trips: Ints
    #: The trips that count when finding hotspots and siting: fewer at a routine or an event, or
    #: with --max-repeats.
    counted: Ints
    #: The trips in each named part of the demand.
    parts: Mapping[str, Ints] = {}
    #: What each counted trip is worth in siting, where trips are not all worth the same.
    trip_weight: Any = None
    hotspot: Any = None  # from 0; -1 for an outlier
    core: Any = None
    station: Any = None  # its row in the station table; -1 where none can be reached
    walk_m: Any = None
    door: Any = None  # the household's door that it is at, from 0; -1 for none

    @property
    def records(self) -> Ints:
        """How many observations its trips are. See `demand.weights`."""
        return self.parts.get(RECORDS, self.trips)

    @property
    def weights(self) -> Ints:
        """What each spot counts for in siting."""
        return (
            self.counted
            if self.trip_weight is None
            else np.rint(self.counted * self.trip_weight.astype(float)).astype(np.int64)
        )

    def columns(self) -> dict[str, Any]:
        """Every array that is filled in, once each, by name. `from_columns` turns them back."""
        own = {name: getattr(self, name) for name in ("trips", "counted", "trip_weight", *RESULTS)}
        own["counted"] = None if self.counted is self.trips else self.counted
        parts = {_PART + name: trips for name, trips in self.parts.items()}
        return self.points._asdict() | {n: c for n, c in own.items() if c is not None} | parts

    @classmethod
    def from_columns(cls, columns: Mapping[str, Any]) -> "Spots":
        parts = {n.removeprefix(_PART): c for n, c in columns.items() if n.startswith(_PART)}
        trips = columns["trips"]
        return cls(
            Points(columns["lat"], columns["lon"]),
            trips,
            columns.get("counted", trips),
            parts,
            columns.get("trip_weight"),
            *(columns.get(name) for name in RESULTS),
        )

    def with_columns(self, columns: Mapping[str, Any]) -> "Spots":
        """The same spots, with these columns added or in place of their own."""
        return Spots.from_columns(self.columns() | dict(columns))

    def times(self, factor: int) -> dict[str, Any]:
        """The columns that change if each trip stands for so many. The records stay the same."""
        counts = {"trips": self.trips, "counted": self.counted}
        counts |= {_PART + name: trips for name, trips in self.parts.items()}
        scaled = {name: column.astype(np.int64) * factor for name, column in counts.items()}
        return scaled | {_PART + RECORDS: self.records}

    def take(self, chosen: Ints | Flags | slice) -> "Spots":
        return Spots.from_columns({name: column[chosen] for name, column in self.columns().items()})

    def cut(self, trips: Ints, kept_parts: Collection[str] = ()) -> "Spots":
        """Only this many of each spot's trips, without the spots that are left with none.

        Each of the `kept_parts` stays, in its share of a spot's trips, and so do the records.
        """
        some = np.flatnonzero(trips != 0)
        trips = trips[some]
        counted = trips if self.counted is self.trips else np.minimum(trips, self.counted[some])
        parts = {
            name: np.rint(own[some] * (trips / self.trips[some].clip(1))).astype(own.dtype)
            for name, own in self.parts.items()
            if name in kept_parts or name == RECORDS
        }
        if RECORDS in parts:
            parts[RECORDS] = parts[RECORDS].clip(1)
        return Spots(self.points.take(some), trips, counted, parts)


#: What a plan finds out about a spot, and hands back to each of its rows.
RESULTS = Spots._fields[5:]


class Clusters(NamedTuple):
    """By point: its cluster from 0, or -1 for an outlier, and whether it is a core."""

    labels: Ints
    core: Flags


class MergeRules(NamedTuple):
    """How rows become spots."""

    dtype: type = np.int64  # wide enough for all trips
    max_repeats: int | None = None
    #: What the rows' weights come to, if their records are to be a part.
    weights: Weights | None = None
    #: A factor of every weight. The spots count in these, and so does `max_repeats`.
    unit: int = 1
    parts: Mapping[str, RowTest] = {}
    #: Reads the results that rows already have, where they come from a saved plan.
    results: Callable[[Rows], dict[str, Any]] | None = None

    def cap(self, trips: Ints) -> Ints:
        most = min(self.max_repeats or 0, np.iinfo(self.dtype).max)
        return np.minimum(trips, most) if most else trips


def unmerged(rows: Rows, counting: MergeRules) -> Columns:
    """The columns of a spot for each kept row."""
    kept = rows.kept
    points = rows.points.take(kept)
    for axis in points:
        axis += 0.0  # This turns -0.0 into 0.0, which is the same place.
    trips: Ints = rows.weight[kept]
    trips = (trips // counting.unit if counting.unit > 1 else trips).astype(counting.dtype)
    parts = {name: trips * holds(rows)[kept] for name, holds in counting.parts.items()}
    if counting.weights:
        records = counting.weights.records_of(rows.weight[kept], rows.hour[kept])
        parts[RECORDS] = records.astype(counting.dtype)
    results = counting.results(rows) if counting.results else {}
    return Spots(points, trips, trips, parts, **results).columns()


def merge(given: Columns, counting: MergeRules, workers: Workers) -> tuple[Spots, Ints]:
    """Merge equal positions, and say which merged spot each one went to. Uses up `given`."""
    merged = Points(given.pop("lat"), given.pop("lon"))  # Once sorted, they are written over.
    points, keys, order = z_order(merged, workers)
    cuts = np.unique(np.searchsorted(keys, keys[::_PIECE]))  # Equal positions stay in one piece.
    del keys
    pieces = [slice(*ends) for ends in pairwise([*cuts, points.size])]
    firsts = workers.map(lambda piece: run_starts(*points.take(piece)), pieces)
    ends = np.cumsum([0, *map(np.count_nonzero, firsts)])
    found: Columns = {name: np.empty(ends[-1], own.dtype) for name, own in given.items()}
    inverse = np.empty(points.size, np.int32)

    def gather(number: int) -> None:
        piece, own = pieces[number], slice(ends[number], ends[number + 1])
        rows, first = order[piece].astype(np.intp), np.flatnonzero(firsts[number])
        inverse[rows] = firsts[number].cumsum(dtype=np.int32) + np.int32(own.start - 1)
        merged.lat[own], merged.lon[own] = points.take(piece).take(first)
        last = np.append(first[1:], len(rows)) - 1
        for name, column in given.items():
            if name in RESULTS:  # These depend on position alone, so any one row has them.
                found[name][own] = column[rows[first]]
            else:
                running = column.take(rows).cumsum(dtype=column.dtype)
                found[name][own] = np.diff(running[last], prepend=0)

    workers.map(gather, range(len(pieces)))
    given.clear()
    for name, axis in merged.take(slice(ends[-1]))._asdict().items():
        found[name] = axis.copy() if ends[-1] < _FULL_ENOUGH * points.size else axis
    return Spots.from_columns(found | {"counted": counting.cap(found["trips"])}), inverse
