"""Find events: bursts far above what is usual for a place and time, which do not come back.

`surges` finds the slots that are far above usual. Those of one place, with at most a day between
them, make a burst. A burst is an event if it is beyond chance, short, and not matched on other
days, as a stadium's fixtures are. Only the trips above the usual level are set aside.
"""

from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from geodbscan._core.arrays import Flags, Ints
from geodbscan._core.parts import Parts
from geodbscan._core.sphere import chord_within
from geodbscan.demand.spots import EVENT_TRIPS, Spots
from geodbscan.demand.surges import (
    DAY_SLOTS,
    LEAST_EXCESS,
    STEP,
    TOUCHING_M,
    Calendar,
    Places,
    Surges,
    count_by_slot,
    is_beyond_chance,
)
from geodbscan.trips.counts import TripCounts
from geodbscan.trips.rows import Rows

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


class Events(NamedTuple):
    """The events in some trips, and their trips above the usual level.

    `surges.are_extra` is the test for the part `EVENT_TRIPS`.
    """

    surges: Surges
    trips: int

    @property
    def size(self) -> int:
        return self.surges.size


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
    counted = count_by_slot(rows, counts)
    if counted is None:
        return None
    calendar = counted.calendar
    bursts = [
        burst for places in counted.busy_places() for burst in _one_off_bursts(places, calendar)
    ]
    if not bursts:
        return Events(Surges(0, calendar), 0)
    middles = np.array([burst.cell for burst in bursts])
    keys, usual_share, burst = counted.usual_shares(middles, [burst.slots for burst in bursts])
    size, event = _join_bursts(bursts, counted.tree)
    surges = Surges(size, calendar, keys, usual_share, event[burst])
    return Events(surges, sum(rows.each(partial(_extra_trips, surges), STEP)))


def at_usual_level(spots: Spots) -> dict[str, Any]:
    """The `counted` column without events' extra trips, of spots with the part `EVENT_TRIPS`."""
    return {"counted": np.minimum(spots.counted, spots.trips - spots.parts[EVENT_TRIPS])}


def _extra_trips(surges: Surges, rows: Rows) -> int:
    return int(rows.weight[surges.are_extra(rows)].sum())


def _one_off_bursts(places: Places, calendar: Calendar) -> Iterator[_Burst]:
    """The bursts at these places that are events."""
    middles, counts, expected, is_high = places
    days = calendar.covered.size // DAY_SLOTS
    day_peaks = counts.reshape(len(counts), days, DAY_SLOTS).max(axis=2)

    # Most places can be ruled out without the slow loop below. Either all their bursts together are
    # too small, or even the highest is matched on more days than an event and its returns can fill.
    has_excess = ((counts - expected) * is_high).sum(axis=1) >= LEAST_EXCESS
    highest = (counts * is_high).max(axis=1, keepdims=True)
    matching_days = (day_peaks >= _MATCHING_SHARE * highest).sum(axis=1)
    is_rare = matching_days <= _MOST_DAYS + 2 + _least_returns(calendar)
    for place in np.flatnonzero(has_excess & is_rare):
        high = np.flatnonzero(is_high[place])
        after_quiet_day = np.flatnonzero(np.diff(high) > DAY_SLOTS + 1) + 1
        for slots in np.split(high, after_quiet_day):
            burst = counts[place, slots]
            usual = float(expected[place, slots].sum())
            if not is_beyond_chance(float(burst.sum()), usual, len(slots)):
                continue
            main_slots = slots[burst >= _MAIN_SHARE * burst.max()]
            is_matching_day = day_peaks[place] >= _MATCHING_SHARE * burst.max()
            if _is_one_off(main_slots, is_matching_day, calendar):
                yield _Burst(middles[place], slots)


def _least_returns(calendar: Calendar) -> int:
    """How many other days must match a burst for it to count as coming back."""
    weeks = int(calendar.covered.sum(axis=0).max())
    return max(weeks // _WEEKS_PER_RETURN, 1)


def _is_one_off(slots: Ints, is_matching_day: Flags, calendar: Calendar) -> bool:
    """Whether a burst with these main slots is short, and does not come back."""
    first_day, last_day = slots[[0, -1]] // DAY_SLOTS
    input_start, input_end = np.flatnonzero(calendar.covered)[[0, -1]] // DAY_SLOTS
    is_at_an_end = first_day <= input_start + 1 or last_day >= input_end - 1
    most_days = _MOST_DAYS_AT_AN_END if is_at_an_end else _MOST_DAYS
    is_short = slots[-1] - slots[0] < DAY_SLOTS * most_days
    # The burst's own days, and one on each side, are no return.
    returns = is_matching_day.sum() - is_matching_day[max(first_day - 1, 0) : last_day + 2].sum()
    return bool(is_short and returns < _least_returns(calendar))


def _join_bursts(bursts: list[_Burst], tree: Any) -> tuple[int, Ints]:
    """The number of events, and each burst's. Bursts whose places and times touch are one."""
    middles = KDTree(tree.data[[burst.cell for burst in bursts]])
    a, b = middles.query_pairs(chord_within(3 * TOUCHING_M), output_type="ndarray").T
    first, last = np.array([burst.slots[[0, -1]] for burst in bursts]).T
    touch = (first[a] <= last[b] + DAY_SLOTS) & (first[b] <= last[a] + DAY_SLOTS)
    links = csr_array((np.ones(touch.sum()), (a[touch], b[touch])), (len(bursts), len(bursts)))
    size, event = connected_components(links, directed=False)
    return int(size), event
