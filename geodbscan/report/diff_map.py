"""The live map of a diff."""

from typing import Any

import folium
import numpy as np

from geodbscan._core.units import counted
from geodbscan.evaluation.changes import GAINED, LOST
from geodbscan.evaluation.overview import MOST_STATIONS
from geodbscan.plans.differences import Differences
from geodbscan.report import diff_rows, diff_text, webmap
from geodbscan.report.basemap import Basemap


def build_diff_map(found: Differences, basemap: Basemap) -> folium.Map:
    layers = {
        "gained": GAINED,
        "lost": LOST,
        "colours": diff_rows.FATE_COLOURS,
        "key": diff_rows.fate_key(found),
        "walkText": diff_text.walk_text(found.summary),
        "dots": list(map(webmap.packed_dots, diff_rows.dot_layers(found))),
        "fewChanges": diff_rows.FEW_CHANGES,
        "stations": diff_rows.shown_stations(found),
        "districts": _districts(found),
    }
    return webmap.scripted_map(diff_rows.first_view(found), basemap, layers, "drawDiff", "diff.js")


def _districts(found: Differences) -> list[dict[str, Any]]:
    if found.districts is None:
        return []
    table, shapes = found.districts
    drawn = [i for i, shape in enumerate(shapes) if shape is not None][:MOST_STATIONS]
    outlines = webmap.polygon_rings(np.array([shapes[i] for i in drawn])) if drawn else []
    return [
        {
            "name": row.district[:120],
            "net": row.trips_gained - row.trips_lost,
            "text": f"Of {counted(row.trips, 'trip')}: {row.trips_gained:,} gained, "
            f"{row.trips_lost:,} lost",
            "rings": rings,
        }
        for row, rings in zip(table.iloc[drawn].itertuples(), outlines, strict=True)
    ]
