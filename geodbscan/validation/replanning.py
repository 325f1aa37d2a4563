"""Make the same plan again from parts of the trips, and without each constraint, to test it.

Stations suit the trips that they were chosen from better than they suit others. That excess is the
plan's *optimism*. To measure it, the trips are dealt into five folds. A plan is made from four of
them, and its figure on those four less its figure on the fifth is its optimism plus the luck of
that fold. The real plan saw every fold, so the same gap in its figures is the luck alone.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from geodbscan._core.arrays import Floats
from geodbscan._core.sphere import Points
from geodbscan._core.workers import Workers
from geodbscan.demand.model import Demand, named_part, totals
from geodbscan.demand.sampling import FOLDS, in_fold, outside_fold
from geodbscan.evaluation.scoring import Figures, score
from geodbscan.siting.problem import Selection, SitingMethod, SitingProblem
from geodbscan.validation.holdout import EARLIER, Holdout, hold_out

NO_OPTIMISM: Figures = {"served_share": 0.0, "access": 0.0}
#: With this many trips for each new station, the optimism is under half a point and not measured.
_AMPLE_TRIPS = 2000
#: Folds are left out in turn until the trips that were tested come to this many positions.
_TESTED_POSITIONS = 3000
#: A plan from four fifths of the trips has more optimism than one from them all. It falls about as
#: the number of trips to the power of -0.7.
_ALL_OVER_FOUR_FIFTHS = ((FOLDS - 1) / FOLDS) ** 0.7


class Validation(NamedTuple):
    """What the tests of a plan's method found.

    Attributes
    ----------
    optimism
        How much better the chosen stations do on their own trips than they will on others.
    holdout
        How a plan from the earlier days did on the later ones, if there are enough days.
    without
        By each constraint's keyword, the figures of the plan that is sited without it.
    phases_alone
        For each phase in turn, the figures of as many stations sited with no other phase in view.
    """

    optimism: Figures = NO_OPTIMISM
    holdout: Holdout | None = None
    without: Mapping[str, Figures] = {}
    phases_alone: tuple[Figures, ...] = ()


@dataclass(frozen=True)
class Replanner:
    """What made a plan's stations, so that they can be made again from other trips.

    Attributes
    ----------
    demand, problem, method, selection
        What `site` was given, and what the method chose.
    weighed_parts
        The names of the parts of the demand that siting looks at, such as its periods.
    workers
        The threads to work on.
    """

    demand: Demand
    problem: SitingProblem
    method: SitingMethod
    selection: Selection
    weighed_parts: Collection[str]
    workers: Workers

    def validate(self, stations: Points, records: int, split: np.datetime64 | None) -> Validation:
        """Run every test that applies.

        Parameters
        ----------
        stations
            The plan's stations, in the order of its table.
        records
            How many observations the demand's shape rests on.
        split
            The first of the hold-out's later days, or None for no hold-out.

        Returns
        -------
        Validation
        """
        if not self.method.is_testable:
            return Validation()
        optimism = self.optimism(stations, records)
        holdout = None
        if split is not None:
            earlier = self._choose_from(named_part(self.demand, EARLIER, self.weighed_parts))
            holdout = hold_out(self.demand, self.problem.walking, split, earlier, stations)
        without, phases_alone = {}, []
        if self.selection.decisions:
            for eased, points in self.method.alternatives(self.demand, self.problem, self.workers):
                figures = score(self.demand, self.problem.walking, points).figures()
                if isinstance(eased, str):
                    without[eased] = figures
                else:
                    phases_alone.append(figures)
        return Validation(optimism, holdout, without, tuple(phases_alone))

    def optimism(self, stations: Points, records: int) -> Figures:
        """The optimism of these stations, which were chosen from so many `records`."""
        if not FOLDS <= records < _AMPLE_TRIPS * self.selection.decisions:
            return NO_OPTIMISM
        trips, positions = totals(self.demand)
        gaps, tested_trips = [], []
        for fold in range(min(-(-_TESTED_POSITIONS * FOLDS // positions), FOLDS)):
            seen = self.demand.cut(partial(outside_fold, fold), self.weighed_parts)
            unseen = self.demand.cut(partial(in_fold, fold), self.weighed_parts)
            tested = totals(unseen)[0]
            if 0 < tested < trips:
                luck = self._gap(stations, seen, unseen)
                gaps.append(self._gap(self._choose_from(seen), seen, unseen) - luck)
                tested_trips.append(tested)
        if not gaps:
            return NO_OPTIMISM
        mean = np.average(gaps, axis=0, weights=tested_trips)
        served_share, access = (np.maximum(mean, 0) * _ALL_OVER_FOUR_FIFTHS).tolist()
        return {"served_share": served_share, "access": access}

    def _choose_from(self, part: Demand) -> Points:
        return self.method.choose_again(part, self.problem, self.selection, self.workers)

    def _gap(self, stations: Points, seen: Demand, unseen: Demand) -> Floats:
        """How much higher the served share and the access are on the first trips."""
        better = score(seen, self.problem.walking, stations)
        worse = score(unseen, self.problem.walking, stations)
        return np.array([better.served_share - worse.served_share, better.access - worse.access])
