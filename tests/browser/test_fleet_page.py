"""fleet.html, and the app's step for the fleet, in real Chromium."""

import pytest

import geodbscan
from tests.browser.app_visit import AppVisit, RunningApp
from tests.browser.visit import MARKUP, Visit, faults_of_access, switch
from tests.builders import SAMPLE


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    plan = geodbscan.plan(SAMPLE, stations=6, holdout=False)
    plan.stations["name"] = " ".join(MARKUP[:2])
    folder = tmp_path_factory.mktemp("fleet")
    plan.fleet(cars=16).save(folder, tiles="none")
    return folder / "fleet.html"


def fills(page):
    squares = page.locator(".plan-under[fill-opacity='0.85']")
    return squares.evaluate_all("all => all.map((one) => one.getAttribute('fill'))")


def test_the_map_shows_waits_and_where_cars_pile_up(browser, path):
    visit = Visit(browser, path)
    page = visit.drawn()
    assert page.inner_text("h1").startswith("16 cars at 6 stations reach")
    waits = fills(page)
    assert len(set(waits)) > 2
    switch(page, "Cars pile up or run out")
    assert "More drop-offs than pickups" in page.inner_text(".map-key")
    assert fills(page) != waits
    page.click("#station-table tbody tr td")
    details = page.inner_text(".plan-details")
    assert all(text in details for text in (*MARKUP[:2], "Drop-offs", "Fares"))
    assert not visit.errors
    page.wait_for_timeout(600)
    assert faults_of_access(page) == []
    assert page.evaluate("window.ran") is None


def test_a_phone_print_and_no_network(browser, path):
    page = Visit(browser, path, viewport={"width": 360, "height": 740}).drawn()
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    page.emulate_media(media="print")
    assert page.is_visible(".still")
    offline = Visit(browser, path, fail=".")
    assert offline.page.is_visible(".still")
    assert not offline.errors


def test_the_app_sizes_a_fleet_and_gives_its_sheet(browser, tmp_path):
    with RunningApp(tmp_path / "workspace", SAMPLE) as app:
        visit = AppVisit(browser, app, viewport={"width": 360, "height": 740})
        page = visit.go("fleet")
        assert float(visit.figures()[1].rstrip("%")) >= 90
        visit.type("cars", "8")
        assert visit.figures()[0] == "8"
        assert float(visit.figures()[1].rstrip("%")) < 90
        with page.expect_download() as download:
            page.get_by_role("link", name="The dispatcher's sheet").click()
        assert download.value.suggested_filename == "cars.csv"
        assert page.evaluate("document.documentElement.scrollWidth") == 360
        assert faults_of_access(page) == []
        assert not visit.errors
