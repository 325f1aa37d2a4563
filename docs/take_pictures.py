"""Run the guide's commands, and take the pictures for the guide and the README."""

import io
import subprocess
import sys
from pathlib import Path
from typing import Any

from PIL import Image

from tests.browser.visit import Visit, chromium, pixel
from tests.test_docs import guide_steps

FOLDER, REPORTS = Path(__file__).with_name("pictures"), Path("reports")
_WINDOW = {"width": 1100, "height": 820}
#: Where the guide moves a station to.
_MOVED_TO = 38.5086, -40.0058


def _save(name: str, screenshot: bytes) -> None:
    picture = Image.open(io.BytesIO(screenshot)).convert("RGB")
    picture.quantize(255, Image.Quantize.FASTOCTREE).save(FOLDER / f"{name}.png", optimize=True)


def _down_to(page: Any, selector: str) -> bytes:
    """The page from its top to the foot of one part."""
    box = page.locator(selector).bounding_box()
    clip = {"x": 0, "y": 0, "width": _WINDOW["width"], "height": box["y"] + box["height"] + 12}
    return bytes(page.screenshot(full_page=True, clip=clip))


def _try_change(page: Any) -> None:
    for station, action in ((23, "Remove"), (5, "Move")):
        page.locator("#stations").get_by_role("button", name=str(station), exact=True).click()
        page.locator(".plan-popup").last.get_by_text(action, exact=True).click()
    page.evaluate("place => void map_plan.setView(place, 15, { animate: false })", _MOVED_TO)
    page.wait_for_timeout(500)
    page.mouse.click(*pixel(page, *_MOVED_TO))
    page.evaluate("document.querySelector('.trial').scrollIntoView()")


def main() -> None:
    for words, _ in guide_steps():
        subprocess.run([sys.executable, "-m", *words], check=True, capture_output=True)
    FOLDER.mkdir(exist_ok=True)
    with chromium() as browser:
        page = Visit(browser, REPORTS / "proposal" / "report.html", viewport=_WINDOW).drawn()
        _save("report", _down_to(page, ".map"))
        _save("guide-report", _down_to(page, "header"))
        _try_change(page)
        _save("guide-change", page.screenshot())
        page = Visit(browser, REPORTS / "diff" / "diff.html", viewport=_WINDOW).drawn()
        _save("guide-diff", _down_to(page, ".map"))
        page = Visit(browser, REPORTS / "changed" / "sites.html", viewport=_WINDOW).page
        _save("guide-sheet", page.locator(".sheet").first.screenshot())


if __name__ == "__main__":
    main()
