"""Among layouts that cover as much weight, move to one with shorter walks.

This is a plain local search. It tries each site in place of each station, and makes the first swap
that covers more weight, or as much weight with more value. It goes round the sites until a whole
round finds no such swap. Unlike a rebuild, it can never trade a trip for shorter walks.

A swap need not be made to be judged. Given each cell's best and second best value,

    change = what the site would add + what it would save of the station's loss - that loss,

and one pass over the site's cells gives this for every station (Whitaker's fast interchange).
"""

import numpy as np

from geodbscan._core.arrays import Ints
from geodbscan._core.compiled import kernel
from geodbscan.siting.search.sparse import Sparse


def break_ties(by_site: Sparse, weight: Ints, base: Ints, start: Ints, work: int) -> Ints:
    """Swap sites for as long as that covers more weight, or as much with more value.

    Parameters
    ----------
    by_site, weight, base
        The problem's v, w and base. A cell is covered if its value is above 0.
    start
        The open sites.
    work
        About the most to spend.

    Returns
    -------
    As many sites as `start`.
    """
    sites, weight, base = start.astype(np.int64), weight.astype(np.int64), base.astype(np.int16)
    site_count = len(by_site.first) - 1
    next_site = tried = 0
    while work > 0 and tried < site_count:
        tried, pairs = _swap_next(by_site, weight, base, sites, next_site)
        next_site = (next_site + tried) % site_count
        work -= pairs + len(weight)
    return sites


@kernel
def _swap_next(
    by_site: Sparse, weight: Ints, base: Ints, sites: Ints, start: int
) -> tuple[int, int]:
    """Try each site from `start` on, and make the first better swap in the stations' `sites`.

    Returns how many sites were tried, and the pairs visited.
    """
    first, cells, values = by_site
    count, site_count = len(sites), len(first) - 1
    pairs = 0
    # By cell: its best and second best value, and the station that gives the best, or `count`.
    best, second, owner = base.copy(), base.copy(), np.zeros(len(base), np.int64)
    for cell in range(len(base)):
        owner[cell] = count
    for station in range(count):
        for slot in range(first[sites[station]], first[sites[station] + 1]):
            cell, value = cells[slot], values[slot]
            second[cell] = max(second[cell], min(best[cell], value))
            if value > best[cell]:
                best[cell], owner[cell] = value, station
            pairs += 1
    # By station: what closing it would lose, and how much of that the site on trial would save.
    lost_weight, lost_value = np.zeros(count + 1, np.int64), np.zeros(count + 1, np.int64)
    saved_weight, saved_value = np.zeros(count + 1, np.int64), np.zeros(count + 1, np.int64)
    for cell in range(len(base)):
        lost_weight[owner[cell]] += weight[cell] * (second[cell] == 0)
        lost_value[owner[cell]] += weight[cell] * (best[cell] - second[cell])
    for tried in range(site_count):
        site = (start + tried) % site_count
        added_weight = added_value = 0
        for slot in range(first[site], first[site + 1]):
            cell, value = cells[slot], values[slot]
            added_weight += weight[cell] * (best[cell] == 0)
            added_value += weight[cell] * max(value - best[cell], 0)
            saved_weight[owner[cell]] += weight[cell] * (second[cell] == 0)
            saved_value[owner[cell]] += weight[cell] * max(min(value, best[cell]) - second[cell], 0)
        pairs += first[site + 1] - first[site] + count
        for station in range(count):
            more_weight = added_weight + saved_weight[station] - lost_weight[station]
            more_value = added_value + saved_value[station] - lost_value[station]
            if more_weight > 0 or (more_weight == 0 and more_value > 0):
                sites[station] = site
                return tried + 1, pairs
            saved_weight[station] = saved_value[station] = 0
    return site_count, pairs
