"""Find the sides of streets that face another carriageway, with only a median between them.

A map draws a divided road as two one-way lines, and seldom says that they belong together.
"""

import numpy as np
import shapely

from geodbscan._core.arrays import Flags, Floats, Ints
from geodbscan.walking.kerb_rules import LEFT, RIGHT
from geodbscan.walking.network import Network
from geodbscan.walking.osm.osm_ways import MAIN_CARRIAGEWAY

#: How far apart the middle lines of one road's carriageways may be. Opposite ones of one name may
#: have a boulevard's gardens between them. Side streets of different names may have a row of houses
#: between them, unless there is no room for one.
_BOULEVARD_M, _ROAD_M, _SIDE_STREETS_M = 60.0, 30.0, 12.0
#: Lines that are closer than this are one carriageway.
_LEAST_APART_M = 2.0
#: Carriageways run side by side if they are within 30 degrees of parallel.
_LEAST_COSINE = np.cos(np.radians(30))


def faces_median(network: Network, segment: Ints, xy: Floats) -> Flags:
    """For points on these segments, whether a median lies to their left and to their right.

    The sides are as seen from a segment's first end.
    """
    legs = np.diff(network.xy[network.ends], axis=1)[:, 0]
    directions = legs / np.hypot(*legs.T)[:, None]
    own, other, limit_m = _side_by_side(network, directions)
    order = np.argsort(segment, kind="stable")
    first, stop = (np.searchsorted(segment[order], own, side) for side in ("left", "right"))
    counts = stop - first
    pair = np.repeat(np.arange(len(own)), counts)
    point = order[np.arange(len(pair)) + (stop - np.cumsum(counts))[pair]]
    ahead_m, right_m = _seen_from(xy[point], directions[own[pair]], network, other[pair])
    # Where a line drawn square across the street from each point meets the other carriageway.
    share = ahead_m[:, 0] / (ahead_m[:, 0] - ahead_m[:, 1])
    across_m = right_m[:, 0] + share * (right_m[:, 1] - right_m[:, 0])
    is_met = (share >= 0) & (share <= 1) & (np.abs(across_m) <= limit_m[pair])
    is_met &= np.abs(across_m) >= _LEAST_APART_M
    found = np.zeros((len(xy), 2), bool)
    found[point[is_met], np.where(across_m[is_met] > 0, RIGHT, LEFT)] = True
    return found


def _side_by_side(network: Network, directions: Floats) -> tuple[Ints, Ints, Floats]:
    """Pairs of segments that may be carriageways of one road, and how far apart they may be."""
    segments = np.flatnonzero(network.carriageway)
    ends = network.xy[network.ends[segments]]
    reach = shapely.box(*(ends.min(axis=1) - _BOULEVARD_M).T, *(ends.max(axis=1) + _BOULEVARD_M).T)
    own, other = segments[shapely.STRtree(shapely.linestrings(ends)).query(reach)]
    east, north = directions.T * network.one_way
    cosine = east[own] * east[other] + north[own] * north[other]
    is_parallel = (np.abs(cosine) >= _LEAST_COSINE) & network.can_stop[own]
    own, other, is_opposite = own[is_parallel], other[is_parallel], cosine[is_parallel] < 0
    same_name = network.names[own] == network.names[other]
    are_main = np.minimum(network.carriageway[own], network.carriageway[other]) == MAIN_CARRIAGEWAY
    limit_m = np.select(
        [same_name & is_opposite & (network.names[own] != ""), same_name | are_main],
        [_BOULEVARD_M, _ROAD_M],
        _SIDE_STREETS_M,
    )
    _, right_m = _seen_from(network.xy[network.ends[own, 0]], directions[own], network, other)
    is_near = (right_m.min(axis=1) <= limit_m) & (right_m.max(axis=1) >= -limit_m)
    is_near &= np.abs(right_m).max(axis=1) >= _LEAST_APART_M
    return own[is_near], other[is_near], limit_m[is_near]


def _seen_from(xy: Floats, facing: Floats, network: Network, other: Ints) -> tuple[Floats, Floats]:
    """How far ahead and to the right the ends of the `other` segments lie, from points `xy`."""
    east, north = facing.T[..., None]
    off = network.xy[network.ends[other]] - xy[:, None]
    return off[..., 0] * east + off[..., 1] * north, off[..., 0] * north - off[..., 1] * east
