"""The Lagrangian relaxation of the siting problem, and a search for its best prices.

The problem is to choose the set S of N sites with the most

    value(S) = sum over cells c of w[c] * max(base[c], v[s, c] for s in S).

It is hard because a cell counts only once, however many sites reach it. The relaxation drops that
rule, and charges each site a price p[c] >= base[c] for using a cell. What a site has left is

    surplus[s] = sum over c of w[c] * max(v[s, c] - p[c], 0).

A cell's best value is at most its price plus all that the sites of S offer above that price. So,
whatever the prices, no S has more value than

    bound(p) = sum over c of w[c] * p[c] + the sum of the N largest surpluses.

The prices with the least bound have two uses. `bound` proves with them how good a plan is.
`shortlist` keeps the sites that have a high surplus at them, since the best plans consist of those.

The prices are found by gradient descent with momentum. Each round does this:

1. Work out the surpluses.
2. Share the N stations out among the sites. Giving whole stations to the N largest surpluses would
   make the prices swing to and fro, so sites near the dividing line get a fraction of one.
3. For each cell, add up the shares of the sites that are worth more to it than its price. Raise
   the price if they come to less than one station, and lower it if they come to more.

From round to round the steps get smaller, and so does the band of sites that get a fraction.

The shortlist decides the plan, which must be the same on every machine. So the arithmetic here is
only what IEEE 754 defines to the last bit: there is no `exp`, `pow` or BLAS product.
"""

from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from geodbscan._core.arrays import Floats, Ints
from geodbscan._core.compiled import kernel
from geodbscan._core.workers import ONE_THREAD, Workers
from geodbscan.siting.constraints.quota import Quota
from geodbscan.siting.search.sparse import Sparse

#: The first round's step in a price, as a share of the highest value.
_FIRST_STEP = 0.15
#: The first round's band of surpluses that get a fraction of a station, as a share of the mean
#: surplus of the N best sites. With much less, the prices of a dense city fail to settle.
_FIRST_BAND = 0.45
#: Where nearly all trips can be served, surpluses come close to 0 and one step would cross so
#: narrow a band. So that mean is taken as at least this share of what it is with no prices.
_LEAST_SURPLUS_SHARE = 0.1
#: The step and the band shrink by a constant factor each round, to about exp(-3.3) = 1/27 in all.
_DECAY = 3.3
#: The share of each move of a price that repeats its last move.
_MOMENTUM = 0.86
#: Even a site far behind has its surplus worked out after this many rounds, since prices may fall.
_LONGEST_WAIT = 40
#: The bound itself needs every site's surplus, so it is worked out only once in this many rounds.
_ROUNDS_PER_CHECK = 40
#: Fewer sites than this are done before another thread has started.
_SITES_PER_THREAD = 500
#: Steps of the search for the dividing line. They place it within a two-thousandth of the band.
_BISECTIONS = 12


class Relaxation(NamedTuple):
    """A solution of the relaxed problem.

    Attributes
    ----------
    prices
        By cell: the prices with the least bound among those that were checked.
    surplus
        By site: its mean in the later half of the rounds, which is steadier than the last one.
    """

    prices: Floats
    surplus: Floats


def relax(
    values: csr_array,
    weight: Ints,
    count: int,
    start: Floats,
    price_range: tuple[Floats | int, int],
    rounds: int,
    quota: Quota | None = None,
    workers: Workers = ONE_THREAD,
) -> Relaxation:
    """Look for the prices with the least bound.

    Parameters
    ----------
    values, weight, count
        The problem's v (int16, sites by cells), w and N. N is from 1 to the number of sites.
    start
        By cell: the first prices to try, on the scale of `values`.
    price_range
        The lowest price, which is each cell's value from existing stands, and the highest value.
    rounds
        At least 2. More give a lower bound, and take longer.
    quota
        If given, only sets of sites that meet it count.
    workers
        Their threads share the work, and do not change the result.

    Returns
    -------
    The prices, on the scale of `values`, and how each site fared.
    """
    by_site, sites = Sparse.of(values), np.arange(values.shape[0])
    weights, prices = weight.astype(np.float32), start.astype(np.float32)
    lowest, highest = np.asarray(price_range[0], np.float32), np.float32(price_range[1])
    surplus, surplus_sum, last_update, wait = np.zeros((4, len(sites)))
    whole_value = np.zeros(len(sites))  # Each site's surplus if all prices were 0.
    _update_surplus(by_site, weights, np.zeros_like(prices), whole_value, sites)
    least_surplus = max(_LEAST_SURPLUS_SHARE * best_surpluses(whole_value, count, None).mean(), 1)
    best_prices, least_bound = prices, np.inf
    velocity = np.zeros_like(prices)
    scale = 1.0
    for turn in range(rounds):
        is_late = turn >= rounds // 2
        is_check = turn == 0 or (is_late and (rounds - 1 - turn) % _ROUNDS_PER_CHECK == 0)
        due = sites if is_check else np.flatnonzero(last_update + wait <= turn)
        last_update[due] = turn
        pieces = np.array_split(due, min(workers.threads, len(due) // _SITES_PER_THREAD + 1))
        Workers(workers.threads).map(
            partial(_update_surplus, by_site, weights, prices, surplus), pieces
        )
        best = best_surpluses(surplus, count, quota)
        if is_check:
            bound = (weights * prices).sum(dtype=float) + best.sum()
            if bound < least_bound:
                best_prices, least_bound = prices, bound

        step = _FIRST_STEP * scale
        band = _FIRST_BAND * scale * max(best.mean(), least_surplus)
        ranked = _lifted_to_quota(surplus, count, quota) if quota else surplus
        line = _dividing_line(ranked, count, band)
        sharing = np.flatnonzero(ranked > line)
        shares = _shares(ranked[sharing] - line, band)
        if is_late:
            surplus_sum += surplus

        # Most sites are far behind the line, and nearly all the time would go on their surpluses.
        # Prices move like a random walk, so a site k steps behind waits for k * k rounds.
        one_step = whole_value * (step / 2) + band / 4
        steps_behind = np.maximum(line - ranked, 0) / one_step
        wait = np.minimum(np.square(steps_behind), _LONGEST_WAIT)

        offers = np.zeros_like(prices)
        _add_offers(by_site, sharing, shares, prices, offers)
        # The limit keeps a cell that very many sites reach from losing its whole price at once.
        velocity = _MOMENTUM * velocity + (1 - _MOMENTUM) * np.minimum(offers - 1, 2)
        prices = np.clip(prices + np.float32(step) * highest * velocity, lowest, highest)
        scale *= rounds / (rounds + _DECAY)
        workers.report(turn / rounds)
    return Relaxation(best_prices, surplus_sum / (rounds - rounds // 2))


def best_surpluses(surplus: Floats | Ints, count: int, quota: Quota | None) -> np.ndarray:
    """The `count` largest surpluses, or those with the largest sum that meet the quota."""
    if quota:
        return surplus[quota.best(surplus, count)]
    return np.sort(surplus)[::-1][:count]


def _shares(above_line: Floats, band: float) -> Floats:
    """Shares of a station: 0 up to the line, then rising as a square to 1 at the band's top."""
    return np.asarray(np.square(np.clip(above_line / band, 0, 1)))


def _dividing_line(surplus: Floats, count: int, band: float) -> float:
    """The line at which the sites' `_shares` add up to `count`."""
    nth = float(np.partition(surplus, -count)[-count])
    low, high = nth - band, nth + band
    contenders = surplus[surplus > low]
    for _ in range(_BISECTIONS):
        middle = (low + high) / 2
        if _shares(contenders - middle, band).sum() > count:
            low = middle
        else:
            high = middle
    return low


def _lifted_to_quota(surplus: Floats, count: int, quota: Quota) -> Floats:
    """The surpluses, with a bonus for each group that would otherwise get less than its quota.

    A group's own dividing line is halfway between its last chosen site and its first one left out.
    The bonus raises that line to the highest group's, so that one line serves for all.
    """
    is_chosen = quota.best(surplus, count)
    group, groups = quota.group + 1, len(quota.least) + 1  # Group 0 has the sites of no group.
    last_in, first_out = np.full(groups, np.inf), np.zeros(groups)
    np.minimum.at(last_in, group[is_chosen], surplus[is_chosen])
    np.maximum.at(first_out, group[~is_chosen], surplus[~is_chosen])
    line = np.where(np.isfinite(last_in), (last_in + first_out) / 2, first_out)
    bonus = np.where(last_in < first_out.max(), line.max() - line, 0)
    return np.asarray(surplus + bonus[group])


@kernel
def _update_surplus(
    by_site: Sparse, weight: Floats, prices: Floats, surplus: Floats, sites: Ints
) -> None:
    """Overwrite the `surplus` of these sites with what it is at these prices."""
    first, cells, values = by_site
    for i in range(len(sites)):
        total = 0.0
        for slot in range(np.uint64(first[sites[i]]), np.uint64(first[sites[i] + 1])):
            cell = np.uint32(cells[slot])
            above = np.float32(values[slot]) - prices[cell]
            total += weight[cell] * (above + abs(above))  # Twice max(above, 0), with no branch.
        surplus[sites[i]] = total / 2


@kernel
def _add_offers(
    by_site: Sparse, sites: Ints, shares: Floats, prices: Floats, offers: Floats
) -> None:
    """Add each site's share to the `offers` of the cells to which it is worth over the price."""
    first, cells, values = by_site
    for i in range(len(sites)):
        share = np.float32(shares[i])
        for slot in range(np.uint64(first[sites[i]]), np.uint64(first[sites[i] + 1])):
            cell = np.uint32(cells[slot])
            offers[cell] += share * np.float32(np.float32(values[slot]) > prices[cell])
