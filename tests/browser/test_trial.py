"""Changes that are tried in the page, against the program's own figures for them."""

import re
import shlex

import numpy as np
import pandas as pd
import pytest
import shapely

import geodbscan
from tests.browser.visit import Visit, faults_of_access, key_counts, pixel
from tests.builders import FIXED, at, blobs, frame, layer, run


def figures(page):
    return float(page.inner_text(".trial-share")[:-1]) / 100, float(
        page.inner_text(".trial-access")
    )


def saved_table(page, folder):
    with page.expect_download() as download:
        page.click("#trial-save")
    download.value.save_as(folder / "changed.csv")
    return folder / "changed.csv"


def editing(visit):
    visit.drawn().click("#trial-edit")
    return visit.page


def drag(page, x, y):
    """Press the mouse at a pixel and move it, without letting go."""
    page.mouse.move(x, y)
    page.mouse.down()
    page.mouse.move(x + 110, y + 40, steps=3)


def choose(page, slot, action):
    page.click(f"tr[data-station='{slot}'] button")
    page.locator(".plan-details").get_by_text(action, exact=True).click()


def centre(page, lat, lon):
    page.evaluate("p => void map_plan.setView(p, 16, { animate: false })", [lat, lon])
    page.locator(".folium-map").scroll_into_view_if_needed()
    return pixel(page, lat, lon)


def test_changes_by_mouse_agree_with_the_saved_table_and_the_command(
    browser, plan, report, tmp_path, monkeypatch
):
    visit = Visit(browser, report)
    page = editing(visit)
    choose(page, 2, "Remove")
    drag(page, *centre(page, *plan.stations.loc[0, ["lat", "lon"]]))
    assert "Station 1 moved" in page.inner_text("#trial-result")  # Before it is let go.
    page.mouse.up()
    page.click("#trial-add")
    gap = plan.summary["unserved"][0]
    page.mouse.click(*centre(page, gap["lat"], gap["lon"]))

    from_table = geodbscan.plan(base=saved_table(page, tmp_path))
    monkeypatch.chdir(report.parent)
    words = shlex.split(page.inner_text("#trial-result kbd"))
    run(*words[1:])
    for changed in (from_table, geodbscan.open_plan(words[-1])):
        truth = changed.summary["served_share"], changed.summary["access"]
        assert figures(page) == pytest.approx(truth, abs=0.003)
        assert abs(truth[0] - plan.summary["served_share"]) > 0.01
        assert key_counts(page)["Served by this plan"] == pytest.approx(
            changed.summary["served"], abs=0.003 * plan.summary["trips"]
        )
        count = len(plan.stations)
        assert sorted(changed.stations["station"]) == [1, *range(3, count + 2)]
        trips = changed.stations.set_index("station")["trips_served"]
        shown = page.inner_text("tr[data-station='1'] .tried").strip(" →").replace(",", "")
        assert int(shown) == pytest.approx(trips[1], abs=0.003 * plan.summary["trips"])
        changes = geodbscan.diff(plan, changed).stations["change"].value_counts()
        assert changes["kept"] == count - 2
    assert faults_of_access(page) == []
    assert visit.errors == []


def test_changes_by_keyboard_are_undone_one_by_one(browser, plan, report):
    page = Visit(browser, report).drawn()
    page.press("#trial-edit", "Enter")
    before = page.inner_text("#trial-status")
    page.press("#trial-add", "Enter")
    page.keyboard.press("Escape")
    assert page.inner_text("#trial-status") == before
    page.press("#trial-add", "Enter")
    page.keyboard.press("Enter")
    added = page.inner_text("#trial-status")
    page.press("tr[data-station='1'] button", "Enter")
    for _ in range(8):
        page.keyboard.press("Tab")
        if page.evaluate("document.activeElement.textContent") == "Move":
            break
    page.keyboard.press("Enter")
    page.keyboard.press("ArrowLeft")
    page.wait_for_timeout(600)
    page.keyboard.press("Enter")
    assert re.findall(r"--add|--move", page.inner_text("#trial-result")) == ["--move", "--add"]
    for expected in (added, before):
        page.press("#trial-undo", "Enter")
        assert page.inner_text("#trial-status") == expected
    assert page.locator("[data-kind=new]").count() == len(plan.stations)
    assert not page.is_visible("#trial-result")


def test_outside_the_mode_a_drag_only_pans_and_a_move_that_is_given_up_ends(browser, plan, report):
    page, place = Visit(browser, report).drawn(), plan.stations.loc[0, ["lat", "lon"]]
    drag(page, *centre(page, *place))
    page.mouse.up()
    assert page.evaluate("map_plan.getCenter().lng") < place["lon"] - 1e-3
    page.click("tr[data-station='1'] button")
    assert page.locator(".plan-actions").count() == 0
    page.click("#trial-edit")
    for elsewhere in ("tr[data-station='2'] button", "h1", "#trial-cancel", "#trial-edit"):
        choose(page, 1, "Move")
        page.click(elsewhere)
        x, y = centre(page, *place)
        page.mouse.click(x + 150, y)
        assert not page.is_visible("#trial-result")


def test_changes_are_kept_through_a_reload_and_shared_by_tabs_of_that_plan(
    browser, plan, report, tmp_path
):
    visit = Visit(browser, report)
    page = editing(visit)
    choose(page, 2, "Remove")
    choose(page, 3, "Remove")
    before = page.inner_text("#trial-result")
    page.reload()
    assert visit.drawn().inner_text("#trial-result") == before
    plan.edit(drop=[4]).save(tmp_path, tiles="none")
    tabs = [visit.context.new_page() for _ in range(2)]
    for tab, path in zip(tabs, (report, tmp_path / "report.html"), strict=True):
        tab.goto(path.as_uri())
        tab.wait_for_selector(".plan-drawn")
    assert [tab.is_visible("#trial-result") for tab in tabs] == [True, False]
    page.click("#trial-edit")
    page.click("#trial-undo")
    tabs[0].wait_for_function(
        "!document.querySelector('#trial-result').innerText.includes('drop 3')"
    )
    commands = [re.search(r"--out \S+", text)[0] for text in (before, page.inner_text("kbd"))]
    assert commands[0] != commands[1]


def test_a_browser_that_keeps_nothing_asks_before_changes_are_lost(browser, report):
    no_storage = "Object.defineProperty(window, 'localStorage', { get() { throw new Error(); } })"
    page = editing(Visit(browser, report, before=no_storage))
    choose(page, 2, "Remove")
    with page.expect_event("dialog") as asked:
        page.close(run_before_unload=True)
    assert asked.value.type == "beforeunload"
    asked.value.accept()


def test_the_hour_follows_the_changes(browser, plan, report):
    page = editing(Visit(browser, report))
    page.get_by_text("Hour by hour").click()
    page.locator("input[type=range]").fill("8")
    needed = plan.stations.set_index("station")["trips_lost_if_closed"].nlargest(5).index.tolist()
    for station in needed:
        choose(page, station, "Remove")
    before, after = (
        one.trips[one.trips["rejected"].isna() & (one.trips["time"].dt.hour == 8)]["served"].mean()
        for one in (plan, plan.edit(drop=needed))
    )
    shown = int(re.search(r"about (\d+)%", page.inner_text(".plan-hour"))[1]) / 100
    assert shown == pytest.approx(after, abs=0.015)
    assert before - after > 0.03


def test_a_finger_drags_only_the_station_that_it_chose(browser, plan, report):
    phone = {"viewport": {"width": 390, "height": 800}, "has_touch": True, "is_mobile": True}
    visit = Visit(browser, report, **phone)
    page, place = editing(visit), plan.stations.loc[0, ["lat", "lon"]]
    session = visit.context.new_cdp_session(page)

    def swipe(x, y):
        for kind, step in [("touchStart", 0), *[("touchMove", n) for n in (20, 40, 60)]]:
            points = [{"x": x + step, "y": y}]
            session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
            page.wait_for_timeout(50)
        session.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})

    swipe(*centre(page, *place))
    assert not page.is_visible("#trial-result")
    page.wait_for_timeout(600)
    page.touchscreen.tap(*centre(page, *place))
    page.wait_for_selector(".is-chosen")
    page.wait_for_timeout(600)
    swipe(*pixel(page, *place))
    assert "Station 1 moved" in page.inner_text("#trial-result")


def test_on_a_phone_the_bar_is_in_sight_while_a_station_is_placed(browser, plan, report):
    phone = {"viewport": {"width": 390, "height": 700}, "has_touch": True, "is_mobile": True}
    page = editing(Visit(browser, report, **phone))
    page.touchscreen.tap(*centre(page, *plan.stations.loc[0, ["lat", "lon"]]))
    page.wait_for_timeout(600)
    page.get_by_role("button", name="Move", exact=True).tap()
    assert 0 <= page.locator("#trial-cancel").bounding_box()["y"] < 700


def test_the_saved_table_keeps_stands_as_they_are_and_text_as_text(browser, tmp_path):
    names = ['=1+1, "x"', "Côte"]
    stands = frame([(0, 0), (900, 0)], name=names, ref=["007", "-2"], fixed=["yes", ""])
    trips = frame(blobs((0, 0, 50), (900, 0, 40), (0, 900, 35)))
    plan = geodbscan.plan(trips, existing=stands, **FIXED)
    plan.save(tmp_path / "a", tiles="none")
    table = saved_table(editing(Visit(browser, tmp_path / "a" / "report.html")), tmp_path)
    assert pd.read_csv(table)["name"][1] == "'" + names[0]
    again = geodbscan.plan(trips, base=table, **FIXED).stations
    for column in ("station", "name", "ref", "existing", "fixed"):
        assert again[column].tolist() == plan.stations[column].tolist()


def test_by_street_a_change_has_a_range_and_a_sign_only_if_that_is_sure(browser, tmp_path):
    ticks = range(0, 1501, 100)
    grid = [shapely.LineString([(a, b) for b in ticks]) for a in ticks]
    grid += [shapely.LineString([(b, a) for b in ticks]) for a in ticks]
    xy = np.random.default_rng(0).uniform(0, 1500, (6000, 2))
    xy[:, 0] = xy[:, 0].round(-2)
    plan = geodbscan.plan(frame(xy), streets=layer(grid), stations=4, **FIXED)
    plan.save(tmp_path, tiles="none")
    page = editing(Visit(browser, tmp_path / "report.html"))
    page.click("#trial-add")
    place = at([(1400, 1400)])[0].tolist()
    page.mouse.click(*centre(page, *place))
    added = plan.edit(add=[place]).summary
    assert figures(page)[0] == pytest.approx(added["served_share"], abs=0.01)
    low, high = re.search(r"(\d+) to (\d+) more", page.inner_text(".trial-gain")).groups()
    assert int(low) <= added["served"] - plan.summary["served"] <= int(high)
    for metres_east in (25, -40):
        page.click("#trial-reset")
        choose(page, 1, "Move")
        lat, lon = plan.stations.loc[0, ["lat", "lon"]]
        page.mouse.click(*centre(page, lat, lon + metres_east / 84_000))
        assert page.inner_text("#trial-status").startswith("It is too close to tell")


def test_a_plan_with_no_station_takes_one(browser, tmp_path):
    geodbscan.plan(frame(blobs((0, 0, 5))), **FIXED).save(tmp_path, tiles="none")
    visit = Visit(browser, tmp_path / "report.html")
    page = editing(visit)
    page.click("#trial-add")
    page.keyboard.press("Enter")
    assert figures(page)[0] == 1
    assert pd.read_csv(saved_table(page, tmp_path))["station"].tolist() == [1]
    assert visit.errors == []
