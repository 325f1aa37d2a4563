"""Rides are the same on a cluster."""

import numpy as np
import pandas as pd
from distributed import Client

from geodbscan._core.workers import Workers
from geodbscan.distributed import cluster
from geodbscan.distributed.engine import cluster_engine
from tests.trips.fleets import fleet
from tests.trips.test_rides import WHOLE, assert_rides, load, read, table


def test_rides_are_read_in_parts(tmp_path):
    files = [tmp_path / "a.csv", tmp_path / "b.parquet"]
    WHOLE[:25].to_csv(files[0], index=False)
    WHOLE[25:].to_parquet(files[1])
    pings = fleet(0)
    traces = [tmp_path / "c.parquet", tmp_path / "d.parquet"]
    for number, piece in pings.groupby(np.arange(len(pings)) % 2):
        piece.to_parquet(traces[number])
    with cluster.local_cluster(1) as local, Client(local) as client:
        engine = cluster_engine(client, Workers())
        assert_rides(table(load(files, engine=engine)))
        pd.testing.assert_frame_equal(read(traces, engine=engine), read(traces))
