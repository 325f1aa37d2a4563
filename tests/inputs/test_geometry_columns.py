"""Points as databases and GIS programs write them, and polygons' names."""

import json

import geopandas
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pyproj
import pytest
import shapely

from geodbscan import InputError, read_trips
from geodbscan.inputs.geography.district_needs import read_districts
from geodbscan.inputs.geography.layers import read_polygons
from geodbscan.inputs.geography.places import read_places
from tests.builders import at, layer, town

LAT_LON = at(town(0, 40))
POINTS = geopandas.GeoSeries(shapely.points(LAT_LON[:, ::-1]), crs=4326)
TIMES = pd.date_range("2016-03-01", periods=40, freq="h")


def assert_read(source, **options):
    trips = read_trips(source, **options)
    np.testing.assert_allclose(trips[["lat", "lon"]], LAT_LON, atol=1e-7, rtol=0)
    assert trips["time"].tolist() == TIMES.tolist()


def in_postgis(srid, **options):
    shapes = shapely.set_srid(np.asarray(POINTS.to_crs(srid or 4326).array), srid)
    return shapely.to_wkb(shapes, hex=True, include_srid=bool(srid), **options)


CELLS = {
    "hex": in_postgis(4326),
    "hex in feet": in_postgis(2263),
    "hex with no SRID": in_postgis(0),
    "hex with spaces around it": [f" {text} " for text in in_postgis(2263)],
    "big-endian hex": in_postgis(32618, byte_order=0),
    "bytea": ["\\x" + text.lower() for text in in_postgis(0)],
    "hex with heights": shapely.to_wkb(shapely.force_3d(POINTS.array), hex=True),
    "hex lines": shapely.to_wkb(
        shapely.linestrings(np.stack([LAT_LON[:, ::-1], LAT_LON[:, ::-1] + 0.1], 1)), hex=True
    ),
    "text in feet": [f"SRID=2263;{point.wkt}" for point in POINTS.to_crs(2263)],
    "GeoJSON": shapely.to_geojson(POINTS.array),
    "GeoJSON features": [json.dumps(feature) for feature in POINTS.__geo_interface__["features"]],
}


@pytest.mark.parametrize("kind", CELLS)
@pytest.mark.parametrize(("name", "separator"), [("geom", ","), ("wo", ","), ("wo", ";")])
def test_whole_points_in_a_column_of_any_name(tmp_path, kind, name, separator):
    table = pd.DataFrame({"time": TIMES, name: CELLS[kind]})
    table.to_csv(tmp_path / "a.csv", index=False, sep=separator)
    assert_read(tmp_path / "a.csv")
    assert_read(table)
    np.testing.assert_allclose(np.transpose(read_places(table).points), LAT_LON, atol=1e-7, rtol=0)


def test_a_broken_hex_cell_is_unreadable_and_a_long_id_is_no_point():
    cells = ["", "0101000020E61000", *CELLS["hex"][2:]]
    table = pd.DataFrame({"id": [f"{n:064x}" for n in range(40)], "geom": cells})
    assert read_trips(table)["rejected"].fillna("").tolist() == ["unreadable"] * 2 + [""] * 38


def test_points_in_two_systems_are_refused():
    with pytest.raises(InputError, match="both EPSG:2263 and EPSG:4326"):
        read_trips(pd.DataFrame({"geom": [*CELLS["hex"], *CELLS["hex in feet"]]}))


@pytest.mark.parametrize("encoding", ["WKB", "geoarrow", None])
def test_the_pickup_may_be_the_second_geometry_with_its_own_system(tmp_path, encoding):
    table = geopandas.GeoDataFrame(
        {"time": TIMES, "dropoff": POINTS.translate(0.1), "pickup": POINTS.to_crs(2263)},
        geometry="dropoff",
    )
    if encoding:
        table.to_parquet(tmp_path / "a.parquet", geometry_encoding=encoding)
    assert_read(tmp_path / "a.parquet" if encoding else table)


class WellKnownBinary(pa.ExtensionType):
    """pyarrow writes a column of this name as Parquet's own type for shapes."""

    def __init__(self, about):
        self.about = about
        super().__init__(pa.binary(), "geoarrow.wkb")

    def __arrow_ext_serialize__(self):
        return json.dumps(self.about).encode()

    @classmethod
    def __arrow_ext_deserialize__(cls, storage_type, serialized):
        return cls(json.loads(serialized))


@pytest.mark.parametrize(
    ("epsg", "about"),
    [
        (4326, {"crs": "OGC:CRS84"}),
        (4326, {"crs": "OGC:CRS84", "edges": "spherical"}),
        (2263, {"crs": "srid:2263"}),
        (2263, {"crs": "EPSG:2263"}),
        (2263, {"crs": pyproj.CRS(2263).to_json_dict()}),
    ],
)
def test_parquets_own_type_for_shapes(tmp_path, epsg, about):
    cells = WellKnownBinary(about).wrap_array(pa.array(POINTS.to_crs(epsg).to_wkb(), pa.binary()))
    pq.write_table(
        pa.table({"time": TIMES, "wo": cells}), tmp_path / "a.parquet", store_schema=False
    )
    assert "Geo" in str(pq.ParquetFile(tmp_path / "a.parquet").schema.column(1).logical_type)
    assert_read(tmp_path / "a.parquet")


def test_polygons_in_parquets_own_type(tmp_path):
    boxes = layer([shapely.box(0, 0, 900, 900), shapely.box(900, 0, 1800, 900)])
    cells = pa.array(boxes.geometry.to_crs(2263).to_wkb(), pa.binary())
    table = {
        "name": ["West", "East"],
        "wo": WellKnownBinary({"crs": "EPSG:2263"}).wrap_array(cells),
    }
    pq.write_table(pa.table(table), tmp_path / "a.parquet", store_schema=False)
    read = read_polygons(tmp_path / "a.parquet", "--districts")
    assert read.names == ["West", "East"]
    np.testing.assert_allclose(shapely.bounds(read.shapes), boxes.to_crs(4326).bounds, atol=1e-7)


@pytest.mark.parametrize(
    "text",
    ["\ufeff<!DOCTYPE html><table>", "\n<TABLE border=1>", '<?xml version="1.0"?><Workbook>'],
)
def test_markup_under_a_workbooks_name_is_named(tmp_path, text):
    (tmp_path / "a.xls").write_text(f"{text}<tr><td>lat</td><td>lon</td></tr>", encoding="utf-8")
    with pytest.raises(InputError, match="HTML page or an XML"):
        read_trips(tmp_path / "a.xls")


NAMES = ["Old Quay", "Hill", "Ward 3"]


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ({"nta": ["QX01", "QX02", "QX03"], "ntaname": NAMES}, NAMES),
        ({"WD23CD": ["E05001", "E05002", "E05003"], "WD23NM": NAMES, "LAD23NM": "Leeds"}, NAMES),
        ({"ward": ["W1", "W2", "W3"], "wijkomschr": NAMES}, NAMES),
        ({"name": ["101", "102", "103"], "barrio": NAMES}, NAMES),
        ({"boro_name": "Bronx", "zone": NAMES}, NAMES),
        (
            {"note": ["a b", "c d", "e f"], "name": ["West", "West", "East"]},
            ["West", "West", "East"],
        ),
        ({"kind": "Residential", "code": ["A1", "A2", "A3"]}, ["A1", "A2", "A3"]),
        ({"zone": [7, 8, 9]}, ["7", "8", "9"]),
        ({"size": [7, 8, 9]}, ["Area 1", "Area 2", "Area 3"]),
    ],
)
def test_polygons_go_by_their_names_and_not_their_codes(columns, expected):
    boxes = layer([shapely.box(x, 0, x + 9, 9) for x in (0, 10, 20)]).assign(**columns)
    assert read_polygons(boxes, "--districts").names == expected


def test_a_priority_column_of_0_is_named_as_missing():
    boxes = layer([shapely.box(0, 0, 9, 9)], rank=[2])
    assert read_districts(boxes, None, priority=1).priorities.tolist() == [2]
    with pytest.raises(InputError, match="has no column '0' for --priority"):
        read_districts(boxes, None, priority=0)
