"""Find the doors of single households: one spot with a trip or two a day, by habit.

Records are summed in cells of 4 m. Each small peak in a quiet block is then moved to the mean of
the records near it (mean shift). It is a *clump* if it has at least 4 records within 15 m, and at
most three for each day of the input. A clump is judged by where its records lie:

- It is *sharp* if half of them are within 5 m, and a kerb would seldom give that by chance.
- It is *alone* if it has 40% of the records within 75 m, not counting other households'.
- It is *confined* if few more records lie between 15 m and 30 m.

`habits` judges it by when they come. A clump with at most three records a day is a door in either
of two cases.

1. It is one address, and is not used at all hours. An address is very sharp, or else it is alone
   and confined, is seldom used twice in a day, and repeats an exact position.
2. It keeps to one or two times of day, and is sharp or alone.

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
#: The radius of a door's core.
_CORE_M = 5.0
#: Of the records within `DOOR_M`, the share in the core: along a kerb, at a sharp peak, and at one
#: address.
_KERB_SHARE, _SHARP_SHARE, _ADDRESS_SHARE = 0.25, 0.5, 0.65
#: The chance that a kerb passes for a sharp peak.
_SHARP_CHANCE = 0.02
#: A clump is confined if it has this share of the records within twice its radius, where a kerb has
#: about half. It needs this many records, since with fewer that happens by chance.
_CONFINED_SHARE, _LEAST_CONFINED_RECORDS = 0.75, 6
#: A street corner is confined too. What sets a household apart is that it seldom takes two taxis in
#: a day, so that it has at most this many on the days when it has any.
_SELDOM_A_DAY = 1.35
#: A clump is alone if it has this share of the records within about one side of a block.
_AROUND_M, _ALONE_SHARE = 75.0, 0.4
#: A neighbouring clump is taken for another household if it keeps its hours and has this share of
#: its records within half of `DOOR_M`. A rank has about a quarter.
_PEAKED_SHARE = 0.45
#: The side and the diagonal of the blocks by which busy places are left out of the search.
_BLOCK_M, _BLOCK_DIAGONAL_M = 50.0, 71
#: A clump that is not sharp is shifted this many more times. If it lies on the flank of a busy
#: place, that carries it into the place, where it has too many records to be a door.
_FURTHER_SHIFTS = 4
#: Trips are summed in cells this wide, which moves none by more than GPS does.
_CELL_M = 4.0
#: Trips with no dates are taken to span this long, which errs towards keeping quiet.
_UNDATED_DAYS = 365
_STEP = "Looking for routines"


class Doors(NamedTuple):
    """Doors that may each be one household's. The privacy rule guards them all.

    Attributes
    ----------
    points
        The middle of each door.
    cells, door_of_cell
        The sorted ids of the 4 m cells that belong to any door, and the door that each belongs to.
    trips
        By door, the trips in its cells.
    is_routine
        By door, whether its trips are few enough for one household even after allowing for the
        input being a sample. Only these doors are discounted in siting.
    tokens
        For each routine, the hash of the one position that still counts.
        `with_counted_positions` fills it in.
    """

    points: Points
    cells: Ints
    door_of_cell: Ints
    trips: Ints = np.empty(0, np.int64)
    is_routine: Flags = np.empty(0, bool)
    tokens: Ints = np.empty(0, np.uint64)

    def at(self, points: Points) -> Ints:
        """The door that each point belongs to, or -1."""
        if not len(self.cells):
            return np.full(points.size, -1)
        cell = pd.Index(self.cells).get_indexer(cell_ids(points, _CELL_M))
        return np.where(cell >= 0, self.door_of_cell[cell], -1)

    def are_near(self, points: Points, margin_m: float) -> Flags:
        """Which points lie within the margin of any trip that belongs to a door."""
        if not self.points.size:
            return np.zeros(points.size, bool)
        cells = KDTree(cell_centres(self.cells, _CELL_M).vectors())
        reach = chord_within(_CELL_M + margin_m)
        gaps, _ = cells.query(points.vectors(), distance_upper_bound=reach)
        return np.asarray(np.isfinite(gaps))

    def mark(self, spots: Spots) -> dict[str, Any]:
        """The spots' `door` column, for `Demand.extended`."""
        return {"door": self.at(spots.points).astype(np.int32)}

    def count_once(self, spots: Spots) -> dict[str, Any]:
        """The `counted` column with each routine as one record, for `Demand.extended`.

        The spots must have their `door` column, and these doors must come from
        `with_counted_positions`.
        """
        # The added False is what door -1, for none, looks up.
        rows = np.flatnonzero(np.append(self.is_routine, False)[spots.door])
        is_token = np.isin(position_hashes(spots.points.take(rows)), self.tokens)
        trips_per_record = spots.trips[rows] // np.maximum(spots.records[rows], 1)
        counted = spots.counted.copy()
        counted[rows] = np.where(is_token, np.minimum(counted[rows], trips_per_record), 0)
        return {"counted": counted}


NO_DOORS = Doors(NO_POINTS, np.empty(0, np.int64), np.empty(0, np.int64))


def find_doors(
    demand: Demand, rows: Parts[Rows], counts: TripCounts, sample_share: float, workers: Workers
) -> Doors:
    """Find the places that may each be one household's door.

    Parameters
    ----------
    demand, rows, counts
        The same trips as spots, as the rows that those were merged from, and as totals.
    sample_share
        The share of all trips that the input holds, from 0 to 1. A door with two trips a day in a
        sample of 1% really has two hundred, so it is no routine.
    workers
        The threads that share the search.

    Returns
    -------
    Doors
        With no `tokens` yet. With no dates, none of them is a routine.
    """
    days = len(counts.by_date)
    most_records = _MOST_A_DAY * (days or _UNDATED_DAYS)
    if most_records < _LEAST_RECORDS:
        return NO_DOORS
    ids, sums = sum_parts(demand.each(_cell_sums, _STEP))
    cells = cell_centres(ids, _CELL_M)
    starts, is_near_start = _starts(cells, sums[:, 0], most_records / _ALONE_SHARE)
    start_vectors = cells.take(starts).vectors()
    ids = ids[is_near_start]
    records, trips, positions = sums[is_near_start].T
    cell_vectors = cells.take(is_near_start).vectors()
    grid = Strips.of(cell_vectors, records, 2 * DOOR_M)
    sharp_only = not (days or counts.hours_seen)  # With no times, only an address can be a door.
    centres, sharpness = _clumps(grid, start_vectors, most_records, workers, sharp_only=sharp_only)
    if not len(centres):
        return NO_DOORS

    cell, clump = _cells_in_reach(grid, cell_vectors, centres, np.full(len(centres), DOOR_M))
    clumps = Doors(from_vectors(centres), ids[cell], clump)
    habits = measure_habits(rows, counts.weights, clumps.at, len(centres))
    is_alone = _are_alone(grid, centres, habits.keeps_hours, workers)
    is_seldom = (habits.records_per_day > 0) & (habits.records_per_day <= _SELDOM_A_DAY)
    # Bookings from one address repeat the very same position, which pickups at a corner do not.
    has_repeats = tally(clump, (records - positions)[cell], len(centres)) > 0
    is_lone_address = is_alone & is_seldom & has_repeats & _are_confined(grid, centres, workers)
    is_address = ((sharpness >= _ADDRESS_SHARE) | is_lone_address) & ~habits.is_all_hours
    is_habit = habits.keeps_hours & (is_alone | (sharpness > 0))
    is_door = (is_address | is_habit) & (habits.records_per_day <= _MOST_A_DAY)
    if not is_door.any():
        return NO_DOORS

    # A door that is alone also takes the pickups that GPS has put farther off.
    reach_m = np.where(is_alone, 2 * DOOR_M, DOOR_M)
    cell, door = _cells_in_reach(grid, cell_vectors, centres[is_door], reach_m[is_door])
    door_trips = tally(door, trips[cell], is_door.sum())
    is_routine = tally(door, records[cell], is_door.sum()) <= _MOST_A_DAY * days * sample_share
    return Doors(clumps.points.take(is_door), ids[cell], door, door_trips, is_routine)


def with_counted_positions(demand: Demand, doors: Doors) -> Doors:
    """Choose the one position of each routine that will still count: that with the least hash.

    A routine's spots may lie in several parts, which must all agree on the choice.

    Parameters
    ----------
    demand, doors
        Demand that has the `door` column of these doors.

    Returns
    -------
    Doors
        The same doors, ready for `Doors.count_once`.
    """
    by_part = demand.each(partial(_least_hashes, doors.points.size), _STEP)
    return doors._replace(tokens=np.min(list(by_part), axis=0)[doors.is_routine])


def _cell_sums(spots: Spots) -> tuple[Ints, Ints]:
    """The cells that have trips, and a row of records, trips and distinct positions for each."""
    counts = np.column_stack([spots.records, spots.trips, spots.trips > 0])
    ids, sums = sum_by_key(cell_ids(spots.points, _CELL_M), counts)
    has_trips = sums[:, 1] > 0
    return ids[has_trips], sums[has_trips]


def _starts(cells: Points, records: Ints, most_in_block: float) -> tuple[Ints, Flags]:
    """The cells to look for a door from, and which cells lie near enough to those to matter.

    Only quiet blocks are searched, since in a busy one a household is lost in the crowd. They are
    cut into squares too small to hold two doors. The busiest cell of each square is a start, if the
    square has two records or more.
    """
    block, block_ids = pd.factorize(cell_ids(cells, _BLOCK_M))
    block_records = tally(block, records, len(block_ids))
    is_quiet = (block_records >= 2) & (block_records <= most_in_block)
    quiet = np.flatnonzero(is_quiet[block])
    square = cell_ids(cells.take(quiet), DOOR_M)
    order = np.lexsort((-records[quiet], square))
    first = np.flatnonzero(run_starts(square[order]))
    square_records = np.add.reduceat(records[quiet[order]], first)
    starts = quiet[order[first]][square_records >= 2]

    middles = cell_centres(block_ids, _BLOCK_M).vectors()
    reach = chord_within(_AROUND_M + 2 * DOOR_M + _BLOCK_DIAGONAL_M)
    gaps, _ = KDTree(middles[np.unique(block[starts])]).query(middles, distance_upper_bound=reach)
    return starts, np.isfinite(gaps)[block]


def _clumps(
    grid: Strips, starts: Floats, most_records: float, workers: Workers, *, sharp_only: bool
) -> tuple[Floats, Floats]:
    """The middles of the clumps that could be doors, as unit vectors, and each one's sharpness.

    That is the share of its records in its core, or 0 if it is not sharp.
    """

    def shifted(centres: Floats, radius_m: float) -> Floats:
        """Move each centre to the mean of the records near it. Drop it if those are too few."""
        records, sums = grid.sums(centres, radius_m, workers)
        sums = sums[records >= _LEAST_RECORDS * radius_m / DOOR_M]
        return np.asarray(sums / np.linalg.norm(sums, axis=1, keepdims=True))

    centres = shifted(shifted(starts, DOOR_M / 2), DOOR_M / 2)
    in_core, _ = grid.sums(centres, _CORE_M, workers)
    in_door, _ = grid.sums(centres, DOOR_M, workers)
    # The binomial chance that a kerb has so many in the core. One of them does not count, since the
    # centre was moved to it.
    chance = betainc(np.maximum(in_core - 1, 1e-9), in_door - in_core + 1, _KERB_SHARE)
    is_sharp = (in_core >= _SHARP_SHARE * in_door) & (chance < _SHARP_CHANCE)
    blunt = centres[:0] if sharp_only else centres[~is_sharp & (in_door >= _LEAST_RECORDS - 1)]
    for _ in range(_FURTHER_SHIFTS):
        blunt = shifted(blunt, DOOR_M)
    sharpness = np.append(in_core[is_sharp] / in_door[is_sharp], np.zeros(len(blunt)))
    centres = np.vstack([centres[is_sharp], blunt])

    # Several starts may end at one door. The sharpest of them stays, or else the busiest.
    in_door, _ = grid.sums(centres, DOOR_M, workers)
    is_door_sized = (in_door >= _LEAST_RECORDS) & (in_door <= most_records)
    order = np.lexsort((-in_door, -sharpness))
    order = order[is_door_sized[order]]
    twins = KDTree(centres[order]).query_pairs(chord_within(DOOR_M), output_type="ndarray")
    order = np.delete(order, twins.max(axis=1))
    return centres[order], sharpness[order]


def _are_confined(grid: Strips, centres: Floats, workers: Workers) -> Flags:
    """Which clumps have few records in the ring just outside them."""
    in_door, _ = grid.sums(centres, DOOR_M, workers)
    with_ring, _ = grid.sums(centres, 2 * DOOR_M, workers)
    return (in_door >= _LEAST_CONFINED_RECORDS) & (in_door >= _CONFINED_SHARE * with_ring)


def _are_alone(grid: Strips, centres: Floats, keeps_hours: Flags, workers: Workers) -> Flags:
    """Which clumps have few records around them.

    For a clump that looks like a household, the records of others like it are left out. Otherwise
    the households of one street would hide each other.
    """
    in_middle, _ = grid.sums(centres, DOOR_M / 2, workers)
    in_door, _ = grid.sums(centres, DOOR_M, workers)
    around, _ = grid.sums(centres, _AROUND_M, workers)
    is_household = keeps_hours & (in_middle >= _PEAKED_SHARE * in_door)
    households = Strips.of(centres, np.where(is_household, in_door, 0), _AROUND_M)
    in_households, _ = households.sums(centres, _AROUND_M, workers)
    in_neighbours = np.where(is_household, in_households - in_door, 0)
    return np.asarray(in_door >= _ALONE_SHARE * (around - in_neighbours))


def _cells_in_reach(
    grid: Strips, cells: Floats, doors: Floats, reach_m: Floats
) -> tuple[Ints, Ints]:
    """The cells within the reach of any door, in order, and the nearest such door to each.

    `cells` are the unit vectors that the grid was made from.
    """
    door, cell = grid.pairs(doors, float(reach_m.max()))
    gap = np.linalg.norm(cells[cell] - doors[door], axis=1)
    in_reach = gap <= chord_within(1) * reach_m[door]
    order = np.lexsort((door, gap, cell))
    order = order[in_reach[order]]
    nearest = order[run_starts(cell[order])]
    return cell[nearest], door[nearest]


def _least_hashes(doors: int, spots: Spots) -> Ints:
    """For each of so many doors, the least hash of its positions in this part."""
    at_door = (spots.door >= 0) & (spots.trips > 0)
    least = np.full(doors, np.iinfo(np.uint64).max, np.uint64)
    np.minimum.at(least, spots.door[at_door], position_hashes(spots.points.take(at_door)))
    return least
