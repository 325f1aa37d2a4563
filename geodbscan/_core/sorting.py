"""A stable radix sort of whole numbers, which looks only at the bits in which they differ.

numpy's own sort runs on one thread, and on AMD's Zen 4 its AVX-512 code takes five times as long as
its AVX2 code does.
"""

from itertools import pairwise
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from geodbscan._core.compiled import lean_kernel
from geodbscan._core.workers import ONE_THREAD, Workers, slices

_Numbers: TypeAlias = NDArray[np.integer[Any]]

#: Keys are dealt into piles by up to so many of their bits at once.
_DIGIT_BITS = 12
#: So many keys stay in the processor's cache. More are first dealt by their highest digit.
_CACHED_KEYS = 1 << 17
#: Fewer keys than piles are left to numpy.
_FEW_KEYS = 1 << _DIGIT_BITS
_ALL_BITS = 2**64 - 1
_NO_ROWS = np.empty(0, np.intp)


class _Keyed(NamedTuple):
    """Unsigned 64-bit keys, and a row that moves with each, or no rows at all."""

    keys: _Numbers
    rows: _Numbers

    def take(self, span: slice) -> "_Keyed":
        return _Keyed(self.keys[span], self.rows[span])


def sort_keys(keys: _Numbers, low_mask: int, spare: NDArray[Any], workers: Workers) -> None:
    """Sort 64-bit keys, none negative, in place. The lowest bits, `low_mask`, do not count.

    `spare` is as large as the keys, and is written over.
    """
    if len(keys) < _FEW_KEYS:
        keys.sort()
        return
    given, other = (_Keyed(array.view(np.uint64), _NO_ROWS) for array in (keys, spare))
    _sort(given, other, False, _ALL_BITS & ~low_mask, workers)


def stable_order(keys: _Numbers) -> _Numbers:
    """The rows in the order of their keys. Of equal ones, the earlier goes first."""
    if len(keys) < _FEW_KEYS:
        return np.argsort(keys, kind="stable")
    given = _Keyed(keys.astype(np.uint64), np.arange(len(keys)))
    if keys.dtype.kind == "i":
        given.keys[:] ^= np.uint64(2**63)  # Negative numbers go first.
    _sort(given, _Keyed(*map(np.empty_like, given)), False, _ALL_BITS, ONE_THREAD)
    return given.rows


def _sort(given: _Keyed, other: _Keyed, moves: bool, bits: int, workers: Workers) -> None:
    """Sort by these `bits`. The result is in `other` if it `moves`, and else where it was given."""
    bits &= int(np.bitwise_or.reduce(given.keys) ^ np.bitwise_and.reduce(given.keys))
    if bits and len(given.keys) > _CACHED_KEYS:
        _sort_from_the_top(given, other, moves, bits, workers)
        return
    for shift, width in _digits(bits):
        counts = np.zeros(1 << width, np.int64)
        _count(given.keys, shift, counts)
        _deal(*given, shift, counts.cumsum() - counts, *other)
        given, other, moves = other, given, not moves
    if moves:
        other.keys[:], other.rows[:] = given


def _digits(bits: int) -> list[tuple[int, int]]:
    """The shift and width of digits that hold these bits, lowest first, and of about one width."""
    digits = []
    while bits:
        shift, left = (bits & -bits).bit_length() - 1, bits.bit_count()
        width = -(-left // -(-left // _DIGIT_BITS))
        digits.append((shift, width))
        bits &= -1 << shift + width
    return digits


def _sort_from_the_top(
    given: _Keyed, other: _Keyed, moves: bool, bits: int, workers: Workers
) -> None:
    """Deal the keys by their highest digit, and then sort each run of piles."""
    size, shift = len(given.keys), max(bits.bit_length() - _DIGIT_BITS, 0)
    pieces = [given.take(piece) for piece in slices(size, max(_CACHED_KEYS, size // 64))]
    counts, numbers = np.zeros((len(pieces), 1 << _DIGIT_BITS), np.int64), range(len(pieces))
    workers.map(lambda n: _count(pieces[n].keys, shift, counts[n]), numbers)
    edges = np.append(0, counts.sum(axis=0).cumsum())
    slots = edges[:-1] + counts.cumsum(axis=0) - counts
    workers.map(lambda n: _deal(*pieces[n], shift, slots[n], *other), numbers)
    # A run fits the cache, or else it is a single pile.
    piles = np.searchsorted(edges, np.arange(0, size, _CACHED_KEYS), "right")
    cuts = sorted({*edges[piles - 1].tolist(), *edges[piles].tolist(), size})
    runs = [slice(*ends) for ends in pairwise(cuts)]

    def finish(run: slice, workers: Workers = ONE_THREAD) -> None:
        _sort(other.take(run), given.take(run), not moves, bits, workers)

    large = [run for run in runs if run.stop - run.start > max(size // 4, _CACHED_KEYS)]
    for run in large:
        finish(run, workers)
    workers.map(finish, [run for run in runs if run not in large])


@lean_kernel
def _count(keys: _Numbers, shift: int, counts: _Numbers) -> None:
    """Add to the count of each key's digit. There are as many counts as a digit has values."""
    low, mask = np.uint64(shift), np.uint64(len(counts) - 1)
    for i in range(len(keys)):
        counts[keys[i] >> low & mask] += 1


@lean_kernel
def _deal(
    keys: _Numbers,
    rows: _Numbers,
    shift: int,
    slots: _Numbers,
    dealt_keys: _Numbers,
    dealt_rows: _Numbers,
) -> None:
    """Put each key, and its row if it has one, in the next free slot of its digit's pile."""
    low, mask = np.uint64(shift), np.uint64(len(slots) - 1)
    for i in range(len(keys)):
        key = keys[i]
        slot = np.uint64(slots[key >> low & mask])
        slots[key >> low & mask] += 1
        dealt_keys[slot] = key
        if len(rows):
            dealt_rows[slot] = rows[i]
