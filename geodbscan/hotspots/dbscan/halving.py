"""Sort points in space and time, so that those near in both are neighbours in memory.

The box around a run of points is cut in the middle of its longest side, until each run fits in a
leaf. A point's key has a bit for each cut, from the highest down, which says on what side it fell.

A Z-order curve makes the same kind of key sooner, but from one box around all the points. With
three axes in a key, one stray place or date would leave too few bits to tell the rest apart.
"""

import math
from typing import NamedTuple

import numpy as np

from geodbscan._core.arrays import Floats, Ints
from geodbscan._core.compiled import inlined, kernel
from geodbscan._core.lanes import LANES, first_lanes, greatest, least, load, where
from geodbscan._core.ordering import ZOrder, refuse_too_many
from geodbscan._core.sphere import Points
from geodbscan._core.workers import Workers
from geodbscan.hotspots.dbscan.tree import LEAF_SIZE, MAX_DEPTH

#: The bit of the first cut, which leaves room for 62 cuts in a positive key.
_FIRST_BIT = 1 << 61
#: A run of up to this many points is finished by one thread, while it is in the processor's cache.
_PIECE_POINTS = 1 << 15


class _Run(NamedTuple):
    """The points `first:last`, with the bits of their key so far and the bit of their next cut."""

    first: int
    last: int
    key: int
    bit: int


def halving_order(time_deg: Floats, points: Points, workers: Workers, room: Floats) -> ZOrder:
    """Sort points by place and time. The other arguments and the result are those of `z_order`.

    Parameters
    ----------
    time_deg
        Each point's time, scaled so that 1 counts as much as a degree of latitude. It is reordered.

    Returns
    -------
    ZOrder
        Points that share a key are in no certain order.
    """
    refuse_too_many(points.size)
    lat, lon, key_room = room
    lat[:], lon[:] = points
    keys = key_room.view(np.int64)
    rows = np.arange(points.size, dtype=np.int32)

    def divide(run: _Run) -> list[_Run]:
        """Cut a long run once and return its halves, or finish a short one."""
        first, last, key, bit = run
        if last - first > _PIECE_POINTS and bit:
            middle = _cut(lat, lon, time_deg, rows, first, last)
            if middle < last:
                return [_Run(first, middle, key, bit >> 1), _Run(middle, last, key | bit, bit >> 1)]
        pending = np.empty((MAX_DEPTH, len(run)), np.int64)
        pending[0] = run
        _cut_to_leaves(lat, lon, time_deg, rows, keys, pending)
        return []

    runs = [_Run(0, points.size, 0, _FIRST_BIT)]
    while runs:
        runs = [half for halves in workers.map(divide, runs) for half in halves]
    return ZOrder(Points(lat, lon), keys, rows)


@kernel
def _cut_to_leaves(
    lat: Floats, lon: Floats, time_deg: Floats, rows: Ints, keys: Ints, pending: Ints
) -> None:
    """Cut the run in `pending[0]` again and again, and fill in its keys. `pending` is a stack."""
    depth = 1
    while depth:
        depth -= 1
        first, last = pending[depth, 0], pending[depth, 1]
        key, bit = pending[depth, 2], pending[depth, 3]
        middle = last
        if last - first > LEAF_SIZE and bit:
            middle = _cut(lat, lon, time_deg, rows, first, last)
        if middle == last:
            keys[first:last] = key
            continue
        pending[depth, 0], pending[depth, 1] = middle, last
        pending[depth, 2], pending[depth, 3] = key | bit, bit >> 1
        pending[depth + 1, 0], pending[depth + 1, 1] = first, middle
        pending[depth + 1, 2], pending[depth + 1, 3] = key, bit >> 1
        depth += 2


@kernel
def _cut(lat: Floats, lon: Floats, time_deg: Floats, rows: Ints, first: int, last: int) -> int:
    """Move the points in the lower half of a run's box to its front, and return where they end.

    That is `last` if all the points are the same.
    """
    south, north = _ends(lat, first, last)
    west, east = _ends(lon, first, last)
    early, late = _ends(time_deg, first, last)
    across = (east - west) * math.cos(math.radians((south + north) / 2))
    if late - early > max(north - south, across):
        axis, low, high = time_deg, early, late
    elif across > north - south:
        axis, low, high = lon, west, east
    else:
        axis, low, high = lat, south, north
    limit = (low + high) / 2
    if limit == high:  # There is no number between the two.
        limit = low
    middle = first
    # The side cannot be predicted, so every point is swapped. Only the front's end depends on it.
    for point in range(first, last):
        i, j = np.uint32(point), np.uint32(middle)
        middle += axis[i] <= limit
        lat[i], lat[j] = lat[j], lat[i]
        lon[i], lon[j] = lon[j], lon[i]
        time_deg[i], time_deg[j] = time_deg[j], time_deg[i]
        rows[i], rows[j] = rows[j], rows[i]
    return middle


@inlined
def _ends(axis: Floats, first: int, last: int) -> tuple[float, float]:
    """The least and the greatest of axis[first:last]."""
    low = high = axis[first]
    for start in range(first, last, LANES):
        lanes = first_lanes(min(last - start, LANES))
        values = where(lanes, load(axis, start, lanes), low)
        low, high = min(low, least(values)), max(high, greatest(values))
    return low, high
