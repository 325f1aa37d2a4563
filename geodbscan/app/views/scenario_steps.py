"""The last two steps, which are about scenarios: comparing them, and sending one on."""

from collections.abc import Iterator
from functools import partial

from geodbscan.app.views import downloads
from geodbscan.app.views.answers import Answer, Asked
from geodbscan.app.views.plan_step import whole_answer
from geodbscan.app.work import scenarios
from geodbscan.app.work.desk import Desk
from geodbscan.app.work.draft import Draft
from geodbscan.options import command_lines
from geodbscan.report.maps.live.diff_map import diff_parts
from geodbscan.report.maps.still.diff_scene import diff_still
from geodbscan.study.resolving import saved_plan


def compare_step(desk: Desk, draft: Draft, asked: Asked) -> Iterator[Answer]:
    """List the scenarios, and map two of them: those that were chosen, or else the latest."""
    listed = scenarios.list_scenarios(desk.workspace)
    names = [one.name for one in listed if one.summary]
    b = asked.b if asked.b in names else next((n for n in reversed(names) if n != asked.a), "")
    a = asked.a if asked.a in names else next((n for n in reversed(names) if n != b), "")
    yield Answer({"scenarios": listed, "a": a, "b": b})
    if a and b and a != b:
        found = scenarios.differences(desk, a, b)
        yield Answer(
            {"diff": found.summary}, partial(diff_parts, found), partial(diff_still, found)
        )
    elif draft.trips:
        yield from _draft_map(desk, draft)


def send_step(desk: Desk, draft: Draft, asked: Asked) -> Iterator[Answer]:
    """Offer the files of a scenario: the one that was chosen, or else the draft's own."""
    workspace = desk.workspace
    names = [one.name for one in scenarios.list_scenarios(workspace) if one.summary]
    choices = [asked.scenario, draft.scenario, *([] if draft.trips else reversed(names))]
    name = next((name for name in choices if name in names), None)
    yield Answer({"names": names, "name": name})
    if name is None:
        if draft.trips:
            yield from _draft_map(desk, draft)
        return
    folder = scenarios.folder_of(workspace, name)
    settings = scenarios.as_repeated(saved_plan(folder).settings, folder)
    yield Answer(
        {
            "files": downloads.files_to_send(workspace, name),
            "command": command_lines.command_from(workspace.folder, settings, folder),
            "python": command_lines.python_from(workspace.folder, settings),
        }
    )
    yield whole_answer(scenarios.opened(desk, name).data)


def _draft_map(desk: Desk, draft: Draft) -> Iterator[Answer]:
    yield whole_answer(desk.analysis.plan(draft).data)
