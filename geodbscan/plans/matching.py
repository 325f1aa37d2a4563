"""Say which station of one plan is which of another, and what became of each.

A plan and its edits share a lineage id, and their stations match by number. Unrelated plans match
by position: the nearest two stations within a walk are paired, then the nearest two of the rest,
and so on. A plan from a user's table has no id. Its numbers are trusted unless most of the pairs
by position have different numbers.
"""

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from geodbscan._core.arrays import Ints
from geodbscan._core.sphere import Points, chord_within, distance_m
from geodbscan.plans.results import PlanData
from geodbscan.stations.today import LEAST_MOVE_M

CHANGES = ("kept", "moved", "added", "removed")


def positions(table: pd.DataFrame, suffix: str = "") -> Points:
    """A copy of a table's `lat` and `lon`, or with a suffix such as "_before", of those columns."""
    return Points(*(table[axis + suffix].to_numpy(float, copy=True) for axis in ("lat", "lon")))


def match_stations(a: PlanData, b: PlanData) -> tuple[str, Ints]:
    """Match the stations of a later plan `b` with those of an earlier plan `a`.

    Returns
    -------
    matched_by : str
        "number" or "position".
    rows : array of int
        For each station of `b`, its row in the table of `a`, or -1 if it is new.
    """
    before, after = a.tables.stations, b.tables.stations
    by_number = pd.Index(before["station"]).get_indexer(after["station"])
    ids = {plan.summary["lineage"]["id"] for plan in (a, b)}
    if len(ids) == 1 and None not in ids:
        return "number", by_number
    walk_m = b.summary["walk_m"]
    by_position = _nearest_pairs(positions(before), positions(after), by_number, walk_m)
    if None in ids:
        renumbered = (by_position != by_number)[by_position >= 0]
        if 2 * renumbered.sum() <= len(renumbered):
            return "number", by_number
    return "position", by_position


def _nearest_pairs(before: Points, after: Points, by_number: Ints, walk_m: float) -> Ints:
    """Pair off stations within a walk of each other by straight line, the nearest first."""
    pairs = KDTree(after.vectors()).sparse_distance_matrix(
        KDTree(before.vectors()), chord_within(walk_m), output_type="ndarray"
    )
    # Of stations on one spot, those with the same number go together.
    order = np.lexsort((pairs["j"], pairs["i"], by_number[pairs["i"]] != pairs["j"], pairs["v"]))
    rows = np.full(after.size, -1)
    taken = np.zeros(before.size, bool)
    for new, old, _ in pairs[order].tolist():
        if rows[new] < 0 and not taken[old]:
            rows[new] = old
            taken[old] = True
    return rows


def _rows_or_blanks(table: pd.DataFrame, rows: Ints) -> pd.DataFrame:
    """These rows of a table, with a row of nulls for each -1."""
    return table.reset_index(drop=True).reindex(index=rows).reset_index(drop=True)


def change_table(before: pd.DataFrame, after: pd.DataFrame, rows: Ints) -> pd.DataFrame:
    """The table of diff.csv.

    Parameters
    ----------
    before, after
        The two plans' station tables.
    rows
        From `match_stations`.

    Returns
    -------
    DataFrame
        A row for each station of `after` and for each removed one, in order of number. `change` is
        one of `CHANGES`. `moved_m` is NaN for a station that was added or removed.
    """
    removed = np.setdiff1d(np.arange(len(before)), rows)
    old = _rows_or_blanks(before, np.append(rows, removed))
    new = _rows_or_blanks(after, np.append(np.arange(len(after)), np.full(len(removed), -1)))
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
        was = old.reindex(columns=[label])[label].astype("str").fillna("")
        now = new.reindex(columns=[label])[label].astype("str").fillna("")
        columns[label] = now.mask(new["station"].isna(), was)
    for side, table in (("before", old), ("after", new)):
        columns |= {f"{axis}_{side}": table[axis] for axis in ("lat", "lon")}
    return pd.DataFrame(columns).sort_values("station", kind="stable", ignore_index=True)
