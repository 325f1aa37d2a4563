"""Find each point's nearest place in a k-d tree, quickly where the points come in spatial order."""

import math
from typing import Any

import numpy as np

from geodbscan._core.arrays import Floats, Ints
from geodbscan._core.compiled import lean_kernel

#: So many consecutive points share one look-up: first long runs, then short runs of what is left.
_RUNS = (256, 24)
#: The places that a look-up offers to its run. Few points need more, and more take longer to find.
_OFFERED = 8
#: Chords closer than this may be ranked either way by rounding, so the tree decides between them.
_TIE_CHORD = 1e-14


def nearest_places(tree: Any, vectors: Floats) -> tuple[Floats, Ints]:
    """The same as a scipy KDTree's `query`: each unit vector's least chord, and to which row.

    The order of the vectors changes only the time that it takes.
    """
    places, left = tree.data, np.arange(len(vectors))
    chords, found = np.full(len(vectors), np.inf), np.full(len(vectors), tree.n)
    if not tree.n:
        return chords, found
    for run in _RUNS:
        middles = vectors[left[np.minimum(np.arange(0, len(left), run) + run // 2, len(left) - 1)]]
        reach, offered = tree.query(middles, _OFFERED)
        _choose(vectors, left, run, middles, places, offered, reach, chords, found)
        left = np.flatnonzero(found == tree.n)
    found[left] = tree.query(vectors[left])[1]
    x, y, z = (vectors[left] - places[found[left]]).T
    chords[left] = np.sqrt(x * x + y * y + z * z)  # Rounded just as the others were.
    return chords, found


@lean_kernel
def _choose(
    vectors: Floats,
    rows: Ints,
    run: int,
    middles: Floats,
    places: Floats,
    offered: Ints,
    reach: Floats,
    chords: Floats,
    found: Ints,
) -> None:
    """Fill in `chords` and `found` for the `rows` whose nearest place is surely on offer.

    Each run has its `offered` places in order of their `reach` from its middle. By the triangle
    inequality, none is nearer to a point than its reach less the point's own chord to the middle.
    """
    for own in range(len(middles)):
        for i in range(own * run, min((own + 1) * run, len(rows))):
            row = rows[i]
            x, y, z = vectors[row, 0], vectors[row, 1], vectors[row, 2]
            dx, dy, dz = x - middles[own, 0], y - middles[own, 1], z - middles[own, 2]
            slack = math.sqrt(dx * dx + dy * dy + dz * dz) + 2 * _TIE_CHORD
            least, best, is_tied = math.inf, 0, False
            for rank in range(_OFFERED):
                if reach[own, rank] - slack > least:
                    if not is_tied:
                        chords[row], found[row] = least, best
                    break
                place = offered[own, rank]
                dx, dy, dz = x - places[place, 0], y - places[place, 1], z - places[place, 2]
                chord = math.sqrt(dx * dx + dy * dy + dz * dz)
                if chord < least + _TIE_CHORD:
                    is_tied = chord > least - _TIE_CHORD
                if chord < least:
                    least, best = chord, place
