"""Sum the weights within a radius of many centres, without listing the pairs.

The unit vectors are projected straight onto the plane that touches the globe at their middle. That
plane is cut into strips which run west to east, and the vectors are sorted by strip and then
eastwards. The part of a strip that lies in the square around a centre is then one run of rows,
which two binary searches find. The projection never lengthens a distance, so that square holds all
that is near the centre, anywhere on the globe.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from geodbscan._core.arrays import Floats, Ints
from geodbscan._core.compiled import kernel
from geodbscan._core.sphere import chord_within, from_vectors, local_axes
from geodbscan._core.workers import ONE_THREAD, Workers, slices

#: A key's lowest bits count steps of about a centimetre along a strip. The rest number the strip.
_ALONG_BITS = 31
#: Centres for one thread at a time.
_PIECE_CENTRES = 1 << 14
#: The square around a centre is made this much wider, so that rounding leaves nothing out.
_MARGIN = 1.001


class Strips(NamedTuple):
    """Weighted unit vectors, sorted for searches by radius. Make one with `Strips.of`.

    Attributes
    ----------
    axes
        The plane's east and north, of shape (2, 3).
    width
        Of a strip, as a chord.
    keys, vectors, weights, rows
        For each vector in sorted order: its key, itself, its weight, and its row before sorting.
    """

    axes: Floats
    width: float
    keys: Ints
    vectors: Floats
    weights: Ints
    rows: Ints

    @classmethod
    def of(cls, vectors: Floats, weights: Ints, width_m: float) -> "Strips":
        """Sort unit vectors into strips.

        Parameters
        ----------
        vectors, weights
            Of shapes (n, 3) and (n,).
        width_m
            Of a strip: a metre or more. Searches are quickest for a radius near it.
        """
        middle = from_vectors(np.einsum("ij->j", vectors)[None])
        axes = local_axes(middle)[0, :2]
        width = chord_within(width_m)
        east, north = np.einsum("ij,kj->ik", axes, vectors)
        keys = _keys(np.floor(north / width), east)
        order = np.argsort(keys, kind="stable")
        return cls(axes, width, keys[order], vectors[order], weights[order].astype(np.int64), order)

    def sums(
        self, centres: Floats, radius_m: float, workers: Workers = ONE_THREAD
    ) -> tuple[Ints, Floats]:
        """Sum what lies within a radius of each centre.

        Parameters
        ----------
        centres
            Unit vectors, of shape (m, 3).
        radius_m
            A vector at exactly this distance counts.

        Returns
        -------
        weights : Ints
            The total weight near each centre.
        vector_sums : Floats
            The weighted sum of those vectors, of shape (m, 3). It points at their centroid.
        """
        chord = chord_within(radius_m)
        sums = np.zeros((len(centres), 4))

        def add(piece: slice) -> None:
            for runs in self._runs(centres[piece], chord):
                _add_within(self.vectors, self.weights, centres[piece], chord, *runs, sums[piece])

        workers.map(add, slices(len(centres), _PIECE_CENTRES))
        return sums[:, 3].astype(np.int64), sums[:, :3]

    def pairs(self, centres: Floats, radius_m: float) -> tuple[Ints, Ints]:
        """List each centre with each vector within the radius. The arguments are as for `sums`.

        Returns
        -------
        centre_rows, vector_rows : Ints
            For each pair: its row in `centres`, and its row in the vectors as they were given.
        """
        chord = chord_within(radius_m)
        centre_rows, vector_rows = [], []
        for rows, start, stop in self._runs(centres, chord):
            lengths = stop - start
            centre = np.repeat(rows, lengths)
            # Every centre's range(start, stop), end to end.
            slot = np.arange(len(centre)) + np.repeat(stop - np.cumsum(lengths), lengths)
            near = np.linalg.norm(self.vectors[slot] - centres[centre], axis=1) <= chord
            centre_rows.append(centre[near])
            vector_rows.append(self.rows[slot[near]])
        return np.concatenate(centre_rows), np.concatenate(vector_rows)

    def _runs(self, centres: Floats, chord: float) -> Iterator[tuple[Ints, Ints, Ints]]:
        """For each strip that a circle can touch: the centres' rows, and each one's run in it."""
        east, north = np.einsum("ij,kj->ik", self.axes, centres)
        reach = _MARGIN * chord
        # Binary searches are quicker when each lands near the one before.
        order = np.argsort(_keys(np.floor(north / self.width), east), kind="stable")
        east = east[order]
        lowest_strip = np.floor((north[order] - reach) / self.width)
        for step in range(int(2 * reach / self.width) + 2):
            start = np.searchsorted(self.keys, _keys(lowest_strip + step, east - reach))
            stop = np.searchsorted(self.keys, _keys(lowest_strip + step, east + reach), "right")
            yield order, start, stop


def _keys(strip: Floats, east: Floats) -> Ints:
    """Numbers that sort by strip, and then eastwards."""
    along = (np.clip(east, -1, 1) + 1) * 2.0 ** (_ALONG_BITS - 2)
    return np.asarray((strip.astype(np.int64) << _ALONG_BITS) | along.astype(np.int64))


@kernel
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
        row = rows[i]
        x = y = z = total = 0.0
        for j in range(start[i], stop[i]):
            dx = vectors[j, 0] - centres[row, 0]
            dy = vectors[j, 1] - centres[row, 1]
            dz = vectors[j, 2] - centres[row, 2]
            # Multiplying by the test is quicker than a branch that cannot be predicted.
            weight = weights[j] * (dx * dx + dy * dy + dz * dz <= chord * chord)
            x += weight * vectors[j, 0]
            y += weight * vectors[j, 1]
            z += weight * vectors[j, 2]
            total += weight
        sums[row, 0] += x
        sums[row, 1] += y
        sums[row, 2] += z
        sums[row, 3] += total
