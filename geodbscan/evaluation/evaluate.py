"""Measure a station table against demand."""

from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from geodbscan._core.arrays import Ints, tally
from geodbscan._core.parts import Parts
from geodbscan._core.sphere import Points
from geodbscan.demand.doors import Doors
from geodbscan.demand.model import Demand, RowResults
from geodbscan.demand.named_periods import NamedPeriod
from geodbscan.demand.spots import Spots
from geodbscan.demand.spreading import SpreadDemand
from geodbscan.evaluation.bays.queueing import BaySizing
from geodbscan.evaluation.bays.sizing import Sizes, size_stations
from geodbscan.evaluation.by_area import ByArea, measure_areas, named_zones
from geodbscan.evaluation.by_district import Districts, measure_districts
from geodbscan.evaluation.by_period import PeriodFigures, measure_periods
from geodbscan.evaluation.coverage import measure_coverage, opening_order
from geodbscan.evaluation.overview import MOST_STATIONS, Overview, take_overview
from geodbscan.evaluation.scoring import Figures, Score, assign, score
from geodbscan.evaluation.sides import choose_sides
from geodbscan.evaluation.time.peaks import weekly_rates
from geodbscan.evaluation.time.profiles import time_columns
from geodbscan.evaluation.time.timeline import Timeline, measure_timeline
from geodbscan.evaluation.unserved import Unserved, largest_unserved
from geodbscan.inputs.geography.layers import Polygons
from geodbscan.stations.naming import station_names
from geodbscan.stations.table import PLANNED, Stations, own_columns
from geodbscan.trips.counts import TripCounts
from geodbscan.trips.times.time_covered import LEAST_HOURS_SEEN
from geodbscan.walking.kerbs import Kerbs
from geodbscan.walking.model import Walking
from geodbscan.walking.names import Namer
from geodbscan.walking.straight import StraightLine
from geodbscan.walking.streets import Streets

#: An existing stand is idle with under this share of the trips of an average station.
IDLE_SHARE = 0.05
#: Stretches of street that a page can draw without growing past a few megabytes.
_MOST_STREET_PIECES = 150_000


class Measures(NamedTuple):
    """What to measure stations by."""

    walking: Walking
    districts: Polygons | None = None
    sizing: BaySizing | None = None
    #: "access" or "served": what decides the order in which `coverage` opens the stations.
    goal: str = "access"
    periods: tuple[NamedPeriod, ...] = ()
    #: The share of all trips that the input holds, if it is known.
    sample_share: float = 1.0
    namer: Namer | None = None
    kerbs: Kerbs | None = None
    #: The side that traffic keeps to, "left" or "right", if the user has said.
    traffic: str | None = None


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
    sizes: Sizes | None
    overview: Overview
    stands: Stands | None
    periods: dict[str, PeriodFigures] | None
    unserved: list[Unserved]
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
    """Measure stations, wherever they came from. The last three describe the same demand."""
    walking, points, numbers = measures.walking, stations.points, stations.numbers
    total, demand = assign(demand, walking, points)
    turns = np.where(stations.existing, -1, stations.table["phase"].fillna(0))
    order = opening_order(sample, walking, points, turns, measures.goal)
    coverage, lost = measure_coverage(demand, walking, stations, order, total.trips)
    districts, homes, areas = None, None, measures.districts or named_zones(demand)
    if measures.districts:
        districts, homes = measure_districts(demand, measures.districts, points, walking.walk_m)
    elif areas:
        homes = [areas.names[home] if home >= 0 else "" for home in areas.locate(points)]
    outcomes = demand.outcomes()
    by_area = measure_areas(demand, walking.walk_m) if isinstance(demand, SpreadDemand) else None
    timeline = measure_timeline(outcomes, counts, walking.walk_m, by_area)
    by_time = time_columns(timeline, stations.size, counts, measures.sample_share, bool(by_area))
    sides = sizes = None
    if measures.sizing:
        served = timeline.counts.query("place > 0")
        rates = weekly_rates(served, stations.size + 1, counts.covered)[1:]
        sizes = size_stations(demand, stations, rates, measures.sizing, walking, measures.kerbs)
        by_time |= sizes.columns
    if kerbs := measures.kerbs:
        sides = choose_sides(demand, kerbs, stations, by_time.get("kerb_m", 0), measures.traffic)
    names = station_names(stations.table, sides, measures.namer, areas)
    table = _station_table(stations, total, lost, names, by_time, homes)
    overview = take_overview(demand, walking.walk_m, sample, numbers, doors, counts)
    streets = walking if isinstance(walking, Streets) else None
    return Evaluation(
        total,
        table,
        coverage,
        districts,
        by_area,
        timeline,
        sizes,
        overview,
        _stands(demand, walking, stations, total, counts),
        measure_periods(demand, measures.periods, walking.walk_m) if measures.periods else None,
        largest_unserved(
            overview.dots,
            doors,
            walking.walk_m,
            counts.trips_per_record,
            measures.namer,
            areas,
        ),
        demand,
        outcomes,
        sides,
        score(demand, StraightLine(walking.walk_m), points).figures() if streets else None,
        _unreached(demand, streets) if streets else None,
        _street_reach(streets, points) if streets else None,
    )


def _station_table(
    stations: Stations,
    total: Score,
    lost: Ints,
    names: pd.DataFrame,
    by_time: dict[str, Any],
    districts: list[str] | None,
) -> pd.DataFrame:
    """The stations with what was measured about each, and the user's own columns last."""
    given = stations.table
    table = given[["station", "lat", "lon", "hotspot"]].assign(
        trips_served=total.by_station,
        name=names["name"],
        **given[["ref"]] if given["ref"].any() else {},
        existing=given["existing"],
        **{name: given[name] for name in PLANNED if given[name].dropna().any()},
        top_spot_share=(total.top_spot_trips / np.maximum(total.by_station, 1)).round(4),
        trips_lost_if_closed=lost,
        moved_m=given["moved_m"].round(1),
        **by_time,
        **{"district": pd.array(districts, "str")} if districts is not None else {},
    )
    return table.join(names.drop(columns="name")).join(given[own_columns(given)])


def _stands(
    demand: Demand, walking: Walking, stations: Stations, total: Score, counts: TripCounts
) -> Stands | None:
    """What the existing stands serve alone, and which of them serve almost nobody in this plan."""
    if not stations.existing.any():
        return None
    alone = score(demand, walking, stations.points.take(stations.existing))
    can_tell = not 0 < len(counts.hours_seen) < LEAST_HOURS_SEEN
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
    sheds, pieces = streets.catchments(shown, streets.walk_m), 0
    reach: list[tuple[Points, Points]] = []
    while len(reach) < shown.size and pieces < _MOST_STREET_PIECES:
        start, stop = (Points(*np.round(end, 7)) for end in sheds.pieces(len(reach)))
        reach.append((start, stop))
        pieces += reach[-1][0].size
    return reach
