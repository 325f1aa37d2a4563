import zipfile

import geopandas
import numpy as np
import pandas as pd
import pytest

from geodbscan import InputError, read_trips
from tests.builders import blobs, frame

TRIPS = frame(blobs((0, 0, 30)), time=pd.date_range("2016-03-01 06:00", periods=30, freq="7h"))
SHAPES = geopandas.GeoDataFrame(
    TRIPS[["time"]], geometry=geopandas.points_from_xy(TRIPS["lon"], TRIPS["lat"]), crs=4326
)
FEET = SHAPES.to_crs(2263)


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
