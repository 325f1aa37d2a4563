"""diff.html in real Chromium."""

import pytest

import geodbscan
from geodbscan.report import style
from tests.browser.visit import MARKUP, Visit, faults_of_access, painted, rgb, switch
from tests.builders import FIXED, SAMPLE

BLUE, ORANGE = rgb(style.BLUE), rgb(style.ORANGE)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    districts = SAMPLE.with_name("synthetic-districts.geojson")
    first = geodbscan.plan(SAMPLE, stations=4, districts=districts, **FIXED)
    second = first.edit(drop=[3], move={2: (38.4935, -40.0)}, add=[(38.505, -39.99)])
    second.stations["name"] = " ".join(MARKUP[:2])
    folder = tmp_path_factory.mktemp("diff")
    geodbscan.diff(first, second).save(folder, tiles="none")
    return folder / "diff.html"


def test_the_map_shows_gains_losses_and_each_change(browser, path):
    visit = Visit(browser, path)
    page = visit.drawn()
    assert painted(page, BLUE)
    assert painted(page, ORANGE)
    for change, count in {"added": 1, "removed": 1, "moved": 1, "origin": 1, "kept": 2}.items():
        assert page.locator(f".folium-map [data-kind={change}]").count() == count
    switch(page, "Trips that lose")
    assert painted(page, BLUE)
    assert not painted(page, ORANGE)
    switch(page, "District")
    assert "Loses most" in page.inner_text(".map-key")
    assert page.locator(".plan-ground[fill-opacity='0.85']").count() > 0
    page.click("#changed td:text-is('moved')")
    popup = page.inner_text(".plan-details")
    assert "Station 2: moved" in popup
    assert all(text in popup for text in MARKUP[:2])
    assert not visit.errors
    page.wait_for_timeout(600)
    assert faults_of_access(page) == []
    assert page.evaluate("window.ran") is None


def test_a_phone_print_and_no_network(browser, path):
    page = Visit(browser, path, viewport={"width": 360, "height": 740}).drawn()
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert not page.is_visible(".still")
    page.emulate_media(media="print")
    assert page.is_visible(".still")
    offline = Visit(browser, path, fail=".")
    assert offline.page.is_visible(".still")
    assert not offline.errors
