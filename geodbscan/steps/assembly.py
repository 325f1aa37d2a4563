"""Put what was sited and measured together as a plan: its summary and its tables."""

import hashlib
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from geodbscan._core.sphere import join_points
from geodbscan.evaluation.closures import measure_closures
from geodbscan.evaluation.evaluate import Evaluation, Measures
from geodbscan.evaluation.scoring import Figures, score
from geodbscan.evaluation.time.profiles import station_hours
from geodbscan.hotspots.choice import FoundHotspots
from geodbscan.hotspots.outlines import Outlines, outline_hotspots
from geodbscan.plans.opening import HOTSPOT_COLUMNS
from geodbscan.plans.results import PlanData, PlanTables
from geodbscan.plans.summary import OSM_CREDIT, Closures, Lineage, Phase, PlanSummary, Rival
from geodbscan.plans.warnings import plan_warnings
from geodbscan.siting.by_search import Sited
from geodbscan.siting.problem import Centroids
from geodbscan.siting.site import Placement
from geodbscan.stations.naming import place_names
from geodbscan.steps.request import Request
from geodbscan.steps.runs import Run
from geodbscan.steps.site_maps import kerb_lines, site_maps
from geodbscan.validation.baseline import random_baseline
from geodbscan.validation.expected import expect
from geodbscan.validation.holdout import Holdout
from geodbscan.validation.replanning import Tests

#: Outlines are drawn around cells a quarter of eps wide, and no finer than a GPS fix's error.
_LEAST_OUTLINE_CELL_M, _HDBSCAN_OUTLINE_CELL_M = 10.0, 15.0


def assemble(
    run: Run, request: Request, placement: Placement, measured: Evaluation, tests: Tests
) -> tuple[PlanData, Run]:
    """The plan, and the run as an edit of that plan will need it."""
    if run.found and run.found.outlines is None:
        run = replace(run, found=run.found._replace(outlines=_outlines(run, run.found)))
    closed, stations = None, placement.stations
    if placement.closed:
        closed = measure_closures(
            measured.demand,
            request.rules.walking,
            placement.closed,
            placement.fixed,
            stations.numbers,
        )
    tables = PlanTables(
        _station_table(request, measured, tests.holdout),
        *_hotspot_table(run.found, request.measures),
        measured.coverage,
        station_hours(measured.timeline, stations.numbers),
        placement.sited and _candidate_table(placement.sited),
        measured.districts,
        measured.street_reach,
        closed,
        measured.by_area,
    )
    if kerbs := request.rules.kerbs:
        tables = replace(
            tables,
            kerbs=kerb_lines(kerbs, measured),
            sites=site_maps(run, request, placement, measured),
        )
    summary = _summary(run, request, placement, measured, tests, closed)
    found = PlanData(
        summary,
        tables,
        measured.timeline,
        measured.overview,
        measured.outcomes,
        run.trips.counts,
    )
    summary["warnings"] = [*plan_warnings(found), *request.start.warnings, *summary["warnings"]]
    return found, replace(run, demand=measured.demand)


def _summary(
    run: Run,
    request: Request,
    placement: Placement,
    measured: Evaluation,
    tests: Tests,
    closed: pd.DataFrame | None,
) -> PlanSummary:
    """Every figure of the plan. Its warnings are only those about the trips so far."""
    stations, sited, unreached = placement.stations, placement.sited, measured.unreached
    optimism, holdout = _optimism(run, request, placement, tests.optimism), tests.holdout
    over = measured.table.get("over_capacity")
    counts, sizes = run.trips.counts, measured.sizes
    expected = expect(measured, counts, optimism, request.rules.walking.walk_m)
    return {
        **run.record(request),
        "stations": stations.size,
        "distance": request.rules.walking.name,
        "expected_share": expected.share,
        "expected_share_range": expected.share_range,
        "expected_access": expected.access,
        "expected_access_range": expected.access_range,
        "expected_range_for": expected.range_for,
        "served": measured.score.served,
        **measured.score.figures(),
        "goal": request.measures.goal if sited else None,
        "upper_bound": sited.upper_bound if sited else None,
        "largest_hotspots": _largest_hotspots(run, request, placement),
        "existing": measured.stands,
        "straight_line": measured.straight_line,
        "baseline": random_baseline(run.sample.spots, request.rules.walking, stations, run.workers),
        "hotspots_without_station": placement.left_out,
        "capped": placement.is_capped,
        "stations_not_opened": sited.unopened if sited else None,
        "candidates_left_out": sited.left_out if sited else None,
        "off_street": unreached.off_street if unreached else None,
        "no_path": unreached.no_path if unreached else None,
        "holdout_from": holdout.first_late_day if holdout else None,
        "holdout_trips": int(counts.by_date[holdout.first_late_day :].sum()) if holdout else None,
        "holdout_stations": holdout.stations if holdout else None,
        "holdout_share": holdout.late["served_share"] if holdout else None,
        "holdout_access": holdout.late["access"] if holdout else None,
        "days": len(counts.by_date),
        "scaled_by": 1 / request.measures.sample_share,
        "bays": sizes and int(sizes.columns["bays"].sum()),
        "bays_needed": sizes and int(sizes.columns["bays_needed"].sum()),
        "bays_needed_if": sizes and sizes.under_other_guesses,
        "over_capacity": round(float(over.sum()), 2) if over is not None else None,
        "unserved": measured.unserved,
        "credits": [OSM_CREDIT] * (request.from_osm or request.start.from_osm),
        "periods": measured.periods,
        "phases": _phases(measured, tests.without),
        "closed": _closures(run, request, placement, closed),
        "without": {n: f for n, f in tests.without.items() if not n.startswith("phase")} or None,
        "lineage": _lineage(run, request, placement, optimism),
    }


def _phases(measured: Evaluation, alone: Mapping[str, Figures]) -> list[Phase] | None:
    """The coverage table opens stations phase by phase, so each phase ends at one of its rows."""
    if "phase" not in (table := measured.table.set_index("station")):
        return None
    opened = measured.coverage.join(table[["phase", "existing"]], "station_added")
    opened = opened.assign(stations=(~opened["existing"]).cumsum())[~opened["existing"]]
    ends = opened.groupby("phase").last()
    first = len(ends) - sum(name.startswith("phase") for name in alone)  # A base's come before.
    return [
        {
            "phase": int(row.Index),
            "stations": int(row.stations),
            "served_share": row.served_share,
            "access": row.access,
            "alone": alone.get(f"phase {place - first}"),
        }
        for place, row in enumerate(ends.itertuples(), 1)
    ]


def _closures(
    run: Run, request: Request, placement: Placement, table: pd.DataFrame | None
) -> Closures | None:
    if table is None or not placement.closed:
        return None
    before = join_points(placement.closed.points, placement.fixed)
    figures = score(run.demand, request.rules.walking, before).figures()
    return {
        "stations": len(table),
        "trips_lost": int(table["trips_lost"].sum()),
        "before": {"stations": before.size, **figures},
    }


def _optimism(run: Run, request: Request, placement: Placement, own: Figures) -> Figures:
    """That of the stations sited now, and of a base's if it was chosen from these same trips."""
    base = request.start.lineage
    if not base or base["fitted_trips"] != run.trips.counts.fingerprint:
        return own
    kept = min(placement.fixed.size / max(base["fitted_stations"], 1), 1)
    return {
        "served_share": own["served_share"] + kept * base["optimism"]["served_share"],
        "access": own["access"] + kept * base["optimism"]["access"],
    }


def _lineage(run: Run, request: Request, placement: Placement, optimism: Figures) -> Lineage:
    """A plan that numbered all its stations itself starts a line, named by where they stand."""
    base, stations = request.start.lineage, placement.stations
    if base and not placement.new.size:
        return base | {"last_station": stations.last_number}
    name = base["id"] if base else None
    if not base and not request.start.stations.numbers.any():
        name = hashlib.sha256(np.array(stations.points).round(6).tobytes()).hexdigest()[:16]
    return {
        "id": name,
        "last_station": stations.last_number,
        "fitted_trips": run.trips.counts.fingerprint,
        "fitted_stations": stations.size,
        "optimism": optimism,
    }


def _largest_hotspots(run: Run, request: Request, placement: Placement) -> Rival | None:
    """The figures with the largest hotspots' centroids in place of the sited stations."""
    if not (placement.sited and len(placement.sited.chosen) and run.found):
        return None
    rules = request.rules
    centres, allowed = rules.place(run.found.hotspots.most_counted_first, rules.centroid_snap_m)
    largest = centres.take(np.flatnonzero(allowed)[: len(placement.sited.chosen)])
    rival = score(run.demand, rules.walking, join_points(largest, placement.fixed))
    return {"stations": largest.size, **rival.figures()}


def _station_table(request: Request, measured: Evaluation, holdout: Holdout | None) -> pd.DataFrame:
    """The measured table, with `stable`, `moved_m` and the order of building where they apply."""
    table, settings = measured.table.copy(), request.settings
    if holdout:
        table.insert(table.columns.get_loc("moved_m"), "stable", holdout.stable)
    if not isinstance(request.wanted, Centroids) and not table["existing"].all():
        added = measured.coverage.assign(trips=np.diff(measured.coverage["served"], prepend=0))
        added = added[added["station_added"].isin(table["station"][~table["existing"]])]
        columns = {
            "build_order": np.arange(1, len(added) + 1),
            "trips_added": added["trips"].to_numpy(),
        }
        for name, values in columns.items():
            by_number = pd.Series(values, added["station_added"].to_numpy(), "Int64")
            table.insert(
                table.columns.get_loc("top_spot_share"), name, table["station"].map(by_number)
            )
    can_move = settings.has("streets") or settings.has("exclude") or settings["site"] == "pickup"
    return table if can_move else table.drop(columns="moved_m")


def _outlines(run: Run, found: FoundHotspots) -> Outlines:
    eps_m = found.setting.eps_m
    cell_m = max(eps_m / 4, _LEAST_OUTLINE_CELL_M) if eps_m else _HDBSCAN_OUTLINE_CELL_M
    return outline_hotspots(run.demand, found.hotspots, cell_m, run.workers)


def _hotspot_table(found: FoundHotspots | None, measures: Measures) -> tuple[pd.DataFrame, object]:
    if not (found and found.outlines):
        return pd.DataFrame(columns=list(HOTSPOT_COLUMNS)).astype(HOTSPOT_COLUMNS), np.empty(0, "O")
    hotspots, (shapes, span_m) = found.hotspots, found.outlines
    numbers = np.arange(1, hotspots.centres.size + 1)
    columns = numbers, hotspots.trips, hotspots.core_trips, span_m, *hotspots.centres
    table = pd.DataFrame(dict(zip(HOTSPOT_COLUMNS, columns, strict=True)))
    if measures.namer or measures.districts:
        table["name"] = place_names(hotspots.centres, measures.namer, measures.districts)
    return table, shapes


def _candidate_table(sited: Sited) -> pd.DataFrame:
    points, names, refs, _ = sited.candidates
    table = pd.DataFrame({"candidate": np.arange(1, points.size + 1), **points._asdict()})
    return table.assign(**{n: text for n, text in (("name", names), ("ref", refs)) if text.any()})
