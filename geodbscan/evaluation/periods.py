"""A plan's figures in each named period, and the hours in which each station is needed."""

from functools import partial

import numpy as np

from geodbscan._core.arrays import Ints
from geodbscan.demand.model import Demand
from geodbscan.demand.named_periods import NamedPeriod
from geodbscan.demand.spots import Spots
from geodbscan.evaluation.scoring import Figures
from geodbscan.walking.model import FULL_ACCESS, is_served, whole_access

#: A station is part-time if this share of its trips come within half the day.
_NEARLY_ALL, _MOST_OPEN_HOURS = 0.9, 12
#: With fewer trips, chance alone could leave half the day empty.
_LEAST_TRIPS = 30
#: A kerb that is empty all morning may be full at night, so the trips must span most of the day.
LEAST_HOURS_SEEN = 18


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


def open_hours(trips: Ints, heaviest: int) -> list[str]:
    """From trips by station and hour: text such as "19:00-02:00", or "" for a full-time station."""
    total, found = trips.sum(axis=1), np.full(len(trips), "", object)
    running = np.pad(np.tile(trips, 2).cumsum(axis=1), ((0, 0), (1, 0)))
    for hours in range(_MOST_OPEN_HOURS, 0, -1):
        within = running[:, hours : hours + 24] - running[:, :24]
        fits = (within.max(axis=1) >= _NEARLY_ALL * total) & (total >= _LEAST_TRIPS * heaviest)
        found[fits] = [f"{h:02}:00-{(h + hours) % 24:02}:00" for h in within[fits].argmax(axis=1)]
    return list(found)
