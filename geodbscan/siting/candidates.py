"""Choose real pickups to stand stations on, since a taxi has shown that it can stop there."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from geodbscan._core.arrays import Flags, Floats, Ints, run_starts, sum_by_key, sum_parts
from geodbscan._core.sphere import Points, cell_ids, centroids, join_points, vector_sums
from geodbscan.demand.model import Demand
from geodbscan.demand.spots import Spots
from geodbscan.siting.constraints.rules import Rules

#: About the length of a rank: two candidates any closer are the same site.
CANDIDATE_CELL_M = 40.0
#: A cell with a smaller share of the trips than this gets no candidate, which bounds their number.
_LEAST_SHARE = 2e-6
_STEP = "Choosing candidates"
Grouping = Callable[[Spots], tuple[Spots, Ints]]


class Cells(NamedTuple):
    """Trips summed on a grid. Each cell's spot is at the centroid of its trips."""

    side_m: float
    ids: Ints  # in order
    spots: Spots


def _in_cells(rules: Rules | None, side_m: float, spots: Spots) -> tuple[Spots, Ints]:
    spots = spots.take(_has_any(spots)) if rules is None else _allowed(rules, spots)
    return spots, cell_ids(spots.points, side_m)


def _in_hotspots(rules: Rules, spots: Spots) -> tuple[Spots, Ints]:
    spots = _allowed(rules, spots.take(spots.hotspot >= 0))
    return spots, spots.hotspot


def _allowed(rules: Rules, spots: Spots) -> Spots:
    """The spots where a station may stand, moved onto the street."""
    placed, allowed = rules.place(spots.points)
    return spots._replace(points=placed).take(allowed & _has_any(spots))


def _has_any(spots: Spots) -> Flags:
    return np.asarray((spots.trips > 0) | (spots.counted > 0))


def _cell_sums(grouping: Grouping, spots: Spots) -> tuple[Ints, Ints]:
    spots, ids = grouping(spots)
    cells, counts = sum_by_key(ids, np.column_stack([spots.trips, spots.weights]))
    weights = np.maximum(
        spots.counted, 1
    )  # A cell of trips that do not count still lies somewhere.
    vectors = vector_sums(spots.points, weights, np.searchsorted(cells, ids), len(cells))
    return cells, np.column_stack([counts, vectors])


def grid_demand(demand: Demand, side_m: float, rules: Rules | None = None) -> Cells:
    """With `rules`, only the trips where a station may stand, moved onto the street."""
    grouping = partial(_in_cells, rules, side_m)
    ids, sums = sum_parts(demand.each(partial(_cell_sums, grouping), _STEP))
    return Cells(side_m, ids, Spots(centroids(sums[:, 2:]), sums[:, 0].copy(), sums[:, 1].copy()))


def _closest(group: Ints, gap: Floats, points: Points) -> tuple[Ints, Floats, Points]:
    """In each group, the point with the least gap. Position breaks ties."""
    least = np.full(group.max(initial=-1) + 1, np.inf)
    np.minimum.at(least, group, gap)
    tied = np.flatnonzero(gap == least[group])
    tied = tied[np.lexsort((points.lon[tied], points.lat[tied], group[tied]))]
    tied = tied[run_starts(group[tied])]
    return group[tied], gap[tied], points.take(tied)


def _closest_in_part(
    grouping: Grouping, ids: Ints, targets: Floats, spots: Spots
) -> tuple[Ints, Floats, Points]:
    spots, own = grouping(spots)
    group = np.minimum(np.searchsorted(ids, own), len(ids) - 1)
    known = ids[group] == own
    group, points = group[known], spots.points.take(known)
    return _closest(group, ((points.vectors() - targets[group]) ** 2).sum(axis=1), points)


def _nearest_pickups(
    demand: Demand, grouping: Grouping, ids: Ints, targets: Points
) -> tuple[Ints, Points]:
    """Which of the groups have a pickup, and the one nearest to each group's target."""
    if not len(ids):
        return ids, targets
    search = partial(_closest_in_part, grouping, ids, targets.vectors())
    groups, gaps, points = zip(*demand.each(search, _STEP), strict=True)
    group, _, nearest = _closest(np.concatenate(groups), np.concatenate(gaps), join_points(*points))
    return ids[group], nearest


def hotspot_pickups(
    demand: Demand, rules: Rules, hotspots: Ints, centres: Points
) -> tuple[Ints, Points]:
    """For those of these hotspots that have one, the allowed pickup nearest to the centre."""
    return _nearest_pickups(demand, partial(_in_hotspots, rules), hotspots, centres)


def candidate_cell_m(rules: Rules) -> float:
    return min(CANDIDATE_CELL_M, rules.walking.walk_m / 5)


def cell_pickups(demand: Demand, rules: Rules, cells: Ints, targets: Points) -> tuple[Ints, Points]:
    """For those of these candidate cells that have one, the allowed pickup nearest the target."""
    grouping = partial(_in_cells, rules, candidate_cell_m(rules))
    return _nearest_pickups(demand, grouping, cells, targets)


def pickup_candidates(demand: Demand, rules: Rules) -> Points:
    """In each small cell, the allowed pickup nearest to the centroid of the cell's trips."""
    _, ids, cells = grid_demand(demand, candidate_cell_m(rules), rules)
    busy = cells.counted >= _LEAST_SHARE * cells.counted.sum()
    return cell_pickups(demand, rules, ids[busy], cells.points.take(busy))[1]


def kerb_candidates(rules: Rules, near: Points, limit_m: float) -> Points:
    """Allowed places along the free kerbs within `limit_m` of some points, pickups or none."""
    assert rules.kerbs
    sites, allowed = rules.place(rules.kerbs.around(near, limit_m, CANDIDATE_CELL_M))
    return sites.take(allowed)
