"""Sort positions along a Z-order curve, so that neighbours on the ground are neighbours in memory.

The order depends on the set of positions alone, never on the order of the rows.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from geodbscan._core.arrays import Floats, Ints
from geodbscan._core.compiled import inlined, lean_kernel
from geodbscan._core.sorting import sort_keys
from geodbscan._core.sphere import Points
from geodbscan._core.workers import Workers, slices
from geodbscan.errors import InputError

#: Row numbers are held as 32-bit integers.
MAX_POINTS = 2**31 - 1
#: Two axes of 31 bits each interleave into one positive 64-bit key.
_AXIS_STEPS = 2**31 - 1
#: The fewest points that are worth a task on a thread.
_PIECE = 1 << 17


class Frame(NamedTuple):
    """Maps degrees to whole steps along the two axes of the curve."""

    south: float
    west: float
    lat_steps: float
    lon_steps: float


class ZOrder(NamedTuple):
    """Sorted copies of the positions, with their keys and the rows that they came from."""

    points: Points
    keys: Ints
    rows: Ints


def frame_around(south: float, north: float, west: float, east: float) -> Frame:
    """The frame for a box in degrees, with steps about as long on the ground on both axes."""
    shrink = max(float(np.cos(np.radians((south + north) / 2))), 1e-9)
    steps = _AXIS_STEPS / max(north - south, (east - west) * shrink, 1e-9)
    return Frame(float(south), float(west), float(steps), float(steps * shrink))


def z_order(points: Points, workers: Workers, room: Floats | None = None) -> ZOrder:
    """The points sorted by their key on the curve, then by latitude, then by longitude.

    `room`, if given, is three rows of doubles that will hold the latitudes, longitudes and keys.
    """
    if (count := points.size) > MAX_POINTS:
        raise InputError(f"One process takes up to {MAX_POINTS:,} points. Use a Dask cluster.")
    lat, lon, spare = (np.empty(count) for _ in range(3)) if room is None else room
    keys, rows = spare.view(np.int64), np.empty(count, np.int32)
    result = ZOrder(Points(lat, lon), keys, rows)
    if not count:
        return result
    pieces = slices(count, max(_PIECE, count // 64))

    def bounds(piece: slice) -> tuple[float, ...]:
        """Copy a piece into the result, and return its south, north, west and east."""
        lat[piece], lon[piece] = points.take(piece)
        return lat[piece].min(), lat[piece].max(), lon[piece].min(), lon[piece].max()

    box = np.array(workers.map(bounds, pieces))
    frame = frame_around(box[:, 0].min(), box[:, 1].max(), box[:, 2].min(), box[:, 3].max())
    # A key's top bits and its row share one number, so that the sort has less to move.
    # Ties in those top bits are settled afterwards.
    row_mask = (1 << count.bit_length()) - 1
    workers.map(lambda p: _pack(lat[p], lon[p], frame, row_mask, p.start, keys[p]), pieces)
    runs = (keys[run.start : run.stop + 1] for run in slices(count, _PIECE))
    if not all((run[:-1] <= run[1:]).all() for run in runs):  # Merged positions are in order.
        sort_keys(keys, count.bit_length(), lat, workers)

    def settle(piece: slice) -> None:
        """Unpack a piece of sorted keys into rows, positions and full keys, in final order."""
        _gather(*points, keys[piece], row_mask, lat[piece], lon[piece], rows[piece])
        _settle_ties(lat[piece], lon[piece], frame, row_mask, keys[piece], rows[piece])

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
def _key(lat: float, lon: float, frame: Frame) -> int:
    """A position's place on the curve: the bits of its steps north and east, interleaved."""
    up = int((lat - frame.south) * frame.lat_steps)
    across = int((lon - frame.west) * frame.lon_steps)
    return _spread_bits(up) << 2 | _spread_bits(across) << 1


@lean_kernel
def _pack(lat: Floats, lon: Floats, frame: Frame, row_mask: int, first: int, keys: Ints) -> None:
    """Fill `keys` with each position's key, its low bits replaced by its row, from `first` on."""
    for i in range(len(keys)):
        keys[i] = _key(lat[i], lon[i], frame) & ~row_mask | first + i


@lean_kernel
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


@lean_kernel
def _settle_ties(
    lat: Floats, lon: Floats, frame: Frame, row_mask: int, keys: Ints, rows: Ints
) -> None:
    """Restore the full keys, and sort each run that shares its top bits and is out of order."""
    for i in range(len(keys)):
        keys[i] = _key(lat[i], lon[i], frame)
    i = 1
    while i < len(keys):
        start, stop = i - 1, i + 1
        if _is_before(keys[i], lat[i], lon[i], keys[start], lat[start], lon[start]):
            run = keys[i] | row_mask
            while start > 0 and keys[start - 1] | row_mask == run:
                start -= 1
            while stop < len(keys) and keys[stop] | row_mask == run:
                stop += 1
            _shell_sort(keys, lat, lon, rows, start, stop)
        i = stop


@inlined
def _is_before(key: int, lat: float, lon: float, key_2: int, lat_2: float, lon_2: float) -> bool:
    """Whether one position sorts before another. It does not branch, as ties come at random."""
    return (key < key_2) | (key == key_2) & ((lat < lat_2) | (lat == lat_2) & (lon < lon_2))


@inlined
def _shell_sort(keys: Ints, lat: Floats, lon: Floats, rows: Ints, start: int, stop: int) -> None:
    """Sort start:stop of the four columns in place."""
    gap = stop - start
    while gap > 1:
        gap = 1 if gap < 12 else gap * 3 // 8 | 1
        for i in range(start + gap, stop):
            key, own_lat, own_lon, row, j = keys[i], lat[i], lon[i], rows[i], i
            while j - gap >= start:
                k = j - gap
                if not _is_before(key, own_lat, own_lon, keys[k], lat[k], lon[k]):
                    break
                keys[j], lat[j], lon[j], rows[j] = keys[k], lat[k], lon[k], rows[k]
                j = k
            keys[j], lat[j], lon[j], rows[j] = key, own_lat, own_lon, row
