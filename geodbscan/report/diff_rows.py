"""A diff as its page shows it: the rows and colours that its tables and two maps share."""

from typing import Any

import numpy as np
import pandas as pd

from geodbscan._core.sphere import Points, join_points
from geodbscan.evaluation.changes import BOTH, GAINED, LOST, NEITHER, trips_by_fate
from geodbscan.evaluation.overview import MOST_STATIONS, Dots
from geodbscan.plans.differences import Differences
from geodbscan.plans.matching import positions
from geodbscan.report import privacy, style
from geodbscan.report.station_rows import cell_text

#: Blue against vermilion holds for every kind of colour blindness. What stays the same is grey.
FATES = {
    GAINED: ("Gain a station", style.BLUE),
    LOST: ("Lose a station", style.VERMILION),
    BOTH: ("Served by both", style.GREY),
    NEITHER: ("Served by neither", "#d5d8d6"),
}
FATE_COLOURS = [FATES[fate][1] for fate in sorted(FATES)]
#: The order of the page's rows: what was decided comes before what followed from it.
_ORDER = ("added", "removed", "moved", "kept")
#: So few changes are an edit, whose map shows and numbers each one. More are another plan.
FEW_CHANGES = 20
#: Room around an edit for the whole of each station's walk, and some streets to place it by.
_MARGIN_WALKS = 2.5


def fate_key(found: Differences) -> list[tuple[str, str]]:
    """The legend's label and colour for each fate."""
    trips = trips_by_fate(found.dots)
    return [(f"{label}: {trips[fate]:,}", colour) for fate, (label, colour) in FATES.items()]


def dot_layers(found: Differences) -> list[Dots]:
    """The trips that stay the same, then those that change, so that the first hide no change."""
    dots, changed = found.dots, np.isin(found.dots.role, (GAINED, LOST))
    shown = not found.summary["estimated"]  # Positions that were made up are never drawn.
    return [
        Dots(dots.lat_step, dots.lon_step, *(column[some & shown] for column in dots[2:]))
        for some in (~changed, changed)
    ]


def first_view(found: Differences) -> style.View:
    """Around the stations that changed, if they are few, and otherwise the city."""
    walk_m, changed = found.summary["walk_m"], found.stations[found.stations["change"] != "kept"]
    if not 0 < len(changed) <= FEW_CHANGES:
        return style.first_view(found.dots.points, found.dots.trips, walk_m)
    ends: Points = join_points(positions(changed, "_before"), positions(changed, "_after"))
    return style.around(ends.take(~np.isnan(ends.lat)), _MARGIN_WALKS * walk_m)


def shown_stations(found: Differences) -> list[dict[str, Any]]:
    """The stations that a page has room for, those that changed first, placed to about 10 m."""
    table = found.stations
    shift = (table["trips_after"] - table["trips_before"]).abs()
    order = np.lexsort((-shift, pd.Index(_ORDER).get_indexer(table["change"])))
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


def changed_districts(found: Differences) -> list[Any]:
    """The rows of the districts where a trip gains or loses, or the number of stations changes."""
    if found.districts is None:
        return []
    return [
        row
        for row in found.districts.table.itertuples()
        if row.trips_gained or row.trips_lost or row.stations_before != row.stations_after
    ]
