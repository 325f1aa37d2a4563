"""The app, from a gesture in Chromium to the drawn map, against the like command."""

import statistics
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import psutil

from benchmarks.common import DAY, plan, show, write_large_set
from tests.browser.app_visit import AppVisit, RunningApp
from tests.browser.visit import chromium

#: Notes the time of the last gesture, and of the frame after the first map that follows it.
_CLOCK = """
for (const type of ["input", "mouseup"]) addEventListener(type, () => (window.times = [performance.now()]), true);
document.addEventListener("app:drawn", () => requestAnimationFrame(() => window.times?.push(performance.now())));
"""  # noqa: E501


def app() -> None:
    """Gestures on the day's trips, as shares of the time of the like `geodbscan plan`."""
    _gestures(DAY, "30", "100", has_targets=True)


def app_large() -> None:
    """The same on ten million rows."""
    with tempfile.TemporaryDirectory() as folder:
        trips = write_large_set(Path(folder, "large.parquet"), 10_000_000)
        _gestures(trips, "30", "2400", has_targets=False)


def _gestures(trips: Path, eps_m: str, min_samples: str, *, has_targets: bool) -> None:
    repeats = 5 if has_targets else 2
    with tempfile.TemporaryDirectory() as folder:
        with RunningApp(Path(folder), trips) as running, chromium() as browser:
            # With no graphics card, drawing the basemap would take the cores that are being timed.
            visit = AppVisit(browser, running, before=_CLOCK, fail="maplibre")
            page = visit.go("explore")
            visit.type("min_samples", min_samples)
            visit.type("eps_m", eps_m)

            def slide(slider: str) -> Callable[[], Any]:
                return lambda: page.press(f"#{slider}-slider input", "ArrowRight")

            eps_s = _median_s(visit, slide("eps_m"), repeats)
            visit.press("Choose both automatically")
            visit.go("plan")
            visit.type("stations", "48")
            count_s = _median_s(visit, slide("stations"), repeats)
            visit.keep("base")
            page.click("#all-stations summary")
            page.locator("#row-1 .link").click()
            drag_s = _median_s(visit, lambda: visit.drag(visit.mark(1), 20, 10), repeats)
            memory_gb = psutil.Process(running.process.pid).memory_info().rss / 1e9
        move = ["--base", Path(folder, "base"), "--move", "1=40.75,-73.98"]
        for name, seconds, options, most in (
            ("a move of eps", eps_s, [trips, "--eps", eps_m, "--min-samples", min_samples], 0.1),
            ("a dragged station", drag_s, move, 0.1),
            ("a new number of stations", count_s, [trips, "--stations", 50], 0.25),
        ):
            command_s = plan(*options, repeats=2 if has_targets else 1)[0]
            detail = f"{seconds:.2f} s, {command_s:.1f} s"
            show(name, seconds / command_s, detail, most=most if has_targets else float("inf"))
    show("the server's memory at the end, in GB", memory_gb)


def _median_s(visit: AppVisit, gesture: Callable[[], Any], repeats: int) -> float:
    times_s = []
    for _ in range(repeats):
        gesture()
        started_ms, drawn_ms, *_ = visit.settled().evaluate("window.times")
        times_s.append((drawn_ms - started_ms) / 1000)
    return statistics.median(times_s)
