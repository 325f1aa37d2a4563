"""Traces give the same plan on a cluster."""

import numpy as np
from distributed import Client

from geodbscan.demand import traces
from geodbscan.distributed import cluster
from tests.builders import FIXED
from tests.demand.fleets import expected_pickups, fleet
from tests.distributed.test_engine import assert_same


def test_vehicles_are_gathered_from_all_parts(tmp_path, monkeypatch):
    pings = fleet(0, cabs=6)
    for number, piece in pings.groupby(np.arange(len(pings)) % 2):
        piece.to_parquet(tmp_path / f"{number}.parquet")
    monkeypatch.setattr(traces, "_GROUP_PINGS", 300)  # Some groups have no vehicle.
    with cluster.local_cluster(2) as local, Client(local) as client:
        _, there = assert_same(client, tmp_path, 500, stations=3, **FIXED)
    assert there.summary["trips"] == len(expected_pickups(pings))
