"""Say which station of one plan is which of another, and what became of each."""

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from geodbscan._core.arrays import Ints
from geodbscan._core.sphere import Points, chord_within, distance_m
from geodbscan.plans.results import PlanData

CHANGES = ("kept", "moved", "added", "removed")
#: A shorter move is rounding, such as a spreadsheet's, and nobody's decision.
LEAST_MOVE_M = 1.0


def positions(table: pd.DataFrame, suffix: str = "") -> Points:
    return Points(*(table[axis + suffix].to_numpy(float, copy=True) for axis in ("lat", "lon")))


def match_stations(a: PlanData, b: PlanData) -> tuple[str, Ints]:
    """Whether they match by "number" or "position", and each of B's stations' row in A, or -1."""
    before, after = a.tables.stations, b.tables.stations
    by_number = pd.Index(before["station"]).get_indexer(after["station"])
    ids = {plan.summary["lineage"]["id"] for plan in (a, b)}
    if len(ids) == 1 and None not in ids:
        return "number", by_number
    by_position = _nearest_pairs(positions(before), positions(after), by_number, b)
    if None in ids:
        # Numbers from a user's table are trusted, unless the positions speak against them.
        renumbered = (by_position != by_number)[by_position >= 0]
        if 2 * renumbered.sum() <= len(renumbered):
            return "number", by_number
    return "position", by_position


def _nearest_pairs(before: Points, after: Points, by_number: Ints, b: PlanData) -> Ints:
    """Pair off stations within B's walk of each other by straight line, the nearest first."""
    pairs = KDTree(after.vectors()).sparse_distance_matrix(
        KDTree(before.vectors()), chord_within(b.summary["walk_m"]), output_type="ndarray"
    )
    # Of stations on one spot, those with the same number go together.
    order = np.lexsort((pairs["j"], pairs["i"], by_number[pairs["i"]] != pairs["j"], pairs["v"]))
    rows, taken = np.full(after.size, -1), np.zeros(before.size, bool)
    for new, old, _ in pairs[order].tolist():
        if rows[new] < 0 and not taken[old]:
            rows[new], taken[old] = old, True
    return rows


def change_table(before: pd.DataFrame, after: pd.DataFrame, rows: Ints) -> pd.DataFrame:
    """diff.csv, from two station tables and the `rows` that `match_stations` gives."""
    removed = np.setdiff1d(np.arange(len(before)), rows)
    # Row -1 is in neither table, so it comes out blank.
    old, new = (
        table.reset_index(drop=True).reindex(index=picked).reset_index(drop=True)
        for table, picked in (
            (before, np.append(rows, removed)),
            (after, np.append(np.arange(len(after)), np.full(len(removed), -1))),
        )
    )
    moved_m = distance_m(positions(old), positions(new))
    cases = [old["station"].isna(), new["station"].isna(), moved_m < LEAST_MOVE_M]
    columns = {
        "station": new["station"].fillna(old["station"]).astype("int64"),
        "change": pd.array(np.select(cases, ["added", "removed", "kept"], "moved"), "str"),
        "moved_m": np.where(moved_m < LEAST_MOVE_M, 0, moved_m.round(1)),
        "trips_before": old["trips_served"].fillna(0).astype("int64"),
        "trips_after": new["trips_served"].fillna(0).astype("int64"),
        "station_before": old["station"].astype("Int64"),
    }
    for label in ("name", "ref"):
        was, now = (t.reindex(columns=[label])[label].astype("str").fillna("") for t in (old, new))
        columns[label] = now.mask(new["station"].isna(), was)
    for side, table in (("before", old), ("after", new)):
        columns |= {f"{axis}_{side}": table[axis] for axis in ("lat", "lon")}
    return pd.DataFrame(columns).sort_values("station", kind="stable", ignore_index=True)
