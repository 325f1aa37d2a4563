"""What is read from a folder, what is left out, and Hive partitions."""

from shapely import points

import geodbscan
from tests.builders import FIXED, blobs, frame, layer

ROW = "lat,lon\n40.75,-73.99\n"


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def test_every_file_is_read_or_named(tmp_path):
    read = ["license_plates.csv", "licensed_cabs.csv", "notes_2016.csv"]
    unread = ["LICENSE.txt", "_old/copy.csv", ".hidden.csv", "docs/map.pdf", "_SUCCESS"]
    write(tmp_path, dict.fromkeys(read + unread, ROW))
    write(tmp_path, {"a.json": '[{"lat": 40.75, "lon": -73.99}]', "about.json": '{"by": "us"}'})
    trips = geodbscan.read_trips(tmp_path)
    assert trips["file"].tolist() == ["a.json", *read]
    assert trips.attrs["geodbscan"]["warnings"] == [
        "Not read from the folder: .hidden.csv, LICENSE.txt, about.json, copy.csv, map.pdf."
    ]


def test_outputs_named_files_and_a_shapefiles_parts_get_no_warning(tmp_path):
    layer(points(blobs((0, 0, 30)))).to_file(tmp_path / "trips.shp")
    write(tmp_path, {"_stands.csv": ROW, "map.pdf": ""})
    options = {"existing": tmp_path / "_stands.csv", **FIXED}
    geodbscan.plan(tmp_path, **options).save(tmp_path / "out")
    assert (
        "Not read from the folder: map.pdf."
        in geodbscan.plan(tmp_path, **options).summary["warnings"]
    )


def test_partitions_are_columns(tmp_path):
    write(tmp_path, {"fleet=red/date=2016-03-11/a.csv": ROW})
    (folder := tmp_path / "fleet=blue%20cab" / "date=2016-03-10").mkdir(parents=True)
    frame([0, 0]).to_parquet(folder / "a.parquet")
    trips = geodbscan.read_trips(tmp_path, keep="fleet", where="fleet=blue cab")
    assert trips["fleet"].tolist() == ["blue cab", "red"]
    assert trips["rejected"].fillna("").tolist() == ["", "filtered"]
    assert trips["time"].astype(str).tolist() == ["2016-03-10", "2016-03-11"]


def test_a_partition_gives_way_to_the_files_own_time_unless_it_is_named(tmp_path):
    write(
        tmp_path, {"dt=2016-03-09/a.csv": "lat,lon,created_at,hm\n40.7,-74,2016-03-10 06:00,7:15"}
    )
    assert str(geodbscan.read_trips(tmp_path)["time"][0]) == "2016-03-10 06:00:00"
    assert str(geodbscan.read_trips(tmp_path, time="dt,hm")["time"][0]) == "2016-03-09 07:15:00"
