"""Find the sides of streets that face another carriageway, with only a median between them.

A map draws a divided road as two one-way lines, and seldom says that they belong together. So:

1. One-way segments are paired if they are near each other and nearly parallel.
2. From each point on a segment, a line is drawn square across the street.
3. If that line meets the paired segment within the limit for such a pair, that side of the point is
   a median.
"""

import numpy as np
import shapely

from geodbscan._core.arrays import Flags, Floats, Ints
from geodbscan.walking.kerb_rules import LEFT, RIGHT
from geodbscan.walking.network import Network
from geodbscan.walking.osm.osm_ways import MAIN_CARRIAGEWAY

#: How far apart the middle lines of two carriageways may be if they have one name and run opposite
#: ways. A boulevard may have gardens between them.
_BOULEVARD_M = 60.0
#: The same if they have one name or none, or are both main roads.
_ROAD_M = 30.0
#: The same for any other two. Any farther apart, they could have a row of houses between them.
_SIDE_STREETS_M = 12.0
#: Lines that are closer than this are one carriageway.
_LEAST_APART_M = 2.0
#: Carriageways run side by side if they are within 30 degrees of parallel.
_LEAST_COSINE = np.cos(np.radians(30))


def faces_median(network: Network, segment: Ints, xy: Floats) -> Flags:
    """Tell which sides of some points on the streets face a median.

    Parameters
    ----------
    network
        The streets.
    segment, xy
        Each point's segment, and its position in metres on the network's plane.

    Returns
    -------
    Flags
        By point and by `LEFT` or `RIGHT`, as seen from the segment's first end.
    """
    legs = np.diff(network.xy[network.ends], axis=1)[:, 0]
    directions = legs / np.hypot(*legs.T)[:, None]
    this, other, limit_m = _side_by_side(network, directions)
    # Make a row for each pair of segments and each point on the first of the two.
    order = np.argsort(segment, kind="stable")
    first, stop = (np.searchsorted(segment[order], this, side) for side in ("left", "right"))
    counts = stop - first
    pair = np.repeat(np.arange(len(this)), counts)
    point = order[np.arange(len(pair)) + (stop - np.cumsum(counts))[pair]]
    ahead_m, right_m = _seen_from(xy[point], directions[this[pair]], network, other[pair])
    # Where a line drawn square across the street from each point meets the other carriageway.
    share = ahead_m[:, 0] / (ahead_m[:, 0] - ahead_m[:, 1])
    across_m = right_m[:, 0] + share * (right_m[:, 1] - right_m[:, 0])
    is_met = (share >= 0) & (share <= 1) & (np.abs(across_m) <= limit_m[pair])
    is_met &= np.abs(across_m) >= _LEAST_APART_M
    is_median = np.zeros((len(xy), 2), bool)
    is_median[point[is_met], np.where(across_m[is_met] > 0, RIGHT, LEFT)] = True
    return is_median


def _side_by_side(network: Network, directions: Floats) -> tuple[Ints, Ints, Floats]:
    """Pairs of segments that may be carriageways of one road, and how far apart they may be."""
    segments = np.flatnonzero(network.carriageway)
    ends = network.xy[network.ends[segments]]
    reach = shapely.box(*(ends.min(axis=1) - _BOULEVARD_M).T, *(ends.max(axis=1) + _BOULEVARD_M).T)
    this, other = segments[shapely.STRtree(shapely.linestrings(ends)).query(reach)]
    east, north = directions.T * network.one_way
    cosine = east[this] * east[other] + north[this] * north[other]
    is_parallel = (np.abs(cosine) >= _LEAST_COSINE) & network.can_stop[this]
    this, other = this[is_parallel], other[is_parallel]
    is_opposite = cosine[is_parallel] < 0
    same_name = network.names[this] == network.names[other]
    is_main = network.carriageway == MAIN_CARRIAGEWAY
    are_main = is_main[this] & is_main[other]
    limit_m = np.select(
        [same_name & is_opposite & (network.names[this] != ""), same_name | are_main],
        [_BOULEVARD_M, _ROAD_M],
        _SIDE_STREETS_M,
    )
    _, right_m = _seen_from(network.xy[network.ends[this, 0]], directions[this], network, other)
    is_near = (right_m.min(axis=1) <= limit_m) & (right_m.max(axis=1) >= -limit_m)
    is_near &= np.abs(right_m).max(axis=1) >= _LEAST_APART_M
    return this[is_near], other[is_near], limit_m[is_near]


def _seen_from(xy: Floats, facing: Floats, network: Network, other: Ints) -> tuple[Floats, Floats]:
    """How far ahead and to the right the ends of the `other` segments lie, from points `xy`."""
    east, north = facing.T[..., None]
    offset = network.xy[network.ends[other]] - xy[:, None]
    ahead_m = offset[..., 0] * east + offset[..., 1] * north
    right_m = offset[..., 0] * north - offset[..., 1] * east
    return ahead_m, right_m
