"""Keep up to date what opening each site would gain, as other sites open and close.

With best[c] the value that cell c has now,

    gain[s] = sum over c of w[c] * max(v[s, c] - best[c], 0).

Opening or closing a site changes best[c] only in its own cells, so only the sites that share a cell
with it need correcting. All the sums are whole numbers, and so they never drift.
"""

from typing import NamedTuple

import numpy as np

from geodbscan._core.arrays import Flags, Ints
from geodbscan._core.compiled import kernel
from geodbscan.siting.search.sparse import Sparse


class Gains(NamedTuple):
    """A problem, and the state of one set of open sites in it.

    Attributes
    ----------
    by_site, by_cell
        The values v, with a row for each site and with a row for each cell.
    weight, base
        By cell: w, and its value from the existing stands.
    best, in_reach
        By cell: its value now, and how many open sites reach it.
    gain, is_open
        By site: what opening it would add, and whether it is open.
    """

    by_site: Sparse
    by_cell: Sparse
    weight: Ints
    base: Ints
    best: Ints
    in_reach: Ints
    gain: Ints
    is_open: Flags

    @classmethod
    def all_closed(cls, by_site: Sparse, by_cell: Sparse, weight: Ints, base: Ints) -> "Gains":
        """The state in which no site is open."""
        sites, in_reach = len(by_site.first) - 1, np.zeros(len(base), np.int32)
        gain, is_open = np.zeros(sites, np.int64), np.zeros(sites, bool)
        gains = cls(by_site, by_cell, weight, base, base.copy(), in_reach, gain, is_open)
        _add_first_gains(gains)
        return gains

    def copy(self) -> "Gains":
        """The same state, with its own copy of the arrays that change."""
        changing = "best", "in_reach", "gain", "is_open"
        return self._replace(**{name: getattr(self, name).copy() for name in changing})


@kernel
def _add_first_gains(gains: Gains) -> None:
    first, cells, values = gains.by_site
    for site in range(len(gains.gain)):
        for slot in range(first[site], first[site + 1]):
            cell = cells[slot]
            gains.gain[site] += gains.weight[cell] * max(values[slot] - gains.base[cell], 0)


@kernel
def switch_site(gains: Gains, site: int, opening: bool) -> tuple[int, int]:
    """Open a closed site or close an open one, and update the cells' values and the sites' gains.

    Returns
    -------
    The change in the total value, and the work: the pairs of a site and a cell that were visited.
    """
    first, rivals, values = gains.by_cell
    best, gain, is_open = gains.best, gains.gain, gains.is_open
    is_open[site] = opening
    change = work = 0
    for slot in range(gains.by_site.first[site], gains.by_site.first[site + 1]):
        cell = gains.by_site.column[slot]
        old, new = best[cell], gains.by_site.value[slot]
        gains.in_reach[cell] += 1 if opening else -1
        if new < old:  # The cell has something better than this site.
            continue
        start, stop = np.uint64(first[cell]), np.uint64(first[cell + 1])
        if not opening:  # The cell falls back on the best that is left.
            new = gains.base[cell]
            for pair in range(start, stop if gains.in_reach[cell] else start):
                new = max(new, values[pair]) if is_open[np.uint32(rivals[pair])] else new
        best[cell] = new
        weight = gains.weight[cell]
        change += weight * (new - old)
        work += first[cell + 1] - first[cell]
        for pair in range(start, stop):
            step = max(values[pair] - new, 0) - max(values[pair] - old, 0)
            gain[np.uint32(rivals[pair])] += weight * step
    return change, work


@kernel
def add_losses(gains: Gains, sites: Ints, losses: Ints) -> None:
    """Add to `losses`, by site, what closing each of the open sites alone would lose.

    `sites` must be all that are open. A cell falls back from its best value to its second best.
    """
    first, cells, values = gains.by_site
    best, second = gains.base.copy(), gains.base.copy()
    for site in sites:
        for slot in range(first[site], first[site + 1]):
            cell, value = cells[slot], values[slot]
            second[cell] = max(second[cell], min(value, best[cell]))
            best[cell] = max(best[cell], value)
    for site in sites:
        for slot in range(first[site], first[site + 1]):
            losses[site] += gains.weight[cells[slot]] * max(values[slot] - second[cells[slot]], 0)


@kernel
def add_reached(by_cell: Sparse, cells: Ints, trips: Ints, reached: Ints) -> int:
    """Add the `trips` of these cells to `reached` for each site in reach. Returns the work."""
    work = 0
    for cell in cells:
        for slot in range(by_cell.first[cell], by_cell.first[cell + 1]):
            reached[by_cell.column[slot]] += trips[cell] * (by_cell.value[slot] > 0)
        work += by_cell.first[cell + 1] - by_cell.first[cell]
    return work


@kernel
def best_unblocked(gain: Ints, blocked: Ints) -> int:
    """The first site with the most gain among those whose `blocked` is 0, or -1 if none is."""
    best, most = -1, -1
    for site in range(len(gain)):
        if gain[site] > most and not blocked[site]:
            best, most = site, gain[site]
    return best
