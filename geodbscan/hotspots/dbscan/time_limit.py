"""A second condition on neighbours: that their times are no more than a limit apart.

The three stages pass a `TimeLimit` to the tests here, or None if only distance counts. numba
compiles a kernel once for each, and with None the tests cost nothing.

Times are whole ticks of a clock or floating-point seconds. Every test is a subtraction compared
with the limit. Rounding keeps the order of differences, so a span never overrules its points.
"""

from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from geodbscan._core.arrays import Floats, Ints
from geodbscan._core.compiled import inlined, kernel
from geodbscan._core.lanes import ALL_LANES, LANES, load
from geodbscan.hotspots.dbscan.tree import PAD, BallTree

#: Times as int64 or float64, in any one unit.
Moments: TypeAlias = NDArray[np.number[Any]]


class TimeLimit(NamedTuple):
    """The times of a tree's points, and how far apart neighbours may be.

    Attributes
    ----------
    eps
        The limit, inclusive, with the unit and the type of the times.
    time
        Each point's time, in the tree's order. Spare ones follow, so a leaf can load all lanes.
    earliest, latest
        The span of each node's times.
    width
        Each node's radius or half its span, whichever is more, as a chord.
    """

    eps: Any
    time: Moments
    earliest: Moments
    latest: Moments
    width: Floats


def limit_times(tree: BallTree, times: Moments, eps: float, chord_per_unit: float) -> TimeLimit:
    """Give a tree's points their times.

    Parameters
    ----------
    times, eps
        Each row's time, and the limit in the same unit.
    chord_per_unit
        The chord that counts as much as one such unit. It affects only the speed.
    """
    time = np.zeros(len(times) + LANES, times.dtype)
    time[: len(times)] = times[tree.row]
    earliest, latest = np.empty((2, len(tree.ball)), times.dtype)
    _fit_spans(tree.start, tree.stop, tree.after, time, earliest, latest)
    width = np.maximum(tree.ball[:, 3], (latest - earliest) * (chord_per_unit / 2))
    return TimeLimit(np.array(eps, times.dtype).item(), time, earliest, latest, width)


@kernel
def _fit_spans(
    start: Ints, stop: Ints, after: Ints, time: Moments, earliest: Moments, latest: Moments
) -> None:
    """Fill in each node's `earliest` and `latest`, from the leaves up."""
    for node in range(len(after) - 1, -1, -1):
        if after[node] == node + 1:
            own = time[start[node] : stop[node]]
            earliest[node], latest[node] = own.min(), own.max()
        else:
            a, b = node + 1, after[node + 1]
            earliest[node], latest[node] = min(earliest[a], earliest[b]), max(latest[a], latest[b])


@inlined
def node_width(ball: Floats, limit: TimeLimit | None, node: int) -> Any:
    """How large a node is, as a chord. Of two nodes, a search opens the wider."""
    if limit is None:
        return ball[node, 3]
    return limit.width[node]


@inlined
def nodes_in_time(limit: TimeLimit | None, a: int, b: int) -> tuple[bool, bool]:
    """Whether every pair of points from two nodes is within the limit, and whether any may be."""
    if limit is None:
        return True, True
    earliest, latest = limit.earliest, limit.latest
    every = max(latest[a] - earliest[b], latest[b] - earliest[a]) <= limit.eps
    some = max(earliest[a] - latest[b], earliest[b] - latest[a]) <= limit.eps
    return every, some


@inlined
def is_within_itself(ball: Floats, limit: TimeLimit | None, node: int, reach: float) -> bool:
    """Whether a node is so small that all its points are each other's neighbours."""
    return bool(2 * (ball[node, 3] + PAD) <= reach and nodes_in_time(limit, node, node)[0])


@inlined
def leaf_in_time_of_node(limit: TimeLimit | None, first: int, node: int) -> tuple[int, int]:
    """Test the leaf whose points start at `first` against a node's span.

    Returns
    -------
    every, some : int
        The bits of the points that are within the limit of all the node's points, and of those that
        may be within the limit of any. Lanes that hold no point may be in either.
    """
    if limit is None:
        return ALL_LANES, ALL_LANES
    times = load(limit.time, first, ALL_LANES)
    past_earliest, past_latest = times - limit.earliest[node], times - limit.latest[node]
    every = (past_earliest <= limit.eps) & (past_latest >= -limit.eps)
    some = (past_latest <= limit.eps) & (past_earliest >= -limit.eps)
    return every, some


@inlined
def leaf_in_time_of_point(limit: TimeLimit | None, first: int, point: int) -> int:
    """The bits of a leaf's points, which start at `first`, that are within the limit of a point."""
    if limit is None:
        return ALL_LANES
    later = load(limit.time, first, ALL_LANES) - limit.time[np.uint32(point)]
    near: int = (later <= limit.eps) & (later >= -limit.eps)
    return near


@inlined
def gap_to_point(limit: TimeLimit | None, point: int, other: int) -> tuple[Any, Any]:
    """The time between two points, and the other's own time, so that the earlier wins a tie."""
    if limit is None:
        return 0, 0
    return abs(limit.time[other] - limit.time[point]), limit.time[other]


@inlined
def gap_to_node(limit: TimeLimit | None, point: int, node: int) -> tuple[Any, Any]:
    """No more than the least `gap_to_point` from a point to any of a node's points."""
    if limit is None:
        return 0, 0
    time = limit.time[point]
    nearest = min(max(time, limit.earliest[node]), limit.latest[node])
    return abs(nearest - time), nearest


@inlined
def is_in_time(limit: TimeLimit | None, gap: tuple[Any, Any]) -> Any:
    """Whether the result of `gap_to_point` or `gap_to_node` is within the limit."""
    if limit is None:
        return True
    return gap[0] <= limit.eps
