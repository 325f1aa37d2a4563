"""A ball tree over unit vectors, where a chord stands exactly for a haversine distance.

Nodes are stored in pre-order. A node's first child is `node + 1` and its subtree ends just before
`after[node]`, so a search needs no stack: it steps into a node or jumps past it.
"""

import math
from typing import NamedTuple

import numpy as np

from geodbscan._core.arrays import Floats, Ints
from geodbscan._core.compiled import inlined, lean_kernel, wide
from geodbscan._core.lanes import LANES, Lanes, add_up, first_lanes, greatest, least, load, where
from geodbscan._core.ordering import z_order
from geodbscan._core.sphere import Points
from geodbscan._core.unit_vectors import degrees_to_vectors
from geodbscan._core.workers import Workers

#: The most points in a leaf: as many as are tested at once.
LEAF_SIZE = LANES
#: More than any tree needs: each split uses up one of the key's 62 bits, or halves a run of under
#: 2**31 equal keys.
MAX_DEPTH = 128
#: Added to a ball's radius in every test, so that rounding never overrules a point's own test.
PAD = 2e-15
#: A subtree of up to this many points is too small to share among threads.
_BRANCH_POINTS = 1 << 15
#: A subtree of up to this many nodes has its ball fitted to all its leaves. Larger ones are too few
#: to repay that.
_FITTED_NODES = 1 << 10


class BallTree(NamedTuple):
    """Points as unit vectors, sorted so that each node is a run of them, with a ball around it."""

    # By point, in the tree's order:
    x: Floats
    y: Floats
    z: Floats
    weight: Ints
    row: Ints  # where the point was in the input
    # By node:
    start: Ints  # its points are start:stop
    stop: Ints
    after: Ints  # the first node past its subtree; node + 1 for a leaf
    ball: Floats  # x, y, z and radius; the radius is exactly 0 where all points are the same
    total: Ints  # the weight in the ball
    # Subtrees that threads work on apart, and the nodes above them, children first:
    branches: Ints
    trunk: Ints
    has_weightless: bool  # whether any weight is 0


def build_tree(points: Points, weights: Ints | None, workers: Workers) -> BallTree:
    """The tree over at least one point, each of weight 1 if `weights` is None.

    It takes about 40 bytes a point.
    """
    # One block is soon large enough for numpy to ask for huge pages, which spares most page faults.
    columns = np.empty((4, points.size))
    (lat, lon), keys, row = z_order(points, workers, columns[:3])
    count, nodes = len(keys), -1
    room = 64 + 6 * count // LEAF_SIZE
    while nodes < 0:
        start, stop, after = (np.empty(room, np.uint32) for _ in range(3))
        nodes = _split(keys, start, stop, after, np.empty((MAX_DEPTH, 2), np.int64))
        room *= 2
    branch_points = min(max(_BRANCH_POINTS, count // 32), 1 << 18)
    branches, trunk = _cut_branches(start, stop, after, branch_points)
    # The sorted degrees and the keys are used up here, so their memory is taken over.
    tree = BallTree(
        *(lat, lon, columns[3], keys, row, start[:nodes], stop[:nodes], after[:nodes]),
        *(np.empty((nodes, 4)), np.empty(nodes, np.int64), branches, trunk),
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
    """The nodes of a subtree, children first."""
    return np.arange(int(tree.after[branch]) - 1, branch - 1, -1, dtype=np.int64)


def _cut_branches(start: Ints, stop: Ints, after: Ints, most_points: int) -> tuple[Ints, Ints]:
    """The largest subtrees of up to `most_points`, and the nodes above them, children first."""
    branches, trunk, node = [], [], 0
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
def to_centre_squared(ball: Floats, node: int, x: float, y: float, z: float) -> float:
    """The squared chord from a point to the centre of a node's ball."""
    return squared(ball[node, 0] - x, ball[node, 1] - y, ball[node, 2] - z)


@lean_kernel
def _split(keys: Ints, start: Ints, stop: Ints, after: Ints, pending: Ints) -> int:
    """Lay out the nodes and return their number, or -1 if the arrays are too short.

    `pending` is working space, for the runs of points that are still to split.
    """
    pending[0, 0], pending[0, 1] = 0, len(keys)
    depth, nodes = 1, 0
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
                is_low = keys[middle] ^ keys[first] < keys[middle] ^ keys[last - 1]
                low, high = low + (middle - low) * is_low, middle + (high - middle) * is_low
        pending[depth, 0], pending[depth, 1] = high, last
        pending[depth + 1, 0], pending[depth + 1, 1] = first, high
        depth += 2
    for node in range(nodes - 1, -1, -1):
        is_leaf = stop[node] - start[node] <= LEAF_SIZE
        after[node] = node + 1 if is_leaf else after[after[node + 1]]
    return nodes


@lean_kernel
def _fit_balls(tree: BallTree, nodes: Ints) -> None:
    """Fit a leaf's ball to its points, and any other to the balls under it."""
    ball = tree.ball
    for node in nodes:
        if tree.after[node] == node + 1:
            first = wide(tree.start[node])
            own = first_lanes(tree.stop[node] - first)
            ball[node, 0], dx = _about_middle(tree.x, first, own)
            ball[node, 1], dy = _about_middle(tree.y, first, own)
            ball[node, 2], dz = _about_middle(tree.z, first, own)
            ball[node, 3] = math.sqrt(greatest(dx * dx + dy * dy + dz * dz))
            tree.total[node] = add_up(load(tree.weight, first, own))
            continue
        a, b = node + 1, wide(tree.after[node + 1])
        apart = math.sqrt(to_centre_squared(ball, a, ball[b, 0], ball[b, 1], ball[b, 2]))
        towards_b = 0.5 + (ball[b, 3] - ball[a, 3]) / (2 * apart) if apart else 0.0
        towards_b = min(max(towards_b, 0.0), 1.0)
        for axis in range(3):
            ball[node, axis] = ball[a, axis] + towards_b * (ball[b, axis] - ball[a, axis])
        x, y, z = ball[node, 0], ball[node, 1], ball[node, 2]
        # A ball around the children's balls alone would grow looser with each level.
        radius, below, by_leaves = 0.0, a, tree.after[node] - node <= _FITTED_NODES
        while below < tree.after[node]:
            reaches = math.sqrt(to_centre_squared(ball, below, x, y, z)) + ball[below, 3]
            reaches *= (tree.after[below] == below + 1) | (not by_leaves)
            radius = reaches if reaches > radius else radius
            below = below + 1 if by_leaves else wide(tree.after[below])
        ball[node, 3] = radius
        tree.total[node] = tree.total[a] + tree.total[b]


@inlined
def _about_middle(axis: Floats, first: int, own: int) -> tuple[float, Lanes]:
    """The middle of a leaf's range along one axis, and each point's offset from it."""
    values = where(own, load(axis, first, own), axis[first])
    middle = (least(values) + greatest(values)) / 2
    return middle, values - middle
