"""The trips, reduced to what a map and a chart can show."""

from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from geodbscan._core.arrays import Floats, Ints, sum_by_key, sum_parts, tally
from geodbscan._core.sphere import METRES_PER_DEGREE, Points, chord_within
from geodbscan.demand.model import Demand
from geodbscan.demand.spots import Spots
from geodbscan.walking.model import Walking, is_served

CELL_M = 10.0
MOST_DOTS = 350_000
#: Stations past this number share one entry in the dots, as they do on the map.
MOST_STATIONS = 2000
WALK_BINS_PER_WALK, WALK_BINS = 30, 120
_STEP = "Summing up for the map"
_AXIS_BITS, _KIND_BITS = 23, 13
_ORIGIN = 1 << _AXIS_BITS - 1


class Dots(NamedTuple):
    """Trips by grid cell, role and serving station, in rows from south to north."""

    lat_step: float
    lon_step: float
    row: Ints
    column: Ints
    role: Ints  # 0 outlier, 1 border, 2 core
    station: Ints  # from 1; 0 if unserved
    trips: Ints

    @property
    def points(self) -> Points:
        return Points((self.row + 0.5) * self.lat_step, (self.column + 0.5) * self.lon_step)

    @property
    def cell_m(self) -> float:
        return float(self.lat_step * METRES_PER_DEGREE)


class Overview(NamedTuple):
    dots: Dots
    #: Trips by [in a hotspot][served].
    split: Ints
    #: Trips by walk, in thirtieths of the limit. The last bin is all that are farther.
    walks: Ints
    off_street: int
    no_path: int


def _keys(row: Ints, column: Ints, kind: Ints) -> Ints:
    return ((row + _ORIGIN) << _AXIS_BITS | column + _ORIGIN) << _KIND_BITS | kind


def _unpack(keys: Ints) -> tuple[Ints, Ints, Ints]:
    cell, kind = np.divmod(keys, 1 << _KIND_BITS)
    row, column = np.divmod(cell, 1 << _AXIS_BITS)
    return row - _ORIGIN, column - _ORIGIN, kind


def _dot_sums(steps: Floats, walk_m: float, spots: Spots) -> tuple[Ints, Ints]:
    spots = spots.take(spots.trips > 0)
    row, column = (
        np.floor(a / s).astype(np.int64) for a, s in zip(spots.points, steps, strict=True)
    )
    station = np.minimum(spots.station + 1, MOST_STATIONS + 1) * is_served(spots.walk_m, walk_m)
    role = (spots.hotspot >= 0).astype(np.int64) + spots.core
    return sum_by_key(_keys(row, column, station << 2 | role), spots.trips)


def _dots(demand: Demand, walk_m: float, middle_lat: float) -> Dots:
    steps = CELL_M / METRES_PER_DEGREE / np.array([1, max(np.cos(np.radians(middle_lat)), 0.01)])
    keys, trips = sum_parts(demand.each(partial(_dot_sums, steps, walk_m), _STEP))
    while len(keys) > MOST_DOTS:
        row, column, kind = _unpack(keys)
        keys, trips = sum_by_key(_keys(row >> 1, column >> 1, kind), trips)
        steps *= 2
    row, column, kind = _unpack(keys)
    return Dots(float(steps[0]), float(steps[1]), row, column, kind & 3, kind >> 2, trips)


def _counts(walking: Walking, spots: Spots) -> Ints:
    served, lost = is_served(spots.walk_m, walking.walk_m), spots.take(spots.station < 0)
    bins = np.ceil((spots.walk_m - 1e-8) / walking.walk_m * WALK_BINS_PER_WALK)
    return np.concatenate(
        [
            tally((spots.hotspot >= 0) * 2 + served, spots.trips, 4),
            tally(walking.covers(lost.points).astype(int), lost.trips, 2),
            tally(np.clip(bins, 0, WALK_BINS + 1).astype(int), spots.trips, WALK_BINS + 2),
        ]
    )


def take_overview(demand: Demand, walking: Walking, middle_lat: float) -> Overview:
    counts = np.sum(list(demand.each(partial(_counts, walking), _STEP)), axis=0)
    dots = _dots(demand, walking.walk_m, round(middle_lat))
    return Overview(dots, counts[:4].reshape(2, 2), counts[6:], int(counts[4]), int(counts[5]))


def busiest_spots(dots: Dots, count: int, least_trips: int) -> tuple[Points, Ints]:
    """The dots with the most trips within 50 m, at least 150 m apart, and those trips."""
    cells, trips = sum_by_key(_keys(dots.row, dots.column, np.zeros_like(dots.row)), dots.trips)
    row, column, _ = _unpack(cells)
    points = Points((row + 0.5) * dots.lat_step, (column + 0.5) * dots.lon_step)
    vectors = points.vectors()
    leading = np.argsort(-trips, kind="stable")[:2000]
    tree = KDTree(vectors, balanced_tree=False, compact_nodes=False)
    around = np.array(
        [trips[near].sum() for near in tree.query_ball_point(vectors[leading], chord_within(50))]
    )
    chosen: list[int] = []
    for i in np.argsort(-around, kind="stable"):
        if len(chosen) == count or around[i] < least_trips:
            break
        apart = np.linalg.norm(vectors[leading[chosen]] - vectors[leading[i]], axis=1)
        if (apart > chord_within(150)).all():
            chosen.append(int(i))
    return points.take(leading[chosen]), around[chosen]
