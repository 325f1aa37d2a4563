"""Read tables of places: stands, candidates, and stations that someone has edited."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from geodbscan._core.arrays import Flags, Floats, Ints
from geodbscan._core.sphere import Points
from geodbscan.errors import InputError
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


class Places(NamedTuple):
    """Positions, with the name and the id that the user's file gives each: text, maybe empty."""

    points: Points
    names: Any
    refs: Any
    #: The most bays that each has room for, or NaN.
    bays: Floats

    @classmethod
    def unnamed(cls, points: Points) -> "Places":
        names, refs = np.full((2, points.size), "", object)
        return cls(points, names, refs, np.full(points.size, np.nan))

    def take(self, chosen: Ints | Flags) -> "Places":
        return Places(
            self.points.take(chosen), self.names[chosen], self.refs[chosen], self.bays[chosen]
        )


class PlaceTable(NamedTuple):
    """A file of places, whole."""

    places: Places
    #: The other columns, as text. One of ids that are not called `ref` is among them.
    others: pd.DataFrame
    #: Where a table has shapes and also lat and lon columns, what those columns say.
    written: Points
    #: For messages: each row's file and line.
    lines: list[str]
    #: About how the file was read.
    warnings: list[str]


def read_places(layer: Layer) -> Places:
    """Stands or candidates. Unlike a trip, one that cannot be read is an error."""
    return read_place_table(layer).places


def read_place_table(layer: Layer, encoding: str | None = None) -> PlaceTable:
    """Places with their other columns. A polygon counts as a point inside it."""
    source = layer if isinstance(layer, pd.DataFrame) else list_files(layer)
    warnings = []
    found = [(pd.DataFrame(columns=_OWN), pd.DataFrame())]
    for table in open_tables(source, _WANTED, encoding):
        with reading(table.name):
            found += _read(table)
        warnings += table.warnings + table.encoding_warnings()
    own, others = (pd.concat(part, ignore_index=True) for part in zip(*found, strict=True))
    lat, lon, *written = (own[name].to_numpy(float) for name in _OWN[:4])
    names, refs = (own[name].to_numpy(object) for name in ("name", "ref"))
    others, lines = others.fillna(""), own["line"].tolist()
    columns = {plain(name): others[name] for name in others}
    # In a plan's own table, `bays` is what a station needs and not what it has room for.
    room = columns.get("maxbays", None if "tripsserved" in columns else columns.get("bays"))
    places = Places(Points(lat, lon), names, refs, whole_numbers(room, "bays", lines))
    return PlaceTable(places, others, Points(*written), lines, warnings)


def whole_numbers(column: pd.Series | None, name: str, lines: list[str]) -> Floats:
    """A column of text as numbers from 0, with NaN for a blank. `lines` say where each cell is."""
    if column is None:
        return np.full(len(lines), np.nan)
    if (bad := ~column.str.fullmatch(r"(\d{1,6}([.,]0*)?)?")).any():
        raise InputError(
            f"{lines[bad.argmax()]}: {name} must be a whole number or blank, "
            f"not {column[bad].iloc[0]!r}."
        )
    return np.asarray(column.str.extract(r"(\d+)")[0].astype(float))


_OWN = ["lat", "lon", "written_lat", "written_lon", "name", "ref", "line"]


def _read(table: Table) -> Iterator[tuple[pd.DataFrame, pd.DataFrame]]:
    """Each batch as two tables: the columns in `_OWN`, and the rest."""
    names, positions = table.names, _positions(table)
    label = _name_column(names)
    ref = _ref_column(names, label)
    used = {*label, *(column for position in positions for column in position)}
    rest = [i for i, name in enumerate(names) if i not in used and plain(name) not in ("", "ref")]
    rows = 0
    for pending in table.batches([*positions[0], *range(len(names))], numbered=True):
        batch = pending.load()
        shapes, written = (_points(table, batch, positions[i]) for i in (0, -1))
        lat, lon = np.where(_on_the_globe(shapes), shapes, written)
        numbers = range(rows + 1, rows + len(lat) + 1) if batch.lines is None else batch.lines
        lines = [f"{table.name}, {'row' if batch.lines is None else 'line'} {n}" for n in numbers]
        if len(bad := np.flatnonzero(~_on_the_globe(Points(lat, lon)))):
            raise InputError(
                f"{lines[bad[0]]}: the latitude and longitude cannot be read as degrees. "
                "Correct that place or remove it."
            )
        rows += len(lat)
        texts = [_text(batch.columns[c[0]]) if c else [""] * len(lat) for c in (label, ref)]
        own = pd.DataFrame(dict(zip(_OWN, (lat, lon, *written, *texts, lines), strict=True)))
        yield own, pd.DataFrame({names[i]: _text(batch.columns[i]) for i in rest}, own.index)


def _positions(table: Table) -> list[Position]:
    """The columns of the position. A GIS program saves a moved point beside the old lat and lon,
    as a shape or as X and Y, so there may be two: the point's come first."""
    # Polygons as text are not among a table's points, so their column is known by its name.
    shapes = table.points or [i for i, n in enumerate(table.names) if plain(n) in _SHAPE_NAMES]
    best = find_position(table.names, shapes, table.geometry, _WANTED, table.name)
    names = ["" if i in best else name for i, name in enumerate(table.names)]
    points = [column for column in table.points if column not in best]
    try:
        other = find_position(names, points, None, _WANTED, table.name)
    except InputError:
        return [best]
    is_ours = [table.names[column] for column in best] == ["lat", "lon"] and "station" in names
    return [other, best] if is_ours else [best, other] if best.lat == best.lon else [best]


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
    ours = ("station",) if "existing" in names else ()  # In a plan's table it is the number.
    free = [i for i, name in enumerate(names) if i not in label and name not in ours]
    found = [i for pattern in _REF_NAMES for i in free if re.fullmatch(pattern, plain(names[i]))]
    return (found or [i for i in free if meaning(names[i]).kinds == ("id",) and not ours])[:1]


def _text(column: pa.Array) -> list[str]:
    try:
        words = cells.as_text(column).to_pylist()
    except pa.ArrowException:  # Lists and bytes have no cast to text.
        words = ["" if cell is None else str(cell) for cell in column.to_pylist()]
    # geodbscan's own CSV files put an apostrophe before text that looks like a formula.
    return [word[1:] if word[:2] in ("'=", "'+", "'-", "'@") else word for word in words]
