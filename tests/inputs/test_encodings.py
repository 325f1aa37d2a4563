"""Text that is not Unicode."""

import pytest

import geodbscan
from geodbscan import InputError
from tests.builders import CASES, FIXED

NAMES = {
    "gbk": "北京南站",
    "cp932": "東京駅",
    "cp949": "서울역",
    "cp1251": "Вокзал",
    "cp1254": "Şişli",
    "windows-1250": "Łódź",
    "latin1": "Café",
    "cp874": "สถานี",
    "koi8-u": "Київ",
    "utf-8-sig": "Łódź",
    "utf-16": "北京南站",
}


@pytest.mark.parametrize("encoding", NAMES)
def test_a_named_encoding_is_for_the_files_that_are_not_unicode(tmp_path, encoding):
    text = f"name,lat,lon\n{NAMES[encoding]},40.75,-73.99\n"
    (tmp_path / "a.csv").write_text(text, encoding)
    (tmp_path / "b.csv").write_text(text, "utf-8")
    trips = geodbscan.read_trips(tmp_path, keep="name", encoding=encoding)
    assert trips["name"].tolist() == [NAMES[encoding]] * 2
    assert not trips.attrs["geodbscan"]["warnings"]


@pytest.mark.parametrize("option", ["existing", "candidates", "base"])
def test_the_names_of_places_are_right_or_doubted(tmp_path, option):
    (tmp_path / "a.csv").write_text("Название,lat,lon\nВокзал,40.75,-73.99\n", "cp1251")  # noqa: RUF001
    options = {option: tmp_path / "a.csv", "stations": 1, **FIXED}
    doubted = geodbscan.plan(CASES / "clean.csv", **options)
    assert any("a.csv" in text and "--encoding" in text for text in doubted.summary["warnings"])
    named = geodbscan.plan(CASES / "clean.csv", encoding="cp1251", **options)
    assert "Вокзал" in named.stations["name"].tolist()


@pytest.mark.parametrize(
    ("header", "encoding"),
    [("纬度,经度", "gbk"), ("위도,경도", "cp949"), ("Широта,Долгота", "cp1251")],
)
def test_a_garbled_header_names_the_option(tmp_path, header, encoding):
    (tmp_path / "a.csv").write_text(f"{header}\n40.75,-73.99\n", encoding)
    with pytest.raises(InputError, match='encoding="gbk"'):
        geodbscan.read_trips(tmp_path / "a.csv")
    assert geodbscan.read_trips(tmp_path / "a.csv", encoding=encoding)["lat"].tolist() == [40.75]


@pytest.mark.parametrize("encoding", ["chinese-ish", "base64", ""])
def test_an_unknown_encoding_is_refused(encoding):
    with pytest.raises(InputError, match="encoding needs a name"):
        geodbscan.read_trips(CASES / "clean.csv", encoding=encoding)
