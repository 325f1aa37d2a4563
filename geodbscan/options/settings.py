"""One run's inputs and options, checked, and their record in the summary."""

import os
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from geodbscan._core.downloaded import OSM, Downloaded
from geodbscan.options import kinds
from geodbscan.options.declared import OPTIONS, PlanOptions, ReadOptions, options_of

#: The key under which the trips stand among the options.
FILES = "files"
#: The key under which a settings file notes what its base held, so that a change can be noticed.
BASE_CHECKSUM = "base_checksum"
#: Where the base is a table that a page saved: the key for the folder of that page's plan.
BASE_FOLDER = "base_folder"
#: Where a plan took its trips from its base: the key for the files that they first came from.
FIRST_FILES = "first_files"
#: The keys that are no options, and that hold only for the base which they were noted with.
OF_BASE = (FIRST_FILES, BASE_FOLDER, BASE_CHECKSUM)
#: The value that switches off an option which a base plan or a settings file would bring.
OFF = "none"
#: These change how a plan is made, and never the plan, so they are not recorded.
UNRECORDED = ("n_jobs", "config", "scheduler", "overpass_url", "out")
#: The options that say how trips are read and chosen.
READ = [name for name in options_of(ReadOptions) if name not in UNRECORDED]
#: The options that a plan passes on to the plans that start from it.
INHERITED = [name for name, option in OPTIONS.items() if option.inherited]


@dataclass(frozen=True)
class Settings:
    """The options that were given, by keyword. Indexing gives the default for any other.

    Paths are absolute, except that a relative one names a file in the plan's own folder.
    """

    given: Mapping[str, Any]

    @classmethod
    def check(cls, values: Mapping[str, Any]) -> "Settings":
        """Check each value as it was typed or passed. None stands for an option not given."""
        given = {name: value for name, value in values.items() if value is not None}
        return cls({name: _checked(name, value) for name, value in given.items()})

    def __getitem__(self, name: str) -> Any:
        return self.given[name] if self.has(name) else _default(name)

    def has(self, name: str) -> bool:
        """Whether the option was given, and not as none."""
        return name in self.given and not _is_off(name, self.given[name])

    def changes(self, name: str) -> bool:
        """Whether the option was given a value other than its default."""
        default = _default(name)
        return self.has(name) and (default is None or self[name] != default)

    def values(self, names: Iterable[str]) -> list[Any]:
        """The value of each of these options."""
        return [self[name] for name in names]

    def over(self, others: "Settings") -> "Settings":
        """These, and the others wherever these are silent."""
        return Settings({**others.given, **self.given})

    def with_values(self, **values: Any) -> "Settings":
        """The same settings with these values, which must need no check."""
        return Settings(values).over(self)

    def only(self, names: Collection[str]) -> "Settings":
        """The same settings with no option but these."""
        return Settings({name: value for name, value in self.given.items() if name in names})

    def without(self, names: Collection[str]) -> "Settings":
        """The same settings with none of these options."""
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
        record = {}
        for name in filter(self.changes, READ):
            kind = OPTIONS[name].kind
            words = kind.words(_without_folder(self[name]))
            if words:
                record[name] = words if kind.repeatable else words[0]
        return record


NO_SETTINGS = Settings({})


def is_keyword(name: str, text: str) -> bool:
    """Whether text means something of its own to an option that otherwise takes a file's name."""
    return text.lower() == OFF or (name == "streets" and text.lower() == OSM)


def _default(name: str) -> Any:
    return OPTIONS[name].default if name in OPTIONS else None


def _is_off(name: str, value: Any) -> bool:
    """Whether this value switches the option off. To a column or a basemap, "none" is a name."""
    if name not in OPTIONS or not isinstance(value, str) or value.lower() != OFF:
        return False
    return OPTIONS[name].inherited or not OPTIONS[name].kind.is_free_text


def _checked(name: str, value: Any) -> Any:
    if name in (FILES, FIRST_FILES):
        return kinds.TRIPS.check(value, "The trips")
    if name == BASE_CHECKSUM:
        return str(value)
    if name == BASE_FOLDER:
        return kinds.PLAN.check(str(value), BASE_FOLDER)
    return OFF if _is_off(name, value) else OPTIONS[name].kind.check(value, OPTIONS[name].flag)


def _without_folder(value: Any) -> Any:
    if isinstance(value, os.PathLike):
        return Path(value).name.encode(errors="replace").decode()
    if isinstance(value, Downloaded):
        return OSM
    return "DataFrame" if kinds.is_table(value) else value
