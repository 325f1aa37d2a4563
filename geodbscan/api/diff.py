"""`diff`: what changes from one plan to another."""

import copy
import os
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from geodbscan._core.workers import Progress
from geodbscan.api import outputs
from geodbscan.api.plan_object import Plan
from geodbscan.api.plans import open_plan
from geodbscan.api.public import public, start_engine, warn
from geodbscan.errors import InputError
from geodbscan.inputs.sources import File
from geodbscan.options.declared import OPTIONS
from geodbscan.options.settings_file import OWN_TRIPS
from geodbscan.plans import exports
from geodbscan.plans.differences import Differences, plan_names
from geodbscan.report import pages
from geodbscan.report.maps.basemap import choose_basemap
from geodbscan.report.text import diff_text
from geodbscan.study.comparing import make_diff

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
        return exports.with_shapes(*districts) if districts else None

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
        A plan that comes from a folder is called by that folder's last name.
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

    def opened(plan: Plan | File) -> Plan:
        if isinstance(plan, Plan):
            return plan
        if not isinstance(plan, str | os.PathLike):
            raise InputError(f"diff compares Plans or their folders, not a {type(plan).__name__}.")
        return open_plan(plan, client=client, n_jobs=n_jobs, progress=progress)

    workers = start_engine(None, n_jobs, progress).workers if n_jobs or progress else None
    before, after = opened(a), opened(b)
    names = plan_names(before._folder, after._folder)
    found = make_diff(before._current(), after._current(), names, workers)
    warn(found.summary["warnings"])
    return Diff(found, [*before._inputs, *after._inputs])
