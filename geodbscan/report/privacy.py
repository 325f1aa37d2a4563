"""What a page that is sent on may show. Each count by time passes through the privacy rule here.

A count that is withheld is given as 0. See `evaluation.time.privacy` for the rule.
"""

from collections.abc import Callable
from functools import partial
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from geodbscan._core.arrays import Flags, Floats, Ints
from geodbscan.demand.named_periods import NamedPeriod, parse_periods
from geodbscan.evaluation.time.privacy import (
    LEAST_PLACE_RECORDS,
    TimeCounts,
    could_be_one_household,
    place_hour,
    time_counts,
)
from geodbscan.evaluation.time.timeline import Timeline
from geodbscan.plans.results import PlanData
from geodbscan.plans.summary import PlanSummary

#: Four decimals of a degree are about 11 m.
DECIMALS = 4
#: If an hour is withheld for a habit although it has this many other records, the gap in a busy
#: station's hours would itself point to the habit.
_TELLING_GAP_RECORDS = 10


class StationHours(NamedTuple):
    """The trips by hour of the day that a page may show. A count that is withheld is 0.

    Attributes
    ----------
    trips
        Of shape (stations, 24).
    shown
        By station, whether a page may say anything about its times.
    unserved
        The 24 counts of the trips that no station serves.
    """

    trips: Ints
    shown: Flags
    unserved: Ints


def station_hours(plan: PlanData) -> StationHours:
    """Each station's trips by hour, as far as they may be shown."""
    places = len(plan.tables.stations) + 1  # Place 0 holds the unserved trips.
    trips, is_shown = place_times(plan.timeline, places, itemgetter("hour"), 24)
    return StationHours(trips[1:], is_shown[1:], trips[0])


def place_times(
    timeline: Timeline, places: int, slot_of: Callable[[pd.DataFrame], Any], slots: int
) -> tuple[Ints, Flags]:
    """Count each place's trips in some slots of time, as far as they may be shown.

    All of a place's times are withheld if it could be one household, or if leaving out only the
    slot of a habit would leave a gap that gives it away.

    Parameters
    ----------
    timeline, places
        The trips, and how many places it numbers. Place 0 is for the trips that lie elsewhere.
    slot_of, slots
        Gives the slot of each row of the timeline, or -1 for none, and how many slots there are.

    Returns
    -------
    trips : Ints
        By place and slot.
    is_shown : Flags
        By place, whether a page may say anything about its times.
    """

    def place_and_slot(table: pd.DataFrame) -> Ints:
        slot = slot_of(table)
        return np.where(slot >= 0, table["place"] * slots + slot, -1)

    counts = time_counts(timeline, place_and_slot, places, slots)
    totals = time_counts(timeline, itemgetter("place"), places)
    gap_tells = counts.shows_habit & (counts.records - counts.door_records >= _TELLING_GAP_RECORDS)
    gap_tells[0] = False  # Those trips lie anywhere, so a gap in them points to no place.
    may_show = ~could_be_one_household(timeline, places) & ~gap_tells.any(axis=1)
    trips = np.where(may_show[:, None], counts.shown, 0)
    # A place whose trips have no hours may still show its days, if its total passes the rule.
    is_shown = np.where(counts.trips.any(axis=1), trips.any(axis=1), may_show & totals.may_show)
    return trips, is_shown


def service_by_hour(plan: PlanData, times: StationHours) -> dict[str, list[int]] | None:
    """The served and the unserved trips of each hour of the day.

    A reader could subtract the stations' counts from the served total, and get the sum of those
    that are withheld. So that sum must pass the rule too, or it is left out of the total.

    Parameters
    ----------
    plan, times
        A plan, and its `station_hours`.

    Returns
    -------
    dict or None
        24 counts each for "served" and "unserved". None if no station's hours may be shown.
    """
    if not times.trips.any():
        return None
    # By place and hour. The first 24 are the unserved trips, which are not in this total.
    is_withheld = np.append(np.zeros(24, bool), times.trips == 0)

    def withheld_hour(table: pd.DataFrame) -> Ints:
        return np.where(is_withheld[place_hour(table)], table["hour"], -1)

    served = times.trips.sum(axis=0) + time_counts(plan.timeline, withheld_hour, 24).shown
    return {"served": served.tolist(), "unserved": times.unserved.tolist()}


def saved_positions(plan: PlanData, times: StationHours) -> Floats:
    """The positions for the station table that a reader can save from the page.

    Most are given to about a metre, so that they count as unmoved when the table is read back. A
    new station whose times are withheld may be at a person's door, and is given to about 10 m.

    Parameters
    ----------
    plan, times
        A plan, and its `station_hours`.

    Returns
    -------
    array of shape (stations, 2)
        Latitude and longitude.
    """
    stations = plan.tables.stations
    exact = stations[["lat", "lon"]].to_numpy(float)
    is_public = stations["existing"].to_numpy(bool) | times.shown
    rounded = np.where(is_public[:, None], exact.round(DECIMALS + 1), exact.round(DECIMALS))
    return np.asarray(rounded)


def by_date(plan: PlanData) -> pd.Series:
    """All trips by date."""
    dates = plan.counts.by_date.index
    counts = time_counts(plan.timeline, lambda table: dates.get_indexer(table["date"]), len(dates))
    return pd.Series(_shown_for_city(plan, counts), dates)


def by_hour(plan: PlanData) -> Ints:
    """All trips by hour of the day."""
    return _shown_for_city(plan, time_counts(plan.timeline, lambda table: table["hour"], 24))


def by_weekday_and_hour(plan: PlanData) -> Ints:
    """All trips, in a row for each weekday from Monday."""

    def week_hour(table: pd.DataFrame) -> Ints:
        return np.where(table["hour"] >= 0, table["weekday"] * 24 + table["hour"], -1)

    return _shown_for_city(plan, time_counts(plan.timeline, week_hour, 7, 24))


def page_summary(plan: PlanData) -> PlanSummary:
    """The summary without the named periods whose counts are withheld."""
    summary = plan.summary
    if not summary["periods"]:
        return summary
    shown = {
        period.name: summary["periods"][period.name]
        for period in parse_periods(summary["settings"]["period"])
        if _shown_for_city(plan, time_counts(plan.timeline, partial(_within, period), 1)).any()
    }
    return summary | {"periods": shown}


def _within(period: NamedPeriod, table: pd.DataFrame) -> Ints:
    """Group 0 for a timeline's rows that are in the period, and -1 for the others."""
    hour = table["hour"].to_numpy()
    time = table["date"].to_numpy() + hour.clip(0).astype("timedelta64[h]")
    return np.where(period.filters.keep_times(time, hour), 0, -1)


def _shown_for_city(plan: PlanData, counts: TimeCounts) -> Ints:
    """Counts of all the trips. None is shown if the whole input could be one household's."""
    return np.where(plan.counts.weights.records >= LEAST_PLACE_RECORDS, counts.shown, 0)
