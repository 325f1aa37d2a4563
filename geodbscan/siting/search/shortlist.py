"""Shrink a covering problem to the sites that its Lagrangian relaxation finds promising.

A city has tens of thousands of candidates, and annealing would spend its time on hopeless ones.
At the relaxation's prices, a site's surplus tells how much it is worth once its rivals are allowed
for, so only those with the highest are kept. With so few sites many cells are covered by exactly
the same ones, and those cells are merged.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from geodbscan._core.arrays import Ints, tally
from geodbscan.siting.search.relaxation import relax
from geodbscan.siting.search.sparse import as_ones

#: More rounds of the search for prices than this change nothing.
_MOST_ROUNDS = 300
#: The prices for a few stations settle sooner, so each station allows only this many rounds.
_ROUNDS_PER_STATION = 12


class Shortlist(NamedTuple):
    """A smaller problem, in which any layout covers as much weight as in the whole one.

    Attributes
    ----------
    sites
        Their numbers in the whole problem, in rising order.
    matrix, weight
        Those sites by the merged cells, with 1 where one covers the other, and the cells' weights.
    rank
        By site: its place in the order of surplus, from 0 for the most promising.
    """

    sites: Ints
    matrix: csr_array
    weight: Ints
    rank: Ints


def shortlist(
    matrix: csr_array, weight: Ints, start: Ints, per_station: int, work: int, least_rounds: int
) -> Shortlist:
    """Cut a covering problem down to its most promising sites.

    Parameters
    ----------
    matrix, weight
        Sites by cells, with an entry where a site covers a cell, and each cell's weight.
    start
        A layout with as many sites as are to open. These are always kept.
    per_station
        How many of the most promising sites to keep for each that is to open.
    work, least_rounds
        About how much to spend on the prices, and the rounds that even a huge problem gets.

    Returns
    -------
    The smaller problem.
    """
    covers, count = as_ones(matrix), len(start)
    rounds = max(min(work // covers.nnz, _ROUNDS_PER_STATION * count, _MOST_ROUNDS), least_rounds)
    half_price = np.full(len(weight), 0.5)
    surplus = relax(covers, weight, count, half_price, (0, 1), rounds).surplus
    by_promise = np.argsort(-surplus, kind="stable")
    sites = np.union1d(by_promise[: per_station * count], start)
    rank = np.argsort(by_promise)[sites]
    rows = covers[sites]
    # Each site gets a random mark. Cells with the same sum of marks are covered by the same sites.
    marks = np.random.default_rng(0).integers(1 << 62, size=len(sites))
    _, first_cell, group = np.unique(rows.T @ marks, return_index=True, return_inverse=True)
    group_weight = tally(group, weight, len(first_cell))
    kept = np.argsort(first_cell)  # Cells stay in order, so that neighbours are close in memory.
    kept = kept[group_weight[kept] > 0]
    return Shortlist(sites, rows[:, first_cell[kept]], group_weight[kept], rank)
