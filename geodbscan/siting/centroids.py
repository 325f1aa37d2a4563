"""One station for each hotspot."""

from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from geodbscan._core.arrays import Flags, Ints
from geodbscan._core.sphere import Points, chord_within, join_points
from geodbscan.demand.model import Demand
from geodbscan.evaluation.scoring import score
from geodbscan.siting.candidates import hotspot_pickups
from geodbscan.siting.rules import Centroids, Ground
from geodbscan.walking.model import is_served


class Placed(NamedTuple):
    points: Points
    hotspot: Ints
    #: How many hotspots got no station, by the reason in words.
    left_out: dict[str, int]


def place_centroids(demand: Demand, centres: Points, ground: Ground, rule: Centroids) -> Placed:
    walking = ground.walking
    placed, allowed = ground.place(centres, ground.centroid_snap_m)
    placed = Points(placed.lat.copy(), placed.lon.copy())
    # A centroid where no station may stand gives way to the nearest pickup where one may.
    allowed &= not rule.at_pickup
    moved, pickups = hotspot_pickups(
        demand, ground, np.flatnonzero(~allowed), centres.take(~allowed)
    )
    placed.lat[moved], placed.lon[moved], allowed[moved] = *pickups, True
    hotspot: Ints = np.arange(centres.size)
    left_out = {}

    def keep(kept: Flags, reason: str) -> Ints:
        left_out[reason] = int((~kept).sum())
        return hotspot[kept]

    hotspot = keep(allowed, "off the streets or excluded")
    to_stand_m = walking.finder(ground.existing.points)(placed.take(hotspot)).walk_m
    hotspot = keep(~is_served(to_stand_m, walking.walk_m), "within a walk of an existing stand")
    hotspot = keep(
        _spaced(placed.take(hotspot), ground), "closer than --spacing to another station"
    )
    strong = _strong(demand, ground, placed.take(hotspot), rule.min_served)
    hotspot = keep(strong, "under --min-served")
    return Placed(placed.take(hotspot), hotspot, {why: n for why, n in left_out.items() if n})


def _spaced(sites: Points, ground: Ground) -> Flags:
    """Larger hotspots keep their stations first."""
    kept = ground.clear_of_existing(sites, ground.spacing_m)
    first, others = ground.conflicts(sites)
    for site in np.flatnonzero(np.diff(first)):
        if kept[site]:
            kept[others[first[site] : first[site + 1]]] = False
    return kept


def _strong(demand: Demand, ground: Ground, sites: Points, min_served: int) -> Flags:
    """Drop stations, weakest first, until each serves enough.

    Closing a station changes only those within two walks of it. So each pass closes every weak
    station with no weaker one that near, and ends as closing them one by one would.
    """
    kept = np.ones(sites.size, bool)
    while min_served and len(left := np.flatnonzero(kept)):
        stations = join_points(sites.take(left), ground.existing.points)
        served = score(demand, ground.walking, stations).by_station[: len(left)]
        order = np.lexsort((-left, served))
        weak = left[order[served[order] < min_served]]
        if not len(weak):
            break
        near = chord_within(2.01 * ground.walking.walk_m)
        pairs = KDTree(sites.take(weak).vectors()).query_pairs(near, output_type="ndarray")
        kept[np.delete(weak, pairs.max(axis=1))] = False
    return kept
