"""Traces give the same plan on a cluster."""

import numpy as np
from distributed import Client

from geodbscan.distributed import cluster
from geodbscan.trips.traces import by_vehicle
from tests.builders import FIXED
from tests.distributed.test_engine import assert_same
from tests.trips.fleets import expected_pickups, fleet


def test_vehicles_are_gathered_from_all_parts(tmp_path, monkeypatch):
    pings = fleet(0, cabs=6)
    for number, piece in pings.groupby(np.arange(len(pings)) % 2):
        piece.to_parquet(tmp_path / f"{number}.parquet")
    monkeypatch.setattr(by_vehicle, "_GROUP_PINGS", 300)  # Some groups have no vehicle.
    with cluster.local_cluster(2) as local, Client(local) as client:
        _, there = assert_same(client, tmp_path, 500, stations=3, **FIXED)
    assert there.summary["trips"] == len(expected_pickups(pings))
