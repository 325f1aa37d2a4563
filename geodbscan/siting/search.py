"""Choose sites for the most value: greedy first, then rebuild small groups of them at random.

A cell's value is that of its best open site. Every site's gain is kept up to date, in whole
numbers, so the search is exact and repeats on any machine.
"""

from typing import Any, NamedTuple

import numpy as np

from geodbscan._core.arrays import Flags, Floats, Ints
from geodbscan._core.compiled import kernel
from geodbscan._core.workers import Workers

#: The work charged for Python's part in a move, so that a small problem also uses up its limit.
_MOVE_WORK = 10_000
#: The search gives up after this many rebuilds in a row gain nothing. More sites get more, since
#: a rebuild touches only a few of them.
_IDLE_REBUILDS, _IDLE_REBUILDS_PER_SITE = 100, 60
#: The most neighbours that a rebuild closes. Small groups are quick, and often refill better.
_MOST_NEIGHBOURS = 4
#: How often a rebuild also closes a site from anywhere, so that stations can change district.
_FAR_SITE_CHANCE = 0.2
#: A site opened by chance has at least this share of the best gain: varied, but not hopeless.
_LEAST_GAIN_SHARE = 0.6
#: Bounds the cost of a rebuild, whose swaps stop sooner if a round gains nothing.
_SWAP_ROUNDS = 3


class Sparse(NamedTuple):
    """A sparse matrix that kernels can read, with row i in the slots first[i]:first[i + 1].

    A slot holds a column in `other` and its entry in `value`.
    """

    first: Ints
    other: Ints
    value: Ints

    @classmethod
    def of(cls, matrix: Any) -> "Sparse":
        """The rows of a scipy CSR matrix, or the columns of a CSC one."""
        return cls(
            matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32, copy=False), matrix.data
        )


class _State(NamedTuple):
    """The arrays that the kernels read and keep up to date as sites open and close."""

    by_site: Sparse
    by_cell: Sparse
    weight: Ints
    base: Ints  # by cell: its value from existing stands
    best: Ints  # by cell: its value now
    gain: Ints  # by site: what opening it would add
    is_open: Flags


class Search:
    """A set of open sites, with the moves that change it and a search for the best set.

    It maximises the sum over cells of weight * max(base, the values of the open sites), with no two
    open sites in conflict. `chosen` lists the open sites in the order of opening, and `value` is
    what they add to that sum. A site is free if it is closed and conflicts with no open one.
    """

    def __init__(
        self, values: Any, weight: Ints, base: Ints, conflicts: tuple[Ints, Ints], vectors: Floats
    ) -> None:
        """Start with no site open.

        `values` is a CSR matrix of int16, sites by cells: what each site is worth to a trip in each
        cell. `weight` is each cell's trips, and `base` its value from existing stands. `conflicts`
        lists the sites too close to each one, as row starts and site numbers, and must be
        symmetric. `vectors` are the sites' unit vectors, which tell which are neighbours.
        """
        sites = values.shape[0]
        self._state = _State(
            Sparse.of(values), Sparse.of(values.tocsc()), weight.astype(np.int64), base,
            base.copy(), np.zeros(sites, np.int64), np.zeros(sites, bool),
        )  # fmt: skip
        _first_gains(self._state)
        self._conflicts, self._vectors = conflicts, vectors
        self._blocked = np.zeros(sites, np.int32)
        self._random = np.random.default_rng(0)
        self.chosen: list[int] = []
        self.value = 0
        #: Pairs visited so far. Searches are limited by this, never by the clock.
        self.work = 0

    @property
    def cell_values(self) -> Ints:
        """Each cell's value from its best open site or existing stand. Later moves change it."""
        return self._state.best

    def open(self, site: int) -> None:
        """Open a site. The caller must know that it is free."""
        self.chosen.append(site)
        self._switch(site, 1)

    def close(self, site: int) -> None:
        """Close an open site."""
        self.chosen.remove(site)
        self._switch(site, -1)

    def _switch(self, site: int, step: int) -> None:
        """Open (`step` 1) or close (-1) a site in the value, the gains and the conflicts."""
        change, visited = _switch(self._state, site, step > 0)
        self.value += change
        self.work += visited + len(self._blocked) + _MOVE_WORK
        first, others = self._conflicts
        self._blocked[others[first[site] : first[site + 1]]] += step
        self._blocked[site] += step

    def best_site(self) -> tuple[int, int]:
        """The free site with the most gain, and that gain; (-1, 0) if none is free.

        A tie goes to the lowest number.
        """
        site = _best_free(self._state.gain, self._blocked)
        return site, int(self._state.gain[site]) if site >= 0 else 0

    def fill(self, count: int) -> None:
        """Open the best free site again and again, until `count` are open or none is free."""
        while len(self.chosen) < count and (site := self.best_site()[0]) >= 0:
            self.open(site)

    def losses(self) -> Ints:
        """The value that closing each open site alone would lose, in the order of `chosen`."""
        losses = []
        for site in list(self.chosen):
            self.close(site)
            losses.append(self._state.gain[site])
            self.open(site)
        return np.array(losses, np.int64)

    def improve(self, count: int, work: int, workers: Workers) -> None:
        """Fill to `count` sites, then look for a better set until about `work` more is spent.

        A set with more sites is better, since conflicts may leave too little room, and then one
        with more value. A worse set is never kept. It stops early once it has long gained nothing.
        """
        self.fill(count)
        start, idle = self.work, 0
        most_idle = _IDLE_REBUILDS + _IDLE_REBUILDS_PER_SITE * count
        while self.chosen and self.work - start < work and idle < most_idle:
            before, standing = list(self.chosen), (len(self.chosen), self.value)
            self._rebuild(count)
            idle = 0 if (len(self.chosen), self.value) > standing else idle + 1
            if (len(self.chosen), self.value) < standing:
                self.restore(before)
            workers.report(min((self.work - start) / work, 1))

    def restore(self, sites: list[int]) -> None:
        """Close and open sites until exactly these are open."""
        for site in sorted(set(self.chosen) - set(sites)):
            self.close(site)
        for site in sorted(set(sites) - set(self.chosen)):
            self.open(site)

    def _rebuild(self, count: int) -> None:
        """Close a few neighbouring sites and refill to `count`, for better or for worse.

        The first new site is picked by chance and the rest greedily. Then each new one is swapped
        for the best free site.
        """
        random, chosen = self._random, np.array(self.chosen)
        centre = self._vectors[random.choice(chosen)]
        nearness = np.argsort(((self._vectors[chosen] - centre) ** 2).sum(axis=1), kind="stable")
        group = set(chosen[nearness[: random.integers(1, _MOST_NEIGHBOURS + 1)]].tolist())
        if random.random() < _FAR_SITE_CHANCE:
            group.add(int(random.choice(chosen)))
        for site in sorted(group):
            self.close(site)
        kept, gain = len(self.chosen), self._state.gain
        free = self._blocked == 0
        least_gain = gain[free].max() * random.uniform(_LEAST_GAIN_SHARE, 1.0)
        good = np.flatnonzero(free & (gain >= least_gain))
        self.open(int(random.choice(good if kept + len(group) == count else np.flatnonzero(free))))
        self.fill(count)
        for _ in range(_SWAP_ROUNDS):
            value = self.value
            for site in self.chosen[kept:]:
                self.close(site)
                self.fill(len(self.chosen) + 1)
            if self.value == value:
                break


@kernel
def _first_gains(state: _State) -> None:
    """Fill in each site's gain over the existing stands, while no site is open."""
    first, cell, value = state.by_site
    for site in range(len(state.gain)):
        for slot in range(first[site], first[site + 1]):
            state.gain[site] += state.weight[cell[slot]] * max(
                value[slot] - state.base[cell[slot]], 0
            )


@kernel
def _switch(state: _State, site: int, opening: bool) -> tuple[int, int]:
    """Open or close a site, and update the cells' values and all sites' gains.

    Returns the change in the total value, and the pairs of site and cell that were visited.
    """
    first, rival, value = state.by_cell
    best, gain, is_open = state.best, state.gain, state.is_open
    is_open[site] = opening
    change = visited = 0
    for slot in range(state.by_site.first[site], state.by_site.first[site + 1]):
        cell, new = state.by_site.other[slot], state.by_site.value[slot]
        old = best[cell]
        if new < old:
            continue
        start, stop = np.uint64(first[cell]), np.uint64(first[cell + 1])
        if not opening:
            new = state.base[cell]
            for other in range(start, stop):
                new = max(new, value[other]) if is_open[np.uint32(rival[other])] else new
        weight, best[cell] = state.weight[cell], new
        change += weight * (new - old)
        visited += first[cell + 1] - first[cell]
        for other in range(start, stop):
            step = max(value[other] - new, 0) - max(value[other] - old, 0)
            gain[np.uint32(rival[other])] += weight * step
    return change, visited


@kernel
def _best_free(gain: Ints, blocked: Ints) -> int:
    """The first site with the most gain among those not blocked, or -1 if all are."""
    best, most = -1, -1
    for site in range(len(gain)):
        if gain[site] > most and not blocked[site]:
            best, most = site, gain[site]
    return best
