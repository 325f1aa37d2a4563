"""cars.csv, the speeds, the smallest fleet, and each station's drop-offs and fares."""

import numpy as np
import pytest
from scipy.stats import poisson

import geodbscan
from tests.builders import REAL, frame, metres, real_data
from tests.fleet.rides import STATIONS, commutes, rides

PICKUPS = ["pickup_lat", "pickup_lon", "pickup_time"]


def by_hour(fleet, weekday=0, column="cars"):
    return fleet.cars.query("weekday == @weekday").pivot(
        index="hour", columns="name", values=column
    )


def test_each_station_holds_enough_for_ten_minutes_of_its_calls():
    table = commutes(days=7, per_day=1200)
    fleet = geodbscan.plan(table[PICKUPS], base=STATIONS).fleet()
    monday = table[table["pickup_time"].dt.day_of_week == 0]["pickup_time"].dt.hour.value_counts()
    cars = by_hour(fleet)
    for name, hours in {"Homes": [7, 8, 9], "Offices": [16, 17, 18]}.items():
        assert cars[name][hours].tolist() == poisson.ppf(0.9, monday[hours] / 6).tolist()
        assert cars[name].drop(hours).sum() == 0
    assert len(fleet.cars) == 2 * 168
    assert fleet.cars["day"][fleet.cars["weekday"] == 6].unique().tolist() == ["Sunday"]


def test_with_no_dropoffs_nothing_is_replayed_and_it_says_so(tmp_path):
    fleet = geodbscan.plan(commutes()[PICKUPS], base=STATIONS).fleet(cars=20)
    fleet.save(tmp_path)
    assert fleet.replay is None
    assert not (tmp_path / "replay.parquet").exists()
    assert fleet.summary["within_5_min"] is None
    assert "Nothing was replayed" in (tmp_path / "fleet.html").read_text(encoding="utf-8")
    assert fleet.stations[["dropoffs", "fares"]].isna().all(axis=None)
    assert fleet.cars["cars"].sum() > 0


@pytest.mark.parametrize("cars", [1, 3, 10, 18, 40])
def test_the_sheet_never_asks_for_more_cars_than_there_are(cars):
    fleet = geodbscan.plan(commutes(), base=STATIONS).fleet(cars=cars)
    assert 1 <= fleet.cars.groupby(["weekday", "hour"])["cars"].sum().max() <= cars


def test_days_that_were_not_seen_borrow_from_like_days():
    table = commutes(days=6)
    saturday = table["pickup_time"].dt.day_of_week == 5
    table = table[(table["pickup_time"].dt.day_of_week < 2) | (saturday & (table.index % 4 == 0))]
    fleet = geodbscan.plan(table[PICKUPS], base=STATIONS, days="mon,tue,sat").fleet()
    basis = fleet.cars.query("hour == 8").groupby("weekday")["learnt_from"].first()
    assert basis.tolist() == ["this day"] * 2 + ["like days"] * 3 + ["this day", "like days"]
    calls = [by_hour(fleet, day, "calls_per_hour").loc[8].sum() for day in range(7)]
    assert calls[3] == pytest.approx((calls[0] + calls[1]) / 2, abs=0.11)
    assert calls[6] == calls[5] < calls[3] / 2


def test_hours_that_were_left_out_prepare_for_the_next_that_was_not():
    fleet = geodbscan.plan(commutes(days=7)[PICKUPS], base=STATIONS, hours="7-10").fleet()
    cars, basis = by_hour(fleet, 2), by_hour(fleet, 2, "learnt_from")
    assert cars.loc[3].tolist() == cars.loc[7].tolist() != [0, 0]
    assert basis["Homes"][[3, 7]].tolist() == ["a later hour", "this day"]


def test_a_station_holds_no_more_than_its_bays_and_nothing_while_shut():
    stands = STATIONS.assign(max_bays=[2, None], hours=["", "17:00-23:00"])
    cars = by_hour(geodbscan.plan(commutes(), existing=stands, stations=0).fleet(cars=60))
    assert cars["Homes"].max() == 2
    assert cars["Offices"][16] == 0 < cars["Offices"][17]


def test_a_small_company_still_puts_cars_at_its_stations():
    fleet = geodbscan.plan(commutes(days=120, per_day=2), base=STATIONS).fleet(cars=6)
    assert by_hour(fleet, column="calls_per_hour").max(axis=None) < 0.6
    assert (by_hour(fleet)["Homes"][8], by_hour(fleet)["Offices"][17]) == (1, 1)


def test_the_later_days_are_replayed_and_teach_the_sheet_nothing():
    table = commutes()
    fleet = geodbscan.plan(table, base=STATIONS).fleet(cars=30)
    is_later = table["pickup_time"] >= "2026-03-04"
    assert (fleet.replay["outcome"] == "learnt from").equals(~is_later)
    apart = geodbscan.plan(table[~is_later], base=STATIONS).fleet(table[is_later], cars=30)
    assert apart.replay["wait_s"].equals(fleet.replay["wait_s"][is_later])
    assert not fleet.summary["warnings"]


def test_one_day_is_replayed_as_it_was_learnt_with_a_warning():
    summary = geodbscan.plan(commutes(days=1), base=STATIONS).fleet(cars=30).summary
    assert summary["replayed"]["which"] == "same trips"
    assert "no later days" in summary["warnings"][0]


def test_the_speed_is_learnt_for_each_hour():
    times_s = np.r_[np.linspace(8, 8.9, 40), np.linspace(22, 22.9, 25), 3] * 3600
    table = rides([(0, 0)] * 66, [(3000, 0)] * 66, times_s, [900] * 40 + [360] * 25 + [100])
    plan = geodbscan.plan(table, base=STATIONS)
    speeds = plan.fleet(cars=5).summary["speed_kmh"]
    # An hour of one ride takes the whole day's median.
    assert [speeds[hour] for hour in (8, 22, 3)] == pytest.approx([12, 30, 12], rel=1e-3)
    assert plan.fleet(cars=5, speed_kmh="10mph").summary["speed_kmh"] == [16.093] * 24


def test_the_smallest_fleet_meets_the_target_and_one_car_fewer_does_not():
    plan = geodbscan.plan(commutes(), base=STATIONS)
    summary = plan.fleet().summary
    assert summary["smallest_fleet"]["is_met"]
    assert (
        summary["within_5_min"]
        >= 0.9
        > plan.fleet(cars=summary["cars"] - 1).summary["within_5_min"]
    )
    assert summary["rules"] == plan.fleet(cars=summary["cars"]).summary["rules"]


def test_it_says_when_no_fleet_is_enough():
    table = commutes()
    far = table.index % 3 == 0
    table.loc[far, "pickup_lat"] += 0.05
    fleet = geodbscan.plan(table, base=STATIONS).fleet()
    assert not fleet.summary["smallest_fleet"]["is_met"]
    assert 0.6 < fleet.summary["within_5_min"] < 0.7
    assert "No fleet of up to" in fleet._repr_html_()


def test_pickups_dropoffs_and_fares_are_counted_within_the_walk_and_after_an_edit():
    table = commutes(fare=np.arange(720) % 7 + 5.25, trips=np.arange(720) % 2 + 1)
    plan = geodbscan.plan(table, base=STATIONS, weight="trips", walk_m=200)
    plan = plan.edit(add=[tuple(frame([(0, 9000)]).iloc[0])])
    fleet = plan.fleet(cars=40)
    near = {
        end: metres(STATIONS, table[[f"{end}_lat", f"{end}_lon"]].to_numpy()) <= 200
        for end in ("pickup", "dropoff")
    }
    trips, stations = table["trips"].to_numpy(), fleet.stations
    assert stations["pickups"].tolist() == plan.stations["trips_served"].tolist()
    assert stations["dropoffs"].tolist() == [*(near["dropoff"] @ trips), 0]
    assert stations["fares"].tolist() == [*(near["pickup"] @ (trips * table["fare"].to_numpy())), 0]
    at_ten = (table["dropoff_time"].dt.hour == 10) & near["dropoff"][1]
    assert fleet.station_hours.query("hour == 10")["dropoffs"].sum() == trips[at_ten].sum() > 0


@real_data
def test_trips_by_zone_get_a_sheet_and_no_replay():
    zones = REAL / "nyc-taxi-zones.zip"
    plan = geodbscan.plan(
        REAL / "nyc-green-2024-01.parquet", zones=zones, stations=5, holdout=False
    )
    fleet = plan.fleet()
    assert fleet.summary["not_replayed"] == "zones"
    assert (fleet.stations["most_cars"] > 0).all()
    calls = fleet.cars["calls_per_hour"].sum() * 31 / 7
    assert calls == pytest.approx(plan.summary["served"], rel=0.05)
