"""DBSCAN's third stage: each other point within eps of a core joins the nearest one."""

import math

import numpy as np

from geodbscan._core.arrays import Ints
from geodbscan._core.compiled import inlined, lean_kernel, wide
from geodbscan._core.lanes import first_lane, first_lanes, load, store, where
from geodbscan._core.workers import Workers
from geodbscan.hotspots.dbscan.leaves import load_leaf, roughly_within, within
from geodbscan.hotspots.dbscan.tree import PAD, BallTree, squared, to_centre_squared

#: A node's label where it has no core, or cores of several clusters. No point has either.
_NO_CORES, _MIXED = -2, -3
#: The leaves of a twig, a subtree of up to this many nodes, share one search from the root.
_TWIG_NODES = 48


def attach_borders(
    tree: BallTree, cores: Ints, reach: float, labels: Ints, workers: Workers
) -> None:
    """Give each point within the chord `reach` of a core the nearest core's label, in place.

    `cores` and `labels` are as `find_cores` and `link_cores` return them.
    """
    node_labels = np.empty(len(tree.ball), np.int32)
    _label_nodes(tree.start, tree.after, cores, labels, node_labels)

    def attach(top: int) -> None:
        """Label the border points of one branch."""
        lists = np.empty((3, len(node_labels) + 2), np.uint32)
        _attach(tree, top, cores, reach, node_labels, labels, *lists)

    workers.map(attach, tree.branches.tolist())


@lean_kernel
def _label_nodes(start: Ints, after: Ints, cores: Ints, labels: Ints, node_labels: Ints) -> None:
    """Fill in `node_labels`: the label that a node's cores share, or `_MIXED` or `_NO_CORES`."""
    for node in range(len(after) - 1, -1, -1):
        if after[node] != node + 1:
            a, b = node_labels[node + 1], node_labels[after[node + 1]]
            if a == _NO_CORES:
                node_labels[node] = b
            else:
                node_labels[node] = _MIXED if b != _NO_CORES and b != a else a
        elif cores[node]:
            label = labels[start[node] + first_lane(cores[node])]
            others = cores[node] & ~(load(labels, start[node], cores[node]) == label)
            node_labels[node] = _MIXED if others else label
        else:
            node_labels[node] = _NO_CORES


@lean_kernel
def _attach(
    tree: BallTree,
    top: int,
    cores: Ints,
    reach: float,
    node_labels: Ints,
    labels: Ints,
    queue: Ints,
    near_twig: Ints,
    near_leaf: Ints,
) -> None:
    """Label the border points under the node `top`, leaf by leaf.

    Most are in reach of one cluster only, so which of its cores is nearest does not matter. The
    last three arrays are working space, for lists of nodes.
    """
    after, nearest = tree.after, -1
    twig = twig_end = top
    by_twig = -1
    for node in range(top, wide(after[top])):
        if node >= twig_end and after[node] - node <= _TWIG_NODES:
            twig, twig_end, by_twig = node, wide(after[node]), -1
        first = wide(tree.start[node])
        if after[node] != node + 1 or cores[node] == first_lanes(tree.stop[node] - first):
            continue
        if by_twig < 0:
            near_twig[0] = 0
            by_twig = _list_nearby(tree, twig, reach, node_labels, near_twig[:1], queue, near_twig)
        by_leaf = _list_nearby(
            tree, node, reach, node_labels, near_twig[:by_twig], queue, near_leaf
        )
        if not by_leaf:
            continue
        nearby = near_leaf[:by_leaf]
        contested = _label_by_any_core(tree, node, cores, reach, node_labels, labels, nearby)
        while contested:
            point = first + first_lane(contested)
            contested &= contested - 1
            nearest = _nearest_core(tree, point, cores, reach, node_labels, nearby, nearest)
            labels[point] = labels[nearest]


@inlined
def _list_nearby(
    tree: BallTree,
    query: int,
    reach: float,
    node_labels: Ints,
    tops: Ints,
    queue: Ints,
    nearby: Ints,
) -> int:
    """Write into `nearby` the nodes under `tops` whose cores may reach the node `query`.

    Returns how many there are.
    """
    ball, after = tree.ball, tree.after
    x, y, z, radius = ball[query, 0], ball[query, 1], ball[query, 2], ball[query, 3]
    for slot in range(len(tops)):
        queue[slot] = tops[slot]
    head, tail, listed = 0, len(tops), 0
    # It writes always and counts sometimes, as the processor cannot guess which way a test will go.
    while head < tail:
        node = queue[np.uint32(head)]
        head += 1
        outside = reach + radius + PAD + ball[node, 3]
        near = to_centre_squared(ball, node, x, y, z) <= outside * outside
        near &= node_labels[node] != _NO_CORES
        inner = after[node] != node + 1
        opened = near & inner & (ball[node, 3] > radius) & (ball[node, 3] > reach / 2)
        nearby[np.uint32(listed)] = node
        listed += near ^ opened
        queue[np.uint32(tail)] = node + 1
        queue[np.uint32(tail + 1)] = after[np.uint32(node + inner)]
        tail += 2 * opened
    return listed


@inlined
def _label_by_any_core(
    tree: BallTree,
    leaf: int,
    cores: Ints,
    reach: float,
    node_labels: Ints,
    labels: Ints,
    nearby: Ints,
) -> int:
    """Label a leaf's other points by a core in reach. Returns those that two clusters reach.

    The points search the nodes `nearby` together. Each passes over those of its own cluster.
    """
    ball, after = tree.ball, tree.after
    points = load_leaf(tree, leaf)
    others = points.own & ~cores[leaf]
    found = load(labels, points.first, others)
    labelled = contested = 0
    for top in nearby:
        node, last = wide(top), after[top]
        while node < last:
            _, asking = roughly_within(
                points, ball[node, 0], ball[node, 1], ball[node, 2], 0.0, reach + ball[node, 3]
            )
            asking &= others & ~contested & ~(found == node_labels[node])
            if not asking or node_labels[node] == _NO_CORES:
                node = wide(after[node])
                continue
            if after[node] != node + 1:
                node += 1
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
                    near = within(tree, theirs, cluster, points.first + lane, reach)
                    reached |= (near != 0) << lane
                contested |= reached & labelled
                labelled |= reached
                found = where(reached, label, found)
            node += 1
    store(labels, points.first, labelled, found)
    return contested


@inlined
def _nearest_core(
    tree: BallTree,
    point: int,
    cores: Ints,
    reach: float,
    node_labels: Ints,
    nearby: Ints,
    guess: int,
) -> int:
    """The nearest core to a point that has one in reach, under the nodes `nearby`.

    A tie is broken by position. `guess` is a core to try first, or -1.
    """
    x, y, z, ball, after = tree.x, tree.y, tree.z, tree.ball, tree.after
    px, py, pz = x[point], y[point], z[point]
    best, best_squared = -1, reach * reach
    if guess >= 0:
        apart = squared(x[guess] - px, y[guess] - py, z[guess] - pz)
        if apart <= best_squared:
            best, best_squared = guess, apart
    for top in nearby:
        node, last = wide(top), after[top]
        while node < last:
            limit, radius = math.sqrt(best_squared), ball[node, 3]
            outside = limit + radius + PAD
            apart = to_centre_squared(ball, node, px, py, pz)
            if (node_labels[node] == _NO_CORES) | (apart > outside * outside):
                node = wide(after[node])
                continue
            near = cores[node] if radius else 1  # The first of identical points stands for all.
            if near and radius:
                near &= roughly_within(load_leaf(tree, node), px, py, pz, 0.0, limit)[1]
            while near:
                j = tree.start[node] + first_lane(near)
                near &= near - 1
                apart = squared(x[j] - px, y[j] - py, z[j] - pz)
                if apart < best_squared or (
                    apart == best_squared
                    and (best < 0 or (z[j], y[j], x[j]) < (z[best], y[best], x[best]))
                ):
                    best, best_squared = j, apart
            node = node + 1 if radius else wide(after[node])
    return best
