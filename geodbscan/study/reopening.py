"""Make a saved plan whole again, without measuring or siting anything anew."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from geodbscan._core.sphere import Points
from geodbscan.demand.areas import ZONES, Areas
from geodbscan.demand.named_periods import parse_periods, period_parts
from geodbscan.demand.spots import MergeRules, Spots
from geodbscan.demand.spreading import SpreadDemand
from geodbscan.errors import InputError
from geodbscan.evaluation.by_area import measure_areas
from geodbscan.evaluation.overview import BOTH, GAINED, take_overview
from geodbscan.evaluation.time.timeline import measure_timeline
from geodbscan.hotspots.choice import ClusterParameters, FoundHotspots
from geodbscan.hotspots.outlines import Outlines, number_hotspots
from geodbscan.options import settings_file
from geodbscan.options.settings import Settings
from geodbscan.options.settings_file import OWN_STATIONS, OWN_TRIPS
from geodbscan.plans import format_1
from geodbscan.plans.opening import damaged, read_spread, read_summary, read_tables
from geodbscan.plans.results import PlanData, PlanTables
from geodbscan.plans.summary import PlanSummary
from geodbscan.plans.trips_file import saved_results
from geodbscan.study.city import City
from geodbscan.study.city_demand import CityDemand, EstimatedDemand
from geodbscan.study.engine import Engine
from geodbscan.study.planning import HeldPlan
from geodbscan.study.resolving import EarlierPlan, saved_settings
from geodbscan.study.source import saved_source
from geodbscan.trips.sample_shares import least_share


def reopen(folder: Path, engine: Engine) -> tuple[HeldPlan, list[str]]:
    """Open a saved plan.

    Parameters
    ----------
    folder, engine
        Where it was saved, and where to hold its trips.

    Returns
    -------
    plan
        With the figures that were saved. None of the files that it was made from is read.
    files
        The names of its files.

    Raises
    ------
    InputError
        If the folder holds no plan, or a damaged one.
    """
    summary, files = read_summary(folder)
    tables = read_tables(folder, summary, files)
    settings = _self_contained(saved_settings(folder, summary), folder)
    city = _saved_city(folder, summary, settings, engine)
    try:
        demand = _saved_demand(folder, city, summary, tables, settings)
    except InputError:
        raise
    except (KeyError, ValueError, TypeError):
        raise damaged(folder, f"{OWN_TRIPS} lacks the plan's results") from None
    numbers, walk_m = tables.stations["station"].to_numpy(), summary["walk_m"]
    counts = city.trips.counts
    overview = take_overview(
        demand.demand, walk_m, demand.sample.spots, numbers, demand.doors, counts
    )
    by_fate = overview.dots.trips_by_fate
    if by_fate[GAINED] + by_fate[BOTH] != summary["served"]:
        raise damaged(folder, f"{OWN_TRIPS} does not have the served trips of summary.json")
    if isinstance(demand, EstimatedDemand):
        tables = replace(tables, by_area=measure_areas(demand.demand, walk_m))
    outcomes = demand.demand.outcomes()
    timeline = measure_timeline(outcomes, counts, walk_m, tables.by_area)
    timeline = format_1.timeline(timeline, tables.station_hours, numbers)
    data = PlanData(summary, tables, timeline, overview, outcomes, counts)
    hotspots = None if summary["hotspots"] is None else _hotspots(demand, summary, tables)
    return HeldPlan(data, city, settings, demand, hotspots, None), files


def _saved_city(folder: Path, summary: PlanSummary, settings: Settings, engine: Engine) -> City:
    """The city of the plan's own trips, whose rows come with the results that they were given."""
    reading = settings.only(["sample_share"])
    if summary["estimated"] and summary["estimated"]["positions"] == ZONES:
        reading = reading.with_values(zones=folder / "zones.geojson", zone_id="zone")
    source = saved_source(reading, EarlierPlan(reading, summary), folder)
    return City(replace(source, reading=replace(source.reading, results=True)), engine)


def _saved_demand(
    folder: Path, city: City, summary: PlanSummary, tables: PlanTables, settings: Settings
) -> CityDemand:
    """The plan's trips by position, each with the station and hotspot that it was saved with."""
    trips = city.trips
    if trips.counts.trips != summary["trips"]:
        raise damaged(folder, f"{OWN_TRIPS} does not have the rows that summary.json counts")
    if summary["estimated"]:
        spread = _saved_spread(folder, city, summary["estimated"]["positions"])
        return EstimatedDemand.of_spread(spread, summary["estimated"])
    numbers = tables.stations["station"].to_numpy()
    rules = MergeRules(
        max_repeats=settings["max_repeats"],
        parts=period_parts(parse_periods(settings["period"])),
        results=partial(saved_results, numbers, summary["hotspots"] is not None),
    )
    demand = city.engine.merged(trips, rules)
    return CityDemand.of(demand, trips, least_share(settings["sample_share"]), city.workers)


def _saved_spread(folder: Path, city: City, kind: str) -> SpreadDemand:
    """The made-up positions as they were saved."""
    table, shapes, spread = read_spread(folder)
    zones = city.trips.zones
    if zones:
        ids, names = table["zone"].tolist(), table["name"].tolist()
        anchors = zones.anchors.take(zones.field.find(ids))
    else:
        ids = names = [""] * len(table)
        anchors = Points.of(table)
    totals = table["trips"].to_numpy()
    return SpreadDemand(
        Spots.from_columns({name: spread[name].to_numpy(copy=True) for name in spread}),
        city.workers,
        areas=Areas(kind, anchors, shapes, ids, names),
        area=spread["area"].to_numpy(),
        recorded=Spots(anchors, totals, totals),
        recorded_rows=city.trips.rows,
    )


def _hotspots(demand: CityDemand, summary: PlanSummary, tables: PlanTables) -> FoundHotspots:
    hotspots = number_hotspots(demand.demand)[0]._replace(centres=Points.of(tables.hotspots))
    outlines = Outlines(tables.outlines, np.asarray(tables.hotspots["span_m"]))
    parameters = ClusterParameters(summary["eps_m"], summary["min_samples"] or 1)
    return FoundHotspots(parameters, summary["reason"] or "", hotspots, demand.demand, outlines)


def _self_contained(settings: Settings, folder: Path) -> Settings:
    """The same settings, but what the plan's own folder holds goes wherever it is saved next."""
    home = folder.resolve()

    def carried(value: Any) -> Any:
        if isinstance(value, list):
            return list(map(carried, value))
        if not (isinstance(value, Path) and value.parent.resolve() == home and value.exists()):
            return value
        if value.name in settings_file.TABLE_FILES:
            return settings_file.read_table(value)
        relative = Path(value.name)
        return relative if relative in (OWN_TRIPS, OWN_STATIONS) else value

    return Settings({name: carried(value) for name, value in settings.given.items()})
