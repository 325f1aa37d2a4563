"""Constraints that make some trips count for more than others in the search's goal.

The search maximises the sum over trips of weight times value. Each class here multiplies the
weights by a factor of its own. The plan's reported figures still count every trip alike.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np

from geodbscan._core.arrays import Floats, Ints
from geodbscan.demand.model import Demand, totals
from geodbscan.demand.named_periods import NamedPeriod, parse_periods
from geodbscan.demand.spots import Spots
from geodbscan.demand.spreading import SpreadDemand
from geodbscan.errors import InputError
from geodbscan.inputs.geography.district_needs import DistrictNeeds
from geodbscan.siting.constraints.constraint import Asked, Constraint, PlanInputs

#: The search adds whole numbers, so an ordinary trip weighs this much and others are rounded. It
#: weighs less where all the trips together would pass the second number, and sums might overflow.
_ORDINARY_WEIGHT, _MOST_TOTAL_WEIGHT = 256, 2**36
#: A district with under this share of the highest priority is as good as ignored.
_LEAST_PRIORITY = 1e-3


@dataclass(frozen=True)
class PeriodWeights(Constraint):
    """Each named period counts as its weight says, however few its trips.

    With N trips in all, a trip in period p has the factor (w_p / sum of w) * N / N_p, where N_p
    trips lie in p. A trip in two periods has the sum of both factors, and one in none has 0.
    """

    keyword = "period"
    description = "weighting the periods"

    periods: tuple[NamedPeriod, ...]

    @classmethod
    def from_options(cls, asked: Asked) -> Self | None:
        periods = parse_periods(asked.options["period"])
        return cls(periods) if periods else None

    def for_trips(self, inputs: PlanInputs) -> Self:
        for period, trips in zip(self.periods, self._trips(inputs.demand), strict=True):
            if not trips:
                raise InputError(
                    f"No trip has a time in the --period {period.name}. Change it, or check --time."
                )
        return self

    def weigh(self, demand: Demand) -> Demand:
        weights = np.array([period.weight for period in self.periods])
        factors = weights / weights.sum() * totals(demand)[0] / self._trips(demand).clip(1)
        mean_factor = partial(_mean_factor, self.periods, factors)
        if isinstance(demand, SpreadDemand):
            # A made-up position has no times of its own, so it takes the mean of its whole area.
            by_spot = mean_factor(demand.recorded)[demand.area]
            columns = _multiplied(_ordinary_weight(demand), lambda _: by_spot, demand.spots)
            return replace(demand, spots=demand.spots.with_columns(columns))
        return _weighted(demand, mean_factor)

    def _trips(self, demand: Demand) -> Ints:
        by_part = demand.each(partial(_trips_by_period, self.periods), "Counting")
        return np.asarray(np.sum(list(by_part), axis=0))


@dataclass(frozen=True)
class DistrictPriority(Constraint):
    """A trip's factor is its district's priority, or 1 outside every district."""

    keyword = "priority"
    description = "the districts' priorities"

    districts: DistrictNeeds

    @classmethod
    def from_options(cls, asked: Asked) -> Self | None:
        districts = asked.districts
        return cls(districts) if districts and (districts.priorities != 1).any() else None

    def weigh(self, demand: Demand) -> Demand:
        return _weighted(demand, self._factors)

    def _factors(self, spots: Spots) -> Floats:
        priorities = np.append(self.districts.priorities, 1)  # The last is for district -1.
        lowest = max(priorities[priorities > 0].min(), _LEAST_PRIORITY * priorities.max())
        return np.asarray((priorities / lowest)[self.districts.locate(spots.points)])


def _trips_by_period(periods: tuple[NamedPeriod, ...], spots: Spots) -> list[int]:
    return [int(spots.parts[period.part].sum()) for period in periods]


def _mean_factor(periods: tuple[NamedPeriod, ...], factors: Floats, spots: Spots) -> Floats:
    """The mean over each spot's trips, given the factor of a trip in each period."""
    by_period = zip(periods, factors, strict=True)
    total = sum(spots.parts[period.part] * factor for period, factor in by_period)
    return np.asarray(total / np.maximum(spots.trips, 1))


def _ordinary_weight(demand: Demand) -> float:
    return min(_ORDINARY_WEIGHT, _MOST_TOTAL_WEIGHT / totals(demand)[0])


def _weighted(demand: Demand, factors_of: Callable[[Spots], Floats]) -> Demand:
    multiply = partial(_multiplied, _ordinary_weight(demand), factors_of)
    return demand.extended(multiply, "Weighting trips")


def _multiplied(
    ordinary_weight: float, factors_of: Callable[[Spots], Floats], spots: Spots
) -> dict[str, Any]:
    weights = ordinary_weight if spots.trip_weight is None else spots.trip_weight
    return {"trip_weight": (weights * factors_of(spots)).astype(np.float32)}
