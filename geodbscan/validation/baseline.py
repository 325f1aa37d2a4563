"""What as many stations would do with no planning at all."""

import numpy as np

from geodbscan._core.sphere import join_points
from geodbscan._core.workers import ONE_THREAD, Workers
from geodbscan.demand.model import LocalDemand
from geodbscan.demand.sampling import evenly_thinned
from geodbscan.demand.spots import Spots
from geodbscan.evaluation.scoring import Figures, score
from geodbscan.stations.table import Stations
from geodbscan.walking.model import Walking

#: A share of this many positions is right to about half a point, which is enough for a yardstick.
_SCORED_POSITIONS = 30_000
#: One draw can be lucky. The mean of five is off by less than half as much.
_DRAWS = 5


def random_baseline(
    sample: Spots, walking: Walking, stations: Stations, workers: Workers
) -> Figures:
    """Score a plan whose new stations are put at random pickups instead.

    A position is drawn at most once, with a chance in proportion to its trips.

    Parameters
    ----------
    sample
        An even sample of the demand. Stations are drawn from it and scored on it.
    walking
        Measures the walks, and moves each drawn pickup to a street if there are streets.
    stations
        The real plan. Its existing stands stay where they are, and the others are only counted.

    Returns
    -------
    The mean figures of a few seeded draws.
    """
    sample, _ = evenly_thinned(sample, _SCORED_POSITIONS)
    placed, allowed = walking.stand(sample.points)
    stands = stations.points.take(stations.existing)
    pool = np.flatnonzero(allowed & (sample.trips > 0))

    def draw(seed: int) -> tuple[float, float]:
        # Each position waits a random time, which is shorter the more trips it has. Taking those
        # with the shortest waits is a weighted draw without replacement.
        wait = np.random.default_rng(seed).exponential(size=len(pool)) / sample.trips[pool]
        drawn = pool[np.argsort(wait)[: stations.size - stands.size]]
        chosen = join_points(placed.take(drawn), stands)
        scored = score(LocalDemand(sample, ONE_THREAD), walking, chosen)
        return scored.served_share, scored.access

    draws = workers.doing("Scoring").map(draw, range(_DRAWS))
    served_share, access = np.mean(draws, axis=0).tolist()
    return {"served_share": served_share, "access": access}
