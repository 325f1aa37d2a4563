"""Places that must have a station, against all distances and every choice of a few candidates."""

import html
import json
from itertools import combinations

import geopandas
import numpy as np
import pandas as pd
import pytest
import shapely

import geodbscan
from geodbscan import InputError
from geodbscan._core.sphere import NO_POINTS, Points
from geodbscan.evaluation.required_places import read_required_places
from geodbscan.stations.table import REVIEW
from geodbscan.walking.straight import StraightLine
from tests.builders import FIXED, YELLOW, blobs, frame, layer, metres, real_data, run, town
from tests.siting.test_constraints import HALVES, Case, assert_best

seeds = pytest.mark.parametrize("seed", range(3))
TRIPS = frame(blobs((0, 0, 500), (1000, 0, 300), (2000, 0, 200)))
HOSPITAL = frame([(500, 3000)], name="Hospital")
GRID = layer(
    [shapely.LineString([(-400, y), (2400, y)]) for y in (-400, 0, 400, 6000)]
    + [shapely.LineString([(x, -400), (x, 6000)]) for x in (-200, 600, 2200)]
)


def planned(places, trips=TRIPS, **options):
    return geodbscan.plan(trips, must_serve=places, **FIXED | options)


def are_served(places, stations):
    limits_m = places.reindex(columns=["within_m"])["within_m"].fillna(100).to_numpy()
    return metres(places, stations).min(axis=1) <= limits_m + 0.001


def listed(plan):
    return [place["station"] for place in plan.summary["must_serve"]]


def test_reach_is_that_of_all_distances():
    places, stations = frame(town(1, 40), within_m=[30, None, 400, 150] * 10), frame(town(1, 90))
    required, walking = read_required_places(places), StraightLine(300)
    expected = metres(places, stations) <= places["within_m"].fillna(100).to_numpy()[:, None]
    assert 0 < expected.mean() < 1
    assert (required.in_reach(walking, Points.of(stations)) == expected).all()
    assert required.in_reach(walking, NO_POINTS).shape == (40, 0)


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("spacing_m", [0, 250])
def test_the_plan_is_the_best_that_serves_them(seed, spacing_m):
    case = Case(seed)
    places = frame(case.site_xy[[1, 6, 10]] + 40, within_m=[100, 200, 450])
    apart_m = metres(case.sites, case.sites)

    def allowed(chosen):
        is_spaced = all(apart_m[pair] >= spacing_m for pair in combinations(chosen, 2))
        return is_spaced and are_served(places, case.sites.iloc[list(chosen)]).all()

    best = case.best(3, allowed=allowed)
    if best is None:
        with pytest.raises(InputError, match="the place at"):
            case.plan(stations=3, must_serve=places, spacing_m=spacing_m)
    else:
        assert_best(case.plan(stations=3, must_serve=places, spacing_m=spacing_m), best)


@seeds
def test_with_districts_and_its_cost(seed):
    case = Case(seed)
    places = frame(case.site_xy[[11]])
    plan = case.plan(stations=4, must_serve=places, districts=HALVES, district_stations="least")

    def in_east(chosen):
        return sum(site < 5 for site in chosen) >= 3

    def both(chosen):
        return in_east(chosen) and are_served(places, case.sites.iloc[list(chosen)]).all()

    assert_best(plan, case.best(4, allowed=both))
    without = plan.summary["without"]["must_serve"]["access"]
    assert without == pytest.approx(case.best(4, allowed=in_east), abs=1e-4)


@seeds
def test_closing_is_the_best_that_leaves_each_place_a_stand(seed):
    case = Case(seed)
    closed = geodbscan.plan(
        case.trips[["lat", "lon"]], existing=case.sites, close=8, **FIXED
    ).closed
    places = pd.DataFrame(closed[["lat", "lon"]][:3]).assign(within_m=20)
    plan = planned(places, case.trips[["lat", "lon"]], existing=case.sites, close=8)
    best = case.best(4, allowed=lambda kept: are_served(places, case.sites.iloc[list(kept)]).all())
    assert_best(plan, best)
    assert plan.summary["without"]["must_serve"]["access"] == pytest.approx(case.best(4), abs=1e-4)


def test_a_stand_that_a_place_needs_does_not_move():
    stands = frame([(500, 3050), (500, -3000)], name=["Needed", "Idle"])
    plan = planned(HOSPITAL, existing=stands, relocate=2)
    assert plan.closed["name"].tolist() == ["Idle"]
    with pytest.raises(InputError, match=r"Hospital.*Lower close by 1"):
        planned(HOSPITAL, existing=stands, close=2)


def test_closing_alone_lists_a_place_that_has_no_stand_today():
    plan = planned(HOSPITAL, existing=frame([(0, 0), (1000, 0)]), close=1)
    assert (plan.summary["stations"], listed(plan)) == (1, [None])


@pytest.mark.parametrize(
    ("options", "stations"),
    [({"stations": 3}, 3), ({"stations": [1, 3]}, 3), ({"cover": "75%"}, 3), ({}, 4)],
)
def test_a_place_with_no_trips_gets_a_station_on_its_own_spot(options, stations):
    plan = planned(HOSPITAL, **options)
    table = plan.stations.set_index("station")
    assert len(table) == stations
    assert metres(HOSPITAL, table.loc[listed(plan)]).item() < 0.1
    assert table["trips_served"].tolist()[:2] == [500, 300]
    assert plan.summary["without"]["must_serve"]["served_share"] >= plan.summary["served_share"]
    if "phase" in table:
        assert table["phase"].tolist() == [1, 2, 2]


@pytest.mark.parametrize("options", [{"stations": 4}, {"cover": "99%"}, {}])
def test_one_station_serves_several_places(options):
    places = frame([(0, 3000), (150, 3000), (75, 3130)])
    plan = planned(places, **options)
    assert are_served(places, plan.stations).all()
    assert (len(plan.stations), plan.summary["served_share"]) == (4, 1)


def test_a_share_counts_what_the_places_stations_serve():
    plan = planned(frame([(2000, 60)]), cover="65%")
    assert plan.stations["trips_served"].tolist() == [500, 200]


@pytest.mark.parametrize("options", [{"stations": 2}, {}])
def test_places_that_have_a_stand_change_only_its_verdict(options):
    options = {"existing": frame([(500, 3090)]), **options}
    plan = planned(HOSPITAL, **options)
    tables = plan.stations, planned(None, **options).stations
    assert [table["verdict"].iloc[-1] for table in tables] == ["keep", "close"]
    pd.testing.assert_frame_equal(*(table.drop(columns=list(REVIEW)) for table in tables))
    assert plan.summary["must_serve"][0]["walk_m"] == pytest.approx(90, abs=0.1)


def test_only_the_idle_stations_that_a_place_needs_are_opened():
    sites = frame([(0, 0), (500, 3010), (500, 3050), (0, 5000)])
    plan = planned(HOSPITAL, candidates=sites, stations=4)
    assert (len(plan.stations), plan.summary["stations_not_opened"]) == (2, 2)
    assert are_served(HOSPITAL, plan.stations).all()


@pytest.mark.parametrize("options", [{"stations": 4}, {}])
def test_spacing_and_exclusions_bind_the_places_stations(options):
    places = frame([(0, 3000), (300, 3000), (0, 320)])
    grounds = layer([shapely.box(-60, 2940, 60, 3060)])
    plan = planned(places, spacing_m=440, exclude=grounds, **options)
    assert are_served(places, plan.stations).all()
    assert not plan.stations.intersects(grounds.geometry[0]).any()
    assert np.sort(metres(plan.stations, plan.stations))[:, 1].min() >= 440


def test_capacity_does_not_take_a_places_station():
    times = pd.Timestamp("2016-03-01") + pd.to_timedelta(np.arange(len(TRIPS)) % 60, "min")
    bays = {"max_bays": 2, "dwell_s": "5min", "sample_share": 1, "stand_share": 1}
    plan = planned(HOSPITAL, TRIPS.assign(time=times), stations=3, **bays)
    assert plan.summary["over_capacity"] > 0
    assert are_served(HOSPITAL, plan.stations).all()


@pytest.mark.parametrize("options", [{"stations": 3}, {}])
def test_by_street_the_walk_is_to_a_kerb_even_far_from_the_trips(options):
    places = frame([(1000, 6030), (1400, 550)], name=["Far", "Set back"], within_m=[None, 200])
    plan = planned(places, streets=GRID, **options)
    served = plan.stations.set_index("station").loc[listed(plan)]
    assert np.diag(metres(served, frame([(1000, 6000), (1400, 400)]))).max() < 5
    walks_m = [place["walk_m"] for place in plan.summary["must_serve"]]
    assert walks_m == pytest.approx([30, 150], abs=5)


def test_a_stand_that_is_near_only_by_straight_line_does_not_serve():
    places, stands = frame([(1400, 10)], within_m=500), frame([(1400, 400)])
    assert listed(planned(places, existing=stands, stations=0)) == [1]
    assert listed(planned(places, existing=stands, stations=0, streets=GRID)) == [None]


def test_a_site_sheet_offers_only_places_that_still_serve(tmp_path):
    places = frame([(150, 0)])
    planned(places, frame(blobs((0, 0, 500), spread_m=40)), streets=GRID, stations=1).save(tmp_path)
    sites = geopandas.read_file(tmp_path / "sites.geojson").query("apart_m > 0")
    assert len(sites)
    assert metres(places, np.c_[sites.geometry.y, sites.geometry.x]).max() <= 100.1


TWO = frame([(0, 3000), (400, 3000)], name=["Hospital", "Pier"])
CLOSED = layer([shapely.box(300, 2800, 700, 3200)])


@pytest.mark.parametrize(
    ("places", "options", "words"),
    [
        (TWO, {"stations": 1}, "to (Hospital|Pier) .*need 2 new stations.*Ask for 1 more"),
        (TWO, {"stations": 3, "spacing_m": 700}, "for (Hospital|Pier) .*too close"),
        (TWO, {"spacing_m": 700}, "for (Hospital|Pier) .*too close"),
        (HOSPITAL, {"stations": 2, "exclude": CLOSED}, r"to Hospital \(within 100 m\)"),
        (HOSPITAL, {"cover": "50%", "exclude": CLOSED}, "to Hospital"),
        (HOSPITAL, {"exclude": CLOSED}, "to Hospital"),
        (HOSPITAL, {"stations": 2, "candidates": TRIPS[::50]}, "to Hospital"),
        (frame([(1400, 3000)], name="Farm"), {"stations": 2, "streets": GRID}, "kerb.*Farm"),
        (frame([(0, 0), (0, 90_000)], name=["Pier", "Slip"]), {}, "50 km of Slip"),
        (HOSPITAL.assign(within_m="near"), {}, "row 1: within_m needs a distance"),
        (HOSPITAL.assign(within_m=0), {}, "row 1: within_m needs a distance"),
        (HOSPITAL[:0], {}, "no places"),
    ],
)
def test_what_cannot_be_met_is_an_error_that_names_the_place(places, options, words):
    with pytest.raises(InputError, match=words):
        planned(places, **options)


def test_weights_row_order_and_threads_give_the_same_plan():
    trips, places = frame(town(3)), frame([(100, 100), (900, 700), (3000, 0)])
    first = planned(places, trips, stations=5, n_jobs=1).stations
    second = planned(places, trips[::-1].assign(n=3), stations=5, weight="n", n_jobs=2).stations
    pd.testing.assert_frame_equal(first[["lat", "lon"]], second[["lat", "lon"]])


def test_one_trip_is_enough():
    assert listed(planned(HOSPITAL, TRIPS[:1], stations=2)) == [2]


def test_the_places_stay_with_a_plan_and_an_edit_lists_those_with_none(tmp_path):
    name = "<b>St {{ 7*7 }}</b>"
    first = planned(HOSPITAL.assign(name=name), stations=3)
    first.save(tmp_path / "a")
    opened = geodbscan.open_plan(tmp_path / "a")
    assert opened.summary["must_serve"] == first.summary["must_serve"]
    assert listed(opened.edit(drop=[3])) == [None]
    assert listed(first.score(TRIPS[:700])) == listed(geodbscan.plan(config=tmp_path / "a")) == [3]
    assert geodbscan.plan(base=first, must_serve="none").summary["must_serve"] is None

    result = run("plan", "--base", tmp_path / "a", "--drop", 3, "--out", tmp_path / "b")
    assert f"1 place that must have a station has none: {name}." in result.stdout + result.stderr
    (place,) = json.loads((tmp_path / "b" / "summary.json").read_text())["must_serve"]
    walks_m = metres(HOSPITAL, first.stations[:2])[0]
    assert (place["station"], place["nearest_station"]) == (None, walks_m.argmin() + 1)
    assert place["walk_m"] == pytest.approx(walks_m.min(), abs=0.1)
    for folder, words in (("a", "Station 3</td><td>0 m"), ("b", "<b>None.</b> The nearest is")):
        page = (tmp_path / folder / "report.html").read_text(encoding="utf-8")
        assert f'{html.escape(name)}</td><td class="text">{words}' in page
        assert name not in page
    assert listed(geodbscan.plan(base=tmp_path / "b", stations=1)) == [4]


@real_data
def test_three_outlying_places_cost_little_in_new_york():
    places = pd.DataFrame(
        {"lat": [40.8803, 40.6437, 40.5862], "lon": [-73.8786, -74.0736, -73.9654]}
    )
    plan = geodbscan.plan(YELLOW, stations=50, must_serve=places, holdout=False, **FIXED)
    assert are_served(places, plan.stations).all()
    assert plan.summary["stations"] == 50
    assert plan.summary["access"] >= 0.27
