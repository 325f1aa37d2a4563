"""What a page needs to measure its reader's changes, and to save them as a station table."""

from typing import Any

import numpy as np
import pandas as pd

from geodbscan._core.arrays import weighted_quantile
from geodbscan._core.sphere import Points
from geodbscan.evaluation.overview import MOST_STATIONS
from geodbscan.plans.identity import plan_id
from geodbscan.plans.results import PlanData
from geodbscan.report import privacy
from geodbscan.report.station_rows import labels
from geodbscan.stations.naming import are_made
from geodbscan.walking.straight import StraightLine

#: Along a square grid a walk averages 4/pi of the straight line. Outside these bounds the plan's
#: own figure says more about gaps in the street file than about detours.
_USUAL_DETOUR, _DETOURS = 4 / np.pi, (1.0, 1.7)
#: About how far a station that is placed by hand moves to reach a free kerb.
_TO_KERB_M = 20
#: The share of a placed station's trips that the range allows to be cut off from it.
_BARRIER_SHARE = 0.3


def trial_data(found: PlanData, times: privacy.StationHours) -> dict[str, Any] | None:
    """What the scripts in assets/scripts/trial need, or None if the page lacks some stations.

    They count a trip as served within `reachM` of a station by straight line, and may be wrong
    within `doubtM` of that. By straight line that is a dot's own width. By street it reaches to a
    straight walk from wherever the station's kerb may be, and as far on the near side.
    """
    summary = found.summary
    if summary["stations"] > MOST_STATIONS:
        return None
    by_street = summary["distance"] == "street"
    reach_m, doubt_m = summary["walk_m"], found.overview.dots.cell_m
    if by_street:
        reach_m /= _detour(found)
        doubt_m += summary["walk_m"] - reach_m + _TO_KERB_M
    return {
        "planId": plan_id(summary, found.tables.stations),
        "trips": summary["trips"],
        "served": summary["served"],
        "access": summary["access"],
        "lastStation": summary["lineage"]["last_station"],
        "reachM": round(reach_m, 1),
        "doubtM": round(doubt_m, 1),
        "barrierShare": _BARRIER_SHARE if by_street else 0,
        "byStreet": by_street,
        "isEstimate": by_street or bool(summary["estimated"]),
        "tripsLabel": labels(summary)["trips_served"],
        "table": _table(found, times),
    }


def _detour(found: PlanData) -> float:
    """By how much straight lines must be lengthened to serve as many trips as the streets do."""
    summary, dots = found.summary, found.overview.dots
    if not 0 < summary["served_share"] < 1:
        return _USUAL_DETOUR
    stations = Points.of(found.tables.stations)
    straight_m = StraightLine(summary["walk_m"]).finder(stations)(dots.points).walk_m
    reach_m = weighted_quantile(straight_m, dots.trips, summary["served_share"])
    return float(np.clip(summary["walk_m"] / max(reach_m, 1), *_DETOURS))


def _table(found: PlanData, times: privacy.StationHours) -> dict[str, list[Any]]:
    """The columns that `--base` reads. A name that was made is left blank, to be made again."""
    stations = found.tables.stations
    table = stations.reindex(columns=["station", "lat", "lon", "name", "ref", "existing"])
    table[["lat", "lon"]] = privacy.saved_positions(found, times)
    table["name"] = table["name"].mask(are_made(stations), "")
    for name in ("fixed", "phase", "max_bays"):
        if name in stations and stations[name].notna().any():
            table[name] = stations[name]
    return {
        name: [None if pd.isna(cell) else cell for cell in table[name].tolist()] for name in table
    }
