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
    """Sum whole-number weights by group. Sums under 2**53 are exact, and so the same in any order.

    Parameters
    ----------
    group, weights
        For each row: its group, from 0, and its weight.
    groups
        The least length of the result.

    Returns
    -------
    Ints
        The sum for each group, or 0 where it has no rows.
    """
    return np.bincount(group, weights, groups).astype(np.int64)


def largest_by_group(group: Ints, counts: Ints, groups: int) -> Ints:
    """The largest count in each group, or 0. The arguments are as for `tally`."""
    largest = np.zeros(groups, np.int64)
    np.maximum.at(largest, group, counts.astype(np.int64))
    return largest


def sum_by_key(keys: Ints, counts: Ints) -> tuple[Ints, Ints]:
    """Sum the counts of equal keys.

    Parameters
    ----------
    keys
        Any whole numbers, in any order, of shape (n,).
    counts
        Of shape (n,), or (n, k) to sum k columns at once.

    Returns
    -------
    keys : Ints
        The distinct keys, ascending.
    sums : Ints
        One sum, or one row of sums, for each of those.
    """
    if counts.ndim == 1 and len(keys):
        lowest = keys.min()
        if int(keys.max()) - int(lowest) < len(keys):  # So narrow a range needs no sorting.
            offsets = (keys - lowest).astype(np.intp, copy=False)
            present = np.flatnonzero(np.bincount(offsets))
            return present.astype(keys.dtype) + lowest, tally(offsets, counts, 0)[present]
    first = np.flatnonzero(run_starts(keys))
    if 2 * len(first) < len(keys):  # Summing runs of equal keys first leaves far fewer to sort.
        keys = keys[first]
        counts = np.add.reduceat(counts, first, dtype=np.int64)
    order = np.argsort(keys, kind="stable")
    first = np.flatnonzero(run_starts(keys[order]))
    return keys[order[first]], np.add.reduceat(counts[order], first, dtype=np.int64)


def sum_parts(parts: Iterable[tuple[Ints, Ints]]) -> tuple[Ints, Ints]:
    """Combine one or more results of `sum_by_key` into one.

    They are merged whenever those that wait have more keys than the merged one, so memory follows
    the number of distinct keys and not the number of parts.
    """
    held: list[tuple[Ints, Ints]] = []
    for part in parts:
        held.append(part)
        waiting_keys = sum(len(keys) for keys, _ in held[1:])
        if waiting_keys > max(len(held[0][0]), _UNMERGED_KEYS):
            held = [_merge_sums(held)]
    return _merge_sums(held)


def _merge_sums(parts: list[tuple[Ints, Ints]]) -> tuple[Ints, Ints]:
    keys, sums = zip(*parts, strict=True)
    return sum_by_key(np.concatenate(keys), np.concatenate(sums))


def largest_first(counts: Ints, most_rows: int) -> Ints:
    """The rows of up to `most_rows` of the largest counts. Of equal ones, the earlier is first."""
    least = np.partition(counts, -most_rows)[-most_rows] if len(counts) > most_rows else 0
    rows = np.flatnonzero(counts >= least)
    return rows[np.argsort(-counts[rows], kind="stable")[:most_rows]]


def weighted_quantile(values: Floats, weights: Ints, share: float | Floats) -> Any:
    """The least value that has `share` of the total weight at or below it.

    Parameters
    ----------
    values, weights
        Of one length, which is at least 1.
    share
        From 0 to 1, or an array of such shares.

    Returns
    -------
    float or Floats
        One of the `values` for each share. It never interpolates.
    """
    order = np.argsort(values)
    running = np.cumsum(weights[order])
    return values[order[np.searchsorted(running, share * running[-1])]]
