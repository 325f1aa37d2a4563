"""What the page can ask to be done to the draft, its files and the scenarios.

Each change is a message from the page, checked by msgspec, that knows how to make itself. Those to
single stations are in `station_changes.py`.
"""

import filecmp
import os
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal

import msgspec

from geodbscan import sample_city
from geodbscan._core.downloaded import DOWNLOAD_FILE
from geodbscan.app.work import jobs, scenarios
from geodbscan.app.work.desk import Desk
from geodbscan.app.work.draft import FILE_OPTIONS, SITING_OPTIONS, TYPED_OPTIONS, Draft
from geodbscan.app.work.resiting import resited, without_stands
from geodbscan.app.work.uploads import TRIPS, by_role
from geodbscan.app.work.workspace import UNSAFE_CHARACTERS, Workspace
from geodbscan.errors import InputError
from geodbscan.inputs.formats.gis import split_layer
from geodbscan.options.declared import OPTIONS
from geodbscan.options.settings import READ
from geodbscan.study.city import City
from geodbscan.study.request import PlanRequest
from geodbscan.study.walks import Extent, download_streets
from geodbscan.trips.filters import is_box

#: What a page calls a batch of files that it uploads together.
BATCH_NAME = "[0-9a-f]{32}"
#: Trips by zone have no hotspots to give stations to, so their plan starts with this many.
_STATIONS_FOR_ZONES = "20"


class Change(msgspec.Struct, tag_field="do", tag=True, forbid_unknown_fields=True):
    """A message whose field `do` is the name of its class."""

    def make(self, desk: Desk) -> None:
        """Make the change, or raise an InputError and leave everything as it was."""
        raise NotImplementedError


class Undo(Change):
    def make(self, desk: Desk) -> None:
        desk.history.step(-1)


class Redo(Change):
    def make(self, desk: Desk) -> None:
        desk.history.step(1)


class SetOptions(Change):
    """Give options new values. A wrong one is kept too, and shows its fault until it is mended."""

    values: Annotated[
        dict[str, Annotated[str, msgspec.Meta(max_length=2000)] | bool | None],
        msgspec.Meta(min_length=1),
    ]
    gesture: str = ""

    def make(self, desk: Desk) -> None:
        area = self.values.get("area")
        if set(self.values) - set(TYPED_OPTIONS) or (area and not is_box(area)):
            raise InputError("That cannot be set from the page. A file has to be dropped on it.")

        def changed(draft: Draft) -> Draft:
            after = draft.with_file("area", None) if "area" in self.values else draft
            after = after.with_options(self.values)
            return resited(desk, after) if SITING_OPTIONS & set(self.values) else after

        label = OPTIONS[next(iter(self.values))].label
        desk.history.change(f"the change to \u201c{label}\u201d", changed, self.gesture)


class Bring(Change):
    """Use a batch of uploaded files in one role, or with none in the roles that their names tell.

    Pickups with no role start a new plan, and those in the role `TRIPS` join the present ones.
    """

    batch: Annotated[str, msgspec.Meta(pattern=f"^{BATCH_NAME}$")]
    role: str | None = None

    def make(self, desk: Desk) -> None:
        stage = desk.workspace.stage(self.batch)
        try:
            if self.role not in (None, TRIPS, *FILE_OPTIONS) or not any(stage.iterdir()):
                raise InputError("No file has arrived. Drop it again.")
            by_role(sorted(stage.iterdir()), self.role)  # Nothing is taken in that is then refused.
            bring(desk, desk.workspace.take_in(stage), self.role)
        finally:
            shutil.rmtree(stage, ignore_errors=True)


def bring(desk: Desk, files: list[Path], role: str | None = None) -> None:
    """Use some files, as `Bring` does."""
    workspace = desk.workspace

    def changed(draft: Draft) -> Draft:
        draft, others = _with_lost_files_found(workspace, draft, files)
        roles = by_role(others, role) if others else {}
        trips = tuple(map(workspace.stored, roles.pop(TRIPS, [])))
        if trips and role == TRIPS:
            draft = draft.but(trips=tuple(dict.fromkeys([*draft.trips, *trips])), changed=())
        elif trips and not _are_same_files(workspace, trips, draft.trips):
            draft = (Draft() if draft.trips else draft).but(trips=trips, changed=())
        for option, (file,) in roles.items():
            draft = with_file(desk, draft, option, workspace.stored(file))
        return draft

    desk.history.change(f"adding {files[0].name}", changed)


def _are_same_files(workspace: Workspace, some: Sequence[str], others: Sequence[str]) -> bool:
    """Whether two lists name the same files or copies of them, so that the plan in hand holds."""

    def is_same(one: Path, other: Path) -> bool:
        are_files = one.is_file() and other.is_file()
        return one == other or (are_files and filecmp.cmp(one, other, shallow=False))

    paths = (sorted(map(workspace.path, files), key=os.path.basename) for files in (some, others))
    return len(some) == len(others) and all(map(is_same, *paths))


def _with_lost_files_found(
    workspace: Workspace, draft: Draft, files: list[Path]
) -> tuple[Draft, list[Path]]:
    """Put files in the place of missing ones of the same name. Also gives the other files."""
    by_name, used = {file.name: file for file in files}, set()

    def found(stored: str) -> str:
        path, layer = split_layer(stored)
        if path.name not in by_name or workspace.has(stored):
            return stored
        used.add(path.stem)
        return workspace.stored(by_name[path.name]) + (f":{layer}" if layer else "")

    options = {option: found(stored) for option, stored in draft.files.items()}
    draft = draft.but(trips=tuple(map(found, draft.trips)), files=options)
    return draft, [file for file in files if file.stem not in used]


def with_file(desk: Desk, draft: Draft, option: str, stored: str | None) -> Draft:
    """The draft with another file for an option, or none, and with whatever follows from that."""
    if draft.files.get(option) == stored:
        return draft
    if option == "existing" and option in draft.files:  # The base has the stands of the old file.
        draft = without_stands(desk, draft)
    draft = draft.with_file(option, stored)
    if option == "zones" and draft.method == "hotspots" and _are_by_zone(desk, draft):
        draft = draft.with_options({"stations": _STATIONS_FOR_ZONES})
    return resited(desk, draft) if option in SITING_OPTIONS else draft


def _are_by_zone(desk: Desk, draft: Draft) -> bool:
    try:
        return bool(draft.trips and desk.analysis.city(draft).trips.zones)
    except InputError:  # The view that follows will show it.
        return False


class UseZonesAsDistricts(Change):
    """Polygons that are named for zones may be meant as either."""

    def make(self, desk: Desk) -> None:
        desk.history.change(
            "using the zones as districts",
            lambda draft: draft.with_file("districts", draft.files.get("zones")),
        )


class RemoveFile(Change):
    """Stop using an option's file, or the file of pickups that the draft calls `file`."""

    role: str
    file: str = ""

    def make(self, desk: Desk) -> None:
        def changed(draft: Draft) -> Draft:
            if self.role != TRIPS:
                return with_file(desk, draft, self.role, None)
            trips = tuple(file for file in draft.trips if file != self.file)
            return draft.but(trips=trips, changed=()) if trips else Draft()

        desk.history.change("removing the file", changed)


class ChooseLayer(Change):
    """Read one layer of a GIS file that has several."""

    file: str
    layer: str

    def make(self, desk: Desk) -> None:
        if UNSAFE_CHARACTERS.search(self.layer.replace(":", "")):
            raise InputError("That layer cannot be named here. Save it as a file of its own.")

        def chosen(stored: str) -> str:
            is_meant = stored == self.file
            return f"{split_layer(stored)[0].as_posix()}:{self.layer}" if is_meant else stored

        def changed(draft: Draft) -> Draft:
            files = {option: chosen(stored) for option, stored in draft.files.items()}
            return draft.but(trips=tuple(map(chosen, draft.trips)), files=files)

        desk.history.change("the choice of layer", changed)


class TrySample(Change):
    def make(self, desk: Desk) -> None:
        jobs.progress("Making the sample city")
        stage = desk.workspace.stage()
        sample_city.write(stage)
        roles = by_role(desk.workspace.take_in(stage), None)
        files = {role: desk.workspace.stored(file) for role, (file,) in roles.items()}
        sample = Draft((files.pop(TRIPS),), files, {"tiles": "none"})
        desk.history.change("opening the sample city", lambda _: sample)


class FetchStreets(Change):
    """Download the streets around the trips, once, and use them as a file from then on."""

    def make(self, desk: Desk) -> None:
        def download(city: City, request: PlanRequest) -> bytes:
            demand = city.demand(request.settings)
            extent = Extent.of(demand.demand, demand.areas)
            return download_streets(request.settings, extent, city.workers).pbf

        asked = desk.history.current
        streets = desk.analysis.ask(download, asked.only([*READ, "walk_m", "exact_positions"]))
        jobs.pause(0)
        stage = desk.workspace.stage()
        (stage / DOWNLOAD_FILE).write_bytes(streets)
        stored = desk.workspace.stored(desk.workspace.take_in(stage)[0])
        desk.history.change(
            "fetching the streets",
            lambda draft: (
                draft.with_file("streets", stored) if draft.trips == asked.trips else draft
            ),
        )


class ChooseMethod(Change):
    """Choose the stations in another way. `value` is the number or the share to start with."""

    method: Literal["hotspots", "number", "share"]
    value: str = ""

    def make(self, desk: Desk) -> None:
        def changed(draft: Draft) -> Draft:
            draft = draft.with_options({"stations": None, "cover": None})
            if self.method == "hotspots":
                return draft.with_file("base", None).but(sites_the_rest=False, changed=())
            option = "stations" if self.method == "number" else "cover"
            return resited(desk, draft.with_options({option: self.value}))

        desk.history.change("the way of choosing stations", changed)


class KeepScenario(Change):
    """Keep the plan that the page showed. `replaces` allows a scenario's name."""

    name: str
    plan_id: str | None = None
    replaces: bool = False

    def make(self, desk: Desk) -> None:
        draft = desk.history.current
        if self.plan_id not in (None, draft.plan_id):
            raise InputError("The plan was changed in another window. Look at it, and try again.")
        scenarios.keep(desk, draft, self.name.strip(), replaces=self.replaces)


class OpenScenario(Change):
    name: str

    def make(self, desk: Desk) -> None:
        jobs.progress("Opening the scenario")
        opened = scenarios.as_draft(desk.workspace, self.name)
        desk.history.change(f"opening {self.name}", lambda _: opened)
        desk.history.name_scenario(self.name, desk.history.current)


class DeleteScenario(Change):
    name: str

    def make(self, desk: Desk) -> None:
        scenarios.delete(desk, self.name)
