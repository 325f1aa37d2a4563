"""The array types that the stages pass, and exact sums by group."""

from collections.abc import Iterable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.floating[Any]]
Ints: TypeAlias = NDArray[np.integer[Any]]
Flags: TypeAlias = NDArray[np.bool_]
Times: TypeAlias = NDArray[np.datetime64]

#: Fewer keys than this take little memory, so `sum_parts` lets them wait to be merged.
_UNMERGED_KEYS = 1 << 20


def run_starts(*columns: NDArray[Any]) -> Flags:
    """True at each row that differs from the one before it in any column."""
    starts = np.zeros(len(columns[0]), dtype=bool)
    starts[:1] = True
    for column in columns:
        starts[1:] |= column[1:] != column[:-1]
    return starts


def tally(group: Ints, weights: NDArray[Any], groups: int) -> Ints:
    """Sum whole-number weights by group. Exact, so in any order, for sums under 2**53."""
    return np.bincount(group, weights, groups).astype(np.int64)


def most(group: Ints, counts: Ints, groups: int) -> Ints:
    """The largest count in each group, or 0."""
    largest = np.zeros(groups, np.int64)
    np.maximum.at(largest, group, counts.astype(np.int64))
    return largest


def sum_by_key(keys: Ints, counts: Ints) -> tuple[Ints, Ints]:
    """The distinct keys in order, and the sum of each one's counts or rows of counts."""
    if counts.ndim == 1 and len(keys) and int(keys.max()) - int(low := keys.min()) < len(keys):
        above = (keys - low).astype(np.intp, copy=False)  # So few values need no sorting.
        seen = np.flatnonzero(np.bincount(above))
        return seen.astype(keys.dtype) + low, tally(above, counts, 0)[seen]
    if 2 * len(first := np.flatnonzero(run_starts(keys))) < len(keys):
        keys, counts = keys[first], np.add.reduceat(counts, first, dtype=np.int64)
    order = np.argsort(keys, kind="stable")
    first = np.flatnonzero(run_starts(keys[order]))
    return keys[order[first]], np.add.reduceat(counts[order], first, dtype=np.int64)


def sum_parts(parts: Iterable[tuple[Ints, Ints]]) -> tuple[Ints, Ints]:
    """Combine `sum_by_key` results as they come, so that memory follows the distinct keys."""
    held: list[tuple[Ints, Ints]] = []
    for part in parts:
        held.append(part)
        if sum(len(keys) for keys, _ in held[1:]) > max(len(held[0][0]), _UNMERGED_KEYS):
            held = [sum_by_key(*map(np.concatenate, zip(*held, strict=True)))]
    return sum_by_key(*map(np.concatenate, zip(*held, strict=True)))


def largest_first(counts: Ints, most_rows: int) -> Ints:
    """The rows of up to so many of the largest counts. Of equal ones, the earlier goes first."""
    least = np.partition(counts, -most_rows)[-most_rows] if len(counts) > most_rows else 0
    rows = np.flatnonzero(counts >= least)
    return rows[np.argsort(-counts[rows], kind="stable")[:most_rows]]


def weighted_quantile(values: Floats, weights: Ints, share: float | Floats) -> Any:
    """The least value with `share` of the weight at or below it, for one share or an array."""
    order = np.argsort(values)
    running = np.cumsum(weights[order])
    return values[order[np.searchsorted(running, share * running[-1])]]
