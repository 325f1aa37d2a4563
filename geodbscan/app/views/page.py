"""The page, and the messages that fill it in as a step's answers come."""

from collections.abc import Callable, Iterator
from functools import cache, partial
from importlib.resources import files
from typing import Any

import jinja2

from geodbscan.app.views import forms, problems
from geodbscan.app.views.answers import Answer, Asked
from geodbscan.app.views.data_step import data_step
from geodbscan.app.views.explore_step import explore_step
from geodbscan.app.views.fleet_step import fleet_step
from geodbscan.app.views.plan_step import plan_step
from geodbscan.app.views.problems import Problem
from geodbscan.app.views.scenario_steps import compare_step, send_step
from geodbscan.app.work import jobs, scenarios
from geodbscan.app.work.desk import Desk
from geodbscan.app.work.draft import Draft
from geodbscan.app.work.uploads import MOST_UPLOAD_BYTES
from geodbscan.report import templates
from geodbscan.report.maps.basemap import choose_basemap
from geodbscan.report.maps.live.plugin import MAP_SCRIPTS
from geodbscan.report.maps.still.scene import Still

_STEPS: dict[str, Callable[[Desk, Draft, Asked], Iterator[Answer]]] = {
    "data": data_step,
    "explore": explore_step,
    "plan": plan_step,
    "fleet": fleet_step,
    "compare": compare_step,
    "send": send_step,
}
#: The steps that have something to show when the draft has no trips.
_OF_SCENARIOS = ("compare", "send")
_PAGE_SCRIPTS = ("morphing", "server", "status", "placing", "stage", "uploads", "controls", "start")
#: After a first answer, the browser gets the processor for this long to draw it. If the user's hand
#: is still moving, the slow work is then never begun.
_DRAWING_S = 0.2


@cache
def _environment() -> jinja2.Environment:
    """The report's filters and templates, with the app's own before them."""
    shared = templates.environment()
    assert shared.loader
    own = jinja2.PackageLoader("geodbscan.app", "assets")
    return shared.overlay(loader=jinja2.ChoiceLoader([own, shared.loader]))


def _asset(*path: str) -> str:
    return files("geodbscan.app").joinpath("assets", *path).read_text(encoding="utf-8")


def shell() -> str:
    """The page as it first loads, which holds nothing of the user's."""
    return _environment().get_template("shell.html").render(most_upload_bytes=MOST_UPLOAD_BYTES)


def style() -> str:
    shared = map(templates.asset, ("page.css", "still.css", "map.css"))
    return "\n".join([*shared, _asset("app.css")])


def script() -> str:
    """The page's scripts, in one scope. Those of the live map can run only once Leaflet has."""
    of_map = [name for name in MAP_SCRIPTS if name != "elements.js"]
    live_map = f"{templates.script(*of_map, 'map/replacing.js')}\n{_asset('scripts', 'live.js')}"
    own = (_asset("scripts", f"{name}.js") for name in _PAGE_SCRIPTS)
    return "\n".join(
        [
            '(() => {\n"use strict";',
            templates.script("elements.js", "loading.js"),
            f"function startLiveMap() {{\n{live_map}\nreturn new LiveStage();\n}}",
            *own,
            "})();",
        ]
    )


def messages(desk: Desk, asked: Asked) -> Iterator[dict[str, Any]]:
    """The panel as it is before any work, and then again with each of the step's answers."""
    draft = desk.history.current
    values: dict[str, Any] = {}
    if not draft.trips and asked.step not in _OF_SCENARIOS:
        yield _panel(desk, draft, Asked(), {}) | {"isEmpty": True}
        return
    yield _panel(desk, draft, asked, {}, is_waiting=True)
    try:
        for answer in _STEPS[asked.step](desk, draft, asked):
            values |= answer.values
            drawn = _map(answer, asked, draft)
            yield _panel(desk, draft, asked, values, is_waiting=True) | drawn
            if answer.is_first:
                jobs.pause(_DRAWING_S)
        yield _panel(desk, draft, asked, values)
    except Exception as fault:
        problem = problems.problem_of(fault, draft, desk.workspace)
        # A first answer is no answer if the whole one could not be made.
        lasting = {name: values[name] for name in values.keys() - {"headline", "totals"}}
        yield _panel(desk, draft, asked, lasting, problem=problem) | {"hasProblem": True}


def _panel(
    desk: Desk,
    draft: Draft,
    asked: Asked,
    values: dict[str, Any],
    *,
    is_waiting: bool = False,
    problem: Problem | None = None,
) -> dict[str, Any]:
    summary = values.get("summary")
    panel = _environment().get_template(f"steps/{asked.step}.html")
    undo, redo = desk.history.actions
    html = panel.render(
        found=values,
        draft=draft,
        asked=asked,
        is_waiting=is_waiting,
        problem=problem,
        warnings=problems.warnings_of(
            summary["warning_details"] if summary else [], desk.workspace
        ),
        form=forms.Form(desk, draft, problem),
        file_name=forms.file_name,
        column_options=forms.COLUMN_OPTIONS,
        plain_words=partial(problems.in_app_words, workspace=desk.workspace),
        workspace=desk.workspace.folder,
        taken_names=scenarios.scenario_names(desk.workspace),
    )
    return {
        "html": html.encode(errors="replace").decode(),
        "step": asked.step,
        "hasTrips": bool(draft.trips),
        "undo": undo,
        "redo": redo,
    }


def _map(answer: Answer, asked: Asked, draft: Draft) -> dict[str, Any]:
    """An answer's map, in the form that the page can draw."""
    if asked.still and answer.still:
        drawn = _still(answer.still())
    elif answer.live and not asked.still:
        drawn = answer.live().as_data() | {"basemap": choose_basemap(scenarios.tiles_of(draft))}
    else:
        return {}
    return {"map": {**drawn, **answer.for_map, "isFirst": answer.is_first, "trips": draft.trips}}


def _still(still: Still) -> dict[str, Any]:
    """A picture, with the box in degrees that it covers, so that a click on it is a position."""
    html = _environment().get_template("picture.html").render(still=still)
    return {"html": html, "box": list(still.main.box)}
