"""The third step: the stations, first scored and then tested, and the curve of their number."""

from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

import pandas as pd

from geodbscan.app.views import charts
from geodbscan.app.views.answers import Answer, Asked
from geodbscan.app.work.desk import Desk
from geodbscan.app.work.draft import Draft
from geodbscan.app.work.resiting import layout_of
from geodbscan.app.work.station_changes import clear_areas
from geodbscan.errors import InputError
from geodbscan.options.combinations import SEARCH_OPTIONS
from geodbscan.options.declared import OPTIONS
from geodbscan.plans.results import PlanData
from geodbscan.report.maps.framing import plan_view
from geodbscan.report.maps.live.plan_map import plan_parts
from geodbscan.report.maps.live.sketch_maps import plan_sketch_parts
from geodbscan.report.maps.still.plan_scene import plan_still
from geodbscan.report.stand_rows import shown_stands
from geodbscan.report.station_rows import shown_stations
from geodbscan.report.text import decision
from geodbscan.study.sketching import PlanSketch, served_curve, sketch_plan

#: The curve runs to the next multiple of this many stations, up to the most that is quick to site.
_CURVE_STEP, _LONGEST_CURVE = 100, 500
#: The curve is that of a free choice beside today's stands, so these do not bear on it.
_NOT_OF_CURVE = {
    *SEARCH_OPTIONS,
    *("base", "effort", "district_stations", "district_share", "max_bays", "eps_m", "min_samples"),
}


class Headline(NamedTuple):
    """The figures that lead the step. `state` is "searching", "checking" or "final"."""

    new_stations: int
    served_share: float
    access: float
    is_estimate: bool
    state: str


def plan_step(desk: Desk, draft: Draft, asked: Asked) -> Iterator[Answer]:
    """Make the draft's plan, with a first answer unless the whole one is remembered."""
    analysis, wanted = desk.analysis, draft.in_force()
    areas = clear_areas(desk, draft)
    for_map = {"layout": layout_of(draft), "areas": areas.__geo_interface__}
    yield Answer({"areas": len(areas)})
    if not analysis.known("plan", wanted):
        yield _first_answer(analysis.ask(sketch_plan, wanted), draft, for_map)
    plan = analysis.plan(draft).data
    answer = whole_answer(plan)
    yield answer._replace(for_map=for_map | _editing(plan.tables.stations, can_edit=True))
    analysis.stations(draft)  # So that the first drag need not wait for them.
    yield Answer({"curve": _curve(desk, draft, answer.values["headline"].new_stations)})


def _first_answer(sketch: PlanSketch, draft: Draft, for_map: dict[str, Any]) -> Answer:
    stations, score = sketch.stations.table, sketch.score
    headline = Headline(
        int((~stations["existing"]).sum()),
        score.served_share,
        score.access,
        sketch.is_estimate,
        "searching" if sketch.may_improve else "checking",
    )
    kinds = {"has_today": sketch.has_today, "is_estimate": sketch.is_estimate}
    return Answer(
        {"headline": headline},
        partial(plan_sketch_parts, stations, score.by_station, sketch.dots, sketch.walk_m, **kinds),
        is_first=True,
        for_map=for_map | _editing(stations, can_edit=draft.is_by_hand),
    )


def whole_answer(plan: PlanData) -> Answer:
    """A plan's figures, sentences and map, as its report has them."""
    summary, shown = plan.summary, shown_stations(plan)
    stations = plan.tables.stations
    headline = Headline(
        int((~stations["existing"]).sum()),
        summary["served_share"],
        summary["access"],
        bool(summary["estimated"]),
        "final",
    )
    values = {
        "headline": headline,
        "summary": summary,
        "proposal": decision.proposal(summary),
        "answers": decision.answers(plan),
        "stations": sorted(shown.stations, key=lambda one: one["existing"]),
        "pinned": _pinned(stations),
        "stands": shown_stands(plan, shown.times),
    }
    return Answer(
        values, partial(plan_parts, plan, shown), lambda: plan_still(plan, shown, plan_view(plan))
    )


def _pinned(stations: pd.DataFrame) -> list[int]:
    return stations["station"][stations["fixed"]].tolist() if "fixed" in stations else []


def _editing(stations: pd.DataFrame, *, can_edit: bool) -> dict[str, Any]:
    return {"canEdit": can_edit, "pinned": _pinned(stations)}


def _curve(desk: Desk, draft: Draft, new_stations: int) -> charts.Curve | None:
    most = min((new_stations // _CURVE_STEP + 1) * _CURVE_STEP, _LONGEST_CURVE)
    free = draft.only(set(OPTIONS) - _NOT_OF_CURVE).with_options({"stations": str(most)}).in_force()
    if "base" in draft.files and "existing" not in draft.files:  # Only the base has the stands.
        free = free.with_file("base", draft.files["base"])
    try:
        shares = desk.analysis.recall("curve", free, lambda: desk.analysis.ask(served_curve, free))
    except InputError:  # The plan itself could be made, and does without a curve.
        return None
    return charts.curve(shares, new_stations)
