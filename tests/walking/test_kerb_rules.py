"""Medians, bans on stopping, lanes at the kerb, and the side of traffic."""

import geopandas
import pandas as pd
import pytest
import shapely
from shapely import LineString

import geodbscan
from geodbscan import InputError
from geodbscan.walking.kerb_rules import LEFT, RIGHT, in_words
from geodbscan.walking.kerbs import CLEARANCES_M, find_kerbs, outward
from geodbscan.walking.lines import read_lines
from geodbscan.walking.network import build_network
from tests.builders import CASES, FIXED, HOME, at, blobs, frame, layer, metres
from tests.walking.test_kerbs import LONDON, sited, town_file
from tests.walking.test_osm import osm, points

BAN, MEDIAN = "a ban on stopping", "the median of a divided road"
LANE, TRACK, BUS = "a cycle lane", "a cycle track", "a bus lane"
EAST, WEST = [(-300, 0), (300, 0)], [(300, 0), (-300, 0)]
SIZING = {"dwell_s": "5min", "sample_share": 1, "stand_share": 1}


def north_and_south(streets, traffic=RIGHT, xy=(0, 0)):
    """What the two sides of the street at a point have, in words."""
    lines = read_lines(streets)
    kerbs = find_kerbs(build_network(lines), lines.marks, 15, CLEARANCES_M)
    step = ((kerbs.xy - kerbs.network.plane.to_xy(points(xy))) ** 2).sum(axis=1).argmin()
    north = LEFT if outward(kerbs.along[[step]], LEFT)[0, 1] > 0 else RIGHT
    return tuple(in_words(kerbs.rules[step, traffic, side]) for side in (north, 1 - north))


def street(folder, tags, line=EAST, *others):
    plain = ("highway=residential", [(-300, 250), (300, 250)])
    return osm(folder / "a.osm", (f"highway=primary,{tags}", line), plain, *others)


@pytest.mark.parametrize(
    ("tags", "left", "right"),
    [
        ("parking:both=no,parking:both:restriction=no_stopping", BAN, BAN),
        ("parking:left:restriction=no_standing", BAN, ""),
        ("parking:right=no,parking:right:restriction:reason=fire_lane", "", BAN),
        ("parking:both:restriction=no_stopping,parking:left:restriction=none", "", BAN),
        ("parking:both:restriction=no_stopping,parking:right:taxi=designated", BAN, ""),
        ("parking:lane:right=no_stopping", "", BAN),
        ("parking:lane:both=fire_lane", BAN, BAN),
        ("parking:lane:left=no,parking:condition:left=no_stopping", BAN, ""),
        ("parking:left:restriction:conditional=no_stopping @ (7-9)", f"{BAN} at some times", ""),
        ("parking:both=no,parking:both:restriction=no_parking,cycleway=shared_lane", "", ""),
        ("cycleway=lane", LANE, LANE),
        ("cycleway=lane,oneway=yes", "", LANE),
        ("cycleway=lane,oneway=-1", LANE, ""),
        ("cycleway=opposite_track,oneway=yes", TRACK, ""),
        ("cycleway:left=track,cycleway:right=no,lanes:bus=1,oneway=yes", TRACK, BUS),
        ("cycleway:both=separate,busway:right=lane", TRACK, f"{TRACK} and {BUS}"),
        ("cycleway:left=share_busway,lanes:bus=1,oneway=yes", BUS, ""),
        ("bus:lanes=designated||,lanes:bus=1,oneway=yes", BUS, ""),
        ("bus:lanes=yes|designated|yes,lanes:bus=1,oneway=yes", "", ""),
        ("psv:lanes:backward=yes|designated", BUS, ""),
        ("bus:lanes:forward=designated|yes", "", ""),
        ("lanes:psv:forward=1,lanes:psv=1", "", BUS),
    ],
)
def test_each_side_has_its_own_rules_whichever_way_it_is_drawn(tmp_path, tags, left, right):
    assert north_and_south(street(tmp_path, tags, EAST)) == (left, right)
    assert north_and_south(street(tmp_path, tags, WEST)) == (right, left)


@pytest.mark.parametrize(
    ("tags", "left", "right"),
    [
        ("cycleway=lane,oneway=yes", LANE, ""),
        ("cycleway:right=lane,oneway=yes", "", LANE),
        ("bus:lanes:forward=designated|yes", BUS, ""),
        ("lanes:bus:backward=1", "", BUS),
    ],
)
def test_lanes_where_traffic_keeps_left(tmp_path, tags, left, right):
    assert north_and_south(street(tmp_path, tags), LEFT) == (left, right)


@pytest.mark.parametrize(
    ("line", "columns"),
    [
        (EAST, {"other_tags": ['"lanes"=>"2","parking:lane:left"=>"no_stopping"']}),
        (WEST, {"parking:lane:left": ["no_stopping"], "reversed": [True]}),
    ],
    ids=["GDAL", "OSMnx"],
)
def test_exported_layers_keep_their_rules(line, columns):
    assert north_and_south(layer([LineString(line)], highway=["primary"], **columns)) == (BAN, "")


@pytest.mark.parametrize(
    ("own", "other", "apart_m", "is_median"),
    [
        ("name=A", "name=A,oneway=-1", 14, True),
        ("name=A", "name=A,oneway=-1", 50, True),
        ("name=A", "name=A,oneway=-1", 80, False),
        ("name=A", "name=B,oneway=-1", 25, True),
        ("name=A", "name=B,oneway=-1", 50, False),
        ("name=A", "name=A,oneway=yes", 14, True),
        ("name=A", "name=A", 14, False),
        ("name=A", "name=A,oneway=-1,tunnel=yes", 14, False),
        ("name=A", "highway=residential,name=B,oneway=-1", 18, False),
        ("name=A", "highway=service,service=parking_aisle,oneway=-1", 10, False),
        ("lanes=2", "highway=residential,oneway=-1", 18, True),
    ],
)
def test_only_another_carriageway_makes_a_median(tmp_path, own, other, apart_m, is_median):
    other = other if "highway" in other else f"highway=primary,{other}"
    beside = (other, [(-100, apart_m), (10, apart_m + 1), (100, apart_m)])
    streets = street(tmp_path, f"oneway=yes,{own}", EAST, beside)
    assert north_and_south(streets) == (MEDIAN * is_median, "")
    assert north_and_south(streets, xy=(200, 0)) == ("", "")


@pytest.mark.parametrize("traffic", ["left", "right"])
def test_pickups_in_the_median_do_not_put_a_rank_there(tmp_path, traffic):
    tags = f"name=A,oneway={'yes' if traffic == 'right' else '-1'}"
    streets = street(tmp_path, tags, EAST, (f"highway=primary,{tags}", [(300, 16), (-300, 16)]))
    plan = sited(streets, (0, 5), spread_m=1, traffic=traffic)
    assert plan.stations["side"].tolist() == ["south"]
    plan = plan.edit(move={1: at((100, 12))[0]})
    assert plan.stations["side"].tolist() == ["north"]
    plan.save(tmp_path / "out")
    assert f"The other side has {MEDIAN}." in (tmp_path / "out" / "sites.html").read_text()


@pytest.mark.parametrize("tag", ["parking:lane:both=no_stopping", "expressway=yes", "covered=yes"])
def test_a_station_keeps_off_a_street_where_it_cannot_stop(tmp_path, tag):
    onward = ("highway=primary", [(300, 0), (600, 0)])
    plan = sited(street(tmp_path, tag, EAST, onward), (250, 0))
    assert metres(plan.stations, at((307, 0))).item() < 4
    assert plan.summary["served"] == 200


@pytest.mark.parametrize(
    ("tags", "side", "why", "left_over"),
    [
        ("lanes=2", "north", "pickups", None),
        ("cycleway:left=track", "south", "clear", None),
        ("cycleway:left=track,busway:right=lane", "north", "pickups", TRACK),
        ("parking:lane:left=no_stopping,busway:right=lane", "south", "room", BUS),
    ],
)
def test_the_clear_side_is_taken_and_the_rest_is_named(tmp_path, tags, side, why, left_over):
    plan = sited(street(tmp_path, tags), (0, 7))
    assert plan.stations.loc[0, ["side", "side_from"]].tolist() == [side, why]
    plan.save(tmp_path / "a")
    page = (tmp_path / "a" / "sites.html").read_text()
    assert f"This kerb has {left_over}." in page if left_over else "This kerb has" not in page
    geodbscan.open_plan(tmp_path / "a").save(tmp_path / "b")
    assert (tmp_path / "b" / "sites.html").read_text() == page


@pytest.fixture
def lanes_from_300(tmp_path):
    onward = ("highway=primary,cycleway:both=lane", [(300, 0), (600, 0)])
    return street(tmp_path, "lanes=2", EAST, onward)


@pytest.mark.parametrize("stations", [1, None])
def test_a_station_moves_a_short_way_to_be_clear_of_a_lane(lanes_from_300, stations):
    for x, stands_at in ((310, 293), (400, 400)):
        plan = sited(lanes_from_300, (x, 0), stations=stations)
        assert metres(plan.stations, at((stands_at, 0))).item() < 4


def test_a_chosen_place_stays_by_its_lane_and_so_does_the_only_open_one(lanes_from_300):
    west = layer([shapely.box(-400, -50, 300, 50)])
    for plan in (
        sited(lanes_from_300, (310, 0), candidates=frame([(310, 0)])),
        sited(lanes_from_300, (310, 0)).edit(move={1: at((310, 0))[0]}),
        sited(lanes_from_300, (310, 0), exclude=west),
    ):
        assert metres(plan.stations, at((310, 0))).item() < 4


def test_a_lane_beside_any_of_the_bays_counts(tmp_path, lanes_from_300):
    time = pd.date_range("2016-03-01", periods=720, freq="2min")
    trips = frame(blobs((290, 7, 720), spread_m=1), time=time)
    for options, words in (({}, ""), (SIZING, LANE)):
        geodbscan.plan(trips, streets=lanes_from_300, **options, **FIXED).save(tmp_path / "a")
        kerbs = geopandas.read_file(tmp_path / "a" / "kerbs.geojson")
        assert kerbs["this_side"].fillna("").tolist() == [words]


@pytest.mark.parametrize("origin", [(22.2005, 113.5425), (22.535, 114.11), (17.88, 102.72)])
def test_beside_a_border_the_side_of_traffic_is_asked_for_where_it_matters(tmp_path, origin):
    streets = town_file(tmp_path, origin=origin, one_way="yes")
    with pytest.raises(InputError, match="left or right with traffic"):
        sited(streets, (0, 40), origin)
    for traffic, side in (("left", "west"), ("right", "east")):
        assert sited(streets, (0, 40), origin, traffic=traffic).stations["side"][0] == side
    assert sited(streets, (7, 40), origin).stations["side_from"][0] == "pickups"


@pytest.mark.parametrize(
    ("origin", "side"),
    [(HOME, "east"), (LONDON, "west"), ((22.3, 114.17), "west"), ((48.58, 7.79), "east")],
    ids=["New York", "London", "Kowloon", "Strasbourg"],
)
def test_where_the_towns_agree_nothing_is_asked(tmp_path, origin, side):
    streets = town_file(tmp_path, origin=origin, one_way="yes")
    assert sited(streets, (0, 40), origin).stations["side"][0] == side


def test_a_plan_from_before_these_rules_still_has_its_sheets(tmp_path):
    geodbscan.open_plan(CASES / "format-2" / "plan").save(tmp_path)
    page = (tmp_path / "sites.html").read_text()
    assert "Free kerb" in page
    assert "side has" not in page.replace("This side has more free kerb", "")


def test_a_file_of_one_street_with_no_clear_side(tmp_path):
    streets = osm(tmp_path / "a.osm", ("highway=primary,cycleway=lane", EAST))
    assert metres(sited(streets, (0, 7)).stations, at((0, 0))).item() < 4
    streets = osm(tmp_path / "a.osm", ("highway=primary,parking:lane:both=fire_lane", EAST))
    with pytest.raises(InputError, match="where stopping is allowed"):
        sited(streets, (0, 7))
