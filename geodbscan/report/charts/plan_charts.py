"""The charts of a plan."""

import numpy as np
import pandas as pd

from geodbscan._core.arrays import Floats, Ints
from geodbscan._core.units import distance_text, share_text
from geodbscan.evaluation.overview import WALK_BINS_PER_WALK
from geodbscan.plans.results import PlanData
from geodbscan.report import privacy, style
from geodbscan.report.charts.svg_chart import Axis, Chart, hours_axis, round_axis, share_axis
from geodbscan.trips.filters import DAYS

_PALE_GREY, _PALE_BLUE = "#e3e7eb", "#d9eaf3"
#: The lightest and the darkest shade of the chart by hour and weekday, as red, green and blue.
_LIGHTEST, _DARKEST = (238, 244, 249), (8, 69, 124)


def plan_charts(plan: PlanData) -> list[Chart]:
    """The charts that a plan has the data for, and that the privacy rule lets it show."""
    charts = [_walks(plan), _coverage(plan)] if len(plan.tables.stations) else []
    by_date = privacy.by_date(plan)
    if len(by_date) > 1 and by_date.any():
        charts.append(_dates(by_date))
    hours = hours_axis(plan.summary["time_basis"])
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
    chart = Chart("How far people walk", caption, across, share_axis("Share of trips"))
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
    up = share_axis("Share of trips", min(1, 1.1 * summary["served_share"]))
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
