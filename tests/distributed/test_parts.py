"""How a cluster holds its parts, and moves their rows."""

import os
import shutil
import time
from functools import partial
from operator import itemgetter
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from distributed import Client

from geodbscan import InputError
from geodbscan._core.workers import ONE_THREAD
from geodbscan.distributed import cluster, shuffle
from geodbscan.distributed.held import call
from geodbscan.distributed.parts import ClusterParts

ROWS = 50_000


@pytest.fixture(scope="module")
def client():
    with cluster.local_cluster(2) as local, Client(local) as connected:
        yield connected


def held_parts(client, makers):
    futures = client.map(partial(call, True), makers, pure=False)
    return ClusterParts(client, ONE_THREAD).once_done(futures)


def columns(seed):
    random = np.random.default_rng(seed)
    times = random.integers(2**50, size=ROWS).astype("datetime64[us]")
    return {
        "time": times,
        "same": times,
        "strided": random.random((ROWS, 2))[:, 0],
        "ones": np.broadcast_to(np.int64(1), ROWS),
        "text": pd.array(random.integers(9, size=ROWS).astype(str), "str"),
    }


def files(client):
    def sizes(dask_worker):
        return [p.stat().st_size for p in Path(dask_worker.local_directory).glob("geodbscan-*")]

    return [size for own in client.run(sizes).values() for size in own]


def assert_files_go(client):
    for _ in range(200):
        if not files(client):
            return
        time.sleep(0.05)
    pytest.fail("Files are left.")


def assert_whole(parts):
    for seed, found in enumerate(parts.each(dict, "")):
        pd.testing.assert_frame_equal(pd.DataFrame(found), pd.DataFrame(columns(seed)))


def test_an_array_is_written_once_and_its_file_goes_with_its_last_part(client):
    parts = held_parts(client, [partial(columns, 0)])
    assert_whole(parts)
    assert files(client).count(8 * ROWS) == 2
    times = parts.mapped(itemgetter("time"), "")
    assert files(client).count(8 * ROWS) == 2
    list(times.each(lambda own: own.fill(0), ""))
    assert_whole(parts)
    del parts
    np.testing.assert_array_equal(*times.each(np.copy, ""), columns(0)["time"])
    del times
    assert_files_go(client)


def test_parts_are_whole_after_dask_spills_them_and_on_another_worker(client):
    def spill(dask_worker):
        while dask_worker.data.fast:
            dask_worker.data.evict()
        return len(dask_worker.data.slow)

    parts = held_parts(client, [partial(columns, seed) for seed in range(4)])
    assert sum(client.run(spill).values()) >= 4
    assert_files_go(client)  # Dask has the arrays now, so they are not on disk twice.
    assert_whole(parts)
    parts = parts.mapped(dict, "")
    assert files(client)
    for worker in client.nthreads():
        moved = client.submit(call, False, dict, parts.futures[0], workers=[worker], pure=False)
        pd.testing.assert_frame_equal(pd.DataFrame(moved.result()), pd.DataFrame(columns(0)))
    del parts, moved
    assert_files_go(client)


@pytest.mark.parametrize(
    ("count", "groups", "most_pieces"), [(1, 3, 32), (5, 1, 32), (2, 300, 32), (9, 5, 2), (7, 8, 3)]
)
def test_each_row_reaches_its_group_once(client, monkeypatch, count, groups, most_pieces):
    monkeypatch.setattr(shuffle, "MOST_PIECES", most_pieces)
    rows = np.array_split(np.random.default_rng(0).permutation(900), [0, *range(9, 70 * count, 70)])
    rows = [*rows[: count - 1], np.concatenate(rows[count - 1 :])]
    parts = held_parts(client, [own.copy for own in rows])
    found = parts.regrouped(
        lambda own: {"to": own**2 % groups, "row": own}, groups, lambda own: sorted(own["row"]), ""
    )
    assert list(found) == [[r for r in range(900) if r**2 % groups == g] for g in range(groups)]


def test_a_worker_that_cannot_write_says_so(client):
    folders = client.run(lambda dask_worker: dask_worker.local_directory).values()
    for folder in folders:
        shutil.move(folder, f"{folder}-away")
    try:
        with pytest.raises(InputError, match=r"cannot write to .*--local-directory"):
            held_parts(client, [partial(columns, 0)])
    finally:
        for folder in folders:
            os.rename(f"{folder}-away", folder)
