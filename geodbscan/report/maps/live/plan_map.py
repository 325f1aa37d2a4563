"""The live map of a plan. All that it holds is rounded as the page's privacy rules ask."""

from typing import Any

import numpy as np

from geodbscan._core.sphere import Points
from geodbscan._core.units import counted, share_text
from geodbscan.evaluation.overview import MOST_STATIONS
from geodbscan.plans.results import PlanData
from geodbscan.report import privacy, style
from geodbscan.report.maps.basemap import Basemap
from geodbscan.report.maps.framing import Framing
from geodbscan.report.maps.live import packing
from geodbscan.report.maps.zone_shapes import SHADES, ShownZones
from geodbscan.report.station_rows import ShownStations, labels
from geodbscan.report.text import plan_text

_SCRIPTS = ("trips.js", "zones.js", "stations.js", "hours.js", "places.js", "plan.js")
_TRIAL_SCRIPTS = ("trial-figures.js", "trial-files.js", "trial.js")


def plan_map(
    found: PlanData,
    shown: ShownStations,
    framing: Framing,
    basemap: Basemap,
    trial: dict[str, Any] | None,
) -> packing.LiveMap:
    """With a `trial`, its reader can change the stations."""
    summary, tables, zones = found.summary, found.tables, shown.zones
    dots = packing.packed_dots(found.overview.dots) if trial or not zones else None
    stations = Points.of(tables.stations)
    reach = [
        packing.packed_line(Points(*(np.column_stack(a).ravel() for a in zip(*ends, strict=True))))
        for ends in tables.street_reach or []
    ]
    layers = {
        "colours": {"stations": style.DISTINCT_COLOURS, "ink": style.INK, "grey": style.GREY},
        "shades": SHADES,
        "credits": summary["credits"],
        "wholeView": framing.main.including(stations, summary["walk_m"])
        if framing.insets
        else None,
        "walkM": summary["walk_m"],
        "walkText": plan_text.walk_text(summary),
        "clustered": summary["hotspots"] is not None,
        # Positions that were made up are never drawn. A trial is measured on them.
        **({"zones": _zones(zones), "spread": dots} if zones else {"dots": dots}),
        "stations": shown.stations,
        "servedLabel": labels(summary)["trips_served"],
        "closed": shown.closed,
        "unserved": summary["unserved"],
        "hours": privacy.service_by_hour(found, shown.times),
        "streetReach": None if tables.street_reach is None else reach,
        "hotspots": packing.polygon_rings(tables.outlines[: 0 if zones else MOST_STATIONS]),
        "districts": [_district(*one) for one in packing.outlined_rows(tables.districts)],
        "trial": trial,
    }
    scripts = _SCRIPTS + _TRIAL_SCRIPTS * bool(trial)
    return packing.live_map(framing.main, basemap, layers, "drawPlan", *scripts)


def _zones(shown: ShownZones) -> dict[str, Any]:
    outlines = packing.polygon_rings(shown.shapes)
    rows = zip(shown.labels, shown.shade.tolist(), outlines, strict=True)
    shapes = [{**label, "shade": shade, "rings": rings} for label, shade, rings in rows]
    return {"shapes": shapes, "key": shown.key}


def _district(row: Any, rings: list[Any]) -> dict[str, Any]:
    """A district's outline, with the text of its tooltip."""
    return {
        "row": row.Index,
        "name": row.district[:120],
        "share": round(row.served_share, 3) if row.trips else None,
        "text": f"{counted(row.trips, 'trip')}, {counted(row.stations, 'station')}"
        + (f", {share_text(row.served_share)} served" if row.trips else ""),
        "rings": rings,
    }
