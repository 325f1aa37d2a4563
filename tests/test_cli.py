import html
import json
import os
import pty
import re
import shlex
import shutil
import signal
import subprocess
import sys
from contextlib import suppress
from functools import partial

import pandas as pd
import pytest

import geodbscan
from tests.builders import CASES, SAMPLE, run
from tests.test_advice import tricky_town

CLEAN = CASES / "clean.csv"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("missing.csv", "no file or folder missing.csv"),
        ("--eps fast", "--eps needs a distance"),
        ("--eps -5", "--eps needs a distance"),
        ("--eps 0.001", "not degrees"),
        ("--walk 100mi", "--walk must be"),
        ("--min-samples 0", "--min-samples"),
        ("--method optics", "--method must be"),
        ("--method hdbscan --eps 50", "Leave out --eps"),
        ("--eps 50 --min-samples 5 --max-stations 3", "--max-stations"),
        ("--stations 3 --cover 80%", "only one"),
        ("--goal served", "--stations"),
        ("--cover 80", "--cover needs a share"),
        ("--dwell 5min", "--stand-share"),
        ("--tiles nonsense", "--tiles"),
        ("--tiles https://tiles.example/{z}", "{x}"),
        ("--tiles Thunderforest.Transport", "needs a key"),
        ("--jobs 0", "--jobs"),
        ("--where vendor=nobody", "130 filtered"),
        ("--weight nothing", "no column 'nothing'"),
        ("--exclude clean.csv", "GIS layer"),
        ("--districts projected.gpkg", "polygons"),
        ("--out clean.csv/x", "not a folder"),
    ],
)
def test_a_fault_is_one_message_and_status_2(tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(CASES)
    done = run("plan", CLEAN, "--out", tmp_path / "out", *arguments.split())
    errors = [line for line in done.stderr.splitlines() if not line.startswith("Compiling")]
    assert (done.exit_code, done.stdout, len(errors)) == (2, "", 1)
    assert message in errors[0]
    assert not (tmp_path / "out").exists()


def test_the_result_goes_to_standard_output_and_warnings_to_standard_error(tmp_path):
    done = run(
        "plan", CASES / "corridor.csv", "--eps", "50m", "--min-samples", 10, "--out", tmp_path
    )
    assert done.stdout.startswith(
        "1 station can be expected to put 12% of trips within a 300 m walk, by straight"
    )
    assert re.search(r"line \(likely \d+% to \d+%\)\.\n1 hotspot and", done.stdout)
    assert len(done.stdout.splitlines()) == 5
    assert "random pickups" in (tmp_path / "report.html").read_text()
    assert "lat = lat, lon = lon" in done.stdout
    assert "Warning: 1 hotspot is much wider" in done.stderr


def imported_by(*arguments):
    script = "import sys, atexit; atexit.register(lambda: print(*sys.modules))\n"
    script += "import geodbscan.cli; geodbscan.cli.main()"
    done = subprocess.run(
        [sys.executable, "-c", script, *arguments], capture_output=True, text=True, check=True
    )
    return set(done.stdout.splitlines()[-1].split())


def test_help_imports_nothing_heavy_and_a_plan_does_not_import_dask(tmp_path):
    assert not {"numpy", "pandas"} & imported_by("--help")
    modules = imported_by("plan", CLEAN, "--out", tmp_path)
    assert "jinja2" in modules
    assert not {"dask", "distributed", "sklearn"} & modules


def on_a_terminal(*arguments, interrupt_at=None):
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "geodbscan", *map(str, arguments)]
    environment = os.environ | {"TERM": "xterm", "PYTHONIOENCODING": "ascii"}
    # A test run that was started in the background would pass on its deafness to Ctrl-C.
    listen = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    child = subprocess.Popen(
        command, stdout=theirs, stderr=theirs, env=environment, preexec_fn=listen
    )
    os.close(theirs)
    shown = b""
    with suppress(OSError):  # Linux ends a terminal's output with an error.
        while data := os.read(ours, 4096):
            shown += data
            if interrupt_at and interrupt_at in shown:
                child.send_signal(signal.SIGINT)
                interrupt_at = None
    os.close(ours)
    return child.wait(), shown


def test_a_terminal_shows_progress_and_warnings(tmp_path):
    shutil.copy(CASES / "corridor.csv", tmp_path / "côte.csv")
    options = ["--eps", 50, "--min-samples", 10, "--out", tmp_path / "out"]
    status, shown = on_a_terminal("plan", tmp_path / "côte.csv", *options)
    assert status == 0, shown
    assert all(text in shown for text in (b"Starting", b"Warning: 1 hotspot", b"1 station can"))


def test_ctrl_c_stops_a_run_and_writes_nothing(tmp_path):
    arguments = "plan", SAMPLE, "--stations", 40, "--out", tmp_path / "out"
    status, shown = on_a_terminal(*arguments, interrupt_at=b"Siting")
    assert (status, b"Traceback" in shown, list(tmp_path.iterdir())) == (130, False, [])


@pytest.mark.parametrize("command", ["tune", "compare"])
def test_a_study_gives_the_command_that_makes_the_plan_it_scored(tmp_path, monkeypatch, command):
    (inputs := tmp_path / "my trips").mkdir()
    tricky_town().to_csv(inputs / "a.csv", index=False)
    monkeypatch.chdir(tmp_path)
    said = run(command, "my trips/a.csv", "--walk", "200m", "--out", "study").stdout
    page = (tmp_path / "study" / f"{command}.html").read_text()
    assert "my trips" not in page
    if command == "tune":
        scored = json.loads((tmp_path / "study" / "tune.json").read_text())["chosen"]
    else:
        table = pd.read_csv(tmp_path / "study" / "compare.csv").iloc[[0, -1]]
        scored = table.nlargest(1, "access").iloc[0]
    in_page = html.unescape(re.search("<code>(.*?)</code>", page)[1])
    for folder, line in ((tmp_path, re.search("geodbscan plan .*", said)[0]), (inputs, in_page)):
        monkeypatch.chdir(folder)
        run(*shlex.split(line)[1:])
        summary = geodbscan.open_plan("next-plan").summary
        assert summary["walk_m"] == 200
        assert (summary["stations"], summary["access"]) == (
            scored["stations"],
            pytest.approx(scored["access"], abs=1e-9),
        )


def test_a_credit_typed_in_another_encoding_does_not_stop_the_plan(tmp_path):
    tiles = "--tiles", "https://tiles.example/{z}/{x}/{y}.png", "--attribution", "caf\udce9"
    assert run("plan", CLEAN, *tiles, "--out", tmp_path).exit_code == 0
