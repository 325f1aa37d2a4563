"""Trips that were read before keep what that reading found."""

import pandas as pd
import pytest

import geodbscan
from geodbscan import read_trips
from tests.builders import FIXED, blobs, frame

NOON_UTC = 1456833600  # on 1 March 2016
TRIPS = frame(blobs((0, 0, 40), (900, 0, 40)), time=NOON_UTC, fleet=["a"] * 40 + ["b"] * 40, n=2)


@pytest.mark.parametrize("first", [None, "Asia/Tokyo"])
def test_a_time_zone_applies_to_a_table_or_a_file_that_was_read_before(tmp_path, first):
    table = read_trips(TRIPS, timezone=first)
    geodbscan.plan(table, **FIXED).save(tmp_path)
    for trips in (table, tmp_path / "trips.parquet"):
        plan = geodbscan.plan(trips, timezone="America/New_York", hours="7-8", **FIXED)
        assert plan.trips["time"].eq(pd.Timestamp("2016-03-01 07:00")).all()
        assert plan.summary["time_basis"] == "America/New_York"


def test_a_time_zone_that_cannot_apply_says_so():
    table = read_trips(TRIPS.assign(time="2016-03-01 12:00+01:00"))
    assert "cannot apply" in geodbscan.plan(table, timezone="UTC", **FIXED).summary["warnings"][-1]


def test_a_saved_plans_trips_keep_their_rejections_and_weights(tmp_path):
    plan = geodbscan.plan(TRIPS, where="fleet=a", weight="n", **FIXED)
    plan.save(tmp_path)
    again = geodbscan.plan(tmp_path / "trips.parquet", **FIXED)
    assert (again.summary["trips"], again.summary["rejected"]["filtered"]) == (80, 40)
    pd.testing.assert_frame_equal(again.trips, plan.trips)


@pytest.mark.parametrize(("reason", "counted_as"), [("depot", "filtered"), ("stray", "stray")])
def test_a_row_that_the_user_rejects_is_left_out(tmp_path, reason, counted_as):
    table = read_trips(TRIPS)
    table.loc[40:, "rejected"] = reason
    table.to_parquet(tmp_path / "mine.parquet")
    for trips in (table, tmp_path / "mine.parquet"):
        summary = geodbscan.plan(trips, **FIXED).summary
        assert (summary["stations"], summary["rejected"][counted_as]) == (1, 40)
