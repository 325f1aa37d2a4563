"""Made names, against distances and bearings that pyproj measures."""

import re
import shutil

import numpy as np
import pandas as pd
import pytest
import shapely
from pyproj import Geod

import geodbscan
from geodbscan.stations.name_forms import located
from geodbscan.stations.naming import are_made
from tests.builders import (
    CASES,
    FIXED,
    HOME,
    RADIUS_M,
    ROOT,
    at,
    blobs,
    frame,
    layer,
    metres,
    town,
)

SEA, DATE_LINE = (38.5, -40.0), (-30.0, 179.999)
TRIPS = frame(town(1))
PIER = frame([(0, 0)], name="Pier")
DOCKS = layer([shapely.box(-1000, -1000, 1000, 1000)], name=["Docks"])
BEARINGS = {"north": 0, "north-east": 45, "east": 90, "south-east": 135}
BEARINGS |= {"south": 180, "south-west": 225, "west": 270, "north-west": 315}


def plan_at(xy, origin=HOME, **options):
    """A plan of new stations at these places, numbered in their order."""
    base = frame(xy, origin, station=np.arange(1, len(xy) + 1))
    return geodbscan.plan(frame(town(1), origin), base=base, **FIXED, **options)


def names(plan):
    return dict(zip(plan.stations["station"], plan.stations["name"], strict=True))


def assert_true(name, place, thing):
    """The name's distances and bearings lead from the thing to the place, to within their steps."""
    azimuth, _, apart_m = Geod(a=RADIUS_M, f=0).inv(*thing[::-1], *place[::-1])
    legs = re.findall(r"([\d.]+) (k?m) (due )?((?:north|south|east|west)[a-z-]*)", name)
    if not legs:
        assert apart_m < (100 if "ithin" in name else 410), name
    for number, unit, due, bearing in legs:
        said_m = float(number) * (1000 if unit == "km" else 1)
        off = np.radians(azimuth - BEARINGS[bearing])
        assert round(said_m) % 100 == 0
        if due or len(legs) == 2:
            assert apart_m * np.cos(off) == pytest.approx(said_m, abs=60), name
        else:
            assert apart_m == pytest.approx(said_m, abs=60), name
            assert np.cos(off) > np.cos(np.radians(22.5) + 10 / apart_m), name


@pytest.mark.parametrize(
    ("options", "thing"), [({"landmarks": PIER}, "Pier"), ({"districts": DOCKS}, "Docks")]
)
def test_names_are_true_and_differ_for_places_150_m_apart(options, thing):
    grid = np.mgrid[-900:901:150, -900:901:150].reshape(2, -1).T + 17
    stations = plan_at(grid, **options).stations
    assert stations["name"].is_unique
    assert are_made(stations).all()
    for name, *place in stations[["name", "lat", "lon"]].to_numpy():
        assert thing in name
        assert_true(name, place, HOME)


def test_with_nothing_given_names_are_from_the_nearest_listed_town():
    towns = pd.read_csv(ROOT / "geodbscan" / "inputs" / "geography" / "towns.csv.gz")
    plan = geodbscan.plan(frame(town(2, 2000, 4000)), stations=12, **FIXED)
    gaps = pd.DataFrame(plan.summary["unserved"])
    assert pd.concat([plan.stations, gaps])["name"].is_unique
    places = pd.concat([plan.stations, gaps, plan.hotspots])
    for name, *place in places[["name", "lat", "lon"]].to_numpy():
        apart_m = metres(place, towns)[0]
        near = towns[apart_m < apart_m.min() + 20].set_index("name")
        assert_true(name, place, near.loc[name.split("central ")[1], ["lat", "lon"]].tolist())
        assert metres(place, places[places["name"] == name]).max() < 150


@pytest.mark.parametrize("origin", [SEA, DATE_LINE])
def test_with_no_town_near_names_are_from_the_middle_of_the_weighted_trips(origin):
    trips = frame(blobs((0, 0, 30), (0, 1200, 40), (800, 0, 20), spread_m=2), origin)
    trips["riders"] = np.repeat([9, 1, 1], [30, 40, 20])
    options = {"weight": "riders", "exact_positions": True, **FIXED}
    plan = geodbscan.plan(trips, **options)
    assert list(names(plan).values()) == [
        "Near the pickups' centre",
        "1.2 km north of the pickups' centre",
        "800 m east of the pickups' centre",
    ]
    assert are_made(plan.stations).all()
    assert names(geodbscan.plan(trips.sample(frac=1, random_state=0), **options)) == names(plan)


def test_one_trip_and_no_station():
    trip = frame([(0, 0)], SEA)
    assert names(geodbscan.plan(trip, stations=1, **FIXED)) == {1: "Near the pickups' centre"}
    assert names(geodbscan.plan(trip, landmarks=frame([(0, 0)], SEA, name="Buoy"), **FIXED)) == {}


def test_no_edit_renames_another_station():
    plan = plan_at([(0, 300), (-200, 970), (200, 970)], landmarks=PIER)
    first = names(plan)
    assert [first[2], first[3]] == ["1 km north of Pier", "1 km north and 200 m east of Pier"]
    assert names(plan.edit(drop=[2])) == {1: first[1], 3: first[3]}
    due_north = tuple(at((0, 1000))[0])
    assert names(plan.edit(add=[due_north])) == first | {4: "1 km due north of Pier"}
    assert names(plan.edit(move={1: due_north})) == first | {1: "1 km due north of Pier"}


def test_a_stand_names_its_neighbours_also_once_it_is_dropped():
    places = [(0, 0), (500, 500), (700, 100), (900, 100), (500, 0)]
    stands = frame(places, name=["Old Market", "", "Taxi", "Taxi", "17"])
    plan = geodbscan.plan(TRIPS, existing=stands, stations=0, **FIXED)
    plan = plan.edit(add=[tuple(at((600, 400))[0])])
    made = plan.stations[are_made(plan.stations)]
    assert made["name"].tolist() == [
        "700 m north-east of the Old Market stand",
        "400 m north and 600 m east of the Old Market stand",
    ]
    (market,) = plan.stations.query("name == 'Old Market'")["station"]
    assert names(plan.edit(drop=[market])).items() < names(plan).items()


@pytest.mark.parametrize("options", [{}, {"landmarks": PIER}, {"districts": DOCKS}])
def test_a_made_name_follows_a_move_in_a_saved_table_and_a_persons_stays(tmp_path, options):
    own = ["200 m north of the church", "Near Docks", "Central Harlem", "Market, north part"]
    plan_at([(0, 300 + 100 * row) for row in range(5)], **options).save(tmp_path)
    table = pd.read_csv(tmp_path / "stations.csv")
    table.loc[1:, "name"] = own
    table[["lat", "lon"]] = at([(-700, 0)] * 5)
    moved = geodbscan.plan(TRIPS, base=table, **options, **FIXED)
    assert list(names(moved).values()) == [names(plan_at([(-700, 0)], **options))[1], *own]


def test_the_names_of_earlier_releases_are_known_as_made(tmp_path):
    old = frame([(0, 0)] * 4, name=["New York City", "Docks", "By Pier", "By the school"])
    old = old.assign(district="Docks", landmark="Pier", trips_served=1)
    assert are_made(old).tolist() == [True, True, True, False]
    remade = geodbscan.plan(TRIPS, base=old, landmarks=PIER, **FIXED)
    assert list(names(remade).values()) == ["By Pier"] * 3 + ["By the school"]
    for case in ("format-1", "format-2/plan"):
        stations = geodbscan.open_plan(shutil.copytree(CASES / case, tmp_path / case)).stations
        assert are_made(stations).tolist() == (~stations["existing"]).tolist()


def test_places_on_one_long_street_differ_and_keep_their_names_without_it():
    streets = layer([shapely.LineString([(-100, 0), (3000, 0)])], name=["Quay"])
    trips = frame(blobs((0, 7, 60), (600, 7, 50), (1200, 7, 40), (1800, 7, 30), spread_m=20))
    plan = geodbscan.plan(trips, streets=streets, stations=2, **FIXED)
    for table in (plan.stations, plan.hotspots, pd.DataFrame(plan.summary["unserved"])):
        assert table["name"].is_unique
        assert table["name"].str.startswith("Quay").all()
    assert are_made(plan.stations).all()
    table = pd.DataFrame(plan.stations.drop(columns="geometry").to_dict("list"))
    assert names(geodbscan.plan(trips, base=table, **FIXED)) == names(plan)


def test_a_plan_from_zones_names_parts_of_them_and_no_distance():
    plan = geodbscan.plan(pd.DataFrame({"zone": ["Docks"] * 900}), zones=DOCKS, stations=6)
    for name, *place in plan.stations[["name", "lat", "lon"]].to_numpy():
        bearing = re.fullmatch(r"Docks(?:, (?:far |inner )?(\S+) part)?", name)[1]
        azimuth, _, apart_m = Geod(a=RADIUS_M, f=0).inv(*HOME[::-1], *place[::-1])
        assert np.cos(np.radians(azimuth - BEARINGS[bearing])) > 0.9 if bearing else apart_m < 500
    assert plan.stations["name"].is_unique
    assert not any(re.search(r"\d", gap["name"]) for gap in plan.summary["unserved"])


def test_a_name_tells_no_more_than_the_rounded_position():
    """The two lie on either side of 250 m, and round to one position."""
    base = frame([(0, 249.5), (0, 250.1)])
    assert len(base.round(4).drop_duplicates()) == 1
    made = [geodbscan.plan(TRIPS, base=base[row : row + 1], landmarks=PIER) for row in (0, 1)]
    assert names(made[0]) == names(made[1])


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("By Spring St", "by Spring St"),
        ("Near central Porto", "near central Porto"),
        ("1.2 km north of central Porto", "1.2 km north of central Porto"),
        ("Within 100 m of Pier", "within 100 m of Pier"),
        ("Docks", "in Docks"),
        ("Docks, 300 m due east of centre", "in Docks, 300 m due east of centre"),
        ("Docks, far north-west part", "in the far north-west part of Docks"),
        ("Quay, north side, near Hill", "on Quay, north side, near Hill"),
        ("Quay, 200 m east of Pier", "on Quay, 200 m east of Pier"),
        ("Central Station", "at Central Station"),
    ],
)
def test_every_form_of_name_fits_a_sentence(name, words):
    assert located(name, {"Docks"}) == words
