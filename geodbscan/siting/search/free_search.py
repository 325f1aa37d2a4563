"""Search for the best sites where no spacing, phase or other constraint limits the choice."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from geodbscan._core.arrays import Ints
from geodbscan._core.workers import ONE_THREAD, Workers
from geodbscan.siting.search.evolution import Breeding, evolve
from geodbscan.siting.search.layout import Search, Sparse
from geodbscan.siting.search.ties import break_ties

#: Pairs that a search may visit: a few seconds' worth, and the same on every machine.
WORK = 1_200_000_000
#: The share of that for each effort. A trial only tests a method, or prices a constraint.
EFFORTS = {"trial": 0.25, "normal": 1.0, "high": 12.0}
#: The searches for the served share, run one after another. A normal one takes no longer than
#: `WORK` does. A high effort begins with it, so that it can never serve fewer.
_NORMAL = Breeding(per_place=14, founders=6, children=80, work=200_000_000)
_BREEDINGS = {
    "trial": [Breeding(per_place=8, founders=1, children=0, work=40_000_000)],
    "normal": [_NORMAL],
    "high": [_NORMAL, Breeding(per_place=25, founders=150, children=6000, work=600_000_000)],
}
#: With more sites than this, breeding takes longer than `WORK` and gains little over rebuilding.
_MOST_BRED_SITES = 150
#: The work for shorter walks among layouts that serve as many: a small part of the whole, and no
#: more than some tens of rebuilds for each site, so that a small plan stays quick.
_TIE_WORK, _TIE_WORK_PER_SITE = WORK // 20, 2_000_000


class Choice(NamedTuple):
    """Choose so many `stations` for the most of: the sum over cells of weight * the best value."""

    #: A CSR matrix of int16, sites by cells.
    values: Any
    weight: Ints
    #: Each cell's value with no new site.
    base: Ints
    stations: int
    #: "served" if every value is nearly the highest, so that what is left only breaks ties.
    goal: str


def search_freely(search: Search, choice: Choice, effort: str, workers: Workers) -> None:
    """Leave the best sites that can be found open in `search`, which has none open yet."""
    search.fill(choice.stations - 1)
    all_but_last = list(search.chosen)
    search.fill(choice.stations)
    if choice.stations in (1, choice.values.shape[0]):  # Greedy is exact.
        return
    if choice.goal == "served" and choice.stations <= _MOST_BRED_SITES:
        margin = _covered(choice, search.chosen) - _covered(choice, all_but_last)
        _serve_most(search, choice, margin, effort, workers)
    else:
        _rebuild(search, choice, EFFORTS[effort], workers)


def _rebuild(search: Search, choice: Choice, share: float, workers: Workers) -> None:
    """Improve the open sites with this share of `WORK`.

    Past the normal work, it starts again from greedy by other chances and keeps the best, since one
    long search stalls. The best then gets a last third of the work.
    """
    greedy, runs = list(search.chosen), max(1, int(share * 2 / 3))
    best, most, parts = greedy, search.value, runs + (share > runs)
    for run in range(runs):
        search.restore(greedy)
        search.improve(choice.stations, int(WORK * min(share, 1)), _part(workers, run, parts))
        if search.value > most:
            best, most = list(search.chosen), search.value
    if share > runs:
        search.restore(best)
        search.improve(choice.stations, int(WORK * (share - runs)), _part(workers, runs, parts))


def _serve_most(search: Search, choice: Choice, margin: int, effort: str, workers: Workers) -> None:
    """Cover the most weight, starting from greedy's sites, whose last one added `margin`.

    Then shorten the walks, but never at the cost of a trip.
    """
    sites, breedings = np.array(search.chosen), _BREEDINGS[effort]
    weight = np.where(choice.base > 0, 0, choice.weight)
    tie_work = int(min(_TIE_WORK, _TIE_WORK_PER_SITE * choice.stations) * EFFORTS[effort])
    if margin:
        for turn, breeding in enumerate(breedings):
            part = _part(workers, turn, len(breedings))
            sites = evolve(choice.values, weight, sites, margin, breeding, part)
        search.restore(sites.tolist())
        search.improve(choice.stations, tie_work, ONE_THREAD)
    else:  # Greedy ran out of trips to serve, so all the work can go to the walks.
        _rebuild(search, choice, EFFORTS[effort], workers)
    # Rebuilding goes by value, and may give up one trip to shorten the walks of thousands.
    if _covered(choice, search.chosen) >= _covered(choice, sites.tolist()):
        sites = np.array(search.chosen)
    sites = break_ties(Sparse.of(choice.values), choice.weight, choice.base, sites, tie_work)
    search.restore(sites.tolist())


def _covered(choice: Choice, sites: list[int]) -> int:
    """The weight that these sites and the existing stands cover."""
    is_covered = choice.base > 0
    is_covered[choice.values[sites].indices] = True
    return int(choice.weight[is_covered].sum())


def _part(workers: Workers, part: int, parts: int) -> Workers:
    """Workers whose progress fills one of so many equal parts of the step."""
    return replace(workers, progress=lambda _, share: workers.report((part + share) / parts))
