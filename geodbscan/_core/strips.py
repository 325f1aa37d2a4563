"""Sum the weights within a radius of many centres, without listing the pairs."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from geodbscan._core.arrays import Floats, Ints
from geodbscan._core.compiled import lean_kernel
from geodbscan._core.sphere import chord_within, from_vectors, local_axes
from geodbscan._core.workers import ONE_THREAD, Workers, slices

#: A key holds a strip above so many bits, which count steps of about a centimetre along it.
_ALONG_BITS = 31
#: Centres for one thread at a time.
_PIECE = 1 << 14


class Strips(NamedTuple):
    """Weighted unit vectors, seen from above their middle and sorted along strips west to east.

    That view never lengthens a distance, so a square around a centre holds all that is near it,
    anywhere on the globe.
    """

    axes: Floats  # east and north
    width: float  # of a strip, as a chord
    keys: Ints
    vectors: Floats
    weights: Ints
    rows: Ints  # where each was before sorting

    @classmethod
    def of(cls, vectors: Floats, weights: Ints, width_m: float) -> "Strips":
        """Searches are quickest for a radius near the strips' width, which is a metre or more."""
        axes = local_axes(from_vectors(np.einsum("ij->j", vectors)[None]))[0, :2]
        width, (east, north) = chord_within(width_m), np.einsum("ij,kj->ik", axes, vectors)
        keys = _keys(np.floor(north / width), east)
        order = np.argsort(keys, kind="stable")
        return cls(axes, width, keys[order], vectors[order], weights[order].astype(np.int64), order)

    def sums(
        self, centres: Floats, radius_m: float, workers: Workers = ONE_THREAD
    ) -> tuple[Ints, Floats]:
        """For each unit vector: the weight within the radius, and its vectors' weighted sum."""
        chord, sums = chord_within(radius_m), np.zeros((len(centres), 4))

        def add(piece: slice) -> None:
            own = centres[piece]
            for runs in self._runs(own, chord):
                _add_within(self.vectors, self.weights, own, chord, *runs, sums[piece])

        workers.map(add, slices(len(centres), _PIECE))
        return sums[:, 3].astype(np.int64), sums[:, :3]

    def pairs(self, centres: Floats, radius_m: float) -> tuple[Ints, Ints]:
        """The rows of each centre and vector that are within the radius of each other."""
        chord, found = chord_within(radius_m), []
        for rows, start, stop in self._runs(centres, chord):
            centre, ends = np.repeat(rows, stop - start), np.cumsum(stop - start)
            slot = np.arange(len(centre)) + np.repeat(stop - ends, stop - start)
            near = np.linalg.norm(self.vectors[slot] - centres[centre], axis=1) <= chord
            found.append((centre[near], self.rows[slot[near]]))
        centre, vector = map(np.concatenate, zip(*found, strict=True))
        return centre, vector

    def _runs(self, centres: Floats, chord: float) -> Iterator[tuple[Ints, Ints, Ints]]:
        """For each strip that a circle can touch: the centres' rows, and each one's run in it."""
        east, north = np.einsum("ij,kj->ik", self.axes, centres)
        reach = 1.001 * chord  # So that rounding leaves nothing out.
        order = np.argsort(_keys(np.floor(north / self.width), east), kind="stable")
        east, lowest = east[order], np.floor((north[order] - reach) / self.width)
        for step in range(int(2 * reach / self.width) + 2):
            start = np.searchsorted(self.keys, _keys(lowest + step, east - reach))
            stop = np.searchsorted(self.keys, _keys(lowest + step, east + reach), "right")
            yield order, start, stop


def _keys(strip: Floats, east: Floats) -> Ints:
    along = (np.clip(east, -1, 1) + 1) * 2.0 ** (_ALONG_BITS - 2)
    return np.asarray(strip.astype(np.int64) << _ALONG_BITS | along.astype(np.int64))


@lean_kernel
def _add_within(
    vectors: Floats,
    weights: Ints,
    centres: Floats,
    chord: float,
    rows: Ints,
    start: Ints,
    stop: Ints,
    sums: Floats,
) -> None:
    """To each of these `rows` of `sums`, add the vectors of its run that are near its centre."""
    for i in range(len(rows)):
        row, x, y, z, total = rows[i], 0.0, 0.0, 0.0, 0.0
        for j in range(start[i], stop[i]):
            dx = vectors[j, 0] - centres[row, 0]
            dy = vectors[j, 1] - centres[row, 1]
            dz = vectors[j, 2] - centres[row, 2]
            weight = weights[j] * (dx * dx + dy * dy + dz * dz <= chord * chord)
            x += weight * vectors[j, 0]
            y += weight * vectors[j, 1]
            z += weight * vectors[j, 2]
            total += weight
        sums[row, 0] += x
        sums[row, 1] += y
        sums[row, 2] += z
        sums[row, 3] += total
