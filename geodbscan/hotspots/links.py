"""DBSCAN's second stage: join core points that are within eps of each other."""

import math
from typing import NamedTuple

import numpy as np

from geodbscan._core.arrays import Flags, Ints
from geodbscan._core.compiled import inlined, kernel, wide
from geodbscan._core.workers import Workers
from geodbscan.hotspots.tree import (
    MAX_DEPTH,
    PAD,
    BallTree,
    branch_nodes,
    squared,
    to_centre_squared,
)


class _Forest(NamedTuple):
    """Disjoint sets of core points. A set's root is its first point."""

    parent: Ints  # by point; -1 if it is no core
    member: Ints  # by node: one of its cores, or -1
    united: Flags  # by node: its cores are known to be in one set


def link_cores(tree: BallTree, core: Flags, reach: float, workers: Workers) -> Ints:
    """Each point's cluster, in the tree's order: from 0 for the cores, and -1 for all others.

    Two cores share a cluster if a chain of cores joins them, with no step over the chord `reach`.
    """
    nodes = len(tree.ball)
    forest = _Forest(
        np.empty(len(core), np.int32), np.empty(nodes, np.int32), np.empty(nodes, dtype=bool)
    )
    # Inside a branch, links touch that branch's points only, so threads need no locks.
    workers.map(
        lambda top: _link_within(tree, branch_nodes(tree, top), core, reach, forest),
        tree.branches.tolist(),
    )
    _link_within(tree, tree.trunk, core, reach, forest)
    _number_sets(forest.parent)
    return forest.parent


@inlined
def _root(parent: Ints, point: int) -> int:
    """The first point of a point's set. Shortens the path to it on the way."""
    while parent[point] != point:
        parent[point] = parent[parent[point]]
        point = parent[point]
    return point


@inlined
def _unite(parent: Ints, a: int, b: int) -> None:
    """Merge the sets of two points, under the earlier of their roots."""
    a, b = _root(parent, a), _root(parent, b)
    parent[max(a, b)] = min(a, b)


@kernel
def _link_within(tree: BallTree, nodes: Ints, core: Flags, reach: float, forest: _Forest) -> None:
    """Make every link inside each of the nodes, which come children first."""
    parent, member, united = forest
    pending = np.empty((2 * MAX_DEPTH, 2), np.int64)
    for node in nodes:
        if tree.after[node] == node + 1:
            _link_in_leaf(tree, node, core, reach, forest)
            continue
        a, b = node + 1, wide(tree.after[node + 1])
        if member[a] < 0 or member[b] < 0:
            member[node], united[node] = max(member[a], member[b]), united[a] and united[b]
            continue
        _link_across(tree, a, b, reach, forest, pending)
        member[node] = member[a]
        one_set = _root(parent, member[a]) == _root(parent, member[b])
        united[node] = one_set and united[a] and united[b]


@kernel
def _link_in_leaf(tree: BallTree, leaf: int, core: Flags, reach: float, forest: _Forest) -> None:
    """Start the sets of one leaf's cores, and join those that are within reach of each other."""
    x, y, z, parent = tree.x, tree.y, tree.z, forest.parent
    all_in_reach = 2 * (tree.ball[leaf, 3] + PAD) <= reach
    first, sets = -1, 0
    for i in range(wide(tree.start[leaf]), wide(tree.stop[leaf])):
        parent[i] = i if core[i] else -1
        if not core[i]:
            continue
        sets += 1
        if first < 0:
            first = i
        elif all_in_reach:
            parent[i] = first
            sets -= 1
        else:
            for j in range(i - 1, first - 1, -1):
                near = squared(x[j] - x[i], y[j] - y[i], z[j] - z[i]) <= reach * reach
                if near and core[j] and _root(parent, i) != _root(parent, j):
                    _unite(parent, i, j)
                    sets -= 1
                    if sets == 1:
                        break
    forest.member[leaf], forest.united[leaf] = first, sets <= 1


@kernel
def _link_across(
    tree: BallTree, left: int, right: int, reach: float, forest: _Forest, pending: Ints
) -> None:
    """Make the links between two nodes, skipping pairs of balls that are far or already joined."""
    ball, after = tree.ball, tree.after
    parent, member, united = forest
    pending[0, 0], pending[0, 1] = left, right
    depth = 1
    while depth:
        depth -= 1
        a, b = pending[depth, 0], pending[depth, 1]
        if member[a] < 0 or member[b] < 0:
            continue
        apart = math.sqrt(to_centre_squared(ball, a, ball[b, 0], ball[b, 1], ball[b, 2]))
        slack = ball[a, 3] + ball[b, 3] + PAD
        if apart - slack > reach:
            continue
        if united[a] and united[b]:
            if apart + slack <= reach:
                _unite(parent, member[a], member[b])
            if _root(parent, member[a]) == _root(parent, member[b]):
                continue
        if after[a] == a + 1 or (after[b] != b + 1 and ball[b, 3] > ball[a, 3]):
            a, b = b, a
        if after[a] == a + 1:
            _link_leaves(tree, a, b, reach, forest)
            continue
        # The nearer child goes first: one link there may settle all the rest.
        near, far = a + 1, wide(after[a + 1])
        centre = ball[b, 0], ball[b, 1], ball[b, 2]
        if to_centre_squared(ball, far, *centre) < to_centre_squared(ball, near, *centre):
            near, far = far, near
        pending[depth, 0], pending[depth, 1] = far, b
        pending[depth + 1, 0], pending[depth + 1, 1] = near, b
        depth += 2


@kernel
def _link_leaves(tree: BallTree, a: int, b: int, reach: float, forest: _Forest) -> None:
    """Join each core of one leaf to the cores of another that are within its reach."""
    x, y, z, parent, united = tree.x, tree.y, tree.z, forest.parent, forest.united
    if tree.ball[a, 3] < tree.ball[b, 3]:
        a, b = b, a
    outside = (reach + tree.ball[b, 3] + PAD) ** 2
    for i in range(tree.start[a], tree.stop[a]):
        if parent[i] < 0 or to_centre_squared(tree.ball, b, x[i], y[i], z[i]) > outside:
            continue
        for j in range(tree.start[b], tree.stop[b]):
            if squared(x[j] - x[i], y[j] - y[i], z[j] - z[i]) <= reach * reach and parent[j] >= 0:
                _unite(parent, wide(i), wide(j))
                if united[a] and united[b]:
                    return
                if united[b]:
                    break


@kernel
def _number_sets(parent: Ints) -> None:
    """Turn parents into labels. A parent always comes before its children."""
    sets = 0
    for i in range(len(parent)):
        if parent[i] == i:
            parent[i] = sets
            sets += 1
        elif parent[i] >= 0:
            parent[i] = parent[parent[i]]
