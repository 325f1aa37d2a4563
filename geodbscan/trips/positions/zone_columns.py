"""Find the column that holds a table's pickup zones, and the polygons' column that matches it."""

import re
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from geodbscan._core.arrays import Ints
from geodbscan.errors import InputError
from geodbscan.inputs.cells import as_text
from geodbscan.inputs.columns import Column, listed, named_column, names_a_zone
from geodbscan.inputs.geography.zones import Field, ZoneLayer
from geodbscan.inputs.sources import reading
from geodbscan.inputs.table import Table
from geodbscan.inputs.vocabulary import meaning, plain

#: Columns that a GIS program numbers by itself. They can match nearly as well as the real ids.
_ROW_NUMBERS = re.compile(r"(object|f|g|ogcf|cartodb)id\d*|index")
#: Columns that match within this share of the rows are told apart by their names instead.
_AS_GOOD = 0.05


class _Match(NamedTuple):
    column: int
    field: Field
    #: The share of the rows with a value whose value names a zone.
    share: float
    #: By row, the first polygon of its zone, or -1.
    polygons: Ints


def zones_of(field: Field, cells: pa.Array) -> Ints:
    """The zone that each cell names, or -1."""
    coded = pc.dictionary_encode(as_text(cells))
    return np.asarray(field.find(coded.dictionary.to_pylist())[np.asarray(coded.indices)])


def choose_zone_column(table: Table, layer: ZoneLayer, given: Column | None) -> tuple[int, Field]:
    """The table's column and the layer's, by names and by the values in the first batch of rows."""
    names = table.names
    columns = (
        _likely_columns(names, layer)
        if given is None
        else [named_column(names, given, "--zone", table.name)]
    )
    matches = _matches(table, columns, layer) if columns else []
    # Where both columns were named, a file may have most of its trips outside the polygons.
    least = 0 if given is not None and len(layer.fields) == 1 else 0.5
    if not (matches := [match for match in matches if match.share > least]):
        raise InputError(
            f"No column of {table.name} has the ids or names of the polygons in {layer.name}. "
            f"Name the two with --zone (among {listed(names)}) and --zone-id (among "
            f"{listed([field.name for field in layer.fields])})."
        )
    most = {c: max(m.share for m in matches if m.column == c) for c in {m.column for m in matches}}
    matches = [match for match in matches if match.share >= most[match.column] - _AS_GOOD]
    for rank in (_is_pickups, _is_no_row_number, _has_like_name, _fineness):
        top = max(rank(names[match.column], match.field) for match in matches)
        matches = [match for match in matches if rank(names[match.column], match.field) == top]
    if any((match.polygons != matches[0].polygons).any() for match in matches):
        ways = (f'--zone "{names[m.column]}" --zone-id "{m.field.name}"' for m in matches[:4])
        raise InputError(
            f"The zones in {table.name} match {layer.name} in more than one way. "
            f"Give {' or '.join(ways)}."
        )
    return matches[0].column, matches[0].field


def _likely_columns(names: list[str], layer: ZoneLayer) -> list[int]:
    """Those named for a zone, for the pickup, or as a column of the polygons is."""
    fields = {plain(field.name) for field in layer.fields}

    def is_likely(name: str) -> bool:
        kinds = set(meaning(name).kinds)
        if kinds & {"dropoff", "date", "clock", "instant", "count", "duration"}:
            return False
        return names_a_zone(name) or "pickup" in kinds or plain(name) in fields

    return [column for column, name in enumerate(names) if is_likely(name)]


def _matches(table: Table, columns: list[int], layer: ZoneLayer) -> list[_Match]:
    with reading(table.name):
        pending = next(table.batches(columns), None)
        cells = pending.load().columns if pending else {}
    found = []
    for column, values in cells.items():
        if pa.types.is_nested(values.type) or pa.types.is_binary(values.type):
            continue
        filled = max(pc.sum(pc.not_equal(as_text(values), "")).as_py() or 0, 1)
        for field in layer.fields:
            zone = zones_of(field, values)
            first = np.unique(field.of_polygon, return_index=True)[1][-len(field.ids) :]
            polygons = np.append(first, -1)[zone]
            found.append(_Match(column, field, (zone >= 0).sum() / filled, polygons))
    return found


def _is_pickups(name: str, field: Field) -> int:
    return "pickup" in meaning(name).kinds


def _is_no_row_number(name: str, field: Field) -> int:
    return not _ROW_NUMBERS.fullmatch(plain(field.name)) or plain(field.name) == plain(name)


def _has_like_name(name: str, field: Field) -> int:
    return plain(field.name) in plain(name)


def _fineness(name: str, field: Field) -> int:
    """A table with both a zone and its borough is planned by zone."""
    return len(field.ids).bit_length()
