"""The report in real Chromium, opened from disk, with every request answered or blocked here."""

import io
import os
import re

import folium
import numpy as np
import pandas as pd
import pytest
import shapely
from PIL import Image
from pyproj import Geod

import geodbscan
from geodbscan.report.style import STATION_COLOURS
from tests.browser.visit import MODULES, WATER, Visit, chromium, chromium_path
from tests.builders import CASES, FIXED, SAMPLE, frame, layer

MARKUP = [
    "{{ 7*7 }} {% x {#",
    "</script><img src=x onerror=window.ran=1>",
    "`${window.ran=1}` Côte d'Or",
]
GREY = 154, 162, 171


@pytest.fixture(scope="module")
def browser():
    if not (chromium_path() and MODULES.is_dir()):
        give_up = pytest.fail if os.environ.get("GEODBSCAN_REQUIRE_BROWSER") else pytest.skip
        give_up("the browser tests need chromium and npm on the PATH")
    with chromium("--enable-unsafe-swiftshader") as started:
        yield started


@pytest.fixture(scope="module")
def plan():
    districts = SAMPLE.with_name("synthetic-districts.geojson")
    return geodbscan.plan(SAMPLE, eps_m=40, min_samples=120, districts=districts)


@pytest.fixture(scope="module")
def report(plan, tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    plan.save(folder, tiles="none")
    return folder / "report.html"


def painted(page, colour=None):
    """How many pixels of the trips' canvas are drawn, or drawn in about this colour."""
    script = """colour => {
        const canvas = document.querySelector(".plan-dots");
        const data = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data;
        let count = 0;
        for (let i = 0; i < data.length; i += 4)
            if (data[i + 3] && (colour ?? []).every((c, k) => Math.abs(c - data[i + k]) < 4))
                count++;
        return count;
    }"""
    return page.evaluate(script, colour and list(colour))


def switch(page, name):
    page.hover(".leaflet-control-layers")
    page.get_by_label(name, exact=True).click()


def water_share(page):
    pixels = np.array(
        Image.open(io.BytesIO(page.locator(".folium-map").screenshot())).convert("RGB")
    )
    return (pixels == WATER).all(axis=2).mean()


def test_the_map_draws_from_leaflet_alone_and_its_legend_counts(browser, plan, report):
    visit = Visit(browser, report)
    page = visit.drawn()
    assert all("/leaflet@1.9.4/" in url for url in visit.requests)
    assert page.locator(".plan-station").count() == len(plan.stations)
    assert page.locator(".leaflet-control-scale").is_visible()
    assert not page.locator(".map > img").is_visible()
    assert all(painted(page, bytes.fromhex(colour[1:])) > 50 for colour in STATION_COLOURS)
    counts = pd.crosstab(plan.trips["role"].dropna() == "outlier", ~plan.trips["served"])
    cells = page.locator(".plan-legend td").all_inner_texts()
    assert [c for c in cells if c[0].isdigit()] == [f"{n:,}" for n in counts.to_numpy().ravel()]
    assert visit.errors == []


def test_each_layer_switches(browser, report):
    visit = Visit(browser, report)
    page = visit.drawn()
    assert painted(page, GREY) > 1000
    switch(page, "Outliers")
    assert painted(page, GREY) == 0
    switch(page, "Unserved trips")
    assert painted(page) > 1000
    switch(page, "Served trips")
    assert painted(page) == 0
    for view, word in (("Core, border and outlier", "Core trips"), ("Density", "many")):
        switch(page, view)
        assert painted(page) > 100
        assert word in page.inner_text(".plan-legend")
    switch(page, "Districts, by share served")
    page.locator(".folium-map").hover(position={"x": 400, "y": 400})
    assert "served" in page.inner_text(".leaflet-tooltip")
    switch(page, "Stations")
    assert page.locator(".plan-station").count() == 0
    assert visit.errors == []


def test_the_table_sorts_and_moves_the_map(browser, plan, report):
    page = Visit(browser, report).drawn()
    for ascending in (False, True):
        page.click("#stations th:has-text('Trips served')")
        shown = page.locator("#stations td:nth-child(3)").all_inner_texts()
        assert shown == [
            f"{n:,}" for n in plan.stations["trips_served"].sort_values(ascending=ascending)
        ]
    page.click("tr[data-station='3']")
    centre = page.evaluate("map_plan.getCenter()")
    assert centre["lng"] == pytest.approx(plan.stations["lon"][2], abs=2e-4)
    assert "Station 3" in page.inner_text(".plan-popup")
    assert page.locator(".plan-hours i").count() == 24


def test_the_hour_control_moves_demand_between_stations(browser, plan, report):
    page = Visit(browser, report).drawn()
    for hour in (8, 23):
        page.locator("input[type=range]").fill(str(hour))
        sizes = page.eval_on_selector_all(
            ".plan-station span", "all => all.map(e => e.offsetWidth)"
        )
        trips = plan.station_hours.query(f"hour == {hour}").groupby("station")["trips"].sum()
        assert np.argmax(sizes) + 1 == trips.idxmax()


def test_users_text_stays_text(browser, tmp_path):
    source = tmp_path / "{{ 7*7 }}<b>.csv"
    source.write_text((CASES / "clean.csv").read_text().replace("pickup_datetime", "<i>{#"))
    stands = frame([(0, 0), (0, 1500), (1500, 0)], name=MARKUP)
    areas = layer([shapely.box(-9000, -9000, 9000, 9000)], name=[MARKUP[1]])
    plan = geodbscan.plan(source, time="<i>{#", existing=stands, districts=areas, **FIXED)
    plan.save(tmp_path / "out", tiles="https://tiles.example/{z}/{x}/{y}", attribution=MARKUP[1])
    visit = Visit(browser, tmp_path / "out" / "report.html")
    page = visit.drawn()
    for station in plan.stations.itertuples():
        page.click(f"tr[data-station='{station.station}']")
        assert station.name in page.locator(".plan-popup").last.inner_text()
    switch(page, "Districts, by share served")
    page.locator(".folium-map").hover(position={"x": 100, "y": 300})
    assert MARKUP[1] in page.inner_text(".leaflet-tooltip")
    assert all(text in page.inner_text("main") for text in [*MARKUP, source.name, "<i>{#"])
    assert (page.evaluate("window.ran"), visit.errors) == (None, [])
    assert "<img" not in plan._repr_html_()


@pytest.mark.parametrize(
    ("tiles", "credit"),
    [("openfreemap", "OpenStreetMap"), ("https://tiles.example/{z}/{x}/{y}.png", "tiles.example")],
)
def test_a_basemap_shows_with_its_credit(browser, plan, tmp_path, tiles, credit):
    plan.save(tmp_path, tiles=tiles)
    visit = Visit(browser, tmp_path / "report.html")
    page = visit.drawn()
    page.wait_for_selector(f".leaflet-control-attribution:has-text('{credit}')")
    assert any(water_share(page) > 0.5 or page.wait_for_timeout(250) for _ in range(40))
    assert painted(page) > 1000
    assert visit.errors == []


def test_the_map_still_draws_without_webgl_or_tiles(browser, plan, tmp_path):
    plan.save(tmp_path)
    no_webgl = """const real = HTMLCanvasElement.prototype.getContext;
        HTMLCanvasElement.prototype.getContext = function (kind) {
            return kind === "2d" ? real.call(this, kind) : null; };"""
    for options in ({"before": no_webgl}, {"tiles": False}):
        visit = Visit(browser, tmp_path / "report.html", **options)
        visit.drawn().wait_for_timeout(700)
        assert painted(visit.page) > 1000
        assert visit.errors == []
        assert "tiles" in options or not any("maplibre" in url for url in visit.requests)


@pytest.mark.parametrize("options", [{"network": False}, {"java_script_enabled": False}])
def test_a_picture_stands_in_with_no_network_or_no_scripts(browser, report, options):
    visit = Visit(browser, report, **options)
    for part in (".map > img", "#stations", ".gallery img"):
        assert visit.page.locator(part).first.bounding_box()["height"] > 200
    assert not visit.page.locator(".folium-map").is_visible()
    assert visit.errors == []


def test_it_fits_a_phone_and_prints_on_a4(browser, report):
    page = Visit(browser, report, viewport={"width": 360, "height": 700}).drawn()
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    page.set_viewport_size({"width": 688, "height": 1000})  # A4 less its margins
    page.emulate_media(media="print")
    assert page.evaluate("document.documentElement.scrollWidth") == 688
    assert page.locator(".map > img").is_visible()
    pdf = page.pdf(prefer_css_page_size=True)
    assert re.search(rb"MediaBox \[0 0 59[45]\.\d+ 84[12]", pdf)


def test_it_opens_on_the_busiest_city_even_across_longitude_180(browser, tmp_path):
    for name, lon in (("two-cities", -73.99), ("antimeridian", 180)):
        geodbscan.plan(CASES / f"{name}.csv", **FIXED).save(tmp_path / name, tiles="none")
        page = Visit(browser, tmp_path / name / "report.html").drawn()
        assert abs(page.evaluate("map_plan.getCenter().lng")) == pytest.approx(abs(lon), abs=0.01)
        assert page.evaluate("map_plan.getZoom()") > 14
        assert painted(page) > 20


def test_streets_in_reach_take_the_place_of_circles(browser, tmp_path):
    streets = layer(
        [
            shapely.LineString([(-1000, 0), (0, 0), (1000, 0)]),
            shapely.LineString([(0, 0), (0, 100)]),
        ]
    )
    geodbscan.plan(frame([(50, 0)] * 20), streets=streets, **FIXED).save(tmp_path, tiles="none")
    page = Visit(browser, tmp_path / "report.html").drawn()
    drawn = page.evaluate("""() => {
        const found = [];
        map_plan.eachLayer((layer) => {
            if (layer instanceof L.Circle) found.push("circle");
            else if (layer instanceof L.Polyline && !(layer instanceof L.Polygon))
                found.push(layer.toGeoJSON().geometry);
        });
        return found;
    }""")
    (lines,) = map(shapely.geometry.shape, drawn)
    length_m = Geod(ellps="sphere").geometry_length(shapely.union_all(lines))
    assert length_m == pytest.approx(300 + 300 + 100, abs=25)
    assert "By straight line" in page.inner_text(".context")


def test_plan_map_is_a_folium_map_that_takes_more_layers(browser, plan, tmp_path):
    live = plan.map(tiles="none")
    assert isinstance(live, folium.Map)
    folium.Marker(live.location).add_to(live)
    live.save(tmp_path / "map.html")
    page = Visit(browser, tmp_path / "map.html").drawn()
    assert painted(page) > 1000
    assert page.locator("img.leaflet-marker-icon").count() == 1
