"""The live map of a plan. All that it holds is rounded as the page's privacy rules ask."""

import textwrap
from collections.abc import Iterator, Mapping
from string import ascii_uppercase
from typing import Any

import numpy as np

from geodbscan._core.units import share_text
from geodbscan.evaluation.overview import BOTH, GAINED, LOST, MOST_STATIONS, NEITHER
from geodbscan.plans.identity import plan_id
from geodbscan.plans.results import PlanData
from geodbscan.report import privacy, style
from geodbscan.report.maps.basemap import Basemap
from geodbscan.report.maps.framing import plan_view
from geodbscan.report.maps.live import features
from geodbscan.report.maps.live.colourings import plan_colourings
from geodbscan.report.maps.live.districts import district_layer
from geodbscan.report.maps.live.dots import Colouring, DotCanvas, DotLayer
from geodbscan.report.maps.live.features import Feature, FeatureLayer
from geodbscan.report.maps.live.packing import packed_coordinates
from geodbscan.report.maps.live.panel import Panel
from geodbscan.report.maps.live.plugin import Plugin
from geodbscan.report.maps.live.webmap import LiveMap, MapParts, Part
from geodbscan.report.maps.still.plan_scene import plan_still
from geodbscan.report.maps.zone_shapes import ShownZones, share_colour
from geodbscan.report.station_rows import ShownStations, labels
from geodbscan.report.text import plan_text

#: A station's details show these columns first, and fold the others away.
_MAIN_FACTS = (
    "verdict",
    "trips_served",
    "phase",
    "bays",
    "bays_needed",
    "open_hours",
    "pattern",
    "trend",
)
STATION_HINT = "Choose a station to see its trips and its reach."
#: A longer line would run across a phone's map.
_CALLOUT_LETTERS = 24


def plan_map(
    plan: PlanData,
    shown: ShownStations,
    basemap: Basemap,
    color_by: str = "served",
    trial: dict[str, Any] | None = None,
) -> LiveMap:
    """Build a plan's map.

    Parameters
    ----------
    plan, shown, basemap
        The plan, its stations as a page may show them, and the tiles to draw them over.
    color_by
        The colouring to open with. See `plan_colourings`.
    trial
        For a page whose reader can change the stations: its `trial_data`.

    Returns
    -------
    LiveMap

    Raises
    ------
    InputError
        If the plan cannot be coloured that way.
    """
    summary, parts = plan.summary, plan_parts(plan, shown, color_by, trial)
    return LiveMap(
        parts,
        basemap,
        plan_still(plan, shown, parts.panel.view),
        "Map of the stations, and of who is served and who is left out",
        subject=f"{plan_id(summary, plan.tables.stations)} {summary}",
    )


def plan_parts(
    plan: PlanData,
    shown: ShownStations,
    color_by: str = "served",
    trial: dict[str, Any] | None = None,
) -> MapParts:
    """The layers and the panel of `plan_map`."""
    summary, view, colourings = plan.summary, plan_view(plan), plan_colourings(plan, shown)
    parts = [*_areas(plan, shown, view), *_trips(plan, shown, view, colourings, bool(trial))]
    parts += _places(plan, shown, view)
    if trial:
        parts.append(Part("trial", trial))
    note = f"Walks are measured by {summary['distance']}."
    if shown.zones:
        note += " The trips are known only by area, so all of this is an estimate."
    credits_osm = bool(summary["credits"])
    return MapParts(parts, Panel(view, colourings, color_by, STATION_HINT, note, credits_osm))


def served_layers() -> list[Plugin]:
    """The layers of the trips that have a station, and of those that have none."""
    return [
        DotLayer("Served trips", "fate", (BOTH, GAINED)),
        DotLayer("Unserved trips", "fate", (NEITHER, LOST)),
    ]


def _areas(plan: PlanData, shown: ShownStations, view: style.View) -> Iterator[Plugin]:
    """The layers that lie under the trips, or take their place."""
    if shown.zones:
        yield _zones(shown.zones, view)
    if plan.tables.districts:
        yield district_layer(plan.tables.districts, view, _district)


def _trips(
    plan: PlanData,
    shown: ShownStations,
    view: style.View,
    colourings: Mapping[str, Colouring],
    has_trial: bool,
) -> Iterator[Plugin]:
    """The dots, and their layers. Positions that were made up are never drawn."""
    dots, middle_lon = plan.overview.dots, float(view.centre.lon[0])
    if shown.zones:
        if has_trial:  # Changes are measured on them.
            yield DotCanvas(dots, ["fate", "station"], colourings, middle_lon)
        return
    is_clustered = plan.summary["hotspots"] is not None
    columns = ["fate", "station", "role", "hotspot"] if is_clustered else ["fate", "station"]
    yield DotCanvas(dots, columns, colourings, middle_lon)
    yield from served_layers()
    if is_clustered:
        yield DotLayer("Outliers", "role", (0,), color=style.INK, show=False)
        yield _hotspots(plan, view)
    hours = privacy.service_by_hour(plan, shown.times)
    if hours:
        yield Part("hourSlider", {**hours, "stations": shown.times.trips[:MOST_STATIONS]})


def _places(plan: PlanData, shown: ShownStations, view: style.View) -> Iterator[Plugin]:
    yield FeatureLayer("Stations", _stations(plan, shown, view))
    if shown.closed:
        yield FeatureLayer("Stands that close", list(_closed(plan, shown, view)))
    if plan.summary["unserved"]:
        yield FeatureLayer("Largest gaps", list(_gaps(plan, view)))


def _stations(plan: PlanData, shown: ShownStations, view: style.View) -> list[Feature]:
    """The new stations and then the stands, each with the busiest first."""
    tables, label = plan.tables, labels(plan.summary)
    main_labels = [label[name] for name in _MAIN_FACTS]
    said_above = label["name"], label["existing"]
    is_a_change = bool(shown.closed) or not all(one["existing"] for one in shown.stations)
    with_sheet = set(tables.sites.table["station"]) if tables.sites else set()

    def feature(station: dict[str, Any]) -> Feature:
        number, slot = station["number"], station["slot"]
        facts = [fact for fact in station["facts"] if fact[1] and fact[0] not in said_above]
        return station_mark(
            station,
            view,
            is_a_change,
            name=station["name"],
            facts=[fact for fact in facts if fact[0] in main_labels],
            more=[fact for fact in facts if fact[0] not in main_labels],
            hours=station["hours"],
            sheet=f"sites.html#station-{number}" if number in with_sheet else None,
            **_reach(plan, slot - 1, view),
        )

    in_order = sorted(shown.stations, key=lambda station: (station["existing"], -station["trips"]))
    return list(map(feature, in_order))


def station_mark(
    station: Mapping[str, Any], view: style.View, is_a_change: bool, **details: Any
) -> Feature:
    """The feature of one of `ShownStations.stations`.

    In a plan that `is_a_change`, the stands show their numbers only from close by.
    """
    number, slot, is_stand = station["number"], station["slot"], station["existing"]
    return features.point(
        f"station-{slot}",
        view,
        (station["lat"], station["lon"]),
        station=number,
        slot=slot,
        trips=station["trips"],
        kind="existing" if is_stand else "new",
        label=str(number),
        label_zoom=features.CLOSE_ZOOM if is_stand and is_a_change else 0,
        title=f"Station {number}, an existing stand" if is_stand else f"Station {number}",
        **details,
    )


def _reach(plan: PlanData, row: int, view: style.View) -> dict[str, Any]:
    """The properties that show how far the station in this row reaches."""
    by_street = plan.tables.street_reach
    if by_street is None or row >= len(by_street):
        return {"reach_m": plan.summary["walk_m"]}
    start, stop = by_street[row]
    # The two ends of each stretch follow each other in one line, which packs far smaller.
    lat, lon = np.stack([start, stop], axis=-1).reshape(2, -1)
    return {"reach": packed_coordinates(np.column_stack([view.unwrap(lon), lat]))}


def _closed(plan: PlanData, shown: ShownStations, view: style.View) -> Iterator[Feature]:
    for row, stand in enumerate(shown.closed, 1):
        yield features.point(
            f"closed-{row}",
            view,
            (stand["lat"], stand["lon"]),
            kind=stand["kind"],
            label=stand["label"],
            label_zoom=features.CLOSE_ZOOM,
            title=style.MARKS[stand["kind"]].meaning,
            name=stand["name"],
            facts=[
                ("Trips today", f"{stand['trips']:,}"),
                ("Left with no stand", f"{stand['lost']:,}"),
            ],
            reach_m=plan.summary["walk_m"],
        )


def _gaps(plan: PlanData, view: style.View) -> Iterator[Feature]:
    for row, (letter, gap) in enumerate(zip(ascii_uppercase, plan.summary["unserved"]), 1):  # noqa: B905
        yield features.point(
            f"area-{row}",
            view,
            (gap["lat"], gap["lon"]),
            kind="unserved",
            label=letter,
            callout=_callout(letter, gap["name"]),
            title=f"Gap {letter}",
            name=gap["name"],
            facts=[("Trips left out", f"about {plan_text.about(gap['trips'])}")],
            reach_m=plan.summary["walk_m"],
        )


def _callout(letter: str, name: str) -> list[str]:
    """The lines of words beside a gap."""
    words = f"{letter} \u00b7 {name}" if name else f"Gap {letter}"
    return textwrap.wrap(
        words, _CALLOUT_LETTERS, max_lines=3, placeholder="\u2026", break_on_hyphens=False
    )


def _hotspots(plan: PlanData, view: style.View) -> FeatureLayer:
    described = (
        (
            f"hotspot-{row['hotspot']}",
            {
                "hotspot": row["hotspot"],
                "trips": row["trips"],
                "title": f"Hotspot {row['hotspot']}",
                "name": row.get("name"),
                "facts": [("Trips", f"{row['trips']:,}")],
            },
        )
        for row in plan.tables.hotspots[:MOST_STATIONS].to_dict("records")
    )
    outlines = features.areas(view, plan.tables.outlines[:MOST_STATIONS], described)
    look = {"color": style.INK, "weight": 1, "opacity": 0.7, "fillOpacity": 0}
    return FeatureLayer("Hotspots", outlines, lambda _: look, show=False)


def _zones(zones: ShownZones, view: style.View) -> FeatureLayer:
    described = (
        (
            f"zone-{index}",
            {
                "title": zone["name"],
                "facts": [
                    ("Trips", f"{zone['trips']:,}"),
                    ("Served, about", share_text(zone["served_share"])),
                ],
                "fills": {"served": zone["colour"], "density": zone["density_colour"]},
            },
        )
        for index, zone in enumerate(zones.rows)
    )
    look = {"color": "#fff", "weight": 0.6, "fillOpacity": 0}
    shapes = features.areas(view, zones.shapes, described)
    return FeatureLayer("Zones", shapes, lambda _: look, level="under")


def _district(row: Any) -> dict[str, Any]:
    facts = [("Trips", f"{row.trips:,}"), ("Stations", f"{row.stations:,}")]
    if not row.trips:
        return {"trips": 0, "facts": facts}
    return {
        "trips": row.trips,
        "served_share": round(row.served_share, 3),
        "facts": [*facts, ("Served", share_text(row.served_share))],
        "fills": {"district": share_colour(row.served_share)},
    }
