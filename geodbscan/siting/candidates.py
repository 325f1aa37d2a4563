"""Choose real pickups to stand stations on, since a taxi has shown that it can stop there.

Pickups are put into groups, which are small square cells or hotspots. Each group has a target, such
as its centroid, and is stood for by the allowed pickup nearest to that. Every part of the demand
finds its own nearest, and the nearest of those wins, so the way it is cut into parts never matters.
"""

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
#: Gives those spots of a part that belong to a group, and the id of each one's group.
Grouping = Callable[[Spots], tuple[Spots, Ints]]


class Cells(NamedTuple):
    """Trips summed on a grid of squares. Only cells that have trips are listed.

    Attributes
    ----------
    ids
        From `cell_ids`, in rising order.
    spots
        One for each cell, at the centroid of its trips. Its `counted` is the cell's weight in
        siting, with any periods and priorities allowed for.
    """

    side_m: float
    ids: Ints
    spots: Spots


def _in_cells(rules: Rules | None, side_m: float, spots: Spots) -> tuple[Spots, Ints]:
    spots = spots.take(_has_trips(spots)) if rules is None else _allowed(rules, spots)
    return spots, cell_ids(spots.points, side_m)


def _in_hotspots(rules: Rules, spots: Spots) -> tuple[Spots, Ints]:
    spots = _allowed(rules, spots.take(spots.hotspot >= 0))
    return spots, spots.hotspot


def _allowed(rules: Rules, spots: Spots) -> Spots:
    """The spots where a station may stand, moved onto the street."""
    placed, allowed = rules.place(spots.points)
    return spots._replace(points=placed).take(allowed & _has_trips(spots))


def _has_trips(spots: Spots) -> Flags:
    return np.asarray((spots.trips > 0) | (spots.counted > 0))


def _cell_sums(grouping: Grouping, spots: Spots) -> tuple[Ints, Ints]:
    """One part's cells, and a row for each: its trips, its weight and its summed unit vectors."""
    spots, ids = grouping(spots)
    cells, counts = sum_by_key(ids, np.column_stack([spots.trips, spots.weights]))
    # A cell needs a centroid even if none of its trips count.
    weights = np.maximum(spots.counted, 1)
    vectors = vector_sums(spots.points, weights, np.searchsorted(cells, ids), len(cells))
    return cells, np.column_stack([counts, vectors])


def grid_demand(demand: Demand, side_m: float, rules: Rules | None = None) -> Cells:
    """Sum the demand on a grid.

    Parameters
    ----------
    side_m
        The width of a cell.
    rules
        If given, trips are first moved onto the street, and left out where no station may stand.

    Returns
    -------
    The cells that have any trips.
    """
    grouping = partial(_in_cells, rules, side_m)
    ids, sums = sum_parts(demand.each(partial(_cell_sums, grouping), _STEP))
    return Cells(side_m, ids, Spots(centroids(sums[:, 2:]), sums[:, 0].copy(), sums[:, 1].copy()))


def _closest(group: Ints, gap: Floats, points: Points) -> tuple[Ints, Floats, Points]:
    """Each group that occurs, its least gap, and the point that has it. Position breaks ties."""
    least = np.full(group.max(initial=-1) + 1, np.inf)
    np.minimum.at(least, group, gap)
    tied = np.flatnonzero(gap == least[group])
    tied = tied[np.lexsort((points.lon[tied], points.lat[tied], group[tied]))]
    tied = tied[run_starts(group[tied])]
    return group[tied], gap[tied], points.take(tied)


def _closest_in_part(
    grouping: Grouping, ids: Ints, targets: Floats, spots: Spots
) -> tuple[Ints, Floats, Points]:
    """`_closest` to the `targets`, which are unit vectors. Groups are numbered by row in `ids`."""
    spots, spot_ids = grouping(spots)
    group = np.minimum(np.searchsorted(ids, spot_ids), len(ids) - 1)
    is_wanted = ids[group] == spot_ids
    group, points = group[is_wanted], spots.points.take(is_wanted)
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
    """Find the allowed pickup of each hotspot that is nearest to its centre.

    Parameters
    ----------
    hotspots, centres
        The hotspots' numbers from 0, in rising order, and a point for each.

    Returns
    -------
    The numbers of those that have an allowed pickup, and each one's pickup, moved onto the street.
    """
    return _nearest_pickups(demand, partial(_in_hotspots, rules), hotspots, centres)


def candidate_cell_m(rules: Rules) -> float:
    """The width of the cells that get one candidate each. A short walk needs finer ones."""
    return min(CANDIDATE_CELL_M, rules.walking.walk_m / 5)


def cell_pickups(demand: Demand, rules: Rules, cells: Ints, targets: Points) -> tuple[Ints, Points]:
    """Find the allowed pickup in each cell that is nearest to its target.

    Parameters
    ----------
    cells, targets
        The ids of cells of `candidate_cell_m`, in rising order, and a point for each.

    Returns
    -------
    The ids of those that have an allowed pickup, and each one's pickup, moved onto the street.
    """
    grouping = partial(_in_cells, rules, candidate_cell_m(rules))
    return _nearest_pickups(demand, grouping, cells, targets)


def pickup_candidates(demand: Demand, rules: Rules) -> Points:
    """In each small cell, the allowed pickup nearest to the centroid of the cell's trips."""
    _, ids, cells = grid_demand(demand, candidate_cell_m(rules), rules)
    busy = cells.counted >= _LEAST_SHARE * cells.counted.sum()
    return cell_pickups(demand, rules, ids[busy], cells.points.take(busy))[1]


def kerb_candidates(rules: Rules, near: Points, limit_m: float) -> Points:
    """Find allowed places along the free kerbs, whether or not anyone was picked up there.

    Parameters
    ----------
    rules
        They must have kerbs.
    near, limit_m
        Only kerbs within this distance of these points are looked at.

    Returns
    -------
    Places about `CANDIDATE_CELL_M` apart.
    """
    assert rules.kerbs
    sites, allowed = rules.place(rules.kerbs.around(near, limit_m, CANDIDATE_CELL_M))
    return sites.take(allowed)
