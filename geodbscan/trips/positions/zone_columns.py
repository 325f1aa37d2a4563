"""Find the column that holds a table's pickup zones, and the polygons' column that matches it.

Each likely column of the table is tried against each column (*field*) of the polygons, on the first
batch of rows. Of the pairs in which most cells name a zone, `_preference` picks the best. If
equally good pairs would put a row in different zones, the user is asked.
"""

import re
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from geodbscan._core.arrays import Ints
from geodbscan.errors import InputError
from geodbscan.inputs.cells import as_text
from geodbscan.inputs.columns import Column, listed, named_column, names_a_zone
from geodbscan.inputs.geography.zones import ZoneIdColumn, ZoneLayer
from geodbscan.inputs.sources import reading
from geodbscan.inputs.table import Table
from geodbscan.inputs.vocabulary import meaning, plain

#: Columns that a GIS program numbers by itself. They can match nearly as well as the real ids.
_ROW_NUMBERS = re.compile(r"(object|f|g|ogcf|cartodb)id\d*|index")
#: Columns that match within this share of the rows are told apart by their names instead.
_AS_GOOD = 0.05


class _Match(NamedTuple):
    """How well one column of the table fits one of the polygons."""

    column: int
    field: ZoneIdColumn
    #: The share of the filled cells that name a zone.
    share: float
    #: By row, the first polygon of its zone, or -1.
    polygons: Ints


def zones_of(field: ZoneIdColumn, cells: pa.Array) -> Ints:
    """The zone that each cell names, as its place in `field.ids`, or -1."""
    coded = pc.dictionary_encode(as_text(cells))
    return np.asarray(field.find(coded.dictionary.to_pylist())[np.asarray(coded.indices)])


def choose_zone_column(
    table: Table, layer: ZoneLayer, given: Column | None
) -> tuple[int, ZoneIdColumn]:
    """Choose the table's column of zones and the layer's, by their names and their values.

    Parameters
    ----------
    given
        The value of --zone, or None.

    Returns
    -------
    column : int
        The table's column, from 0.
    field : ZoneIdColumn
        The layer's column that has the same ids.

    Raises
    ------
    InputError
        If no pair of columns matches, or several do in different ways.
    """
    names = table.names
    if given is None:
        columns = _likely_columns(names, layer)
    else:
        columns = [named_column(names, given, "--zone", table.name)]
    matches = _matches(table, columns, layer) if columns else []
    # Where both columns were named, a file may have most of its trips outside the polygons.
    least_share = 0 if given is not None and len(layer.fields) == 1 else 0.5
    matches = [match for match in matches if match.share > least_share]
    if not matches:
        raise InputError(
            f"No column of {table.name} has the ids or names of the polygons in {layer.name}. "
            f"Name the two with --zone (among {listed(names)}) and --zone-id (among "
            f"{listed([field.name for field in layer.fields])})."
        )
    matches = [match for match in matches if _is_among_best_of_column(match, matches)]
    best = max(_preference(names, match) for match in matches)
    matches = [match for match in matches if _preference(names, match) == best]
    if any((match.polygons != matches[0].polygons).any() for match in matches):
        ways = (f'--zone "{names[m.column]}" --zone-id "{m.field.name}"' for m in matches[:4])
        raise InputError(
            f"The zones in {table.name} match {layer.name} in more than one way. "
            f"Give {' or '.join(ways)}."
        )
    return matches[0].column, matches[0].field


def _likely_columns(names: list[str], layer: ZoneLayer) -> list[int]:
    """The columns that are named for a zone, for the pickup, or like one of the polygons'."""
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
    matches = []
    for column in columns if cells else ():  # A saved table gives all its columns.
        values = cells[column]
        if pa.types.is_nested(values.type) or pa.types.is_binary(values.type):
            continue
        filled = max(pc.sum(pc.not_equal(as_text(values), "")).as_py() or 0, 1)
        for field in layer.fields:
            zone = zones_of(field, values)
            # The slice drops the entry for -1, which the polygons with no id have.
            first = np.unique(field.of_polygon, return_index=True)[1][-len(field.ids) :]
            polygons = np.append(first, -1)[zone]
            matches.append(_Match(column, field, (zone >= 0).sum() / filled, polygons))
    return matches


def _is_among_best_of_column(match: _Match, matches: list[_Match]) -> bool:
    best_share = max(other.share for other in matches if other.column == match.column)
    return match.share >= best_share - _AS_GOOD


def _preference(names: list[str], match: _Match) -> tuple[bool, bool, bool, int]:
    """What speaks for a match, with the weightiest reason first. The greatest is the best."""
    name = plain(names[match.column])
    field = plain(match.field.name)
    is_of_pickups = "pickup" in meaning(names[match.column]).kinds
    is_real_id = not _ROW_NUMBERS.fullmatch(field) or field == name
    has_like_name = field in name
    # A table with both a zone and its borough is planned by zone. Like numbers of zones tie.
    fineness = len(match.field.ids).bit_length()
    return is_of_pickups, is_real_id, has_like_name, fineness
