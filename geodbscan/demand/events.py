"""Find events: bursts far above what is usual for a place and time, which do not come back.

Trips are counted in cells of 100 m and in slots of four hours. A *place* is a cell with those that
touch it. Its usual count in a slot is the median of that slot over the weeks, so a club that fills
every Saturday is usual. Slots far above that, with at most a day between them, make a burst. A
burst is an event if it is beyond chance, short, and not matched on other days, as a stadium's
fixtures are.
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
#: A longer burst is a change in demand. So is one of a week that the input starts or ends with.
_MOST_DAYS, _MOST_DAYS_AT_AN_END = 21, 6
#: A burst comes back if a slot has half its peak on another day, once in every so many weeks.
_WEEKS_A_RETURN = 4
#: Added to the rest of the city's counts, so that a few trips do not make a busy day.
_STEADYING_RECORDS = 3
#: Counts that are held at once, in about 30 MB.
_MOST_COUNTS = 1 << 22
#: A key holds a cell's band and its column, and then a slot, in so many bits each.
_COLUMN_BITS, _SLOT_BITS = 20, 20
_STEP = "Looking for events"


class Calendar(NamedTuple):
    """The weeks that the input covers, in slots that are numbered from 0 with no gap."""

    #: Counted from 1 January 1970, and in order.
    weeks: Ints
    #: By week and slot: whether trips were being recorded.
    covered: Flags

    @classmethod
    def of(cls, hours: Ints) -> "Calendar":
        """From the covered hours of the epoch."""
        week, slot = np.divmod(hours // _SLOT_HOURS, _WEEK_SLOTS)
        weeks, row = np.unique(week, return_inverse=True)
        covered = np.zeros((len(weeks), _WEEK_SLOTS), bool)
        covered[row, slot] = True
        return cls(weeks, covered)

    def slots(self, rows: Rows) -> Ints:
        """Each row's slot, or -1 if it is rejected or has no time within the weeks."""
        since_epoch = rows.time.view(np.int64) // (_SLOT_HOURS * 3_600_000_000)
        week = since_epoch // _WEEK_SLOTS
        row = np.searchsorted(self.weeks[:-1], week)
        is_known = (self.weeks[row] == week) & rows.kept
        return np.where(is_known, since_epoch + (row - week) * _WEEK_SLOTS, -1)

    def usual(self, counts: Floats) -> Floats:
        """From rows of counts by slot, the median of each slot of the week, repeated for each week.

        Of two middle values it is the lower, so that a burst in one of two weeks is not usual.
        """
        by_week = np.where(self.covered, counts.reshape(-1, *self.covered.shape), np.inf)
        middle = np.maximum(self.covered.sum(axis=0) - 1, 0) // 2
        medians = np.sort(by_week, axis=1)[:, middle, np.arange(_WEEK_SLOTS)]
        return np.tile(np.where(np.isfinite(medians), medians, 0), len(self.weeks))


class Events(NamedTuple):
    """The events in some trips, and which of the trips are there only because of them."""

    #: How many there are.
    size: int
    #: Those above the usual level.
    trips: int
    calendar: Calendar
    #: Each cell and slot that an event takes up, in order.
    keys: Ints = np.empty(0, np.int64)
    #: By key: the share of its trips that it would usually have had.
    usual_share: Floats = np.empty(0)

    def are_extra(self, rows: Rows) -> Flags:
        """Which rows are above the usual level. They are drawn by their place and time alone."""
        slot, extra = self.calendar.slots(rows), np.zeros(rows.points.size, bool)
        during = np.flatnonzero(np.isin(slot, _unpacked(self.keys)[1], kind="table"))
        points = rows.points.take(during)
        keys = _keys(cell_ids(points, _CELL_M), slot[during])
        place = np.searchsorted(self.keys[:-1], keys)
        is_above = row_noise(points, rows.time[during]) >= self.usual_share[place]
        extra[during] = (self.keys[place] == keys) & is_above
        return extra


class _Burst(NamedTuple):
    #: The row of the cell in the middle of its place.
    cell: int
    #: Those that are far above the usual, in order.
    slots: Ints


def find_events(rows: Parts[Rows], counts: TripCounts) -> Events | None:
    """Find the events in cleaned rows.

    Returns None if the rows cover no time of the week twice, since nothing is then known to be
    usual.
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
    bursts = [
        burst
        for some in slices(len(middles), max(_MOST_COUNTS // calendar.covered.size, 1))
        for burst in _one_off_bursts(middles[some], by_cell, tree, calendar)
    ]
    if not bursts:
        return Events(0, 0, calendar)
    taken, slot, usual_share = _footprints(bursts, by_cell, tree, calendar)
    events = Events(_count_apart(bursts, tree), 0, calendar, _keys(cells[taken], slot), usual_share)
    return events._replace(trips=sum(rows.each(partial(_extra_trips, events), _STEP)))


def at_usual_level(spots: Spots) -> dict[str, Any]:
    """The `counted` column without the trips that events bring, of spots that have that part."""
    return {"counted": np.minimum(spots.counted, spots.trips - spots.parts[EVENT_TRIPS])}


def _extra_trips(events: Events, rows: Rows) -> int:
    return int(rows.weight[events.are_extra(rows)].sum())


def _keys(cells: Ints, slots: Ints) -> Ints:
    return ((cells >> 32 << _COLUMN_BITS) + (cells & 0xFFFFFFFF) << _SLOT_BITS) + slots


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


def _places(middles: Ints, tree: Any) -> Any:
    """A sparse table with a row for each of these cells, and a 1 for each cell of its place."""
    pairs = KDTree(tree.data[middles]).sparse_distance_matrix(
        tree, chord_within(_TOUCHING_M), output_type="ndarray"
    )
    ones = np.ones(len(pairs), np.float32)
    return csr_array((ones, (pairs["i"], pairs["j"])), (len(middles), tree.n))


def _one_off_bursts(middles: Ints, by_cell: Any, tree: Any, calendar: Calendar) -> Iterator[_Burst]:
    """The bursts that are events, at the places around these cells."""
    counts = (_places(middles, tree) @ by_cell).toarray()
    busy = counts.sum(axis=1) >= _LEAST_EXCESS
    middles, counts = middles[busy], counts[busy]
    # Rain or a holiday lifts the whole city, and is no event at any one place.
    usual, city = calendar.usual(counts), by_cell.sum(axis=0) + _STEADYING_RECORDS
    lift = (city - counts) / (calendar.usual(city) - usual).clip(_STEADYING_RECORDS)
    expected = usual * np.maximum(lift, 1)
    is_high = counts >= np.maximum(_TIMES_USUAL * expected, _LEAST_IN_SLOT)
    peaks = counts.reshape(len(counts), calendar.covered.size // _DAY_SLOTS, _DAY_SLOTS).max(axis=2)
    # Most places are settled at once: even their highest burst is matched on too many days.
    most_matched = _MOST_DAYS + 2 + _least_returns(calendar)
    highest = (counts * is_high).max(axis=1, keepdims=True)
    is_open = ((counts - expected) * is_high).sum(axis=1) >= _LEAST_EXCESS
    for place in np.flatnonzero(is_open & ((2 * peaks >= highest).sum(axis=1) <= most_matched)):
        high = np.flatnonzero(is_high[place])
        for slots in np.split(high, np.flatnonzero(np.diff(high) > _DAY_SLOTS + 1) + 1):
            own = counts[place, slots]
            if _is_beyond_chance(own, expected[place, slots]) and _is_one_off(
                slots[4 * own >= own.max()], 2 * peaks[place] >= own.max(), calendar
            ):
                yield _Burst(middles[place], slots)


def _least_returns(calendar: Calendar) -> int:
    return max(int(calendar.covered.sum(axis=0).max()) // _WEEKS_A_RETURN, 1)


def _is_beyond_chance(counts: Floats, expected: Floats) -> bool:
    """Whether a burst's slots hold enough more than usual, and more than a Poisson count would.

    A median of 0 may hide a rate of nearly 1, so each slot is allowed a record more.
    """
    total, usual = float(counts.sum()), float(expected.sum())
    return total - usual >= _LEAST_EXCESS and gammainc(total, usual + len(counts)) < _CHANCE


def _is_one_off(slots: Ints, matched: Flags, calendar: Calendar) -> bool:
    """Whether a burst is short and does not come back.

    `slots` are those with a quarter of its peak, which leaves out the days of setting up. The
    `matched` days are all on which the place has a slot with half of it.
    """
    first, last = slots[[0, -1]] // _DAY_SLOTS
    start, end = np.flatnonzero(calendar.covered)[[0, -1]] // _DAY_SLOTS
    is_at_an_end = first <= start + 1 or last >= end - 1
    is_short = slots[-1] - slots[0] < _DAY_SLOTS * (
        _MOST_DAYS_AT_AN_END if is_at_an_end else _MOST_DAYS
    )
    returns = matched.sum() - matched[max(first - 1, 0) : last + 2].sum()
    return bool(is_short and returns < _least_returns(calendar))


def _footprints(
    bursts: list[_Burst], by_cell: Any, tree: Any, calendar: Calendar
) -> tuple[Ints, Ints, Floats]:
    """Each cell and slot of the bursts, in order, and the share of its trips that is usual.

    A cell's usual level is its mean in the same slots of the weeks that had no burst there.
    """
    places = _places(np.array([burst.cell for burst in bursts]), tree)
    cells = np.unique(places.indices)
    during = np.zeros((len(cells), calendar.covered.size), bool)
    for burst, own in zip(bursts, np.split(places.indices, places.indptr[1:-1]), strict=True):
        during[np.ix_(np.searchsorted(cells, own), burst.slots)] = True
    counts = by_cell[cells].toarray().astype(float)
    quiet = ~during.reshape(-1, *calendar.covered.shape) & calendar.covered
    means = (counts.reshape(quiet.shape) * quiet).sum(axis=1) / quiet.sum(axis=1).clip(1)
    usual = (np.tile(means, len(calendar.weeks)) * during).sum(axis=1)
    share = usual / (counts * during).sum(axis=1).clip(1)
    row, slot = np.nonzero(during)
    return cells[row], slot, share[row]


def _count_apart(bursts: list[_Burst], tree: Any) -> int:
    """How many events the bursts are. Those whose places and times touch are one."""
    middles = KDTree(tree.data[[burst.cell for burst in bursts]])
    a, b = middles.query_pairs(chord_within(3 * _TOUCHING_M), output_type="ndarray").T
    first, last = np.array([burst.slots[[0, -1]] for burst in bursts]).T
    touch = (first[a] <= last[b] + _DAY_SLOTS) & (first[b] <= last[a] + _DAY_SLOTS)
    links = csr_array((np.ones(touch.sum()), (a[touch], b[touch])), (len(bursts), len(bursts)))
    return int(connected_components(links, directed=False)[0])
