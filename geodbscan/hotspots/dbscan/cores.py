"""DBSCAN's first stage: which points have enough weight within eps.

It walks down the tree, and settles all the points of a node at once where it can. The node in hand
is the *query*. Any other ball is within eps of all of the query's ball, beyond eps from all of it,
or *undecided*.

1. A query no wider than eps may have enough weight of its own. Any other takes its parent's list
   of undecided nodes, and tests those again (`_narrow`).
2. If the weight within eps is now enough, all its points are cores. If it falls short even with
   all the undecided weight, none is. Otherwise its children go on with the shorter list.
3. At a leaf, each of its points is tested against the undecided balls (`_count_balls`), and then
   against the points of the leaves that its circle cuts through (`_count_points`).
"""

from typing import NamedTuple

import numpy as np

from geodbscan._core.arrays import Ints
from geodbscan._core.compiled import as_int64, inlined, kernel
from geodbscan._core.lanes import (
    ALL_LANES,
    LANES,
    add_up,
    count_lanes,
    first_lane,
    first_lanes,
    load,
    store,
    where,
)
from geodbscan._core.workers import Workers
from geodbscan.hotspots.dbscan.leaves import Leaf, load_leaf, roughly_within, within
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
    position,
    squared,
    to_centre_squared,
)


class _Scratch(NamedTuple):
    """One thread's working space.

    Attributes
    ----------
    pending
        A stack of the queries still to settle. A row holds the node, the two ends of its parent's
        list in `lists`, and the weight that its points still need.
    lists
        The lists of undecided nodes, end to end: one for each level down from the top.
    queue
        Nodes that are waiting to be tested.
    crossed
        For each leaf in `queue`, the bits of the query's points whose circle may cut through it.
    short
        For each point of a query leaf, the weight that it still needs. At 0 or less it is a core.
    spare
        For each such point, the undecided weight that it can do without. Under 0 it is no core.
    """

    pending: Ints
    lists: Ints
    queue: Ints
    crossed: Ints
    short: Ints
    spare: Ints


def find_cores(
    tree: BallTree, reach: float, limit: TimeLimit | None, needed: int, workers: Workers
) -> Ints:
    """Find the core points.

    Parameters
    ----------
    reach, limit
        eps as a chord, and the limit in time if there is one.
    needed
        The weight that a core has within `reach`, counting its own.

    Returns
    -------
    Ints
        One integer for each node. For a leaf, bit k says whether its point k is a core. Any other
        node has 0.
    """
    nodes = len(tree.ball)
    cores = np.zeros(nodes, np.int64)

    def mark(top: int) -> None:
        """Settle one branch, with more room for its lists if they overflow."""
        room = 2 * nodes + 2
        done = False
        while not done:
            scratch = _Scratch(
                pending=np.empty((MAX_DEPTH, 4), np.int64),
                lists=np.empty(room, np.uint32),
                queue=np.empty(nodes + 2, np.uint32),
                crossed=np.empty(nodes + 1, np.int64),
                short=np.empty(LANES, np.int64),
                spare=np.empty(LANES, np.int64),
            )
            done = _mark_cores(tree, top, reach, limit, needed, scratch, cores)
            room *= 2

    workers.map(mark, tree.branches.tolist())
    return cores


@kernel
def _mark_cores(
    tree: BallTree,
    top: int,
    reach: float,
    limit: TimeLimit | None,
    needed: int,
    scratch: _Scratch,
    cores: Ints,
) -> bool:
    """Fill in `cores` under the node `top`. Returns False if `scratch.lists` is too short."""
    after, lists, pending = tree.after, scratch.lists, scratch.pending
    lists[0] = 0  # At first the root, and so the whole tree, is undecided.
    pending[0, 0], pending[0, 1], pending[0, 2], pending[0, 3] = top, 0, 1, needed
    depth = 1
    while depth:
        depth -= 1
        node, begin, end = pending[depth, 0], pending[depth, 1], pending[depth, 2]
        if end + len(after) >= len(lists):
            return False
        missing = undecided = filled = 0
        if tree.total[node] < needed or not is_within_itself(tree.ball, limit, node, reach):
            missing, undecided, filled = _narrow(
                tree, node, reach, limit, pending[depth, 3], scratch, begin, end
            )
        if missing <= 0:
            for below in range(node, as_int64(after[node])):
                if after[below] == below + 1:
                    cores[below] = first_lanes(tree.stop[below] - tree.start[below])
        elif missing > undecided:
            continue
        elif after[node] == node + 1:
            points = load_leaf(tree, node)
            leaves, unsettled = _count_balls(
                tree, points, reach, limit, missing, undecided, scratch, end, filled
            )
            cores[node] = _count_points(
                tree, node, points, reach, limit, unsettled, scratch, leaves
            )
        else:
            for child in (as_int64(after[node + 1]), node + 1):
                pending[depth, 0], pending[depth, 1] = child, end
                pending[depth, 2], pending[depth, 3] = filled, missing
                depth += 1
    return True


@inlined
def _narrow(
    tree: BallTree,
    query: int,
    reach: float,
    limit: TimeLimit | None,
    missing: int,
    scratch: _Scratch,
    begin: int,
    end: int,
) -> tuple[int, int, int]:
    """Test the nodes in lists[begin:end] against the node `query`, opening those wider than it.

    Nodes in reach of the whole query are taken off the `missing` weight. Those in reach of only
    part of it are listed from `end` on. Returns the weight missing, the weight listed, and the
    end of the new list.
    """
    ball, after, lists, queue = tree.ball, tree.after, scratch.lists, scratch.queue
    x, y, z, radius = ball[query, 0], ball[query, 1], ball[query, 2], ball[query, 3]
    width = node_width(ball, limit, query)
    for slot in range(end - begin):
        queue[slot] = lists[np.uint32(begin + slot)]
    head, tail = 0, end - begin
    undecided = 0
    filled = end
    # The processor cannot predict these tests, so the loop has no `if`. It writes to both lists
    # every time, and moves a list's end only if the entry belongs there. An unsigned index is
    # spared numba's test for a negative one.
    while head < tail and missing > 0:
        node = queue[np.uint32(head)]
        head += 1
        apart = to_centre_squared(ball, node, x, y, z)
        # Two balls of radius 0 are tested just as their points would be, so they need no padding.
        # With it, two piles that are exactly eps apart would be counted point by point.
        radii = radius + ball[node, 3]
        slack = radii + PAD * (radii > 0)
        all_in_time, any_in_time = nodes_in_time(limit, query, node)
        inside = (apart <= (reach - slack) * abs(reach - slack)) & all_in_time
        touched = (apart <= (reach + slack) * (reach + slack)) & any_in_time
        crossed = touched ^ inside
        has_children = after[node] != node + 1
        opened = crossed & has_children & (node_width(ball, limit, node) > width)
        listed = crossed ^ opened
        missing -= tree.total[node] * inside
        undecided += tree.total[node] * listed
        lists[np.uint32(filled)] = node
        filled += listed
        queue[np.uint32(tail)] = node + 1
        queue[np.uint32(tail + 1)] = after[np.uint32(node + has_children)]  # In bounds for a leaf.
        tail += 2 * opened
    return missing, undecided, filled


@inlined
def _count_balls(
    tree: BallTree,
    points: Leaf,
    reach: float,
    limit: TimeLimit | None,
    missing: int,
    undecided: int,
    scratch: _Scratch,
    begin: int,
    end: int,
) -> tuple[int, int]:
    """Count the balls under lists[begin:end] that are wholly in or out of each point's reach.

    It fills in `short` and `spare`, and lists the leaves that are neither in `queue` and `crossed`.
    Returns how many of those there are, and the points that are not settled yet.
    """
    ball, after, total = tree.ball, tree.after, tree.total
    # Lanes that hold no point start out settled, as no cores.
    short = where(points.lanes, missing, 1)
    spare = where(points.lanes, undecided - missing, -1)
    leaves = 0
    for slot in range(begin, end):
        node = scratch.lists[slot]
        last = after[node]
        while node < last:
            radius = ball[node, 3]
            inside, touched = roughly_within(
                points, ball[node, 0], ball[node, 1], ball[node, 2], reach - radius, reach + radius
            )
            all_in_time, any_in_time = leaf_in_time_of_node(limit, points.first, node)
            inside &= all_in_time
            touched &= any_in_time
            crossed = touched & ~inside & points.lanes
            if after[node] != node + 1 and crossed:
                node = np.uint32(node + 1)
                continue
            short = where(inside, short - total[node], short)
            spare = where(touched, spare, spare - total[node])
            scratch.queue[leaves], scratch.crossed[leaves] = node, crossed
            leaves += crossed != 0
            node = after[node]
    store(scratch.short, 0, ALL_LANES, short)
    store(scratch.spare, 0, ALL_LANES, spare)
    return leaves, ~((short <= 0) | (spare <= -1))


@inlined
def _count_points(
    tree: BallTree,
    query: int,
    points: Leaf,
    reach: float,
    limit: TimeLimit | None,
    unsettled: int,
    scratch: _Scratch,
    leaves: int,
) -> int:
    """Count the listed leaves point by point, until each point is settled. Returns the cores."""
    short, spare = scratch.short, scratch.spare
    for slot in range(leaves):
        todo = scratch.crossed[slot] & unsettled
        if not todo:
            continue
        other = load_leaf(tree, as_int64(scratch.queue[slot]))
        total = tree.total[scratch.queue[slot]]
        each_weighs_one = (total == count_lanes(other.lanes)) & (not tree.has_weightless)
        # In a wide neighbourhood, most leaves on its edge are cut by only one of the two limits.
        all_in_time, _ = nodes_in_time(limit, query, as_int64(scratch.queue[slot]))
        room = reach - points.radius - other.radius - PAD
        apart = squared(points.x - other.x, points.y - other.y, points.z - other.z)
        all_in_reach = (not all_in_time) and apart <= room * abs(room)
        while todo:
            lane = first_lane(todo)
            todo &= todo - 1
            point = points.first + lane
            near = other.lanes
            if not all_in_time:
                near &= leaf_in_time_of_point(limit, other.first, point)
            if not all_in_reach:
                near = within(tree, other, near, position(tree, point), reach)
            if each_weighs_one:
                weight = count_lanes(near)
            else:
                weight = add_up(load(tree.weight, other.first, near))
            short[lane] -= weight
            spare[lane] -= total - weight
            is_settled = (short[lane] <= 0) | (spare[lane] < 0)
            unsettled ^= is_settled << lane
    cores: int = load(short, 0, ALL_LANES) <= 0
    return cores & points.lanes
