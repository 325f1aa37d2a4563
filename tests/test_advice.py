"""Advice rests on enough, and makes the plan that was scored."""

import numpy as np
import pandas as pd
import pytest

import geodbscan
from geodbscan import InputError
from tests.builders import FIXED, blobs, frame, run
from tests.demand.test_doors import rank_and_home

STANDS = frame([(0, 0), (1000, 0)])


def hours_of(first, last, days=1):
    hour = np.linspace(first, last, 200, endpoint=False) + 24 * (np.arange(200) % days)
    time = pd.Timestamp("2016-03-01") + pd.to_timedelta(hour, "h")
    return frame(blobs((0, 0, 150), (1000, 0, 50)), time=time)


@pytest.mark.parametrize("change", [{"close": 1}, {"relocate": 1}], ids=str)
@pytest.mark.parametrize(
    ("trips", "filters"),
    [
        (hours_of(0, 13), {}),
        (hours_of(6, 10, days=10), {}),
        (hours_of(6, 10), {"hours": "0-24"}),
        (hours_of(6, 10), {"start": "2016-03-01", "days": "tue"}),
    ],
)
def test_no_stand_is_closed_on_a_part_of_the_day(trips, filters, change):
    with pytest.raises(InputError, match=r"cover only \d+ of the day's 24 hours"):
        geodbscan.plan(trips, existing=STANDS, **change, **filters, **FIXED)


@pytest.mark.parametrize(
    ("trips", "filters"),
    [
        (hours_of(6, 24), {}),
        (hours_of(6, 10), {"hours": "6-10"}),
        (hours_of(0, 24, days=3), {"hours": "22-4"}),
        (hours_of(0, 24), {"start": "2016-03-01T06:00", "end": "2016-03-01T10:00"}),
        (hours_of(6, 10)[["lat", "lon"]], {}),
    ],
)
def test_unless_the_user_chose_that_part(trips, filters):
    assert len(geodbscan.plan(trips, existing=STANDS, close=1, **filters, **FIXED).closed) == 1


@pytest.mark.parametrize(("x", "is_said"), [(9000, True), (2500, False)])
def test_a_gain_far_from_every_stand_is_pointed_out(x, is_said):
    trips = frame(blobs((0, 0, 300), (x, 0, 150), (0, 900, 50)))
    warnings = geodbscan.plan(trips, existing=STANDS, stations=2, **FIXED).summary["warnings"]
    said = "75% of the gain comes from 1 new station over 2 km from every given stand (station 1)"
    assert (said in " ".join(warnings)) == is_said


def tricky_town():
    """A rank, a routine and a scatter. The last two make hotspots that earn no station."""
    random = np.random.default_rng(0)
    time = pd.Timestamp("2016-03-01") + pd.to_timedelta(random.uniform(0, 60, 1500), "D")
    scatter = frame(random.uniform(-1500, 1500, (1500, 2)), time=time)
    return pd.concat([rank_and_home(), scatter], ignore_index=True)


@pytest.mark.parametrize("options", [{}, {"walk_m": 150, "hours": "6-20"}, FIXED], ids=str)
@pytest.mark.parametrize("weight", [1, 20])
def test_the_advice_makes_the_plan_that_was_scored(options, weight):
    trips, options = tricky_town().assign(n=weight), options | {"weight": "n"}
    tuning = geodbscan.tune(trips, **options)
    made = geodbscan.plan(trips, **tuning.advice).summary
    assert {key: made[key] for key in tuning.summary["chosen"]} == tuning.summary["chosen"]
    assert (made["eps_m"], made["min_samples"]) == (tuning.eps_m, tuning.min_samples)
    comparison = geodbscan.compare(trips, **options)
    best = comparison.table.iloc[[0, -1]].nlargest(1, "access").iloc[0]
    made = geodbscan.plan(trips, **comparison.advice).summary
    assert [made[key] for key in ("stations", "access")] == best[["stations", "access"]].tolist()


@pytest.mark.parametrize("command", ["tune", "compare"])
def test_where_no_setting_finds_anything_there_is_no_advice(command, tmp_path):
    frame(np.random.default_rng(1).uniform(0, 4000, (500, 2))).to_csv(tmp_path / "a.csv")
    assert getattr(geodbscan, command)(tmp_path / "a.csv").advice is None
    said = run(command, tmp_path / "a.csv", "--out", tmp_path / "out").stdout
    page = (tmp_path / "out" / f"{command}.html").read_text()
    assert "finds a hotspot that could have a station" in page
    assert "geodbscan plan" not in said + page
