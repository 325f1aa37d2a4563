"""Sort positions along a Z-order curve, so that neighbours on the ground are neighbours in memory.

The order depends on the set of positions alone, never on the order of the rows.

1. A position's *key* interleaves the bits of its steps north and east in the box around them all.
2. The low bits of each key are replaced by its row number, and those packed numbers are sorted.
   That moves one array, where sorting the positions by their keys would move four.
3. The positions are gathered by those row numbers. Runs whose keys tie in the top bits are then
   sorted by full key, latitude and longitude.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from geodbscan._core.arrays import Floats, Ints
from geodbscan._core.compiled import inlined, kernel
from geodbscan._core.sorting import sort_keys
from geodbscan._core.sphere import Points
from geodbscan._core.workers import Workers, slices
from geodbscan.errors import InputError

#: Row numbers are held as 32-bit integers.
MAX_POINTS = 2**31 - 1
#: Two axes of 31 bits each interleave into one positive 64-bit key.
_AXIS_STEPS = 2**31 - 1
#: The fewest points that are worth a task on a thread, and the most tasks for one step.
_PIECE_POINTS = 1 << 17
_MOST_PIECES = 64


class _Frame(NamedTuple):
    """Maps degrees to whole steps along the two axes of the curve."""

    south: float
    west: float
    lat_steps: float  # to a degree
    lon_steps: float


class ZOrder(NamedTuple):
    """Positions in the order of the curve.

    Attributes
    ----------
    points, keys
        Sorted copies of the positions, and their keys, which ascend.
    rows
        Where each was in the input, as int32.
    """

    points: Points
    keys: Ints
    rows: Ints


def _frame_around(south: float, north: float, west: float, east: float) -> _Frame:
    """The frame for a box in degrees, with steps about as long on the ground on both axes."""
    shrink = max(float(np.cos(np.radians((south + north) / 2))), 1e-9)
    steps = _AXIS_STEPS / max(north - south, (east - west) * shrink, 1e-9)
    return _Frame(float(south), float(west), float(steps), float(steps * shrink))


def refuse_too_many(count: int) -> None:
    """Raise InputError if so many points could not be numbered."""
    if count > MAX_POINTS:
        raise InputError(f"One process takes up to {MAX_POINTS:,} points. Use a Dask cluster.")


def z_order(points: Points, workers: Workers, room: Floats | None = None) -> ZOrder:
    """Sort points by their key on the curve, then by latitude, then by longitude.

    Parameters
    ----------
    points
        They are left as they are.
    room
        Doubles of shape (3, n) to hold the sorted latitudes, longitudes and keys. With None, new
        arrays are made.

    Returns
    -------
    ZOrder
        The sorted copies, and where each came from.

    Raises
    ------
    InputError
        If there are over `MAX_POINTS`.
    """
    count = points.size
    refuse_too_many(count)
    lat, lon, key_room = (np.empty(count) for _ in range(3)) if room is None else room
    keys = key_room.view(np.int64)
    rows = np.empty(count, np.int32)
    result = ZOrder(Points(lat, lon), keys, rows)
    if not count:
        return result
    pieces = slices(count, max(_PIECE_POINTS, count // _MOST_PIECES))

    def bounds(piece: slice) -> tuple[float, ...]:
        """Copy a piece into the result, and return its south, north, west and east."""
        lat[piece], lon[piece] = points.take(piece)
        return lat[piece].min(), lat[piece].max(), lon[piece].min(), lon[piece].max()

    box = np.array(workers.map(bounds, pieces))
    frame = _frame_around(box[:, 0].min(), box[:, 1].max(), box[:, 2].min(), box[:, 3].max())
    row_mask = (1 << count.bit_length()) - 1
    workers.map(lambda p: _pack(lat[p], lon[p], frame, row_mask, p.start, keys[p]), pieces)
    overlapping = (keys[piece.start : piece.stop + 1] for piece in pieces)
    is_sorted = all((run[:-1] <= run[1:]).all() for run in overlapping)
    if not is_sorted:  # Positions that have been merged are sorted already.
        sort_keys(keys, count.bit_length(), spare=lat, workers=workers)

    def settle(piece: slice) -> None:
        """Unpack a piece of sorted keys into rows, positions and full keys, in final order."""
        _gather(*points, keys[piece], row_mask, lat[piece], lon[piece], rows[piece])
        _settle_ties(lat[piece], lon[piece], frame, row_mask, keys[piece], rows[piece])

    # Each cut moves back to the start of its run of ties, so that no run is shared by two threads.
    cuts = np.searchsorted(keys, keys[[piece.start for piece in pieces]] & ~row_mask)
    workers.map(settle, [slice(*ends) for ends in pairwise([*np.unique(cuts), count])])
    return result


@inlined
def _spread_bits(value: int) -> int:
    """Move bit i of a 32-bit number to bit 2i, which leaves gaps for the other axis."""
    value = (value | value << 16) & 0x0000FFFF0000FFFF
    value = (value | value << 8) & 0x00FF00FF00FF00FF
    value = (value | value << 4) & 0x0F0F0F0F0F0F0F0F
    value = (value | value << 2) & 0x3333333333333333
    return (value | value << 1) & 0x5555555555555555


@inlined
def _key(lat: float, lon: float, frame: _Frame) -> int:
    """A position's place on the curve: the bits of its steps north and east, interleaved."""
    up = int((lat - frame.south) * frame.lat_steps)
    across = int((lon - frame.west) * frame.lon_steps)
    return _spread_bits(up) << 2 | _spread_bits(across) << 1


@kernel
def _pack(lat: Floats, lon: Floats, frame: _Frame, row_mask: int, first: int, keys: Ints) -> None:
    """Fill `keys` with each position's key, its low bits replaced by its row, from `first` on."""
    for i in range(len(keys)):
        keys[i] = (_key(lat[i], lon[i], frame) & ~row_mask) | (first + i)


@kernel
def _gather(
    row_lat: Floats,
    row_lon: Floats,
    keys: Ints,
    row_mask: int,
    lat: Floats,
    lon: Floats,
    rows: Ints,
) -> None:
    """Fill in the row and the position that each packed key stands for."""
    for i in range(len(keys)):
        row = np.uint32(keys[i] & row_mask)
        rows[i], lat[i], lon[i] = row, row_lat[row], row_lon[row]


@kernel
def _settle_ties(
    lat: Floats, lon: Floats, frame: _Frame, row_mask: int, keys: Ints, rows: Ints
) -> None:
    """Restore the full keys, and sort each run that shares its top bits and is out of order."""
    for i in range(len(keys)):
        keys[i] = _key(lat[i], lon[i], frame)
    i = 1
    while i < len(keys):
        start, stop = i - 1, i + 1
        if _is_before(keys[i], lat[i], lon[i], keys[start], lat[start], lon[start]):
            top_bits = keys[i] | row_mask
            while start > 0 and (keys[start - 1] | row_mask) == top_bits:
                start -= 1
            while stop < len(keys) and (keys[stop] | row_mask) == top_bits:
                stop += 1
            _shell_sort(keys, lat, lon, rows, start, stop)
        i = stop


@inlined
def _is_before(key: int, lat: float, lon: float, key_2: int, lat_2: float, lon_2: float) -> bool:
    """Whether one position sorts before another. It does not branch, as ties come at random."""
    by_position = (lat < lat_2) | ((lat == lat_2) & (lon < lon_2))
    return (key < key_2) | ((key == key_2) & by_position)


@inlined
def _shell_sort(keys: Ints, lat: Floats, lon: Floats, rows: Ints, start: int, stop: int) -> None:
    """Sort start:stop of the four columns in place, by insertion over shrinking gaps."""
    gap = stop - start
    while gap > 1:
        gap = 1 if gap < 12 else (gap * 3 // 8) | 1
        for i in range(start + gap, stop):
            key, held_lat, held_lon, row = keys[i], lat[i], lon[i], rows[i]
            j = i
            while j - gap >= start:
                k = j - gap
                if not _is_before(key, held_lat, held_lon, keys[k], lat[k], lon[k]):
                    break
                keys[j], lat[j], lon[j], rows[j] = keys[k], lat[k], lon[k], rows[k]
                j = k
            keys[j], lat[j], lon[j], rows[j] = key, held_lat, held_lon, row
