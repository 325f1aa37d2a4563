"""Overpass's answers, rarer forms of extract, and Overture's segments."""

import gzip
import json
import re

import osmium
import pytest
import shapely
from shapely import LineString

from geodbscan import InputError
from geodbscan.walking.lines import read_lines
from tests.builders import CASES, REAL, at, layer, real_data
from tests.walking.test_osm import points, walk_m

FIELD = CASES / "field"
GRID, WITH_POSITIONS = ((FIELD / name).read_text() for name in ("grid.osm", "out-geom.osm"))


def drawn(path):
    return sorted(shapely.to_wkt(read_lines(path, points((0, 0)), 5000).shapes, 6))


@pytest.mark.parametrize(
    "name", ["ways-twice.osm", "out-geom.osm", "old-osmnx.osm", "answer.json", "packed.osm.pbf"]
)
def test_every_form_gives_the_same_streets_whatever_its_name(tmp_path, name):
    (tmp_path / "interpreter").write_bytes((FIELD / name).read_bytes())
    assert drawn(FIELD / name) == drawn(tmp_path / "interpreter") == drawn(FIELD / "grid.osm")
    with pytest.raises(InputError, match="another place"):
        read_lines(FIELD / name, points((90_000, 0)), 1000)


@pytest.mark.parametrize("bare_first", [True, False])
def test_a_thing_that_is_listed_twice_keeps_its_tags(tmp_path, bare_first):
    things = GRID[GRID.index("<node") : GRID.index("</osm>")]
    bare = re.sub("<tag [^>]*>", "", things)
    tagged = things.replace('"/>', '"><tag k="highway" v="crossing"/></node>', 1)
    both = bare + tagged if bare_first else tagged + bare
    (path := tmp_path / "a.osm").write_text(f'<osm version="0.6">{both}{both}</osm>')
    assert drawn(path) == drawn(FIELD / "grid.osm")
    assert read_lines(path).marks["kind"].tolist() == ["crossing"]


def test_positions_inside_ways_and_relations(tmp_path):
    relation = """<relation id="1"><bounds minlat="40" minlon="-74" maxlat="41" maxlon="-73"/>
        <member type="way" ref="999" role="outer"><nd lat="40.75" lon="-73.99"/></member>
        <member type="node" ref="999" role="" lat="40.75" lon="-73.99"/>
        <tag k="type" v="multipolygon"/></relation></osm>"""
    (tmp_path / "a.osm").write_text(WITH_POSITIONS.replace("</osm>", relation))
    elements = json.loads((FIELD / "answer.json").read_text())["elements"]
    nodes = {one["id"]: one for one in elements if one["type"] == "node"}
    ways = [w | {"geometry": [nodes[n] for n in w["nodes"]]} for w in elements if "nodes" in w]
    (tmp_path / "a.json.gz").write_bytes(gzip.compress(json.dumps({"elements": ways}).encode()))
    packed = osmium.io.File(str(tmp_path / "a.osm.pbf"), "pbf,locations_on_ways=true")
    with osmium.SimpleWriter(packed) as writer:
        osmium.apply(FIELD / "out-geom.osm", writer)
    for name in ("a.osm", "a.json.gz", "a.osm.pbf"):
        assert drawn(tmp_path / name) == drawn(FIELD / "grid.osm")


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("a.osm", re.sub("<node [^>]*>", "", GRID).encode(), "positions for its nodes"),
        (
            "a.osm",
            GRID.replace("</osm>", "<remark>no memory</remark></osm>").encode(),
            "memory",
        ),
        ("a.json", b'{"elements": [{"type": "way"}]}', "Overpass's JSON"),
        ("a.json", b'{"elements": [], "a": ' + b"[" * 99_999, "Cannot read a.json"),
        ("a.osm.pbf", (FIELD / "packed.osm.pbf").read_bytes()[:-40], "cut short"),
        ("a.osm.pbf", b"words", "not OpenStreetMap data"),
    ],
    ids=["no nodes", "remark", "no id", "deep", "cut", "text"],
)
def test_what_cannot_be_read_is_refused_with_its_cause(tmp_path, name, data, cause):
    (tmp_path / name).write_bytes(data)
    with pytest.raises(InputError, match=cause):
        drawn(tmp_path / name)


def access(kind, **when):
    return {"access_restrictions": [{"access_type": kind, "when": when}]}


#: Each segment's columns, and then whether people walk, whether taxis stop, and its direction.
SEGMENTS = {
    "street": ({}, (True, True, 0)),
    "path": ({"class": "cycleway"}, (True, False, 0)),
    "motorway": ({"class": "motorway"}, (False, False, 1)),
    "aisle": ({"class": "service", "subclass": "parking_aisle"}, (True, False, 0)),
    "tunnel": ({"road_flags": [{"values": ["is_tunnel"]}]}, (True, False, 0)),
    "one way": (access("denied", heading="backward"), (True, True, 1)),
    "one way to cycle": (access("denied", heading="backward", mode=["bicycle"]), (True, True, 0)),
    "no cars": (access("denied", mode=["motor_vehicle"]), (True, False, 0)),
    "no cars at night": (access("denied", mode=["car"], during="22:00-06:00"), (True, True, 0)),
    "private": (access("allowed", recognized=["as_private"]), (False, False, 0)),
    "railway": ({"subtype": "rail", "class": "unknown"}, None),
}


@pytest.mark.parametrize("ending", ["parquet", "geojson", "gpkg"])
def test_overtures_classes_names_and_rules(tmp_path, ending):
    rows = [
        {"subtype": "road", "class": "residential", "names": {"primary": name}} | own
        for name, (own, _) in SEGMENTS.items()
    ]
    columns = {key: [row.get(key) for row in rows] for row in rows for key in row}
    if ending != "parquet":
        for key in ("names", "road_flags", "access_restrictions"):
            columns[key] = [cell and json.dumps(cell) for cell in columns[key]]
    table = layer([LineString([(0, 9 * y), (50, 9 * y)]) for y in range(len(rows))], **columns)
    (table.to_parquet if ending == "parquet" else table.to_file)(path := tmp_path / f"a.{ending}")
    found = read_lines(path)
    uses = zip(found.can_walk, found.can_stop, found.one_way, strict=True)
    assert dict(zip(found.names, uses, strict=True)) == {
        name: use for name, (_, use) in SEGMENTS.items() if use
    }
    assert found.is_osm


def test_a_rule_for_part_of_a_segment_holds_only_there():
    bridge = [{"values": ["is_bridge"], "between": [0.25, 0.5]}]
    line = LineString([(0, 0), (200, 0), (400, 0)])
    streets = layer([line], **{"class": ["primary"], "road_flags": [bridge]})
    found = read_lines(streets)
    assert found.can_stop.tolist() == [True, False, True]
    ends = shapely.get_coordinates(found.shapes[1])[:, ::-1]
    assert ends == pytest.approx(at([(100, 0), (200, 0)]), abs=1e-6)
    assert walk_m(streets, (0, 0), (400, 0)) == pytest.approx(400, abs=0.1)


def test_another_layer_with_a_column_named_class_is_not_overtures():
    found = read_lines(layer([LineString([(0, 0), (50, 0)])], **{"class": ["A"], "subtype": ["2"]}))
    assert (found.is_osm, found.can_stop.tolist()) == (False, [True])


@real_data
def test_boulder_has_names_and_no_kerb_on_its_paths():
    found = read_lines(REAL / "boulder-overture.parquet")
    assert "Pearl Street" in found.names[found.can_stop]
    assert "Boulder Creek Path" in found.names[found.can_walk]
    assert "Boulder Creek Path" not in found.names[found.can_stop]


def test_overtures_segments_for_another_place_are_refused():
    with pytest.raises(InputError, match="another place"):
        read_lines(FIELD / "overture.parquet", points((90_000, 0)), 1000)
