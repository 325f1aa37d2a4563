"""Waiting for a task's result, while the cluster is slow or fails."""

import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from distributed import Client

from geodbscan import InputError
from geodbscan._core.workers import Workers
from geodbscan.distributed import cluster, futures


@pytest.fixture
def client():
    """A client that is not Dask's default one. Nothing restarts its one worker."""
    with (
        cluster.local_cluster(0, "1GB") as local,
        Client(local, set_as_default=False) as client,
    ):
        options = "--no-nanny", "--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0"
        command = sys.executable, "-m", "dask", "worker", local.scheduler_address, *options
        with subprocess.Popen(command) as worker:
            try:
                client.wait_for_workers(1, timeout=120)
                yield client
            finally:
                worker.kill()


def sent_by(client, action):
    """A future whose value calls `action` on its worker each time that it is sent from there."""

    class Value:
        def __reduce__(self):
            action()
            return str, ("sent",)

    return client.submit(lambda: Value(), pure=False)


def test_a_worker_that_dies_while_it_sends_a_result_is_missed(client, monkeypatch):
    monkeypatch.setattr(cluster, "_WORKERS_S", 1)
    future = sent_by(client, lambda: os._exit(1))
    waiting = ThreadPoolExecutor(1).submit(futures.result, future)
    with pytest.raises(InputError, match="no worker for 1 s"):
        waiting.result(timeout=120)


def test_a_slow_result_is_fetched_once(client, monkeypatch, tmp_path):
    def send_slowly():
        with (tmp_path / "log").open("a") as log:
            log.write("sending\n")
        time.sleep(1)

    monkeypatch.setattr(futures, "_CHECK_S", 0.05)
    assert futures.result(sent_by(client, send_slowly)) == "sent"
    assert (tmp_path / "log").read_text() == "sending\n"


def test_a_task_that_times_out_raises_its_own_fault(client):
    def time_out():
        raise TimeoutError("The shared disk did not answer.")

    with pytest.raises(TimeoutError, match="shared disk"):
        futures.Futures(client, Workers(1)).once_done([client.submit(time_out)])
