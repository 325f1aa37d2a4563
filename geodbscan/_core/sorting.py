"""A radix sort of 64-bit keys on all threads, which is the first step in building a ball tree.

The keys are dealt into piles by their lowest digit, the piles are joined, and the same is done for
each higher digit in turn. Dealing keeps the order within a pile, so the keys end up sorted.

numpy's sort is as quick on most processors, but it runs on one thread, and on AMD's Zen 4 its
AVX-512 code takes five times as long as its AVX2 code. There it would nearly double the time of a
whole DBSCAN. See https://github.com/numpy/x86-simd-sort/issues/6.
"""

import math

import numpy as np

from geodbscan._core.arrays import Floats, Ints
from geodbscan._core.compiled import kernel
from geodbscan._core.workers import Workers, slices

#: The number of digits in a key. It is even, so that the last deal ends in the caller's array.
_DIGITS = 4
#: Fewer keys than this are left to numpy, since there would be more piles than keys.
_FEW_KEYS = 1 << 13
#: The fewest keys that are worth a task on a thread.
_LEAST_PIECE_KEYS = 1 << 17


def sort_keys(keys: Ints, ignored_bits: int, spare: Floats, workers: Workers) -> None:
    """Sort keys in place.

    Parameters
    ----------
    keys
        64-bit integers, none negative.
    ignored_bits
        So many of the lowest bits need not be sorted by.
    spare
        Working space of the same length and item size as `keys`. It is written over.
    """
    if len(keys) < _FEW_KEYS:
        keys.sort()
        return
    source = keys.view(np.uint64)
    target = spare.view(np.uint64)
    digit_bits = math.ceil((64 - ignored_bits) / _DIGITS)
    for digit in range(_DIGITS):
        _deal_by_digit(source, target, ignored_bits + digit * digit_bits, digit_bits, workers)
        source, target = target, source


def _deal_by_digit(keys: Ints, dealt: Ints, shift: int, digit_bits: int, workers: Workers) -> None:
    """Copy the keys into `dealt`, in the order of the digit that starts at bit `shift`."""
    piece_keys = max(_LEAST_PIECE_KEYS, math.ceil(len(keys) / workers.threads))
    pieces = [keys[piece] for piece in slices(len(keys), piece_keys)]
    counts = np.zeros((len(pieces), 1 << digit_bits), np.int64)
    workers.map(lambda n: _count_digits(pieces[n], shift, counts[n]), range(len(pieces)))
    # In each pile, a piece's keys go after those of the pieces before it, so threads never clash.
    pile_sizes = counts.sum(axis=0)
    pile_starts = pile_sizes.cumsum() - pile_sizes
    slots = pile_starts + counts.cumsum(axis=0) - counts
    workers.map(lambda n: _deal(pieces[n], shift, slots[n], dealt), range(len(pieces)))


@kernel
def _count_digits(keys: Ints, shift: int, counts: Ints) -> None:
    """Add 1 to the count of each key's digit. There are as many counts as a digit has values."""
    mask = np.uint64(len(counts) - 1)
    for i in range(len(keys)):
        counts[(keys[i] >> np.uint64(shift)) & mask] += 1


@kernel
def _deal(keys: Ints, shift: int, slots: Ints, dealt: Ints) -> None:
    """Put each key in the next free slot of its digit's pile."""
    mask = np.uint64(len(slots) - 1)
    for i in range(len(keys)):
        key = keys[i]
        digit = (key >> np.uint64(shift)) & mask
        slot = np.uint64(slots[digit])
        slots[digit] += 1
        dealt[slot] = key
