"""The privacy rule, which every count by time passes through before a page shows it.

A count is withheld where one household's habit could be read from it, and is otherwise the true
count. It could be read if one door has a fifth of the count, or if the count is of hardly anyone
else. The rule goes by records, so weights make no difference.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd

from geodbscan._core.arrays import Flags, Ints, most, sum_by_key, tally
from geodbscan.evaluation.time.timeline import Timeline

#: A count must hold this many records besides those of its busiest door. As many make a habit.
LEAST_RECORDS = 3
#: A door with a smaller share of a count is lost among the others.
_HABIT_SHARE = 0.2
#: A place with fewer records than this could be one household that was not found as a door.
LEAST_PLACE_RECORDS = 30


class TimeCounts(NamedTuple):
    """Counts of trips by time, with what the rule needs to know of each. All have one shape."""

    trips: Ints
    records: Ints
    #: The records of the one door that has the most in the count.
    door_records: Ints

    @property
    def shows_habit(self) -> Flags:
        is_habit = self.door_records >= LEAST_RECORDS
        return np.asarray(is_habit & (self.door_records >= _HABIT_SHARE * self.records))

    @property
    def may_show(self) -> Flags:
        return np.asarray((self.records - self.door_records >= LEAST_RECORDS) & ~self.shows_habit)

    @property
    def shown(self) -> Ints:
        """The trips, with 0 for each count that is withheld."""
        return np.asarray(self.trips * self.may_show)


def time_counts(
    timeline: Timeline, group_of: Callable[[pd.DataFrame], pd.Series | Ints], *shape: int
) -> TimeCounts:
    """Sum a timeline into counts of this shape.

    `group_of` takes either of its tables. It gives each row's place in the flattened counts, or a
    negative number for a row that is in none.
    """
    size = int(np.prod(shape))
    group, door_group = (np.asarray(group_of(table), np.int64).clip(-1) + 1 for table in timeline)
    trips, records = (
        tally(group, timeline.counts[name].to_numpy(), size + 1) for name in ("trips", "records")
    )
    doors = timeline.at_doors
    keys, by_door = sum_by_key(
        door_group << 32 | doors["door"].to_numpy(), doors["records"].to_numpy()
    )
    door_records = most(keys >> 32, by_door, size + 1)
    return TimeCounts(*(own[1:].reshape(shape) for own in (trips, records, door_records)))


def place_hour(table: pd.DataFrame) -> Ints:
    """The groups of a count by place and hour of the day."""
    return np.where(table["hour"] >= 0, table["place"] * 24 + table["hour"], -1)
