import json

import numpy as np
import pandas as pd
import pytest

import geodbscan
from geodbscan import InputError
from tests.builders import blobs, frame, metres, run

SHARES = {"big.csv": "1%", "small.csv": "40%"}


@pytest.fixture
def fleets(tmp_path):
    """The big fleet has fewer rows and ten times the trips."""
    (folder := tmp_path / "fleets").mkdir()
    for name, x, rows in (("big.csv", 0, 100), ("small.csv", 3000, 400)):
        time = pd.date_range("2016-03-01", "2016-03-01 23:59", rows)
        frame(blobs((x, 0, rows), spread_m=30), time=time).to_csv(folder / name, index=False)
    return folder


def test_shares_weight_siting_and_scores_and_survive_saving(fleets, tmp_path):
    flags = [f"--sample-share={fleets / name}={share}" for name, share in SHARES.items()]
    assert run("plan", fleets, *flags, "--stations", 1, "--out", tmp_path / "a").exit_code == 0
    plan = geodbscan.open_plan(tmp_path / "a")
    assert metres(plan.stations, frame([(0, 0)])).item() < 30
    assert plan.summary["served_share"] == pytest.approx(10 / 11, abs=0.005)
    assert str(tmp_path) not in json.dumps(plan.summary)
    for again in (plan.edit(add=[(40.76, -73.99)]), geodbscan.plan(base=tmp_path / "a")):
        assert again.summary["trips"] == plan.summary["trips"]


def test_bays_are_those_of_each_file_at_its_own_share(fleets):
    sizing = {"dwell_s": 60, "stand_share": 1, "eps_m": 100, "min_samples": 200}
    both = geodbscan.plan(fleets, sample_share=SHARES, **sizing).stations
    alone = geodbscan.plan(fleets / "big.csv", sample_share="1%", **sizing | {"min_samples": 5})
    assert both["peak_taxis_per_hour"][0] == alone.stations["peak_taxis_per_hour"][0]


def test_heavy_rows_do_not_make_chance_clumps_stand_out(tmp_path):
    frame(np.random.default_rng(0).uniform(0, 5000, (400, 2))).to_csv(tmp_path / "a.csv")
    assert not len(geodbscan.plan(tmp_path, sample_share={"a.csv": 0.01}).stations)
    sited = geodbscan.plan(tmp_path, sample_share={"a.csv": 0.01}, stations=30).summary
    assert sited["served_share"] - sited["expected_share"] > 0.1


@pytest.mark.parametrize(
    ("shares", "message"),
    [({"big.csv": 0.1}, "none for small.csv"), (SHARES | {"x.csv": 1}, "x.csv")],
)
def test_a_file_left_out_or_misnamed_is_an_error(fleets, shares, message):
    with pytest.raises(InputError, match=message):
        geodbscan.plan(fleets, sample_share=shares)
