"""The shapes of the panel's small charts. The templates draw them as SVG, 100 units high."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from geodbscan.trips.filters import DAYS
from geodbscan.trips.times_chosen import TripsByTime

#: More bars than this would be too narrow to choose among.
_MOST_BARS = 92


class Bar(NamedTuple):
    """The heights of all its trips and of those chosen, and its ends as a filter names them."""

    height: float
    chosen_height: float
    first: str
    last: str
    title: str


class Bars(NamedTuple):
    """A chart that sets a filter, and the words along its foot."""

    bars: list[Bar]
    axis: list[str]


class Curve(NamedTuple):
    """The share served against the number of new stations, with a mark at the present number.

    Attributes
    ----------
    points, mark
        The line as SVG points, and the mark's place, or None if that is beyond the line.
    most, shares
        The number at the line's end, and the shares at both its ends.
    next_gain
        What one more station would add, or None if that is not known.
    """

    points: str
    mark: tuple[float, float] | None
    most: int
    shares: tuple[float, float]
    next_gain: float | None


def time_charts(trips: TripsByTime) -> dict[str, Bars]:
    """The charts of "hours", "days" and "dates", for those that have anything to choose among."""
    charts = {}
    if len(trips.hours):
        ends = [(str(hour), str(hour + 1), f"{hour:02}:00") for hour in range(24)]
        charts["hours"] = Bars(_bars(trips.hours, ends), ["0h", "6h", "12h", "18h", "24h"])
    if len(trips.dates) > 1:
        ends = [(day[:3], day[:3], day.title()) for day in DAYS]
        charts["days"] = Bars(_bars(trips.weekdays, ends), [day[:3].title() for day in DAYS])
        charts["dates"] = _date_chart(trips.dates)
    return charts


def _date_chart(by_date: pd.DataFrame) -> Bars:
    bar = np.arange(len(by_date)) // -(-len(by_date) // _MOST_BARS)
    dates = by_date.index.strftime("%Y-%m-%d").to_series().groupby(bar)
    ends = list(zip(dates.first(), dates.last(), dates.first(), strict=True))
    axis = [f"{date.day} {date:%b %Y}" for date in by_date.index[[0, -1]]]
    return Bars(_bars(by_date.groupby(bar).sum(), ends), axis)


def _bars(trips: pd.DataFrame, ends: list[tuple[str, str, str]]) -> list[Bar]:
    heights = (100 * trips / max(trips["all"].max(), 1)).round(1)
    rows = zip(heights["all"], heights["chosen"], trips["all"], ends, strict=True)
    return [
        Bar(height, chosen, first, last, f"{name}: {count:,.0f}")
        for height, chosen, count, (first, last, name) in rows
    ]


def curve(shares: list[float], count: int) -> Curve | None:
    """The curve of the shares served with 0, 1, 2 and more new stations. None if it is flat."""
    most = len(shares) - 1
    if not most:
        return None
    x = np.linspace(0, 100, most + 1).round(1)
    y = np.interp(shares, [shares[0], shares[-1]], [96, 4]).round(1)
    return Curve(
        " ".join(f"{across},{down}" for across, down in zip(x, y, strict=True)),
        (x[count], y[count]) if count <= most else None,
        most,
        (shares[0], shares[-1]),
        shares[count + 1] - shares[count] if count < most else None,
    )
