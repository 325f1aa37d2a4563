"""The fields of the panel, from the declared options and a draft's values."""

import re
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from geodbscan.app.views.problems import Problem
from geodbscan.app.work.desk import Desk
from geodbscan.app.work.draft import FILE_OPTIONS, Draft
from geodbscan.errors import InputError
from geodbscan.inputs.formats.file_kinds import kind_by_name
from geodbscan.inputs.formats.gis import split_layer
from geodbscan.inputs.preview import Preview
from geodbscan.inputs.sources import reading
from geodbscan.options import kinds
from geodbscan.options.declared import OPTIONS, Option
from geodbscan.options.spelling import with_labels

#: The options that name a column of the trips, and so are chosen from a preview of them.
COLUMN_OPTIONS: tuple[str, ...] = (
    "lat",
    "lon",
    "time",
    "weight",
    "zone",
    "vehicle",
    "occupied",
    "vacant",
)
COLUMN_OPTIONS += ("dropoff_lat", "dropoff_lon", "dropoff_time", "fare")
#: The places at which the sliders stop. Each is about a tenth above the last.
_DECADE = (*range(10, 16), *range(16, 30, 2), *range(30, 70, 5), 70, 80, 90)
_STOPS = {
    "eps_m": [*range(3, 10), *_DECADE, *(10 * stop for stop in _DECADE), 1000],
    "min_samples": [*range(2, 10), *(10**power * stop for power in range(4) for stop in _DECADE)],
}

#: The parts of the declared help that tell how to type what the page has a control for.
_FOR_TERMINAL = re.compile(
    r" With osm,.*| Default: [^.]*\.|: a name, or a position from 1|, or two as DATE,TIME"
    r"|, or auto, or knee|^day-first.*"
)


class Field(NamedTuple):
    """One option as the panel shows it.

    Attributes
    ----------
    control
        "file", "switch", "choice", "column" or "text".
    value
        As it was typed, or the name of its file. "" or False if it has none.
    help, placeholder
        The declared help, and what a blank stands for.
    """

    name: str
    option: Option
    control: str
    value: Any
    help: str
    placeholder: str


class Form:
    """The fields of one draft, and what is needed to fill them in."""

    def __init__(self, desk: Desk, draft: Draft, problem: Problem | None) -> None:
        self._desk, self._draft, self._problem = desk, draft, problem

    def field(self, name: str) -> Field:
        option, draft = OPTIONS[name], self._draft
        value = file_name(draft.files[name]) if name in draft.files else draft.options.get(name, "")
        has_default = option.default is not None and option.kind is not kinds.SWITCH
        default = option.kind.words(option.default)[0] if has_default else ""
        help_text = option.help + (" Put ; between several." if option.kind.repeatable else "")
        help_text = with_labels(_FOR_TERMINAL.sub("", help_text))
        placeholder = default.removesuffix(option.kind.unit)
        return Field(name, option, self._control(name), value, help_text, placeholder)

    def _control(self, name: str) -> str:
        kind = OPTIONS[name].kind
        if name in FILE_OPTIONS:
            return "file"
        if name in COLUMN_OPTIONS and self.preview:
            return "column"
        return "switch" if kind is kinds.SWITCH else "choice" if kind.choices else "text"

    def stops(self, name: str, value: float | None) -> tuple[list[int], int]:
        """The values of an option's slider, and the place of the one nearest to this value."""
        stops = _STOPS[name]
        return stops, min(range(len(stops)), key=lambda place: abs(stops[place] - (value or 0)))

    @cached_property
    def preview(self) -> Preview | None:
        """The first rows of the trips, or of the file that is at fault. None if it is no table."""
        draft, message = self._draft, self._problem.text if self._problem else ""
        files = list(map(self._desk.workspace.path, draft.trips))
        encoding = draft.options.get("encoding")
        try:
            encoding = encoding and kinds.ENCODING.check(encoding, "")
            named = next((file for file in files if file.name in message), files[0])
            return self._desk.analysis.preview(named, encoding or None)
        except (InputError, IndexError):
            return None

    def layers(self, stored: str) -> list[str]:
        """The layers to choose among, if a GIS file has several and it is at fault."""
        path = split_layer(self._desk.workspace.path(stored))[0]
        if not (self._problem and path.name in self._problem.text and kind_by_name(path) == "gis"):
            return []
        import pyogrio

        with suppress(InputError), reading(path.name):
            titles = [str(title) for title, shape in pyogrio.list_layers(path) if shape]
            return titles if len(titles) > 1 else []
        return []


def file_name(stored: str) -> str:
    """What the panel calls a file that a draft names."""
    name = Path(stored).name
    return "Kept with the plan" if name.startswith("given-") else name
