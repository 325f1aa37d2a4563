"""Try fleets of several sizes: for a curve, and to find the smallest that is good enough."""

import math
from collections.abc import Callable, Iterable

from geodbscan._core.workers import Workers
from geodbscan.fleet.replay import Figures

#: The smallest fleet is the one that fetches this share of the calls within 5 minutes.
TARGET_SHARE = 0.9
#: If none does, it is the smallest that comes this near to the best that any does.
NEAR_BEST_SHARE = 0.01
#: Fleets are tried until they pass this many cars for each ride under way at the peak, and this
#: many more for each station.
_MOST_PER_RIDE, _MOST_PER_STATION = 8, 4
#: The curve shows the fleets that are these multiples of the chosen one.
_CURVE = (0.6, 0.8, 1.25, 1.5)


class FleetTrials:
    """The figures of each size of fleet that has been tried.

    The sizes that are tried never depend on the number of threads, so neither does the answer.

    Parameters
    ----------
    figures_of
        Replays the rides with a number of cars.
    """

    def __init__(self, figures_of: Callable[[int], Figures], workers: Workers) -> None:
        self._figures_of, self._workers = figures_of, workers
        self.tried: dict[int, Figures] = {}

    def _try(self, sizes: Iterable[int]) -> None:
        new = sorted(set(sizes) - set(self.tried))
        self.tried |= zip(new, self._workers.map(self._figures_of, new), strict=True)

    def _best_share(self) -> float:
        return max((one["within_5_min"] for one in self.tried.values()), default=0.0)

    def smallest(self, busiest: int, stations: int) -> int:
        """The smallest fleet that meets the target, or else that is nearly as good as any.

        `busiest` is the most rides that were under way at once. The fleet that is returned is good
        enough, and one of a car fewer is not.
        """
        cars, most = busiest, _MOST_PER_RIDE * busiest + _MOST_PER_STATION * stations
        while self._best_share() < TARGET_SHARE and max(self.tried, default=0) < most:
            self._try([cars, 2 * cars])
            cars *= 4
        best = self._best_share()
        wanted = TARGET_SHARE if best >= TARGET_SHARE else best - NEAR_BEST_SHARE
        while True:
            enough = min(size for size, one in self.tried.items() if one["within_5_min"] >= wanted)
            too_few = max((size for size in self.tried if size < enough), default=0)
            if enough - too_few == 1:
                return enough
            third = max((enough - too_few) // 3, 1)
            self._try([too_few + third, enough - third])


def curve_sizes(cars: int) -> list[int]:
    """The other sizes of fleet to show beside this one, in rising order."""
    sizes = {(math.ceil if times > 1 else math.floor)(cars * times) for times in _CURVE}
    return sorted(sizes - {0})
