"""Choose sites for the most value: greedy first, then rebuild small groups of them at random.

A cell's value is that of its best open site. Every site's gain is kept up to date, in whole
numbers, so the search is exact and repeats on any machine.
"""

import heapq
from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any, NamedTuple, Protocol

import numpy as np

from geodbscan._core.arrays import Flags, Floats, Ints
from geodbscan._core.compiled import lean_kernel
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
#: A rebuild also copies and sorts the open sites, which tells once there are thousands.
_WORK_PER_OPEN_SITE = 200
#: To open more than this at once, a queue is quicker than looking through all the sites for each.
_MANY_SITES = 500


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
    offers: Ints  # by cell: how many open sites reach it
    gain: Ints  # by site: what opening it would add
    is_open: Flags

    def copy(self) -> "_State":
        """The same, with its own copy of what changes."""
        changing = "best", "offers", "gain", "is_open"
        return self._replace(**{name: getattr(self, name).copy() for name in changing})


class Need(Protocol):
    """Something that the open sites must do together."""

    def shortfall(self, search: "Search") -> int:
        """How far the open sites are from doing it, or 0."""

    def narrow(self, search: "Search", free: Flags, vacancies: int) -> Flags:
        """Those of the `free` sites to choose the next among, with so many still to be opened."""


class Search:
    """A set of open sites, with the moves that change it and a search for the best set.

    It maximises the sum over cells of weight * max(base, the values of the open sites), with no two
    open sites in conflict and every need met. `value` is what the open sites add to that sum. With
    phases, it is the total of that over the sites that are open by each phase.
    """

    def __init__(
        self,
        values: Any,
        weight: Ints,
        base: Ints,
        vectors: Floats,
        crowding: Callable[[int], Ints] | None = None,
        earlier: Sequence[int] = (),
    ) -> None:
        """Start with no site open.

        `values` is a CSR matrix of int16, sites by cells: what each site is worth to a trip in each
        cell. `weight` is each cell's trips, and `base` its value from existing stands. `vectors`
        are the sites' unit vectors, which tell which are neighbours. `crowding` gives the sites
        that conflict with one. `earlier` is how many are open by each phase before the last.
        """
        sites = values.shape[0]
        first = _State(
            Sparse.of(values), Sparse.of(values.tocsc()), weight.astype(np.int64), base,
            base.copy(), np.zeros(len(base), np.int32), np.zeros(sites, np.int64),
            np.zeros(sites, bool),
        )  # fmt: skip
        _first_gains(first)
        self._states = [first, *(first.copy() for _ in earlier)]
        self._crowding, self._vectors = crowding, vectors
        self._blocked = np.zeros(sites, np.int32)
        self._random = np.random.default_rng(0)
        #: The phase of each open site, in the order of opening, and the room left in each phase.
        self._phase: dict[int, int] = {}
        self._room = [*np.diff([0, *earlier]).tolist(), sites]
        self.needs: list[Need] = []
        self.value = 0
        #: Pairs visited so far. Searches are limited by this, never by the clock.
        self.work = 0

    @property
    def chosen(self) -> list[int]:
        """The open sites, in the order of opening."""
        return list(self._phase)

    def phases_now(self) -> dict[int, int]:
        """Each open site's phase, from 0."""
        return dict(self._phase)

    @property
    def free(self) -> Flags:
        """Which sites are closed, and conflict with no open one."""
        return np.asarray(self._blocked == 0)

    @property
    def cell_values(self) -> Ints:
        """Each cell's value from its best open site or existing stand. Later moves change it."""
        return self._states[-1].best

    def _next_phase(self) -> int:
        return next((phase for phase, room in enumerate(self._room) if room), len(self._room) - 1)

    def gains(self) -> Ints:
        """What opening each site next would add."""
        return reduce(np.add, [state.gain for state in self._states[self._next_phase() :]])

    def reached(self, cells: Ints, trips: Ints) -> Ints:
        """By site, the trips that it reaches in these cells. `trips` has those of every cell."""
        found = np.zeros(len(self._blocked), np.int64)
        self.work += _add_reached(self._states[0].by_cell, cells, trips, found)
        return found

    def shortfall(self) -> int:
        return sum(need.shortfall(self) for need in self.needs)

    def open(self, site: int, phase: int | None = None) -> None:
        """Open a free site, in the first phase that has room unless one is given."""
        self._phase[site] = self._next_phase() if phase is None else phase
        self._switch(site, self._phase[site], 1)

    def close(self, site: int) -> None:
        """Close an open site."""
        self._switch(site, self._phase.pop(site), -1)

    def _switch(self, site: int, phase: int, step: int) -> None:
        """Open (`step` 1) or close (-1) a site in the value, the gains and the conflicts."""
        for state in self._states[phase:]:
            change, visited = _switch(state, site, step > 0)
            self.value += change
            self.work += visited + len(self._blocked) + _MOVE_WORK
        self._book(site, phase, step)

    def _book(self, site: int, phase: int, step: int) -> None:
        self._room[phase] -= step
        if self._crowding:
            self._blocked[self._crowding(site)] += step
        self._blocked[site] += step

    def _allowed(self, vacancies: int) -> Flags:
        """The free sites that the needs leave. A need that none of them can help is passed over."""
        allowed = self.free
        for need in self.needs:
            allowed = (
                narrowed if (narrowed := need.narrow(self, allowed, vacancies)).any() else allowed
            )
        return allowed

    def best_site(self, vacancies: int = 1) -> tuple[int, int]:
        """The allowed site with the most gain, and that gain; (-1, 0) if none is free.

        A tie goes to the lowest number. `vacancies` is how many are still to be opened.
        """
        gains = self.gains()
        site = _best_free(
            gains, (~self._allowed(vacancies)).astype(np.int32) if self.needs else self._blocked
        )
        return site, int(gains[site]) if site >= 0 else 0

    def fill(self, count: int) -> None:
        """Open the best site again and again, until `count` are open or none is free."""
        if count - len(self._phase) > _MANY_SITES and not self.needs and len(self._states) == 1:
            self._fill_lazily(count)
        self._fill(count, count)

    def _fill(self, count: int, in_the_end: int) -> None:
        while len(self._phase) < count:
            if (site := self.best_site(in_the_end - len(self._phase))[0]) < 0:
                return
            self.open(site)

    def _fill_lazily(self, count: int) -> None:
        """The same choices. A gain only falls, so it is looked up again only when it leads."""
        gains = self.gains()
        queue = list(zip((-gains).tolist(), range(len(gains)), strict=True))
        heapq.heapify(queue)
        while queue and len(self._phase) < count:
            was, site = heapq.heappop(queue)
            if self._blocked[site]:
                continue
            if gains[site] == -was:
                self.open(site)
            else:
                heapq.heappush(queue, (-int(gains[site]), site))

    def mend(self) -> None:
        """Open further sites for as long as that brings the needs nearer to being met."""
        while (before := self.shortfall()) and (site := self.best_site()[0]) >= 0:
            self.open(site)
            if self.shortfall() >= before:
                self.close(site)
                return

    def losses(self) -> Ints:
        """The value that closing each open site alone would lose, in the order of `chosen`."""
        losses = []
        for site, phase in self.phases_now().items():
            value = self.value
            self.close(site)
            losses.append(value - self.value)
            self.open(site, phase)
        return np.array(losses, np.int64)

    def _standing(self) -> tuple[int, int, int]:
        return len(self._phase), -self.shortfall(), self.value

    def improve(self, count: int, work: int, workers: Workers) -> None:
        """Fill to `count` sites, then look for a better set until about `work` more is spent.

        A set with more sites is better, since conflicts may leave too little room, then one that
        is nearer to the needs, and then one with more value. A worse set is never kept. It stops
        early once it has long gained nothing.
        """
        self.fill(count)
        start, idle, standing = self.work, 0, self._standing()
        most_idle = _IDLE_REBUILDS + _IDLE_REBUILDS_PER_SITE * count
        while self._phase and self.work - start < work and idle < most_idle:
            before = self.phases_now()
            self._rebuild(count)
            idle = 0 if (now := self._standing()) > standing else idle + 1
            if now < standing:
                self.restore(before)
            standing = max(now, standing)
            self.work += _WORK_PER_OPEN_SITE * len(before)
            workers.report(min((self.work - start) / work, 1))

    def restore(self, sites: list[int] | dict[int, int]) -> None:
        """Close and open sites until exactly these are open, each in its phase if that is given."""
        wanted = sites if isinstance(sites, dict) else dict.fromkeys(sites, 0)
        for site, _ in sorted(self._phase.items() - wanted.items()):
            self.close(site)
        for site, phase in sorted(wanted.items() - self._phase.items()):
            self.open(site, phase)

    def _rebuild(self, count: int) -> None:
        """Close a few neighbouring sites and refill to `count`, for better or for worse.

        The first new site is picked by chance and the rest greedily. Then each new one is swapped
        for the best free site.
        """
        random, chosen = self._random, np.array(self.chosen)
        centre = self._vectors[random.choice(chosen)]
        nearness = np.argsort(((self._vectors[chosen] - centre) ** 2).sum(axis=1), kind="stable")
        group = set(chosen[nearness[: random.integers(1, _MOST_NEIGHBOURS + 1)]].tolist())
        # Phases and quotas tie distant sites together, so then one is always among them.
        if random.random() < (1 if self.needs or len(self._states) > 1 else _FAR_SITE_CHANCE):
            group.add(int(random.choice(chosen)))
        for site in sorted(group):
            self.close(site)
        kept, gain = len(self._phase), self.gains()
        free = self._allowed(count - kept)
        least_gain = gain[free].max() * random.uniform(_LEAST_GAIN_SHARE, 1.0)
        good = np.flatnonzero(free & (gain >= least_gain))
        self.open(int(random.choice(good if kept + len(group) == count else np.flatnonzero(free))))
        self._fill(count, count)
        for _ in range(_SWAP_ROUNDS):
            value = self.value
            for site in self.chosen[kept:]:
                self._swap(site, count)
            if self.value == value:
                break

    def _swap(self, site: int, count: int) -> None:
        """Close a site and open the best. Mostly that is the same one, which copies bring back."""
        states, value, work = [state.copy() for state in self._states], self.value, self.work
        phase = self._phase[site]
        self.close(site)
        spent, best = self.work - work, self.best_site(count - len(self._phase))[0]
        if (best, self._next_phase()) == (site, phase):
            self._states, self.value, self._phase[site] = states, value, phase
            self.work += spent
            self._book(site, phase, 1)
        elif best >= 0:
            self.open(best)


@lean_kernel
def _add_reached(by_cell: Sparse, cells: Ints, trips: Ints, found: Ints) -> int:
    """Add each cell's trips to every site that reaches it. Returns the pairs that were visited."""
    visited = 0
    for cell in cells:
        for slot in range(by_cell.first[cell], by_cell.first[cell + 1]):
            found[by_cell.other[slot]] += trips[cell] * (by_cell.value[slot] > 0)
        visited += by_cell.first[cell + 1] - by_cell.first[cell]
    return visited


@lean_kernel
def _first_gains(state: _State) -> None:
    """Fill in each site's gain over the existing stands, while no site is open."""
    first, cell, value = state.by_site
    for site in range(len(state.gain)):
        for slot in range(first[site], first[site + 1]):
            state.gain[site] += state.weight[cell[slot]] * max(
                value[slot] - state.base[cell[slot]], 0
            )


@lean_kernel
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
        state.offers[cell] += 1 if opening else -1
        if new < old:
            continue
        start, stop = np.uint64(first[cell]), np.uint64(first[cell + 1])
        if not opening:
            new = state.base[cell]
            for other in range(start, stop if state.offers[cell] else start):
                new = max(new, value[other]) if is_open[np.uint32(rival[other])] else new
        weight, best[cell] = state.weight[cell], new
        change += weight * (new - old)
        visited += first[cell + 1] - first[cell]
        for other in range(start, stop):
            step = max(value[other] - new, 0) - max(value[other] - old, 0)
            gain[np.uint32(rival[other])] += weight * step
    return change, visited


@lean_kernel
def _best_free(gain: Ints, blocked: Ints) -> int:
    """The first site with the most gain among those not blocked, or -1 if all are."""
    best, most = -1, -1
    for site in range(len(gain)):
        if gain[site] > most and not blocked[site]:
            best, most = site, gain[site]
    return best
