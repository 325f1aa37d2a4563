"""The report in real Chromium, opened from disk, with every request answered or blocked here."""

import re

import numpy as np
import pytest
import shapely
from pyproj import Geod

import geodbscan
from geodbscan.report import style
from tests.browser.visit import (
    MARKUP,
    Visit,
    faults_of_access,
    key_counts,
    painted,
    pixel,
    rgb,
    switch,
)
from tests.builders import CASES, FIXED, SAMPLE, at, blobs, frame, layer, metres

BLUE, ORANGE, GREY, PLUM, INK = map(
    rgb, (style.BLUE, style.ORANGE, style.GREY, style.PLUM, style.INK)
)
PHONE = {"viewport": {"width": 360, "height": 700}, "has_touch": True, "is_mobile": True}


@pytest.fixture(scope="module")
def crowded(tmp_path_factory):
    """A report with stations so near each other that their marks touch."""
    folder, stands = tmp_path_factory.mktemp("crowded"), SAMPLE.with_name("synthetic-stands.csv")
    geodbscan.plan(SAMPLE, existing=stands, stations=150, **FIXED).save(folder, tiles="none")
    return folder / "report.html"


def test_the_map_draws_from_leaflet_alone_and_its_key_counts(browser, plan, report):
    visit = Visit(browser, report)
    page = visit.drawn()
    assert all("/leaflet@1.9.4/" in url for url in visit.requests)
    assert page.locator(".folium-map [data-kind=new]").count() == len(plan.stations)
    assert page.locator(".leaflet-control-scale").is_visible()
    assert not page.locator(".still").is_visible()
    assert painted(page, BLUE) + painted(page, ORANGE) == painted(page)
    served = plan.trips["served"].sum()
    left_out = plan.trips["rejected"].isna().sum() - served
    assert key_counts(page) == {"Served by this plan": served, "Left out": left_out}
    assert visit.errors == []


@pytest.mark.parametrize("is_reopened", [False, True])
def test_the_colours_tell_today_from_what_the_plan_adds_and_takes(browser, tmp_path, is_reopened):
    xy = np.random.default_rng(0).uniform(0, 2000, (3000, 2))
    stands, new = [(400, 400), (1600, 400)], [(650, 400), (1000, 1500)]
    today = geodbscan.plan(frame(xy), existing=frame(stands), stations=0, **FIXED)
    closing = today.stations.set_index("station")["lon"].idxmax()
    today.edit(drop=[closing], add=at(new).tolist()).save(tmp_path / "a", tiles="none")
    if is_reopened:
        geodbscan.open_plan(tmp_path / "a").save(tmp_path / "b", tiles="none")
    page = Visit(browser, tmp_path / "ab"[is_reopened] / "report.html").drawn()
    before, after = (
        metres(at(xy), at(some)).min(axis=1) <= 300 for some in (stands, [stands[0], *new])
    )
    assert key_counts(page) == {
        "Served today": (before & after).sum(),
        "Added by this plan": (~before & after).sum(),
        "Still left out": (~before & ~after).sum(),
        "Lost by this plan": (before & ~after).sum(),
    }
    assert all(painted(page, colour) > 100 for colour in (GREY, BLUE, ORANGE, PLUM))
    page.click("#closed td button")
    assert "Stand that closes" in page.inner_text(".plan-details")


def test_the_boxes_take_trips_away_in_every_colouring(browser, plan, report):
    visit = Visit(browser, report)
    page = visit.drawn()
    assert painted(page, INK) == 0
    switch(page, "Outliers")
    assert painted(page, INK) > 1000
    assert key_counts(page)["Outliers"] == plan.summary["outliers"]
    switch(page, "Outliers")
    words = {"Station": "Served", "Hotspot": "In a hotspot", "Role in a hotspot": "Core trips"}
    for colouring, word in (words | {"Density": "many", "Who is served": "Left out"}).items():
        switch(page, colouring)
        assert word in page.inner_text(".map-key")
        assert painted(page) > 100
        for _ in range(2):
            switch(page, "Unserved trips")
            switch(page, "Served trips")
            assert (painted(page) > 0) == page.get_by_label("Served trips", exact=True).is_checked()
    switch(page, "Stations")
    assert page.locator(".map [data-kind=new]").count() == 0
    assert "New station" not in page.inner_text(".map-key")
    assert visit.errors == []


def test_each_hotspot_has_one_colour_and_not_its_neighbours(browser, tmp_path):
    places = [(150 * i, 0, 60) for i in range(4)]  # Two of them share a station.
    plan = geodbscan.plan(frame(blobs(*places, spread_m=5)), stations=1, eps_m=30, min_samples=5)
    plan.map(tiles="none", color_by="hotspot").save(tmp_path / "map.html")
    page = Visit(browser, tmp_path / "map.html").drawn()
    assert sum(painted(page, rgb(colour)) > 0 for colour in style.DISTINCT_COLOURS) == 4
    assert key_counts(page) == {"In a hotspot": 240}


def test_density_at_one_edge_does_not_show_at_the_other(browser, report):
    page = Visit(browser, report).drawn()
    switch(page, "Density")
    script = """() => {
        const { x } = map_plan.getSize(), canvas = document.querySelector(".plan-dots");
        map_plan.setZoom(11, { animate: false }).panBy([-x / 2, 0], { animate: false });
        const column = (at) => canvas.getContext("2d").getImageData(at, 0, 1, canvas.height).data;
        return [0, canvas.width - 1].map((at) => column(at).some(Boolean));
    }"""
    assert page.evaluate(script) == [False, True]


def test_districts_have_a_scale_and_their_rows_move_the_map(browser, plan, report):
    page = Visit(browser, report, **PHONE).drawn()
    district = plan.districts.dropna(subset="geometry").iloc[-1]
    page.locator("#districts").get_by_text(district["district"], exact=True).click()
    assert page.inner_text(".plan-details h3") == district["district"]
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    middle = shapely.centroid(district.geometry.envelope)
    assert page.evaluate("map_plan.getCenter().lat") == pytest.approx(middle.y, abs=5e-4)
    switch(page, "District")
    assert "80% to 100% served" in page.inner_text(".map-key")
    assert painted(page) == 0


def test_zones_and_districts_are_never_shaded_at_once(browser, tmp_path):
    zones = layer([shapely.box(x, 0, x + 1000, 1000) for x in (0, 1000, 2000)], id=[1, 2, 3])
    trips = frame([(0, 0)] * 300)[[]].assign(pickup_zone=[1, 1, 2, 3] * 75)
    districts = layer([shapely.box(0, 0, 3000, 1000)], name=["All"])
    plan = geodbscan.plan(trips, zones=zones, districts=districts, stations=2)
    plan.save(tmp_path, tiles="none")
    page = Visit(browser, tmp_path / "report.html").drawn()
    for colouring, shaded in (("Density", 3), ("District", 1), ("Who is served", 3)):
        switch(page, colouring)
        assert page.locator("path[fill-opacity='0.85']").count() == shaded
        assert painted(page) == 0
    assert "estimate" in page.inner_text(".map-side")


def test_the_largest_gaps_are_named_and_the_list_leads_to_each(browser, plan, report):
    page = Visit(browser, report).drawn()
    assert [text[0] for text in page.locator(".plan-callout").all_inner_texts()] == list("ABC")
    page.click("#unserved button:text-is('E')")
    fifth = plan.summary["unserved"][4]
    assert page.evaluate("map_plan.getCenter().lng") == pytest.approx(fifth["lon"], abs=2e-4)
    assert "Gap E" in page.inner_text(".plan-details")
    assert page.inner_text(".plan-mark.is-chosen") == "E"


def rings(page):
    script = (
        "() => { let n = 0; map_plan.eachLayer((l) => (n += l instanceof L.Circle)); return n; }"
    )
    return page.evaluate(script)


def test_only_the_chosen_station_has_a_ring_and_its_details_lie_beside_it(browser, plan, report):
    page = Visit(browser, report).drawn()
    assert rings(page) == 0
    page.click("tr[data-station='3'] button")
    station = plan.stations.iloc[2]
    assert page.evaluate("map_plan.getCenter().lng") == pytest.approx(station["lon"], abs=2e-4)
    page.get_by_text("More figures").click()
    details = page.inner_text(".plan-details")
    assert "Station 3" in details
    assert f"{station['lat']:.4f}, {station['lon']:.4f}" in details
    assert (rings(page), page.locator(".plan-hours i").count()) == (1, 24)
    box, map_box = (page.locator(part).bounding_box() for part in (".plan-details", ".folium-map"))
    assert box["x"] >= map_box["x"] + map_box["width"]
    assert box["y"] + box["height"] <= map_box["y"] + map_box["height"]
    page.press(".folium-map", "Escape")
    assert rings(page) == 0


def visible_marks(page):
    """The id, label and box of each station's mark that lies clear of the map's edges."""
    script = """marks => {
        const { left, top, right, bottom } = map_plan.getContainer().getBoundingClientRect();
        const isInside = ({ x, y }) => (
            x > left + 55 && x < right - 20 && y > top && y < bottom - 45
        );
        return marks.map((one) => [one.dataset.id, one.textContent, one.getBoundingClientRect()])
            .filter(([, , box]) => isInside(box))
            .map(([id, label, box]) => [id, label, [box.left, box.top, box.right, box.bottom]]);
    }"""
    return page.eval_on_selector_all("[data-id^=station]:not([hidden])", script)


@pytest.mark.parametrize("screen", [{}, PHONE], ids=["desktop", "phone"])
def test_a_click_on_a_mark_chooses_that_station(browser, crowded, screen):
    page = Visit(browser, crowded, **screen).drawn()
    page.add_style_tag(content=".plan-details { display: none; }")  # So that the page stays put.
    page.locator(".folium-map").scroll_into_view_if_needed()
    page.evaluate("void map_plan.doubleClickZoom.disable()")
    marks = visible_marks(page)[::2]
    assert len(marks) > 40
    for name, _, (left, top, right, bottom) in marks:
        click = page.touchscreen.tap if screen else page.mouse.click
        click((left + right) / 2, (top + bottom) / 2)
        page.wait_for_selector(".is-chosen", state="attached")
        assert page.get_attribute(".is-chosen", "data-id") == name
        page.evaluate("document.querySelector('.plan-close').click()")


def test_numbers_show_where_they_have_room(browser, crowded):
    page = Visit(browser, crowded).drawn()
    shares = []
    for _ in range(3):
        marks = visible_marks(page)
        boxes = [shapely.box(*box) for _, label, box in marks if label]
        assert shapely.union_all(boxes).area == pytest.approx(shapely.area(boxes).sum())
        shares.append(len(boxes) / len(marks))
        page.evaluate("void map_plan.zoomIn(1.5, { animate: false })")
    assert 0 < shares[0] < 0.5 < 0.8 < shares[-1]


def test_the_hour_control_shows_that_hours_demand(browser, plan, report):
    page = Visit(browser, report).drawn()
    marks = visible_marks(page)
    page.get_by_text("Hour by hour").evaluate("heading => heading.click()")
    kept, drawn = plan.trips[plan.trips["rejected"].isna()], {}
    # At 8, one station alone has too few trips to show. The total would give them away.
    for hour, withheld in ((3, 0), (8, 2), (23, 0)):
        page.locator("input[type=range]").evaluate(
            f"slider => {{ slider.value = {hour}; slider.oninput(); }}"
        )
        assert visible_marks(page) == marks
        served = kept.loc[kept["time"].dt.hour == hour, "served"]
        trips = len(served) - withheld
        share = (served.sum() - withheld) / trips
        assert f"{trips:,} trips, {share:.1%} served" in page.inner_text(".plan-hour")
    switch(page, "Density")
    for hour in (3, 8):
        page.locator("input[type=range]").fill(str(hour))
        drawn[hour] = painted(page, rgb("#fde9a9")) / painted(page)
    assert drawn[3] > drawn[8]  # More of a quiet hour is in the palest shade.
    page.get_by_text("Hour by hour").click()
    page.wait_for_selector(".plan-hour:text-is('All day')", state="attached")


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
    page.get_by_role("button", name="First view").click()
    assert page.evaluate("map_plan.getZoom()") == zoom


def test_on_a_phone_a_near_tap_will_do_and_the_details_come_under_the_map(browser, plan, report):
    page = Visit(browser, report, **PHONE).drawn()
    page.locator(".folium-map").evaluate("map => map.scrollIntoView({ block: 'end' })")
    assert "pan-y" in page.evaluate("getComputedStyle(map_plan.getContainer()).touchAction")
    place = plan.stations.loc[0, ["lat", "lon"]].tolist()
    page.evaluate("place => void map_plan.setView(place, 16, { animate: false })", place)
    x, y = pixel(page, *place)
    page.touchscreen.tap(x + 20, y)
    page.wait_for_selector(".plan-details h3:text-is('Station 1')")
    page.wait_for_function(
        "document.querySelector('.plan-details td').getBoundingClientRect().bottom < 700"
    )
    details, map_box = (page.locator(p).bounding_box() for p in (".plan-details", ".folium-map"))
    assert details["y"] >= map_box["y"] + map_box["height"] - 1
    assert pixel(page, *place)[1] > 0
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
    assert "Station 2" in page.inner_text(".plan-details")
    switch(page, "Outliers")
    page.get_by_text("Hour by hour").click()
    assert faults_of_access(page) == []


def test_the_first_view_is_of_the_busy_part_and_a_button_shows_the_far_stations(browser, tmp_path):
    near = [(700 * (i % 5), 700 * (i // 5), 60) for i in range(15)]
    trips = frame(blobs(*near, (20_000, 0, 30), (20_500, 0, 30), (0, -30_000, 30)))
    geodbscan.plan(trips, **FIXED).save(tmp_path, tiles="none")
    page = Visit(browser, tmp_path / "report.html").drawn()
    (left, _), (right, _) = (pixel(page, *place) for place in at([(0, 0), (2800, 0)]))
    assert right - left > 0.8 * page.locator(".folium-map").bounding_box()["width"]
    page.get_by_role("button", name="Show 3 stations out of view").click()
    assert page.evaluate("p => map_plan.getBounds().contains(p)", at([(20_500, 0)])[0].tolist())
    assert not page.get_by_text("out of view").is_visible()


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
        assert station.name in page.inner_text(".plan-details")
    page.click("#districts td button")
    assert MARKUP[1] in page.inner_text(".plan-details")
    assert all(text in page.inner_text("main") for text in [*MARKUP, source.name, "<i>{#"])
    assert (page.evaluate("window.ran"), visit.errors) == (None, [])
    assert "<img" not in plan._repr_html_()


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
    page.click("tr[data-station='1'] button")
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
    page.get_by_text("Open its site sheet").click()
    assert page.url.endswith("sites.html#station-1")
    assert page.is_visible("#station-1")
