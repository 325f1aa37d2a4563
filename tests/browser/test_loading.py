"""The basemap under the plan, and what shows when something cannot be loaded."""

import io

import pytest
from PIL import Image

from tests.browser.openfreemap import LAKE, LAND, WATER
from tests.browser.visit import Visit, painted, pixel

NO_WEBGL = """const real = HTMLCanvasElement.prototype.getContext;
    HTMLCanvasElement.prototype.getContext = function (kind) {
        return kind === "2d" ? real.call(this, kind) : null; };"""


@pytest.fixture(scope="module")
def with_basemap(plan, tmp_path_factory):
    folder = tmp_path_factory.mktemp("basemap")
    plan.save(folder)
    return folder / "report.html"


def becomes(page, lat, lon, colour):
    """Whether the map shows this colour at a position, within some seconds."""
    for _ in range(60):
        x, y = pixel(page, lat, lon)
        shot = page.screenshot(clip={"x": x - 2, "y": y - 2, "width": 4, "height": 4})
        if colour in {rgb for _, rgb in Image.open(io.BytesIO(shot)).convert("RGB").getcolors()}:
            return True
        page.wait_for_timeout(250)
    return False


def test_vector_tiles_line_up_under_the_plan_with_their_credit(browser, with_basemap):
    visit = Visit(browser, with_basemap)
    page = visit.drawn()
    page.wait_for_selector(".leaflet-control-attribution:has-text('OpenMapTiles')")
    page.locator(".folium-map").scroll_into_view_if_needed()
    west, _, _, north = LAKE.bounds
    for zoom, step in ((13, 1e-3), (16.5, 1e-4)):  # Some eight pixels each side of the shore.
        page.evaluate(f"void map_plan.setView([{north}, {west}], {zoom}, {{ animate: false }})")
        assert becomes(page, north - step, west + step, WATER)
        assert becomes(page, north + step, west + step, LAND)
        assert becomes(page, north - step, west - step, LAND)
    assert "OpenStreetMap" in page.inner_text(".leaflet-control-attribution")
    assert painted(page) > 0
    assert visit.errors == []


def test_raster_tiles_show_with_their_hosts_credit(browser, plan, tmp_path):
    plan.save(tmp_path, tiles="https://tiles.example/{z}/{x}/{y}.png")
    page = Visit(browser, tmp_path / "report.html").drawn()
    page.wait_for_selector(".leaflet-control-attribution:has-text('tiles.example')")
    page.locator(".folium-map").scroll_into_view_if_needed()
    assert becomes(page, 38.505, -40.015, WATER)


@pytest.mark.parametrize(
    "trouble",
    [
        {"before": NO_WEBGL},
        {"fail": "maplibre-gl.js"},
        {"hang": "maplibre-gl.js"},
        {"fail": "styles/positron"},
        {"fail": r"\.pbf"},
        {"hang": r"\.pbf"},
    ],
    ids=lambda trouble: str(trouble)[:30],
)
def test_the_plan_works_without_its_basemap(browser, with_basemap, trouble):
    visit = Visit(browser, with_basemap, **trouble)
    page = visit.drawn()
    page.wait_for_timeout(1000)
    assert painted(page) > 1000
    page.click("tr[data-station='1'] button")
    assert "Station 1" in page.inner_text(".plan-details")
    assert visit.errors == []
    assert "before" not in trouble or not any("maplibre" in url for url in visit.requests)
    visit.context.close()


@pytest.mark.parametrize(
    "trouble",
    [
        {"fail": "."},
        {"fail": "leaflet.css"},
        {"hang": "leaflet.css"},
        {"hang": "leaflet.js"},
        {"java_script_enabled": False},
    ],
    ids=str,
)
def test_the_still_map_stands_in_for_leaflet(browser, report, trouble):
    visit = Visit(browser, report, **trouble)
    visit.page.wait_for_timeout(300)
    for part in (".still", "#stations", ".chart"):
        assert visit.page.locator(part).first.bounding_box()["height"] > 200
    assert not visit.page.is_visible(".folium-map")
    assert not visit.page.is_visible(".trial")
    assert visit.page.is_visible("input[type=search]") == ("java_script_enabled" not in trouble)
    assert visit.errors == []
    visit.context.close()
