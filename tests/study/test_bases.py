"""What a plan takes from the plan that it starts from."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
import shapely

import geodbscan
from geodbscan import InputError
from geodbscan.plans import older_summaries
from geodbscan.plans import summary as summary_types
from geodbscan.report.text import diff_text
from tests.builders import CASES, FIXED, SAMPLE, at, frame, layer, metres, run, town

HERE = tuple(at((300, 1200))[0])
ALL = layer([shapely.box(-900, -900, 2999, 2999)], name=["All"])


def month(seed, trips=600, start="2026-04-01"):
    """Trips that are spread evenly over 4 km and 30 days, so that any plan is mostly luck."""
    random = np.random.default_rng(seed)
    times = pd.date_range(start, periods=trips, freq=pd.Timedelta(days=30) / trips)
    return frame(random.uniform(0, 4000, (trips, 2)), time=times, fleet=["a", "b"] * (trips // 2))


def allowance(plan):
    return plan.summary["served_share"] - plan.summary["expected_share"]


@pytest.fixture(scope="module")
def april(tmp_path_factory):
    folder = tmp_path_factory.mktemp("april")
    month(0).to_csv(folder / "trips.csv", index=False)
    geodbscan.plan(folder / "trips.csv", stations=20, goal="served", **FIXED).save(folder / "a")
    return folder


@pytest.fixture
def job(april, tmp_path):
    return shutil.copytree(april, tmp_path / "job")


def test_the_allowance_for_overfitting_follows_the_trips_that_were_seen(job):
    first, a = geodbscan.open_plan(job / "a"), job / "a"
    truth = (metres(month(9, 20_000), first.stations).min(axis=1) <= 300).mean()
    assert first.summary["served_share"] > truth + 0.1
    assert first.summary["expected_share"] == pytest.approx(truth, abs=0.05)
    shutil.copy(a / "stations.csv", job / "copy.csv")
    one_more = pd.concat([month(0), month(1)[:1]])
    for again in (
        geodbscan.plan(base=a, end="2026-04-20"),
        geodbscan.plan(one_more, base=a),
        first.score(one_more),
        geodbscan.plan(month(0), base=job / "copy.csv", **FIXED),
        geodbscan.plan(one_more, base=job / "copy.csv", drop=[3], **FIXED),
        first.score(month(1)).score(one_more),
    ):
        assert allowance(again) == pytest.approx(allowance(first), rel=0.25)
    half_seen = first.score(pd.concat([month(0), month(1)]))
    assert allowance(half_seen) == pytest.approx(allowance(first) / 2, rel=0.3)
    for base in (a, job / "copy.csv"):
        unseen = geodbscan.plan(month(1), base=base, **FIXED)
        kinds = [warning["kind"] for warning in unseen.summary["warning_details"]]
        assert (allowance(unseen), "table_of_unknown_trips" in kinds) == (0, base != a)


def test_a_plan_saved_with_no_sample_of_its_trips_keeps_its_allowance(job):
    summary = json.loads((job / "a/summary.json").read_text())
    sample = summary.pop("chosen_from")
    (job / "a/summary.json").write_text(json.dumps(summary))
    assert geodbscan.open_plan(job / "a").summary["chosen_from"] == sample


@pytest.mark.parametrize("fate", ["cut short", "deleted"])
def test_a_base_brings_its_own_saved_trips(job, fate):
    expected = geodbscan.open_plan(job / "a").edit(drop=[3])
    early = geodbscan.plan(job / "trips.csv", base=job / "a", end="2026-04-10")
    month(0)[:100].to_csv(job / "trips.csv", index=False)
    if fate == "deleted":
        (job / "trips.csv").unlink()
    assert run("plan", "--base", job / "a", "--drop", 3, "--out", job / "b").exit_code == 0
    for plan in (geodbscan.open_plan(job / "b"), geodbscan.plan(config=job / "b")):
        for key in ("trips", "served", "expected_share", "inputs", "reading"):
            assert plan.summary[key] == expected.summary[key], key
    filtered = geodbscan.plan(base=job / "b", end="2026-04-10").summary
    assert (filtered["trips"], filtered["reading"]) == (200, early.summary["reading"])
    with pytest.raises(InputError, match="changed since" if fate == "cut short" else r"trips\.csv"):
        geodbscan.plan(base=job / "a", where="fleet=a")


def test_a_filter_is_widened_from_the_first_files_or_refused(job):
    geodbscan.plan(job / "trips.csv", end="2026-04-10", stations=2, **FIXED).save(job / "early")
    assert geodbscan.plan(base=job / "early", end="2026-04-20").summary["trips"] == 400
    assert geodbscan.plan(base=job / "early", where="fleet=a").summary["trips"] == 100
    geodbscan.plan(base=job / "early", drop=[1]).save(job / "b")
    geodbscan.plan(base=job / "b", drop=[2]).save(job / "c")
    assert geodbscan.plan(base=job / "c", end="2026-04-20", where="fleet=a").summary["trips"] == 200
    geodbscan.plan(month(0), end="2026-04-10", stations=2, **FIXED).save(job / "frame")
    assert geodbscan.plan(base=job / "frame", end="2026-04-10").summary["trips"] == 200
    with pytest.raises(InputError, match="another end, which cannot be undone"):
        geodbscan.plan(base=job / "frame", end="2026-04-20")
    with pytest.raises(InputError, match="another sample_share"):
        geodbscan.plan(base=job / "frame", sample_share={"trips.csv": 0.5})


def test_other_shares_reweigh_the_first_files_at_any_remove(job):
    geodbscan.plan(base=job / "a", sample_share={"trips.csv": 0.1}).save(job / "b")
    geodbscan.plan(base=job / "b").save(job / "c")
    for share, trips in ((None, 6000), ({"trips.csv": 0.5}, 1200), (0.5, 600)):
        assert geodbscan.plan(base=job / "c", sample_share=share).summary["trips"] == trips


def test_a_plan_of_zones_is_a_base_by_the_same_ids(tmp_path):
    """Both columns of the polygons have the trips' ids, and only the first name tells which."""
    boxes = [shapely.box(x, 0, x + 500, 500) for x in (0, 2000)]
    zones = layer(boxes, ward=[1, 2], cell=[2, 1])
    first = geodbscan.plan(pd.DataFrame({"ward": [1] * 90 + [2] * 10}), zones=zones, stations=1)
    first.save(tmp_path / "a")
    geodbscan.plan(base=first).save(tmp_path / "b")
    for again in (geodbscan.plan(base=tmp_path / "a"), geodbscan.plan(config=tmp_path / "b")):
        assert again.summary["served"] == first.summary["served"] > 50


def test_a_plan_with_no_stations_is_a_base(tmp_path):
    empty = geodbscan.plan(frame(town(0)), eps_m=1, min_samples=50)
    empty.save(tmp_path)
    for base in (empty, tmp_path):
        assert geodbscan.plan(base=base, stations=2).stations["station"].tolist() == [1, 2]


def test_a_base_keeps_the_hotspots_that_it_chose(tmp_path):
    first = geodbscan.plan(frame(town(3, 3000)), existing=frame([(500, 500)]))
    first.save(tmp_path / "a")
    geodbscan.plan(base=tmp_path / "a").save(tmp_path / "b")
    pd.testing.assert_frame_equal(geodbscan.plan(base=tmp_path / "b").hotspots, first.hotspots)
    assert geodbscan.plan(base=tmp_path / "a", **FIXED).summary["eps_m"] == 50


def test_settings_refuse_a_base_that_was_replaced(job):
    a, b = job / "a", job / "b"
    run("plan", "--base", a, "--drop", 3, "--out", b)
    before = (b / "stations.csv").read_bytes()
    run("plan", "--config", a, "--out", a)
    assert run("plan", "--config", b / "settings.toml", "--out", b).exit_code == 0
    run("plan", job / "trips.csv", "--stations", 5, "--out", a)
    done = run("plan", "--config", b / "settings.toml", "--out", b)
    assert (done.exit_code, "has been replaced" in done.stderr) == (2, True)
    assert (b / "stations.csv").read_bytes() == before
    assert len(geodbscan.plan(config=b, base=a).stations) == 4
    shutil.rmtree(a)
    with pytest.raises(InputError, match=r"no file or folder .*a\."):
        geodbscan.plan(config=b)


def test_a_base_with_no_change_is_the_same_plan(job):
    first = geodbscan.open_plan(job / "a")
    shutil.copy(job / "a/stations.csv", job / "copy.csv")
    for again in (
        geodbscan.plan(base=job / "a"),
        first.edit(),
        geodbscan.plan(month(0), base=job / "copy.csv", **FIXED),
    ):
        pd.testing.assert_frame_equal(again.stations, first.stations.drop(columns="stable"))
        pd.testing.assert_frame_equal(again.coverage, first.coverage)
    # After a change the order is chosen afresh, and still for the served share.
    added = first.edit(drop=[2]).stations.sort_values("build_order")["trips_added"]
    assert added.is_monotonic_decreasing


def test_an_added_station_takes_the_next_phase():
    trips = frame(town(4, 900))
    phased = geodbscan.plan(trips, stations=[2, 4], **FIXED)
    row = pd.DataFrame([{"lat": HERE[0], "lon": HERE[1]}])
    table = pd.concat([pd.DataFrame(phased.stations.drop(columns="geometry")), row])
    for added in (phased.edit(add=[HERE]), geodbscan.plan(trips, base=table, **FIXED)):
        assert added.stations["phase"].tolist() == [*phased.stations["phase"], 3]
        assert added.summary["phases"][:2] == [
            p | {"alone": None} for p in phased.summary["phases"]
        ]
        assert added.summary["phases"][2]["stations"] == 5
    later = geodbscan.plan(base=geodbscan.plan(trips, stations=1, **FIXED), stations=[1, 2])
    assert sorted(later.stations["phase"]) == [1, 1, 2]


@pytest.mark.parametrize(("column", "value"), [("phase", 7), ("max_bays", 2), ("fixed", True)])
def test_a_changed_column_is_kept_or_refused(tmp_path, column, value):
    plan = geodbscan.plan(frame(town(4)), stations=[1, 2], existing=frame([(9, 9)]), **FIXED)
    plan.stations[column] = value
    if column != "fixed":
        with pytest.raises(InputError, match="base=plan"):
            plan.save(tmp_path)
        plan = geodbscan.plan(base=plan)
    plan.save(tmp_path)
    assert geodbscan.open_plan(tmp_path).stations[column].tolist() == [value] * 3


def test_a_tables_own_street_and_district_are_kept(tmp_path):
    labels = {"street": ["High St", "Low St"], "district": ["North", "South"]}
    trips, table = (
        frame(town(4)),
        frame([(0, 0), (700, 700)], station=[1, 2], side=["n", "s"], **labels),
    )
    plan = geodbscan.plan(trips, base=table, **FIXED)
    plan.save(tmp_path / "a")
    shutil.copy(tmp_path / "a/stations.csv", tmp_path / "copy.csv")
    for later in (
        plan,
        plan.edit(move={1: HERE}),
        geodbscan.plan(base=tmp_path / "a"),
        geodbscan.plan(trips, base=tmp_path / "copy.csv", **FIXED),
    ):
        assert later.stations[[*labels, "own_side"]].to_dict("list") == labels | {
            "own_side": ["n", "s"]
        }
    counted = geodbscan.plan(base=plan, districts=ALL)
    assert counted.stations["district"].tolist() == ["All", "All"]
    assert counted.stations["own_district"].tolist() == labels["district"]
    counted.stations.loc[0, "street"] = "New St"
    counted.save(tmp_path / "b")
    assert geodbscan.open_plan(tmp_path / "b").stations["street"].tolist() == ["New St", "Low St"]
    by_district = geodbscan.plan(trips, stations=1, districts=ALL, **FIXED)
    by_district.stations["district"] = "Mine"
    assert by_district.edit().stations.loc[0, ["district", "own_district"]].tolist() == [
        "All",
        "Mine",
    ]


def test_a_spacing_that_the_base_breaks_is_said():
    trips, table = frame(town(4)), frame([(0, 0), (100, 0), (900, 0)])
    (warning,) = geodbscan.plan(trips, base=table, spacing_m=200, **FIXED).summary["warnings"]
    assert warning.startswith("2 new stations from the earlier plan are closer")
    assert not geodbscan.plan(trips, base=table, spacing_m=50, **FIXED).summary["warnings"]


def test_shares_by_file_follow_those_files_alone(tmp_path):
    for seed, name in enumerate("abc"):
        month(seed, 100).to_csv(tmp_path / f"{name}.csv", index=False)
    a, b, c = sorted(tmp_path.iterdir())
    bays = {"dwell_s": 60, "stand_share": 1}
    plan = geodbscan.plan([a, b], sample_share={"a.csv": 0.1, "b.csv": 0.5}, stations=2, **bays)
    assert (plan.score(b).summary["trips"], plan.edit(drop=[1]).summary["trips"]) == (200, 1200)
    for other in (plan.score(c), plan.score(month(2, 100)), geodbscan.plan(c, base=plan)):
        assert (other.summary["trips"], other.summary["bays"]) == (100, None)
        assert any("bays were not counted" in warning for warning in other.summary["warnings"])
    assert plan.score(c, sample_share=0.1).summary["bays"] > 0


def test_a_diff_of_one_plan_on_two_months_gives_both_shares(april):
    first = geodbscan.open_plan(april / "a")
    may = month(1, 620, "2026-05-01")
    may.loc[619, "time"] = pd.Timestamp("2026-05-31")
    shares = [(metres(t, first.stations).min(axis=1) <= 300).mean() for t in (month(0), may)]
    summary = geodbscan.diff(first, first.score(may)).summary
    both = f"{shares[0]:.1%} in April, {shares[1]:.1%} in May."
    assert diff_text.answer(summary) == f"The same stations serve {both}"
    assert "stays at" not in " ".join(diff_text.context(summary))
    changed = geodbscan.diff(first, first.score(may, end="2026-05-09").edit(drop=[1])).summary
    assert "% from 1 to 9 May." in list(diff_text.context(changed))[-1]


@pytest.mark.parametrize("folder", ["format-1", "format-2/plan"])
def test_a_new_field_of_the_summary_damages_no_saved_plan(monkeypatch, folder):
    for kind in (summary_types.PlanSummary, summary_types.Lineage, summary_types.Period):
        monkeypatch.setitem(kind.__annotations__, "brand_new", int)
    older_summaries._with_optional_keys.cache_clear()
    summary = geodbscan.open_plan(CASES / folder).summary
    older_summaries._with_optional_keys.cache_clear()
    before = summary["closed"]["before"] if summary["closed"] else summary["existing"]
    assert summary["brand_new"] is None
    assert summary["today"]["served_share"] == before["served_share"]


def test_a_format_2_plan_keeps_its_closure_through_an_edit():
    plan = geodbscan.open_plan(CASES / "format-2/plan")
    stands = pd.read_csv(SAMPLE.with_name("synthetic-stands.csv"))
    edited = plan.edit(drop=[1])
    assert edited.summary["today"] == plan.summary["today"]
    assert edited.summary["today"]["stations"] == len(stands)
    assert sorted(edited.closed["name"]) == ["Central Station", "Old Market"]
