"""Sum demand on a grid, and value each cell from each site: the w, v and base of the search."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from geodbscan._core.arrays import Floats, Ints
from geodbscan.demand.model import Demand, totals
from geodbscan.siting.candidates import Cells, grid_demand
from geodbscan.siting.constraints.rules import Rules
from geodbscan.walking.model import Catchments, access_of

#: A trip's worth at a station, in the search. It fits in 16 bits, which halves the memory.
TOP_VALUE = 30_000
#: Up to this many positions are searched as they are. More are summed on a grid.
_EXACT_POSITIONS = 60_000
#: The cell that keeps positions as they are: far narrower than a GPS fix is good to.
_EXACT_CELL_M = 0.05
#: The narrowest and the widest cell of a grid, in cells to a walk. One that is wider than the last
#: of these is not widened again, however many pairs it has.
_FINEST, _COARSEST, _COARSE_ENOUGH = 20, 2, 3
#: Pairs of a candidate and a cell. The search holds each twice, in about 200 MB.
_MOST_PAIRS = 16_000_000
#: Where the goal is the served share, a walk takes at most this much off TOP_VALUE, so that a
#: shorter one only breaks ties.
_TIE_BREAK_VALUE = 10


@dataclass(frozen=True)
class Grid:
    """The demand as the search sees it. Values are int16, from 0 to TOP_VALUE.

    Attributes
    ----------
    values
        Sites by cells: what a site is worth to each trip of a cell that is within a walk.
    base
        By cell: its value from the fixed stations, or 0 if none is within a walk.
    """

    cells: Cells
    values: csr_array
    base: Ints


def _values(walk_m: Floats, limit_m: float, goal: str) -> Ints:
    """What each walk within the limit is worth."""
    at_stake = TOP_VALUE if goal == "access" else _TIE_BREAK_VALUE
    return np.rint(TOP_VALUE - at_stake + at_stake * access_of(walk_m, limit_m)).astype(np.int16)


def _finest_cells(demand: Demand, catchments: Catchments, limit_m: float) -> Cells:
    """The demand on the finest grid whose pairs of a site and a cell fit in memory."""
    _, positions = totals(demand)
    finest_m = limit_m / _FINEST
    cells = grid_demand(demand, _EXACT_CELL_M if positions <= _EXACT_POSITIONS else finest_m)
    while (pairs := catchments.most_pairs(cells.spots.points)) > _MOST_PAIRS:
        if cells.side_m > limit_m / _COARSE_ENOUGH:
            break
        # Trips lie along streets, so the pairs fall more slowly than the square of the width.
        wider_m = cells.side_m * max(1.25, (pairs / _MOST_PAIRS) ** 0.6)
        cells = grid_demand(demand, min(max(wider_m, finest_m), limit_m / _COARSEST))
    return cells


def lay_grid(demand: Demand, rules: Rules, catchments: Catchments, sites: int, goal: str) -> Grid:
    """Sum the demand on the finest grid that fits, and value each cell from each site.

    Parameters
    ----------
    rules
        They say how walks are measured, and which stations are fixed.
    catchments, sites
        The sites' catchments to the limit of the walk, and their number.
    goal
        "access" or "served".

    Returns
    -------
    The grid, with a row of values for each site.
    """
    walking, limit_m = rules.walking, rules.walking.walk_m
    cells = _finest_cells(demand, catchments, limit_m)
    points = cells.spots.points
    counts = np.zeros(sites, np.int64)
    cell: list[Ints] = [np.empty(0, np.int32)]
    value: list[Ints] = [np.empty(0, np.int16)]
    for reach in catchments.reach(points):
        counts[reach.sites] = np.diff(reach.first)
        cell.append(reach.point)
        value.append(_values(reach.walk_m, limit_m, goal))
    first = np.append(0, np.cumsum(counts)).astype(np.int32)
    values = csr_array((np.concatenate(value), np.concatenate(cell), first), (sites, points.size))
    base = np.zeros(points.size, np.int16)
    for reach in walking.catchments(rules.fixed, limit_m).reach(points):
        np.maximum.at(base, reach.point, _values(reach.walk_m, limit_m, goal))
    return Grid(cells, values, base)
