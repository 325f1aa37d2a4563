"""Choose sites for the most value: greedy first, then rebuild small groups of them at random.

A cell's value is that of its best open site. Every site's gain is kept up to date, in whole
numbers, so the search is exact and repeats on any machine.
"""

from typing import Any, NamedTuple

import numpy as np

from geodbscan._core.arrays import Flags, Floats, Ints
from geodbscan._core.compiled import kernel
from geodbscan._core.workers import Workers


class Sparse(NamedTuple):
    first: Ints
    other: Ints
    value: Ints

    @classmethod
    def of(cls, matrix: Any) -> "Sparse":
        return cls(
            matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32, copy=False), matrix.data
        )


class _State(NamedTuple):
    by_site: Sparse
    by_cell: Sparse
    weight: Ints
    base: Ints  # by cell: its value from existing stands
    best: Ints  # by cell: its value now
    gain: Ints  # by site
    is_open: Flags


class Search:
    def __init__(
        self, values: Any, weight: Ints, base: Ints, conflicts: tuple[Ints, Ints], vectors: Floats
    ) -> None:
        """`values` is a CSR matrix of int16, sites by cells."""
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
        return self._state.best

    def open(self, site: int) -> None:
        self.chosen.append(site)
        self._switch(site, 1)

    def close(self, site: int) -> None:
        self.chosen.remove(site)
        self._switch(site, -1)

    def _switch(self, site: int, step: int) -> None:
        change, visited = _switch(self._state, site, step > 0)
        self.value += change
        self.work += visited + len(self._blocked) + 10_000
        first, others = self._conflicts
        self._blocked[others[first[site] : first[site + 1]]] += step
        self._blocked[site] += step

    def best_site(self) -> tuple[int, int]:
        """The free site with the most gain, or -1, and that gain."""
        site = _best_free(self._state.gain, self._blocked)
        return site, int(self._state.gain[site]) if site >= 0 else 0

    def fill(self, count: int) -> None:
        while len(self.chosen) < count and (site := self.best_site()[0]) >= 0:
            self.open(site)

    def losses(self) -> Ints:
        """What closing each chosen site alone would cost."""
        losses = []
        for site in list(self.chosen):
            self.close(site)
            losses.append(self._state.gain[site])
            self.open(site)
        return np.array(losses, np.int64)

    def improve(self, count: int, work: int, workers: Workers) -> None:
        """Look for a better set of `count` sites, for about this much work."""
        self.fill(count)
        start, idle = self.work, 0
        while self.chosen and self.work - start < work and idle < 100 + 60 * count:
            before, standing = list(self.chosen), (len(self.chosen), self.value)
            self._rebuild(count)
            idle = 0 if (len(self.chosen), self.value) > standing else idle + 1
            if (len(self.chosen), self.value) < standing:
                self.restore(before)
            workers.report(min((self.work - start) / work, 1))

    def restore(self, sites: list[int]) -> None:
        for site in sorted(set(self.chosen) - set(sites)):
            self.close(site)
        for site in sorted(set(sites) - set(self.chosen)):
            self.open(site)

    def _rebuild(self, count: int) -> None:
        """Close a few neighbours, reopen one by chance and the rest greedily, then swap each."""
        random, chosen = self._random, np.array(self.chosen)
        centre = self._vectors[random.choice(chosen)]
        nearness = np.argsort(((self._vectors[chosen] - centre) ** 2).sum(axis=1), kind="stable")
        group = set(chosen[nearness[: random.integers(1, 5)]].tolist())
        if random.random() < 0.2:
            group.add(int(random.choice(chosen)))
        for site in sorted(group):
            self.close(site)
        kept, gain = len(self.chosen), self._state.gain
        free = self._blocked == 0
        good = np.flatnonzero(free & (gain >= gain[free].max() * random.uniform(0.6, 1.0)))
        self.open(int(random.choice(good if kept + len(group) == count else np.flatnonzero(free))))
        self.fill(count)
        for _ in range(3):
            value = self.value
            for site in self.chosen[kept:]:
                self.close(site)
                self.fill(len(self.chosen) + 1)
            if self.value == value:
                break


@kernel
def _first_gains(state: _State) -> None:
    first, cell, value = state.by_site
    for site in range(len(state.gain)):
        for slot in range(first[site], first[site + 1]):
            state.gain[site] += state.weight[cell[slot]] * max(
                value[slot] - state.base[cell[slot]], 0
            )


@kernel
def _switch(state: _State, site: int, opening: bool) -> tuple[int, int]:
    """Open or close a site. Returns the change in value and the pairs visited."""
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
    best, most = -1, -1
    for site in range(len(gain)):
        if gain[site] > most and not blocked[site]:
            best, most = site, gain[site]
    return best
