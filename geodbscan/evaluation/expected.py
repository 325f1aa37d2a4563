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


class Expected(NamedTuple):
    share: float
    #: The lowest and the highest likely value.
    share_range: list[float]
    access: float
    access_range: list[float]


def expect(score: Score, walks: Ints, optimism: Figures) -> Expected:
    """Take the optimism off a score. `walks` is the overview's count of trips by their walk."""
    bins = np.maximum(np.arange(len(walks)) - 0.5, 0)
    mean_square = float(walks @ access_of(bins, WALK_BINS_PER_WALK) ** 2) / score.trips
    share = max(score.served_share - optimism["served_share"], 0.0)
    access = min(max(score.access - optimism["access"], 0.0), share)
    spread = max(mean_square - score.access**2, 0.0)
    return Expected(
        share,
        _range(share, share * (1 - share), optimism["served_share"], score),
        access,
        _range(access, spread, optimism["access"], score),
    )


def _range(value: float, variance: float, optimism: float, score: Score) -> list[float]:
    """`variance` is that of one trip. Two trips more, one served and one not, keep a range open
    where every trip so far has fared the same."""
    if not len(score.by_station):
        return [0.0, 0.0]
    of_mean = (variance + 2 / score.trips) / (score.trips + 2)
    margin = _ERRORS * float(np.sqrt(of_mean + (_OPTIMISM_ERROR * optimism) ** 2))
    return [max(value - margin, 0.0), min(value + margin, 1.0)]
