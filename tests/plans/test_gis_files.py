"""The saved GIS files keep to their format, and carry their credits."""

import json

import geopandas
import pyogrio
import pytest
import shapely

import geodbscan
from geodbscan import InputError
from tests.builders import CASES, FIXED, frame, layer, run, town
from tests.demand.test_zones import TRIPS, ZONES

FIELD = CASES / "field"


def polygons_in(path):
    features = json.loads(path.read_bytes())["features"]
    shapes = [shapely.geometry.shape(one["geometry"]) for one in features if one["geometry"]]
    return shapely.get_parts(shapes)


def test_outer_rings_run_anticlockwise_and_holes_clockwise(tmp_path):
    ring = shapely.box(0, 0, 3000, 1000).difference(shapely.box(100, 100, 200, 200))
    districts = layer([shapely.orient_polygons(ring, exterior_cw=True)], name=["All"])
    geodbscan.plan(TRIPS, zones=ZONES, stations=1, districts=districts).save(tmp_path / "a")
    geodbscan.plan(frame(town(0)), **FIXED).save(tmp_path / "b")
    for name in ("a/districts", "a/zones", "b/hotspots"):
        polygons = polygons_in(tmp_path / f"{name}.geojson")
        assert len(polygons)
        assert all(polygon.exterior.is_ccw for polygon in polygons)
    (district,) = polygons_in(tmp_path / "a/districts.geojson")
    assert [hole.is_ccw for hole in district.interiors] == [False]


def test_a_hotspot_across_longitude_180_is_cut_there(tmp_path):
    geodbscan.plan(CASES / "antimeridian.csv", **FIXED).save(tmp_path)
    west, _, east, _ = shapely.bounds(polygons_in(tmp_path / "hotspots.geojson")).T
    assert (west.min(), east.max()) == (-180, 180)
    assert (east - west).max() < 0.01
    assert len(geodbscan.open_plan(tmp_path).hotspots) == 1


def test_text_stays_text_in_a_folder_of_any_name(tmp_path):
    names = ["[1]", '{"a": 1}', "2016-03-01", "café"]
    plan = geodbscan.plan(frame(town(0)), existing=frame(town(0)[:4], name=names), stations=0)
    plan.save(folder := tmp_path / "new! {plans}")
    features = json.loads((folder / "stations.geojson").read_bytes())["features"]
    assert sorted(one["properties"]["name"] for one in features) == sorted(names)


def test_files_made_from_openstreetmap_carry_its_credit(tmp_path):
    geodbscan.plan(FIELD / "clean.csv", streets=FIELD / "grid.osm", **FIXED).save(tmp_path)
    for path in tmp_path.glob("*.geojson"):
        about = pyogrio.read_info(path)["layer_metadata"]
        assert "© OpenStreetMap contributors" in about["DESCRIPTION"], path.name
        assert len(geopandas.read_file(path))
    for name in ("stations.kml", "credits.txt"):
        assert "© OpenStreetMap contributors" in (tmp_path / name).read_text(encoding="utf-8")
    assert 'href="https://www.geonames.org"' in (tmp_path / "report.html").read_text()
    geodbscan.plan(FIELD / "clean.csv", **FIXED).save(tmp_path)
    assert not (tmp_path / "credits.txt").exists()
    assert "OpenStreetMap" not in (tmp_path / "stations.geojson").read_text()


@pytest.mark.parametrize("depth", [40, 900, 100_000])
def test_deeply_nested_settings_and_summaries_are_refused(tmp_path, depth):
    plan, nested = geodbscan.plan(frame(town(0)), **FIXED), "[" * depth + "]" * depth
    plan.save(tmp_path)
    (tmp_path / "deep.toml").write_text(f"stations = {nested}")
    done = run("plan", "--config", tmp_path / "deep.toml", "--out", tmp_path / "b")
    assert (done.exit_code, "nested deeper than the limit" in done.stderr) == (2, True)
    summary = (tmp_path / "summary.json").read_text()
    (tmp_path / "summary.json").write_text(
        summary.replace('"holdout": true', f'"holdout": {nested}')
    )
    with pytest.raises(InputError, match=r"summary\.json .*nested deeper than the limit"):
        geodbscan.open_plan(tmp_path)
    with pytest.raises(InputError, match="will not be replaced"):
        plan.save(tmp_path)
    assert len(geodbscan.read_trips(tmp_path / "trips.parquet")) == 400


@pytest.mark.parametrize(
    "tiles", ["Gaode.Normal", "Gaode.Satellite", "https://webrd0{s}.is.autonavi.com/{z}/{x}/{y}"]
)
def test_tiles_that_are_shifted_from_gps_are_refused(tmp_path, tiles):
    done = run("plan", FIELD / "clean.csv", "--tiles", tiles, "--out", tmp_path)
    assert (done.exit_code, "GCJ-02" in done.stderr) == (2, True)
