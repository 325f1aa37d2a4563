"""Read tables of places: stands, candidates, and stations that someone has edited."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from geodbscan._core.arrays import Flags, Floats, Ints
from geodbscan._core.sphere import Points
from geodbscan.errors import InputError, Notice
from geodbscan.inputs import cells
from geodbscan.inputs.columns import Position, WantedColumns, find_position, of_kind
from geodbscan.inputs.geography.crs import checked_crs, to_degrees
from geodbscan.inputs.geography.layers import Layer
from geodbscan.inputs.geography.shapes import points_inside
from geodbscan.inputs.sources import list_files, open_tables, reading
from geodbscan.inputs.table import Batch, Table
from geodbscan.inputs.vocabulary import meaning, plain

_WANTED = WantedColumns(
    advice="Call the columns lat and lon.",
    advice_without_header="Add a first line that calls two of them lat and lon.",
)
_SHAPE_NAMES = ("wkt", "geometry", "geom", "thegeom", "shape")
_PLACE = "(taxi)?(stand|rank|stop|station|site|candidate)"
_ID = "(id|ref|reference|code|number|num|no|nr)"
#: Names of a column of ids, without case or spacing, the surest first.
_REF_NAMES = ("ref", _PLACE + _ID, _ID + _PLACE, _ID, "(object|f|g)id", _PLACE)
#: The columns that `_read` gives every place, whatever the file calls them.
_STANDARD_COLUMNS = ["lat", "lon", "written_lat", "written_lon", "name", "ref", "line"]


class Places(NamedTuple):
    """Positions, with what the user's file says of each.

    Attributes
    ----------
    points
        In degrees.
    names, refs
        Arrays of text with each place's name and id, or "" where it has none.
    bays
        The most bays that each has room for, or NaN if that is not given.
    """

    points: Points
    names: Any
    refs: Any
    bays: Floats

    @classmethod
    def unnamed(cls, points: Points) -> "Places":
        """Places at these points with no name, id or limit on bays."""
        names, refs = np.full((2, points.size), "", object)
        return cls(points, names, refs, np.full(points.size, np.nan))

    def take(self, chosen: Ints | Flags) -> "Places":
        """The places chosen by indices or a mask."""
        return Places(
            self.points.take(chosen), self.names[chosen], self.refs[chosen], self.bays[chosen]
        )


class PlaceTable(NamedTuple):
    """All that a file of places holds.

    Attributes
    ----------
    places
        One for each row.
    others
        The other columns, as text. The column of ids is among them unless it is called `ref`.
    written
        What the lat and lon columns say. This differs from `places.points` where a table has shapes
        as well, and someone has moved a shape or edited a number.
    lines
        Where each row is, such as "stands.csv, line 3", for messages.
    warnings
        About how the file was read.
    """

    places: Places
    others: pd.DataFrame
    written: Points
    lines: list[str]
    warnings: list[Notice]


def read_places(layer: Layer) -> Places:
    """Read stands or candidates: the `places` of `read_place_table`."""
    return read_place_table(layer).places


def read_place_table(layer: Layer, encoding: str | None = None) -> PlaceTable:
    """Read places with their other columns.

    Parameters
    ----------
    layer
        Any file or DataFrame that trips could be read from. A polygon counts as a point inside it.
    encoding
        That of a text file that is not Unicode. None means Windows-1252.

    Raises
    ------
    InputError
        If any row's position or bays cannot be read. Unlike a trip, a place is never left out.
    """
    source = layer if isinstance(layer, pd.DataFrame) else list_files(layer)
    warnings = []
    # The empty pair gives a file with no rows its columns.
    batches = [(pd.DataFrame(columns=_STANDARD_COLUMNS), pd.DataFrame())]
    for table in open_tables(source, _WANTED, encoding):
        with reading(table.name):
            batches += _read(table)
        warnings += table.warnings + table.encoding_warnings()
    standard = pd.concat([first for first, _ in batches], ignore_index=True)
    others = pd.concat([second for _, second in batches], ignore_index=True)
    others = others.astype("str").fillna("")  # With no rows, a column would have no type.
    lines = standard["line"].tolist()
    columns = {plain(name): others[name] for name in others}
    room = columns.get("maxbays")
    # In a plan's own table, `bays` is what a station needs and not what it has room for.
    if room is None and "tripsserved" not in columns:
        room = columns.get("bays")
    names, refs = (standard[name].to_numpy(object) for name in ("name", "ref"))
    places = Places(Points.of(standard), names, refs, whole_numbers(room, "bays", lines))
    written = Points(*(standard[name].to_numpy(float) for name in ("written_lat", "written_lon")))
    return PlaceTable(places, others, written, lines, warnings)


def whole_numbers(column: pd.Series | None, name: str, lines: list[str]) -> Floats:
    """Read a column of text as whole numbers from 0.

    Parameters
    ----------
    column
        None if the table lacks it, which counts as all blank.
    name, lines
        What an error calls the column, and each of its rows.

    Returns
    -------
    Floats
        One for each row, with NaN for a blank.

    Raises
    ------
    InputError
        If a cell is anything else.
    """
    if column is None:
        return np.full(len(lines), np.nan)
    bad = ~column.str.fullmatch(r"(\d{1,6}([.,]0*)?)?")
    if bad.any():
        raise InputError(
            f"{lines[bad.argmax()]}: {name} must be a whole number or blank, "
            f"not {column[bad].iloc[0]!r}."
        )
    return np.asarray(column.str.extract(r"(\d+)")[0].astype(float))


def _read(table: Table) -> Iterator[tuple[pd.DataFrame, pd.DataFrame]]:
    """Each batch as two tables: the columns in `_STANDARD_COLUMNS`, and the rest."""
    names = table.names
    positions = _positions(table)
    label = _name_column(names)
    ref = _ref_column(names, label)
    used = {*label, *(column for position in positions for column in position)}
    rest = [i for i, name in enumerate(names) if i not in used and plain(name) not in ("", "ref")]
    rows = 0
    for pending in table.batches([*positions[0], *range(len(names))], numbered=True):
        batch = pending.load()
        # With only one set of position columns, these two are the same.
        shapes = _points(table, batch, positions[0])
        written = _points(table, batch, positions[-1])
        lat, lon = np.where(_on_the_globe(shapes), shapes, written)
        if batch.lines is None:
            lines = [f"{table.name}, row {rows + i + 1}" for i in range(len(lat))]
        else:
            lines = [f"{table.name}, line {line}" for line in batch.lines]
        bad = np.flatnonzero(~_on_the_globe(Points(lat, lon)))
        if len(bad):
            raise InputError(
                f"{lines[bad[0]]}: the latitude and longitude cannot be read as degrees. "
                "Correct that place or remove it."
            )
        rows += len(lat)
        texts = [_text(batch.columns[c[0]]) if c else [""] * len(lat) for c in (label, ref)]
        values = (lat, lon, *written, *texts, lines)
        standard = pd.DataFrame(dict(zip(_STANDARD_COLUMNS, values, strict=True)))
        others = {names[i]: _text(batch.columns[i]) for i in rest}
        yield standard, pd.DataFrame(others, standard.index)


def _positions(table: Table) -> list[Position]:
    """The columns of the position: one set, or two with the one to trust first.

    When someone moves a point in a GIS program, it saves the new position as a shape or as X and Y,
    and leaves the old lat and lon columns as they were.
    """
    # Polygons as text are not among a table's points, so their column is known by its name.
    shapes = table.points or [i for i, n in enumerate(table.names) if plain(n) in _SHAPE_NAMES]
    best = find_position(table.names, shapes, table.geometry, _WANTED, table.name)
    names = ["" if i in best else name for i, name in enumerate(table.names)]
    points = [column for column in table.points if column not in best]
    try:
        other = find_position(names, points, None, _WANTED, table.name)
    except InputError:
        return [best]
    is_saved_plan = [table.names[i] for i in best] == ["lat", "lon"] and "station" in names
    if is_saved_plan:
        return [other, best]
    return [best, other] if best.lat == best.lon else [best]


def _points(table: Table, batch: Batch, position: Position) -> Points:
    lat, lon = position
    first = points_inside(batch.columns[lat]) if lat == lon else batch.columns[lat]
    points = cells.position(first, batch.columns[lon], table.names[lat], lat == lon)
    crs = checked_crs(table.crs_of(lat))
    return to_degrees(points, crs) if crs else points


def _on_the_globe(points: Points) -> Flags:
    lat, lon = points
    return np.asarray((np.abs(lat) <= 90) & (np.abs(lon) <= 180) & ((lat != 0) | (lon != 0)))


def _name_column(names: list[str]) -> list[int]:
    """The column that most likely holds the places' names, as a list of one or none."""
    loosely = [i for i, name in enumerate(names) if "name" in meaning(name).kinds]
    stands = [i for i, name in enumerate(names) if name.lower() in ("stand", "rank", "stop")]
    return (of_kind(names, "name") or loosely or stands)[:1]


def _ref_column(names: list[str], label: list[int]) -> list[int]:
    """The column that most likely holds the places' ids, as a list of one or none."""
    is_saved_plan = "existing" in names
    free = [i for i in range(len(names)) if i not in label]
    if is_saved_plan:  # There `station` is the plan's own number, and not the user's id.
        free = [i for i in free if names[i] != "station"]
    fitting = [i for pattern in _REF_NAMES for i in free if re.fullmatch(pattern, plain(names[i]))]
    if not fitting and not is_saved_plan:
        fitting = [i for i in free if meaning(names[i]).kinds == ("id",)]
    return fitting[:1]


def _text(column: pa.Array) -> list[str]:
    try:
        words = cells.as_text(column).to_pylist()
    except pa.ArrowException:  # Lists and bytes have no cast to text.
        words = ["" if cell is None else str(cell) for cell in column.to_pylist()]
    # geodbscan's own CSV files put an apostrophe before text that looks like a formula.
    return [word[1:] if word[:2] in ("'=", "'+", "'-", "'@") else word for word in words]
