"""Choose the side of the street for each new station."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from geodbscan._core.arrays import Floats, Ints, tally
from geodbscan._core.sphere import Plane, Points
from geodbscan.demand.model import Demand
from geodbscan.demand.spots import Spots
from geodbscan.demand.spreading import SpreadDemand
from geodbscan.walking.kerbs import LEAST_KERB_M, LEFT, RIGHT, STEP_M, Kerbs, outward

#: Pickups say something about a kerb this far along it and from its middle line, but not on that.
_ALONG_M, _ACROSS_M, _MIDDLE_M = 30.0, 20.0, 2.0
#: Between tall buildings GPS is off by a street's width, so only a large and sure majority counts.
_CLEAR_SHARE, _CLEAR_ERRORS = 0.7, 3
_COMPASS = ("north", "east", "south", "west")
# Why a side was chosen. Each is a value of `side_from`.
PICKUPS, TRAFFIC, ROOM, UNSURE = "pickups", "traffic", "room", "unsure"


def choose_sides(
    demand: Demand, kerbs: Kerbs, stations: Points, kerb_m: Floats | float, keeps_left: bool
) -> pd.DataFrame:
    """For stations on a free kerb: its `step`, `hand`, `free_m`, `side` and `side_from`.

    `kerb_m` is what each station's bays take, and a side with less is not chosen.
    The index is the stations' rows. `hand` is `LEFT` or `RIGHT`, and `side` a point of the compass.
    """
    rows = np.flatnonzero((step := kerbs.under(stations)) >= 0)
    step, network = step[rows], kerbs.network
    along, free_m = kerbs.along[step], kerbs.free_m(step)
    left, right = np.zeros((2, len(rows)))
    if not isinstance(demand, SpreadDemand):  # Made-up positions say nothing about a side.
        count = partial(_by_side, network.plane, kerbs.xy[step], along)
        left, right = np.sum(list(demand.each(count, "Choosing sides")), axis=0).T
    is_clear = np.maximum(left, right) >= _CLEAR_SHARE * (left + right)
    is_clear &= np.abs(left - right) > _CLEAR_ERRORS * np.sqrt(left + right)
    segment = network.snap(stations.take(rows), 2 * STEP_M, stopping=True).segment
    drawn = np.diff(network.xy[network.ends[segment]], axis=1)[:, 0]
    traffic = network.one_way[segment] * np.sign((drawn * along).sum(axis=1))
    # Riders get in at the kerb that traffic keeps to.
    by_traffic = np.where((traffic > 0) != keeps_left, RIGHT, LEFT)
    needed_m = np.maximum(np.broadcast_to(kerb_m, stations.size)[rows], LEAST_KERB_M)
    cases = [free_m.min(axis=1) < needed_m, is_clear, traffic != 0]
    busier = np.where(right >= left, RIGHT, LEFT)
    hand = np.select(cases, [free_m.argmax(axis=1), busier, by_traffic], busier)
    east, north = outward(along, hand).T
    columns = {
        "step": step,
        "hand": hand,
        "free_m": free_m[np.arange(len(rows)), hand],
        "side": np.array(_COMPASS)[np.rint(np.arctan2(east, north) / (np.pi / 2)).astype(int) % 4],
        "side_from": np.select(cases, [ROOM, PICKUPS, TRAFFIC], UNSURE),
    }
    return pd.DataFrame(columns, rows)


def _by_side(plane: Plane, xy: Floats, along: Floats, spots: Spots) -> Any:
    """By station, the positions of pickups on its left and on its right. Repeats count once."""
    points = plane.to_xy(spots.points.take(spots.trips > 0))
    reach_m = float(np.hypot(_ALONG_M, _ACROSS_M))
    pairs = KDTree(xy).sparse_distance_matrix(
        KDTree(points, balanced_tree=False), reach_m, output_type="ndarray"
    )
    station, off = pairs["i"], points[pairs["j"]] - xy[pairs["i"]]
    across_m = (off * outward(along[station], RIGHT)).sum(axis=1)
    counts = (np.abs((off * along[station]).sum(axis=1)) <= _ALONG_M) & (
        np.abs(across_m) <= _ACROSS_M
    )
    slot: Ints = 2 * station + (across_m > 0)
    return tally(slot, counts & (np.abs(across_m) >= _MIDDLE_M), 2 * len(xy)).reshape(-1, 2)
