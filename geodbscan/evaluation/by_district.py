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
    """A `table` with a row for each district, and their `shapes`. That of `OUTSIDE` is None."""

    table: pd.DataFrame
    shapes: Any


def _count(districts: Polygons, walk_m: float, spots: Spots) -> Ints:
    """Trips, and served trips, by polygon. The first column is for those outside them all."""
    polygon = districts.locate(spots.points) + 1
    size = len(districts.names) + 1
    served = spots.trips * is_served(spots.walk_m, walk_m)
    return np.array([tally(polygon, spots.trips, size), tally(polygon, served, size)])


def sum_by_district(districts: Polygons, counts: dict[str, Ints]) -> pd.DataFrame:
    """Add up the counts of polygons that have the same name, and so are one district.

    Parameters
    ----------
    districts
        The polygons.
    counts
        By column name: the count outside every polygon, and then the count in each.

    Returns
    -------
    DataFrame
        `district` and those columns, in order of name. `OUTSIDE` is left out if it has nothing.
    """
    table = pd.DataFrame({"district": [OUTSIDE, *districts.names], **counts})
    table = table.groupby("district", as_index=False).sum()
    return table[(table["district"] != OUTSIDE) | table[list(counts)].any(axis=1)]


def measure_districts(
    demand: Demand, districts: Polygons, stations: Points, walk_m: float
) -> tuple[Districts, list[str]]:
    """Count the trips, the served trips and the stations in each district.

    Parameters
    ----------
    demand, stations
        Demand whose spots know their nearest of these stations.
    districts
        Polygons with the same name are one district. Where two overlap, the first takes the trip.
    walk_m
        The walking distance.

    Returns
    -------
    figures : Districts
        As in districts.csv, the busiest first.
    station_districts : list of str
        Each station's district, or "" if it is in none.
    """
    counts = demand.each(partial(_count, districts, walk_m), "Counting by district")
    trips, served = np.sum(list(counts), axis=0)
    polygon = districts.locate(stations)
    station_counts = np.bincount(polygon + 1, minlength=len(trips))
    columns = {"trips": trips, "stations": station_counts, "served": served}
    table = sum_by_district(districts, columns)
    table = table.sort_values(["trips", "district"], ascending=[False, True], ignore_index=True)
    table["served_share"] = table["served"] / table["trips"]
    members = pd.Series(districts.names).groupby(districts.names).indices
    shapes = [
        shapely.union_all(districts.shapes[members[name]]) if name in members else None
        for name in table["district"]
    ]
    station_districts = [districts.names[index] if index >= 0 else "" for index in polygon]
    return Districts(table, list(shapely.orient_polygons(shapes))), station_districts
