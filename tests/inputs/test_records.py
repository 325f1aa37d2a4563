"""JSON in the shapes that portals and fleets publish."""

import gzip
import json

import pandas as pd
import pytest

from geodbscan import InputError, read_trips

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
