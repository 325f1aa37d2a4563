"""What every page tells a reader who did not run the command: which trips count."""

from collections.abc import Iterator
from datetime import date
from itertools import groupby
from typing import Any

from geodbscan._core.units import counted
from geodbscan.demand.areas import ZONES
from geodbscan.plans.summary import Period
from geodbscan.report.text.plan_text import listed, shortened
from geodbscan.trips.filters import DAYS, parse_days, parse_hours


def scope(summary: Any) -> str:
    """How many pickups the figures rest on, from where and when."""
    place = f" near {summary['near']}" if summary["near"] else ""
    period = summary["period"] if not summary["one_door"] else None
    when = f", {period_text(period)}" if period else ""
    return f"Based on {counted(summary['trips'], 'pickup')}{place}{when}."


def estimate(summary: Any) -> str:
    """Why the positions on a page are estimates, for trips that are known only by area."""
    area = "zone" if summary["estimated"]["positions"] == ZONES else "area"
    return f"The trips say only which {area} they began in, so every place on this page is rough."


def period_text(period: Period) -> str:
    """As in "from 2 to 29 March 2026". A month or a year is said once if both dates have it."""
    start, end = date.fromisoformat(period["first"]), date.fromisoformat(period["last"])
    if start == end:
        return f"on {end.day} {end:%B %Y}"
    first = str(start.day)
    if start.year != end.year:
        first += f" {start:%B %Y}"
    elif start.month != end.month:
        first += f" {start:%B}"
    return f"from {first} to {end.day} {end:%B %Y}"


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
    where = reading.get("where")
    if where:
        yield f"with {shortened(listed(where if isinstance(where, list) else [str(where)]), 120)}"
