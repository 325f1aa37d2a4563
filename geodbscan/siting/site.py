"""Put existing and new stations together, and number them."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from geodbscan._core.arrays import Flags, Ints
from geodbscan._core.sphere import Points, distance_m, join_points
from geodbscan._core.workers import Workers
from geodbscan.demand.model import Demand
from geodbscan.evaluation.coverage import hotspots_under
from geodbscan.evaluation.scoring import score
from geodbscan.siting.centroids import place_centroids
from geodbscan.siting.covering import Sited, site_stations
from geodbscan.siting.rules import Budget, Centroids, Ground
from geodbscan.walking.streets import Streets


class Stations(NamedTuple):
    points: Points
    names: Any
    existing: Flags
    hotspot: Ints  # from 0; -1 if none
    moved_m: Any  # from the hotspot's centroid; NaN if it did not start there

    def take(self, order: Ints) -> "Stations":
        columns: list[Any] = [column[order] for column in self[1:]]
        return Stations(self.points.take(order), *columns)


@dataclass(frozen=True)
class Placement:
    stations: Stations
    sited: Sited | None
    left_out: dict[str, int]


def place_stations(
    demand: Demand,
    centres: Points,
    eps_m: float,
    ground: Ground,
    rule: Centroids | Budget,
    workers: Workers,
) -> Placement:
    existing, sited = ground.existing, None
    left_out: dict[str, int] = {}
    if isinstance(rule, Budget):
        sited = site_stations(demand, ground, rule, workers)
        new, names = sited.points, [sited.candidates.names[i] for i in sited.chosen]
        hotspot, moved_m = hotspots_under(demand, new, eps_m), np.full(new.size, np.nan)
    else:
        new, hotspot, left_out = place_centroids(demand, centres, ground, rule)
        names, moved_m = [""] * new.size, distance_m(new, centres.take(hotspot))
    points, stands = join_points(new, existing.points), existing.points.size
    labels = np.array([*names, *existing.names], object)
    if isinstance(ground.walking, Streets):
        labels = np.where(labels == "", ground.walking.names(points), labels)
    stations = Stations(
        points,
        labels,
        np.arange(points.size) >= new.size,
        np.append(hotspot, hotspots_under(demand, existing.points, eps_m)),
        np.append(moved_m, np.full(stands, np.nan)),
    )
    if sited or stands or left_out:  # Otherwise station 7 belongs to hotspot 7.
        served = score(demand, ground.walking, points).by_station
        stations = stations.take(np.lexsort((points.lon, points.lat, -served)))
    return Placement(stations, sited, left_out)
