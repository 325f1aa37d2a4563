"""Drop-offs, durations and fares, each compared with the values that its file was written from."""

import json
from functools import partial

import geopandas
import numpy as np
import pandas as pd
import pytest
import shapely
from pyproj import Transformer

import geodbscan
from geodbscan import InputError
from geodbscan._core.workers import Workers
from geodbscan.inputs.formats import typed_tables
from geodbscan.notices import full_text
from geodbscan.options.settings import Settings
from geodbscan.study.engine import Engine
from geodbscan.study.source import trip_source, with_rides
from geodbscan.trips.loading import trips_table
from geodbscan.trips.rows import RIDE_COLUMNS
from tests.builders import FIXED, REAL, SAMPLE, at, layer, metres, real_data, town
from tests.trips.fleets import expected_rides, fleet

NAN = np.nan
POSITION = ["dropoff_lat", "dropoff_lon"]
ZONE = "America/New_York"


def true_rides(seed=0, count=60):
    random = np.random.default_rng(seed)
    starts = town(seed, count)
    ends = starts + random.uniform(800, 3000, (count, 2))
    rides = pd.DataFrame(
        np.hstack([at(starts), at(ends)]).round(6), columns=["lat", "lon", *POSITION]
    )
    # They start on both sides of the 12th, and some pass midnight.
    rides["time"] = pd.date_range("2016-04-10 23:55", periods=count, freq="4h")
    rides["duration_s"] = 30.0 * random.integers(12, 50, count)
    rides["end"] = rides["time"] + pd.to_timedelta(rides["duration_s"], unit="s")
    return rides.assign(fare=random.integers(500, 4000, count) / 100)


TRUE = true_rides()
PICKUPS = TRUE[["lat", "lon", "time"]].add_prefix("pickup_")
PLACED = PICKUPS.join(TRUE[POSITION])
WHOLE = PLACED.assign(dropoff_time=TRUE["end"], fare=TRUE["fare"])


def load(files, rides=True, engine=None, **options):
    settings = Settings.check({"files": files, **options})
    source = with_rides(trip_source(settings), settings) if rides else trip_source(settings)
    return source.read(engine or Engine.here(Workers()))


def table(trips):
    return pd.concat(trips.rows.each(partial(trips_table, False), "Reading"))


def read(files, **options):
    return table(load(files, **options))


def said(trips):
    return " ".join(map(full_text, trips.origin.warnings))


def assert_rides(found, columns=RIDE_COLUMNS, true=TRUE):
    np.testing.assert_allclose(found[list(columns)], true[list(columns)], rtol=0, atol=1e-7)


@pytest.fixture
def csv(tmp_path):
    def write(rows, name="trips.csv", **options):
        rows.to_csv(tmp_path / name, index=False, **options)
        return tmp_path / name

    return write


# Columns


@pytest.mark.parametrize(
    "header",
    [
        "Start_Lat,Start_Lon,Trip_Pickup_DateTime,End_Lat,End_Lon,Trip_Dropoff_DateTime,Fare_Amt",
        "origen_viaje_y,origen_viaje_x,fecha_inicio,destino_viaje_y,destino_viaje_x,fecha_fin,tarifa",
        "lat,lon,started_on,destLat,destLng,ended_on,price",
        "Breite Start,Länge Start,Abfahrtszeit,Breite Ziel,Länge Ziel,Ankunftszeit,Preis",
        "широта посадки,долгота посадки,время посадки,широта высадки,долгота высадки,время высадки,цена",  # noqa: E501
        "上车纬度,上车经度,上车时间,下车纬度,下车经度,下车时间,车费",
        "slat,slon,stime,elat,elon,etime,fare",
    ],
)
def test_columns_are_found_by_name(csv, header):
    names = header.split(",")
    trips = load(csv(WHOLE.set_axis(names, axis="columns")))
    assert_rides(table(trips))
    roles = ["lat", "lon", "time", *POSITION, "dropoff_time", "fare"]
    assert trips.origin.inputs == [
        {"file": "trips.csv", "columns": dict(zip(roles, names, strict=True))}
    ]
    assert not trips.origin.warnings


def test_a_file_with_no_header_is_read_by_position(csv):
    options = {"dropoff_lat": 4, "dropoff_lon": 5, "dropoff_time": 6, "fare": 7}
    assert_rides(read(csv(WHOLE, header=False), lat=1, lon=2, time=3, **options))


def test_unwanted_rides_leave_no_trace():
    trips = load(WHOLE, rides=False, fare="no such column")
    assert not set(RIDE_COLUMNS) & set(table(trips))
    assert set(trips.origin.inputs[0]["columns"]) == {"lat", "lon", "time"}


def test_absent_rides_are_blank_and_the_options_are_named():
    trips = load(PICKUPS)
    rides = table(trips)[list(RIDE_COLUMNS)]
    assert rides.isna().all(axis=None)
    assert set(rides.dtypes) == {np.dtype("float64")}
    assert "--dropoff-lat" in said(trips)
    assert "--duration" in said(trips)


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (PLACED.assign(dest_lat=1.5, dest_lon=2.5), {}, "could be .* or dest_lat.*--dropoff-lat"),
        (WHOLE.assign(end_time=TRUE["end"]), {}, "dropoff_time, end_time.*--dropoff-time"),
        (PLACED.assign(trip_seconds=600, trip_minutes=9), {}, "trip_minutes.*--duration"),
        (PICKUPS.assign(duration=600), {}, 'no unit.*--duration "duration=s"'),
        (WHOLE, {"duration": "fare=weeks"}, "must be s, min, h or ms"),
        (WHOLE, {"dropoff_lat": "north"}, "no column 'north' for --dropoff-lat"),
        (WHOLE, {"dropoff_lat": 7, "dropoff_lon": 7}, "both name 'fare'"),
        (WHOLE, {"dropoff_time": 6, "duration": 7}, "not both"),
        (WHOLE.drop(columns="pickup_time"), {"dropoff_time": 5}, "needs the pickups' times"),
        (fleet(0), {"fare": 1}, "come from the pings"),
    ],
)
def test_a_doubt_is_never_guessed(rows, options, message):
    with pytest.raises(InputError, match=message):
        load(rows, **options)


# Positions


def projected(crs, lat, lon):
    return Transformer.from_crs(4326, crs, always_xy=True).transform(lon, lat)


def on_grid(crs=2263, true=TRUE, axes="xy"):
    ends = *projected(crs, true["lat"], true["lon"]), *projected(crs, *true[POSITION].T.values)
    names = [f"{end}_{axis}" for end in ("pickup", "dropoff") for axis in axes]
    return pd.DataFrame(dict(zip(names, ends, strict=True)))


STARTS = shapely.points(TRUE[["lon", "lat"]])
ENDS = shapely.points(TRUE[POSITION[::-1]])
ROUTES = shapely.linestrings(
    np.stack([TRUE[["lon", "lat"]], TRUE[["lon", "dropoff_lat"]], TRUE[POSITION[::-1]]], axis=1)
)
AS_LISTS = [json.dumps(shapely.get_coordinates(route).tolist()) for route in ROUTES]
IN_FEET = geopandas.GeoSeries(STARTS, crs=4326).to_crs(2263)
MILLIONTHS = (PLACED.drop(columns="pickup_time") * 1e6).round().astype(int)


@pytest.mark.parametrize(
    ("rows", "options"),
    [
        (pd.DataFrame({"origin": shapely.to_wkt(STARTS), "dest": shapely.to_wkt(ENDS)}), {}),
        (PICKUPS.assign(dropoff_geom=shapely.to_wkb(ENDS, hex=True)), {}),
        (PICKUPS.assign(dest_lat_lon=[f"{end.y}, {end.x}" for end in ENDS]), {}),
        (on_grid(), {"crs": 2263}),
        (on_grid().iloc[:, :2].join(TRUE[POSITION]), {"crs": 2263}),
        (MILLIONTHS, {}),
        (PICKUPS.join(MILLIONTHS[POSITION]).set_axis([*PICKUPS, "end_y", "end_x"], axis=1), {}),
        (geopandas.GeoDataFrame(TRUE[POSITION], geometry=IN_FEET), {}),
        (geopandas.GeoDataFrame(on_grid().iloc[:, 2:], geometry=IN_FEET), {}),
        (geopandas.GeoDataFrame({"to": geopandas.GeoSeries(ENDS, crs=4326)}, geometry=IN_FEET), {}),
        (geopandas.GeoDataFrame(geometry=ROUTES, crs=4326).to_crs(2263), {}),
        (pd.DataFrame({"route": shapely.to_wkt(shapely.force_3d(ROUTES))}), {}),
        (pd.DataFrame({"route": shapely.to_geojson(ROUTES)}), {}),
        (pd.DataFrame({"route": shapely.to_wkb(ROUTES, hex=True)}), {}),
        (pd.DataFrame({"polyline": AS_LISTS}), {}),
        (PICKUPS.assign(route=shapely.to_wkt(ROUTES)), {}),
    ],
)
def test_positions_in_every_form(rows, options):
    found = read(rows, **options)
    assert_rides(found, POSITION)
    assert found["duration_s"].isna().all()


@pytest.mark.parametrize("name", ["routes.gpkg", "routes.geojson", "routes.parquet"])
def test_lines_in_gis_files(tmp_path, name):
    routes = geopandas.GeoDataFrame(TRUE[["fare"]], geometry=ROUTES, crs=4326)
    (routes.to_parquet if name.endswith("parquet") else routes.to_file)(tmp_path / name)
    assert_rides(read(tmp_path / name), [*POSITION, "fare"])


@pytest.mark.parametrize("axes", ["xy", "yx"])
def test_a_grid_whose_x_may_be_the_northing(axes):
    in_warsaw = TRUE[["lat", "lon", *POSITION]] + [11.48, 95.0] * 2
    assert_rides(read(on_grid(2178, in_warsaw, axes), crs=2178), POSITION, in_warsaw)


def test_points_alone_have_no_dropoff():
    trips = load(geopandas.GeoDataFrame(geometry=STARTS, crs=4326))
    assert "dropoff_lat" not in trips.origin.inputs[0]["columns"]


def test_only_portos_routes_have_a_pace(csv):
    routes = ["[[-8.61,41.14]]", "[[-8.61,41.14],[-8.611,41.141],[-8.612,41.142]]"]
    porto = pd.DataFrame({"MISSING_DATA": [False, False, True], "POLYLINE": [*routes, routes[1]]})
    porto = porto.assign(CALL_TYPE="C", ORIGIN_STAND="", TAXI_ID=[1, 2, 3], TIMESTAMP=1372636858)
    found = read(csv(porto))
    np.testing.assert_array_equal(found["dropoff_lat"], [NAN, 41.142, 41.142])
    np.testing.assert_array_equal(found["duration_s"], [NAN, 30, NAN])
    assert read(csv(porto.drop(columns="CALL_TYPE")))["duration_s"].isna().all()


def test_bad_values_are_blanked_and_counted(csv):
    rows, true = WHOLE.astype(str), TRUE.copy()
    bad = [("", ""), ("n/a", -73.9), (0, 0), (404.7, -73.9), (-73.99, 40.75), (40.75, 0), (44, -70)]
    rows.loc[:6, POSITION] = np.array(bad, str)
    true.loc[:6, POSITION] = NAN
    true.loc[7, POSITION] = true.loc[8, POSITION] = 39.95, -75.16  # Philadelphia, 130 km away
    rows.loc[7:8, POSITION] = "39.95", "-75.16"
    for row, seconds in {7: 7200, 8: 1800, 9: 0, 10: -60, 11: 21_601, 12: 21_600}.items():
        rows.loc[row, "dropoff_time"] = str(TRUE["time"][row] + pd.Timedelta(seconds=seconds))
    true.loc[7:13, "duration_s"] = 7200, NAN, NAN, NAN, NAN, 21_600, NAN
    rows.loc[13, "dropoff_time"] = "soon"
    rows.loc[0, "pickup_lat"] = ""  # Its drop-off is not counted.
    trips = load(csv(rows))
    assert_rides(table(trips), true=true)
    assert trips.counts.rows_kept == 59
    assert [warning["values"]["rows"] for warning in trips.origin.warnings] == [
        {"unreadable": 1, "zero": 1, "out_of_range": 1, "swapped": 1, "stray": 2},
        {"too_fast": 1, "not_positive": 2, "too_long": 1, "unreadable": 1},
    ]
    assert "position for 6 of 59 pickups: 2 far from all the trips" in said(trips)


JUNK = [
    "",
    "0",
    "-5",
    "1e999",
    "nan",
    "n/a",
    "40.749.972",
    "-73.99",
    "9" * 30,
    "31/02/2016",
    "25:61",
]
JUNK += ["0001-01-01 00:00", "POINT (1", "1 fortnight", "9999999999999 days", 'é,"', "1:2:3:4"]


@pytest.mark.parametrize("seed", range(12))
def test_a_bad_dropoff_never_costs_a_pickup(csv, seed):
    random = np.random.default_rng(seed)
    true = true_rides(seed, 200)
    rows = true[["lat", "lon", "time", *POSITION, "fare"]].astype(str)
    name, column = [("dropoff_time", "end"), ("trip_seconds", "duration_s")][seed % 2]
    rows[name] = true[column].astype(str)
    shares = [0.03] * 3 + list(random.choice([0.1, 0.5, 1], 4))
    is_junk = random.random(rows.shape) < shares
    file = csv(rows.mask(is_junk, random.choice(JUNK, rows.shape)))
    options = {"all_pickups": seed % 3 == 0, "hours": "6-22" if seed % 4 == 0 else None}
    without, found = load(file, rides=False, **options), load(file, **options)
    pd.testing.assert_frame_equal(table(found).drop(columns=list(RIDE_COLUMNS)), table(without))
    assert found.counts.fingerprint == without.counts.fingerprint
    is_sound = ~is_junk[:, 3:5].any(axis=1)
    assert_rides(table(found)[is_sound], POSITION, true[is_sound])


def test_a_polygon_is_a_bad_dropoff():
    ends = geopandas.GeoSeries([ENDS[0].buffer(0.01), *ENDS[1:]], crs=4326)
    found = read(geopandas.GeoDataFrame({"dest": ends}, geometry=STARTS, crs=4326))
    assert found["dropoff_lat"].isna().tolist() == [True] + [False] * 59


def test_zoned_trips_have_durations_and_fares():
    zones = layer([shapely.box(0, 0, 900, 900), shapely.box(900, 0, 1800, 900)], id=[1, 2])
    rows = WHOLE.drop(columns=["pickup_lat", "pickup_lon", *POSITION])
    found = read(rows.assign(PULocationID=[1, 2] * 30, DOLocationID=2), zones=zones)
    assert_rides(found, ["duration_s", "fare"])
    assert found[POSITION].isna().all(axis=None)


def test_kept_columns_of_cleaned_trips_give_rides(csv, tmp_path):
    rows = on_grid().assign(time=TRUE["time"], dropoff_time=TRUE["end"], fare=TRUE["fare"])
    options = {"crs": 2263, "keep": ["dropoff_x", "dropoff_y", "dropoff_time", "fare"]}
    cleaned = geodbscan.read_trips(csv(rows), **options)
    trips = load(cleaned)
    assert_rides(table(trips))
    assert trips.origin.inputs[0]["columns"]["dropoff_lat"] == "dropoff_y"
    geodbscan.plan(csv(rows), **options, **FIXED, stations=1).save(tmp_path / "plan")
    trips = load(None, base=tmp_path / "plan")
    assert_rides(table(trips))
    assert trips.origin.inputs[0]["columns"]["dropoff_lat"] == "dropoff_y"


# Durations


@pytest.mark.parametrize(
    ("start", "end"),
    [
        ("%d/%m/%Y %H:%M:%S", "%d/%m/%Y %H:%M:%S"),
        ("%m/%d/%Y %I:%M:%S %p", "%m/%d/%Y %I:%M:%S %p"),
        ("%Y-%m-%d %H:%M:%S", "%d.%m.%Y %H:%M:%S"),
        ("%Y-%m-%d %H:%M:%S", "%H:%M:%S"),
        ("%Y-%m-%dT%H:%M:%S-04:00", "%H:%M:%S"),
        ("%H:%M:%S", "%H:%M:%S"),
        ("%H:%M:%S", "%Y-%m-%d %H:%M:%S"),
        ("%Y%m%d%H%M%S", "%Y%m%d%H%M%S"),
    ],
)
def test_dropoff_times_in_every_form(csv, start, end):
    times = {
        "pickup_time": TRUE["time"].dt.strftime(start),
        "end_time": TRUE["end"].dt.strftime(end),
    }
    assert_rides(read(csv(PLACED.assign(**times))), ["duration_s"])


def test_a_date_and_a_clock_column(csv):
    rows = PLACED.assign(dropoff_date=TRUE["end"].dt.date, dropoff_time=TRUE["end"].dt.time)
    assert_rides(read(csv(rows)), ["duration_s"])
    assert read(csv(rows.drop(columns="dropoff_time")))["duration_s"].isna().all()


def test_day_and_month_in_doubt_still_give_durations(csv):
    rows = PLACED[:2].assign(
        pickup_time=["03/04/2016 23:50", "05/06/2016 14:00"],
        dropoff_time=["04/04/2016 00:10", "05/06/2016 14:15"],
    )
    found = read(csv(rows))
    assert found["time"].isna().all()
    assert found["duration_s"].tolist() == [1200, 900]


AS_WRITTEN = {
    "typed": lambda times: times,
    "offsets": lambda times: times.astype(str),
    "epochs": lambda times: (times - pd.Timestamp(0, tz="UTC")) // pd.Timedelta(seconds=1),
    "local": lambda times: times.dt.tz_localize(None),
    "clock": lambda times: times.dt.strftime("%H:%M:%S"),
}


@pytest.mark.parametrize(
    ("start", "end", "zone"),
    [
        ("typed", "typed", None),
        ("offsets", "offsets", None),
        ("epochs", "offsets", None),
        ("epochs", "epochs", ZONE),
        ("epochs", "local", ZONE),
        ("local", "local", ZONE),
        ("local", "clock", ZONE),
    ],
)
def test_rides_over_a_change_of_summer_time(start, end, zone):
    in_utc = ["2016-03-13 06:50", "2016-11-06 05:50", "2016-11-06 06:10", "2016-11-06 06:50"]
    starts = pd.Series(pd.to_datetime(in_utc, utc=True)).dt.tz_convert(ZONE)
    ends = starts + pd.Timedelta(minutes=20)
    rows = PLACED[:4].assign(pickup_time=AS_WRITTEN[start](starts), end_time=AS_WRITTEN[end](ends))
    assert read(rows, timezone=zone)["duration_s"].tolist() == [1200] * 4


def test_ends_on_different_clocks_are_noticed():
    late = PLACED.assign(dropoff_time=TRUE["end"] + pd.Timedelta(hours=4))
    assert "seem to be misread" in said(load(late))


SECONDS = TRUE["duration_s"].astype(int)
LENGTHS = pd.to_timedelta(SECONDS, unit="s")


@pytest.mark.parametrize(
    ("name", "cells", "needs_speeds"),
    [
        ("Trip Seconds", SECONDS.map("{:,}".format), False),
        ("Trip Seconds", SECONDS.map("{:,}".format).str.replace(",", "\u202f"), False),
        ("trip_time_in_secs", SECONDS, False),
        ("duración (minutos)", SECONDS / 60, False),
        ("Длительность поездки, мин", SECONDS / 60, False),
        ("duration_ms", SECONDS * 1000, False),
        ("Duration (hh:mm:ss)", LENGTHS.astype(str).str[-8:], False),
        ("duration", LENGTHS, False),
        ("duration", (SECONDS / 60).astype(str) + " min", False),
        ("duracion", SECONDS, True),
        ("Fahrtdauer", SECONDS / 60, True),
        ("travel_time", SECONDS / 3600, True),
        ("trip_time", SECONDS, True),
        ("duration", LENGTHS.astype(str).str[-5:], True),
    ],
)
def test_durations_in_every_unit(csv, name, cells, needs_speeds):
    rows = (PLACED if needs_speeds else PICKUPS).assign(**{name: cells})
    assert_rides(read(rows), ["duration_s"])
    assert_rides(read(csv(rows)), ["duration_s"])


def test_a_unit_can_be_given():
    assert_rides(read(PICKUPS.assign(length=SECONDS / 60), duration="length=min"), ["duration_s"])


def test_a_duration_beats_rounded_times():
    rows = PLACED.assign(dropoff_time=TRUE["end"].dt.round("15min"), trip_seconds=SECONDS)
    assert_rides(read(rows), ["duration_s"])


@pytest.mark.parametrize(
    "name", ["wait_seconds", "waiting_time", "minutos_espera", "等待时长", "pickup_minutes", "min"]
)
def test_a_waiting_time_is_no_duration(name):
    assert read(PLACED.assign(**{name: SECONDS}))["duration_s"].isna().all()


# Fares


@pytest.mark.parametrize(
    "fares",
    [
        {"$1,234.50": 1234.5, "$1,234": 1234, "$.50": 0.5, "($7.00)": NAN, "0": 0, "": NAN},
        {"1.234,50 €": 1234.5, "12,50": 12.5, "1.234": 1234, "1 234,5": 1234.5, "12,-": 12},
        {"12.125": 12.125, "12.5": 12.5, "-3": NAN, "free": NAN, "16777217.01": 16777217.01},
        {"₩4,800": 4800, "900": 900, "Rs.120": 120, "1,23,456": 123_456},
        {"4.800": 4800, "1.250.000": 1_250_000},
        {"4.800": NAN, "900": 900},
    ],
)
@pytest.mark.parametrize("all_pickups", [False, True])
def test_fares_are_exact(csv, fares, all_pickups):
    rows = PICKUPS[: len(fares)].assign(total_amount=99.5, fare=list(fares))
    found = read(csv(rows), all_pickups=all_pickups)
    np.testing.assert_array_equal(found["fare"], list(fares.values()))


def test_decisions_do_not_depend_on_the_parts(monkeypatch):
    rows = PLACED.assign(duration=SECONDS / 60, fare=["1.250"] * 59 + ["12,50"])
    monkeypatch.setattr(typed_tables, "BATCH_ROWS", 7)
    true = TRUE.assign(fare=[1250] * 59 + [12.5])
    assert_rides(read(rows), true=true)
    monkeypatch.setattr("geodbscan.trips.loading._LEAST_PART_ROWS", 1)
    assert_rides(read(rows), true=true)


# Traces


@pytest.mark.parametrize("seed", range(8))
def test_rides_in_traces_agree_with_the_oracle(seed):
    pings = fleet(seed)
    trips = load(pings)
    found = table(trips)
    pd.testing.assert_frame_equal(found.drop(columns=list(RIDE_COLUMNS)), read(pings, rides=False))
    found = found[found["rejected"].isna()].sort_values(["time", "lat"])
    expected = [ride[2:] for ride in expected_rides(pings)]
    np.testing.assert_array_equal(found[[*POSITION, "duration_s"]], expected)
    assert "not seen to end" in said(trips)


# Whole files


def test_the_sample_city_rides_in_by_morning_and_out_by_evening():
    rides = read(SAMPLE).query("rejected.isna()").dropna(subset=list(RIDE_COLUMNS))
    rides = rides[rides["time"].dt.day_of_week < 5]
    centre = [38.5008, -40.0033]
    outward_m = (metres(rides[POSITION].to_numpy(), centre) - metres(rides, centre))[:, 0]
    by_hour = pd.Series(outward_m).groupby(rides["time"].dt.hour.to_numpy()).mean()
    assert by_hour[8] < -400
    assert by_hour[18] > 400


def seconds_between(start, end, **options):
    def seconds(rows):
        first, last = (pd.to_datetime(rows[name], **options) for name in (start, end))
        return (last - first).dt.total_seconds()

    return seconds


@real_data
@pytest.mark.parametrize(
    ("name", "columns", "seconds"),
    [
        (
            "nyc-green-2016-01.csv.gz",
            ["dropoff_latitude", "dropoff_longitude", "fare_amount"],
            seconds_between("lpep_pickup_datetime", "lpep_dropoff_datetime"),
        ),
        (
            "buenos-aires-2017.csv",
            ["destino_viaje_y", "destino_viaje_x"],
            seconds_between("fecha_inicio", "fecha_fin"),
        ),
        (
            "chicago-2013-2016.csv.gz",
            ["dropoff_latitude", "dropoff_longitude", "fare"],
            lambda rows: rows["trip_seconds"],
        ),
    ],
)
def test_real_files_agree_with_pandas(name, columns, seconds):
    rows = pd.read_csv(REAL / name, sep=";" if name.startswith("buenos") else ",")
    found = read(REAL / name)
    expected = dict(zip([*POSITION, "fare"], (rows[column] for column in columns), strict=False))
    for column, values in (expected | {"duration_s": seconds(rows)}).items():
        is_read = found[column].notna()
        assert is_read.mean() > 0.95
        np.testing.assert_allclose(found[column][is_read], values[is_read], rtol=1e-12)
