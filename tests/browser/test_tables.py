"""Sorting, searching and copying in the report's tables."""

import pytest

import geodbscan
from tests.browser.visit import Visit, faults_of_access
from tests.builders import FIXED, blobs, frame

#: Where latitudes run from south of the equator to north of it.
EQUATOR = -0.02, -78.5


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    trips = frame(blobs(*[(0, 400 * i, 20 + 7 * (i * 5 % 18)) for i in range(18)]), EQUATOR)
    stands = frame([(0, 0), (0, 400)], EQUATOR, name=["Estación Sur", "Mercado"])
    plan, folder = geodbscan.plan(trips, existing=stands, **FIXED), tmp_path_factory.mktemp("t")
    plan.save(folder, tiles="none")
    return plan.stations, folder / "report.html"


def test_numbers_and_positions_sort_by_value(browser, saved):
    stations, path = saved
    page = Visit(browser, path).drawn()
    for heading, column in (("Trips served", "trips_served"), ("Position", "lat")):
        for ascending in (False, True):
            page.click(f"#stations th button:text-is('{heading}')")
            shown = page.locator("#stations td:first-child").all_inner_texts()
            expected = stations.sort_values(column, ascending=ascending)["station"]
            assert list(map(int, shown)) == expected.tolist()


def test_a_table_is_searched_and_cut_to_the_new_stations(browser, saved):
    page = Visit(browser, saved[1]).drawn()
    rows = page.locator("#stations tbody tr:visible")
    page.get_by_label("Search stations").fill("estacion")
    assert ["Estación Sur" in text for text in rows.all_inner_texts()] == [True]
    page.get_by_label("Search stations").fill("")
    page.get_by_label("New stations only").check()
    assert rows.count() == 16
    assert not page.is_visible("#stations th:has-text('Lost if closed')")
    page.get_by_label("All columns").check()
    assert page.is_visible("#stations th:has-text('Lost if closed')")


@pytest.fixture(scope="module")
def numbered(tmp_path_factory):
    """Twenty stations, of which the first three are named after 12th Street. One stand closes."""
    names = ["W 12th St", "E 12th St", "12th St Station", *["Elsewhere"] * 18]
    stations = frame([(0, 400 * i) for i in range(21)], station=range(1, 22), name=names)
    trips = frame(blobs(*[(0, 400 * i, 60 - i) for i in range(21)]))
    plan = geodbscan.plan(trips, base=stations.assign(existing=stations["station"] > 19), **FIXED)
    folder = tmp_path_factory.mktemp("n")
    plan.edit(drop=[21]).save(folder, tiles="none")
    return folder / "report.html"


def test_a_station_is_found_by_its_number(browser, numbered):
    page = Visit(browser, numbered).drawn()

    def found(text):
        page.get_by_label("Search stations").fill(text)
        return list(map(int, page.locator("#stations td:first-child:visible").all_inner_texts()))

    for text in ("station 12", " Station #12 ", "station12"):
        assert found(text) == [12]
    assert (found("station 2"), found("station 99"), found("station")) == ([2], [], [3])
    assert found("12") == [12, 1, 2, 3]
    assert found("") == list(range(1, 21))
    found("12")
    page.click("#stations th button:text-is('Station')")
    assert found("") == list(range(20, 0, -1))


def test_every_table_offers_the_columns_that_a_phone_hides(browser, numbered):
    page = Visit(browser, numbered).drawn()
    assert page.get_by_label("All columns").count() == 1
    page.set_viewport_size({"width": 360, "height": 740})
    page.wait_for_function("document.querySelectorAll('.table-tools [type=checkbox]').length > 2")
    for table in ("stations", "busiest", "closed"):
        assert page.locator(f"#{table} th:not(:visible)").count() > 0
    for box in page.get_by_label("All columns").all():
        box.check()
    assert page.locator(".scroll th:not(:visible)").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert faults_of_access(page) == []


def test_a_position_is_copied_and_does_not_move_the_map(browser, saved):
    page = Visit(browser, saved[1], permissions=["clipboard-read", "clipboard-write"]).drawn()
    cell = page.locator("#stations td.place").first
    cell.locator("span").click()
    cell.get_by_text("Copy").click()
    position = cell.locator("span").inner_text()
    assert page.evaluate("navigator.clipboard.readText()") == position
    assert "mlat={}&mlon={}".format(*position.split(", ")) in cell.locator("a").get_attribute(
        "href"
    )
    assert page.locator(".plan-popup").count() == 0
