"""Make the same plan again from a part of the trips, to test it on the rest."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from geodbscan._core.sphere import Points, join_points
from geodbscan._core.workers import Workers
from geodbscan.demand.model import Demand, named_part, totals
from geodbscan.demand.sampling import FOLDS, in_fold, outside_fold, record_sample
from geodbscan.evaluation.scoring import Figures, score
from geodbscan.hotspots import search
from geodbscan.hotspots.choice import ClusterParameters, cluster
from geodbscan.hotspots.significance import SignificanceTest
from geodbscan.siting.by_search import site_stations
from geodbscan.siting.centroids import place_centroids
from geodbscan.siting.problem import Budget, Centroids, SitingProblem
from geodbscan.validation.holdout import EARLIER, Holdout, hold_out

#: With this many trips for each new station, a plan flatters itself by under half a point.
_AMPLE_TRIPS = 2000
#: Folds are added until the trips that were held out come to this many positions.
_TESTED_POSITIONS = 3000
#: A plan from four fifths of the trips flatters itself more than one from them all. The excess
#: falls about as the number of trips to the power of -0.7.
_ALL_OVER_FOLD = ((FOLDS - 1) / FOLDS) ** 0.7
#: With fewer trips, a real hotspot is less certain. Its plan must still be as large, to compare.
_LENIENCIES = (1.0, 30.0, 1000.0)


_NO_OPTIMISM: Figures = {"served_share": 0.0, "access": 0.0}


class Tests(NamedTuple):
    """How a plan's method did on trips that it had not seen."""

    optimism: Figures = _NO_OPTIMISM
    holdout: Holdout | None = None
    #: And how it did without each of its constraints.
    without: Mapping[str, Figures] = {}


@dataclass(frozen=True)
class Replanner:
    """What made a plan's new stations, which can then be made from other demand."""

    demand: Demand
    problem: SitingProblem
    #: That of the hotspots, where they are the stations.
    setting: ClusterParameters | None
    #: The stations that the problem gave when it was solved on all the demand.
    new: Points
    workers: Workers

    def tests(self, split: np.datetime64 | None, stations: Points, recorded: int) -> Tests:
        """`split` is the first of the later days, if any, and `stations` are all the plan's.

        `recorded` is how many recorded trips the demand's shape rests on.
        """
        optimism = (
            self._optimism(stations)
            if FOLDS <= recorded < _AMPLE_TRIPS * self._choices
            else _NO_OPTIMISM
        )
        return Tests(optimism, None if split is None else self._holdout(split, stations))

    @property
    def _choices(self) -> int:
        """How many stations were opened or closed."""
        wanted = self.problem.wanted
        return self.new.size + (wanted.close if isinstance(wanted, Budget) else 0)

    @property
    def _periods(self) -> list[str]:
        """The named parts of the demand that siting weighs."""
        wanted = self.problem.wanted
        return [period.part for period in wanted.periods] if isinstance(wanted, Budget) else []

    def _holdout(self, split: np.datetime64, stations: Points) -> Holdout:
        """Plan from the days before the split, and score that plan on the days from it."""
        earlier = self._stations(named_part(self.demand, EARLIER, self._periods))
        return hold_out(self.demand, self.problem.rules.walking, split, earlier, stations)

    def _optimism(self, real: Points) -> Figures:
        """How much better the plan does on its own trips than it will on others like them.

        Each fold is left out in turn. A plan from the rest does better on the rest than on the
        fold. The real plan saw both, so any gap that it shows is the luck of the fold.
        """
        trips, positions = totals(self.demand)
        gaps, weights = [], []
        for fold in range(min(-(-_TESTED_POSITIONS * FOLDS // positions), FOLDS)):
            seen, unseen = (
                self.demand.cut(partial(cut, fold), self._periods)
                for cut in (outside_fold, in_fold)
            )
            if 0 < (tested := totals(unseen)[0]) < trips:
                made = self._stations(seen)
                gaps.append(self._gap(made, seen, unseen) - self._gap(real, seen, unseen))
                weights.append(tested)
        mean = np.average(gaps, axis=0, weights=weights) if gaps else np.zeros(2)
        served_share, access = (np.maximum(mean, 0) * _ALL_OVER_FOLD).tolist()
        return {"served_share": served_share, "access": access}

    def _gap(self, stations: Points, seen: Demand, unseen: Demand) -> np.ndarray:
        better, worse = (
            score(part, self.problem.rules.walking, stations) for part in (seen, unseen)
        )
        return np.array([better.served_share - worse.served_share, better.access - worse.access])

    def _stations(self, part: Demand) -> Points:
        """The fixed stations, and up to as many new ones as the plan has, from a part's trips."""
        rules, wanted, new = self.problem.rules, self.problem.wanted, self.new
        if isinstance(wanted, Budget) and (self._choices or wanted.relocate):
            count = min(wanted.stations or 0, new.size) if wanted.cover is None else new.size
            budget = wanted._replace(stations=count, cover=None, earlier=())
            new = site_stations(part, rules, budget, self.workers, trial=True).open_points
        elif isinstance(wanted, Centroids) and self.setting and new.size:
            new = self._centroids(part, wanted, self.setting)
        return join_points(new, rules.fixed)

    def _centroids(self, part: Demand, wanted: Centroids, setting: ClusterParameters) -> Points:
        """Numbers of trips are scaled to the part's share, and then eased until enough pass."""
        rules, count, least = self.problem.rules, self.new.size, min(setting.min_samples, 2)
        share = totals(part)[0] / totals(self.demand)[0]
        wanted = wanted._replace(min_served=round(wanted.min_served * share))
        if earning := wanted.earning:
            sample = record_sample(part, search.SAMPLE_POSITIONS)
            contrast = SignificanceTest(sample.spots, rules.walking.walk_m)
            earning = earning._replace(contrast=contrast, most_stations=count)
        tried, size = [], max(round(setting.min_samples * share), least)
        for leniency in _LENIENCIES:
            hotspots, labelled = cluster(part, setting._replace(min_samples=size))
            wanted = wanted._replace(earning=earning and earning._replace(leniency=leniency))
            tried.append(place_centroids(labelled, hotspots, rules, wanted).points)
            if tried[-1].size >= 0.95 * count:
                break
            size = max(min(int(size * 0.85), size - 1), least)
        return max(tried, key=lambda points: min(points.size, count)).take(slice(count))
