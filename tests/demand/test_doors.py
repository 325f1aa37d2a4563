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


def test_the_bound_holds_for_all_the_trips():
    trips = pd.concat([rank_and_home(), frame(blobs((4000, 0, 20), spread_m=40))])
    discounted = geodbscan.plan(trips, stations=2, goal="served")
    assert not has_station_at_home(discounted)
    assert discounted.summary["upper_bound"] >= 11 * DAYS / len(trips)


@pytest.mark.parametrize("command", ["tune", "compare"])
def test_studies_give_the_warnings_that_a_plan_gives(tmp_path, command):
    trips = rank_and_home()
    trips.loc[:80, ["lat", "lon"]] = 0
    trips.to_csv(tmp_path / "a.csv", index=False)
    done = run(command, tmp_path / "a.csv", "--out", tmp_path / "out")
    assert "of the rows were rejected" in done.stderr
    assert "of the rows were rejected" in (tmp_path / "out" / f"{command}.html").read_text()
