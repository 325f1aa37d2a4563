"""Today's stands with their verdicts, as a page shows them."""

from typing import Any

import pandas as pd

from geodbscan.evaluation.overview import MOST_STATIONS
from geodbscan.evaluation.review.verdicts import CLOSE, EXTEND, KEEP, PART_TIME, SHORTEN, UNKNOWN
from geodbscan.plans.results import PlanData
from geodbscan.report.privacy import StationHours
from geodbscan.report.text.plan_text import shortened
from geodbscan.stations.table import HOURS, REVIEW

#: Those that ask for a decision come first.
_ORDER = (CLOSE, EXTEND, SHORTEN, PART_TIME, UNKNOWN, KEEP)
_COLUMNS = ["station", "name", "trips_served", "departures", "max_bays", "bays_needed", HOURS]
_LONGEST_NAME, _LONGEST_HOURS = 140, 60


def shown_stands(plan: PlanData, times: StationHours) -> list[dict[str, Any]]:
    """A row for each stand that has a verdict, with None for what is not known or not to be shown.

    Each also has its `slot` among the stations. `times` are the plan's `station_hours`.
    """
    if plan.summary["review"] is None:
        return []
    table = plan.tables.stations[:MOST_STATIONS]
    stands = table[table["existing"]].reindex(columns=[*_COLUMNS, *REVIEW]).astype(object)
    rows = []
    for index, row in stands.where(pd.notna(stands), None).to_dict("index").items():
        if row["busy_hours"] and not times.shown[index]:
            if row["busy_hours"] in row["reason"]:
                row["reason"] = "Its times are withheld, since they could be one person's routine."
            row["busy_hours"] = None
        row["name"] = shortened(row["name"], _LONGEST_NAME)
        row[HOURS] = shortened(str(row[HOURS] or ""), _LONGEST_HOURS)
        rows.append(row | {"slot": index + 1})
    return sorted(rows, key=lambda row: _ORDER.index(row["verdict"]))
