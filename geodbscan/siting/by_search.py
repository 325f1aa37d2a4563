"""Site a number of stations, or as few as serve a share of the trips, by search.

This module turns what the user asked into searches: the real one, shorter ones on parts of the
trips, and one for each constraint that is relaxed. `search_run.py` runs one search.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from geodbscan._core.arrays import Flags, Ints
from geodbscan._core.sphere import Points
from geodbscan._core.workers import Workers
from geodbscan.demand.model import Demand
from geodbscan.demand.spots import Spots
from geodbscan.errors import InputError
from geodbscan.evaluation.scoring import score
from geodbscan.siting.problem import Selection, SitingMethod, SitingProblem
from geodbscan.siting.search_run import TRIAL, SearchRun, SearchSettings, weighted
from geodbscan.stations.table import Stations


@dataclass(frozen=True)
class BySearch(SitingMethod):
    """New stations where they do most good, and the closing of the stands that do least.

    Attributes
    ----------
    settings
        How many stations to open and close, and for what goal.
    pickups
        The candidates that `allowed_pickups` gives for the demand and the problem that `choose`
        will get, if they are known already.
    """

    settings: SearchSettings
    pickups: Points | None = None
    is_testable = True

    @property
    def goal(self) -> str:  # type: ignore[override]
        return self.settings.goal

    def choose(self, demand: Demand, problem: SitingProblem, workers: Workers) -> Selection:
        selection = _search(demand, problem, self.settings, workers, self.pickups)
        return replace(selection, upper_bound=self._stated_bound(demand, problem, selection))

    def choose_again(
        self, part: Demand, problem: SitingProblem, selection: Selection, workers: Workers
    ) -> Points:
        asked = self.settings
        if not (selection.decisions or asked.relocate):
            return problem.start.points
        count = selection.new.size
        if asked.cover is None:  # Stations that replace closed stands are not among those asked.
            count = min(asked.stations, count)
        trial = asked._replace(stations=count, cover=None, earlier=(), effort=TRIAL)
        return _search(part, problem, trial, workers).points

    def alternatives(
        self, demand: Demand, problem: SitingProblem, workers: Workers
    ) -> Iterator[tuple[str | int, Points]]:
        trial = self.settings._replace(effort=TRIAL)
        for constraint in problem.constraints:
            others = (c.relaxed() if c is constraint else c for c in problem.constraints)
            relaxed = replace(problem, constraints=tuple(c for c in others if c is not None))
            yield constraint.keyword, _search(demand, relaxed, trial, workers).points
        if trial.earlier:
            for phase, count in enumerate((*trial.earlier, trial.stations), 1):
                alone = trial._replace(stations=count, earlier=())
                yield phase, _search(demand, problem, alone, workers).points

    def _stated_bound(
        self, demand: Demand, problem: SitingProblem, selection: Selection
    ) -> float | None:
        """The bound on the scale of the plan's own figure, which counts every trip alike.

        The search and its bound weigh trips: less at a routine or an event, and more in some
        periods or districts. The bound is scaled so that the plan's figure divided by it is the
        share of the true bound that the plan reaches.
        """
        as_weighed = weighted(demand, problem).extended(_weights_as_trips, "Scoring")
        figure = "access" if self.goal == "access" else "served_share"
        plain, reached = (
            getattr(score(trips, problem.walking, selection.points), figure)
            for trips in (demand, as_weighed)
        )
        if selection.upper_bound is None or not (plain and reached):
            return selection.upper_bound
        return float(min(selection.upper_bound * (plain / reached), 1.0))


def _weights_as_trips(spots: Spots) -> dict[str, Ints]:
    return {"trips": spots.weights}


def may_close(start: Stations, settings: SearchSettings) -> Flags:
    """Which of a plan's first stations the search may close. Refuses if too few are left."""
    if not (settings.close or settings.relocate):
        return np.zeros(start.size, bool)
    closable: Flags = start.existing & ~start.table["fixed"].to_numpy()
    count = int(closable.sum())
    if max(settings.close, 1) > count:
        remedy = f"Ask for --close {count}" if count else "Give --existing some"
        raise InputError(
            "--close and --relocate are for existing stands that are not fixed, and "
            f"there {'is' if count == 1 else 'are'} {count:,}. {remedy}."
        )
    return closable


def _search(
    demand: Demand,
    problem: SitingProblem,
    settings: SearchSettings,
    workers: Workers,
    pickups: Points | None = None,
) -> Selection:
    """One search, or two where stands close and the new stations come in phases.

    Stands close at the start, with the last phase in view. A second search then shares the new
    stations out among the phases, and the closed stands' replacements join the first.
    """
    closable = may_close(problem.start, settings)
    if not (settings.earlier and closable.any()):
        return SearchRun(demand, problem, settings, closable, workers, pickups).solve()
    last = _search(demand, problem, settings._replace(earlier=()), workers, pickups)
    replaced = problem.start.size - last.kept.size - settings.close
    by_phase = settings._replace(
        stations=settings.stations + replaced,
        earlier=tuple(count + replaced for count in settings.earlier),
        close=0,
        relocate=0,
    )
    phased = _search(demand, replace(problem, start=last.kept), by_phase, workers, pickups)
    return replace(phased, closed=last.closed, upper_bound=last.upper_bound)
