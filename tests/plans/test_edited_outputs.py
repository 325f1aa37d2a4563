import json
import shutil

import pandas as pd
import pyarrow.parquet as pq
import pytest

import geodbscan
from geodbscan import InputError
from tests.builders import CASES, FIXED, contents, run

CLEAN = CASES / "clean.csv"
OLD = CASES / "format-1"


@pytest.fixture(scope="module")
def plan():
    return geodbscan.plan(CLEAN, stations=2, **FIXED)


def swap(old, new):
    return lambda path: path.write_bytes(path.read_bytes().replace(old, new, 1))


def append(path):
    path.write_bytes(path.read_bytes() + b"# my note\n")


def add_column(path):
    pd.read_csv(path).assign(note="mine").to_csv(path, index=False)


def drop_row(path):
    path.write_bytes(b"".join(path.read_bytes().splitlines(True)[:-1]))


def add_key(path):
    path.write_text(json.dumps(json.loads(path.read_text()) | {"note": "mine"}))


def through_pandas(path):
    pd.read_parquet(path).assign(note="mine").to_parquet(path)


def through_arrow(path):
    pq.write_table(pq.read_table(path), path)


def assert_refused(result, folder, name):
    before = contents(folder)
    with pytest.raises(InputError, match=f"^[^ ]*{name} has been edited"):
        result.save(folder)
    assert contents(folder) == before


EDITS = [
    ("stations.csv", add_column),
    ("stations.csv", drop_row),
    ("stations.csv", swap(b"\n", b"\r\n")),
    ("stations.geojson", add_key),
    ("hotspots.geojson", swap(b'"trips": ', b'"trips": 1')),
    ("coverage.csv", drop_row),
    ("candidates.csv", add_column),
    ("report.html", append),
    ("plan.xlsx", append),
    ("plan.gpkg", swap(b"hotspots", b"coldspot")),
    ("summary.json", add_key),
    ("trips.parquet", through_pandas),
    ("trips.parquet", through_arrow),
]


@pytest.mark.parametrize(
    ("name", "edit"), [*EDITS, ("settings.toml", append), ("checksums.txt", append)]
)
def test_an_edited_file_is_kept(plan, tmp_path, monkeypatch, name, edit):
    plan.save(tmp_path)
    edit(tmp_path / name)
    assert_refused(plan, tmp_path, name)
    monkeypatch.setattr("geodbscan.api.plan_object.made_plan", None)
    done = run("plan", CLEAN, "--out", tmp_path)
    assert (done.exit_code, name in done.stderr) == (2, True)
    if name != "checksums.txt":
        (tmp_path / name).unlink()
        plan.save(tmp_path)


@pytest.mark.parametrize("is_old", [True, False])
def test_a_plan_with_no_checksums_is_never_replaced(plan, tmp_path, is_old):
    if is_old:
        shutil.copytree(OLD, tmp_path, dirs_exist_ok=True)
    else:
        plan.save(tmp_path)
        (tmp_path / "checksums.txt").unlink()
    before = contents(tmp_path)
    with pytest.raises(InputError, match="has no checksums"):
        plan.save(tmp_path)
    assert contents(tmp_path) == before


def test_edited_settings_may_be_the_config(plan, tmp_path):
    plan.save(tmp_path)
    for config, count in ((tmp_path / "settings.toml", 1), (tmp_path, 2)):
        swap(b"stations = %d" % (3 - count), b"stations = %d" % count)(tmp_path / "settings.toml")
        assert run("plan", "--config", config, "--out", tmp_path).exit_code == 0
        assert len(pd.read_csv(tmp_path / "stations.csv")) == count


@pytest.mark.parametrize("command", ["tune", "compare", "diff"])
def test_other_commands_keep_edited_files(plan, tmp_path, command):
    result = getattr(geodbscan, command)(*([plan, plan] if command == "diff" else [CLEAN]))
    result.save(tmp_path)
    for name, data in contents(tmp_path).items():
        (add_key if name.suffix == ".json" else append)(tmp_path / name)
        assert_refused(result, tmp_path, name)
        (tmp_path / name).write_bytes(data)
    result.save(tmp_path)


@pytest.mark.parametrize("option", ["area", "exclude", "existing", "districts", "candidates"])
def test_an_input_under_a_tilde_is_never_replaced(plan, tmp_path, monkeypatch, option):
    monkeypatch.setenv("HOME", str(tmp_path))
    plan.save(tmp_path)
    before = contents(tmp_path)
    done = run("plan", CLEAN, f"--{option}=~/hotspots.geojson", "--stations=1", "--out=~")
    assert "would replace the input" in done.stderr
    assert contents(tmp_path) == before
