"""The live map of a diff."""

from geodbscan._core.units import counted
from geodbscan.evaluation.overview import GAINED, LOST
from geodbscan.plans.differences import Differences
from geodbscan.report import diff_rows
from geodbscan.report.maps.basemap import Basemap
from geodbscan.report.maps.live import packing
from geodbscan.report.text import diff_text


def diff_map(found: Differences, basemap: Basemap) -> packing.LiveMap:
    layers = {
        "gained": GAINED,
        "lost": LOST,
        "colours": diff_rows.FATE_COLOURS,
        "credits": found.summary["credits"],
        "key": diff_rows.fate_key(found),
        "walkText": diff_text.walk_text(found.summary),
        "dots": list(map(packing.packed_dots, diff_rows.dot_layers(found))),
        "fewChanges": diff_rows.FEW_CHANGES,
        "stations": diff_rows.shown_stations(found),
        "districts": [
            {
                "name": row.district[:120],
                "net": row.trips_gained - row.trips_lost,
                "text": f"Of {counted(row.trips, 'trip')}: {row.trips_gained:,} gained, "
                f"{row.trips_lost:,} lost",
                "rings": rings,
            }
            for row, rings in packing.outlined_rows(found.districts)
        ],
    }
    return packing.live_map(diff_rows.first_view(found), basemap, layers, "drawDiff", "diff.js")
