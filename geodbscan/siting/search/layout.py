"""The set of open sites, and a search for the best set under any constraints.

The search starts greedily: it opens the site with the most gain, again and again. It then improves
the set by *rebuilds*, a kind of large neighbourhood search. One rebuild does this:

1. Close a random open site and up to three of its nearest open neighbours.
2. Open one site at random among those with a high gain, so that the old layout does not come back.
3. Fill the other vacancies greedily.
4. Swap each of the new sites for the best free one, for as long as that gains.
5. Undo it all if the result is worse.
"""

from collections.abc import Callable, Sequence
from functools import reduce
from typing import Protocol

import numpy as np
from scipy.sparse import csr_array

from geodbscan._core.arrays import Flags, Floats, Ints
from geodbscan._core.workers import Workers
from geodbscan.siting.search.gains import (
    Gains,
    add_losses,
    add_reached,
    best_unblocked,
    switch_site,
)
from geodbscan.siting.search.sparse import Sparse

#: The work charged for Python's part in a move, so that a small problem also uses up its limit.
_MOVE_WORK = 10_000
#: The work charged in each rebuild for copying and sorting the open sites.
_WORK_PER_OPEN_SITE = 200
#: The search gives up after this many rebuilds in a row gain nothing. More sites get more, since
#: a rebuild touches only a few of them.
_IDLE_REBUILDS, _IDLE_REBUILDS_PER_SITE = 100, 60
#: A large problem never gets that many. It gives up once this share of its work has gained nothing,
#: provided that there were this many rebuilds for each site in that time.
_IDLE_WORK_SHARE, _LEAST_IDLE_REBUILDS_PER_SITE = 0.25, 3
#: The most neighbours that a rebuild closes. Small groups are quick, and often refill better.
_MOST_NEIGHBOURS = 4
#: How often a rebuild also closes a site from anywhere, so that stations can change district.
_FAR_SITE_CHANCE = 0.2
#: A site opened by chance has at least this share of the best gain: varied, but not hopeless.
_LEAST_GAIN_SHARE = 0.6
#: The most times that a rebuild goes through its new sites to swap them.
_SWAP_ROUNDS = 3


class Need(Protocol):
    """Something that the open sites must do together."""

    def shortfall(self, search: "Search") -> int:
        """How far the open sites are from doing it, or 0."""

    def narrow(self, search: "Search", free: Flags, vacancies: int) -> Flags:
        """Those of the `free` sites to choose the next among, with so many still to be opened."""


class Search:
    """A set of open sites, with the moves that change it and a search for the best set.

    No two open sites are in conflict. Sites are numbered by their rows in `values`.

    Parameters
    ----------
    values
        Sites by cells, as int16: what each site is worth to a trip in each cell.
    weight, base
        By cell: its trips, and its value from the existing stands.
    vectors
        The sites' unit vectors, which tell which are neighbours.
    crowding
        Gives the sites that conflict with one. None if there are no conflicts.
    earlier
        How many sites are open by each phase before the last.

    Attributes
    ----------
    needs
        What the open sites must do together. Set them before the search.
    value
        What the open sites add to the sum over cells of weight * the best value. With phases it is
        the total of that over the phases, each with the sites that are open by then.
    work
        All that has been spent so far.
    """

    def __init__(
        self,
        values: csr_array,
        weight: Ints,
        base: Ints,
        vectors: Floats,
        crowding: Callable[[int], Ints] | None = None,
        earlier: Sequence[int] = (),
    ) -> None:
        sites = values.shape[0]
        problem = Sparse.of(values), Sparse.of(values.tocsc()), weight.astype(np.int64), base
        #: By phase: the gains, given the sites that are open by then.
        self._gains = [Gains.all_closed(*problem) for _ in range(len(earlier) + 1)]
        #: By phase: how many more sites may open in it. The last has no limit.
        self._room = [*np.diff([0, *earlier]).tolist(), sites]
        #: The phase of each open site, in the order of opening.
        self._phase: dict[int, int] = {}
        #: By site: how many open sites it conflicts with, itself included.
        self._blocked = np.zeros(sites, np.int32)
        self.crowding = crowding
        self._vectors = vectors
        self._random = np.random.default_rng(0)
        self.needs: list[Need] = []
        self.value = 0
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
        return self._gains[-1].best

    def _next_phase(self) -> int:
        """The first phase that has room."""
        return next((phase for phase, room in enumerate(self._room) if room), len(self._room) - 1)

    def gains(self) -> Ints:
        """By site: what opening it next would add to `value`. Do not write to the result."""
        return reduce(np.add, [gains.gain for gains in self._gains[self._next_phase() :]])

    def reached(self, cells: Ints, trips: Ints) -> Ints:
        """By site, the trips that it reaches in these cells. `trips` has those of every cell."""
        reached = np.zeros(len(self._blocked), np.int64)
        self.work += add_reached(self._gains[0].by_cell, cells, trips, reached)
        return reached

    def shortfall(self) -> int:
        """How far the open sites are from meeting all the needs, or 0."""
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
        for gains in self._gains[phase:]:
            change, work = switch_site(gains, site, step > 0)
            self.value += change
            self.work += work + len(self._blocked) + _MOVE_WORK
        self._book(site, phase, step)

    def _book(self, site: int, phase: int, step: int) -> None:
        """Count a site in or out of its phase's room and of the conflicts."""
        self._room[phase] -= step
        if self.crowding:
            self._blocked[self.crowding(site)] += step
        self._blocked[site] += step

    def _allowed(self, vacancies: int) -> Flags:
        """The free sites that the needs leave. A need that none of them can help is passed over."""
        allowed = self.free
        for need in self.needs:
            narrowed = need.narrow(self, allowed, vacancies)
            if narrowed.any():
                allowed = narrowed
        return allowed

    def best_site(self, vacancies: int = 1) -> tuple[int, int]:
        """Find the site to open next: of those that are free and suit the needs, the best.

        Parameters
        ----------
        vacancies
            How many sites are still to be opened, this one included.

        Returns
        -------
        The site and its gain, or (-1, 0) if none is free. A tie goes to the lowest number.
        """
        gains = self.gains()
        blocked = (~self._allowed(vacancies)).astype(np.int32) if self.needs else self._blocked
        site = best_unblocked(gains, blocked)
        return site, int(gains[site]) if site >= 0 else 0

    def fill(self, count: int) -> None:
        """Open the best site again and again, until `count` are open or none is free."""
        while len(self._phase) < count:
            if not self._open_best(count - len(self._phase)):
                return

    def _open_best(self, vacancies: int) -> bool:
        """Open the `best_site`, and say whether there was one."""
        site, _ = self.best_site(vacancies)
        if site >= 0:
            self.open(site)
        return site >= 0

    def open_until_needs_met(self) -> None:
        """Open further sites for as long as that brings the needs nearer to being met."""
        while shortfall := self.shortfall():
            if not self._open_best(1):
                return
            if self.shortfall() >= shortfall:
                self.close(self.chosen[-1])
                return

    def losses(self) -> Ints:
        """The value that closing each open site alone would lose, in the order of `chosen`."""
        losses = np.zeros(len(self._blocked), np.int64)
        for gains in self._gains:
            add_losses(gains, np.flatnonzero(gains.is_open), losses)
        return np.asarray(losses[self.chosen])

    def _merit(self) -> tuple[int, int, int]:
        """What `improve` compares sets by. The larger is the better."""
        return len(self._phase), -self.shortfall(), self.value

    def improve(self, count: int, work: int, workers: Workers) -> None:
        """Fill to `count` sites, and then look for a better set by rebuilds.

        A set with more sites is better, since conflicts may leave too little room. Next comes one
        that is nearer to the needs, and then one with more value. A worse set is never kept.

        Parameters
        ----------
        work
            About how much to spend. It stops sooner if it has long gained nothing.
        workers
            Only told of the progress.
        """
        self.fill(count)
        start = self.work
        best_merit = self._merit()
        idle_rebuilds, last_gain = 0, start
        while self._phase and self.work - start < work:
            if _has_stalled(count, idle_rebuilds, (self.work - last_gain) / work):
                return
            before = self.phases_now()
            self._rebuild(count)
            merit = self._merit()
            idle_rebuilds += 1
            if merit > best_merit:
                idle_rebuilds, last_gain = 0, self.work
            if merit < best_merit:
                self.restore(before)
            best_merit = max(merit, best_merit)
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
        """Close a few neighbouring sites and refill to `count`, for better or for worse."""
        was_full = len(self._phase) == count
        for site in self._random_group():
            self.close(site)
        kept = len(self._phase)
        gain, choices = self.gains(), self._allowed(count - kept)
        least_gain = gain[choices].max() * self._random.uniform(_LEAST_GAIN_SHARE, 1.0)
        # While conflicts keep the set short of `count`, a poor site may be the one that makes room.
        if was_full:
            choices = choices & (gain >= least_gain)
        self.open(int(self._random.choice(np.flatnonzero(choices))))
        self.fill(count)
        for _ in range(_SWAP_ROUNDS):
            value = self.value
            for site in self.chosen[kept:]:
                self._swap(site, count)
            if self.value == value:
                break

    def _swap(self, site: int, count: int) -> None:
        """Close a site and open the best in its place.

        That is usually the same site. In a dense city it is then quicker to go back to a copy of
        the gains than to open it again. The work is charged as if it had been opened.
        """
        saved_gains = [gains.copy() for gains in self._gains]
        value, work, phase = self.value, self.work, self._phase[site]
        self.close(site)
        closing_work = self.work - work
        best, _ = self.best_site(count - len(self._phase))
        if best == site and self._next_phase() == phase:
            self._gains = saved_gains
            self.value = value
            self.work += closing_work
            self._phase[site] = phase
            self._book(site, phase, 1)
        elif best >= 0:
            self.open(best)

    def _random_group(self) -> list[int]:
        """A few open sites that are neighbours, and sometimes one more from anywhere."""
        random, chosen = self._random, np.array(self.chosen)
        centre = self._vectors[random.choice(chosen)]
        by_distance = np.argsort(((self._vectors[chosen] - centre) ** 2).sum(axis=1), kind="stable")
        group = set(chosen[by_distance[: random.integers(1, _MOST_NEIGHBOURS + 1)]].tolist())
        # Phases and needs tie distant sites together, so with them a far site is always closed.
        far_site_chance = 1 if self.needs or len(self._gains) > 1 else _FAR_SITE_CHANCE
        if random.random() < far_site_chance:
            group.add(int(random.choice(chosen)))
        return sorted(group)


def _has_stalled(count: int, idle_rebuilds: int, idle_work_share: float) -> bool:
    """Whether a search for `count` sites should stop, by what it has spent since it last gained."""
    if idle_work_share >= _IDLE_WORK_SHARE:
        return idle_rebuilds >= _LEAST_IDLE_REBUILDS_PER_SITE * count
    return idle_rebuilds >= _IDLE_REBUILDS + _IDLE_REBUILDS_PER_SITE * count
