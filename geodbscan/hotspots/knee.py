"""The k-distance curve and its knee: the textbook choice of eps.

Measure each trip's distance to its k-th nearest trip, counting itself, and sort those distances.
The curve is low through the hotspots and rises steeply at the outliers. Its knee, by the Kneedle
method, is the eps that parts the two when min_samples is k.
"""

from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from geodbscan._core.arrays import Floats, weighted_quantile
from geodbscan._core.sphere import chord_to_m
from geodbscan._core.workers import Workers, slices
from geodbscan.demand.sampling import evenly_thinned
from geodbscan.demand.spots import Spots
from geodbscan.errors import InputError

#: The usual rule for DBSCAN: two neighbours for each dimension.
DEFAULT_K = 4
#: A larger k would leave under 2,000 trips to measure within `_MOST_NEIGHBOURS`.
MAX_K = 10_000
#: More than a chart has pixels across, and few enough to find the knee quickly.
_CURVE_POINTS = 5000
#: Bounds the time: the trips measured, times k.
_MOST_NEIGHBOURS = 20_000_000
#: Forty trips for each point of the curve are enough, however small k is.
_MOST_MEASURED = 200_000
#: Bounds the memory of one thread's query.
_NEIGHBOURS_AT_ONCE = 500_000


class KDistances(NamedTuple):
    """The k-distance curve.

    Attributes
    ----------
    distances_m
        Ascending, for evenly spaced shares of the trips. Empty if there are under `k` trips.
    knee_m
        To four significant digits, or None if the curve has no knee above 0.
    """

    k: int
    distances_m: Floats
    knee_m: float | None


def k_distances(spots: Spots, k: int, workers: Workers) -> KDistances:
    """Measure the k-distance curve, and find its knee.

    Parameters
    ----------
    spots
        Only their trips that count are used. A sample of those is measured against all of them.
    k
        Which neighbour to measure to. A trip is its own first.

    Returns
    -------
    KDistances

    Raises
    ------
    InputError
        If `k` is over `MAX_K`.
    """
    from kneed import KneeLocator

    if k > MAX_K:
        raise InputError(f"The k-distance curve takes a --min-samples of up to {MAX_K:,}.")
    spots = spots._replace(trips=spots.counted).take(spots.counted > 0)
    if spots.trips.sum() < k:
        return KDistances(k, np.empty(0), None)
    measured, _ = evenly_thinned(spots, min(_MOST_MEASURED, _MOST_NEIGHBOURS // k))
    tree = KDTree(spots.points.vectors(), balanced_tree=False)
    ranks = np.arange(1, min(k, spots.points.size) + 1)

    def measure(piece: slice) -> Floats:
        """Metres from each position of a piece to the neighbour that brings its trips to k."""
        chords, near = tree.query(measured.points.take(piece).vectors(), ranks)
        kth = (np.cumsum(spots.trips[near], axis=1) >= k).argmax(axis=1)
        return chord_to_m(chords[np.arange(len(kth)), kth])

    pieces = slices(measured.points.size, _NEIGHBOURS_AT_ONCE // k + 1)
    distances_m = np.concatenate(workers.doing("Measuring k-distances").map(measure, pieces))
    shares = np.linspace(0, 1, min(_CURVE_POINTS, measured.trips.sum()) + 1)[1:]
    # The shares are lowered a little, so that rounding cannot tip one over to the next distance.
    curve_m = weighted_quantile(distances_m, measured.trips, shares - 1e-12)
    knee_m = None
    if curve_m[-1] > curve_m[0] and len(curve_m) > 2:
        knee_m = KneeLocator(shares, curve_m, curve="convex", direction="increasing").knee_y
    return KDistances(k, curve_m, float(f"{knee_m:.4g}") if knee_m else None)
