"""The figures of summary.json, and the part of them that every command records."""

from collections.abc import Iterable
from importlib.metadata import version

import numpy as np

from geodbscan._core.arrays import sum_by_key
from geodbscan._core.sphere import Points, cell_centres, cell_ids, join_points
from geodbscan.demand.spots import Spots
from geodbscan.errors import Notice
from geodbscan.evaluation.bays.assumptions import assumptions_of
from geodbscan.evaluation.scoring import score
from geodbscan.hotspots.choice import FoundHotspots
from geodbscan.inputs.geography.towns import town_near
from geodbscan.notices import full_text, in_words
from geodbscan.plans.results import PlanTables
from geodbscan.plans.summary import (
    FORMAT,
    OSM_CREDIT,
    Closures,
    Phase,
    PlanSummary,
    Record,
    Rival,
)
from geodbscan.plans.warnings import plan_notices, trip_notices
from geodbscan.siting.constraints.must_serve import required_places
from geodbscan.study.assembly.parts import Chosen, Measured
from geodbscan.study.city import City
from geodbscan.study.city_demand import CityDemand
from geodbscan.study.preparing import Prepared
from geodbscan.trips.traces.trace_privacy import anonymous_record, anonymous_settings
from geodbscan.validation.baseline import random_baseline
from geodbscan.validation.expected import expect

#: The trips are said to be near the town of their busiest square of this side: a town centre.
_CENTRE_M = 3000


def trips_record(
    city: City, prepared: Prepared, demand: CityDemand, found: FoundHotspots | None
) -> Record:
    """What every command's summary starts with.

    Parameters
    ----------
    city, prepared
        The trips, and what was asked of them.
    demand, found
        Their demand and any hotspots, counted in trips.

    Returns
    -------
    Record
        Its warnings are those about the options and the trips.
    """
    counts, origin, doors, events = city.trips.counts, city.trips.origin, demand.doors, city.events
    request = prepared.request
    dates = counts.by_date.index.strftime("%Y-%m-%d")
    knows_doors = len(dates) and not demand.estimated
    reading = city.source.record
    settings = request.settings.record() | {"goal": request.search.goal if request.search else None}
    if counts.rejected["not_pickup"]:  # These are GPS traces, whose files may be named for cabs.
        reading, settings = anonymous_record(reading), anonymous_settings(settings)
    record: Record = {
        "format": FORMAT,
        "version": version("geodbscan"),
        "rows_read": counts.rows_read,
        "rows_kept": counts.rows_kept,
        "rejected": counts.rejected,
        "trips": counts.trips,
        "inputs": origin.inputs,
        "near": town_near(_busiest_area(demand.sample.spots)),
        "estimated": demand.estimated,
        "period": {"first": dates[0], "last": dates[-1]} if len(dates) else None,
        "time_basis": origin.time_basis,
        "method": ("dbscan" if found.setting.eps_m else "hdbscan") if found else None,
        "eps_m": found.setting.eps_m if found else None,
        "min_samples": found.setting.min_samples if found else None,
        "reason": found.reason if found else None,
        "hotspots": found.hotspots.centres.size if found else None,
        "outliers": counts.trips - int(found.hotspots.trips.sum()) if found else None,
        "routines": int(doors.is_routine.sum()) if knows_doors else None,
        "routine_trips": int(doors.trips[doors.is_routine].sum()) if knows_doors else None,
        "one_door": 2 * int(doors.trips.max(initial=0)) > counts.trips,
        "events": events.size if events else None,
        "event_trips": events.trips if events else None,
        "walk_m": prepared.walks.walking.walk_m,
        "reading": reading,
        "settings": settings,
        "warnings": [],
        "warning_details": [],
    }
    has_crs = request.settings.has("crs") or "crs" in (reading or {})
    hotspots = found.hotspots if found else None
    about_trips = trip_notices(record, hotspots, counts.trips_per_record, has_crs)
    _set_warnings(record, [*prepared.notices, *about_trips, *origin.warnings])
    return record


def _set_warnings(record: Record, notices: Iterable[Notice]) -> None:
    record["warning_details"] = in_words(notices)
    record["warnings"] = list(map(full_text, record["warning_details"]))


def _busiest_area(sample: Spots) -> Points:
    ids, trips = sum_by_key(cell_ids(sample.points, _CENTRE_M), sample.trips)
    return cell_centres(ids[[np.argmax(trips)]], _CENTRE_M)


def summarise(
    city: City, prepared: Prepared, chosen: Chosen, measured: Measured, tables: PlanTables
) -> PlanSummary:
    """Every figure of a plan that was asked for, chosen and measured so, and has these tables."""
    selection, holdout = chosen.selection, chosen.validation.holdout
    evaluation, walking = measured.evaluation, prepared.walks.walking
    counts, sizes, unreached = city.trips.counts, evaluation.sizes, evaluation.unreached
    history = prepared.request.start.history
    is_from_osm = prepared.walks.is_osm or (history is not None and history["from_osm"])
    over_capacity = evaluation.table.get("over_capacity")
    expected = expect(evaluation, counts, chosen.descent.optimism, walking.walk_m)
    sample = measured.demand.sample.spots
    sizing, recorded = measured.measures.sizing, measured.measures.recorded
    required = required_places(prepared.problem.constraints)
    summary: PlanSummary = {
        **trips_record(city, prepared, measured.demand, measured.hotspots),
        "stations": chosen.stations.size,
        "distance": walking.name,
        "expected_share": expected.share,
        "expected_share_range": expected.share_range,
        "expected_access": expected.access,
        "expected_access_range": expected.access_range,
        "expected_range_for": expected.range_for,
        "served": evaluation.score.served,
        **evaluation.score.figures(),
        "goal": chosen.goal,
        "upper_bound": selection.upper_bound,
        "largest_hotspots": _largest_hotspots(prepared, chosen, measured),
        "today": measured.today.figures if measured.today else None,
        "existing": evaluation.stands,
        "review": measured.review[1] if measured.review else None,
        "straight_line": evaluation.straight_line,
        "baseline": random_baseline(sample, walking, chosen.stations, city.workers),
        "hotspots_without_station": dict(selection.hotspots_left_out),
        "capped": selection.is_capped,
        "stations_not_opened": selection.unopened,
        "candidates_left_out": selection.unused_candidates,
        "off_street": unreached.off_street if unreached else None,
        "no_path": unreached.no_path if unreached else None,
        "holdout_from": holdout.first_late_day if holdout else None,
        "holdout_trips": int(counts.by_date[holdout.first_late_day :].sum()) if holdout else None,
        "holdout_stations": holdout.stations if holdout else None,
        "holdout_share": holdout.late["served_share"] if holdout else None,
        "holdout_access": holdout.late["access"] if holdout else None,
        "days": len(counts.by_date),
        "scaled_by": 1 / measured.measures.sample_share,
        "bays": int(sizes.columns["bays"].sum()) if sizes else None,
        "bays_needed": int(sizes.columns["bays_needed"].sum()) if sizes else None,
        "bays_needed_if": sizes.under_other_guesses if sizes else None,
        "assumptions": assumptions_of(sizing) if sizing else None,
        "departures": recorded.stand_use,
        "dwell": recorded.dwell,
        "queues": evaluation.queues,
        "over_capacity": None if over_capacity is None else round(float(over_capacity.sum()), 2),
        "unserved": evaluation.unserved,
        "credits": [OSM_CREDIT] if is_from_osm else [],
        "periods": evaluation.periods,
        "phases": _phases(chosen, tables),
        "closed": _closures(measured, tables),
        "must_serve": required.served_by(walking, chosen.stations) if required else None,
        "without": dict(chosen.validation.without) or None,
        "lineage": chosen.descent.lineage,
        "chosen_from": chosen.descent.chosen_from,
    }
    about_plan = [*plan_notices(summary, tables), *chosen.descent.notices]
    _set_warnings(summary, [*about_plan, *summary["warning_details"]])
    return summary


def _phases(chosen: Chosen, tables: PlanTables) -> list[Phase] | None:
    """The coverage table opens stations phase by phase, so each phase ends at one of its rows."""
    if "phase" not in tables.stations:
        return None
    kinds = tables.stations.set_index("station")[["phase", "existing"]]
    opened = tables.coverage.join(kinds, "station_added").query("not existing")
    ends = opened.assign(stations=np.arange(1, len(opened) + 1)).groupby("phase").last()
    sited_now = chosen.validation.phases_alone
    alone = [*[None] * (len(ends) - len(sited_now)), *sited_now]  # A base's phases come first.
    return [
        {
            "phase": int(end.Index),
            "stations": int(end.stations),
            "served_share": end.served_share,
            "access": end.access,
            "alone": figures,
        }
        for end, figures in zip(ends.itertuples(), alone, strict=False)
    ]


def _closures(measured: Measured, tables: PlanTables) -> Closures | None:
    if tables.closed is None or measured.today is None:
        return None
    today, moved = measured.today.figures, int(tables.closed["moved_m"].count())
    return {
        "stations": len(tables.closed) - moved,
        "moved": moved,
        "trips_lost": int(tables.closed["trips_lost"].sum()),
        "before": {
            "stations": today["stations"],
            "served_share": today["served_share"],
            "access": today["access"],
        },
    }


def _largest_hotspots(prepared: Prepared, chosen: Chosen, measured: Measured) -> Rival | None:
    """The figures with the largest hotspots' centroids in place of the stations that were sited."""
    new, kept = chosen.selection.new, chosen.selection.kept
    if not (chosen.goal and new.size and measured.hotspots):
        return None
    rules = prepared.problem.rules()
    centres = measured.hotspots.hotspots.most_counted_first
    centres, allowed = rules.place(centres, rules.centroid_snap_m)
    largest = centres.take(np.flatnonzero(allowed)[: new.size])
    rival = score(measured.demand.demand, rules.walking, join_points(largest, kept.points))
    return {"stations": largest.size, **rival.figures()}
