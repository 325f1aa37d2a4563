import numpy as np
import pandas as pd
import pytest
from kneed import KneeLocator

import geodbscan
from geodbscan import InputError
from geodbscan.hotspots import search
from tests.builders import SAMPLE, blobs, frame, metres, run, town

TOWN = frame(town(8, 3000, 3000))


def test_the_choice_beats_a_grid_of_settings_and_repeats():
    plan = geodbscan.plan(TOWN, max_stations=12)
    summary = plan.summary
    grid = [
        geodbscan.plan(TOWN, eps_m=e, min_samples=m).summary
        for e in (15, 40, 120)
        for m in (8, 25, 80)
    ]
    assert summary["stations"] <= 12
    assert summary["access"] >= max(s["access"] for s in grid if s["stations"] <= 12) - 0.005
    assert summary["access"] > summary["baseline"]["access"] > 0
    again = geodbscan.plan(TOWN, eps_m=summary["eps_m"], min_samples=summary["min_samples"])
    pd.testing.assert_frame_equal(again.stations, plan.stations)


@pytest.mark.parametrize("fixed", [{}, {"eps_m": 33}, {"min_samples": 2}, {"min_samples": 40}])
@pytest.mark.parametrize("most", [1, 5])
def test_the_cap_holds_on_all_trips_when_the_search_is_on_a_sample(monkeypatch, fixed, most):
    monkeypatch.setattr(search, "SAMPLE_POSITIONS", 400)
    summary = geodbscan.plan(TOWN, max_stations=most, **fixed).summary
    assert 1 <= summary["stations"] <= most
    assert {name: summary[name] for name in fixed} == fixed


def test_a_station_that_adds_under_half_a_point_is_left_out():
    assert len(geodbscan.plan(frame(blobs((0, 0, 2000), (3000, 0, 8), spread_m=3))).stations) == 1
    assert len(geodbscan.plan(frame(blobs((0, 0, 2000), (3000, 0, 30), spread_m=3))).stations) == 2


def test_few_rows_and_coarse_rows():
    few = geodbscan.plan(TOWN[::100])
    assert 0 < len(few.stations) <= 8  # The town has eight busy places.
    assert few.stations["trips_served"].min() >= 3
    assert geodbscan.plan(TOWN[:1]).summary["stations"] == 0
    coarse = geodbscan.plan(TOWN.round(2)).summary
    assert coarse["estimated"]["positions"] == "rounded"
    assert "too coarse" in coarse["warnings"][0]


def test_the_knee_is_that_of_the_true_k_distances():
    trips = pd.concat([TOWN[::3], TOWN[::30]])
    true_m = np.sort(np.sort(metres(trips, trips), axis=1)[:, 3])
    tuning = geodbscan.tune(trips)
    np.testing.assert_allclose(tuning.k_distances_m, true_m, atol=1e-5)
    knee = KneeLocator(range(len(true_m)), true_m, curve="convex", direction="increasing")
    summary = geodbscan.plan(trips, eps_m="knee").summary
    assert summary["eps_m"] == tuning.knee_m == pytest.approx(knee.knee_y, rel=1e-3)
    assert summary["min_samples"] == 4
    with pytest.raises(InputError, match="no knee"):
        geodbscan.plan(frame([(0, 0)] * 9), eps_m="knee")


def test_tune_marks_what_plan_chooses_and_its_rows_are_true(tmp_path):
    TOWN.to_csv(tmp_path / "a.csv")
    assert run("tune", tmp_path / "a.csv", "--out", tmp_path).exit_code == 0
    sweep, plan = pd.read_csv(tmp_path / "sweep.csv"), geodbscan.plan(TOWN).summary
    chosen = sweep[sweep["chosen"]].squeeze()
    for name in ("eps_m", "min_samples", "hotspots", "served_share", "access"):
        assert chosen[name] == pytest.approx(plan[name])
    assert chosen["outlier_share"] == pytest.approx(plan["outliers"] / 3000)
    assert (tmp_path / "tune.html").read_text().count("<img") == 7


def test_hdbscan_finds_a_dense_centre_and_a_sparse_suburb():
    trips = frame(
        np.vstack([blobs((0, 0, 200), (150, 0, 200)), blobs((5000, 0, 60), spread_m=200)])
    )
    plan = geodbscan.plan(trips, method="hdbscan", min_samples=50)
    assert metres(frame([(0, 0), (150, 0), (5000, 0)]), plan.stations).min(axis=1).max() < 90
    assert (plan.summary["hotspots"], plan.summary["eps_m"]) == (3, None)
    assert 1 <= geodbscan.plan(TOWN, method="hdbscan", max_stations=6).summary["stations"] <= 6


def test_hdbscan_honours_weights():
    trips = frame(blobs((0, 0, 12), (900, 0, 12), (2000, 0, 12)), n=[10] * 24 + [1] * 12)
    weighted = geodbscan.plan(trips, weight="n", method="hdbscan", min_samples=70)
    repeated = geodbscan.plan(
        trips.loc[trips.index.repeat(trips["n"])], method="hdbscan", min_samples=70
    )
    assert weighted.summary["hotspots"] == 2
    pd.testing.assert_frame_equal(weighted.stations, repeated.stations)


@pytest.mark.parametrize("xy", [[(0, 0)], [(0, 0)] * 40, [(0, 0), (9, 0), (900, 0)]], ids=len)
def test_every_command_copes_with_next_to_no_trips(tmp_path, xy):
    geodbscan.tune(frame(xy)).save(tmp_path)
    geodbscan.compare(frame(xy)).save(tmp_path)
    geodbscan.plan(frame(xy), method="hdbscan").save(tmp_path)
    assert {path.name for path in tmp_path.glob("*.html")} == {
        "tune.html",
        "compare.html",
        "report.html",
    }


def test_compare_scores_every_method_on_all_trips(tmp_path):
    # With both parameters DBSCAN counts the events. Siting is sure to win only if it does too.
    options = "--eps", 40, "--min-samples", 120, "--count-events"
    assert run("compare", SAMPLE, *options, "--out", tmp_path).exit_code == 0
    table = pd.read_csv(tmp_path / "compare.csv", index_col="method")
    plan = geodbscan.plan(SAMPLE, eps_m=40, min_samples=120)
    assert table.loc["DBSCAN", "access"] == pytest.approx(plan.summary["access"])
    assert table.loc["DBSCAN", "median_walk_m"] == pytest.approx(
        plan.trips["walk_m"].median(), abs=1
    )
    assert (table["stations"].drop("HDBSCAN") == plan.summary["stations"]).all()
    assert table["access"].idxmax() == "sited for access"
    assert "sample" in table.loc["hierarchical (Ward)", "note"]
    assert (tmp_path / "compare.html").read_text().count("<img") == len(table) == 6
