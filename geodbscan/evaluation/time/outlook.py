"""Each place's pattern and trend, from a timeline of stations, hotspots or any other places."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from geodbscan._core.arrays import Floats, Times, tally
from geodbscan._core.workers import slices
from geodbscan.evaluation.time.peaks import WEEK_HOURS, usual_trips
from geodbscan.evaluation.time.timeline import Timeline
from geodbscan.hotspots import patterns, trends
from geodbscan.trips.counts import TripCounts
from geodbscan.trips.times.time_covered import LEAST_HOURS_SEEN

#: Trends are measured in batches with this many counts by place and date, which take about 8 MB.
_BATCH_COUNTS = 1 << 20


def has_patterns(counts: TripCounts) -> bool:
    """Whether the trips cover enough of the day to say in which part of it a place is busy."""
    return len(counts.hours_seen) >= LEAST_HOURS_SEEN and 2 * counts.trips_with_hour >= counts.trips


def has_dates(counts: TripCounts) -> bool:
    """Whether half of the trips or more have a believable date."""
    return bool(2 * counts.by_date.sum() >= counts.trips)


def has_trends(counts: TripCounts) -> bool:
    """Whether most of the trips have dates, over enough weeks."""
    return has_dates(counts) and trends.count_weeks(dates_of(counts)) >= trends.LEAST_WEEKS


def dates_of(counts: TripCounts) -> Times:
    """The believable dates that have any trip, in order."""
    return np.asarray(counts.by_date.index.to_numpy("datetime64[D]"))


def place_patterns(timeline: Timeline, places: int, counts: TripCounts) -> Any:
    """The pattern of each of so many places, which the timeline numbers from 1, or "".

    A single week's burst is left out, so that an event does not make the pattern.
    """
    table = timeline.counts.query("place > 0 and hour >= 0")
    has_weekdays = 2 * table["trips"][table["weekday"] >= 0].sum() > table["trips"].sum()
    table = table[table["weekday"] >= 0] if has_weekdays else table
    records = tally(table["place"], table["records"], places + 1)
    # Only these can have a pattern, and a plan may have many thousands of others.
    told = np.flatnonzero(records >= patterns.LEAST_RECORDS)
    table = table.assign(place=pd.Index(told).get_indexer(table["place"])).query("place >= 0")
    if has_weekdays:
        slot, trips = usual_trips(table, len(told), counts.covered)
        week = np.bincount(slot, trips, len(told) * WEEK_HOURS).reshape(-1, WEEK_HOURS)
        hours = counts.covered.by_week_hour
    else:  # Every day of the week is taken to be alike.
        day = tally(table["place"] * 24 + table["hour"], table["trips"], len(told) * 24)
        week, hours = np.tile(day.reshape(-1, 24), 7), np.ones(WEEK_HOURS)
    names = np.full(places + 1, "", object)
    names[told] = patterns.name_patterns(week.astype(float), records[told], hours)
    return names[1:]


def trips_by_date(timeline: Timeline, places: int, dates: Times) -> Any:
    """A sparse table of trips by place and date. Its first row is for the trips of no place."""
    table = timeline.counts[timeline.counts["weekday"] >= 0]
    date = np.searchsorted(dates, table["date"].to_numpy("datetime64[D]"))
    return csr_array((table["trips"], (table["place"], date)), (places + 1, len(dates)), float)


def place_trends(timeline: Timeline, places: int, counts: TripCounts) -> pd.DataFrame:
    """The trend of each of so many places, which the timeline numbers from 1.

    Returns
    -------
    DataFrame
        With the columns of `Trends`. The trips must pass `has_trends`.
    """
    dates, table = dates_of(counts), timeline.counts
    by_date = trips_by_date(timeline, places, dates)
    trips, records = (
        tally(table["place"], table[name], places + 1) for name in ("trips", "records")
    )
    trips_per_record: Floats = np.maximum(trips, 1) / np.maximum(records, 1)
    city, by_date, trips_per_record = by_date.sum(axis=0), by_date[1:], trips_per_record[1:]
    batches = [
        trends.measure_trends(by_date[rows].toarray(), trips_per_record[rows], city, dates, places)
        for rows in slices(places, max(_BATCH_COUNTS // len(dates), 1)) or [slice(0)]
    ]
    columns = zip(trends.Trends._fields, zip(*batches, strict=True), strict=True)
    return pd.DataFrame({name: np.concatenate(parts) for name, parts in columns})
