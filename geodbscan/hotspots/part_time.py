"""Find the hotspots that exist only in one part of the week, which clustering all trips misses.

Each part's trips are clustered with the same eps. Its min_samples is cut down to that part's share
of all trips, or of all hours if that is more. A cluster's *ground* is the cells that hold its
trips. It is a part-time hotspot if that ground hardly overlaps any hotspot found so far, and if the
part has far more of the trips there than of the city's, beyond chance. Any thin set of trips has
clumps, but those of chance have the city's own mix of hours.
"""

import math
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import betainc

from geodbscan._core.arrays import Flags, Ints, tally
from geodbscan._core.sphere import NO_POINTS, Points, cell_ids, join_points
from geodbscan.demand.model import Demand
from geodbscan.demand.named_periods import parse_periods
from geodbscan.demand.spots import Spots, part_column
from geodbscan.hotspots.choice import ClusterParameters, cluster

#: Each part's name, with its days and hours as --days and --hours take them.
PARTS = {
    "weekday mornings": ("mon-fri", "5-10"),
    "weekday daytime": ("mon-fri", "10-16"),
    "weekday evenings": ("mon-fri", "16-22"),
    "weekend nights": ("fri,sat", "22-5"),
    "other nights": ("sun-thu", "22-5"),
    "weekend days": ("sat,sun", "5-22"),
}
#: The same as --period takes them, and as it reads them.
PERIOD_TEXTS = {name: f"{days} {hours}" for name, (days, hours) in PARTS.items()}
PERIODS = parse_periods(PERIOD_TEXTS)
#: A smaller group could be one party.
_LEAST_MIN_SAMPLES = 5
#: A part with more of the trips than this is most of the input.
_MOST_PART_SHARE = 0.6
#: The ground is made of cells as wide as eps, and no narrower than GPS scatters one kerb's trips.
_LEAST_CELL_M = 25.0
#: A cluster is a known hotspot if more than this share of the trips on its ground are in one.
_MOST_OVERLAP = 0.1
#: The odds that a trip on its ground is in the part are this many times those in the whole city.
_LEAST_ODDS = 2
#: A cluster was picked for its many trips, out of thousands of places, so the limit is strict.
_CHANCE = 1e-6
#: Clustering replaces `hotspot` and `core`, and needs its own `counted`. So those of all the trips
#: wait among the demand's parts.
_SET_ASIDE = ("hotspot", "core", "counted")
_STEP = "Finding hotspots at some hours"


class PartTime(NamedTuple):
    """The part-time hotspots, in the order of `PARTS` and then of their trips in that part.

    Attributes
    ----------
    centres, parts
        The centroid of each one's trips in its part, and the name of that part.
    demand
        In which the outliers on each one's ground, at any hour, have it as their `hotspot`. They
        are numbered on from the other hotspots.
    """

    centres: Points
    parts: list[str]
    demand: Demand


class _Ground(NamedTuple):
    """Some clusters' cells: their side, their ids, and the cluster that each belongs to."""

    side_m: float
    cells: Ints
    cluster: Ints

    def at(self, points: Points) -> Ints:
        """The cluster whose ground each point is on, or -1."""
        rows = pd.Index(self.cells).get_indexer(cell_ids(points, self.side_m))
        return np.asarray(np.append(self.cluster, -1)[rows])


def find_part_time(demand: Demand, count: int, setting: ClusterParameters, hours: Ints) -> PartTime:
    """Find the part-time hotspots.

    Parameters
    ----------
    demand, count, setting
        Demand that is clustered and has the `PERIODS` as parts, its number of hotspots, and the
        parameters that found those.
    hours
        Those that the input covers, counted from 1970.

    Returns
    -------
    PartTime
    """
    all_trips, *by_part = np.sum(list(demand.each(_totals, _STEP)), axis=0)
    demand = demand.extended(_set_aside, _STEP)
    centres, parts = NO_POINTS, []
    for period, trips in zip(PERIODS, by_part, strict=True):
        share = trips / max(all_trips, 1)
        if not 0 < share <= _MOST_PART_SHARE:
            continue
        in_period = period.filters.keep_times(hours.astype("datetime64[h]"), hours % 24)
        scale = max(share, in_period.sum() / len(hours))
        min_samples = max(math.ceil(setting.min_samples * scale), _LEAST_MIN_SAMPLES)
        of_part = demand.extended(partial(_count_only, period.part), _STEP)
        clusters, of_part = cluster(of_part, setting._replace(min_samples=min_samples))
        ground = _ground(of_part, max(setting.eps_m or 0, _LEAST_CELL_M))
        is_new = _are_part_time(of_part, ground, clusters.centres.size, share)
        if is_new.any():
            numbers = np.where(is_new, count + centres.size + is_new.cumsum() - 1, -1)
            demand = demand.extended(partial(_add, ground, numbers), _STEP)
            centres = join_points(centres, clusters.centres.take(is_new))
            parts += [period.name] * is_new.sum()
    return PartTime(centres, parts, demand.extended(_restore, _STEP))


def _totals(spots: Spots) -> list[int]:
    """The trips that count: all of them, and then those in each part."""
    in_parts = [np.minimum(spots.counted, spots.parts[period.part]) for period in PERIODS]
    return [int(trips.sum()) for trips in (spots.counted, *in_parts)]


def _set_aside(spots: Spots) -> dict[str, Any]:
    return {part_column(name): getattr(spots, name) for name in _SET_ASIDE}


def _restore(spots: Spots) -> dict[str, Any]:
    return {name: spots.parts[name] for name in _SET_ASIDE}


def _count_only(part: str, spots: Spots) -> dict[str, Any]:
    return {"counted": np.minimum(spots.parts["counted"], spots.parts[part])}


def _cells(side_m: float, spots: Spots) -> pd.DataFrame:
    inside = spots.take(spots.hotspot >= 0)
    cells = pd.DataFrame({"cell": cell_ids(inside.points, side_m), "cluster": inside.hotspot})
    return cells.drop_duplicates()


def _ground(clustered: Demand, side_m: float) -> _Ground:
    """The cells of all the clusters. One that two share goes to the busier."""
    by_cell = pd.concat(clustered.each(partial(_cells, side_m), _STEP)).groupby("cell").min()
    return _Ground(side_m, by_cell.index.to_numpy(), by_cell["cluster"].to_numpy())


def _sums_on_ground(ground: _Ground, clusters: int, spots: Spots) -> Ints:
    """By cluster: the trips that count, those in the part, those in a hotspot, and in all the
    trips and their records."""
    cluster_or_none = ground.at(spots.points) + 1
    counted = spots.parts["counted"]
    in_hotspot = counted * (spots.parts["hotspot"] >= 0)
    columns = counted, spots.counted, in_hotspot, spots.trips, spots.records
    return np.array([tally(cluster_or_none, column, clusters + 1)[1:] for column in columns])


def _are_part_time(clustered: Demand, ground: _Ground, clusters: int, share: float) -> Flags:
    """Which clusters of a part, which has this share of the city's trips, are new hotspots."""
    by_part = clustered.each(partial(_sums_on_ground, ground, clusters), _STEP)
    counted, in_part, in_hotspot, trips, records = np.sum(list(by_part), axis=0)
    records_a_trip = records / np.maximum(trips, 1)
    # Each cell was picked for having a record in the part, so that one is no evidence.
    inside = in_part * records_a_trip - np.bincount(ground.cluster, minlength=clusters)
    outside = (counted - in_part) * records_a_trip
    chance = betainc(np.maximum(inside, 1e-9), outside + 1, share)
    has_odds = inside * (1 - share) >= _LEAST_ODDS * outside * share
    return np.asarray((in_hotspot <= _MOST_OVERLAP * counted) & has_odds & (chance < _CHANCE))


def _add(ground: _Ground, numbers: Ints, spots: Spots) -> dict[str, Any]:
    """Give the outliers on each cluster's ground its number. The number -1 leaves them so."""
    hotspot, added = spots.parts["hotspot"], np.append(numbers, -1)[ground.at(spots.points)]
    return {part_column("hotspot"): np.where(hotspot < 0, added, hotspot).astype(hotspot.dtype)}
