import numpy as np
import pandas as pd
import pytest

import geodbscan
from geodbscan import InputError, read_trips
from geodbscan.trips import memory
from tests.builders import FIXED, blobs, frame

CITY = frame(blobs((0, 0, 1000), spread_m=900))


def reasons(*more, city=CITY):
    extra = [pd.DataFrame(rows, columns=["lat", "lon"]) for rows in more]
    return read_trips(pd.concat([city, *extra]))["rejected"].value_counts().to_dict()


def test_each_row_gets_the_first_reason_that_fits():
    rows = [
        (np.nan, 0),
        (np.inf, 1),
        (0, 0),
        (-73.99, 40.75),
        (91, 0),
        (40, 181),
        (0, -73.99),
        (42, -74),
    ]
    expected = {"unreadable": 2, "zero": 1, "swapped": 1, "out_of_range": 2, "stray": 2}
    assert reasons(rows) == expected


def test_a_row_under_100_km_away_is_kept():
    assert reasons(frame([(90_000, 0), (0, -115_000)])) == {"stray": 1}


def test_twenty_distinct_positions_make_a_second_city():
    boston = frame(blobs((0, 0, 20), spread_m=1500), (42.36, -71.06))
    assert reasons(boston) == {}
    assert reasons(boston[:19], boston[:19]) == {"stray": 38}


def test_swapped_rows_never_become_a_city_in_antarctica():
    assert reasons(CITY[["lon", "lat"]].to_numpy()[:300]) == {"swapped": 300}


def test_a_swapped_row_that_is_out_of_range_counts_as_swapped():
    shenzhen = frame(blobs((0, 0, 100), spread_m=500), (22.54, 114.06))
    assert reasons([(114.06, 22.54)], city=shenzhen) == {"swapped": 1}


def test_nothing_is_stray_in_a_file_that_is_spread_out():
    far = np.random.default_rng(0).uniform([-50, 0], [30, 170], (60, 2))
    assert reasons(far) == {}
    assert reasons(far[:50]) == {"stray": 50}


@pytest.mark.parametrize("bad", [30, 300])
def test_a_citys_swapped_image_is_rejected_however_common(bad):
    porto = frame(blobs((0, 0, 300), spread_m=500), (41.15, -8.61))
    both = pd.concat([porto[:100], porto[:bad].rename(columns={"lat": "lon", "lon": "lat"})])
    assert read_trips(both)["rejected"].value_counts().to_dict() == {"swapped": bad}


SLIPS = {
    "no latitude": lambda rows: rows.assign(lat=0.0),
    "no longitude": lambda rows: rows.assign(lon=0.0),
    "other sign east": lambda rows: rows.assign(lon=-rows["lon"]),
    "other signs": lambda rows: -rows,
    "drift": lambda rows: (rows - rows.mean()) / 10,
    "a fare for latitude": lambda rows: rows.assign(lon=rows["lat"], lat=9.5),
    "distances for latitude": lambda rows: rows.assign(
        lon=rows["lat"], lat=(np.arange(len(rows)) % 300 / 100 + 5).round(2)
    ),
}
LOS_ANGELES, MADRID, SYDNEY = (34.05, -118.24), (40.42, -3.7), (-33.87, 151.21)


@pytest.mark.parametrize("slip", SLIPS)
@pytest.mark.parametrize("origin", [LOS_ANGELES, MADRID, SYDNEY], ids=str)
@pytest.mark.parametrize(("good", "bad"), [(12, 4), (400, 8), (400, 380)])
def test_mangled_positions_are_rejected_however_common(slip, origin, good, bad):
    city = frame(blobs((0, 0, good), spread_m=900), origin)
    rejected = read_trips(pd.concat([city, SLIPS[slip](city[:bad])]))["rejected"]
    assert rejected.notna().tolist() == [False] * good + [True] * bad


@pytest.mark.parametrize(
    "towns",
    [
        [(51.48, 0.0), (51.5, -0.12), (51.5, 0.12)],  # London
        [(0.0, -78.46), (-0.2, -78.5)],  # Quito
        [(47.27, -2.15), (47.22, 2.1)],  # Saint-Nazaire mirrors Vierzon.
        [(55.75, 37.62), (54.74, 55.75)],  # Ufa's longitude is Moscow's latitude.
    ],
    ids=str,
)
def test_real_places_that_look_like_slips_stay(towns):
    rows = [frame(blobs((0, 0, 60), spread_m=300), town) for town in towns]
    assert reasons(*rows[1:], towns, city=rows[0]) == {}


def test_two_counted_ranks_are_a_second_town_and_one_stuck_position_is_not():
    ranks = frame([(0, 0), (700, 300)], (42.361, -71.062), n=12)
    assert read_trips(pd.concat([CITY.assign(n=1), ranks]), weight="n")["rejected"].isna().all()
    assert reasons(ranks.loc[ranks.index.repeat(12), ["lat", "lon"]]) == {}
    assert reasons([(39.83, -98.58)] * 40) == {"stray": 40}


@pytest.mark.parametrize(
    ("column", "values"),
    [
        ("Status", ["Trip Completed", "not cancelled", "Cancelled", "driver_canceled"]),
        ("estado_viaje", ["finalizado", "", "CANCELADO", "anulado"]),
        ("订单状态", ["已完成", "未取消", "已取消", "乘客取消"]),
        ("is_cancelled", [0, None, 1, 1]),
    ],
)
def test_cancelled_requests_are_no_pickups_unless_asked_for(column, values):
    trips = CITY[:4].assign(**{column: values}, payment_status="cancelled")
    assert read_trips(trips)["rejected"].fillna("").tolist() == ["", "", "cancelled", "cancelled"]
    assert pd.isna(read_trips(trips, where={column: values[2]})["rejected"][2])


def test_weights_are_whole_numbers(tmp_path):
    (tmp_path / "a.csv").write_text(
        'lat,lon,n\n1.5,2.5,"1,200"\n1.5,2.5,3.0\n1.5,2.5,\n1.5,2.5,-2\n'
    )
    trips = read_trips(tmp_path / "a.csv", weight="n")
    assert trips["weight"].tolist()[:2] == [1200, 3]
    assert trips["rejected"].tolist()[2:] == ["unreadable"] * 2
    (tmp_path / "b.csv").write_text("lat;lon;n\n1,5;2,5;1.200\n")
    assert read_trips(tmp_path / "b.csv", weight="n")["weight"][0] == 1200
    with pytest.raises(InputError, match="whole numbers"):
        read_trips(CITY.assign(n=1.5), weight="n")
    with pytest.raises(InputError, match="limit"):
        read_trips(CITY.assign(n=1e18), weight="n")


def test_a_dataframe_keeps_its_index_and_chosen_columns_through_a_plan(tmp_path):
    table = CITY.assign(fare=np.arange(1000.0), station="A").set_axis(
        [f"t{i}" for i in range(1000)]
    )
    table.iloc[3, :2] = 0
    plan = geodbscan.plan(read_trips(table, keep=["fare", "station"]), **FIXED)
    plan.save(tmp_path)
    for trips in (plan.trips, pd.read_parquet(tmp_path / "trips.parquet")):
        assert trips.index.tolist() == table.index.tolist()
        assert trips["fare"].tolist() == table["fare"].tolist()
        assert trips["input_station"].eq("A").all()
        assert trips["rejected"].dropna().to_dict() == {"t3": "zero"}


def test_a_table_from_read_trips_can_be_cut_down_and_planned():
    trips = read_trips(CITY.assign(n=2, fleet=["a", "b"] * 500), weight="n", where="fleet=a")
    plan = geodbscan.plan(trips[100:], **FIXED)
    assert (plan.summary["trips"], plan.summary["rejected"]["filtered"]) == (900, 450)
    assert plan.trips["row"].tolist() == list(range(101, 1001))


def test_a_run_too_large_for_memory_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(memory, "usable_bytes", lambda: 50_000)
    CITY.to_csv(tmp_path / "a.csv")
    for source in (CITY, tmp_path / "a.csv"):
        with pytest.raises(InputError, match=r"1,000 rows .* memory.*client"):
            read_trips(source)


def test_kept_columns_are_numbers_only_where_nothing_is_lost(tmp_path):
    (tmp_path / "a.csv").write_text("lat,lon,seats,fare,code\n1.5,2.5,1,9,7\n1.5,2.5,,12,8\n")
    (tmp_path / "b.csv").write_text("lat,lon,seats,fare,code\n1.5,2.5,4,.5,007\n")
    trips = read_trips(tmp_path, keep="seats,fare,code")
    assert trips["seats"].tolist() == [1, pd.NA, 4]
    assert trips["fare"].tolist() == [9, 12, 0.5]
    assert trips["code"].tolist() == ["7", "8", "007"]
