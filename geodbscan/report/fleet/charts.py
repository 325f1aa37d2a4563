"""The charts of a fleet."""

import numpy as np
import pandas as pd

from geodbscan.evaluation.time.privacy import LEAST_PLACE_RECORDS, LEAST_RECORDS
from geodbscan.fleet.replay import BY_SHEET, NEAREST_STATION, STAY
from geodbscan.plans.fleet_results import FleetData, FleetSummary
from geodbscan.report import style
from geodbscan.report.charts.svg_chart import Chart, hours_axis, round_axis, share_axis
from geodbscan.report.text.fleet_text import RULE_NAMES

#: Each rule's colour, and whether its line is dashed.
_LOOKS = {
    BY_SHEET: (style.BLUE, False),
    NEAREST_STATION: (style.ORANGE, True),
    STAY: ("#6b7580", True),
}
_PALE_BLUE = "#d9eaf3"
_GOOD_SHARE = "Calls reached in 5 minutes"


def fleet_charts(found: FleetData) -> list[Chart]:
    """Those that the fleet has the data for. Hours are left out if they could be one person's."""
    summary = found.summary
    has_hours = not summary["one_door"] and found.plan.counts.weights.records >= LEAST_PLACE_RECORDS
    if found.replay is None:
        return [_held(found)] if has_hours else []
    by_hour = found.replay.by_hour
    if not has_hours or by_hour[BY_SHEET]["rows"].sum() < LEAST_PLACE_RECORDS:
        return _by_size(summary)
    share = Chart(
        "Calls reached within 5 minutes, by hour",
        "The same calls and cars, under each rule.",
        hours_axis(summary["time_basis"]),
        share_axis(_GOOD_SHARE),
    )
    minutes = {rule: _hourly(table, "mean_wait_s") / 60 for rule, table in by_hour.items()}
    waits = Chart(
        "The mean wait, by hour",
        "Of the calls that a car reached within 10 minutes.",
        share.x,
        round_axis("Minutes", 1.05 * np.nan_to_num(list(minutes.values())).max()),
    )
    for rule, table in by_hour.items():
        _add_rule(share, rule, _hourly(table, "within_5_min"))
        _add_rule(waits, rule, minutes[rule])
    return [share, waits, *_by_size(summary)]


def _hourly(waits: pd.DataFrame, column: str) -> pd.Series:
    """A figure for each of the 24 hours, or NaN for one with too few calls to show."""
    return waits[column][waits["rows"] >= LEAST_RECORDS].reindex(range(24))


def _add_rule(chart: Chart, rule: str, by_hour: pd.Series) -> None:
    """Draw a line through the middles of the hours, broken where one has no figure."""
    colour, is_dashed = _LOOKS[rule]
    for _, run in by_hour.dropna().groupby(by_hour.isna().cumsum()):
        x = [run.index[0], *(run.index + 0.5), run.index[-1] + 1]
        chart.line(x, np.pad(run, 1, "edge"), colour, dashed=is_dashed)
    chart.key.append((colour, is_dashed, RULE_NAMES[rule]))


def _by_size(summary: FleetSummary) -> list[Chart]:
    curve, cars = pd.DataFrame(summary["curve"]).astype(float), summary["cars"] or 0
    across = round_axis("Cars in the fleet", 1.02 * curve["cars"].max())
    caption = f"Each of {len(curve)} fleets has its own sheet. The shading ends at this one."
    share = Chart("What more cars would do", caption, across, share_axis("Share of calls"))
    minutes = curve["mean_wait_s"].fillna(0) / 60
    up = round_axis("Minutes", 1.05 * minutes.max())
    waits = Chart("The mean wait, by size of fleet", "Of the calls that were reached.", across, up)
    for chart in (share, waits):
        chart.box(0, 0, cars, chart.y.end, _PALE_BLUE)
    for column, colour, label in (
        ("within_5_min", style.BLUE, "Reached in 5 minutes"),
        ("lost_share", style.ORANGE, "Not reached in 10"),
    ):
        share.line(curve["cars"], curve[column], colour, dashed=column == "lost_share")
        share.key.append((colour, column == "lost_share", label))
    waits.line(curve["cars"], minutes, style.BLUE)
    return [share, waits]


def _held(found: FleetData) -> Chart:
    cars = found.cars.groupby("hour")["cars"].sum().to_numpy() / 7
    chart = Chart(
        "Free cars at the stations, by hour",
        "What the sheet asks for, on an average day of the week.",
        hours_axis(found.summary["time_basis"]),
        round_axis("Cars", 1.05 * cars.max()),
    )
    chart.steps(cars, style.BLUE)
    return chart
