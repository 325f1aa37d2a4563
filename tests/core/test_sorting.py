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


@pytest.fixture(autouse=True, params=[300, sorting._CACHED_KEYS])
def cached_keys(request, monkeypatch):
    monkeypatch.setattr(sorting, "_CACHED_KEYS", request.param)


@pytest.mark.parametrize("shape", SHAPES)
def test_keys_are_sorted_but_for_the_ignored_bits(shape):
    rng = np.random.default_rng(1)
    for size in (0, 1, 4095, 4096, 9000):
        given = SHAPES[shape](rng, size)
        for ignored, threads in ((0, 1), (0, 3), (2**20 - 1, 2)):
            keys = given.copy()
            sorting.sort_keys(keys, ignored, np.empty(size), Workers(threads))
            assert np.array_equal(keys & ~ignored, np.sort(given & ~ignored))
            assert np.array_equal(np.sort(keys), np.sort(given))


@pytest.mark.parametrize("dtype", [np.int8, np.int32, np.uint32, np.int64, np.uint64])
def test_the_order_is_that_of_a_stable_sort(dtype):
    rng, limits = np.random.default_rng(2), np.iinfo(dtype)
    whole_range = rng.integers(limits.min, limits.max, 9000, dtype, endpoint=True)
    about_zero = rng.integers(max(limits.min, -20), 20, 9000, dtype)
    for keys in (whole_range, about_zero, whole_range[::2], about_zero[:10], about_zero[:0]):
        given = keys.copy()
        assert np.array_equal(sorting.stable_order(keys), np.argsort(keys, kind="stable"))
        assert np.array_equal(keys, given)
