"""One station for each hotspot."""

from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from geodbscan._core.arrays import Flags, Ints
from geodbscan._core.sphere import Points, chord_within, join_points
from geodbscan.demand.model import Demand
from geodbscan.demand.sampling import evenly_thinned
from geodbscan.demand.spots import Spots
from geodbscan.evaluation.scoring import score, score_spots
from geodbscan.hotspots.trials import Judge
from geodbscan.siting.candidates import hotspot_pickups
from geodbscan.siting.problem import Centroids
from geodbscan.siting.rules import Rules
from geodbscan.walking.model import is_served
from geodbscan.walking.straight import StraightLine

#: Settings are told apart by half a point of access, which this many positions can measure.
_JUDGED_POSITIONS = 10_000


class Placed(NamedTuple):
    points: Points
    hotspot: Ints
    #: How many hotspots got no station, by the reason in words.
    left_out: dict[str, int]


def place_centroids(demand: Demand, centres: Points, rules: Rules, wanted: Centroids) -> Placed:
    """A station for each of these hotspots' centres that the rules allow one."""
    walking = rules.walking
    placed, allowed = rules.place(centres, rules.centroid_snap_m)
    placed = Points(placed.lat.copy(), placed.lon.copy())
    # A centroid where no station may stand gives way to the nearest pickup where one may.
    allowed &= not wanted.at_pickup
    moved, pickups = hotspot_pickups(
        demand, rules, np.flatnonzero(~allowed), centres.take(~allowed)
    )
    placed.lat[moved], placed.lon[moved], allowed[moved] = *pickups, True
    hotspot: Ints = np.arange(centres.size)
    left_out = {}

    def keep(kept: Flags, reason: str) -> Ints:
        left_out[reason] = int((~kept).sum())
        return hotspot[kept]

    hotspot = keep(allowed, "off the streets or excluded")
    to_stand_m = walking.finder(rules.fixed)(placed.take(hotspot)).walk_m
    hotspot = keep(~is_served(to_stand_m, walking.walk_m), "within a walk of an existing stand")
    hotspot = keep(_spaced(placed.take(hotspot), rules), "closer than --spacing to another station")
    strong = _strong(demand, rules, placed.take(hotspot), wanted.min_served)
    hotspot = keep(strong, "under --min-served")
    return Placed(placed.take(hotspot), hotspot, {why: n for why, n in left_out.items() if n})


def centroid_judge(sample: Spots, rules: Rules) -> Judge:
    """Scores the stations that the rules would allow some hotspots, on a sample of the trips."""
    scored, _ = evenly_thinned(sample, _JUDGED_POSITIONS)
    walking = StraightLine(rules.walking.walk_m)

    def judge(centres: Points) -> tuple[float, float]:
        placed, allowed = rules.place(centres, rules.centroid_snap_m)
        nearest = walking.finder(placed.take(allowed))(scored.points)
        found = score_spots(scored, nearest, centres.size, walking.walk_m)
        return found.served_share, found.access

    return judge


def _spaced(sites: Points, rules: Rules) -> Flags:
    """Larger hotspots keep their stations first."""
    kept = rules.clear_of_fixed(sites)
    first, others = rules.conflicts(sites)
    for site in np.flatnonzero(np.diff(first)):
        if kept[site]:
            kept[others[first[site] : first[site + 1]]] = False
    return kept


def _strong(demand: Demand, rules: Rules, sites: Points, min_served: int) -> Flags:
    """Drop stations, weakest first, until each serves enough.

    Closing a station changes only those within two walks of it. So each pass closes every weak
    station with no weaker one that near, and ends as closing them one by one would.
    """
    kept = np.ones(sites.size, bool)
    while min_served and len(left := np.flatnonzero(kept)):
        stations = join_points(sites.take(left), rules.fixed)
        served = score(demand, rules.walking, stations).by_station[: len(left)]
        order = np.lexsort((-left, served))
        weak = left[order[served[order] < min_served]]
        if not len(weak):
            break
        near = chord_within(2.01 * rules.walking.walk_m)
        pairs = KDTree(sites.take(weak).vectors()).query_pairs(near, output_type="ndarray")
        kept[np.delete(weak, pairs.max(axis=1))] = False
    return kept
