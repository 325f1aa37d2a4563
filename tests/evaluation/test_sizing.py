"""Bays are sized for the busiest hour that recurs each week."""

import html
import re

import numpy as np
import pandas as pd
import pytest

import geodbscan
from tests.builders import blobs, frame

SIZING = {"dwell_s": "5min", "sample_share": 1, "stand_share": 1}
SATURDAY_NIGHT = 5 * 24 + 23


def week(peak=6):
    rates = np.full(168, 6.0)
    rates[SATURDAY_NIGHT] = peak
    return rates


def arrivals(rates, x=0, seed=0):
    """Poisson trips at one place, from its trips an hour in each hour from a Monday."""
    random = np.random.default_rng(seed)
    hour = np.repeat(np.arange(len(rates)), random.poisson(rates))
    time = pd.Timestamp("2016-04-04") + pd.to_timedelta(hour + random.random(len(hour)), "h")
    return frame(blobs((x, 0, len(hour)), spread_m=20, seed=seed), time=time)


def sized(trips, stands=None, **options):
    stands = frame([(0, 0)]) if stands is None else stands
    given = {"eps_m": 50, "min_samples": 1000, "holdout": False} | SIZING | options
    return geodbscan.plan(trips, existing=stands, stations=0, **given)


def peak_of(trips, **options):
    return sized(trips, **options).stations["peak_taxis_per_hour"][0]


@pytest.mark.parametrize("weeks", [1, 2, 8])
def test_a_weekly_peak_is_sized_for_as_it_was_counted(weeks):
    trips = arrivals(np.tile(week(60), weeks))
    in_peak = (trips["time"].dt.day_of_week == 5) & (trips["time"].dt.hour == 23)
    assert peak_of(trips) == pytest.approx(in_peak.sum() / weeks, abs=0.01)


@pytest.mark.parametrize("weeks", [2, 8])
def test_an_hour_that_was_busy_once_is_not(weeks):
    once = np.concatenate([week(100), np.tile(week(), weeks - 1)])
    assert peak_of(arrivals(once)) == pytest.approx(6, abs=1)


@pytest.mark.parametrize("share", [0.025, 0.2])
def test_the_noise_of_a_thin_sample_is_no_peak(share):
    hour = np.arange(168 * 8)
    peaks = np.arange(1, 13) * 10
    # Each place has a day of its own shape, and is a third busier at weekends.
    days = [(2 + np.cos((hour - 2 * n) * np.pi / 12)) / 3 for n in range(12)]
    weekend = np.where(hour % 168 >= 120, 1, 0.75)
    places = [arrivals(peaks[n] * days[n] * weekend * share, 1000 * n, n) for n in range(12)]
    stands = frame([(1000 * n, 0) for n in range(12)])
    table = sized(pd.concat(places, ignore_index=True), stands, sample_share=share).stations
    assert table["peak_taxis_per_hour"].sum() == pytest.approx(peaks.sum(), rel=0.15)


def test_a_table_of_counts_by_the_hour_keeps_a_modest_peak():
    counts = np.tile(np.where(np.arange(168) == SATURDAY_NIGHT, 31, 20), 4)
    time = pd.date_range("2016-04-04", periods=len(counts), freq="h")
    trips = frame([(0, 0)] * len(counts), time=time, n=counts)
    assert peak_of(trips, weight="n") == 31


def test_a_row_is_in_the_whole_citys_trips():
    trips = arrivals(np.tile(week(), 2))
    whole, sample = (sized(trips, sample_share=share).stations for share in (1, 0.1))
    for column in ("trips_per_day", "peak_taxis_per_hour"):
        assert sample[column][0] == pytest.approx(10 * whole[column][0], rel=0.001)


def test_a_short_stand_has_its_bays_and_needs_more(tmp_path):
    trips = pd.concat([arrivals(np.tile(week(60), 4)), arrivals(np.tile(week(), 4), 2000)])
    stands = frame([(0, 0), (2000, 0)])
    free, plan = sized(trips, stands), sized(trips, stands.assign(bays=[4, 9]))
    for column in ("peak_taxis_per_hour", "bays_needed"):
        assert plan.stations[column].tolist() == free.stations[column].tolist()
    assert plan.stations["bays"].tolist() == [4, 9]
    # Four bays take 13 taxis an hour, and the overflow is that of the weekly peak.
    over = plan.stations["peak_taxis_per_hour"][0] - plan.summary["over_capacity"]
    assert over == pytest.approx(12.9, abs=0.1)
    needed = free.summary["bays"]
    assert (plan.summary["bays"], plan.summary["bays_needed"]) == (13, needed)
    plan.save(tmp_path)
    page = html.unescape((tmp_path / "report.html").read_text())
    assert f"They have 13 bays, and need {needed}." in page
    assert geodbscan.plan(base=tmp_path).stations["bays"].tolist() == [4, 9]


def test_no_total_of_bays_is_shown_without_its_guesses_and_how_it_moves(tmp_path):
    trips = arrivals(np.tile(week(60), 2))
    plan = sized(trips, stand_share=0.4)
    totals = []
    for other in plan.summary["bays_needed_if"]:
        again = sized(trips, dwell_s=other["dwell_s"], stand_share=other["stand_share"])
        totals.append(again.summary["bays_needed"])
        assert other["bays_needed"] == totals[-1]
    assert len(totals) == 9
    plan.save(tmp_path)
    page = (tmp_path / "report.html").read_text() + plan._repr_html_()
    with_totals = [part for part in re.split("</p>|</li>", page) if re.search(r"\d bays", part)]
    assert len(with_totals) == 3
    for part in with_totals:
        assert "a taxi waits 5 min" in part
        assert f"would need {min(totals)} to {max(totals)}." in part
