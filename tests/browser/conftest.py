import shutil

import pytest

import geodbscan
from tests.browser.visit import MODULES, chromium, chromium_path
from tests.builders import SAMPLE


def _need(is_there, what):
    if not (is_there and MODULES.is_dir()):
        pytest.skip(f"these tests need {what} and npm on the PATH")


@pytest.fixture(scope="module")
def browser():
    _need(chromium_path(), "chromium")
    with chromium("--enable-unsafe-swiftshader") as started:
        yield started


@pytest.fixture(scope="session")
def firefox():
    path = shutil.which("firefox-esr") or shutil.which("firefox")
    _need(path, "firefox")
    return path


@pytest.fixture(scope="session")
def plan():
    districts = SAMPLE.with_name("synthetic-districts.geojson")
    return geodbscan.plan(SAMPLE, eps_m=40, min_samples=120, districts=districts)


@pytest.fixture(scope="session")
def report(plan, tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    plan.save(folder, tiles="none")
    return folder / "report.html"
