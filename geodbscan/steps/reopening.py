"""Make a saved plan whole again, without measuring or siting anything anew."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from geodbscan._core.sphere import Points
from geodbscan.demand.areas import ZONES, Areas
from geodbscan.demand.events import find_events
from geodbscan.demand.model import Demand
from geodbscan.demand.named_periods import parse_periods, period_parts
from geodbscan.demand.spots import MergeRules, Spots
from geodbscan.demand.spreading import SpreadDemand
from geodbscan.errors import InputError
from geodbscan.evaluation.by_area import measure_areas
from geodbscan.evaluation.overview import take_overview
from geodbscan.evaluation.time.timeline import measure_timeline
from geodbscan.hotspots.choice import ClusterParameters, FoundHotspots
from geodbscan.hotspots.outlines import Outlines, number_hotspots
from geodbscan.options import settings_file
from geodbscan.options.settings import FILES, Settings
from geodbscan.plans import format_1
from geodbscan.plans.opening import damaged, read_spread, read_summary, read_tables
from geodbscan.plans.results import PlanData, PlanTables
from geodbscan.plans.summary import PlanSummary
from geodbscan.plans.trips_file import saved_results
from geodbscan.steps.bases import saved_settings
from geodbscan.steps.request import check_source
from geodbscan.steps.runs import Engine, Run, merged
from geodbscan.trips.counts import Origin
from geodbscan.trips.loading import Trips


def reopen(folder: Path, engine: Engine) -> tuple[PlanData, Run, Settings, list[str]]:
    """A saved plan, its trips, what it was made with, and the files that it lists."""
    summary, files = read_summary(folder)
    tables = read_tables(folder, summary, files)
    settings = _self_contained(saved_settings(folder, summary), folder)
    run = _load_trips(folder, summary, tables, settings, engine)
    numbers, walk_m = tables.stations["station"].to_numpy(), summary["walk_m"]
    counts = run.trips.counts
    overview = take_overview(run.demand, walk_m, run.sample.spots, numbers, run.doors, counts)
    if overview.split[:, 1].sum() != summary["served"]:
        raise damaged(folder, "trips.parquet does not have the served trips of summary.json")
    outcomes = run.demand.outcomes()
    if isinstance(run.demand, SpreadDemand):
        tables = replace(tables, by_area=measure_areas(run.demand, walk_m))
    timeline = measure_timeline(outcomes, counts, walk_m, tables.by_area)
    timeline = format_1.timeline(timeline, tables.station_hours, numbers)
    found = PlanData(summary, tables, timeline, overview, outcomes, counts)
    return found, run, settings, files


def _load_trips(
    folder: Path, summary: PlanSummary, tables: PlanTables, settings: Settings, engine: Engine
) -> Run:
    """The plan's trips with the results that they were saved with."""
    if not (path := folder / settings_file.OWN_TRIPS).exists():
        raise damaged(folder, f"{path.name} is missing")
    estimated, own = summary["estimated"], {"zones": folder / "zones.geojson", "zone_id": "zone"}
    zones = own if estimated and estimated["positions"] == ZONES else {}
    source = check_source(Settings({FILES: [path], **zones}).over(settings.only(["sample_share"])))
    source = replace(source, reading=replace(source.reading, results=True))
    numbers, clustered = tables.stations["station"].to_numpy(), summary["hotspots"] is not None
    results = partial(saved_results, numbers, clustered)
    parts = period_parts(parse_periods(settings["period"]))
    counting = MergeRules(max_repeats=settings["max_repeats"], parts=parts, results=results)
    try:
        trips = engine.read(source)
        if (trips.counts.rows_read, trips.counts.trips) != (summary["rows_read"], summary["trips"]):
            raise damaged(folder, f"{path.name} does not have the rows that summary.json counts")
        origin = Origin(summary["inputs"], summary["time_basis"], [])
        source = replace(source, record=summary["reading"])
        if estimated:
            demand: Demand = _spread(folder, estimated["positions"], trips, engine)
        else:
            demand = merged(engine, trips, counting)
        run = Run.of(engine, source, replace(trips, origin=origin), demand, settings)
        run = replace(run, estimated=estimated, events=find_events(trips.rows, trips.counts))
    except InputError:
        raise
    except (KeyError, ValueError, TypeError):
        raise damaged(folder, f"{path.name} lacks the plan's results") from None
    return run.with_hotspots(_hotspots(run, summary, tables)) if clustered else run


def _spread(folder: Path, kind: str, trips: Trips, engine: Engine) -> SpreadDemand:
    """The made-up positions as they were saved."""
    table, shapes, spread = read_spread(folder)
    if trips.zones:
        ids, names = table["zone"].tolist(), table["name"].tolist()
        anchors = trips.zones.anchors.take(trips.zones.field.find(ids))
    else:
        ids = names = [""] * len(table)
        anchors = Points.of(table)
    totals = table["trips"].to_numpy()
    return SpreadDemand(
        Spots.from_columns({name: spread[name].to_numpy(copy=True) for name in spread}),
        engine.workers,
        areas=Areas(kind, anchors, shapes, ids, names),
        area=spread["area"].to_numpy(),
        recorded=Spots(anchors, totals, totals),
        recorded_rows=trips.rows,
    )


def _hotspots(run: Run, summary: PlanSummary, tables: PlanTables) -> FoundHotspots:
    table, counted = tables.hotspots, number_hotspots(run.demand)[0]
    hotspots = counted._replace(centres=Points.of(table))
    outlines = Outlines(tables.outlines, np.asarray(table["span_m"]))
    setting = ClusterParameters(summary["eps_m"], summary["min_samples"] or 1)
    return FoundHotspots(setting, summary["reason"] or "", hotspots, run.demand, outlines)


def _self_contained(settings: Settings, folder: Path) -> Settings:
    """The same, but so that what the plan's own folder holds goes wherever the plan is saved."""
    home = folder.resolve()

    def carried(value: Any) -> Any:
        if isinstance(value, list):
            return list(map(carried, value))
        if not (isinstance(value, Path) and value.parent.resolve() == home and value.exists()):
            return value
        if value.name in settings_file.TABLE_FILES:
            return settings_file.read_table(value)
        own = Path(value.name)
        return own if own in (settings_file.OWN_TRIPS, settings_file.OWN_STATIONS) else value

    return Settings({name: carried(value) for name, value in settings.given.items()})
