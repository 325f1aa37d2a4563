"""A plan's figures in each named period."""

from functools import partial

import numpy as np

from geodbscan._core.arrays import Ints
from geodbscan.demand.model import Demand
from geodbscan.demand.named_periods import NamedPeriod
from geodbscan.demand.spots import Spots
from geodbscan.evaluation.scoring import Figures
from geodbscan.walking.model import FULL_ACCESS, is_served, whole_access


class PeriodFigures(Figures):
    trips: int
    weight: float


def measure_periods(
    demand: Demand, periods: tuple[NamedPeriod, ...], walk_m: float
) -> dict[str, PeriodFigures]:
    """Of demand whose spots know their stations."""
    parts = demand.each(partial(_sums, [period.part for period in periods], walk_m), "Scoring")
    return {
        period.name: {
            "trips": trips,
            "weight": period.weight,
            "served_share": served / trips,
            "access": closeness / FULL_ACCESS / trips,
        }
        for period, (trips, served, closeness) in zip(
            periods, np.sum(list(parts), axis=0).tolist(), strict=True
        )
    }


def _sums(parts: list[str], walk_m: float, spots: Spots) -> Ints:
    values = (
        np.ones_like(spots.trips),
        is_served(spots.walk_m, walk_m),
        whole_access(spots.walk_m, walk_m),
    )
    return np.array(
        [[spots.parts[part].astype(np.int64) @ value for value in values] for part in parts]
    )
