"""One station for each hotspot."""

from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from geodbscan._core.arrays import Flags, Ints
from geodbscan._core.sphere import Points, chord_within, join_points
from geodbscan.demand.model import Demand
from geodbscan.evaluation.scoring import score
from geodbscan.hotspots.outlines import Hotspots
from geodbscan.siting.candidates import hotspot_pickups
from geodbscan.siting.constraints.rules import Rules
from geodbscan.siting.problem import Centroids
from geodbscan.siting.screening import WEAK, screen


class Placed(NamedTuple):
    points: Points
    hotspot: Ints
    #: How many hotspots got no station, by the reason in words.
    left_out: dict[str, int]


def place_centroids(demand: Demand, hotspots: Hotspots, rules: Rules, wanted: Centroids) -> Placed:
    """A station for each of these hotspots that the rules allow one, in their own order."""
    centres, turns = hotspots.centres, hotspots.turns
    placed, allowed = rules.place(centres, rules.centroid_snap_m)
    placed = Points(placed.lat.copy(), placed.lon.copy())
    # A centroid where no station may stand gives way to the nearest pickup where one may.
    allowed &= not wanted.at_pickup
    moved, pickups = hotspot_pickups(
        demand, rules, np.flatnonzero(~allowed), centres.take(~allowed)
    )
    placed.lat[moved], placed.lon[moved], allowed[moved] = *pickups, True
    kept, left_out = screen(
        centres.take(turns), placed.take(turns), allowed[turns], rules, wanted.earning
    )
    kept = np.sort(turns[kept])
    strong = _strong(demand, rules, placed.take(kept), wanted.min_served)
    left_out |= {} if strong.all() else {WEAK: int((~strong).sum())}
    return Placed(placed.take(kept[strong]), kept[strong], left_out)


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
