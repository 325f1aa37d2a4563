"""A plan's small tables, each as it is saved."""

from typing import Any

import numpy as np
import pandas as pd

from geodbscan.evaluation.time.profiles import station_hours
from geodbscan.inputs.geography.places import Places
from geodbscan.plans.opening import HOTSPOT_COLUMNS
from geodbscan.plans.results import PlanTables
from geodbscan.stations.naming import place_names
from geodbscan.study.assembly.parts import Chosen, Measured
from geodbscan.study.assembly.site_maps import kerb_lines, site_maps
from geodbscan.study.preparing import Prepared


def plan_tables(prepared: Prepared, chosen: Chosen, measured: Measured) -> PlanTables:
    """The tables of a plan that was asked for, chosen and measured so."""
    evaluation, kerbs = measured.evaluation, prepared.walks.kerbs
    candidates = chosen.selection.candidates
    hotspots, outlines = _hotspots(measured)
    return PlanTables(
        stations=_stations(prepared, chosen, measured),
        hotspots=hotspots,
        outlines=outlines,
        coverage=evaluation.coverage,
        station_hours=station_hours(evaluation.timeline, chosen.stations.numbers),
        candidates=_candidates(candidates) if candidates else None,
        districts=evaluation.districts,
        street_reach=evaluation.street_reach,
        closed=_closed(prepared, measured),
        by_area=evaluation.by_area,
        kerbs=kerb_lines(kerbs, evaluation) if kerbs else None,
        sites=site_maps(prepared, chosen, measured) if kerbs else None,
    )


def _stations(prepared: Prepared, chosen: Chosen, measured: Measured) -> pd.DataFrame:
    """The measured table, with `stable`, `moved_m`, the order of building and any verdicts."""
    table, coverage = measured.evaluation.table.copy(), measured.evaluation.coverage
    request, holdout = prepared.request, chosen.validation.holdout
    if holdout:
        table.insert(table.columns.get_loc("moved_m"), "stable", holdout.stable)
    if not request.is_at_hotspots and not table["existing"].all():
        opened = coverage.assign(trips_added=np.diff(coverage["served"], prepend=0))
        opened = opened[opened["station_added"].isin(table["station"][~table["existing"]])]
        opened = opened.assign(build_order=np.arange(1, len(opened) + 1)).set_index("station_added")
        for name in ("build_order", "trips_added"):
            values = table["station"].map(opened[name].astype("Int64"))
            table.insert(table.columns.get_loc("top_spot_share"), name, values)
    if measured.review:
        for name, column in measured.review[0].items():
            table.insert(table.columns.get_loc("top_spot_share"), name, column)
    settings = request.settings
    can_move = settings.has("streets") or settings.has("exclude") or settings["site"] == "pickup"
    return table if can_move else table.drop(columns="moved_m")


def _closed(prepared: Prepared, measured: Measured) -> pd.DataFrame | None:
    """closed.csv, if any stand closes or moves, or if a search was allowed to close one."""
    search = prepared.request.search
    may_close = search is not None and (search.close or search.relocate)
    if measured.today and (may_close or len(measured.today.closed)):
        return measured.today.closed
    return None


def _hotspots(measured: Measured) -> tuple[pd.DataFrame, Any]:
    """The table of hotspots.geojson, and a shape for each of its rows."""
    found, evaluation = measured.hotspots, measured.evaluation
    if not (found and found.outlines):
        return pd.DataFrame(columns=list(HOTSPOT_COLUMNS)).astype(HOTSPOT_COLUMNS), np.empty(0, "O")
    hotspots = found.hotspots
    table = pd.DataFrame(
        {
            "hotspot": np.arange(1, hotspots.centres.size + 1),
            "trips": hotspots.trips,
            "core_trips": hotspots.core_trips,
            "span_m": found.outlines.span_m,
            **hotspots.centres._asdict(),
        }
    )
    if len(table):  # An empty layer is saved with no columns, and opens with only those above.
        table["name"] = place_names(hotspots.centres, evaluation.gazetteer, evaluation.table)
    return table, found.outlines.shapes


def _candidates(places: Places) -> pd.DataFrame:
    numbers = np.arange(1, places.points.size + 1)
    table = pd.DataFrame({"candidate": numbers, **places.points._asdict()})
    labels = {"name": places.names, "ref": places.refs}
    return table.assign(**{name: texts for name, texts in labels.items() if texts.any()})
