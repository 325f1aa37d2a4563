"""Open a page from disk in headless Chromium, with npm's copies standing in for the CDN."""

import io
import json
import re
import shutil
from contextlib import contextmanager
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright

from tests.browser import openfreemap
from tests.browser.openfreemap import WATER

MODULES = Path(__file__).parent / "node_modules"
MARKUP = [
    "{{ 7*7 }} {% x {#",
    "</script><img src=x onerror=window.ran=1>",
    "`${window.ran=1}` Côte d'Or",
]
#: folium names each map for its id. This gives the page's first one a name that tests can know.
_NAME_THE_MAP = """Object.defineProperty(window, "map_plan", {
    get: () => window[document.querySelector(".folium-map").id] })"""


def chromium_path():
    return next(filter(None, map(shutil.which, ["chromium", "chromium-browser"])), None)


@contextmanager
def chromium(*flags):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium_path(), args=list(flags))
        yield browser
        browser.close()


def _tile():
    image = io.BytesIO()
    Image.new("RGB", (256, 256), WATER).save(image, "png")
    return image.getvalue()


class Visit:
    """A page, with every request that it made and every error that it threw.

    A request whose URL matches `fail` is refused, and one that matches `hang` is never answered.
    """

    def __init__(self, browser, path, *, fail="^$", hang="^$", before=None, **context):
        self.requests, self.errors = [], []
        self._fail, self._hang, self._held = fail, hang, []
        self.context = browser.new_context(**{"viewport": {"width": 1280, "height": 900}} | context)
        self.context.route(re.compile(r"^https?:(?!//127\.0\.0\.1:)"), self._answer)
        self.page = self.context.new_page()
        self.page.on("pageerror", lambda error: self.errors.append(str(error)))
        self.page.add_init_script(_NAME_THE_MAP)
        if before:
            self.page.add_init_script(before)
        address = path if str(path).startswith("http://") else Path(path).resolve().as_uri()
        self.page.goto(address, wait_until="domcontentloaded")

    def _answer(self, route):
        url = route.request.url
        self.requests.append(url)
        script = re.fullmatch(r"https://cdn.jsdelivr.net/npm/(.+?)@([\d.]+)/(.+)", url)
        if re.search(self._hang, url):
            self._held.append(route)
        elif re.search(self._fail, url):
            route.abort()
        elif script and (MODULES / script[1]).exists():
            folder = MODULES / script[1]
            installed = json.loads((folder / "package.json").read_text())["version"]
            assert installed == script[2], f"the page pins {url}, and the tests have {installed}"
            route.fulfill(path=folder / script[3])
        elif url.startswith("https://tiles.openfreemap.org/"):
            route.fulfill(**openfreemap.answer(url))
        elif url.startswith("https://tiles.example/"):
            route.fulfill(body=_tile(), content_type="image/png")
        else:
            route.abort()

    def drawn(self):
        self.page.wait_for_selector(".plan-drawn")
        return self.page


def painted(page, colour=None):
    """How many pixels of the top canvas of trips are drawn, or drawn in about this colour."""
    script = """colour => {
        const canvas = [...document.querySelectorAll(".plan-dots")].pop();
        const data = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data;
        let count = 0;
        for (let i = 0; i < data.length; i += 4)
            if (data[i + 3] && (colour ?? []).every((c, k) => Math.abs(c - data[i + k]) < 4))
                count++;
        return count;
    }"""
    return page.evaluate(script, colour and list(colour))


def switch(page, name):
    """Click a choice of colour, or a layer's box."""
    choices = page.locator(".plan-choices", has_text="Colours and layers").first
    choices.evaluate("folded => { folded.open = true; }")
    choices.get_by_label(name, exact=True).click()


def rgb(colour):
    return tuple(bytes.fromhex(colour[1:]))


def key_counts(page):
    """The trips that the map's key gives for each of its colours."""
    rows = page.locator(".map-key li:has(.plan-count)").all_inner_texts()
    return {label: int(count.replace(",", "")) for label, count in map(str.splitlines, rows)}


def pixel(page, lat, lon):
    """Where a position is in the window."""
    script = """place => {
        const { x, y } = map_plan.latLngToContainerPoint(place);
        const box = map_plan.getContainer().getBoundingClientRect();
        return [box.x + x, box.y + y];
    }"""
    return page.evaluate(script, [lat, lon])


def faults_of_access(page):
    """What axe-core finds against WCAG 2.2 at level AA."""
    page.evaluate((MODULES / "axe-core" / "axe.min.js").read_text() + "; null")
    tags = ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa", "wcag22aa"]
    found = page.evaluate("async tags => (await axe.run({ runOnly: tags })).violations", tags)
    return [(fault["id"], fault["nodes"][0]["html"][:200]) for fault in found]
