"""Search for the best sites where no spacing, phase or other constraint limits the choice.

Every search starts from the greedy layout. For access, `Search.improve` then rebuilds it.

For the served share, `evolve` does better with up to `_MOST_EVOLVED_SITES`. It sees only whether a
cell is covered. A little rebuilding and `break_ties` then shorten the walks.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from geodbscan._core.arrays import Ints
from geodbscan._core.workers import ONE_THREAD, Workers
from geodbscan.siting.search.evolution import Breeding, evolve
from geodbscan.siting.search.layout import Search
from geodbscan.siting.search.sparse import Sparse
from geodbscan.siting.search.ties import break_ties

#: The work of a normal search: a few seconds' worth, and the same on every machine.
WORK = 1_200_000_000
#: The multiple of that for each effort. A trial only tests a method, or prices a constraint.
EFFORTS = {"trial": 0.25, "normal": 1.0, "high": 12.0}
_TRIAL = Breeding(
    sites_per_station=8, population=2, children=0, work=40_000_000, least_price_rounds=30
)
_NORMAL = Breeding(sites_per_station=14, population=14, children=120, work=200_000_000)
_HIGH = Breeding(sites_per_station=25, population=300, children=6000, work=600_000_000)
#: The evolutions that each effort runs, one after another. They take about as long as its work
#: would. A high effort begins with the normal one, so that it can never serve fewer.
_BREEDINGS = {"trial": [_TRIAL], "normal": [_NORMAL], "high": [_NORMAL, _HIGH]}
#: With more sites than this, evolution takes longer than `WORK` and gains little over rebuilding.
_MOST_EVOLVED_SITES = 150
#: The work for shorter walks among layouts that serve as many: a small part of the whole, and no
#: more than some tens of rebuilds for each site, so that a small plan stays quick.
_TIE_WORK, _TIE_WORK_PER_SITE = WORK // 20, 2_000_000


class UnconstrainedProblem(NamedTuple):
    """A problem with no constraints.

    Attributes
    ----------
    values, weight, base
        As `Search` takes them.
    stations
        How many sites to open, from 1 to the number of sites.
    goal
        "access" or "served": the one for which the values were made.
    """

    values: csr_array
    weight: Ints
    base: Ints
    stations: int
    goal: str


def search_freely(
    search: Search, choice: UnconstrainedProblem, effort: str, workers: Workers
) -> None:
    """Leave the best sites that can be found open in `search`.

    Parameters
    ----------
    search, choice
        A search with no site open yet, and the problem that it was made from.
    effort
        A key of `EFFORTS`.
    workers
        Only told of the progress.
    """
    search.fill(choice.stations)
    if choice.stations in (1, choice.values.shape[0]):  # The greedy choice is the best.
        return
    if choice.goal == "served" and choice.stations <= _MOST_EVOLVED_SITES:
        _serve_most(search, choice, effort, workers)
    else:
        _rebuild(search, choice.stations, EFFORTS[effort], workers)


def _rebuild(search: Search, count: int, multiple: float, workers: Workers) -> None:
    """Improve the greedy sites with this multiple of `WORK`.

    One long search stalls. So two thirds of a high effort go to separate searches of the normal
    length, each from the greedy sites, and the last third goes to the best of them.
    """
    if multiple <= 1:
        search.improve(count, int(WORK * multiple), workers)
        return
    greedy, runs = search.chosen, int(multiple * 2 / 3)
    best_sites, best_value = greedy, search.value
    for run in range(runs):
        search.restore(greedy)
        search.improve(count, WORK, _part(workers, run, runs + 1))
        if search.value > best_value:
            best_sites, best_value = search.chosen, search.value
    search.restore(best_sites)
    search.improve(count, int(WORK * (multiple - runs)), _part(workers, runs, runs + 1))


def _serve_most(
    search: Search, choice: UnconstrainedProblem, effort: str, workers: Workers
) -> None:
    """From the greedy sites, cover the most weight. Then shorten the walks, but lose no trip."""
    sites, breedings = np.array(search.chosen), _BREEDINGS[effort]
    last_gain = _covered(choice, search.chosen) - _covered(choice, search.chosen[:-1])
    tie_work = int(min(_TIE_WORK, _TIE_WORK_PER_SITE * choice.stations) * EFFORTS[effort])
    if last_gain:
        unserved = np.where(choice.base > 0, 0, choice.weight)
        for turn, breeding in enumerate(breedings):
            part = _part(workers, turn, len(breedings))
            sites = evolve(choice.values, unserved, sites, last_gain, breeding, part)
        search.restore(sites.tolist())
        search.improve(choice.stations, tie_work, ONE_THREAD)
    else:  # Every trip within reach is served already, so all the work can go to the walks.
        _rebuild(search, choice.stations, EFFORTS[effort], workers)
    # Rebuilding goes by value, and may give up one trip to shorten the walks of thousands.
    if _covered(choice, search.chosen) >= _covered(choice, sites.tolist()):
        sites = np.array(search.chosen)
    sites = break_ties(Sparse.of(choice.values), choice.weight, choice.base, sites, tie_work)
    search.restore(sites.tolist())


def _covered(choice: UnconstrainedProblem, sites: list[int]) -> int:
    """The weight that these sites and the existing stands cover."""
    is_covered = choice.base > 0
    is_covered[choice.values[sites].indices] = True
    return int(choice.weight[is_covered].sum())


def _part(workers: Workers, part: int, parts: int) -> Workers:
    """Workers whose progress fills one of so many equal parts of the step."""
    return replace(workers, progress=lambda _, share: workers.report((part + share) / parts))
