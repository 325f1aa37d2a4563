"""The site sheets: their index, their warnings, and what they say of the next-best places."""

import re

import geopandas
import numpy as np
import pytest

import geodbscan
from geodbscan.siting.fallback_verdicts import BETTER, NO_BETTER, UNSURE, HowSited, verdict
from tests.builders import CASES, FIXED, REAL, at, blobs, frame, metres, real_data
from tests.walking.test_kerbs import town_file

SEARCHED = HowSited("access", is_chosen=True, is_searched=True, allowed_for=[], kerb_m=20)
GAINS = {"trips_lost": -9, "access_lost": -0.01, "free_m": 30}
GAINS |= {"goal_lost": -0.01, "goal_error": 0, "counted_lost": -0.01}


def saved(plan, folder):
    """The page of sheets, and the next-best places."""
    plan.save(folder, tiles="none")
    places = geopandas.read_file(folder / "sites.geojson").query("kind == 'fallback'")
    return (folder / "sites.html").read_text(encoding="utf-8"), places


def sheets_of(page):
    return page.split('<article class="sheet"')[1:]


@pytest.mark.parametrize(
    ("place", "station", "expected", "words"),
    [
        ({"trips_lost": 0, "access_lost": -1e-5}, {}, "", ""),
        ({"free_m": 15}, {}, NO_BETTER, "too short"),
        ({"access_lost": 0.01}, {}, NO_BETTER, "goes by access"),
        ({"trips_lost": 2}, {"goal": "served"}, NO_BETTER, "goes by trips"),
        ({"goal_error": 0.006}, {}, UNSURE, "sample"),
        ({"counted_lost": 0.001}, {}, NO_BETTER, "routines or events"),
        ({}, {"is_chosen": False}, BETTER, "by hand"),
        ({}, {"is_searched": False}, BETTER, "at its hotspot"),
        ({}, {"allowed_for": ["the phases"]}, UNSURE, "leave out the phases"),
        ({}, {}, BETTER, "missed"),
    ],
)
def test_each_reason_for_a_place_that_beats_its_site(place, station, expected, words):
    found, why = verdict(GAINS | place, SEARCHED._replace(**station))
    assert found == expected
    assert words in why


def test_a_better_place_than_one_chosen_by_hand_is_called_better_and_mapped(tmp_path):
    trips = frame(blobs((0, -130, 200), spread_m=20))
    plan = geodbscan.plan(trips, streets=town_file(tmp_path), stations=1, **FIXED)
    page, places = saved(plan.edit(move={1: tuple(at((0, 40))[0])}), tmp_path / "out")
    assert places["verdict"].tolist() == [BETTER, BETTER]
    assert "Better than the site.</b> This station was placed by hand" in page
    assert "A better place nearby" in page
    (sheet,) = sheets_of(page)
    close, wider = re.findall(r'<svg class="scene".*?</svg>', sheet)
    assert ">A</text>" not in close
    assert all(f">{label}</text>" in wider for label in "AB1")


def test_a_place_has_the_side_and_the_kerb_that_a_station_there_would_have(tmp_path):
    trips = frame(np.random.default_rng(0).uniform((-200, -160), (200, 160), (500, 2)))
    plan = geodbscan.plan(trips, streets=town_file(tmp_path), stations=2, walk_m=200, **FIXED)
    page, places = saved(plan, tmp_path / "out")
    assert re.findall(r'href="#(station-\d+)"', page) == ["station-1", "station-2"]
    assert re.findall(r'id="(station-\d+)"', page) == ["station-1", "station-2"]
    assert page.index('id="index"') < page.index('class="sheet"')
    assert "too short" not in page
    for place in places.itertuples():
        moved = plan.edit(move={place.station: (place.geometry.y, place.geometry.x)})
        moved.save(tmp_path / str(place.Index), tiles="none")
        kerbs = geopandas.read_file(tmp_path / str(place.Index) / "kerbs.geojson")
        kerb = kerbs.set_index("station").loc[place.station]
        assert (place.side, place.free_m) == (kerb["side"], kerb["free_m"])
        assert f", {place.side} side" in sheets_of(page)[place.station - 1]
        assert bool(place.why) == (place.trips_lost < 0 or place.access_lost < -0.00005)


def test_a_gain_from_discounted_trips_is_no_reason_to_move(tmp_path):
    meter = [(0, -130)] * 400
    trips = frame(np.vstack([blobs((0, 130, 100), spread_m=15), meter]))
    plan = geodbscan.plan(
        trips, streets=town_file(tmp_path), stations=1, max_repeats=1, walk_m=200, **FIXED
    )
    _, places = saved(plan, tmp_path / "out")
    assert (places["trips_lost"] < 0).all()
    assert places["why"].str.contains("discounts").all()


def test_a_sheet_says_when_its_kerb_is_too_short(tmp_path):
    minutes = np.linspace(0, 6 * 60, 4000).astype("timedelta64[m]")
    trips = frame(blobs((0, 40, 4000)), time=np.datetime64("2024-05-06T08:00") + minutes)
    sizing = {"dwell_s": 300, "sample_share": 1, "stand_share": 1}
    plan = geodbscan.plan(trips, streets=town_file(tmp_path), stations=1, **sizing, **FIXED)
    page, _ = saved(plan, tmp_path / "out")
    needed = plan.stations["bays_needed"][0]
    assert needed > plan.stations["bays"][0]
    assert f"too short.</b> The station needs {5 * needed} m for {needed} bays" in page
    assert "A kerb that is too short" in page


@real_data
def test_a_second_station_does_not_take_the_first_ones_kerb():
    stations = geodbscan.plan(
        REAL / "nyc-2015-12-01.csv.gz",
        streets=REAL / "midtown.osm.pbf",
        area="-74.005,40.738,-73.97,40.758",
        stations=25,
        holdout=False,
        dwell_s=240,
        stand_share=0.5,
        sample_share=1,
    ).stations
    apart_m = metres(stations, stations) + 999 * np.eye(25)
    assert apart_m.min() < 100, "some station should overflow, and get a second"
    kerb, length_m = stations["street"] + stations["side"], stations["kerb_m"].to_numpy()
    is_same_kerb = np.equal.outer(kerb.to_numpy(), kerb.to_numpy())
    assert (apart_m >= np.add.outer(length_m, length_m) / 2)[is_same_kerb].all()


def test_a_plan_from_an_earlier_version_maps_every_place_and_claims_no_reason(tmp_path):
    page, places = saved(geodbscan.open_plan(CASES / "format-2" / "plan"), tmp_path)
    assert page.count("not known") == len(places) > 0
    assert "Better than the site" not in page
    for sheet, count in zip(sheets_of(page), places.groupby("station").size(), strict=True):
        assert all(f">{letter}</text>" in sheet for letter in "AB"[:count])
