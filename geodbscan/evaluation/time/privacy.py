"""The privacy rule, which every count by time passes through before a page shows it.

A count is withheld where one household's habit could be read from it, and is otherwise the true
count. It could be read if one door has a fifth of the count, or if the count is of hardly anyone
else. The rule goes by records, so weights make no difference.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd

from geodbscan._core.arrays import Flags, Ints, largest_by_group, sum_by_key, tally
from geodbscan.demand.habits import judge_habits
from geodbscan.evaluation.time.timeline import Timeline

#: A count must hold this many records besides those of its busiest door. The same number from one
#: door is enough to be a habit.
LEAST_RECORDS = 3
#: A door with a smaller share of a count is lost among the others.
_HABIT_SHARE = 0.2
#: A place with fewer records than this could be one household that was not found as a door.
LEAST_PLACE_RECORDS = 30


class TimeCounts(NamedTuple):
    """Counts of trips by time, with what the rule needs to know of each. All have one shape.

    Attributes
    ----------
    trips, records
        The true counts.
    door_records
        The records of the one door that has the most in the count.
    """

    trips: Ints
    records: Ints
    door_records: Ints

    @property
    def shows_habit(self) -> Flags:
        """Which counts owe so much to one door that its habit could be read from them."""
        is_habit = self.door_records >= LEAST_RECORDS
        return np.asarray(is_habit & (self.door_records >= _HABIT_SHARE * self.records))

    @property
    def may_show(self) -> Flags:
        """Which counts pass the rule."""
        return np.asarray((self.records - self.door_records >= LEAST_RECORDS) & ~self.shows_habit)

    @property
    def shown(self) -> Ints:
        """The trips, with 0 for each count that is withheld."""
        return np.asarray(self.trips * self.may_show)


def time_counts(
    timeline: Timeline, group_of: Callable[[pd.DataFrame], pd.Series | Ints], *shape: int
) -> TimeCounts:
    """Sum a timeline into groups, such as stations' hours, ready for the privacy rule.

    Parameters
    ----------
    timeline
        The trips by place and time.
    group_of
        Is called with each of the timeline's two tables. It gives each row's index in the
        flattened counts, or a negative number for a row that is in none.
    *shape
        The shape of the counts.

    Returns
    -------
    TimeCounts
    """
    counts, at_doors = timeline
    # Groups are numbered from 1 here. Group 0 gathers the rows that are in none, and is dropped.
    groups = int(np.prod(shape)) + 1
    group, door_group = (np.asarray(group_of(table), np.int64).clip(-1) + 1 for table in timeline)
    trips = tally(group, counts["trips"].to_numpy(), groups)
    records = tally(group, counts["records"].to_numpy(), groups)
    group_and_door = door_group << 32 | at_doors["door"].to_numpy()
    keys, by_door = sum_by_key(group_and_door, at_doors["records"].to_numpy())
    door_records = largest_by_group(keys >> 32, by_door, groups)
    return TimeCounts(*(sums[1:].reshape(shape) for sums in (trips, records, door_records)))


def could_be_one_household(timeline: Timeline, places: int) -> Flags:
    """Which of so many places could be one household that was not found as a door.

    Such a place has few records, or else a trip or two a day at the same times. GPS may scatter
    those too widely for a door.
    """
    table = timeline.counts
    by_hour = tally(place_hour(table) + 1, table["records"].to_numpy(), places * 24 + 1)[1:]
    by_day = table.groupby(["place", "date"], as_index=False)["records"].sum()
    habits = judge_habits(by_hour.reshape(places, 24), *by_day[["place", "records"]].to_numpy().T)
    is_thin = tally(table["place"], table["records"], places) < LEAST_PLACE_RECORDS
    return np.asarray(is_thin | (habits.keeps_hours & (habits.records_per_day > 0)))


def place_hour(table: pd.DataFrame) -> Ints:
    """A `group_of` for counts of shape (places, 24). A row with no hour is in no group."""
    return np.where(table["hour"] >= 0, table["place"] * 24 + table["hour"], -1)
