"""Hotspots as their page and maps show them, with only the times that the privacy rule lets out."""

import base64
import io
from itertools import zip_longest
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from PIL import Image, ImageColor

from geodbscan._core.arrays import Floats, Ints
from geodbscan._core.sphere import Points
from geodbscan.evaluation.overview import MOST_STATIONS
from geodbscan.evaluation.time import outlook
from geodbscan.evaluation.time.privacy import time_counts
from geodbscan.hotspots import trends
from geodbscan.plans.results import HotspotData
from geodbscan.report import privacy, style
from geodbscan.report.text import hotspot_text, plan_text

#: The week is cut into blocks of the first of these hours in which a usual hotspot has enough
#: records. In shorter ones, most counts would be withheld.
_BLOCK_HOURS, _RECORDS_A_BLOCK = (1, 2, 3, 4, 6), 6
#: A small chart of a trend has at most this many bars, and this height.
_MOST_BARS, _CHART_HEIGHT = 26, 20
_LONGEST_NAME = 140
#: The lightest and the darkest shade of a week's picture, and that of hours with no data.
_QUIETEST, _BUSIEST, _NOT_COVERED = "#e8f0f7", style.DARK_BLUE, "#ffffff"


class Week(NamedTuple):
    """Each place's trips an hour through the week, or through the day if the trips have no dates.

    Attributes
    ----------
    block_hours
        The length of each block of time.
    rates
        By place, day and block. Place 0 is the outliers. A count that is withheld is 0.
    is_covered
        By day and block, whether the input covers it.
    """

    block_hours: int
    rates: Floats
    is_covered: Any


class ShownHotspots(NamedTuple):
    """What a page of hotspots shows.

    Attributes
    ----------
    hotspots, part_time
        A row of the table for each, as far as a page has room. Each also has its `week` as an image
        and its `chart` as an SVG path. Those, its `pattern` and its `trend` are "" if withheld.
    events, venues
        The rows of their tables, each with its `number`. An event has its ends as text too.
    week
        None if the trips have no hours.
    withheld
        How many hotspots' times are withheld.
    """

    hotspots: list[dict[str, Any]]
    part_time: list[dict[str, Any]]
    events: list[dict[str, Any]]
    venues: list[dict[str, Any]]
    week: Week | None
    withheld: int


def shown_hotspots(found: HotspotData) -> ShownHotspots:
    """Round the positions, apply the privacy rule, and draw each place's small pictures."""
    table = found.places.table[:MOST_STATIONS]
    week, may_show = _week(found)
    charts = _charts(found, len(table)) if found.summary["trends"] is not None else None
    rows = _plain_rows(table)
    for index, row in enumerate(rows):
        if not may_show[index + 1]:
            row |= {"pattern": "", "trend": ""}
        elif week:
            row["week"] = _week_image(week.rates[index + 1], week.is_covered)
        if row["trend"] and charts is not None:
            row["chart"] = _bars(charts[index])
        row |= hotspot_text.change_texts(row)
    # Where one door has most of the trips, even their dates would tell of it.
    most_surges = 0 if found.summary["one_door"] else MOST_STATIONS
    has_hours = bool(found.counts.hours_seen)
    has_times = has_hours or bool(len(found.counts.by_date))
    events = _rounded(found.events[:most_surges])
    return ShownHotspots(
        hotspots=[row for row in rows if not row["part"]],
        part_time=[row for row in rows if row["part"] and may_show[row["hotspot"]]],
        events=[row | hotspot_text.event_ends(row, has_hours) for row in events],
        venues=_rounded(found.venues[:most_surges]),
        week=week,
        withheld=int((~may_show[1:]).sum()) if has_times else 0,
    )


def untimed_hotspots(table: pd.DataFrame) -> ShownHotspots:
    """Hotspots of which only the `hotspot`, `lat`, `lon` and `trips` are known so far."""
    blanks = dict.fromkeys(("name", "part", "pattern", "trend", "change_text", "range_text"), "")
    return ShownHotspots(_plain_rows(table[:MOST_STATIONS].assign(**blanks)), [], [], [], None, 0)


def _plain_rows(table: pd.DataFrame) -> list[dict[str, Any]]:
    """Rows with no pictures yet. Part-time hotspots come last, and have no colour of their own."""
    indices = style.distinct_colours(Points.of(table[table["part"] == ""]))
    colours = [style.DISTINCT_COLOURS[index] for index in indices]
    return [
        row | {"week": "", "chart": "", "colour": colour}
        for row, colour in zip_longest(_rounded(table), colours)
    ]


def _rounded(table: pd.DataFrame) -> list[dict[str, Any]]:
    table = table.round(dict.fromkeys(("lat", "lon"), privacy.DECIMALS))
    return [
        {**row, "number": number, "name": plan_text.shortened(row["name"], _LONGEST_NAME)}
        for number, row in enumerate(table.to_dict("records"), 1)
    ]


def _week(found: HotspotData) -> tuple[Week | None, Any]:
    """The week, and by place, from 0 for the outliers, whether a page may speak of its times."""
    counts, places = found.counts, len(found.places.table) + 1
    has_dates = outlook.has_dates(counts)
    hours = counts.covered.by_week_hour.reshape(7, 24) if has_dates else np.ones((1, 24))
    usual_trips = found.places.table["trips"].median() if places > 1 else 0
    records_an_hour = usual_trips / counts.trips_per_record / max(int(np.count_nonzero(hours)), 1)
    fitting = (length for length in _BLOCK_HOURS if length * records_an_hour >= _RECORDS_A_BLOCK)
    block_hours = next(fitting, _BLOCK_HOURS[-1])
    hours = hours.reshape(len(hours), -1, block_hours).sum(axis=2)

    def block_of(table: pd.DataFrame) -> Ints:
        day = table["weekday"] if has_dates else 0
        block = day * hours.shape[1] + table["hour"] // block_hours
        return np.where((day >= 0) & (table["hour"] >= 0), block, -1)

    trips, may_show = privacy.place_times(found.timeline, places, block_of, hours.size)
    if not trips.any():
        return None, may_show
    rates = trips.reshape(places, *hours.shape) / np.maximum(hours, 1e-9)
    return Week(block_hours, rates[: MOST_STATIONS + 1], hours > 0), may_show


def _week_image(rates: Floats, is_covered: Any) -> str:
    """A pixel for each block, darker for more trips, as a `data:` URL. "" if none is shown."""
    if not rates.any():
        return ""
    light, dark, blank = (
        np.array(ImageColor.getrgb(colour)) for colour in (_QUIETEST, _BUSIEST, _NOT_COVERED)
    )
    shades = light + (rates / rates.max())[..., None] * (dark - light)
    pixels = np.where(is_covered[..., None], shades, blank)[is_covered.any(axis=1)]
    file = io.BytesIO()
    Image.fromarray(pixels.round().astype(np.uint8)).save(file, "png")
    return f"data:image/png;base64,{base64.b64encode(file.getvalue()).decode()}"


def _charts(found: HotspotData, places: int) -> Floats:
    """The first places' levels against the city, by week or by a few weeks. Withheld ones are 0."""
    dates, all_places = outlook.dates_of(found.counts), len(found.places.table)
    by_date = outlook.trips_by_date(found.timeline, all_places, dates)
    expected = trends.expected_trips(by_date[1 : places + 1].toarray(), by_date.sum(axis=0), dates)
    bars = min(found.summary["weeks"], _MOST_BARS)
    bar_of_date = np.arange(len(dates)) * bars // len(dates)

    def place_and_bar(table: pd.DataFrame) -> Ints:
        date = pd.Index(dates).get_indexer(table["date"])
        return np.where(date >= 0, table["place"] * bars + bar_of_date[date], -1)

    trips = time_counts(found.timeline, place_and_bar, all_places + 1, bars).shown[1 : places + 1]
    return np.asarray(trips / np.maximum(expected @ np.eye(bars)[bar_of_date], 1e-9))


def _bars(levels: Floats) -> str:
    """An SVG path of bars from 0, in a box 100 wide and `_CHART_HEIGHT` high."""
    width = 100 / len(levels)
    heights = _CHART_HEIGHT * levels / max(levels.max(), 1e-9)
    return "".join(
        f"M{bar * width:.1f} {_CHART_HEIGHT}v{-height:.1f}h{0.8 * width:.1f}v{height:.1f}"
        for bar, height in enumerate(heights)
    )
