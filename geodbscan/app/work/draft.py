"""The plan being worked on, as the files and options that would make it."""

import hashlib
from collections.abc import Collection, Mapping
from typing import Any

import msgspec

from geodbscan.options import kinds
from geodbscan.options.combinations import FOR_HOTSPOTS_ONLY, FOR_SEARCH_ONLY, SEARCH_OPTIONS
from geodbscan.options.declared import (
    OPTIONS,
    CarOptions,
    EditOptions,
    PlanOptions,
    RideOptions,
    options_of,
)
from geodbscan.options.settings import UNRECORDED

#: The options that the app makes itself, or has no use for.
_NOT_OFFERED = {*UNRECORDED, *options_of(EditOptions), "base", "keep", "holdout"}
_OFFERED = [name for name in options_of(PlanOptions) if name not in _NOT_OFFERED]
#: The options whose files are dropped on the page, those that only a fleet takes, and all those
#: whose values are typed or chosen.
FILE_OPTIONS = [name for name in _OFFERED if OPTIONS[name].kind in (kinds.FILE, kinds.STREETS)]
FLEET_OPTIONS = list(options_of(CarOptions, RideOptions))
TYPED_OPTIONS = [name for name in _OFFERED if name not in FILE_OPTIONS] + FLEET_OPTIONS
#: A change to one of these asks for the stations to be sited again.
SITING_OPTIONS = {*SEARCH_OPTIONS, *FOR_SEARCH_ONLY, *FOR_HOTSPOTS_ONLY, "spacing_m", "exclude"}
SITING_OPTIONS |= {"must_serve"}
#: Separates the values of an option that the command takes several times.
SEPARATOR = ";"


class Draft(msgspec.Struct, frozen=True):
    """Everything that decides the plan. A change makes a new draft, so that it can be undone.

    Attributes
    ----------
    trips, files
        The files of trips, and the file of each option that has one, as the workspace names them.
        The file of `base` is a table of stations, once the user has changed or pinned any.
    options
        Each other option as it was typed, right or wrong.
    sites_the_rest
        With a base: whether only its stands and pinned stations stay, and the others are sited.
    layout
        With a base whose stations all stay: a name for what their numbers mean.
    action, changed
        The change that made this draft, in words, and the options that it touched.
    scenario
        The name under which this very plan is kept, if it is.
    """

    trips: tuple[str, ...] = ()
    files: dict[str, str] = {}
    options: dict[str, str | bool] = {}
    sites_the_rest: bool = False
    layout: str = ""
    action: str = ""
    changed: tuple[str, ...] = ()
    scenario: str | None = None

    def but(self, **fields: Any) -> "Draft":
        """The same draft with these fields."""
        return msgspec.structs.replace(self, **fields)

    def with_options(self, values: Mapping[str, str | bool | None]) -> "Draft":
        """The same draft with these options. A blank one goes back to its default."""
        options = {name: value for name, value in {**self.options, **values}.items() if value}
        return self.but(options=options, changed=tuple(values))

    def with_file(self, option: str, stored: str | None) -> "Draft":
        """The same draft with this file for an option, or with none."""
        files = {name: file for name, file in {**self.files, option: stored}.items() if file}
        return self.but(files=files, changed=(option,))

    @property
    def is_by_hand(self) -> bool:
        """Whether the stations stay as they are in the base, so that nothing is sited."""
        return "base" in self.files and not self.sites_the_rest

    @property
    def method(self) -> str:
        """How the stations are chosen: "hand", "share", "number" or "hotspots"."""
        if self.is_by_hand:
            return "hand"
        if "cover" in self.options:
            return "share"
        return "number" if "stations" in self.options or "base" in self.files else "hotspots"

    def only(self, names: Collection[str]) -> "Draft":
        """The same trips with no option but these, and nothing else that could tell it apart."""
        files = {name: file for name, file in self.files.items() if name in names}
        options = {name: value for name, value in self.options.items() if name in names}
        return Draft(self.trips, files, options, self.sites_the_rest and "base" in files)

    def in_force(self) -> "Draft":
        """Without the options that do not apply to its `method`. They are kept for later."""
        for_search = {*SEARCH_OPTIONS, *FOR_SEARCH_ONLY}
        unused = {
            "hand": {*for_search, *FOR_HOTSPOTS_ONLY},
            "share": {"stations", "close", "relocate", "goal", *FOR_HOTSPOTS_ONLY},
            "number": set(FOR_HOTSPOTS_ONLY),
            "hotspots": for_search,
        }
        return self.only(set(options_of(PlanOptions)) - unused[self.method])

    def with_fleet(self) -> "Draft":
        """The options that are `in_force`, and those of the fleet."""
        plan = self.in_force()
        return plan.but(options=plan.options | self.only(FLEET_OPTIONS).options)

    @property
    def key(self) -> bytes:
        """Equal for equal drafts."""
        return msgspec.json.encode(self, order="sorted")

    @property
    def plan_id(self) -> str:
        """Equal for drafts that ask for the same plan, so that a page can say which it showed."""
        return hashlib.sha256(self.in_force().key).hexdigest()

    @property
    def fleet_id(self) -> str:
        """The same for a plan and its fleet."""
        return hashlib.sha256(self.with_fleet().key).hexdigest()
