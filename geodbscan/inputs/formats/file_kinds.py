"""Tell what kind of file this is: by how it starts, since a name can be wrong."""

import re
import zipfile
from pathlib import Path
from typing import Literal, TypeAlias

from geodbscan.errors import InputError
from geodbscan.inputs.formats.text import START_BYTES, TextFile

Kind: TypeAlias = Literal["text", "json", "parquet", "workbook", "gis", "archive"]

_ENDINGS: dict[Kind, str] = {
    "text": ".csv .tsv .txt .tab .psv .dat",
    "json": ".json .jsonl .ndjson",
    "parquet": ".parquet .pq .geoparquet",
    "workbook": ".xlsx .xlsm .xlsb .xls .ods",
    "gis": ".geojson .geojsonl .gpkg .shp .fgb .kml .kmz",
    "archive": ".zip",
}
_BY_ENDING = {ending: kind for kind, endings in _ENDINGS.items() for ending in endings.split()}
_BY_START: dict[bytes, Kind] = {
    b"PAR1": "parquet",
    b"\xd0\xcf\x11\xe0": "workbook",
    b"PK\x03\x04": "archive",
    b"SQLite format 3": "gis",
}
#: A workbook is a zip archive that has one of these.
_WORKBOOK_PARTS = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}
_MARKUP = re.compile(rb"(?i)(?:\xef\xbb\xbf)?\s*<(?:[?!]|(?:html|head|meta|style|div|table)[\s>])")
_JSON = re.compile(rb'(?:\xef\xbb\xbf)?\s*(?:\[\s*)?\{\s*"')


def kind_by_name(path: Path) -> Kind | None:
    """The kind that a name promises, under any compression. None for a name that is not data's."""
    is_packed = path.suffix.lower() in (".gz", ".bz2", ".xz")
    return _BY_ENDING.get(Path(path.stem if is_packed else path).suffix.lower())


def kind_of(file: TextFile) -> Kind:
    """Tell the kind of a file, or of a member of an archive.

    Returns
    -------
    Kind
        What its first bytes show, or else what its name promises, or else "text".

    Raises
    ------
    InputError
        If it is HTML or XML.
    """
    path = Path(file.member or file.path)
    by_name = kind_by_name(path)
    if _BY_ENDING.get(path.suffix.lower()) == "gis":
        return "gis"  # GDAL tells its own formats apart.
    with file.unpacked() as (stream, _):
        start = stream.read(START_BYTES)
    by_start = next((kind for mark, kind in _BY_START.items() if start.startswith(mark)), None)
    if by_start == "archive" and not file.member:
        with zipfile.ZipFile(file.path) as archive:
            return "workbook" if _WORKBOOK_PARTS & set(archive.namelist()) else "archive"
    if by_start:
        return by_start
    if _JSON.match(start):
        return "json"
    if _MARKUP.match(start):
        raise InputError(
            "it is an HTML page or an XML document, whatever its name says. Open it in a "
            "spreadsheet program, and save it as CSV or .xlsx."
        )
    # Many systems export plain text under a workbook's name.
    return "text" if by_name is None or (by_name == "workbook" and b"\0" not in start) else by_name
