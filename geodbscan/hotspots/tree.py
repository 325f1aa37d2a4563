"""A ball tree over unit vectors, where a chord stands exactly for a haversine distance.

Nodes are stored in pre-order. A node's first child is `node + 1` and its subtree ends just before
`after[node]`, so a search needs no stack: it steps into a node or jumps past it.
"""

import math
from typing import NamedTuple

import numpy as np

from geodbscan._core.arrays import Floats, Ints
from geodbscan._core.compiled import inlined, kernel, wide
from geodbscan._core.ordering import z_order
from geodbscan._core.sphere import Points
from geodbscan._core.workers import Workers

#: The most points in a leaf. Smaller leaves cost memory for nodes; larger ones, pairs to test.
LEAF_SIZE = 48
#: More than any tree needs: each split uses up one of the key's 62 bits, or halves a run of under
#: 2**31 equal keys.
MAX_DEPTH = 128
#: Added to a ball's radius in every test, so that rounding never overrules a point's own test.
PAD = 2e-15
#: A subtree of up to this many points is too small to share among threads.
_BRANCH_POINTS = 1 << 14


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


def build_tree(points: Points, weights: Ints | None, workers: Workers) -> BallTree:
    """The tree over at least one point, each of weight 1 if `weights` is None.

    It takes about 42 bytes a point.
    """
    (lat, lon), keys, row = z_order(points, workers)
    count, nodes = len(keys), -1
    room = 64 + 6 * count // LEAF_SIZE
    while nodes < 0:
        start, stop, after = (np.empty(room, np.uint32) for _ in range(3))
        nodes = _split(keys, start, stop, after)
        room *= 2
    branch_points = min(max(_BRANCH_POINTS, count // 64), 1 << 18)
    branches, trunk = _cut_branches(start, stop, after, branch_points)
    # The sorted degrees and the keys are used up here, so their memory is taken over.
    tree = BallTree(
        *(lat, lon, np.empty(count), keys, row, start[:nodes], stop[:nodes], after[:nodes]),
        *(np.empty((nodes, 4)), np.empty(nodes, np.int64), branches, trunk),
    )

    def finish(branch: int) -> None:
        """Fill in one branch's weights, unit vectors and balls."""
        span = slice(start[branch], stop[branch])
        tree.weight[span] = 1 if weights is None else weights[row[span]]
        _degrees_to_vectors(tree.x[span], tree.y[span], tree.z[span])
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


@kernel
def _split(keys: Ints, start: Ints, stop: Ints, after: Ints) -> int:
    """Lay out the nodes and return their number, or -1 if the arrays are too short."""
    pending = np.empty((MAX_DEPTH, 2), np.int64)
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
                if keys[middle] ^ keys[first] < keys[middle] ^ keys[last - 1]:
                    low = middle
                else:
                    high = middle
        pending[depth, 0], pending[depth, 1] = high, last
        pending[depth + 1, 0], pending[depth + 1, 1] = first, high
        depth += 2
    for node in range(nodes - 1, -1, -1):
        is_leaf = stop[node] - start[node] <= LEAF_SIZE
        after[node] = node + 1 if is_leaf else after[after[node + 1]]
    return nodes


@kernel
def _degrees_to_vectors(lat_then_x: Floats, lon_then_y: Floats, z: Floats) -> None:
    """Overwrite latitudes with x and longitudes with y, and fill in z."""
    for i in range(len(z)):
        lat, lon = math.radians(lat_then_x[i]), math.radians(lon_then_y[i])
        across = math.cos(lat)
        lat_then_x[i], lon_then_y[i] = across * math.cos(lon), across * math.sin(lon)
        z[i] = math.sin(lat)


@kernel
def _fit_balls(tree: BallTree, nodes: Ints) -> None:
    """Fit a leaf's ball to its points, and any other to its children's balls."""
    x, y, z, ball = tree.x, tree.y, tree.z, tree.ball
    for node in nodes:
        if tree.after[node] == node + 1:
            first, last = tree.start[node], tree.stop[node]
            low = high = (x[first], y[first], z[first])
            total = 0
            for i in range(first, last):
                low = (min(low[0], x[i]), min(low[1], y[i]), min(low[2], z[i]))
                high = (max(high[0], x[i]), max(high[1], y[i]), max(high[2], z[i]))
                total += tree.weight[i]
            for axis in range(3):
                ball[node, axis] = (low[axis] + high[axis]) / 2
            widest = 0.0
            for i in range(first, last):
                widest = max(widest, to_centre_squared(ball, node, x[i], y[i], z[i]))
            ball[node, 3], tree.total[node] = math.sqrt(widest), total
            continue
        a, b = node + 1, wide(tree.after[node + 1])
        apart = math.sqrt(to_centre_squared(ball, a, ball[b, 0], ball[b, 1], ball[b, 2]))
        towards_b = 0.5 + (ball[b, 3] - ball[a, 3]) / (2 * apart) if apart else 0.0
        towards_b = min(max(towards_b, 0.0), 1.0)
        for axis in range(3):
            ball[node, axis] = ball[a, axis] + towards_b * (ball[b, axis] - ball[a, axis])
        centre = ball[node, 0], ball[node, 1], ball[node, 2]
        ball[node, 3] = max(
            math.sqrt(to_centre_squared(ball, a, *centre)) + ball[a, 3],
            math.sqrt(to_centre_squared(ball, b, *centre)) + ball[b, 3],
        )
        tree.total[node] = tree.total[a] + tree.total[b]
