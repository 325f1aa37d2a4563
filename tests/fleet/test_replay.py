"""The replay, against SimPy and against what a car can do."""

import numpy as np
import pandas as pd
import pytest

import geodbscan
from geodbscan._core.sphere import Points
from geodbscan.fleet.expected_calls import ExpectedCalls
from geodbscan.fleet.pace import Pace
from geodbscan.fleet.replay import RULES, Replayer
from geodbscan.fleet.rides import Rides
from tests.builders import REAL, at, real_data
from tests.fleet import simpy_model
from tests.fleet.rides import MONDAY, STATIONS, assert_possible, commutes, green_cabs, rides


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize(
    ("seed", "cars", "origin"),
    [(0, 6, (40.75, -73.99)), (1, 30, (-16.8, 179.999)), (2, 90, (78.2, 15.6)), (3, 150, (0, 0))],
)
def test_every_car_and_wait_is_that_of_simpy(seed, cars, origin, rule):
    random, count = np.random.default_rng(seed), 500
    starts, ends, stations = (at(random.normal(0, 1500, (n, 2)), origin) for n in (count, count, 3))
    # It runs over Sunday's midnight, where the sheet starts again.
    times_us = np.sort(random.integers(166 * 3600e6, 169.5 * 3600e6, count))
    time = MONDAY.to_datetime64().astype("datetime64[us]") + times_us
    durations_s, speeds_m_s = random.uniform(100, 900, count), random.uniform(2.5, 6, 24)
    sheet = random.integers(0, cars // 3 + 1, (168, 3))
    hour, ones = times_us // 3_600_000_000 % 24, np.ones(count, np.int64)
    given = Rides(
        np.arange(count),
        Points(*starts.T),
        time,
        hour,
        ones,
        Points(*ends.T),
        durations_s,
        1.0 * ones,
    )
    even = ExpectedCalls(np.ones((168, 3)), np.ones(168), np.zeros(168, np.int64))
    replayer = Replayer(given, Points(*stations.T), even, Pace(speeds_m_s, "given", None))
    ours = replayer.run(cars, sheet, rule)

    starts, ends, stations = (
        simpy_model.places(*one.T).tolist() for one in (starts, ends, stations)
    )
    calls = list(zip(times_us / 1e6, starts, durations_s, ends, strict=True))
    first_stations = np.arange(3).repeat(cars // 3)
    model = simpy_model.Model(calls, stations, first_stations, sheet, speeds_m_s, rule)
    assert ours.car.tolist() == model.car_of
    np.testing.assert_allclose(ours.wait_s, model.wait_s, atol=1e-4)
    empty_share = model.empty_m / (model.empty_m + model.loaded_m)
    assert ours.figures["empty_share"] == pytest.approx(empty_share)


@pytest.fixture(scope="module")
def plan():
    return geodbscan.plan(commutes(), base=STATIONS)


def test_one_car_by_hand(plan):
    """At 18 km/h a car covers 5 m a second. It starts at the homes, as the morning's calls do."""
    eight = 8 * 3600 + 10
    table = rides(
        [(0, 500), (0, 1500), (0, 1400), (9000, 0)],
        [(0, 1000), (0, 2000), (0, 0), (0, 0)],
        eight + np.array([0, 50, 60, 2000]),
        [200, 400, 100, 900],
    )
    fleet = plan.fleet(table, cars=1, speed_kmh=18)
    # The second call waits 250 s for the car to come free, and 100 s for it to come. The third
    # would have to wait 690 s, and the last is too far away.
    np.testing.assert_allclose(fleet.replay["wait_s"], [100, 350, np.nan, np.nan], atol=0.1)
    assert fleet.replay["outcome"].tolist() == ["fetched", "fetched", "lost", "lost"]
    assert fleet.replay["row"].tolist() == [1, 2, 3, 4]
    assert (fleet.summary["within_5_min"], fleet.summary["lost_share"]) == (0.25, 0.5)


@pytest.mark.parametrize("cars", [1, 9, 16, 200])
def test_no_car_is_in_two_places_or_too_fast(plan, cars):
    table = commutes(seed=1)
    assert_possible(table, plan.fleet(table, cars=cars))


def test_the_check_of_a_replay_sees_a_car_in_two_places(plan):
    table = commutes(seed=1)
    fleet = plan.fleet(table, cars=16)
    fleet.replay.loc[fleet.replay["car"] == 2, "car"] = 1
    with pytest.raises(AssertionError):
        assert_possible(table, fleet)


@pytest.mark.parametrize("cars", [8, 14, 30])
def test_later_calls_change_no_wait(plan, cars):
    table = commutes(seed=2, days=1)
    whole = plan.fleet(table, cars=cars).replay
    for rows in (17, 40, 63, 95, 170):
        rows = int((table["pickup_time"] < table["pickup_time"][rows]).sum())
        pd.testing.assert_frame_equal(plan.fleet(table[:rows], cars=cars).replay, whole[:rows])


def test_the_order_of_rows_and_the_threads_change_nothing():
    table = commutes(fare=np.arange(720) * 0.37 + 5)
    table["pickup_time"] = table["pickup_time"].dt.floor("min")
    first = geodbscan.plan(table, base=STATIONS).fleet(n_jobs=1)
    second = geodbscan.plan(table.sample(frac=1, random_state=0), base=STATIONS).fleet(n_jobs=3)
    assert first.summary == second.summary
    pd.testing.assert_series_equal(first.replay["wait_s"], second.replay["wait_s"].sort_index())


def test_a_gap_of_years_moves_no_cars_about(plan):
    first, second = commutes(seed=3, days=1), commutes(seed=4, days=1)

    def empty_share(weeks):
        later = second.copy()
        later[["pickup_time", "dropoff_time"]] += pd.Timedelta(weeks=weeks)
        return plan.fleet(pd.concat([first, later]), cars=25).summary["empty_share"]

    assert empty_share(weeks=520) == pytest.approx(empty_share(weeks=1))


def test_a_row_of_several_trips_is_that_many_calls(plan):
    table = commutes(seed=5, days=1, per_day=60)
    table["trips"] = np.arange(60) % 3
    weighted = plan.fleet(table, weight="trips", cars=12)
    repeated = plan.fleet(
        table.loc[table.index.repeat(table["trips"])].drop(columns="trips"), cars=12
    )
    assert weighted.summary["rules"] == repeated.summary["rules"]
    assert weighted.replay["calls"].tolist() == table["trips"].tolist()
    assert weighted.replay["fetched"].sum() == repeated.replay["car"].count()
    assert any("come in bunches" in warning for warning in weighted.summary["warnings"])


def test_a_bad_dropoff_costs_no_call(plan):
    table = commutes(seed=6, days=1)
    table.loc[:9, ["dropoff_lat", "dropoff_lon"]] = 0.0
    table.loc[5:19, "dropoff_time"] = pd.NaT
    table.loc[30, ["pickup_lat", "pickup_lon"]] = 0.0
    fleet = plan.fleet(table, cars=60)
    replayed = fleet.summary["replayed"]
    assert [replayed[key] for key in ("calls", "without_dropoff", "without_duration")] == [
        239,
        10,
        15,
    ]
    assert fleet.replay["outcome"].value_counts().to_dict() == {"fetched": 239, "not used": 1}
    assert all(
        warning.startswith("About the trips to replay") for warning in fleet.summary["warnings"]
    )


@real_data
def test_new_yorks_green_cabs_are_reached_in_time_without_much_empty_driving():
    learnt, replayed = green_cabs(REAL / "nyc-2015-12-01-rides.parquet")
    fleet = geodbscan.plan(learnt, stations=50).fleet(replayed, cars=700, speed_kmh=12)
    assert fleet.summary["within_5_min"] >= 0.75
    assert fleet.summary["empty_share"] <= 0.40
    assert_possible(replayed, fleet)
