"""Find events: bursts far above what is usual for a place and time, which do not come back.

Trips are counted in cells of 100 m and in slots of four hours. A *place* is a cell with those that
touch it. Its usual count in a slot is the median of that slot over the weeks, so a club that fills
every Saturday is usual. Slots far above that, with at most a day between them, make a burst. A
burst is an event if it is beyond chance, short, and not matched on other days, as a stadium's
fixtures are.

Only the trips above the usual level are set aside. If a cell has five times its usual trips during
an event, a fifth of them still count. A hash of each row's place and time settles which.
"""

from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree
from scipy.special import gammainc

from geodbscan._core.arrays import Flags, Floats, Ints, sum_by_key, sum_parts
from geodbscan._core.parts import Parts
from geodbscan._core.sphere import cell_centres, cell_ids, chord_within
from geodbscan._core.workers import slices
from geodbscan.demand.spots import EVENT_TRIPS, Spots
from geodbscan.trips.counts import TripCounts
from geodbscan.trips.rows import Rows, row_noise
from geodbscan.trips.weights import Weights

_CELL_M = 100.0
#: The middles of the cells that touch a cell, corners too, are this near to its own.
_TOUCHING_M = 150.0
_SLOT_HOURS = 4
_DAY_SLOTS = 24 // _SLOT_HOURS
_WEEK_SLOTS = 7 * _DAY_SLOTS
#: A slot is far above the usual with this many times as many records, and at least so many.
_TIMES_USUAL, _LEAST_IN_SLOT = 3, 3
#: An event has this many records more than usual, which is past what one party's taxis come to.
_LEAST_EXCESS = 20
#: Millions of places and slots are tested, so chance must explain a burst less often than this.
_CHANCE = 1e-9
#: A burst of more days than this is a lasting change in demand.
_MOST_DAYS = 21
#: The limit is lower if the input starts or ends with the burst, whose true length is then unknown.
_MOST_DAYS_AT_AN_END = 6
#: A burst's length is that of its slots with this share of its peak, so days of setting up are not
#: counted.
_MAIN_SHARE = 0.25
#: Another day matches a burst if one of its slots has this share of the burst's peak.
_MATCHING_SHARE = 0.5
#: A burst comes back if it has a matching day for every so many weeks of the input.
_WEEKS_PER_RETURN = 4
#: Added to the whole city's counts, so that in a thin sample a few trips do not make a busy day.
_STEADYING_RECORDS = 3
#: Places are tested in batches with this many counts by place and slot, which take about 30 MB.
_BATCH_COUNTS = 1 << 22
#: From its high bits to its low, a key holds a cell's band of latitude, its column, and a slot.
_COLUMN_BITS, _SLOT_BITS = 20, 20
_SLOT_MICROSECONDS = _SLOT_HOURS * 3_600_000_000
_STEP = "Looking for events"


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


class Events(NamedTuple):
    """The events in some trips, and which of the trips are there only because of them.

    Attributes
    ----------
    size
        How many events there are.
    trips
        Their trips above the usual level.
    calendar
        What numbers the slots.
    keys, usual_share
        A sorted key for each cell and slot that an event takes up, and the share of its trips that
        it would have had without the event.
    """

    size: int
    trips: int
    calendar: Calendar
    keys: Ints = np.empty(0, np.int64)
    usual_share: Floats = np.empty(0)

    def are_extra(self, rows: Rows) -> Flags:
        """Which rows are above the usual level. It is the test for the part `EVENT_TRIPS`."""
        slot = self.calendar.slots(rows)
        _, event_slots = _unpacked(self.keys)
        during = np.flatnonzero(np.isin(slot, event_slots, kind="table"))
        points = rows.points.take(during)
        keys = _keys(cell_ids(points, _CELL_M), slot[during])
        index = np.searchsorted(self.keys[:-1], keys)
        is_above_usual = row_noise(points, rows.time[during]) >= self.usual_share[index]
        is_extra = np.zeros(rows.points.size, bool)
        is_extra[during] = (self.keys[index] == keys) & is_above_usual
        return is_extra


class _Burst(NamedTuple):
    """The index of the `cell` in the middle of a place, and its sorted `slots` far above usual."""

    cell: int
    slots: Ints


def find_events(rows: Parts[Rows], counts: TripCounts) -> Events | None:
    """Find the one-off events in some trips.

    Parameters
    ----------
    rows, counts
        The cleaned rows, and their totals.

    Returns
    -------
    Events or None
        None if the rows cover no time of the week twice, since nothing is then known to be usual.
    """
    calendar = Calendar.of(counts.covered.hours)
    if not (calendar.covered.sum(axis=0) > 1).any():
        return None
    keys, records = sum_parts(rows.each(partial(_sums, calendar, counts.weights), _STEP))
    cell, slot = _unpacked(keys)
    cells, row = np.unique(cell, return_inverse=True)
    by_cell = csr_array((records, (row, slot)), (len(cells), calendar.covered.size), np.float32)
    tree = KDTree(cell_centres(cells, _CELL_M).vectors())
    # A place with a burst has a slot in which one cell alone has two records or more.
    middles = np.unique(row[records > 1])
    bursts: list[_Burst] = []
    for batch in slices(len(middles), max(_BATCH_COUNTS // calendar.covered.size, 1)):
        bursts += _one_off_bursts(middles[batch], by_cell, tree, calendar)
    if not bursts:
        return Events(0, 0, calendar)
    event_cell, event_slot, usual_share = _footprints(bursts, by_cell, tree, calendar)
    event_keys = _keys(cells[event_cell], event_slot)
    events = Events(_count_events(bursts, tree), 0, calendar, event_keys, usual_share)
    return events._replace(trips=sum(rows.each(partial(_extra_trips, events), _STEP)))


def at_usual_level(spots: Spots) -> dict[str, Any]:
    """The `counted` column without events' extra trips, of spots with the part `EVENT_TRIPS`."""
    return {"counted": np.minimum(spots.counted, spots.trips - spots.parts[EVENT_TRIPS])}


def _extra_trips(events: Events, rows: Rows) -> int:
    return int(rows.weight[events.are_extra(rows)].sum())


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


def _place_matrix(middles: Ints, tree: Any) -> Any:
    """A sparse table with a row for each of these cells, and a 1 for each cell of its place."""
    pairs = KDTree(tree.data[middles]).sparse_distance_matrix(
        tree, chord_within(_TOUCHING_M), output_type="ndarray"
    )
    ones = np.ones(len(pairs), np.float32)
    return csr_array((ones, (pairs["i"], pairs["j"])), (len(middles), tree.n))


def _one_off_bursts(middles: Ints, by_cell: Any, tree: Any, calendar: Calendar) -> Iterator[_Burst]:
    """The bursts that are events, at the places around the cells `middles`.

    `by_cell` is a sparse table of records by cell and slot, and `tree` a KD-tree of those cells.
    """
    counts = (_place_matrix(middles, tree) @ by_cell).toarray()
    is_busy = counts.sum(axis=1) >= _LEAST_EXCESS
    middles, counts = middles[is_busy], counts[is_busy]
    # Rain or a holiday lifts the whole city, and is no event at any one place. So the usual count
    # is raised by as much as the rest of the city is above its own.
    usual = calendar.usual(counts)
    city = by_cell.sum(axis=0) + _STEADYING_RECORDS
    lift = (city - counts) / (calendar.usual(city) - usual).clip(_STEADYING_RECORDS)
    expected = usual * np.maximum(lift, 1)
    is_high = counts >= np.maximum(_TIMES_USUAL * expected, _LEAST_IN_SLOT)
    days = calendar.covered.size // _DAY_SLOTS
    day_peaks = counts.reshape(len(counts), days, _DAY_SLOTS).max(axis=2)

    # Most places can be ruled out without the slow loop below. Either all their bursts together are
    # too small, or even the highest is matched on more days than an event and its returns can fill.
    has_excess = ((counts - expected) * is_high).sum(axis=1) >= _LEAST_EXCESS
    highest = (counts * is_high).max(axis=1, keepdims=True)
    matching_days = (day_peaks >= _MATCHING_SHARE * highest).sum(axis=1)
    is_rare = matching_days <= _MOST_DAYS + 2 + _least_returns(calendar)
    for place in np.flatnonzero(has_excess & is_rare):
        high = np.flatnonzero(is_high[place])
        after_quiet_day = np.flatnonzero(np.diff(high) > _DAY_SLOTS + 1) + 1
        for slots in np.split(high, after_quiet_day):
            burst = counts[place, slots]
            if not _is_beyond_chance(burst, expected[place, slots]):
                continue
            main_slots = slots[burst >= _MAIN_SHARE * burst.max()]
            is_matching_day = day_peaks[place] >= _MATCHING_SHARE * burst.max()
            if _is_one_off(main_slots, is_matching_day, calendar):
                yield _Burst(middles[place], slots)


def _least_returns(calendar: Calendar) -> int:
    """How many other days must match a burst for it to count as coming back."""
    weeks = int(calendar.covered.sum(axis=0).max())
    return max(weeks // _WEEKS_PER_RETURN, 1)


def _is_beyond_chance(counts: Floats, expected: Floats) -> bool:
    """Whether a burst's slots hold enough more than usual, and more than a Poisson count would.

    A median of 0 may hide a rate of nearly 1, so each slot is allowed a record more.
    """
    total, usual = float(counts.sum()), float(expected.sum())
    return total - usual >= _LEAST_EXCESS and gammainc(total, usual + len(counts)) < _CHANCE


def _is_one_off(slots: Ints, is_matching_day: Flags, calendar: Calendar) -> bool:
    """Whether a burst with these main slots is short, and does not come back."""
    first_day, last_day = slots[[0, -1]] // _DAY_SLOTS
    input_start, input_end = np.flatnonzero(calendar.covered)[[0, -1]] // _DAY_SLOTS
    is_at_an_end = first_day <= input_start + 1 or last_day >= input_end - 1
    most_days = _MOST_DAYS_AT_AN_END if is_at_an_end else _MOST_DAYS
    is_short = slots[-1] - slots[0] < _DAY_SLOTS * most_days
    # The burst's own days, and one on each side, are no return.
    returns = is_matching_day.sum() - is_matching_day[max(first_day - 1, 0) : last_day + 2].sum()
    return bool(is_short and returns < _least_returns(calendar))


def _footprints(
    bursts: list[_Burst], by_cell: Any, tree: Any, calendar: Calendar
) -> tuple[Ints, Ints, Floats]:
    """Each cell and slot of the bursts, in order, and the share of its trips that is usual.

    A cell's usual level is its mean in the same slots of the weeks that had no burst there.
    """
    places = _place_matrix(np.array([burst.cell for burst in bursts]), tree)
    cells = np.unique(places.indices)
    during = np.zeros((len(cells), calendar.covered.size), bool)
    cells_by_burst = np.split(places.indices, places.indptr[1:-1])
    for burst, burst_cells in zip(bursts, cells_by_burst, strict=True):
        during[np.ix_(np.searchsorted(cells, burst_cells), burst.slots)] = True
    counts = by_cell[cells].toarray().astype(float)
    quiet = ~during.reshape(-1, *calendar.covered.shape) & calendar.covered
    means = (counts.reshape(quiet.shape) * quiet).sum(axis=1) / quiet.sum(axis=1).clip(1)
    usual = (np.tile(means, len(calendar.weeks)) * during).sum(axis=1)
    share = usual / (counts * during).sum(axis=1).clip(1)
    row, slot = np.nonzero(during)
    return cells[row], slot, share[row]


def _count_events(bursts: list[_Burst], tree: Any) -> int:
    """How many events the bursts are. Those whose places and times touch are one."""
    middles = KDTree(tree.data[[burst.cell for burst in bursts]])
    a, b = middles.query_pairs(chord_within(3 * _TOUCHING_M), output_type="ndarray").T
    first, last = np.array([burst.slots[[0, -1]] for burst in bursts]).T
    touch = (first[a] <= last[b] + _DAY_SLOTS) & (first[b] <= last[a] + _DAY_SLOTS)
    links = csr_array((np.ones(touch.sum()), (a[touch], b[touch])), (len(bursts), len(bursts)))
    return int(connected_components(links, directed=False)[0])
