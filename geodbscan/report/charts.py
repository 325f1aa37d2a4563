"""The charts of a plan."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib import dates
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter, StrMethodFormatter

from geodbscan._core.units import distance_text, share_text
from geodbscan.demand.filters import DAYS
from geodbscan.evaluation.overview import WALK_BINS_PER_WALK
from geodbscan.plans.results import Findings
from geodbscan.report import privacy, style
from geodbscan.report.figures import new_chart


class Chart(NamedTuple):
    title: str
    caption: str
    figure: Figure


def plan_charts(found: Findings) -> list[Chart]:
    charts = [_walks(found), _coverage(found)] if len(found.tables.stations) else []
    if privacy.shows_times(found):
        charts += [_dates(found)] if len(found.counts.by_date) > 1 else []
        week = privacy.week(found)
        charts += [_week(found, week)] if week.to_numpy().any() else []
    return charts


def _share_axis(axes: Any, label: str) -> None:
    axes.set_ylim(bottom=0)
    axes.set_ylabel(label)
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(axis="y")


def _walks(found: Findings) -> Chart:
    """The share of trips within each distance of a station."""
    summary = found.summary
    shares = np.cumsum(found.overview.walks)[:-1] / summary["trips"]
    walks_m = np.arange(len(shares)) * summary["walk_m"] / WALK_BINS_PER_WALK
    figure, axes = new_chart()
    axes.plot(walks_m, shares, color=style.BLUE, linewidth=2)
    within = slice(WALK_BINS_PER_WALK + 1)
    axes.fill_between(walks_m[within], shares[within], color=style.BLUE, alpha=0.15, linewidth=0)
    mark = summary["walk_m"], summary["served_share"]
    axes.plot(*mark, "o", color=style.BLUE, clip_on=False)
    label = f"{share_text(mark[1])} within {distance_text(mark[0])}"
    axes.annotate(label, mark, (8, -14 if mark[1] > 0.15 else 16), textcoords="offset points")
    axes.set(xlim=(0, walks_m[-1]), ylim=(0, 1.02))
    axes.set_xlabel(f"Walk to the nearest station, by {summary['distance']} (m)")
    _share_axis(axes, "Share of trips")
    return Chart("How far people walk", "The share of trips within each distance.", figure)


def _coverage(found: Findings) -> Chart:
    """The served share and access as the stations open one by one."""
    summary, table = found.summary, found.tables.coverage
    figure, axes = new_chart()
    counts = np.append(0, table["stations"])
    for column, label, colour, line in (
        ("served_share", f"Served, by {summary['distance']}", style.BLUE, "-"),
        ("access", "Access", style.VERMILION, "--"),
    ):
        axes.plot(counts, np.append(0, table[column]), line, color=colour, linewidth=2, label=label)
    if summary["existing"]:
        axes.axvspan(0, summary["existing"]["stations"], color="#eef0f2", label="Existing stands")
    axes.set(xlim=(0, counts[-1]), xlabel="Stations")
    axes.xaxis.set_major_locator(MaxNLocator(8, integer=True, steps=[1, 2, 5, 10]))
    axes.legend(loc="upper left")
    _share_axis(axes, "Share of trips")
    caption = "This plan's stations, opened in order of what they add."
    return Chart("What each further station adds", caption, figure)


def _dates(found: Findings) -> Chart:
    """Trips by date."""
    days = privacy.by_date(found).asfreq("D", fill_value=0)
    figure, axes = new_chart()
    edges = dates.date2num(days.index[0]) - 0.5 + np.arange(len(days) + 1)
    axes.stairs(days.to_numpy(), edges, fill=True, color=style.BLUE, alpha=0.85)
    locator = dates.DayLocator() if len(days) < 6 else dates.AutoDateLocator(minticks=3, maxticks=7)
    axes.xaxis.set_major_locator(locator)
    axes.xaxis.set_major_formatter(dates.DateFormatter("%d %b" if len(days) < 300 else "%b %Y"))
    axes.yaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    axes.set(xlim=(edges[0], edges[-1]), ylabel="Trips a day")
    axes.grid(axis="y")
    return Chart("Demand by date", f"{_counted(found)}. A dip may be a gap in the data.", figure)


def _week(found: Findings, week: pd.DataFrame) -> Chart:
    """Trips by weekday and hour, or by hour alone where there is one weekday or none."""
    dated = week[week.index >= 0]
    figure, axes = new_chart()
    if len(dated) > 1:
        # A month has five of some weekdays and four of others, so sums would mislead.
        days = found.counts.covered.by_weekday
        means = dated.reindex(range(7), fill_value=0).to_numpy(float) / np.maximum(days, 1)
        cells = axes.pcolormesh(means, cmap="Blues", vmin=0)
        axes.set_yticks(np.arange(7) + 0.5, [day[:3].title() for day in DAYS])
        axes.invert_yaxis()
        figure.colorbar(cells, label="Trips an hour", format="{x:,g}").outline.set_visible(False)
    else:
        axes.bar(np.arange(24) + 0.5, week.sum(), color=style.BLUE)
        axes.yaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
        axes.set_ylabel("Trips")
    basis = found.summary["time_basis"]
    axes.set(xlim=(0, 24), xticks=range(0, 25, 3), xlabel=f"Hour of the day ({basis})")
    if len(dated) > 1:
        caption = f"{_counted(found)}, on an average such day."
        return Chart("Demand by hour and weekday", caption, figure)
    return Chart("Demand by hour", f"{_counted(found)}, summed over the whole period.", figure)


def _counted(found: Findings) -> str:
    """Which trips the charts of times count."""
    private = int(found.private_trips["trips"].sum())
    return f"All kept trips but {private:,} at private doors" if private else "All kept trips"
