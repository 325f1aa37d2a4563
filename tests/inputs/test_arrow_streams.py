"""Tables of polars, DuckDB and pyarrow, against the same rows in pandas."""

from decimal import Decimal

import duckdb
import geopandas
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
import shapely
from pandas.testing import assert_frame_equal

import geodbscan
from geodbscan import InputError
from geodbscan.inputs.arrow_streams import from_arrow_stream
from tests.builders import FIXED, blobs, contents, frame, layer

TRIPS = frame(
    blobs((0, 0, 90), (900, 0, 60), (0, 900, 50)),
    time=pd.date_range("2025-03-08", periods=200, freq="23min", tz="America/New_York"),
    fleet=["blue", "blue", "red", None] * 50,
).round({"lat": 6, "lon": 6})
STANDS = frame([(0, 20), (2000, 0)], name=["Quay", "Mill"])
WARDS = layer(
    [shapely.box(-500, -500, 500, 1500), shapely.box(500, -500, 2500, 1500)], name=["W", "E"]
)


def in_duckdb(table):
    connection = duckdb.connect()
    connection.execute("SET TimeZone = 'America/New_York'")
    return connection.from_arrow(pa.table(table))


class OneShot:
    """The interface and nothing else."""

    def __init__(self, table):
        self.unread = [pa.table(table)]

    def __arrow_c_stream__(self, requested_schema=None):
        return self.unread.pop().__arrow_c_stream__(requested_schema)


FORMS = {
    "polars": pl.from_pandas,
    "lazy": lambda table: pl.from_pandas(table).lazy(),
    "duckdb": in_duckdb,
    "table": pa.table,
    "batch": pa.RecordBatch.from_pandas,
    "reader": lambda table: pa.table(table).to_reader(max_chunksize=64),
    "one shot": OneShot,
}


def saved(folder, form):
    plan = geodbscan.plan(
        form(TRIPS), existing=form(STANDS), landmarks=form(STANDS), where={"fleet": "blue"}, **FIXED
    )
    plan.save(folder, tiles="none")
    return contents(folder)


@pytest.fixture(scope="module")
def from_pandas(tmp_path_factory):
    return saved(tmp_path_factory.mktemp("pandas"), pd.DataFrame)


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_the_saved_plan_is_that_of_pandas(form, from_pandas, tmp_path):
    assert saved(tmp_path, form) == from_pandas


def test_every_call_reads_a_stream_once():
    assert_frame_equal(geodbscan.read_trips(OneShot(TRIPS)), geodbscan.read_trips(TRIPS))
    plan = geodbscan.plan(TRIPS, **FIXED)
    assert_frame_equal(plan.nearest(OneShot(STANDS)), plan.nearest(STANDS))
    assert plan.score(OneShot(TRIPS)).summary == plan.score(TRIPS).summary
    study = geodbscan.Study(OneShot(TRIPS), existing=OneShot(STANDS))
    same = geodbscan.Study(TRIPS, existing=STANDS)
    assert study.score(OneShot(STANDS)).summary == same.score(STANDS).summary
    chosen = study.plan(stations=1, candidates=OneShot(TRIPS[:99]))
    assert chosen.summary == same.plan(stations=1, candidates=TRIPS[:99]).summary
    assert_frame_equal(geodbscan.tune(OneShot(TRIPS)).sweep, geodbscan.tune(TRIPS).sweep)
    assert (
        geodbscan.compare(OneShot(TRIPS), **FIXED).advice
        == geodbscan.compare(TRIPS, **FIXED).advice
    )
    model = geodbscan.GeoDBSCAN(50, 10).fit(OneShot(TRIPS[["lat", "lon"]]))
    assert model.predict(OneShot(STANDS[["lat", "lon"]])).tolist() == [model.labels_[0], -1]
    in_time, rows = geodbscan.SpaceTimeDBSCAN(50, 3600, 3), TRIPS[["lat", "lon", "time"]]
    np.testing.assert_array_equal(in_time.fit_predict(OneShot(rows)), in_time.fit_predict(rows))


def test_decimals_dictionaries_views_and_runs_are_read_as_their_values():
    exact = pa.array([Decimal(f"{lat:.6f}") for lat in TRIPS["lat"]], pa.decimal128(20, 14))
    fleet = pa.array(TRIPS["fleet"])
    table = pa.table(TRIPS).set_column(0, "lat", exact)
    categories = pl.from_pandas(TRIPS).cast({"fleet": pl.Categorical})
    enum = pl.from_pandas(TRIPS).cast({"fleet": pl.Enum(["unused", "red", "blue"])})
    columns = fleet.cast(pa.string_view()), fleet.dictionary_encode(), pc.run_end_encode(fleet)
    for given in (categories, enum, *(table.set_column(3, "fleet", one) for one in columns)):
        assert_frame_equal(from_arrow_stream(given, "X"), TRIPS, check_exact=True)


def test_long_ids_keep_every_digit():
    ids = duckdb.sql(
        "SELECT 9007199254740993 + i AS id, (9007199254740993 + i)::HUGEINT AS sum, "
        "10000000000000000000000 + i AS long FROM (VALUES (0), (1), (NULL)) t(i)"
    )
    read = from_arrow_stream(ids, "X")
    assert read["id"][:2].tolist() == read["sum"][:2].tolist() == [2**53 + 1, 2**53 + 2]
    assert read["long"][1] == "10000000000000000000001"


def test_columns_of_any_type_are_read_and_saved(tmp_path):
    others = (
        "*, time::DATE AS day, TIME '08:00' AS at8, uuid() AS key, INTERVAL 5 MINUTE AS wait, "
        "[1, 2] AS list, {'a': 'b'} AS struct, MAP {'a': 1} AS map, 'x'::BLOB AS blob, "
        "NULL AS none, 'a'::ENUM('a', 'b') AS enum, TRUE AS flag, union_value(n := 2) AS choice"
    )
    trips = in_duckdb(TRIPS).select(others)
    stands = in_duckdb(STANDS.assign(time=TRIPS["time"][:2])).select(others)
    nested = pl.from_pandas(STANDS).with_columns(
        tags=pl.concat_list("name"), about=pl.struct("name")
    )
    plan = geodbscan.plan(
        trips,
        time="time",
        keep=["list", "struct", "day", "wait"],
        existing=stands,
        landmarks=nested,
        **FIXED,
    )
    plan.save(tmp_path, tiles="none")
    assert geodbscan.open_plan(tmp_path).trips["wait"][0] == pd.Timedelta(minutes=5)
    expected = geodbscan.plan(TRIPS, existing=STANDS, landmarks=STANDS, **FIXED)
    for found in (plan, geodbscan.plan(config=tmp_path / "settings.toml")):
        assert_frame_equal(found.stations[list(expected.stations)], expected.stations)


def test_a_date_and_a_clock_in_two_columns_are_one_time():
    trips = in_duckdb(TRIPS).select("lat, lon, time::DATE AS date, time::TIMESTAMP::TIME AS time")
    assert geodbscan.read_trips(trips)["time"].equals(geodbscan.read_trips(TRIPS)["time"])


def test_positions_in_lists_and_records_are_read_as_from_pandas():
    pairs = TRIPS[["lon", "lat"]].to_numpy().tolist()
    records = [{"type": "Point", "coordinates": pair} for pair in pairs]
    for cells in (pairs, records, [[pair, pair] for pair in pairs]):
        table = pd.DataFrame({"location": [*cells, None]})
        assert_frame_equal(geodbscan.read_trips(pl.from_pandas(table)), geodbscan.read_trips(table))


def test_an_interval_that_is_null_or_too_long_is_blank_whatever_its_bytes():
    kind, huge = pa.month_day_nano_interval(), (2**31 - 1, 2**31 - 1, 2**63 - 1)
    _, values = pa.array([(0, 1, 0), huge, huge], kind).buffers()
    last_is_null = pa.Array.from_buffers(kind, 3, [pa.py_buffer(bytes([0b011])), values])
    read = from_arrow_stream(pa.table({"wait": last_is_null}), "X")
    assert read["wait"].tolist() == [pd.Timedelta(days=1), pd.NaT, pd.NaT]


def test_intervals_are_durations():
    waits = in_duckdb(pa.table({"text": ["1 month 2 days 5 seconds", None]}))
    read = from_arrow_stream(waits.select("text::INTERVAL AS wait"), "X")
    assert read["wait"].tolist() == [pd.Timedelta(days=32, seconds=5), pd.NaT]


def through_geoparquet(shapes, folder):
    shapes.to_parquet(folder / "shapes.parquet")
    return pq.read_table(folder / "shapes.parquet")


@pytest.mark.parametrize(
    "form",
    [
        lambda shapes, _: pa.table(shapes.to_arrow()),
        lambda shapes, _: shapes.to_arrow(geometry_encoding="geoarrow"),
        lambda shapes, _: pl.from_arrow(pa.table(shapes.to_arrow())),
        lambda shapes, _: in_duckdb(shapes.to_arrow()),
        through_geoparquet,
    ],
)
def test_shapes_keep_their_coordinate_system(form, tmp_path):
    points = geopandas.points_from_xy(TRIPS["lon"], TRIPS["lat"], crs=4326)
    trips = geopandas.GeoDataFrame(geometry=points).to_crs(2263)
    wards = WARDS.to_crs(2263)
    plan = geodbscan.plan(
        form(trips, tmp_path),
        districts=form(wards, tmp_path),
        area=form(wards[:1], tmp_path),
        **FIXED,
    )
    assert plan.summary == geodbscan.plan(trips, districts=wards, area=wards[:1], **FIXED).summary


def test_a_stream_that_cannot_be_read_is_named():
    reader = pa.table(TRIPS).to_reader()
    geodbscan.read_trips(reader)
    with pytest.raises(InputError, match="only once"):
        geodbscan.read_trips(reader)
    with pytest.raises(InputError, match="Cannot read the trips as a table"):
        geodbscan.read_trips(pl.Series([1.0]))
    with pytest.raises(InputError, match=r"(?s)Cannot read existing as a table.*nowhere"):
        geodbscan.plan(TRIPS, existing=pl.from_pandas(STANDS).lazy().select("nowhere"))
    with pytest.raises(InputError, match=r"(?s)Cannot read the trips as a table.*blue"):
        geodbscan.plan(in_duckdb(TRIPS).select("fleet::INT"))
