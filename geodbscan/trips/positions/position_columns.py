"""Choose a table's columns of position, and settle what their numbers stand for.

Names choose the columns. Two things that names leave open are settled by trying each reading on a
sample, and taking the one that lies in a town: whether X is the easting or the northing, and
whether large whole numbers are degrees that lack their decimal point.
"""

from collections.abc import Callable
from dataclasses import replace
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from geodbscan._core.sphere import NO_POINTS, Points
from geodbscan.errors import InputError
from geodbscan.inputs import cells
from geodbscan.inputs.columns import Column, Position, find_position, has_position
from geodbscan.inputs.geography.crs import WHOLE_DEGREES, calls_northing_x, checked_crs, to_degrees
from geodbscan.inputs.geography.towns import IN_TOWN_M, REMOTE_M, to_town_m
from geodbscan.inputs.geography.zones import Zones
from geodbscan.inputs.sources import reading as reading_file
from geodbscan.inputs.table import Batch, Table
from geodbscan.inputs.vocabulary import meaning
from geodbscan.trips import already_cleaned
from geodbscan.trips.positions.zone_columns import choose_zone_column, zones_of
from geodbscan.trips.read_settings import ReadSettings
from geodbscan.trips.rows import ZONE

#: Enough positions to tell where a file lies.
_SAMPLE_POSITIONS = 2000


class PositionColumns(NamedTuple):
    """Where a table's positions are, and what their numbers stand for.

    Attributes
    ----------
    columns, names
        Of the latitude and the longitude. They are one column if it holds whole points, or zones.
    crs
        The coordinate system of the numbers, or None for plain degrees.
    by_hand
        Whether the user named both columns, which are then taken at their word.
    zones
        If the column holds zones: those zones, whose anchors stand in for positions.
    """

    columns: Position
    names: tuple[str, str]
    crs: Any
    by_hand: bool
    zones: Zones | None = None

    @property
    def is_one_column(self) -> bool:
        return self.columns.lat == self.columns.lon

    @property
    def is_x_and_y(self) -> bool:
        """Whether the columns are named x and y, and so need not hold degrees."""
        return {"x", "y"} <= {word for name in self.names for word in meaning(name).words}

    def as_written(self, batch: Batch) -> Points:
        """A batch's positions, before they are turned into degrees. NaN where there is none."""
        lat, lon = (batch.columns[column] for column in self.columns)
        if self.zones:
            # A row with no zone has -1, which picks the NaNs at the end.
            anchors = np.column_stack([self.zones.anchors, [np.nan, np.nan]])
            return Points(*anchors[:, zones_of(self.zones.field, lat)])
        return cells.position(lat, lon, self.names[0], self.is_one_column)

    def swapped(self) -> "PositionColumns":
        """The same with the two columns traded."""
        return self._replace(columns=Position(*self.columns[::-1]), names=self.names[::-1])

    @property
    def flags(self) -> str:
        """The options that name these columns by hand."""
        return f'--lat "{self.names[0]}" --lon "{self.names[1]}"'


def choose_position(table: Table, reading: ReadSettings) -> PositionColumns:
    """Choose the columns of position, or of zones. This may read the table's first rows.

    Returns
    -------
    PositionColumns
        With the file's own coordinate system if it has one, and otherwise with that of --crs.

    Raises
    ------
    InputError
        If neither the names nor the numbers settle the columns.
    """
    names = table.names
    wanted = reading.position
    if already_cleaned.is_cleaned(table):
        columns = Position(names.index("lat"), names.index("lon"))
        position = PositionColumns(columns, ("lat", "lon"), crs=None, by_hand=True)
        is_zoned = ZONE in names and not sample_positions(table, position).size
        return _by_zone(table, _with_earlier_ids(table, reading), ZONE) if is_zoned else position
    if reading.zones and (
        reading.zone is not None or not has_position(names, table.points, wanted)
    ):
        return _by_zone(table, reading, reading.zone)
    columns = find_position(names, table.points, table.geometry, wanted, table.name)
    if columns.lat == columns.lon and columns.lat not in table.points:
        raise InputError(f"--lat and --lon both name {names[columns.lat]!r}. Name two columns.")
    with reading_file(table.name):
        file_crs = table.crs_of(columns.lat)
    position = PositionColumns(
        columns,
        (names[columns.lat], names[columns.lon]),
        crs=reading.crs if file_crs is None else checked_crs(file_crs),
        by_hand=wanted.lat is not None and wanted.lon is not None,
    )
    neither_named = wanted.lat is None and wanted.lon is None
    if position.is_x_and_y and neither_named and calls_northing_x(position.crs):
        return _settle_axes(table, position)
    if position.crs is None and not (position.is_x_and_y or position.is_one_column):
        return _settle_scale(table, position)
    return position


def _with_earlier_ids(table: Table, reading: ReadSettings) -> ReadSettings:
    """Match a cleaned table's zones by the polygons' column that was used before, if any."""
    if not reading.zones:
        return reading
    used = already_cleaned.earlier_record(table).get("zone_id")
    fields = [field for field in reading.zones.fields if field.name == used]
    return replace(reading, zones=reading.zones._replace(fields=fields or reading.zones.fields))


def _by_zone(table: Table, reading: ReadSettings, given: Column | None) -> PositionColumns:
    if not reading.zones:
        raise InputError(
            f"{table.name} has zones but no coordinates. Give their polygons with --zones."
        )
    column, field = choose_zone_column(table, reading.zones, given)
    name = table.names[column]
    zones = reading.zones.by(field)
    return PositionColumns(Position(column, column), (name, name), None, by_hand=True, zones=zones)


def sample_positions(
    table: Table,
    position: PositionColumns,
    read: Callable[[Batch], Points] | None = None,
    batches: int | None = None,
) -> Points:
    """Some positions as written, from the first batch that has any.

    `read` takes the place of `position.as_written`, and `batches` limits how many are tried.
    """
    with reading_file(table.name):
        for pending in islice(table.batches(position.columns), batches):
            batch = pending.load()
            step = len(batch.columns[position.columns.lat]) // _SAMPLE_POSITIONS + 1
            some = {i: column[::step] for i, column in batch.columns.items()}
            points = (read or position.as_written)(Batch(some))
            usable = np.isfinite(points).all(axis=0) & (np.array(points) != 0).all(axis=0)
            if usable.any():
                return points.take(usable)
    return NO_POINTS


def _median_to_town_m(written: Points, crs: Any) -> float:
    """The median distance of the positions from a town, if they are in this system."""
    return float(np.median(to_town_m(to_degrees(written, crs)))) if written.size else np.inf


def _settle_axes(table: Table, as_in_gis: PositionColumns) -> PositionColumns:
    """In this grid X is the northing, though GIS programs export the easting under that name."""
    written = sample_positions(table, as_in_gis)
    as_defined = as_in_gis.swapped()
    gis_m = _median_to_town_m(written, as_in_gis.crs)
    defined_m = _median_to_town_m(Points(written.lon, written.lat), as_in_gis.crs)
    if min(gis_m, defined_m) <= IN_TOWN_M / 2 and max(gis_m, defined_m) > REMOTE_M:
        return as_in_gis if gis_m < defined_m else as_defined
    raise InputError(
        f"In {as_in_gis.crs.name} X is the northing, but GIS programs write the easting as X, and "
        f"the positions in {table.name} could be either. Give {as_defined.flags} if X is the "
        f"northing, or {as_in_gis.flags} if it is the easting."
    )


def _settle_scale(table: Table, position: PositionColumns) -> PositionColumns:
    """Take whole numbers for millionths or ten-millionths of degrees, if that gives a town."""
    written = sample_positions(table, position)
    if not written.size or np.median(np.abs(written)) <= 360 or np.mod(written, 1).any():
        return position
    fitting = [crs for crs in WHOLE_DEGREES if _median_to_town_m(written, crs) <= IN_TOWN_M]
    return position._replace(crs=fitting[0]) if len(fitting) == 1 else position
