"""DBSCAN's third stage: each other point within eps of a core joins the nearest one."""

import math

import numpy as np

from geodbscan._core.arrays import Ints
from geodbscan._core.compiled import inlined, lean_kernel, wide
from geodbscan._core.lanes import first_lane, first_lanes, load, store, where
from geodbscan._core.workers import Workers
from geodbscan.hotspots.leaves import load_leaf, roughly_within, within
from geodbscan.hotspots.tree import PAD, BallTree, squared, to_centre_squared

#: A node's label where it has no core, or cores of several clusters. No point has either.
_NO_CORES, _MIXED = -2, -3


def attach_borders(
    tree: BallTree, cores: Ints, reach: float, labels: Ints, workers: Workers
) -> None:
    """Give each point within the chord `reach` of a core the nearest core's label, in place.

    `cores` and `labels` are as `find_cores` and `link_cores` return them.
    """
    node_labels = np.empty(len(tree.ball), np.int32)
    _label_nodes(tree.start, tree.after, cores, labels, node_labels)
    workers.map(
        lambda top: _attach(tree, top, cores, reach, node_labels, labels), tree.branches.tolist()
    )


@lean_kernel
def _label_nodes(start: Ints, after: Ints, cores: Ints, labels: Ints, node_labels: Ints) -> None:
    """Fill in `node_labels`: the label that a node's cores share, or `_MIXED` or `_NO_CORES`."""
    for node in range(len(after) - 1, -1, -1):
        if after[node] != node + 1:
            a, b = node_labels[node + 1], node_labels[after[node + 1]]
            node_labels[node] = b if a == _NO_CORES else a if b == _NO_CORES or b == a else _MIXED
        elif cores[node]:
            label = labels[start[node] + first_lane(cores[node])]
            others = cores[node] & ~(load(labels, start[node], cores[node]) == label)
            node_labels[node] = _MIXED if others else label
        else:
            node_labels[node] = _NO_CORES


@lean_kernel
def _attach(
    tree: BallTree, top: int, cores: Ints, reach: float, node_labels: Ints, labels: Ints
) -> None:
    """Label the border points under the node `top`, leaf by leaf.

    Most are in reach of one cluster only, so which of its cores is nearest does not matter.
    """
    nearest = -1
    for leaf in range(top, wide(tree.after[top])):
        first = wide(tree.start[leaf])
        if tree.after[leaf] != leaf + 1 or cores[leaf] == first_lanes(tree.stop[leaf] - first):
            continue
        contested = _label_by_any_core(tree, leaf, cores, reach, node_labels, labels)
        while contested:
            point = first + first_lane(contested)
            contested &= contested - 1
            nearest = _nearest_core(tree, point, cores, reach, node_labels, nearest)
            labels[point] = labels[nearest]


@inlined
def _label_by_any_core(
    tree: BallTree, leaf: int, cores: Ints, reach: float, node_labels: Ints, labels: Ints
) -> int:
    """Label a leaf's other points by a core in reach. Returns those that two clusters reach.

    The points go through the tree together. Each passes over the nodes of its own cluster.
    """
    ball, after = tree.ball, tree.after
    points = load_leaf(tree, leaf)
    others = points.own & ~cores[leaf]
    found = load(labels, points.first, others)
    labelled = contested = 0
    node, last = np.uint32(0), after[0]
    while node < last:
        outside = reach + points.radius + ball[node, 3] + PAD
        apart = to_centre_squared(ball, node, points.x, points.y, points.z)
        if (node_labels[node] == _NO_CORES) | (apart > outside * outside):
            node = after[node]
            continue
        _, asking = roughly_within(
            points, ball[node, 0], ball[node, 1], ball[node, 2], 0.0, reach + ball[node, 3]
        )
        asking &= others & ~contested & ~(found == node_labels[node])
        if not asking or after[node] != node + 1:
            node = np.uint32(node + 1) if asking else after[node]
            continue
        theirs, left = load_leaf(tree, node), cores[node]
        while left:  # One round for each cluster that has cores in this leaf.
            label = labels[theirs.first + first_lane(left)]
            cluster = left & (load(labels, theirs.first, left) == label)
            left ^= cluster
            todo, reached = asking & ~(found == label), 0
            while todo:
                lane = first_lane(todo)
                todo &= todo - 1
                reached |= (within(tree, theirs, cluster, points.first + lane, reach) != 0) << lane
            contested |= reached & labelled
            labelled |= reached
            found = where(reached, label, found)
        node = after[node]
    store(labels, points.first, labelled, found)
    return contested


@inlined
def _nearest_core(
    tree: BallTree, point: int, cores: Ints, reach: float, node_labels: Ints, guess: int
) -> int:
    """The core nearest to a point that has one in reach. A tie is broken by position.

    `guess` is a core to try first, or -1.
    """
    x, y, z, ball, after = tree.x, tree.y, tree.z, tree.ball, tree.after
    px, py, pz = x[point], y[point], z[point]
    best, best_squared = -1, reach * reach
    if guess >= 0:
        apart = squared(x[guess] - px, y[guess] - py, z[guess] - pz)
        if apart <= best_squared:
            best, best_squared = guess, apart
    limit = math.sqrt(best_squared)
    node, last = np.uint32(0), after[0]
    while node < last:
        outside = limit + ball[node, 3] + PAD
        apart = to_centre_squared(ball, node, px, py, pz)
        if (node_labels[node] != _NO_CORES) & (apart <= outside * outside):
            if after[node] != node + 1 and ball[node, 3] > 0:
                node = np.uint32(node + 1)
                continue
            near = 1  # Where all the points are the same, the first stands for them.
            if ball[node, 3] > 0:
                near = roughly_within(load_leaf(tree, node), px, py, pz, 0.0, limit)[1]
                near &= cores[node]
            while near:
                j = tree.start[node] + first_lane(near)
                near &= near - 1
                apart = squared(x[j] - px, y[j] - py, z[j] - pz)
                if apart < best_squared or (
                    apart == best_squared
                    and (best < 0 or (z[j], y[j], x[j]) < (z[best], y[best], x[best]))
                ):
                    best, best_squared = j, apart
            limit = math.sqrt(best_squared)
        node = after[node]
    return best
