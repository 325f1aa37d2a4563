"""A weight says how many trips a row stands for, and never makes it more evidence."""

import numpy as np
import pandas as pd
import pytest

import geodbscan
from tests.builders import blobs, frame, metres, town
from tests.demand.test_zones import TRIPS, ZONES

RANDOM = np.random.default_rng(0)
TIMES = pd.Timestamp("2016-03-01") + pd.to_timedelta(RANDOM.uniform(0, 28, 400), "D")
ROWS = frame(town(2, 400, side_m=4000), time=TIMES)
SAME = "served_share expected_share expected_share_range access expected_access_range upper_bound"
SAME += " holdout_share routines events rejected stations hotspots"


def assert_same_plan(trips, weights, factor, **options):
    one, many = (
        geodbscan.plan(trips.assign(n=weights * own), weight="n", **options) for own in (1, factor)
    )
    pd.testing.assert_frame_equal(many.stations[["lat", "lon"]], one.stations[["lat", "lon"]])
    for key in SAME.split():
        assert many.summary[key] == pytest.approx(one.summary[key], abs=1e-12), key
    assert many.summary["served"] == factor * one.summary["served"]
    return one, many


@pytest.mark.parametrize("options", [{}, {"stations": 20}, {"cover": 0.6}], ids=str)
@pytest.mark.parametrize("weights", [1, RANDOM.integers(1, 9, 400)], ids=["even", "uneven"])
@pytest.mark.parametrize("columns", [["lat", "lon", "time"], ["lat", "lon"]], ids=len)
def test_multiplying_every_weight_changes_no_station_share_or_range(columns, weights, options):
    one, many = assert_same_plan(ROWS[columns], weights, 50, **options)
    assert len(one.stations)
    assert many.summary["min_samples"] == 50 * one.summary["min_samples"]
    assert many.hotspots["trips"].tolist() == (50 * one.hotspots["trips"]).tolist()
    assert len(many.summary["warnings"]) <= len(one.summary["warnings"])


def test_the_same_holds_for_zones_and_after_saving_and_editing(tmp_path):
    one, many = assert_same_plan(TRIPS, 1, 7, zones=ZONES, stations=3)
    many.save(tmp_path)
    edited = [plan.edit(drop=[1]).summary for plan in (one, geodbscan.open_plan(tmp_path))]
    assert edited[1]["expected_share_range"] == edited[0]["expected_share_range"]
    assert edited[1]["served"] == 7 * edited[0]["served"]


def test_given_thresholds_still_count_trips():
    trips = frame(blobs((0, 0, 3), (900, 0, 2), (1800, 0, 4), spread_m=2), time=TIMES[:9], n=50)
    plan = geodbscan.plan(trips, weight="n", eps_m=50, min_samples=101, min_served=151)
    assert plan.hotspots["trips"].tolist() == [200, 150]
    assert (plan.summary["min_samples"], plan.summary["served"]) == (101, 200)
    capped = geodbscan.plan(trips, weight="n", eps_m=50, min_samples=61, max_repeats=20)
    assert capped.hotspots["trips"].tolist() == [200]


def test_heavy_rows_with_their_own_times_are_no_doors_hotspots_or_certainty():
    scatter = frame(RANDOM.uniform(0, 6000, (400, 2)), time=TIMES, n=RANDOM.integers(30, 70, 400))
    assert not len(geodbscan.plan(scatter, weight="n").stations)
    heavy, plain = (geodbscan.plan(scatter, stations=30, weight=n).summary for n in ("n", None))
    assert heavy["routines"] == 0
    assert heavy["expected_share"] == pytest.approx(plain["expected_share"], abs=0.05)
    assert np.ptp(heavy["expected_share_range"]) >= 0.9 * np.ptp(plain["expected_share_range"])


def test_heavy_bad_fixes_make_no_place():
    far = pd.DataFrame({"lat": [45.01, 45.02], "lon": [-60.13, -60.14], "time": TIMES[:2]})
    trips = pd.concat([ROWS, far], ignore_index=True).assign(n=RANDOM.integers(30, 70, 402))
    assert geodbscan.read_trips(trips, weight="n")["rejected"].notna().sum() == 2


def test_a_few_counts_with_no_times_are_as_many_observations():
    counts = frame([(0, 0), (1000, 0), (2000, 0)], n=[300, 200, 100])
    assert metres(geodbscan.plan(counts, weight="n").stations, counts).diagonal().max() < 1
