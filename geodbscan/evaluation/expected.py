"""The figures that a plan can be expected to reach on trips that it was not made from."""

from typing import NamedTuple

import numpy as np

from geodbscan._core.arrays import Ints
from geodbscan.evaluation.overview import WALK_BINS_PER_WALK
from geodbscan.evaluation.scoring import Figures, Score
from geodbscan.walking.model import access_of

#: A range is this many standard errors each way, which holds the truth 19 times in 20.
_ERRORS = 1.96
#: The optimism is itself an estimate, whose standard error is about this share of it.
_OPTIMISM_ERROR = 0.25
#: About what made-up positions were off by, on real trips that were moved to zones or rounded.
_SPREAD_ERROR = 0.025


class Expected(NamedTuple):
    share: float
    #: The lowest and the highest likely value.
    share_range: list[float]
    access: float
    access_range: list[float]


def expect(
    score: Score, walks: Ints, optimism: Figures, recorded: int, is_spread: bool
) -> Expected:
    """Take the optimism off a score that rests on so many `recorded` trips.

    `walks` is the overview's count of trips by their walk.
    """
    bins = np.maximum(np.arange(len(walks)) - 0.5, 0)
    mean_square = float(walks @ access_of(bins, WALK_BINS_PER_WALK) ** 2) / score.trips
    share = max(score.served_share - optimism["served_share"], 0.0)
    access = min(max(score.access - optimism["access"], 0.0), share)
    spread = max(mean_square - score.access**2, 0.0)

    def likely(value: float, variance: float, taken_off: float) -> list[float]:
        """Two trips more, one served and one not, keep a range open where all have fared alike."""
        of_mean = (variance + 2 / recorded) / (recorded + 2)
        others = (_OPTIMISM_ERROR * taken_off) ** 2 + is_spread * _SPREAD_ERROR**2
        margin = _ERRORS * float(np.sqrt(of_mean + others)) * bool(len(score.by_station))
        return [max(value - margin, 0.0), min(value + margin, 1.0)]

    return Expected(
        share,
        likely(share, share * (1 - share), optimism["served_share"]),
        access,
        likely(access, spread, optimism["access"]),
    )
