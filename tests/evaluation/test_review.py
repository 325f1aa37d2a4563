"""Verdicts on today's stands."""

import numpy as np
import pandas as pd
import pytest

import geodbscan
from geodbscan.evaluation.review.stand_hours import open_hours
from tests.builders import REAL, SAMPLE, blobs, frame, metres, real_data, town

BAYS = {"dwell_s": "10min", "sample_share": 0.25, "stand_share": 1}


def week(*groups, hours=range(24), days=14, seed=0):
    """Trips around some places, spread evenly over these hours of so many days."""
    xy, random = blobs(*groups, seed=seed), np.random.default_rng(seed)
    seconds = 3600 * random.choice(hours, len(xy)) + random.integers(3600, size=len(xy))
    seconds += 86_400 * random.integers(days, size=len(xy))
    return frame(xy, time=pd.Timestamp("2026-03-02") + pd.to_timedelta(seconds, "s"))


def reviewed(trips, stands, **options):
    plan = geodbscan.Study(trips, existing=stands).plan(stations=0, holdout=False, **options)
    return plan, plan.stations.set_index("name")


@pytest.fixture(scope="module")
def city():
    by_day = week((0, 0, 4000), (1000, 0, 900), (2000, 0, 1500), (3000, 0, 3), (5000, 0, 900))
    at_night = week((4000, 0, 700), hours=[22, 23, 0, 1], seed=1)
    stands = frame(
        [(x, 0) for x in (0, 1000, 1985, 2020, 3000, 4000, 5000)],
        name=["short", "long", "twin", "other twin", "idle", "night", "shut"],
        Bays=[1, 14, 30, 30, 3, 30, 30],
        **{"Opening hours": ["", "", "", "", "", "24/7", "9am to 5pm"], "owner": "=City"},
    )
    return pd.concat([by_day, at_night], ignore_index=True), stands


def test_each_kind_of_stand_gets_its_verdict_and_the_kerb_is_summed(city):
    plan, table = reviewed(*city, **BAYS)
    assert table["verdict"].to_dict() == {
        "short": "extend",
        "long": "shorten",
        "twin": "keep",
        "other twin": "close",
        "idle": "close",
        "night": "part-time",
        "shut": "extend",
    }
    assert table.loc["night", "busy_hours"] == "22:00-02:00"
    assert table["reason"].str.fullmatch(r"[A-Z\d][^.]*\.").all()
    need, review = table["bays_needed"], plan.summary["review"]
    assert review["kerb_taken_m"] == 5 * (need["short"] - 1)
    assert review["kerb_freed_m"] == 5 * (30 + 3 + 14 - need["long"])
    assert (review["kerb_part_time_m"], review["trips_lost"]) == (150, 3)


def test_the_files_own_columns_last_through_saving_and_edits(city, tmp_path):
    plan, table = reviewed(*city)
    plan.save(tmp_path / "a")
    changed = geodbscan.plan(base=tmp_path / "a", add=[frame([(500, 0)]).iloc[0].tolist()])
    for stations in (geodbscan.open_plan(tmp_path / "a").stations, changed.stations[:-1]):
        for column in ("hours", "owner", "verdict", "max_bays"):
            assert stations[column].tolist() == table[column].tolist()
    assert table.loc["shut", ["hours", "owner"]].tolist() == ["9am to 5pm", "=City"]
    assert changed.stations.iloc[-1][["verdict", "reason"]].tolist() == ["", ""]
    page = (tmp_path / "a" / "report.html").read_text()
    assert (table.loc["idle", "reason"] in page, "=City" in page) == (True, False)


def test_a_note_called_reason_stays_the_users(city):
    trips, stands = city
    assert set(reviewed(trips, stands.assign(reason="by request"))[1]["own_reason"]) == {
        "by request"
    }


@pytest.mark.parametrize("seed", range(4))
def test_the_closures_together_lose_what_they_say_and_little(seed):
    trips = frame(town(seed, 6000))
    stands = trips.sample(40, random_state=seed).assign(name=np.arange(40).astype(str))
    plan, table = reviewed(trips, stands)
    closes, reach = (table["verdict"] == "close").to_numpy(), metres(trips, table) <= 300
    assert 0 < closes.sum() < 40
    lost = reach.any(axis=1) & ~reach[:, ~closes].any(axis=1)
    assert plan.summary["review"]["trips_lost"] == lost.sum() < 0.03 * len(trips)
    only = reach[:, ~closes] & (reach[:, ~closes].sum(axis=1, keepdims=True) == 1)
    assert table["trips_lost_with_closures"][~closes].tolist() == only.sum(axis=0).tolist()
    assert (
        plan.edit(drop=table["station"][closes].tolist()).summary["access"]
        > 0.9 * plan.summary["access"]
    )


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"hours": "0-13"}, "only 13 of the day's 24 hours"),
        ({"days": "mon-fri"}, "only 5 of the week's 7 days"),
        ({"area": "-75,40,-73,41"}, "a filter"),
    ],
)
def test_part_of_the_trips_takes_nothing_away(city, options, cause):
    plan = geodbscan.plan(city[0], existing=city[1], stations=0, **BAYS, **options)
    table = plan.stations.set_index("name")
    assert set(table["verdict"]) == {"extend", "unknown"}  # All the others have bays to spare.
    assert (table.loc["idle", "verdict"], table.loc["short", "verdict"]) == ("unknown", "extend")
    assert cause in table.loc["idle", "reason"]
    assert plan.summary["review"]["kerb_freed_m"] == 0


@pytest.mark.parametrize("weight", [1, 1000])
def test_a_few_rows_cannot_close_a_stand_whatever_they_weigh(weight):
    trips = frame(blobs((0, 0, 40), (0, 900, 20)), count=weight)
    stands = frame([(0, 0), (0, 900), (900, 0)], name=list("abc"))
    table = geodbscan.plan(trips, weight="count", existing=stands, stations=0).stations
    assert table["verdict"].tolist() == ["keep", "keep", "unknown"]


def test_fixed_and_far_stands_are_not_closed(city):
    trips, stands = city
    stands = pd.concat([stands, frame([(0, 9000)], name="far")], ignore_index=True)
    table = reviewed(trips, stands.assign(fixed=stands["name"] == "idle"))[1]
    assert table.loc[["idle", "far"], "verdict"].tolist() == ["keep", "unknown"]


def test_a_plan_with_no_stands_has_no_review(city):
    plan = geodbscan.plan(city[0], stations=1, holdout=False)
    assert (plan.summary["review"], "verdict" in plan.stations) == (None, False)


@pytest.mark.parametrize(
    ("text", "hours"),
    [
        ("19:00-02:00", [0, 1, *range(19, 24)]),
        ("Mon-Fri 7am to 7 p.m.", range(7, 19)),
        ("0730\u20130915, 22-midnight", [7, 8, 9, 22, 23]),
        ("8h-12h30", range(8, 13)),
        ("12am-12pm", range(12)),
        ("0-24", range(24)),
        ("24 hours", range(24)),
        ("", range(24)),
        ("nights", None),
        ("40-50", None),
    ],
)
def test_hours_are_read_as_people_write_them(text, hours):
    found = open_hours(text)
    assert (found if found is None else np.flatnonzero(found).tolist()) == (hours and list(hours))


@real_data
def test_portos_thirteen_hours_justify_no_closure(tmp_path):
    stands = (REAL / "porto-stands.csv").read_text().replace("654-8.", "654,-8.")
    (tmp_path / "stands.csv").write_text(stands)
    trips = REAL / "porto-2013-07-01.csv.gz"
    table = geodbscan.plan(trips, existing=tmp_path / "stands.csv", stations=0).stations
    assert set(table["verdict"]) == {"keep", "unknown"}
    assert table["reason"][table["verdict"] == "unknown"].str.contains("only 13 of the day").all()


def test_an_idle_stand_stays_for_a_place_that_must_have_a_rank(city):
    hospital = frame([(3050, 0)], name=["Hospital"])
    plan, table = reviewed(*city, must_serve=hospital)
    assert table.loc["idle", "verdict"] == "keep"
    assert "must have a rank" in table.loc["idle", "reason"]
    assert plan.summary["review"]["trips_lost"] == 0


def test_a_stands_hours_are_those_of_its_recorded_departures():
    trips = week((0, 0, 6000), (1000, 0, 3000))
    is_first = np.arange(len(trips)) < 6000
    by_night = trips["time"].dt.hour.isin([22, 23, 0, 1])
    trips["rank"] = np.select([~is_first, by_night], ["B", "A"], "")
    stands = frame([(0, 0), (1000, 0)], name=["a", "b"], id=["A", "B"])
    assert reviewed(trips, stands)[1]["verdict"].tolist() == ["keep", "keep"]
    plan = geodbscan.plan(trips, existing=stands, from_stand="rank", stations=0, holdout=False)
    table = plan.stations.set_index("name")
    assert table.loc["a", ["verdict", "busy_hours"]].tolist() == ["part-time", "22:00-02:00"]
    assert table.loc["b", "verdict"] == "keep"


def test_a_plans_advice_on_hours_is_not_read_back_as_a_stands_hours(tmp_path):
    first = geodbscan.plan(SAMPLE, existing=SAMPLE.with_name("synthetic-stands.csv"), stations=0)
    assert "part-time" in first.stations["verdict"].tolist()
    first.save(tmp_path)
    for base in (tmp_path, tmp_path / "stations.csv", first):
        again = geodbscan.plan(SAMPLE, base=base).stations
        assert again["verdict"].tolist() == first.stations["verdict"].tolist()
        assert "hours" not in again
