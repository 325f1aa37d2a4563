"""DBSCAN's first stage: which points have enough weight within eps."""

from typing import NamedTuple

import numpy as np

from geodbscan._core.arrays import Ints
from geodbscan._core.compiled import inlined, lean_kernel, wide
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
from geodbscan.hotspots.leaves import load_leaf, roughly_within, within
from geodbscan.hotspots.tree import MAX_DEPTH, PAD, BallTree, to_centre_squared


class _Scratch(NamedTuple):
    """One thread's working space."""

    lists: Ints
    queue: Ints
    crossed: Ints
    pending: Ints
    short: Ints
    spare: Ints


def find_cores(tree: BallTree, reach: float, needed: int, workers: Workers) -> Ints:
    nodes = len(tree.ball)
    cores = np.zeros(nodes, np.int64)

    def mark(top: int) -> None:
        room, done = 2 * nodes + 2, False
        while not done:
            scratch = _Scratch(
                np.empty(room, np.uint32),
                np.empty(nodes + 2, np.uint32),
                np.empty(nodes + 1, np.int64),
                np.empty((MAX_DEPTH, 4), np.int64),
                np.empty(LANES, np.int64),
                np.empty(LANES, np.int64),
            )
            done = _mark_cores(tree, top, reach, needed, scratch, cores)
            room *= 2

    workers.map(mark, tree.branches.tolist())
    return cores


@lean_kernel
def _mark_cores(
    tree: BallTree, top: int, reach: float, needed: int, scratch: _Scratch, cores: Ints
) -> bool:
    after, lists, pending = tree.after, scratch.lists, scratch.pending
    lists[0] = 0
    pending[0, 0], pending[0, 1], pending[0, 2], pending[0, 3] = top, 0, 1, needed
    depth = 1
    while depth:
        depth -= 1
        node, begin, end = pending[depth, 0], pending[depth, 1], pending[depth, 2]
        if end + len(after) >= len(lists):
            return False
        missing, undecided, filled = _narrow(
            tree, node, reach, pending[depth, 3], scratch, begin, end
        )
        if missing <= 0:
            for below in range(node, wide(after[node])):
                if after[below] == below + 1:
                    cores[below] = first_lanes(tree.stop[below] - tree.start[below])
        elif missing > undecided:
            continue
        elif after[node] == node + 1:
            cores[node] = _leaf_cores(tree, node, reach, missing, undecided, scratch, end, filled)
        else:
            for child in (wide(after[node + 1]), node + 1):
                pending[depth, 0], pending[depth, 1] = child, end
                pending[depth, 2], pending[depth, 3] = filled, missing
                depth += 1
    return True


@inlined
def _narrow(
    tree: BallTree, query: int, reach: float, missing: int, scratch: _Scratch, begin: int, end: int
) -> tuple[int, int, int]:
    ball, after, total, lists, queue = (
        tree.ball,
        tree.after,
        tree.total,
        scratch.lists,
        scratch.queue,
    )
    x, y, z, radius = ball[query, 0], ball[query, 1], ball[query, 2], ball[query, 3]
    for slot in range(end - begin):
        queue[slot] = lists[np.uint32(begin + slot)]
    head, tail, undecided, filled = 0, end - begin, 0, end
    while head < tail and missing > 0:
        node = queue[np.uint32(head)]
        head += 1
        apart = to_centre_squared(ball, node, x, y, z)
        slack = radius + ball[node, 3] + PAD
        inside = apart <= (reach - slack) * abs(reach - slack)
        crossed = (apart <= (reach + slack) * (reach + slack)) ^ inside
        inner = after[node] != node + 1
        opened = crossed & inner & (ball[node, 3] > radius)
        listed = crossed ^ opened
        missing -= total[node] * inside
        undecided += total[node] * listed
        lists[np.uint32(filled)] = node
        filled += listed
        queue[np.uint32(tail)], queue[np.uint32(tail + 1)] = (
            node + 1,
            after[np.uint32(node + inner)],
        )
        tail += 2 * opened
    return missing, undecided, filled


@inlined
def _leaf_cores(
    tree: BallTree,
    leaf: int,
    reach: float,
    missing: int,
    undecided: int,
    scratch: _Scratch,
    begin: int,
    end: int,
) -> int:
    ball, after, total = tree.ball, tree.after, tree.total
    lists, queue, crossed, _, short, spare = scratch
    points = load_leaf(tree, leaf)
    first, own = points.first, points.own
    shorts, spares = where(own, missing, 0), where(own, undecided - missing, -1)
    found = 0
    for slot in range(begin, end):
        node = lists[slot]
        last = after[node]
        while node < last:
            radius = ball[node, 3]
            inside, touched = roughly_within(
                points, ball[node, 0], ball[node, 1], ball[node, 2], reach - radius, reach + radius
            )
            partly = touched & ~inside & own
            if after[node] != node + 1 and partly:
                node = np.uint32(node + 1)
                continue
            shorts = where(inside, shorts - total[node], shorts)
            spares = where(touched, spares, spares - total[node])
            queue[found], crossed[found] = node, partly
            found += partly != 0
            node = after[node]
    store(short, 0, ALL_LANES, shorts)
    store(spare, 0, ALL_LANES, spares)
    unsettled = ~((shorts <= 0) | (spares <= -1))
    for slot in range(found):
        todo = crossed[slot] & unsettled
        if not todo:
            continue
        other = queue[slot]
        theirs = load_leaf(tree, other)
        weights = load(tree.weight, theirs.first, theirs.own if tree.weighted else 0)
        whole = total[other]
        while todo:
            lane = first_lane(todo)
            todo &= todo - 1
            near = within(tree, theirs, theirs.own, first + lane, reach)
            weight = add_up(where(near, weights, 0)) if tree.weighted else count_lanes(near)
            short[lane] -= weight
            spare[lane] -= whole - weight
        unsettled = ~((load(short, 0, ALL_LANES) <= 0) | (load(spare, 0, ALL_LANES) <= -1))
    return own & (load(short, 0, ALL_LANES) <= 0)
