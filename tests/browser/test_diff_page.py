"""diff.html in real Chromium."""

import pytest

import geodbscan
from tests.browser.test_report import MARKUP, browser, switch  # noqa: F401
from tests.browser.visit import Visit
from tests.builders import FIXED, SAMPLE

BLUE, VERMILION = [0, 114, 178], [213, 94, 0]
PAINTED = """colour => {
    const canvas = [...document.querySelectorAll(".plan-dots")].pop();
    const data = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data;
    return data.some((_, i) => i % 4 == 0 && data[i + 3]
        && colour.every((c, k) => Math.abs(c - data[i + k]) < 4));
}"""


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    districts = SAMPLE.with_name("synthetic-districts.geojson")
    first = geodbscan.plan(SAMPLE, stations=4, districts=districts, **FIXED)
    second = first.edit(drop=[3], move={2: (38.4935, -40.0)}, add=[(38.505, -39.99)])
    second.stations["name"] = " ".join(MARKUP[:2])
    folder = tmp_path_factory.mktemp("diff")
    geodbscan.diff(first, second).save(folder, tiles="none")
    return folder / "diff.html"


def test_the_map_shows_gains_losses_and_each_change(browser, path):  # noqa: F811
    visit = Visit(browser, path)
    page = visit.drawn()
    assert page.evaluate(PAINTED, BLUE)
    assert page.evaluate(PAINTED, VERMILION)
    for change, count in {"added": 1, "removed": 1, "moved": 1, "origin": 1, "kept": 2}.items():
        assert page.locator(f".diff-station .{change}").count() == count
    switch(page, "Trips that lose")
    assert page.evaluate(PAINTED, BLUE)
    assert not page.evaluate(PAINTED, VERMILION)
    switch(page, "Districts, by net gain or loss")
    page.click("#changed td:text-is('moved')")
    popup = page.inner_text(".plan-popup")
    assert "Station 2: moved" in popup
    assert all(text in popup for text in MARKUP[:2])
    assert not visit.errors
    assert page.evaluate("window.ran") is None


def test_a_phone_print_and_no_network(browser, path):  # noqa: F811
    page = Visit(browser, path, viewport={"width": 360, "height": 740}).drawn()
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert not page.is_visible(".map > img")
    page.emulate_media(media="print")
    assert page.is_visible(".map > img")
    offline = Visit(browser, path, network=False)
    assert offline.page.is_visible(".map > img")
    assert not offline.errors
