"""A saved plan opens whole, whichever release saved it."""

import json
import shutil

import geopandas
import pandas as pd
import pytest

import geodbscan
from geodbscan import InputError
from tests.builders import CASES, FIXED, SAMPLE, blobs, contents, frame, run, town

FORMAT_1 = CASES / "format-1"
TABLES = ("stations", "hotspots", "trips", "coverage", "station_hours", "candidates", "districts")
DISTRICTS = SAMPLE.with_name("synthetic-districts.geojson")
PLANS = {
    "everything": lambda: geodbscan.plan(
        SAMPLE,
        end="2026-03-04",
        stations=3,
        streets=SAMPLE.with_name("synthetic-streets.geojson"),
        existing=SAMPLE.with_name("synthetic-stands.csv"),
        districts=DISTRICTS,
        dwell_s=300,
        sample_share=0.1,
        stand_share=0.3,
        keep="fleet",
        **FIXED,
    ).edit(drop=[2]),
    "an index, own columns and weights": lambda: geodbscan.plan(
        frame(town(0), code="12", n=[0, 3] * 200).set_axis([f"t{i}" for i in range(400)]),
        keep="code",
        weight="n",
        stations=2,
        existing=frame([(0, 0), (9, 900)], name=["NA", "=1"]),
    ),
    "hours with no dates": lambda: geodbscan.plan(
        frame(blobs((0, 0, 60), (2000, 0, 5)), time="03/04/2016 08:15"), **FIXED
    ),
    "no hotspot": lambda: geodbscan.plan(CASES / "no-hotspot.csv", **FIXED),
    "scored": lambda: geodbscan.plan(frame(town(0)), **FIXED).score(frame(town(1))),
}


@pytest.mark.parametrize("kind", PLANS)
def test_a_plan_opens_as_it_was_and_saves_as_it_did(tmp_path, kind):
    plan = PLANS[kind]()
    plan.save(tmp_path / "a")
    opened = geodbscan.open_plan(tmp_path / "a")
    assert opened.summary == plan.summary
    for name in TABLES:
        if getattr(plan, name) is None:
            assert getattr(opened, name) is None
        else:
            pd.testing.assert_frame_equal(getattr(opened, name), getattr(plan, name), obj=name)
    opened.save(tmp_path / "b")
    first, second = contents(tmp_path / "a"), contents(tmp_path / "b")
    assert [str(name) for name in first if first[name] != second[name]] == []


def test_format_1_opens_whole(tmp_path):
    plan, summary = (
        geodbscan.open_plan(FORMAT_1),
        json.loads((FORMAT_1 / "summary.json").read_text()),
    )
    assert {key: plan.summary[key] for key in summary} == summary
    pd.testing.assert_frame_equal(plan.trips, pd.read_parquet(FORMAT_1 / "trips.parquet"))
    assert len(plan.hotspots) == summary["hotspots"]
    true_shapes = geopandas.read_file(DISTRICTS).set_index("name").geometry
    for district in plan.districts.dropna(subset="geometry").itertuples():
        assert district.geometry.hausdorff_distance(true_shapes[district.district]) < 1e-4
    assert plan.districts.geometry.count() == 5
    plan.save(tmp_path, tiles="none")
    for old in FORMAT_1.glob("*.csv"):
        pd.testing.assert_frame_equal(pd.read_csv(tmp_path / old.name), pd.read_csv(old))
    assert geodbscan.open_plan(tmp_path).summary["format"] == 2
    again = geodbscan.plan(config=tmp_path / "settings.toml")
    assert again.stations[["lat", "lon"]].equals(plan.stations[["lat", "lon"]])
    assert again.stations["trips_served"].equals(plan.stations["trips_served"])


def test_format_2_opens_whole_and_can_be_saved_and_edited(tmp_path):
    folder = CASES / "format-2" / "plan"
    plan, summary = geodbscan.open_plan(folder), json.loads((folder / "summary.json").read_text())
    assert {key: plan.summary[key] for key in summary} == summary
    pd.testing.assert_frame_equal(plan.trips, pd.read_parquet(folder / "trips.parquet"))
    plan.save(tmp_path, tiles="none")
    for old in folder.glob("*.csv"):
        assert (tmp_path / old.name).read_bytes() == old.read_bytes()
    lost = plan.stations.set_index("station")["trips_lost_if_closed"]
    edited = plan.edit(drop=[lost.index[0]]).summary
    assert edited["served"] == summary["served"] - lost.iloc[0]
    assert edited["bays_needed"] > 0


def test_format_1_can_be_edited_and_used_as_a_base(tmp_path):
    plan = geodbscan.open_plan(FORMAT_1)
    lost = plan.stations["trips_lost_if_closed"][1]
    for edited in (plan.edit(drop=[2]), geodbscan.plan(base=FORMAT_1, drop=[2])):
        assert edited.summary["served"] == plan.summary["served"] - lost
        assert edited.summary["bays"] > 0
        assert "synthetic-districts.geojson" in edited.summary["warnings"][-1]
    shutil.copytree(FORMAT_1, tmp_path / "old")
    shutil.copy(DISTRICTS, tmp_path)
    assert "district" in geodbscan.plan(base=tmp_path / "old").stations


def test_notes_added_to_a_saved_table_open_with_it(tmp_path):
    shutil.copytree(FORMAT_1, tmp_path, dirs_exist_ok=True)
    table = pd.read_csv(tmp_path / "stations.csv").assign(note="seen")
    table.round(6).to_csv(tmp_path / "stations.csv", index=False)
    assert geodbscan.open_plan(tmp_path).stations["note"].eq("seen").all()


@pytest.mark.parametrize("harm", ["removed", "emptied", "halved"])
@pytest.mark.parametrize(
    "name", ["summary.json", "trips.parquet", "hotspots.geojson", "stations.csv", "coverage.csv"]
)
def test_a_damaged_folder_is_refused_with_the_files_name(tmp_path, name, harm):
    geodbscan.plan(frame(town(0)), **FIXED).save(tmp_path)
    data = (tmp_path / name).read_bytes()
    (tmp_path / name).unlink()
    if harm != "removed":
        (tmp_path / name).write_bytes(data[: len(data) // 2 * (harm == "halved")])
    with pytest.raises(InputError, match=name):
        geodbscan.open_plan(tmp_path)


def test_another_plans_trips_a_wrong_type_and_a_newer_format_are_refused(tmp_path):
    for name, stations in (("a", 2), ("b", 3)):
        geodbscan.plan(frame(town(0)), stations=stations, **FIXED).save(tmp_path / name)
    shutil.copy(tmp_path / "b/trips.parquet", tmp_path / "a")
    with pytest.raises(InputError, match=r"damaged: trips\.parquet"):
        geodbscan.open_plan(tmp_path / "a")
    summary = json.loads((tmp_path / "b/summary.json").read_text())
    for change, message in (({"walk_m": "far"}, "damaged.*walk_m"), ({"format": 99}, "Upgrade")):
        (tmp_path / "b/summary.json").write_text(json.dumps(summary | change))
        with pytest.raises(InputError, match=message):
            geodbscan.open_plan(tmp_path / "b")
    done = run("plan", SAMPLE, "--base", tmp_path / "b", "--out", tmp_path / "c")
    assert (done.exit_code, "format 99" in done.stderr) == (2, True)
