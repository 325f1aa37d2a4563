"""Two plans side by side, as data: A is the plan before, and B the plan after."""

from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from geodbscan._core.sphere import Points, chord_to_m
from geodbscan._core.units import distance_text
from geodbscan.errors import InputError, Notice, notice
from geodbscan.evaluation.by_district import OUTSIDE, Districts
from geodbscan.evaluation.changes import Changes
from geodbscan.evaluation.overview import GAINED, LOST, Dots
from geodbscan.evaluation.scoring import Score
from geodbscan.notices import full_text, in_words
from geodbscan.plans.matching import CHANGES, change_table, match_stations, positions
from geodbscan.plans.results import PlanData
from geodbscan.plans.summary import (
    FORMAT,
    DiffSummary,
    DistrictChange,
    PlanNames,
    PlanSummary,
    Rescoring,
    Side,
)

#: Farther than most airports lie from their city, so that plans for two parts of one compare.
OTHER_CITY_M = 40_000
#: Access is summed in steps of about a millionth, and format 1 summed it in another way.
_SAME_ACCESS = 1e-6
#: As many districts as a sentence can carry.
_MOST_DISTRICTS = 3


@dataclass(frozen=True)
class Differences:
    """All that is needed to show a diff and save it."""

    summary: DiffSummary
    #: As in diff.csv.
    stations: pd.DataFrame
    districts: Districts | None
    dots: Dots


def plan_names(before: Path | None, after: Path | None) -> PlanNames:
    """Name two plans by the folders that they were opened from, if they were.

    Only a folder's last name is used, since a page is sent on and a path may name a person.
    """
    first, second = (folder.name if folder else "" for folder in (before, after))
    return {"before": first or None, "after": second or None}


def refuse_other_city(a: PlanData, b: PlanData) -> None:
    """Refuse plans of other trips if A's stations, or failing those its trips, are far from B's."""
    if a.counts.fingerprint == b.counts.fingerprint:
        return
    places: Points = positions(a.tables.stations)
    places = places if places.size else a.overview.dots.points
    trips = KDTree(b.overview.dots.points.vectors(), balanced_tree=False, compact_nodes=False)
    apart_m = float(chord_to_m(trips.query(places.vectors())[0]).min())
    if apart_m > OTHER_CITY_M:
        raise InputError(
            f"The two plans are for different places: the first is {distance_text(apart_m)} from "
            "the nearest trip of the second. Compare two plans of one city."
        )


def find_differences(
    a: PlanData,
    b: PlanData,
    names: PlanNames,
    changes: Changes,
    districts: Districts | None,
) -> Differences:
    """Put a diff together.

    Parameters
    ----------
    a, b, names
        The plan before and the plan after, and what to call them.
    changes, districts
        Both plans measured on B's trips and by B's walk, and the districts that they count by.

    Returns
    -------
    Differences
    """
    matched_by, rows = match_stations(a, b)
    table = change_table(
        a.tables.stations.assign(trips_served=changes.before.by_station),
        b.tables.stations.assign(trips_served=changes.after.by_station),
        rows,
    )
    trips = changes.dots.trips_by_fate
    rescoring = _rescoring(a, b, changes)
    notices = _notices(a, b, changes)
    own = b.summary
    summary: DiffSummary = {
        "format": FORMAT,
        "version": version("geodbscan"),
        "trips_gained": trips[GAINED],
        "trips_lost": trips[LOST],
        "names": names,
        "districts_gaining": _most_changed(changes.districts, 1),
        "districts_losing": _most_changed(changes.districts, -1),
        "before": _side(changes.before),
        "after": _side(changes.after),
        "changes": {change: int((table["change"] == change).sum()) for change in CHANGES},
        "matched_by": matched_by,
        "scored_again": rescoring is not None,
        "before_as_planned": rescoring,
        "trips": own["trips"],
        "walk_m": own["walk_m"],
        "distance": own["distance"],
        "rows_read": own["rows_read"],
        "rows_kept": own["rows_kept"],
        "rejected": own["rejected"],
        "inputs": own["inputs"],
        "near": own["near"],
        "estimated": own["estimated"],
        "period": own["period"],
        "one_door": own["one_door"],
        "time_basis": own["time_basis"],
        "credits": sorted({*a.summary["credits"], *own["credits"]}),
        "warnings": list(map(full_text, notices)),
        "warning_details": in_words(notices),
    }
    counted = None
    if districts and changes.districts is not None:
        shapes = dict(zip(districts.table["district"], districts.shapes, strict=True))
        counted = Districts(changes.districts, list(map(shapes.get, changes.districts["district"])))
    return Differences(summary, table, counted, changes.dots)


def _most_changed(districts: pd.DataFrame | None, sign: int) -> list[DistrictChange] | None:
    """The districts with the largest net gain if `sign` is 1, or net loss if it is -1."""
    if districts is None:
        return None
    table = districts.assign(net=sign * (districts["trips_gained"] - districts["trips_lost"]))
    table = table[(table["net"] > 0) & (table["district"] != OUTSIDE)]
    table = table.sort_values(["net", "district"], ascending=[False, True]).head(_MOST_DISTRICTS)
    rows = table[["district", "trips_gained", "trips_lost"]].itertuples(index=False)
    return [
        {"district": name, "trips_gained": gained, "trips_lost": lost}
        for name, gained, lost in rows
    ]


def _side(score: Score) -> Side:
    return {"stations": len(score.by_station), "served": score.served, **score.figures()}


def _agrees(score: Score, own: PlanSummary) -> bool:
    return score.served == own["served"] and abs(score.access - own["access"]) < _SAME_ACCESS


def _rescoring(a: PlanData, b: PlanData, changes: Changes) -> Rescoring | None:
    own = a.summary
    differs = {
        "trips": a.counts.fingerprint != b.counts.fingerprint,
        "walk": own["walk_m"] != b.summary["walk_m"],
        "streets": own["distance"] != b.summary["distance"],
    }
    if own["distance"] == "street" and not any(differs.values()):
        # A's streets are never read. That they are other streets shows in its figures.
        differs["streets"] = not _agrees(changes.before, own)
    if not any(differs.values()):
        return None
    return {
        "differs_in": [name for name, does in differs.items() if does],
        "trips": own["trips"],
        "period": None if own["one_door"] else own["period"],
        "walk_m": own["walk_m"],
        "distance": own["distance"],
        "served_share": own["served_share"],
        "access": own["access"],
    }


def _notices(a: PlanData, b: PlanData, changes: Changes) -> list[Notice]:
    """What a reader must know before trusting these `changes` from plan A to plan B."""
    notices = []
    if b.summary["distance"] == "street" and not _agrees(changes.after, b.summary):
        notices.append(notice("streets_changed"))
    if a.summary["served"] and not changes.before.served:
        notices.append(notice("first_plan_serves_none"))
    if b.tables.districts and not _same_districts(changes.districts, b.tables.districts.table):
        notices.append(notice("districts_changed"))
    return notices


def _same_districts(counted: pd.DataFrame | None, own: pd.DataFrame) -> bool:
    if counted is None:
        return False
    now, then = (table.set_index("district")["trips"] for table in (counted, own))
    return not np.any(now.sub(then, fill_value=0))
