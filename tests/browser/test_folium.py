"""`plan.map()` as a folium map that an analyst changes, saves and shows in a notebook."""

import re

import branca
import folium
import pytest
import shapely

import geodbscan
from geodbscan.report import style
from tests.browser.visit import MARKUP, Visit, key_counts, painted, rgb
from tests.builders import FIXED, blobs, frame, layer

GREEN = 0, 128, 0


def visit_of(browser, page, tmp_path, **options):
    page.save(tmp_path / "map.html")
    return Visit(browser, tmp_path / "map.html", **options)


def test_it_takes_a_users_layers_control_and_view(browser, plan, tmp_path):
    live = plan.map(tiles="none")
    assert isinstance(live, folium.Map)
    (south, west), (north, east) = live.get_bounds()
    assert south < plan.stations["lat"].median() < north
    assert west < plan.stations["lon"].median() < east
    live._repr_html_()  # As in a notebook, it is shown before it is added to.
    folium.Marker([38.4, -40.1]).add_to(folium.FeatureGroup("Mine").add_to(live))
    folium.LayerControl().add_to(live)
    live.fit_bounds([[38.39, -40.11], [38.41, -40.09]])
    visit = visit_of(browser, live, tmp_path)
    page = visit.drawn()
    page.wait_for_function(f"Math.abs({live.get_name()}.getCenter().lat - 38.4) < 0.001")
    assert page.locator("img.leaflet-marker-icon").count() == 1
    for control in page.locator(".leaflet-control-layers").all_text_contents():
        assert all(name in control for name in ("Mine", "Stations", "Outliers"))
    assert not page.is_visible(".still")
    page.get_by_role("button", name="First view").click()
    assert painted(page) > 1000
    assert visit.errors == []


def test_its_layers_are_found_restyled_and_removed(browser, plan, tmp_path):
    live = plan.map(tiles="none")
    names = {"Stations", "Served trips", "Unserved trips", "Outliers", "Hotspots", "Districts"}
    assert names < set(live.layers)
    assert all(isinstance(layer, folium.map.Layer) for layer in live.layers.values())
    stations = live.layers["Stations"]
    assert isinstance(stations, folium.GeoJson)
    assert len(stations.data["features"]) == len(plan.stations)
    live._repr_html_()
    live.layers["Served trips"].color = "green"
    live.layers["Hotspots"].show, live.layers["Largest gaps"].show = True, False
    stations.style_function = lambda one: {
        "fillColor": "red" if one["properties"]["station"] == 2 else "black",
        "color": "white",
    }
    live.remove("Unserved trips")
    live.remove("Districts")
    visit = visit_of(browser, live, tmp_path)
    page = visit.drawn()
    assert painted(page, GREEN) == painted(page) > 1000
    assert key_counts(page) == {"Served trips": plan.summary["served"]}
    fills = page.eval_on_selector_all(
        "[data-kind=new]", "marks => marks.map((mark) => getComputedStyle(mark).backgroundColor)"
    )
    assert fills.count("rgb(255, 0, 0)") == 1
    assert page.locator("path.plan-over").count() == plan.summary["hotspots"]
    assert page.locator(".plan-ground, .plan-callout").count() == 0
    assert "Districts" not in page.text_content(".leaflet-control-layers")
    assert visit.errors == []


def test_a_layer_in_a_colour_of_its_own_leaves_the_colourings_key(browser, plan, tmp_path):
    live = plan.map(tiles="none", color_by="station")
    live.layers["Unserved trips"].color = "black"
    counts = key_counts(visit_of(browser, live, tmp_path).drawn())
    assert "Left out" not in counts
    assert counts["Unserved trips"] == plan.summary["trips"] - plan.summary["served"]
    with pytest.raises(geodbscan.InputError, match=r"no layer 'Gaps'.*Largest gaps"):
        live.remove("Gaps")


def test_its_layers_work_on_a_map_of_the_users_own(browser, plan, tmp_path):
    ours, theirs = plan.map(tiles="none"), folium.Map([38.5, -40.0], zoom_start=13, tiles=None)
    for part in (ours.canvas, ours.layers["Unserved trips"], ours.layers["Stations"]):
        part.add_to(theirs)
    visit = visit_of(browser, theirs, tmp_path)
    visit.page.wait_for_selector("[data-kind=new]")
    assert painted(visit.page, rgb(style.ORANGE)) == painted(visit.page) > 1000
    assert visit.errors == []


def test_several_maps_share_a_page_and_each_repeats(browser, plan, tmp_path):
    stands = frame([(0, 0)], name=MARKUP[:1])
    other = geodbscan.plan(frame(blobs((0, 0, 50), (900, 0, 40))), existing=stands, **FIXED)

    def maps():
        diff = geodbscan.diff(other, other.edit(drop=[1]))
        return [
            plan.map("none"),
            plan.map("none", color_by="role"),
            other.map("none"),
            diff.map("none"),
        ]

    pages = [[live.get_root().render() for live in maps()] for _ in range(2)]
    assert pages[0] == pages[1]
    assert all(
        re.search(r"@?\d+\.\d+\.\d+", url)
        for url in re.findall(r'="(https://[^"]+\.(?:js|css))"', pages[0][0])
    )
    assert pages[0][0].count('integrity="sha384-') == 2
    figure = branca.element.Figure()
    for place, live in enumerate(maps(), 1):
        figure.add_subplot(2, 2, place, margin=0).add_child(live)
    visit = visit_of(browser, figure, tmp_path, viewport={"width": 1600, "height": 900})
    page = visit.page
    page.wait_for_function("document.querySelectorAll('.plan-drawn').length === 4")
    assert len(set(page.locator(".map-key").all_inner_texts())) == 4
    page.locator(".folium-map").nth(2).locator("[data-kind=existing]").click()
    assert [MARKUP[0] in text for text in page.locator(".plan-details").all_inner_texts()] == [
        False,
        False,
        True,
        False,
    ]
    assert visit.errors == []


@pytest.mark.parametrize("width", [900, 500])
def test_in_a_notebooks_frame_nothing_covers_the_map_or_a_layers_box(
    browser, plan, tmp_path, width
):
    window = {"width": width, "height": round(0.6 * 900)}
    page = visit_of(browser, plan.map(tiles="none"), tmp_path, viewport=window).drawn()
    map_box = page.locator(".folium-map").bounding_box()
    assert map_box["width"] * map_box["height"] > 0.45 * width * window["height"]
    page.get_by_text("Colours and layers").click()
    boxes = page.locator(".leaflet-control-layers input").all()
    assert len(boxes) == 7
    for box in boxes:
        box.click(timeout=3000)  # Playwright refuses a click on what is covered.


def test_a_colouring_that_the_plan_lacks_is_refused_with_the_choices(plan):
    scored = plan.score(frame(blobs((0, 0, 20)), (38.5, -40.0)))
    with pytest.raises(geodbscan.InputError, match=r"'served', 'station', .*not 'hotspot'"):
        scored.map(color_by="hotspot")


@pytest.mark.parametrize("fail", [".", "leaflet.css"])
def test_a_map_that_cannot_load_shows_the_still_one(browser, tmp_path, fail):
    areas = layer([shapely.box(-200, -300, 1100, 300)], name=MARKUP[:1])
    plan = geodbscan.plan(frame(blobs((0, 0, 50), (900, 0, 40))), districts=areas, **FIXED)
    page = visit_of(browser, plan.map(), tmp_path, fail=fail).page
    page.wait_for_timeout(500)
    assert page.locator(".still svg").first.bounding_box()["height"] > 400
    assert page.evaluate("Boolean(document.elementFromPoint(600, 400).closest('.still'))")
    assert "{{ 7*7 }}" in page.text_content(".still")
