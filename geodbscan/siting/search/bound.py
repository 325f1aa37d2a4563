"""Prove a value of the goal that no N of the candidates could beat.

`relaxation` shows that any prices give such a bound, provided that no trip's price is below its
value from the existing stands:

    bound = the sum of the trips' prices + the sum of the N largest surpluses.

Under a quota the surpluses are the largest N that meet it. Other constraints are left out, which
can only make the bound higher.

Good prices are found on the search's grid, where that is quick. Each real trip then takes the price
of its cell, and the sums are made over the real trips in whole numbers, with values rounded up. So
the bound is true however coarse the grid or poor the prices.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.sparse import csr_array

from geodbscan._core.arrays import Floats, Ints
from geodbscan._core.compiled import kernel
from geodbscan._core.sphere import cell_ids
from geodbscan._core.workers import Workers
from geodbscan.demand.model import Demand
from geodbscan.demand.spots import Spots
from geodbscan.siting.candidates import Cells
from geodbscan.siting.constraints.quota import Quota
from geodbscan.siting.search.relaxation import best_surpluses, relax
from geodbscan.walking.model import FULL_ACCESS, Catchments

STEP = "Proving a bound"
#: Steps on the prices. Any number gives a true bound, and more give a tighter one more slowly.
_ROUNDS = 160
#: With thousands of stations nearly every site is a contender, so each round costs far more.
_MANY_STATIONS, _FEWER_ROUNDS = 2000, 60
#: A walk's value is counted down from this, so that rounding cannot make the bound untrue.
_ROUNDED_UP = FULL_ACCESS + 1.5


def find_prices(
    values: csr_array,
    top_value: int,
    weight: Ints,
    base: Floats,
    now: Floats,
    count: int,
    quota: Quota | None,
    workers: Workers,
) -> Floats:
    """Find prices on the grid that give a low bound.

    Parameters
    ----------
    values, top_value
        What each site is worth to a trip in each cell, as int16, and the most that it can be worth.
    weight
        By cell.
    base, now
        By cell, from 0 to 1: its value without new stations, and with those that the search chose.
        The prices start halfway between.
    count, quota
        How many sites may open, at least 1, and the least that groups of them must have.

    Returns
    -------
    A price for each cell, from 0 to 1.
    """
    start, price_range = (base + now) / 2 * top_value, (base * top_value, top_value)
    rounds = _ROUNDS if count < _MANY_STATIONS else _FEWER_ROUNDS
    relaxed = relax(values, weight, count, start, price_range, rounds, quota, workers)
    return relaxed.prices.astype(np.float64) / top_value


@dataclass(frozen=True)
class PricedSites:
    """The sites and the prices, in a form that can be applied to any part of the real trips.

    Attributes
    ----------
    candidates, candidate_count
        The sites to choose among.
    existing
        The stations that are open whatever is chosen.
    side_m, cells, prices
        From `whole_prices`.
    goal, limit_m
        "access" or "served", and the longest walk that counts as served.
    """

    candidates: Catchments
    candidate_count: int
    existing: Catchments
    side_m: float
    cells: Ints
    prices: Ints
    goal: str
    limit_m: float


def whole_prices(cells: Cells, prices: Floats) -> tuple[float, Ints, Ints]:
    """The cells' width and ids, and their prices from 0 to 1 as whole numbers to FULL_ACCESS."""
    return cells.side_m, cells.ids, np.rint(prices * FULL_ACCESS).astype(np.int64)


def true_bound(demand: Demand, priced_sites: PricedSites, count: int, quotas: list[Quota]) -> float:
    """Sum the bound over every real trip.

    Parameters
    ----------
    demand
        The one from which the priced cells were made.
    count, quotas
        How many sites may open, and what groups of them must have. Each quota alone gives a true
        bound, so the lowest is taken.

    Returns
    -------
    The bound on the goal, from 0 to 1, with the trips weighted as in the search.
    """
    weight = price_sum = 0
    surplus = np.zeros(priced_sites.candidate_count, np.int64)
    for part_weight, part_price_sum, part_surplus in demand.each(
        partial(_sums, priced_sites), STEP
    ):
        weight += part_weight
        price_sum += part_price_sum
        surplus += part_surplus
    # Python's own numbers are summed, since they cannot overflow.
    totals = [sum(best_surpluses(surplus, count, quota).tolist()) for quota in (None, *quotas)]
    return float(min((price_sum + min(totals)) / FULL_ACCESS / weight, 1.0))


def _sums(priced_sites: PricedSites, spots: Spots) -> tuple[int, int, Ints]:
    """One part's weight, the sum of its trips' prices, and each site's surplus from them."""
    loss_per_m = FULL_ACCESS / priced_sites.limit_m if priced_sites.goal == "access" else 0.0
    weight = spots.weights.astype(np.int64)
    points, weight = spots.points.take(weight > 0), weight[weight > 0]
    price = priced_sites.prices[
        np.searchsorted(priced_sites.cells, cell_ids(points, priced_sites.side_m))
    ]
    for _, _, point, walk_m in priced_sites.existing.reach(points):
        value = _ROUNDED_UP - loss_per_m * walk_m.astype(float)
        np.maximum.at(price, point, value.astype(np.int64))
    surplus = np.zeros(priced_sites.candidate_count, np.int64)
    for sites, first, point, walk_m in priced_sites.candidates.reach(points):
        _real_surpluses(first, point, walk_m, loss_per_m, weight, price, surplus[sites])
    return int(weight.sum()), int(weight @ price), surplus


@kernel
def _real_surpluses(
    first: Ints,
    point: Ints,
    walk_m: Floats,
    loss_per_m: float,
    weight: Ints,
    price: Ints,
    surplus: Ints,
) -> None:
    """Fill `surplus` with the value that each site offers above its trips' prices."""
    for site in range(len(surplus)):
        total = 0
        for slot in range(np.uint64(first[site]), np.uint64(first[site + 1])):
            at = np.uint32(point[slot])
            total += weight[at] * max(int(_ROUNDED_UP - loss_per_m * walk_m[slot]) - price[at], 0)
        surplus[site] = total
