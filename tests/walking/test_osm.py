import bz2
import gzip
from pathlib import Path

import geopandas
import numpy as np
import pytest
import shapely
from shapely import LineString

import geodbscan
from geodbscan import InputError
from geodbscan._core.sphere import Points
from geodbscan.inputs.formats.gis import split_layer
from geodbscan.inputs.geography.layers import read_polygons
from geodbscan.inputs.geography.places import read_places
from geodbscan.walking.lines import read_lines
from geodbscan.walking.network import build_network
from geodbscan.walking.streets import Streets
from tests.builders import DAY, FIXED, REAL, at, blobs, frame, layer, metres, real_data

STREET = ("highway=residential", [(-500, 0), (0, 0), (500, 0)])


def osm(path, *things):
    """Write an extract, with the nodes last as Overpass does and negative ids as editors do.

    A thing is its tags and, in metres, a node's point, a way's list, or a multipolygon's rings.
    """
    ids, tagged, ways, relations = {}, {}, [], []

    def way(points, tags=""):
        nodes = "".join(f'<nd ref="{ids.setdefault(xy, -1 - len(ids))}"/>' for xy in points)
        ways.append(f'<way id="{len(ways) + 1}">{nodes}{tags}</way>')
        return len(ways)

    for text, shape in things:
        tags = "".join('<tag k="{}" v="{}"/>'.format(*tag.split("=")) for tag in text.split(","))
        if isinstance(shape, tuple):
            ids.setdefault(shape, -1 - len(ids))
            tagged[shape] = tags
        elif isinstance(shape, list):
            way(shape, tags)
        else:
            rings = [f'<member type="way" ref="{way(r)}" role="{k}"/>' for k, r in shape.items()]
            relations.append(f'<relation id="{len(ways)}">{"".join(rings)}{tags}</relation>')
    nodes = [
        '<node id="{}" lat="{:.7f}" lon="{:.7f}">{}</node>'.format(
            i, *at(xy)[0], tagged.get(xy, "")
        )
        for xy, i in ids.items()
    ]
    text = f'<?xml version="1.0"?><osm version="0.6">{"".join(ways + relations + nodes)}</osm>'
    pack = {".gz": gzip.compress, ".bz2": bz2.compress}.get(path.suffix, bytes)
    path.write_bytes(pack(text.encode()))
    return path


def ring(west, south, east, north):
    return [(west, south), (east, south), (east, north), (west, north), (west, south)]


def points(*xy):
    return Points(*at(xy).T.copy())


def walk_m(streets, trip, station):
    walking = Streets(build_network(read_lines(streets)), 300)
    return walking.finder(points(station))(points(trip))[1].item()


def each_way(tmp_path, ways):
    things = [(f"{t},name={i}", [(0, 10 * i), (50, 10 * i)]) for i, t in enumerate(ways)]
    found = read_lines(osm(tmp_path / "a.osm", *things))
    return found._replace(names=np.array(list(ways))[found.names.astype(int)])


def test_osm_tags_decide_where_people_walk_and_cars_stop(tmp_path):
    ways = {
        "highway=residential": True,
        "highway=primary,bridge=no": True,
        "highway=service,access=private,foot=yes,taxi=yes": True,
        "highway=trunk_link": True,
        "highway=primary,foot=no,sidewalk=separate": True,
        "highway=primary,foot=no,sidewalk:right=separate": True,
        "highway=primary,foot=use_sidepath": True,
        "highway=primary,access=no,psv=yes": True,
        "highway=busway,taxi=designated": True,
        "highway=residential,motor_vehicle=delivery;destination": True,
        "highway=footway": False,
        "highway=primary,bridge=yes": False,
        "highway=secondary,tunnel=yes": False,
        "highway=residential,motor_vehicle=no": False,
        "highway=primary,motor_vehicle=no,psv=yes,taxi=no": False,
        "highway=service,service=driveway": False,
        "highway=service,service=parking_aisle": False,
        "highway=service,access=customers": False,
        "highway=primary,junction=roundabout": False,
        "highway=motorway": None,
        "highway=trunk,motorroad=yes": None,
        "highway=primary,foot=no": None,
        "highway=service,access=private": None,
        "highway=residential,access=military": None,
        "highway=construction": None,
        "waterway=river": None,
    }
    found = each_way(tmp_path, ways)
    walkable = {tags: can_stop for tags, can_stop in ways.items() if can_stop is not None}
    names, can_stop = found.names[found.can_walk], found.can_stop[found.can_walk]
    assert dict(zip(names, can_stop, strict=True)) == walkable
    assert not found.can_stop[~found.can_walk].any()


def test_roads_and_their_directions(tmp_path):
    ways = {
        "highway=primary": (True, 0),
        "highway=primary,oneway=yes": (True, 1),
        "highway=primary,oneway=-1": (True, -1),
        "highway=primary,oneway=reversible": (True, 0),
        "highway=primary,junction=roundabout": (True, 1),
        "highway=motorway": (True, 1),
        "highway=service,access=private": (True, 0),
        "highway=cycleway,oneway=yes": (False, 0),
    }
    found = each_way(tmp_path, ways)
    assert {n: (r, w) for n, r, w in zip(*found[2:5], strict=True)} == ways


def test_no_one_walks_along_a_motorway(tmp_path):
    far = ("highway=residential", [(-500, 200), (0, 200), (500, 200)])
    streets = osm(tmp_path / "a.osm", STREET, far, ("highway=motorway", [(0, 0), (0, 200)]))
    assert walk_m(streets, (0, 200), (0, 0)) == np.inf
    sheds = Streets(build_network(read_lines(streets)), 300).catchments(points((0, 0)), 300)
    assert not any(len(point) for _, _, point, _ in sheds.reach(points((0, 200))))
    assert max(end.lat.max() for end in sheds.pieces(0)) < at((0, 1))[0, 0]


@pytest.mark.parametrize("ending", ["osm", "osm.gz", "osm.bz2"])
def test_xml_is_read_packed_or_not(tmp_path, ending):
    path = osm(tmp_path / f"a.{ending}", STREET)
    assert read_lines(path).is_osm
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(InputError, match=f"Cannot read a.{ending}"):
        read_lines(path)


def test_a_square_is_crossed_but_not_its_fountain(tmp_path):
    outer = ring(0, 0, 120, 120)
    path = ("highway=footway", [(120, 120), (150, 150)])
    streets = osm(tmp_path / "a.osm", STREET, path, ("highway=pedestrian,area=yes", outer))
    assert walk_m(streets, (150, 150), (0, 0)) == pytest.approx(212, rel=0.03)
    rings = {"outer": outer, "inner": ring(20, 20, 100, 100)}
    streets = osm(tmp_path / "b.osm", STREET, path, ("highway=pedestrian,type=multipolygon", rings))
    assert walk_m(streets, (150, 150), (0, 0)) == pytest.approx(246, rel=0.05)


@pytest.mark.parametrize("tag", ["tunnel=yes", "indoor=yes", "level=-1", "bridge=yes"])
def test_a_pickup_does_not_start_over_or_under_the_street(tmp_path, tag):
    passage = (f"highway=footway,{tag}", [(500, 0), (500, 20), (0, 20)])
    streets = osm(tmp_path / "a.osm", STREET, passage)
    assert walk_m(streets, (50, 19), (0, 0)) == pytest.approx(69, abs=0.1)


def test_a_scrap_is_passed_over_and_an_island_is_not(tmp_path):
    scrap = ("highway=service", [(40, 20), (60, 20)])
    island = ("highway=residential", [(0, 250), (80, 250)])
    streets = osm(tmp_path / "a.osm", STREET, scrap, island)
    assert walk_m(streets, (50, 19), (0, 0)) == pytest.approx(69, abs=0.1)
    assert walk_m(streets, (50, 250), (0, 250)) == pytest.approx(50, abs=0.1)
    assert walk_m(streets, (50, 250), (0, 0)) == np.inf


def test_marks_landmarks_and_stands(tmp_path):
    things = [
        ("highway=crossing", (0, 0)),
        ("highway=crossing,crossing=no", (1, 0)),
        ("highway=traffic_signals", (500, 0)),
        ("highway=bus_stop", (9, 9)),
        ("emergency=fire_hydrant", (20, 9)),
        ("amenity=taxi,capacity=4,ref=T1", (30, 9)),
        ("amenity=taxi,capacity=many,name=Rank", ring(40, 5, 60, 9)),
        ("amenity=taxi,name=Kerb", [(-90, 5), (-50, 5)]),
        ("amenity=cafe,name=Cafe", (70, 9)),
        ("tourism=hotel", (75, 9)),
        ("tourism=hotel,name=Inn", (80, 9)),
        ("railway=station,station=subway,name=Metro", (90, 9)),
        ("railway=station,name=Central", (200, 200)),
        ("building=train_station", ring(100, 100, 310, 310)),
    ]
    found = read_lines(osm(tmp_path / "a.osm", STREET, *things))
    assert found.marks["kind"].tolist() == ["crossing", "signals", "bus_stop", "hydrant"]
    stands = found.stands[["name", "ref", "bays"]].fillna(-1).to_numpy().tolist()
    assert stands == [["Kerb", "", -1], ["", "T1", 4], ["Rank", "", -1]]
    assert metres(found.stands[:1], at((-70, 5))).item() < 0.1
    landmarks = found.landmarks.groupby("name")["size"]
    assert landmarks.max().to_dict() == {"Inn": 1, "Metro station": 3, "Central": 20}
    assert landmarks.size()["Central"] > 10


@pytest.mark.parametrize("kind", ["osm", "gpkg", "frame"])
def test_only_the_streets_near_the_trips_are_kept(tmp_path, kind):
    far, hotel = [(9000, 0), (9100, 0)], ("tourism=hotel,name=Inn", ring(0, 9, 30, 39))
    streets = layer([LineString(STREET[1]), LineString(far)]).to_crs(3857)
    if kind == "osm":
        streets = osm(tmp_path / "a.osm", STREET, ("highway=primary", far), hotel)
    elif kind == "gpkg":
        streets.to_file(streets := tmp_path / "a.gpkg")
    assert len(read_lines(streets).shapes) == 2
    assert len(read_lines(streets, points((0, 900)), 1000).shapes) == 1
    assert len(read_lines(streets, points((0, 900), (9000, 0)), 1000).shapes) == 2
    with pytest.raises(InputError, match=r"another place.*--streets"):
        read_lines(streets, points((4500, 0)), 1000)


@pytest.mark.parametrize(
    ("columns", "can_stop", "one_way"),
    [
        (
            {
                "highway": ["['primary', 'residential']", "['primary', 'motorway_link']"],
                "oneway": [True, False],
            },
            [True, False],
            [1, 0],
        ),
        (
            {"fclass": ["primary"] * 2, "oneway": ["T", "F"], "bridge": ["F", "T"]},
            [True, False],
            [-1, 1],
        ),
        (
            {"highway": ["primary"] * 2, "other_tags": [None, '"access"=>"No","oneway"=>"Yes"']},
            [True, False],
            [0, 1],
        ),
    ],
    ids=["OSMnx", "Geofabrik", "GDAL"],
)
def test_exported_layers_keep_their_meaning(columns, can_stop, one_way):
    shapes = [LineString([(0, y), (50, y)]) for y in (0, 9)]
    found = read_lines(layer(shapes, name=["['A Street', \"B's Way\"]", "B's Way"], **columns))
    assert (found.can_stop.tolist(), found.one_way.tolist()) == (can_stop, one_way)
    assert found.is_osm
    assert found.names.tolist() == ["B's Way"] * 2


def test_a_layer_is_found_by_its_kind_or_named(tmp_path):
    path, line = tmp_path / "city.gpkg", LineString(STREET[1])
    layer([line]).to_file(path, layer="roads")
    layer([shapely.box(-99, -99, 99, 99)], name=["Centre"]).to_file(path, layer="wards")
    layer([shapely.Point(0, 0)], name=["Rank"]).to_file(path, layer="ranks")
    assert read_polygons(path, "--exclude").names == ["Centre"]
    assert not read_lines(path).is_osm
    layer([line, line]).to_file(path, layer="rails")
    layer(shapely.points([(0, 0), (9, 0)])).to_file(path, layer="trips")
    with pytest.raises(InputError, match=r"city\.gpkg:roads"):
        read_lines(path)
    assert len(read_lines(f"{path}:Rails").shapes) == 2
    assert read_places(f"{path}:ranks").names.tolist() == ["Rank"]
    assert len(geodbscan.read_trips(f"{path}:trips")) == 2
    for read in (read_lines, read_places):
        with pytest.raises(InputError, match=r"no such layer.*wards"):
            read(f"{path}:rivers")
    frame([(0, 0)]).to_csv(tmp_path / "a.csv")
    with pytest.raises(InputError, match="only a GIS file has layers"):
        read_places(tmp_path / "a.csv:ranks")


def test_every_option_takes_a_named_layer_and_passes_it_on(tmp_path):
    path, trips = tmp_path / "city.gpkg", blobs((0, 0, 30), (300, 0, 30))
    layers = {
        "trips": shapely.points(trips),
        "streets": [LineString(STREET[1])],
        "rails": [LineString([(0, 900), (9, 900)])],
        "area": [shapely.box(-900, -900, 900, 900)],
        "districts": [shapely.box(-99, -99, 99, 99)],
        "exclude": [shapely.box(150, -99, 250, 99)],
        "existing": [shapely.Point(0, 0)],
        "candidates": shapely.points([(200, 0), (450, 0)]),
        "landmarks": [shapely.Point(400, 50)],
    }
    for title, shapes in layers.items():
        layer(shapes).assign(name=title.upper()).to_file(path, layer=title)
    options = {name: f"{path}:{name}" for name in layers if name not in ("trips", "rails")}
    plan = geodbscan.plan(f"{path}:trips", stations=1, **options, **FIXED)
    plan.save(tmp_path / "a")
    again = (
        geodbscan.plan(config=tmp_path / "a"),
        geodbscan.plan(base=tmp_path / "a"),
        geodbscan.open_plan(tmp_path / "a").score(f"{path}:trips"),
    )
    for one in (plan, *again):
        stations = one.stations.set_index("name")
        assert stations.loc["EXISTING", "district"] == "DISTRICTS"
        assert stations.loc["CANDIDATES", ["street", "landmark"]].tolist() == [
            "STREETS",
            "LANDMARKS",
        ]
        assert metres(stations.loc[["CANDIDATES"]], at((450, 0))).item() < 2


def test_a_file_with_a_named_layer_is_not_saved_over(tmp_path):
    layer([shapely.Point(0, 0)]).to_file(stands := tmp_path / "stations.geojson")
    plan = geodbscan.plan(frame(blobs((0, 0, 30))), existing=f"{stands}:stations", **FIXED)
    with pytest.raises(InputError, match="would replace the input"):
        plan.save(tmp_path)


def test_a_drive_letter_is_no_layer():
    for path in (r"C:\maps\city.gpkg", "C:city.gpkg", "maps/city.gpkg"):
        assert split_layer(path) == (Path(path), None)
        assert split_layer(f"{path}:edges") == (Path(path), "edges")


@real_data
def test_osmnx_files_bring_their_signals():
    path = REAL / "manhattan-osmnx.gpkg"
    found = read_lines(path)
    assert len(found.shapes) == len(geopandas.read_file(path, layer="edges"))
    assert not any(name.startswith("[") for name in found.names)
    assert (found.marks["kind"] == "signals").sum() == 2814


@real_data
def test_midtown_is_joined_up_and_knows_its_terminals():
    streets = REAL / "midtown.osm.pbf"
    sizes = read_lines(streets).landmarks.groupby("name")["size"].max()
    terminals = {"New York Penn Station", "Grand Central Terminal", "Port Authority Bus Terminal"}
    assert set(sizes.index[sizes >= 10]) == terminals
    area = "-74.005,40.738,-73.970,40.758"
    plan = geodbscan.plan(DAY, area=area, streets=streets, stations=25, **FIXED)
    assert plan.summary["no_path"] < 0.005 * plan.summary["trips"]
    assert plan.summary["access"] >= 0.35
    assert (plan.stations[["street", "cross_street"]] != "").all(axis=1).mean() >= 0.85
