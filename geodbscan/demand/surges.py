"""Count trips by place and time, and find where they surge far above what is usual.

Trips are counted in cells of 100 m and in slots of four hours. A *place* is a cell with those that
touch it. Its usual count in a slot is the median of that slot over the weeks, so a club that fills
every Saturday is usual. Events and venues are both made of the slots that lie far above that.
"""

from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.spatial import KDTree
from scipy.special import gammainc

from geodbscan._core.arrays import Flags, Floats, Ints, sum_by_key, sum_parts
from geodbscan._core.parts import Parts
from geodbscan._core.sphere import cell_centres, cell_ids, chord_within
from geodbscan._core.workers import slices
from geodbscan.trips.counts import TripCounts
from geodbscan.trips.rows import Rows, row_noise
from geodbscan.trips.weights import Weights

_CELL_M = 100.0
#: The middles of the cells that touch a cell, corners too, are this near to its own.
TOUCHING_M = 150.0
_SLOT_HOURS = 4
DAY_SLOTS = 24 // _SLOT_HOURS
_WEEK_SLOTS = 7 * DAY_SLOTS
#: A slot is far above the usual with this many times as many records, and at least so many.
_TIMES_USUAL, _LEAST_IN_SLOT = 3, 3
#: A surge has this many records more than usual, which is past what one party's taxis come to.
LEAST_EXCESS = 20
#: Millions of places and slots are tested, so chance must explain a surge less often than this.
_CHANCE = 1e-9
#: Added to the whole city's counts, so that in a thin sample a few trips do not make a busy day.
_STEADYING_RECORDS = 3
#: Places are tested in batches with this many counts by place and slot, which take about 30 MB.
_BATCH_COUNTS = 1 << 22
#: From its high bits to its low, a key holds a cell's band of latitude, its column, and a slot.
_COLUMN_BITS, _SLOT_BITS = 20, 20
_SLOT_MICROSECONDS = _SLOT_HOURS * 3_600_000_000
STEP = "Looking for events"


class Calendar(NamedTuple):
    """The weeks that the input covers, in slots that are numbered from 0 with no gap."""

    #: Counted from 1 January 1970, and in order.
    weeks: Ints
    #: By week and slot: whether trips were being recorded.
    covered: Flags

    @classmethod
    def of(cls, hours: Ints) -> "Calendar":
        """The calendar of these covered hours, which are counted from 1 January 1970."""
        week, slot = np.divmod(hours // _SLOT_HOURS, _WEEK_SLOTS)
        weeks, row = np.unique(week, return_inverse=True)
        covered = np.zeros((len(weeks), _WEEK_SLOTS), bool)
        covered[row, slot] = True
        return cls(weeks, covered)

    def slots(self, rows: Rows) -> Ints:
        """Each row's slot, or -1 if it is rejected or has no time within the weeks."""
        since_epoch = rows.time.view(np.int64) // _SLOT_MICROSECONDS
        week = since_epoch // _WEEK_SLOTS
        row = np.searchsorted(self.weeks[:-1], week)  # Later weeks land on the last row.
        is_known = (self.weeks[row] == week) & rows.kept
        return np.where(is_known, since_epoch + (row - week) * _WEEK_SLOTS, -1)

    def usual(self, counts: Floats) -> Floats:
        """From rows of counts by slot, the median of each slot of the week, repeated for each week.

        Of two middle values it is the lower, so that a burst in one of two weeks is not usual.
        """
        # Slots that are not covered become infinite, which sorts them after all the real counts.
        by_week = np.where(self.covered, counts.reshape(-1, *self.covered.shape), np.inf)
        middle = np.maximum(self.covered.sum(axis=0) - 1, 0) // 2
        medians = np.sort(by_week, axis=1)[:, middle, np.arange(_WEEK_SLOTS)]
        return np.tile(np.where(np.isfinite(medians), medians, 0), len(self.weeks))


class Places(NamedTuple):
    """Some places, with a row for each and a column for each slot of the calendar.

    Attributes
    ----------
    middles
        The index of the cell in the middle of each.
    counts, expected
        Its records, and those that are usual for it on a day when the city is as busy.
    is_high
        Where the first are far above the second.
    """

    middles: Ints
    counts: Floats
    expected: Floats
    is_high: Flags


class SlotCounts(NamedTuple):
    """The records by cell and slot.

    Attributes
    ----------
    calendar, cells
        What numbers the slots, and the ids of the cells that have any record, in order.
    by_cell, tree
        A sparse table of records by cell and slot, and a KD-tree of the cells.
    """

    calendar: Calendar
    cells: Ints
    by_cell: Any
    tree: Any

    def cells_of_places(self, middles: Ints) -> Any:
        """A sparse table with a row for each of these cells, and a 1 for each cell of its place."""
        pairs = KDTree(self.tree.data[middles]).sparse_distance_matrix(
            self.tree, chord_within(TOUCHING_M), output_type="ndarray"
        )
        ones = np.ones(len(pairs), np.float32)
        return csr_array((ones, (pairs["i"], pairs["j"])), (len(middles), self.tree.n))

    def busy_places(self) -> Iterator[Places]:
        """All the places that have enough records for a surge, a batch at a time."""
        # Such a place has a slot in which one cell alone has two records or more.
        middles = np.flatnonzero(self.by_cell.max(axis=1).toarray().ravel() > 1)
        city = self.by_cell.sum(axis=0) + _STEADYING_RECORDS
        for batch in slices(len(middles), max(_BATCH_COUNTS // self.calendar.covered.size, 1)):
            counts = (self.cells_of_places(middles[batch]) @ self.by_cell).toarray()
            is_busy = counts.sum(axis=1) >= LEAST_EXCESS
            counts = counts[is_busy]
            # Rain or a holiday lifts the whole city, and is no event at any one place. So the usual
            # count is raised by as much as the rest of the city is above its own.
            usual = self.calendar.usual(counts)
            lift = (city - counts) / (self.calendar.usual(city) - usual).clip(_STEADYING_RECORDS)
            expected = usual * np.maximum(lift, 1)
            is_high = counts >= np.maximum(_TIMES_USUAL * expected, _LEAST_IN_SLOT)
            yield Places(middles[batch][is_busy], counts, expected, is_high)

    def usual_shares(self, middles: Ints, slots: list[Ints]) -> tuple[Ints, Floats, Ints]:
        """Find the cells and slots that some surges take up, and how much of each is usual.

        A cell's usual level is its mean in the same slots of the weeks that had no surge there.

        Parameters
        ----------
        middles, slots
            For each surge: the middle of its place, and its slots.

        Returns
        -------
        keys, usual_share, surge
            For each such cell and slot, in order: its key, the share of its trips that it would
            have had anyway, and the index of a surge that takes it up.
        """
        places, covered = self.cells_of_places(middles), self.calendar.covered
        cells = np.unique(places.indices)
        surge = np.full((len(cells), covered.size), -1, np.int32)
        for index, own_cells in enumerate(np.split(places.indices, places.indptr[1:-1])):
            surge[np.ix_(np.searchsorted(cells, own_cells), slots[index])] = index
        during = surge >= 0
        counts = self.by_cell[cells].toarray().astype(float)
        quiet = ~during.reshape(-1, *covered.shape) & covered
        means = (counts.reshape(quiet.shape) * quiet).sum(axis=1) / quiet.sum(axis=1).clip(1)
        usual = (np.tile(means, len(self.calendar.weeks)) * during).sum(axis=1)
        share = usual / (counts * during).sum(axis=1).clip(1)
        row, slot = np.nonzero(during)
        return _keys(self.cells[cells[row]], slot), share[row], surge[row, slot]


class Surges(NamedTuple):
    """Some numbered surges, such as events, and the rows that they take up.

    Attributes
    ----------
    size, calendar
        How many there are, and what numbers the slots.
    keys, usual_share, surge
        As from `SlotCounts.usual_shares`.
    """

    size: int
    calendar: Calendar
    keys: Ints = np.empty(0, np.int64)
    usual_share: Floats = np.empty(0)
    surge: Ints = np.empty(0, np.int64)

    def find(self, rows: Rows) -> tuple[Ints, Ints]:
        """The rows that lie in any of the cells and slots, and the index of each one's key."""
        slot = self.calendar.slots(rows)
        during = np.flatnonzero(np.isin(slot, _unpacked(self.keys)[1], kind="table"))
        keys = _keys(cell_ids(rows.points.take(during), _CELL_M), slot[during])
        index = np.searchsorted(self.keys[:-1], keys)
        is_found = self.keys[index] == keys
        return during[is_found], index[is_found]

    def are_extra(self, rows: Rows) -> Flags:
        """Which rows are above the usual level.

        If a cell has five times its usual trips in a surge, four fifths of them are. A hash of each
        row's place and time settles which.
        """
        found, index = self.find(rows)
        is_extra = np.zeros(rows.points.size, bool)
        noise = row_noise(rows.points.take(found), rows.time[found])
        is_extra[found] = noise >= self.usual_share[index]
        return is_extra


def count_by_slot(rows: Parts[Rows], counts: TripCounts) -> SlotCounts | None:
    """Count some cleaned rows, given their totals.

    Returns None if they cover no time of the week twice, since nothing is then known to be usual.
    """
    calendar = Calendar.of(counts.covered.hours)
    if not (calendar.covered.sum(axis=0) > 1).any():
        return None
    keys, records = sum_parts(rows.each(partial(_sums, calendar, counts.weights), STEP))
    cell, slot = _unpacked(keys)
    cells, row = np.unique(cell, return_inverse=True)
    by_cell = csr_array((records, (row, slot)), (len(cells), calendar.covered.size), np.float32)
    return SlotCounts(calendar, cells, by_cell, KDTree(cell_centres(cells, _CELL_M).vectors()))


def is_beyond_chance(records: Any, usual: Any, slots: Any) -> Any:
    """Whether so many slots hold enough records more than usual, and more than chance would give.

    Chance is a Poisson count. A median of 0 may hide a rate of nearly 1, so each slot is allowed a
    record more.
    """
    return (records - usual >= LEAST_EXCESS) & (gammainc(records, usual + slots) < _CHANCE)


def _keys(cells: Ints, slots: Ints) -> Ints:
    """One sortable number for each pair of a cell, as `cell_ids` numbers it, and a slot."""
    band, column = np.divmod(cells, 1 << 32)
    return np.asarray((((band << _COLUMN_BITS) + column) << _SLOT_BITS) + slots)


def _unpacked(keys: Ints) -> tuple[Ints, Ints]:
    """The cells and the slots that `_keys` was given."""
    cells, slots = np.divmod(keys, 1 << _SLOT_BITS)
    band, column = np.divmod(cells, 1 << _COLUMN_BITS)
    return (band << 32) + column, slots


def _sums(calendar: Calendar, weights: Weights, rows: Rows) -> tuple[Ints, Ints]:
    """One part's records, by cell and slot."""
    slot = calendar.slots(rows)
    known = np.flatnonzero((slot >= 0) & (rows.weight > 0))
    keys = _keys(cell_ids(rows.points.take(known), _CELL_M), slot[known])
    return sum_by_key(keys, weights.records_of(rows.weight[known], rows.hour[known]))
