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
    """A period's figures, with its trips and the weight that they had in siting."""

    trips: int
    weight: float


def measure_periods(
    demand: Demand, periods: tuple[NamedPeriod, ...], walk_m: float
) -> dict[str, PeriodFigures]:
    """Score the stations on each period's trips alone.

    Parameters
    ----------
    demand
        Its spots know their stations, and have a part for each period.
    periods, walk_m
        Periods that each have some trips, and the walking distance.

    Returns
    -------
    dict
        By the period's name.
    """
    parts = demand.each(partial(_sums, [period.part for period in periods], walk_m), "Scoring")
    sums = np.sum(list(parts), axis=0).tolist()
    return {
        period.name: {
            "trips": trips,
            "weight": period.weight,
            "served_share": served / trips,
            "access": closeness / FULL_ACCESS / trips,
        }
        for period, (trips, served, closeness) in zip(periods, sums, strict=True)
    }


def _sums(parts: list[str], walk_m: float, spots: Spots) -> Ints:
    """A row for each named part: its trips, its served trips, and the sum of their access."""
    served = is_served(spots.walk_m, walk_m)
    access = whole_access(spots.walk_m, walk_m)
    by_part = (spots.parts[part].astype(np.int64) for part in parts)
    return np.array([[trips.sum(), trips @ served, trips @ access] for trips in by_part])
