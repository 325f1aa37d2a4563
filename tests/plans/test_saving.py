import json
import os
import shutil
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import geopandas
import pandas as pd
import pytest

import geodbscan
from geodbscan import InputError
from geodbscan.plans import saving
from tests.builders import CASES, FIXED, SAMPLE, contents, frame, run, town

CLEAN = CASES / "clean.csv"
COLUMNS = "file row lat lon time weight rejected hotspot role station walk_m served"
OPTIONS = ["--eps", "50", "--min-samples", "10"]


@pytest.fixture(scope="module")
def plan():
    return geodbscan.plan(CASES / "bad-gps.csv", **FIXED)


def test_the_files_hold_what_python_gives(plan, tmp_path):
    plan.save(tmp_path)
    assert json.loads((tmp_path / "summary.json").read_text()) == plan.summary
    trips = pd.read_parquet(tmp_path / "trips.parquet")
    pd.testing.assert_frame_equal(trips, plan.trips)
    assert list(trips) == COLUMNS.split()
    assert trips["row"].tolist() == list(range(1, 164))
    assert trips[trips["rejected"].notna()][["hotspot", "role", "station"]].isna().all(axis=None)
    for name, table in (("stations", plan.stations), ("hotspots", plan.hotspots)):
        saved = geopandas.read_file(tmp_path / f"{name}.geojson")
        assert list(saved) == list(table)
        assert saved.geom_equals_exact(table.geometry, 1e-9).all()


@pytest.mark.parametrize("options", [[], ["--stations", 5]])
def test_row_order_threads_and_folders_change_no_byte(tmp_path, options):
    trips = pd.read_csv(SAMPLE)[:6000]
    for name, jobs in (("a", 1), ("b", 3)):
        (tmp_path / name).mkdir()
        trips.sample(frac=1, random_state=jobs).to_csv(tmp_path / name / "t.csv", index=False)
        run(
            "plan",
            tmp_path / name / "t.csv",
            "--jobs",
            jobs,
            "--out",
            tmp_path / name / "o",
            *options,
        )
        (tmp_path / name / "o" / "trips.parquet").unlink()
    assert contents(tmp_path / "a" / "o") == contents(tmp_path / "b" / "o")
    assert not any(str(tmp_path).encode() in data for data in contents(tmp_path / "a").values())


def test_a_new_plan_replaces_only_the_earlier_plans_files(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    run("plan", CLEAN, *OPTIONS, "--stations", 2, "--out", tmp_path)
    summary = json.loads((tmp_path / "summary.json").read_text())
    summary["files"] += ["notes.txt", "../other"]
    (tmp_path / "summary.json").write_text(json.dumps(summary))
    assert run("plan", CLEAN, *OPTIONS, "--out", tmp_path).exit_code == 0
    assert not (tmp_path / "candidates.csv").exists()
    assert (tmp_path / "notes.txt").read_text() == "mine"


@pytest.mark.parametrize("name", ["stations.csv", "summary.json", "report.html"])
def test_someone_elses_file_is_refused_before_starting(tmp_path, monkeypatch, plan, name):
    (tmp_path / name).write_text("{}")
    monkeypatch.setattr("geodbscan.api.plan_object.made_plan", None)
    done = run("plan", CLEAN, "--out", tmp_path)
    assert (done.exit_code, name in done.stderr) == (2, True)
    with pytest.raises(InputError, match=name):
        plan.save(tmp_path)
    assert list(contents(tmp_path).values()) == [b"{}"]


def test_an_input_is_never_replaced(tmp_path, plan):
    plan.save(tmp_path)
    before = contents(tmp_path)
    for arguments in (
        [tmp_path / "trips.parquet"],
        [CLEAN, "--existing", tmp_path / "stations.csv"],
    ):
        assert "would replace the input" in run("plan", *arguments, "--out", tmp_path).stderr
    with pytest.raises(InputError, match="would replace the input"):
        geodbscan.plan(geodbscan.read_trips(tmp_path / "trips.parquet"), **FIXED).save(tmp_path)
    assert contents(tmp_path) == before


def test_a_plan_saved_among_its_inputs_is_not_read_as_trips(tmp_path):
    (tmp_path / "a.csv").write_bytes(CLEAN.read_bytes())
    for _ in range(2):
        assert "of 130 rows" in run("plan", tmp_path, *OPTIONS, "--out", tmp_path).stdout


@pytest.mark.parametrize("broken", ["writing", "renaming"])
def test_a_failed_save_changes_nothing(tmp_path, monkeypatch, plan, broken):
    geodbscan.plan(frame(town(0)), **FIXED).save(tmp_path)
    before, replace = contents(tmp_path), os.replace

    def fail(source, target):
        if broken == "writing" or str(target).endswith("summary.json"):
            raise OSError(28, "No space left on device")
        replace(source, target)

    monkeypatch.setattr(
        *((saving, "write_trips") if broken == "writing" else (os, "replace")), fail
    )
    for folder in (tmp_path, tmp_path / "new" / "deeper"):
        with pytest.raises(InputError, match="No space left"):
            plan.save(folder)
    assert contents(tmp_path) == before
    assert not any(path.is_dir() for path in tmp_path.iterdir())


@pytest.mark.parametrize("presses", [1, 2])
def test_ctrl_c_after_any_rename_loses_no_file(tmp_path, monkeypatch, plan, presses):
    earlier, replace = geodbscan.plan(frame(town(0)), stations=2, **FIXED), os.replace
    plan.save(tmp_path / "later")
    earlier.save(tmp_path / "earlier")
    later, before = contents(tmp_path / "later"), contents(tmp_path / "earlier")
    renames = len(before) - 1 + len(later)
    for first_press in range(1, renames + 1):
        folder, done = shutil.copytree(tmp_path / "earlier", tmp_path / str(first_press)), []

        def interrupted(source, target, done=done, first_press=first_press):
            replace(source, target)
            done.append(target)
            if first_press <= len(done) < first_press + presses:
                raise KeyboardInterrupt

        with monkeypatch.context() as patched, pytest.raises(KeyboardInterrupt):  # noqa: PT012
            patched.setattr(os, "replace", interrupted)
            plan.save(folder)
        if first_press == renames:
            assert contents(folder) == later
        elif presses == 1:
            assert contents(folder) == before
        else:  # The second press stopped the undoing, so some files wait in the hidden folder.
            assert set(before.values()) <= set(contents(folder).values())
            plan.save(folder)
            assert contents(folder) == later


def test_two_saves_into_one_folder_take_turns(tmp_path, monkeypatch, plan):
    other, write_trips = geodbscan.plan(frame(town(0)), stations=2, **FIXED), saving.write_trips
    other.save(tmp_path / "alone")
    first_is_writing, second_is_done = threading.Event(), threading.Event()

    def slowly(found, path):
        if not first_is_writing.is_set():
            first_is_writing.set()
            second_is_done.wait(1)
        write_trips(found, path)

    monkeypatch.setattr(saving, "write_trips", slowly)
    with ThreadPoolExecutor(1) as pool:
        first = pool.submit(plan.save, tmp_path / "both")
        first_is_writing.wait()
        other.save(tmp_path / "both")
        second_is_done.set()
        first.result()
    assert contents(tmp_path / "both") == contents(tmp_path / "alone")


def test_a_run_killed_between_renames_leaves_whole_files_and_can_be_run_again(tmp_path):
    killer = (
        "import os, geodbscan.cli; replace = os.replace\n"
        "os.replace = lambda a, b: os._exit(9) if 'coverage' in str(b) else replace(a, b)\n"
        "geodbscan.cli.main()"
    )
    command = [sys.executable, "-c", killer, "plan", CLEAN, *OPTIONS, "--out", tmp_path]
    assert subprocess.run(command).returncode == 9
    left = {path.name: path.read_bytes() for path in tmp_path.glob("[!.]*")}
    assert "report.html" in left
    assert "summary.json" not in left
    assert run("plan", CLEAN, *OPTIONS, "--out", tmp_path).exit_code == 0
    assert left.items() <= {path.name: path.read_bytes() for path in tmp_path.iterdir()}.items()


def test_names_do_not_run_as_formulas(tmp_path):
    names = ["=1+1", "+SUM(A1)", "-2", "@cmd", "plain"]
    geodbscan.plan(CLEAN, existing=frame(town(0)[:5], name=names), stations=0, **FIXED).save(
        tmp_path
    )
    saved = pd.read_csv(tmp_path / "stations.csv")
    assert set(saved["name"]) == {"'=1+1", "'+SUM(A1)", "'-2", "'@cmd", "plain"}
    assert saved["lon"].dtype == float
