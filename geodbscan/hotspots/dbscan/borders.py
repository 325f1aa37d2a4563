"""DBSCAN's third stage: each other point within eps of a core joins the nearest one.

1. Each node is labelled with the cluster that its cores share, if they share one.
2. For each leaf with points that are not cores, the nodes whose cores may be near are listed.
3. Those points take the label of any core within eps. For most, only one cluster is that near.
4. A point that two clusters reach is *contested*, and only for it is the nearest core sought.
"""

import math

import numpy as np

from geodbscan._core.arrays import Ints
from geodbscan._core.compiled import as_int64, inlined, kernel
from geodbscan._core.lanes import first_lane, first_lanes, load, store, where
from geodbscan._core.workers import Workers
from geodbscan.hotspots.dbscan.leaves import load_leaf, roughly_within, within
from geodbscan.hotspots.dbscan.tree import PAD, BallTree, squared, to_centre_squared

#: A node's label if it has no core, and if it has cores of several clusters. No point has either.
_NO_CORES, _MIXED = -2, -3
#: The leaves of a twig, a subtree of up to this many nodes, share one search from the root.
_TWIG_NODES = 48


def attach_borders(
    tree: BallTree, cores: Ints, reach: float, labels: Ints, workers: Workers
) -> None:
    """Give each border point the label of its nearest core, in place.

    Parameters
    ----------
    cores
        As `find_cores` returns them.
    reach
        eps, as a chord.
    labels
        As `link_cores` returns them. Those that are still -1 afterwards are the outliers.
    """
    node_labels = np.empty(len(tree.ball), np.int32)
    _label_nodes(tree.start, tree.after, cores, labels, node_labels)

    def attach(top: int) -> None:
        """Label the border points of one branch."""
        lists = np.empty((3, len(node_labels) + 2), np.uint32)
        _attach(tree, top, cores, reach, node_labels, labels, *lists)

    workers.map(attach, tree.branches.tolist())


@kernel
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


@kernel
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

    The last three arrays are working space, for lists of nodes.
    """
    after = tree.after
    nearest = -1  # The last contested point's core, which is a good guess for the next one's.
    twig = twig_end = top
    twig_count = -1  # The length of the list in `near_twig`, or -1 until it is needed.
    for node in range(top, as_int64(after[top])):
        if node >= twig_end and after[node] - node <= _TWIG_NODES:
            twig, twig_end = node, as_int64(after[node])
            twig_count = -1
        first = as_int64(tree.start[node])
        if after[node] != node + 1 or cores[node] == first_lanes(tree.stop[node] - first):
            continue  # It is no leaf, or all its points are cores.
        if twig_count < 0:
            near_twig[0] = 0  # The search starts from the root.
            root = near_twig[:1]
            twig_count = _list_nearby(tree, twig, reach, node_labels, root, queue, near_twig)
        tops = near_twig[:twig_count]
        leaf_count = _list_nearby(tree, node, reach, node_labels, tops, queue, near_leaf)
        if not leaf_count:
            continue
        nearby = near_leaf[:leaf_count]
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
    head, tail = 0, len(tops)
    listed = 0
    # The processor cannot predict these tests, so the loop has no `if`. It writes to both lists
    # every time, and moves a list's end only if the entry belongs there.
    while head < tail:
        node = queue[np.uint32(head)]
        head += 1
        outside = reach + radius + PAD + ball[node, 3]
        near = to_centre_squared(ball, node, x, y, z) <= outside * outside
        near &= node_labels[node] != _NO_CORES
        has_children = after[node] != node + 1
        opened = near & has_children & (ball[node, 3] > radius) & (ball[node, 3] > reach / 2)
        nearby[np.uint32(listed)] = node
        listed += near ^ opened
        queue[np.uint32(tail)] = node + 1
        queue[np.uint32(tail + 1)] = after[np.uint32(node + has_children)]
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
    """Label a leaf's non-core points by any core in reach. Returns the bits of the contested ones.

    The points search the nodes `nearby` together. A point skips a node whose cores are all of the
    cluster that it has joined already, since they could not contest it.
    """
    ball, after = tree.ball, tree.after
    points = load_leaf(tree, leaf)
    non_cores = points.lanes & ~cores[leaf]
    joined = load(labels, points.first, non_cores)
    labelled = contested = 0
    for top in nearby:
        node, last = as_int64(top), after[top]
        while node < last:
            _, searching = roughly_within(
                points, ball[node, 0], ball[node, 1], ball[node, 2], 0.0, reach + ball[node, 3]
            )
            searching &= non_cores & ~contested & ~(joined == node_labels[node])
            if not searching or node_labels[node] == _NO_CORES:
                node = as_int64(after[node])
                continue
            if after[node] != node + 1:
                node += 1
                continue
            other = load_leaf(tree, node)
            cores_left = cores[node]
            while cores_left:  # One round for each cluster that has cores in this leaf.
                label = labels[other.first + first_lane(cores_left)]
                cluster = cores_left & (load(labels, other.first, cores_left) == label)
                cores_left ^= cluster
                todo = searching & ~(joined == label)
                reached = 0
                while todo:
                    lane = first_lane(todo)
                    todo &= todo - 1
                    near = within(tree, other, cluster, points.first + lane, reach)
                    reached |= (near != 0) << lane
                contested |= reached & labelled
                labelled |= reached
                joined = where(reached, label, joined)
            node += 1
    store(labels, points.first, labelled, joined)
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
        node, last = as_int64(top), after[top]
        while node < last:
            limit = math.sqrt(best_squared)
            radius = ball[node, 3]
            outside = limit + radius + PAD
            apart = to_centre_squared(ball, node, px, py, pz)
            if (node_labels[node] == _NO_CORES) | (apart > outside * outside):
                node = as_int64(after[node])
                continue
            # In a ball of radius 0 all points are the same, and the first stands for them all.
            near = cores[node] if radius else 1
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
            node = node + 1 if radius else as_int64(after[node])
    return best
