"""How the user wants files read."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from geodbscan.inputs.columns import Column, WantedColumns
from geodbscan.inputs.geography.zones import ZoneLayer
from geodbscan.trips.filters import Filters
from geodbscan.trips.rides.ride_settings import RideSettings
from geodbscan.trips.times.time_cells import TimeReader
from geodbscan.trips.traces.trace_columns import TraceSettings


@dataclass(frozen=True)
class ReadSettings:
    """The options of `read_trips`, checked. A column is given by its name or its place from 1.

    Attributes
    ----------
    position, time, keep, zone
        The columns of --lat and --lon, --time, --keep and --zone. None lets the names decide.
    weight
        The column of --weight. With None, each row is one trip.
    from_stand
        The column of --from-stand, if any.
    crs
        The coordinate system for files that give none, or None for degrees.
    where
        Each column's allowed values.
    results
        Whether a saved plan's results are read too, as columns of the rows.
    encoding
        That of the text files that are not Unicode.
    found, left_out
        The files that were found in a folder and not named, and the names of those passed over.
    zones
        The polygons of --zones, for tables that have no positions.
    shares
        The share of all trips that each file holds, by name. Empty unless they differ.
    rides
        None unless drop-offs, durations and fares are to be read too.
    """

    position: WantedColumns
    time: Column | None
    weight: Column | None
    crs: Any
    keep: Sequence[Column]
    times: TimeReader
    where: dict[str, list[str]]
    filters: Filters
    results: bool = False
    encoding: str | None = None
    found: Collection[Path] = ()
    left_out: Collection[str] = ()
    zones: ZoneLayer | None = None
    zone: Column | None = None
    from_stand: Column | None = None
    shares: Mapping[str, float] = field(default_factory=dict)
    tracing: TraceSettings = field(default_factory=TraceSettings)
    rides: RideSettings | None = None
