"""Each constraint against every choice of a few candidates, scored from all distances."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
import shapely

import geodbscan
from geodbscan import InputError
from tests.builders import FIXED, at, blobs, frame, layer, metres, run, town

seeds = pytest.mark.parametrize("seed", range(3))
HALVES = layer(
    [shapely.box(-999, -999, 900, 2999), shapely.box(900, -999, 2999, 2999)],
    code=["w", "e"], name=["West", "East"], least=[0, 3], share=[None, "45%"], rank=[1, 4],
)  # fmt: skip


class Case:
    def __init__(self, seed):
        xy = town(seed, 300)
        self.east, self.hour = xy[:, 0] > 900, (xy[:, 1] < 500) * 12 + 2
        self.trips = frame(xy, time=pd.Timestamp("2016-03-01") + pd.to_timedelta(self.hour, "h"))
        self.site_xy = np.vstack([xy[self.east][:: self.east.sum() // 5][:5], xy[~self.east][:7]])
        self.sites = frame(self.site_xy)
        self.apart_m = metres(self.trips, self.sites)

    def plan(self, **options):
        return geodbscan.plan(self.trips, **{"candidates": self.sites} | FIXED | options)

    def access(self, chosen):
        return np.maximum(1 - self.apart_m[:, list(chosen)].min(axis=1) / 300, 0)

    def best(self, count, weights=None, allowed=lambda chosen: True):
        sets = filter(allowed, combinations(range(12), count))
        return max(
            (np.average(self.access(chosen), weights=weights) for chosen in sets), default=None
        )

    def rows(self, stations):
        return metres(stations, self.sites).argmin(axis=1)


def assert_best(plan, best):
    assert plan.summary["access"] == pytest.approx(best, abs=1e-4)
    assert plan.summary["upper_bound"] >= best - 1e-6


@seeds
def test_stations_by_district(seed):
    case = Case(seed)
    plan = case.plan(stations=4, districts=HALVES, district_stations="least")
    assert_best(plan, case.best(4, allowed=lambda chosen: sum(site < 5 for site in chosen) >= 3))
    assert plan.summary["without"]["district_stations"]["access"] == pytest.approx(
        case.best(4), abs=1e-4
    )


@seeds
def test_share_by_district(seed):
    case = Case(seed)
    best = case.best(3, allowed=lambda chosen: (case.access(chosen)[case.east] > 0).mean() >= 0.45)
    assert_best(case.plan(stations=3, districts=HALVES, district_share="share"), best)


@seeds
def test_priority_and_periods_weight_the_trips(seed):
    case = Case(seed)
    night = case.hour == 2
    weights = np.where(night, 2 / night.sum(), 1 / (~night).sum()) * np.where(case.east, 4, 1)
    plan = case.plan(
        stations=3, districts=HALVES, priority="rank", period=["night=0-5 x2", "day=tue 5-24"]
    )
    access = case.access(case.rows(plan.stations))
    assert np.average(access, weights=weights) == pytest.approx(case.best(3, weights), abs=1e-3)
    assert plan.summary["periods"]["night"]["access"] == pytest.approx(
        access[night].mean(), abs=1e-5
    )
    assert 0.97 < plan.summary["access"] / plan.summary["upper_bound"] <= 1


@seeds
@pytest.mark.parametrize(("close", "relocate", "more"), [(2, 0, 0), (0, 2, 0), (1, 1, 1)])
def test_closing_and_moving_stands(seed, close, relocate, more):
    case, stands = Case(seed), [0, 1, 5, 6, 7]
    given = case.sites.iloc[stands].assign(fixed=["yes", "", "", "", ""])
    plan = case.plan(existing=given, hours="2,14", close=close, relocate=relocate, stations=more)

    def allowed(chosen):
        return 0 in chosen and 5 - close - relocate <= len({*chosen} & {*stands}) <= 5 - close

    assert_best(plan, case.best(5 - close + more, allowed=allowed))
    assert (
        sorted([*case.rows(plan.closed), *case.rows(plan.stations[plan.stations["existing"]])])
        == stands
    )
    was_closed = np.isin(
        np.array(stands)[case.apart_m[:, stands].argmin(axis=1)], case.rows(plan.closed)
    )
    had, has = case.access(stands) > 0, case.access(case.rows(plan.stations)) > 0
    assert plan.closed["trips_lost"].sum() == (was_closed & had & ~has).sum()
    assert plan.closed["trips_moved"].sum() == (was_closed & had & has).sum()


@seeds
def test_phases_are_nested_and_best_together(seed):
    case = Case(seed)
    plan = case.plan(stations="1,3")
    best = max(
        case.access([first]).mean() + case.access(chosen).mean()
        for chosen in combinations(range(12), 3)
        for first in chosen
    )
    assert sum(phase["access"] for phase in plan.summary["phases"]) == pytest.approx(best, abs=1e-4)
    assert plan.summary["phases"][0]["alone"]["access"] == pytest.approx(case.best(1), abs=1e-4)
    built = plan.stations.sort_values("build_order")
    assert built["phase"].tolist() == [1, 2, 2]
    served = [(case.access(case.rows(built[:count])) > 0).sum() for count in (1, 2, 3)]
    assert built["trips_added"].cumsum().tolist() == served


def test_a_request_that_cannot_be_met_says_what_can():
    case = Case(0)
    for options, message in (
        ({"stations": 2, "district_stations": 2}, "stations=4"),
        ({"stations": 12, "district_stations": 6}, "East has room for 5"),
        ({"stations": 12, "district_share": "100%"}, r"can serve \d"),
        ({"existing": case.sites[:2], "close": 3, "hours": "2,14"}, "close=2"),
        ({"relocate": 1, "hours": "2,14"}, "Give existing"),
        ({"stations": "1,000"}, "no commas"),
        ({"stations": 1, "period": "late=20-22"}, "No trip"),
        ({"stations": 1, "max_bays": 3}, "dwell"),
    ):
        with pytest.raises(InputError, match=message):
            case.plan(districts=HALVES, **options)


SIZING = {"dwell_s": "5min", "sample_share": 1, "stand_share": 1}


def hourly(*ranks):
    """A day of trips, from ranks that are each given as x, y and trips an hour."""
    times = [pd.date_range("2016-03-01", periods=24 * n, freq=f"{3600 // n}s") for *_, n in ranks]
    xy = blobs(*[(x, y, 24 * n) for x, y, n in ranks], spread_m=15)
    return frame(xy, time=np.concatenate(times))


def test_taxis_that_do_not_fit_go_next_door_or_are_counted():
    trips, stands = hourly((0, 0, 120)), frame([(0, 0), (200, 0)], bays=[12, 30])
    alone = geodbscan.plan(trips, existing=stands[:1], stations=0, **SIZING)
    # Twelve bays are the fewest for 60 taxis an hour, and take a few more.
    assert 50 < alone.summary["over_capacity"] <= 60
    both = geodbscan.plan(trips, existing=stands, stations=0, **SIZING)
    assert both.summary["over_capacity"] == 0
    assert both.stations["peak_taxis_per_hour"].tolist() == [120, 0]
    # A new station has the bays for the taxis that are sent on to it, and needs none of its own.
    beside = alone.edit(add=at([(200, 0)]).tolist()).stations
    assert beside[["bays", "bays_needed"]].to_numpy().tolist() == [[12, 20], [11, 0]]
    assert both.edit(drop=2).summary["over_capacity"] == alone.summary["over_capacity"]


def test_siting_opens_a_second_stand_where_one_overflows():
    trips = hourly((0, 0, 120), (2000, 0, 30), (4000, 0, 10))
    plain = geodbscan.plan(trips, stations=3, **SIZING)
    assert geodbscan.plan(base=plain, max_bays=12).summary["over_capacity"] > 50
    plan = geodbscan.plan(trips, stations=3, max_bays=12, **SIZING)
    assert plan.summary["over_capacity"] == 0
    assert (metres(plan.stations, frame([(0, 0), (2000, 0)])) < 100).sum(axis=0).tolist() == [2, 1]
    assert plan.stations["bays"].max() == 12


def test_a_station_that_is_busy_only_at_night_is_part_time():
    trips = hourly((0, 0, 10), (2000, 0, 10))
    late = trips["time"].dt.hour.isin([19, 20, 21, 22, 23, 0, 1])
    plan = geodbscan.plan(trips[(trips.index < 240) | late], stations=2)
    assert plan.stations["open_hours"].tolist() == ["", "19:00-02:00"]


def together(case):
    lines = [
        shapely.LineString([(-200, y), *((x, y) for x in range(0, 1801, 150))])
        for y in range(0, 1501, 150)
    ]
    lines += [
        shapely.LineString([(x, y) for y in range(0, 1501, 150)]) for x in range(0, 1801, 150)
    ]
    return {
        "existing": case.sites[5:9], "relocate": 1, "close": 1, "stations": [2, 4], "hours": "2,14",
        "districts": HALVES, "district_column": "code", "district_stations": 2,
        "district_share": 0.2, "period": {"night": "0-5", "day": "5-24"}, "spacing_m": 120,
        "streets": layer(lines), "max_bays": 6, **SIZING, **FIXED,
    }  # fmt: skip


def test_every_constraint_at_once_is_saved_opened_edited_and_repeated(tmp_path):
    case = Case(1)
    plan = geodbscan.plan(case.trips, **together(case))
    districts = plan.districts.set_index("district").loc[["w", "e"]]
    assert (districts["stations"] >= 2).all()
    assert (districts["served_share"] >= 0.2).all()
    assert (len(plan.stations), plan.stations["phase"].max()) == (7, 2)
    plan.save(tmp_path / "a")
    assert "Without the spacing" in (tmp_path / "a" / "report.html").read_text()
    opened = geodbscan.open_plan(tmp_path / "a")
    pd.testing.assert_frame_equal(opened.closed, plan.closed)
    pd.testing.assert_frame_equal(opened.stations, plan.stations)
    for key in ("periods", "over_capacity"):
        assert opened.edit().summary[key] == plan.summary[key]
    assert run("plan", "--config", tmp_path / "a", "--out", tmp_path / "b").exit_code == 0
    assert (tmp_path / "a" / "stations.csv").read_bytes() == (
        tmp_path / "b" / "stations.csv"
    ).read_bytes()
    more = geodbscan.plan(base=tmp_path / "a", stations=1)
    assert more.stations["phase"].max() == 3


def test_zones_take_periods_and_capacity():
    from tests.demand.test_zones import TRIPS, ZONES

    options = {
        "period": ["night=0-5", "day=5-24"],
        "max_bays": 1,
        **SIZING | {"sample_share": 0.05},
    }
    plan = geodbscan.plan(TRIPS, zones=ZONES, stations=2, walk_m=500, **options)
    periods = plan.summary["periods"].values()
    assert sum(one["trips"] * one["served_share"] for one in periods) == pytest.approx(
        plan.summary["served"], rel=0.03
    )
    assert plan.summary["over_capacity"] > 0
