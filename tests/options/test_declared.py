"""The command, Python, the settings file and the page all speak of the same options."""

import html
import inspect
import json
import os
import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pandas as pd
import pytest
import shapely
import typer

import geodbscan
from geodbscan import InputError
from geodbscan.cli.commands import app
from tests.builders import CASES, FIXED, SAMPLE, contents, frame, layer, run, town

ONLY_IN_PYTHON = {"trips", "client", "progress"}
#: In Python these are the first argument, `client`, and the arguments of `save`.
ONLY_IN_A_TERMINAL = {"files", "scheduler", "out", "tiles", "attribution"}
FLAGS = [
    *("--hours", "7-19", "--to", "2026-03-04", "--where", "fleet=blue", "--area", "-41,38,-39,39"),
    *("--walk", "0.2mi", "--stations", "3", "--no-holdout", "--spacing", "0.1km"),
    *("--dwell", "2min", "--sample-share", "10%", "--stand-share", "1"),
    *("--existing", "synthetic-stands.csv", "--keep", "fleet", "--tiles", "none"),
]


@pytest.mark.parametrize("name", ["plan", "find_hotspots", "tune", "compare"])
def test_the_command_and_python_offer_the_same_options(name):
    command = typer.main.get_command(app).commands[name.removeprefix("find_")]
    function = getattr(geodbscan, name)
    keywords = inspect.signature(function).parameters
    assert {p.name for p in command.params} - {"help_all"} - ONLY_IN_A_TERMINAL == set(
        keywords
    ) - ONLY_IN_PYTHON
    assert keywords["walk_m"].default == 300
    assert all(re.search(rf"\b{keyword}\b", function.__doc__) for keyword in keywords)
    assert not re.search(r"--[a-z]", function.__doc__)
    with pytest.raises(TypeError, match="'walk'"):
        function(SAMPLE, walk=300)


def test_the_command_and_python_give_the_same_plan(tmp_path, monkeypatch):
    monkeypatch.chdir(SAMPLE.parent)
    assert run("plan", SAMPLE.name, *FLAGS, "--out", tmp_path / "a").exit_code == 0
    geodbscan.plan(
        SAMPLE,
        hours="7-19",
        end="2026-03-04",
        where={"fleet": "blue"},
        walk_m=321.8688,
        stations=3,
        holdout=False,
        existing="synthetic-stands.csv",
        area=(-41, 38, -39, 39),
        dwell_s=120,
        sample_share=0.1,
        stand_share="100%",
        keep="fleet",
        spacing_m=100,
    ).save(tmp_path / "b", tiles="none")
    assert contents(tmp_path / "a") == contents(tmp_path / "b")


def test_help_starts_with_what_most_people_need_and_ends_with_examples():
    shown = run("plan", "--help").stdout
    assert shown.index("Start here") < shown.index("--stations") < shown.index("--eps")
    assert shown.splitlines()[-1].strip().startswith("geodbscan plan")


@pytest.mark.parametrize("name", ["plan", "tune"])
def test_help_shows_a_dozen_options_and_help_all_shows_them_all(name):
    def flags(asked):
        done = run(name, asked)
        assert done.exit_code == 0
        return set(re.findall(r"^  (--[a-z-]+)", done.stdout, re.MULTILINE)) - {"--help"}

    declared = {flag for p in typer.main.get_command(app).commands[name].params for flag in p.opts}
    assert flags("--help-all") == declared - {"files"}
    assert {"--out", "--walk", "--help-all"} <= flags("--help")
    assert len(flags("--help")) <= 13


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"walk_m": 0}, "walk_m needs"),
        ({"method": "hdbscan", "eps_m": 9}, 'method="hdbscan" finds .* Leave out eps_m'),
        ({"n_jobs": 0}, "n_jobs must"),
        ({"drop": [1]}, "Name it with base"),
        ({"weight": "--odd"}, "no column '--odd' for weight"),
    ],
)
def test_an_error_in_python_names_the_keyword(options, message):
    with pytest.raises(InputError, match=message):
        geodbscan.plan(CASES / "clean.csv", **options)


def test_a_warning_in_python_names_the_keyword(caplog):
    geodbscan.plan(CASES / "no-hotspot.csv", **FIXED)
    assert "a smaller min_samples" in caplog.text


def commands_on(page):
    commands = re.findall("<code>(geodbscan .*?)</code>", page.read_text())
    return [html.unescape(command) for command in commands]


def in_a_shell(command, folder):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    subprocess.run(command, shell=True, check=True, cwd=folder, env=os.environ | {"PATH": path})
    return folder / "repeated-plan"


def test_the_commands_on_the_page_repeat_the_plan_exactly_as_shown(tmp_path, monkeypatch):
    shutil.copy(SAMPLE, tmp_path / "my trips.csv.gz")
    shutil.copy(SAMPLE.with_name("synthetic-stands.csv"), tmp_path)
    monkeypatch.chdir(tmp_path)
    run("plan", "my trips.csv.gz", *FLAGS, "--out", "a")
    first = contents(tmp_path / "a")
    in_full, from_file = commands_on(tmp_path / "a" / "report.html")
    assert contents(in_a_shell(in_full, tmp_path)) == first
    again = contents(in_a_shell(from_file, tmp_path / "a"))
    assert all(again[Path(n)] == first[Path(n)] for n in ("report.html", "trips.parquet"))


def test_inputs_in_two_folders_are_repeated_from_the_settings_alone(tmp_path):
    for name in "ab":
        (tmp_path / name).mkdir()
        shutil.copy(CASES / "clean.csv", tmp_path / name)
    run("plan", tmp_path / "a/clean.csv", tmp_path / "b/clean.csv", "--out", tmp_path / "out")
    (command,) = commands_on(tmp_path / "out" / "report.html")
    assert "--config settings.toml" in command


def test_settings_repeat_a_plan_from_any_folder_and_after_a_move(tmp_path, monkeypatch):
    (tmp_path / "job").mkdir()
    for name in (SAMPLE.name, "synthetic-stands.csv"):
        shutil.copy(SAMPLE.with_name(name), tmp_path / "job")
    monkeypatch.chdir(tmp_path / "job")
    run("plan", SAMPLE.name, *FLAGS, "--out", "reports/a")
    monkeypatch.chdir(CASES)
    reports = (tmp_path / "job").rename(tmp_path / "moved") / "reports"
    assert run("plan", "--config", reports / "a/settings.toml", "--out", reports / "b").stdout
    assert contents(reports / "a") == contents(reports / "b")
    other = geodbscan.plan(config=reports / "a/settings.toml", stations=1, existing="none")
    assert (other.summary["stations"], other.summary["walk_m"]) == (1, 321.8688)


def test_a_plan_from_tables_in_python_is_repeated_from_its_own_folder(tmp_path):
    trips, closed = frame(town(1), n=2), layer([shapely.box(0, 0, 700, 700)])
    stands = frame([(900, 900)], stand_id=["007"])
    plan = geodbscan.plan(trips, weight="n", stations=3, existing=stands, exclude=closed, **FIXED)
    plan.save(tmp_path / "a")
    geodbscan.open_plan(tmp_path / "a").save(tmp_path / "b")
    shutil.rmtree(tmp_path / "a")
    again = geodbscan.plan(config=tmp_path / "b" / "settings.toml")
    pd.testing.assert_frame_equal(again.stations, plan.stations)
    pd.testing.assert_frame_equal(again.trips.drop(columns="n", errors="ignore"), plan.trips)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("walk_n = 3", "'walk_n', which is not an option. Is it walk_m"),
        ("walk_m = 'far'", "s.toml: --walk needs a distance"),
        ("walk_m = ", "Cannot read the settings"),
        ("stations = 3", "Name at least one file"),
        ("files = ['gone.csv']", "gone.csv"),
        ("files = 3", "must be a path"),
        ("where = 3", "--where"),
        ("holdout = 'no'", "true or false"),
    ],
)
def test_a_bad_settings_file_is_refused(tmp_path, text, message):
    (tmp_path / "s.toml").write_text(text)
    done = run("plan", "--config", tmp_path / "s.toml", "--out", tmp_path / "out")
    assert (done.exit_code, message in done.stderr) == (2, True), done.stderr


def test_settings_may_be_typed_as_flags_are(tmp_path):
    shutil.copy(CASES / "clean.csv", tmp_path)
    text = "\ufefffiles = 'clean.csv'\nwalk = '0.2km'\nmin-samples = 10\nfrom = 2001-01-01\n"
    (tmp_path / "s.toml").write_text(text)
    assert run("plan", "--config", tmp_path / "s.toml", "--out", tmp_path / "o").exit_code == 0
    assert json.loads((tmp_path / "o/summary.json").read_text())["walk_m"] == 200
    assert tomllib.loads((tmp_path / "o/settings.toml").read_text()) == {
        "files": ["../clean.csv"],
        "walk_m": 200,
        "min_samples": 10,
        "start": "2001-01-01",
    }
