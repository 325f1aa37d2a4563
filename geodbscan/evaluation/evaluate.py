"""Measure a station table against demand."""

from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from geodbscan._core.arrays import Floats, Ints, tally
from geodbscan._core.parts import Parts
from geodbscan._core.sphere import Points
from geodbscan.demand.doors import Doors
from geodbscan.demand.model import Demand, RowResults
from geodbscan.demand.named_periods import NamedPeriod
from geodbscan.demand.spots import Spots
from geodbscan.demand.spreading import SpreadDemand
from geodbscan.evaluation.bays.queueing import BaySizing
from geodbscan.evaluation.bays.sizing import StationBays, size_stations
from geodbscan.evaluation.by_area import ByArea, measure_areas, named_zones
from geodbscan.evaluation.by_district import Districts, measure_districts
from geodbscan.evaluation.by_period import PeriodFigures, measure_periods
from geodbscan.evaluation.coverage import measure_coverage, opening_order
from geodbscan.evaluation.overview import MOST_STATIONS, Overview, take_overview
from geodbscan.evaluation.recorded.departures import count_departures, departure_rates
from geodbscan.evaluation.recorded.stand_use import StandUse
from geodbscan.evaluation.recorded.waits import Dwell, Queue, Waits, dwell_by_stand, find_queues
from geodbscan.evaluation.scoring import Figures, Score, assign, score
from geodbscan.evaluation.sides import choose_sides
from geodbscan.evaluation.time.peaks import weekly_rates
from geodbscan.evaluation.time.profiles import time_columns
from geodbscan.evaluation.time.timeline import Timeline, measure_timeline
from geodbscan.evaluation.unserved import Unserved, largest_unserved
from geodbscan.inputs.geography.layers import Polygons
from geodbscan.stations.gazetteer import Gazetteer, middle_of
from geodbscan.stations.naming import station_names
from geodbscan.stations.table import NO_STATIONS, PLANNED, Stations, with_users_columns
from geodbscan.trips.counts import TripCounts
from geodbscan.trips.times.time_covered import LEAST_HOURS_SEEN
from geodbscan.walking.kerbs import Kerbs
from geodbscan.walking.model import Walking
from geodbscan.walking.names import PlaceNamer
from geodbscan.walking.straight import StraightLine
from geodbscan.walking.streets import Streets

#: An existing stand is idle with under this share of the trips of an average station.
IDLE_SHARE = 0.05
#: Stretches of street that a page can draw without growing past a few megabytes.
_MOST_STREET_PIECES = 150_000


class Recorded(NamedTuple):
    """What the trips recorded about today, with None for what they did not.

    Attributes
    ----------
    stand_use
        How many of them left from a stand.
    waits, dwell
        The times that taxis stood before a pickup, and their mean if they are enough.
    """

    stand_use: StandUse | None = None
    waits: Waits | None = None
    dwell: Dwell | None = None


NOTHING_RECORDED = Recorded()


class Measures(NamedTuple):
    """What to measure stations by.

    Attributes
    ----------
    walking
        How walks are measured, and the longest that counts as served.
    districts, periods
        The places and the parts of the week to give figures for.
    sizing
        What bays are counted by, if they are.
    goal
        "access" or "served": what decides the order in which stations are best built.
    sample_share
        The share of all trips that the input holds.
    namer, kerbs
        What names a place, and with streets where a rank could be built.
    traffic
        The side that traffic keeps to, "left" or "right", if the user has said.
    today
        Today's stands, which other places may be named after.
    recorded
        What the trips say of those stands, and of taxis' waits.
    """

    walking: Walking
    districts: Polygons | None = None
    sizing: BaySizing | None = None
    goal: str = "access"
    periods: tuple[NamedPeriod, ...] = ()
    sample_share: float = 1.0
    namer: PlaceNamer | None = None
    kerbs: Kerbs | None = None
    traffic: str | None = None
    today: Stations = NO_STATIONS
    recorded: Recorded = NOTHING_RECORDED


class Stands(Figures):
    """The existing stands' figures with no new station."""

    stations: int
    served: int
    added_by_new: int
    idle: list[int]


class Unreached(NamedTuple):
    """Trips with no walk by street: far from every street, or with no path to a station."""

    off_street: int
    no_path: int


@dataclass(frozen=True)
class Evaluation:
    """Everything that was measured about some stations."""

    score: Score
    #: The station table with its measured columns, as in stations.csv.
    table: pd.DataFrame
    coverage: pd.DataFrame
    districts: Districts | None
    by_area: ByArea | None
    timeline: Timeline
    #: With --from-stand, the same by the stand that each trip left from. Place 0 is for none.
    departures: Timeline | None
    #: For GPS traces, the places where taxis queue with no stand.
    queues: list[Queue] | None
    sizes: StationBays | None
    overview: Overview
    stands: Stands | None
    periods: dict[str, PeriodFigures] | None
    unserved: list[Unserved]
    #: What the stations were named after, to name other places in the same way.
    gazetteer: Gazetteer
    #: The demand and the rows, with each trip's nearest station and walk.
    demand: Demand
    outcomes: Parts[RowResults]
    # The rest is for a plan on streets.
    #: For new stations. See `choose_sides`.
    sides: pd.DataFrame | None
    straight_line: Figures | None
    unreached: Unreached | None
    #: The two ends of each stretch of street in each station's reach.
    street_reach: list[tuple[Points, Points]] | None


def evaluate(
    demand: Demand,
    stations: Stations,
    measures: Measures,
    counts: TripCounts,
    sample: Spots,
    doors: Doors,
) -> Evaluation:
    """Measure stations, wherever they came from.

    Parameters
    ----------
    demand
        The trips.
    stations
        Numbered, and in the order of their numbers.
    measures
        What to measure them by.
    counts, sample, doors
        The same trips' totals, a sample of them, and the households' doors among them.

    Returns
    -------
    Evaluation
    """
    walking, points = measures.walking, stations.points
    total, demand = assign(demand, walking, points)
    order = opening_order(sample, walking, points, _turns(stations), measures.goal)
    coverage, lost_if_closed = measure_coverage(demand, walking, stations, order, total.trips)

    areas = measures.districts or named_zones(demand)
    districts, homes = None, None
    if measures.districts:
        districts, homes = measure_districts(demand, measures.districts, points, walking.walk_m)
    elif areas:
        homes = [areas.names[home] if home >= 0 else "" for home in areas.locate(points)]
    by_area = measure_areas(demand, walking.walk_m) if isinstance(demand, SpreadDemand) else None

    outcomes = demand.outcomes()
    timeline = measure_timeline(outcomes, counts, walking.walk_m, by_area)
    by_time = time_columns(timeline, stations.size, counts, measures.sample_share, bool(by_area))
    periods = None
    if measures.periods:
        periods = measure_periods(demand, measures.periods, walking.walk_m)
    departures, dwell_s, waits = None, None, measures.recorded.waits
    if measures.recorded.stand_use:
        departures = count_departures(outcomes, stations, counts)
        by_time["departures"] = departures.column
    if waits:
        dwell_s = dwell_by_stand(waits, points, stations.existing)
        if not np.isnan(dwell_s).all():
            by_time["dwell_s"] = dwell_s
    sizes = None
    if measures.sizing:
        served = timeline.counts.query("place > 0")  # Place 0 is for trips with no station.
        rates = weekly_rates(served, stations.size + 1, counts.covered)[1:]
        recorded_rates = None
        if departures:
            recorded_rates = departure_rates(
                departures, outcomes, stations, measures.today, counts, walking.walk_m
            )
        own_dwell_s = dwell_s if "dwell_s" in measures.sizing.measured else None
        sizes = size_stations(
            demand,
            stations,
            rates,
            measures.sizing,
            walking,
            measures.kerbs,
            recorded_rates,
            own_dwell_s,
        )
        by_time |= sizes.columns

    sides = None
    if measures.kerbs:
        kerb_m = by_time.get("kerb_m", 0)
        sides = choose_sides(demand, measures.kerbs, stations, kerb_m, measures.traffic)
    middle = middle_of(sample.points, sample.trips)
    gazetteer = Gazetteer(measures.namer, areas, measures.today.places, middle, bool(by_area))
    names = station_names(stations.table, sides, gazetteer)
    named = stations.table.assign(name=names["name"])
    overview = take_overview(demand, walking.walk_m, sample, stations.numbers, doors, counts)
    unserved = largest_unserved(
        overview.dots, doors, walking.walk_m, counts.trips_per_record, gazetteer, named
    )
    queues = find_queues(waits, measures.today.points, doors, gazetteer, named) if waits else None
    straight_line = unreached = street_reach = None
    if isinstance(walking, Streets):
        straight_line = score(demand, StraightLine(walking.walk_m), points).figures()
        unreached = _unreached(demand, walking)
        street_reach = _street_reach(walking, points)
    return Evaluation(
        score=total,
        table=_station_table(stations, total, lost_if_closed, names, by_time, homes),
        coverage=coverage,
        districts=districts,
        by_area=by_area,
        timeline=timeline,
        departures=departures.timeline if departures else None,
        queues=queues,
        sizes=sizes,
        overview=overview,
        stands=_stands(demand, walking, stations, total, counts),
        periods=periods,
        unserved=unserved,
        gazetteer=gazetteer,
        demand=demand,
        outcomes=outcomes,
        sides=sides,
        straight_line=straight_line,
        unreached=unreached,
        street_reach=street_reach,
    )


def _turns(stations: Stations) -> Floats:
    """A number for each station, such that lower ones open first: stands, and then each phase.

    An order of building that the table came with stands, unless a station has since been moved,
    added or taken out of it.
    """
    is_new = ~stations.existing
    turns = stations.table["phase"].fillna(0).to_numpy(float)
    given_order = stations.table["build_order"].to_numpy(float, na_value=np.nan)
    if np.array_equal(np.sort(given_order[is_new]), np.arange(1, is_new.sum() + 1)):
        turns = turns * (stations.size + 1) + given_order
    return np.where(is_new, turns, -1)


def _station_table(
    stations: Stations,
    total: Score,
    lost_if_closed: Ints,
    names: pd.DataFrame,
    by_time: dict[str, Any],
    districts: list[str] | None,
) -> pd.DataFrame:
    """The stations with what was measured about each, and the user's own columns last."""
    given = stations.table
    table = given[["station", "lat", "lon", "hotspot"]]
    table = table.assign(trips_served=total.by_station, name=names["name"])
    if given["ref"].any():
        table["ref"] = given["ref"]
    table = table.assign(
        existing=given["existing"],
        **{name: given[name] for name in PLANNED if given[name].dropna().any()},
        top_spot_share=(total.top_spot_trips / np.maximum(total.by_station, 1)).round(4),
        trips_lost_if_closed=lost_if_closed,
        moved_m=given["moved_m"].round(1),
        **by_time,
    )
    if districts is not None:
        table["district"] = pd.array(districts, "str")
    return with_users_columns(table.join(names.drop(columns="name")), stations)


def _stands(
    demand: Demand, walking: Walking, stations: Stations, total: Score, counts: TripCounts
) -> Stands | None:
    """What the existing stands serve alone, and which of them serve almost nobody in this plan."""
    if not stations.existing.any():
        return None
    alone = score(demand, walking, stations.points.take(stations.existing))
    # A stand that is quiet in the few hours that the trips cover may be busy in the others.
    can_tell = not 0 < len(counts.hours_seen) < LEAST_HOURS_SEEN
    # In a thin sample a stand has no trips by chance, so each is given the benefit of one more.
    with_one_more = total.by_station + counts.trips_per_record
    few = (with_one_more <= IDLE_SHARE * total.served / stations.size) & can_tell
    return {
        "stations": int(stations.existing.sum()),
        "served": alone.served,
        **alone.figures(),
        "added_by_new": total.served - alone.served,
        "idle": stations.numbers[stations.existing & few].tolist(),
    }


def _unreached(demand: Demand, streets: Streets) -> Unreached:
    parts = demand.each(partial(_count_unreached, streets), "Checking the streets")
    return Unreached(*np.sum(list(parts), axis=0).tolist())


def _count_unreached(streets: Streets, spots: Spots) -> Ints:
    lost = spots.take(spots.station < 0)
    return tally(streets.covers(lost.points).astype(int), lost.trips, 2)


def _street_reach(streets: Streets, stations: Points) -> list[tuple[Points, Points]]:
    """For as many of the first stations as a page has room for, to about a centimetre."""
    shown = stations.take(slice(MOST_STATIONS))
    walksheds = streets.catchments(shown, streets.walk_m)
    pieces = 0
    reach: list[tuple[Points, Points]] = []
    while len(reach) < shown.size and pieces < _MOST_STREET_PIECES:
        start, stop = (Points(*np.round(end, 7)) for end in walksheds.pieces(len(reach)))
        reach.append((start, stop))
        pieces += reach[-1][0].size
    return reach
