"""Find the places where most trips have no station.

Unserved trips are summed in cells. The cell with the most of them within a walk is listed, those
trips are taken away, and the search is repeated on the rest.
"""

from typing import TypedDict

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from geodbscan._core.arrays import largest_first, sum_by_key
from geodbscan._core.sphere import cell_centres, cell_ids, chord_within
from geodbscan.demand.doors import Doors
from geodbscan.evaluation.overview import CELL_M, Dots
from geodbscan.stations.gazetteer import Gazetteer
from geodbscan.stations.naming import place_names

#: The list has few enough places to read at a glance.
_MOST_PLACES = 10
#: A place with fewer records than this could be one household, and is not listed.
_LEAST_RECORDS = 10
_CELLS_PER_WALK = 6
#: Only this many of the fullest cells are tried as the middle of a place.
_CANDIDATES = 3000


class Unserved(TypedDict):
    """A place, and about how many unserved trips lie within a straight walk of it."""

    lat: float
    lon: float
    trips: int
    name: str


def largest_unserved(
    dots: Dots,
    doors: Doors,
    walk_m: float,
    trips_per_record: float,
    gazetteer: Gazetteer,
    stations: pd.DataFrame,
) -> list[Unserved]:
    """List the places with the most unserved trips.

    Parameters
    ----------
    dots, walk_m
        The plan's trips as its map has them, and the walking distance.
    doors, trips_per_record
        Trips at these doors are left out, and so are places with too few records.
    gazetteer, stations
        What the places are named after, and the named stations. See `place_names`.

    Returns
    -------
    list of Unserved
        The largest first, placed to about 10 m. No trip counts twice.
    """
    points = dots.points.take(dots.station == 0)
    trips = dots.trips[dots.station == 0]
    is_public = ~doors.are_near(points, CELL_M)
    side_m = max(walk_m / _CELLS_PER_WALK, CELL_M)
    ids, trips = sum_by_key(cell_ids(points.take(is_public), side_m), trips[is_public])
    cells = cell_centres(ids, side_m)
    vectors = cells.vectors()
    candidates = largest_first(trips, _CANDIDATES)
    pairs = KDTree(vectors[candidates]).sparse_distance_matrix(
        KDTree(vectors), chord_within(walk_m), output_type="ndarray"
    )
    candidate, cell = pairs["i"], pairs["j"]
    chosen, totals = [], []
    for _ in range(_MOST_PLACES):
        around = np.bincount(candidate, trips[cell], len(candidates))
        if around.max(initial=0) < _LEAST_RECORDS * trips_per_record:
            break
        best = around.argmax()
        chosen.append(candidates[best])
        totals.append(int(around[best]))
        trips[cell[candidate == best]] = 0
    middles = cells.take(np.array(chosen, int))
    names = place_names(middles, gazetteer, stations)
    return [
        {"lat": lat, "lon": lon, "trips": total, "name": name}
        for lat, lon, total, name in zip(*np.round(middles, 4).tolist(), totals, names, strict=True)
    ]
