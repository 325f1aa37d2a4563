"""How the user wants files read."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from geodbscan.inputs.columns import Column, WantedColumns
from geodbscan.inputs.geography.zones import ZoneLayer
from geodbscan.trips.filters import Filters
from geodbscan.trips.times.time_cells import TimeReader
from geodbscan.trips.traces.trace_columns import Tracing


@dataclass(frozen=True)
class ReadSettings:
    """The options of `read_trips`, checked."""

    position: WantedColumns
    time: Column | None
    weight: Column | None
    crs: Any
    keep: Sequence[Column]
    times: TimeReader
    #: Each column's allowed values.
    where: dict[str, list[str]]
    filters: Filters
    #: Whether a saved plan's results are read too, as columns of the rows.
    results: bool = False
    #: That of the text files that are not Unicode.
    encoding: str | None = None
    #: The files that were only found in a folder, and the names of those that were left there.
    found: Collection[Path] = ()
    left_out: Collection[str] = ()
    zones: ZoneLayer | None = None
    #: The column that holds each trip's zone.
    zone: Column | None = None
    #: The share of all trips that each file holds, by name, where they differ.
    shares: Mapping[str, float] = field(default_factory=dict)
    tracing: Tracing = field(default_factory=Tracing)
