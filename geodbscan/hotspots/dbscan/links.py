"""DBSCAN's second stage: join core points that are within eps of each other.

The cores are kept in disjoint sets (union-find), and linked from the leaves up:

1. Within a leaf, a flood from core to core makes the first sets.
2. At each parent, only links from one child to the other are still to make. Pairs of balls under
   the two are skipped if they are over eps apart, or if all their cores are in one set already.
   Only what is left at the leaves is tested point by point.
3. The sets are numbered in the order of their first points.
"""

import math
from typing import NamedTuple

import numpy as np

from geodbscan._core.arrays import Flags, Ints
from geodbscan._core.compiled import as_int64, inlined, kernel
from geodbscan._core.lanes import first_lane, first_lanes, load, store
from geodbscan._core.workers import Workers
from geodbscan.hotspots.dbscan.leaves import load_leaf, roughly_within, within
from geodbscan.hotspots.dbscan.time_limit import (
    TimeLimit,
    is_within_itself,
    leaf_in_time_of_node,
    leaf_in_time_of_point,
    node_width,
    nodes_in_time,
)
from geodbscan.hotspots.dbscan.tree import (
    MAX_DEPTH,
    PAD,
    BallTree,
    branch_nodes,
    position,
    to_centre_squared,
)


class _Forest(NamedTuple):
    """Disjoint sets of core points. A set's root is its first point.

    Attributes
    ----------
    parent
        For each point: an earlier one of its set, itself if it is the root, or -1 if it is no core.
    member
        For each node: one of its cores, or -1 if it has none.
    united
        For each node: whether all its cores are known to be in one set.
    """

    parent: Ints
    member: Ints
    united: Flags


def link_cores(
    tree: BallTree, cores: Ints, reach: float, limit: TimeLimit | None, workers: Workers
) -> Ints:
    """Group the cores into clusters: those that a chain of cores joins, with no step over eps.

    Parameters
    ----------
    cores
        As `find_cores` returns them.
    reach, limit
        eps as a chord, and the limit in time if there is one.

    Returns
    -------
    Ints
        Each point's cluster, in the tree's order: from 0 for the cores, and -1 for all others.
    """
    nodes = len(tree.ball)
    forest = _Forest(
        np.empty(len(tree.x), np.int32), np.empty(nodes, np.int32), np.empty(nodes, dtype=bool)
    )

    def link(children_first: Ints) -> None:
        """Make every link inside each of these nodes."""
        pending = np.empty((2 * MAX_DEPTH, 2), np.int64)
        _link_within(tree, children_first, cores, reach, limit, forest, pending)

    # Inside a branch, links touch that branch's points only, so threads need no locks.
    workers.map(lambda top: link(branch_nodes(tree, top)), tree.branches.tolist())
    link(tree.trunk)
    _number_sets(tree.start, cores, forest.parent)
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
    if a < b:
        a, b = b, a
    parent[a] = b


@kernel
def _link_within(
    tree: BallTree,
    nodes: Ints,
    cores: Ints,
    reach: float,
    limit: TimeLimit | None,
    forest: _Forest,
    pending: Ints,
) -> None:
    """Make every link inside each of the nodes, which come children first."""
    parent, member, united = forest
    for node in nodes:
        if tree.after[node] == node + 1:
            member[node] = tree.start[node] + first_lane(cores[node]) if cores[node] else -1
            united[node] = _link_in_leaf(tree, node, cores[node], reach, limit, parent) <= 1
            continue
        a, b = node + 1, as_int64(tree.after[node + 1])
        member[node] = member[b] if member[a] < 0 else member[a]
        united[node] = united[a] & united[b]
        if member[a] >= 0 and member[b] >= 0:
            _link_across(tree, a, b, cores, reach, limit, forest, pending)
            united[node] &= _root(parent, as_int64(member[a])) == _root(parent, as_int64(member[b]))


@inlined
def _link_in_leaf(
    tree: BallTree, node: int, unlinked: int, reach: float, limit: TimeLimit | None, parent: Ints
) -> int:
    """Start the sets of one leaf's cores, the bits `unlinked`, and return how many there are."""
    first = as_int64(tree.start[node])
    store(parent, first, first_lanes(tree.stop[node] - first), -1)
    if not unlinked:
        return 0
    if is_within_itself(tree.ball, limit, node, reach):
        store(parent, first, unlinked, first + first_lane(unlinked))
        return 1
    leaf = load_leaf(tree, node)
    sets = 0
    while unlinked:  # Each round floods one set from its first point.
        members = unlinked & -unlinked  # This keeps only the lowest bit.
        unlinked ^= members
        frontier = members
        while frontier and unlinked:
            point = first + first_lane(frontier)
            in_time = unlinked & leaf_in_time_of_point(limit, first, point)
            near = within(tree, leaf, in_time, position(tree, point), reach)
            frontier = (frontier & (frontier - 1)) | near
            members |= near
            unlinked ^= near
        store(parent, first, members, first + first_lane(members))
        sets += 1
    return sets


@inlined
def _link_across(
    tree: BallTree,
    left: int,
    right: int,
    cores: Ints,
    reach: float,
    limit: TimeLimit | None,
    forest: _Forest,
    pending: Ints,
) -> None:
    """Make the links between two nodes, skipping pairs of balls that are far or already joined."""
    ball, after = tree.ball, tree.after
    parent, member, united = forest
    pending[0, 0], pending[0, 1] = left, right
    depth = 1
    while depth:
        depth -= 1
        a, b = pending[depth, 0], pending[depth, 1]
        apart = math.sqrt(to_centre_squared(ball, a, ball[b, 0], ball[b, 1], ball[b, 2]))
        slack = ball[a, 3] + ball[b, 3] + PAD
        all_in_time, any_in_time = nodes_in_time(limit, a, b)
        if (member[a] < 0) | (member[b] < 0) | (apart - slack > reach) | (not any_in_time):
            continue
        both_united = united[a] & united[b]
        if both_united:
            root_a, root_b = _root(parent, as_int64(member[a])), _root(parent, as_int64(member[b]))
            if root_a == root_b:
                continue
            if all_in_time and apart + slack <= reach:
                _unite(parent, root_a, root_b)
                continue
        # Make `a` the node to open: the wider one, unless that is a leaf.
        is_b_wider = node_width(ball, limit, b) > node_width(ball, limit, a)
        if after[a] == a + 1 or (after[b] != b + 1 and is_b_wider):
            a, b = b, a
        if after[a] == a + 1:
            _link_leaves(tree, a, b, cores, reach, limit, parent, both_united)
            continue
        # The nearer child goes first: one link there may settle all the rest.
        near, far = a + 1, as_int64(after[a + 1])
        x, y, z = ball[b, 0], ball[b, 1], ball[b, 2]
        if to_centre_squared(ball, far, x, y, z) < to_centre_squared(ball, near, x, y, z):
            near, far = far, near
        pending[depth, 0], pending[depth, 1] = far, b
        pending[depth + 1, 0], pending[depth + 1, 1] = near, b
        depth += 2


@inlined
def _link_leaves(
    tree: BallTree,
    a: int,
    b: int,
    cores: Ints,
    reach: float,
    limit: TimeLimit | None,
    parent: Ints,
    one_is_enough: bool,
) -> None:
    """Join each core of one leaf to the cores of another that are within its reach.

    `one_is_enough` says that each leaf's cores are in one set, so the first link joins them all.
    """
    leaf_a, leaf_b = load_leaf(tree, a), load_leaf(tree, b)
    _, todo = roughly_within(leaf_a, leaf_b.x, leaf_b.y, leaf_b.z, 0.0, reach + leaf_b.radius)
    _, any_in_time = leaf_in_time_of_node(limit, leaf_a.first, b)
    todo &= cores[a] & any_in_time
    parents_b = load(parent, leaf_b.first, cores[b])
    while todo:
        i = leaf_a.first + first_lane(todo)
        todo &= todo - 1
        in_time = cores[b] & leaf_in_time_of_point(limit, leaf_b.first, i)
        near = within(tree, leaf_b, in_time, position(tree, i), reach)
        while near:
            j = leaf_b.first + first_lane(near)
            # Clear j, and the cores that share its parent, since this link joins them too.
            near &= (near - 1) & ~(parents_b == parent[j])
            _unite(parent, i, j)
            if one_is_enough:
                return


@kernel
def _number_sets(start: Ints, cores: Ints, parent: Ints) -> None:
    """Replace each core's parent by the number of its set.

    A parent comes before its children, so it has its number by the time that they need it. The
    cores of a leaf that share a parent are numbered together.
    """
    sets = 0
    for node in range(len(cores)):
        first = start[node]
        todo = cores[node]
        if not todo:
            continue
        parents = load(parent, first, todo)
        while todo:
            point = first + first_lane(todo)
            siblings = todo & (parents == parent[point])
            todo ^= siblings
            is_root = parent[point] == point
            store(parent, first, siblings, sets if is_root else parent[parent[point]])
            sets += is_root
