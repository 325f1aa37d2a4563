"""Measure the dwell from the times that taxis stood before a pickup, and find where they queue."""

from typing import Any, NamedTuple, TypedDict

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from geodbscan._core.arrays import Flags, Floats, Ints, Times, largest_first, tally
from geodbscan._core.parts import Parts
from geodbscan._core.sphere import Points, cell_centres, cell_ids, chord_within
from geodbscan.demand.doors import Doors
from geodbscan.demand.habits import judge_habits
from geodbscan.stations.gazetteer import Gazetteer
from geodbscan.stations.naming import place_names
from geodbscan.trips.rows import STOOD_CAB, STOOD_S, Rows
from geodbscan.walking.straight import StraightLine

#: A wait is at a stand, or at a queue, if it ends this near it in a straight line.
AT_PLACE_M = 100.0
#: Nearer to a stand than this, a queue may be only that stand's far end.
CLEAR_OF_STAND_M = 200.0
#: A mean needs this many waits, of this many vehicles, with none that has over half of them.
#: Anything less is chance, or one driver's habit.
LEAST_WAITS = 10
LEAST_VEHICLES = 3
_MOST_QUEUES = 10
#: Waits are summed in cells of this side, and only the fullest are tried as a queue's middle.
_CELL_M = 20.0
_CANDIDATES = 1000


class Queue(TypedDict):
    """A place with no stand where taxis stood, to about 10 m, with their mean wait."""

    lat: float
    lon: float
    name: str
    waits: int
    vehicles: int
    dwell_s: float


class Dwell(TypedDict):
    """A mean wait, and what it rests on."""

    dwell_s: float
    waits: int
    vehicles: int
    #: Whether only the waits at today's stands count, as they do if those are enough.
    at_stands: bool


class Waits(NamedTuple):
    """The pickups that a taxi stood for: where, when, for how many seconds, and which taxi."""

    points: Points
    time: Times
    seconds: Ints
    vehicle: Ints

    def take(self, chosen: Ints | Flags) -> "Waits":
        """Only these waits."""
        points, time = self.points.take(chosen), self.time[chosen]
        return Waits(points, time, self.seconds[chosen], self.vehicle[chosen])

    @property
    def vehicles(self) -> int:
        return len(np.unique(self.vehicle))

    @property
    def mean_s(self) -> float | None:
        """The mean in whole seconds, or None if the waits are too few or mostly one vehicle's."""
        count, by_vehicle = len(self.seconds), np.unique(self.vehicle, return_counts=True)[1]
        if count < LEAST_WAITS or len(by_vehicle) < LEAST_VEHICLES or 2 * by_vehicle.max() > count:
            return None
        return float(round(int(self.seconds.sum()) / count))

    @property
    def could_be_one_household(self) -> bool:
        """Whether they are one or two a day at the same times, which many taxis may serve."""
        dated = pd.DatetimeIndex(self.time).dropna()
        by_day = dated.normalize().value_counts().to_numpy()
        by_hour = np.bincount(dated.hour, minlength=24)[None]
        return bool(judge_habits(by_hour, np.zeros_like(by_day), by_day).keeps_hours[0])

    def stand_within(self, stands: Points, limit_m: float) -> Ints:
        """For each wait, the row of the nearest stand, or -1 if that is past the limit."""
        if not (stands.size and self.points.size):
            return np.full(self.points.size, -1)
        nearest = StraightLine(limit_m).finder(stands)(self.points)
        return np.where(nearest.walk_m <= limit_m, nearest.station, -1)


def gather_waits(rows: Parts[Rows]) -> Waits:
    """The waits before the kept pickups. Each is one record, whatever its row's weight."""
    parts = zip(*rows.each(_waits_in_part, "Measuring waits"), strict=True)
    lat, lon, time, seconds, vehicle = map(np.concatenate, parts)
    return Waits(Points(lat, lon), time, seconds.astype(np.int64), vehicle.astype(np.int64))


def _waits_in_part(rows: Rows) -> tuple[Any, ...]:
    kept = np.flatnonzero(rows.kept & (rows.weight > 0))

    def numbers(name: str) -> Floats:
        if name not in rows.extra:
            return np.full(len(kept), np.nan)
        cells = pd.to_numeric(pd.Series(rows.extra[name][kept]), errors="coerce")
        return np.asarray(cells.to_numpy(float, na_value=np.nan))

    seconds, vehicle = numbers(STOOD_S), numbers(STOOD_CAB)
    stood = (seconds > 0) & np.isfinite(seconds + vehicle)
    return *rows.points.take(kept[stood]), rows.time[kept[stood]], seconds[stood], vehicle[stood]


def measure_dwell(waits: Waits, stands: Points) -> Dwell | None:
    """The mean wait at today's stands, or anywhere if too few are there. None if all are few."""
    at_stands = waits.take(waits.stand_within(stands, AT_PLACE_M) >= 0)
    for chosen in (at_stands, waits):
        mean_s = chosen.mean_s
        if mean_s:
            return {
                "dwell_s": mean_s,
                "waits": len(chosen.seconds),
                "vehicles": chosen.vehicles,
                "at_stands": chosen is at_stands,
            }
    return None


def dwell_by_stand(waits: Waits, stations: Points, are_stands: Flags) -> Floats:
    """By station, its mean wait in seconds. NaN for a new one, or a stand with too few waits."""
    rows = np.flatnonzero(are_stands)
    stand = waits.stand_within(stations.take(rows), AT_PLACE_M)
    dwell_s = np.full(stations.size, np.nan)
    for number, own in pd.Series(stand).groupby(stand).indices.items():
        if number >= 0:
            dwell_s[rows[number]] = waits.take(own).mean_s or np.nan
    return dwell_s


def find_queues(
    waits: Waits, stands: Points, doors: Doors, gazetteer: Gazetteer, stations: pd.DataFrame
) -> list[Queue]:
    """List the places where taxis stood most often, away from any stand.

    The cell with the most waits around it is taken, and the search is repeated on the rest.

    Parameters
    ----------
    waits, stands
        All the waits, and today's stands.
    doors
        Waits at these are left out: many different taxis may wait for one household.
    gazetteer, stations
        What the places are named after, and the named stations. See `place_names`.

    Returns
    -------
    list of Queue
        The most waits first. No wait counts twice.
    """
    waits = waits.take(waits.stand_within(stands, CLEAR_OF_STAND_M) < 0)
    if not waits.points.size:
        return []
    waits = waits.take(~doors.are_near(waits.points, _CELL_M))
    ids, cell_of_wait, left = np.unique(
        cell_ids(waits.points, _CELL_M), return_inverse=True, return_counts=True
    )
    cells = cell_centres(ids, _CELL_M)
    vectors, candidates = cells.vectors(), largest_first(left, _CANDIDATES)
    pairs = KDTree(vectors[candidates]).sparse_distance_matrix(
        KDTree(vectors), chord_within(AT_PLACE_M), output_type="ndarray"
    )
    candidate, cell = pairs["i"], pairs["j"]
    middles: list[int] = []
    found: list[tuple[Waits, float]] = []
    while len(found) < _MOST_QUEUES:
        around = tally(candidate, left[cell], len(candidates))
        if around.max(initial=0) < LEAST_WAITS:
            break
        own = np.sort(cell[(candidate == around.argmax()) & (left[cell] > 0)])
        queue = waits.take(np.isin(cell_of_wait, own))
        mean_s = queue.mean_s
        # GPS may scatter a household's pickups too widely for them to be found as a door.
        if mean_s and not queue.could_be_one_household:
            middles.append(own[left[own].argmax()])
            found.append((queue, mean_s))
        left[own] = 0
    places = cells.take(np.array(middles, int))
    names = place_names(places, gazetteer, stations)
    return [
        {
            "lat": lat,
            "lon": lon,
            "name": name,
            "waits": len(queue.seconds),
            "vehicles": queue.vehicles,
            "dwell_s": mean_s,
        }
        for lat, lon, name, (queue, mean_s) in zip(
            *np.round(places, 4).tolist(), names, found, strict=True
        )
    ]
