"""When each station's trips come."""

from typing import Any

import numpy as np
import pandas as pd

from geodbscan._core.arrays import Floats, Ints, sum_by_key, tally
from geodbscan.evaluation.time.privacy import TimeCounts, place_hour, time_counts
from geodbscan.evaluation.time.timeline import Timeline
from geodbscan.trips.counts import TripCounts
from geodbscan.trips.times.time_covered import LEAST_HOURS_SEEN, TimeCovered

#: A station is part-time if this share of its trips come within half the day.
_NEARLY_ALL, _MOST_OPEN_HOURS = 0.9, 12
#: With fewer records, chance alone could leave half the day empty.
_LEAST_RECORDS = 30


def station_hours(timeline: Timeline, numbers: Ints) -> pd.DataFrame:
    """The table of station_hours.csv. `numbers` are the stations', by row."""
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

    `sample_share` is the share of all trips that these are. `are_areas` says that trips were shared
    out among the stations from their areas, so that a station's own days are not known.
    """
    table, columns = timeline.counts, dict[str, Any]()
    if counts.hours_seen:
        hours = TimeCounts(
            *(own[1:] for own in time_counts(timeline, place_hour, stations + 1, 24))
        )
        busiest = hours.trips.argmax(axis=1)
        columns["peak_hour"] = pd.arrays.IntegerArray(busiest, ~hours.trips.any(axis=1))
        if len(counts.hours_seen) >= LEAST_HOURS_SEEN and any(open_hours := _open_hours(hours)):
            columns["open_hours"] = pd.array(open_hours, "str")
    if len(counts.by_date):
        dated = table[table["weekday"] >= 0]
        served = tally(table["place"], table["trips"], stations + 1)[1:]
        timed = tally(place_hour(dated) + 1, dated["trips"], 24 * stations + 25)[25:]
        daily = _average_day(timed.reshape(-1, 24), served, counts.covered).sum(axis=1)
        columns["trips_per_day"] = (daily / sample_share).round(3)
        if not are_areas:
            active = dated.drop_duplicates(["place", "date"])["place"]
            columns["days_active"] = np.bincount(active, minlength=stations + 1)[1:]
    return columns


def _open_hours(hours: TimeCounts) -> list[str]:
    """By station, text such as "19:00-02:00", or "" for a full-time station.

    No station stays open for one household, whose habit its hours would then give away.
    """
    others = hours.records - hours.door_records * hours.shows_habit
    trips = hours.trips * others / np.maximum(hours.records, 1)
    total, found = trips.sum(axis=1), np.full(len(trips), "", object)
    running = np.pad(np.tile(trips, 2).cumsum(axis=1), ((0, 0), (1, 0)))
    for length in range(_MOST_OPEN_HOURS, 0, -1):
        within = running[:, length : length + 24] - running[:, :24]
        fits = (within.max(axis=1) >= _NEARLY_ALL * total) & (others.sum(axis=1) >= _LEAST_RECORDS)
        found[fits] = [f"{h:02}:00-{(h + length) % 24:02}:00" for h in within[fits].argmax(axis=1)]
    return list(found)


def _average_day(timed: Ints, served: Ints, covered: TimeCovered) -> Floats:
    """Each station's trips in each hour of an average day.

    `timed` counts, by station and hour, those of its `served` trips that have a date and an hour.
    The others are spread like them, or like all stations' where a station has none.
    """
    if not timed.any():
        return np.outer(served / covered.days, np.full(24, 1 / 24))
    shape = np.where(timed.any(axis=1, keepdims=True), timed, timed.sum(axis=0))
    return np.asarray(shape * (served / shape.sum(axis=1))[:, None] / covered.by_hour)
