"""Simulated annealing for the most weight covered by a fixed number of stations.

A *sweep* offers each closed site in turn to the station that would lose least by moving there:

    loss = the weight that only this station covers, and the site does not
           - the weight that no station covers, and the site does.

A move that gains is always made. One that loses is made with probability exp(-loss / T), which lets
the layout out of a dead end. The temperature T falls as the work is used up.

Each cell is filed under the one station that covers it, or under "none" or "several". One pass over
a site's cells then gives the loss for every station at once. All sums are whole numbers, so a seed
gives the same layout on any machine.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from geodbscan._core.arrays import Ints
from geodbscan._core.compiled import as_int64, kernel
from geodbscan.siting.search.sparse import Sparse

#: A loss and its station are packed into one number, with the station in this many low bits. The
#: least of those numbers is found with vector instructions, and tells both.
_STATION_BITS = 12
#: Temperatures and thresholds are multiplied by this, so that fractions are whole numbers too.
_SCALE = 256
#: 1,024 evenly spaced quantiles of -ln(u), for a uniform u. A move is made if loss / T is at most
#: a random one of them, which happens with probability exp(-loss / T).
_THRESHOLDS = np.rint(-_SCALE * np.log((np.arange(1024) + 0.5) / 1024)).astype(np.int64)
#: Steps from the first temperature to the last: enough for the fall to be smooth.
_STAGES = 64
#: The work charged for an offer besides its pairs, so that work follows time on small problems.
_OFFER_WORK = 40
#: The work charged for a move, for each cell of the site moved to.
_MOVE_WORK = 8
#: A refused site is skipped for up to about this many sweeps. Much longer, and it misses chances.
_LONGEST_WAIT = 30
_NEVER = 1 << 62


class Cover(NamedTuple):
    """A covering problem: the cells that each site covers, and each cell's weight."""

    by_site: Sparse
    weight: Ints

    @classmethod
    def of(cls, matrix: csr_array, weight: Ints) -> "Cover":
        """From a matrix of int16, sites by cells, with an entry where a site covers a cell."""
        return cls(Sparse.of(matrix), weight.astype(np.int64))


class Layout(NamedTuple):
    """The weight that some open sites cover, and those sites in rising order."""

    covered: int
    sites: Ints


def anneal(
    cover: Cover, start: Ints, offered: Ints, temperatures: tuple[int, int], work: int, seed: int
) -> Layout:
    """Look for a layout that covers more weight.

    Parameters
    ----------
    start
        The first layout: distinct sites, at most 4,096 of them.
    offered
        The sites that stations may move to.
    temperatures
        The first and the last, in thousandths of a unit of weight. In between, 1 / T rises evenly.
    work
        About how much to spend. It stops sooner if all the weight is covered.
    seed
        From 0 to 2**32 - 1.

    Returns
    -------
    The best layout that it met, which may be the first.
    """
    first, last = (thousandths * _SCALE // 1000 + 1 for thousandths in temperatures)
    stages = [
        first * last * _STAGES // (last * (_STAGES - i) + first * i) for i in range(_STAGES + 1)
    ]
    sites, offered = start.astype(np.int64), offered.astype(np.int64)
    missed = _anneal(cover, sites, offered, np.array(stages), _THRESHOLDS, work, seed)
    return Layout(int(cover.weight.sum()) - missed, np.sort(sites))


class _Coverage(NamedTuple):
    """Which of the N stations cover each cell.

    Attributes
    ----------
    stations, station_sum
        By cell: how many stations cover it, and the sum of their numbers. If there is just one,
        the sum is its number.
    owner
        By cell: that one station, or N if there is none, or N + 1 if there are several.
    owned
        By owner: the weight of its cells. So `owned[N]` is the weight that is missed.
    """

    stations: Ints
    station_sum: Ints
    owner: Ints
    owned: Ints


@kernel
def _anneal(
    cover: Cover, best: Ints, offered: Ints, stages: Ints, thresholds: Ints, work: int, seed: int
) -> int:
    """Overwrite the stations' sites in `best` with the best met, and return the weight missed."""
    first, cells, _ = cover.by_site
    weight, count = cover.weight, len(best)
    nobody, several = count, count + 1
    stations, station_sum = np.zeros(len(weight), np.int64), np.zeros(len(weight), np.int64)
    owner, owned = np.zeros(len(weight), np.uint16), np.zeros(count + 2, np.int64)
    coverage = _Coverage(stations, station_sum, owner, owned)
    overlap = np.zeros(count + 2, np.int64)  # by owner: its weight that the offered site covers
    next_offer = np.zeros(len(first) - 1, np.int64)  # by site: the sweep that offers it next
    site_of = np.zeros(count, np.int64)  # by station
    # Plain loops compile in a fraction of the time that whole-array operations take.
    for cell in range(len(weight)):
        owner[cell] = nobody
        owned[nobody] += weight[cell]
    for station in range(count):
        site_of[station] = best[station]
        next_offer[best[station]] = _NEVER
        _switch(cover, coverage, best[station], station, as_int64(1))
    least_missed = owned[nobody]
    sweep = spent = 0
    while spent < work and least_missed:
        temperature = stages[spent * len(stages) // work]
        sweep += 1
        spent += len(offered) + _OFFER_WORK
        for site in offered:
            if next_offer[site] > sweep:
                continue
            for slot in range(np.uint64(first[site]), np.uint64(first[site + 1])):
                reached = np.uint32(cells[slot])
                overlap[owner[reached]] += weight[reached]
            spent += first[site + 1] - first[site] + count // 2 + _OFFER_WORK
            least = _NEVER
            for station in range(count):
                least = min(least, (owned[station] - overlap[station]) << _STATION_BITS | station)
                overlap[station] = 0
            station = least % (1 << _STATION_BITS)
            loss = (least >> _STATION_BITS) - overlap[nobody]
            overlap[nobody] = overlap[several] = 0

            # The generator of Numerical Recipes. Its top ten bits pick the threshold.
            seed = (seed * 1664525 + 1013904223) & 0xFFFFFFFF
            if loss * _SCALE * _SCALE > temperature * thresholds[seed >> 22]:
                # Skipping the site for (loss / 4T)² sweeps leaves the work to those with a chance.
                # The next ten bits scale that by 0.5 to 1.5, so that sites come back out of step.
                ratio = min(loss * _SCALE // temperature, _LONGEST_WAIT)
                wait = min(ratio * ratio // 16, _LONGEST_WAIT)
                next_offer[site] = sweep + 1 + wait * (512 + (seed >> 12 & 1023)) // 1024
                continue

            _switch(cover, coverage, site_of[station], station, as_int64(-1))
            _switch(cover, coverage, site, station, as_int64(1))
            spent += _MOVE_WORK * (first[site + 1] - first[site])
            next_offer[site_of[station]] = sweep + 1
            next_offer[site] = _NEVER
            site_of[station] = site
            if owned[nobody] < least_missed:
                least_missed = owned[nobody]
                for station in range(count):
                    best[station] = site_of[station]
    return int(least_missed)


@kernel
def _switch(cover: Cover, coverage: _Coverage, site: int, station: int, step: int) -> None:
    """Put a station on a site (`step` 1) or take it off (-1)."""
    first, cells, _ = cover.by_site
    stations, station_sum, owner, owned = coverage
    nobody = len(owned) - 2
    for slot in range(np.uint64(first[site]), np.uint64(first[site + 1])):
        cell = np.uint32(cells[slot])
        stations[cell] += step
        station_sum[cell] += step * station
        owned[owner[cell]] -= cover.weight[cell]
        owner[cell] = station_sum[cell] if stations[cell] == 1 else nobody + min(stations[cell], 1)
        owned[owner[cell]] += cover.weight[cell]
