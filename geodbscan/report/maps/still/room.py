"""Keep track of what lies where on a still map, so that no mark or name covers another.

Whatever takes room is a set of discs, with a row of x, y and radius for each. A line of text is a
row of discs, which serves as well when it is turned.
"""

import numpy as np

from geodbscan._core.arrays import Flags, Floats, Ints


def discs_along(start: Floats, end: Floats, radius: float) -> Floats:
    """Discs of one radius, close enough together to cover a line of twice that width."""
    count = int(np.ceil(np.hypot(*(end - start)) / max(radius, 2))) + 1
    middles = start + np.linspace(0, 1, count)[:, None] * (end - start)
    return np.column_stack([middles, np.full(count, radius)])


def discs_at(xy: Floats, radius: float) -> Floats:
    """A disc around each of these positions."""
    return np.column_stack([xy, np.full(len(xy), radius)])


def moved(discs: Floats, xy: Floats) -> Floats:
    """A copy of the discs for each of these shifts, with the shape (shifts, discs, 3)."""
    return np.asarray(discs + discs_at(xy, 0)[:, None])


def overlap(options: Floats, others: Floats) -> Flags:
    """For each set of discs, as from `moved`, whether it overlaps any of the other discs."""
    reach = options[..., 2].max() + others[:, 2:]
    low, high = options[..., :2].min(axis=(0, 1)), options[..., :2].max(axis=(0, 1))
    near = others[((others[:, :2] > low - reach) & (others[:, :2] < high + reach)).all(axis=1)]
    x, y, radius = (options[..., axis, None] for axis in range(3))
    touches = (x - near[:, 0]) ** 2 + (y - near[:, 1]) ** 2 < (radius + near[:, 2]) ** 2
    return np.asarray(touches.any(axis=(1, 2)))


class Room:
    """What is taken on a map of this size, and where its trips are."""

    def __init__(self, width: int, height: int) -> None:
        self._size = np.array([width, height])
        self._taken = np.empty((0, 3))
        self._has_trips = np.zeros((width, height), bool)

    def take(self, discs: Floats) -> None:
        self._taken = np.vstack([self._taken, discs])

    def note_trips(self, has_trips: Flags) -> None:
        """Remember which square units show trips, by column and then by row."""
        self._has_trips = has_trips

    def is_free(self, options: Floats) -> Flags:
        """For each set of discs, whether it is wholly on the map and covers nothing taken."""
        xy, radius = options[..., :2], options[..., 2:]
        is_inside = ((xy >= radius) & (xy <= self._size - radius)).all(axis=(1, 2))
        return np.asarray(is_inside & ~overlap(options, self._taken))

    def share_with_trips(self, middles: Floats, half_size: Floats) -> Floats:
        """How much of a box around each of these positions has trips in it, from 0 to 1."""
        lows: Ints = np.maximum(middles - half_size, 0).astype(np.int64)
        highs: Ints = np.maximum(middles + half_size, 0).astype(np.int64)
        counts = [
            np.count_nonzero(self._has_trips[left:right, top:bottom])
            for (left, top), (right, bottom) in zip(lows.tolist(), highs.tolist(), strict=True)
        ]
        return np.asarray(np.array(counts) / (4 * half_size.prod()))
