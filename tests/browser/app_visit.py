"""Start the app as a user would, and work it in a browser."""

import os
import subprocess
import sys
from urllib.parse import urlsplit

from tests.browser.visit import Visit


class RunningApp:
    """`geodbscan app` in a process of its own."""

    def __init__(self, workspace, *arguments, environment=None, **process):
        options = ["--workspace", workspace, "--port", "0", "--no-browser", *arguments]
        self.workspace = workspace
        self.process = subprocess.Popen(
            [sys.executable, "-m", "geodbscan", "app", *map(str, options)],
            stdout=subprocess.PIPE,
            text=True,
            env=os.environ | (environment or {}),
            **process,
        )
        self.address = self.process.stdout.readline().split()[-1]
        parts = urlsplit(self.address)
        self.origin, self.token = f"http://{parts.netloc}", parts.query.removeprefix("token=")

    def kill(self):
        self.process.kill()
        self.process.communicate()

    def __enter__(self):
        return self

    def __exit__(self, *fault):
        if self.process.poll() is None:
            self.kill()


class AppVisit(Visit):
    """The app's page. Requests to any host but the app's own are answered as `Visit` does."""

    def __init__(self, browser, app, **options):
        super().__init__(browser, app.address, **options)
        self.page.set_default_timeout(60_000)
        self.settled()

    def settled(self, page=None):
        """Wait until all that was asked for is done."""
        (page or self.page).wait_for_selector("body[data-state=done]", state="attached")
        return page or self.page

    def press(self, name, role="button"):
        self.page.get_by_role(role, name=name, exact=True).first.click()
        self.page.wait_for_timeout(100)  # A dialog tells of its closing only at the next frame.
        return self.settled()

    def go(self, step):
        self.page.locator(f"nav [data-step={step}]").click()
        self.page.wait_for_selector(f"body[data-step={step}][data-state=done]", state="attached")
        return self.page

    def type(self, option, text):
        field = self.page.locator(f"#{option}")
        field.evaluate("field => field.closest('details')?.setAttribute('open', '')")
        field.fill(text)
        field.press("Enter")
        return self.settled()

    def choose_files(self, button, *files):
        with self.page.expect_file_chooser() as choosing:
            self.page.get_by_role("button", name=button).first.click()
        choosing.value.set_files(list(files))
        return self.settled()

    def keep(self, name):
        self.page.fill("#scenario-name", name)
        self.page.press("#scenario-name", "Enter")
        return self.settled()

    def figures(self):
        return self.page.locator("#panel .figures b").all_inner_texts()

    def mark(self, slot):
        """The middle of a station's mark, in the window."""
        box = self.page.locator(f'.plan-mark[data-id="station-{slot}"]').bounding_box()
        return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2

    def drag(self, start, across, down):
        mouse = self.page.mouse
        mouse.move(*start)
        mouse.down()
        mouse.move(start[0] + across, start[1] + down, steps=4)
        mouse.up()
        return self.settled()
