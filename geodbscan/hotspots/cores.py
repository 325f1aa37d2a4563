"""DBSCAN's first stage: which points have enough weight within eps."""

import numpy as np

from geodbscan._core.arrays import Flags, Floats, Ints
from geodbscan._core.compiled import inlined, kernel, wide
from geodbscan._core.workers import Workers
from geodbscan.hotspots.tree import MAX_DEPTH, PAD, BallTree, squared, to_centre_squared


def find_cores(tree: BallTree, reach: float, needed: int, workers: Workers) -> Flags:
    """Flag the points, in the tree's order, with `needed` weight within the chord `reach`."""
    core = np.zeros(len(tree.x), dtype=bool)
    workers.map(lambda top: _mark_cores(tree, top, reach, needed, core), tree.branches.tolist())
    return core


@inlined
def _narrow(
    nodes: tuple[Floats, Ints, Ints],
    query: tuple[float, float, float, float],
    reach: float,
    missing: int,
    lists: Ints,
    begin: int,
    end: int,
) -> tuple[int, int, int]:
    """Test the nodes in lists[begin:end] against a query ball, opening those wider than it.

    Nodes in reach of the whole query are taken off the `missing` weight. Those in reach of only
    part of it are listed from `end` on. Returns the weight missing, the weight listed, and the
    end of the new list.
    """
    ball, after, total = nodes
    x, y, z, radius = query
    undecided, filled = 0, end
    for slot in range(begin, end):
        node = lists[slot]
        last = after[node]
        while node < last:
            apart = to_centre_squared(ball, node, x, y, z)
            slack = radius + ball[node, 3] + PAD
            if apart <= (reach + slack) ** 2:
                if slack < reach and apart <= (reach - slack) ** 2:
                    missing -= total[node]
                elif ball[node, 3] > radius and after[node] != node + 1:
                    node = np.uint32(node + 1)
                    continue
                else:
                    lists[filled] = node
                    filled += 1
                    undecided += total[node]
            node = after[node]
        if missing <= 0:
            break
    return missing, undecided, filled


@kernel
def _mark_cores(tree: BallTree, top: int, reach: float, needed: int, core: Flags) -> None:
    """Set `core` for each point under the node `top` that has `needed` weight within `reach`.

    Each node is handed the nodes that its parent left undecided, so whole balls are settled at once
    where that is possible, and points are tested one by one only in the leaves.
    """
    x, y, z, weight, ball, start, stop = (
        tree.x, tree.y, tree.z, tree.weight, tree.ball, tree.start, tree.stop,
    )  # fmt: skip
    nodes = ball, tree.after, tree.total
    lists = np.empty(2 * len(ball) + 1, np.uint32)
    lists[0] = 0
    pending = np.empty((MAX_DEPTH, 4), np.int64)
    pending[0, 0], pending[0, 1], pending[0, 2], pending[0, 3] = top, 0, 1, needed
    depth = 1
    while depth:
        depth -= 1
        node, begin, end = pending[depth, 0], pending[depth, 1], pending[depth, 2]
        if end + len(ball) + 1 > len(lists):  # Room for two more lists of every leaf.
            longer = np.empty(2 * len(lists), np.uint32)
            for slot in range(end):
                longer[slot] = lists[slot]
            lists = longer
        query = ball[node, 0], ball[node, 1], ball[node, 2], ball[node, 3]
        missing, undecided, filled = _narrow(
            nodes, query, reach, pending[depth, 3], lists, begin, end
        )
        if missing <= 0:
            for i in range(start[node], stop[node]):
                core[i] = True
        elif missing > undecided:
            continue
        elif tree.after[node] != node + 1:
            for child in (wide(tree.after[node + 1]), node + 1):
                pending[depth, 0], pending[depth, 1] = child, end
                pending[depth, 2], pending[depth, 3] = filled, missing
                depth += 1
        else:
            for i in range(start[node], stop[node]):
                px, py, pz = x[i], y[i], z[i]
                short, possible, last = _narrow(
                    nodes, (px, py, pz, 0.0), reach, missing, lists, end, filled
                )
                for slot in range(filled, last):
                    if short <= 0 or short > possible:
                        break
                    leaf = lists[slot]
                    possible -= tree.total[leaf]
                    for j in range(start[leaf], stop[leaf]):
                        near = squared(x[j] - px, y[j] - py, z[j] - pz) <= reach * reach
                        short -= weight[j] if near else 0
                core[i] = short <= 0
