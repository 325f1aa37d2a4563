"""The app's figures and stations, against the command's."""

import html
import json
import re
import shlex

import numpy as np
import pandas as pd
import pytest
import shapely

import geodbscan
from geodbscan.app.work.draft import FILE_OPTIONS, TYPED_OPTIONS
from geodbscan.options.declared import OPTIONS
from tests.app.client import words
from tests.builders import CASES, at, frame, layer, metres, run


def place(x, y):
    return ",".join(f"{degrees:.6f}" for degrees in at((x, y))[0])


def table(folder):
    return pd.read_csv(folder / "stations.csv")


def summary(folder):
    return json.loads((folder / "summary.json").read_text())


@pytest.mark.parametrize(
    ("values", "flags"),
    [
        ({}, []),
        ({"eps_m": "40", "min_samples": "12"}, ["--eps", 40, "--min-samples", 12]),
        ({"stations": "2,5", "walk_m": "0.2km"}, ["--stations", "2,5", "--walk", 200]),
        ({"cover": "60%", "hours": "7-19"}, ["--cover", "60%", "--hours", "7-19"]),
    ],
)
def test_a_scenario_is_the_commands_plan(client, trips, stands, tmp_path, values, flags):
    client.bring(trips, stands)
    if values:
        client.set(**values)
    shown, kept = client.view("plan"), client.keep("Kept")
    assert run("plan", trips, "--existing", stands, *flags, "--out", tmp_path / "o").exit_code == 0
    assert summary(kept) == summary(tmp_path / "o")
    pd.testing.assert_frame_equal(table(kept), table(tmp_path / "o"))
    assert f"{summary(kept)['served_share']:.1%} of these trips served" in shown.text


def test_changes_by_hand_are_those_of_the_command(client, trips, stands, tmp_path):
    client.bring(trips, stands)
    client.set(stations="4")
    first = client.keep("First")
    client.edit("MoveStation", station=2, place=place(700, 700))
    client.edit("RemoveStation", station=5)
    client.edit("AddStation", place=place(300, 1200))
    edits = ["--move", f"2={place(700, 700)}", "--drop", 5, "--add", place(300, 1200)]
    assert run("plan", "--base", first, *edits, "--out", tmp_path / "o").exit_code == 0
    kept = client.keep("Changed")
    pd.testing.assert_frame_equal(table(kept).drop(columns="fixed"), table(tmp_path / "o"))
    for figure in ("served", "access", "expected_share", "today", "closed", "lineage"):
        assert summary(kept)[figure] == summary(tmp_path / "o")[figure]


@pytest.mark.parametrize("weight", [None, "3"])
def test_a_first_answer_is_exact_for_its_stations_and_is_not_called_final(client, trips, weight):
    rows = pd.read_csv(trips).assign(count=int(weight or 1))
    rows.to_csv(trips, index=False)
    client.bring(trips)
    client.set(stations="3", weight=weight and "count")
    client.edit("AddStation", place=place(10, 10))
    view = client.view("plan")
    assert [one["isFirst"] for one in view.maps] == [True, False]
    assert view.stations(0) == view.stations(1)
    served = metres(rows, table(client.keep("a"))).min(axis=1) <= 300
    assert sum(trips for *_, trips in view.stations(0).values()) == rows["count"][served].sum()
    client.set(stations="6")
    states = [re.findall(r'data-state="(\w+)"', panel) for panel in client.view("plan").panels]
    assert [state for found in states for state in found][:2] == ["searching", "final"]


def test_the_hotspots_are_those_of_find_hotspots(client, trips):
    client.bring(trips)
    client.set(eps_m="30", min_samples="10", days="mon-fri")
    view = client.view("explore")
    found = geodbscan.find_hotspots(trips, eps_m=30, min_samples=10, days="mon-fri").hotspots
    for turn in (0, 1):
        circles = view.layer("Hotspots", turn)["features"]
        assert [one["properties"]["trips"] for one in circles] == found["trips"].tolist()
    chart = re.search(r'data-chart="days".*?</svg>', view.html, re.DOTALL)[0]
    by_day = (
        pd.read_csv(trips, parse_dates=["time"])["time"].dt.day_of_week.value_counts().sort_index()
    )
    assert list(map(int, re.findall(r"day: (\d+)", chart))) == by_day.tolist()
    chosen = re.findall(r'class="chosen".*?height="([\d.]+)"', chart)
    assert [float(height) > 0 for height in chosen] == [True] * 5 + [False] * 2


def test_pinned_stations_stay_and_the_rest_keep_out_of_a_drawn_area(client, trips):
    client.bring(trips)
    client.set(stations="5")
    before = client.view("plan").stations()
    client.edit("PinStation", station=1, is_pinned=True)
    client.edit("MoveStation", station=2, place=place(50, 1450))
    lat, lon, _ = before[3]
    corners = [
        (lat + north, lon + east) for north, east in [(-1e-3, -1e-3), (-1e-3, 1e-3), (2e-3, 0)]
    ]
    client.change("DrawArea", corners=corners)
    kept = table(client.keep("Clear")).set_index("station")
    assert (len(kept), kept.index[kept["fixed"]].tolist()) == (5, [1, 2])
    assert metres(kept.loc[[1, 2]], [before[1][:2], at((50, 1450))[0]]).diagonal().max() < 8
    assert not shapely.contains_xy(shapely.Polygon(corners), kept["lat"], kept["lon"]).any()

    layout = client.view("plan").maps[-1]["layout"]
    refusal = client.attempt("MoveStation", layout=layout, station=1, place=f"{lat},{lon}")
    assert "Areas to keep clear" in refusal
    client.set(stations="1")
    assert "at least the 2 that are pinned" in client.view("plan").problem


def test_with_nothing_pinned_the_rest_is_a_plan_from_scratch(client, trips, stands):
    client.bring(trips, stands)
    client.set(stations="4")
    client.edit("RemoveStation", station=1)
    client.change("SiteTheRest")
    expected = geodbscan.plan(trips, existing=stands, stations=3).stations
    assert table(client.keep("a"))["lat"].tolist() == pytest.approx(expected["lat"].tolist())
    # A stand that the user has removed must not come back.
    client.edit("RemoveStation", station=4)
    client.set(stations="2")
    assert table(client.keep("b"))["existing"].sum() == 1


def test_every_station_can_be_removed_and_one_added(client, trips):
    client.bring(trips)
    client.set(stations="1")
    client.edit("RemoveStation", station=1)
    assert client.view("plan").stations() == {}
    client.edit("AddStation", place=place(500, 500))
    assert list(client.view("plan").stations()) == [2]


def test_a_change_to_stations_that_another_tab_has_replaced_is_refused(client, trips):
    client.bring(trips)
    client.set(stations="4")
    layout = client.view("plan").maps[-1]["layout"]
    client.set(stations="5")
    assert "have changed since" in client.attempt("RemoveStation", layout=layout, station=1)
    assert "another window" in client.attempt("KeepScenario", name="Four", plan_id=layout)


def test_pins_outlive_a_change_of_the_stands_file(client, trips, stands):
    client.bring(trips, stands)
    client.set(stations="2")
    client.edit("AddStation", place=place(900, 20))
    client.change("RemoveFile", role="existing")
    assert list(client.view("plan").stations()).count(5) == 1
    # The new file has a stand where that station was proposed, so it has been built.
    frame([(900, 20), (20, 900)]).round(6).to_csv(stands)
    client.bring(stands)
    kept = client.keep("a")
    assert table(kept).query("existing")["station"].tolist() == [5, 6]
    assert (summary(kept)["today"]["stations"], summary(kept)["closed"]) == (2, None)


def test_undo_goes_back_a_gesture_at_a_time(client, trips):
    client.bring(trips)
    client.set(stations="2")
    for count in "345":
        client.change("SetOptions", values={"stations": count}, gesture="one drag")
    client.edit("RemoveStation", station=1)
    counts = []
    for step in ("Undo", "Undo", "Redo", "Redo", "Redo"):
        client.change(step)
        counts.append(len(client.view("plan").stations()))
    assert counts == [5, 2, 5, 4, 4]


def test_the_curve_ends_near_what_that_many_stations_serve(client, trips, stands):
    client.bring(trips, stands)
    label = re.search(r"from about ([\d.]+)% .* to ([\d.]+)% with (\d+)", client.view("plan").html)
    plan = geodbscan.plan(trips, existing=stands, stations=int(label[3])).summary
    assert float(label[1]) == pytest.approx(100 * plan["today"]["served_share"], abs=0.06)
    assert float(label[2]) == pytest.approx(100 * plan["served_share"], abs=1.5)


def test_trips_by_zone_get_a_number_of_stations(client, tmp_path):
    zones = layer([shapely.box(x, 0, x + 900, 900) for x in (0, 900, 1800)], zone=[11, 12, 13])
    zones.to_file(tmp_path / "city-zones.gpkg")
    rows = pd.DataFrame({"pickup_zone": np.repeat([11, 12, 13], [300, 100, 50])})
    rows.to_csv(tmp_path / "by-zone.csv", index=False)
    client.bring(tmp_path / "by-zone.csv")
    assert 'data-pick="zones"' in client.view("data").html.split("<h2>")[0]
    client.bring(tmp_path / "city-zones.gpkg")
    assert [client.view(step).problem for step in ("data", "explore")] == [None, None]
    assert "~" in client.view("plan").text


@pytest.mark.parametrize("name", ["no-hotspot.csv", "same-spot.csv", "antimeridian.csv"])
def test_every_step_shows_a_tiny_or_empty_result(client, name):
    client.bring(CASES / name)
    client.keep("a")
    for step in ("data", "explore", "plan", "compare", "send"):
        for still in (False, True):
            view = client.view(step, still=still)
            assert (view.problem, bool(view.maps)) == (None, True)


def test_the_command_and_the_python_repeat_a_scenario(client, trips, stands, monkeypatch):
    client.bring(trips, stands)
    client.set(stations="3", days="mon-fri", period="day=7-19; night=19-7")
    client.edit("AddStation", place=place(20, 900))
    client.change("DrawArea", corners=at([(1000, 0), (1400, 0), (1400, 500)]).tolist())
    kept = client.keep("Côte d'Or & more")
    blocks = re.findall(r"<pre>(.*?)</pre>", client.view("send").html, re.DOTALL)
    command, python = (html.unescape(re.sub("<[^>]+>", "", block)) for block in blocks)
    monkeypatch.chdir(client.workspace)
    assert run(*shlex.split(command)[1:]).exit_code == 0
    (client.workspace / "repeated-plan").rename("by-command")
    exec(python, {})
    for repeated in ("by-command", "repeated-plan"):
        pd.testing.assert_frame_equal(table(client.workspace / repeated), table(kept))


def test_every_offered_option_has_a_field_with_its_declared_label(client, trips, tmp_path):
    layer([shapely.LineString([(0, y), (1500, y)]) for y in range(0, 1501, 100)]).to_file(
        tmp_path / "streets.gpkg"
    )
    client.bring(trips, tmp_path / "streets.gpkg")
    pages = [client.view(step).html for step in ("data", "explore", "plan", "fleet")]
    for method in ("number", "share"):
        client.change("ChooseMethod", method=method, value="2" if method == "number" else "9%")
        pages.append(client.view("plan").html)
    text = words(" ".join(pages))
    fields = set(re.findall(r'id="(\w+)-field"', " ".join(pages)))
    assert {*TYPED_OPTIONS, *FILE_OPTIONS} - fields == {"area"}  # It is taken from the map's view.
    assert all(OPTIONS[name].label in text for name in fields - {"trips"})
    assert not re.search(r"--[a-z]", text)


@pytest.mark.parametrize(
    ("step", "values", "field"),
    [
        ("plan", {"walk_m": "far"}, "walk_m"),
        ("plan", {"stations": "9000"}, "stations"),
        ("plan", {"stations": "3", "close": "2"}, "close"),
        ("plan", {"dwell_s": "5min"}, "dwell_s"),
        ("explore", {"eps_m": "0.001"}, "eps_m"),
        ("explore", {"start": "2030-01-01"}, "start"),
        ("explore", {"end": "2020-01-01"}, "end"),
        ("plan", {"hours": "late"}, "hours"),
        ("data", {"lat": "nothing"}, "lat"),
    ],
)
def test_a_fault_is_a_sentence_at_its_field_with_no_flag(client, trips, step, values, field):
    client.bring(trips)
    client.set(**values)
    view = client.view(step)
    assert view.problem.endswith(".")
    assert not re.search("--|of its own", view.problem)
    assert re.search(rf'data-option="{field}"[^>]*aria-invalid', view.html)
    client.change("Undo")
    assert client.view(step).problem is None


def test_a_layer_of_a_gis_file_can_be_chosen(client, trips, tmp_path):
    for name, count in (("wards", 1), ("parishes", 2)):
        boxes = [shapely.box(x, 0, x + 700, 1500) for x in (0, 700)[:count]]
        layer(boxes, name=list("ab")[:count]).to_file(tmp_path / "areas.gpkg", layer=name)
    client.bring(trips)
    client.bring(tmp_path / "areas.gpkg", role="districts")
    assert "Use the layer parishes" in client.view("data").text
    client.change("ChooseLayer", file="inputs/areas.gpkg", layer="parishes")
    assert "2 districts" in client.view("data").text


def test_files_get_their_roles_from_their_names(client, trips, tmp_path):
    frame([(5, 5)], name=["Quay"]).to_csv(tmp_path / "Taxi ranks 2026.csv")
    layer([shapely.box(0, 0, 900, 900)], name=["Old town"]).to_file(tmp_path / "wards.shp")
    client.bring(trips, tmp_path / "Taxi ranks 2026.csv", *tmp_path.glob("wards.*"))
    text = client.view("data").text
    assert all(part in text for part in ("of 1,500 rows", "1 stand", "wards.shp, 1 district"))
