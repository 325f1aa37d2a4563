"""A diff as its page shows it: the rows and colours that its tables and two maps share."""

from typing import Any

import numpy as np
import pandas as pd

from geodbscan._core.sphere import join_points
from geodbscan.evaluation.overview import GAINED, LOST, MOST_STATIONS, Dots
from geodbscan.plans.differences import Differences
from geodbscan.plans.matching import positions
from geodbscan.report import privacy, style
from geodbscan.report.maps import framing
from geodbscan.report.maps.service import DIFF_FATES
from geodbscan.report.station_rows import cell_text

FATE_COLOURS = [DIFF_FATES[fate].colour for fate in sorted(DIFF_FATES)]
#: The order of the page's rows: what was decided comes before what followed from it.
_ROW_ORDER = ("added", "removed", "moved", "kept")
#: With up to this many changed stations, the map closes in on them and numbers each one. With more,
#: it shows the whole city.
FEW_CHANGES = 20
#: Room around an edit for the whole of each station's walk, and some streets to place it by.
_MARGIN_WALKS = 2.5


def fate_key(diff: Differences) -> list[tuple[str, str]]:
    """The legend's label and colour for each fate."""
    trips = diff.dots.trips_by_fate
    return [(f"{label}: {trips[fate]:,}", colour) for fate, (label, colour) in DIFF_FATES.items()]


def dot_layers(diff: Differences) -> list[Dots]:
    """Two layers to draw in turn: the trips that stay the same, and on top those that change.

    Both are empty if the positions were made up from areas, since those are never drawn.
    """
    is_drawn = not diff.summary["estimated"]
    changes = np.isin(diff.dots.fate, (GAINED, LOST))
    return [diff.dots.take(in_layer & is_drawn) for in_layer in (~changes, changes)]


def first_view(diff: Differences) -> style.View:
    """Around the stations that changed, if they are few, and otherwise the city."""
    walk_m = diff.summary["walk_m"]
    changed = diff.stations[diff.stations["change"] != "kept"]
    if not 0 < len(changed) <= FEW_CHANGES:
        return framing.first_view(diff.dots.points, diff.dots.trips, walk_m)
    ends = join_points(positions(changed, "_before"), positions(changed, "_after"))
    return style.around(ends.take(~np.isnan(ends.lat)), _MARGIN_WALKS * walk_m)


def shown_stations(diff: Differences) -> list[dict[str, Any]]:
    """The stations that a page has room for.

    Returns
    -------
    list of dict
        Added, removed, moved and then kept stations, and within each kind those whose trips change
        most first. `before` and `after` are the trips served, and `was` the earlier number or None.
        `place` and, for a moved station, `origin` are a latitude and longitude to about 10 m.
    """
    table = diff.stations
    shift = (table["trips_after"] - table["trips_before"]).abs()
    order = np.lexsort((-shift, pd.Index(_ROW_ORDER).get_indexer(table["change"])))
    return [
        {
            "number": row["station"],
            "was": None if pd.isna(row["station_before"]) else row["station_before"],
            "change": row["change"],
            "name": cell_text("name", row["name"]),
            "ref": cell_text("ref", row["ref"]),
            "moved": cell_text("moved_m", row["moved_m"]) if row["change"] == "moved" else "",
            "before": row["trips_before"],
            "after": row["trips_after"],
            "place": _place(row, "before" if row["change"] == "removed" else "after"),
            "origin": _place(row, "before") if row["change"] == "moved" else None,
        }
        for row in table.iloc[order[:MOST_STATIONS]].to_dict("records")
    ]


def _place(row: dict[Any, Any], side: str) -> list[float]:
    return [round(row[f"{axis}_{side}"], privacy.DECIMALS) for axis in ("lat", "lon")]


def changed_districts(diff: Differences) -> list[Any]:
    """The rows of the districts where a trip gains or loses, or the number of stations changes."""
    if diff.districts is None:
        return []
    return [
        row
        for row in diff.districts.table.itertuples()
        if row.trips_gained or row.trips_lost or row.stations_before != row.stations_after
    ]
