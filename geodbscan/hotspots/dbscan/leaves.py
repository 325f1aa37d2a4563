"""Test a position against all the points of a leaf at once.

A leaf is loaded as single-precision offsets from its centre, which fit twice as many to an
instruction as doubles. Their rounding is bounded, so only a point in the thin band about a limit
needs a second look in double precision.

A set of a leaf's points is one integer, whose bit k stands for the leaf's point k. The kernels go
through such a set by taking `first_lane(bits)` and then clearing it with `bits &= bits - 1`.
"""

from typing import NamedTuple

from geodbscan._core.compiled import as_int64, inlined
from geodbscan._core.lanes import Lanes, first_lane, first_lanes, load, single
from geodbscan.hotspots.dbscan.tree import PAD, BallTree, Vector, squared

#: Single precision moves a chord by at most 4 * 2**-24 of its length plus the leaf's radius. The
#: band is four times that: 0.05 mm for a limit of 30 m and a radius of 20 m.
_BAND = 2.0**-20


class Leaf(NamedTuple):
    """The points of a leaf, one to a lane. It exists only inside kernels.

    Attributes
    ----------
    first
        The index in the tree of the point in lane 0.
    lanes
        The bits of the lanes that hold a point.
    dx, dy, dz
        Each point's offset from the centre of the leaf's ball.
    x, y, z, radius
        That ball.
    """

    first: int
    lanes: int
    dx: Lanes
    dy: Lanes
    dz: Lanes
    x: float
    y: float
    z: float
    radius: float


@inlined
def load_leaf(tree: BallTree, node: int) -> Leaf:
    """The points of the leaf `node`."""
    ball = tree.ball
    first = as_int64(tree.start[node])
    lanes = first_lanes(tree.stop[node] - first)
    x, y, z = ball[node, 0], ball[node, 1], ball[node, 2]
    dx = single(load(tree.x, first, lanes) - x)
    dy = single(load(tree.y, first, lanes) - y)
    dz = single(load(tree.z, first, lanes) - z)
    return Leaf(first, lanes, dx, dy, dz, x, y, z, ball[node, 3])


@inlined
def roughly_within(
    leaf: Leaf, x: float, y: float, z: float, inner: float, outer: float
) -> tuple[int, int]:
    """Test a leaf's points against a position in single precision, allowing for its rounding.

    Parameters
    ----------
    x, y, z
        The position.
    inner, outer
        Two chords. `inner` is not the larger, and may be negative.

    Returns
    -------
    surely, maybe : int
        The bits of the points that are surely within `inner`, and of those that may be within
        `outer`. Lanes that hold no point may be in either.
    """
    dx, dy, dz = leaf.dx - (x - leaf.x), leaf.dy - (y - leaf.y), leaf.dz - (z - leaf.z)
    apart = dx * dx + dy * dy + dz * dz
    band = (outer + leaf.radius) * _BAND + PAD
    inner, outer = inner - band, outer + band
    # `abs` keeps the sign, so that no point is within a negative chord.
    return apart <= inner * abs(inner), apart <= outer * outer


@inlined
def within(tree: BallTree, leaf: Leaf, among: int, of: Vector, reach: float) -> int:
    """Exactly which of a leaf's points are near a position.

    Parameters
    ----------
    among
        The bits of the leaf's points to test.
    of, reach
        The position, and the longest chord that counts as near.

    Returns
    -------
    int
        The bits of those in `among` that are near.
    """
    x, y, z = of
    near, maybe = roughly_within(leaf, x, y, z, reach, reach)
    unsure = (near ^ maybe) & among
    while unsure:
        lane = first_lane(unsure)
        unsure &= unsure - 1
        j = leaf.first + lane
        near |= (squared(tree.x[j] - x, tree.y[j] - y, tree.z[j] - z) <= reach * reach) << lane
    return near & among
