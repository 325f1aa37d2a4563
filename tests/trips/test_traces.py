"""Pickups from GPS pings."""

import json

import numpy as np
import pandas as pd
import pytest

import geodbscan
from geodbscan import InputError, read_trips
from geodbscan.trips.traces import by_vehicle
from tests.builders import FIXED, REAL, frame, real_data, run, town
from tests.trips.fleets import START, expected_pickups, fleet

SF = REAL / "traces" / "san-francisco", {"lat": 1, "lon": 2}
SHENZHEN = REAL / "traces" / "shenzhen.csv.gz", {"lat": 4, "lon": 3}
SHANGHAI = REAL / "traces" / "shanghai.csv", {}


def pickups(source, **options):
    trips = read_trips(source, **options)
    kept = trips.loc[trips["rejected"].isna(), ["time", "lat", "lon"]]
    return sorted(kept.itertuples(index=False, name=None))


def write(folder, pieces, **options):
    folder.mkdir()
    for name, piece in pieces:
        piece.to_csv(folder / f"{name}.csv", index=False, **options)
    return folder


@pytest.mark.parametrize("seed", range(12))
def test_random_fleets_agree_with_the_oracle(seed):
    pings = fleet(seed)
    assert pickups(pings) == expected_pickups(pings) != []


@pytest.mark.parametrize(
    ("flags", "rows"),
    [("0011100110", [3, 8]), ("1110", None), ("00100110", [6]), ("01101100", [2]), ("01101", [2])],
)
def test_a_flicker_is_no_pickup(flags, rows):
    time = pd.date_range(START, periods=len(flags), freq="min")
    pings = frame([(100 * i, 0) for i in range(len(flags))], time=time, taken=list(flags))
    if rows is None:
        with pytest.raises(InputError, match="no pickup in 4 pings"):
            read_trips(pings, occupied="taken")
    else:
        trips = read_trips(pings, occupied="taken")
        assert trips.loc[trips["rejected"].isna(), "row"].tolist() == rows
        assert set(trips["rejected"].dropna()) == {"not_pickup"}


def test_order_files_threads_and_groups_change_nothing(tmp_path, monkeypatch):
    pings = fleet(1)
    monkeypatch.setattr(by_vehicle, "_GROUP_PINGS", 100)
    spread = write(tmp_path / "a", pings[::-1].groupby(np.arange(len(pings)) % 3))
    by_cab = pings.drop(columns="taxi_id").groupby(pings["taxi_id"])
    bare = write(tmp_path / "b", by_cab, header=False)
    assert pickups(spread, n_jobs=3) == pickups(write(tmp_path / "c", by_cab)) == pickups(pings)
    assert pickups(bare, time=1, lat=2, lon=3, occupied=4, n_jobs=1) == expected_pickups(pings)


@pytest.mark.parametrize(
    ("cells", "option"),
    [
        (("free", "hired"), {"occupied": "status"}),
        ((True, False), {"vacant": "status"}),
        ((1, 2), {"occupied": "status=2,3"}),
        (("L", "B"), {"vacant": "status=l"}),
    ],
)
def test_the_flag_may_be_written_in_many_ways(cells, option):
    pings = fleet(2)
    other = pings.assign(occupancy=np.array(cells)[pings["occupancy"]])
    other = other.rename(columns={"occupancy": "status", "taxi_id": "who"})
    assert pickups(other, vehicle="who", **option) == expected_pickups(pings)


def test_clock_times_need_no_date_and_files_may_be_days(tmp_path):
    days = [fleet(seed, pings=300, faults=0) for seed in (3, 4)]
    days[1]["lat"] += 0.2
    clocks = [day.assign(time=day["time"].dt.strftime("%H:%M:%S")) for day in days]
    trips = read_trips(write(tmp_path / "a", enumerate(clocks)))
    expected = sorted(lat for day in days for _, lat, _ in expected_pickups(day))
    assert sorted(trips.loc[trips["rejected"].isna(), "lat"]) == expected


def test_the_hour_that_comes_twice_keeps_its_order():
    pings = fleet(5).assign(time=lambda p: p["time"] + (pd.Timestamp("2024-11-03 04:00") - START))
    epochs = pings.assign(time=pings["time"].astype("datetime64[s]").astype("int64"))
    found = pickups(epochs, timezone="America/New_York")
    assert sorted(p[1:] for p in found) == sorted(p[1:] for p in expected_pickups(pings))


def test_filters_choose_among_the_pickups():
    pings = fleet(6)
    every = expected_pickups(pings)
    assert pickups(pings, hours="2-4") == [p for p in every if 2 <= p[0].hour < 4]
    assert pickups(pings, area=(-75, 40.75, -73, 42)) == [p for p in every if p[1] >= 40.75]
    assert pickups(pings, where="occupancy=1") == every


def test_pings_that_lack_a_time_a_state_or_a_vehicle_are_unreadable():
    pings = fleet(7, faults=0).astype({"occupancy": float})
    for row, column in enumerate(["time", "occupancy", "taxi_id"]):
        pings.loc[row, column] = None
    assert read_trips(pings)["rejected"][:3].tolist() == ["unreadable"] * 3


@pytest.mark.parametrize("header", [True, False])
@pytest.mark.parametrize("flag", [["busy_light"], []])
def test_plain_traces_are_refused_unless_the_user_insists(tmp_path, header, flag):
    pings = fleet(8, faults=0).rename(columns={"occupancy": "busy_light", "taxi_id": "unit"})
    pings[["unit", "time", "lat", "lon", *flag]].to_csv(
        tmp_path / "p.csv", index=False, header=header
    )
    columns = {} if header else {"lat": 3, "lon": 4}
    for options in ({}, columns):
        with pytest.raises(InputError, match="occupied"):
            read_trips(tmp_path / "p.csv", **options)
    assert len(pickups(tmp_path / "p.csv", all_pickups=True, **columns)) == len(pings)


@pytest.mark.parametrize("minutes", [0.1, 20])
@pytest.mark.parametrize("name", ["occupancy", "passengers", "status"])
def test_trips_with_a_vehicle_are_not_taken_for_traces(name, minutes):
    random = np.random.default_rng(0)
    time = START + pd.to_timedelta(np.arange(3000) * minutes, "min")
    trips = frame(town(0, 3000), time=time, taxi_id=random.integers(9, size=3000))
    assert len(pickups(trips.assign(**{name: random.integers(5, size=3000)}))) == 3000


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"occupied": "occupancy", "vacant": "occupancy"}, "only one"),
        ({"occupied": "occupancy", "all_pickups": True}, "not GPS pings"),
        ({"occupied": "occupancy="}, "COLUMN=VALUE"),
        ({"occupied": "taxi_id"}, "neither yes nor no"),
        ({"occupied": "gone"}, "no column 'gone' for occupied"),
        ({"occupied": "occupancy", "weight": "occupancy"}, "Leave out weight"),
        ({"occupied": "occupancy", "time": "occupancy"}, "no clock times"),
    ],
)
def test_options_that_cannot_work_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        read_trips(fleet(0), **options)


def test_several_cabs_taken_for_one_are_refused():
    with pytest.raises(InputError, match="several vehicles"):
        read_trips(fleet(0).drop(columns="taxi_id"), occupied="occupancy")


def test_a_plan_names_no_vehicle_and_reopens(tmp_path):
    pings = fleet(9)
    pings.loc[0, "time"] = None
    folder = write(tmp_path / "in", pings.groupby("taxi_id"))
    (folder / "cab-779.bak").touch()
    options = "--occupied", "occupancy", "--where", "taxi_id=cab-771", "--stations", 2
    options += "--sample-share", "cab-771.csv=50%", "--sample-share", "100%"
    done = run("plan", *sorted(folder.glob("*.csv")), folder, *options, "--out", tmp_path / "out")
    assert (
        f"{len(pings):,} pings made {len(expected_pickups(pings.dropna()))} pickups" in done.stdout
    )
    for name in ("report.html", "summary.json"):
        assert "cab-77" not in (tmp_path / "out" / name).read_text()
    summary = json.loads((tmp_path / "out" / "summary.json").read_text())
    assert geodbscan.open_plan(tmp_path / "out").summary["rejected"] == summary["rejected"]
    again = geodbscan.plan(tmp_path / "out" / "trips.parquet", **FIXED)
    assert again.summary["rejected"] == summary["rejected"]
    assert geodbscan.plan(base=tmp_path / "out").summary["served"] == summary["served"]


@real_data
@pytest.mark.parametrize(
    ("data", "options", "least", "most"),
    [
        (SF, {"time": 4, "occupied": 3}, 3701, 4404),
        (SHENZHEN, {"time": 2, "occupied": 5, "vehicle": 1}, 451, 583),
        (SHANGHAI, {"vacant": "KongChe"}, 16, 21),
    ],
)
def test_real_traces(data, options, least, most):
    assert least <= len(pickups(data[0], **data[1], **options)) <= most
    for given in ({}, data[1]):
        with pytest.raises(InputError, match="occupied"):
            read_trips(data[0], **given)


@real_data
@pytest.mark.parametrize(
    "name", ["chicago-portal-2024.csv", "porto-2013.csv", "nyc-2015-12-01.csv.gz", "uber-2014"]
)
def test_real_pickups_are_not_taken_for_traces(name):
    assert "not_pickup" not in set(read_trips(REAL / name)["rejected"].dropna())
