"""Text files as people save them: each gives the clean file's rows, or a message."""

import bz2
import gzip
import random
import re
import zipfile
from copy import deepcopy
from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest

from geodbscan import InputError, read_trips
from geodbscan.inputs.columns import WantedColumns
from geodbscan.inputs.formats import text

LAT, LON = [40.75, 40.751, 40.7525], [-73.99, -73.98, -73.9755]
ROWS = [f"Café {i},{lat},{lon},9.5" for i, (lat, lon) in enumerate(zip(LAT, LON, strict=True))]
HEADER = "vendor,lat,lon,fare"
CLEAN = "\n".join([HEADER, *ROWS, ""])


def read(tmp_path, content, name="trips.csv", **options):
    path = tmp_path / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_trips(path, **options)


def assert_clean(trips):
    assert trips["rejected"].isna().all()
    np.testing.assert_allclose(trips[["lat", "lon"]], np.column_stack([LAT, LON]), rtol=1e-12)


SAVED_AS = {
    "no last line end": CLEAN.strip(),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "CR CR LF": CLEAN.replace("\n", "\r\r\n"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "spaces": CLEAN.replace("é ", "é").replace(",", "  "),
    "comma and space": CLEAN.replace(",", ", "),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": re.sub(r"(-?\d+)\.(\d+)", r'"\1,\2"', CLEAN),
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "title": 'Pickups by lat, lon\n"March, 2016",,,\n\n' + CLEAN,
    "blank rows": CLEAN.replace("\n", "\n,,,\n\n  \n"),
    "trailing commas": HEADER + "\n" + "".join(row + ",,\n" for row in ROWS),
    "short rows": CLEAN.replace(",9.5", "", 2),
    "a comma too many after the position": CLEAN.replace("9.5", "9,5", 1),
    "repeated header": "\n".join([HEADER, ROWS[0], HEADER, *ROWS[1:]]),
    "a line break in a cell": CLEAN.replace("Café 1", '"Café,\none"'),
    "stray quotes": CLEAN.replace("Café 0", '"Café').replace("Café 2", 'Café"'),
    "a stray quote in the last column": CLEAN.replace("9.5", '"9.5', 1),
    "quotes after spaces": re.sub(r"(?m)^([^,]+),", r'a, "\1, b", ', CLEAN),
    "typeset minus": CLEAN.replace("-", "\u2212"),
    "negatives in brackets": re.sub(r"-([\d.]+)", r"(\1)", CLEAN),
    "a zero byte in a cell": CLEAN.replace("Café 1", "Caf\0"),
    "a cell with a header's word": CLEAN.replace("Café 0", "Hunts Point"),
    "hemispheres": CLEAN.replace(",-", "° N,W "),
    "degrees and minutes": CLEAN.replace("40.7525", "40°45'09\"N"),
    "UTF-8 with a BOM": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.encode("utf-16"),
    "UTF-16, big end first": CLEAN.encode("utf-16-be"),
    "Windows-1252": CLEAN.encode("cp1252"),
}  # fmt: skip


@pytest.mark.parametrize("form", SAVED_AS)
def test_each_way_of_saving_gives_the_clean_rows(tmp_path, form):
    assert_clean(read(tmp_path, SAVED_AS[form]))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_an_accent_survives_however_late_it_comes(tmp_path, monkeypatch, encoding):
    monkeypatch.setattr(text, "_BLOCK_BYTES", 2000)
    content = HEADER + "\n" + "plain,40.7,-74.0,1\n" * 500 + "São Côté €,40.7,-74.0,1\n"
    trips = read(tmp_path, content.encode(encoding), keep="vendor")
    assert trips["vendor"].tolist() == ["plain"] * 500 + ["São Côté €"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
def test_the_encoding_is_found_once_for_a_file(tmp_path, monkeypatch, encoding):
    monkeypatch.setattr(text, "_BLOCK_BYTES", 200)
    detect = Mock(wraps=text.charset_normalizer.from_bytes)
    monkeypatch.setattr(text.charset_normalizer, "from_bytes", detect)
    content = HEADER + "\n" + "plain,40.7,-74.0,1\n" * 50 + "Café,40.7,-74.0,1\n" * 50
    trips = read(tmp_path, content.encode(encoding), keep="vendor")
    assert trips["vendor"].tolist() == ["plain"] * 50 + ["Café"] * 50
    assert detect.call_count == 1


def test_a_late_byte_in_another_encoding_costs_no_row_whole_or_in_spans(tmp_path, monkeypatch):
    monkeypatch.setattr(text, "_BLOCK_BYTES", 200)
    plain, accent = b"plain,40.7,-74.0,1\n" * 50, "Café,40.7,-74.0,1\n"
    content = f"{HEADER}\n".encode() + plain + accent.encode() + plain + accent.encode("cp1252")
    expected = ["plain"] * 50 + ["Café"] + ["plain"] * 50 + ["Caf\ufffd"]
    assert read(tmp_path, content, keep="vendor")["vendor"].tolist() == expected
    # Each worker of a cluster has a copy of the table.
    table = text.open_text(text.TextFile(tmp_path / "trips.csv"), "trips.csv", WantedColumns())
    batches = [
        pending.load()
        for span in deepcopy(table).spans(20)
        for pending in deepcopy(table).batches([1, 2, 0], span)
    ]
    assert [cell for batch in batches for cell in batch.columns[0].to_pylist()] == expected


def test_blocks_are_never_cut_inside_a_quoted_cell(tmp_path, monkeypatch):
    monkeypatch.setattr(text, "_BLOCK_BYTES", 257)
    rows = "".join(f'"note\n{i}, ""a""\nend",40.{i:03},-73.9,1\n' for i in range(300))
    trips = read(tmp_path, HEADER + "\n" + rows)
    np.testing.assert_allclose(trips["lat"], 40 + np.arange(300) / 1000)
    assert trips["row"].tolist() == list(range(1, 301))


def test_compressed_files_archives_and_folders(tmp_path):
    assert_clean(read(tmp_path, gzip.compress(CLEAN.encode()), "a.csv.gz"))
    assert_clean(read(tmp_path, bz2.compress(CLEAN.encode("utf-16")), "b.csv.bz2"))
    with zipfile.ZipFile(tmp_path / "c.zip", "w") as archive:
        for name in ("x/one.csv", "two.csv", "__MACOSX/._two.csv", "README.txt"):
            archive.writestr(name, CLEAN)
    (tmp_path / "readme.txt").write_text("Three files.")
    trips = read_trips([tmp_path, tmp_path / "a.csv.gz"])
    names = ["a.csv.gz", "b.csv.bz2", "c.zip [two.csv]", "c.zip [one.csv]"]
    assert trips["file"].tolist() == np.repeat(names, 3).tolist()


def test_columns_by_position_with_and_without_a_header(tmp_path):
    assert_clean(read(tmp_path, "\n".join(ROWS), lat=2, lon=3))
    assert_clean(read(tmp_path, CLEAN.replace("lat,lon", "north,east"), lat="2", lon="3"))
    assert_clean(read(tmp_path, "\n".join(ROWS).replace(",", ";").replace(".", ","), lat=2, lon=3))


def test_a_row_shifted_by_an_unquoted_comma_is_not_misread(tmp_path):
    content = "firm,a,b,lat,lon\nAce,40.8,-73.9,40.7,-74.0\nAce, Inc, NY,40.8,-73.9,40.7,-74.0\n"
    assert read(tmp_path, content)["rejected"].fillna("").tolist() == ["", "unreadable"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        (bytes(range(256)) * 9, "not (a )?text"),
        ("lat,lon\n40,75,-73,99\n", "line 2 .*Decimal commas"),
        ('lat,lon\n"1",40.75,-73.99\n', "line 2 has more cells"),
        ("lat,lon\n40.7,-73.9\nlon,lat\n-73.9,40.7\n", "line 3 is a second header"),
        ("lat,lon\n40.7,-73.9\n" + "x" * 1_100_000 + "\n", "line 3 is over the limit"),
        ("a,b\n1,2\n", "Its columns: a, b"),
        ("dropoff_lat,dropoff_lon\n40.7,-73.9\n", "no latitude and longitude columns for pickups"),
        ("lat,lon\n0,0\n,x\n", "no usable rows"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "bytes",
)
def test_what_cannot_be_read_is_named(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, content)


@pytest.mark.parametrize("name", ["a.csv.gz", "a.zip", "a.parquet", "a.xlsx", "a.gpkg", "a.csv.xz"])
def test_a_broken_file_is_named(tmp_path, name):
    with pytest.raises(InputError, match=name):
        read(tmp_path, gzip.compress(CLEAN.encode())[:40], name)


def test_fuzzed_titles_never_hide_the_header(tmp_path):
    chance = random.Random(0)
    words = ["lat", "lon", "x", "Pickups", "2016", '"', ",", ";", "\t", " ", "é", "time", "\n", "|"]
    for _ in range(120):
        title = "".join(chance.choices(words, k=chance.randrange(14)))
        mark = chance.choice(",;\t|")
        assert_clean(read(tmp_path, title + "\n" + CLEAN.replace(",", mark)))


def test_fuzzed_files_are_read_or_refused(tmp_path):
    chance, outcomes = random.Random(1), set()
    for _ in range(200):
        data = bytearray(CLEAN.encode())
        for _ in range(chance.randrange(1, 6)):
            data.insert(chance.randrange(len(data)), chance.choice(b'",;\n\r\t\0 -.\xe9\x81a'))
        try:
            outcomes.add(type(read(tmp_path, bytes(data))))
        except InputError:
            outcomes.add(InputError)
    assert outcomes == {pd.DataFrame, InputError}


@pytest.mark.parametrize("mark", ",;\t ")
def test_a_file_with_no_header_is_told_so(tmp_path, mark):
    with pytest.raises(InputError, match=r"no header.*lat=N lon=N"):
        read(tmp_path, "40.75,-73.99,1\n".replace(",", mark) * 3)


def test_a_header_of_unknown_names_is_not_taken_for_none(tmp_path):
    with pytest.raises(InputError, match=r"Its columns: \(no name\), a, b"):
        read(tmp_path, ",a,b\n0,40.75,-73.99\n")


@pytest.mark.parametrize(
    ("position", "counts", "expected"),
    [
        ("40,75;-73,99", ["2.000", "40", "1.000.000"], [2000, 40, 1_000_000]),
        ("40.75;-73.99", ["2,000", "40", "1 000"], [2000, 40, 1000]),
        ("40.75;-73.99", ["2.000", "40.000"], [2, 40]),
        ("40.75;-73.99", ["2.000", "40"], None),
        ("40,75;-73,99", ["2,000", "40"], None),
    ],
)
def test_weights_with_grouped_thousands(tmp_path, position, counts, expected):
    content = "lat;lon;n\n" + "".join(f"{position};{count}\n" for count in counts)
    if expected:
        assert read(tmp_path, content, weight="n")["weight"].tolist() == expected
    else:
        with pytest.raises(InputError, match="thousands"):
            read(tmp_path, content, weight="n")


def test_gzip_files_that_were_joined_or_padded_are_whole_and_damaged_ones_are_refused(tmp_path):
    first, second = (gzip.compress(half.encode()) for half in (CLEAN[:30], CLEAN[30:]))
    assert_clean(read(tmp_path, first + second + bytes(512), "a.csv.gz"))
    for at in (10, -6):  # in the packed data, and in its checksum
        damaged = bytearray(first + second)
        damaged[at] ^= 0xFF
        with pytest.raises(InputError, match=r"Cannot read a\.csv\.gz"):
            read(tmp_path, bytes(damaged), "a.csv.gz")
