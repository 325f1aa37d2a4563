"""DBSCAN's third stage: each other point within eps of a core joins the nearest one.

1. Each node is labelled with the cluster that its cores share, if they share one.
2. For each leaf with points that are not cores, the nodes whose cores may be near are listed.
3. Those points take the label of any core within eps. For most, only one cluster is that near.
4. A point that two clusters reach is *contested*, and only for it is the nearest core sought.

The points to label are the *queries*. They may be those of another tree, to place new points.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from geodbscan._core.arrays import Floats, Ints
from geodbscan._core.compiled import as_int64, inlined, kernel
from geodbscan._core.lanes import first_lane, first_lanes, load, store, where
from geodbscan._core.workers import Workers
from geodbscan.hotspots.dbscan.leaves import load_leaf, roughly_within, within
from geodbscan.hotspots.dbscan.time_limit import (
    TimeLimit,
    gap_to_node,
    gap_to_point,
    is_in_time,
    leaf_in_time_of_node,
    leaf_in_time_of_point,
    node_width,
    nodes_in_time,
)
from geodbscan.hotspots.dbscan.tree import (
    PAD,
    BallTree,
    Vector,
    position,
    squared,
    to_centre_squared,
)

#: A node's label if it has no core, and if it has cores of several clusters. No point has either.
_NO_CORES, _MIXED = -2, -3
#: The leaves of a twig, a subtree of up to this many nodes, share one search from the root.
_TWIG_NODES = 48


class TreeClusters(NamedTuple):
    """A tree whose cores have been found and linked.

    Attributes
    ----------
    reach
        eps, as a chord.
    cores, labels
        As `find_cores` and `link_cores` return them. `attach_borders` adds the borders' labels.
    """

    tree: BallTree
    reach: float
    cores: Ints
    labels: Ints


def attach_borders(clusters: TreeClusters, limit: TimeLimit | None, workers: Workers) -> None:
    """Give each border point the label of its nearest core, in place.

    With a `limit`, only the cores within it count. Points that are still -1 are the outliers.
    """
    _label_by_cores(clusters, limit, clusters, workers)


def nearest_labels(clusters: TreeClusters, others: BallTree, workers: Workers) -> Ints:
    """For each point of another tree, in its order: the nearest core's label, or -1 past eps."""
    no_cores = np.zeros(len(others.ball), np.int64)
    queries = TreeClusters(others, clusters.reach, no_cores, np.full(len(others.x), -1, np.int32))
    _label_by_cores(clusters, None, queries, workers)
    return queries.labels


def _label_by_cores(
    clusters: TreeClusters, limit: TimeLimit | None, queries: TreeClusters, workers: Workers
) -> None:
    """Label the points of `queries` that are no cores. With a `limit`, it must be `clusters`."""
    tree = clusters.tree
    node_labels = np.empty(len(tree.ball), np.int32)
    _label_nodes(tree.start, tree.after, clusters.cores, clusters.labels, node_labels)

    def attach(top: int) -> None:
        """Label the points of one branch."""
        lists = np.empty((3, len(node_labels) + 2), np.uint32)
        _attach(clusters, limit, node_labels, queries, top, *lists)

    workers.map(attach, queries.tree.branches.tolist())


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
    clusters: TreeClusters,
    limit: TimeLimit | None,
    node_labels: Ints,
    queries: TreeClusters,
    top: int,
    queue: Ints,
    near_twig: Ints,
    near_leaf: Ints,
) -> None:
    """Label the queries under their node `top`, leaf by leaf.

    The last three arrays are working space, for lists of nodes.
    """
    tree, _, cores, labels = queries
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
            twig_count = _list_nearby(
                clusters, limit, node_labels, root, tree.ball, twig, queue, near_twig
            )
        tops = near_twig[:twig_count]
        leaf_count = _list_nearby(
            clusters, limit, node_labels, tops, tree.ball, node, queue, near_leaf
        )
        if not leaf_count:
            continue
        nearby = near_leaf[:leaf_count]
        contested = _label_by_any_core(clusters, limit, node_labels, nearby, queries, node)
        while contested:
            point = first + first_lane(contested)
            contested &= contested - 1
            at = position(tree, point)
            nearest = _nearest_core(clusters, limit, node_labels, nearby, point, at, nearest)
            labels[point] = clusters.labels[nearest]


@inlined
def _list_nearby(
    clusters: TreeClusters,
    limit: TimeLimit | None,
    node_labels: Ints,
    tops: Ints,
    query_ball: Floats,
    query: int,
    queue: Ints,
    nearby: Ints,
) -> int:
    """Write into `nearby` the nodes under `tops` whose cores may reach the node `query`.

    Returns how many there are.
    """
    ball, after, reach = clusters.tree.ball, clusters.tree.after, clusters.reach
    x, y, z = query_ball[query, 0], query_ball[query, 1], query_ball[query, 2]
    radius = query_ball[query, 3]
    widest = max(node_width(query_ball, limit, query), reach / 2)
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
        _, any_in_time = nodes_in_time(limit, query, node)
        near &= any_in_time & (node_labels[node] != _NO_CORES)
        has_children = after[node] != node + 1
        opened = near & has_children & (node_width(ball, limit, node) > widest)
        nearby[np.uint32(listed)] = node
        listed += near ^ opened
        queue[np.uint32(tail)] = node + 1
        queue[np.uint32(tail + 1)] = after[np.uint32(node + has_children)]
        tail += 2 * opened
    return listed


@inlined
def _label_by_any_core(
    clusters: TreeClusters,
    limit: TimeLimit | None,
    node_labels: Ints,
    nearby: Ints,
    queries: TreeClusters,
    leaf: int,
) -> int:
    """Label a leaf's non-core points by any core in reach. Returns the bits of the contested ones.

    The points search the nodes `nearby` together. A point skips a node whose cores are all of the
    cluster that it has joined already, since they could not contest it.
    """
    tree, reach, cores, labels = clusters
    ball, after = tree.ball, tree.after
    points = load_leaf(queries.tree, leaf)
    non_cores = points.lanes & ~queries.cores[leaf]
    joined = load(queries.labels, points.first, non_cores)
    labelled = contested = 0
    for top in nearby:
        node, last = as_int64(top), after[top]
        while node < last:
            _, searching = roughly_within(
                points, ball[node, 0], ball[node, 1], ball[node, 2], 0.0, reach + ball[node, 3]
            )
            _, any_in_time = leaf_in_time_of_node(limit, points.first, node)
            searching &= any_in_time & non_cores & ~contested & ~(joined == node_labels[node])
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
                    point = points.first + lane
                    in_time = cluster & leaf_in_time_of_point(limit, other.first, point)
                    near = within(tree, other, in_time, position(queries.tree, point), reach)
                    reached |= (near != 0) << lane
                contested |= reached & labelled
                labelled |= reached
                joined = where(reached, label, joined)
            node += 1
    store(queries.labels, points.first, labelled, joined)
    return contested


@inlined
def _nearest_core(
    clusters: TreeClusters,
    limit: TimeLimit | None,
    node_labels: Ints,
    nearby: Ints,
    point: int,
    at: Vector,
    guess: int,
) -> int:
    """The nearest core to a point that has one in reach, under the nodes `nearby`.

    The point is at the position `at`. `guess` is a core to try first, or -1.
    """
    tree, reach, cores, _ = clusters
    ball, after = tree.ball, tree.after
    x, y, z = at
    # Until a core is found, the rank to beat is that of a position past all others, at eps.
    best, best_rank = -1, ((reach * reach, 2.0, 2.0, 2.0), gap_to_point(limit, point, point))
    if guess >= 0:
        gap = gap_to_point(limit, point, guess)
        rank = _rank(tree, guess, at, gap)
        if is_in_time(limit, gap) and rank < best_rank:
            best, best_rank = guess, rank
    for top in nearby:
        node, last = as_int64(top), after[top]
        while node < last:
            chord = math.sqrt(best_rank[0][0])
            radius = ball[node, 3]
            outside = chord + radius + PAD
            gap = gap_to_node(limit, point, node)
            is_far = to_centre_squared(ball, node, x, y, z) > outside * outside
            is_ruled_out = is_far | (node_labels[node] == _NO_CORES) | (not is_in_time(limit, gap))
            first = as_int64(tree.start[node])
            # In a ball of radius 0 all positions are the same, and the first stands for them all.
            if is_ruled_out or (radius == 0 and _rank(tree, first, at, gap) >= best_rank):
                node = as_int64(after[node])
                continue
            near = cores[node]
            if near:
                near &= roughly_within(load_leaf(tree, node), x, y, z, 0.0, chord)[1]
                near &= leaf_in_time_of_point(limit, first, point)
            while near:
                core = first + first_lane(near)
                near &= near - 1
                rank = _rank(tree, core, at, gap_to_point(limit, point, core))
                if rank < best_rank:
                    best, best_rank = core, rank
            node += 1
    return best


@inlined
def _rank(tree: BallTree, core: int, at: Vector, gap: tuple[Any, Any]) -> Any:
    """Orders cores by their squared chord from `at`, then by position, then by `gap` in time."""
    x, y, z = position(tree, core)
    return (squared(x - at[0], y - at[1], z - at[2]), z, y, x), gap
