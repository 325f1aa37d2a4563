"""How the user wants files read."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date
from typing import Any, TypedDict
from zoneinfo import available_timezones

import pandas as pd

from geodbscan.demand import filters
from geodbscan.demand.dates import order_of
from geodbscan.demand.times import TimeReader
from geodbscan.errors import InputError
from geodbscan.inputs.cells import checked_crs
from geodbscan.inputs.columns import Column, Wanted


class ReadOptions(TypedDict, total=False):
    """The keyword options of `read_trips`, which `plan`, `tune` and `compare` also take."""

    lat: Column | None
    lon: Column | None
    time: Column | None
    weight: Column | None
    crs: Any
    keep: str | Sequence[Column] | None
    date_format: str | None
    timezone: str | None
    where: filters.Where | None
    hours: str | None
    days: str | None
    start: str | date | None
    end: str | date | None
    area: filters.Area | None


@dataclass(frozen=True)
class Reading:
    """`ReadOptions`, checked."""

    position: Wanted = field(default_factory=Wanted)
    time: Column | None = None
    weight: Column | None = None
    crs: Any = None
    keep: Sequence[Column] = ()
    times: TimeReader = field(default_factory=TimeReader)
    where: dict[str, list[str]] = field(default_factory=dict)
    filters: "filters.Filters" = field(default_factory=filters.Filters)


def check_options(options: ReadOptions) -> Reading:
    if unknown := set(options) - set(ReadOptions.__annotations__):
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
    given: dict[str, Any] = {name: value for name, value in options.items() if value is not None}
    chosen = filters.Filters(
        filters.parse_hours(given["hours"]) if "hours" in given else None,
        filters.parse_days(given["days"]) if "days" in given else None,
        filters.parse_moment(given["start"], "--from") if "start" in given else None,
        filters.parse_moment(given["end"], "--to") if "end" in given else None,
        filters.parse_area(given["area"]) if "area" in given else None,
    )
    if chosen.start is not None and chosen.stop is not None and chosen.start >= chosen.stop:
        raise InputError("--from is later than --to, which leaves no time between them.")
    keep = given.get("keep", ())
    return Reading(
        Wanted(given.get("lat"), given.get("lon")),
        given.get("time"),
        given.get("weight"),
        checked_crs(given.get("crs")),
        [keep] if isinstance(keep, str | int) else list(keep),
        TimeReader(_date_format(given.get("date_format")), _timezone(given.get("timezone"))),
        filters.parse_where(given.get("where", ())),
        chosen,
    )


def _date_format(pattern: str | None) -> str | None:
    if pattern is None:
        return None
    try:
        if "%" in pattern:
            pd.to_datetime([""], format=pattern, errors="coerce")
        if order_of(pattern) or "%j" in pattern:
            return pattern
    except Exception:  # pandas raises several kinds for a malformed format.
        pass
    raise InputError(
        "--date-format needs day-first, month-first or a format with day, month and year, "
        f'such as "%d/%m/%Y %H:%M", not {pattern!r}.'
    )


def _timezone(name: str | None) -> str | None:
    if name is None:
        return None
    known = {zone.lower(): zone for zone in available_timezones()}
    if str(name).lower() not in known:
        raise InputError(f"--timezone needs a name such as America/New_York, not {name!r}.")
    return known[str(name).lower()]
