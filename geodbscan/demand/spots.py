"""Trips merged by position. Every stage after cleaning works on these."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from geodbscan._core.arrays import Flags, Ints, run_starts
from geodbscan._core.ordering import z_order
from geodbscan._core.sphere import Points
from geodbscan._core.workers import Workers, slices
from geodbscan.demand.rows import Rows

#: Says which rows belong to a part of the demand, such as the night or the later days.
RowTest: TypeAlias = Callable[[Rows], Flags]
#: Spots merged at once: enough to outweigh the cost of a task, and few enough to share out.
_PIECE = 1 << 18
_PART = "part:"


class Spots(NamedTuple):
    """Distinct positions. Later stages fill in the columns that are None."""

    points: Points
    trips: Ints
    #: The trips that count when finding hotspots and siting: fewer at a routine, or with
    #: --max-repeats.
    counted: Ints
    #: The trips in each named part of the demand.
    parts: Mapping[str, Ints] = {}
    #: What each counted trip is worth in siting, where trips are not all worth the same.
    worth: Any = None
    hotspot: Any = None  # from 0; -1 for an outlier
    core: Any = None
    station: Any = None  # its row in the station table; -1 where none can be reached
    walk_m: Any = None
    #: Whether it is at a door that may be one person's, whose times no page may show.
    private: Any = None

    @property
    def weights(self) -> Ints:
        """What each spot counts for in siting."""
        return (
            self.counted
            if self.worth is None
            else np.rint(self.counted * self.worth.astype(float)).astype(np.int64)
        )

    def columns(self) -> dict[str, Any]:
        """Every array that is filled in, by name. `from_columns` turns them back into spots."""
        own = {name: getattr(self, name) for name in ("trips", "counted", "worth", *RESULTS)}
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
            columns.get("worth"),
            *(columns.get(name) for name in RESULTS),
        )

    def take(self, chosen: Ints | Flags | slice) -> "Spots":
        return Spots.from_columns({name: column[chosen] for name, column in self.columns().items()})

    def cut(self, trips: Ints, *, with_parts: bool = False) -> "Spots":
        """Only this many of each spot's trips, without the spots that are left with none.

        `with_parts` keeps the named parts, each in its share of a spot's trips.
        """
        some = np.flatnonzero(trips)
        counted = np.minimum(trips[some], self.counted[some])
        parts = (
            {
                n: np.rint(own[some] * (trips[some] / self.trips[some].clip(1))).astype(own.dtype)
                for n, own in self.parts.items()
            }
            if with_parts
            else {}
        )
        return Spots(self.points.take(some), trips[some], counted, parts)


#: What a plan finds out about a spot, and hands back to each of its rows.
RESULTS = Spots._fields[5:]


class Clusters(NamedTuple):
    """By point: its cluster from 0, or -1 for an outlier, and whether it is a core."""

    labels: Ints
    core: Flags


class Counting(NamedTuple):
    """How rows become spots."""

    dtype: type = np.int64  # wide enough for all trips
    max_repeats: int | None = None
    parts: Mapping[str, RowTest] = {}
    #: Reads the results that rows already have, where they come from a saved plan.
    results: Callable[[Rows], dict[str, Any]] | None = None

    def cap(self, trips: Ints) -> Ints:
        most = min(self.max_repeats or 0, np.iinfo(self.dtype).max)
        return np.minimum(trips, most) if most else trips


def unmerged(rows: Rows, counting: Counting) -> Spots:
    """A spot for each kept row."""
    kept = rows.kept
    # Adding 0 turns -0.0 into 0.0, which is the same place.
    points = Points(rows.points.lat[kept] + 0.0, rows.points.lon[kept] + 0.0)
    trips: Ints = rows.weight[kept].astype(counting.dtype)
    parts = {name: trips * holds(rows)[kept] for name, holds in counting.parts.items()}
    return Spots(points, trips, trips, parts, **counting.results(rows) if counting.results else {})


def merge(parts: list[Spots], counting: Counting, workers: Workers) -> tuple[Spots, Ints]:
    """Merge equal positions, and say which merged spot each one went to. Empties `parts`."""
    names = [name for name in parts[0].columns() if name != "counted"]
    pieces = [[columns[name] for name in names] for columns in map(Spots.columns, parts)]
    parts.clear()  # Here and below, memory is given back as early as it can be.
    joined = workers.map(np.concatenate, list(zip(*pieces, strict=True)))
    given = dict(zip(names, joined, strict=True))
    del pieces, joined
    points, keys, order = z_order(Points(given.pop("lat"), given.pop("lon")), workers)
    del keys
    first = np.flatnonzero(run_starts(*points))
    merged = Points(np.empty(len(first)), np.empty(len(first)))
    found: dict[str, Any] = {name: np.empty(len(first), own.dtype) for name, own in given.items()}
    inverse = np.empty(points.size, np.int32)

    def gather(piece: slice) -> None:
        starts = first[piece]
        stop = first[piece.stop] if piece.stop < len(first) else points.size
        rows = order[starts[0] : stop].astype(np.intp)
        sizes = np.diff(starts, append=stop)
        inverse[rows] = np.repeat(np.arange(piece.start, piece.stop, dtype=np.int32), sizes)
        ends = starts + sizes - (starts[0] + 1)
        merged.lat[piece], merged.lon[piece] = points.take(starts)
        for name, column in given.items():
            if name in RESULTS:  # These depend on position alone, so any one row has them.
                found[name][piece] = column[order[starts]]
            else:
                running = column.take(rows).cumsum(dtype=column.dtype)
                found[name][piece] = np.diff(running[ends], prepend=0)

    workers.map(gather, slices(len(first), _PIECE) if len(first) else [])
    found |= merged._asdict() | {"counted": counting.cap(found["trips"])}
    return Spots.from_columns(found), inverse
