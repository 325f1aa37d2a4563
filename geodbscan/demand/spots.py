"""Trips merged by position. Every stage after cleaning works on these."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from geodbscan._core.arrays import Flags, Floats, Ints, run_starts
from geodbscan._core.ordering import z_order
from geodbscan._core.sphere import Points, join_points
from geodbscan._core.workers import ONE_THREAD, Workers, slices
from geodbscan.demand.rows import Rows


class Spots(NamedTuple):
    """Distinct positions. Later stages fill in the columns that are None."""

    points: Points
    trips: Ints
    #: The trips that count when finding hotspots and siting: fewer, with --max-repeats.
    counted: Ints
    #: Trips before and after the hold-out's first day, if there is one.
    early: Any = None
    late: Any = None
    hotspot: Any = None  # from 0; -1 for an outlier
    core: Any = None
    station: Any = None  # from 0; -1 where none can be reached
    walk_m: Any = None

    def take(self, chosen: Ints | Flags | slice) -> "Spots":
        columns = [None if column is None else column[chosen] for column in self[1:]]
        return Spots(self.points.take(chosen), *columns)  # type: ignore[arg-type]


class Counting(NamedTuple):
    """How rows become spots."""

    max_repeats: int | None
    split: np.datetime64 | None
    dtype: type  # wide enough for all trips

    def cap(self, trips: Ints) -> Ints:
        most = min(self.max_repeats or 0, np.iinfo(self.dtype).max)
        return np.minimum(trips, most) if most else trips

    def period(self, name: str, spots: Spots) -> Spots:
        """Only the "early" or "late" trips."""
        trips = getattr(spots, name)
        some = np.flatnonzero(trips)
        return Spots(spots.points.take(some), trips[some], self.cap(trips[some]))


def unmerged(rows: Rows, counting: Counting) -> Spots:
    """A spot for each kept row."""
    kept = rows.kept
    # Adding 0 turns -0.0 into 0.0, which is the same place.
    points = Points(rows.points.lat[kept] + 0.0, rows.points.lon[kept] + 0.0)
    trips: Ints = rows.weight[kept].astype(counting.dtype)
    if counting.split is None:
        return Spots(points, trips, trips)
    time = rows.time[kept]
    return Spots(
        points, trips, trips, trips * (time < counting.split), trips * (time >= counting.split)
    )


def merge(parts: list[Spots], counting: Counting, workers: Workers) -> tuple[Spots, Ints]:
    """Merge equal positions, and say which merged spot each one went to. Empties `parts`."""
    names = ["trips"] if parts[0].early is None else ["trips", "early", "late"]
    columns = [[*part.points, *(getattr(part, name) for name in names)] for part in parts]
    parts.clear()  # Here and below, memory is given back as early as it can be.
    lat, lon, *counts = workers.map(np.concatenate, list(zip(*columns, strict=True)))
    del columns
    points, keys, order = z_order(Points(lat, lon), workers)
    del lat, lon, keys
    first = np.flatnonzero(run_starts(*points))
    merged = Points(np.empty(len(first)), np.empty(len(first)))
    sums: dict[str, Any] = {name: np.empty(len(first), counting.dtype) for name in names}
    inverse = np.empty(points.size, np.int32)

    def gather(piece: slice) -> None:
        starts = first[piece]
        stop = first[piece.stop] if piece.stop < len(first) else points.size
        rows = order[starts[0] : stop].astype(np.intp)
        inverse[rows] = np.repeat(np.arange(piece.start, piece.stop), np.diff(starts, append=stop))
        merged.lat[piece], merged.lon[piece] = points.take(starts)
        for name, column in zip(names, counts, strict=True):
            sums[name][piece] = np.add.reduceat(column[rows], starts - starts[0])

    workers.map(gather, slices(len(first), 1 << 18) if len(first) else [])
    return Spots(merged, counted=counting.cap(sums["trips"]), **sums), inverse


def join_spots(parts: Iterable[Spots]) -> Spots:
    """A few spots from many parts, in an order that does not depend on the parts."""
    points, *columns = zip(*parts, strict=True)
    joined = Spots(
        join_points(*points),
        *(None if c[0] is None else np.concatenate(c) for c in columns),  # type: ignore[arg-type]
    )
    return joined.take(z_order(joined.points, ONE_THREAD).rows)


def _position_noise(points: Points) -> Floats:
    """Numbers from 0 to 1 that look random but depend on position alone (SplitMix64's mixer)."""
    state = np.ones(points.size, np.uint64)
    for axis in points:
        state += np.ascontiguousarray(axis, np.float64).view(np.uint64)
        for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)):
            state = (state ^ state >> np.uint64(shift)) * np.uint64(factor)
    return np.asarray((state >> np.uint64(11)) / 2.0**53)


def thinned(share: float, spots: Spots) -> Spots:
    """About this share of the trips, the same whatever the order of the rows."""
    if share >= 1:
        some = np.flatnonzero(spots.trips)
        return Spots(spots.points.take(some), spots.trips[some], spots.counted[some])
    noise = _position_noise(spots.points)
    trips = (spots.trips * share + noise).astype(np.int64)
    some = np.flatnonzero(trips)
    counted = (spots.counted[some] * share + noise[some]).astype(np.int64)
    return Spots(spots.points.take(some), trips[some], counted)


def evenly_thinned(spots: Spots, most_positions: int) -> tuple[Spots, float]:
    """Every n-th trip of spots in Z-order, and the share that this is.

    It follows the density far more closely than a random sample, whose noise makes false hotspots.
    """
    if spots.points.size <= most_positions:
        return spots, 1.0
    share = most_positions / int(spots.trips.sum())

    def thin(counts: Ints) -> Ints:
        running: Ints = (np.cumsum(counts, dtype=float) * share + 0.5).astype(np.int64)
        return np.diff(running, prepend=0)

    trips, counted = thin(spots.trips), thin(spots.counted)
    return Spots(spots.points, trips, counted).take((trips > 0) | (counted > 0)), share
