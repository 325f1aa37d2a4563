"""Move chosen stations the last few metres.

Each candidate stands for all the pickups of a small cell, and can miss the middle of a tight crowd.
The point with the least total walk to a station's trips is their geometric median. So each station
is offered the real pickup nearest to that, which then replaces the candidate of its cell.
"""

import numpy as np

from geodbscan._core.arrays import Ints
from geodbscan._core.sphere import EARTH_RADIUS_M, Points, cell_ids, from_vectors, join_points
from geodbscan.demand.model import Demand
from geodbscan.demand.spots import Spots
from geodbscan.evaluation.scoring import score_spots
from geodbscan.siting.candidates import candidate_cell_m, cell_pickups
from geodbscan.siting.constraints.rules import Rules
from geodbscan.walking.model import is_served

#: Steps towards a median. The result need only pick out the nearest pickup.
_MEDIAN_STEPS = 25
#: A trip pulls as if it were at least this far away, so that one at the median does not trap it.
_LEAST_DISTANCE_M = 2


def refine(
    demand: Demand, rules: Rules, grid: Spots, candidates: Points, chosen: Ints
) -> tuple[Points, Ints]:
    """Move the chosen stations to the middle of their trips, if that gives better access.

    Parameters
    ----------
    grid
        The cells of the search, on which the medians and the access are worked out.
    candidates, chosen
        The sites of the search, and the rows of those that it chose.

    Returns
    -------
    The new candidates, and the rows of the stations among them, in the order of `chosen`.
    """
    side_m = candidate_cell_m(rules)
    grid = grid._replace(trips=grid.counted)
    stations = candidates.take(chosen)
    medians = _medians(rules, grid, stations)
    # A cell holds one station. So none moves into another's, and of several the first gets it.
    home_cell, median_cell = cell_ids(stations, side_m), cell_ids(medians, side_m)
    movers = np.flatnonzero((median_cell == home_cell) | ~np.isin(median_cell, home_cell))
    cells, first = np.unique(median_cell[movers], return_index=True)
    movers = movers[first]
    cells_with_pickup, pickups = cell_pickups(demand, rules, cells, medians.take(movers))
    movers = movers[np.searchsorted(cells, cells_with_pickup)]
    moved = Points(stations.lat.copy(), stations.lon.copy())
    moved.lat[movers], moved.lon[movers] = pickups
    # Stations that break the spacing go back. That can put them too near another that has moved.
    for _ in range(moved.size):
        too_near = ~rules.clear_of_fixed(moved) | rules.crowded(moved)
        if not too_near.any():
            break
        moved.lat[too_near], moved.lon[too_near] = stations.take(too_near)
    if _closeness(rules, grid, moved) <= _closeness(rules, grid, stations):
        return candidates, chosen
    others = candidates.take(~np.isin(cell_ids(candidates, side_m), cell_ids(moved, side_m)))
    return join_points(moved, others), np.arange(moved.size)


def _closeness(rules: Rules, grid: Spots, new: Points) -> int:
    """The sum of the trips' access with the fixed stations and the new ones, as a whole number."""
    stations = join_points(new, rules.fixed)
    nearest = rules.walking.finder(stations)(grid.points)
    return score_spots(grid, nearest, stations.size, rules.walking.walk_m).closeness


def _medians(rules: Rules, grid: Spots, stations: Points) -> Points:
    """The geometric median of the trips that each station serves, by Weiszfeld's method.

    Each step moves to the mean of the trips, weighted by the inverse of their distance.
    """
    station, walk_m = rules.walking.finder(join_points(stations, rules.fixed))(grid.points)
    served = is_served(walk_m, rules.walking.walk_m) & (station < stations.size)
    station, vectors, trips = (
        station[served],
        grid.points.take(served).vectors(),
        grid.trips[served],
    )
    medians = stations.vectors()
    for _ in range(_MEDIAN_STEPS):
        apart_m = np.linalg.norm(vectors - medians[station], axis=1) * EARTH_RADIUS_M
        pull = trips / np.maximum(apart_m, _LEAST_DISTANCE_M)
        sums = np.column_stack([np.bincount(station, pull * v, stations.size) for v in vectors.T])
        sums = sums + 1e-9 * medians  # A station with no trips stays where it is.
        medians = sums / np.linalg.norm(sums, axis=1, keepdims=True)
    return from_vectors(medians)
