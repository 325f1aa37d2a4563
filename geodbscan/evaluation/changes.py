"""Who gains and who loses when one set of stations takes the place of another."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from geodbscan._core.arrays import Ints, tally
from geodbscan._core.sphere import Points
from geodbscan.demand.model import Demand
from geodbscan.demand.spots import Spots
from geodbscan.evaluation.by_district import sum_by_district
from geodbscan.evaluation.overview import Dots, sum_dots
from geodbscan.evaluation.scoring import Score, assign, score
from geodbscan.inputs.geography.layers import Polygons
from geodbscan.walking.model import Nearest, Walking, is_served

#: A trip's fate has one bit for being served before, and one for after.
NEITHER, LOST, GAINED, BOTH = FATES = range(4)


class Changes(NamedTuple):
    """Two sets of stations, measured on the same trips.

    Attributes
    ----------
    before, after
        The score of each.
    dots
        The trips for a map. Each dot's `role` is its trips' fate, one of `FATES`.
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
    score_after, demand = assign(demand, walking, after)
    fates = partial(_fates, walking.finder(before), walking.walk_m)
    table = _by_district(demand, fates, districts, before, after) if districts else None
    score_before = score(demand, walking, before)
    return Changes(score_before, score_after, sum_dots(demand, fates, sample), table)


def trips_by_fate(dots: Dots) -> list[int]:
    """The trips with each of the `FATES`, from the dots of `Changes`."""
    return list(tally(dots.role, dots.trips, len(FATES)).tolist())


def _fates(find_before: Callable[[Points], Nearest], walk_m: float, spots: Spots) -> Ints:
    """The fate of each spot. The spots must know their walk to the later stations."""
    was_served = is_served(find_before(spots.points).walk_m, walk_m)
    return np.asarray(LOST * was_served + GAINED * is_served(spots.walk_m, walk_m))


def _count(fates: Callable[[Spots], Ints], districts: Polygons, spots: Spots) -> Ints:
    """Trips by polygon and fate. The first row is for those outside every polygon."""
    slot = (districts.locate(spots.points) + 1) * len(FATES) + fates(spots)
    return tally(slot, spots.trips, (len(districts.names) + 1) * len(FATES)).reshape(-1, len(FATES))


def _by_district(
    demand: Demand,
    fates: Callable[[Spots], Ints],
    districts: Polygons,
    before: Points,
    after: Points,
) -> pd.DataFrame:
    """The table of diff-districts.csv. The districts where most trips change come first."""
    parts = demand.each(partial(_count, fates, districts), "Counting by district")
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
