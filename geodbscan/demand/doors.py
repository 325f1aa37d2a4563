"""Find the doors of single households: one spot with a trip or two a day, by habit.

Clumps of a few trips are found first. Each is then judged by where its trips lie and by when they
come. A clump with at most three trips a day is a door in either of two cases.

- It is one address, and is not used at all hours. An address's trips lie far closer together than
  GPS leaves the pickups at a kerb, or they are rare and end sharply with little else around.
- Its trips keep to one or two times of day, and it has little else around it or rises sharply
  from what is there.

Doors are found among records, so weights make no difference.
"""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.spatial import KDTree
from scipy.special import betainc

from geodbscan._core.arrays import Flags, Floats, Ints, run_starts, sum_by_key, sum_parts, tally
from geodbscan._core.parts import Parts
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
from geodbscan.demand.habits import measure_habits
from geodbscan.demand.model import Demand
from geodbscan.demand.spots import Spots
from geodbscan.trips.counts import TripCounts
from geodbscan.trips.rows import Rows

#: GPS puts most of one door's pickups this near to it, and nearly all within twice as far.
DOOR_M = 15.0
#: A household takes at most this many taxis from its door, on the days when it takes any.
_MOST_A_DAY = 3
#: Fewer records than this are a few visits, and no habit.
_LEAST_RECORDS = 4
#: The core of a door. Pickups along a kerb have about a quarter of theirs in it, a sharp peak has
#: half, and one address has nearly two thirds or more.
_CORE_M = 5.0
_KERB_SHARE, _SHARP_SHARE, _ADDRESS_SHARE = 0.25, 0.5, 0.65
#: The chance that a kerb passes for a sharp peak.
_SHARP_CHANCE = 0.02
#: Trips end sharply if a door has this share of those within twice its radius, where a kerb has
#: about half. With few records, that happens by chance.
_CONFINED_SHARE, _LEAST_CONFINED_RECORDS = 0.75, 6
#: So do those of a street corner. But a household with no fixed hours seldom takes two taxis in a
#: day, and some of its bookings repeat the very same position.
_SELDOM_A_DAY = 1.35
#: A door with little around it has this share of the records on about one side of a block.
_AROUND_M, _LEAST_SHARE = 75.0, 0.4
#: A neighbour's door has this share of its records within half of `DOOR_M`. A rank has a quarter.
_PEAKED_SHARE = 0.45
#: Trips are summed in cells this wide, which moves none by more than GPS does.
_CELL_M = 4.0
#: Trips with no dates are taken to span this long, which errs towards keeping quiet.
_UNDATED_DAYS = 365
_STEP = "Looking for routines"


class Doors(NamedTuple):
    """Doors that may each be one household's. The privacy rule guards them all."""

    points: Points
    #: The grid cells that belong to a door, in order, and which door has each.
    cells: Ints
    owner: Ints
    #: By door: the trips in its cells.
    trips: Ints = np.empty(0, np.int64)
    #: By door: whether its trips are few even where the input is only a sample of them.
    is_routine: Flags = np.empty(0, bool)
    #: The hash of the one position that counts for each routine. See `with_tokens`.
    tokens: Ints = np.empty(0, np.uint64)

    def at(self, points: Points) -> Ints:
        """The door that each point belongs to, or -1."""
        if not len(self.cells):
            return np.full(points.size, -1)
        cells = cell_ids(points, _CELL_M)
        place = pd.Index(self.cells).get_indexer(cells)
        return np.asarray(np.append(self.owner, -1)[place])

    def are_near(self, points: Points, margin_m: float) -> Flags:
        """Which points lie within the margin of any trip that belongs to a door."""
        if not self.points.size:
            return np.zeros(points.size, bool)
        cells = KDTree(cell_centres(self.cells, _CELL_M).vectors())
        reach = chord_within(_CELL_M + margin_m)
        return np.asarray(np.isfinite(cells.query(points.vectors(), distance_upper_bound=reach)[0]))

    def mark(self, spots: Spots) -> dict[str, Any]:
        """The spots' `door` column."""
        return {"door": self.at(spots.points).astype(np.int32)}

    def count_once(self, spots: Spots) -> dict[str, Any]:
        """The `counted` column of marked spots, with each routine as one record."""
        once = np.flatnonzero(np.append(self.is_routine, False)[spots.door])
        is_token = np.isin(position_hashes(spots.points.take(once)), self.tokens)
        one_record = spots.trips[once] // np.maximum(spots.records[once], 1)
        counted = spots.counted.copy()
        counted[once] = np.minimum(counted[once], one_record * is_token)
        return {"counted": counted}


NO_DOORS = Doors(NO_POINTS, np.empty(0, np.int64), np.empty(0, np.int64))


def find_doors(
    demand: Demand, rows: Parts[Rows], counts: TripCounts, sample_share: float, workers: Workers
) -> Doors:
    """Find the doors in some demand, and in the `rows` that it was merged from.

    `sample_share` is the share of all trips that the rows are. A door with two trips a day in a
    sample of 1% has two hundred, so it is no routine.
    """
    days = len(counts.by_date)
    most_records = _MOST_A_DAY * (days or _UNDATED_DAYS)
    if most_records < _LEAST_RECORDS:
        return NO_DOORS
    ids, sums = sum_parts(demand.each(_cell_sums, _STEP))
    cells = cell_centres(ids, _CELL_M)
    starts, near = _starts(cells, sums[:, 0], most_records / _LEAST_SHARE)
    ids, (records, trips, positions) = ids[near], sums[near].T
    grid = Strips.of(cells.take(near).vectors(), records, 2 * DOOR_M)
    sharp_only = not (days or counts.hours_seen)  # With no times, only an address can be a door.
    starts_at = cells.take(starts).vectors()
    centres, sharpness = _clumps(grid, starts_at, most_records, workers, sharp_only=sharp_only)
    if not len(centres):
        return NO_DOORS
    cell, owner = _owners(grid, centres, np.full(len(centres), DOOR_M))
    clumps = Doors(from_vectors(centres), ids[cell], owner)
    habits = measure_habits(rows, counts.weights, clumps.at, len(centres))
    is_alone = _are_alone(grid, centres, habits.keeps_hours, workers)
    is_seldom = (habits.a_day > 0) & (habits.a_day <= _SELDOM_A_DAY)
    has_repeats = tally(owner, (records - positions)[cell], len(centres)) > 0
    is_confined = is_alone & is_seldom & has_repeats & _end_sharply(grid, centres, workers)
    is_address = ((sharpness >= _ADDRESS_SHARE) | is_confined) & ~habits.is_all_hours
    is_habit = habits.keeps_hours & (is_alone | (sharpness > 0))
    is_door = (is_address | is_habit) & (habits.a_day <= _MOST_A_DAY)
    if not is_door.any():
        return NO_DOORS
    cell, owner = _owners(grid, centres[is_door], np.where(is_alone, 2 * DOOR_M, DOOR_M)[is_door])
    own_records, own_trips = (tally(owner, own[cell], is_door.sum()) for own in (records, trips))
    is_routine = own_records <= _MOST_A_DAY * days * sample_share
    return Doors(clumps.points.take(is_door), ids[cell], owner, own_trips, is_routine)


def with_tokens(demand: Demand, doors: Doors) -> Doors:
    """The doors that this demand is marked with, ready to `count_once`."""
    least = np.min(list(demand.each(partial(_least_hashes, doors.points.size), _STEP)), axis=0)
    return doors._replace(tokens=least[doors.is_routine])


def _cell_sums(spots: Spots) -> tuple[Ints, Ints]:
    """The cells that have trips, and a row of records, trips and distinct positions for each."""
    ids, sums = sum_by_key(
        cell_ids(spots.points, _CELL_M),
        np.column_stack([spots.records, spots.trips, spots.trips > 0]),
    )
    return ids[sums[:, 1] > 0], sums[sums[:, 1] > 0]


def _starts(cells: Points, records: Ints, most_around: float) -> tuple[Ints, Flags]:
    """The cells to look for a door from, and the cells that lie near enough to them to matter.

    A start is the busiest cell of a square too small to hold two doors, in a 50 m square that is
    quiet enough. In a busier one, a household is lost in the crowd.
    """
    block, blocks = pd.factorize(cell_ids(cells, 50.0))
    in_block = tally(block, records, len(blocks))
    quiet = np.flatnonzero(((in_block >= 2) & (in_block <= most_around))[block])
    square = cell_ids(cells.take(quiet), DOOR_M)
    order = np.lexsort((-records[quiet], square))
    first = np.flatnonzero(run_starts(square[order]))
    starts = quiet[order[first]][np.add.reduceat(records[quiet[order]], first) >= 2]
    middles = cell_centres(blocks, 50.0).vectors()
    reach = chord_within(_AROUND_M + 2 * DOOR_M + 71)
    gaps = KDTree(middles[np.unique(block[starts])]).query(middles, distance_upper_bound=reach)[0]
    return starts, np.isfinite(gaps)[block]


def _clumps(
    grid: Strips, starts: Floats, most_records: float, workers: Workers, *, sharp_only: bool
) -> tuple[Floats, Floats]:
    """The middles of the clumps that could be doors, and each one's sharpness.

    That is the share of its records in its core, or 0 if it is no sharp peak.
    """

    def within(centres: Floats, radius_m: float) -> Ints:
        return grid.sums(centres, radius_m, workers)[0]

    def moved(centres: Floats, radius_m: float) -> Floats:
        """Each centre goes to the mean of the records near it, unless those are too few."""
        records, sums = grid.sums(centres, radius_m, workers)
        sums = sums[records >= _LEAST_RECORDS * radius_m / DOOR_M]
        return np.asarray(sums / np.linalg.norm(sums, axis=1, keepdims=True))

    centres = moved(moved(starts, DOOR_M / 2), DOOR_M / 2)
    core, own = within(centres, _CORE_M), within(centres, DOOR_M)
    # The binomial chance of so many in the core. One does not count, since the centre went to it.
    chance = betainc(np.maximum(core - 1, 1e-9), own - core + 1, _KERB_SHARE)
    is_sharp = (core >= _SHARP_SHARE * own) & (chance < _SHARP_CHANCE)
    others = centres[~is_sharp & (own >= _LEAST_RECORDS - 1) & (not sharp_only)]
    for _ in range(4):  # One that is on the flank of a busy place moves on into it.
        others = moved(others, DOOR_M)
    sharpness = np.append(core[is_sharp] / own[is_sharp], np.zeros(len(others)))
    centres = np.vstack([centres[is_sharp], others])
    own = within(centres, DOOR_M)
    order = np.lexsort((-own, -sharpness))
    order = order[((own >= _LEAST_RECORDS) & (own <= most_records))[order]]
    twins = KDTree(centres[order]).query_pairs(chord_within(DOOR_M), output_type="ndarray")
    order = np.delete(order, twins.max(axis=1))
    return centres[order], sharpness[order]


def _end_sharply(grid: Strips, centres: Floats, workers: Workers) -> Flags:
    own, with_ring = (grid.sums(centres, r, workers)[0] for r in (DOOR_M, 2 * DOOR_M))
    return np.asarray((own >= _LEAST_CONFINED_RECORDS) & (own >= _CONFINED_SHARE * with_ring))


def _are_alone(grid: Strips, centres: Floats, keeps_hours: Flags, workers: Workers) -> Flags:
    """Which clumps have little around them but other households, which must not hide them."""
    core, own, around = (grid.sums(centres, r, workers)[0] for r in (DOOR_M / 2, DOOR_M, _AROUND_M))
    as_household = own * (keeps_hours & (core >= _PEAKED_SHARE * own))
    households = Strips.of(centres, as_household, _AROUND_M).sums(centres, _AROUND_M, workers)[0]
    neighbours = (households - as_household) * (as_household > 0)
    return np.asarray(own >= _LEAST_SHARE * (around - neighbours))


def _owners(grid: Strips, doors: Floats, reach_m: Floats) -> tuple[Ints, Ints]:
    """The cells within the reach of a door, in order, and the nearest such door to each."""
    door, cell = grid.pairs(doors, float(reach_m.max()))
    slot = np.empty_like(grid.rows)
    slot[grid.rows] = np.arange(len(slot))
    gap = np.linalg.norm(grid.vectors[slot[cell]] - doors[door], axis=1)
    order = np.lexsort((door, gap, cell))
    order = order[gap[order] <= chord_within(1) * reach_m[door[order]]]
    nearest = order[run_starts(cell[order])]
    return cell[nearest], door[nearest]


def _least_hashes(doors: int, spots: Spots) -> Ints:
    at_door = (spots.door >= 0) & (spots.trips > 0)
    least = np.full(doors, np.iinfo(np.uint64).max, np.uint64)
    np.minimum.at(least, spots.door[at_door], position_hashes(spots.points.take(at_door)))
    return least
