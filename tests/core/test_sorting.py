"""The radix sort against numpy's own."""

import numpy as np
import pytest

from geodbscan._core import sorting
from geodbscan._core.workers import Workers

SHAPES = {
    "even": lambda rng, n: rng.integers(0, 2**63, n),
    "equal": lambda rng, n: np.full(n, 2**40 + 5),
    "few values": lambda rng, n: rng.integers(0, 3, n) << 61,
    "one far from the rest": lambda rng, n: np.append(rng.integers(0, 2**30, n), 2**62)[1:],
    "piles within piles": lambda rng, n: rng.integers(0, 2**63, n) >> rng.integers(0, 63, n),
    "two fields": lambda rng, n: rng.integers(0, 900, n) << 32 | rng.integers(0, 900, n),
    "backwards": lambda rng, n: np.arange(n)[::-1].copy(),
}


@pytest.fixture(autouse=True, params=[3000, sorting._LEAST_PIECE_KEYS])
def piece_keys(request, monkeypatch):
    monkeypatch.setattr(sorting, "_LEAST_PIECE_KEYS", request.param)


@pytest.mark.parametrize("shape", SHAPES)
def test_keys_are_sorted_but_for_the_ignored_bits(shape):
    rng = np.random.default_rng(1)
    for size in (0, 1, 8191, 8192, 20_000):
        given = SHAPES[shape](rng, size)
        for ignored_bits, threads in ((0, 1), (0, 3), (20, 2), (31, 2)):
            ignored = 2**ignored_bits - 1
            keys = given.copy()
            sorting.sort_keys(keys, ignored_bits, np.empty(size), Workers(threads))
            assert np.array_equal(keys & ~ignored, np.sort(given & ~ignored))
            assert np.array_equal(np.sort(keys), np.sort(given))
