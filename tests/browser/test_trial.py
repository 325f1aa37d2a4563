"""Changes that are tried in the page, against the program's own figures for them."""

import re
import shlex

import numpy as np
import pandas as pd
import pytest
import shapely

import geodbscan
from tests.browser.visit import Visit, faults_of_access, pixel
from tests.builders import FIXED, SAMPLE, at, blobs, frame, layer, run


def figures(page):
    return float(page.inner_text(".trial-share")[:-1]) / 100, float(
        page.inner_text(".trial-access")
    )


def saved_table(page, folder):
    with page.expect_download() as download:
        page.click("#trial-save")
    download.value.save_as(folder / "changed.csv")
    return folder / "changed.csv"


def choose(page, slot, action):
    page.click(f"tr[data-station='{slot}'] button")
    page.locator(".plan-popup").last.get_by_text(action, exact=True).click()


def centre(page, lat, lon):
    page.evaluate("p => void map_plan.setView(p, 16, { animate: false })", [lat, lon])
    page.locator(".folium-map").scroll_into_view_if_needed()
    return pixel(page, lat, lon)


def test_changes_by_mouse_agree_with_the_saved_table_and_the_command(
    browser, plan, report, tmp_path, monkeypatch
):
    visit = Visit(browser, report)
    page = visit.drawn()
    choose(page, 2, "Remove")
    x, y = centre(page, *plan.stations.loc[0, ["lat", "lon"]])
    page.mouse.move(x, y)
    page.mouse.down()
    page.mouse.move(x + 110, y + 40, steps=3)
    assert "Station 1 moved" in page.inner_text("#trial-result")  # Before it is let go.
    page.mouse.up()
    page.click("#trial-add")
    gap = plan.summary["unserved"][0]
    page.mouse.click(*centre(page, gap["lat"], gap["lon"]))

    from_table = geodbscan.plan(SAMPLE, base=saved_table(page, tmp_path), **FIXED)
    monkeypatch.chdir(report.parent)
    words = shlex.split(page.inner_text("#trial-result kbd"))
    run(*words[1:])
    for changed in (from_table, geodbscan.open_plan(words[-1])):
        truth = changed.summary["served_share"], changed.summary["access"]
        assert figures(page) == pytest.approx(truth, abs=0.003)
        assert abs(truth[0] - plan.summary["served_share"]) > 0.01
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
    assert page.locator(".plan-station").count() == len(plan.stations)
    assert not page.is_visible("#trial-result")


def test_a_finger_drags_only_the_station_that_it_chose(browser, plan, report):
    phone = {"viewport": {"width": 390, "height": 800}, "has_touch": True, "is_mobile": True}
    visit = Visit(browser, report, **phone)
    page, place = visit.drawn(), plan.stations.loc[0, ["lat", "lon"]]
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
    page.wait_for_selector(".plan-popup")
    page.wait_for_timeout(600)
    swipe(*pixel(page, *place))
    assert "Station 1 moved" in page.inner_text("#trial-result")


def test_the_saved_table_keeps_stands_as_they_are_and_text_as_text(browser, tmp_path):
    names = ['=1+1, "x"', "Côte"]
    stands = frame([(0, 0), (900, 0)], name=names, ref=["007", "-2"], fixed=["yes", ""])
    trips = frame(blobs((0, 0, 50), (900, 0, 40), (0, 900, 35)))
    plan = geodbscan.plan(trips, existing=stands, **FIXED)
    plan.save(tmp_path / "a", tiles="none")
    table = saved_table(Visit(browser, tmp_path / "a" / "report.html").drawn(), tmp_path)
    assert pd.read_csv(table)["name"][1] == "'" + names[0]
    again = geodbscan.plan(trips, base=table, **FIXED).stations
    for column in ("station", "name", "ref", "existing", "fixed"):
        assert again[column].tolist() == plan.stations[column].tolist()


def test_a_plan_by_street_gives_a_marked_estimate(browser, tmp_path):
    ticks = range(0, 1501, 100)
    grid = [shapely.LineString([(a, b) for b in ticks]) for a in ticks]
    grid += [shapely.LineString([(b, a) for b in ticks]) for a in ticks]
    xy = np.random.default_rng(0).uniform(0, 1500, (6000, 2))
    xy[:, 0] = xy[:, 0].round(-2)
    plan = geodbscan.plan(frame(xy), streets=layer(grid), stations=4, **FIXED)
    plan.save(tmp_path, tiles="none")
    page = Visit(browser, tmp_path / "report.html").drawn()
    page.click("#trial-add")
    place = at([(1400, 1400)])[0].tolist()
    page.mouse.click(*centre(page, *place))
    assert page.inner_text("#trial-status").startswith("Estimate")
    assert figures(page)[0] == pytest.approx(
        plan.edit(add=[place]).summary["served_share"], abs=0.01
    )


def test_a_plan_with_no_station_takes_one(browser, tmp_path):
    geodbscan.plan(frame(blobs((0, 0, 5))), **FIXED).save(tmp_path, tiles="none")
    visit = Visit(browser, tmp_path / "report.html")
    page = visit.drawn()
    page.click("#trial-add")
    page.keyboard.press("Enter")
    assert figures(page)[0] == 1
    assert pd.read_csv(saved_table(page, tmp_path))["station"].tolist() == [1]
    assert visit.errors == []
