import numpy as np
import pandas as pd
import pytest

import geodbscan
from tests.builders import FIXED, blobs, frame, metres, run

DAYS = 60
HOME = frame([(2000, 0)])


def rank_and_home(noise_m=3):
    """A rank with ten trips a day, and one door with a trip at 07:00 each day."""
    rank = pd.date_range("2016-03-01", periods=10 * DAYS, freq="144min")
    home = pd.date_range("2016-03-01 07:05", periods=DAYS)
    xy = np.vstack([blobs((0, 0, len(rank))), blobs((2000, 0, DAYS), spread_m=noise_m)])
    return frame(xy, time=rank.append(home))


def has_station_at_home(plan):
    return metres(plan.stations, HOME).min() < 50


@pytest.mark.parametrize("noise_m", [0, 3, 6])
def test_a_routine_is_counted_once_for_siting_and_in_full_in_the_scores(noise_m):
    plan = geodbscan.plan(rank_and_home(noise_m))
    assert not has_station_at_home(plan)
    assert (plan.summary["routines"], plan.summary["routine_trips"]) == (1, DAYS)
    assert plan.summary["served_share"] == pytest.approx(10 / 11)


@pytest.mark.parametrize("options", [{"count_routines": True}, {"sample_share": "1%"}, FIXED])
def test_a_door_gets_a_station_if_asked_or_in_a_thin_sample_or_by_the_textbook(options):
    assert has_station_at_home(geodbscan.plan(rank_and_home(), **options))


def test_the_bound_is_of_the_trips_as_the_search_counts_them():
    trips = pd.concat([rank_and_home(), frame(blobs((4000, 0, 20), spread_m=40))])
    plan = geodbscan.plan(trips, stations=2, goal="served")
    assert not has_station_at_home(plan)
    assert plan.summary["served_share"] / plan.summary["upper_bound"] == pytest.approx(1, abs=0.002)


def door(x, hours, noise_m=3, days=DAYS):
    time = pd.date_range("2016-03-01", periods=days).repeat(len(hours))
    time += pd.to_timedelta(np.tile(hours, days), "h")
    return frame(blobs((x, 0, len(time)), spread_m=noise_m, seed=x), time=time)


def routines_beside_a_rank(*others):
    plan = geodbscan.plan(pd.concat([rank_and_home()[: 10 * DAYS], *others]), holdout=False)
    return plan.summary["routines"], len(plan.stations)


@pytest.mark.parametrize(("noise_m", "apart_m"), [(0, 20), (3, 20), (3, 45), (5, 35)])
def test_neighbours_do_not_hide_each_other(noise_m, apart_m):
    homes = [door(2000 + n * apart_m, [8.2, 17.5][: n % 2 + 1], noise_m) for n in range(4)]
    assert routines_beside_a_rank(*homes) == (4, 1)


@pytest.mark.parametrize("noise_m", [0, 3, 10])
def test_a_place_that_is_used_at_all_hours_is_no_household(noise_m):
    place = door(2000, [0], noise_m)
    place["time"] += pd.to_timedelta(np.random.default_rng(0).uniform(0, 24, DAYS), "h")
    assert routines_beside_a_rank(place) == (0, 2)


def test_a_club_that_fills_once_a_week_is_no_household():
    club = door(2000, [23] * 15)
    assert routines_beside_a_rank(club[club["time"].dt.day_of_week == 5]) == (0, 2)


def test_an_even_scatter_has_no_routine():
    random = np.random.default_rng(0)
    time = pd.Timestamp("2016-03-01") + pd.to_timedelta(random.uniform(0, DAYS, 5000), "D")
    trips = frame(random.uniform(0, 3000, (5000, 2)), time=time)
    assert geodbscan.plan(trips, **FIXED).summary["routines"] == 0


@pytest.mark.parametrize("command", ["tune", "compare"])
def test_studies_give_the_warnings_that_a_plan_gives(tmp_path, command):
    trips = rank_and_home()
    trips.loc[:80, ["lat", "lon"]] = 0
    trips.to_csv(tmp_path / "a.csv", index=False)
    done = run(command, tmp_path / "a.csv", "--out", tmp_path / "out")
    assert "of the rows were rejected" in done.stderr
    assert "of the rows were rejected" in (tmp_path / "out" / f"{command}.html").read_text()
