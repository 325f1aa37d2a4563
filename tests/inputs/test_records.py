"""JSON in the shapes that portals and fleets publish."""

import gzip
import json
import tracemalloc
import zipfile

import pandas as pd
import pytest

from geodbscan import InputError, read_trips
from geodbscan.inputs.formats import json_limits

ROWS = [[40.75, -73.99, "2016-03-10 06:00:00"], [40.76, -73.98, "2016-03-11 07:30:00"]]
NAMES = ["lat", "lon", "time"]
TABLE = pd.DataFrame(ROWS, columns=NAMES)
RECORDS = TABLE.to_dict("records")
EPOCH_MS = [1457589600000, 1457681400000]


def point(lat, lon):
    return {"type": "Point", "coordinates": [lon, lat]}


def route(lat, lon):
    features = [{"type": "Feature", "geometry": at} for at in (point(lat, lon), point(41, -73))]
    return {"type": "FeatureCollection", "features": features}


MDS_1 = [
    {"route": route(lat, lon), "start_time": ms, "end_time": ms + 9000, "propulsion": ["human"]}
    for (lat, lon, _), ms in zip(ROWS, EPOCH_MS, strict=True)
]
MDS_2 = [
    {
        "end_location": {"lat": 41, "lng": -73},
        "start_location": {"lat": y, "lng": x},
        "start_time": t,
    }
    for (y, x, _), t in zip(ROWS, EPOCH_MS, strict=True)
]
DOCUMENTS = {
    "list": RECORDS,
    "wrapped": {"result": {"fields": [{"id": name} for name in NAMES], "records": RECORDS}},
    "numbers and text": [RECORDS[0], {name: str(cell) for name, cell in RECORDS[1].items()}],
    "points": [{"pickup": point(y, x), "dropoff": point(41, -73), "time": t} for y, x, t in ROWS],
    "a copy nested": [{**record, "location": {"lat": 1, "lon": 2}} for record in RECORDS],
    "rows": {"meta": {"view": {"columns": [{"fieldName": name} for name in NAMES]}}, "data": ROWS},
    "split": TABLE.to_dict("split"),
    "columns": TABLE.to_dict(),
    "lists": TABLE.to_dict("list"),
    "MDS 1": {"version": "1.2.0", "data": {"trips": MDS_1}},
    "MDS 2": {"version": "2.0.0", "trips": MDS_2},
}


def assert_rows(trips):
    assert trips[NAMES].astype({"time": str}).to_numpy().tolist() == ROWS


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize("shape", DOCUMENTS)
def test_each_shape_of_document(tmp_path, shape, indent):
    (tmp_path / "a.json").write_text(json.dumps(DOCUMENTS[shape], indent=indent), "utf-8-sig")
    assert_rows(read_trips(tmp_path / "a.json"))


@pytest.mark.parametrize("records", [RECORDS, MDS_1, MDS_2])
def test_a_record_on_each_line(tmp_path, records):
    lines = "\r\n\r\n".join(map(json.dumps, records)).encode()
    (tmp_path / "a.json").write_bytes(lines)
    (tmp_path / "b.jsonl.gz").write_bytes(gzip.compress(lines + b'\n{"cut sho'))
    assert_rows(read_trips(tmp_path / "a.json"))
    packed = read_trips(tmp_path / "b.jsonl.gz")
    assert_rows(packed[:2])
    assert packed["rejected"].tolist()[2:] == ["unreadable"]


def test_a_long_id_keeps_its_digits_beside_a_missing_one(tmp_path):
    (tmp_path / "a.json").write_text(json.dumps([RECORDS[0], {**RECORDS[1], "id": 2**60 + 1}]))
    assert read_trips(tmp_path / "a.json", keep="id")["id"].tolist() == ["", str(2**60 + 1)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (json.dumps(RECORDS)[:-9], "not valid JSON"),
        (json.dumps({"north": RECORDS, "south": RECORDS}), r"2 lists .*north, south"),
        ('[{"fare": 1}]', "Its columns: fare"),
        ("[]", "no latitude"),
        ("{}", "no latitude"),
        ("", "not valid JSON"),
    ],
)
def test_a_document_that_cannot_be_used_says_why(tmp_path, text, message):
    (tmp_path / "a.json").write_text(text)
    with pytest.raises(InputError, match=message):
        read_trips(tmp_path / "a.json")


@pytest.mark.parametrize("times", [(1000, 999, None), ("2016-03-10T07:00", "2016-03-10T06:00", "")])
def test_the_earliest_point_of_a_route_is_the_pickup(tmp_path, times):
    places = point(41, -73), point(40.75, -73.99), point(42, -72)
    features = [
        {"type": "Feature", "properties": {"timestamp": time}, "geometry": place}
        for time, place in zip(times, places, strict=True)
    ]
    trips = [{"route": {"type": "FeatureCollection", "features": features}}]
    (tmp_path / "a.json").write_text(json.dumps({"data": {"trips": trips}}))
    assert read_trips(tmp_path / "a.json")[["lat", "lon"]].to_numpy().tolist() == [[40.75, -73.99]]


def test_an_hour_with_no_trips_is_valid(tmp_path):
    (hours := tmp_path / "hours").mkdir()
    with zipfile.ZipFile(tmp_path / "hours.zip", "w") as archive:
        for name, trips in (("03.json", []), ("04.json", MDS_2)):
            (hours / name).write_text(json.dumps({"version": "2.0.0", "trips": trips}))
            archive.write(hours / name, name)
    for source in (hours, sorted(hours.iterdir()), tmp_path / "hours.zip"):
        assert_rows(trips := read_trips(source))
        assert trips.attrs["geodbscan"]["warnings"] == []
    with pytest.raises(InputError, match=r"03\.json is empty"):
        read_trips(hours / "03.json")


@pytest.mark.parametrize("depth", [101, 600, 50_000])
@pytest.mark.parametrize(("opening", "closing"), [("[", "]"), ('{"a":', "}")])
def test_deep_nesting_costs_a_line_or_refuses_a_document(tmp_path, depth, opening, closing):
    deep = f'{{"lat": 40.7, "lon": -74, "a": {opening * depth}1{closing * depth}}}'
    (tmp_path / "a.jsonl").write_text("\n".join([*map(json.dumps, RECORDS), deep]))
    assert read_trips(tmp_path / "a.jsonl")["rejected"].fillna("").tolist() == [
        "",
        "",
        "unreadable",
    ]
    (tmp_path / "a.json").write_text(f"[{deep}]")
    with pytest.raises(InputError, match="100 levels deep"):
        read_trips(tmp_path / "a.json")
    (tmp_path / "a.json").rename(tmp_path / "summary.json")
    with pytest.raises(InputError, match="100 levels deep"):
        read_trips(tmp_path)


def test_brackets_in_text_are_no_nesting(tmp_path):
    records = [{**record, "note": '\\"' + "[" * 500 + "\\"} for record in RECORDS]
    (tmp_path / "a.json").write_text(json.dumps(records))
    assert_rows(read_trips(tmp_path / "a.json"))


@pytest.mark.parametrize(
    ("filling", "megabytes", "packing", "limit"),
    [(b"    ", 1000, 9, "50 times"), (b"    ", 5000, 9, "200 MB"), (b"{}, ", 25, 0, "000 values")],
)
def test_a_document_past_a_limit_is_refused_early(tmp_path, filling, megabytes, packing, limit):
    packed = gzip.compress(b"[") + gzip.compress(filling * 250_000, packing) * megabytes
    (tmp_path / "a.json.gz").write_bytes(packed + gzip.compress(b"{}]"))
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match=f"{limit}.*JSON Lines"):
            read_trips(tmp_path / "a.json.gz")
        assert tracemalloc.get_traced_memory()[1] < 300e6
    finally:
        tracemalloc.stop()


def test_records_that_share_no_fields_are_refused(tmp_path):
    (tmp_path / "a.json").write_text(json.dumps([{f"field{i}": i} for i in range(30_000)]))
    with pytest.raises(InputError, match="30,000 different fields"):
        read_trips(tmp_path / "a.json")


def test_a_layer_may_be_larger_than_a_document(tmp_path, monkeypatch):
    monkeypatch.setattr(json_limits, "MAX_BYTES", 1000)
    (tmp_path / "a.json").write_text(json.dumps(route(40.75, -73.99)) + " " * 3_000_000)
    assert read_trips(tmp_path / "a.json")["lat"].tolist() == [40.75, 41]
