"""Trips, stations and served share by district."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import shapely

from geodbscan._core.arrays import Ints, tally
from geodbscan._core.sphere import Points
from geodbscan.demand.model import Demand
from geodbscan.demand.spots import Spots
from geodbscan.inputs.geography.layers import Polygons
from geodbscan.walking.model import is_served

OUTSIDE = "Outside every district"


class Districts(NamedTuple):
    table: pd.DataFrame
    shapes: Any  # by row; None for the row of trips outside


def _count(districts: Polygons, walk_m: float, spots: Spots) -> Ints:
    """Trips, and served trips, by polygon. The first column is for those outside them all."""
    district, rows = districts.locate(spots.points) + 1, len(districts.names) + 1
    served = spots.trips * is_served(spots.walk_m, walk_m)
    return np.array([tally(district, spots.trips, rows), tally(district, served, rows)])


def measure_districts(
    demand: Demand, districts: Polygons, stations: Points, walk_m: float
) -> tuple[Districts, list[str]]:
    """The districts' figures, and each station's district.

    Polygons with the same name are one district. Where two overlap, the first takes the trip.
    """
    counts = demand.each(partial(_count, districts, walk_m), "Counting by district")
    trips, served = np.sum(list(counts), axis=0)
    names = np.array([OUTSIDE, *districts.names], object)
    home = districts.locate(stations) + 1
    columns = {
        "trips": trips,
        "stations": np.bincount(home, minlength=len(names)),
        "served": served,
    }
    table = pd.DataFrame({"district": names, **columns}).groupby("district", as_index=False).sum()
    table = table[(table["district"] != OUTSIDE) | (table["trips"] + table["stations"] > 0)]
    table = table.sort_values(["trips", "district"], ascending=[False, True], ignore_index=True)
    table["served_share"] = table["served"] / table["trips"]
    members = pd.Series(districts.names).groupby(districts.names).indices
    shapes = [
        shapely.union_all(districts.shapes[members[name]]) if name in members else None
        for name in table["district"]
    ]
    return Districts(table, list(shapely.orient_polygons(shapes))), [
        names[i] if i else "" for i in home
    ]
