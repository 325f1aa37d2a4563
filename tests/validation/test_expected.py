import numpy as np
import pandas as pd
import pytest

import geodbscan
from geodbscan.report.text import plan_text
from tests.builders import FIXED, blobs, frame, metres

RANDOM = np.random.default_rng(5)
CENTRES = RANDOM.uniform(0, 7000, (70, 2))
CITY = frame(CENTRES[RANDOM.zipf(1.3, 20_000) % 70] + RANDOM.normal(0, 220, (20_000, 2)))


@pytest.mark.parametrize("options", [{}, {"stations": 40}])
def test_the_expected_figures_come_true_on_the_whole_city(options):
    rows = []
    for seed in range(4):
        plan = geodbscan.plan(CITY.sample(300, random_state=seed), **options)
        walk_m, found = metres(CITY, plan.stations).min(axis=1), plan.summary
        share, access = (walk_m <= 300).mean(), np.maximum(1 - walk_m / 300, 0).mean()
        low, high = found["expected_share_range"]
        errors = found["expected_share"] - share, found["expected_access"] - access
        rows.append([*errors, found["served_share"] - share, low <= share <= high])
    share_error, access_error, flattery, in_range = np.mean(rows, axis=0)
    assert max(abs(share_error), abs(access_error)) < 0.04
    assert in_range >= 0.75
    assert flattery > 0.1 or not options


def period(random, days, day_sd=0.0, week_sd=0.0, trips_a_day=2000):
    """Counts at a stand and far from it. Weekends are far worse served than weekdays."""
    dates = pd.date_range("2016-04-04", periods=days)
    share = np.where(dates.day_of_week < 5, 0.6, 0.35) + random.normal(0, day_sd, days)
    share += random.normal(0, week_sd, -(-days // 7)).repeat(7)[:days]
    served = random.binomial(trips_a_day, share)
    counts = np.append(served, trips_a_day - served)
    return frame([(0, 0)] * days + [(2000, 0)] * days, time=dates.append(dates), n=counts)


def scored(trips):
    return geodbscan.plan(trips, weight="n", base=frame([(0, 0)]), **FIXED).summary


@pytest.mark.parametrize(
    ("days", "day_sd", "week_sd", "widest"),
    [(14, 0, 0, 0.025), (14, 0.015, 0, 0.06), (28, 0.01, 0.015, 0.07)],
)
def test_the_range_holds_the_next_period(days, day_sd, week_sd, widest):
    random, held, widths = np.random.default_rng(0), [], []
    for _ in range(12):
        low, high = scored(period(random, days, day_sd, week_sd))["expected_share_range"]
        later = [period(random, days, day_sd, week_sd)["n"] for _ in range(10)]
        held += [low <= n[:days].sum() / n.sum() <= high for n in later]
        widths.append(high - low)
    assert np.mean(held) >= 6 / 7
    assert np.mean(widths) <= widest


def test_with_few_days_the_range_says_that_it_is_for_chance_alone():
    few, enough = (scored(period(np.random.default_rng(0), days, 0.02)) for days in (7, 14))
    assert (few["expected_range_for"], enough["expected_range_for"]) == ("chance", "days")
    assert "for chance alone" in " ".join(plan_text.likely_range(few))
    low, high = (round(100 * end) for end in enough["expected_share_range"])
    said = f"In the next period like this one, the share is likely to be {low}% to {high}%."
    assert list(plan_text.likely_range(enough)) == [said]


def test_stations_that_were_only_scored_have_nothing_taken_off():
    found = geodbscan.plan(CITY[:300], existing=frame(CENTRES), stations=0).summary
    assert found["expected_share"] == found["served_share"]


def test_an_edit_keeps_the_optimism_of_its_base():
    plan = geodbscan.plan(CITY[:300], stations=40)
    edited = plan.edit(drop=[40]).summary
    assert edited["served_share"] - edited["expected_share"] > 0.08


@pytest.mark.parametrize("options", [{}, FIXED | {"min_samples": 5}, {"cover": 0.7}])
def test_the_holdout_has_no_more_stations_than_the_plan(options):
    trips = CITY[:2000].assign(time=pd.date_range("2016-03-01", periods=2000, freq="7min"))
    found = geodbscan.plan(trips, **options).summary
    assert 0.7 * found["stations"] <= found["holdout_stations"] <= found["stations"]


def test_the_baseline_leaves_stands_where_they_are():
    trips = frame(blobs((0, 0, 100), (2000, 0, 100), (4000, 0, 100), (6000, 0, 100)))
    stands = frame([(0, 900), (0, 1800), (0, 2700)])
    found = geodbscan.plan(trips, existing=stands, stations=1).summary
    assert found["baseline"]["served_share"] == 0.25


@pytest.mark.parametrize(("hours", "idle"), [(3, []), (24, [2])])
def test_a_stand_is_not_called_idle_from_a_few_hours(hours, idle):
    time = pd.Timestamp("2016-03-01") + pd.to_timedelta(np.arange(480) * hours / 480, "h")
    stands = frame([(0, 0), (900, 0)])
    found = geodbscan.plan(frame(blobs((0, 0, 480)), time=time), existing=stands, stations=0)
    assert found.summary["existing"]["idle"] == idle
