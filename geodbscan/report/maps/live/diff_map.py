"""The live map of a diff."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from geodbscan.evaluation.overview import BOTH, GAINED, LOST, NEITHER
from geodbscan.plans.differences import Differences
from geodbscan.report import diff_rows, style
from geodbscan.report.maps.basemap import Basemap
from geodbscan.report.maps.live import features
from geodbscan.report.maps.live.colourings import by_fate
from geodbscan.report.maps.live.districts import district_layer
from geodbscan.report.maps.live.dots import Colouring, DotCanvas, DotLayer, KeyLine
from geodbscan.report.maps.live.features import Feature, FeatureLayer
from geodbscan.report.maps.live.panel import Panel
from geodbscan.report.maps.live.plugin import Plugin
from geodbscan.report.maps.live.webmap import LiveMap, MapParts
from geodbscan.report.maps.service import DIFF_FATES
from geodbscan.report.maps.still.diff_scene import diff_still
from geodbscan.report.maps.zone_shapes import SHARE_COLOURS
from geodbscan.report.text import diff_text

#: A district's net change is large if it is this share of the largest.
_LARGE_SHARE = 1 / 3
_LARGE_LOSS, _LOSS, _, _GAIN, _LARGE_GAIN = SHARE_COLOURS


def diff_map(diff: Differences, basemap: Basemap) -> LiveMap:
    """Build the map of who gains and who loses, over some tiles."""
    return LiveMap(
        diff_parts(diff),
        basemap,
        diff_still(diff),
        "Map of the trips that gain and lose a station, and of the stations that changed",
        subject=f"{diff.summary} {diff_rows.shown_stations(diff)}",
    )


def diff_parts(diff: Differences) -> MapParts:
    """The layers and the panel of `diff_map`."""
    view, summary = diff_rows.first_view(diff), diff.summary
    colourings = {"served": by_fate("Who gains and who loses", DIFF_FATES, (LOST, GAINED))}
    parts: list[Plugin] = []
    if diff.districts:
        table = diff.districts.table
        largest = int((table["trips_gained"] - table["trips_lost"]).abs().max())
        parts.append(district_layer(diff.districts, view, partial(_district, largest)))
        colourings["district"] = _by_district()
    if not summary["estimated"]:  # Positions that were made up are never drawn.
        parts += [
            DotCanvas(diff.dots, ["fate"], colourings, float(view.centre.lon[0])),
            DotLayer("Trips that gain", "fate", (GAINED,)),
            DotLayer("Trips that lose", "fate", (LOST,)),
            DotLayer("Other trips", "fate", (BOTH, NEITHER)),
        ]
    parts.append(FeatureLayer("Stations", list(_stations(diff, view))))
    note = f"Served is within {diff_text.walk_text(summary)}."
    hint = "Choose a station to see its trips."
    return MapParts(parts, Panel(view, colourings, "served", hint, note, bool(summary["credits"])))


def _stations(diff: Differences, view: style.View) -> Iterator[Feature]:
    """A mark for each station, and for one that moved a line from where it stood."""
    are_few = (diff.stations["change"] != "kept").sum() <= diff_rows.FEW_CHANGES
    for row, station in enumerate(diff_rows.shown_stations(diff), 1):
        number, change, was = station["number"], station["change"], station["was"]
        facts = [
            ("Trips before", f"{station['before']:,}"),
            ("Trips after", f"{station['after']:,}"),
            ("Moved", station["moved"]),
            ("Number before", str(was) if was not in (None, number) else ""),
            ("Ref", station["ref"]),
        ]
        yield features.point(
            f"station-{row}",
            view,
            station["place"],
            station=number,
            kind=change,
            label=f"{style.MARKS[change].sign}{number}",
            label_zoom=0 if are_few and change != "kept" else features.CLOSE_ZOOM,
            title=f"Station {number}: {change}",
            name=station["name"],
            facts=[fact for fact in facts if fact[1]],
            reach_m=diff.summary["walk_m"] if diff.summary["distance"] != "street" else None,
        )
        if station["origin"]:
            yield features.line(f"move-{row}", view, station["origin"], station["place"])
            title = f"Where station {number} stood"
            yield features.point(
                f"origin-{row}", view, station["origin"], kind="origin", title=title
            )


def _by_district() -> Colouring:
    key = [
        KeyLine("Gains most", [_LARGE_GAIN]),
        KeyLine("Gains", [_GAIN]),
        KeyLine("Loses", [_LOSS]),
        KeyLine("Loses most", [_LARGE_LOSS]),
    ]
    return Colouring("District", "Each district's net change", key)


def _district(largest_net: int, row: Any) -> dict[str, Any]:
    net = row.trips_gained - row.trips_lost
    fills = {}
    if net:
        small, large = (_GAIN, _LARGE_GAIN) if net > 0 else (_LOSS, _LARGE_LOSS)
        fills["district"] = large if abs(net) >= _LARGE_SHARE * largest_net else small
    counts = {"Trips": row.trips, "Gained": row.trips_gained, "Lost": row.trips_lost}
    facts = [(label, f"{count:,}") for label, count in counts.items()]
    return {"net": net, "facts": facts, "fills": fills}
