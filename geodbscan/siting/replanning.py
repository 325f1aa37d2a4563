"""Make the same plan again from a part of the trips, to test it on the rest."""

import numpy as np

from geodbscan._core.sphere import Points, join_points
from geodbscan._core.workers import Workers
from geodbscan.demand.model import Demand, named_part, totals
from geodbscan.evaluation.holdout import EARLIER, Holdout, hold_out
from geodbscan.hotspots.choice import Found, cluster
from geodbscan.siting.centroids import place_centroids
from geodbscan.siting.covering import site_stations
from geodbscan.siting.problem import Budget, Centroids, SitingProblem
from geodbscan.siting.site import Placement


def replan_on_earlier_days(
    found: Found, problem: SitingProblem, split: np.datetime64, plan: Placement, workers: Workers
) -> Holdout:
    """Plan from the days before the split, and score that plan on the days from it."""
    new = _replan(named_part(found.demand, EARLIER), found, problem, workers)
    earlier = join_points(new, problem.rules.fixed)
    return hold_out(found.demand, problem.rules.walking, split, earlier, plan.stations.points)


def _replan(part: Demand, found: Found, problem: SitingProblem, workers: Workers) -> Points:
    """The new stations from a part of the demand, with numbers of trips scaled to its share."""
    wanted, setting = problem.wanted, found.setting
    if isinstance(wanted, Budget):
        return site_stations(part, problem.rules, wanted, workers, trial=True).points
    assert isinstance(wanted, Centroids), "a plan that adds no station is not made again"
    share = totals(part)[0] / totals(found.demand)[0]
    min_samples = max(round(setting.min_samples * share), min(setting.min_samples, 2))
    hotspots, part = cluster(part, setting._replace(min_samples=min_samples))
    wanted = wanted._replace(min_served=round(wanted.min_served * share))
    return place_centroids(part, hotspots.centres, problem.rules, wanted).points
