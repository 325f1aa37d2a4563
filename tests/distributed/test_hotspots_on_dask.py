"""The same hotspots through time on a real cluster of worker processes."""

import dask

import geodbscan
from tests.builders import contents
from tests.distributed.test_engine import client  # noqa: F401
from tests.hotspots.test_time import trips  # noqa: F401


def test_every_file_is_the_same(client, trips, tmp_path):  # noqa: F811
    trips.to_parquet(tmp_path / "trips.parquet")
    options = {"eps_m": 30, "min_samples": 250}
    geodbscan.find_hotspots(tmp_path / "trips.parquet", **options).save(tmp_path / "here")
    with dask.config.set({"geodbscan.part-rows": 5000}):
        there = geodbscan.find_hotspots(tmp_path / "trips.parquet", client=client, **options)
    assert min(there.summary[name] for name in ("part_time", "events", "venues")) > 0
    there.save(tmp_path / "there")
    assert contents(tmp_path / "there") == contents(tmp_path / "here")
