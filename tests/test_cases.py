"""Small files with their right results, through the command line."""

import json

import pandas as pd
import pytest

from tests.builders import CASES, metres, run

GIVEN = ["--eps", "50m", "--min-samples", 10]
FOLDERS = {".": GIVEN, "reading": GIVEN, "field": GIVEN, "defaults": [], "time": []}


@pytest.mark.parametrize(
    ("folder", "case"),
    [
        pytest.param(folder, case, id=case["about"][:50])
        for folder in FOLDERS
        for case in json.loads((CASES / folder / "cases.json").read_text())
    ],
)
def test_case(folder, case, tmp_path, monkeypatch):
    monkeypatch.chdir(CASES / folder)
    out = tmp_path / "out"
    done = run("plan", case["file"], *FOLDERS[folder], "--out", out, *case["args"])
    if "error" in case:
        assert done.exit_code == 2
        assert case["error"].lower() in done.stderr.replace(case["file"], "").lower()
        assert not out.exists()
        return
    assert done.exit_code == 0, done.stderr
    summary, expected = json.loads((out / "summary.json").read_text()), case.get("summary", {})
    summary["rejected"] = {reason: count for reason, count in summary["rejected"].items() if count}
    assert {key: summary[key] for key in expected} == expected
    assert sorted(summary["files"]) == sorted(path.name for path in out.iterdir())
    trips, stations = pd.read_parquet(out / "trips.parquet"), pd.read_csv(out / "stations.csv")
    assert len(trips) == summary["rows_read"]
    if "station_near" in case:
        assert metres(stations[:1], case["station_near"]).item() < 10
    if "stations_at" in case:
        assert len(stations) == len(case["stations_at"])
        assert metres(stations, case["stations_at"]).min(axis=0).max() < 25
    for column, (low, high) in case.get("first_station", {}).items():
        assert low <= stations[column][0] <= high
    if "times" in case:
        times = trips["time"][trips["rejected"].isna()]
        assert times.notna().all()
        assert [str(times.min()), str(times.max())] == case["times"]
