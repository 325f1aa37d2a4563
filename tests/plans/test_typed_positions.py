"""A position that is typed in a table goes to a kerb, like one that is given to --move."""

import shutil

import geopandas
import pandas as pd
import pytest
import shapely

import geodbscan
from geodbscan import InputError
from tests.builders import FIXED, SAMPLE, metres

STREETS, DISTRICTS, STANDS = (
    SAMPLE.with_name(f"synthetic-{name}")
    for name in ("streets.geojson", "districts.geojson", "stands.csv")
)
CORNER, SQUARE, SEA = (38.4952, -40.0141), (38.505, -39.99), (38.54, -40.0)
WHO = ["station", "lat", "lon", "name", "existing"]


@pytest.fixture(scope="module")
def study():
    return geodbscan.Study(SAMPLE, end="2026-03-02", streets=STREETS)


@pytest.fixture
def plan(study):
    return study.plan(stations=3, existing=STANDS, **FIXED)


def typed(table, moved_to=CORNER):
    """The table with station 2 moved, and a row added."""
    table.loc[1, ["lat", "lon"]] = moved_to
    flags = list(table.select_dtypes(bool))
    table[flags] = table[flags].astype("boolean")
    table.loc[len(table), ["lat", "lon"]] = SQUARE
    return table


@pytest.mark.parametrize("base", ["a", "a/stations.csv", "copy.csv", "plan.stations"])
def test_a_moved_or_added_row_goes_where_the_options_put_it(study, plan, tmp_path, base):
    expected = plan.edit(move={2: CORNER}, add=[SQUARE]).stations
    plan.save(tmp_path / "a")
    table = typed(pd.read_csv(tmp_path / "a/stations.csv", dtype={"station": "Int64"}))
    table.to_csv(tmp_path / "a/stations.csv", index=False)
    shutil.copy(tmp_path / "a/stations.csv", tmp_path / "copy.csv")
    scored = study.score(typed(plan.stations) if base == "plan.stations" else tmp_path / base)
    pd.testing.assert_frame_equal(scored.stations[WHO], expected[WHO], check_exact=True)
    assert metres(expected[1:2], CORNER).item() > 3
    said = ["station 2 off the free kerb" in warning for warning in scored.summary["warnings"]]
    assert any(said) == (base == "copy.csv")


def test_a_point_that_is_moved_in_a_gis_goes_to_a_kerb_and_a_copys_stand_does_not(
    study, plan, tmp_path
):
    table = geopandas.GeoDataFrame(plan.stations.copy())
    table.loc[[1, 4], "geometry"] = [shapely.Point(CORNER[::-1]), shapely.Point(SQUARE[::-1])]
    table.to_file(tmp_path / "moved.gpkg")
    scored = study.score(tmp_path / "moved.gpkg")
    expected = plan.edit(move={2: CORNER}).stations
    pd.testing.assert_frame_equal(scored.stations[WHO][:4], expected[WHO][:4])
    assert (tuple(scored.stations.loc[4, ["lat", "lon"]]), scored.closed) == (SQUARE, None)


def test_new_stations_of_ones_own_go_to_kerbs_and_stands_stay(study, plan):
    table = pd.DataFrame([CORNER, SQUARE], columns=["lat", "lon"]).assign(existing=[False, True])
    on_kerb = plan.edit(move={1: CORNER}).stations.loc[0, ["lat", "lon"]].tolist()
    stations = study.score(table).stations
    assert stations[["lat", "lon"]].to_numpy().tolist() == [on_kerb, list(SQUARE)]
    built = plan.stations
    built.loc[1, ["lat", "lon", "existing"]] = [*CORNER, True]
    assert tuple(study.score(built).stations.loc[1, ["lat", "lon"]]) == CORNER


def test_a_typed_position_that_cannot_be_meant_is_refused(study, plan):
    for table in (typed(plan.stations.copy(), SEA), pd.DataFrame([SEA], columns=["lat", "lon"])):
        with pytest.raises(InputError, match="from every kerb"):
            study.score(table)
    beside = tuple(plan.stations.loc[0, ["lat", "lon"]] + 1e-4)
    with pytest.raises(InputError, match=r"Station 2 .* closer to another"):
        study.plan(base=typed(plan.stations, beside), spacing_m=100, **FIXED)


def test_stations_that_did_not_move_stay_off_the_kerb(study, tmp_path):
    first = study.plan(stations=3, streets="none", **FIXED)
    first.save(tmp_path / "a")
    shutil.copy(tmp_path / "a/stations.csv", tmp_path / "copy.csv")
    study.score(first).save(tmp_path / "b")
    shutil.copy(tmp_path / "b/stations.csv", tmp_path / "scored.csv")
    places = first.stations[["lat", "lon"]]
    for base in (first, places, *(tmp_path / name for name in ("a", "copy.csv", "scored.csv"))):
        scored = study.score(base)
        assert scored.summary["distance"] == "street"
        assert metres(scored.stations, places).min(axis=1).max() < 1e-6


def test_a_made_name_follows_its_station_and_a_given_one_stays():
    plan = geodbscan.plan(SAMPLE, end="2026-03-02", districts=DISTRICTS, stations=3, **FIXED)
    expected = plan.edit(move={2: CORNER}, add=[SQUARE]).stations["name"].tolist()
    assert expected[1] != plan.stations["name"][1]
    plan.stations.loc[0, "name"] = "Mine"
    typed(plan.stations).loc[3, "name"] = plan.stations["name"][2]
    plan.stations.loc[0, "lat"] += 0.001
    assert geodbscan.plan(base=plan).stations["name"].tolist() == ["Mine", *expected[1:]]
