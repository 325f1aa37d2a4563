"""Choose the side of the street for each new station."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from geodbscan._core.arrays import Floats, Ints, tally
from geodbscan._core.sphere import Plane
from geodbscan.demand.model import Demand
from geodbscan.demand.spots import Spots
from geodbscan.demand.spreading import SpreadDemand
from geodbscan.errors import InputError
from geodbscan.inputs.geography.towns import keeps_left
from geodbscan.stations.table import Stations
from geodbscan.walking.kerb_rules import LEFT, RIGHT, in_words
from geodbscan.walking.kerbs import LEAST_KERB_M, Kerbs, outward

#: Pickups say something about a kerb this far along it and from its middle line, but not on that.
_ALONG_M, _ACROSS_M, _MIDDLE_M = 30.0, 20.0, 2.0
#: Between tall buildings GPS is off by a street's width, so only a large and sure majority counts.
_MAJORITY_SHARE, _MAJORITY_ERRORS = 0.7, 3
_COMPASS = ("north", "east", "south", "west")
# Why a side was chosen. Each is a value of `side_from`.
ROOM, CLEAR, PICKUPS, TRAFFIC, UNSURE = "room", "clear", "pickups", "traffic", "unsure"


def choose_sides(
    demand: Demand,
    kerbs: Kerbs,
    stations: Stations,
    kerb_m: Floats | float,
    traffic: str | None,
) -> pd.DataFrame:
    """For new stations on a free kerb: its `step`, `hand`, `free_m`, `side` and `side_from`.

    `kerb_m` is what each station's bays take, and a side with less is not chosen. `traffic` keeps
    "left" or "right", or if that is None, as in the towns around. Raises InputError if those
    disagree and a station's kerb depends on it.

    The index is the stations' rows. `hand` is `LEFT` or `RIGHT`, and `side` a point of the compass.
    `this_side` and `other_side` say in words what lanes, bans or median each has.
    """
    step = kerbs.under(stations.points)
    rows = np.flatnonzero((step >= 0) & ~stations.existing)
    needed_m = np.maximum(np.broadcast_to(kerb_m, stations.size)[rows], LEAST_KERB_M)
    step, points = step[rows], stations.points.take(rows)
    pickups = np.zeros((len(rows), 2))
    if len(rows) and not isinstance(demand, SpreadDemand):  # Made-up positions show no side.
        count = partial(_by_side, kerbs.network.plane, kerbs.xy[step], kerbs.along[step])
        pickups = np.sum(list(demand.each(count, "Choosing sides")), axis=0)
    if_left, if_right = (
        _sides(kerbs, step, needed_m, pickups, keeps_to).set_axis(rows)
        for keeps_to in (LEFT, RIGHT)
    )
    if traffic:
        return if_left if traffic == "left" else if_right
    is_left, is_sure = keeps_left(points)
    matters = (if_left[["hand", "this_side"]] != if_right[["hand", "this_side"]]).any(axis=1)
    if len(unsure := np.flatnonzero(matters & ~is_sure)):
        raise InputError(
            f"The kerb of the station at {points.lat[unsure[0]]:.4f}, {points.lon[unsure[0]]:.4f} "
            "depends on the side that traffic keeps to, and the towns around it lie in countries "
            "that differ in this. Say left or right with --traffic."
        )
    return pd.concat([if_left[is_left], if_right[~is_left]]).sort_index()


def _sides(kerbs: Kerbs, step: Ints, needed_m: Floats, pickups: Any, keeps_to: int) -> pd.DataFrame:
    """The table of `choose_sides`, if traffic keeps to the side `keeps_to`."""
    (left, right), free_m, one_way = pickups.T, kerbs.free_m(step), kerbs.one_way[step]
    rules = kerbs.rules_along(step, needed_m)[:, keeps_to]
    has_majority = np.maximum(left, right) >= _MAJORITY_SHARE * (left + right)
    has_majority &= np.abs(left - right) > _MAJORITY_ERRORS * np.sqrt(left + right)
    busier = np.where(right >= left, RIGHT, LEFT)
    # Each reason has the stations that it settles, and their side. The first that applies decides.
    reasons = {
        ROOM: (
            (free_m.min(axis=1) < needed_m) & (free_m[:, LEFT] != free_m[:, RIGHT]),
            free_m.argmax(axis=1),
        ),
        CLEAR: ((rules == 0).sum(axis=1) == 1, rules.argmin(axis=1)),
        PICKUPS: (has_majority, busier),
        # Riders get in at the kerb that traffic keeps to.
        TRAFFIC: (one_way != 0, np.where(one_way > 0, keeps_to, 1 - keeps_to)),
    }
    cases, hands = zip(*reasons.values(), strict=True)
    row, hand = np.arange(len(step)), np.select(cases, hands, busier)
    east, north = outward(kerbs.along[step], hand).T
    columns = {
        "step": step,
        "hand": hand,
        "free_m": free_m[row, hand],
        "side": np.array(_COMPASS)[np.rint(np.arctan2(east, north) / (np.pi / 2)).astype(int) % 4],
        "side_from": np.select(cases, list(reasons), UNSURE),
        "this_side": pd.array([in_words(own) for own in rules[row, hand]], "str"),
        "other_side": pd.array([in_words(own) for own in rules[row, 1 - hand]], "str"),
    }
    return pd.DataFrame(columns)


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
