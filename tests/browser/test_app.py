"""The app in a browser, from a dropped file to a report."""

import base64
import shutil

import pandas as pd
import pytest

import geodbscan
from tests.app.client import Client
from tests.browser.app_visit import AppVisit, RunningApp
from tests.browser.visit import MARKUP, faults_of_access, key_counts, painted
from tests.builders import CASES, SAMPLE, frame, town

STEPS = ("data", "explore", "plan", "compare", "send")


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    with RunningApp(tmp_path_factory.mktemp("workspace")) as running:
        yield running


@pytest.fixture
def open_app(app, browser, tmp_path):
    """Opens the page with no scenario, and with a small town's trips and these options if any."""
    visits, client = [], Client.of(app)
    for record in app.workspace.glob("*/summary.json"):
        shutil.rmtree(record.parent)
    client.change("TrySample")
    client.change("RemoveFile", role="trips", file=f"inputs/{SAMPLE.name}")

    def opened(options=None, **context):
        if options:
            frame(town(1, 1500)).to_csv(tmp_path / "town.csv", index=False)
            client.bring(tmp_path / "town.csv")
            client.set(**options)
        visits.append(AppVisit(browser, app, **context))
        return visits[-1]

    yield opened
    for visit in visits:
        visit.context.close()
        assert visit.errors == []


def drop(visit, selector, path, name=None):
    script = """(target, [name, data]) => {
        const bytes = Uint8Array.from(atob(data), (letter) => letter.charCodeAt(0));
        const dataTransfer = new DataTransfer();
        dataTransfer.items.add(new File([bytes], name));
        target.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
    }"""
    data = base64.b64encode(path.read_bytes()).decode()
    visit.page.locator(selector).evaluate(script, [name or path.name, data])
    return visit.settled()


def test_from_the_sample_to_a_report_with_no_fault_of_access(open_app, app):
    visit = open_app()
    page = visit.page
    assert ("token" in page.url, faults_of_access(page)) == (False, [])
    visit.press("Try the sample city")
    assert (visit.figures(), painted(page) > 10_000) == (["43,619", "420"], True)
    visit.go("plan")
    visit.type("stations", "6")
    visit.keep("Six")
    visit.drag(visit.mark(2), -40, -30)
    assert page.locator(".plan-details").get_by_role("button", name="Unpin").is_visible()
    counts, figures = key_counts(page), visit.figures()
    visit.keep("Moved")
    summary = geodbscan.open_plan(app.workspace / "Moved").summary
    assert figures == ["6", f"{summary['served_share']:.1%}", f"{summary['access']:.3f}"]
    assert counts["Served today"] + counts["Added by this plan"] == summary["served"]
    for step in STEPS:
        visit.go(step).evaluate(
            "document.querySelectorAll('details').forEach((d) => d.open = true)"
        )
        assert faults_of_access(page) == [], step
    with page.expect_download() as download:
        page.get_by_role("link", name="Download the site sheets").click()
    assert download.value.path().read_bytes() == (app.workspace / "Moved/sites.html").read_bytes()
    visit.go("compare")
    found = geodbscan.diff(app.workspace / "Six", app.workspace / "Moved").summary
    assert key_counts(page)["Lose a station"] == found["trips_lost"]
    assert all("cdn.jsdelivr.net/npm/leaflet" in url for url in visit.requests)


def test_a_question_is_answered_by_choosing_from_the_rows(open_app):
    visit = open_app()
    page = drop(visit, "#stage", CASES / "no-header.csv")
    assert "40.749972" in page.inner_text("#rows")
    assert faults_of_access(page) == []
    for label, column in (
        ("Latitude column", "6: 40.749972"),
        ("Longitude column", "5: -73.989967"),
    ):
        page.locator("#problem-card").get_by_label(label).select_option(label=f"column {column}")
        visit.settled()
    assert (visit.figures(), page.locator("#rows").count()) == (["130", "0"], 0)
    drop(visit, "#stage", CASES / "ambiguous-dates.csv")
    visit.press("Pickups for a new plan")
    page.locator(".warning, .problem").get_by_label("Order of dates").select_option("day-first")
    assert "Based on 130 pickups" in visit.settled().inner_text("#read")
    assert "2016" in page.inner_text("#read")


def test_sliders_and_charts_move_the_hotspots(open_app):
    visit = open_app()
    visit.press("Try the sample city")
    page = visit.go("explore")
    for _ in range(8):
        page.press("#eps_m-slider input", "ArrowRight")
    visit.settled()
    box = page.locator("[data-chart=hours]").bounding_box()
    visit.drag((box["x"] + box["width"] * 7.5 / 24, box["y"] + 20), box["width"] * 3 / 24, 0)
    options = {name: page.input_value(f"#{name}") for name in ("eps_m", "min_samples", "hours")}
    assert options["hours"] == "7-11"
    count = geodbscan.find_hotspots(SAMPLE, **options).summary["hotspots"]
    assert visit.figures()[0] == str(count)
    for _ in range(2):
        visit.press("Undo")
    assert page.input_value("#eps_m") == page.input_value("#min_samples") == ""
    page.get_by_role("button", name="Colour the map by trend").click()
    assert "What is changing" in page.inner_text(".map-key")


def test_stations_are_changed_by_keyboard_alone(open_app, app):
    visit = open_app({"stations": "3"})
    page = visit.go("plan")

    def press(name, *keys):
        page.get_by_role("button", name=name, exact=True).focus()
        for key in ("Enter", *keys):
            page.keyboard.press(key)
            page.wait_for_timeout(350 * key.startswith("Arrow"))  # The map glides.
        visit.settled()

    page.press("#all-stations summary", "Enter")
    press("Pin station 1")
    assert page.evaluate("document.activeElement.ariaPressed") == "true"
    press("Remove station 2")
    press("Add a station", "ArrowLeft", "Enter")
    press(
        "Draw an area to keep clear",
        "ArrowUp",
        "ArrowUp",
        "Enter",
        "ArrowUp",
        "Enter",
        "ArrowLeft",
        "Enter",
    )
    press("Finish the area")
    assert page.locator("path.kept-clear").count() == 1
    page.keyboard.press("Control+z")
    visit.settled().press("#stations-slider input", "ArrowRight")
    visit.settled()
    visit.keep("Keys")
    kept = pd.read_csv(app.workspace / "Keys" / "stations.csv")
    assert (len(kept), kept["station"][kept["fixed"]].tolist()) == (4, [1, 4])


def test_a_reload_and_a_second_tab_show_the_same_work(open_app, app):
    visit = open_app({"stations": "3"})
    page = visit.go("plan")
    visit.drag(visit.mark(1), 90, 0)
    figures = visit.figures()
    page.reload()
    visit.settled()
    assert visit.figures() == figures
    second = visit.context.new_page()
    second.goto(f"{app.origin}/#step=plan")
    visit.settled(second).fill("#walk_m", "150")
    second.press("#walk_m", "Enter")
    page.bring_to_front()
    page.locator("#walk_m[value='150']").wait_for()
    visit.settled()
    assert visit.figures()[0] == "3"
    assert visit.figures() != figures


def test_long_work_shows_progress_and_stops(open_app):
    visit = open_app()
    visit.press("Try the sample city")
    page = visit.go("plan")
    visit.type("stations", "2")
    page.click("#rules summary")
    page.select_option("#effort", "high")
    visit.settled().fill("#stations", "300")
    page.press("#stations", "Enter")
    page.locator("#headline [data-state=searching]").wait_for()
    page.get_by_role("button", name="Stop").click()
    assert "Stopped" in page.inner_text("#status")
    assert "A first answer" in page.inner_text("#headline")
    visit.press("Undo")
    assert visit.figures()[0] == "2"


def test_deleting_and_replacing_ask_first(open_app, app):
    visit = open_app({"stations": "2"})
    page = visit.go("compare")
    visit.keep("a/b")
    assert "cannot have" in page.inner_text("#keep")
    visit.keep("Two")
    page.get_by_role("button", name="Delete Two").click()
    assert faults_of_access(page) == []
    page.keyboard.press("Enter")
    assert (app.workspace / "Two").exists()
    visit.go("plan")
    visit.type("stations", "1")
    visit.keep("Two")
    visit.press("Replace")
    assert len(pd.read_csv(app.workspace / "Two" / "stations.csv")) == 1
    visit.go("compare")
    page.get_by_role("button", name="Delete Two").click()
    page.get_by_role("dialog").get_by_role("button", name="Delete").click()
    page.locator(".scenarios").wait_for(state="detached")
    assert not (app.workspace / "Two").exists()


def test_users_text_stays_text(open_app, tmp_path):
    visit = open_app({"stations": "2"}, bypass_csp=True)  # The policy is only the second defence.
    frame([(100, 100), (700, 700), (1300, 1300)], name=MARKUP).to_csv(tmp_path / "s.csv")
    page = drop(visit, "#existing-field", tmp_path / "s.csv", "{{ 7+7 }}<img src=x>.csv")
    assert "{{ 7+7 }}_img src=x_.csv, 3 stands" in page.inner_text("#existing-field")
    visit.go("plan").click("#all-stations summary")
    for name in MARKUP:
        page.get_by_role("button", name=name).last.click()
        assert name in page.inner_text(".plan-details")
    visit.keep(MARKUP[2])
    visit.type("walk_m", MARKUP[1])
    assert MARKUP[1] in page.inner_text("#walk_m-field")
    assert MARKUP[2] in visit.go("compare").inner_text(".scenarios")
    assert page.evaluate("window.ran") is None


def test_with_no_network_the_map_is_a_picture_that_takes_clicks(open_app, app):
    visit = open_app({"stations": "2"}, fail=".")
    page = visit.go("plan")
    first = (
        page.locator("#picture .still > .scene text").get_by_text("1", exact=True).bounding_box()
    )
    page.get_by_role("button", name="Add a station").click()
    page.mouse.click(first["x"] + first["width"] / 2, first["y"] + first["height"] / 2)
    visit.settled()
    assert faults_of_access(page) == []
    visit.keep("Offline")
    kept = pd.read_csv(app.workspace / "Offline" / "stations.csv").set_index("station")
    assert kept.loc[3, ["lat", "lon"]].tolist() == pytest.approx(
        kept.loc[1, ["lat", "lon"]].tolist(), abs=2e-4
    )


def test_the_basemap_loads_and_a_phone_needs_no_sideways_scroll(open_app):
    visit = open_app({"stations": "2"}, viewport={"width": 390, "height": 800}, has_touch=True)
    with visit.page.expect_request(lambda request: "openfreemap.org/" in request.url):
        visit.page.reload()
    for step in STEPS:
        page = visit.go(step)
        assert page.evaluate("document.documentElement.scrollWidth") == 390
        assert faults_of_access(page) == []
    assert painted(page) > 500
