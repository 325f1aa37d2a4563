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
    """The mean figures of seeded draws of as many new stations, each at a random pickup.

    Existing stands stay where they are.
    """
    sample, _ = evenly_thinned(sample, _SCORED_POSITIONS)
    placed, allowed = walking.stand(sample.points)
    stands = stations.points.take(stations.existing)
    pool = np.flatnonzero(allowed & (sample.trips > 0))

    def draw(seed: int) -> tuple[float, float]:
        # The first to arrive in a race at rates set by the trips is a draw without replacement.
        arrival = np.random.default_rng(seed).exponential(size=len(pool)) / sample.trips[pool]
        drawn = pool[np.argsort(arrival)[: stations.size - stands.size]]
        chosen = join_points(placed.take(drawn), stands)
        found = score(LocalDemand(sample, ONE_THREAD), walking, chosen)
        return found.served_share, found.access

    draws = workers.doing("Scoring").map(draw, range(_DRAWS))
    served_share, access = np.mean(draws, axis=0).tolist()
    return {"served_share": served_share, "access": access}
