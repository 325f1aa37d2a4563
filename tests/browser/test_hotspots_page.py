"""hotspots.html in real Chromium."""

import io
import re

import pytest
import shapely
from pypdf import PdfReader

import geodbscan
from tests.browser.visit import MARKUP, Visit, faults_of_access, painted, pixel, switch
from tests.builders import at, layer
from tests.hotspots.test_time import HOMES, row_at, trips  # noqa: F401


@pytest.fixture(scope="module")
def found(trips):  # noqa: F811
    districts = layer([shapely.box(-900, -900, 5000, 5000)], name=[" ".join(MARKUP[:2])])
    return geodbscan.find_hotspots(trips, eps_m=30, min_samples=250, districts=districts)


@pytest.fixture(scope="module")
def path(found, tmp_path_factory):
    folder = tmp_path_factory.mktemp("hotspots")
    found.save(folder, tiles="none")
    return folder / "hotspots.html"


def test_circles_are_coloured_by_trend_and_open_their_details(browser, found, path):
    visit = Visit(browser, path)
    page = visit.drawn()
    switch(page, "Trend")
    fills = page.eval_on_selector_all(
        ".plan-circle", "all => all.map((one) => one.getAttribute('fill'))"
    )
    assert (len(fills), len(set(fills))) == (8, 5)
    assert "Steady (4)" in page.inner_text(".map-key")
    everything = painted(page)
    switch(page, "Outliers")
    assert 0 < painted(page) < everything / 4
    falling = row_at(found.hotspots, (1000, 0))
    page.click(f"#changed tr[data-hotspot='{falling['hotspot']}'] button")
    assert f"{falling['change']:.0%}" in page.inner_text(".plan-details")
    assert "{{ 7*7 }}" in page.inner_text(".plan-details")
    page.get_by_role("button", name="First view").click()
    x, y = pixel(page, *at((0, 1000))[0])
    page.mouse.click(x + 8, y)
    assert (
        page.inner_text(".plan-details h3")
        == f"Hotspot {row_at(found.hotspots, (0, 1000))['hotspot']}"
    )
    page.click("#events td button")
    assert "Sat 7 May 2016, 18:00" in page.inner_text(".plan-details")
    assert faults_of_access(page) == []
    assert (page.evaluate("window.ran"), visit.errors) == (None, [])


def test_the_week_plays_and_a_morning_hotspot_comes_and_goes(browser, trips, path):  # noqa: F811
    page = Visit(browser, path).drawn()
    radius = """place => { let found = 0; map_plan.eachLayer((one) => {
        if (one.getRadius && one.getLatLng().distanceTo(place) < 30) found = one.getRadius(); });
        return found; }"""
    home, slider = at(HOMES)[0].tolist(), page.locator(".plan-player input")
    steps_a_day = (int(slider.get_attribute("max")) + 1) // 7
    slider.fill(str(steps_a_day * 7 // 24))
    text = page.inner_text(".plan-hour")
    start, end, rate = map(
        int, re.match(r"Monday, (\d+):00 to (\d+):00: about (\d+)", text).groups()
    )
    time = trips["time"].dt
    in_step = (time.day_of_week == 0) & time.hour.between(start, end - 1)
    assert rate == pytest.approx(in_step.sum() / 9 / (end - start), abs=1)
    assert page.evaluate(radius, home) > 3
    slider.fill(str(6 * steps_a_day))
    assert page.evaluate(radius, home) == 0
    page.get_by_role("button", name="Play").click()
    page.wait_for_selector(".plan-hour:has-text('Monday')")
    page.get_by_role("button", name="All hours", exact=True).click()
    page.wait_for_timeout(1000)
    assert page.inner_text(".plan-hour") == "All hours"


def test_a_users_fill_wins_and_hotspots_out_of_view_are_counted(browser, found, tmp_path):
    live = found.map(tiles="none", color_by="trend")
    live.layers["Hotspots"].style_function = lambda _: {"fillColor": "red"}
    live.save(tmp_path / "map.html")
    page = Visit(browser, tmp_path / "map.html").drawn()
    looks = page.eval_on_selector_all(
        ".plan-circle",
        "all => all.map((one) => one.getAttribute('fill') + one.getAttribute('stroke'))",
    )
    assert looks == ["red#fff"] * 8
    page.evaluate(
        f"void {live.get_name()}.setView({at((0, 0))[0].tolist()}, 17, {{animate: false}})"
    )
    page.get_by_role("button", name="Show 7 hotspots out of view").click()
    page.wait_for_selector("text=out of view", state="hidden")


def test_it_fits_a_phone_and_prints(browser, path):
    page = Visit(browser, path, viewport={"width": 360, "height": 700}).drawn()
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert faults_of_access(page) == []
    pages = PdfReader(io.BytesIO(page.pdf(prefer_css_page_size=True))).pages
    text = " ".join(" ".join(one.extract_text().split()) for one in pages)
    assert len(pages) <= 5
    assert all(words in text for words in ("The hotspots", "Its week", "Venues", "E1"))
    assert "Play" not in text
