"""Departures and waits give the same plan on a cluster."""

import numpy as np
from distributed import Client

from geodbscan.distributed import cluster
from tests.distributed.test_engine import assert_same
from tests.evaluation.test_recorded import PLAIN, STANDS, VISITS, traced


def test_departures_and_waits_are_gathered_from_all_parts(tmp_path):
    pings = traced(*VISITS, (0, 300, [0, 1, 2, 3] * 2))
    pings["rank"] = np.where(pings["lon"] < -73.985, 7.0, np.nan)
    for number, piece in pings.groupby(np.arange(len(pings)) % 2):
        piece.to_parquet(tmp_path / f"{number}.parquet")
    options = {"existing": STANDS, "from_stand": "rank", "sample_share": 0.1, **PLAIN}
    with cluster.local_cluster(2) as local, Client(local) as client:
        _, there = assert_same(client, tmp_path, 500, **options)
    assert there.stations["departures"].sum() == 20
    assert there.summary["dwell"]["waits"] == 35
    assert there.summary["assumptions"]["stand_share"]["source"] == "measured"
