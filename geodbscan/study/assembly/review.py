"""Gather the evidence on a plan's stands, and what its trips cannot show, for their verdicts."""

import numpy as np
import pandas as pd

from geodbscan._core.units import distance_text
from geodbscan.evaluation.evaluate import Evaluation
from geodbscan.evaluation.review.stand_hours import NOT_KNOWN, BusyHours, busy_hours
from geodbscan.evaluation.review.verdicts import Evidence, Review, review_stands
from geodbscan.siting.constraints.must_serve import required_places
from geodbscan.stations.table import Stations
from geodbscan.study.assembly.parts import Measured
from geodbscan.study.city import City
from geodbscan.study.preparing import Prepared
from geodbscan.trips.times.time_covered import LEAST_HOURS_SEEN
from geodbscan.walking.straight import StraightLine

#: A stand this far from every trip more likely lies beyond the files' area than in a dead one.
_BEYOND_TRIPS_M = 5000


def review_of(
    city: City, prepared: Prepared, stations: Stations, measured: Measured
) -> tuple[pd.DataFrame, Review] | None:
    """The verdicts on the stands among a plan's stations, or None if it has no stand."""
    if not stations.existing.any():
        return None
    counts, evaluation, walking = city.trips.counts, measured.evaluation, prepared.walks.walking
    hours = [NOT_KNOWN] * stations.size
    if len(counts.hours_seen) >= LEAST_HOURS_SEEN:
        hours = _hours_of_use(evaluation)
    sample = measured.demand.sample.spots
    nearest_m = StraightLine(_BEYOND_TRIPS_M).finder(sample.points)(stations.points).walk_m
    doubt = _doubt_about_trips(city, measured)
    doubts = np.select(
        [nearest_m > _BEYOND_TRIPS_M, ~walking.covers(stations.points)],
        [
            f"no trip in the files starts within {distance_text(_BEYOND_TRIPS_M)} of it",
            "it lies beyond the streets that were given",
        ],
        doubt,
    )
    required = required_places(prepared.problem.constraints)
    needed = np.zeros((0, stations.size), bool)
    if required is not None:
        needed = required.in_reach(walking, stations.points)
    evidence = Evidence(sample, counts.trips_per_record, hours, doubt, doubts.tolist(), needed)
    return review_stands(evaluation, stations, walking, evidence)


def _hours_of_use(evaluation: Evaluation) -> list[BusyHours]:
    """By station, the hours of its recorded departures, or else of the trips near it."""
    table = evaluation.table
    near = busy_hours(evaluation.timeline, len(table))
    if evaluation.departures is None:
        return near
    own = busy_hours(evaluation.departures, len(table))
    return [(own if known else near)[row] for row, known in enumerate(table["departures"].notna())]


def _doubt_about_trips(city: City, measured: Measured) -> str:
    """Why a stand that is quiet in these trips may yet be busy, as a clause, or else ""."""
    counts, reading = city.trips.counts, city.source.record or {}
    hours, weekdays = len(counts.hours_seen), counts.by_date.index.day_of_week.nunique()
    if 0 < hours < LEAST_HOURS_SEEN:
        return f"the trips cover only {hours} of the day's 24 hours"
    if 0 < weekdays < 7:
        return f"the trips cover only {weekdays} of the week's 7 days"
    if measured.demand.estimated:
        return "the trips are known only by area"
    if reading.get("area") or reading.get("where"):
        return "a filter has left out trips that may use it"
    return ""
