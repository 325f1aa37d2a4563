"""Choose the columns of the drop-off's position, and settle what their numbers stand for."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from geodbscan._core.sphere import Points, distance_m
from geodbscan.errors import InputError
from geodbscan.inputs import cells
from geodbscan.inputs.columns import Position, WantedColumns, find_dropoff_position
from geodbscan.inputs.geography.crs import WHOLE_DEGREES, checked_crs, to_degrees
from geodbscan.inputs.geography.routes import Routes, read_routes
from geodbscan.inputs.geography.shapes import from_hex
from geodbscan.inputs.sources import reading as reading_file
from geodbscan.inputs.table import Batch, Table
from geodbscan.inputs.vocabulary import end_of_trip, meaning
from geodbscan.trips import already_cleaned
from geodbscan.trips.positions.position_columns import PositionColumns, sample_positions
from geodbscan.trips.rides.ride_settings import RideSettings

#: A taxi may be hired to another town or airport this far away.
LONGEST_RIDE_M = 200_000


class DropoffColumns(NamedTuple):
    """Where a table's drop-offs are. If `is_route`, they are the last points of lines."""

    position: PositionColumns
    is_route: bool = False

    def routes(self, batch: Batch) -> Routes:
        """A batch's lines."""
        return read_routes(from_hex(batch.columns[self.position.columns.lat]))

    def as_written(self, batch: Batch) -> Points:
        """A batch's drop-offs, before they are turned into degrees. NaN where there is none."""
        if self.is_route:
            return self.routes(batch).end
        if not self.position.is_one_column:
            return self.position.as_written(batch)
        column = from_hex(batch.columns[self.position.columns.lat])
        return cells.whole_points(column, self.position.names[0], refuse_polygons=False)

    def in_degrees(self, batch: Batch) -> Points:
        """A batch's drop-offs, with NaN where there is none."""
        return _in_degrees(self.as_written(batch), self.position.crs)


def choose_dropoff(
    table: Table, pickup: PositionColumns, given: RideSettings, given_crs: Any
) -> DropoffColumns | None:
    """Choose the drop-off's columns. This may read the table's first rows.

    Parameters
    ----------
    pickup
        The pickup's columns.
    given, given_crs
        The user's options for rides, and the system of --crs or None.

    Returns
    -------
    DropoffColumns or None
        Those that the user named, or else those named for the drop-off, or else a column of routes.
        None if there are none, or if the trips have zones.

    Raises
    ------
    InputError
        If a named column is missing, or if several fit equally well.
    """
    if pickup.zones:
        return None
    names = table.names
    wanted = WantedColumns(
        given.dropoff_lat,
        given.dropoff_lon,
        advice="Name them with --dropoff-lat and --dropoff-lon.",
        flags=("--dropoff-lat", "--dropoff-lon"),
    )
    columns = find_dropoff_position(names, table.points, table.geometry, wanted, table.name)
    if columns is None or set(columns) == set(pickup.columns):
        route = _route_column(table, pickup)
        if route is None:
            return None
        columns = Position(route, route)
    elif columns.lat == columns.lon and columns.lat not in table.points:
        raise InputError(
            f"--dropoff-lat and --dropoff-lon both name {names[columns.lat]!r}. Name two columns."
        )
    by_hand = wanted.lat is not None and wanted.lon is not None
    position = PositionColumns(columns, (names[columns.lat], names[columns.lon]), None, by_hand)
    # Columns that are named the wrong way round for one end of a trip are so for the other too.
    if _are_traded(pickup) and _have_one_form(pickup, position) and not by_hand:
        position = position.swapped()
    dropoff = DropoffColumns(position, position.is_one_column and _has_lines(table, columns.lat))
    return _with_system(table, pickup, dropoff, given_crs)


def _route_column(table: Table, pickup: PositionColumns) -> int | None:
    """The column of lines that the pickups come from, or else the table's only one."""
    own = pickup.columns.lat
    if pickup.is_one_column and _has_lines(table, own):
        return own
    # A line that is named for the pickup alone may be the drive to the passenger.
    others = [i for i in table.points if i != own and end_of_trip(table.names[i]) != "pickup"]
    routes = [column for column in others if _has_lines(table, column)]
    if len(routes) > 1:
        choices = " or ".join(table.names[column] for column in routes)
        raise InputError(
            f"In {table.name} the ride's route could be {choices}. Give its name to both "
            "--dropoff-lat and --dropoff-lon."
        )
    return routes[0] if routes else None


def _has_lines(table: Table, column: int) -> bool:
    """Whether a column of shapes has lines in its first rows."""
    as_routes = PositionColumns(Position(column, column), ("", ""), None, by_hand=True)
    read = DropoffColumns(as_routes, is_route=True).as_written
    return bool(sample_positions(table, as_routes, read, batches=1).size)


def _are_traded(position: PositionColumns) -> bool:
    """Whether the column that is read as the latitude is named as a longitude or an x."""
    axes = set(meaning(position.names[0]).kinds)
    return "lat" not in axes and bool(axes & {"lon", "x"})


def _have_one_form(one: PositionColumns, other: PositionColumns) -> bool:
    return (one.is_one_column, one.is_x_and_y) == (other.is_one_column, other.is_x_and_y)


def _with_system(
    table: Table, pickup: PositionColumns, dropoff: DropoffColumns, given_crs: Any
) -> DropoffColumns:
    """The columns with the coordinate system that the file states, or else with the pickups'.

    Where the two ends are written in different ways, as with a layer's projected points beside
    dest_lat and dest_lon, the reading is taken that puts the drop-offs near the pickups.
    """
    position = dropoff.position
    with reading_file(table.name):
        stated = table.crs_of(position.columns.lat)
    if stated is not None:
        return dropoff._replace(position=position._replace(crs=checked_crs(stated)))
    like_pickups = dropoff._replace(position=position._replace(crs=pickup.crs))
    if _have_one_form(pickup, position) and not already_cleaned.is_cleaned(table):
        return like_pickups
    pickups = _in_degrees(sample_positions(table, pickup), pickup.crs)
    written = sample_positions(table, position, dropoff.as_written)
    if not (pickups.size and written.size):
        return like_pickups
    earlier_options = already_cleaned.earlier_record(table).get("options") or {}
    systems = [pickup.crs, given_crs, checked_crs(earlier_options.get("crs")), None, *WHOLE_DEGREES]
    orders = [(position, written)]
    if position.is_x_and_y and not position.by_hand:
        orders.append((position.swapped(), Points(written.lon, written.lat)))
    readings = [
        (_apart_m([pickups, _in_degrees(points, crs)]), columns._replace(crs=crs))
        for columns, points in orders
        for crs in systems
    ]
    apart_m, nearest = min(readings, key=lambda reading: reading[0])
    return dropoff._replace(position=nearest) if apart_m <= LONGEST_RIDE_M else like_pickups


def _in_degrees(written: Points, crs: Any) -> Points:
    return written if crs is None else to_degrees(written, crs)


def _apart_m(samples: Sequence[Points]) -> float:
    """The distance between the middles of two samples, or infinity if one is not in degrees."""
    middles = np.array([np.median(sample, axis=1, keepdims=True) for sample in samples])
    if not (np.abs(middles[:, :, 0]) <= [90, 180]).all():
        return np.inf
    return float(distance_m(Points(*middles[0]), Points(*middles[1]))[0])
