"""`geodbscan fleet`, its files and its refusals."""

import json

import numpy as np
import pandas as pd
import pytest

import geodbscan
from geodbscan import InputError
from tests.builders import CASES, FIXED, contents, frame, run
from tests.fleet.rides import STATIONS, commutes, rides


@pytest.fixture
def saved(tmp_path):
    commutes().to_csv(tmp_path / "rides.csv", index=False)
    stations = STATIONS.assign(name=["=Homes", "<b>{{ 7*7 }}"])
    geodbscan.plan(tmp_path / "rides.csv", base=stations).save(tmp_path / "plan")
    return tmp_path / "plan"


def test_the_command_gives_pythons_files_and_may_run_again(saved, tmp_path):
    commutes(seed=1).to_parquet(tmp_path / "other.parquet")
    for _ in range(2):
        done = run(
            "fleet", saved, tmp_path / "other.parquet", "--cars", 25, "--out", tmp_path / "a"
        )
        assert done.exit_code == 0, done.output
    fleet = geodbscan.open_plan(saved).fleet(tmp_path / "other.parquet", cars=25)
    fleet.save(tmp_path / "b")
    assert contents(tmp_path / "a") == contents(tmp_path / "b")
    assert json.loads((tmp_path / "a/fleet.json").read_text(encoding="utf-8")) == fleet.summary
    assert f"25 cars at 2 stations reach {fleet.summary['within_5_min']:.0%}" in done.output
    replay = pd.read_parquet(tmp_path / "a/replay.parquet")
    assert replay["wait_s"].equals(fleet.replay["wait_s"])
    assert pd.read_csv(tmp_path / "a/cars.csv")["name"][0] == "'=Homes"
    page = (tmp_path / "a/fleet.html").read_text(encoding="utf-8")
    assert "&lt;b&gt;{{ 7*7 }}" in page
    assert "<b>{{" not in page


def test_it_may_be_saved_in_the_plans_folder_and_never_replaces_an_edit(saved):
    before = contents(saved)
    fleet = geodbscan.open_plan(saved).fleet(cars=25)
    fleet.save(saved)
    assert before.items() < contents(saved).items()
    pd.read_parquet(saved / "replay.parquet").assign(note="mine").to_parquet(
        saved / "replay.parquet"
    )
    with pytest.raises(InputError, match=r"replay\.parquet"):
        fleet.save(saved)


def test_a_plan_made_from_a_plan_finds_the_first_files_and_keeps_its_filters(saved, tmp_path):
    geodbscan.plan(base=saved, drop=[2], hours="7-10").save(tmp_path / "edited")
    summary = geodbscan.open_plan(tmp_path / "edited").fleet(cars=25).summary
    assert (summary["stations"], summary["replayed"]["calls"]) == (1, 120)


@pytest.mark.parametrize("is_moved", [True, False])
def test_without_its_first_file_a_plan_has_only_its_pickups(saved, tmp_path, is_moved):
    if is_moved:
        (tmp_path / "rides.csv").unlink()
    else:
        commutes(seed=9).to_csv(tmp_path / "rides.csv", index=False)
    plan = geodbscan.open_plan(saved)
    fleet = plan.fleet(cars=25)
    assert fleet.replay is None
    assert fleet.summary["warnings"][0].startswith("rides.csv, which the plan was made from")
    summary = plan.fleet(commutes(seed=1), cars=25).summary
    assert (summary["speed_from"], summary["replayed"]["calls"]) == ("replayed", 720)


def test_a_cleaned_table_has_rides_only_if_they_were_kept():
    table = commutes()
    fleet = geodbscan.plan(geodbscan.read_trips(table), base=STATIONS).fleet(cars=25)
    assert [one["kind"] for one in fleet.summary["warning_details"]] == [
        "cleaned_trips_have_no_rides"
    ]
    kept = geodbscan.read_trips(table, keep=list(table.columns[3:]))
    replays = (geodbscan.plan(one, base=STATIONS).fleet(cars=25).replay for one in (kept, table))
    pd.testing.assert_series_equal(*(replay["wait_s"] for replay in replays))


def test_trips_to_replay_take_the_plans_time_zone_or_get_a_warning():
    local = commutes()
    utc = local.copy()
    for name in ("pickup_time", "dropoff_time"):
        utc[name] = local[name].dt.tz_localize("America/New_York").dt.tz_convert("UTC")
    plain = geodbscan.plan(local, base=STATIONS)
    zoned = geodbscan.plan(utc, base=STATIONS, timezone="America/New_York")
    assert zoned.fleet(utc, cars=25).replay.equals(plain.fleet(local, cars=25).replay)
    assert "two clocks differ" in plain.fleet(utc, cars=25).summary["warnings"][0]


def test_columns_that_no_name_settles_can_be_named():
    table = commutes()
    plain = geodbscan.plan(table, base=STATIONS).fleet(cars=25)
    table = table.rename(columns={"dropoff_lat": "p", "dropoff_lon": "q"})
    plan = geodbscan.plan(table, base=STATIONS)
    assert "dropoff_lat" in plan.fleet(cars=25).summary["warnings"][0].replace("-", "_")
    assert plan.fleet(cars=25, dropoff_lat="p", dropoff_lon="q").replay.equals(plain.replay)


@pytest.mark.parametrize("version", ["format-1", "format-2/plan"])
def test_a_plan_of_an_earlier_release_gets_a_sheet(version):
    plan = geodbscan.open_plan(CASES / version)
    assert len(plan.fleet().cars) == 168 * len(plan.stations)


def test_one_ride(tmp_path):
    fleet = geodbscan.plan(rides([(0, 0)], [(900, 0)], [4000], [300]), base=STATIONS).fleet()
    fleet.save(tmp_path)
    assert (fleet.summary["cars"], fleet.summary["mean_wait_s"]) == (1, 0)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--cars", "0"], "--cars needs a whole number from 1"),
        (["--cars", "1,000,000"], "at most 200,000"),
        (["--speed", "fast"], "--speed needs a speed"),
        (["--hours", "7-10"], "--hours is for the trips to replay"),
        (["--dropoff-lat", "nope"], "no column 'nope'"),
        ([CASES / "greenwich.csv"], "km from the plan's stations"),
    ],
)
def test_what_is_refused(saved, tmp_path, arguments, cause):
    done = run("fleet", saved, *arguments, "--out", tmp_path / "out")
    assert done.exit_code
    assert cause in done.output
    assert not (tmp_path / "out").exists()


def test_a_plan_needs_times_and_stations():
    with pytest.raises(InputError, match="no times of day"):
        geodbscan.plan(frame([(0, 0), (5, 5)]), base=STATIONS).fleet()
    with pytest.raises(InputError, match="no stations"):
        geodbscan.plan(commutes(days=1, per_day=4), **FIXED).fleet()


def test_too_many_calls_are_refused_at_once():
    plan = geodbscan.plan(commutes(), base=STATIONS)
    with pytest.raises(InputError, match="over the limit of 20,000,000"):
        plan.fleet(commutes(trips=np.full(720, 10**6)), weight="trips")


def test_the_page_shows_no_hours_of_a_station_at_one_persons_door(tmp_path):
    days = np.arange(40)
    routine = rides([(0, 5000)] * 40, [(3000, 0)] * 40, days * 86400 + 5.5 * 3600, [700] * 40)
    stations = pd.concat(
        [STATIONS, frame([(0, 5000)], station=3, name=["Cottage"])], ignore_index=True
    )
    table = pd.concat([commutes(days=40, per_day=40), routine], ignore_index=True)
    fleet = geodbscan.plan(table, base=stations).fleet(cars=12)
    assert fleet.cars.query("name == 'Cottage' and hour == 5")["cars"].min() == 1
    fleet.save(tmp_path)
    page = (tmp_path / "fleet.html").read_text(encoding="utf-8")
    sheet = page[page.index('id="imbalance"') :].replace(
        page[page.index('id="stations"') : page.index('id="sheet"')], ""
    )
    assert "Homes" in sheet
    assert "Cottage" not in sheet
