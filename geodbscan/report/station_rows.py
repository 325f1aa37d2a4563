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
_COLUMNS: dict[str, tuple[str, Callable[[Any], str]]] = {
    "name": ("Name", str),
    "ref": ("Ref", str),
    "district": ("District", str),
    "existing": ("Kind", lambda existing: "existing" if existing else "new"),
    "phase": ("Phase", str),
    "build_order": ("Build order", str),
    "trips_served": ("Trips served", "{:,}".format),
    "trips_lost_if_closed": ("Lost if closed", "{:,}".format),
    "trips_per_day": ("Trips a day", "{:,.1f}".format),
    "days_active": ("Days active", "{:,}".format),
    "peak_hour": ("Peak hour", "{:02}:00".format),
    "open_hours": ("Part-time", str),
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
_TEXT = ("name", "ref", "district", "existing", "open_hours")
#: The table opens with these, and a phone with the first two. The others show on request.
_MAIN = ("name", "trips_served", "existing", "phase", "bays", "bays_needed", "open_hours")


class Heading(NamedTuple):
    text: str
    #: Its cells' classes: "text" is set to the left, and "wide" and "extra" are not always shown.
    classes: str


def labels(summary: PlanSummary) -> dict[str, str]:
    """What a page calls each column of the station table."""
    plain = {name: label for name, (label, _) in _COLUMNS.items()}
    return plain | _SAMPLE_LABELS if (summary["scaled_by"] or 1) > 1 else plain


def _heading(name: str, label: str) -> Heading:
    shown = "" if name in _MAIN[:2] else "wide" if name in _MAIN else "extra"
    return Heading(
        label,
        " ".join(
            filter(None, ["text" * (name in _TEXT), shown, "trips" * (name == "trips_served")])
        ),
    )


class Shown(NamedTuple):
    """What a page's table and both its maps draw on."""

    headings: list[Heading]
    #: For the map: `slot` (the row that its dots name), position, colour, facts and hours.
    stations: list[dict[str, Any]]
    #: How many stations' times are withheld.
    withheld: int
    times: privacy.StationHours
    closed: list[dict[str, Any]]
    zones: ShownZones | None


def shown_stations(found: PlanData) -> Shown:
    """The first stations, with the columns that say anything and only the times that may show."""
    hours, has_crowd, _ = times = privacy.station_hours(found)
    table = found.tables.stations[:MOST_STATIONS].astype(object)
    if found.summary["days"] == 1:
        table = table.drop(columns=["trips_per_day", "days_active"], errors="ignore")
    if found.summary["estimated"]:
        table = table.drop(columns="top_spot_share")
    if "bays_needed" in table and table["bays_needed"].equals(table["bays"]):
        table = table.drop(columns="bays_needed")
    label = labels(found.summary)
    timed = [name for name in ("peak_hour", "days_active", "open_hours") if name in table]
    if "peak_hour" in table:  # It gives away one hour's count, so that count must be shown.
        peak = table["peak_hour"].fillna(0).to_numpy(int)
        table.loc[hours[np.arange(len(table)), peak] == 0, "peak_hour"] = None
    table.loc[~has_crowd[:MOST_STATIONS], timed] = None
    names = [
        name
        for name in _COLUMNS
        if name in table and table[name].notna().any() and (name not in _TEXT or table[name].any())
    ]
    colours = style.station_colours(Points.of(table))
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
            "hours": own.tolist() if own.any() else None,
        }
        for slot, row, colour, own in zip(count(1), table.to_dict("records"), colours, hours)
    ]
    withheld = int((~has_crowd).sum()) if timed else 0
    zones = found.tables.by_area and shown_zones(found.tables.by_area)
    return Shown(
        [_heading(name, label[name]) for name in names],
        stations,
        withheld,
        times,
        _closed_stands(found),
        zones,
    )


def _closed_stands(found: PlanData) -> list[dict[str, Any]]:
    """The stands that close, with what each loses and where its trips go. Not all have a
    number, so each is labelled by its row."""
    table = found.tables.closed
    rows = [] if table is None else table[:MOST_STATIONS].to_dict("records")
    return [
        {
            "label": f"{style.MARKS['closed'].sign}{place}",
            "name": cell_text("name", row["name"]),
            "lat": round(row["lat"], privacy.DECIMALS),
            "lon": round(row["lon"], privacy.DECIMALS),
            "trips": row["trips_served"],
            "lost": row["trips_lost"],
            "to": cell_text("name", row["goes_to"]),
        }
        for place, row in enumerate(rows, 1)
    ]


def cell_text(name: str, value: Any) -> str:
    """A value of one of the station table's columns, as a page shows it."""
    return plan_text.shortened("" if pd.isna(value) else _COLUMNS[name][1](value), _LONGEST_TEXT)
