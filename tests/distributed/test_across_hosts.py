"""The command, a scheduler and two workers, each on a host of its own, while parts of it fail."""

import os
import subprocess
import sys
import time
from contextlib import closing

import pandas as pd
import pytest

from tests.builders import SAMPLE, contents, run
from tests.distributed import hosts

pytestmark = pytest.mark.skipif(not hosts.can_be_made(), reason="needs Linux network namespaces")
PLAN = "plan", SAMPLE, "--eps", 50, "--min-samples", 10, "--stations", 3
DASK = sys.executable, "-m", "dask"


class Cluster:
    def __init__(self, network, folder):
        self.network, self.folder = network, folder
        host = network.add_host()
        self.address = f"tcp://{host.address}:8786"
        quiet = "--dashboard-address", "127.0.0.1:0", "--no-dashboard"
        self.scheduler = host.start(*DASK, "scheduler", "--host", host.address, *quiet)
        self.workers = []
        for number in range(2):
            host = network.add_host()
            own = "--host", host.address, "--local-directory", folder / f"worker-{number}"
            command = *DASK, "worker", self.address, "--nthreads", 1, "--no-nanny", *own, *quiet
            self.workers.append(host.start(*command))
        self.driver = network.add_host()
        both = f"from distributed import Client; Client({self.address!r}).wait_for_workers(2)"
        assert self.driver.start(sys.executable, "-c", both).wait(120) == 0

    def start_plan(self, out):
        """Start the command, and return it once each worker holds some of the trips."""
        command = sys.executable, "-m", "geodbscan", *PLAN, "--scheduler", self.address
        in_parts = os.environ | {"DASK_GEODBSCAN__PART_ROWS": "10000"}
        plan = self.driver.start(*command, "--out", out, env=in_parts, stderr=subprocess.PIPE)
        while not all(any(self.folder.glob(f"worker-{n}/**/geodbscan-*")) for n in range(2)):
            assert plan.poll() is None, plan.stderr.read()
            time.sleep(0.05)
        return plan


@pytest.fixture
def cluster(tmp_path):
    with closing(hosts.Network()) as network:
        yield Cluster(network, tmp_path)


@pytest.fixture
def earlier_plan(tmp_path):
    assert run(*PLAN, "--out", tmp_path / "here").exit_code == 0
    return tmp_path / "here"


@pytest.mark.parametrize("lost_workers", [0, 1])
def test_the_plan_is_the_same_while_a_worker_is_left(cluster, earlier_plan, tmp_path, lost_workers):
    there = tmp_path / "there"
    plan = cluster.start_plan(there)
    for worker in cluster.workers[:lost_workers]:
        hosts.kill(worker)
    _, said = plan.communicate(timeout=300)
    assert plan.returncode == 0, said
    for name in ("report.html", "stations.csv", "summary.json", "hotspots.geojson"):
        assert (there / name).read_bytes() == (earlier_plan / name).read_bytes()
    trips = (pd.read_parquet(folder / "trips.parquet") for folder in (there, earlier_plan))
    pd.testing.assert_frame_equal(*trips)


@pytest.mark.parametrize(
    ("lost", "message"), [("workers", "no worker for 30 s"), ("scheduler", "cluster stopped")]
)
def test_a_lost_cluster_is_named_and_the_earlier_plan_stays(cluster, earlier_plan, lost, message):
    before = contents(earlier_plan)
    plan = cluster.start_plan(earlier_plan)
    for process in cluster.workers if lost == "workers" else [cluster.scheduler]:
        hosts.kill(process)
    _, said = plan.communicate(timeout=300)
    assert (plan.returncode, message in said, "Traceback" in said) == (2, True, False), said
    assert contents(earlier_plan) == before
