"""Find single doors with a few trips a day and little else around, which are likely one person's.

A *routine* is such a door by a strict test, and those are the ones that are reported. Every door
that passes a looser test is kept off the pages and counts as one trip in placing stations. With
the strict test alone, the stations would go to the doors that just miss it.
"""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from geodbscan._core.arrays import Flags, Floats, Ints, run_starts, sum_by_key, sum_parts, tally
from geodbscan._core.sphere import (
    NO_POINTS,
    Points,
    cell_centres,
    cell_ids,
    chord_within,
    from_vectors,
    position_hashes,
)
from geodbscan._core.strips import Strips
from geodbscan._core.workers import Workers
from geodbscan.demand.model import Demand
from geodbscan.demand.spots import Spots

#: GPS puts most of one door's pickups this near to it, and nearly all within twice as far.
DOOR_M = 15.0
#: The surroundings that a door is set against: about one side of a block.
AROUND_M = 75.0
#: Trips are summed in cells this wide, which moves none by more than GPS does.
_CELL_M = 4.0
_STEP = "Looking for routines"


class DoorTest(NamedTuple):
    least_trips: int  # within DOOR_M
    least_share: float  # of those within AROUND_M
    most_a_day: float

    def passed_by(self, trips: Ints, around: Ints, days: float) -> Flags:
        enough = (trips >= self.least_trips) & (trips >= self.least_share * around)
        return np.asarray(enough & (trips <= self.most_a_day * days))


#: A habit, and not a few visits; most of the trips near it; at most out and back each day.
ROUTINE = DoorTest(8, 0.5, 2)
PRIVATE = DoorTest(4, 0.4, 3)
#: Trips with no dates are taken to span this long, which errs towards keeping quiet.
_UNDATED_DAYS = 365


class Doors(NamedTuple):
    """Every door that passes the `PRIVATE` test."""

    points: Points
    #: Whether it has few enough trips a day, in the whole city, to count as one trip.
    counts_once: Flags
    #: The grid cells that belong to a door, in order, and which door has each.
    cells: Ints
    owner: Ints
    routines: int = 0
    routine_trips: int = 0
    #: The trips at the busiest door.
    most_trips: int = 0
    #: The hash of one position at each door that counts once. That one counts for it.
    #: See `with_tokens`.
    tokens: Ints = np.empty(0, np.uint64)

    def at(self, points: Points) -> Ints:
        """The door that each point belongs to, or -1."""
        if not len(self.cells):
            return np.full(points.size, -1)
        cells = cell_ids(points, _CELL_M)
        first = np.flatnonzero(run_starts(cells))  # Neighbours in memory often share a cell.
        place = np.minimum(np.searchsorted(self.cells, cells[first]), len(self.cells) - 1)
        doors = np.where(self.cells[place] == cells[first], self.owner[place], -1)
        return np.repeat(doors, np.diff(first, append=len(cells)))

    def are_near(self, points: Points, margin_m: float) -> Flags:
        """Which points lie within the margin of any trip that belongs to a door."""
        if not self.points.size:
            return np.zeros(points.size, bool)
        reach = chord_within(2 * DOOR_M + _CELL_M + margin_m)
        gaps = KDTree(self.points.vectors()).query(points.vectors(), distance_upper_bound=reach)[0]
        return np.asarray(np.isfinite(gaps))

    def mark(self, spots: Spots) -> dict[str, Any]:
        """The spots' `private` column."""
        return {"private": self.at(spots.points) >= 0}

    def count_once(self, spots: Spots) -> dict[str, Any]:
        """The spots' `counted` column, with each routine as one trip."""
        once = np.append(self.counts_once, False)[self.at(spots.points)]
        counted = spots.counted.copy()
        counted[once] = np.isin(position_hashes(spots.points.take(once)), self.tokens)
        return {"counted": np.minimum(counted, spots.counted)}


NO_DOORS = Doors(NO_POINTS, np.empty(0, bool), np.empty(0, np.int64), np.empty(0, np.int64))


def find_doors(
    demand: Demand, days: int, routine_days: float, heaviest: int, workers: Workers
) -> Doors:
    """The doors in demand that spans so many `days`, or 0 if it has no dates.

    `routine_days` is how many days' worth of all the trips it holds: fewer, if it is a sample.
    `heaviest` is the most trips that one recorded trip stands for.
    """
    days = (days or _UNDATED_DAYS) * heaviest
    routine, private = (
        test._replace(least_trips=test.least_trips * heaviest) for test in (ROUTINE, PRIVATE)
    )
    if private.most_a_day * days < private.least_trips:
        return NO_DOORS
    ids, trips = sum_parts(demand.each(_cell_sums, _STEP))
    cells = cell_centres(ids, _CELL_M)
    starts, near = _starts(cells, trips, PRIVATE.most_a_day * days / PRIVATE.least_share)
    vectors, ids, trips = cells.take(near).vectors(), ids[near], trips[near]
    grid, centres = Strips.of(vectors, trips, 2 * DOOR_M), cells.take(starts).vectors()
    for _ in range(2):  # Each step moves a centre to the middle of the trips at its door.
        centres, own = _middles(grid, centres, workers)
        centres = centres[own >= private.least_trips]
    own, around = (grid.sums(centres, r, workers)[0] for r in (DOOR_M, 2 * DOOR_M))
    centres = centres[private.passed_by(own, around, days)]
    for _ in range(3):  # One that is still on the flank of a busy place moves on into it.
        centres = _middles(grid, centres, workers)[0]
    own, around = (grid.sums(centres, r, workers)[0] for r in (DOOR_M, AROUND_M))
    found = _distinct(centres, own, private.passed_by(own, around, days))
    if not len(found):
        return NO_DOORS
    cell, owner = _owners(grid, centres[found])
    is_routine = routine.passed_by(own[found], around[found], routine_days)
    counts_once = own[found] <= ROUTINE.most_a_day * routine_days
    return Doors(
        from_vectors(centres[found]),
        counts_once,
        ids[cell],
        owner,
        int(is_routine.sum()),
        int(trips[cell] @ is_routine[owner]),
        int(tally(owner, trips[cell], len(found)).max()),
    )


def with_tokens(demand: Demand, doors: Doors) -> Doors:
    """The doors of this demand, ready to `count_once`."""
    least = np.min(list(demand.each(partial(_least_hashes, doors), _STEP)), axis=0)
    return doors._replace(tokens=least[doors.counts_once])


def _cell_sums(spots: Spots) -> tuple[Ints, Ints]:
    ids, trips = sum_by_key(cell_ids(spots.points, _CELL_M), spots.trips)
    return ids[trips > 0], trips[trips > 0]


def _starts(cells: Points, trips: Ints, most_around: float) -> tuple[Ints, Flags]:
    """The cells to look for a door from, and the cells that lie near enough to them to matter.

    A start is the busiest cell of its 25 m square, in a 50 m square that is quiet enough: all of
    that square lies within `AROUND_M` of it.
    """
    block, blocks = pd.factorize(cell_ids(cells, 50.0))
    in_block = tally(block, trips, len(blocks))
    quiet = np.flatnonzero(((in_block >= 2) & (in_block <= most_around))[block])
    square = cell_ids(cells.take(quiet), 25.0)
    order = np.lexsort((-trips[quiet], square))
    first = np.flatnonzero(run_starts(square[order]))
    starts = quiet[order[first]][np.add.reduceat(trips[quiet[order]], first) >= 2]
    middles = cell_centres(blocks, 50.0).vectors()
    reach = chord_within(AROUND_M + 2 * DOOR_M + 71)
    gaps = KDTree(middles[np.unique(block[starts])]).query(middles, distance_upper_bound=reach)[0]
    return starts, np.isfinite(gaps)[block]


def _middles(grid: Strips, centres: Floats, workers: Workers) -> tuple[Floats, Ints]:
    """The mean position of the trips within `DOOR_M` of each centre, and their number."""
    trips, sums = grid.sums(centres, DOOR_M, workers)
    return sums / np.linalg.norm(sums, axis=1, keepdims=True), trips


def _owners(grid: Strips, doors: Floats) -> tuple[Ints, Ints]:
    """The cells that belong to a door, and the first door of each."""
    door, cell = grid.pairs(doors, 2 * DOOR_M)
    cell, door = np.divmod(np.sort(cell << 32 | door), 1 << 32)
    first = run_starts(cell)
    return cell[first], door[first]


def _distinct(centres: Floats, trips: Ints, passed: Flags) -> Ints:
    """Those that passed, with only the busiest of any that found the same door."""
    order = np.flatnonzero(passed)[np.argsort(-trips[passed], kind="stable")]
    twins = KDTree(centres[order]).query_pairs(chord_within(DOOR_M), output_type="ndarray")
    return np.delete(order, twins.max(axis=1))


def _least_hashes(doors: Doors, spots: Spots) -> Ints:
    door = np.where(spots.trips > 0, doors.at(spots.points), -1)
    least = np.full(doors.points.size, np.iinfo(np.uint64).max, np.uint64)
    np.minimum.at(least, door[door >= 0], position_hashes(spots.points.take(door >= 0)))
    return least
