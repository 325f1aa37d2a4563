"""Site a number of stations, or as few as serve a share of the trips."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from geodbscan._core.arrays import Floats, Ints
from geodbscan._core.sphere import Points, join_points
from geodbscan._core.units import counted, share_text
from geodbscan._core.workers import Workers
from geodbscan.demand.model import Demand, totals
from geodbscan.errors import InputError
from geodbscan.evaluation.scoring import score
from geodbscan.inputs.places import Places
from geodbscan.siting import bound
from geodbscan.siting.candidates import Cells, grid_demand, pickup_candidates
from geodbscan.siting.free_search import EFFORTS, Choice, search_freely
from geodbscan.siting.problem import Budget
from geodbscan.siting.refine import refine
from geodbscan.siting.rules import Rules
from geodbscan.siting.search import Search
from geodbscan.walking.model import access_of

#: A trip's worth at a station, in the search. It fits in 16 bits, which halves the memory.
_TOP_VALUE = 30_000
#: Up to this many positions are searched as they are. More are summed on a grid.
_EXACT_POSITIONS = 60_000
#: Pairs of a candidate and a cell. The search holds each twice, in about 200 MB.
_MOST_PAIRS = 16_000_000
#: Pairs that a search may visit: a few seconds' worth, and the same on every machine.
_WORK = 1_200_000_000
_STEP = "Siting stations"


@dataclass(frozen=True)
class _Grid:
    cells: Cells
    values: Any  # sparse, candidates by cells
    base: Ints


@dataclass(frozen=True)
class Sited:
    """The candidates, and which of them the search chose."""

    candidates: Places
    chosen: Ints
    upper_bound: float | None
    #: How many of the user's own candidates could not be used.
    left_out: int
    #: How many of the stations asked for were not opened, since they would serve nobody.
    unopened: int

    @property
    def points(self) -> Points:
        return self.candidates.points.take(self.chosen)


def site_stations(
    demand: Demand, rules: Rules, budget: Budget, workers: Workers, *, trial: bool = False
) -> Sited:
    """Choose sites. A `trial` searches less, proves no bound and settles for what it can place."""
    candidates = _candidates(demand, rules, budget.candidates)
    sites = candidates.points
    grid = _lay_grid(demand, rules, sites, budget.goal)
    search = Search(
        grid.values, grid.cells.spots.counted, grid.base, rules.conflicts(sites), sites.vectors()
    )
    workers = workers.doing(_STEP)
    if budget.cover is not None:
        _cover(search, grid.cells, demand, rules, sites, budget.cover, workers)
    elif count := budget.stations:
        if count <= sites.size or trial:
            effort, count = "trial" if trial else budget.effort, min(count, sites.size)
            if rules.spacing_m:
                search.improve(count, int(_WORK * EFFORTS[effort]), workers)
            else:
                weight = grid.cells.spots.counted
                choice = Choice(grid.values, weight, grid.base, count, budget.goal)
                search_freely(search, choice, effort, workers)
        else:
            search.fill(count)
    chosen: Ints = np.array(sorted(search.chosen), np.int64)
    if budget.goal == "access" and budget.candidates is None and len(chosen):
        sites, chosen = refine(demand, rules, grid.cells.spots, sites, chosen)
        candidates = Places.unnamed(sites)
    if trial:
        return Sited(candidates, chosen, None, 0, 0)
    stations = join_points(sites.take(chosen), rules.fixed)
    useful = chosen[score(demand, rules.walking, stations).by_station[: len(chosen)] > 0]
    if len(chosen) < (budget.stations or 0):
        raise InputError(
            f"Found room for {counted(len(useful), 'new station')}, not {budget.stations:,}, among "
            f"{counted(sites.size, 'candidate')}. Ask for --stations {len(useful)}, or ease "
            "--spacing, --exclude or --candidates."
        )
    proof = _prove(demand, rules, grid, sites, search, budget.goal, workers)
    left_out = budget.candidates.points.size - sites.size if budget.candidates else 0
    return Sited(candidates, useful, proof, left_out, len(chosen) - len(useful))


def _candidates(demand: Demand, rules: Rules, given: Places | None) -> Places:
    """The given places, or else real pickups, that the rules allow: each once, by position."""
    if given is None:
        places = Places.unnamed(pickup_candidates(demand, rules))
    else:
        points, allowed = rules.place(given.points)
        places = given._replace(points=points).take(allowed)
    places = places.take(rules.clear_of_fixed(places.points))
    return places.take(np.unique(places.points.lat + 1j * places.points.lon, return_index=True)[1])


def _values(walk_m: Floats, limit_m: float, goal: str) -> Ints:
    """Where the goal is the served share, a shorter walk only breaks ties."""
    at_stake = _TOP_VALUE if goal == "access" else 10
    return np.rint(_TOP_VALUE - at_stake + at_stake * access_of(walk_m, limit_m)).astype(np.int16)


def _lay_grid(demand: Demand, rules: Rules, sites: Points, goal: str) -> _Grid:
    """Sum the demand on the finest grid that fits, and value each cell from each site."""
    walking, limit_m = rules.walking, rules.walking.walk_m
    catchments = walking.catchments(sites, limit_m)
    cells = grid_demand(demand, 0.05 if totals(demand)[1] <= _EXACT_POSITIONS else limit_m / 20)
    while (pairs := catchments.most_pairs(cells.spots.points)) > _MOST_PAIRS:
        if cells.side_m > limit_m / 3:
            break
        wider_m = cells.side_m * max(1.25, (pairs / _MOST_PAIRS) ** 0.6)
        cells = grid_demand(demand, min(max(wider_m, limit_m / 20), limit_m / 2))
    points = cells.spots.points
    counts = np.zeros(sites.size, np.int64)
    cell: list[Ints] = [np.empty(0, np.int32)]
    value: list[Ints] = [np.empty(0, np.int16)]
    for reach in catchments.reach(points):
        counts[reach.sites] = np.diff(reach.first)
        cell.append(reach.point)
        value.append(_values(reach.walk_m, limit_m, goal))
    first = np.append(0, np.cumsum(counts)).astype(np.int32)
    values = csr_array(
        (np.concatenate(value), np.concatenate(cell), first), (sites.size, points.size)
    )
    base = np.zeros(points.size, np.int16)
    for reach in walking.catchments(rules.fixed, limit_m).reach(points):
        np.maximum.at(base, reach.point, _values(reach.walk_m, limit_m, goal))
    return _Grid(cells, values, base)


def _cover(
    search: Search,
    cells: Cells,
    demand: Demand,
    rules: Rules,
    sites: Points,
    share: float,
    workers: Workers,
) -> None:
    """Add stations until the share is served, then take away all that a better layout spares."""

    def on_grid() -> float:
        return float(cells.spots.trips[search.cell_values > 0].sum() / cells.spots.trips.sum())

    def on_trips() -> float:
        stations = join_points(sites.take(np.array(search.chosen, int)), rules.fixed)
        return score(demand, rules.walking, stations).served_share

    # The grid is a little off the real trips, so its target is moved by the gap between them.
    target, before = share, -1
    while True:
        while on_grid() < target and (best := search.best_site())[1] >= _TOP_VALUE // 2:
            search.open(best[0])
        if (real := on_trips()) >= share:
            break
        if len(search.chosen) == before:
            raise InputError(
                f"Found no way to serve {share_text(share)} of the trips. "
                f"{counted(before, 'new station')} can serve {share_text(real)}. Ask for --cover "
                f"{int(real * 1000) / 10:g}%, or ease --walk, --spacing, --exclude or --candidates."
            )
        target, before = on_grid() + share - real, len(search.chosen)
    enough, limit = list(search.chosen), search.work + 2 * _WORK
    while search.chosen and search.work < limit:
        spare = max(1, int((real - share) * len(search.chosen)))
        for site in np.array(search.chosen)[np.argsort(search.losses(), kind="stable")[:spare]]:
            search.close(int(site))
        for _ in range(8):
            if on_grid() >= share and (real := on_trips()) >= share:
                break
            search.improve(len(search.chosen), _WORK // 10, workers)
        else:
            break
        enough = list(search.chosen)
    search.restore(enough)


def _prove(
    demand: Demand,
    rules: Rules,
    grid: _Grid,
    sites: Points,
    search: Search,
    goal: str,
    workers: Workers,
) -> float:
    """A value of the goal that no choice of as many of the sites could beat."""
    count, limit_m = len(search.chosen), rules.walking.walk_m
    prices: Floats = np.zeros(len(grid.base))
    if count:
        values, base, now = grid.values, grid.base / _TOP_VALUE, search.cell_values / _TOP_VALUE
        if goal == "served":
            values.data[:], base, now = _TOP_VALUE, np.ceil(base), np.ceil(now)
        trips = grid.cells.spots.trips
        prices = bound.find_prices(
            values, _TOP_VALUE, trips, base, now, count, workers.doing(bound.STEP)
        )
    market = bound.Market(
        rules.walking.catchments(sites, limit_m),
        sites.size,
        rules.walking.catchments(rules.fixed, limit_m),
        *bound.whole_prices(grid.cells, prices),
        goal,
        limit_m,
    )
    return bound.true_bound(demand, market, count)
