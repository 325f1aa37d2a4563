import numpy as np
import pytest
import shapely

import geodbscan
from tests.builders import FIXED, HOME, at, blobs, frame, metres, town


@pytest.mark.parametrize("origin", [HOME, (-16.8, 179.995), (78, 15)])
def test_outlines_hold_their_trips_and_spans_are_their_widths(origin):
    plan = geodbscan.plan(frame(town(4, 1500), origin), **FIXED)
    assert plan.hotspots.is_valid.all()
    assert np.abs(plan.hotspots.total_bounds[::2]).max() <= 180
    for hotspot in plan.hotspots.itertuples():
        trips = plan.trips[plan.trips["hotspot"] == hotspot.hotspot]
        assert len(trips) == hotspot.trips
        assert shapely.intersects_xy(hotspot.geometry, trips["lon"], trips["lat"]).all()
        assert hotspot.span_m == pytest.approx(metres(trips, trips).max(), abs=0.06)
        assert hotspot.geometry.area < 0.01


def test_a_ring_keeps_its_hole():
    angle = np.linspace(0, 2 * np.pi, 2000)
    plan = geodbscan.plan(frame(500 * np.column_stack([np.cos(angle), np.sin(angle)])), **FIXED)
    assert not shapely.intersects_xy(plan.hotspots.geometry[0], *HOME[::-1])


def test_hotspots_count_from_one_by_trips_then_latitude_then_longitude():
    places = [(0, 900), (900, 0), (0, -900), (-900, 0)]
    trips = frame(places, n=[20, 20, 20, 30])
    plan = geodbscan.plan(trips, weight="n", **FIXED)
    assert plan.trips["hotspot"].tolist() == [4, 3, 2, 1]
    assert plan.stations["hotspot"].tolist() == plan.stations["station"].tolist() == [1, 2, 3, 4]


def test_a_row_with_no_trips_links_nothing():
    trips = frame([(0, 0), (45, 0), (90, 0)], n=[10, 0, 10])
    plan = geodbscan.plan(trips, weight="n", **FIXED)
    assert plan.summary["hotspots"] == 2
    assert plan.trips["role"].tolist() == ["core", "outlier", "core"]


def test_max_repeats_stops_a_stuck_meter_but_still_counts_its_trips():
    trips = frame(np.vstack([blobs((0, 0, 80)), [(2000, 0)] * 90]))
    plain = geodbscan.plan(trips, **FIXED)
    assert plain.stations["top_spot_share"][0] == 1
    assert "1 of 2 hotspots rests on one repeated coordinate" in plain.summary["warnings"][0]
    for options in ({}, {"stations": 1}):
        capped = geodbscan.plan(trips, max_repeats=3, **FIXED, **options)
        assert (capped.summary["hotspots"], capped.summary["trips"]) == (1, 170)
        assert metres(capped.stations, at((0, 0))).item() < 30


def test_the_span_of_a_filled_shape_and_of_one_inside_its_ring_is_exact():
    random = np.random.default_rng(0)
    square = random.uniform(-60, 60, (1500, 2))
    angle = random.uniform(0, 2 * np.pi, 1500)
    ring = random.uniform(190, 220, (1500, 1)) * np.column_stack([np.cos(angle), np.sin(angle)])
    plan = geodbscan.plan(frame(np.vstack([square, ring])), **FIXED)
    assert len(plan.hotspots) == 2
    for hotspot in plan.hotspots.itertuples():
        trips = plan.trips[plan.trips["hotspot"] == hotspot.hotspot]
        assert hotspot.span_m == pytest.approx(metres(trips, trips).max(), abs=0.06)
