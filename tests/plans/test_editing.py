"""A plan is changed, and scored on other trips, and its stations stay who they are."""

import shutil

import geopandas
import numpy as np
import pandas as pd
import pytest
import shapely

import geodbscan
from geodbscan import InputError
from tests.builders import FIXED, SAMPLE, at, frame, layer, metres, run, town

TRIPS = frame(town(4, 900))
STANDS = frame([(700, 700), (1400, 100)], name=["Old", "=Older"], stand_id=["007", "0100"])
CLOSED = layer([shapely.box(-300, -300, 0, 0)])
HERE, THERE = (tuple(point) for point in at([(300, 1200), (1000, 400)]).tolist())
WHO = ["station", "lat", "lon", "name", "ref", "existing"]
STREETS = SAMPLE.with_name("synthetic-streets.geojson")


@pytest.fixture
def plan():
    return geodbscan.plan(TRIPS, stations=4, existing=STANDS, exclude=CLOSED, walk_m=200, **FIXED)


@pytest.fixture
def saved(plan, tmp_path):
    TRIPS.to_csv(tmp_path / "trips.csv", index=False)
    plan.save(tmp_path / "a")
    return tmp_path / "a"


def new_numbers(plan):
    return plan.stations.query("not existing")["station"].tolist()


def assert_true_figures(plan, trips=TRIPS):
    apart, numbers = metres(trips, plan.stations), plan.stations["station"].to_numpy()
    nearest, served = numbers[apart.argmin(axis=1)], apart.min(axis=1) <= 200
    assert plan.trips["station"].tolist() == nearest.tolist()
    assert plan.stations["trips_served"].tolist() == [(nearest[served] == n).sum() for n in numbers]
    assert plan.summary["access"] == pytest.approx(
        np.maximum(1 - apart.min(axis=1) / 200, 0).mean()
    )
    assert sorted(plan.coverage["station_added"]) == numbers.tolist()


def test_an_edit_keeps_numbers_kinds_and_refs_and_neither_clusters_nor_sites(plan, monkeypatch):
    for stage in ("study.choosing.find_hotspots", "siting.by_search.SearchRun"):
        monkeypatch.setattr(f"geodbscan.{stage}", None)
    before = plan.stations.set_index("station")
    gone, moved, *_ = new_numbers(plan)
    edited = plan.edit(drop=[gone], move={moved: HERE}, add=[THERE])
    after = edited.stations.set_index("station")
    same = before.index.drop([gone, moved])
    pd.testing.assert_frame_equal(after.loc[same, WHO[1:]], before.loc[same, WHO[1:]])
    assert after.index.tolist() == [*before.index.drop(gone), 7]
    assert [tuple(after.loc[n, ["lat", "lon"]]) for n in (moved, 7)] == [HERE, THERE]
    assert sorted(after.query("existing")["ref"]) == ["007", "0100"]
    assert_true_figures(edited)
    pd.testing.assert_frame_equal(edited.hotspots, plan.hotspots)
    assert (len(plan.stations), edited.summary["upper_bound"]) == (6, None)
    other = frame(town(5, 300))
    scored = edited.score(other)
    pd.testing.assert_frame_equal(scored.stations[WHO], edited.stations[WHO])
    assert_true_figures(scored, other)
    assert (scored.summary["hotspots"], scored.trips["role"].notna().sum()) == (None, 0)


def test_a_dropped_number_is_not_used_again(plan, tmp_path):
    fewer = plan.edit(drop=6)
    fewer.save(tmp_path)
    for later in (
        fewer.edit(add=HERE),
        geodbscan.open_plan(tmp_path).edit(add=[HERE]),
        geodbscan.plan(TRIPS, base=fewer.stations, add=[HERE], **FIXED),
        geodbscan.plan(TRIPS, base=tmp_path / "stations.csv", add=[HERE], **FIXED),
        geodbscan.plan(base=tmp_path, stations=1),
    ):
        assert later.stations["station"].tolist() == [1, 2, 3, 4, 5, 7]


def test_every_station_can_be_dropped(plan, tmp_path):
    plan.edit(drop=range(1, 7)).save(tmp_path)
    empty = geodbscan.open_plan(tmp_path)
    assert (empty.summary["served"], len(empty.stations)) == (0, 0)
    assert empty.edit(add=[HERE]).stations["station"].tolist() == [7]


def test_the_command_edits_as_python_does_and_a_folder_brings_its_rules(plan, saved):
    gone, moved, *_ = new_numbers(plan)
    edits = ["--drop", gone, "--move", f"{moved}={HERE[0]},{HERE[1]}", "--add", "%r,%r" % THERE]  # noqa: UP031
    out = saved.with_name("b")
    done = run("plan", saved.with_name("trips.csv"), "--base", saved, *edits, "--out", out)
    assert done.exit_code == 0, done.stderr
    edited = plan.edit(drop=[gone], move={moved: HERE}, add=[THERE])
    pd.testing.assert_frame_equal(geodbscan.open_plan(out).stations, edited.stations)
    assert f"<td>{moved}</td>" in (out / "report.html").read_text()
    wider = geodbscan.plan(TRIPS, base=saved, walk_m=400, exclude="none", add=at((-50, -50)))
    assert (wider.summary["walk_m"], wider.summary["stations"]) == (400, 7)


def test_more_stations_are_sited_around_a_base(plan, saved):
    more = geodbscan.plan(TRIPS, base=saved, stations=2, existing=STANDS)
    pd.testing.assert_frame_equal(more.stations[WHO][:6], plan.stations[WHO])
    assert new_numbers(more)[-2:] == [7, 8]
    assert plan.summary["access"] < more.summary["access"] <= more.summary["upper_bound"]
    assert more.summary["existing"]["stations"] == 2


def test_a_plans_own_table_keeps_its_numbers_as_existing_stands(plan, saved):
    night = frame(town(9, 500))
    again = geodbscan.plan(night, existing=saved / "stations.csv", stations=1, **FIXED).stations
    pd.testing.assert_frame_equal(again[WHO[:-1]][:6], plan.stations[WHO[:-1]])
    assert again["existing"].tolist() == [True] * 6 + [False]


def test_a_table_edited_in_a_spreadsheet(plan, saved):
    table = pd.read_csv(saved / "stations.csv", dtype=str).assign(note="keep")
    table["existing"] = table["existing"].map({"True": "WAHR", "False": "FALSCH"})
    table.loc[1, ["lat", "lon"]] = list(map(str, HERE))
    table.loc[6, ["lat", "lon"]] = list(map(str, THERE))
    table[["lat", "lon"]] = table[["lat", "lon"]].apply(lambda c: c.str.replace(".", ","))
    table.drop(0)[::-1].to_csv(saved / "stations.csv", sep=";", index=False, encoding="utf-8-sig")
    expected = plan.edit(drop=[1], move={2: HERE}, add=[THERE]).stations
    for base in (saved, saved / "stations.csv"):
        stations = geodbscan.plan(TRIPS, base=base, **FIXED).stations
        pd.testing.assert_frame_equal(stations[WHO], expected[WHO])
        assert stations["note"].tolist() == ["keep"] * 5 + [""]
    with pytest.raises(InputError, match="give the folder to base"):
        geodbscan.open_plan(saved)


@pytest.mark.parametrize("file", ["a/stations.geojson", "moved.gpkg", "moved.csv"])
def test_a_point_moved_in_a_gis_beats_its_old_columns(plan, saved, file):
    table, path = geopandas.read_file(saved / "stations.geojson"), saved.parent / file
    table.loc[1, "geometry"] = shapely.Point(HERE[::-1])
    if file.endswith("csv"):
        table.get_coordinates().rename(columns=str.upper).join(table.iloc[:, :-1]).to_csv(path)
    else:
        table.to_crs(2263 if file.endswith("gpkg") else 4326).to_file(path)
    again = geodbscan.plan(TRIPS, base=saved if file[0] == "a" else path, **FIXED)
    pd.testing.assert_frame_equal(again.stations[WHO], plan.edit(move={2: HERE}).stations[WHO])
    assert "station 2 is not where" in again.summary["warnings"][-1]


@pytest.mark.parametrize("column", ["lat and lon", "geometry"])
def test_a_change_to_the_stations_table_is_never_ignored(plan, tmp_path, column):
    expected = plan.edit(move={2: HERE}).stations
    if column == "geometry":
        plan.stations.loc[1, "geometry"] = shapely.Point(HERE[::-1])
    else:
        plan.stations.loc[1, ["lat", "lon"]] = HERE
    for call in (lambda: plan.save(tmp_path), plan.map, plan.edit, lambda: plan.nearest(HERE)):
        with pytest.raises(InputError, match=r"base=plan"):
            call()
    for again in (geodbscan.plan(base=plan), geodbscan.plan(TRIPS, base=plan.stations, walk_m=200)):
        pd.testing.assert_frame_equal(again.stations[WHO], expected[WHO])
        assert_true_figures(again)


def test_names_and_notes_in_the_table_are_saved_and_notes_stay_off_the_page(plan, tmp_path):
    plan.stations.loc[0, "name"] = "By the school"
    plan.stations["note"] = "ask Depot-77"
    plan.edit(drop=[2]).save(tmp_path / "edited")
    plan.save(tmp_path / "same")
    for folder in tmp_path.iterdir():
        first = geodbscan.open_plan(folder).stations.iloc[0]
        assert first[["name", "note"]].tolist() == ["By the school", "ask Depot-77"]
        assert "Depot-77" not in (folder / "report.html").read_text()


@pytest.mark.parametrize("name", ["ref", "ID", "stand_id", "Stop Code", "station", "OBJECTID"])
def test_an_id_is_kept_as_text(tmp_path, name):
    frame([(700, 700), (300, 300)], **{name: ["007", "1e3"]}).to_csv(
        tmp_path / "s.csv", index=False
    )
    for options in (
        {"existing": tmp_path / "s.csv", "stations": 0},
        {"candidates": tmp_path / "s.csv", "stations": 2},
    ):
        geodbscan.plan(TRIPS, **options, **FIXED).save(tmp_path / "out")
        assert sorted(geodbscan.open_plan(tmp_path / "out").stations["ref"]) == ["007", "1e3"]


@pytest.mark.parametrize(
    ("edits", "message"),
    [
        ({"drop": [9]}, "no station 9 for drop"),
        ({"move": {9: HERE}}, "no station 9 for move"),
        ({"drop": [1], "move": {1: HERE}}, "both"),
        ({"move": {1: at((-50, -50))[0]}}, "Station 1 at .* area that exclude closes"),
        ({"add": [HERE[::-1]]}, "Station 7 at .* far from the trips"),
        ({"move": {1: at((20_000, 0))[0]}}, "far from the trips"),
        ({"add": [(95, 0)]}, "add needs a latitude"),
        ({"move": ["1"]}, "a station and its new place"),
    ],
)
def test_an_edit_that_cannot_be_meant_is_refused(plan, edits, message):
    with pytest.raises(InputError, match=message):
        plan.edit(**edits)


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"station": [3, 3]}, "row 2: station 3 is in the table twice"),
        ({"station": ["1", "B"]}, "row 2: 'B' is not a station's number"),
        ({"existing": ["yes", "maybe"]}, "row 2: existing must be"),
        ({"lon": [-73.99, 73.99]}, "far from the trips"),
    ],
)
def test_a_table_that_cannot_be_meant_is_refused(columns, message):
    with pytest.raises(InputError, match=message):
        geodbscan.plan(TRIPS, base=frame([(0, 0), (500, 0)], **columns), **FIXED)


def test_nearest_agrees_with_all_distances(plan):
    edited, points = plan.edit(drop=[1]), frame(town(6, 50)).set_axis(range(100, 150))
    apart, found = metres(points, edited.stations), edited.nearest(points)
    assert found["station"].tolist() == (apart.argmin(axis=1) + 2).tolist()
    np.testing.assert_allclose(found["walk_m"], apart.min(axis=1), atol=1e-6)
    assert found["served"].to_dict() == dict(
        zip(points.index, apart.min(axis=1) <= 200, strict=True)
    )
    pd.testing.assert_frame_equal(edited.nearest(points.to_numpy()), found.reset_index(drop=True))
    with pytest.raises(InputError, match="pairs of latitude"):
        plan.nearest([(1, 2, 3)])


def test_edits_on_streets_and_a_street_file_that_is_gone(tmp_path):
    streets = shutil.copy(STREETS, tmp_path)
    plan = geodbscan.plan(SAMPLE, end="2026-03-02", streets=streets, stations=3, **FIXED)
    plan.save(tmp_path / "a")
    corner = 38.4952, -40.0141
    edited = geodbscan.open_plan(tmp_path / "a").edit(move={2: corner})
    moved, lines = edited.stations.iloc[1], geopandas.read_file(STREETS).set_index("name")
    assert 1 < metres(edited.stations[1:2], corner).item() < 100
    assert moved["name"] != plan.stations["name"][1]
    assert lines.geometry[moved["street"]].distance(moved.geometry) < 1e-7
    kept = edited.trips.dropna(subset="role")
    np.testing.assert_allclose(edited.nearest(kept)["walk_m"], kept["walk_m"])
    with pytest.raises(InputError, match="from every kerb"):
        plan.edit(add=[(38.54, -40.0)])
    (tmp_path / STREETS.name).unlink()
    done = run("plan", SAMPLE, "--base", tmp_path / "a", "--out", tmp_path / "b")
    assert (done.exit_code, STREETS.name in done.stderr, "gone" in done.stderr) == (2, True, True)
    geodbscan.open_plan(tmp_path / "a").save(tmp_path / "b")
    assert geodbscan.plan(base=tmp_path / "b", streets="none").summary["distance"] != "street"


def test_a_file_of_stands_in_the_input_folder_is_not_trips(tmp_path):
    TRIPS.to_csv(tmp_path / "trips.csv")
    STANDS.to_csv(tmp_path / "stands.csv")
    plan = geodbscan.plan(tmp_path, existing=tmp_path / "stands.csv", **FIXED)
    assert plan.summary["rows_read"] == len(TRIPS)
