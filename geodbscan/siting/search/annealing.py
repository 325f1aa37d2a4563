"""Simulated annealing for the most weight covered by a fixed number of sites.

Each closed site in turn is offered the place of the open site for which the swap loses least. A
swap that loses d is taken with probability exp(-d / T), while the temperature T falls. All sums are
whole numbers, so a seed gives the same sites on any machine.
"""

from typing import Any, NamedTuple

import numpy as np

from geodbscan._core.arrays import Ints
from geodbscan._core.compiled import kernel, wide
from geodbscan.siting.search.layout import Sparse

#: A swap's loss and its place are compared as one number, with the place in this many bits.
_PLACE_BITS = 12
#: Temperatures are held in these fractions of a trip, so that they can fall below one trip.
_DEGREE = 256
#: Evenly spaced quantiles of -ln(u), in the same fractions. A draw from them accepts a loss or not.
_LUCK = np.rint(-_DEGREE * np.log((np.arange(1024) + 0.5) / 1024)).astype(np.int64)
#: Steps from the first temperature to the last: enough for the fall to be smooth.
_STAGES = 64
#: The work charged for an offer besides its pairs, so that work follows time on small problems.
_OFFER_WORK = 40
#: A refused site rests for up to about this many sweeps. Much longer, and it misses its chances.
_LONGEST_REST = 30
_NEVER = 1 << 62


class Cover(NamedTuple):
    """A covering problem: the cells that each site covers, and each cell's weight."""

    by_site: Sparse
    weight: Ints

    @classmethod
    def of(cls, matrix: Any, weight: Ints) -> "Cover":
        """From a CSR matrix of int16, sites by cells."""
        return cls(Sparse.of(matrix), weight.astype(np.int64))


class Layout(NamedTuple):
    """Open sites in rising order, and the weight that they cover."""

    covered: int
    sites: Ints


def anneal(
    cover: Cover, start: Ints, offered: Ints, heat: tuple[int, int], work: int, seed: int
) -> Layout:
    """The best layout met in about `work` pairs, from the distinct sites `start`, of under 4,096.

    Only sites in `offered` may open. `heat` is the first and the last temperature, in thousandths
    of a trip. Between them the inverse of the temperature rises evenly.
    """
    first, last = (degrees * _DEGREE // 1000 + 1 for degrees in heat)
    stages = [
        first * last * _STAGES // (last * (_STAGES - i) + first * i) for i in range(_STAGES + 1)
    ]
    sites = start.astype(np.int64)
    missed = _anneal(cover, sites, offered.astype(np.int64), np.array(stages), _LUCK, work, seed)
    return Layout(int(cover.weight.sum()) - missed, np.sort(sites))


class _Holders(NamedTuple):
    """Who covers each cell. The open sites fill places 0 to N - 1."""

    covers: Ints  # by cell: how many open sites cover it
    places: Ints  # by cell: the sum of their places, which names the place when there is one
    holder: Ints  # by cell: that one place, or N if there is none, or N + 1 if there are several
    held: Ints  # by holder: the weight of its cells


@kernel
def _anneal(
    cover: Cover, best: Ints, offered: Ints, stages: Ints, luck: Ints, work: int, seed: int
) -> int:
    """Overwrite the open sites in `best` with the best met, and return the weight they miss."""
    first, cells, _ = cover.by_site
    weight, count, sites = cover.weight, len(best), len(first) - 1
    covers, places = np.zeros(len(weight), np.int64), np.zeros(len(weight), np.int64)
    holder, held = np.zeros(len(weight), np.uint16), np.zeros(count + 2, np.int64)
    holders = _Holders(covers, places, holder, held)
    shared = np.zeros(count + 2, np.int64)  # by holder: its weight within the offered site's reach
    due = np.zeros(sites, np.int64)  # by site: the sweep of its next offer
    now = np.zeros(count, np.int64)
    for cell in range(len(weight)):
        holder[cell] = count
        held[count] += weight[cell]
    for place in range(count):
        now[place], due[best[place]] = best[place], _NEVER
        _switch(cover, holders, best[place], place, wide(1))
    least_missed, sweep, spent = held[count], 0, 0
    while spent < work and least_missed:
        heat = stages[spent * len(stages) // work]
        sweep += 1
        spent += len(offered) + _OFFER_WORK
        for site in offered:
            if due[site] > sweep:
                continue
            for slot in range(np.uint64(first[site]), np.uint64(first[site + 1])):
                reached = np.uint32(cells[slot])
                shared[holder[reached]] += weight[reached]
            spent += first[site + 1] - first[site] + count // 2 + _OFFER_WORK
            least = _NEVER
            for place in range(count):
                least = min(least, (held[place] - shared[place]) << _PLACE_BITS | place)
                shared[place] = 0
            loss, place = (least >> _PLACE_BITS) - shared[count], least % (1 << _PLACE_BITS)
            shared[count] = shared[count + 1] = 0
            seed = (seed * 1664525 + 1013904223) & 0xFFFFFFFF  # Numerical Recipes' generator
            if loss * _DEGREE * _DEGREE > heat * luck[seed >> 22]:
                # Resting for about (loss / 4T)² sweeps leaves the work to sites that have a chance.
                odds = min(loss * _DEGREE // heat, _LONGEST_REST)
                rest = min(odds * odds // 16, _LONGEST_REST)
                due[site] = sweep + 1 + rest * (512 + (seed >> 12 & 1023)) // 1024
                continue
            _switch(cover, holders, now[place], place, wide(-1))
            _switch(cover, holders, site, place, wide(1))
            spent += 8 * (first[site + 1] - first[site])
            due[now[place]], due[site], now[place] = sweep + 1, _NEVER, site
            if held[count] < least_missed:
                least_missed = held[count]
                for place in range(count):
                    best[place] = now[place]
    return int(least_missed)


@kernel
def _switch(cover: Cover, holders: _Holders, site: int, place: int, step: int) -> None:
    """Put a site into a place (`step` 1) or take it out (-1)."""
    first, cells, _ = cover.by_site
    covers, places, holder, held = holders
    nobody = len(held) - 2
    for slot in range(np.uint64(first[site]), np.uint64(first[site + 1])):
        cell = np.uint32(cells[slot])
        covers[cell] += step
        places[cell] += step * place
        held[holder[cell]] -= cover.weight[cell]
        holder[cell] = places[cell] if covers[cell] == 1 else nobody + min(covers[cell], 1)
        held[holder[cell]] += cover.weight[cell]
