"""One search for the best sites, from its candidates to its bound.

The trips are summed in grid cells. A site is worth v(site, cell) to each trip in a cell: 1 within
the walk for the goal "served", and 1 - distance / walk for "access". The search chooses the sites
that maximise the sum over cells of weight * (the highest v of any open site or fixed station).

1. Candidates: the user's own, or else real pickups. Stands that may close compete with them.
2. Search, from any sites that the constraints start it with, and steered by their needs.
3. Check the constraints on the real trips, and let them tighten their needs or repair the choice.
4. Nudge new stations the last few metres.
5. Prove a bound on what any choice could reach.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from geodbscan._core.arrays import Flags, Floats, Ints
from geodbscan._core.sphere import NO_POINTS, Points, join_points
from geodbscan._core.units import counted
from geodbscan._core.workers import Workers
from geodbscan.demand.model import Demand
from geodbscan.errors import InputError
from geodbscan.evaluation.scoring import score
from geodbscan.inputs.geography.places import Places
from geodbscan.siting.candidates import pickup_candidates
from geodbscan.siting.constraints.constraint import SearchSpace
from geodbscan.siting.constraints.quota import Quota
from geodbscan.siting.problem import Selection, SitingProblem
from geodbscan.siting.search import bound
from geodbscan.siting.search.fewest_sites import open_fewest_sites
from geodbscan.siting.search.free_search import EFFORTS, WORK, UnconstrainedProblem, search_freely
from geodbscan.siting.search.grid import TOP_VALUE, lay_grid
from geodbscan.siting.search.layout import Search
from geodbscan.siting.search.refine import refine
from geodbscan.stations.table import Stations

#: The effort of a search that only tests a plan. It is short, proves no bound, and settles for
#: what it can place where the real search would refuse.
TRIAL = "trial"
#: How often the constraints may tighten their needs. Once is nearly always enough.
_MOST_TIGHTENINGS = 6


class SearchSettings(NamedTuple):
    """What a search is asked for.

    Attributes
    ----------
    stations
        How many new stations to open, besides those that replace closed stands.
    cover
        Or else the share of the trips to serve, with as few as can be found.
    goal
        "access" or "served".
    candidates
        The user's own sites to choose among. With None, real pickups are.
    effort
        "normal", "high" or `TRIAL`.
    earlier
        How many of the stations are open by each phase before the last.
    close, relocate
        This many stands close, and up to this many more give way to new stations.
    """

    stations: int
    cover: float | None = None
    goal: str = "access"
    candidates: Places | None = None
    effort: str = "normal"
    earlier: tuple[int, ...] = ()
    close: int = 0
    relocate: int = 0

    @property
    def needs_pickups(self) -> bool:
        """Whether it may open stations, and has no candidates of the user's to open them at."""
        return self.candidates is None and not self.only_closes

    @property
    def only_closes(self) -> bool:
        """Whether stands close, and nothing opens."""
        return bool(self.close and not (self.stations or self.relocate))


def weighted(demand: Demand, problem: SitingProblem) -> Demand:
    """The demand, with the weight that the problem's constraints give each trip."""
    for constraint in problem.constraints:
        demand = constraint.weigh(demand)
    return demand


def allowed_pickups(demand: Demand, problem: SitingProblem) -> Points:
    """The real pickups that a search would choose among. They do not depend on `problem.start`."""
    return pickup_candidates(weighted(demand, problem), problem.rules(NO_POINTS))


class SearchRun:
    """One search. Its sites are the stands that may close, and then the candidates.

    Parameters
    ----------
    demand, problem, settings
        The trips, what the stations must fit in with, and what is asked for.
    closable
        Which of `problem.start` may close.
    workers
        The threads to work on.
    pickups
        What `allowed_pickups` gives, if that is known already.
    """

    def __init__(
        self,
        demand: Demand,
        problem: SitingProblem,
        settings: SearchSettings,
        closable: Flags,
        workers: Workers,
        pickups: Points | None = None,
    ) -> None:
        self._problem, self._settings = problem, settings
        self._demand = weighted(demand, problem)
        self._workers = workers.doing("Siting stations")
        self._fixed, self._stands = problem.start.take(~closable), problem.start.take(closable)
        self._rules = problem.rules(self._fixed.points)
        self._candidates = self._find_candidates(pickups)
        sites = _joined(self._stands.places, self._candidates)
        self._sites = sites.points
        #: How many sites must be open in the end.
        self._count = settings.stations + self._stands.size - settings.close
        walking = self._rules.walking
        self._catchments = walking.catchments(self._sites, walking.walk_m)
        self._grid = lay_grid(
            self._demand, self._rules, self._catchments, self._sites.size, settings.goal
        )
        cells = self._grid.cells.spots
        space = SearchSpace(
            self._demand,
            cells,
            self._rules,
            sites,
            self._catchments,
            self._stands.size,
            self._fixed.places.bays,
            may_add=settings.cover is not None,
            total=self._count,
            most_new=settings.stations + min(settings.relocate, self._stands.size - settings.close),
        )
        self._constraints = [constraint.for_search(space) for constraint in problem.constraints]
        crowding = None
        if self._rules.spacing_m:
            crowding = self._rules.crowding(self._sites, self._stands.size)
        self._search = Search(
            self._grid.values,
            cells.counted,
            self._grid.base,
            self._sites.vectors(),
            crowding,
            settings.earlier,
        )

    def solve(self) -> Selection:
        """Run the search. Unless it is a trial, raises InputError if what was asked cannot be."""
        is_trial = self._settings.effort == TRIAL
        self._choose()
        self._tighten()
        self._repair()
        if not is_trial:
            self._refuse_unmet()
        chosen = np.array(sorted(self._search.chosen), np.int64)
        kept = chosen[chosen < self._stands.size]
        new_sites = chosen[chosen >= self._stands.size]
        candidates, rows = self._nudged(new_sites - self._stands.size, kept)
        new = Stations.at(candidates.take(rows), phase=self._phases(new_sites))
        if is_trial:
            return Selection(self._staying(kept), new, self._settings.close)
        return self._finished(new, kept, candidates)

    def _find_candidates(self, pickups: Points | None) -> Places:
        """The given places, or else real pickups, that the rules allow: each once, by position."""
        rules, given = self._rules, self._settings.candidates
        if self._settings.only_closes:
            return Places.unnamed(NO_POINTS)
        if given is None:
            pickups = pickup_candidates(self._demand, rules) if pickups is None else pickups
            more = [c.more_candidates(rules, pickups) for c in self._problem.constraints]
            places = Places.unnamed(join_points(pickups, *more))
        else:
            points, allowed = rules.place_given(given.points)
            places = given._replace(points=points).take(allowed)
        places = places.take(rules.clear_of_fixed(places.points))
        # A stand that may close keeps no spacing clear, but its own spot is not a new site.
        of_stands = replace(rules, spacing_m=0, fixed=self._stands.points)
        places = places.take(of_stands.clear_of_fixed(places.points))
        positions = places.points.lat + 1j * places.points.lon
        return places.take(np.unique(positions, return_index=True)[1])

    def _quotas(self, sites: Points) -> list[Quota]:
        """On the stands that must stay and the stations that must be new, and the constraints'."""
        asked, stands = self._settings, self._stands.size
        quotas = [constraint.quota(sites) for constraint in self._constraints]
        if stands:
            is_new = (np.arange(sites.size) >= stands).astype(int)
            must_stay = max(stands - asked.close - asked.relocate, 0)
            quotas.insert(0, Quota(is_new, np.array([must_stay, asked.stations])))
        return [quota for quota in quotas if quota is not None]

    def _chosen_points(self) -> Points:
        return self._sites.take(np.array(self._search.chosen, int))

    def _meet_constraints(self, chosen: Points) -> bool:
        return all(constraint.is_met(chosen) for constraint in self._constraints)

    @property
    def _work(self) -> int:
        return int(WORK * EFFORTS[self._settings.effort])

    def _choose(self) -> None:
        asked, search, grid = self._settings, self._search, self._grid
        count = min(self._count, self._sites.size)
        own_needs = [constraint.need() for constraint in self._constraints]
        needs = [*self._quotas(self._sites), *(need for need in own_needs if need is not None)]
        self._open_first_sites(count)
        if asked.cover is not None:
            if search.chosen:  # These count towards the share, and what they meet must stay met.
                search.needs = [need for need in needs if not need.shortfall(search)]
            open_fewest_sites(
                search,
                grid.cells,
                self._demand,
                self._rules,
                self._sites,
                asked.cover,
                self._workers,
            )
        search.needs = needs
        if asked.cover is not None:
            search.open_until_needs_met()
        elif search.needs or asked.earlier:
            # These tie distant sites together, which makes a good choice harder to find.
            search.improve(count, 2 * self._work, self._workers)
        elif self._rules.spacing_m:
            search.improve(count, self._work, self._workers)
        elif count:
            choice = UnconstrainedProblem(
                grid.values, grid.cells.spots.counted, grid.base, count, asked.goal
            )
            search_freely(search, choice, asked.effort, self._workers)

    def _open_first_sites(self, count: int) -> None:
        """They take the last of the `count` turns, which leaves the early phases to the busiest."""
        search = self._search
        for constraint in self._constraints:
            for site in constraint.first_sites(search).tolist():
                if search.free[site]:
                    turn = count - len(search.chosen)
                    search.open(site, sum(turn > end for end in self._settings.earlier))

    def _tighten(self) -> None:
        """Search on, while the needs are met on the grid and not on the real trips."""
        search = self._search
        for _ in range(_MOST_TIGHTENINGS):
            chosen = self._chosen_points()
            if search.shortfall() or self._meet_constraints(chosen):
                return
            for constraint in self._constraints:
                constraint.tighten(search, chosen)
            if self._settings.cover is None:
                search.improve(min(self._count, self._sites.size), self._work // 2, self._workers)
            else:
                search.open_until_needs_met()

    def _repair(self) -> None:
        search = self._search
        if search.shortfall():
            return
        for constraint in self._constraints:
            before = search.phases_now()
            constraint.repair(search)
            if search.phases_now() != before and not self._meet_constraints(self._chosen_points()):
                search.restore(before)

    def _refuse_unmet(self) -> None:
        """Raise an InputError that says what can be had, if what was asked cannot."""
        search, asked = self._search, self._settings.stations
        new = [site for site in search.chosen if site >= self._stands.size]
        for constraint in self._constraints:
            refusal = constraint.refusal(search)
            if refusal:
                raise InputError(refusal)
        if len(search.chosen) < self._count or len(new) < asked:
            points = self._sites.take(np.array(new, int))
            kept = np.setdiff1d(search.chosen, new).astype(np.int64)
            useful = int(
                self._with_needed(points, self._serve_anyone(points, self._fixed), kept).sum()
            )
            raise InputError(
                f"Found room for {counted(useful, 'new station')}, not {asked:,}, among "
                f"{counted(self._candidates.points.size, 'candidate')}. Ask for --stations "
                f"{useful}, or ease --spacing, --exclude or --candidates."
            )
        if not search.shortfall() and self._meet_constraints(self._chosen_points()):
            return
        # Open more sites until the needs are met, to learn how many that takes or what stops it.
        before = len(search.chosen)
        search.open_until_needs_met()
        for constraint in self._constraints:
            obstacle = constraint.obstacle(search, self._chosen_points())
            if obstacle:
                raise InputError(obstacle)
        enough = len(new) + max(len(search.chosen) - before, 1)
        raise InputError(
            f"Found no way to give every district what is asked with "
            f"{counted(len(new), 'new station')}. Ask for --stations {enough}, or less for each "
            "district."
        )

    def _serve_anyone(self, new: Points, others: Stations) -> Flags:
        """Which of the new stations are the nearest to any served trip."""
        stations = join_points(new, others.points)
        served = score(self._demand, self._rules.walking, stations).by_station
        return np.asarray(served[: new.size] > 0)

    def _with_needed(self, new: Points, useful: Flags, kept: Ints) -> Flags:
        """The `useful` new stations, and those that a constraint needs beside the `kept` stands."""

        def are_enough(opened: Flags) -> bool:
            chosen = join_points(new.take(opened), self._sites.take(kept))
            return all(c.is_met(chosen) for c in self._constraints if not c.needs_idle_stations)

        if useful.all() or are_enough(useful):
            return useful
        opened = np.ones(new.size, bool)
        for row in np.flatnonzero(~useful):
            opened[row] = False
            opened[row] = not are_enough(opened)
        return opened

    def _staying(self, kept: Ints) -> Stations:
        return self._stands.take(kept).joined(self._fixed)

    def _nudged(self, rows: Ints, kept: Ints) -> tuple[Places, Ints]:
        """The candidates and the chosen rows, after any moves that shorten walks and break nothing.

        `kept` are the stands that stay.
        """
        may_nudge = (
            self._settings.goal == "access"
            and self._settings.candidates is None
            and all(constraint.allows_nudging for constraint in self._constraints)
        )
        if not (may_nudge and len(rows)):
            return self._candidates, rows
        kept_points = self._sites.take(kept)
        rules = self._problem.rules(join_points(self._fixed.points, kept_points))
        cells = self._grid.cells.spots
        points, moved_rows = refine(self._demand, rules, cells, self._candidates.points, rows)
        if self._meet_constraints(join_points(points.take(moved_rows), kept_points)):
            return Places.unnamed(points), moved_rows
        return self._candidates, rows

    def _phases(self, new_sites: Ints) -> Ints | None:
        """Each new station's phase, counted on from a base's last. None in a plan with none."""
        earlier_phases = self._problem.start.last_phase
        if not (self._settings.earlier or earlier_phases):
            return None
        phase_of = self._search.phases_now()
        return np.array([phase_of[site] for site in new_sites], np.int64) + earlier_phases + 1

    def _finished(self, new: Stations, kept: Ints, candidates: Places) -> Selection:
        """The selection with its bound, and without stations that serve nobody and meet no need."""
        useful = self._serve_anyone(new.points, self._staying(kept))
        useful |= any(constraint.needs_idle_stations for constraint in self._constraints)
        useful = self._with_needed(new.points, useful, kept)
        idle = int((~useful).sum())
        # A stand is not closed for the sake of a station that is not opened.
        closing = np.setdiff1d(np.arange(self._stands.size), kept)
        spared = closing[: max(min(idle, len(closing) - self._settings.close), 0)]
        given = self._settings.candidates
        return Selection(
            self._staying(np.union1d(kept, spared)),
            new.take(useful),
            self._settings.close,
            candidates,
            self._prove(candidates),
            unused_candidates=given.points.size - self._candidates.points.size if given else 0,
            unopened=idle - len(spared),
        )

    def _prove(self, candidates: Places) -> float:
        """A value of the goal that no allowed choice of as many sites could beat.

        It is of the trips as the search weighs them.
        """
        walking, count = self._rules.walking, len(self._search.chosen)
        prices = self._prices(count) if count else np.zeros(len(self._grid.base))
        sites = join_points(self._stands.points, candidates.points)
        have_moved = candidates is not self._candidates
        priced = bound.PricedSites(
            walking.catchments(sites, walking.walk_m) if have_moved else self._catchments,
            sites.size,
            walking.catchments(self._rules.fixed, walking.walk_m),
            *bound.whole_prices(self._grid.cells, prices),
            self._settings.goal,
            walking.walk_m,
        )
        return bound.true_bound(self._demand, priced, count, self._quotas(sites))

    def _prices(self, count: int) -> Floats:
        """The price of each cell that makes the bound tightest. This uses up the grid's values."""
        values = self._grid.values
        without_new = self._grid.base / TOP_VALUE
        with_new = self._search.cell_values / TOP_VALUE
        if self._settings.goal == "served":
            # The search's values lean a little towards short walks. The bound's must not.
            values.data[:] = TOP_VALUE
            without_new, with_new = np.ceil(without_new), np.ceil(with_new)
        weights = self._grid.cells.spots.counted
        quota = next(iter(self._quotas(self._sites)), None)
        workers = self._workers.doing(bound.STEP)
        return bound.find_prices(
            values, TOP_VALUE, weights, without_new, with_new, count, quota, workers
        )


def _joined(first: Places, second: Places) -> Places:
    labels = (np.concatenate(pair) for pair in zip(first[1:], second[1:], strict=True))
    return Places(join_points(first.points, second.points), *labels)
