"""What every page tells a reader who did not run the command: which trips count, and warnings."""

import re
from collections.abc import Iterator
from datetime import date
from itertools import groupby
from typing import Any

from geodbscan._core.units import counted
from geodbscan.report.text.plan_text import listed, shortened
from geodbscan.trips.filters import DAYS, parse_days, parse_hours

#: An option, or the name of a column or key.
_FOR_ANALYSTS = re.compile(r"(?<![\w-])--[a-z]|\b(?:[a-z]+_)+[a-z]+\b(?!\.\w)")
_SENTENCE_END = re.compile(r"(?<=[.?])\s+(?=[A-Z-])")


def warning(text: str) -> str:
    """A warning's finding, without the advice that only whoever ran the command can follow."""
    finding, *rest = _SENTENCE_END.split(text)
    return " ".join([finding, *(one for one in rest if not _FOR_ANALYSTS.search(one))])


def with_advice(warnings: list[str]) -> list[str]:
    """The warnings that say more than `warning` keeps."""
    return [text for text in warnings if warning(text) != text]


def scope(summary: Any) -> str:
    """How many pickups the figures rest on, from where and when."""
    place = f" near {summary['near']}" if summary["near"] else ""
    period = summary["period"] if not summary["one_door"] else None
    when = f", {_period(period['first'], period['last'])}" if period else ""
    return f"Based on {counted(summary['trips'], 'pickup')}{place}{when}."


def _period(first: str, last: str) -> str:
    start, end = (date.fromisoformat(day[:10]) for day in (first, last))
    if start == end:
        return f"on {end.day} {end:%B %Y}"
    month = f" {start:%B}" * ((start.year, start.month) != (end.year, end.month))
    year = f" {start.year}" * (start.year != end.year)
    return f"from {start.day}{month}{year} to {end.day} {end:%B %Y}"


def filters(summary: Any) -> str:
    """Which pickups were chosen, or nothing if all count. The dates are in `scope`."""
    reading = summary.get("reading") or {}
    times = [] if summary["one_door"] else list(_times(reading))
    conditions = [*times, *_others(reading)]
    if not conditions and summary["rejected"].get("filtered"):
        return "Only some of the pickups in the files count."
    return f"Only pickups {', '.join(conditions)} count." if conditions else ""


def _runs(numbers: tuple[int, ...]) -> list[list[int]]:
    groups = groupby(enumerate(numbers), lambda pair: pair[1] - pair[0])
    return [[number for _, number in run] for _, run in groups]


def _times(reading: dict[str, Any]) -> Iterator[str]:
    if reading.get("days"):
        names = []
        for run in _runs(parse_days(reading["days"])):
            days = [f"{DAYS[day].title()}s" for day in run]
            names += days if len(days) < 3 else [f"{days[0]} to {days[-1]}"]
        yield f"on {listed(names)}"
    if reading.get("hours") is not None:
        runs = _runs(parse_hours(reading["hours"]))
        yield listed([f"from {run[0] % 24:02}:00 to {(run[-1] + 1) % 24:02}:00" for run in runs])


def _others(reading: dict[str, Any]) -> Iterator[str]:
    if reading.get("start") or reading.get("end"):
        yield "between the chosen dates"
    if reading.get("area"):
        yield "within the chosen area"
    if where := reading.get("where"):
        yield f"with {shortened(listed(where if isinstance(where, list) else [str(where)]), 120)}"
