"""An evolutionary search for the layout that covers the most weight.

One annealing gets some parts of town right and others wrong, and the next gets others right. So
this combines several:

1. Cut the problem down to a `shortlist` of sites.
2. Make a population of layouts. Each is annealed from a random start and a high temperature.
3. Cross two of them. The child takes one part of town from one parent and the rest from the other,
   and a short annealing at a low temperature mends the seam.
4. The child replaces the layout that is most like it, if it is better. Replacing the worst instead
   would soon leave only copies of one layout.
5. Repeat from 3. The worst layouts are dropped as the work is used up, until two are left.
6. Anneal the best once more among all the sites, in case the shortlist missed one.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import breadth_first_order

from geodbscan._core.arrays import Ints
from geodbscan._core.workers import Workers
from geodbscan.siting.search.annealing import Cover, Layout, anneal
from geodbscan.siting.search.shortlist import Shortlist, shortlist

#: First and last temperatures, in thousandths of the weight that one more site would add. A hot
#: annealing forgets where it started. A cool one makes only moves that lose next to nothing.
_HOT, _COOL = (250, 20), (40, 3)
#: The work for one hot annealing, and for a cool one. Many short runs do better than a few long.
_HOT_WORK, _COOL_WORK = 20_000_000, 2_000_000
#: A small problem needs less, so each annealing also stops at this many visits to each pair.
_HOT_VISITS, _COOL_VISITS = 3000, 200
#: A hot annealing chooses among only this many sites for each station, so that it settles sooner.
_HOT_SITES_PER_STATION = 5
#: They are those of best rank, after each rank is multiplied by a random factor of 1 to this. That
#: gives each layout a somewhat different choice.
_RANK_BLUR = 3


class Breeding(NamedTuple):
    """How large a search is.

    Attributes
    ----------
    sites_per_station
        The length of the shortlist.
    population, children
        How many layouts are made from a random start, and how many by crossing.
    work
        For making the shortlist. The last annealing, among all the sites, gets half as much.
    least_price_rounds
        For the shortlist, whatever the work. With fewer than the default, dense cities suffer.
    """

    sites_per_station: int
    population: int
    children: int
    work: int
    least_price_rounds: int = 66


def evolve(
    matrix: csr_array, weight: Ints, start: Ints, margin: int, size: Breeding, workers: Workers
) -> Ints:
    """Look for the layout that covers the most weight. It stops at once if one covers it all.

    Parameters
    ----------
    matrix, weight
        Sites by cells, with an entry where a site covers a cell, and each cell's weight.
    start
        A layout to beat, such as the greedy one.
    margin
        About the weight that one more site would add. The temperatures are in proportion to it.
    workers
        Only told of the progress.

    Returns
    -------
    As many sites as `start`, in rising order, which cover at least as much weight.
    """
    count = len(start)
    short = shortlist(
        matrix, weight, start, size.sites_per_station, size.work, size.least_price_rounds
    )
    all_weight = short.weight.sum()
    breeder = _Breeder(short, count, margin)
    layouts = [breeder.polish(np.searchsorted(short.sites, start))]
    while len(layouts) <= size.population and layouts[-1].covered < all_weight:
        layouts.append(breeder.from_scratch())
        workers.report((len(layouts) - 1) / size.population / 2)
    layouts = list({layout.sites.tobytes(): layout for layout in layouts}.values())

    children = min(size.children, count * size.population)  # Few sites can cross in few ways.
    for left in range(children, 0, -1):
        layouts.sort(key=lambda layout: -layout.covered)
        survivors = 2 + size.population * left**2 // children**2
        del layouts[survivors:]
        if len(layouts) == 1 or layouts[0].covered == all_weight:
            break
        _replace_most_alike(layouts, breeder.cross(layouts))
        workers.report(1 - left / children / 2)

    best = short.sites[max(layouts, key=lambda layout: layout.covered).sites]
    work = min(size.work // 2, _COOL_VISITS * matrix.nnz)
    every_site = np.arange(matrix.shape[0])
    return anneal(Cover.of(matrix, weight), best, every_site, breeder.cool, work, seed=0).sites


def _replace_most_alike(layouts: list[Layout], child: Layout) -> None:
    """Put the child in place of the layout that shares most sites with it, if it is better."""
    shared = np.isin([layout.sites for layout in layouts], child.sites).sum(axis=1)
    most_alike = int(shared.argmax())
    if child.covered > layouts[most_alike].covered:
        layouts[most_alike] = child


class _Breeder:
    """Makes layouts of `count` sites of a shortlist, from one seeded stream of random numbers."""

    def __init__(self, short: Shortlist, count: int, margin: int) -> None:
        self._short = short
        self._cover = Cover.of(short.matrix, short.weight)
        self._count = count
        self._random = np.random.default_rng(0)
        self.hot, self.cool = ((margin * first, margin * last) for first, last in (_HOT, _COOL))

    def from_scratch(self) -> Layout:
        """A layout that is annealed from a random start, among some of the most promising sites."""
        rank, count = self._short.rank, self._count
        # Counting ranks from `count` lets even the very best sites change places.
        blurred = (rank + count) * (1 + (_RANK_BLUR - 1) * self._random.random(len(rank)))
        sites = np.sort(np.argsort(blurred, kind="stable")[: _HOT_SITES_PER_STATION * count])
        start = self._random.choice(sites, count, replace=False)
        work = min(_HOT_WORK, _HOT_VISITS * self._short.matrix.nnz)
        return self.polish(anneal(self._cover, start, sites, self.hot, work, self._seed()).sites)

    def cross(self, layouts: list[Layout]) -> Layout:
        """A child of two layouts: the first, with the second's sites around a random place."""
        parents = self._random.choice(len(layouts), 2, replace=False)
        first, second = (layouts[parent].sites for parent in parents)
        sites = np.union1d(first, second)
        in_first, in_second = np.isin(sites, first), np.isin(sites, second)
        # Nearness is counted in steps between sites that share a cell, so it holds on streets too.
        rows = self._short.matrix[sites].astype(bool)
        neighbours = (rows @ rows.T).sorted_indices()
        centre = self._random.choice(np.flatnonzero(~in_second))
        connected = breadth_first_order(neighbours, centre, return_predecessors=False)
        by_nearness = np.append(connected, np.setdiff1d(np.arange(len(sites)), connected))
        leaving, coming = by_nearness[~in_second[by_nearness]], by_nearness[~in_first[by_nearness]]
        swaps = self._random.integers(1, len(leaving) // 2 + 2)
        in_child = in_first.copy()
        in_child[leaving[:swaps]] = False
        in_child[coming[:swaps]] = True
        return self.polish(sites[in_child])

    def polish(self, sites: Ints) -> Layout:
        """The best layout that a short cool annealing reaches from these sites."""
        work = min(_COOL_WORK, _COOL_VISITS * self._short.matrix.nnz)
        every_site = np.arange(len(self._short.sites))
        return anneal(self._cover, sites, every_site, self.cool, work, self._seed())

    def _seed(self) -> int:
        return int(self._random.integers(1 << 32))
