import geopandas
import numpy as np
import pandas as pd
import pytest
import shapely

import geodbscan
from geodbscan import InputError
from tests.builders import FIXED, SAMPLE, blobs, frame, layer, town


def test_demand_agrees_with_the_trips_table():
    plan = geodbscan.plan(SAMPLE, eps_m=40, min_samples=120)
    served = plan.trips[plan.trips["served"]]
    time, stations = served["time"].dt, plan.stations.set_index("station")
    hours = served.groupby(["station", time.day_of_week, time.hour]).size()
    assert plan.station_hours["trips"].tolist() == hours.tolist()
    peak = pd.crosstab(served["station"], time.hour).idxmax(axis=1)
    assert stations["peak_hour"].tolist() == peak.tolist()
    assert (
        stations["days_active"].tolist() == time.date.groupby(served["station"]).nunique().tolist()
    )
    np.testing.assert_allclose(stations["trips_per_day"], stations["trips_served"] / 84, atol=1e-3)
    assert "bays" not in stations


def test_bays_follow_the_stated_assumptions():
    time = pd.Timestamp("2016-03-01 08:30") + pd.to_timedelta(np.arange(24) % 2, "D")
    trips = frame(blobs((0, 0, 24)), time=time)
    shares = {"sample_share": "10%", "stand_share": 0.5}
    station = geodbscan.plan(trips, dwell_s="5min", **shares, **FIXED).stations.iloc[0]
    assert station[["peak_taxis_per_hour", "bays", "kerb_m"]].tolist() == [60, 12, 60]
    with pytest.raises(InputError, match="sample_share"):
        geodbscan.plan(trips, dwell_s="5min", **FIXED)
    with pytest.raises(InputError, match="date and hour"):
        geodbscan.plan(trips[["lat", "lon"]], dwell_s="5min", **shares, **FIXED)


def test_thin_demand_is_the_first_warning():
    trips = frame(blobs((0, 0, 20), (900, 0, 20)), time=pd.date_range("2016-01-01", periods=40))
    assert "under one trip a day" in geodbscan.plan(trips, **FIXED).summary["warnings"][0]


def test_districts_agree_with_a_spatial_join():
    boxes = [(0, 0, 500, 1500), (500, 0, 1000, 700), (500, 700, 1000, 1500), (5000, 0, 6000, 9)]
    areas = layer([shapely.box(*box) for box in boxes], name=["West", "Mid", "Mid", "Empty"])
    plan = geodbscan.plan(frame(town(1, 900)), districts=areas.to_crs(2263), **FIXED)
    points = geopandas.points_from_xy(plan.trips["lon"], plan.trips["lat"], crs=4326)
    joined = geopandas.GeoDataFrame(plan.trips, geometry=points).sjoin(areas, how="left")
    expected = joined.groupby(joined["name"].fillna("Outside every district"))["served"]
    table = plan.districts.set_index("district")
    assert table["trips"].to_dict() == expected.size().to_dict() | {"Empty": 0}
    assert table["served_share"].dropna().to_dict() == expected.mean().to_dict()
    names = plan.stations.drop(columns="name").sjoin(areas, how="left")["name"].fillna("")
    assert plan.stations["district"].tolist() == names.tolist()
    assert table["stations"].sum() == len(plan.stations)
