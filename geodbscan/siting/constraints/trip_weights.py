"""Weight trips for siting, so that periods count as asked and some districts count more."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from geodbscan._core.arrays import Floats, Ints
from geodbscan.demand.model import Demand, totals
from geodbscan.demand.named_periods import NamedPeriod
from geodbscan.demand.spots import Spots
from geodbscan.demand.spreading import SpreadDemand
from geodbscan.inputs.geography.district_needs import DistrictNeeds

#: Weights are whole numbers. An average trip gets this many, unless its sums could then overflow.
_STEPS, _MOST_WEIGHT = 256, 2**36
#: A district with under this share of the highest priority is as good as ignored.
_LEAST_PRIORITY = 1e-3


def period_trips(demand: Demand, periods: tuple[NamedPeriod, ...]) -> Ints:
    return np.asarray(np.sum(list(demand.each(partial(_trips, periods), "Counting")), axis=0))


def _trips(periods: tuple[NamedPeriod, ...], spots: Spots) -> list[int]:
    return [int(spots.parts[period.part].sum()) for period in periods]


def with_trip_weights(
    demand: Demand, periods: tuple[NamedPeriod, ...], needs: DistrictNeeds | None
) -> Demand:
    """The demand, with each spot's `trip_weight` if trips are not all worth the same."""
    needs = needs if needs and (needs.priorities != 1).any() else None
    if not (periods or needs):
        return demand
    trips, by_part = totals(demand)[0], {}
    if periods:
        weights = np.array([period.weight for period in periods])
        each = weights / weights.sum() * trips / period_trips(demand, periods).clip(1)
        by_part = dict(zip((period.part for period in periods), each, strict=True))
    trip_weight = partial(_worth, min(_STEPS, _MOST_WEIGHT / trips), needs)
    if isinstance(demand, SpreadDemand):  # Only a whole area has a mix of periods.
        spots = demand.spots
        mix = _mix(by_part, demand.recorded)[demand.area]
        return replace(
            demand, spots=spots._replace(trip_weight=trip_weight({}, spots)["trip_weight"] * mix)
        )
    return demand.extended(partial(trip_weight, by_part), "Weighting trips")


def _mix(by_part: dict[str, float], spots: Spots) -> Floats:
    """The mean worth of each spot's trips, from that of a trip in each part."""
    if not by_part:
        return np.ones(spots.points.size)
    return np.asarray(
        sum(spots.parts[part] * each for part, each in by_part.items()) / np.maximum(spots.trips, 1)
    )


def _worth(
    steps: float, needs: DistrictNeeds | None, by_part: dict[str, float], spots: Spots
) -> dict[str, Any]:
    trip_weight = steps * _mix(by_part, spots)
    if needs:
        priorities = np.append(needs.priorities, 1)  # The last is for trips outside them all.
        least = max(priorities[priorities > 0].min(), _LEAST_PRIORITY * priorities.max())
        trip_weight *= (priorities / least)[needs.locate(spots.points)]
    return {"trip_weight": trip_weight.astype(np.float32)}
