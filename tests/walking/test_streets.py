from itertools import pairwise

import geopandas
import networkx as nx
import numpy as np
import pandas as pd
import pytest
import shapely
from pyproj import Geod

import geodbscan
from geodbscan import InputError
from tests.builders import (
    DAY,
    FIXED,
    RADIUS_M,
    REAL,
    SAMPLE,
    at,
    blobs,
    frame,
    layer,
    metres,
    real_data,
)

# Two banks 200 m apart, and one bridge a kilometre to the north.
BANKS = [shapely.LineString([(x, -1000), (x, 1000)]) for x in (-100, 100)]
RIVER_TOWN = layer(
    [*BANKS, shapely.LineString([(-100, 1000), (100, 1000)])], name=["West", "East", "Bridge"]
)
TRIPS = frame(blobs((-100, 0, 60), (100, 0, 50), (-100, 800, 80), spread_m=4))


def test_trips_across_the_river_are_not_served():
    options = {"stations": 0, "existing": frame([(-100, 0)]), **FIXED}
    assert geodbscan.plan(TRIPS, **options).summary["served"] == 110
    plan = geodbscan.plan(TRIPS, streets=RIVER_TOWN, **options)
    assert (plan.summary["served"], plan.summary["distance"]) == (60, "street")
    assert plan.summary["straight_line"]["served_share"] == 110 / 190
    assert plan.trips["walk_m"][60:110].to_numpy() == pytest.approx(2203, abs=15)


def test_the_best_station_moves_when_the_river_counts():
    options = {"stations": 1, "goal": "served", **FIXED}
    assert metres(geodbscan.plan(TRIPS, **options).stations, at((0, 0))).item() < 120
    plan = geodbscan.plan(TRIPS, streets=RIVER_TOWN, **options)
    assert metres(plan.stations, at((-100, 800))).item() < 15
    assert plan.stations["street"].tolist() == ["West"]
    assert plan.summary["upper_bound"] == pytest.approx(80 / 190, abs=0.005)
    assert geodbscan.plan(TRIPS, streets=RIVER_TOWN, cover=1, **FIXED).summary["stations"] == 3


def test_spacing_is_by_street():
    options = {"stations": 2, "spacing_m": 500, **FIXED}
    assert geodbscan.plan(TRIPS[:110], streets=RIVER_TOWN, **options).summary["served"] == 110
    with pytest.raises(InputError, match="stations=1"):
        geodbscan.plan(TRIPS[:110], **options)


def test_centroids_snap_and_trips_off_the_streets_are_counted():
    trips = frame(blobs((-140, 0, 40), (-3000, 0, 30), spread_m=2))
    plan = geodbscan.plan(trips, streets=RIVER_TOWN, **FIXED)
    assert plan.stations["moved_m"].tolist() == pytest.approx([40], abs=1)
    assert (plan.summary["off_street"], plan.summary["served"], plan.summary["trips"]) == (
        30,
        40,
        70,
    )
    assert plan.trips["station"][40:].isna().all()
    assert "does not reach 30 trips" in " ".join(plan.summary["warnings"])


def test_lines_join_only_at_shared_vertices():
    options = {"stations": 0, "existing": frame([(0, -100)]), **FIXED}
    for middle, walk_m in (([], np.nan), ([(0, 0)], 200)):
        lines = [[(0, -200), *middle, (0, 200)], [(-200, 0), *middle, (200, 0)]]
        streets = layer([shapely.LineString(line) for line in lines])
        plan = geodbscan.plan(frame([(100, 0)]), streets=streets, **options)
        assert plan.trips["walk_m"][0] == pytest.approx(walk_m, abs=0.01, nan_ok=True)
        assert plan.summary["no_path"] == (not middle)


def test_a_street_file_for_elsewhere_or_with_no_crs_is_refused():
    with pytest.raises(InputError, match="another place"):
        geodbscan.plan(frame(blobs((0, 0, 30)), (48.85, 2.35)), streets=RIVER_TOWN, **FIXED)
    with pytest.raises(InputError, match="CRS"):
        geodbscan.plan(TRIPS, streets=RIVER_TOWN.set_crs(None, allow_override=True), **FIXED)
    with pytest.raises(InputError, match="no lines"):
        geodbscan.plan(TRIPS, streets=layer([shapely.Point(0, 0)]), **FIXED)


def networkx_walks(streets, trips, stations):
    """Each trip's walk to each station, on a graph of Python objects."""
    flat = f"+proj=aeqd +lat_0={trips['lat'].mean()} +lon_0={trips['lon'].mean()} +R={RADIUS_M}"
    lines = [np.round(line.coords, 7) for line in streets.to_crs(4326).explode().geometry]
    pairs = sorted(
        {tuple(sorted(map(tuple, line[i : i + 2]))) for line in lines for i in range(len(line) - 1)}
    )
    graph, sphere = nx.Graph(), Geod(a=RADIUS_M, f=0)
    segments = geopandas.GeoSeries(shapely.linestrings(pairs), crs=4326).to_crs(flat)
    both = pd.concat([trips, stations])
    places = geopandas.points_from_xy(both["lon"], both["lat"], crs=4326).to_crs(flat)
    (_, nearest), steps = segments.sindex.nearest(places, return_all=False, return_distance=True)
    for number, (a, b) in enumerate(pairs):
        on_it = [
            (segments[number].project(places[i]), int(i)) for i in np.flatnonzero(nearest == number)
        ]
        stops = [(0, a), *sorted(on_it), (sphere.inv(*a, *b)[2], b)]
        graph.add_weighted_edges_from((p[1], q[1], abs(q[0] - p[0])) for p, q in pairwise(stops))
    paths = [nx.single_source_dijkstra_path_length(graph, i) for i in range(len(trips), len(both))]
    walks = np.array([[path.get(trip, np.inf) for path in paths] for trip in range(len(trips))])
    return np.where(steps[: len(trips), None] < 100, walks + steps[: len(trips), None], np.inf)


def assert_agrees_with_networkx(streets, trips):
    plan = geodbscan.plan(trips, streets=streets, stations=8, walk_m=400, **FIXED)
    walks = networkx_walks(streets, trips, plan.stations)
    np.testing.assert_allclose(plan.trips["walk_m"].fillna(np.inf), walks.min(axis=1), atol=0.05)
    alone = (walks <= 400) & ((walks <= 400).sum(axis=1) == 1)[:, None]
    assert plan.stations["trips_lost_if_closed"].tolist() == alone.sum(axis=0).tolist()
    assert plan.coverage["access"].iloc[-1] == pytest.approx(plan.summary["access"], abs=1e-5)
    assert plan.summary["access"] <= plan.summary["upper_bound"]


def test_walks_agree_with_networkx_on_the_sample():
    trips = geodbscan.read_trips(SAMPLE).query("rejected.isna()")[["lat", "lon"]][:600]
    assert_agrees_with_networkx(
        geopandas.read_file(SAMPLE.with_name("synthetic-streets.geojson")), trips
    )


@real_data
def test_walks_agree_with_networkx_in_manhattan():
    trips = geodbscan.read_trips(DAY).query("rejected.isna()")[["lat", "lon"]][::800]
    assert_agrees_with_networkx(geopandas.read_file(REAL / "manhattan-streets.gpkg"), trips)


@real_data
def test_an_osm_extract_names_its_stations():
    streets = REAL / "west-village.osm.pbf"
    plan = geodbscan.plan(
        DAY, area="-74.01,40.73,-73.995,40.74", streets=streets, stations=3, **FIXED
    )
    assert plan.stations["name"].str.contains("Street|Avenue|Place").all()
