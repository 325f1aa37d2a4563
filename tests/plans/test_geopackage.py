"""plan.gpkg has every layer, and keeps to the rules of a plan's folder, as plan.xlsx does."""

import hashlib
import signal
import sqlite3
from contextlib import closing

import geopandas
import pandas as pd
import pyogrio
import pytest
import shapely

import geodbscan
from geodbscan import InputError
from geodbscan.plans.geopackage import write_geopackage
from tests.builders import CASES, FIXED, contents, frame, layer, run, town

FIELD = CASES / "field"


@pytest.fixture(scope="module")
def plan():
    return geodbscan.plan(frame(town(0)), stations=3, **FIXED)


def query(path, sql):
    with closing(sqlite3.connect(path, isolation_level=None)) as database:
        return database.execute(sql).fetchall()


def test_it_has_every_layer_with_its_credit_and_no_trips(tmp_path):
    stands = pd.read_csv(FIELD / "clean.csv")[:1]
    islands = shapely.box(0, 0, 9, 9).union(shapely.box(20, 0, 29, 9))
    districts = layer([islands, shapely.box(0, 20, 9, 29)], name=["Isles", "Town"])
    options = {"streets": FIELD / "grid.osm", "existing": stands, "districts": districts}
    plan = geodbscan.plan(FIELD / "clean.csv", stations=2, **options, **FIXED)
    stand = plan.stations.query("existing")["station"].tolist()
    plan.edit(drop=stand).save(tmp_path)
    path = tmp_path / "plan.gpkg"
    kinds = dict(pyogrio.list_layers(path))
    assert set(kinds) == {"stations", "hotspots", "districts", "reach", "kerbs", "sites", "closed"}
    assert (kinds["stations"], kinds["districts"]) == ("Point", "MultiPolygon")
    for file in tmp_path.glob("*.geojson"):
        found, wanted = geopandas.read_file(path, layer=file.stem), geopandas.read_file(file)
        assert found.crs == "EPSG:4326"
        assert found.get_coordinates().equals(wanted.get_coordinates())
        pd.testing.assert_frame_equal(*(t.drop(columns="geometry") for t in (found, wanted)))
    assert geopandas.read_file(path, layer="closed")["station"].tolist() == stand
    ((credit,),) = query(path, "SELECT DISTINCT description FROM gpkg_contents")
    assert "© OpenStreetMap contributors" in credit
    assert query(path, "PRAGMA integrity_check") == [("ok",)]


def test_own_columns_keep_their_text_whatever_they_are_called(tmp_path):
    own = {"fid": "007", "geom": "[1]", "Note": "2026-03-01", "note": "08:00:00", 'a "b"': "é"}
    base = frame([(0, 0), (500, 500)], **own)
    geodbscan.plan(frame(town(0)), base=base).save(folder := tmp_path / "new! {plans}")
    columns = 'own_fid, own_geom, Note, own_note, "a ""b"""'
    assert query(folder / "plan.gpkg", f"SELECT {columns} FROM stations") == [(*own.values(),)] * 2


def test_a_plan_with_no_station_has_empty_layers(tmp_path):
    geodbscan.plan(CASES / "no-hotspot.csv", **FIXED).save(tmp_path)
    for name in ("stations", "hotspots"):
        assert geopandas.read_file(tmp_path / "plan.gpkg", layer=name).empty


def test_its_stations_can_be_a_base(plan, tmp_path):
    plan.save(tmp_path)
    again = geodbscan.plan(frame(town(0)), base=f"{tmp_path}/plan.gpkg:stations", **FIXED)
    columns = ["station", "name", "existing", "trips_served"]
    pd.testing.assert_frame_equal(again.stations[columns], plan.stations[columns])


def test_opening_it_is_no_edit_but_changing_it_is(plan, tmp_path):
    plan.save(tmp_path)
    path, before = tmp_path / "plan.gpkg", contents(tmp_path)
    line = f"{hashlib.sha256(path.read_bytes()).hexdigest()}  plan.gpkg"
    assert line in (tmp_path / "checksums.txt").read_text()
    for modes in (["WAL"], ["WAL", "DELETE"]):  # QGIS sets the one, and the other on closing.
        for mode in modes:
            query(path, f"PRAGMA journal_mode = {mode}")
        assert contents(tmp_path) != before
        plan.save(tmp_path)
        assert contents(tmp_path) == before
    with closing(sqlite3.connect(path, isolation_level=None)) as gis:
        gis.execute("PRAGMA journal_mode = WAL")
        gis.execute("UPDATE gpkg_contents SET description = 'mine'")
        with pytest.raises(InputError, match=r"plan\.gpkg has been edited"):
            plan.save(tmp_path)
    with pytest.raises(InputError, match=r"plan\.gpkg has been edited"):
        plan.save(tmp_path)


def test_a_plan_that_starts_from_the_folder_says_that_changes_here_are_not_read(plan, tmp_path):
    def unread():
        warnings = geodbscan.plan(base=tmp_path).summary["warning_details"]
        return [one["values"]["file"] for one in warnings if one["kind"] == "changes_not_read"]

    plan.save(tmp_path)
    assert unread() == []
    with closing(sqlite3.connect(tmp_path / "plan.gpkg", isolation_level=None)) as gis:
        gis.execute("UPDATE gpkg_contents SET description = 'mine'")
    assert unread() == ["plan.gpkg"]


def test_no_file_holds_the_time_and_gdal_is_left_as_it_was(plan, tmp_path):
    plan.save(tmp_path)
    dates = query(tmp_path / "plan.gpkg", "SELECT DISTINCT last_change FROM gpkg_contents")
    assert dates == [("2000-01-01T00:00:00.000Z",)]
    assert pyogrio.get_gdal_config_option("OGR_CURRENT_DATE") is None


def test_wherever_the_room_runs_out_it_is_a_fault_and_never_a_part_of_a_file(plan, tmp_path):
    resource = pytest.importorskip("resource")
    plan.save(tmp_path)
    layers = {path.stem: path.read_bytes() for path in tmp_path.glob("*.geojson")}
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    handler = signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    try:
        for room in range(0, (tmp_path / "plan.gpkg").stat().st_size, 4096):
            resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
            with pytest.raises(OSError, match="may be full"):
                write_geopackage(layers, [], tmp_path / "cut.gpkg")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)


def test_a_plan_in_a_folder_of_trips_is_not_read_as_trips(plan, tmp_path):
    frame(town(0)).to_csv(tmp_path / "trips.csv", index=False)
    plan.save(tmp_path / "plans" / "a")
    done = run("plan", tmp_path, "--stations", 1, "--out", tmp_path / "plans" / "b")
    assert "of 400 rows" in done.stdout
    assert not any(name in done.stderr for name in ("plan.gpkg", "plan.xlsx"))
