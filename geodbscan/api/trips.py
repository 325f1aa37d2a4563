"""Read trips without planning."""

from functools import partial
from typing import Unpack

import pandas as pd

from geodbscan._core.workers import Progress
from geodbscan.api.public import public, start_engine, warn
from geodbscan.inputs.sources import Source
from geodbscan.options.declared import ReadOptions
from geodbscan.options.settings import FILES, Settings
from geodbscan.steps.request import check_source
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
    (30660, 420)
    """
    settings = Settings.check({FILES: source, **options})
    checked = check_source(settings)
    trips = start_engine(None, settings["n_jobs"], progress).read(checked)
    warn(trips.origin.warnings)
    table = trips.rows.frame(partial(trips_table, trips.counts.hours_without_dates))
    about = {"rows": len(table), "options": checked.record, "paths": checked.paths}
    table.attrs["geodbscan"] = about | vars(trips.origin)
    return table
