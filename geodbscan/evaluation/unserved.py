"""Find the places where most trips have no station."""

from typing import TypedDict

import numpy as np
from scipy.spatial import KDTree

from geodbscan._core.arrays import largest_first, sum_by_key
from geodbscan._core.sphere import cell_centres, cell_ids, chord_within
from geodbscan.demand.doors import Doors
from geodbscan.evaluation.overview import CELL_M, Dots
from geodbscan.inputs.geography.layers import Polygons
from geodbscan.stations.naming import place_names
from geodbscan.walking.names import Namer

#: A list that can be read at a glance, of places with more trips than one household's.
_MOST_AREAS, _LEAST_RECORDS = 10, 10
#: Trips are summed in cells this many to a walk, and this many of the busiest are tried as middles.
_CELLS_A_WALK, _TRIED = 6, 3000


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
    namer: Namer | None,
    districts: Polygons | None,
) -> list[Unserved]:
    """The largest first. No trip counts twice, and none at a door that may be one person's."""
    points, side_m = dots.points.take(dots.station == 0), max(walk_m / _CELLS_A_WALK, CELL_M)
    public = ~doors.are_near(points, CELL_M)
    ids, trips = sum_by_key(
        cell_ids(points.take(public), side_m), dots.trips[dots.station == 0][public]
    )
    cells = cell_centres(ids, side_m)
    tried, vectors = largest_first(trips, _TRIED), cells.vectors()
    pairs = KDTree(vectors[tried]).sparse_distance_matrix(
        KDTree(vectors), chord_within(walk_m), output_type="ndarray"
    )
    chosen, totals = [], []
    for _ in range(_MOST_AREAS):
        around = np.bincount(pairs["i"], trips[pairs["j"]], len(tried))
        if around.max(initial=0) < _LEAST_RECORDS * trips_per_record:
            break
        chosen.append(tried[around.argmax()])
        totals.append(int(around.max()))
        trips[pairs["j"][pairs["i"] == around.argmax()]] = 0
    middles = cells.take(np.array(chosen, int))
    rows = zip(
        *np.round(middles, 4).tolist(), totals, place_names(middles, namer, districts), strict=True
    )
    return [
        {"lat": lat, "lon": lon, "trips": total, "name": name} for lat, lon, total, name in rows
    ]
