"""Still maps as a browser sets and prints them."""

import re
from itertools import combinations

import numpy as np
import shapely

import geodbscan
from tests.browser.visit import Visit, faults_of_access
from tests.builders import CASES, frame


def pages_of(page):
    return len(re.findall(rb"/Type /Page\b", page.pdf(prefer_css_page_size=True)))


def test_with_150_stations_no_text_covers_another(browser, tmp_path):
    random = np.random.default_rng(0)
    trips = frame(np.vstack([random.normal(0, sd_m, (4000, 2)) for sd_m in (1200, 2400)]))
    geodbscan.plan(trips, stations=150).save(tmp_path, tiles="none")
    page = Visit(browser, tmp_path / "report.html", fail=".").page
    page.emulate_media(media="print")
    found = page.locator(".still .scene text").evaluate_all(
        "texts => texts.map(text => text.getBoundingClientRect().toJSON())"
    )
    boxes = [shapely.box(one["left"], one["top"], one["right"], one["bottom"]) for one in found]
    assert len(boxes) > 80
    # A line's box is taller than its letters, so two boxes may just meet.
    assert not any(a.buffer(-1.5).intersects(b.buffer(-1.5)) for a, b in combinations(boxes, 2))
    assert "a mark is a small dot" in page.inner_text(".still")
    assert pages_of(page) <= 8


def test_sheets_fit_a_phone_and_print_one_to_a_page_after_the_index(browser, tmp_path):
    geodbscan.open_plan(CASES / "format-2" / "plan").save(tmp_path)
    visit = Visit(browser, tmp_path / "sites.html", viewport={"width": 360, "height": 700})
    page = visit.page
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert faults_of_access(page) == []
    assert pages_of(page) == 1 + page.locator(".sheet").count()
    assert visit.requests == []
