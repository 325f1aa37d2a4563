"""`diff`: what changes from one plan to another."""

import copy
import os
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from geodbscan import outputs
from geodbscan._core.workers import Progress
from geodbscan.api.plan_object import Plan
from geodbscan.api.plans import open_plan
from geodbscan.api.public import public, start_engine, warn
from geodbscan.demand.model import LocalDemand
from geodbscan.errors import InputError
from geodbscan.evaluation.by_district import Districts
from geodbscan.evaluation.changes import measure_changes
from geodbscan.inputs.geography.district_needs import read_districts
from geodbscan.inputs.geography.layers import Polygons
from geodbscan.inputs.sources import File
from geodbscan.options.declared import OPTIONS
from geodbscan.options.settings import Settings
from geodbscan.options.settings_file import OWN_TRIPS
from geodbscan.plans import exports
from geodbscan.plans.differences import Differences, find_differences, refuse_other_city
from geodbscan.plans.matching import positions
from geodbscan.report import pages
from geodbscan.report.maps.basemap import choose_basemap
from geodbscan.report.text import diff_text
from geodbscan.steps.bases import inheriting
from geodbscan.steps.request import check_request
from geodbscan.walking.model import Walking

if TYPE_CHECKING:
    import folium

_TILES = OPTIONS["tiles"].default


class Diff:
    """What became of each station from one plan to another, and who gains and who loses.

    Attributes
    ----------
    summary : dict
        As in diff.json.
    table : DataFrame
        One row for each station, as in diff.csv.
    """

    def __init__(self, found: Differences, inputs: list[str]) -> None:
        self._found, self._inputs = found, inputs
        writers = outputs.diff_writers(found, choose_basemap(_TILES, None))
        record = outputs.destination("diff", ".", ()).described(writers, found.summary)
        self.summary: dict[str, Any] = copy.deepcopy(record)
        self.table: pd.DataFrame = found.stations.copy()

    @property
    def stations(self) -> pd.DataFrame:
        """The same as `table`."""
        return self.table

    @cached_property
    def districts(self) -> Any:
        """A GeoDataFrame, as in diff-districts.csv, or None if neither plan has districts."""
        districts = self._found.districts
        return districts and exports.with_shapes(*districts)

    @public
    def map(self, tiles: str | None = _TILES, attribution: str | None = None) -> "folium.Map":
        """The interactive map of who gains and who loses.

        Parameters
        ----------
        tiles, attribution
            The basemap, as a provider's name, a URL template or "none", and a URL's credit.

        Returns
        -------
        folium.Map

        Examples
        --------
        >>> plan = geodbscan.plan("data/synthetic-pickups.csv.gz", stations=4)
        >>> geodbscan.diff(plan, plan.edit(drop=[3])).map(tiles="none").save(folder / "map.html")
        """
        return pages.diff_folium(self._found, choose_basemap(tiles, attribution))

    @public
    def save(
        self, folder: File, *, tiles: str | None = _TILES, attribution: str | None = None
    ) -> None:
        """Write diff.html, diff.csv, diff.json and any diff-districts.csv, all of them or none.

        Only an earlier diff's files are ever replaced. `tiles` and `attribution` are as for `map`.

        Examples
        --------
        >>> plan = geodbscan.plan("data/synthetic-pickups.csv.gz", stations=4)
        >>> geodbscan.diff(plan, plan.edit(drop=[3])).save(folder)
        >>> sorted(path.name for path in folder.iterdir())
        ['diff.csv', 'diff.html', 'diff.json']
        """
        to = outputs.destination("diff", folder, self._inputs)
        # A plan that was made on a cluster keeps its trips in a folder of this name.
        if OWN_TRIPS.name in Path(os.path.realpath(to.folder)).parts:
            raise InputError(f"{to.folder} is for a plan's own trips. Change --out.")
        basemap = choose_basemap(tiles, attribution)
        to.save(outputs.diff_writers(self._found, basemap), self._found.summary)

    def __repr__(self) -> str:
        summary = self._found.summary
        return f"<Diff: {diff_text.answer(summary)} {diff_text.stations_line(summary)}>"

    def _repr_html_(self) -> str:
        return pages.diff_card(self._found.summary)


@public
def diff(
    a: Plan | File,
    b: Plan | File,
    *,
    client: Any = None,
    n_jobs: int | None = None,
    progress: Progress | None = None,
) -> Diff:
    """Compare two plans: which stations changed, and who gains and who loses.

    Both are scored on B's trips, by B's walk. Nothing is clustered or sited. Stations are matched
    by number where the plans come from one plan, and by position where they are unrelated.

    Parameters
    ----------
    a, b
        The plan before and the plan after. Each is a Plan, or the folder that one was saved in.
    client, n_jobs, progress
        As for `plan`. A folder's trips are read onto the client's cluster, and a Plan's trips
        stay where they are held.

    Returns
    -------
    Diff

    Examples
    --------
    >>> first = geodbscan.plan("data/synthetic-pickups.csv.gz", stations=4)
    >>> second = first.edit(drop=[3], move={2: (38.4935, -40.0)}, add=[(38.505, -39.99)])
    >>> geodbscan.diff(first, second).table["change"].tolist()
    ['kept', 'moved', 'removed', 'kept', 'added']
    """
    for one in (a, b):
        if not isinstance(one, Plan | str | os.PathLike):
            raise InputError(f"diff compares Plans or their folders, not a {type(one).__name__}.")
    workers = start_engine(None, n_jobs, progress).workers
    a, b = (
        one
        if isinstance(one, Plan)
        else open_plan(one, client=client, n_jobs=n_jobs, progress=progress)
        for one in (a, b)
    )
    before, after, demand = a._current(), b._current(), b._run.demand
    refuse_other_city(before, after)
    if isinstance(demand, LocalDemand) and (n_jobs or progress):
        demand = replace(demand, workers=workers)
    polygons, districts = _districts(b) or _districts(a) or (None, None)
    old, new = positions(before.tables.stations), positions(after.tables.stations)
    changes = measure_changes(demand, b._run.sample.spots, _walking(b), old, new, polygons)
    found = find_differences(before, after, changes, districts)
    warn(found.summary["warnings"])
    return Diff(found, [*a._run.source.paths, *b._run.source.paths])


def _walking(plan: Plan) -> Walking:
    """A plan's walk. Of the files that an opened plan was made with, only its streets are read."""
    request = plan._request or plan._run.on_streets(
        check_request(
            inheriting(
                Settings({}), plan._settings.only(["walk_m", "streets", "setback_m", "clearance"])
            )
        )
    )
    return request.rules.walking


def _districts(plan: Plan) -> tuple[Polygons, Districts] | None:
    """The polygons to count a plan's districts by, and the districts as the plan has them."""
    if (own := plan._found.tables.districts) is None:
        return None
    if plan._request and plan._request.measures.districts:
        return plan._request.measures.districts, own
    drawn = np.array([shape is not None for shape in own.shapes])
    names = own.table["district"][drawn].tolist()
    # Only the file says which of two overlapping districts takes a trip, so it comes first.
    if plan._settings.has("districts"):
        with suppress(InputError):
            polygons = read_districts(
                plan._settings["districts"], plan._settings["district_column"]
            ).polygons
            if set(polygons.names) >= set(names):
                return polygons, own
    return (Polygons(np.array(own.shapes, object)[drawn], names), own) if names else None
