"""Stations on kerbs, their names and their sheets, in a small town written as OpenStreetMap XML."""

import geopandas
import numpy as np
import pandas as pd
import pytest
import shapely

import geodbscan
from geodbscan import InputError
from tests.builders import FIXED, HOME, at, blobs, frame, layer, metres

LONDON = 51.5, -0.12
CORNERS = [(x, y) for x in (-200, 0, 200) for y in (-160, -80, 0, 80, 160)]


def town_file(folder, *marks, origin=HOME, one_way="no"):
    """Three avenues and five streets. A mark is x, y and tags, and joins any way that it is on."""
    nodes = [(x, y, "") for x, y in CORNERS] + list(marks)

    def tags(text):
        return "".join(
            '<tag k="{}" v="{}"/>'.format(*tag.split("=")) for tag in text.split(",") if tag
        )

    def way(number, axis, value, text):
        own = sorted((node[1 - axis], i) for i, node in enumerate(nodes, 1) if node[axis] == value)
        refs = "".join(f'<nd ref="{i}"/>' for _, i in own)
        return f'<way id="{number}">{refs}{tags("highway=residential," + text)}</way>'

    text = "".join(
        '<node id="{}" lat="{:.7f}" lon="{:.7f}">{}</node>'.format(
            i, *at((x, y), origin)[0], tags(own)
        )
        for i, (x, y, own) in enumerate(nodes, 1)
    )
    text += "".join(
        way(i, 0, x, f"name=Avenue {i},oneway={one_way}") for i, x in enumerate((-200, 0, 200), 1)
    )
    text += "".join(way(10 + i, 1, 80 * (i - 2), f"name={n} Street") for i, n in enumerate("ABCDE"))
    (path := folder / "town.osm").write_text(
        f'<?xml version="1.0"?><osm version="0.6">{text}</osm>'
    )
    return path


def sited(streets, xy, origin=HOME, spread_m=2, **options):
    trips = frame(blobs((*xy, 200), spread_m=spread_m), origin)
    return geodbscan.plan(trips, streets=streets, **{"stations": 1} | FIXED | options)


def kerb_of(plan, folder):
    plan.save(folder / "out")
    line = geopandas.read_file(folder / "out" / "kerbs.geojson").geometry[0]
    return shapely.get_coordinates(line)[:, ::-1]


@pytest.mark.parametrize("stations", [1, None])
@pytest.mark.parametrize("setback_m", [15, 28])
def test_a_whole_kerb_keeps_back_from_junctions(tmp_path, stations, setback_m):
    plan = sited(town_file(tmp_path), (0, 0), stations=stations, setback_m=setback_m)
    assert setback_m <= metres(plan.stations, at(CORNERS)).min() < setback_m + 10
    assert metres(kerb_of(plan, tmp_path), at(CORNERS)).min() >= setback_m


@pytest.mark.parametrize(
    ("tag", "clearance", "least_m"),
    [
        ("highway=crossing", None, 10),
        ("highway=traffic_signals", None, 20),
        ("highway=crossing", "crossing=30m", 30),
    ],
)
def test_marks_on_the_street_close_both_kerbs(tmp_path, tag, clearance, least_m):
    plan = sited(town_file(tmp_path, (100, 0, tag)), (100, 0), clearance=clearance)
    assert least_m <= metres(kerb_of(plan, tmp_path), at((100, 0))).min() < least_m + 8


@pytest.mark.parametrize("tag", ["highway=bus_stop", "emergency=fire_hydrant"])
def test_a_mark_beside_the_street_closes_its_own_kerb(tmp_path, tag):
    station = sited(town_file(tmp_path, (100, 6, tag)), (100, 7)).stations.iloc[0]
    assert (station["side"], station["side_from"]) == ("south", "room")


@pytest.mark.parametrize(
    ("x", "one_way", "origin", "side", "why"),
    [
        (-7, "yes", HOME, "west", "pickups"),
        (7, "no", HOME, "east", "pickups"),
        (0, "yes", HOME, "east", "traffic"),
        (0, "-1", HOME, "west", "traffic"),
        (0, "yes", LONDON, "west", "traffic"),
        (0, "no", HOME, None, "unsure"),
    ],
)
def test_the_side(tmp_path, x, one_way, origin, side, why):
    plan = sited(town_file(tmp_path, origin=origin, one_way=one_way), (x, 40), origin, 4)
    station = plan.stations.iloc[0]
    assert (station["side"], station["side_from"]) == (side or station["side"], why)
    is_east = (kerb_of(plan, tmp_path)[:, 1] > station["lon"]).all()
    assert is_east == (station["side"] == "east")


def test_bays_never_outgrow_their_kerb(tmp_path):
    time = pd.date_range("2016-03-01", periods=2880, freq="30s")
    trips = frame(blobs((7, 40, 2880), spread_m=2), time=time)
    sizing = {"dwell_s": "5min", "sample_share": 1, "stand_share": 1}
    plan = geodbscan.plan(trips, streets=town_file(tmp_path), **sizing)
    assert 8 <= plan.stations["bays"][0] <= 10  # The block has 80 m, less 15 m at each end.
    assert plan.summary["over_capacity"] > 0
    kerb = kerb_of(plan, tmp_path)
    assert metres(kerb[0], kerb[-1]).item() == pytest.approx(plan.stations["kerb_m"][0], abs=0.1)
    roomy = geodbscan.plan(trips, streets=town_file(tmp_path), stations=1, **sizing)
    assert roomy.summary["over_capacity"] == 0


def test_the_side_has_room_for_the_bays(tmp_path):
    streets = town_file(tmp_path, *((x, 6, "emergency=fire_hydrant") for x in (85, 115)))
    time = pd.date_range("2016-03-01", periods=720, freq="2min")
    trips = frame(blobs((100, 7, 720), spread_m=1), time=time)
    assert geodbscan.plan(trips, streets=streets, **FIXED).stations["side"][0] == "north"
    sizing = {"dwell_s": "5min", "sample_share": 1, "stand_share": 1}
    station = geodbscan.plan(trips, streets=streets, **sizing, **FIXED).stations.iloc[0]
    assert station["kerb_m"] > 20
    assert station[["side", "side_from", "over_capacity"]].tolist() == ["south", "room", 0]


def test_a_street_that_meets_no_other_is_named_by_the_nearest():
    lines = [[(-300, 0), (300, 0)], [(0, 150), (0, 400)], [(0, -300), (0, -400)]]
    streets = layer(shapely.linestrings(lines), name=["Quay", "Hill", "Far"])
    assert sited(streets, (0, 7)).stations["name"][0] == "Quay, north side, near Hill"


PLACES = [
    (40, 70, "railway=station,name=Central"),
    (15, 40, "shop=bakery,name=Buns"),
    (-150, -3, "amenity=taxi,name=Old rank"),
]


def test_names_follow_their_stations_unless_a_person_gave_them(tmp_path):
    plan = sited(town_file(tmp_path, *PLACES), (7, 35), osm_stands=True)
    assert plan.stations["name"].tolist() == [
        "Avenue 2, east side, between C and D Streets, by Central",
        "Old rank",
    ]
    assert plan.stations.loc[0, ["street", "cross_street", "landmark"]].tolist() == [
        "Avenue 2",
        "C Street",
        "Central",
    ]
    assert metres(plan.stations[1:], at((-150, -3))).item() < 0.1
    assert plan.hotspots["name"].tolist() == ["Avenue 2, near C Street, by Central"]
    assert plan.edit(move={1: at((-100, -160))[0]}).stations["name"][0].startswith("A Street, ")
    table = plan.stations.drop(columns="geometry")
    table.loc[0, ["lat", "lon"]] = at((-100, -160))[0]
    assert (
        geodbscan.plan(plan.trips, base=table, streets=tmp_path / "town.osm")
        .stations["name"][0]
        .startswith("A Street, ")
    )
    plan.stations.loc[0, "name"] = "Mine"
    assert plan.edit(move={1: at((-100, -160))[0]}).stations["name"][0] == "Mine"


def test_names_with_no_streets():
    trips = frame(blobs((0, 0, 90), (2000, 0, 60), (4000, 0, 30), (6000, 0, 20)))
    options = {
        "landmarks": frame([(50, 0)], **{"Stop Name": "Pier"}),
        "districts": layer([shapely.box(1500, -500, 2500, 500)], name=["Docks"]),
    }
    plan = geodbscan.plan(trips, stations=3, **options)
    assert plan.stations["name"].tolist()[:2] == ["By Pier", "Docks"]
    assert plan.stations["name"][2]
    (left_out,) = plan.summary["unserved"]
    assert left_out["trips"] == 20
    assert metres([(left_out["lat"], left_out["lon"])], at((6000, 0))).item() < 60


def test_sheets_say_truly_what_the_next_best_places_lose(tmp_path):
    streets = town_file(tmp_path, (40, 70, "railway=station,name=&lt;b&gt;{{ 7*7 }}"))
    trips = frame(np.random.default_rng(0).uniform((-200, -160), (200, 160), (500, 2)))
    plan = geodbscan.plan(trips, streets=streets, stations=2, walk_m=200, **FIXED)
    plan.save(tmp_path / "a")
    sites = geopandas.read_file(tmp_path / "a" / "sites.geojson").query("kind == 'fallback'")
    assert sites["station"].tolist() == [1, 1, 2, 2]
    for site in sites.itertuples():
        moved = plan.edit(move={site.station: (site.geometry.y, site.geometry.x)}).summary
        assert plan.summary["served"] - moved["served"] == pytest.approx(site.trips_lost, abs=1)
        assert plan.summary["access"] - moved["access"] == pytest.approx(site.access_lost, abs=1e-3)
    page = (tmp_path / "a" / "sites.html").read_text()
    assert page.count('class="sheet"') == 2
    assert "&lt;b&gt;{{ 7*7 }}" in page
    assert "OpenStreetMap contributors" in (tmp_path / "a" / "report.html").read_text()
    pins = geopandas.read_file(tmp_path / "a" / "stations.kml")
    assert (
        metres(np.column_stack([pins.geometry.y, pins.geometry.x]), plan.stations).diagonal().max()
        < 0.1
    )
    streets.unlink()
    assert (
        "OpenStreetMap" in geodbscan.plan(base=tmp_path / "a", streets="none").summary["credits"][0]
    )
    geodbscan.open_plan(tmp_path / "a").save(tmp_path / "b")
    assert (tmp_path / "b" / "sites.html").read_text() == page


def test_next_best_places_need_no_pickups_but_keep_the_rules(tmp_path):
    east = layer([shapely.box(20, -500, 500, 500)])
    sited(town_file(tmp_path), (0, 40), exclude=east).save(tmp_path / "a")
    sites = geopandas.read_file(tmp_path / "a" / "sites.geojson").query("kind == 'fallback'")
    assert len(sites) == 2
    assert not sites.intersects(east.geometry[0]).any()


def test_rules_that_leave_no_kerb_are_refused(tmp_path):
    with pytest.raises(InputError, match="setback"):
        sited(town_file(tmp_path), (0, 0), setback_m=150)
    with pytest.raises(InputError, match="no taxi stand"):
        sited(town_file(tmp_path), (0, 0), osm_stands=True)
