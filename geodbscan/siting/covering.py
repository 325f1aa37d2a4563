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
from geodbscan.evaluation.scoring import FULL_VALUE, score
from geodbscan.inputs.layers import Places
from geodbscan.siting import bound
from geodbscan.siting.candidates import Cells, grid_demand, pickup_candidates
from geodbscan.siting.refine import resite
from geodbscan.siting.rules import Budget, Ground
from geodbscan.siting.search import Search

_TOP_VALUE = 30_000
#: Up to this many positions are searched as they are. More are summed on a grid.
_EXACT_POSITIONS = 60_000
_MOST_PAIRS = 16_000_000
_WORK = 1_200_000_000
_STEP = "Siting stations"


@dataclass(frozen=True)
class _Grid:
    cells: Cells
    values: Any  # sparse, candidates by cells
    base: Ints


@dataclass(frozen=True)
class Sited:
    candidates: Places
    chosen: Ints
    upper_bound: float | None
    #: How many of the user's own candidates could not be used.
    left_out: int

    @property
    def points(self) -> Points:
        return self.candidates.points.take(self.chosen)


def site_stations(
    demand: Demand, ground: Ground, budget: Budget, workers: Workers, *, trial: bool = False
) -> Sited:
    """A `trial`, as for the hold-out, proves no bound and settles for what it can place."""
    candidates = _candidates(demand, ground, budget.candidates)
    sites = candidates.points
    grid = _lay_grid(demand, ground, sites, budget.goal)
    search = Search(
        grid.values, grid.cells.spots.counted, grid.base, ground.conflicts(sites), sites.vectors()
    )
    workers = workers.doing(_STEP)
    if budget.cover is not None:
        _cover(search, grid.cells, demand, ground, sites, budget.cover, workers, trial)
    elif count := budget.stations:
        if count <= sites.size or trial:
            search.improve(min(count, sites.size), _WORK // (1 + trial), workers)
        else:
            search.fill(count)
        if len(search.chosen) < count and not trial:
            raise InputError(
                f"Found room for {counted(len(search.chosen), 'new station')}, not {count:,}, "
                f"among {counted(sites.size, 'candidate')}. Ask for --stations "
                f"{len(search.chosen)}, or ease --spacing, --exclude or --candidates."
            )
    chosen: Ints = np.array(sorted(search.chosen), np.int64)
    if budget.goal == "access" and budget.candidates is None and len(chosen):
        sites, chosen = resite(demand, ground, grid.cells.spots, sites, chosen)
        candidates = Places(sites, [""] * sites.size)
    proof = None if trial else _prove(demand, ground, grid, sites, search, budget.goal, workers)
    left_out = budget.candidates.points.size - sites.size if budget.candidates else 0
    return Sited(candidates, chosen, proof, left_out)


def _candidates(demand: Demand, ground: Ground, given: Places | None) -> Places:
    if given is None:
        points = pickup_candidates(demand, ground)
        names, allowed = [""] * points.size, np.ones(points.size, bool)
    else:
        (points, allowed), names = ground.place(given.points), given.names
    # A new station is never put on top of another one.
    allowed &= ground.clear_of_existing(points, max(ground.spacing_m, 0.01))
    _, first = np.unique((points.lat + 1j * points.lon)[allowed], return_index=True)
    kept = np.flatnonzero(allowed)[first]
    return Places(points.take(kept), [names[i] for i in kept])


def _values(walk_m: Floats, limit_m: float, goal: str) -> Ints:
    """Where the goal is the served share, a shorter walk only breaks ties."""
    fall = _TOP_VALUE if goal == "access" else 10
    return np.rint(_TOP_VALUE - walk_m * np.float32(fall / limit_m)).astype(np.int16)


def _lay_grid(demand: Demand, ground: Ground, sites: Points, goal: str) -> _Grid:
    walking, limit_m = ground.walking, ground.walking.walk_m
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
    for reach in walking.catchments(ground.existing.points, limit_m).reach(points):
        np.maximum.at(base, reach.point, _values(reach.walk_m, limit_m, goal))
    return _Grid(cells, values, base)


def _cover(
    search: Search,
    cells: Cells,
    demand: Demand,
    ground: Ground,
    sites: Points,
    share: float,
    workers: Workers,
    trial: bool,
) -> None:
    """Add stations until the share is served, then take away all that a better layout spares."""

    def on_grid() -> float:
        return float(cells.spots.trips[search.cell_values > 0].sum() / cells.spots.trips.sum())

    def on_trips() -> float:
        stations = join_points(sites.take(np.array(search.chosen, int)), ground.existing.points)
        return score(demand, ground.walking, stations).served_share

    # The grid is a little off the real trips, so its target is moved by the gap between them.
    target, before = share, -1
    while True:
        while on_grid() < target and (best := search.best_site())[1] >= _TOP_VALUE // 2:
            search.open(best[0])
        if (real := on_trips()) >= share:
            break
        if len(search.chosen) == before:
            if trial:
                return
            raise InputError(
                f"Found no way to serve {share_text(share)} of the trips. "
                f"{counted(before, 'new station')} can serve {share_text(real)}. Ask for --cover "
                f"{int(real * 1000) / 10:g}%, or ease --walk, --spacing, --exclude or --candidates."
            )
        target, before = on_grid() + share - real, len(search.chosen)
    enough, limit = list(search.chosen), search.work + 2 * _WORK // (1 + trial)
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
    ground: Ground,
    grid: _Grid,
    sites: Points,
    search: Search,
    goal: str,
    workers: Workers,
) -> float:
    count, limit_m = len(search.chosen), ground.walking.walk_m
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
        ground.walking.catchments(sites, limit_m),
        sites.size,
        ground.walking.catchments(ground.existing.points, limit_m),
        *bound.whole_prices(grid.cells, prices),
        FULL_VALUE / limit_m if goal == "access" else 0.0,
    )
    return bound.true_bound(demand, market, count)
