import gzip
import zipfile

import geopandas
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import shapely

from geodbscan import InputError, read_trips
from geodbscan.inputs.formats.typed_tables import open_parquet
from tests.builders import CASES, blobs, frame

TRIPS = frame(blobs((0, 0, 30)), time=pd.date_range("2016-03-01 06:00", periods=30, freq="7h"))
SHAPES = geopandas.GeoDataFrame(
    TRIPS[["time"]], geometry=geopandas.points_from_xy(TRIPS["lon"], TRIPS["lat"]), crs=4326
)
FEET = SHAPES.to_crs(2263)
LINES = SHAPES.set_geometry(
    shapely.shortest_line(SHAPES.geometry, shapely.Point(-73, 41)), crs=4326
)


def assert_same(trips):
    np.testing.assert_allclose(trips[["lat", "lon"]], TRIPS[["lat", "lon"]], atol=1e-8, rtol=0)
    assert trips["time"].tolist() == TRIPS["time"].tolist()


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("a.parquet", TRIPS.to_parquet),
        ("a.xlsx", lambda path: TRIPS.to_excel(path, startrow=3, startcol=1)),
        ("a.geojson", SHAPES.to_file),
        ("a.gpkg", FEET.to_file),
        ("geo.parquet", FEET.to_parquet),
        ("arrow.parquet", lambda path: FEET.to_parquet(path, geometry_encoding="geoarrow")),
        ("wkt.csv", SHAPES.to_csv),
        ("a.fgb", lambda path: FEET.to_file(path, SPATIAL_INDEX="NO")),
        ("a.kml", lambda path: SHAPES.astype({"time": str}).to_file(path, driver="LIBKML")),
        ("a.kmz", lambda path: SHAPES.astype({"time": str}).to_file(path, driver="LIBKML")),
        ("lines.parquet", lambda path: LINES.to_parquet(path, geometry_encoding="geoarrow")),
        (
            "coded.parquet",
            SHAPES.to_wkt(rounding_precision=-1).astype({"geometry": "category"}).to_parquet,
        ),
        ("parquet.csv", TRIPS.to_parquet),
        ("json.csv", lambda path: TRIPS.astype(str).to_json(path, orient="records")),
        ("geojson.txt", lambda path: SHAPES.to_file(path, driver="GeoJSON")),
        ("geojson.csv", lambda path: SHAPES.to_file(path, driver="GeoJSON")),
        ("geo.json", lambda path: FEET.to_file(path, driver="GeoJSON")),
        (
            "a.geojson.gz",
            lambda p: p.write_bytes(gzip.compress(SHAPES.to_json(default=str).encode())),
        ),
        ("zip.csv", lambda path: TRIPS.to_csv(path, compression="zip")),
        ("gzip.csv", lambda path: TRIPS.to_csv(path, compression="gzip")),
        ("text.xls", lambda path: TRIPS.to_csv(path, sep="\t")),
    ],
)
def test_each_format_gives_the_same_trips(tmp_path, name, write):
    write(tmp_path / name)
    assert_same(read_trips(tmp_path / name))


def test_a_shapefile_plain_zipped_and_without_its_crs(tmp_path):
    FEET.astype({"time": str}).to_file(tmp_path / "a.shp")
    assert_same(read_trips(tmp_path / "a.shp"))
    with zipfile.ZipFile(tmp_path / "z.zip", "w") as archive:
        for part in tmp_path.glob("a.*"):
            archive.write(part, f"inner/{part.name}")
    assert_same(read_trips(tmp_path / "z.zip"))
    (tmp_path / "a.prj").unlink()
    with pytest.raises(InputError, match='crs="EPSG'):
        read_trips(tmp_path / "a.shp")
    assert_same(read_trips(tmp_path / "a.shp", crs=2263))


def test_tables_in_memory():
    assert_same(read_trips(FEET))
    assert_same(read_trips(TRIPS.astype(object)))
    assert_same(read_trips(TRIPS.astype("str").astype("category")))
    assert_same(read_trips(TRIPS[["time"]].assign(x=FEET.geometry.x, y=FEET.geometry.y), crs=2263))
    pairs = TRIPS["lat"].astype(str) + ", " + TRIPS["lon"].astype(str)
    assert_same(read_trips(TRIPS[["time"]].assign(lat_lon=pairs)))


def test_degrees_are_not_taken_for_projected_units():
    with pytest.raises(InputError, match="degrees already"):
        read_trips(TRIPS, crs=2263)


def test_a_thousands_separator_is_not_taken_for_a_decimal_mark():
    with pytest.raises(InputError, match="thousands"):
        read_trips(pd.DataFrame({"x": ["987,029"], "y": ["212,511"]}), crs=2263)
    trips = read_trips(pd.DataFrame({"x": ["987,029.87"], "y": ["212 511,84"]}), crs=2263)
    np.testing.assert_allclose(trips[["lat", "lon"]], [[40.749972, -73.989967]], atol=1e-6)


def test_every_sheet_with_pickups_is_read(tmp_path):
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        pd.DataFrame({"About": ["Pickups"]}).to_excel(book, sheet_name="Notes")
        TRIPS[:10].to_excel(book, sheet_name="Early")
        TRIPS[10:].to_excel(book, sheet_name="Late")
    trips = read_trips(tmp_path / "a.xlsx")
    assert_same(trips)
    assert trips["file"].unique().tolist() == ["a.xlsx [Early]", "a.xlsx [Late]"]


@pytest.mark.parametrize("name", ["two-trips.xls", "two-trips.ods"])
def test_other_workbooks_under_any_name(tmp_path, name):
    (tmp_path / "a.csv").write_bytes((CASES / "formats" / name).read_bytes())
    for path in (CASES / "formats" / name, tmp_path / "a.csv"):
        assert read_trips(path)[["lat", "lon", "time"]].to_numpy().tolist() == [
            [40.75, -73.99, pd.Timestamp("2016-03-01 06:30")],
            [40.76, -73.98, pd.Timestamp("2016-03-02")],
        ]


@pytest.mark.parametrize("state", ["hidden", "veryHidden"])
def test_a_hidden_sheet_is_named_and_not_read(tmp_path, state):
    with pd.ExcelWriter(tmp_path / "a.xlsx", engine="openpyxl") as book:
        TRIPS.to_excel(book, sheet_name="Trips")
        TRIPS.to_excel(book, sheet_name="Copy")
        book.sheets["Copy"].sheet_state = state
    trips = read_trips(tmp_path / "a.xlsx")
    assert_same(trips)
    assert trips.attrs["geodbscan"]["warnings"] == [
        "Not read from the hidden sheets of a.xlsx: Copy."
    ]


def test_int96_times_are_utc(tmp_path):
    table = pa.Table.from_pandas(TRIPS.assign(time=TRIPS["time"] + pd.Timedelta(hours=5)))
    pq.write_table(table, tmp_path / "a.parquet", use_deprecated_int96_timestamps=True)
    assert_same(read_trips(tmp_path / "a.parquet", timezone="America/New_York"))


@pytest.mark.parametrize(
    ("groups", "ends"),
    [([9, 9, 9], [9, 18, 27]), ([3, 3, 3, 3], [9, 12]), ([2, 25, 3], [2, 12, 22, 30]), ([0], [0])],
)
def test_spans_of_parquet_end_with_its_groups_of_rows(tmp_path, groups, ends):
    table = pa.Table.from_pandas(TRIPS)
    with pq.ParquetWriter(tmp_path / "a.parquet", table.schema) as writer:
        for rows in groups:
            writer.write_table(table[:rows])
    spans = open_parquet(tmp_path / "a.parquet", "a").spans(10)
    assert spans == list(zip([0, *ends], ends, strict=False))
