"""The stations as the page shows them, in its table and in the map's popups."""

from collections.abc import Callable
from itertools import count
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from geodbscan._core.sphere import Points
from geodbscan._core.units import distance_text
from geodbscan.evaluation.overview import MOST_STATIONS
from geodbscan.plans.results import PlanData
from geodbscan.plans.summary import PlanSummary
from geodbscan.report import privacy, style
from geodbscan.report.maps.zone_shapes import ShownZones, shown_zones
from geodbscan.report.text import plan_text

#: A longer name would push the table's other columns off the page.
_LONGEST_TEXT = 140
#: The columns that a page may show, in order, each with its heading and what formats its values.
_COLUMNS: dict[str, tuple[str, Callable[[Any], str]]] = {
    "name": ("Name", str),
    "ref": ("Ref", str),
    "district": ("District", str),
    "existing": ("Kind", lambda existing: "existing" if existing else "new"),
    "verdict": ("Verdict", str),
    "phase": ("Phase", str),
    "build_order": ("Build order", str),
    "trips_served": ("Trips served", "{:,}".format),
    "departures": ("Departures", "{:,}".format),
    "trips_lost_if_closed": ("Lost if closed", "{:,}".format),
    "trips_per_day": ("Trips a day", "{:,.1f}".format),
    "days_active": ("Days active", "{:,}".format),
    "peak_hour": ("Peak hour", "{:02}:00".format),
    "open_hours": ("Part-time", str),
    "pattern": ("Pattern", str),
    "trend": ("Trend", str),
    "bays": ("Bays", "{:,}".format),
    "bays_needed": ("Bays needed", "{:,}".format),
    "over_capacity": ("No room, an hour", "{:,.1f}".format),
    "kerb_m": ("Kerb", distance_text),
    "hotspot": ("Hotspot", str),
    "top_spot_share": ("On one spot", "{:.0%}".format),
    "moved_m": ("Moved", "{:,.0f} m".format),
    "stable": ("Stable", lambda stable: "yes" if stable else "no"),
}
#: Where the input is a sample, counts are the sample's and rates are the whole city's.
_SAMPLE_LABELS = {"trips_served": "Sampled trips served", "trips_per_day": "All trips a day"}
_TEXT_COLUMNS = ("name", "ref", "district", "existing", "verdict", "open_hours", "pattern", "trend")
#: These are withheld with a station's times.
_OF_TIMES = ("peak_hour", "days_active", "open_hours", "pattern", "trend")
#: Every screen shows the first of these, and a wide one the second too. Others show on request.
_ALWAYS_SHOWN = ("name", "trips_served")
_SHOWN_IF_WIDE = ("existing", "phase", "bays", "bays_needed", "open_hours", "pattern", "trend")


class Heading(NamedTuple):
    """A column's heading, and the CSS classes of its cells.

    "text" is set to the left, "wide" shows only on a wide screen, and "extra" only on request.
    """

    text: str
    classes: str


def labels(summary: PlanSummary) -> dict[str, str]:
    """What a page calls each column of the station table."""
    plain = {name: label for name, (label, _) in _COLUMNS.items()}
    return plain | _SAMPLE_LABELS if (summary["scaled_by"] or 1) > 1 else plain


def _heading(name: str, label: str) -> Heading:
    classes = ["text"] if name in _TEXT_COLUMNS else []
    if name not in _ALWAYS_SHOWN:
        classes.append("wide" if name in _SHOWN_IF_WIDE else "extra")
    if name == "trips_served":
        classes.append("trips")
    return Heading(label, " ".join(classes))


class ShownStations(NamedTuple):
    """What a page's table and both its maps draw on.

    Attributes
    ----------
    headings
        Of the table's columns.
    stations
        One for each station. `slot` is its row from 1, by which the map's dots refer to it, and
        `facts` has a label and a text for each heading. `hours` is None where they are withheld.
    withheld
        How many stations' times are withheld.
    times
        The hours of all the stations, as far as they may be shown.
    closed
        The stands that close or move. `kind` is their mark among `style.MARKS`.
    zones
        The areas to shade, for trips that are known only by area.
    """

    headings: list[Heading]
    stations: list[dict[str, Any]]
    withheld: int
    times: privacy.StationHours
    closed: list[dict[str, Any]]
    zones: ShownZones | None


def shown_stations(plan: PlanData) -> ShownStations:
    """The first stations, with the columns that say anything and only the times that may show."""
    times = privacy.station_hours(plan)
    table = plan.tables.stations[:MOST_STATIONS].astype(object)
    if plan.summary["days"] == 1:
        table = table.drop(columns=["trips_per_day", "days_active"], errors="ignore")
    if plan.summary["review"] is None:  # In an older plan it can only be a user's own column.
        table = table.drop(columns="verdict", errors="ignore")
    if plan.summary["estimated"]:
        table = table.drop(columns="top_spot_share")
    if "bays_needed" in table and table["bays_needed"].equals(table["bays"]):
        table = table.drop(columns="bays_needed")
    label = labels(plan.summary)
    timed = [name for name in _OF_TIMES if name in table]
    if "peak_hour" in table:  # It gives away one hour's count, so that count must be shown.
        peak = table["peak_hour"].fillna(0).to_numpy(int)
        table.loc[times.trips[np.arange(len(table)), peak] == 0, "peak_hour"] = None
    table.loc[~times.shown[:MOST_STATIONS], timed] = None
    names = [
        name
        for name in _COLUMNS
        if name in table and table[name].notna().any()
        if name not in _TEXT_COLUMNS or table[name].any()
    ]
    colours = style.distinct_colours(Points.of(table))
    rows = zip(count(1), table.to_dict("records"), colours, times.trips)
    stations = [
        {
            "slot": slot,
            "number": row["station"],
            "lat": round(row["lat"], privacy.DECIMALS),
            "lon": round(row["lon"], privacy.DECIMALS),
            "colour": int(colour),
            "trips": row["trips_served"],
            "existing": bool(row["existing"]),
            "name": cell_text("name", row["name"]),
            "facts": [[label[name], cell_text(name, row[name])] for name in names],
            "hours": hours.tolist() if hours.any() else None,
        }
        for slot, row, colour, hours in rows
    ]
    withheld = int((~times.shown).sum()) if timed else 0
    zones = shown_zones(plan.tables.by_area) if plan.tables.by_area else None
    headings = [_heading(name, label[name]) for name in names]
    return ShownStations(headings, stations, withheld, times, _closed_stands(plan), zones)


def _closed_stands(plan: PlanData) -> list[dict[str, Any]]:
    """The stands that close or move, with what each loses and where its trips go.

    Not all of them have a number, so each is labelled by its row.
    """
    table = plan.tables.closed
    rows = [] if table is None else table[:MOST_STATIONS].to_dict("records")
    stands = []
    for place, row in enumerate(rows, 1):
        kind = "closed" if pd.isna(row.get("moved_m")) else "left"
        stands.append(
            {
                "kind": kind,
                "label": f"{style.MARKS[kind].sign}{place}",
                "name": _closed_name(row),
                "lat": round(row["lat"], privacy.DECIMALS),
                "lon": round(row["lon"], privacy.DECIMALS),
                "trips": row["trips_served"],
                "lost": row["trips_lost"],
                "to": cell_text("name", row["goes_to"]),
            }
        )
    return stands


def _closed_name(row: dict[str, Any]) -> str:
    name, moved_m = cell_text("name", row["name"]), row.get("moved_m")
    return name if pd.isna(moved_m) else f"{name} (moves {distance_text(row['moved_m'])})".strip()


def cell_text(name: str, value: Any) -> str:
    """A value of the station table's column `name`, as a page shows it. A null is blank."""
    _, show = _COLUMNS[name]
    return "" if pd.isna(value) else plan_text.shortened(show(value), _LONGEST_TEXT)
