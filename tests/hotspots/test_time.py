"""Patterns, trends, part-time hotspots, events and venues, against what was planted."""

import html
import json
import re

import numpy as np
import pandas as pd
import pytest
import shapely

import geodbscan
from geodbscan.hotspots import trends
from tests.builders import (
    CASES,
    FIXED,
    REAL,
    at,
    blobs,
    contents,
    frame,
    layer,
    map_contents,
    metres,
    real_data,
    run,
)
from tests.hotspots.weeks import MONDAY, hours_of, trips_at, waking

DENSE = {"eps_m": 30, "min_samples": 100}
HOURS = hours_of(9)
WEEK = np.arange(len(HOURS)) / 168
#: The whole city grows by half, and each of its days has its own weather.
CITY = waking(HOURS) * (1 + WEEK / 18) * np.random.default_rng(1).gamma(20, 0.05, 63).repeat(24)
COURSES = {
    (0, 0): ("rising", 1 + WEEK / 4),
    (1000, 0): ("falling", 3 - WEEK / 4),
    (2000, 0): ("new", 2.0 * (WEEK > 5)),
    (3000, 0): ("gone", 2.0 * (WEEK < 4)),
    **{(x, 1000): ("steady", 1.5) for x in (0, 1000, 2000, 3000)},
}
FESTIVAL, STADIUM, HOMES = (500, 3000), (2000, 3000), (3500, 3000)
FESTIVAL_HOURS = (HOURS >= "2016-05-07 18:00") & (HOURS < "2016-05-07 23:00")
MATCH_DAYS = [2, 12, 22, 32, 48]


@pytest.fixture(scope="module")
def trips():
    rates = {place: 0.5 * CITY * course for place, (_, course) in COURSES.items()}
    rates[FESTIVAL] = 14.0 * FESTIVAL_HOURS
    rates[STADIUM] = 8.0 * np.isin(WEEK * 7 // 1, MATCH_DAYS) * HOURS.hour.isin([21, 22]) * 2
    rates[HOMES] = 1.4 * (HOURS.day_of_week < 5) * HOURS.hour.isin([6, 7, 8])
    return trips_at(rates, background=8 * CITY / waking(HOURS))


@pytest.fixture(scope="module")
def found(trips):
    return geodbscan.find_hotspots(trips, eps_m=30, min_samples=250)


def row_at(table, place):
    gaps = metres(table, at(place))[:, 0]
    assert gaps.min() < 15
    return table.iloc[gaps.argmin()]


def test_each_trend_is_found_against_the_citys_growth_with_its_true_size(trips, found):
    assert len(found.hotspots) == len(COURSES)
    day = (trips["time"] - MONDAY).dt.days
    for place, (trend, _) in COURSES.items():
        row, is_near = row_at(found.hotspots, place), metres(trips, at(place))[:, 0] < 50
        assert row["trend"] == trend
        assert row["change_low"] <= row["change"] <= row["change_high"]
        if trend != "new":
            by_counting = is_near[day >= 42].mean() / is_near[day < 21].mean() - 1
            assert row["change"] == pytest.approx(by_counting, abs=0.03)


def test_an_event_a_venue_and_a_morning_hotspot_are_each_listed_as_that(trips, found):
    (event,) = found.events.itertuples()
    assert metres([(event.lat, event.lon)], at(FESTIVAL)) < 15
    assert (event.start, event.end) == tuple(
        pd.to_datetime(["2016-05-07 18:00", "2016-05-07 23:00"])
    )
    planted = (metres(trips, at(FESTIVAL))[:, 0] < 40).sum()
    assert event.trips - event.usual_trips == pytest.approx(planted, abs=6)
    venue = row_at(found.venues, STADIUM)
    assert (len(found.venues), venue["days"], venue["hours"]) == (1, 5, "21:00-23:00")
    assert venue["last"] == MONDAY + pd.Timedelta(days=MATCH_DAYS[-1])
    assert row_at(found.part_time, HOMES)["part"] == "weekday mornings"
    assert metres(found.part_time, at(FESTIVAL)).min() > 500


def test_shuffled_times_show_nothing(trips):
    time = np.random.default_rng(0).permutation(trips["time"].to_numpy())
    summary = geodbscan.find_hotspots(trips.assign(time=time), eps_m=30, min_samples=250).summary
    assert (summary["events"], summary["venues"], summary["part_time"]) == (0, 0, 0)
    assert list(summary["trends"]) == ["steady"]


@pytest.mark.parametrize("correlation", [0, 0.4])
def test_steady_places_whose_days_vary_widely_seldom_show_a_trend(correlation):
    random, dates = np.random.default_rng(0), np.datetime64("2016-04-04") + np.arange(63)
    false_alarms = 0
    for _ in range(40):
        noise = random.normal(0, 0.35, (300, 63))
        for day in range(1, 63):
            noise[:, day] += correlation * noise[:, day - 1]
        counts = random.poisson(random.uniform(2, 100, (300, 1)) * np.exp(noise)).astype(float)
        told = trends.measure_trends(counts, np.ones(300), counts.sum(axis=0), dates, 300)
        false_alarms += np.isin(told.trend, ["rising", "falling", "new", "gone"]).any()
    assert false_alarms <= 4


def test_a_late_opening_or_closing_is_a_trend_and_a_festival_is_none():
    day = np.arange(84)
    courses = [
        ("gone", 25 * (day < 70)),
        ("new", 60 * (day >= 77)),
        ("rising", 25 + 50 * (day >= 70)),
        ("steady", 10 + 300 * ((day >= 5) & (day < 9))),
        ("", 300 * ((day >= 75) & (day < 79))),
        ("", 10 + 300 * ((day >= 56) & (day < 66))),
    ]
    counts = np.random.default_rng(0).poisson([rates for _, rates in courses]).astype(float)
    dates, city = np.datetime64("2016-04-04") + day, np.full(84, 9000.0)
    told = trends.measure_trends(counts, np.ones(len(counts)), city, dates, len(counts))
    assert told.trend.tolist() == [trend for trend, _ in courses]
    assert abs(told.change[3]) < 0.2


def test_dates_without_hours_get_no_hours(trips, tmp_path):
    dated = trips.assign(time=trips["time"].dt.strftime("%Y-%m-%d"))
    found = geodbscan.find_hotspots(dated, eps_m=30, min_samples=250)
    event, venue = row_at(found.events, FESTIVAL), row_at(found.venues, STADIUM)
    assert [event["start"], event["end"]] == pd.to_datetime(["2016-05-07", "2016-05-08"]).tolist()
    assert (venue["hours"], venue["last"]) == ("", MONDAY + pd.Timedelta(days=MATCH_DAYS[-1]))
    assert (
        re.findall(r">([^<]*2016[^<]*)</time>", page_of(found, tmp_path))[:2]
        == ["Sat 7 May 2016"] * 2
    )


def test_days_that_are_filtered_out_make_no_venue_of_a_place_that_closes():
    rates = {(1, 0): 4 * waking(HOURS) * (WEEK < 4), (1000, 0): 4 * waking(HOURS)}
    found = geodbscan.find_hotspots(trips_at(rates, background=8), days="sat,sun", **DENSE)
    assert len(found.venues) == 0


def test_hdbscan_finds_the_same_trends(trips):
    found = geodbscan.find_hotspots(trips, method="hdbscan", min_samples=250)
    assert found.summary["method"] == "hdbscan"
    for place, (trend, _) in COURSES.items():
        assert found.hotspots["trend"][metres(found.hotspots, at(place)).argmin()] == trend


def test_each_pattern_is_named():
    hours = hours_of(3)
    hour, is_weekday = hours.hour, hours.day_of_week < 5
    mornings, evenings = is_weekday & hour.isin([7, 8]), is_weekday & hour.isin([17, 18])
    peaks = {
        "morning": mornings,
        "evening": evenings,
        "morning and evening": mornings | evenings,
        "daytime": is_weekday & (hour >= 10) & (hour < 16),
        "nightlife": (hours - pd.Timedelta(hours=4)).day_of_week.isin([4, 5])
        & hour.isin([23, 0, 1, 2]),
        "weekend": ~is_weekday & (hour >= 10) & (hour < 20),
        "all day": hour < 0,
    }
    rates = {(500 * i + 1, 0): waking(hours) + 7 * peak for i, peak in enumerate(peaks.values())}
    trips = trips_at(rates)
    found = geodbscan.find_hotspots(trips, **DENSE)
    assert [row_at(found.hotspots, place)["pattern"] for place in rates] == list(peaks)
    stations = geodbscan.plan(trips, **DENSE).stations
    assert [row_at(stations, place)["pattern"] for place in rates] == list(peaks)
    assert "trend" not in stations
    by_clock = geodbscan.find_hotspots(
        trips.assign(time=trips["time"].dt.strftime("%H:%M")), **DENSE
    )
    assert row_at(by_clock.hotspots, (1, 0))["pattern"] == "morning"


def test_row_order_weights_and_a_study_change_nothing(trips, found, tmp_path):
    found.save(tmp_path / "a")
    shuffled = trips.sample(frac=1, random_state=0)
    geodbscan.Study(shuffled).hotspots(eps_m=30, min_samples=250).save(tmp_path / "b")
    assert contents(tmp_path / "a") == contents(tmp_path / "b")
    weighted = geodbscan.find_hotspots(trips.assign(n=20), weight="n", eps_m=30, min_samples=5000)
    for name in ("hotspots", "part_time", "events", "venues"):
        ours, theirs = (pd.DataFrame(getattr(one, name)) for one in (found, weighted))
        assert (20 * ours["trips"]).tolist() == theirs["trips"].tolist()
        same = ours.columns.drop(["trips", "usual_trips", "geometry"], errors="ignore")
        pd.testing.assert_frame_equal(ours[same], theirs[same])


def test_the_hotspots_are_a_plans_and_it_warns_of_a_station_on_falling_demand(trips, tmp_path):
    plan, found = geodbscan.plan(trips), geodbscan.find_hotspots(trips)
    columns = ["hotspot", "lat", "lon", "trips"]
    pd.testing.assert_frame_equal(plan.hotspots[columns], found.hotspots[columns])
    falling, gone = (row_at(plan.stations, place) for place in ((1000, 0), (3000, 0)))
    assert (falling["trend"], gone["trend"]) == ("falling", "gone")

    def warned(one):
        details = one.summary["warning_details"]
        return [w["values"]["stations"] for w in details if w["kind"] == "new_on_falling_demand"]

    assert warned(plan) == [sorted([falling["station"], gone["station"]])]
    plan.save(tmp_path)
    assert "Demand is falling" in (tmp_path / "report.html").read_text()
    assert warned(geodbscan.open_plan(tmp_path).edit(drop=[falling["station"]])) == [
        [gone["station"]]
    ]
    assert warned(geodbscan.plan(trips, existing=plan.stations, stations=0)) == []


def test_the_command_writes_its_files_again_and_again(trips, tmp_path):
    trips.to_csv(tmp_path / "trips.csv", index=False)
    for _ in range(2):
        done = run(
            "hotspots", tmp_path, "--eps", 30, "--min-samples", 250, "--out", tmp_path / "out"
        )
        assert "1 is rising, 1 is falling, 1 is new and 1 is gone" in done.stdout
        assert "on 7 May 2016" in done.stdout
    table, events = (
        pd.read_csv(tmp_path / "out" / f"{name}.csv") for name in ("hotspots", "events")
    )
    assert {"hotspot", "lat", "lon", "name", "trips", "pattern", "trend", "change"} <= set(table)
    assert {"lat", "lon", "start", "end", "trips", "usual_trips"} <= set(events)
    features = json.loads((tmp_path / "out" / "hotspots.geojson").read_text())["features"]
    assert [one["properties"]["trend"] for one in features] == table["trend"].tolist()


def page_of(found, folder):
    found.save(folder)
    return html.unescape((folder / "hotspots.html").read_text())


def test_with_few_weeks_or_no_times_the_page_says_why(trips, tmp_path):
    short = geodbscan.find_hotspots(trips, end="2016-05-01", **DENSE)
    assert (short.hotspots["trend"] == "").all()
    assert short.hotspots["change"].isna().all()
    assert "A trend needs 6 weeks of trips, and these cover only 4." in page_of(
        short, tmp_path / "a"
    )
    timeless = geodbscan.find_hotspots(trips[["lat", "lon"]], **DENSE)
    page = page_of(timeless, tmp_path / "b")
    assert "The trips have no times" in page
    assert re.findall(r'<table id="(.*?)"', page) == ["hotspots"]
    assert len(timeless.events) == len(timeless.part_time) == 0


def test_an_even_scatter_has_no_hotspot_to_speak_of(tmp_path):
    noise = geodbscan.find_hotspots(CASES / "defaults" / "noise.csv")
    assert not noise.hotspots["stands_out"].any()
    assert re.search("only such clumps as chance|have no hotspot", page_of(noise, tmp_path / "a"))
    tiny = geodbscan.find_hotspots(frame(blobs((0, 0, 3))), **FIXED)
    assert "These pickups have no hotspot." in page_of(tiny, tmp_path / "b")


def test_in_a_town_that_is_busiest_in_its_middle_only_a_real_place_stands_out():
    town = np.random.default_rng(0).normal(0, 1500, (12_000, 2))
    result = geodbscan.find_hotspots(frame(np.vstack([town, blobs((900, 0, 80))])))
    found = result.hotspots
    assert f"Of {len(found)} hotspots, only 1 stands out." in repr(result)
    assert metres(found[found["stands_out"]], at((900, 0))).round(-2).tolist() == [[0]]


@pytest.mark.parametrize("gps_m", [2, 15, 25])
def test_the_page_says_nothing_of_when_one_household_travels(trips, tmp_path, gps_m):
    days = pd.bdate_range(MONDAY, periods=45)
    home = frame(blobs((4200, 4200, 45), spread_m=gps_m), time=days + pd.Timedelta("7h"))
    found = geodbscan.find_hotspots(pd.concat([trips, home]), eps_m=60, min_samples=30)
    row = row_at(found.hotspots, (4200, 4200))
    assert row["pattern"] == "morning"
    page = page_of(found, tmp_path)
    (shown,) = re.findall(rf'<tr data-hotspot="{row["hotspot"]}".*?</tr>', page)
    assert not re.search("morning|steady|<img|<svg", shown)
    packed = map_contents(page)
    assert not any(packed["weekPlayer"]["rates"][row["hotspot"]])
    feature = packed["Hotspots"]["features"][row["hotspot"] - 1]["properties"]
    assert (feature["facts"], feature["week"]) == ([["Pickups", str(row["trips"])]], "")
    assert feature["fills"]["pattern"] == feature["fills"]["trend"]
    assert not re.search(r"40\.7\d{4}", re.sub(r'base64,[^"]*|"[\w+/=]{99,}"', "", page))


def test_each_zone_is_one_place(trips):
    names = [f"Zone {letter}" for letter in "ABCD"]
    zones = layer(
        [shapely.box(x - 99, -99, x + 99, 99) for x in range(0, 4000, 1000)],
        id=[7, 8, 9, 10],
        name=names,
    )
    gaps = metres(trips, at([(x, 0) for x in range(0, 4000, 1000)]))
    zoned = trips[["time"]].assign(pickup_zone=gaps.argmin(axis=1) + 7)[gaps.min(axis=1) < 50]
    table = geodbscan.find_hotspots(zoned, zones=zones).hotspots.sort_values("name")
    assert table["name"].tolist() == names
    assert table["zone"].tolist() == ["7", "8", "9", "10"]
    assert table["trips"].tolist() == zoned["pickup_zone"].value_counts().sort_index().tolist()
    assert table["trend"].tolist() == ["rising", "falling", "new", "gone"]


@real_data
def test_the_planted_city_of_twelve_weeks():
    cases = REAL.parent / "cases" / "time"
    truth, found = (
        pd.read_csv(cases / "trends-truth.csv"),
        geodbscan.find_hotspots(cases / "trends.csv.gz"),
    )
    nearest = metres(truth, found.hotspots).argmin(axis=1)
    assert found.hotspots["trend"][nearest].tolist() == truth["trend"].tolist()
    assert (len(found.events), len(found.venues)) == (0, 0)


@real_data
def test_ubers_events_are_found_and_a_lasting_rise_is_not_one():
    found = geodbscan.find_hotspots(REAL / "uber-2014", eps_m=50, min_samples=300)
    assert len(found.hotspots) == 196
    known = {
        (40.7923, -73.9262): (8, 12),
        (40.7571, -74.0010): (12, 12),
        (40.6794, -74.0118): (4, 4),
    }
    for place, days in known.items():
        near = found.events[metres(found.events, [place])[:, 0] < 50]
        assert days in zip(
            near["start"].dt.day, (near["end"] - pd.Timedelta("1s")).dt.day, strict=True
        )
    assert len(found.events) <= 200
    assert metres(pd.concat([found.events, found.venues]), [(40.7727, -73.9787)]).min() > 200
