"""Where a study's trips are held and worked on: in this process, or on a cluster."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from geodbscan._core.parts import Parts
from geodbscan._core.workers import Workers
from geodbscan.demand.model import Demand, LocalDemand
from geodbscan.demand.spots import MergeRules
from geodbscan.trips.loading import Loader, Trips, load_locally
from geodbscan.trips.rows import Rows


class Engine(NamedTuple):
    """The few steps that differ between one process and a cluster.

    Attributes
    ----------
    workers
        This process's threads, and where progress is reported.
    load, merge
        Read tables into parts, and merge those parts' rows by position.
    check_files
        Refuses files that whoever holds the parts cannot reach.
    client
        The Dask client, if there is a cluster.
    """

    workers: Workers
    load: Loader
    merge: Callable[[Parts[Rows], MergeRules], Demand]
    check_files: Callable[[list[Path]], None] = lambda files: None
    client: Any = None

    @classmethod
    def here(cls, workers: Workers) -> "Engine":
        """The engine that holds everything in this process."""
        return cls(workers, partial(load_locally, workers), partial(LocalDemand.of, workers))

    def merged(self, trips: Trips, rules: MergeRules) -> Demand:
        """The kept rows, merged by position. Raises InputError if there are none."""
        counts = trips.counts
        counts.require_trips()
        records_differ_from_trips = counts.weights.records * rules.unit != counts.trips
        rules = rules._replace(
            dtype=np.int32 if counts.trips < 2**31 else np.int64,
            weights=counts.weights if records_differ_from_trips else None,
        )
        return self.merge(trips.rows, rules)
