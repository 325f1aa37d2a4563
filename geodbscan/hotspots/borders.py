"""DBSCAN's third stage: each other point within eps of a core joins the nearest one."""

import math

import numpy as np

from geodbscan._core.arrays import Flags, Ints
from geodbscan._core.compiled import kernel, wide
from geodbscan._core.workers import Workers
from geodbscan.hotspots.tree import PAD, BallTree, branch_nodes, squared, to_centre_squared

#: A node's label where it has no core, or cores of several clusters. No cluster is negative.
_NO_CORES, _MIXED = -1, -2


def attach_borders(
    tree: BallTree, core: Flags, reach: float, labels: Ints, workers: Workers
) -> None:
    """Give each point within the chord `reach` of a core the nearest core's label, in place.

    `core` and `labels` are in the tree's order, as `find_cores` and `link_cores` return them.
    """
    node_labels = np.empty(len(tree.ball), np.int32)
    tops = tree.branches.tolist()
    workers.map(lambda top: _label_nodes(tree, branch_nodes(tree, top), labels, node_labels), tops)
    _label_nodes(tree, tree.trunk, labels, node_labels)
    workers.map(lambda top: _attach(tree, top, core, reach, node_labels, labels), tops)


@kernel
def _label_nodes(tree: BallTree, nodes: Ints, labels: Ints, node_labels: Ints) -> None:
    """Fill in `node_labels`: the label that a node's cores share, or `_MIXED` or `_NO_CORES`."""
    for node in nodes:
        if tree.after[node] == node + 1:
            low, high = len(labels), _NO_CORES
            for i in range(tree.start[node], tree.stop[node]):
                low = min(low, labels[i] if labels[i] >= 0 else low)
                high = max(high, labels[i])
            node_labels[node] = _MIXED if low < high else high
        else:
            a, b = node_labels[node + 1], node_labels[tree.after[node + 1]]
            if a == _NO_CORES:
                node_labels[node] = b
            else:
                node_labels[node] = _MIXED if b != _NO_CORES and b != a else a


@kernel
def _attach(
    tree: BallTree, top: int, core: Flags, reach: float, node_labels: Ints, labels: Ints
) -> None:
    """Label the border points under the node `top`, leaf by leaf."""
    nearby = np.empty(len(tree.ball), np.uint32)
    nearest = -1
    for leaf in range(top, tree.after[top]):
        if tree.after[leaf] != leaf + 1:
            continue
        cores = 0
        for i in range(tree.start[leaf], tree.stop[leaf]):
            cores += core[i]
        if cores == tree.stop[leaf] - tree.start[leaf]:
            continue
        found, mixed = _list_nearby(tree, leaf, reach, node_labels, nearby)
        if found:
            nearest = _attach_leaf(
                tree, leaf, core, reach, (node_labels, labels, nearby[:found]), mixed, nearest
            )


@kernel
def _list_nearby(
    tree: BallTree, leaf: int, reach: float, node_labels: Ints, nearby: Ints
) -> tuple[int, bool]:
    """Write into `nearby` the nodes whose cores may reach a leaf.

    Returns how many there are, and whether they hold more than one label.
    """
    ball, after = tree.ball, tree.after
    x, y, z, radius = ball[leaf, 0], ball[leaf, 1], ball[leaf, 2], ball[leaf, 3]
    node, found, mixed = 0, 0, False
    while node < len(after):
        outside = (reach + radius + ball[node, 3] + PAD) ** 2
        if node_labels[node] != _NO_CORES and to_centre_squared(ball, node, x, y, z) <= outside:
            if ball[node, 3] > max(radius, reach / 2) and after[node] != node + 1:
                node += 1
                continue
            nearby[found] = node
            found += 1
            mixed |= node_labels[node] == _MIXED or node_labels[node] != node_labels[nearby[0]]
        node = after[node]
    return found, mixed


@kernel
def _attach_leaf(
    tree: BallTree,
    leaf: int,
    core: Flags,
    reach: float,
    known: tuple[Ints, Ints, Ints],
    mixed: bool,
    guess: int,
) -> int:
    """Label one leaf's border points, and return the last core that one of them joined.

    `known` holds the nodes' labels, the points' labels and the nodes to search. `guess` is the core
    to try first, or -1. Unless the nodes' labels are `mixed`, any core in reach is as good as the
    nearest. A tie between cores is broken by position.
    """
    x, y, z, ball, after = tree.x, tree.y, tree.z, tree.ball, tree.after
    node_labels, labels, nearby = known
    for i in range(tree.start[leaf], tree.stop[leaf]):
        if core[i]:
            continue
        px, py, pz = x[i], y[i], z[i]
        best, best_squared = -1, reach * reach
        if guess >= 0 and squared(x[guess] - px, y[guess] - py, z[guess] - pz) <= best_squared:
            best, best_squared = guess, squared(x[guess] - px, y[guess] - py, z[guess] - pz)
        limit = math.sqrt(best_squared) + PAD
        for slot in range(len(nearby)):
            node, last = nearby[slot], after[nearby[slot]]
            while node < last and (mixed or best < 0):
                apart = to_centre_squared(ball, node, px, py, pz)
                if node_labels[node] != _NO_CORES and apart <= (limit + ball[node, 3]) ** 2:
                    if after[node] != node + 1 and ball[node, 3] > 0:
                        node = np.uint32(node + 1)
                        continue
                    first = wide(tree.start[node])
                    for j in range(first, wide(tree.stop[node]) if ball[node, 3] else first + 1):
                        apart = squared(x[j] - px, y[j] - py, z[j] - pz)
                        if apart > best_squared or not core[j]:
                            continue
                        tied = best >= 0 and apart == best_squared
                        if not tied or (z[j], y[j], x[j]) < (z[best], y[best], x[best]):
                            best, best_squared = j, apart
                    limit = math.sqrt(best_squared) + PAD
                node = after[node]
        if best >= 0:
            labels[i], guess = labels[best], best
    return guess
