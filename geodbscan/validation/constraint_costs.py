"""What each constraint costs: the figures of the plan that is sited without it."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from geodbscan._core.sphere import join_points
from geodbscan._core.workers import Workers
from geodbscan.demand.model import Demand
from geodbscan.evaluation.scoring import Figures, score
from geodbscan.siting.by_search import site_stations
from geodbscan.siting.constraints.rules import Rules
from geodbscan.siting.problem import Budget


def plans_without(
    demand: Demand, rules: Rules, budget: Budget, workers: Workers
) -> dict[str, Figures]:
    """By the keyword of each constraint. "phase 1" and so on are each phase sited alone."""
    found = {}
    for name, own_rules, own in _eased(rules, budget):
        sited = site_stations(demand, own_rules, own, workers, trial=True)
        found[name] = score(
            demand, rules.walking, join_points(sited.open_points, rules.fixed)
        ).figures()
    return found


def _eased(rules: Rules, budget: Budget) -> Iterator[tuple[str, Rules, Budget]]:
    if needs := budget.districts:
        eased = {
            "district_stations": needs._replace(stations=np.zeros_like(needs.stations)),
            "district_share": needs._replace(shares=np.zeros_like(needs.shares)),
            "priority": needs._replace(priorities=np.ones_like(needs.priorities)),
        }
        for name, without in eased.items():
            if not np.array_equal(without[2:], needs[2:]):
                yield name, rules, budget._replace(districts=without)
    if budget.periods:
        yield "period", rules, budget._replace(periods=())
    if budget.capacity:
        yield "max_bays", rules, budget._replace(capacity=None)
    if rules.spacing_m:
        yield "spacing_m", replace(rules, spacing_m=0), budget
    if rules.closed:
        yield "exclude", replace(rules, closed=()), budget
    for phase, count in enumerate((*budget.earlier, budget.stations) if budget.earlier else (), 1):
        yield f"phase {phase}", rules, budget._replace(stations=count, earlier=())
