"""Choose the side of the street for each new station.

The first of these reasons that applies decides, and is named in `side_from`.

1. `ROOM`: one side has too little free kerb for the station's bays, and the other has more.
2. `CLEAR`: only one side is free of lanes, bans and medians.
3. `PICKUPS`: a large and sure majority of the pickups nearby are on one side.
4. `TRAFFIC`: the street is one-way, so riders get in on the side that traffic keeps to.
5. `UNSURE`: nothing tells, and the side with more pickups is taken.
"""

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

#: A pickup counts for a side if it lies within these distances of the station, along the street and
#: across it.
_ALONG_M, _ACROSS_M = 30.0, 20.0
#: A pickup this near to the street's middle line counts for neither side.
_MIDDLE_M = 2.0
#: Between tall buildings GPS is off by a street's width. So a majority counts only if it has this
#: share of the pickups, and leads by this many standard errors.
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
    """Choose a kerb for each new station that stands on a free one.

    Parameters
    ----------
    demand, kerbs, stations
        The pickups, the streets' kerbs, and all the stations. Existing stands are passed over.
    kerb_m
        The length that each station's bays take, or one length for all.
    traffic
        The side that traffic keeps to, "left" or "right". With None, the towns around tell.

    Returns
    -------
    DataFrame
        Indexed by the station's row in its table, with these columns:

        - `step`: where it stands among the `kerbs`.
        - `hand`, `side`: the chosen side as `LEFT` or `RIGHT`, and as a point of the compass.
        - `free_m`: the length of free kerb there.
        - `side_from`: the reason for the choice.
        - `this_side`, `other_side`: the lanes, bans or median that each side has, in words.

    Raises
    ------
    InputError
        If a station's kerb depends on the side that traffic keeps to, and the towns disagree.
    """
    step = kerbs.under(stations.points)
    rows = np.flatnonzero((step >= 0) & ~stations.existing)
    needed_m = np.maximum(np.broadcast_to(kerb_m, stations.size)[rows], LEAST_KERB_M)
    step = step[rows]
    points = stations.points.take(rows)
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
    unsure = np.flatnonzero(matters & ~is_sure)
    if len(unsure):
        raise InputError(
            f"The kerb of the station at {points.lat[unsure[0]]:.4f}, {points.lon[unsure[0]]:.4f} "
            "depends on the side that traffic keeps to, and the towns around it lie in countries "
            "that differ in this. Say left or right with --traffic."
        )
    return pd.concat([if_left[is_left], if_right[~is_left]]).sort_index()


def _sides(kerbs: Kerbs, step: Ints, needed_m: Floats, pickups: Any, keeps_to: int) -> pd.DataFrame:
    """The table of `choose_sides`, if traffic keeps to the side `keeps_to`."""
    left, right = pickups.T
    free_m = kerbs.free_m(step)
    one_way = kerbs.one_way[step]
    rules = kerbs.rules_along(step, needed_m)[:, keeps_to]
    has_majority = np.maximum(left, right) >= _MAJORITY_SHARE * (left + right)
    has_majority &= np.abs(left - right) > _MAJORITY_ERRORS * np.sqrt(left + right)
    busier = np.where(right >= left, RIGHT, LEFT)
    lacks_room = (free_m.min(axis=1) < needed_m) & (free_m[:, LEFT] != free_m[:, RIGHT])
    # For each reason in turn: the stations that it applies to, and the side that it gives them.
    reasons = {
        ROOM: (lacks_room, free_m.argmax(axis=1)),
        CLEAR: ((rules == 0).sum(axis=1) == 1, rules.argmin(axis=1)),
        PICKUPS: (has_majority, busier),
        TRAFFIC: (one_way != 0, np.where(one_way > 0, keeps_to, 1 - keeps_to)),
    }
    cases, hands = zip(*reasons.values(), strict=True)
    hand = np.select(cases, hands, busier)
    east, north = outward(kerbs.along[step], hand).T
    quarter_turns = np.rint(np.arctan2(east, north) / (np.pi / 2)).astype(int)
    row = np.arange(len(step))
    columns = {
        "step": step,
        "hand": hand,
        "free_m": free_m[row, hand],
        "side": np.array(_COMPASS)[quarter_turns % 4],
        "side_from": np.select(cases, list(reasons), UNSURE),
        "this_side": pd.array([in_words(flags) for flags in rules[row, hand]], "str"),
        "other_side": pd.array([in_words(flags) for flags in rules[row, 1 - hand]], "str"),
    }
    return pd.DataFrame(columns)


def _by_side(plane: Plane, xy: Floats, along: Floats, spots: Spots) -> Any:
    """By station, the positions of pickups on its left and on its right. Repeats count once."""
    points = plane.to_xy(spots.points.take(spots.trips > 0))
    reach_m = float(np.hypot(_ALONG_M, _ACROSS_M))
    pairs = KDTree(xy).sparse_distance_matrix(
        KDTree(points, balanced_tree=False), reach_m, output_type="ndarray"
    )
    station = pairs["i"]
    offset = points[pairs["j"]] - xy[station]
    along_m = (offset * along[station]).sum(axis=1)
    right_m = (offset * outward(along[station], RIGHT)).sum(axis=1)
    is_beside = (np.abs(right_m) >= _MIDDLE_M) & (np.abs(right_m) <= _ACROSS_M)
    is_counted = is_beside & (np.abs(along_m) <= _ALONG_M)
    slot = 2 * station + np.where(right_m > 0, RIGHT, LEFT)
    return tally(slot, is_counted, 2 * len(xy)).reshape(-1, 2)
