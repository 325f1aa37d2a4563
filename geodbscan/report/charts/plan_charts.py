"""The charts of a plan, as shapes that a template writes as SVG.

They are not drawn with matplotlib, because importing it would slow the start of every plan.
"""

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
_PALE_GREY, _PALE_BLUE = "#e3e7eb", "#d9eaf3"
#: The lightest and the darkest shade of the chart by hour and weekday, as red, green and blue.
_LIGHTEST, _DARKEST = (238, 244, 249), (8, 69, 124)
#: The most steps between ticks on an axis.
_MOST_STEPS = 6


@dataclass
class Axis:
    """An axis from 0 to `end`, with the position and the text of each tick."""

    label: str
    end: float
    ticks: Sequence[tuple[float, str]]


@dataclass
class Chart:
    """One chart. Its methods add shapes, and take positions in the units of its axes.

    Attributes
    ----------
    paths
        The attributes of each SVG path, in the order of drawing.
    key
        For each entry of the legend: its colour, whether it is dashed, and its meaning.
    """

    title: str
    caption: str
    x: Axis
    y: Axis
    has_grid: bool = True
    paths: list[dict[str, Any]] = field(default_factory=list)
    key: list[tuple[str, bool, str]] = field(default_factory=list)

    def _path(self, x: Any, y: Any) -> str:
        across = np.asarray(x) / self.x.end * WIDTH
        down = (1 - np.asarray(y) / self.y.end) * HEIGHT
        corners = (f"{a:.1f} {b:.1f}" for a, b in zip(across, down, strict=True))
        return "M" + "L".join(corners)

    def line(self, x: Any, y: Any, colour: str, *, dashed: bool = False) -> None:
        """Draw a line, through no more of its points than the chart is wide."""
        shown = np.unique(np.linspace(0, len(x) - 1, WIDTH).round().astype(int))
        path = self._path(np.asarray(x)[shown], np.asarray(y)[shown])
        dashes = {"stroke-dasharray": "6 4"} if dashed else {}
        self.paths.append({"d": path, "fill": "none", "stroke": colour, "stroke-width": 2} | dashes)

    def area(self, x: Any, y: Any, colour: str) -> None:
        """Fill the space between a line and the x axis."""
        self.paths.append({"d": self._path([x[0], *x, x[-1]], [0, *y, 0]), "fill": colour})

    def steps(self, heights: Any, colour: str) -> None:
        """Draw bars of width 1, side by side from 0."""
        self.area(np.arange(len(heights) + 1).repeat(2)[1:-1], np.repeat(heights, 2), colour)

    def box(self, x: float, y: float, across: float, up: float, colour: str) -> None:
        """Fill a rectangle, given its lower left corner and its size."""
        path = self._path([x, x + across, x + across, x], [y, y, y + up, y + up])
        self.paths.append({"d": path, "fill": colour})


def round_axis(
    label: str, end: float, show: Callable[[float], str] = "{:,.0f}".format, least_step: float = 1
) -> Axis:
    """An axis from 0, with ticks at even steps of 1, 2 or 5 times a power of ten.

    Parameters
    ----------
    label, end
        The axis's title, and the largest value to show.
    show
        Turns a tick's value into its text.
    least_step
        The finest step that `show` can tell apart. The axis is at least this long.

    Returns
    -------
    Axis
    """
    end = max(end, least_step)
    power = 10 ** np.floor(np.log10(end / _MOST_STEPS))
    step = next(n * power for n in (1, 2, 5, 10) if end / (n * power) <= _MOST_STEPS)
    step = max(step, least_step)
    ticks = np.arange(int(end / step + 1e-9) + 1) * step
    return Axis(label, end, [(at, show(at)) for at in ticks])


def _share_axis(end: float) -> Axis:
    return round_axis("Share of trips", end, "{:.0%}".format, least_step=0.01)


def plan_charts(plan: PlanData) -> list[Chart]:
    """The charts that a plan has the data for, and that the privacy rule lets it show."""
    charts = [_walks(plan), _coverage(plan)] if len(plan.tables.stations) else []
    by_date = privacy.by_date(plan)
    if len(by_date) > 1 and by_date.any():
        charts.append(_dates(by_date))
    label = f"Hour of the day ({plan.summary['time_basis']})"
    hours = Axis(label, 24, [(hour, str(hour)) for hour in range(0, 25, 3)])
    if by_date.index.day_of_week.nunique() > 1:
        week = privacy.by_weekday_and_hour(plan)
        if week.any():
            return [*charts, _week(week, plan.counts.covered.by_weekday, hours)]
    day = privacy.by_hour(plan)
    return [*charts, _day(day, hours)] if day.any() else charts


def _walks(plan: PlanData) -> Chart:
    """The share of trips within each distance of a station."""
    summary = plan.summary
    shares = np.cumsum(plan.overview.walks)[:-1] / summary["trips"]
    walks_m = np.arange(len(shares)) * summary["walk_m"] / WALK_BINS_PER_WALK
    caption = (
        f"The share of these trips within each distance: {share_text(summary['served_share'])} "
        f"within {distance_text(summary['walk_m'])}."
    )
    across = round_axis(f"Walk to the nearest station, by {summary['distance']} (m)", walks_m[-1])
    chart = Chart("How far people walk", caption, across, _share_axis(1))
    served = slice(WALK_BINS_PER_WALK + 1)
    chart.area(walks_m[served], shares[served], _PALE_BLUE)
    chart.line(walks_m, shares, style.BLUE)
    return chart


def _coverage(plan: PlanData) -> Chart:
    """The served share and access as the stations open one by one."""
    summary, table = plan.summary, plan.tables.coverage
    counts = np.append(0, table["stations"])
    caption = "The stations, opened in order of what they add. Access counts nearer trips for more."
    across = round_axis("Stations", counts[-1])
    up = _share_axis(min(1, 1.1 * summary["served_share"]))
    chart = Chart("What each further station adds", caption, across, up)
    if summary["existing"]:
        chart.box(0, 0, summary["existing"]["stations"], chart.y.end, _PALE_GREY)
        chart.key.append((_PALE_GREY, False, "Existing stands"))
    for column, label, colour in (
        ("served_share", f"Served, by {summary['distance']}", style.BLUE),
        ("access", "Access", style.ORANGE),
    ):
        chart.line(counts, np.append(0, table[column]), colour, dashed=column == "access")
        chart.key.append((colour, column == "access", label))
    return chart


def _dates(trips: pd.Series) -> Chart:
    """Trips by date."""
    days = trips.asfreq("D", fill_value=0)
    step = len(days) // 5 + 1
    if step in (5, 6):  # This is so near a week that ticks may as well fall on one weekday.
        step = 7
    pattern = "%d %b" if len(days) < 300 else "%b %Y"
    ticks = [(at + 0.5, days.index[at].strftime(pattern)) for at in range(0, len(days), step)]
    caption = "All kept trips. A dip may be a gap in the data."
    up = round_axis("Trips a day", 1.05 * days.max())
    chart = Chart("Demand by date", caption, Axis("", len(days), ticks), up)
    chart.steps(days.to_numpy(), style.BLUE)
    return chart


def _day(trips: Ints, hours: Axis) -> Chart:
    """Trips by hour of the day."""
    caption = "All kept trips, summed over the whole period."
    chart = Chart("Demand by hour", caption, hours, round_axis("Trips", 1.05 * trips.max()))
    chart.steps(trips, style.BLUE)
    return chart


def _week(trips: Ints, days: Floats, hours: Axis) -> Chart:
    """Mean trips by weekday and hour. `days` says how often the input covers each of those."""
    # A month has five of some weekdays and four of others, so sums would mislead.
    means = trips / np.maximum(days, 1)
    names = Axis("", 7, [(6.5 - row, day[:3].title()) for row, day in enumerate(DAYS)])
    caption = "All kept trips: trips an hour, on an average such day."
    chart = Chart("Demand by hour and weekday", caption, hours, names, has_grid=False)
    bounds = round_axis("", means.max(), "{:,.6g}".format, least_step=0.01).ticks
    shades = _blues(len(bounds))
    for (row, hour), mean in np.ndenumerate(means):
        band = sum(at <= mean for at, _ in bounds) - 1
        chart.box(hour, 6 - row, 1, 1, shades[band])
    chart.key = [(c, False, f"{text}+") for c, (_, text) in zip(shades, bounds, strict=True)]
    return chart


def hours_path(hours: list[int]) -> str:
    """A station's trips by hour, as bars in a box 24 wide and 20 high."""
    most = max(hours)
    return "M0 20" + "".join(f"V{19 - round(19 * trips / most)}h1" for trips in hours) + "V20"


def _blues(count: int) -> list[str]:
    steps = np.linspace(_LIGHTEST, _DARKEST, count).round().astype(np.uint8)
    return [f"#{bytes(rgb).hex()}" for rgb in steps]
