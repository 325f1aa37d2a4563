"""What a plan hands on, besides its stations, to the plans that start from it."""

import json
from pathlib import Path
from typing import Any, NotRequired, TypedDict

import pandas as pd

from geodbscan.inputs.folders import listed_outputs
from geodbscan.inputs.geography.layers import Layer
from geodbscan.plans.opening import made_labels, measured_stations, read_csv_table, read_summary
from geodbscan.plans.summary import OSM_CREDIT, Lineage, PlanSummary
from geodbscan.stations.edited_tables import planned_rows
from geodbscan.stations.table import NO_STATIONS, Stations
from geodbscan.stations.today import todays_rows

#: The key in a DataFrame's `attrs` under which `plan.stations` carries its history, as JSON.
HISTORY_KEY = "geodbscan_history"
#: The options on which the choice of eps and min_samples for some trips depends.
HOTSPOT_OPTIONS = (
    "method",
    "eps_m",
    "min_samples",
    "max_stations",
    "max_repeats",
    "count_routines",
    "count_events",
    "walk_m",
)


class History(TypedDict):
    """A plan's history, as plain values."""

    lineage: Lineage
    #: As in the summary.
    chosen_from: str | None
    #: "access" or "served".
    goal: str
    #: Today's stands, as rows of `stations.today.COLUMNS`.
    today: list[list[Any]]
    #: Its stations as they were measured, as rows of `stations.edited_tables.COLUMNS`, if known.
    stations: NotRequired[list[list[Any]]]
    #: Which of `street` and `district` the plan made, if its table has them.
    made_labels: list[str]
    #: The eps, min_samples and reason of its hotspots, if it has any.
    hotspots: list[Any] | None
    #: The values of `HOTSPOT_OPTIONS` that it had.
    hotspots_asked: list[Any]
    #: Whether its places and names are owed to OpenStreetMap.
    from_osm: bool
    #: Its numbers of rows read, trips and served trips.
    totals: list[int]


def history_of(
    summary: PlanSummary, stations: pd.DataFrame | None, closed: pd.DataFrame | None
) -> History:
    """The history of a plan with this summary, stations.csv and closed.csv.

    With no `stations`, the table that comes with the history will say which stands there are.
    """
    stands = NO_STATIONS.table if stations is None else stations
    history: History = {
        "lineage": summary["lineage"],
        "chosen_from": summary["chosen_from"],
        "goal": summary["goal"] or summary["lineage"].get("goal", "access"),
        "today": todays_rows(stands, closed).to_numpy().tolist(),
        "made_labels": made_labels(summary),
        "hotspots": [summary["eps_m"], summary["min_samples"], summary["reason"]]
        if summary["method"]
        else None,
        "hotspots_asked": [summary["settings"].get(name) for name in HOTSPOT_OPTIONS],
        "from_osm": OSM_CREDIT in summary["credits"],
        "totals": [summary["rows_read"], summary["trips"], summary["served"]],
    }
    if stations is not None:
        planned = planned_rows(Stations.of(stations, 0, history["made_labels"]))
        history["stations"] = planned.to_numpy().tolist()
    return history


def saved_history(folder: Path, summary: PlanSummary, files: list[str]) -> History:
    """The history of the plan in a folder, whatever has been done to its stations since.

    `summary` and `files` are what `read_summary` gave for it.
    """
    closed = read_csv_table(folder, "closed.csv") if "closed.csv" in files else None
    return history_of(summary, measured_stations(folder, summary), closed)


def history_behind(table: Layer) -> History | None:
    """The history of the plan whose own station table this is, or None for any other table."""
    if isinstance(table, pd.DataFrame):
        return json.loads(table.attrs.get(HISTORY_KEY, "null"))  # type: ignore[no-any-return]
    path = Path(table)
    is_own = path.stem == "stations" and path.name in listed_outputs(path.with_name("summary.json"))
    return saved_history(path.parent, *read_summary(path.parent)) if is_own else None
