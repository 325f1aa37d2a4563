"""Put a draft's questions to the study, and remember the last few answers.

A draft becomes the options that the command would be given, so the figures are the command's.
"""

import threading
from collections.abc import Callable, Collection
from functools import lru_cache
from typing import Any, TypeVar

import pandas as pd

from geodbscan.api.public import open_city
from geodbscan.app.work import jobs
from geodbscan.app.work.draft import FLEET_OPTIONS, SEPARATOR, Draft
from geodbscan.app.work.workspace import Workspace
from geodbscan.errors import InputError
from geodbscan.inputs.preview import preview_of
from geodbscan.options import settings_file
from geodbscan.options.declared import OPTIONS
from geodbscan.options.settings import FILES, READ, Settings
from geodbscan.plans.fleet_results import FleetData
from geodbscan.study.city import City
from geodbscan.study.fleet.stages import make_fleet
from geodbscan.study.planning import HeldPlan, make_plan
from geodbscan.study.request import PlanRequest, read_request
from geodbscan.study.resolving import resolve
from geodbscan.study.source import trip_source
from geodbscan.study.start import start_from

Result = TypeVar("Result")
#: Answers that are kept for Undo and for going between steps. A plan of ten million trips holds
#: about 200 MB.
_MOST_ANSWERS = 3


class Analysis:
    """The city of the latest draft's trips, and what has been found in it."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._lock = threading.Lock()
        self._city: tuple[list[Any], City] | None = None
        self._answers: dict[str, dict[bytes, Any]] = {}
        # A city knows a file or a table again only as the very same object.
        self._file_value = lru_cache(32)(self._read_file_value)
        #: The first rows of a file in some encoding. A workbook is slow to open.
        self.preview = lru_cache(2)(preview_of)

    def city(self, draft: Draft) -> City:
        """The city of a draft's trips. One with other trips takes the place of the last."""
        reading = self._settings(draft.only([*READ, "sample_share"]))
        shares = reading["sample_share"]  # A share for each file weights its rows as they are read.
        made_from = [draft.only(READ).key, shares if isinstance(shares, dict) else None]
        with self._lock:
            if not (self._city and self._city[0] == made_from):
                city = open_city(trip_source(reading), reading, None, jobs.progress)
                self._city, self._answers = (made_from, city), {}
            return self._city[1]

    def ask(self, stage: Callable[[City, PlanRequest], Result], draft: Draft) -> Result:
        """Run a stage of the study with a draft's options."""
        city = self.city(draft)
        self.refuse_lost(draft.files.values())

        def read() -> PlanRequest:
            return read_request(resolve({}, self._settings(draft)), city.files)

        return stage(city, self.recall("request", draft, read))

    def known(self, kind: str, draft: Draft) -> Any:
        """The answer of this kind for a draft, or None if it is not remembered."""
        return self._answers.get(kind, {}).get(draft.key)

    def recall(self, kind: str, draft: Draft, make: Callable[[], Result]) -> Result:
        """The answer of this kind for a draft, which is made if it is not remembered."""
        self.city(draft)
        answers = self._answers.setdefault(kind, {})
        answer: Result = answers[draft.key] if draft.key in answers else make()
        with self._lock:
            answers[draft.key] = answer
            for key in list(answers)[:-_MOST_ANSWERS]:
                del answers[key]
        return answer

    def plan(self, draft: Draft) -> HeldPlan:
        """A draft's whole plan."""
        asked = draft.in_force()
        return self.recall("plan", asked, lambda: self.ask(make_plan, asked))

    def fleet(self, draft: Draft) -> FleetData:
        """The fleet of a draft's plan."""
        settings = Settings.check(draft.only(FLEET_OPTIONS).options)

        def make() -> FleetData:
            plan = self.plan(draft)
            return make_fleet(plan, settings, None, plan.city.workers)

        return self.recall("fleet", draft.with_fleet(), make)

    def stations(self, draft: Draft) -> pd.DataFrame:
        """The stations that a draft shows, as a table to change and make its base.

        Raises
        ------
        InputError
            If they are still being sited.
        """
        if draft.is_by_hand:
            return self.table(draft, "base")
        plan = self.known("plan", draft.in_force())
        if plan is None:
            raise InputError("The stations are still being sited. Change them once they are final.")
        table = self.recall("stations", draft.in_force(), lambda: start_from(plan.data).as_table())
        return table.copy()

    def table(self, draft: Draft, option: str) -> Any:
        """The value of an option that takes a file: a copy of a stored table, or else a path."""
        value = self._file_value(option, draft.files[option])
        return value.copy() if isinstance(value, pd.DataFrame) else value

    def _settings(self, draft: Draft) -> Settings:
        """A draft's options, checked. Raises InputError for a wrong value or a missing file."""
        self.refuse_lost([*draft.trips, *draft.files.values()])
        values = {name: _as_typed(name, value) for name, value in draft.options.items()}
        settings = Settings.check({FILES: list(map(self._workspace.path, draft.trips)), **values})
        files = {name: self._file_value(name, stored) for name, stored in draft.files.items()}
        settings = settings.with_values(**files)
        return _for_the_rest(settings) if draft.sites_the_rest else settings

    def refuse_lost(self, stored: Collection[str]) -> None:
        """Raise an InputError if any of these files is not there to be read."""
        for file in stored:
            if not self._workspace.has(file):
                name = self._workspace.path(file).name
                raise InputError(
                    f"{name} is not in the workspace, and the app reads nothing else. Drop it on "
                    "this page, or remove it from the plan."
                )

    def _read_file_value(self, option: str, stored: str) -> Any:
        """A stored table is passed as such, so that a scenario gets its own copy of it."""
        path = self._workspace.path(stored)
        if path.name in settings_file.TABLE_FILES:
            return settings_file.read_table(path)
        return Settings.check({option: path})[option]


def _as_typed(name: str, value: str | bool) -> Any:
    if isinstance(value, str) and OPTIONS[name].kind.repeatable:
        return [word.strip() for word in value.split(SEPARATOR) if word.strip()]
    return value


def _for_the_rest(settings: Settings) -> Settings:
    """Keep only the base's stands and pinned stations. The number asked for includes the pinned."""
    base = settings["base"]
    staying = base[base["existing"] | base["fixed"]]
    if settings.has("cover"):
        return settings.with_values(base=staying)
    pinned, asked = int((~staying["existing"]).sum()), settings["stations"]
    asked = pinned if asked is None else asked
    *earlier, last = (count - pinned for count in (asked if isinstance(asked, list) else [asked]))
    if last < 0:
        raise InputError(f"--stations must be at least the {pinned:,} that are pinned.")
    counts = [*(count for count in earlier if count > 0), last]
    return settings.with_values(base=staying, stations=counts if counts[1:] else last)
