"""Find venues: places that surge again and again, but not at the same time of every week.

A place surges on a day if that day's slots which are far above usual are together beyond chance.
It is a venue if it has several such days with quiet ones between them. A place that opens and stays
busy is far above its old level too, but also on the days between.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from geodbscan._core.arrays import Ints
from geodbscan._core.sphere import chord_within
from geodbscan.demand.surges import (
    DAY_SLOTS,
    TOUCHING_M,
    Calendar,
    Places,
    SlotCounts,
    Surges,
    is_beyond_chance,
)

#: A day is taken to start with its second slot, at 04:00, so that one night is one day.
_FIRST_SLOT = 1
#: A venue has this many spells of surging, with at least so many quiet days between any two.
_LEAST_SPELLS, _QUIET_DAYS = 3, 2
#: A usual day from its first surge to its last has at most this share of a surge's extra records.
_MOST_BETWEEN = 0.25
#: A place with a larger one this near is part of the same venue.
_APART_M = 3 * TOUCHING_M


class _Venue(NamedTuple):
    """The middle `cell` of a place, its `slots` on the days of surges, and their extra records."""

    cell: int
    slots: Ints
    excess: float


def find_venues(counted: SlotCounts) -> Surges:
    """The venues in some counts, each as one numbered surge that takes up all its busy slots."""
    calendar = counted.calendar
    found = [venue for places in counted.busy_places() for venue in _venues(places, calendar)]
    if not found:
        return Surges(0, calendar)
    found.sort(key=lambda venue: (-venue.excess, venue.cell))
    middles = np.array([venue.cell for venue in found])
    vectors = counted.tree.data[middles]
    is_kept = np.ones(len(found), bool)
    for index, near in enumerate(KDTree(vectors).query_ball_point(vectors, chord_within(_APART_M))):
        if is_kept[index]:
            is_kept[[other for other in near if other > index]] = False
    slots = [found[index].slots for index in np.flatnonzero(is_kept)]
    return Surges(len(slots), calendar, *counted.usual_shares(middles[is_kept], slots))


def _venues(places: Places, calendar: Calendar) -> Iterator[_Venue]:
    """Those of some places that surge again and again."""
    day_of_slot = np.maximum(np.arange(places.counts.shape[1]) - _FIRST_SLOT, 0) // DAY_SLOTS
    first_slots = np.flatnonzero(np.diff(day_of_slot, prepend=-1))
    records, usual, slots = (
        np.add.reduceat(values * places.is_high, first_slots, axis=1, dtype=float)
        for values in (places.counts, places.expected, 1)
    )
    surges = is_beyond_chance(records, usual, slots)
    extra = np.add.reduceat(places.counts - places.expected, first_slots, axis=1)
    # A day that the input leaves out, or has only the end of a night of, is not a quiet one.
    covered_slots = np.add.reduceat(calendar.covered.ravel(), first_slots, dtype=int)
    covered_days = np.flatnonzero(2 * covered_slots >= covered_slots.max())
    for place in np.flatnonzero(surges.sum(axis=1) >= _LEAST_SPELLS):
        days = np.flatnonzero(surges[place])
        among_covered = np.searchsorted(covered_days, days)
        if 1 + (np.diff(among_covered) > _QUIET_DAYS).sum() < _LEAST_SPELLS:
            continue
        excess = (records - usual)[place, days]
        between = extra[place, covered_days[among_covered[0] : among_covered[-1] + 1]]
        if np.median(between) <= _MOST_BETWEEN * np.median(excess):
            own_slots = np.flatnonzero(places.is_high[place] & surges[place, day_of_slot])
            yield _Venue(places.middles[place], own_slots, excess.sum())
