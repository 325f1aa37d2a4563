"""Sum demand on a grid, and value each cell from each site."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from geodbscan._core.arrays import Floats, Ints
from geodbscan._core.sphere import Points
from geodbscan.demand.model import Demand, totals
from geodbscan.siting.candidates import Cells, grid_demand
from geodbscan.siting.constraints.rules import Rules
from geodbscan.walking.model import access_of

#: A trip's worth at a station, in the search. It fits in 16 bits, which halves the memory.
TOP_VALUE = 30_000
#: Up to this many positions are searched as they are. More are summed on a grid.
_EXACT_POSITIONS = 60_000
#: Pairs of a candidate and a cell. The search holds each twice, in about 200 MB.
_MOST_PAIRS = 16_000_000


@dataclass(frozen=True)
class Grid:
    cells: Cells
    values: Any  # sparse, sites by cells
    #: By cell: its value from the fixed stations.
    base: Ints


def _values(walk_m: Floats, limit_m: float, goal: str) -> Ints:
    """Where the goal is the served share, a shorter walk only breaks ties."""
    at_stake = TOP_VALUE if goal == "access" else 10
    return np.rint(TOP_VALUE - at_stake + at_stake * access_of(walk_m, limit_m)).astype(np.int16)


def lay_grid(demand: Demand, rules: Rules, sites: Points, goal: str) -> Grid:
    """Sum the demand on the finest grid that fits, and value each cell from each site."""
    walking, limit_m = rules.walking, rules.walking.walk_m
    catchments = walking.catchments(sites, limit_m)
    cells = grid_demand(demand, 0.05 if totals(demand)[1] <= _EXACT_POSITIONS else limit_m / 20)
    while (pairs := catchments.most_pairs(cells.spots.points)) > _MOST_PAIRS:
        if cells.side_m > limit_m / 3:
            break
        wider_m = cells.side_m * max(1.25, (pairs / _MOST_PAIRS) ** 0.6)
        cells = grid_demand(demand, min(max(wider_m, limit_m / 20), limit_m / 2))
    points = cells.spots.points
    counts = np.zeros(sites.size, np.int64)
    cell: list[Ints] = [np.empty(0, np.int32)]
    value: list[Ints] = [np.empty(0, np.int16)]
    for reach in catchments.reach(points):
        counts[reach.sites] = np.diff(reach.first)
        cell.append(reach.point)
        value.append(_values(reach.walk_m, limit_m, goal))
    first = np.append(0, np.cumsum(counts)).astype(np.int32)
    values = csr_array(
        (np.concatenate(value), np.concatenate(cell), first), (sites.size, points.size)
    )
    base = np.zeros(points.size, np.int16)
    for reach in walking.catchments(rules.fixed, limit_m).reach(points):
        np.maximum.at(base, reach.point, _values(reach.walk_m, limit_m, goal))
    return Grid(cells, values, base)
