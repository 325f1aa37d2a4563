"""A ball tree over unit vectors, where a chord stands exactly for a haversine distance.

Nodes are stored in pre-order. A node's first child is `node + 1` and its subtree ends just before
`after[node]`, so a search needs no stack: it steps into a node or jumps past it. Its second child
is `after[node + 1]`, and a leaf is a node with `after[node] == node + 1`.

To build it:

1. Sort the points along a Z-order curve, so that each node can be one run of them.
2. Split each run where the highest bit in which its keys differ turns on, which halves its box on
   the ground, until no run has over `LEAF_SIZE` points.
3. Fit a ball around each node and sum its weight, from the leaves up.

Threads share the work by *branches*, which are subtrees of about one size. The few nodes above
them are the *trunk*.
"""

import math
from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np

from geodbscan._core.arrays import Floats, Ints
from geodbscan._core.compiled import as_int64, inlined, kernel
from geodbscan._core.lanes import LANES, Lanes, add_up, first_lanes, greatest, least, load, where
from geodbscan._core.ordering import ZOrder, z_order
from geodbscan._core.sphere import Points
from geodbscan._core.unit_vectors import degrees_to_vectors
from geodbscan._core.workers import Workers

#: The most points in a leaf: as many as are tested at once.
LEAF_SIZE = LANES
#: More than any tree needs: each split uses up one of the key's 62 bits, or halves a run of under
#: 2**31 equal keys.
MAX_DEPTH = 128
#: Added to a ball's radius in every test, so that rounding never overrules a point's lanes test.
PAD = 2e-15
#: The tree is cut into about this many branches or more, so that the threads finish together.
_BRANCHES = 32
#: Limits on the most points in a branch. Smaller ones would not repay a task on a thread, and
#: larger ones would not stay in the processor's cache.
_SMALL_BRANCH_POINTS = 1 << 15
_LARGE_BRANCH_POINTS = 1 << 18
#: A subtree of up to this many nodes has its ball fitted to all its leaves. Larger ones are too few
#: to repay that.
_FITTED_NODES = 1 << 10

Vector: TypeAlias = tuple[float, float, float]


class BallTree(NamedTuple):
    """Points as unit vectors, sorted so that each node is a run of them, with a ball around it.

    Attributes
    ----------
    x, y, z, weight
        Each point's unit vector and whole-number weight, in the tree's order.
    row
        Where each point was in the input.
    start, stop
        Each node's points are `start[node]:stop[node]`. The root is node 0.
    after
        The first node past each node's subtree.
    ball
        Of shape (nodes, 4): the centre's x, y and z, and the radius as a chord. The radius is
        exactly 0 where all of a node's points are the same.
    total
        The weight of each node's points.
    branches
        The top node of each branch.
    trunk
        The nodes above the branches, with children before their parents.
    has_weightless
        Whether any weight is 0.
    """

    x: Floats
    y: Floats
    z: Floats
    weight: Ints
    row: Ints
    start: Ints
    stop: Ints
    after: Ints
    ball: Floats
    total: Ints
    branches: Ints
    trunk: Ints
    has_weightless: bool


def build_tree(
    points: Points,
    weights: Ints | None,
    workers: Workers,
    sort: Callable[[Points, Workers, Floats], ZOrder] = z_order,
) -> BallTree:
    """Build the ball tree of some points.

    Parameters
    ----------
    points
        At least one. They may repeat.
    weights
        Whole numbers, none negative. With None each point weighs 1.
    sort
        Gives the points their order and their keys, which decide the nodes.

    Returns
    -------
    BallTree
        It takes about 40 bytes a point.
    """
    # One block is soon large enough for numpy to ask for huge pages, which spares most page faults.
    columns = np.empty((4, points.size))
    (lat, lon), keys, row = sort(points, workers, columns[:3])
    start, stop, after = _lay_out_nodes(keys)
    branches, trunk = _cut_branches(start, stop, after)
    # The sorted degrees and the keys are not needed again, so the tree takes over their memory.
    tree = BallTree(
        x=lat,
        y=lon,
        z=columns[3],
        weight=keys,
        row=row,
        start=start,
        stop=stop,
        after=after,
        ball=np.empty((len(start), 4)),
        total=np.empty(len(start), np.int64),
        branches=branches,
        trunk=trunk,
        has_weightless=weights is not None and not weights.all(),
    )

    def finish(branch: int) -> None:
        """Fill in one branch's weights, unit vectors and balls."""
        span = slice(start[branch], stop[branch])
        tree.weight[span] = 1 if weights is None else weights[row[span]]
        degrees_to_vectors(tree.x[span], tree.y[span], tree.z[span])
        _fit_balls(tree, branch_nodes(tree, branch))

    workers.map(finish, branches.tolist())
    _fit_balls(tree, trunk)
    return tree


def branch_nodes(tree: BallTree, branch: int) -> Ints:
    """The nodes of the subtree under the node `branch`, with children before their parents."""
    return np.arange(int(tree.after[branch]) - 1, branch - 1, -1, dtype=np.int64)


def _lay_out_nodes(keys: Ints) -> tuple[Ints, Ints, Ints]:
    """The tree's `start`, `stop` and `after`, from its points' sorted keys."""
    room = 64 + 6 * len(keys) // LEAF_SIZE  # Nearly always enough.
    while True:
        start, stop, after = np.empty((3, room), np.uint32)
        nodes = _split(keys, start, stop, after, np.empty((MAX_DEPTH, 2), np.int64))
        if nodes >= 0:
            return start[:nodes], stop[:nodes], after[:nodes]
        room *= 2


def _cut_branches(start: Ints, stop: Ints, after: Ints) -> tuple[Ints, Ints]:
    """The tree's `branches` and `trunk`."""
    most_points = min(max(_SMALL_BRANCH_POINTS, stop[0] // _BRANCHES), _LARGE_BRANCH_POINTS)
    branches, trunk = [], []
    node = 0
    while node < after[0]:
        if stop[node] - start[node] <= most_points:
            branches.append(node)
            node = int(after[node])
        else:
            trunk.append(node)
            node += 1
    return np.array(branches, np.int64), np.array(trunk[::-1], np.int64)


@inlined
def squared(dx: float, dy: float, dz: float) -> float:
    """The squared length of a vector."""
    return dx * dx + dy * dy + dz * dz


@inlined
def position(tree: BallTree, point: int) -> Vector:
    """The unit vector of one of the tree's points."""
    i = np.uint32(point)
    return tree.x[i], tree.y[i], tree.z[i]


@inlined
def to_centre_squared(ball: Floats, node: int, x: float, y: float, z: float) -> float:
    """The squared chord from a point to the centre of a node's ball."""
    return squared(ball[node, 0] - x, ball[node, 1] - y, ball[node, 2] - z)


@kernel
def _split(keys: Ints, start: Ints, stop: Ints, after: Ints, pending: Ints) -> int:
    """Lay out the nodes and return their number, or -1 if the arrays are too short.

    `pending` is working space, for the runs of points that are still to split.
    """
    pending[0, 0], pending[0, 1] = 0, len(keys)
    depth = 1
    nodes = 0
    while depth:
        depth -= 1
        first, last = pending[depth, 0], pending[depth, 1]
        if nodes == len(start):
            return -1
        start[nodes], stop[nodes] = first, last
        nodes += 1
        if last - first <= LEAF_SIZE:
            continue
        low, high = first, last - 1
        if keys[low] == keys[high]:
            high = (first + last) // 2
        else:  # Bisect for the place where the highest differing bit turns on.
            while high - low > 1:
                middle = (low + high) // 2
                is_low = (keys[middle] ^ keys[first]) < (keys[middle] ^ keys[last - 1])
                # One end moves to the middle. Multiplying spares a branch that cannot be predicted.
                low, high = low + (middle - low) * is_low, middle + (high - middle) * is_low
        pending[depth, 0], pending[depth, 1] = high, last
        pending[depth + 1, 0], pending[depth + 1, 1] = first, high
        depth += 2
    for node in range(nodes - 1, -1, -1):
        is_leaf = stop[node] - start[node] <= LEAF_SIZE
        after[node] = node + 1 if is_leaf else after[after[node + 1]]
    return nodes


@kernel
def _fit_balls(tree: BallTree, nodes: Ints) -> None:
    """Fill in the `ball` and `total` of these nodes, which have children before their parents."""
    ball, after = tree.ball, tree.after
    for node in nodes:
        if after[node] == node + 1:
            _fit_leaf(tree, node)
            continue
        # A parent's centre is that of the least ball around its two children's balls.
        a, b = node + 1, as_int64(after[node + 1])
        apart = math.sqrt(to_centre_squared(ball, a, ball[b, 0], ball[b, 1], ball[b, 2]))
        towards_b = 0.5 + (ball[b, 3] - ball[a, 3]) / (2 * apart) if apart else 0.0
        towards_b = min(max(towards_b, 0.0), 1.0)
        for axis in range(3):
            ball[node, axis] = ball[a, axis] + towards_b * (ball[b, axis] - ball[a, axis])
        x, y, z = ball[node, 0], ball[node, 1], ball[node, 2]
        # A ball around the two children's balls would grow looser with each level. So in a small
        # subtree it is fitted around the balls of all the leaves.
        by_leaves = after[node] - node <= _FITTED_NODES
        radius = 0.0
        below = a
        while below < after[node]:
            counts = (after[below] == below + 1) | (not by_leaves)
            farthest = math.sqrt(to_centre_squared(ball, below, x, y, z)) + ball[below, 3]
            radius = max(radius, farthest * counts)
            below = below + 1 if by_leaves else as_int64(after[below])
        ball[node, 3] = radius
        tree.total[node] = tree.total[a] + tree.total[b]


@inlined
def _fit_leaf(tree: BallTree, node: int) -> None:
    """Centre a leaf's ball on the box around its points, and make it reach the farthest."""
    first = as_int64(tree.start[node])
    lanes = first_lanes(tree.stop[node] - first)
    tree.ball[node, 0], dx = _about_middle(tree.x, first, lanes)
    tree.ball[node, 1], dy = _about_middle(tree.y, first, lanes)
    tree.ball[node, 2], dz = _about_middle(tree.z, first, lanes)
    tree.ball[node, 3] = math.sqrt(greatest(dx * dx + dy * dy + dz * dz))
    tree.total[node] = add_up(load(tree.weight, first, lanes))


@inlined
def _about_middle(axis: Floats, first: int, lanes: int) -> tuple[float, Lanes]:
    """The middle of a leaf's range along one axis, and each point's offset from it."""
    values = where(lanes, load(axis, first, lanes), axis[first])
    middle = (least(values) + greatest(values)) / 2
    return middle, values - middle
