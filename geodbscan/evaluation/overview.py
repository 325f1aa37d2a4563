"""The trips, reduced to what a map and a chart can show."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from geodbscan._core.arrays import Floats, Ints, largest_first, sum_by_key, sum_parts, tally
from geodbscan._core.sphere import METRES_PER_DEGREE, Points, chord_within, position_hashes
from geodbscan._core.strips import Strips
from geodbscan.demand.doors import Doors
from geodbscan.demand.model import Demand
from geodbscan.demand.spots import Spots
from geodbscan.stations.table import numbers_of
from geodbscan.trips.counts import TripCounts
from geodbscan.walking.model import is_served

#: About a GPS fix's error, and coarse enough that a dot is no exact address.
CELL_M = 10.0
#: What keeps a page near a megabyte, and its map quick to draw.
MOST_DOTS = 350_000
#: Stations past this number share one entry in the dots, as they do on the map.
MOST_STATIONS = 2000
#: The chart of walks goes on to four times the limit, in steps too fine to see.
WALK_BINS_PER_WALK, WALK_BINS = 30, 120
#: A table that can be read at a glance, of spots with more trips than one person's few.
_BUSIEST, _LEAST_BUSY_RECORDS = 15, 5
_STEP = "Summing up for the map"
#: A dot's key holds its row and column, enough for the globe at 10 m, then its station and role.
_AXIS_BITS, _KIND_BITS = 23, 13
#: Added to rows and columns, so that those south and west of 0,0 are not negative.
_ORIGIN = 1 << _AXIS_BITS - 1


class Dots(NamedTuple):
    """Trips by grid cell, role and serving station, in rows from south to north."""

    lat_step: float
    lon_step: float
    row: Ints
    column: Ints
    role: Ints  # 0 outlier, 1 border, 2 core
    station: Ints  # its row in the station table, from 1; 0 if unserved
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
    #: The busiest pickup spots: `lat`, `lon`, `trips`, `station` (0 for none) and `walk_m`.
    busiest: pd.DataFrame


def _keys(row: Ints, column: Ints, kind: Ints) -> Ints:
    return ((row + _ORIGIN) << _AXIS_BITS | column + _ORIGIN) << _KIND_BITS | kind


def _unpack(keys: Ints) -> tuple[Ints, Ints, Ints]:
    cell, kind = np.divmod(keys, 1 << _KIND_BITS)
    row, column = np.divmod(cell, 1 << _AXIS_BITS)
    return row - _ORIGIN, column - _ORIGIN, kind


def _roles(spots: Spots) -> Ints:
    """0 for an outlier, 1 for a border trip and 2 for a core. All 0 where nothing was clustered."""
    if spots.hotspot is None:
        return np.zeros(spots.points.size, np.int64)
    return np.asarray((spots.hotspot >= 0).astype(np.int64) + spots.core)


def _kinds(walk_m: float, spots: Spots) -> Ints:
    station = np.minimum(spots.station + 1, MOST_STATIONS + 1) * is_served(spots.walk_m, walk_m)
    return np.asarray(station << 2 | _roles(spots))


def _dot_sums(steps: Floats, kinds: Callable[[Spots], Ints], spots: Spots) -> tuple[Ints, Ints]:
    row, column = (
        np.floor(a / s).astype(np.int64) for a, s in zip(spots.points, steps, strict=True)
    )
    keys, trips = sum_by_key(_keys(row, column, kinds(spots)), spots.trips)
    return keys[trips > 0], trips[trips > 0]


def sum_dots(demand: Demand, kinds: Callable[[Spots], Ints], sample: Spots) -> Dots:
    """Sum the trips on a grid that is square at the sample's latitude, and doubles until it fits.

    `kinds` gives each spot's role in the two lowest bits, and its station above them.
    """
    middle_lat = round(float(np.median(sample.points.lat)))
    steps = CELL_M / METRES_PER_DEGREE / np.array([1, max(np.cos(np.radians(middle_lat)), 0.01)])
    keys, trips = sum_parts(demand.each(partial(_dot_sums, steps, kinds), _STEP))
    while len(keys) > MOST_DOTS:
        row, column, kind = _unpack(keys)
        keys, trips = sum_by_key(_keys(row >> 1, column >> 1, kind), trips)
        steps *= 2
    row, column, kind = _unpack(keys)
    return Dots(float(steps[0]), float(steps[1]), row, column, kind & 3, kind >> 2, trips)


def _counts(walk_m: float, spots: Spots) -> Ints:
    """`split` and then `walks`, in one array."""
    kind = (_roles(spots) > 0) * 2 + is_served(spots.walk_m, walk_m)
    bins = np.clip(np.ceil((spots.walk_m - 1e-8) / walk_m * WALK_BINS_PER_WALK), 0, WALK_BINS + 1)
    return np.append(
        tally(kind, spots.trips, 4), tally(bins.astype(int), spots.trips, WALK_BINS + 2)
    )


def take_overview(
    demand: Demand, walk_m: float, sample: Spots, numbers: Ints, doors: Doors, counts: TripCounts
) -> Overview:
    """Sum up demand whose spots know their stations, which have these `numbers`."""
    sums = np.sum(list(demand.each(partial(_counts, walk_m), _STEP)), axis=0)
    dots = sum_dots(demand, partial(_kinds, walk_m), sample)
    points, trips = _busiest_spots(dots, doors, _LEAST_BUSY_RECORDS * counts.trips_per_record)
    # Each spot takes the walk of the real trip that is nearest to it.
    found = pd.concat(demand.each(partial(_nearest_trips, points, dots.lon_step), _STEP))
    found = found.sort_values(["gap", "tie"]).groupby(level=0).first()
    station = numbers_of(found["station"].to_numpy(), numbers)
    busiest = pd.DataFrame(points._asdict()).assign(
        trips=trips, station=station, walk_m=found["walk_m"].to_numpy()
    )
    return Overview(dots, sums[:4].reshape(2, 2), sums[4:], busiest)


def _nearest_trips(points: Points, margin: float, spots: Spots) -> pd.DataFrame:
    """For each point, indexed by its place, the nearest of these spots.

    The nearest of all lies within a margin of degrees, so those farther off may be passed over.
    """
    lat, lon = spots.points
    rows, places, gaps = [], [], []
    beside = np.ones(points.size, bool)
    for own, axis in zip(points, spots.points, strict=True):
        beside &= (own > axis.min(initial=360) - margin) & (own < axis.max(initial=-360) + margin)
    for place in np.flatnonzero(beside):
        own_lat, own_lon = points.lat[place], points.lon[place]
        level = np.flatnonzero((lat > own_lat - margin) & (lat < own_lat + margin))
        gap = (lat[level] - own_lat) ** 2 + (lon[level] - own_lon) ** 2
        nearest = gap == gap.min(initial=np.inf)
        rows += level[nearest].tolist()
        places += [place] * int(nearest.sum())
        gaps += gap[nearest].tolist()
    near = spots.take(np.array(rows, np.int64))
    columns = {"station": near.station, "walk_m": near.walk_m}
    return pd.DataFrame({"gap": gaps, "tie": position_hashes(near.points), **columns}, places)


def _busiest_spots(dots: Dots, doors: Doors, least_trips: float) -> tuple[Points, Ints]:
    """The dots with the most trips within 50 m, at least 150 m apart, and those trips.

    Doors that may be one person's are left out.
    """
    cells, trips = sum_by_key(_keys(dots.row, dots.column, np.zeros_like(dots.row)), dots.trips)
    row, column, _ = _unpack(cells)
    points = Points((row + 0.5) * dots.lat_step, (column + 0.5) * dots.lon_step)
    public = ~doors.are_near(points, CELL_M)
    points, trips = points.take(public), trips[public]
    vectors = points.vectors()
    leading = largest_first(trips, 2000)
    around = Strips.of(vectors, trips, 50).sums(vectors[leading], 50)[0]
    chosen: list[int] = []
    for i in np.argsort(-around, kind="stable"):
        if len(chosen) == _BUSIEST or around[i] < least_trips:
            break
        apart = np.linalg.norm(vectors[leading[chosen]] - vectors[leading[i]], axis=1)
        if (apart > chord_within(150)).all():
            chosen.append(int(i))
    return points.take(leading[chosen]), around[chosen]
