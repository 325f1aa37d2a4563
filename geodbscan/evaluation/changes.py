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
from geodbscan.evaluation.by_district import OUTSIDE
from geodbscan.evaluation.overview import Dots, sum_dots
from geodbscan.evaluation.scoring import Score, assign, score
from geodbscan.inputs.geography.layers import Polygons
from geodbscan.walking.model import Nearest, Walking, is_served

#: A trip's fate has one bit for being served before, and one for after.
NEITHER, LOST, GAINED, BOTH = FATES = range(4)


class Changes(NamedTuple):
    before: Score
    after: Score
    #: Each dot's role is its trips' fate.
    dots: Dots
    #: As in diff-districts.csv.
    districts: pd.DataFrame | None


def measure_changes(
    demand: Demand,
    sample: Spots,
    walking: Walking,
    before: Points,
    after: Points,
    districts: Polygons | None,
) -> Changes:
    """Score both sets of stations on the same demand, of which `sample` is a sample."""
    total, demand = assign(demand, walking, after)
    fates = partial(_fates, walking.finder(before), walking.walk_m)
    table = _by_district(demand, fates, districts, before, after) if districts else None
    return Changes(score(demand, walking, before), total, sum_dots(demand, fates, sample), table)


def trips_by_fate(dots: Dots) -> list[int]:
    return list(tally(dots.role, dots.trips, len(FATES)).tolist())


def _fates(find_before: Callable[[Points], Nearest], walk_m: float, spots: Spots) -> Ints:
    """Of spots that know their walk to the later stations."""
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
    """Polygons with the same name are one district. Those that change most come first."""
    parts = demand.each(partial(_count, fates, districts), "Counting by district")
    trips, names = np.sum(list(parts), axis=0), [OUTSIDE, *districts.names]
    columns = {
        "district": names,
        "trips": trips.sum(axis=1),
        "trips_gained": trips[:, GAINED],
        "trips_lost": trips[:, LOST],
        "served_before": trips[:, BOTH] + trips[:, LOST],
        "served_after": trips[:, BOTH] + trips[:, GAINED],
        "stations_before": np.bincount(districts.locate(before) + 1, minlength=len(names)),
        "stations_after": np.bincount(districts.locate(after) + 1, minlength=len(names)),
    }
    table = pd.DataFrame(columns).groupby("district", as_index=False).sum()
    table = table[(table["district"] != OUTSIDE) | table.drop(columns="district").any(axis=1)]
    for side in ("before", "after"):
        table[f"served_share_{side}"] = table[f"served_{side}"] / table["trips"]
    order = np.lexsort((-table["trips"], -table["trips_gained"] - table["trips_lost"]))
    return table.iloc[order].reset_index(drop=True)
