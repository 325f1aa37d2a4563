"""Refunds and routes are found on a cluster too, though their rows lie in different parts."""

import dask
import pandas as pd
import pytest
from distributed import Client

from geodbscan import InputError, plan
from geodbscan.distributed import cluster
from tests.builders import FIXED
from tests.distributed.test_engine import assert_same
from tests.trips.test_other_rows import TRIPS, routes


def test_rows_of_one_trip_are_matched_across_parts(tmp_path):
    refunded = pd.concat([TRIPS.assign(fare=9.5), TRIPS[:30].assign(fare=-9.5)], ignore_index=True)
    routes().to_parquet(tmp_path / "routes.parquet", row_group_size=100)
    with cluster.local_cluster(2) as local, Client(local) as client:
        _, there = assert_same(client, refunded, 50, stations=3, **FIXED)
        assert there.summary["rejected"]["refund"] == 30
        with (
            dask.config.set({"geodbscan.part-rows": 100}),
            pytest.raises(InputError, match="route"),
        ):
            plan(tmp_path / "routes.parquet", client=client, **FIXED)
