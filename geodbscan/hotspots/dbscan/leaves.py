"""Test a position against all the points of a leaf at once.

A leaf is loaded as single-precision offsets from its centre, which fit twice as many to an
instruction as doubles. Their rounding is bounded, so only a point in the thin band about a limit
needs a second look in double precision. Sets of a leaf's points are bits, from its first point.
"""

from typing import NamedTuple

import numpy as np

from geodbscan._core.compiled import inlined, wide
from geodbscan._core.lanes import Lanes, first_lane, first_lanes, load, single
from geodbscan.hotspots.dbscan.tree import PAD, BallTree, squared

#: Single precision moves a chord by at most 4 * 2**-24 of its length plus the leaf's radius. The
#: band is four times that: 0.05 mm for a limit of 30 m and a radius of 20 m.
_BAND = 2.0**-20


class Leaf(NamedTuple):
    """The points of a leaf, one to a lane."""

    first: int  # its first point in the tree
    own: int  # the lanes that hold a point
    dx: Lanes
    dy: Lanes
    dz: Lanes
    x: float  # its ball
    y: float
    z: float
    radius: float


@inlined
def load_leaf(tree: BallTree, node: int) -> Leaf:
    """The points of the leaf `node`."""
    first, ball = wide(tree.start[node]), tree.ball
    own = first_lanes(tree.stop[node] - first)
    x, y, z = ball[node, 0], ball[node, 1], ball[node, 2]
    dx = single(load(tree.x, first, own) - x)
    dy = single(load(tree.y, first, own) - y)
    dz = single(load(tree.z, first, own) - z)
    return Leaf(first, own, dx, dy, dz, x, y, z, ball[node, 3])


@inlined
def roughly_within(
    leaf: Leaf, x: float, y: float, z: float, inner: float, outer: float
) -> tuple[int, int]:
    """The points surely within the chord `inner` of a position, and those maybe within `outer`.

    `inner` may be negative. Lanes that hold no point may be in either set.
    """
    dx, dy, dz = leaf.dx - (x - leaf.x), leaf.dy - (y - leaf.y), leaf.dz - (z - leaf.z)
    apart = dx * dx + dy * dy + dz * dz
    band = (outer + leaf.radius) * _BAND + PAD
    inner, outer = inner - band, outer + band
    return apart <= inner * abs(inner), apart <= outer * outer


@inlined
def within(tree: BallTree, leaf: Leaf, among: int, point: int, reach: float) -> int:
    """Exactly which of the leaf's points in `among` are within the chord `reach` of a point."""
    i = np.uint32(point)
    x, y, z = tree.x[i], tree.y[i], tree.z[i]
    near, maybe = roughly_within(leaf, x, y, z, reach, reach)
    unsure = (near ^ maybe) & among
    while unsure:
        lane = first_lane(unsure)
        unsure &= unsure - 1
        j = leaf.first + lane
        near |= (squared(tree.x[j] - x, tree.y[j] - y, tree.z[j] - z) <= reach * reach) << lane
    return near & among
