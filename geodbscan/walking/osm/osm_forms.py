"""Rewrite OpenStreetMap data of any form as the one that GDAL reads: a plain, ordered PBF file.

pyosmium reads XML, and PBF with LZ4 packing. An answer from Overpass also needs putting in order:
it may list nodes after their ways or inside them, and a thing twice, once without its tags.
"""

import bz2
import gzip
import html
import re
from collections.abc import Iterator
from contextlib import contextmanager
from io import BufferedIOBase
from pathlib import Path
from typing import Any, Literal

import msgspec

from geodbscan.errors import InputError
from geodbscan.inputs.formats.text import START_BYTES

#: How to get an answer from Overpass that can be read.
OVERPASS_ADVICE = 'End an Overpass query with "(._;>;); out;", so that each way has its nodes.'
#: A PBF file over this size is a published extract. That is in order, and too large for memory.
_MOST_SORTED_BYTES = 100_000_000
#: JSON is parsed in one piece, which takes some times its size in memory.
_MOST_JSON_BYTES = 300_000_000
_PIECE_BYTES = 1 << 22
#: What `out geom` and `out center` add to relations and ways, and pyosmium refuses.
_OVERPASS_EXTRAS = re.compile(rb'<(?:nd|center)(?: lat="[^"]*" lon="[^"]*")? ?/>')
#: Older versions of OSMnx write version="1" where pyosmium accepts only 0.6.
_OLD_OSMNX_VERSION = re.compile(rb"""(<osm\s[^>]*?\bversion=["'])1(?=["'])""")
_REMARK = re.compile(rb"<remark>([^<]*)")


class _Position(msgspec.Struct):
    lat: float
    lon: float


class _Member(msgspec.Struct):
    type: Literal["node", "way", "relation"]
    ref: int
    role: str = ""


class _Element(msgspec.Struct):
    type: str
    id: int
    lat: float | None = None
    lon: float | None = None
    tags: dict[str, str] = {}
    nodes: list[int] = []
    geometry: list[_Position | None] = []
    members: list[_Member] = []


class _Answer(msgspec.Struct):
    elements: list[_Element]
    remark: str = ""


def form_of(path: Path) -> Literal["pbf", "xml", "json"] | None:
    """Tell the form of raw OpenStreetMap data, by how a file starts or else by its name.

    Returns
    -------
    {"pbf", "xml", "json"} or None
        None for anything else, such as a GIS layer.
    """
    try:
        with _unpacked(path) as file:
            start = file.read(START_BYTES)
    except Exception:  # It is a folder, or reading it will say what is wrong.
        start = b""
    if b"OSMHeader" in start[:20]:
        return "pbf"
    if re.match(rb'\W*\{(?:(?!"features").)*"elements"\s*:\s*\[', start, re.DOTALL):
        return "json"
    name = path.name.lower()
    if re.match(rb"\W*<", start) and re.search(rb"<osm[\s>]", start):
        return "xml"
    if name.endswith(".pbf"):
        return "pbf"
    return "xml" if name.endswith((".osm", ".osm.gz", ".osm.bz2")) else None


def as_plain_pbf(path: Path, folder: Path) -> Path:
    """Rewrite OpenStreetMap data as a PBF file that GDAL can read.

    Parameters
    ----------
    path
        A PBF, XML or JSON file. The last two may be packed by gzip or bzip2.
    folder
        A scratch folder for the result and for the files on the way to it.

    Returns
    -------
    Path
        The new file.

    Raises
    ------
    InputError
        With the cause, if the file is broken or is an answer that reports an error.
    """
    import osmium

    form = form_of(path)
    copy = folder / "copy.osm.pbf"
    is_large = form == "pbf" and path.stat().st_size > _MOST_SORTED_BYTES
    layout = "pbf,add_metadata=false"
    if not is_large:
        layout += ",locations_on_ways=true"  # `_in_order` makes nodes of these.
    try:
        with osmium.SimpleWriter(osmium.io.File(str(copy), layout)) as writer:
            if form == "json":
                _write_json(path, writer)
            elif form == "pbf":
                osmium.apply(osmium.io.File(str(path), "pbf"), writer)
            else:
                osmium.apply(_plain_xml(path, folder), writer)
        return copy if is_large else _in_order(copy, folder)
    except InputError:
        raise
    except (RuntimeError, ValueError, TypeError, osmium.InvalidLocationError) as fault:
        cause = str(fault).rstrip(".")
        raise InputError(f"{cause}. It is cut short, or is not OpenStreetMap data.") from None


@contextmanager
def _unpacked(path: Path) -> Iterator[BufferedIOBase]:
    with path.open("rb") as file:
        start = file.peek(3)
        if start.startswith(b"\x1f\x8b"):
            yield gzip.GzipFile(fileobj=file)
        elif start.startswith(b"BZh"):
            yield bz2.BZ2File(file)
        else:
            yield file


def _refuse_error(remark: str) -> None:
    """Raise an InputError if an answer's remark reports a failure.

    Overpass starts to answer before it knows that it will fail, so it can say so only at the end.
    """
    words = "".join(filter(str.isprintable, " ".join(remark.split())))
    if words and not words.startswith("runtime remark"):
        raise InputError(f'Overpass did not finish its answer, and says "{words[:200]}".')


def _plain_xml(path: Path, folder: Path) -> Path:
    """Copy XML to `folder`, unpacked and without what pyosmium refuses, and return its path."""
    plain = folder / "plain.osm"
    with _unpacked(path) as source, plain.open("wb") as target:
        while text := source.read(_PIECE_BYTES) + source.readline():
            if not target.tell():
                text = _OLD_OSMNX_VERSION.sub(rb"\g<1>0.6", text, count=1)
            for remark in _REMARK.findall(text):
                _refuse_error(html.unescape(remark.decode(errors="replace")))
            target.write(_OVERPASS_EXTRAS.sub(b"", text))
    return plain


def _write_json(path: Path, writer: Any) -> None:
    """Pass the elements of an answer in Overpass's JSON to a pyosmium writer."""
    from osmium.osm.mutable import Node, Relation, Way

    with _unpacked(path) as file:
        text = file.read(_MOST_JSON_BYTES + 1)
    if len(text) > _MOST_JSON_BYTES:
        raise InputError(
            f"it is Overpass's JSON, and over the limit of {_MOST_JSON_BYTES // 10**6} MB for "
            "that. Use XML, or an .osm.pbf extract."
        )
    try:
        answer = msgspec.json.decode(text.removeprefix(b"\xef\xbb\xbf"), type=_Answer)
    except msgspec.DecodeError as fault:
        raise InputError(f"{fault}. It is cut short, or is not Overpass's JSON.") from None
    _refuse_error(answer.remark)
    for element in answer.elements:
        id_, tags = element.id, element.tags
        if element.type == "node" and element.lat is not None and element.lon is not None:
            writer.add_node(Node(id=id_, location=(element.lon, element.lat), tags=tags))
        elif element.type == "way":
            for ref, place in zip(element.nodes, element.geometry, strict=False):
                if place:
                    writer.add_node(Node(id=ref, location=(place.lon, place.lat)))
            writer.add_way(Way(id=id_, nodes=element.nodes, tags=tags))
        elif element.type == "relation":
            members = [(member.type[0], member.ref, member.role) for member in element.members]
            writer.add_relation(Relation(id=id_, members=members, tags=tags))


def _in_order(path: Path, folder: Path) -> Path:
    """Copy a PBF file to `folder` with each thing once and nodes first, and return its path."""
    import osmium

    tagged, inner, ordered = (folder / f"{name}.osm.pbf" for name in ("tagged", "inner", "ordered"))
    with osmium.SimpleWriter(tagged) as writer:
        osmium.apply(path, osmium.filter.EmptyTagFilter(), writer)
    # An answer to `out geom` gives the nodes' positions only inside their ways.
    with osmium.SimpleWriter(inner) as writer:
        for way in osmium.FileProcessor(path, osmium.osm.WAY):
            assert isinstance(way, osmium.osm.Way)
            if len(way.nodes) and way.nodes[0].location.valid():
                for node in (node for node in way.nodes if node.location.valid()):
                    writer.add_node(osmium.osm.mutable.Node(id=node.ref, location=node.location))
    # Of things with one id the first is kept, so those with tags go in first.
    merged = osmium.MergeInputReader()
    for part in (tagged, path, inner):
        merged.add_file(str(part))
    with osmium.SimpleWriter(osmium.io.File(str(ordered), "pbf,add_metadata=false")) as writer:
        merged.apply(writer, simplify=True)
    return ordered
