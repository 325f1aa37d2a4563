"""Parts of the day or week that a planner names, such as the night."""

import re
from collections.abc import Mapping
from functools import partial
from typing import NamedTuple

from geodbscan._core.arrays import Flags
from geodbscan.demand.spots import RowTest
from geodbscan.errors import InputError
from geodbscan.trips.filters import Filters, parse_days, parse_hours
from geodbscan.trips.rows import Rows

#: Days, hours and a weight, each of which may be left out. Days may also follow the hours.
_WEIGHT = re.compile(r"[*x]\s*(\d+(?:\.\d+)?)\s*$")
_HOURS = re.compile(r"\d(?:[\d\s,:h\u2013-]*[\dh])?")


class NamedPeriod(NamedTuple):
    name: str
    filters: Filters
    weight: float

    @property
    def part(self) -> str:
        """Its name among the parts of the demand."""
        return f"period {self.name}"


def parse_periods(given: Mapping[str, str] | None) -> tuple[NamedPeriod, ...]:
    """Periods from their names and texts such as "22-4", "fri,sat 22-4" or "0-5 x2"."""
    return tuple(_parse(name, text) for name, text in (given or {}).items())


def _parse(name: str, text: str) -> NamedPeriod:
    weight, rest = _WEIGHT.search(text), _WEIGHT.sub("", text)
    hours, days = _HOURS.search(rest), _HOURS.sub("", rest, 1).strip(" ,;:@/")
    try:
        filters = Filters(
            parse_hours(hours[0]) if hours else None, parse_days(days) if days else None
        )
    except InputError:
        filters = Filters()
    if not name or filters == Filters() or (weight and not float(weight[1])):
        raise InputError(
            "--period needs a name with hours, days or both, and may end in a weight, such as "
            f'night=0-5 or "weekend=fri,sat 22-4 x2", not {f"{name}={text}"!r}.'
        )
    return NamedPeriod(name, filters, float(weight[1]) if weight else 1.0)


def period_parts(periods: tuple[NamedPeriod, ...]) -> dict[str, RowTest]:
    return {period.part: partial(_within, period.filters) for period in periods}


def _within(filters: Filters, rows: Rows) -> Flags:
    return filters.keep_times(rows.time, rows.hour)
