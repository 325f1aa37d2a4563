"""Shrink a covering problem to the sites that its Lagrangian relaxation finds promising.

Give each cell a price, as a share of its weight. A site's surplus is the sum of its cells' prices,
and the relaxation opens the N sites with the most. A price rises while none of those covers its
cell and falls while several do. Once prices settle, the sites of good layouts have a surplus near
the Nth largest. Unlike the bound's prices these are whole numbers, since they decide the plan.
"""

from typing import Any, NamedTuple

import numpy as np

from geodbscan._core.arrays import Ints, largest_first, tally
from geodbscan._core.compiled import kernel
from geodbscan.siting.search.annealing import Cover

#: The price of a cell's whole weight: fine enough for the smallest step.
_FULL_PRICE = 4096
#: Steps on the prices. They settle within the most, and are of little use under the least.
_LEAST_ROUNDS, _MOST_ROUNDS = 40, 500
#: A site with no surplus is valued once in this many rounds, and a better one more often.
_LONGEST_REST = 40
#: Finding which sites lie within others may cost this many steps: about a tenth of a second.
_MOST_OVERLAPS = 30_000_000


class Shortlist(NamedTuple):
    """A smaller problem, in which any layout covers as much as in the whole one."""

    #: The sites' numbers in the whole problem, rising.
    sites: Ints
    #: A CSR matrix of int16, those sites by merged cells.
    matrix: Any
    weight: Ints


def shortlist(matrix: Any, weight: Ints, start: Ints, per_place: int, work: int) -> Shortlist:
    """The problem cut down to the sites in `start` and the `promising` ones.

    `matrix` is CSR, sites by cells. The prices take about `work` pairs.
    """
    count = len(start)
    sites = np.union1d(_undominated(matrix, weight), start)
    if len(sites) > per_place * count:
        rows = matrix if len(sites) == matrix.shape[0] else matrix[sites]
        sites = np.union1d(sites[promising(Cover.of(rows, weight), count, per_place, work)], start)
    rows = matrix[sites]
    # Cells that the same sites cover get the same sum of random marks, and can be merged.
    marks = np.random.default_rng(0).integers(1 << 62, size=len(sites))
    _, kept, group = np.unique(pattern(rows).T @ marks, return_index=True, return_inverse=True)
    merged = tally(group, weight, len(kept))
    order = np.argsort(kept)
    order = order[merged[order] > 0]
    return Shortlist(sites, rows[:, kept[order]], merged[order])


def pattern(matrix: Any) -> Any:
    """The matrix with 1 for each entry."""
    return type(matrix)(
        (np.ones(matrix.nnz, np.int32), matrix.indices, matrix.indptr), matrix.shape
    )


def _undominated(matrix: Any, weight: Ints) -> Ints:
    """The sites that lie within no other, and the first of equals. All, if that would be slow."""
    sites = np.arange(matrix.shape[0])
    if matrix.nnz**2 > _MOST_OVERLAPS * matrix.shape[1]:  # This spares the exact count below.
        return sites
    if (np.bincount(matrix.indices) ** 2).sum() > _MOST_OVERLAPS:
        return sites
    rows = pattern(matrix)[:, weight > 0]
    size, overlap = np.diff(rows.indptr), (rows @ rows.T).tocoo()
    site, other = overlap.row, overlap.col
    within = (overlap.data == size[site]) & ((size[other] > size[site]) | (other < site))
    return np.setdiff1d(sites[size > 0], site[within])


def promising(cover: Cover, count: int, per_place: int, work: int) -> Ints:
    """The `per_place` * `count` sites with most surplus in the later rounds, and any opened then.

    The rounds take about `work` pairs.
    """
    sizes, cells = np.diff(cover.by_site.first), len(cover.weight)
    price, drift = np.full(cells, _FULL_PRICE // 2), np.zeros(cells, np.int64)
    paid = price * cover.weight
    surplus, total, due = np.zeros((3, len(sizes)), np.int64)
    opened = np.zeros(len(sizes), bool)
    rounds = min(_LEAST_ROUNDS + 10 * count, _MOST_ROUNDS)  # Few sites settle sooner.
    turn = spent = 0
    while (done := max(1000 * turn // rounds, 1000 * spent // work)) < 1000:
        valued = np.flatnonzero(due <= turn)
        _surpluses(cover, valued, paid, surplus)
        nth = max(np.partition(surplus, -count)[-count], 1)
        top = np.flatnonzero(surplus >= nth)
        top = top[np.argsort(-surplus[top], kind="stable")[:count]]
        # The step falls from a tenth of the full price to a five-hundredth.
        _reprice(cover, top, 8 + 400 * (1000 - done) ** 3 // 10**9, drift, price, paid)
        due[valued] = turn + 1 + _LONGEST_REST * np.maximum(nth - surplus[valued], 0) // nth
        if done >= 500:
            total += surplus
            opened[top] = True
        turn += 1
        spent += min(int(sizes[valued].sum()) + 4 * cells, work // _LEAST_ROUNDS + 1)
    opened[largest_first(total, per_place * count)] = True
    return np.flatnonzero(opened)


@kernel
def _surpluses(cover: Cover, sites: Ints, paid: Ints, surplus: Ints) -> None:
    """Set the surplus of these sites to the sum of what their cells pay."""
    first, cells, _ = cover.by_site
    for site in sites:
        total = 0
        for slot in range(np.uint64(first[site]), np.uint64(first[site + 1])):
            total += paid[np.uint32(cells[slot])]
        surplus[site] = total


@kernel
def _reprice(cover: Cover, top: Ints, step: int, drift: Ints, price: Ints, paid: Ints) -> None:
    """Move each price by `step` times a running mean of 1 less the `top` sites that cover it.

    `drift` is that mean in 1,024ths, and takes an eighth from each round.
    """
    first, cells, _ = cover.by_site
    for site in top:
        for slot in range(first[site], first[site + 1]):
            drift[cells[slot]] -= 128
    for cell in range(len(price)):
        drift[cell] += 128
        price[cell] = min(max(price[cell] + ((drift[cell] * step + 512) >> 10), 0), _FULL_PRICE)
        paid[cell] = price[cell] * cover.weight[cell]
        drift[cell] -= drift[cell] >> 3
