"""Today stays today, whatever a plan and its edits do to the stands."""

import numpy as np
import pandas as pd
import pytest

import geodbscan
from geodbscan.report.text import plan_text
from tests.builders import FIXED, at, blobs, frame, metres
from tests.report.test_decision import WALK, first_screen

TRIPS = frame(blobs((0, 0, 400), (1000, 0, 300), (2000, 0, 200), (3000, 0, 60), (4000, 0, 40)))
STANDS = frame([(0, 0), (3000, 0), (4000, 0), (4000, 0)], name=["Big", "Small", "Twin", "Twin"])
EAST = tuple(at((2000, 0))[0])


def number(plan, name):
    return int(plan.stations.set_index("name")["station"][[name]].iloc[0])


def assert_today(plan, closed, moved=(), trips=TRIPS):
    nearest_m = metres(trips, STANDS).min(axis=1)
    assert plan.summary["today"] == {
        "stations": 4,
        "served": (nearest_m <= 300).sum(),
        "served_share": pytest.approx((nearest_m <= 300).mean()),
        "access": pytest.approx(np.maximum(1 - nearest_m / 300, 0).mean(), abs=1e-5),
    }
    listed = plan.closed.groupby(plan.closed["moved_m"].notna())["name"].agg(sorted)
    assert (listed.get(False, []), listed.get(True, [])) == (sorted(closed), sorted(moved))


@pytest.fixture
def plan():
    return geodbscan.plan(TRIPS, existing=STANDS, stations=1, **FIXED)


def test_new_stations_are_numbered_before_the_stands(plan):
    assert plan.stations["existing"].tolist() == [False, True, True, True, True]
    assert plan.stations["trips_served"].tolist()[:3] == [300, 400, 60]
    assert (plan.closed, plan.summary["closed"], plan.summary["today"]["served"]) == (
        None,
        None,
        500,
    )
    assert geodbscan.plan(TRIPS, stations=1, **FIXED).summary["today"] is None


def test_a_dropped_and_a_moved_stand_are_listed_and_today_is_unchanged(plan, tmp_path):
    edited = plan.edit(drop=[number(plan, "Small")], move={number(plan, "Big"): EAST})
    assert_today(edited, ["Small"], ["Big"])
    assert edited.closed.set_index("name")["moved_m"]["Big"] == pytest.approx(2000)
    assert edited.summary["closed"]["trips_lost"] == 460
    text = first_screen(edited, tmp_path)
    assert f"Moving 2 stands raises {WALK} from 50% to 54%." in text
    assert "460 pickups lose the stand they have today, and no other is within a walk." in text
    assert "1 stand closes and 1 moves. 2 existing stands stay." in text
    assert pd.read_csv(tmp_path / "closed.csv")["name"].tolist() == ["Big", "Small"]
    assert "Big (moves 2 km)" in (tmp_path / "report.html").read_text()
    more = first_screen(edited.edit(add=at((9000, 0))), tmp_path)
    assert "Closing 1 stand, moving 1 and opening 2 raises" in more


def test_the_terminal_and_the_page_say_who_loses_what(plan, tmp_path):
    edited = plan.edit(drop=[number(plan, "Small")], move={number(plan, "Big"): at((50, 0))[0]})
    _, today = plan_text.in_brief(edited.summary)
    assert today == "Today's 4 stands serve 50%. 1 stand would close and 1 would move."
    lose = "460 pickups lose the stand they have today, and 60 of them have no other within a walk."
    assert lose in first_screen(edited, tmp_path)


def test_a_stand_that_is_moved_back_has_not_changed(plan):
    big = number(plan, "Big")
    assert plan.edit(move={big: EAST}).edit(move={big: at((0, 0))[0]}).closed is None
    assert_today(plan.edit(move={big: EAST}).edit(drop=[big]), ["Big"])


def test_every_way_to_change_a_plan_keeps_its_closures(tmp_path):
    first = geodbscan.plan(TRIPS, existing=STANDS, relocate=1, **FIXED)
    assert_today(first, ["Twin"])
    first.save(tmp_path / "a")
    small, a = number(first, "Small"), tmp_path / "a"
    study = geodbscan.Study(TRIPS, existing=STANDS)
    for edited in (
        first.edit(drop=[small]),
        geodbscan.open_plan(a).edit(drop=[small]),
        geodbscan.plan(base=a, drop=[small]),
        geodbscan.plan(base=a, drop=[small], existing=STANDS),
        geodbscan.plan(TRIPS, base=a / "stations.csv", drop=[small], **FIXED),
        geodbscan.plan(TRIPS, base=first.stations.query("name != 'Small'"), **FIXED),
        geodbscan.plan(base=first, drop=[small], stations=1),
        study.plan(base=first, drop=[small]),
    ):
        assert_today(edited, ["Small", "Twin"])
        edited.save(tmp_path / "b")
        assert_today(geodbscan.plan(config=tmp_path / "b"), ["Small", "Twin"])
    assert_today(first.score(TRIPS[::3]), ["Twin"], trips=TRIPS[::3])


def test_a_row_deleted_in_a_spreadsheet_is_a_closure(plan, tmp_path):
    plan.save(tmp_path)
    table = pd.read_csv(tmp_path / "stations.csv")
    table.query("name != 'Small'").to_csv(tmp_path / "stations.csv", index=False)
    assert_today(geodbscan.plan(base=tmp_path), ["Small"])


def test_a_plan_that_was_built_is_the_new_today(tmp_path):
    first = geodbscan.plan(TRIPS, existing=STANDS, relocate=1, **FIXED)
    first.save(tmp_path)
    marked = first.stations.assign(existing=True)
    built = geodbscan.plan(TRIPS, existing=tmp_path / "stations.csv", stations=0, **FIXED)
    assert (built.closed, built.summary["today"]["served"]) == (None, first.summary["served"])
    assert geodbscan.plan(TRIPS, base=marked).summary["today"]["stations"] == 5


def test_every_stand_can_be_dropped(tmp_path):
    none_left = geodbscan.plan(TRIPS, existing=STANDS, stations=0, **FIXED).edit(drop=[1, 2, 3, 4])
    assert_today(none_left, STANDS["name"])
    assert f"Closing 4 stands lowers {WALK} from 50% to 0%." in first_screen(none_left, tmp_path)
