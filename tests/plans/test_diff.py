"""Two plans compared, against every distance between trips and stations."""

import html
import json
import re
import shutil

import numpy as np
import pandas as pd
import pytest
import shapely

import geodbscan
from geodbscan import InputError
from tests.builders import (
    CASES,
    FIXED,
    at,
    blobs,
    contents,
    frame,
    layer,
    map_contents,
    metres,
    run,
    town,
)

XY = town(1)
TRIPS = frame(XY, riders=np.random.default_rng(0).integers(0, 6, len(XY)))
HALVES = layer(
    [shapely.box(-900, -900, 700, 2500), shapely.box(700, -900, 2500, 2500)], name=["West", "East"]
)


def plan_at(xy, trips=TRIPS, **options):
    """A plan of these stations, which it numbers itself."""
    return geodbscan.plan(trips, existing=frame(xy), stations=0, **FIXED, **options)


def plan_of(xy, numbers):
    return geodbscan.plan(TRIPS, base=frame(xy, station=numbers), **FIXED)


@pytest.fixture(scope="module")
def first():
    return geodbscan.plan(TRIPS, weight="riders", stations=5, districts=HALVES, **FIXED)


@pytest.fixture(scope="module")
def second(first):
    return first.edit(drop=[2], move={3: tuple(at((700, 700))[0])}, add=[tuple(at((90, 90))[0])])


def assert_as_oracle(diff, a, b, trips, weights, walk_m=300):
    served = []
    for plan, number, side in ((a, "station_before", "before"), (b, "station", "after")):
        walks = metres(trips, plan.stations)
        near = walks.min(axis=1) <= walk_m
        rows = diff.table.dropna(subset=f"lat_{side}").set_index(number)
        expected = np.bincount(walks.argmin(axis=1), weights * near, len(plan.stations))
        assert rows.loc[plan.stations["station"], f"trips_{side}"].tolist() == expected.tolist()
        access = np.average(np.maximum(1 - walks.min(axis=1) / walk_m, 0), weights=weights)
        assert diff.summary[side]["access"] == pytest.approx(access, abs=1e-6)
        served.append(near)
    gained, lost = weights * (served[1] & ~served[0]), weights * (served[0] & ~served[1])
    assert (diff.summary["trips_gained"], diff.summary["trips_lost"]) == (gained.sum(), lost.sum())
    return gained, lost


def test_an_edit_with_weights_and_districts(first, second):
    diff = geodbscan.diff(first, second)
    gained, lost = assert_as_oracle(diff, first, second, TRIPS, TRIPS["riders"].to_numpy())
    assert gained.any()
    assert lost.any()
    assert diff.stations["change"].tolist() == ["kept", "removed", "moved", "kept", "kept", "added"]
    moved_m = metres(first.stations[2:3], at((700, 700))).item()
    assert diff.table["moved_m"][2] == pytest.approx(moved_m, abs=0.06)
    assert (diff.summary["matched_by"], diff.summary["scored_again"]) == ("number", False)
    for side, plan in (("before", first), ("after", second)):
        assert diff.summary[side].items() <= plan.summary.items()
    west = diff.districts.set_index("district").loc["West"]
    inside = XY[:, 0] < 700
    assert (west["trips_gained"], west["trips_lost"]) == (gained[inside].sum(), lost[inside].sum())
    assert f"{lost.sum()} lose" in repr(diff)
    assert f"{lost.sum()} lose" in diff._repr_html_()


def test_the_command_gives_the_same_files_and_leaves_the_plans_alone(first, second, tmp_path):
    first.save(tmp_path / "a")
    second.save(tmp_path / "b")
    own = contents(tmp_path / "b")
    diff = geodbscan.diff(tmp_path / "a", geodbscan.open_plan(tmp_path / "b"))
    diff.save(tmp_path / "python")
    unsaved = geodbscan.diff(first, second)
    differing = {key for key, value in diff.summary.items() if unsaved.summary[key] != value}
    assert differing == {"names", "checksums"}
    pd.testing.assert_frame_equal(unsaved.table, diff.table)
    for _ in range(2):
        done = run("diff", tmp_path / "a", tmp_path / "b", "--out", tmp_path / "b", "--jobs", 1)
        assert done.exit_code == 0
        assert "1 moved, 1 added, 1 removed" in done.stdout
    assert contents(tmp_path / "b") == own | contents(tmp_path / "python")
    assert json.loads((tmp_path / "b" / "diff.json").read_text()) == diff.summary
    with pytest.raises(InputError, match="own trips"):
        diff.save(tmp_path / "b" / "trips.parquet")


def test_plans_are_called_by_their_folders_last_names(first, second, tmp_path, monkeypatch):
    for folder, plan in (("today", first), ("{{ 7*7 }} & co", second), ("other/today", second)):
        plan.save(tmp_path / folder)
    monkeypatch.chdir(tmp_path / "today")
    opened = geodbscan.open_plan(".")
    for a, b, before, after in (
        (".", "../{{ 7*7 }} & co/", 'plan "today"', 'Plan "{{ 7*7 }} & co"'),
        (opened, "../other/today", 'plan A ("today")', 'Plan B ("today")'),
        (opened, opened.edit(drop=[1]), 'plan A ("today")', "Plan B"),
    ):
        diff = geodbscan.diff(a, b)
        diff.save(tmp_path / "diff")
        page = (tmp_path / "diff" / "diff.html").read_text()
        for text in (repr(diff), html.unescape(diff._repr_html_()), html.unescape(page)):
            assert re.search(f"{re.escape(after)} serves .* than {re.escape(before)}:", text)
            assert tmp_path.name not in text + json.dumps(diff.summary)
        assert "}} & co" not in page + diff._repr_html_()
    done = run("diff", ".", "../other/today", "--out", tmp_path / "diff")
    assert done.stdout.startswith('Plan B ("today") serves')


def test_the_districts_that_gain_and_lose_most_are_by_net_trips():
    """South gains the most trips, and loses more. Those outside every district are no district."""
    places = {0: 50, 1000: 40, 2000: 7, 3000: 20, 4000: 30, 5000: 25, 6000: 9, 7000: 99}
    trips = frame([(x, 0) for x in places], riders=list(places.values()))
    edges = [-500, 1500, 2500, 3500, 4500, 5500, 6500]
    boxes = shapely.box(edges[:-1], -500, edges[1:], 500)
    districts = layer(boxes, name=["South", "Few", "Third", "<b>Best", "Second", "Quay"])
    options = {"weight": "riders", "districts": districts, "exact_positions": True}
    a = plan_at([(0, 0), (6000, 0)], trips, **options)
    b = plan_at([(x, 0) for x in (1000, 2000, 3000, 4000, 5000, 7000)], trips, **options)
    diff = geodbscan.diff(a, b)
    south = {"district": "South", "trips_gained": 40, "trips_lost": 50}
    assert diff.summary["districts_losing"][0] == south
    card = diff._repr_html_()
    assert (
        "gain most, in trips served, are &lt;b&gt;Best (+30), Second (+25) and Third (+20)." in card
    )
    assert "lose most, in trips served, are South (-10) and Quay (-9)." in card
    assert "district" not in geodbscan.diff(a, a)._repr_html_()
    assert geodbscan.diff(plan_at([(0, 0)]), plan_at([(9, 9)])).summary["districts_losing"] is None


def test_row_order_changes_nothing(first, second):
    options = {"weight": "riders", "stations": 5, "districts": HALVES, **FIXED}
    shuffled = geodbscan.plan(TRIPS.sample(frac=1, random_state=1), **options)
    one, other = geodbscan.diff(second, first), geodbscan.diff(second, shuffled)
    assert one.summary == other.summary
    pd.testing.assert_frame_equal(one.table, other.table)


def test_unrelated_plans_pair_off_the_nearest_first():
    a = plan_at([(0, 0), (200, 0), (1000, 1000), (0, 1400)])
    b = plan_at([(1000, 1000.5), (150, 0), (-290, 0), (310, 1400)])
    diff = geodbscan.diff(a, b)
    assert diff.summary["matched_by"] == "position"
    assert diff.summary["changes"] == {"kept": 1, "moved": 2, "added": 1, "removed": 1}
    assert sorted(diff.table["moved_m"].dropna()) == [0, 50, 290]
    assert_as_oracle(diff, a, b, TRIPS, np.ones(len(TRIPS)))


def test_a_users_numbers_hold_unless_positions_speak_against_them():
    places = [(0, 0), (700, 0), (0, 700)]
    a = plan_of(places, [7, 8, 9])
    edited = geodbscan.diff(a, plan_of([*places[:2], (900, 900)], [7, 8, 9]))
    assert edited.table["change"].tolist() == ["kept", "kept", "moved"]
    renumbered = geodbscan.diff(a, plan_of(places, [8, 7, 9]))
    assert renumbered.summary["matched_by"] == "position"
    assert renumbered.table["station_before"].tolist() == [8, 7, 9]


def test_other_trips_and_another_walk_are_bs(first, tmp_path):
    trips = frame(town(2))
    b = geodbscan.plan(trips, stations=3, walk_m=200, **FIXED)
    diff = geodbscan.diff(first, b)
    assert_as_oracle(diff, first, b, trips, np.ones(len(trips)), 200)
    assert diff.summary["before_as_planned"]["differs_in"] == ["trips", "walk"]
    assert diff.districts["trips"].sum() == len(trips)  # by A's districts
    diff.save(tmp_path)
    assert "both are scored here on the trips of plan B" in (tmp_path / "diff.html").read_text()


def test_streets_and_files_that_are_gone(tmp_path):
    banks = [shapely.LineString([(x, -1000), (x, 1000)]) for x in (-100, 100)]
    files = {name: tmp_path / f"{name}.geojson" for name in ("streets", "districts", "exclude")}
    layer([*banks, shapely.LineString([(-100, 1000), (100, 1000)])]).to_file(files["streets"])
    layer([shapely.box(3000, 0, 3100, 100)]).to_file(files["exclude"])
    HALVES.to_file(files["districts"])
    trips = frame(blobs((-100, 0, 60), (100, 0, 50), spread_m=4))
    a = plan_at([(-100, 0)], trips, **files)
    a.edit(move={1: tuple(at((100, 0))[0])}).save(tmp_path / "b")
    files["districts"].unlink()
    files["exclude"].unlink()
    diff = geodbscan.diff(a, tmp_path / "b")
    assert (diff.summary["trips_gained"], diff.summary["trips_lost"]) == (50, 60)
    assert not diff.summary["scored_again"]
    assert not diff.summary["warnings"]
    assert diff.districts["trips_lost"].tolist() == [60, 0]
    bridged = layer([*banks, shapely.LineString([(-100, 0), (100, 0)])])
    for other in ({}, {"streets": bridged}):
        summary = geodbscan.diff(plan_at([(-100, 0)], trips, **other), a).summary
        assert summary["before_as_planned"]["differs_in"] == ["streets"]
        assert summary["before"]["served"] == 60
    bridged.to_file(files["streets"])
    assert "streets have changed" in geodbscan.diff(a, tmp_path / "b").summary["warnings"][0]
    files["streets"].unlink()
    with pytest.raises(InputError, match=r"streets\.geojson.*is gone"):
        geodbscan.diff(a, tmp_path / "b")


def test_overlapping_districts_count_as_in_the_plan_or_say_that_they_do_not(tmp_path):
    shapes = [shapely.box(0, 0, 500, 500), shapely.box(-900, -900, 2500, 2500)]
    layer(shapes, name=["Centre", "City"]).to_file(path := tmp_path / "districts.geojson")
    plan = plan_at([(0, 0)], districts=path)
    plan.save(folder := tmp_path / "plan")
    counted = geodbscan.diff(folder, folder).districts
    assert counted["trips"].tolist() == plan.districts["trips"].tolist()
    path.unlink()
    assert "districts is gone" in geodbscan.diff(folder, folder).summary["warnings"][0]


def test_format_1(tmp_path):
    folder = shutil.copytree(CASES / "format-1", tmp_path / "old")
    old = geodbscan.open_plan(folder)
    diff = geodbscan.diff(folder, folder)
    assert diff.summary["changes"]["kept"] == len(old.stations)
    assert not diff.summary["scored_again"]
    assert diff.table["trips_after"].tolist() == old.stations["trips_served"].tolist()
    assert diff.summary["after"]["access"] == pytest.approx(old.summary["access"], abs=1e-6)
    diff.save(tmp_path / "diff")


def test_one_trip_no_change_and_no_station(tmp_path):
    trip = frame([(0, 0)])
    one, none = plan_at([(0, 10)], trip), geodbscan.plan(trip, **FIXED)
    for a, b, words in (
        (one, one, "the same stations, so no trip gains or loses"),
        (none, none, "Neither plan has a station"),
        (none, one, "1 more trip than plan A: 1 gains a station within a walk, and none loses"),
        (one, none, "plan B has no station: 1 removed"),
    ):
        geodbscan.diff(a, b).save(tmp_path)
        assert words in (tmp_path / "diff.html").read_text()


def test_clear_errors(first, tmp_path):
    with pytest.raises(InputError, match="different places"):
        geodbscan.diff(first, geodbscan.plan(frame(XY, (51.5, -0.1)), **FIXED))
    with pytest.raises(InputError, match="not a DataFrame"):
        geodbscan.diff(first, TRIPS)
    done = run("diff", tmp_path / "a", tmp_path / "b", "--out", tmp_path / "out")
    assert done.exit_code == 2
    assert "no folder" in done.stderr
    assert not (tmp_path / "out").exists()


def test_edited_labels_show_and_nothing_private_does(tmp_path):
    a = plan_at([(3, 3), (700, 700)], TRIPS.assign(driver="Secret"), keep="driver")
    b = a.edit(move={1: (40.7512345, -73.9876543)})
    b.stations["name"], b.stations["note"] = ["{{ 7*7 }}", "=<b>"], "Secret"
    geodbscan.diff(a, b).save(tmp_path)
    page = (tmp_path / "diff.html").read_text()
    assert "{{ 7*7 }}" in page
    assert "=&lt;b&gt;" in page
    assert "'=<b>" in (tmp_path / "diff.csv").read_text()
    shown = page + str(map_contents(page))
    assert "{{ 7*7 }}" in str(map_contents(page)["Stations"])
    assert not any(word in shown for word in ("Secret", "40.75123", tmp_path.name))
    b.stations.loc[0, "lat"] += 0.001
    with pytest.raises(InputError, match="has been changed"):
        geodbscan.diff(a, b)
