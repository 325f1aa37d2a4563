"""The stages of `hotspots`, which finds them and follows them through time, and places nothing."""

from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from geodbscan._core.arrays import Ints, tally
from geodbscan._core.sphere import Points, join_points
from geodbscan.demand.areas import ZONES
from geodbscan.demand.model import Demand, RowResults
from geodbscan.demand.surge_tables import event_table, venue_table
from geodbscan.demand.surges import count_by_slot
from geodbscan.demand.venues import find_venues
from geodbscan.evaluation.by_area import named_zones
from geodbscan.evaluation.overview import sum_dots
from geodbscan.evaluation.time import outlook
from geodbscan.evaluation.time.timeline import Timeline, count_by_time
from geodbscan.hotspots import trends
from geodbscan.hotspots.choice import FoundHotspots
from geodbscan.hotspots.outlines import outline_hotspots
from geodbscan.hotspots.part_time import PERIOD_TEXTS, find_part_time
from geodbscan.plans.results import HotspotData, Shapes
from geodbscan.plans.summary import OSM_CREDIT, HotspotSummary
from geodbscan.stations.gazetteer import Gazetteer, middle_of
from geodbscan.stations.naming import place_names
from geodbscan.study import choosing
from geodbscan.study.assembly.summary import trips_record
from geodbscan.study.city import City
from geodbscan.study.city_demand import CityDemand
from geodbscan.study.preparing import Prepared, prepare
from geodbscan.study.request import PlanRequest


class _Places(NamedTuple):
    """The hotspots, and then the part-time ones.

    Attributes
    ----------
    centres, shapes
        Where each is.
    parts
        The part of the week in which each exists, or "" for one that all the trips show.
    demand
        With each spot's `hotspot` among them. Where the places are areas it has none.
    timeline
        The trips by place, from 1, and by time.
    clustering
        The hotspots of all the trips, counted in trips, or None where the places are areas.
    columns
        More columns for their table, some in place of the usual ones.
    """

    centres: Points
    shapes: Any
    parts: list[str]
    demand: Demand
    timeline: Timeline
    clustering: FoundHotspots | None
    columns: dict[str, Any]


def study_hotspots(city: City, request: PlanRequest) -> HotspotData:
    """Find the hotspots that a plan with these options would, and describe each through time."""
    prepared, demand = load_for_hotspots(city, request)
    counts = city.trips.counts
    places = _areas(city, demand) if demand.areas else _hotspots(city, prepared, demand)
    demand = demand.in_trips()

    name = partial(place_names, gazetteer=_gazetteer(prepared, demand))
    no_places = pd.DataFrame({"name": [], "lat": [], "lon": []})
    table = _table(city, places, name(places.centres, stations=no_places))
    events, venues = (
        surges.assign(name=pd.array(name(Points.of(surges), stations=table), "str"))
        for surges in _surges(city)
    )
    is_part_time = table["part"] != ""
    summary: HotspotSummary = {
        **trips_record(city, prepared, demand, places.clustering),
        "hotspots": int((~is_part_time).sum()),
        "events": len(events) if city.events else None,
        "venues": len(venues) if city.events else None,
        "by_chance": int((~table["stands_out"]).sum()) if "stands_out" in table else None,
        "part_time": int(is_part_time.sum()) if counts.hours_seen and not demand.areas else None,
        "weeks": trends.count_weeks(outlook.dates_of(counts)),
        "patterns": _tally(table["pattern"][~is_part_time])
        if outlook.has_patterns(counts)
        else None,
        "trends": _tally(table["trend"][~is_part_time]) if outlook.has_trends(counts) else None,
        "credits": [OSM_CREDIT] if prepared.walks.is_osm else [],
    }
    dots = sum_dots(places.demand, request.settings["walk_m"], demand.sample.spots)
    shapes = Shapes(table, places.shapes)
    return HotspotData(summary, shapes, events, venues, places.timeline, dots, counts)


def load_for_hotspots(city: City, request: PlanRequest) -> tuple[Prepared, CityDemand]:
    """Read and clean the trips unless that is done, and check the request against them."""
    # The demand keeps each spot's trips by part of the week, and has no later days to set apart.
    settings = request.settings.with_values(period=PERIOD_TEXTS, holdout=False)
    demand = city.demand(settings)
    return prepare(request, city.walks(settings), demand, city.trips.counts), demand


def _gazetteer(prepared: Prepared, demand: CityDemand) -> Gazetteer:
    request, sample = prepared.request, demand.sample.spots
    return Gazetteer(
        namer=prepared.walks.namer(request.landmarks),
        districts=request.districts.polygons if request.districts else named_zones(demand.demand),
        stands=prepared.today.places,
        middle=middle_of(sample.points, sample.trips),
        is_rough=demand.estimated is not None,
    )


def _hotspots(city: City, prepared: Prepared, demand: CityDemand) -> _Places:
    """Cluster all the trips, and then those of each part of the week."""
    found = choosing.cluster(city, prepared, demand)
    assert found is not None, "they are always sought where positions are exact"
    # However the hotspots were found, one night's event or one household makes no part-time one.
    usual = city.discounted(replace(demand, demand=found.demand), prepared.request.settings)
    count = found.hotspots.centres.size
    part_time = find_part_time(usual.demand, count, found.setting, city.trips.counts.covered.hours)
    centres = join_points(found.hotspots.centres, part_time.centres)
    cell_m = choosing.outline_cell_m(found.setting)
    shapes = outline_hotspots(part_time.demand, centres, cell_m, city.workers).shapes
    columns = {}
    # Parameters that were searched for can find clumps in any scatter.
    screening = choosing.screening_for(city, prepared.request, usual)
    if screening:
        stands_out = screening.test.are_peaks(found.hotspots.centres)
        columns["stands_out"] = np.append(stands_out, np.ones(len(part_time.parts), bool))
    labelled = found._replace(demand=part_time.demand)
    in_trips, found = choosing.in_trips(demand, labelled, prepared.request)
    timeline = count_by_time(in_trips.demand.outcomes(), _hotspot_of, city.trips.counts)
    parts = [""] * count + part_time.parts
    return _Places(centres, shapes, parts, in_trips.demand, timeline, found, columns)


def _hotspot_of(outcome: RowResults) -> Ints:
    return np.asarray(outcome.hotspot + 1)


def _areas(city: City, demand: CityDemand) -> _Places:
    """Nothing says where in an area its trips lie, so each area is taken as one place."""
    areas, spread = demand.areas, demand.in_trips().demand
    assert areas is not None
    by_part = spread.outcomes().each(partial(_trips_by_area, areas.anchors.size), "Counting")
    trips = np.sum(list(by_part), axis=0)
    order = np.lexsort((*areas.anchors, -trips))[: np.count_nonzero(trips)]
    numbers = np.zeros(areas.anchors.size, np.int64)
    numbers[order] = np.arange(1, len(order) + 1)
    timeline = count_by_time(spread.outcomes(), partial(_area_of, numbers), city.trips.counts)
    centres, shapes = areas.anchors.take(order), areas.shapes[order]
    columns = {}
    if areas.kind == ZONES:
        zones = pd.DataFrame({"zone": areas.ids, "name": areas.names}, dtype="str").iloc[order]
        names = zones["name"].where(zones["name"] != "", zones["zone"])
        columns = {"name": names.array, "zone": zones["zone"].array}
    return _Places(centres, shapes, [""] * len(order), spread, timeline, None, columns)


def _trips_by_area(areas: int, outcome: RowResults) -> Ints:
    return tally(outcome.area, outcome.rows.weight[outcome.rows.kept], areas)


def _area_of(numbers: Ints, outcome: RowResults) -> Ints:
    return np.asarray(numbers[outcome.area])


def _table(city: City, places: _Places, names: list[str]) -> pd.DataFrame:
    """The table of hotspots.csv, with the rows of the part-time hotspots too."""
    count, counts, timeline = places.centres.size, city.trips.counts, places.timeline
    table = pd.DataFrame(
        {
            "hotspot": np.arange(1, count + 1),
            **places.centres._asdict(),
            "name": names,
            "part": places.parts,
            "trips": tally(timeline.counts["place"], timeline.counts["trips"], count + 1)[1:],
            "pattern": "",
            "trend": "",
            **dict.fromkeys(("change", "change_low", "change_high"), np.nan),
        }
    )
    if outlook.has_patterns(counts):
        table["pattern"] = outlook.place_patterns(timeline, count, counts)
    if outlook.has_trends(counts):
        measured = outlook.place_trends(timeline, count, counts).round(3)
        table[["trend", "change", "change_low", "change_high"]] = measured
    return table.astype(dict.fromkeys(("name", "part", "pattern", "trend"), "str")).assign(
        **places.columns
    )


def _surges(city: City) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The tables of events and of venues, which are empty if nothing is known to be usual."""
    rows, events = city.trips.rows, city.events
    counted = count_by_slot(rows, city.trips.counts)
    venues = find_venues(counted) if counted else None
    return event_table(rows, events.surges if events else None), venue_table(rows, venues)


def _tally(words: pd.Series) -> dict[str, int]:
    """How many places have each word, the commonest first."""
    counts = words[words != ""].sort_values().value_counts()
    return {str(word): int(count) for word, count in counts.items()}
