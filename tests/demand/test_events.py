"""A one-off event counts at its place's usual level in placing stations, and whole in scores."""

import numpy as np
import pandas as pd
import pytest
import shapely

import geodbscan
from tests.builders import FIXED, blobs, frame, layer, metres

START, VENUE = pd.Timestamp("2016-04-04"), (3000, 0)


def visits(place, days, count, hours=(19, 23), seed=0):
    """So many trips at a place on each of some days, within some hours."""
    day = np.repeat(list(days), count)
    hour = day * 24 + np.random.default_rng(seed).uniform(*hours, len(day))
    xy = blobs((*place, len(day)), spread_m=25, seed=seed)
    return frame(xy, time=START + pd.to_timedelta(hour, "h"))


def city(*more, days=28):
    """Two ranks that are used every day, with whatever else is given."""
    ranks = [visits((x, 0), range(days), 25, (6, 24), seed=x + 1) for x in (0, 1500)]
    return pd.concat([*ranks, *more], ignore_index=True)


def has_station_at_venue(plan):
    return metres(plan.stations, frame([VENUE])).min() < 100


FESTIVAL = city(visits(VENUE, [10, 11, 12], 400))


@pytest.mark.parametrize("options", [{}, {"stations": 2}, {"stations": 2, **FIXED}], ids=str)
def test_a_festival_gets_no_station_and_is_scored_in_full(options, tmp_path):
    plan = geodbscan.plan(FESTIVAL, **options)
    assert not has_station_at_venue(plan)
    assert (plan.summary["events"], plan.summary["event_trips"]) == (1, 1200)
    assert plan.summary["served_share"] == 1400 / 2600
    plan.save(tmp_path)
    said = "1 one-off event brought 1,200 trips more than usual. Those were set aside"
    assert said in (tmp_path / "report.html").read_text()
    assert geodbscan.open_plan(tmp_path).edit(drop=[1]).summary["events"] == 1


@pytest.mark.parametrize("options", [{"count_events": True}, FIXED], ids=str)
def test_it_counts_whole_if_asked_or_by_the_textbook_but_its_station_is_not_stable(options):
    plan = geodbscan.plan(FESTIVAL, **options)
    assert has_station_at_venue(plan)
    at_venue = metres(plan.stations, frame([VENUE]))[:, 0] < 100
    assert plan.stations["stable"].tolist() == (~at_venue).tolist()
    assert "set aside" not in plan._repr_html_()


@pytest.mark.parametrize(
    ("days", "weeks"),
    [(range(3, 8), 2), ([0, 1], 4), ([26, 27], 4), (range(30, 42), 12), ([3, 60], 12)],
    ids=["five days of fourteen", "at the start", "at the end", "twelve days", "two, far apart"],
)
def test_other_events(days, weeks):
    plan = geodbscan.plan(city(visits(VENUE, days, 150), days=7 * weeks), holdout=False)
    assert not has_station_at_venue(plan)
    assert plan.summary["event_trips"] == 150 * len(days)


@pytest.mark.parametrize(
    ("days", "weeks"),
    [
        (range(5, 28, 7), 4),
        ([5, 12], 2),
        ([2, 5, 11, 19, 23, 31, 40, 45, 52], 8),
        (range(42, 56), 8),
        (range(14), 8),
        ([5], 1),
    ],
    ids=["a club", "a club, twice", "fixtures", "opened", "closed", "one week cannot tell"],
)
def test_regular_or_lasting_demand_is_no_event(days, weeks):
    plan = geodbscan.plan(city(visits(VENUE, days, 150), days=7 * weeks), holdout=False)
    assert has_station_at_venue(plan)
    assert plan.summary["events"] == (0 if weeks > 1 else None)


def test_a_rank_keeps_its_usual_trips_through_an_event():
    plan = geodbscan.plan(city(visits((0, 0), [10], 400, seed=5)), stations=2)
    assert plan.summary["event_trips"] == pytest.approx(400, abs=8)
    assert plan.summary["served_share"] == 1


def test_a_day_that_is_busy_everywhere_is_no_event():
    rain = [visits((x, 0), [10], 150, (6, 24), seed=x + 2) for x in (0, 1500)]
    assert geodbscan.plan(city(*rain), **FIXED).summary["events"] == 0


def test_one_heavy_row_is_no_event():
    trips = city(visits(VENUE, [10], 1)).assign(n=[1] * 1400 + [500])
    assert geodbscan.plan(trips, weight="n", **FIXED).summary["events"] == 0


def test_events_are_found_in_zones_too():
    boxes = [shapely.box(x - 200, -200, x + 200, 200) for x in (0, 1500, 3000)]
    zones = layer(boxes, name=["West", "East", "Park"])
    trips = FESTIVAL[["time"]].assign(zone=np.repeat(["West", "East", "Park"], [700, 700, 1200]))
    for count_events, names in ((False, {"West", "East"}), (True, {"Park"})):
        plan = geodbscan.plan(trips, zones=zones, stations=2, count_events=count_events)
        assert set(plan.stations["name"]) >= names
