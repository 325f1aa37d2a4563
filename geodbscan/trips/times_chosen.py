"""When the trips were made, with and without the filters, for charts that set those filters."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from geodbscan._core.arrays import Flags, Ints, sum_by_key, sum_parts, tally
from geodbscan.trips.filters import weekdays
from geodbscan.trips.loading import Trips
from geodbscan.trips.rows import FILTERED, Rows
from geodbscan.trips.times.time_covered import believable_days


class TripsByTime(NamedTuple):
    """Tables with a column for `all` the sound trips, and one for those that were `chosen`.

    Attributes
    ----------
    hours, weekdays
        By hour of the day, and by day of the week from Monday. Empty if no trip has one.
    dates
        By date, from the first that is believable to the last.
    """

    hours: pd.DataFrame
    weekdays: pd.DataFrame
    dates: pd.DataFrame


def trips_by_time(trips: Trips) -> TripsByTime:
    """Count the trips that only a filter may have left out, and those that were kept."""
    parts = list(trips.rows.each(_count_part, "Counting"))
    hours, dates = {}, {}
    for name in ("all", "chosen"):
        hours[name] = np.sum([part[name][0] for part in parts], axis=0)
        days, counts = sum_parts([part[name][1] for part in parts])
        dates[name] = pd.Series(counts, days)
    by_hour, by_day = pd.DataFrame(hours), pd.DataFrame(dates).fillna(0).sort_index()
    trips_per_record = trips.counts.trips_per_record if trips.counts.trips else 1
    believed = believable_days(by_day["all"] / trips_per_record)
    span = np.arange(believed[0], believed[-1] + 1) if len(believed) else believed
    by_date = by_day.reindex(span, fill_value=0).set_axis(span.astype("datetime64[D]"))
    by_weekday = by_date.groupby(weekdays(by_date.index.to_numpy())).sum()
    return TripsByTime(
        by_hour if by_hour["all"].any() else by_hour[:0],
        by_weekday.reindex(range(7 if len(by_date) else 0), fill_value=0),
        by_date,
    )


def _count_part(rows: Rows) -> dict[str, tuple[Ints, tuple[Ints, Ints]]]:
    def count(chosen: Flags) -> tuple[Ints, tuple[Ints, Ints]]:
        timed, dated = chosen & (rows.hour >= 0), chosen & ~np.isnat(rows.time) & (rows.weight > 0)
        days = rows.time[dated].astype("datetime64[D]").view(np.int64)
        return tally(rows.hour[timed], rows.weight[timed], 24), sum_by_key(days, rows.weight[dated])

    return {"all": count(rows.kept | (rows.rejected == FILTERED)), "chosen": count(rows.kept)}
