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

#: The weight at the end of a period's text, such as "x2" or "*1.5".
_WEIGHT = re.compile(r"[*x]\s*(\d+(?:\.\d+)?)\s*$")
#: Hours such as "22-4" or "7-9, 17-19". What is left without them and the weight is the days.
_HOURS = re.compile(r"\d(?:[\d\s,:h\u2013-]*[\dh])?")


class NamedPeriod(NamedTuple):
    """One --period: its days and hours as `filters`, and what its trips are worth in siting."""

    name: str
    filters: Filters
    weight: float

    @property
    def part(self) -> str:
        """Its name among the parts of the demand."""
        return f"period {self.name}"


def parse_periods(given: Mapping[str, str] | None) -> tuple[NamedPeriod, ...]:
    """Read the periods of --period.

    Parameters
    ----------
    given
        Each period's name, with text such as "22-4", "fri,sat 22-4" or "0-5 x2".

    Returns
    -------
    tuple of NamedPeriod
        In the order given. A period with no weight in its text has a weight of 1.

    Raises
    ------
    InputError
        If a period has no name, no readable days or hours, or a weight of 0.
    """
    return tuple(_parse(name, text) for name, text in (given or {}).items())


def _parse(name: str, text: str) -> NamedPeriod:
    weight_match = _WEIGHT.search(text)
    weight = float(weight_match[1]) if weight_match else 1.0
    rest = _WEIGHT.sub("", text)
    hours = _HOURS.search(rest)
    days = _HOURS.sub("", rest, 1).strip(" ,;:@/")
    try:
        filters = Filters(
            parse_hours(hours[0]) if hours else None, parse_days(days) if days else None
        )
    except InputError:
        filters = Filters()
    if not name or filters == Filters() or weight == 0:
        raise InputError(
            "--period needs a name with hours, days or both, and may end in a weight, such as "
            f'night=0-5 or "weekend=fri,sat 22-4 x2", not {f"{name}={text}"!r}.'
        )
    return NamedPeriod(name, filters, weight)


def period_parts(periods: tuple[NamedPeriod, ...]) -> dict[str, RowTest]:
    """The periods as `MergeRules.parts`, so that each spot keeps its trips in each of them."""
    return {period.part: partial(_within, period.filters) for period in periods}


def _within(filters: Filters, rows: Rows) -> Flags:
    return filters.keep_times(rows.time, rows.hour)
