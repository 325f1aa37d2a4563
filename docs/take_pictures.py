"""Run the guide's commands, and take the pictures for the guide and the README."""

import io
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from PIL import Image

from tests.browser.app_visit import AppVisit, RunningApp
from tests.browser.visit import Visit, chromium, pixel
from tests.test_docs import guide_steps

FOLDER, REPORTS = Path(__file__).with_name("pictures"), Path("reports")
_WINDOW = {"width": 1100, "height": 820}
_MARGIN_PX = 8
#: Where the guide moves a station to.
_MOVED_TO = 38.5086, -40.0058


def _save(name: str, screenshot: bytes) -> None:
    picture = Image.open(io.BytesIO(screenshot)).convert("RGB")
    picture.quantize(255, Image.Quantize.FASTOCTREE).save(FOLDER / f"{name}.png", optimize=True)


def _down_to(page: Any, last: str, first: str = "html") -> bytes:
    """The page from the top of one part to the foot of another, which are given as selectors."""
    page.evaluate("window.scrollTo(0, 0)")  # A part's box is measured from the window's corner.
    top = max(page.locator(first).bounding_box()["y"] - _MARGIN_PX, 0)
    box = page.locator(last).bounding_box()
    foot = box["y"] + box["height"] + _MARGIN_PX
    clip = {"x": 0, "y": top, "width": _WINDOW["width"], "height": foot - top}
    return bytes(page.screenshot(full_page=True, clip=clip))


def _try_change(page: Any) -> None:
    page.click("#trial-edit")
    for station, action in ((23, "Remove"), (6, "Move")):
        page.locator("#stations").get_by_role("button", name=str(station), exact=True).click()
        page.locator(".plan-details").get_by_text(action, exact=True).click()
    page.evaluate("place => void map_plan.setView(place, 15, { animate: false })", _MOVED_TO)
    page.wait_for_timeout(500)
    page.mouse.click(*pixel(page, *_MOVED_TO))


def _app(browser: Any) -> bytes:
    with TemporaryDirectory() as workspace, RunningApp(workspace) as app:
        visit = AppVisit(browser, app, viewport={"width": 1400, "height": 820})
        visit.press("Try the sample city")
        visit.go("plan")
        return bytes(visit.type("stations", "20").screenshot())


def main() -> None:
    for words, _ in guide_steps():
        subprocess.run([sys.executable, "-m", *words], check=True, capture_output=True)
    FOLDER.mkdir(exist_ok=True)
    with chromium() as browser:
        page = Visit(browser, REPORTS / "proposal" / "report.html", viewport=_WINDOW).drawn()
        _save("report", _down_to(page, ".map"))
        _save("guide-report", _down_to(page, "header"))
        _try_change(page)
        _save("guide-change", _down_to(page, "#trial-result", first="#trial-bar"))
        page = Visit(browser, REPORTS / "diff" / "diff.html", viewport=_WINDOW).drawn()
        _save("guide-diff", _down_to(page, ".map"))
        page = Visit(browser, REPORTS / "changed" / "sites.html", viewport=_WINDOW).page
        _save("guide-sheet", page.locator(".sheet").first.screenshot())
        page = Visit(browser, REPORTS / "hotspots" / "hotspots.html", viewport=_WINDOW).drawn()
        _save("hotspots", _down_to(page, ".map"))
        page = Visit(browser, REPORTS / "fleet" / "fleet.html", viewport=_WINDOW).drawn()
        _save("fleet", _down_to(page, ".map"))
        _save("app", _app(browser))


if __name__ == "__main__":
    main()
