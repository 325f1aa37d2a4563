"""Choose the cheapest sites that serve some places, as an integer program.

With x[s] = 1 for an open site and u[p] = 1 for a place that is left out, minimise

    sum over s of cost[s] * x[s]  +  penalty * sum over p of u[p]

where each place has u[p] + (the sum of x over the sites that serve it) >= 1, and no two open sites
conflict. The penalty outweighs every cost, so a place is left out only if it must be.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array, vstack

from geodbscan._core.arrays import Flags, Floats, Ints
from geodbscan.evaluation.required_places import PlaceWalks

#: The solver settles for its best so far after this many branches. Unlike a time, that repeats.
_MOST_NODES = 200


class Limit(NamedTuple):
    """At most so many of the sites that this mask holds may open."""

    among: Flags
    most: int


def cheapest_cover(
    walks: PlaceWalks,
    costs: Floats,
    crowding: Callable[[int], Ints] | None,
    limits: Sequence[Limit] = (),
) -> Ints:
    """Choose sites that serve as many places as can be, at the least cost.

    Parameters
    ----------
    walks
        Which sites serve which places.
    costs
        By site. One with a negative cost is wanted even if it serves no place.
    crowding
        Gives the sites that conflict with one. None if there are no conflicts.
    limits
        On how many sites may open.

    Returns
    -------
    The chosen sites, in rising order.
    """
    sites = np.union1d(walks.station, np.flatnonzero(costs < 0))
    if not len(sites):
        return sites
    program = _Program(walks, sites, costs[sites])
    for among, most in limits:
        program.limit(among[sites].astype(float), most)
    # Few places are near enough to each other to conflict, so conflicts are added as they show.
    guarded = np.empty(0, np.int64)
    while True:
        chosen = program.solve()
        if crowding is None:
            return chosen
        crowded = [site for site in chosen if np.isin(crowding(site), chosen).any()]
        if not crowded:
            return chosen
        # The other sites of the same places would be tried next, and most would conflict too.
        places = walks.place[np.isin(walks.station, crowded)]
        rivals = np.union1d(crowded, walks.station[np.isin(walks.place, places)])
        for site in np.setdiff1d(rivals, guarded):
            near = np.isin(sites, crowding(site))
            # If the site opens, that uses up the whole limit of those near it.
            program.limit(near + near.sum() * (sites == site), near.sum())
        guarded = np.union1d(guarded, rivals)


class _Program:
    """The integer program. Its variables are the `sites`, and then the places."""

    def __init__(self, walks: PlaceWalks, sites: Ints, costs: Floats) -> None:
        places, place = np.unique(walks.place, return_inverse=True)
        self._sites, self._places = sites, len(places)
        penalty = 2 * np.abs(costs).max() * (len(places) + (costs < 0).sum()) + 1
        self._costs = np.append(costs, np.full(len(places), penalty))
        own = np.arange(len(places))
        rows = np.append(place, own)
        columns = np.append(np.searchsorted(sites, walks.station), len(sites) + own)
        # Every row is an upper limit, so "at least 1" is written with its signs turned.
        serves = csr_array((-np.ones(len(rows)), (rows, columns)), (len(places), len(self._costs)))
        self._rows: list[Any] = [serves]
        self._most = [-1.0] * len(places)

    def limit(self, weights: Floats | Ints, most: float) -> None:
        """Keep the sum of the open sites' weights to this."""
        self._rows.append(csr_array(np.append(weights, np.zeros(self._places))[None]))
        self._most.append(most)

    def solve(self) -> Ints:
        """The sites to open."""
        from scipy.optimize import Bounds, LinearConstraint, milp

        matrix = csr_array(vstack(self._rows))
        # Earlier releases of scipy pass HiGHS only 32-bit indexes.
        matrix.indices, matrix.indptr = matrix.indices.astype("i4"), matrix.indptr.astype("i4")
        result = milp(
            self._costs,
            integrality=np.ones(len(self._costs)),
            bounds=Bounds(0, 1),
            constraints=LinearConstraint(matrix, ub=self._most),
            options={"node_limit": _MOST_NODES, "mip_rel_gap": 0},
        )
        if result.x is None:
            return self._sites[:0]
        return np.asarray(self._sites[result.x[: len(self._sites)] > 0.5])
