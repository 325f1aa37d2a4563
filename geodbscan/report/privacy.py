"""What a page that is sent on may show. Each count by time passes through the privacy rule here.

A count that is withheld is given as 0. See `evaluation.privacy` for the rule.
"""

from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from geodbscan._core.arrays import Flags, Floats, Ints
from geodbscan.demand.named_periods import NamedPeriod, parse_periods
from geodbscan.evaluation.time.privacy import (
    LEAST_PLACE_RECORDS,
    TimeCounts,
    place_hour,
    time_counts,
)
from geodbscan.plans.results import PlanData
from geodbscan.plans.summary import PlanSummary

#: Four decimals of a degree are about 11 m.
DECIMALS = 4
#: A gap where so many other records were to be expected would point to the hour of a habit.
_TELLING_GAP_RECORDS = 10


class StationHours(NamedTuple):
    #: By station and hour of the day, as far as they may be shown.
    trips: Ints
    #: Which stations' times may be shown.
    shown: Flags
    #: By hour of the day, the same for the trips that no station serves.
    unserved: Ints


def station_hours(found: PlanData) -> StationHours:
    """Each station's trips by hour. It has none if they are few, or a gap in them would tell."""
    places = len(found.tables.stations) + 1
    hours = time_counts(found.timeline, place_hour, places, 24)
    whole = time_counts(found.timeline, lambda table: table["place"], places)
    gap_tells = hours.shows_habit & (hours.records - hours.door_records >= _TELLING_GAP_RECORDS)
    gap_tells[0] = False  # Unserved trips lie anywhere, so a gap in them points to no place.
    may_show = (whole.records >= LEAST_PLACE_RECORDS) & ~gap_tells.any(axis=1)
    trips = hours.shown * may_show[:, None]
    has_shown = np.where(hours.trips.any(axis=1), trips.any(axis=1), may_show & whole.may_show)
    return StationHours(trips[1:], has_shown[1:], trips[0])


def service_by_hour(found: PlanData, times: StationHours) -> dict[str, list[int]] | None:
    """The trips of each hour that are `served` and `unserved`, or None if no time may show.

    Subtraction gives away the sum of the stations' withheld counts. So that sum must pass the rule
    too, or it is left out.
    """
    if not times.trips.any():
        return None
    is_withheld = np.append(np.zeros(24, bool), times.trips == 0)

    def withheld_hour(table: pd.DataFrame) -> Ints:
        return np.where(is_withheld[place_hour(table)], table["hour"], -1)

    served = times.trips.sum(axis=0) + time_counts(found.timeline, withheld_hour, 24).shown
    return {"served": served.tolist(), "unserved": times.unserved.tolist()}


def saved_positions(found: PlanData, times: StationHours) -> Floats:
    """Each station's latitude and longitude, for the table that a page saves.

    To a metre, a station counts as unmoved. One that may be at a person's door is given to 10 m.
    """
    stations = found.tables.stations
    exact = stations[["lat", "lon"]].to_numpy(float)
    is_public = stations["existing"].to_numpy(bool) | times.shown
    return np.asarray(
        np.where(is_public[:, None], exact.round(DECIMALS + 1), exact.round(DECIMALS))
    )


def by_date(found: PlanData) -> pd.Series:
    """All trips by date."""
    dates = found.counts.by_date.index
    counts = time_counts(found.timeline, lambda table: dates.get_indexer(table["date"]), len(dates))
    return pd.Series(_of_city(found, counts), dates)


def by_hour(found: PlanData) -> Ints:
    """All trips by hour of the day."""
    return _of_city(found, time_counts(found.timeline, lambda table: table["hour"], 24))


def by_weekday_and_hour(found: PlanData) -> Ints:
    """All trips, in a row for each weekday from Monday."""

    def week_hour(table: pd.DataFrame) -> Ints:
        return np.where(table["hour"] >= 0, table["weekday"] * 24 + table["hour"], -1)

    return _of_city(found, time_counts(found.timeline, week_hour, 7, 24))


def page_summary(found: PlanData) -> PlanSummary:
    """The summary without the named periods whose counts are withheld."""
    summary = found.summary
    if not summary["periods"]:
        return summary
    shown = {
        period.name: summary["periods"][period.name]
        for period in parse_periods(summary["settings"]["period"])
        if _of_city(found, time_counts(found.timeline, partial(_within, period), 1)).any()
    }
    return summary | {"periods": shown}


def _within(period: NamedPeriod, table: pd.DataFrame) -> Ints:
    hour = table["hour"].to_numpy()
    time = table["date"].to_numpy() + hour.clip(0).astype("timedelta64[h]")
    return np.where(period.filters.keep_times(time, hour), 0, -1)


def _of_city(found: PlanData, counts: TimeCounts) -> Ints:
    """Counts of all the trips. None is shown if the whole input could be one household's."""
    return counts.shown * (found.counts.weights.records >= LEAST_PLACE_RECORDS)
