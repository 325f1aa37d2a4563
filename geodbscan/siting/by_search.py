"""Site a number of stations, or as few as serve a share of the trips, under the constraints."""

from dataclasses import dataclass, replace

import numpy as np

from geodbscan._core.arrays import Floats, Ints
from geodbscan._core.sphere import NO_POINTS, Points, join_points
from geodbscan._core.units import counted
from geodbscan._core.workers import Workers
from geodbscan.demand.model import Demand
from geodbscan.demand.spots import Spots
from geodbscan.errors import InputError
from geodbscan.evaluation.bays.queueing import BAY_M
from geodbscan.evaluation.scoring import score
from geodbscan.inputs.geography.places import Places
from geodbscan.siting.candidates import kerb_candidates, pickup_candidates
from geodbscan.siting.constraints.capacity import Relief
from geodbscan.siting.constraints.districts import DistrictTargets
from geodbscan.siting.constraints.needs import Quota
from geodbscan.siting.constraints.rules import Rules
from geodbscan.siting.constraints.trip_weights import with_trip_weights
from geodbscan.siting.problem import Budget
from geodbscan.siting.search import bound
from geodbscan.siting.search.fewest_sites import cover_share
from geodbscan.siting.search.free_search import EFFORTS, WORK, Choice, search_freely
from geodbscan.siting.search.grid import TOP_VALUE, lay_grid
from geodbscan.siting.search.layout import Search
from geodbscan.siting.search.refine import refine

_STEP = "Siting stations"
#: Each try moves the grid's targets by what the real trips lacked, and one nearly always does.
_GRID_TRIES = 6


@dataclass(frozen=True)
class Sited:
    """The candidates, which of them the search chose, and which movable stands it kept."""

    candidates: Places
    chosen: Ints
    #: By chosen candidate, from 0.
    phases: Ints
    kept: Ints
    kept_points: Points = NO_POINTS
    upper_bound: float | None = None
    #: How many of the user's own candidates could not be used.
    left_out: int = 0
    #: How many of the stations asked for were not opened, since they would serve nobody.
    unopened: int = 0

    @property
    def points(self) -> Points:
        """Those of the new stations."""
        return self.candidates.points.take(self.chosen)

    @property
    def open_points(self) -> Points:
        return join_points(self.points, self.kept_points)


def site_stations(
    demand: Demand, rules: Rules, budget: Budget, workers: Workers, *, trial: bool = False
) -> Sited:
    """Choose sites. A `trial` searches less, proves no bound and settles for what it can place."""
    if budget.earlier and budget.movable.points.size:
        return _closures_then_phases(demand, rules, budget, workers, trial)
    demand = with_trip_weights(demand, budget.periods, budget.districts)
    siting = _Siting(demand, rules, budget._replace(effort="trial") if trial else budget, workers)
    siting.choose()
    if not trial:
        siting.refuse_unmet()
    sited = siting.refined()
    return sited if trial else siting.finished(sited)


def stated_bound(demand: Demand, rules: Rules, budget: Budget, sited: Sited) -> float | None:
    """The bound on the scale of the plan's own figure, which counts every trip alike.

    The search and its bound weigh trips: less at a routine or an event, and more in some periods or
    districts. The plan's figure divided by the result is the share of the bound that it reaches.
    """
    stations = join_points(sited.open_points, rules.fixed)
    weighed = with_trip_weights(demand, budget.periods, budget.districts).extended(
        _as_weighed, bound.STEP
    )
    scores = (score(own, rules.walking, stations) for own in (demand, weighed))
    figure, reached = (s.access if budget.goal == "access" else s.served_share for s in scores)
    if sited.upper_bound is None or not (figure and reached):
        return sited.upper_bound
    return min(sited.upper_bound * (figure / reached), 1.0)


def _as_weighed(spots: Spots) -> dict[str, Ints]:
    return {"trips": spots.weights}


def _closures_then_phases(
    demand: Demand, rules: Rules, budget: Budget, workers: Workers, trial: bool
) -> Sited:
    """Stands close at the start, with the last phase in view, and are replaced in the first."""
    last = site_stations(demand, rules, budget._replace(earlier=()), workers, trial=trial)
    moved = budget.movable.points.size - budget.close - len(last.kept)
    rest = budget._replace(
        stations=(budget.stations or 0) + moved,
        earlier=tuple(count + moved for count in budget.earlier),
        movable=budget.movable.take(np.empty(0, int)),
        close=0,
        relocate=0,
        fixed_bays=np.append(budget.fixed_bays, budget.movable.bays[last.kept]),
    )
    rules = replace(rules, fixed=join_points(rules.fixed, last.kept_points))
    sited = site_stations(demand, rules, rest, workers, trial=trial)
    return replace(
        sited, kept=last.kept, kept_points=last.kept_points, upper_bound=last.upper_bound
    )


class _Siting:
    """One search. Its sites are the movable stands, and then the candidates."""

    def __init__(self, demand: Demand, rules: Rules, budget: Budget, workers: Workers) -> None:
        self.demand, self.rules, self.budget, self.workers = (
            demand,
            rules,
            budget,
            workers.doing(_STEP),
        )
        self.candidates, self.stands = (
            _candidates(demand, rules, budget),
            budget.movable.points.size,
        )
        self.sites = join_points(budget.movable.points, self.candidates.points)
        self.count = (budget.stations or 0) + self.stands - budget.close
        self.grid = grid = lay_grid(demand, rules, self.sites, budget.goal)
        self.districts = None
        if budget.districts and (budget.districts.stations.any() or budget.districts.shares.any()):
            self.districts = DistrictTargets(
                budget.districts, demand, rules, self.sites, grid.cells.spots
            )
        crowding = rules.crowding(self.sites, self.stands) if rules.spacing_m else None
        self.search = Search(
            grid.values,
            grid.cells.spots.counted,
            grid.base,
            self.sites.vectors(),
            crowding,
            budget.earlier,
        )

    def _quotas(self, sites: Points) -> list[Quota]:
        """On the stands that must stay and the stations that must be new, and by district."""
        budget, found = self.budget, []
        if self.stands:
            least = max(self.stands - budget.close - budget.relocate, 0), budget.stations or 0
            found.append(Quota((np.arange(sites.size) >= self.stands).astype(int), np.array(least)))
        if self.districts and (quota := self.districts.quota(sites)).least.any():
            found.append(quota)
        return found

    def _chosen_points(self) -> Points:
        return self.sites.take(np.array(self.search.chosen, int))

    def choose(self) -> None:
        budget, search, grid, workers = self.budget, self.search, self.grid, self.workers
        count, work = min(self.count, self.sites.size), int(WORK * EFFORTS[budget.effort])
        if budget.cover is not None:
            cover_share(
                search, grid.cells, self.demand, self.rules, self.sites, budget.cover, workers
            )
        search.needs = [*self._quotas(self.sites)]
        if self.districts and self.districts.share.least.any():
            search.needs.append(self.districts.share)
        if budget.cover is not None:
            search.mend()
        elif search.needs or budget.earlier or self.rules.spacing_m:
            search.improve(count, work * (2 if search.needs or budget.earlier else 1), workers)
        elif count:
            choice = Choice(grid.values, grid.cells.spots.counted, grid.base, count, budget.goal)
            search_freely(search, choice, budget.effort, workers)
        for _ in range(_GRID_TRIES if self.districts else 0):
            if (
                search.shortfall()
                or not self.districts
                or self.districts.are_met(self._chosen_points())
            ):
                break
            self.districts.allow_for_grid(search, self._chosen_points())
            search.mend() if budget.cover else search.improve(count, work // 2, workers)
        if budget.capacity and not search.shortfall():
            self._relieve()

    def _relieve(self) -> None:
        budget, before = self.budget, self.search.phases_now()
        assert budget.capacity
        own = self.candidates.bays
        if kerbs := self.rules.kerbs:
            free_m = kerbs.room_m(self.candidates.points)
            own = np.minimum(budget.capacity.sizing.limits(own), free_m // BAY_M)
        bays = np.concatenate([budget.movable.bays, own, budget.fixed_bays])
        may_close = np.arange(self.sites.size) >= self.stands
        relief = Relief(self.search, self.sites, bays, may_close, self.rules, budget.capacity)
        relief.relieve(adding=budget.cover is not None)
        if self.districts and not self.districts.are_met(self._chosen_points()):
            self.search.restore(before)

    def refuse_unmet(self) -> None:
        """Raise an InputError that says what can be had, if what was asked cannot."""
        search, asked = self.search, self.budget.stations or 0
        new = [site for site in search.chosen if site >= self.stands]
        if len(search.chosen) < self.count or len(new) < asked:
            useful = int(self._serve_any(self.sites.take(np.array(new, int)), NO_POINTS).sum())
            raise InputError(
                f"Found room for {counted(useful, 'new station')}, not {asked:,}, "
                f"among {counted(self.candidates.points.size, 'candidate')}. Ask for --stations "
                f"{useful}, or ease --spacing, --exclude or --candidates."
            )
        if self.districts and (
            search.shortfall() or not self.districts.are_met(self._chosen_points())
        ):
            raise self.districts.refusal(search, self.sites, len(search.chosen) - len(new))

    def _serve_any(self, new: Points, kept: Points) -> np.ndarray:
        stations = join_points(new, kept, self.rules.fixed)
        return np.asarray(
            score(self.demand, self.rules.walking, stations).by_station[: new.size] > 0
        )

    def refined(self) -> Sited:
        """The choice, with its new stations moved the last few metres if nothing suffers by it."""
        budget, phase_of = self.budget, self.search.phases_now()
        chosen: Ints = np.array(sorted(phase_of), np.int64)
        kept, new = chosen[chosen < self.stands], chosen[chosen >= self.stands]
        phases = np.array([phase_of[site] for site in new], np.int64)
        sited = Sited(self.candidates, new - self.stands, phases, kept, self.sites.take(kept))
        if budget.goal != "access" or budget.candidates or budget.capacity or not len(new):
            return sited
        rules = replace(self.rules, fixed=join_points(self.rules.fixed, sited.kept_points))
        points, chosen = refine(
            self.demand, rules, self.grid.cells.spots, self.candidates.points, sited.chosen
        )
        moved = replace(sited, candidates=Places.unnamed(points), chosen=chosen)
        return moved if not self.districts or self.districts.are_met(moved.open_points) else sited

    def finished(self, sited: Sited) -> Sited:
        """With its bound, and without the stations that would serve nobody and meet no need."""
        given, is_needed = self.budget.candidates, bool(self.districts or self.budget.capacity)
        useful = self._serve_any(sited.points, sited.kept_points) | is_needed
        # A stand is not closed for the sake of a station that is not opened.
        spare = np.setdiff1d(np.arange(self.stands), sited.kept)
        back = spare[: max(min(int((~useful).sum()), len(spare) - self.budget.close), 0)]
        kept = np.union1d(sited.kept, back)
        return Sited(
            sited.candidates,
            sited.chosen[useful],
            sited.phases[useful],
            kept,
            self.sites.take(kept),
            self._prove(join_points(self.budget.movable.points, sited.candidates.points)),
            given.points.size - self.candidates.points.size if given else 0,
            int((~useful).sum()) - len(back),
        )

    def _prove(self, sites: Points) -> float:
        """A value of the goal that no allowed choice of as many of these sites could beat.

        It is of the trips as the search weighs them.
        """
        grid, goal, walking = self.grid, self.budget.goal, self.rules.walking
        count, limit_m = len(self.search.chosen), walking.walk_m
        prices: Floats = np.zeros(len(grid.base))
        if count:
            values, base, now = (
                grid.values,
                grid.base / TOP_VALUE,
                self.search.cell_values / TOP_VALUE,
            )
            if goal == "served":
                values.data[:], base, now = TOP_VALUE, np.ceil(base), np.ceil(now)
            quota, workers = (
                next(iter(self._quotas(self.sites)), None),
                self.workers.doing(bound.STEP),
            )
            prices = bound.find_prices(
                values, TOP_VALUE, grid.cells.spots.counted, base, now, count, quota, workers
            )
        market = bound.PricedSites(
            walking.catchments(sites, limit_m),
            sites.size,
            walking.catchments(self.rules.fixed, limit_m),
            *bound.whole_prices(grid.cells, prices),
            goal,
            limit_m,
        )
        return bound.true_bound(self.demand, market, count, self._quotas(sites))


def _candidates(demand: Demand, rules: Rules, budget: Budget) -> Places:
    """The given places, or else real pickups, that the rules allow: each once, by position."""
    if budget.close and not (budget.stations or budget.relocate):
        return Places.unnamed(NO_POINTS)
    if (given := budget.candidates) is None:
        points = pickup_candidates(demand, rules)
        if budget.capacity and rules.kerbs:  # The kerbs at the pickups may all be too short.
            points = join_points(points, kerb_candidates(rules, points, rules.walking.walk_m))
        places = Places.unnamed(points)
    else:
        points, allowed = rules.place_given(given.points)
        places = given._replace(points=points).take(allowed)
    places = places.take(rules.clear_of_fixed(places.points))
    on_no_stand = replace(rules, spacing_m=0, fixed=budget.movable.points).clear_of_fixed(
        places.points
    )
    places = places.take(on_no_stand)
    return places.take(np.unique(places.points.lat + 1j * places.points.lon, return_index=True)[1])
