"""Choose a table's columns of times, and read them from each batch."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import pandas as pd
import pyarrow as pa

from geodbscan.errors import Notice, notice
from geodbscan.inputs.columns import listed, named_columns
from geodbscan.inputs.table import Batch, Table
from geodbscan.trips import already_cleaned
from geodbscan.trips.positions.position_columns import PositionColumns
from geodbscan.trips.read_settings import ReadSettings
from geodbscan.trips.times.clock_words import offset_in_name
from geodbscan.trips.times.raw_times import RawTimes, no_times
from geodbscan.trips.times.time_cells import TimeReader
from geodbscan.trips.times.time_finding import earlier_columns, find_times, sampled_times


class TimeColumns(NamedTuple):
    """Where a table's times are, and how to read them.

    Attributes
    ----------
    columns
        No column, one of whole times, or one of dates and one of clock times.
    saved_zone
        The time zone that a cleaned table's times are in, if --timezone is to put them in another.
    unused
        The other columns that are full of times.
    """

    columns: list[int]
    reader: TimeReader
    saved_zone: str | None
    warnings: list[Notice]
    unused: list[int]

    def read(self, batch: Batch, rows: int) -> RawTimes:
        """The times of a batch that has so many rows."""
        times = [batch.columns[i] for i in self.columns]
        if self.saved_zone and pa.types.is_timestamp(times[0].type) and not times[0].type.tz:
            # Through pandas, since pyarrow on Windows may have no database of time zones.
            local = pd.DatetimeIndex(times[0].to_pandas())
            local = local.tz_localize(self.saved_zone, ambiguous=True, nonexistent="shift_forward")
            times = [pa.array(local.tz_convert("UTC"))]
        return self.reader.read(times) if times else no_times(rows)

    def for_ordering(self, batch: Batch, times: RawTimes) -> RawTimes:
        """Times by which to put a batch's rows in order, given the `times` that `read` gave.

        Times in a zone are read again in UTC, because an hour comes twice when summer time ends.
        """
        column_zone = getattr(batch.columns[self.columns[0]].type, "tz", None)
        if not (self.reader.timezone or column_zone):
            return times
        in_utc = self._replace(reader=replace(self.reader, timezone="UTC"))
        return in_utc.read(batch, len(times.hour))


def choose_times(
    table: Table, reading: ReadSettings, position: PositionColumns, sample: dict[int, pa.Array]
) -> TimeColumns:
    """Choose the columns that the user named, or else those that hold the position's times.

    Parameters
    ----------
    sample
        From `sample_cells`: some cells of each column that is not the position's.

    Returns
    -------
    TimeColumns
        With no columns if none is clearly the right one.

    Raises
    ------
    InputError
        If --time names a column that the table lacks.
    """
    names = table.names
    file = table.name
    cleaned = already_cleaned.is_cleaned(table)
    chosen = "time" if cleaned and reading.time is None else reading.time
    sampled = sampled_times(names, sample)
    if chosen is None:
        columns, rivals = find_times(names, position.names, sampled)
        earlier = earlier_columns(names, columns, sampled)
    else:
        columns = named_columns(names, chosen, "--time", file)
        rivals = earlier = []
    unused = [column for column in sampled if column not in columns]
    warnings = []
    if not columns and (rivals or unused):
        possible = listed([names[i] for i in sorted({*rivals, *unused})])
        warnings.append(notice("no_clear_time_column", file=file, columns=possible))
    elif earlier:
        used, others = names[columns[0]], listed([names[i] for i in earlier])
        warnings.append(notice("earlier_time_columns", file=file, column=used, earlier=others))
    zone = already_cleaned.time_zone(table) if cleaned and reading.times.timezone else None
    if cleaned and reading.times.timezone and not zone:
        warnings.append(notice("saved_times_have_no_zone", file=file))
    return TimeColumns(columns, reader_for(names, columns, reading.times), zone, warnings, unused)


def reader_for(names: Sequence[str], columns: list[int], reader: TimeReader) -> TimeReader:
    """The reader with the offset from UTC that these columns' names give, if they give one."""
    # Where a date and a clock column both name a zone, that of the clock counts.
    offsets = (offset_in_name(names[column]) for column in reversed(columns))
    offset_s = next((offset for offset in offsets if not math.isnan(offset)), math.nan)
    return replace(reader, offset_s=offset_s)
