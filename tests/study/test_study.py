"""A study reads its city once, and its plans are those that one call would make."""

import inspect
import shutil
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest

import geodbscan
from geodbscan import InputError
from geodbscan.study import choosing
from tests.builders import FIXED, SAMPLE, contents, frame, metres, town

CITY = {
    "existing": SAMPLE.with_name("synthetic-stands.csv"),
    "districts": SAMPLE.with_name("synthetic-districts.geojson"),
}
BAYS = {"dwell_s": 240, "sample_share": 0.5, "stand_share": 0.5}
TRIPS = frame(town(4, 900))


def test_plans_in_any_order_are_those_of_single_calls(tmp_path):
    """Each differs from another in one thing that a remembered result depends on."""
    study = geodbscan.Study(SAMPLE, end="2026-03-04", **CITY)
    asked = [
        {"stations": 3},
        {},
        {"existing": "none"},
        {"spacing_m": 900},
        {"stations": 3, "walk_m": 150},
        {"stations": 3, "period": "night=22-4"},
        {"stations": 3, "max_repeats": 1, "count_routines": True},
        {"stations": 3, "max_bays": 1, **BAYS},
        {"stations": 5, "district_stations": 1, **FIXED},
        {"stations": 3},
    ]
    for options in asked:
        study.plan(**options).save(tmp_path / "study")
        geodbscan.plan(SAMPLE, end="2026-03-04", **CITY | options).save(tmp_path / "single")
        assert contents(tmp_path / "study") == contents(tmp_path / "single"), options


def test_nothing_is_read_clustered_or_sought_twice(tmp_path, monkeypatch):
    names = ["pickups.csv.gz", "stands.csv", "districts.geojson", "streets.geojson"]
    trips, stands, districts, streets = (
        shutil.copy(SAMPLE.with_name(f"synthetic-{name}"), tmp_path) for name in names
    )
    study = geodbscan.Study(
        trips, end="2026-03-02", existing=stands, districts=districts, streets=streets
    )
    shutil.rmtree(tmp_path)
    first = study.plan(stations=2)
    for costly in ("find_hotspots", "allowed_pickups", "outline_hotspots"):
        monkeypatch.setattr(choosing, costly, None)
    for more in (study.plan(base=first, stations=3), geodbscan.plan(base=first, stations=3)):
        assert more.summary["distance"] == "street"
        assert more.stations["station"].tolist() == list(range(1, 9))
        pd.testing.assert_frame_equal(more.hotspots, first.hotspots)


def test_a_study_does_not_change():
    trips = TRIPS.copy()
    study = geodbscan.Study(trips)
    before = study.plan(stations=2, **FIXED)
    trips["lat"] += 1
    study.trips.drop(study.trips.index, inplace=True)
    before.hotspots["trips"] = 0
    study.plan(stations=4, walk_m=100, **FIXED)
    with pytest.raises(AttributeError):
        study.walk_m = 100
    assert study.plan(stations=2, **FIXED).summary == before.summary
    pd.testing.assert_frame_equal(study.trips, geodbscan.read_trips(TRIPS))
    assert repr(study) == "<Study: 900 trips from 900 rows>"


def test_threads_may_share_a_study():
    study = geodbscan.Study(TRIPS)
    with ThreadPoolExecutor(3) as pool:
        plans = list(pool.map(lambda count: study.plan(stations=count), [2, 3, 2]))
    for plan in plans:
        assert plan.summary == geodbscan.plan(TRIPS, stations=len(plan.stations)).summary


def test_score_measures_a_table_beside_todays_stands():
    stands, table = frame([(100, 100)]), frame([(700, 700), (1200, 300)], note=["a", "b"])
    scored = geodbscan.Study(TRIPS, existing=stands, walk_m=200).score(table)
    nearest_m = metres(TRIPS, pd.concat([stands, table]))
    assert scored.summary["served"] == (nearest_m.min(axis=1) <= 200).sum()
    assert scored.summary["today"]["served"] == (nearest_m[:, 0] <= 200).sum()
    assert (scored.summary["hotspots"], sorted(scored.stations["note"].dropna())) == (
        None,
        ["a", "b"],
    )


def test_tune_and_compare_are_those_of_single_calls():
    study = geodbscan.Study(TRIPS, existing=frame([(100, 100)]), walk_m=200)
    assert study.tune(eps_m=40).summary == geodbscan.tune(TRIPS, walk_m=200, eps_m=40).summary
    assert study.compare(**FIXED).summary == geodbscan.compare(TRIPS, walk_m=200, **FIXED).summary


def test_options_of_reading_belong_to_the_study():
    with pytest.raises(TypeError, match="'hours'"):
        geodbscan.Study(TRIPS).plan(hours="7-9")
    with pytest.raises(TypeError, match="'stations'"):
        geodbscan.Study(TRIPS, stations=3)
    with pytest.raises(InputError, match="to the Study itself"):
        geodbscan.Study(TRIPS).plan(sample_share={"a.csv": 0.5})
    with pytest.raises(InputError, match="another place"):
        geodbscan.Study(TRIPS, existing=CITY["existing"])


@pytest.mark.parametrize("name", ["plan", "tune", "read_trips"])
def test_passing_every_default_changes_nothing(name):
    function = getattr(geodbscan, name)
    keywords = list(inspect.signature(function).parameters.values())[1:]
    defaults = {keyword.name: keyword.default for keyword in keywords}
    plain, spelt_out = function(TRIPS), function(TRIPS, **defaults)
    assert plain.equals(spelt_out) if name == "read_trips" else plain.summary == spelt_out.summary


def test_a_default_clashes_with_nothing():
    given = {"effort": "normal", "goal": "access", "max_stations": 100, "site": "centroid"}
    assert geodbscan.plan(TRIPS, **given, **FIXED).stations.equals(
        geodbscan.plan(TRIPS, **FIXED).stations
    )


@pytest.mark.parametrize(
    ("saved", "beside", "same_as"),
    [
        ({"stations": 3, "goal": "access"}, {"cover": 0.5}, {"cover": 0.5}),
        ({"cover": 0.5}, {"stations": 2}, {"stations": 2}),
        ({"site": "pickup", "min_served": 5}, {"stations": 2}, {"stations": 2}),
        ({"stations": 2}, {"stations": "none"}, {}),
        ({"eps_m": 40}, {"method": "hdbscan"}, {"method": "hdbscan"}),
    ],
)
def test_an_option_displaces_those_of_a_settings_file_that_it_rules_out(
    tmp_path, saved, beside, same_as
):
    geodbscan.plan(TRIPS, **saved).save(tmp_path)
    again = geodbscan.plan(config=tmp_path, **beside)
    pd.testing.assert_frame_equal(again.stations, geodbscan.plan(TRIPS, **same_as).stations)
