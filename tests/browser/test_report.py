"""The report in real Chromium, opened from disk, with every request answered or blocked here."""

import re

import pandas as pd
import pytest
import shapely
from pyproj import Geod

import geodbscan
from geodbscan.report.style import DISTINCT_COLOURS
from tests.browser.visit import MARKUP, Visit, faults_of_access, painted, pixel, switch
from tests.builders import CASES, FIXED, at, blobs, frame, layer

GREY, INK = (154, 162, 171), (28, 37, 48)


def test_the_map_draws_from_leaflet_alone_and_its_legend_counts(browser, plan, report):
    visit = Visit(browser, report)
    page = visit.drawn()
    assert all("/leaflet@1.9.4/" in url for url in visit.requests)
    assert page.locator(".plan-station").count() == len(plan.stations)
    assert page.locator(".leaflet-control-scale").is_visible()
    assert not page.locator(".still").is_visible()
    assert all(painted(page, bytes.fromhex(colour[1:])) > 50 for colour in DISTINCT_COLOURS)
    counts = pd.crosstab(plan.trips["role"].dropna() == "outlier", ~plan.trips["served"])
    cells = page.locator(".plan-legend td").all_inner_texts()
    assert [c for c in cells if c[0].isdigit()] == [f"{n:,}" for n in counts.to_numpy().ravel()]
    assert visit.errors == []


def test_the_boxes_take_trips_away_in_every_view(browser, report):
    visit = Visit(browser, report)
    page = visit.drawn()
    everything, in_ink = painted(page), painted(page, INK)
    assert painted(page, GREY) > 1000
    switch(page, "Outliers")
    assert painted(page, GREY) == 0
    assert painted(page, INK) < 1.2 * in_ink + 10
    assert painted(page) < everything - 1000
    for view, word in (("Who is", "Served"), ("Core, border", "Core trips"), ("Density", "many")):
        page.get_by_label(view).click()
        assert word in page.inner_text(".plan-legend")
        assert painted(page) > 100
        for _ in range(2):
            switch(page, "Unserved trips")
            switch(page, "Served trips")
            assert (painted(page) > 0) == page.get_by_label("Served trips", exact=True).is_checked()
    switch(page, "Stations")
    assert page.locator(".plan-station").count() == 0
    assert visit.errors == []


def test_districts_have_a_scale_and_their_rows_move_the_map(browser, plan, report):
    page = Visit(browser, report).drawn()
    district = plan.districts.dropna(subset="geometry").iloc[-1]
    page.locator("#districts").get_by_text(district["district"], exact=True).click()
    assert district["district"] in page.inner_text(".leaflet-tooltip")
    middle = shapely.centroid(district.geometry.envelope)
    assert page.evaluate("map_plan.getCenter().lat") == pytest.approx(middle.y, abs=5e-4)
    assert all(text in page.inner_text(".plan-legend") for text in ("80% to 100%", "No trips"))


def test_the_unserved_list_leads_to_each_area(browser, plan, report):
    page = Visit(browser, report).drawn()
    page.click("#unserved button:text-is('B')")
    second = plan.summary["unserved"][1]
    assert page.evaluate("map_plan.getCenter().lng") == pytest.approx(second["lon"], abs=2e-4)
    assert "Unserved area B" in page.inner_text(".plan-popup")


def test_a_chosen_station_stands_out_with_its_position(browser, plan, report):
    page = Visit(browser, report).drawn()
    page.click("tr[data-station='3'] button")
    station = plan.stations.iloc[2]
    assert page.evaluate("map_plan.getCenter().lng") == pytest.approx(station["lon"], abs=2e-4)
    popup = page.inner_text(".plan-popup")
    assert "Station 3" in popup
    assert f"{station['lat']:.4f}, {station['lon']:.4f}" in popup
    assert page.locator(".plan-hours i").count() == 24
    assert sum(painted(page, bytes.fromhex(colour[1:])) > 0 for colour in DISTINCT_COLOURS) == 1
    page.keyboard.press("Escape")
    assert painted(page, GREY) > 0


def test_the_hour_control_shows_that_hours_demand(browser, plan, report):
    page = Visit(browser, report).drawn()
    switch(page, "Density")
    drawn = {}
    for hour in (3, 8, 23):
        page.locator("input[type=range]").fill(str(hour))
        sizes = page.eval_on_selector_all(
            ".plan-station span", "all => all.map(e => e.offsetWidth)"
        )
        trips = plan.station_hours.query(f"hour == {hour}").groupby("station")["trips"].sum()
        assert sizes[trips.idxmax() - 1] == max(sizes)
        shown = re.search(r"([\d,]+) trips", page.inner_text(".plan-hour"))[1]
        kept = plan.trips[plan.trips["rejected"].isna()]
        true = (kept["time"].dt.hour == hour).sum()
        assert int(shown.replace(",", "")) == true
        drawn[hour] = painted(page, bytes.fromhex("fde9a9")) / painted(page)
    assert drawn[3] > drawn[8]  # More of a quiet hour is in the palest shade.


def test_the_wheel_scrolls_the_page_unless_ctrl_is_held(browser, report):
    page = Visit(browser, report).drawn()
    page.locator(".folium-map").hover()
    zoom, top = page.evaluate("[map_plan.getZoom(), scrollY]")
    page.mouse.wheel(0, 100)
    page.wait_for_function(f"scrollY > {top}")
    assert page.evaluate("map_plan.getZoom()") == zoom
    page.keyboard.down("Control")
    page.mouse.wheel(0, -300)
    page.keyboard.up("Control")
    page.wait_for_function(f"map_plan.getZoom() > {zoom} && !map_plan._animatingZoom")
    page.get_by_role("button", name=re.compile("Whole plan|Main view")).click()
    assert page.evaluate("map_plan.getZoom()") == zoom


def test_a_phone_gets_a_large_marker_and_an_uncovered_popup(browser, plan, report):
    phone = {"viewport": {"width": 360, "height": 700}, "has_touch": True, "is_mobile": True}
    page = Visit(browser, report, **phone).drawn()
    page.locator(".folium-map").scroll_into_view_if_needed()
    assert page.locator(".plan-station").first.bounding_box()["width"] >= 24
    assert "pan-y" in page.evaluate("getComputedStyle(map_plan.getContainer()).touchAction")
    page.touchscreen.tap(*pixel(page, *plan.stations.loc[0, ["lat", "lon"]]))
    page.wait_for_selector(".plan-popup")
    page.wait_for_timeout(600)
    popup, frame_box, zoom = (
        page.locator(part).bounding_box()
        for part in (".leaflet-popup", ".folium-map", ".leaflet-control-zoom")
    )
    assert popup["x"] >= zoom["x"] + zoom["width"]
    assert popup["x"] + popup["width"] <= 360
    assert popup["y"] >= frame_box["y"]
    place = page.locator("#stations td.place").first.bounding_box()
    assert place["x"] + place["width"] <= 360


@pytest.mark.parametrize("width", [1280, 360])
def test_it_meets_wcag_and_the_first_table_is_a_few_tabs_away(browser, report, width):
    page = Visit(browser, report, viewport={"width": width, "height": 900}).drawn()
    for _ in range(30):
        page.keyboard.press("Tab")
        if page.evaluate("Boolean(document.activeElement.closest('#stations'))"):
            break
    page.keyboard.press("ArrowDown")
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    assert "Station 2" in page.inner_text(".plan-popup")
    page.wait_for_timeout(600)
    assert faults_of_access(page) == []


def test_far_stations_get_insets_and_every_new_one_a_number(browser, tmp_path):
    near = [(700 * (i % 5), 700 * (i // 5), 60) for i in range(15)]
    trips = frame(blobs(*near, (20_000, 0, 30), (20_500, 0, 30), (0, -30_000, 30)))
    geodbscan.plan(trips, **FIXED).save(tmp_path, tiles="none")
    page = Visit(browser, tmp_path / "report.html").drawn()
    numbers = page.locator(".scene .number").all_text_contents()
    assert sorted(map(int, numbers)) == list(range(1, 19))
    captions = page.locator(".insets figcaption").all_inner_texts()
    assert [caption.split(" km ")[1] for caption in captions] in (
        ["east", "south"], ["south", "east"],
    )  # fmt: skip
    page.locator(".insets figure", has_text="south").click()
    assert page.evaluate("map_plan.getCenter().lat") == pytest.approx(
        at([(0, -30_000)])[0, 0], abs=1e-3
    )
    page.get_by_role("button", name="All stations").click()
    assert page.evaluate("p => map_plan.getBounds().contains(p)", at([(20_500, 0)])[0].tolist())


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
        page.click(f"tr[data-station='{station.station}'] button")
        assert station.name in page.locator(".plan-popup").last.inner_text()
    page.click("#districts td button")
    assert MARKUP[1] in page.inner_text(".leaflet-tooltip")
    assert all(text in page.inner_text("main") for text in [*MARKUP, source.name, "<i>{#"])
    assert (page.evaluate("window.ran"), visit.errors) == (None, [])
    assert "<img" not in plan._repr_html_()
    plan.map(tiles="none").save(tmp_path / "map.html")
    offline = Visit(browser, tmp_path / "map.html", fail=".").page
    assert "{{ 7*7 }}" in offline.text_content(".stand-in")
    assert offline.evaluate("window.ran") is None


def test_it_fits_a_phone_and_prints_on_a4(browser, report):
    page = Visit(browser, report, viewport={"width": 360, "height": 700}).drawn()
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    page.set_viewport_size({"width": 688, "height": 1000})  # A4 less its margins
    page.emulate_media(media="print")
    assert page.evaluate("document.documentElement.scrollWidth") == 688
    assert page.locator(".still").is_visible()
    pdf = page.pdf(prefer_css_page_size=True)
    assert len(re.findall(rb"/Type /Page\b", pdf)) <= 8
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
