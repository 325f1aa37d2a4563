"""Among layouts that cover as much weight, move to one with shorter walks."""

import numpy as np

from geodbscan._core.arrays import Ints
from geodbscan._core.compiled import kernel
from geodbscan.siting.search.layout import Sparse


def break_ties(by_site: Sparse, weight: Ints, base: Ints, start: Ints, work: int) -> Ints:
    """The sites after every swap that covers more weight, or as much with more value.

    Value is the sum over cells of weight * max(base, the open sites' values), and a cell is covered
    if that maximum is above 0. It stops when no swap is left, or after about `work` pairs.
    """
    sites, weight, base = start.astype(np.int64), weight.astype(np.int64), base.astype(np.int16)
    site = unchanged = 0
    while work > 0 and unchanged < len(by_site.first) - 1:
        tried, pairs = _swap_next(by_site, weight, base, sites, site)
        site, unchanged = (site + tried) % (len(by_site.first) - 1), tried
        work -= pairs + len(weight)
    return sites


@kernel
def _swap_next(
    by_site: Sparse, weight: Ints, base: Ints, sites: Ints, start: int
) -> tuple[int, int]:
    """Try each site from `start` on, and make the first better swap in `sites`.

    Returns how many sites were tried, and the pairs visited.
    """
    first, cells, values = by_site
    count, total, pairs = len(sites), len(first) - 1, 0
    # By cell: its best and second best value, and the place that gives the best, or `count`.
    best, second, holder = base.copy(), base.copy(), np.zeros(len(base), np.int64)
    for cell in range(len(base)):
        holder[cell] = count
    for place in range(count):
        for slot in range(first[sites[place]], first[sites[place] + 1]):
            cell, value = cells[slot], values[slot]
            second[cell] = max(second[cell], min(best[cell], value))
            if value > best[cell]:
                best[cell], holder[cell] = value, place
            pairs += 1
    # By place: the weight and value that only it gives, and what an offered site would keep.
    own_weight, own_value = np.zeros(count + 1, np.int64), np.zeros(count + 1, np.int64)
    kept_weight, kept_value = np.zeros(count + 1, np.int64), np.zeros(count + 1, np.int64)
    for cell in range(len(base)):
        own_weight[holder[cell]] += weight[cell] * (second[cell] == 0)
        own_value[holder[cell]] += weight[cell] * (best[cell] - second[cell])
    for tried in range(total):
        site, new_weight, new_value = (start + tried) % total, 0, 0
        for slot in range(first[site], first[site + 1]):
            cell, value = cells[slot], values[slot]
            new_weight += weight[cell] * (best[cell] == 0)
            new_value += weight[cell] * max(value - best[cell], 0)
            kept_weight[holder[cell]] += weight[cell] * (second[cell] == 0)
            kept_value[holder[cell]] += weight[cell] * max(min(value, best[cell]) - second[cell], 0)
        pairs += first[site + 1] - first[site] + count
        for place in range(count):
            more_weight = new_weight + kept_weight[place] - own_weight[place]
            more_value = new_value + kept_value[place] - own_value[place]
            if more_weight > 0 or (more_weight == 0 and more_value > 0):
                sites[place] = site
                return tried + 1, pairs
            kept_weight[place] = kept_value[place] = 0
    return total, pairs
