"""Move chosen stations the last few metres.

Thinning keeps one pickup in each cell, which can miss the middle of a tight crowd. So each station
is offered the pickup nearest to the median of its trips, and that becomes its cell's candidate.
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


def refine(
    demand: Demand, rules: Rules, grid: Spots, candidates: Points, chosen: Ints
) -> tuple[Points, Ints]:
    """The candidates and the chosen ones, changed only if that gives better access."""
    side_m, grid = candidate_cell_m(rules), grid._replace(trips=grid.counted)
    stations = candidates.take(chosen)
    targets = _medians(rules, grid, stations)
    own, wanted = cell_ids(stations, side_m), cell_ids(targets, side_m)
    free = np.flatnonzero((wanted == own) | ~np.isin(wanted, own))
    cells, first = np.unique(wanted[free], return_index=True)
    found, pickups = cell_pickups(demand, rules, cells, targets.take(free[first]))
    movers = free[first][np.searchsorted(cells, found)]
    moved = Points(stations.lat.copy(), stations.lon.copy())
    moved.lat[movers], moved.lon[movers] = pickups
    # Stations that would break the spacing go back. Those that never moved cannot break it.
    for _ in range(moved.size):
        too_near = ~rules.clear_of_fixed(moved)
        if not (back := too_near | rules.crowded(moved)).any():
            break
        moved.lat[back], moved.lon[back] = stations.take(back)
    if _closeness(rules, grid, moved) <= _closeness(rules, grid, stations):
        return candidates, chosen
    others = candidates.take(~np.isin(cell_ids(candidates, side_m), cell_ids(moved, side_m)))
    return join_points(moved, others), np.arange(moved.size)


def _closeness(rules: Rules, grid: Spots, new: Points) -> int:
    stations, walking = join_points(new, rules.fixed), rules.walking
    nearest = walking.finder(stations)(grid.points)
    return score_spots(grid, nearest, stations.size, walking.walk_m).closeness


def _medians(rules: Rules, grid: Spots, stations: Points) -> Points:
    """The point with the least total distance to each station's trips, by Weiszfeld's steps."""
    find = rules.walking.finder(join_points(stations, rules.fixed))
    station, walk_m = find(grid.points)
    own = is_served(walk_m, rules.walking.walk_m) & (station < stations.size)
    station, vectors, trips = station[own], grid.points.take(own).vectors(), grid.trips[own]
    medians = stations.vectors()
    for _ in range(25):
        apart_m = np.linalg.norm(vectors - medians[station], axis=1) * EARTH_RADIUS_M
        pull = trips / np.maximum(apart_m, 2)
        sums = np.column_stack([np.bincount(station, pull * v, stations.size) for v in vectors.T])
        sums = sums + 1e-9 * medians  # for a station with no trips
        medians = sums / np.linalg.norm(sums, axis=1, keepdims=True)
    return from_vectors(medians)
