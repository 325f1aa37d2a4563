"""Breed layouts that cover the most weight.

Annealing alone gets some districts right and others wrong. So several layouts are annealed, and
then crossed: a child takes one district from one parent and the rest from the other, and a short
cool annealing mends the seam. The worst layouts die out as the work is used up.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy.sparse.csgraph import breadth_first_order

from geodbscan._core.arrays import Ints
from geodbscan._core.workers import Workers
from geodbscan.siting.search.annealing import Cover, Layout, anneal
from geodbscan.siting.search.shortlist import pattern, promising, shortlist

#: First and last temperatures, in thousandths of the weight that greedy's last site adds. Layouts
#: melt above the hottest, and a cool annealing moves only sites that are nearly tied.
_HOT, _COOL = (250, 20), (40, 3)
#: Work for a founder's prices, for its hot annealing, and for a child's cool one. Many short runs
#: did better than a few long ones.
_PRICE_WORK, _FOUNDER_WORK, _CHILD_WORK = 30_000_000, 50_000_000, 2_000_000
#: A small problem gets no more work than this many visits to each pair, hot and cool.
_HOT_VISITS, _COOL_VISITS = 3000, 200
#: A founder is made from this many sites for each place. So few lead it to the relaxation's layout.
_FOUNDER_SITES = 5
#: Each founder's prices are for weights moved by up to this percentage, so that founders differ.
_JITTER = 10


class Breeding(NamedTuple):
    """How large a search is."""

    #: Sites on the shortlist for each one to be opened.
    per_place: int
    founders: int
    children: int
    #: Pairs for the prices that make the shortlist. A last annealing among all sites gets half.
    work: int


def evolve(
    matrix: Any, weight: Ints, start: Ints, margin: int, size: Breeding, workers: Workers
) -> Ints:
    """As many sites as `start`, which cover at least as much weight.

    `matrix` is CSR, sites by cells. `margin` is about what one more site would add, which sets the
    temperatures. The search is seeded, and ends at once if it covers all the weight.
    """
    short = shortlist(matrix, weight, start, size.per_place, size.work)
    breeder = _Breeder(short.matrix, short.weight, len(start), margin)
    layouts = [breeder.mend(np.searchsorted(short.sites, start))]
    everything = short.weight.sum()
    for turn in range(size.founders):
        if layouts[-1].covered == everything:
            break
        layouts.append(breeder.found())
        workers.report(turn / size.founders / 2)
    layouts = list({layout.sites.tobytes(): layout for layout in layouts}.values())
    children = min(size.children, len(start) * size.founders)  # Few sites cross in few ways.
    for left in range(children, 0, -1):
        layouts.sort(key=lambda layout: -layout.covered)
        del layouts[2 + size.founders * left**2 // children**2 :]
        if len(layouts) == 1 or layouts[0].covered == everything:
            break
        _admit(layouts, breeder.cross(layouts))
        workers.report(1 - left / children / 2)
    best = short.sites[max(layouts, key=lambda layout: layout.covered).sites]
    work = min(size.work // 2, _COOL_VISITS * matrix.nnz)
    every_site = np.arange(matrix.shape[0])
    return anneal(Cover.of(matrix, weight), best, every_site, breeder.cool, work, 0).sites


def _admit(layouts: list[Layout], child: Layout) -> None:
    """Let the child replace the layout most like it, if it is better. That keeps them varied."""
    is_in_child = np.isin([layout.sites for layout in layouts], child.sites)
    likest = int(is_in_child.sum(axis=1).argmax())
    if child.covered > layouts[likest].covered:
        layouts[likest] = child


class _Breeder:
    """Makes layouts of `count` sites for one problem, from one seeded stream of chance."""

    def __init__(self, matrix: Any, weight: Ints, count: int, margin: int) -> None:
        self._cover, self._pattern, self._count = Cover.of(matrix, weight), pattern(matrix), count
        self._sites = np.arange(matrix.shape[0])
        self._random = np.random.default_rng(0)
        self.hot, self.cool = ((margin * first, margin * last) for first, last in (_HOT, _COOL))

    def found(self) -> Layout:
        """A new layout, annealed from chance among the sites that jittered prices favour."""
        random, cover, sites = self._random, self._cover, self._sites
        if len(sites) > _FOUNDER_SITES * self._count:
            jitter = random.integers(100 - _JITTER, 100 + _JITTER + 1, len(cover.weight))
            # Only ratios matter. Dividing by 100 would round a weight of 1 down to nothing.
            jittered = cover._replace(weight=cover.weight * jitter // 16)
            sites = promising(jittered, self._count, _FOUNDER_SITES, _PRICE_WORK)
        start = random.choice(sites, self._count, replace=False)
        work = min(_FOUNDER_WORK, _HOT_VISITS * self._pattern.nnz)
        return self.mend(anneal(cover, start, sites, self.hot, work, self._seed()).sites)

    def cross(self, layouts: list[Layout]) -> Layout:
        """A child of two different layouts: one's sites near a random site, the other's beyond."""
        random = self._random
        one, other = (layouts[i].sites for i in random.choice(len(layouts), 2, replace=False))
        both = np.union1d(one, other)
        in_one, in_other = np.isin(both, one), np.isin(both, other)
        rows = self._pattern[both]
        centre = random.choice(np.flatnonzero(~in_other))
        # Nearness is counted in steps between sites that share a cell, so it holds on streets too.
        near = breadth_first_order((rows @ rows.T).sorted_indices(), centre, True, False)
        order = np.append(near, np.setdiff1d(np.arange(len(both)), near))
        leaving, coming = order[~in_other[order]], order[~in_one[order]]
        swaps = random.integers(1, len(leaving) // 2 + 2)
        in_one[leaving[:swaps]], in_one[coming[:swaps]] = False, True
        return self.mend(both[in_one])

    def mend(self, sites: Ints) -> Layout:
        """The best layout that a short cool annealing reaches from these sites."""
        work = min(_CHILD_WORK, _COOL_VISITS * self._pattern.nnz)
        return anneal(self._cover, sites, self._sites, self.cool, work, self._seed())

    def _seed(self) -> int:
        return int(self._random.integers(1 << 32))
