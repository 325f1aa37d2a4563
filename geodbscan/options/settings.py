"""One run's inputs and options, checked, and their record in the summary."""

import os
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from geodbscan._core.downloaded import OSM, Downloaded
from geodbscan.options import kinds
from geodbscan.options.declared import OPTIONS, PlanOptions, ReadOptions, options_of

#: The key under which the trips stand among the options.
FILES = "files"
#: The value that switches off an option which a base plan or a settings file would bring.
OFF = "none"
#: These change how a plan is made, and never the plan, so they are not recorded.
UNRECORDED = ("n_jobs", "config", "scheduler", "overpass_url", "out")
READ = [name for name in options_of(ReadOptions) if name not in UNRECORDED]


@dataclass(frozen=True)
class Settings:
    """The options that were given, by keyword. Indexing gives the default for any other.

    Paths are absolute, except that a relative one names a file in the plan's own folder.
    """

    given: Mapping[str, Any]

    @classmethod
    def check(cls, values: Mapping[str, Any]) -> "Settings":
        """Check values as they were typed or passed. None stands for an option not given."""
        return cls({name: _checked(name, v) for name, v in values.items() if v is not None})

    def __getitem__(self, name: str) -> Any:
        default = None if name == FILES else OPTIONS[name].default
        value = self.given.get(name, default)
        return default if _is_off(name, value) else value

    def has(self, name: str) -> bool:
        """Whether the option was given, and not as none."""
        return name in self.given and not _is_off(name, self.given[name])

    def over(self, others: "Settings") -> "Settings":
        """These, and the others wherever these are silent."""
        return Settings({**others.given, **self.given})

    def only(self, names: Collection[str]) -> "Settings":
        return Settings({name: value for name, value in self.given.items() if name in names})

    def without(self, names: Collection[str]) -> "Settings":
        return self.only(set(self.given) - set(names))

    @property
    def has_download(self) -> bool:
        """Whether the streets are to be downloaded, or have been."""
        return isinstance(self["streets"], Downloaded | str)

    def paths(self) -> list[Path]:
        """Every file and folder that an option names, apart from the trips."""
        return [value for value in self.given.values() if isinstance(value, Path)]

    def record(self) -> dict[str, Any]:
        """Every option but those of reading, as plain values. Files are named without folders."""
        names = [name for name in options_of(PlanOptions) if name not in (*READ, *UNRECORDED)]
        return {name: _without_folder(self[name]) for name in names}

    def reading_record(self) -> dict[str, Any]:
        """The options of reading that were given, as they would be typed."""
        found = {}
        for name in filter(self.has, READ):
            kind = OPTIONS[name].kind
            if words := kind.words(_without_folder(self[name])):
                found[name] = words if kind.repeatable else words[0]
        return found


def is_keyword(name: str, text: str) -> bool:
    """Whether text means something of its own to an option that otherwise takes a file's name."""
    return text.lower() == OFF or (name == "streets" and text.lower() == OSM)


def _is_off(name: str, value: Any) -> bool:
    can_be_off = name != FILES and (OPTIONS[name].inherited or OPTIONS[name].kind is kinds.FILE)
    return can_be_off and isinstance(value, str) and value.lower() == OFF


def _checked(name: str, value: Any) -> Any:
    if name == FILES:
        return kinds.TRIPS.check(value, "The trips")
    return OFF if _is_off(name, value) else OPTIONS[name].kind.check(value, OPTIONS[name].flag)


def _without_folder(value: Any) -> Any:
    if isinstance(value, os.PathLike):
        return Path(value).name.encode(errors="replace").decode()
    if isinstance(value, Downloaded):
        return OSM
    return "DataFrame" if kinds.is_table(value) else value
