"""Who gains and who loses when one set of stations takes the place of another."""

from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from geodbscan._core.arrays import Ints, tally
from geodbscan._core.sphere import Points
from geodbscan.demand.model import Demand
from geodbscan.demand.spots import Spots
from geodbscan.evaluation.by_district import sum_by_district
from geodbscan.evaluation.overview import BOTH, FATES, GAINED, LOST, Dots, fates, sum_dots
from geodbscan.evaluation.scoring import Score, assign, assign_earlier
from geodbscan.inputs.geography.layers import Polygons
from geodbscan.walking.model import Walking


class Changes(NamedTuple):
    """Two sets of stations, measured on the same trips.

    Attributes
    ----------
    before, after
        The score of each.
    dots
        The trips for a map.
    districts
        As in diff-districts.csv, or None if no districts were given.
    """

    before: Score
    after: Score
    dots: Dots
    districts: pd.DataFrame | None


def measure_changes(
    demand: Demand,
    sample: Spots,
    walking: Walking,
    before: Points,
    after: Points,
    districts: Polygons | None,
) -> Changes:
    """Score two sets of stations on the same trips, and find the trips that gain or lose one.

    Parameters
    ----------
    demand, sample
        The trips, and a sample of them that sets the map's grid.
    walking
        How walks are measured, for both sets.
    before, after
        The stations' positions.
    districts
        If given, the changes are also summed by district.

    Returns
    -------
    Changes
    """
    score_before, demand = assign_earlier(demand, walking, before)
    score_after, demand = assign(demand, walking, after)
    table = _by_district(demand, walking.walk_m, districts, before, after) if districts else None
    return Changes(score_before, score_after, sum_dots(demand, walking.walk_m, sample), table)


def _count(walk_m: float, districts: Polygons, spots: Spots) -> Ints:
    """Trips by polygon and fate. The first row is for those outside every polygon."""
    slot = (districts.locate(spots.points) + 1) * len(FATES) + fates(spots, walk_m)
    return tally(slot, spots.trips, (len(districts.names) + 1) * len(FATES)).reshape(-1, len(FATES))


def _by_district(
    demand: Demand,
    walk_m: float,
    districts: Polygons,
    before: Points,
    after: Points,
) -> pd.DataFrame:
    """The table of diff-districts.csv. The districts where most trips change come first."""
    parts = demand.each(partial(_count, walk_m, districts), "Counting by district")
    trips = np.sum(list(parts), axis=0)
    columns = {
        "trips": trips.sum(axis=1),
        "trips_gained": trips[:, GAINED],
        "trips_lost": trips[:, LOST],
        "served_before": trips[:, BOTH] + trips[:, LOST],
        "served_after": trips[:, BOTH] + trips[:, GAINED],
        "stations_before": np.bincount(districts.locate(before) + 1, minlength=len(trips)),
        "stations_after": np.bincount(districts.locate(after) + 1, minlength=len(trips)),
    }
    table = sum_by_district(districts, columns)
    for side in ("before", "after"):
        table[f"served_share_{side}"] = table[f"served_{side}"] / table["trips"]
    order = np.lexsort((-table["trips"], -table["trips_gained"] - table["trips_lost"]))
    return table.iloc[order].reset_index(drop=True)
