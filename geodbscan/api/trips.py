"""Read trips without planning."""

import copy
from functools import partial
from typing import Any, Unpack

import pandas as pd

from geodbscan._core.workers import Progress
from geodbscan.api.public import open_city, public, warn
from geodbscan.inputs.sources import Source
from geodbscan.notices import full_text
from geodbscan.options.declared import ReadOptions
from geodbscan.options.settings import FILES
from geodbscan.study.city import City
from geodbscan.study.resolving import resolve
from geodbscan.study.source import input_paths, trip_source
from geodbscan.trips.loading import trips_table


@public
def read_trips(
    source: Source, *, progress: Progress | None = None, **options: Unpack[ReadOptions]
) -> pd.DataFrame:
    """Read pickups, and mark the bad rows.

    Parameters
    ----------
    source
        Files and folders, a DataFrame or a GeoDataFrame. A DataFrame keeps its index.
    {options}
    progress
        A function to call with each step's name and the share of it that is done.

    Returns
    -------
    DataFrame
        One row for each input row: `file`, `row`, `lat`, `lon`, `time`, `weight` and `rejected`,
        which is null or a reason. `hour` is added where hours are known without dates.

    Examples
    --------
    >>> trips = geodbscan.read_trips("data/synthetic-pickups.csv.gz")
    >>> len(trips), int(trips["rejected"].notna().sum())
    (44039, 420)
    """
    settings = resolve({FILES: source, **options}).settings
    city = open_city(trip_source(settings), settings, None, progress)
    warn(map(full_text, city.trips.origin.warnings))
    table: pd.DataFrame = table_of_trips(city)
    table.attrs["geodbscan"]["paths"] = input_paths(city.source, settings)
    return table


def table_of_trips(city: City) -> Any:
    """A city's rows as users see them. A DataFrame notes in its `attrs` where they came from."""
    trips = city.trips
    table = trips.rows.frame(partial(trips_table, trips.counts.hours_without_dates))
    if isinstance(table, pd.DataFrame):
        about: dict[str, Any] = {
            "rows": len(table),
            "options": city.source.record,
            "paths": city.source.paths,
        }
        about |= vars(trips.origin)
        about["warning_details"] = trips.origin.warnings
        about["warnings"] = list(map(full_text, trips.origin.warnings))
        table.attrs["geodbscan"] = copy.deepcopy(about)
    return table
