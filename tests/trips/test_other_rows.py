"""Rows that are no pickups: ends of trips, points of routes, empty legs, refunds and copies."""

import json
import zipfile

import numpy as np
import pandas as pd
import pytest

import geodbscan
from geodbscan import InputError, read_trips
from tests.builders import FIXED, REAL, frame, real_data, town

XY = town(1, 200, side_m=6000)
TIMES = pd.Series(pd.date_range("2016-03-10", periods=len(XY), freq="47min"))
TRIPS = frame(XY, time=TIMES)
ENDS = frame(XY[::-1], time=TIMES + pd.Timedelta("9min"))


def both(column, first, second):
    return pd.concat([TRIPS.assign(**{column: first}), ENDS.assign(**{column: second})])


def kept(source, **options):
    trips = read_trips(source, **options)
    return trips[trips["rejected"].isna()]


def assert_all_kept(source, **options):
    trips = read_trips(source, **options)
    assert trips["rejected"].isna().all()
    assert trips.attrs["geodbscan"]["warnings"] == []


@pytest.mark.parametrize(
    ("column", "pickup", "other"),
    [
        ("what", "Pick-up", "Drop-off"), ("code", "P", "D"), ("tipo", "embarque", "desembarque"),
        ("event_types", "[trip_start]", "[trip_end]"), ("类型", "上车", "下车"),
        ("has_fare", "true", "false"), ("with_passenger", "Y", "N"), ("is_empty", "0", "1"),
        ("fareOnBoard", "yes", "no"), ("carrying_passengers", "1", "0"),
        ("occupied", "1", "0"), ("leg_type", "trip", "deadhead"), ("c4", "ocupado", "libre"),
    ],
)  # fmt: skip
def test_labelled_rows_are_refused_with_the_filter_that_mends_them(column, pickup, other):
    source = both(column, pickup, other)
    with pytest.raises(InputError) as refusal:
        read_trips(source)
    assert f'where="{column}={pickup}"' in str(refusal.value)
    assert kept(source, where={column: pickup})["time"].tolist() == TIMES.tolist()
    assert_all_kept(source, all_pickups=True)


def test_labels_are_judged_over_all_files_and_after_other_filters(tmp_path):
    TRIPS.assign(kind="start", n=1).to_csv(tmp_path / "a.csv", index=False)
    ENDS.assign(kind="end", n=2).to_csv(tmp_path / "b.csv", index=False)
    with pytest.raises(InputError, match="kind=start"):
        read_trips(tmp_path, weight="n", hours="7-9")
    assert len(kept(tmp_path, where="n=1")) == len(TRIPS)


def test_the_passengers_event_is_advised_among_the_fleets_own(tmp_path):
    events = ["reservation_start"] * 3 + ["trip_start"] * 2 + ["trip_end"] * 2 + ["located"] * 13
    TRIPS.assign(event_types=[[one] for one in events * 10]).to_parquet(tmp_path / "a.parquet")
    with pytest.raises(InputError, match=r"event_types=\[trip_start\]"):
        read_trips(tmp_path / "a.parquet")
    assert len(kept(tmp_path / "a.parquet", where="event_types=[trip_start]")) == 20


@pytest.mark.parametrize(
    ("column", "values"),
    [
        ("status", ["completed"] * 19 + ["started"]), ("direction", ["to airport", "from airport"]),
        ("passengers", [0, 1, 1, 2]), ("fare_type", ["free", "paid"]), ("vacant", [1]),
        ("trip_type", ["reservation", "hail"]), ("sector", list("ABCDPQRSTU")),
    ],
)  # fmt: skip
def test_other_labels_are_no_fault(column, values):
    assert_all_kept(TRIPS.assign(**{column: np.resize(values, len(TRIPS))}))


def test_a_few_empty_legs_get_a_warning():
    trips = read_trips(TRIPS.assign(hired=TRIPS.index >= 3))
    assert "empty in 3 of 200 rows" in trips.attrs["geodbscan"]["warnings"][0]


def test_mds_trips_that_carry_nobody_are_rejected(tmp_path):
    types = ["private", ["shared"], ["empty"], "reservation"]
    trips = [{"trip_type": one, "start_location": {"lat": 40.7, "lng": -74}} for one in types]
    (path := tmp_path / "a.json").write_text(json.dumps({"trips": trips}))
    assert read_trips(path)["rejected"].fillna("").tolist() == ["", "", "empty", "empty"]
    assert kept(path, where="trip_type=reservation")["row"].tolist() == [4]


def routes(step_s=0):
    heading = np.random.default_rng(0).uniform(0, 2 * np.pi, len(XY))
    step = 120 * np.column_stack([np.cos(heading), np.sin(heading)])
    later = pd.Timedelta(seconds=step_s)
    points = [
        frame(XY + n * step, time=TIMES + n * later, ride_ref=TIMES.index, point=n)
        for n in range(6)
    ]
    return pd.concat(points).sample(frac=1, random_state=0)


@pytest.mark.parametrize(
    "source",
    [
        routes(),
        routes(step_s=400),
        routes().drop(columns="ride_ref"),
        routes().drop(columns="time"),
        both("point", 0, 1).assign(order_id=[f"A{n}" for n in range(len(XY))] * 2),
        both("point", 0, 1).assign(id_viaje=[*range(len(XY))] * 2).drop(columns="time"),
    ],
    ids=["id and time", "own times", "no id", "no time", "two ends", "two ends with no time"],
)
def test_several_rows_for_a_trip_are_refused(source):
    with pytest.raises(InputError, match="each point of its route"):
        read_trips(source)
    assert len(kept(source, where="point=0")) == len(XY)
    assert_all_kept(source, all_pickups=True)


def test_rows_may_share_an_id_or_a_time_for_other_reasons(tmp_path):
    assert_all_kept(TRIPS.assign(trip_no=TRIPS.index % 20))
    assert_all_kept(TRIPS.assign(trip_no=TRIPS.index % 20).drop(columns="time"))
    assert_all_kept(TRIPS.assign(time=TIMES.dt.floor("6h"), trip_id="1.37E+18"))
    assert_all_kept(pd.concat([TRIPS.assign(trip_id=TRIPS.index)] * 3))
    for name, rows in (("a.csv", TRIPS), ("b.csv", ENDS)):
        rows.assign(trip_id=rows.index).to_csv(tmp_path / name, index=False)
    assert_all_kept(tmp_path)


@real_data
@pytest.mark.parametrize("columns", [["TRIP_ID", "TIMESTAMP"], ["TIMESTAMP"], ["TRIP_ID"]])
def test_real_routes_are_refused(columns):
    trips = pd.read_csv(REAL / "porto-2013.csv", converters={"POLYLINE": json.loads})
    points = trips.explode("POLYLINE").dropna(subset="POLYLINE")
    lon, lat = np.array(points["POLYLINE"].tolist()).T
    with pytest.raises(InputError, match="each point of its route"):
        read_trips(points[columns].assign(lat=lat, lon=lon))


@pytest.mark.parametrize(
    ("column", "charge", "refund"),
    [("fare", 9.5, -9.5), ("Total", "$1,009.50", "($1,009.50)"), ("importe", "9,5 €", "-9,5 €")],
)
def test_a_refund_is_rejected_wherever_its_trip_is(tmp_path, column, charge, refund):
    refunds = pd.concat([TRIPS[:3], TRIPS[:1].assign(time=TIMES[9]), ENDS[:1]])
    refunds.assign(**{column: refund}).to_csv(tmp_path / "a.csv", index=False)
    TRIPS.assign(**{column: charge}).to_parquet(tmp_path / "b.parquet")
    reasons = read_trips(tmp_path)["rejected"].fillna("").tolist()
    assert reasons == ["refund"] * 3 + [""] * (2 + len(TRIPS))
    assert_all_kept(tmp_path, all_pickups=True)


def test_a_negative_fare_of_another_size_is_no_refund():
    assert_all_kept(both("fare", 9.5, -1.0).assign(lat=40.7, lon=-74.0, time=TIMES[1]))


def test_refunds_stay_rejected_in_later_plans(tmp_path):
    source = pd.concat([TRIPS.assign(fare=9.5), TRIPS[:30].assign(fare=-9.5)]).assign(n=2)
    geodbscan.plan(read_trips(source, weight="n"), **FIXED).save(tmp_path)
    summary = geodbscan.plan(tmp_path / "trips.parquet", **FIXED).summary
    assert (summary["rejected"]["refund"], summary["trips"]) == (30, 400)
    assert not any("were rejected" in warning for warning in summary["warnings"])


@real_data
def test_real_refunds():
    path = REAL / "nyc-green-2024-01.parquet"
    rows, trips = pd.read_parquet(path), read_trips(path, zones=REAL / "nyc-taxi-zones.zip")
    rows["size"] = rows["fare_amount"].abs()
    repeats = rows.duplicated(["lpep_pickup_datetime", "PULocationID", "size"], keep=False)
    expected = repeats & (rows["fare_amount"] < 0) & (trips["rejected"] != "no_zone")
    assert expected.sum() > 170
    assert (trips["rejected"] == "refund").tolist() == expected.tolist()


def test_one_table_in_two_formats_is_refused(tmp_path):
    (folder := tmp_path / "in").mkdir()
    TRIPS.round({"lat": 5, "lon": 5}).to_csv(folder / "march.csv", index=False)
    TRIPS[::-1].to_json(folder / "export.json", orient="records", date_format="iso")
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        for path in folder.iterdir():
            archive.write(path, path.name)
    for source in (folder, tmp_path / "a.zip"):
        with pytest.raises(InputError, match="same rows in two formats"):
            read_trips(source)
    named = read_trips(list(folder.iterdir()))
    assert len(named) == 2 * len(TRIPS)
    assert "same rows" in named.attrs["geodbscan"]["warnings"][0]


def test_the_same_places_on_other_days_are_no_copy(tmp_path):
    TRIPS.to_csv(tmp_path / "a.csv", index=False)
    TRIPS.assign(time=TIMES + pd.Timedelta("7D")).to_parquet(tmp_path / "a.parquet")
    assert_all_kept(tmp_path)
