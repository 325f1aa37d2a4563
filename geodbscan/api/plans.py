"""The two ways to get a plan in one call: make one, or open a saved one."""

import os
from pathlib import Path
from typing import Any, Unpack

from geodbscan._core.workers import Progress
from geodbscan.api.plan_object import Plan, made_plan, resolve_with_base
from geodbscan.api.public import open_city, public, start_engine
from geodbscan.inputs.sources import File, Source
from geodbscan.options.declared import PlanOptions
from geodbscan.options.settings import FILES
from geodbscan.study.reopening import reopen
from geodbscan.study.source import trip_source


@public
def plan(
    trips: Source | None = None,
    *,
    client: Any = None,
    progress: Progress | None = None,
    **options: Unpack[PlanOptions],
) -> Plan:
    """Find the hotspots in some trips, place stations, and measure whom they serve.

    Distances are metres, or text such as "0.5km". Wherever an option takes a file, it also takes
    a table of pandas, geopandas, polars, DuckDB or Arrow, and `base` takes a Plan. To make several
    plans from the same trips, use a `Study`, which reads them once.

    Parameters
    ----------
    trips
        Files and folders, a DataFrame, a GeoDataFrame, or the table from `read_trips`. It may be
        left out where `config` or `base` brings the trips.
    {options}
    client : dask.distributed.Client
        Run on this cluster. Its workers must see the same files.
    progress
        A function to call with each step's name and the share of it that is done.

    Returns
    -------
    Plan

    Examples
    --------
    >>> plan = geodbscan.plan("data/synthetic-pickups.csv.gz", stations=4, walk_m="0.25km")
    >>> plan.summary["stations"], plan.summary["walk_m"]
    (4, 250.0)
    """
    resolved = resolve_with_base({FILES: trips, **options})
    settings, base = resolved.settings, options.get("base")
    if isinstance(base, Plan) and not settings.has(FILES):
        return base._plan_on_own_trips(resolved, client, progress)
    return made_plan(open_city(trip_source(settings), settings, client, progress), resolved)


@public
def open_plan(
    folder: File, *, client: Any = None, n_jobs: int | None = None, progress: Progress | None = None
) -> Plan:
    """Open a plan that this or any earlier version saved.

    Its figures are read, and not measured again. The files that it was made from are not needed,
    except that `edit`, `score` and `nearest` read its streets, districts and exclusions.

    Parameters
    ----------
    folder
        The folder that the plan was saved in.
    client, n_jobs, progress
        As for `plan`. With a client, the trips are held on its cluster.

    Returns
    -------
    Plan

    Examples
    --------
    >>> geodbscan.plan("data/synthetic-pickups.csv.gz", stations=4).save(folder)
    >>> len(geodbscan.open_plan(folder).stations)
    4
    """
    path = Path(os.path.abspath(os.path.expanduser(folder)))
    held, files = reopen(path, start_engine(client, n_jobs, progress))
    opened = Plan(held)
    opened.summary["files"] = files
    opened._folder = path
    return opened
