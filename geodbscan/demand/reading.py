"""How the user wants files read."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from geodbscan.demand.filters import Filters
from geodbscan.demand.times import TimeReader
from geodbscan.demand.trace_columns import Tracing
from geodbscan.inputs.columns import Column, Wanted
from geodbscan.inputs.zones import ZoneLayer


@dataclass(frozen=True)
class Reading:
    """The options of `read_trips`, checked."""

    position: Wanted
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
