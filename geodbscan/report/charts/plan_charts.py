"""The charts of a plan, as shapes that a template writes as SVG."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from geodbscan._core.arrays import Floats, Ints
from geodbscan._core.units import distance_text, share_text
from geodbscan.evaluation.overview import WALK_BINS_PER_WALK
from geodbscan.plans.results import PlanData
from geodbscan.report import privacy, style
from geodbscan.trips.filters import DAYS

#: The size of a chart's plotting area. Its labels lie outside.
WIDTH, HEIGHT = 380, 190
_PALE = "#e3e7eb"


@dataclass
class Axis:
    label: str
    end: float
    ticks: Sequence[tuple[float, str]]


@dataclass
class Chart:
    title: str
    caption: str
    x: Axis
    y: Axis
    has_grid: bool = True
    #: Each SVG path, with its attributes.
    paths: list[dict[str, Any]] = field(default_factory=list)
    #: A colour, whether it is dashed, and its meaning.
    key: list[tuple[str, bool, str]] = field(default_factory=list)

    def _path(self, x: Any, y: Any) -> str:
        across, down = np.asarray(x) / self.x.end * WIDTH, (1 - np.asarray(y) / self.y.end) * HEIGHT
        corners = (f"{a:.1f} {b:.1f}" for a, b in zip(across, down, strict=True))
        return "M" + "L".join(corners)

    def line(self, x: Any, y: Any, colour: str, *, dashed: bool = False) -> None:
        shown = np.unique(np.linspace(0, len(x) - 1, WIDTH).round().astype(int))
        path = self._path(np.asarray(x)[shown], np.asarray(y)[shown])
        dashes = {"stroke-dasharray": "6 4"} if dashed else {}
        self.paths.append({"d": path, "fill": "none", "stroke": colour, "stroke-width": 2} | dashes)

    def area(self, x: Any, y: Any, colour: str) -> None:
        self.paths.append({"d": self._path([x[0], *x, x[-1]], [0, *y, 0]), "fill": colour})

    def steps(self, heights: Any, colour: str) -> None:
        self.area(np.arange(len(heights) + 1).repeat(2)[1:-1], np.repeat(heights, 2), colour)

    def box(self, x: float, y: float, across: float, up: float, colour: str) -> None:
        path = self._path([x, x + across, x + across, x], [y, y, y + up, y + up])
        self.paths.append({"d": path, "fill": colour})


def round_axis(
    label: str, end: float, show: Callable[[float], str] = "{:,.0f}".format, least_step: float = 1
) -> Axis:
    """An axis from 0, with ticks at even steps of 1, 2 or 5 times a power of ten."""
    end = max(end, least_step)
    power = 10 ** np.floor(np.log10(end / 6))
    step = max(least_step, next(n * power for n in (1, 2, 5, 10) if end / (n * power) <= 6))
    return Axis(label, end, [(at, show(at)) for at in np.arange(int(end / step + 1e-9) + 1) * step])


def _share_axis(end: float) -> Axis:
    return round_axis("Share of trips", end, "{:.0%}".format, least_step=0.01)


def plan_charts(found: PlanData) -> list[Chart]:
    charts = [_walks(found), _coverage(found)] if len(found.tables.stations) else []
    days, weekdays = privacy.by_date(found), found.counts.by_date.index.day_of_week.nunique()
    charts += [_dates(days)] if len(days) > 1 and days.any() else []
    label = f"Hour of the day ({found.summary['time_basis']})"
    hours = Axis(label, 24, [(hour, str(hour)) for hour in range(0, 25, 3)])
    if weekdays > 1 and (week := privacy.by_weekday_and_hour(found)).any():
        charts.append(_week(week, found.counts.covered.by_weekday, hours))
    elif (day := privacy.by_hour(found)).any():
        charts.append(_day(day, hours))
    return charts


def _walks(found: PlanData) -> Chart:
    """The share of trips within each distance of a station."""
    summary, within = found.summary, slice(WALK_BINS_PER_WALK + 1)
    shares = np.cumsum(found.overview.walks)[:-1] / summary["trips"]
    walks_m = np.arange(len(shares)) * summary["walk_m"] / WALK_BINS_PER_WALK
    caption = (
        f"The share of these trips within each distance: {share_text(summary['served_share'])} "
        f"within {distance_text(summary['walk_m'])}."
    )
    across = round_axis(f"Walk to the nearest station, by {summary['distance']} (m)", walks_m[-1])
    chart = Chart("How far people walk", caption, across, _share_axis(1))
    chart.area(walks_m[within], shares[within], "#d9eaf3")
    chart.line(walks_m, shares, style.BLUE)
    return chart


def _coverage(found: PlanData) -> Chart:
    """The served share and access as the stations open one by one."""
    summary, table = found.summary, found.tables.coverage
    counts, top = np.append(0, table["stations"]), min(1, 1.1 * summary["served_share"])
    caption = "The stations, opened in order of what they add. Access counts nearer trips for more."
    chart = Chart(
        "What each further station adds", caption, round_axis("Stations", counts[-1]),
        _share_axis(top),
    )  # fmt: skip
    if summary["existing"]:
        chart.box(0, 0, summary["existing"]["stations"], chart.y.end, _PALE)
        chart.key.append((_PALE, False, "Existing stands"))
    for column, label, colour in (
        ("served_share", f"Served, by {summary['distance']}", style.BLUE),
        ("access", "Access", style.VERMILION),
    ):
        chart.line(counts, np.append(0, table[column]), colour, dashed=column == "access")
        chart.key.append((colour, column == "access", label))
    return chart


def _dates(trips: pd.Series) -> Chart:
    """Trips by date."""
    days = trips.asfreq("D", fill_value=0)
    step = len(days) // 5 + 1
    step, pattern = (7 if 4 < step < 7 else step), "%d %b" if len(days) < 300 else "%b %Y"
    ticks = [(at + 0.5, days.index[at].strftime(pattern)) for at in range(0, len(days), step)]
    chart = Chart(
        "Demand by date", "All kept trips. A dip may be a gap in the data.",
        Axis("", len(days), ticks), round_axis("Trips a day", 1.05 * days.max()),
    )  # fmt: skip
    chart.steps(days.to_numpy(), style.BLUE)
    return chart


def _day(trips: Ints, hours: Axis) -> Chart:
    """Trips by hour of the day."""
    caption = "All kept trips, summed over the whole period."
    chart = Chart("Demand by hour", caption, hours, round_axis("Trips", 1.05 * trips.max()))
    chart.steps(trips, style.BLUE)
    return chart


def _week(trips: Ints, days: Floats, hours: Axis) -> Chart:
    """Trips by weekday and hour, of which the input covers each on so many `days`."""
    # A month has five of some weekdays and four of others, so sums would mislead.
    means = trips / np.maximum(days, 1)
    names = Axis("", 7, [(6.5 - row, day[:3].title()) for row, day in enumerate(DAYS)])
    caption = "All kept trips: trips an hour, on an average such day."
    chart = Chart("Demand by hour and weekday", caption, hours, names, has_grid=False)
    bounds = round_axis("", means.max(), "{:,.6g}".format, least_step=0.01).ticks
    shades = _blues(len(bounds))
    for (row, hour), mean in np.ndenumerate(means):
        chart.box(hour, 6 - row, 1, 1, shades[sum(at <= mean for at, _ in bounds) - 1])
    chart.key = [(c, False, f"{text}+") for c, (_, text) in zip(shades, bounds, strict=True)]
    return chart


def hours_path(hours: list[int]) -> str:
    """A station's trips by hour, as bars in a box 24 wide and 20 high."""
    most = max(hours)
    return "M0 20" + "".join(f"V{19 - round(19 * trips / most)}h1" for trips in hours) + "V20"


def _blues(count: int) -> list[str]:
    steps = np.linspace([238, 244, 249], [8, 69, 124], count).round().astype(np.uint8)
    return [f"#{bytes(rgb).hex()}" for rgb in steps]
