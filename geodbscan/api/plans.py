"""The two ways to get a plan: make one, or open a saved one."""

import os
from pathlib import Path
from typing import Any, Unpack

from geodbscan._core.workers import Progress
from geodbscan.api.plan_object import Plan, made_plan
from geodbscan.api.public import public, start_engine
from geodbscan.inputs.sources import File, Source
from geodbscan.options.declared import PlanOptions
from geodbscan.options.settings import FILES, Settings
from geodbscan.steps.bases import gather_settings, inheriting
from geodbscan.steps.reopening import reopen
from geodbscan.steps.request import check_request, check_source
from geodbscan.steps.runs import load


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
    a DataFrame or a GeoDataFrame, and `base` takes a Plan.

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
    values: dict[str, Any] = {FILES: trips, **options}
    if isinstance(base := values.get("base"), Plan):
        settings = gather_settings(values | {"base": base.stations})
        settings = inheriting(settings, base._passed_on(with_trips=not settings.has(FILES)))
    else:
        settings = gather_settings(values)
    return plan_from(settings, client, progress)


def plan_from(settings: Settings, client: Any, progress: Progress | None) -> Plan:
    """Make the plan that some gathered settings ask for."""
    if client is not None:
        from geodbscan.distributed.cluster import refuse_local_options

        refuse_local_options(settings["method"], settings["eps_m"])
    request, source = check_request(settings), check_source(settings)
    engine = start_engine(client, settings["n_jobs"], progress)
    return made_plan(*load(source, request, engine), clustering=True)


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
    found, run, settings, files = reopen(path, start_engine(client, n_jobs, progress))
    opened = Plan(found, run, settings)
    opened.summary["files"] = files
    return opened
