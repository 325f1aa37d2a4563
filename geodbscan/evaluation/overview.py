"""The trips, reduced to what a map and a chart can show."""

from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from geodbscan._core.arrays import (
    Flags,
    Floats,
    Ints,
    largest_first,
    run_starts,
    sum_by_key,
    sum_parts,
    tally,
)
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
#: This many dots keep a page near a megabyte, and its map quick to draw.
MOST_DOTS = 350_000
#: Stations past this number share one entry in the dots, as they do on the map. So do hotspots.
MOST_STATIONS = 2000
#: The chart of walks goes on to four times the limit, in steps too fine to see.
WALK_BINS_PER_WALK, WALK_BINS = 30, 120
#: The table of the busiest spots has few enough rows to read at a glance.
_MOST_BUSY_SPOTS = 15
#: A spot with fewer records than this could be one person's, and is not listed.
_LEAST_BUSY_RECORDS = 5
#: A busy spot counts the trips within this radius, and lies this far from every other listed spot.
_BUSY_RADIUS_M, _BUSY_APART_M = 50, 150
#: Only this many of the fullest cells are tried as the middle of a busy spot.
_BUSY_CANDIDATES = 2000
_STEP = "Summing up for the map"
#: A trip's fate has one bit for being served without the plan, and one for being served with it.
NEITHER, LOST, GAINED, BOTH = FATES = range(4)
#: From its high bits to its low, a dot's key holds its row, its column and its kind. The bits of an
#: axis are enough for the globe at 10 m. A kind is a station, then two bits each of fate and role.
_AXIS_BITS, _KIND_BITS = 23, 15
#: Added to rows and columns, so that those south and west of 0,0 are not negative.
_ORIGIN = 1 << (_AXIS_BITS - 1)


class Dots(NamedTuple):
    """Trips summed by grid cell, role, fate and serving station, in rows from south to north.

    Attributes
    ----------
    lat_step, lon_step
        A cell's height and width in degrees.
    row, column
        Each dot's cell, counted from the equator and from Greenwich.
    role
        0 for outliers, 1 for border trips and 2 for core trips.
    fate
        One of `FATES`. Where nothing says who was served before, nobody was.
    station
        The serving station's row in its table, from 1, or 0 if unserved. All stations past
        `MOST_STATIONS` share the next number.
    hotspot
        The number of the hotspot with most trips in the dot's cell, or 0 for a dot of outliers.
        All hotspots past `MOST_STATIONS` share the next number.
    trips
        The trips in the dot.
    """

    lat_step: float
    lon_step: float
    row: Ints
    column: Ints
    role: Ints
    fate: Ints
    station: Ints
    hotspot: Ints
    trips: Ints

    @property
    def points(self) -> Points:
        """The middle of each dot's cell."""
        return Points((self.row + 0.5) * self.lat_step, (self.column + 0.5) * self.lon_step)

    @property
    def cell_m(self) -> float:
        return float(self.lat_step * METRES_PER_DEGREE)

    @property
    def trips_by_fate(self) -> list[int]:
        """The trips with each of the `FATES`."""
        return list(tally(self.fate, self.trips, len(FATES)).tolist())

    def take(self, chosen: Ints | Flags) -> "Dots":
        """The dots chosen by indices or a mask."""
        lat_step, lon_step, *columns = self
        return Dots(lat_step, lon_step, *(column[chosen] for column in columns))


class Overview(NamedTuple):
    """The sums behind a plan's map and charts.

    Attributes
    ----------
    dots
        The trips for the map.
    walks
        Trips by their walk. Bin n holds walks of over n - 1 and up to n steps, where
        `WALK_BINS_PER_WALK` steps are the walking distance. The last holds all past `WALK_BINS`.
    busiest
        The busiest pickup spots: `lat`, `lon`, `trips`, `station` (its number, or 0) and `walk_m`.
    """

    dots: Dots
    walks: Ints
    busiest: pd.DataFrame


def _keys(row: Ints, column: Ints, kind: Ints) -> Ints:
    cell = (row + _ORIGIN) << _AXIS_BITS | (column + _ORIGIN)
    return cell << _KIND_BITS | kind


def _unpack(keys: Ints) -> tuple[Ints, Ints, Ints]:
    cell, kind = np.divmod(keys, 1 << _KIND_BITS)
    row, column = np.divmod(cell, 1 << _AXIS_BITS)
    return row - _ORIGIN, column - _ORIGIN, kind


def _roles(spots: Spots) -> Ints:
    """0 for an outlier, 1 for a border trip and 2 for a core. All 0 where nothing was clustered."""
    if spots.hotspot is None:
        return np.zeros(spots.points.size, np.int64)
    return np.asarray((spots.hotspot >= 0).astype(np.int64) + spots.core)


def fates(spots: Spots, walk_m: float) -> Ints:
    """The fate of each spot, by its walk to the plan's stations."""
    if spots.walk_m is None:  # There are no stations at all.
        return np.zeros(spots.points.size, np.int64)
    was_served = False if spots.was_served is None else spots.was_served
    return np.asarray(LOST * was_served + GAINED * is_served(spots.walk_m, walk_m))


def _sum_by_cell(steps: Floats, spots: Spots, kinds: Ints) -> tuple[Ints, Ints]:
    row = np.floor(spots.points.lat / steps[0]).astype(np.int64)
    column = np.floor(spots.points.lon / steps[1]).astype(np.int64)
    keys, trips = sum_by_key(_keys(row, column, kinds), spots.trips)
    return keys[trips > 0], trips[trips > 0]


def _dot_sums(steps: Floats, walk_m: float, spots: Spots) -> tuple[Ints, Ints]:
    fate = fates(spots, walk_m)
    station = 0 if spots.station is None else np.where(fate & GAINED, spots.station + 1, 0)
    kinds = np.minimum(station, MOST_STATIONS + 1) << 4 | fate << 2 | _roles(spots)
    return _sum_by_cell(steps, spots, kinds)


def _hotspot_sums(steps: Floats, spots: Spots) -> tuple[Ints, Ints]:
    return _sum_by_cell(steps, spots, np.minimum(spots.hotspot + 1, MOST_STATIONS + 1))


def _busiest_hotspots(demand: Demand, steps: Floats, cells: Ints) -> Ints:
    """The hotspot with most trips in each of these cells, which must all have one.

    A cell is a key with no kind. A key has no room for both a station and a hotspot, so the
    hotspots are summed on their own.
    """
    keys, trips = sum_parts(demand.each(partial(_hotspot_sums, steps), _STEP))
    cell, hotspot = np.divmod(keys, 1 << _KIND_BITS)
    order = np.lexsort((-trips * (hotspot > 0), cell))
    busiest = order[run_starts(cell)]
    return np.asarray(hotspot[busiest][np.searchsorted(cell[busiest], cells)])


def sum_dots(demand: Demand, walk_m: float, sample: Spots) -> Dots:
    """Sum the trips on a grid of `CELL_M`, whose cells double until at most `MOST_DOTS` are left.

    Parameters
    ----------
    demand, walk_m
        Demand whose spots know any stations, and the walking distance.
    sample
        A sample of the demand. Cells are square at its median latitude.

    Returns
    -------
    Dots
    """
    middle_lat = round(float(np.median(sample.points.lat)))
    lon_shrink = max(np.cos(np.radians(middle_lat)), 0.01)  # It must not reach 0 at the poles.
    steps = CELL_M / METRES_PER_DEGREE / np.array([1, lon_shrink])
    keys, trips = sum_parts(demand.each(partial(_dot_sums, steps, walk_m), _STEP))
    while len(keys) > MOST_DOTS:
        row, column, kind = _unpack(keys)
        keys, trips = sum_by_key(_keys(row >> 1, column >> 1, kind), trips)
        steps *= 2
    row, column, kind = _unpack(keys)
    role, fate, station = kind & 3, kind >> 2 & 3, kind >> 4
    hotspot = np.zeros_like(role)
    if role.any():
        hotspot[role > 0] = _busiest_hotspots(demand, steps, keys[role > 0] >> _KIND_BITS)
    lat_step, lon_step = steps.tolist()
    return Dots(lat_step, lon_step, row, column, role, fate, station, hotspot, trips)


def _walks(walk_m: float, spots: Spots) -> Ints:
    """One part's `Overview.walks`."""
    # The allowance for rounding is that of `is_served`, so the chart agrees with the served share.
    steps = np.ceil((spots.walk_m - 1e-8) / walk_m * WALK_BINS_PER_WALK)
    return tally(np.clip(steps, 0, WALK_BINS + 1).astype(int), spots.trips, WALK_BINS + 2)


def take_overview(
    demand: Demand, walk_m: float, sample: Spots, numbers: Ints, doors: Doors, counts: TripCounts
) -> Overview:
    """Sum up a plan's trips for its map and charts.

    Parameters
    ----------
    demand, walk_m
        Demand whose spots know their stations, and the walking distance.
    sample
        A sample of the demand, which sets the map's grid.
    numbers
        The stations' numbers, by row of their table.
    doors, counts
        The households' doors and the trips' totals, by which private places are kept out of the
        busiest spots.

    Returns
    -------
    Overview
    """
    walks = np.sum(list(demand.each(partial(_walks, walk_m), _STEP)), axis=0)
    dots = sum_dots(demand, walk_m, sample)
    points, trips = _busiest_spots(dots, doors, _LEAST_BUSY_RECORDS * counts.trips_per_record)
    # Each spot takes the walk of the real trip that is nearest to it.
    nearest = pd.concat(demand.each(partial(_nearest_trips, points, dots.lon_step), _STEP))
    nearest = nearest.sort_values(["gap", "tie"]).groupby(level=0).first()
    station = numbers_of(nearest["station"].to_numpy(), numbers)
    busiest = pd.DataFrame(points._asdict()).assign(
        trips=trips, station=station, walk_m=nearest["walk_m"].to_numpy()
    )
    return Overview(dots, walks, busiest)


def _nearest_trips(points: Points, margin: float, spots: Spots) -> pd.DataFrame:
    """The nearest of these spots to each point, indexed by the point. Equally near ones all stay.

    Each point is the middle of a cell that has trips, so the nearest spot in any part is within
    `margin` degrees of it. A point with no spot so near in this part gets no row.
    """
    lat, lon = spots.points
    rows, indices, gaps = [], [], []
    for index, (point_lat, point_lon) in enumerate(zip(*points, strict=True)):
        is_level = (lat > point_lat - margin) & (lat < point_lat + margin)
        near = np.flatnonzero(is_level & (lon > point_lon - margin) & (lon < point_lon + margin))
        gap = (lat[near] - point_lat) ** 2 + (lon[near] - point_lon) ** 2
        for row in near[gap == gap.min(initial=np.inf)]:
            rows.append(row)
            indices.append(index)
            gaps.append(gap.min())
    nearest = spots.take(np.array(rows, np.int64))
    columns = {"station": nearest.station, "walk_m": nearest.walk_m}
    return pd.DataFrame({"gap": gaps, "tie": position_hashes(nearest.points), **columns}, indices)


def _busiest_spots(dots: Dots, doors: Doors, least_trips: float) -> tuple[Points, Ints]:
    """The middles of the cells with the most trips around them, well apart, and those trips.

    Doors that may be one person's are left out.
    """
    cells, trips = sum_by_key(_keys(dots.row, dots.column, np.zeros_like(dots.row)), dots.trips)
    row, column, _ = _unpack(cells)
    points = Points((row + 0.5) * dots.lat_step, (column + 0.5) * dots.lon_step)
    public = ~doors.are_near(points, CELL_M)
    points, trips = points.take(public), trips[public]
    vectors = points.vectors()
    candidates = largest_first(trips, _BUSY_CANDIDATES)
    around, _ = Strips.of(vectors, trips, _BUSY_RADIUS_M).sums(vectors[candidates], _BUSY_RADIUS_M)
    chosen: list[int] = []
    for i in np.argsort(-around, kind="stable"):
        if len(chosen) == _MOST_BUSY_SPOTS or around[i] < least_trips:
            break
        apart = np.linalg.norm(vectors[candidates[chosen]] - vectors[candidates[i]], axis=1)
        if (apart > chord_within(_BUSY_APART_M)).all():
            chosen.append(int(i))
    return points.take(candidates[chosen]), around[chosen]
