import numpy as np
import pandas as pd
import pytest
import shapely

import geodbscan
from tests.builders import FIXED, HOME, at, blobs, frame, layer, metres, town

TOWN = frame(town(5, 1500))


def test_every_figure_agrees_with_a_table_of_all_distances():
    trips = TOWN.assign(n=np.random.default_rng(0).integers(1, 5, len(TOWN)))
    plan = geodbscan.plan(trips, weight="n", eps_m=20, min_samples=20, walk_m="0.2km")
    apart, weight = metres(trips, plan.stations), trips["n"].to_numpy()
    walk, served = apart.min(axis=1), apart.min(axis=1) <= 200
    np.testing.assert_allclose(plan.trips["walk_m"], walk, atol=1e-6)
    np.testing.assert_array_equal(plan.trips["station"], apart.argmin(axis=1) + 1)
    np.testing.assert_array_equal(plan.trips["served"], served)
    assert plan.summary["served"] == weight[served].sum() == plan.stations["trips_served"].sum()
    closeness = np.maximum(1 - apart / 200, 0)
    assert plan.summary["access"] == pytest.approx(
        np.average(closeness.max(axis=1), weights=weight)
    )
    alone = (apart <= 200) & ((apart <= 200).sum(axis=1) == 1)[:, None]
    np.testing.assert_array_equal(plan.stations["trips_lost_if_closed"], weight @ alone)
    order = plan.coverage["station_added"] - 1
    running = np.maximum.accumulate(closeness[:, order], axis=1)
    np.testing.assert_allclose(plan.coverage["access"], weight @ running / weight.sum(), atol=1e-6)
    np.testing.assert_array_equal(plan.coverage["served"], weight @ (running > 0))
    assert (np.diff(plan.coverage["access"], 2) <= 1e-6).all()
    assert (plan.trips["served"] & (plan.trips["role"] == "outlier")).any()


def test_a_centroid_is_weighted_and_on_the_sphere():
    plan = geodbscan.plan(frame([(0, 0), (40, 0)], n=[30, 10]), weight="n", **FIXED)
    assert metres(plan.stations, at((10, 0))).item() < 0.001
    around_pole = frame([(20, 0), (-20, 0), (0, 20), (0, -20)] * 3, (90, 0))
    assert geodbscan.plan(around_pole, **FIXED).stations["lat"][0] == pytest.approx(90)


def test_site_pickup_leaves_the_middle_of_a_ring():
    angle = np.linspace(0, 6.2, 900)
    ring = frame(np.column_stack([500 * np.cos(angle), 400 * np.sin(angle)]))
    centroid = geodbscan.plan(ring, **FIXED)
    assert centroid.summary["served"] == 0
    station = geodbscan.plan(ring, site="pickup", **FIXED).stations
    nearest = ring.iloc[metres(ring, centroid.stations).argmin()]
    assert (station["lat"][0], station["lon"][0]) == (nearest["lat"], nearest["lon"])


@pytest.mark.parametrize("least", [20, 60, 150, 5000])
def test_min_served_ends_as_dropping_the_weakest_one_by_one_would(least):
    options = {"eps_m": 15, "min_samples": 4}
    left = geodbscan.plan(TOWN, **options).stations
    while len(left):
        apart = metres(TOWN, left)
        served = np.bincount(apart.argmin(axis=1), apart.min(axis=1) <= 300, len(left))
        if served.min() >= least:
            break
        left = left.drop(left.index[np.flatnonzero(served == served.min())[-1]])
    stations = geodbscan.plan(TOWN, min_served=least, **options).stations
    assert sorted(stations["hotspot"]) == left["hotspot"].tolist()
    assert stations["trips_served"].is_monotonic_decreasing


def test_existing_stands_spacing_and_exclusion_hold_for_centroids():
    trips = frame(blobs((0, 0, 60), (140, 0, 30), (1000, 0, 40), (2000, 0, 40), (3000, 0, 20)))
    closed = layer([shapely.box(1900, -100, 2100, 100), shapely.box(2900, -100, 3005, 100)])
    stands = frame([(1000, 250)], name="Old")
    plan = geodbscan.plan(trips, existing=stands, exclude=closed, spacing_m=150, **FIXED)
    assert plan.stations["name"].tolist() == [
        "1 km west of the Old stand",
        "700 m north-west of central Long Island City",
        "Old",
    ]
    assert plan.stations["existing"].tolist() == [False, False, True]
    assert metres(plan.stations[:1], HOME).item() < 5
    assert not plan.stations.intersects(closed.union_all()).any()
    assert sum(plan.summary["hotspots_without_station"].values()) == 3
    assert plan.summary["existing"]["added_by_new"] == 110


def test_a_wide_hotspot_and_an_empty_plan_say_what_to_try():
    corridor = frame(np.column_stack([np.arange(0, 5000, 5), np.zeros(1000)]))
    assert "much wider" in geodbscan.plan(corridor, **FIXED).summary["warnings"][0]
    empty = geodbscan.plan(corridor, eps_m=1, min_samples=10)
    assert "smaller --min-samples" in empty.summary["warnings"][0]
    assert empty.trips["station"].isna().all()
    assert len(empty.stations) == len(empty.hotspots) == 0


def test_too_many_hotspots_are_refused():
    lat, lon = np.indices((320, 320)).reshape(2, -1) / 1000 + 10
    with pytest.raises(geodbscan.InputError, match="102,400 hotspots"):
        geodbscan.plan(pd.DataFrame({"lat": lat, "lon": lon}), eps_m=1, min_samples=1)
