"""The live map of a fleet: waits by square, where cars pile up and run out, and the stations."""

from collections.abc import Iterator
from typing import Any

from geodbscan._core.units import distance_text, percent
from geodbscan.fleet.waits import SQUARE_M
from geodbscan.plans.fleet_results import FleetData
from geodbscan.report import style
from geodbscan.report.fleet import still_map
from geodbscan.report.fleet.rows import SHADINGS, ShownFleet
from geodbscan.report.maps.basemap import Basemap
from geodbscan.report.maps.live import features
from geodbscan.report.maps.live.districts import district_layer
from geodbscan.report.maps.live.dots import Colouring, KeyLine
from geodbscan.report.maps.live.features import Feature, FeatureLayer
from geodbscan.report.maps.live.panel import Panel
from geodbscan.report.maps.live.plugin import Plugin
from geodbscan.report.maps.live.webmap import LiveMap, MapParts
from geodbscan.report.text.fleet_text import wait_text

_SQUARE = {"stroke": False, "fillOpacity": 0}


def fleet_map(found: FleetData, shown: ShownFleet, basemap: Basemap) -> LiveMap:
    """Build the map of a fleet, over some tiles."""
    return LiveMap(
        fleet_parts(found, shown),
        basemap,
        still_map.fleet_still(found, shown),
        "Map of the stations and the waits around them",
        subject=f"{found.summary} {shown.stations}",
    )


def fleet_parts(found: FleetData, shown: ShownFleet) -> MapParts:
    """The layers and the panel of `fleet_map`."""
    view, districts = still_map.fleet_view(found, shown), found.plan.tables.districts
    parts: list[Plugin] = [district_layer(districts, view, lambda _: {})] if districts else []
    colourings, note = {"stations": Colouring("Stations", still_map.STATIONS_TITLE, [])}, ""
    if shown.squares:
        described = ((f"square-{at}", _square(one)) for at, one in enumerate(shown.squares))
        squares = features.areas(view, shown.shapes, described)
        parts.append(FeatureLayer("Squares", squares, lambda _: _SQUARE, level="under"))
        colourings = {
            name: Colouring(label, title, [KeyLine(text, [colour]) for _, colour, text in bands])
            for name, (label, title, bands) in SHADINGS.items()
        }
        note = f"Each square is {distance_text(SQUARE_M)} across."
    parts.append(FeatureLayer("Stations", list(_stations(shown, view))))
    hint = "Choose a station to see its cars, pickups and drop-offs."
    panel = Panel(
        view, colourings, next(iter(colourings)), hint, note, bool(found.summary["credits"])
    )
    return MapParts(parts, panel)


def _square(square: dict[str, Any]) -> dict[str, Any]:
    facts = [("Calls", f"{square['calls']:,}"), ("Drop-offs", f"{square['dropoffs']:,}")]
    if square["waits"]:
        facts += [
            ("Reached in 5 minutes", percent(square["within_5_min"])),
            ("Mean wait", wait_text(square["mean_wait_s"])),
        ]
    fills = {name: square[name] for name in SHADINGS if square[name]}
    return {"title": "This square", "facts": facts, "fills": fills}


def _stations(shown: ShownFleet, view: style.View) -> Iterator[Feature]:
    labels = {
        "most_cars": "Most free cars",
        "pickups": "Pickups",
        "dropoffs": "Drop-offs",
        "fares": "Fares",
    }
    for row, one in enumerate(shown.stations, 1):
        yield features.point(
            f"station-{row}",
            view,
            (one["lat"], one["lon"]),
            station=one["station"],
            kind="station",
            label=str(one["station"]),
            title=f"Station {one['station']}",
            name=one["name"],
            facts=[
                (label, f"{one[key]:,.0f}") for key, label in labels.items() if one[key] is not None
            ],
        )
