"""The same diff on a real cluster of worker processes."""

import dask

import geodbscan
from tests.builders import FIXED, SAMPLE, contents
from tests.distributed.test_engine import client  # noqa: F401


def test_a_diff_on_streets_with_districts(client, tmp_path):  # noqa: F811
    layers = {n: SAMPLE.with_name(f"synthetic-{n}.geojson") for n in ("streets", "districts")}
    first = geodbscan.plan(SAMPLE, stations=3, end="2026-03-03", **layers, **FIXED)
    first.edit(drop=[1]).save(tmp_path / "b")
    here = geodbscan.diff(first, tmp_path / "b")
    with dask.config.set({"geodbscan.part-rows": 8000}):
        there = geodbscan.diff(first, tmp_path / "b", client=client)
    assert there.summary["trips_lost"] == first.stations["trips_lost_if_closed"][0] > 0
    here.save(tmp_path / "here")
    there.save(tmp_path / "there")
    assert contents(tmp_path / "there") == contents(tmp_path / "here")
