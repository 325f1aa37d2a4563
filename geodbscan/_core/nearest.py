"""Find each point's nearest place in a k-d tree, quickly where the points come in spatial order.

A look-up in the tree is slow, and neighbouring points have the same few places around them. So:

1. Cut the points into runs, and look up the few places nearest to each run's middle point.
2. Measure each point of the run to those places, nearest to the middle first. By the triangle
   inequality, a place at chord c from the middle is at least c - d from a point that is d from the
   middle. Once c - d is more than the best chord so far, the best is surely the nearest of all.
3. Try the points that this does not settle again in shorter runs, and look up the rest one by one.
"""

import math
from typing import Any

import numpy as np

from geodbscan._core.arrays import Floats, Ints
from geodbscan._core.compiled import kernel

#: So many consecutive points share one look-up: first long runs, then short runs of what is left.
_RUN_LENGTHS = (256, 24)
#: The places that a look-up offers to its run. Few points need more, and more take longer to find.
_OFFERED = 8
#: Chords closer than this may be ranked either way by rounding, so the tree decides between them.
_TIE_CHORD = 1e-14


def nearest_places(tree: Any, vectors: Floats) -> tuple[Floats, Ints]:
    """The same as `tree.query(vectors)`, but quicker.

    Parameters
    ----------
    tree
        A scipy KDTree of the places, as unit vectors.
    vectors
        Unit vectors, of shape (n, 3). Their order changes only the time that it takes.

    Returns
    -------
    chords : Floats
        From each vector to its nearest place. Infinite if the tree is empty.
    nearest : Ints
        That place's row in the tree, or `tree.n` if it is empty.
    """
    places = tree.data
    chords = np.full(len(vectors), np.inf)
    nearest = np.full(len(vectors), tree.n)
    if not tree.n:
        return chords, nearest
    unsettled = np.arange(len(vectors))
    for run in _RUN_LENGTHS:
        middle = np.minimum(np.arange(0, len(unsettled), run) + run // 2, len(unsettled) - 1)
        middles = vectors[unsettled[middle]]
        offered_chords, offered = tree.query(middles, _OFFERED)
        _choose(vectors, unsettled, run, middles, places, offered, offered_chords, chords, nearest)
        unsettled = np.flatnonzero(nearest == tree.n)
    nearest[unsettled] = tree.query(vectors[unsettled])[1]
    x, y, z = (vectors[unsettled] - places[nearest[unsettled]]).T
    chords[unsettled] = np.sqrt(x * x + y * y + z * z)  # Rounded just as the others were.
    return chords, nearest


@kernel
def _choose(
    vectors: Floats,
    rows: Ints,
    run_length: int,
    middles: Floats,
    places: Floats,
    offered: Ints,
    offered_chords: Floats,
    chords: Floats,
    nearest: Ints,
) -> None:
    """Fill in `chords` and `nearest` for the `rows` whose nearest place is surely on offer.

    Each run has a row of `offered` places, in the order of their chords from its middle.
    """
    for run in range(len(middles)):
        for i in range(run * run_length, min((run + 1) * run_length, len(rows))):
            row = rows[i]
            x, y, z = vectors[row, 0], vectors[row, 1], vectors[row, 2]
            dx, dy, dz = x - middles[run, 0], y - middles[run, 1], z - middles[run, 2]
            to_middle = math.sqrt(dx * dx + dy * dy + dz * dz) + 2 * _TIE_CHORD
            best, best_chord = 0, math.inf
            is_tied = False
            for rank in range(_OFFERED):
                if offered_chords[run, rank] - to_middle > best_chord:
                    if not is_tied:
                        nearest[row], chords[row] = best, best_chord
                    break
                place = offered[run, rank]
                dx, dy, dz = x - places[place, 0], y - places[place, 1], z - places[place, 2]
                chord = math.sqrt(dx * dx + dy * dy + dz * dz)
                if chord < best_chord + _TIE_CHORD:
                    is_tied = chord > best_chord - _TIE_CHORD
                if chord < best_chord:
                    best, best_chord = place, chord
