"""Notice positions that stand for areas, such as zone centres or rounded coordinates."""

import numpy as np
from scipy.spatial import KDTree

from geodbscan._core.arrays import weighted_quantile
from geodbscan._core.sphere import chord_to_m
from geodbscan.demand.model import Demand, totals
from geodbscan.demand.spots import Spots


def coarse_positions(demand: Demand, sample: Spots, walk_m: float) -> int | None:
    """The number of positions, if they are much repeated and over a quarter of a walk apart."""
    trips, positions = totals(demand)
    if 2 * positions > trips:
        return None
    vectors = sample.points.vectors()
    gaps_m = chord_to_m(KDTree(vectors).query(vectors, [2])[0][:, 0])
    usual_m = min(np.median(gaps_m), weighted_quantile(gaps_m, sample.trips, 0.5))
    return positions if usual_m > walk_m / 4 else None
