from itertools import combinations

import numpy as np
import pandas as pd
import pytest
import shapely
from scipy import sparse
from scipy.optimize import LinearConstraint, milp

import geodbscan
from geodbscan import InputError
from geodbscan.siting.search import grid
from tests.builders import FIXED, blobs, frame, layer, metres, town

FIGURE = {"access": "access", "served": "served_share"}


def values(trips, sites, goal):
    apart = metres(trips, sites)
    return np.maximum(1 - apart / 300, 0) if goal == "access" else (apart <= 300) * 1.0


@pytest.fixture(params=["exact", "coarse grid"])
def gridded(request, monkeypatch):
    if request.param != "exact":
        monkeypatch.setattr(grid, "_EXACT_POSITIONS", 0)
        monkeypatch.setattr(grid, "_MOST_PAIRS", 1)
    return request.param != "exact"


@pytest.mark.parametrize("goal", FIGURE)
@pytest.mark.parametrize("seed", range(5))
def test_the_bound_is_true_by_brute_force(seed, goal, gridded):
    random = np.random.default_rng(seed)
    trips = frame(town(seed, 250), n=random.integers(1, 9, 250))
    sites, stands = frame(random.uniform(0, 1500, (14, 2))), frame(random.uniform(0, 1500, (1, 2)))
    options = {"existing": stands} if seed % 2 else {}
    options |= {"max_repeats": 1} if seed == 4 else {}
    plan = geodbscan.plan(
        trips, weight="n", stations=3, candidates=sites, goal=goal, **FIXED, **options
    )
    value = np.maximum(values(trips, sites, goal), values(trips, stands, goal) * (seed % 2))
    searched = None if seed == 4 else trips["n"]
    best = max(
        np.average(value[:, c].max(axis=1), weights=searched) for c in combinations(range(14), 3)
    )
    reached = np.average(values(trips, plan.stations, goal).max(axis=1), weights=searched)
    claimed = plan.summary[FIGURE[goal]] / plan.summary["upper_bound"]
    assert claimed <= reached / best <= 1 + 1e-6
    if not gridded:
        assert reached == pytest.approx(best, abs=1e-4)
        assert claimed > 1 / 1.03


@pytest.mark.parametrize("goal", FIGURE)
def test_the_search_and_the_bound_agree_with_highs(goal):
    trips = frame(town(7, 160))
    plan = geodbscan.plan(trips, stations=5, goal=goal, **FIXED)
    value = values(trips, plan.candidates, goal)
    (trip, site), sites = np.nonzero(value), value.shape[1]
    pairs = np.arange(len(trip))
    by_trip = sparse.coo_array((pairs * 0 + 1, (trip, pairs + sites)), (160, sites + len(pairs)))
    needs_site = sparse.hstack(
        [-sparse.coo_array((pairs * 0 + 1, (pairs, site))), sparse.eye(len(pairs))]
    )
    is_site = np.arange(sites + len(pairs)) < sites
    limits = [(by_trip, 1), (needs_site, 0), (is_site[None] * 1, 5)]
    exact = milp(
        -np.append(np.zeros(sites), value[trip, site]) / 160,
        constraints=[LinearConstraint(matrix, ub=most) for matrix, most in limits],
        integrality=is_site,
        bounds=(0, 1),
    )
    assert plan.summary[FIGURE[goal]] == pytest.approx(-exact.fun, rel=2e-3)
    assert -exact.fun <= plan.summary["upper_bound"] <= -1.03 * exact.fun


def test_candidates_are_real_pickups_and_stations_are_among_them():
    trips = frame(town(1, 1200))
    plan = geodbscan.plan(trips, stations=6, **FIXED)
    assert len(plan.candidates.merge(trips)) == len(plan.candidates) < 600
    assert metres(trips, plan.candidates).min(axis=1).max() <= 40 * 2**0.5
    assert len(plan.stations.merge(plan.candidates, on=["lat", "lon"])) == 6
    assert plan.stations["trips_served"].is_monotonic_decreasing
    assert plan.summary["access"] >= plan.summary["largest_hotspots"]["access"]
    own = plan.stations.merge(plan.trips, on=["lat", "lon"])
    assert own["hotspot_x"].fillna(-1).tolist() == own["hotspot_y"].tolist()


def test_cover_places_as_few_as_it_can(gridded):
    trips = frame(blobs((0, 0, 50), (500, 0, 50), (250, 0, 1), (3000, 0, 60), (6000, 0, 39)))
    for share, fewest in (("50%", 1), (0.8, 2), (0.81, 3), (1, 3)):
        summary = geodbscan.plan(trips, cover=share, **FIXED).summary
        assert summary["stations"] == fewest
        assert summary["served_share"] >= summary["settings"]["cover"]


def test_spacing_and_exclusion_hold():
    closed, stands = layer([shapely.box(0, 0, 700, 700)]), frame([(1000, 1000)])
    options = {"exclude": closed, "spacing_m": "400m", "existing": stands}
    stations = geodbscan.plan(frame(town(2, 900)), stations=6, **options, **FIXED).stations
    assert len(stations) == 7
    assert (metres(stations, stations) + 400 * np.eye(7)).min() >= 400
    assert not stations.intersects(closed.union_all()).any()


def test_a_request_that_cannot_be_met_says_what_can():
    trips = frame(blobs((0, 0, 75), (2000, 0, 25)))
    with pytest.raises(InputError, match="stations=2"):
        geodbscan.plan(trips, stations=3, spacing_m=500, **FIXED)
    with pytest.raises(InputError, match='cover="75%"'):
        geodbscan.plan(trips, cover=0.9, candidates=frame([(0, 0)]), **FIXED)
    with pytest.raises(InputError, match="0 candidates"):
        geodbscan.plan(trips, stations=1, exclude=layer([shapely.box(-99, -99, 2999, 99)]), **FIXED)


def test_a_saved_plan_can_be_scored_again_as_existing_stands(tmp_path):
    trips = frame(town(3, 600))
    stands = frame([(700, 700), (9000, 0)], name=["=1+1", "Côte"])
    first = geodbscan.plan(trips, stations=4, existing=stands, **FIXED)
    first.save(tmp_path)
    for file in ("stations.csv", "stations.geojson"):
        again = geodbscan.plan(trips, stations=0, existing=tmp_path / file, **FIXED)
        columns = ["name", "lat", "lon", "trips_served"]
        pd.testing.assert_frame_equal(again.stations[columns], first.stations[columns])
        assert again.summary["upper_bound"] == pytest.approx(first.summary["access"], abs=1e-5)
        assert again.summary["existing"]["idle"] == [6]


def test_a_stand_that_cannot_be_read_is_an_error_naming_its_line(tmp_path):
    (tmp_path / "s.csv").write_text("Stands\nname,lat,lon\n\nA,40.75,-73.99\nB,40.76-73.99\n")
    with pytest.raises(InputError, match=r"s\.csv, line 5"):
        geodbscan.plan(frame(town(3)), existing=tmp_path / "s.csv", **FIXED)


@pytest.mark.parametrize("options", [{}, {"stations": 2}])
def test_the_holdout_plans_on_earlier_days_and_scores_on_later_ones(options):
    xy = blobs((0, 0, 120), (2000, 0, 40), (4000, 0, 60))
    day = np.concatenate([np.arange(120) % 3, np.arange(40) % 2, np.full(60, 2)])
    trips = frame(xy, time=pd.Timestamp("2016-03-01 09:00") + pd.to_timedelta(day, "D"))
    plan = geodbscan.plan(trips, **FIXED, **options)
    assert plan.summary["holdout_from"] == "2016-03-03"
    assert plan.summary["holdout_share"] == 0.4
    assert 0.37 < plan.summary["holdout_access"] < 0.4
    assert plan.stations["stable"].tolist()[:2] == [True, False]
    assert geodbscan.plan(trips, holdout=False, **FIXED).summary["holdout_share"] is None
    assert geodbscan.plan(trips[day == 0], **FIXED).summary["holdout_share"] is None
