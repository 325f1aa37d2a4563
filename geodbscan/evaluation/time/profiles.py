"""When each station's trips come."""

from typing import Any

import numpy as np
import pandas as pd

from geodbscan._core.arrays import Floats, Ints, sum_by_key, tally
from geodbscan.evaluation.time import outlook
from geodbscan.evaluation.time.privacy import TimeCounts, place_hour, time_counts
from geodbscan.evaluation.time.timeline import Timeline
from geodbscan.trips.counts import TripCounts
from geodbscan.trips.times.time_covered import LEAST_HOURS_SEEN, TimeCovered

#: A station is part-time if this share of its trips come within half the day.
_NEARLY_ALL, MOST_OPEN_HOURS = 0.9, 12
#: With fewer records, chance alone could leave half the day empty.
_LEAST_RECORDS = 30


def station_hours(timeline: Timeline, numbers: Ints) -> pd.DataFrame:
    """The table of station_hours.csv.

    Parameters
    ----------
    timeline
        Its places are the stations.
    numbers
        The stations' numbers, by row of their table.

    Returns
    -------
    DataFrame
        The served `trips` by `station`, `weekday` (0 for Monday) and `hour`. One of the last two
        may be null. Trips with neither are left out.
    """
    table = timeline.counts.query("place > 0 and (weekday >= 0 or hour >= 0)")
    # An unknown weekday or hour is -1, which the remainder puts after all the known ones.
    slots = (table["place"] * 8 + table["weekday"] % 8) * 25 + table["hour"] % 25
    slots, trips = sum_by_key(slots.to_numpy(), table["trips"].to_numpy())
    place, weekday, hour = np.unravel_index(slots, (len(numbers) + 1, 8, 25))
    columns = {
        "station": numbers[place - 1],
        "weekday": pd.arrays.IntegerArray(weekday.copy(), weekday == 7),
        "hour": pd.arrays.IntegerArray(hour.copy(), hour == 24),
        "trips": trips,
    }
    return pd.DataFrame(columns)


def time_columns(
    timeline: Timeline, stations: int, counts: TripCounts, sample_share: float, are_areas: bool
) -> dict[str, Any]:
    """The station table's columns about time, as far as the trips have dates and hours.

    Parameters
    ----------
    timeline, stations
        A timeline whose places are the stations, and how many of those there are.
    counts
        The totals of the same trips, which say how much time they cover.
    sample_share
        The share of all trips that the input holds. `trips_per_day` is scaled up by it.
    are_areas
        Whether trips were shared out among the stations from their areas. A station's own days
        are then not known, so there is no `days_active`.

    Returns
    -------
    dict of arrays
        By station. With hours: `peak_hour`, and `open_hours` if any station is part-time. With
        dates: `trips_per_day` and `days_active`. With enough of each: `pattern` and `trend`.
    """
    table = timeline.counts
    columns: dict[str, Any] = {}
    places = stations + 1  # Place 0 holds the unserved trips, and is dropped from each result.
    if counts.hours_seen:
        by_place = time_counts(timeline, place_hour, places, 24)
        hours = TimeCounts(*(sums[1:] for sums in by_place))
        busiest = hours.trips.argmax(axis=1)
        columns["peak_hour"] = pd.arrays.IntegerArray(busiest, ~hours.trips.any(axis=1))
        open_hours = [
            span_text(start, length) if length <= MOST_OPEN_HOURS else ""
            for start, length in zip(*shortest_spans(_without_habits(hours)), strict=True)
        ]
        if len(counts.hours_seen) >= LEAST_HOURS_SEEN and any(open_hours):
            columns["open_hours"] = pd.array(open_hours, "str")
    if len(counts.by_date):
        dated = table[table["weekday"] >= 0]
        timed = dated[dated["hour"] >= 0]
        served = tally(table["place"], table["trips"], places)[1:]
        by_hour = tally(place_hour(timed), timed["trips"], places * 24).reshape(places, 24)[1:]
        daily = _average_day(by_hour, served, counts.covered).sum(axis=1)
        columns["trips_per_day"] = (daily / sample_share).round(3)
        if not are_areas:
            active = dated.drop_duplicates(["place", "date"])["place"]
            columns["days_active"] = np.bincount(active, minlength=places)[1:]
    if outlook.has_patterns(counts):
        columns["pattern"] = pd.array(outlook.place_patterns(timeline, stations, counts), "str")
    if outlook.has_trends(counts):
        columns["trend"] = pd.array(
            outlook.place_trends(timeline, stations, counts)["trend"], "str"
        )
    return columns


def public_hours(timeline: Timeline, stations: int) -> Floats:
    """Each station's trips by hour of the day, as `_without_habits` gives them."""
    by_place = time_counts(timeline, place_hour, stations + 1, 24)
    return _without_habits(TimeCounts(*(sums[1:] for sums in by_place)))


def _without_habits(hours: TimeCounts) -> Floats:
    """The trips by station and hour. A station with too few to show its hours has none.

    A household's habit is left out, since hours that were stretched for it would give it away.
    """
    public_records = hours.records - np.where(hours.shows_habit, hours.door_records, 0)
    has_enough = public_records.sum(axis=1, keepdims=True) >= _LEAST_RECORDS
    return np.asarray(has_enough * hours.trips * public_records / np.maximum(hours.records, 1))


def shortest_spans(trips: Floats) -> tuple[Ints, Ints]:
    """For each row of 24 counts, the first hour and the length of the shortest span that has nearly
    all its trips. The length is 0 for a row with none."""
    least_trips = _NEARLY_ALL * trips.sum(axis=1)
    # The day is laid out twice, so that a span may run past midnight.
    running = np.pad(np.tile(trips, 2).cumsum(axis=1), ((0, 0), (1, 0)))
    starts, lengths = np.zeros((2, len(trips)), np.int64)
    for length in range(24, 0, -1):  # A shorter span replaces a longer one.
        by_start = running[:, length : length + 24] - running[:, :24]
        fits = (least_trips > 0) & (by_start.max(axis=1) >= least_trips)
        starts[fits], lengths[fits] = by_start[fits].argmax(axis=1), length
    return starts, lengths


def span_text(start: int, length: int) -> str:
    """As in "19:00-02:00", or "" for no span."""
    return f"{start:02}:00-{(start + length) % 24:02}:00" if length else ""


def _average_day(timed: Ints, served: Ints, covered: TimeCovered) -> Floats:
    """Each station's trips in each hour of an average day.

    `timed` counts, by station and hour, those of its `served` trips that have a date and an hour.
    The others are spread like them, or like all stations' where a station has none.
    """
    if not timed.any():
        return np.outer(served / covered.days, np.full(24, 1 / 24))
    shape = np.where(timed.any(axis=1, keepdims=True), timed, timed.sum(axis=0))
    return np.asarray(shape * (served / shape.sum(axis=1))[:, None] / covered.by_hour)
