"""A Lagrangian bound on what any N of the candidates could reach.

Give each trip any price that is at least its value from the existing stands. A site's surplus is
the value that it offers trips above their prices. No N sites can then beat the sum of the prices
plus the N largest surpluses, or under a quota the largest that meet it.

Good prices are found on the grid, and the sum is then taken over the
real trips, so the bound is true however coarse the grid or poor the prices.
"""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy.special import expit

from geodbscan._core.arrays import Floats, Ints
from geodbscan._core.compiled import lean_kernel
from geodbscan._core.sphere import cell_ids
from geodbscan._core.workers import Workers
from geodbscan.demand.model import Demand
from geodbscan.demand.spots import Spots
from geodbscan.siting.candidates import Cells
from geodbscan.siting.constraints.needs import Quota
from geodbscan.siting.search.layout import Sparse
from geodbscan.walking.model import FULL_ACCESS, Catchments

STEP = "Proving a bound"
#: Steps on the prices. Any number gives a true bound, and more give a tighter one more slowly.
_ROUNDS = 240
#: With thousands of stations nearly every site stays in play, so each step costs far more.
_MANY_STATIONS, _FEWER_ROUNDS = 2000, 60
#: A site with a smaller share of a station offers this much, in correspondingly fewer rounds.
_LEAST_SHARE = 0.05
#: Even a site far behind is valued in this share of the rounds, since its trips' prices may fall.
_LEAST_RATE = 1 / 40
#: Fewer sites than this are valued before another thread has started.
_SITES_A_THREAD = 500
#: A walk's value is counted down from this, so that rounding cannot make the bound untrue.
_ROUNDED_UP = FULL_ACCESS + 1.5


def find_prices(
    values: Any,
    top_value: int,
    weight: Ints,
    base: Floats,
    now: Floats,
    count: int,
    quota: Quota | None,
    workers: Workers,
) -> Floats:
    """Prices from 0 to 1 by cell, by gradient steps on the bound with its choice of N softened.

    `base` and `now` are each cell's value without new stations and with those that were found.
    """
    pairs, sites = Sparse.of(values), np.arange(values.shape[0])
    price = ((base + now) * (top_value / 2)).astype(np.float32)
    floor, weights = (base * top_value).astype(np.float32), weight.astype(np.float32)
    best, least, velocity = price, np.inf, np.zeros_like(price)
    surplus, rate = np.zeros(len(sites)), np.ones(len(sites))
    most = np.zeros(len(sites))  # Each site's surplus if all prices were 0.
    _revalue(pairs, weights, np.zeros_like(price), most, sites)
    quiet = Workers(workers.threads)
    valuing, offering = _Rota(len(sites)), _Rota(len(sites))
    rounds = _ROUNDS if count < _MANY_STATIONS else _FEWER_ROUNDS
    for turn in range(rounds):
        cooled = turn / rounds
        check = turn == 0 or (turn % 20 == 19 and cooled > 0.5)
        due = sites if check else valuing.due(rate)
        shared_out = np.array_split(due, min(workers.threads, len(due) // _SITES_A_THREAD + 1))
        quiet.map(partial(_revalue, pairs, weights, price, surplus), shared_out)
        top = (
            surplus[quota.best(surplus, count)] if quota else np.partition(surplus, -count)[-count:]
        )
        if check and (bound := float((weights * price).sum(dtype=float) + top.sum())) < least:
            best, least = price, bound
        softness = max(top.mean(), 1.0) * 0.06 * 0.05**cooled
        lead = _leads(_lifted(surplus, count, quota) if quota else surplus, count, softness)
        share = expit(lead)
        step = np.float32(top_value * 0.08 * 0.05**cooled)
        # Most pairs belong to sites with little chance, so those are visited only now and then:
        # the less often, the farther they are behind for what one step could bring them.
        reach = 2 + most * (0.5 * step / top_value / softness)
        rate = np.maximum(np.maximum(-lead / reach, 1) ** -2, share / _LEAST_SHARE).clip(
            _LEAST_RATE
        )
        due = offering.due(share / _LEAST_SHARE)
        offers = np.zeros_like(price)
        _add_offers(pairs, due, np.maximum(share[due], _LEAST_SHARE), price, offers)
        velocity = 0.8 * velocity + 0.2 * np.clip(offers - 1, -1, 2)
        price = np.clip(price + step * velocity, floor, np.float32(top_value))
        workers.report(cooled)
    return np.asarray(best / top_value, np.float64)


class _Rota:
    """Gives each site its turns at its own rate, with the sites out of step with each other."""

    def __init__(self, sites: int) -> None:
        self._owed = np.random.default_rng(0).random(sites)

    def due(self, rate: Floats) -> Ints:
        """The sites whose turn it is. A `rate` of 1 or more is a turn in every round."""
        self._owed += np.minimum(rate, 1)
        due = np.flatnonzero(self._owed >= 1)
        self._owed[due] -= 1
        return due


def _lifted(surplus: Floats, count: int, quota: Quota) -> Floats:
    """Raise each group that needs it, just so far that the largest surpluses meet the quota."""
    chosen, group = quota.best(surplus, count), quota.group + 1
    last, first_out = np.full(len(quota.least) + 1, np.inf), np.zeros(len(quota.least) + 1)
    np.minimum.at(last, group[chosen], surplus[chosen])
    np.maximum.at(first_out, group[~chosen], surplus[~chosen])
    # Each group's own dividing line is brought up to the highest.
    line = np.where(np.isfinite(last), (np.minimum(last, surplus.max()) + first_out) / 2, first_out)
    return np.asarray(surplus + np.where(last < first_out.max(), line.max() - line, 0)[group])


def _leads(surplus: Floats, count: int, softness: float) -> Floats:
    """The log-odds of shares that add up to `count` and favour the largest surpluses."""
    nth = np.partition(surplus, -count)[-count]
    against = np.exp((nth - surplus[surplus > nth - 12 * softness]) / softness)
    low, high = -12.0, 12.0
    for _ in range(12):
        middle = (low + high) / 2
        shares = 1 / (1 + against * np.exp(middle))
        low, high = (middle, high) if shares.sum() > count else (low, middle)
    return np.asarray((surplus - nth) / softness - low)


@lean_kernel
def _revalue(pairs: Sparse, weight: Floats, price: Floats, surplus: Floats, sites: Ints) -> None:
    """Work out the `surplus` of these sites anew."""
    for i in range(len(sites)):
        total = 0.0
        for slot in range(np.uint64(pairs.first[sites[i]]), np.uint64(pairs.first[sites[i] + 1])):
            cell = np.uint32(pairs.other[slot])
            above = np.float32(pairs.value[slot]) - price[cell]
            total += weight[cell] * (above + abs(above))
        surplus[sites[i]] = total / 2


@lean_kernel
def _add_offers(pairs: Sparse, sites: Ints, share: Floats, price: Floats, offers: Floats) -> None:
    """Add each site's share to every cell to which it is worth more than the price."""
    for i in range(len(sites)):
        own = np.float32(share[i])
        for slot in range(np.uint64(pairs.first[sites[i]]), np.uint64(pairs.first[sites[i] + 1])):
            cell = np.uint32(pairs.other[slot])
            offers[cell] += own * np.float32(np.float32(pairs.value[slot]) > price[cell])


@dataclass(frozen=True)
class PricedSites:
    """What the sums over real trips need."""

    candidates: Catchments
    candidate_count: int
    existing: Catchments
    side_m: float
    cells: Ints
    prices: Ints
    goal: str
    limit_m: float

    @property
    def loss_a_metre(self) -> float:
        """The value, out of FULL_ACCESS, that each metre of a walk within the limit takes away."""
        return FULL_ACCESS / self.limit_m if self.goal == "access" else 0.0


def true_bound(demand: Demand, market: PricedSites, count: int, quotas: list[Quota]) -> float:
    """The bound for `count` sites that meet the quotas, from 0 to 1, over every real trip."""
    trips, paid, surplus = 0, 0, np.zeros(market.candidate_count, np.int64)
    for part_trips, part_paid, part_surplus in demand.each(partial(_sums, market), STEP):
        trips, paid, surplus = trips + part_trips, paid + part_paid, surplus + part_surplus
    choices = [np.sort(surplus)[::-1][:count], *(surplus[q.best(surplus, count)] for q in quotas)]
    return min((paid + min(sum(top.tolist()) for top in choices)) / FULL_ACCESS / trips, 1.0)


def whole_prices(cells: Cells, prices: Floats) -> tuple[float, Ints, Ints]:
    """The grid and its prices, as a `PricedSites` holds them."""
    return cells.side_m, cells.ids, np.rint(prices * FULL_ACCESS).astype(np.int64)


def _sums(market: PricedSites, spots: Spots) -> tuple[int, int, Ints]:
    """One part's trips as the search weighs them, their prices' sum, and each site's surplus."""
    weights, loss = spots.weights, market.loss_a_metre
    points, trips = spots.points.take(weights > 0), weights[weights > 0].astype(np.int64)
    price = market.prices[np.searchsorted(market.cells, cell_ids(points, market.side_m))]
    for _, _, point, walk_m in market.existing.reach(points):
        np.maximum.at(price, point, (_ROUNDED_UP - loss * walk_m.astype(float)).astype(np.int64))
    surplus = np.zeros(market.candidate_count, np.int64)
    for sites, first, point, walk_m in market.candidates.reach(points):
        _real_surpluses(first, point, walk_m, loss, trips, price, surplus[sites])
    return int(trips.sum()), int(trips @ price), surplus


@lean_kernel
def _real_surpluses(
    first: Ints, point: Ints, walk_m: Floats, loss: float, trips: Ints, price: Ints, surplus: Ints
) -> None:
    """Fill `surplus` with the value that each site offers its trips above their prices."""
    for site in range(len(surplus)):
        total = 0
        for slot in range(np.uint64(first[site]), np.uint64(first[site + 1])):
            at = np.uint32(point[slot])
            total += trips[at] * max(int(_ROUNDED_UP - loss * walk_m[slot]) - price[at], 0)
        surplus[site] = total
