"""What Windows and macOS do differently, as far as any system can show it."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import psutil
import pytest
import shapely

import geodbscan
from geodbscan import InputError
from tests.builders import CASES, FIXED, ROOT, blobs, contents, frame, layer, run
from tests.walking.test_osm import STREET, osm

TRIPS = frame(blobs((0, 0, 30), (300, 0, 30)))
BY_HAND = "--eps", 50, "--min-samples", 10


@pytest.fixture
def locked_files(monkeypatch):
    """As on Windows, a file that is open cannot be renamed or replaced."""
    replace = os.replace

    def unless_open(source, target):
        held = {Path(file.path) for file in psutil.Process().open_files()}
        if held & {Path(source).resolve(), Path(target).resolve()}:
            raise PermissionError(13, "The file is being used by another process")
        replace(source, target)

    monkeypatch.setattr(os, "replace", unless_open)


@pytest.mark.usefixtures("locked_files")
def test_a_run_leaves_none_of_its_files_open(tmp_path):
    for _ in range(2):
        assert run("plan", CASES / "clean.csv", *BY_HAND, "--out", tmp_path).exit_code == 0
    opened = geodbscan.open_plan(tmp_path)
    edited = geodbscan.plan(base=tmp_path, drop=1)
    geodbscan.plan(TRIPS, **FIXED).save(tmp_path)
    assert (len(opened.stations), len(edited.stations)) == (3, 2)


@pytest.mark.usefixtures("locked_files")
def test_a_table_that_is_open_in_a_spreadsheet_spoils_nothing(tmp_path):
    geodbscan.plan(TRIPS, **FIXED).save(tmp_path)
    before = contents(tmp_path)
    with (tmp_path / "stations.csv").open("rb"), pytest.raises(InputError, match="close any"):
        geodbscan.plan(TRIPS, stations=1, **FIXED).save(tmp_path)
    assert contents(tmp_path) == before


@pytest.mark.parametrize("name", ["José 出租车 (2) [a] & b", "100% #1; new", "a.zip b's {c}"])
def test_folders_with_accents_spaces_and_signs(tmp_path, name):
    (folder := tmp_path / name).mkdir()
    layer(shapely.points(blobs((0, 0, 30)))).to_file(tmp_path / "trips.gpkg")
    layer([shapely.box(-99, -99, 99, 99)], name=["Centre"]).to_file(tmp_path / "wards.geojson")
    trips, wards = (shutil.move(tmp_path / n, folder) for n in ("trips.gpkg", "wards.geojson"))
    streets = osm(folder / "streets.osm.bz2", STREET)
    geodbscan.plan(trips, districts=wards, streets=streets, **FIXED).save(folder / "plan")
    assert geodbscan.plan(config=folder / "plan").stations["district"].tolist() == ["Centre"]


def test_a_console_and_a_locale_that_are_not_unicode(tmp_path):
    TRIPS.to_csv(tmp_path / "出租车.csv")
    frame([(0, 0)], name="北京站").to_csv(tmp_path / "stands.csv")
    # Any file that the package opens in the locale's encoding raises.
    script = (
        "import warnings, geodbscan.cli as cli;"
        "warnings.filterwarnings('error', category=EncodingWarning, module='geodbscan');"
        "cli.main()"
    )
    python = [sys.executable, "-X", "warn_default_encoding", "-c", script]
    plan = ["plan", "出租车.csv", "--existing", "stands.csv", *map(str, BY_HAND), "--out", "计划"]
    for arguments in (["plan", "--help"], plan):
        environment = os.environ | {"PYTHONIOENCODING": "cp1252", "PYTHONPATH": str(ROOT)}
        done = subprocess.run(
            python + arguments, cwd=tmp_path, env=environment, capture_output=True
        )
        assert done.returncode == 0, done.stderr
    assert "北京站" in pd.read_csv(tmp_path / "计划" / "stations.csv")["name"].tolist()
