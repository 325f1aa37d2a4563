"""The live map of hotspots through time."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from geodbscan.evaluation.overview import Dots
from geodbscan.plans.results import HotspotData
from geodbscan.report import style
from geodbscan.report.hotspot_rows import ShownHotspots, Week
from geodbscan.report.maps import framing
from geodbscan.report.maps.basemap import Basemap
from geodbscan.report.maps.hotspot_colours import (
    OUTLIERS,
    UNKNOWN,
    Colours,
    hotspot_colours,
    usual_choice,
)
from geodbscan.report.maps.live import features
from geodbscan.report.maps.live.colourings import by_density
from geodbscan.report.maps.live.dots import Colouring, DotCanvas, DotLayer, KeyLine
from geodbscan.report.maps.live.features import Feature, FeatureLayer
from geodbscan.report.maps.live.panel import Panel
from geodbscan.report.maps.live.plugin import Plugin
from geodbscan.report.maps.live.webmap import LiveMap, MapParts, Part
from geodbscan.report.maps.still.hotspot_scene import hotspot_still
from geodbscan.report.text import hotspot_text
from geodbscan.trips.filters import DAYS

#: In pixels: the radius of the busiest hotspot's circle, and the least of any.
_MOST_RADIUS, _LEAST_RADIUS = 16, 2.5
_RINGS = " An empty one is a hotspot at some hours only."
_CIRCLE = {"color": "#fff", "weight": 1, "fillColor": UNKNOWN, "fillOpacity": 0.8}
_PART_TIME_CIRCLE = {"color": style.INK, "weight": 1.2, "fillColor": "#fff", "fillOpacity": 0.7}
_OUTLINE = {"color": style.INK, "weight": 1, "opacity": 0.7, "fillOpacity": 0}
_AREA = {
    "color": style.INK,
    "weight": 0.6,
    "opacity": 0.2,
    "fillColor": style.PAPER,
    "fillOpacity": 0.5,
}


def hotspot_map(
    found: HotspotData, shown: ShownHotspots, basemap: Basemap, color_by: str | None = None
) -> LiveMap:
    """Build the map of some hotspots.

    Parameters
    ----------
    found, shown, basemap
        The hotspots, what a page may show of them, and the tiles to draw them over.
    color_by
        The colouring to open with. With None it is the `usual_choice`.

    Returns
    -------
    LiveMap
    """
    parts, noun = hotspot_parts(found, shown, color_by), hotspot_text.noun(found.summary)
    still = hotspot_still(found, shown, parts.panel.view)
    subject = f"{found.summary} {shown.hotspots}"
    return LiveMap(parts, basemap, still, f"Map of the {noun}s", subject)


def hotspot_parts(found: HotspotData, shown: ShownHotspots, color_by: str | None) -> MapParts:
    """The layers and the panel of `hotspot_map`."""
    summary, view = found.summary, framing.hotspot_view(found)
    noun, are_areas = hotspot_text.noun(summary), bool(summary["estimated"])
    dots = None
    if not are_areas:  # Positions that were made up are never drawn.
        is_full_time = found.dots.hotspot <= (summary["hotspots"] or 0)
        dots = found.dots._replace(role=found.dots.role * is_full_time)
    trips, circles, panel = trips_and_circles(shown, dots, view, noun, color_by)
    panel.credits_osm = bool(summary["credits"])
    parts = [*trips, _outlines(found, shown, view), *circles]
    for name, marks in (("Events", _events(shown, view)), ("Venues", _venues(shown, view))):
        if marks:
            parts.append(FeatureLayer(name, marks, show=False))
    if shown.week:
        parts.append(Part("weekPlayer", _week_data(shown.week, summary["period"] is not None)))
    return MapParts(parts, panel)


def trips_and_circles(
    shown: ShownHotspots, dots: Dots | None, view: style.View, noun: str, color_by: str | None
) -> tuple[list[Plugin], list[Plugin], Panel]:
    """What every map of hotspots has: the layers of any trips, those of circles, and a panel."""
    choices = hotspot_colours(shown.hotspots, noun)
    colourings = {name: _colouring(colours, dots is None) for name, colours in choices.items()}
    trips: list[Plugin] = []
    if dots:
        colourings["density"] = by_density()
        trips = [
            DotCanvas(dots, ["role", "hotspot"], colourings, float(view.centre.lon[0])),
            DotLayer("Trips in hotspots", "role", (1, 2)),
            DotLayer("Outliers", "role", (0,)),
        ]
    panel = Panel(
        view,
        colourings,
        usual_choice(choices) if color_by is None else color_by,
        hint=f"Choose a circle to see that {noun}." if shown.hotspots else "",
        note=f"A circle's area shows its pickups.{_RINGS if shown.part_time else ''}",
    )
    return trips, list(_circles(shown, choices, view, noun)), panel


def _colouring(colours: Colours, are_areas: bool) -> Colouring:
    key = [KeyLine(meaning, [colour]) for colour, meaning in colours.key]
    key = key or [KeyLine("A colour for each", style.DISTINCT_COLOURS[:3])]
    if not are_areas:
        key.append(KeyLine("Outliers", [OUTLIERS]))
    # The last colour is for the trips of part-time hotspots, which are outliers of all the trips.
    palette = [OUTLIERS, *colours.of_rows, OUTLIERS]
    return Colouring(
        colours.label, colours.title, key, "hotspot", palette, (1, len(colours.of_rows))
    )


def _details(row: Mapping[str, Any], noun: str) -> dict[str, Any]:
    facts = [
        ("Pickups", f"{row['trips']:,}"),
        ("Only", hotspot_text.part_text(row["part"]))
        if row["part"]
        else ("Pattern", row["pattern"]),
        ("Beyond chance", "" if row.get("stands_out", True) else "no"),
        ("Trend", row["trend"]),
        ("Change", row["change_text"]),
        ("Its range", row["range_text"]),
    ]
    return {
        "hotspot": row["hotspot"],
        "noun": noun,
        "trips": row["trips"],
        "title": f"{'Part-time hotspot' if row['part'] else noun.title()} {row['hotspot']}",
        "name": row["name"],
        "facts": [fact for fact in facts if fact[1]],
        "week": row["week"],
    }


def _outlines(found: HotspotData, shown: ShownHotspots, view: style.View) -> FeatureLayer:
    noun, are_areas = hotspot_text.noun(found.summary), bool(found.summary["estimated"])
    described = ((f"outline-{row['hotspot']}", _details(row, noun)) for row in shown.hotspots)
    shapes = features.areas(view, found.places.shapes[: len(shown.hotspots)], described)
    look = _AREA if are_areas else _OUTLINE
    return FeatureLayer(
        "Outlines", shapes, lambda _: look, show=are_areas, level="under" if are_areas else "over"
    )


def _circles(
    shown: ShownHotspots, choices: dict[str, Colours], view: style.View, noun: str
) -> Iterator[FeatureLayer]:
    """The hotspots and the part-time ones, with the smallest on top."""
    most = max((row["trips"] for row in [*shown.hotspots, *shown.part_time]), default=1)

    def circle(row: dict[str, Any], fills: dict[str, str]) -> Feature:
        radius = round(max(_MOST_RADIUS * (row["trips"] / most) ** 0.5, _LEAST_RADIUS), 1)
        place, details = (row["lat"], row["lon"]), _details(row, noun)
        return features.point(
            f"hotspot-{row['hotspot']}", view, place, radius=radius, fills=fills, **details
        )

    circles = [
        circle(row, {name: colours.of_rows[index] for name, colours in choices.items()})
        for index, row in enumerate(shown.hotspots)
    ]
    yield FeatureLayer(f"{noun.title()}s", circles, lambda _: _CIRCLE)
    if shown.part_time:
        circles = [circle(row, {}) for row in shown.part_time]
        yield FeatureLayer("Part-time hotspots", circles, lambda _: _PART_TIME_CIRCLE, show=False)


def _surge(kind: str, row: dict[str, Any], view: style.View, facts: list[Any]) -> Feature:
    counts = [("Pickups", f"{row['trips']:,}"), ("Usually", f"{row['usual_trips']:,}")]
    return features.point(
        f"{kind}-{row['number']}",
        view,
        (row["lat"], row["lon"]),
        kind=kind,
        label=f"{kind[0].upper()}{row['number']}",
        title=f"{kind.title()} {row['number']}",
        name=row["name"],
        facts=[fact for fact in facts + counts if fact[1]],
    )


def _events(shown: ShownHotspots, view: style.View) -> list[Feature]:
    return [
        _surge("event", row, view, [("From", row["start_text"]), ("To", row["end_text"])])
        for row in shown.events
    ]


def _venues(shown: ShownHotspots, view: style.View) -> list[Feature]:
    return [
        _surge(
            "venue",
            row,
            view,
            [("Days with a surge", f"{row['days']:,}"), ("Usual hours", row["hours"])],
        )
        for row in shown.venues
    ]


def _week_data(week: Week, has_dates: bool) -> dict[str, Any]:
    """For week.js: a label for each block that the input covers, and each place's rate in it."""
    labels = []
    for day, block in np.argwhere(week.is_covered):
        start = block * week.block_hours
        hours = f"{start:02}:00 to {start + week.block_hours:02}:00"
        labels.append(f"{DAYS[day].title()}, {hours}" if len(week.is_covered) > 1 else hours)
    rates = week.rates[:, week.is_covered].round(2)
    return {
        "labels": labels,
        "rates": rates,
        "hasRates": has_dates,
        "mostRadius": 2 * _MOST_RADIUS,
    }
