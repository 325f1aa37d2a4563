"""MultiPoints, polygons as places, broken shapes and KML's folders."""

import json

import geopandas
import numpy as np
import pytest
import shapely

from geodbscan import read_trips
from geodbscan.inputs.geography.layers import read_polygons
from geodbscan.inputs.geography.places import read_places
from geodbscan.walking.lines import read_lines

XY = [[-73.99, 40.75], [-73.98, 40.76], [-73.97, 40.77]]
WRITERS = {
    "a.gpkg": lambda table, path: table.to_crs(2263).to_file(path),
    "a.parquet": lambda table, path: table.to_parquet(path),
    "native.parquet": lambda table, path: table.to_parquet(path, geometry_encoding="geoarrow"),
    "a.csv": lambda table, path: table.to_csv(path, index=False),
    "a.json": lambda table, path: path.write_text(
        json.dumps([{"name": n, "geometry": s.__geo_interface__} for n, s in table.to_numpy()])
    ),
    "in memory": None,
}


def saved(folder, name, shapes):
    table = geopandas.GeoDataFrame({"name": ["a", "b"]}, geometry=shapes, crs=4326)
    if not WRITERS[name]:
        return table
    WRITERS[name](table, folder / name)
    return folder / name


def geojson(path, kind, *coordinates):
    shapes = [{"type": kind, "coordinates": one} for one in coordinates]
    features = [{"type": "Feature", "properties": {}, "geometry": shape} for shape in shapes]
    path.write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    return path


@pytest.mark.parametrize("name", WRITERS)
def test_a_multipoint_gives_every_point(tmp_path, name):
    source = saved(tmp_path, name, [shapely.MultiPoint(XY[:2]), shapely.Point(XY[2])])
    trips = read_trips(source, keep="name")
    np.testing.assert_allclose(trips[["lon", "lat"]], XY, atol=1e-8, rtol=0)
    assert trips["name"].tolist() == read_places(source).names.tolist() == ["a", "a", "b"]


@pytest.mark.parametrize("name", WRITERS)
def test_a_polygon_is_a_place_inside_it(tmp_path, name):
    bay = shapely.box(-73.99, 40.75, -73.989, 40.751)
    around_a_yard = bay.buffer(0.0002) - bay
    lat, lon = read_places(saved(tmp_path, name, [bay, around_a_yard])).points
    assert shapely.contains_xy([bay, around_a_yard], lon, lat).all()


def test_an_open_ring_is_closed(tmp_path):
    ring = [[-74, 40], [-73, 40], [-73, 41], [-74, 41]]
    path = geojson(tmp_path / "a.geojson", "Polygon", [ring])
    assert read_polygons(path, "--exclude").shapes[0].equals(shapely.box(-74, 40, -73, 41))
    assert np.ravel(read_places(path).points).tolist() == [40.5, -73.5]


def test_a_line_of_one_point_costs_no_other_line(tmp_path):
    path = geojson(tmp_path / "a.geojson", "LineString", XY[:1], XY[1:])
    assert shapely.get_coordinates(read_lines(path).shapes).tolist() == XY[1:]
    assert read_trips(path)["rejected"].fillna("").tolist() == ["unreadable", ""]


def kml(path, folders):
    marks = {name: f"<Placemark>{shape}</Placemark>" * bool(shape) for name, shape in folders}
    body = "".join(f"<Folder><name>{name}</name>{marks[name]}</Folder>" for name in marks)
    path.write_text(
        f'<kml xmlns="http://www.opengis.net/kml/2.2"><Document>{body}</Document></kml>'
    )
    return path


def test_the_folders_of_a_kml_file_are_read_together(tmp_path):
    points = [f"<Point><coordinates>{x},{y}</coordinates></Point>" for x, y in XY]
    folders = zip(["North", "South", "Drop-offs", "Empty"], [*points, ""], strict=True)
    trips = read_trips(kml(tmp_path / "a.kml", folders))
    assert trips[["lon", "lat"]].to_numpy().tolist() == XY[:2]
    assert trips.attrs["geodbscan"]["warnings"] == ["Not read from the layers of a.kml: Drop-offs."]
    ring = "<LinearRing><coordinates>1,1 2,1 2,2 1,1</coordinates></LinearRing>"
    area = f"<Polygon><outerBoundaryIs>{ring}</outerBoundaryIs></Polygon>"
    path = kml(tmp_path / "b.kml", [(name, f"<name>{name}</name>{area}") for name in "AB"])
    assert read_polygons(path, "--districts").names == ["A", "B"]
