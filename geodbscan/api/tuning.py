"""`tune` and `compare`: the evidence for a plan's parameters and for its method."""

import copy
from pathlib import Path
from typing import Any, Unpack

import pandas as pd

from geodbscan._core.workers import Progress
from geodbscan.api import outputs
from geodbscan.api.public import open_city, public, warn
from geodbscan.inputs.sources import File, Source
from geodbscan.options.command_lines import next_step
from geodbscan.options.declared import HotspotOptions
from geodbscan.options.settings import FILES, Settings
from geodbscan.plans.results import ComparisonData, TuningData
from geodbscan.plans.summary import Record
from geodbscan.report.text import plan_text
from geodbscan.study.city import City
from geodbscan.study.request import read_request
from geodbscan.study.resolving import Resolved, resolve
from geodbscan.study.source import input_paths, trip_source
from geodbscan.study.tuning import make_comparison, make_tuning


class _Advising:
    """What `tune` and `compare` share: the options of the plan that they scored."""

    def __init__(self, settings: Settings, own: dict[str, Any] | None) -> None:
        self._settings = settings
        self._own = None if own is None else Settings.check(own)
        given = self._settings.without([FILES, "n_jobs"]).given
        #: The options with which `plan` makes the plan that was scored, on the same trips. None if
        #: no setting found anything.
        self.advice: dict[str, Any] | None = None if own is None else {**given, **own}

    def _next_step(self, summary: Record, folder: Path | None = None) -> tuple[str, str] | None:
        """Words that lead in, and what to type. Paths start from the `folder`, or name none."""
        are_traces = folder is None and outputs.are_traces(summary)
        if self._own is None:
            return None
        return next_step(self._settings, self._own, are_traces=are_traces, folder=folder)


class Tuning(_Advising):
    """The chosen `eps_m` and `min_samples`, with the evidence for them."""

    def __init__(self, found: TuningData, inputs: list[str], settings: Settings) -> None:
        super().__init__(
            settings, _as_asked(settings) if found.summary["chosen"]["stations"] else None
        )
        self._found, self._inputs = found, inputs
        self.summary: dict[str, Any] = copy.deepcopy(dict(found.summary))
        self.eps_m: float = self.summary["eps_m"]
        self.min_samples: int = self.summary["min_samples"]
        #: One row for each setting, as in sweep.csv.
        self.sweep: pd.DataFrame = found.sweep.copy()
        #: The k-distance curve, ascending, and its knee if it has one.
        self.k_distances_m = found.k_distances.distances_m
        self.knee_m: float | None = found.k_distances.knee_m

    @public
    def save(self, folder: File) -> None:
        """Write tune.html, sweep.csv and tune.json."""
        found, to = self._found, outputs.destination("tune", folder, self._inputs)
        to.save(outputs.tuning_writers(found, self._next_step(found.summary)), found.summary)

    def __repr__(self) -> str:
        return f"<Tuning: {plan_text.tuning_answer(self._found.summary)}>"


class Comparison(_Advising):
    """Several methods, scored on the same trips. The advice is for DBSCAN or for siting, whichever
    gave more access."""

    def __init__(self, found: ComparisonData, inputs: list[str], settings: Settings) -> None:
        super().__init__(settings, _best_options(found, settings))
        self._found, self._inputs = found, inputs
        self.summary: dict[str, Any] = copy.deepcopy(dict(found.summary))
        #: One row for each method, as in compare.csv.
        self.table: pd.DataFrame = found.compared.table.copy()

    @public
    def save(self, folder: File) -> None:
        """Write compare.html, compare.csv and compare.json."""
        found, to = self._found, outputs.destination("compare", folder, self._inputs)
        to.save(outputs.comparison_writers(found, self._next_step(found.summary)), found.summary)

    def __repr__(self) -> str:
        return str(self.table.drop(columns="note").round(3).to_string(index=False))


def _as_asked(settings: Settings) -> dict[str, Any]:
    """Leave the search to `plan`. With both values given, it would skip the tests of a hotspot."""
    return {"eps_m": settings["eps_m"]}


def _best_options(found: ComparisonData, settings: Settings) -> dict[str, Any] | None:
    if not found.sited_stations:
        return None
    dbscan_access, *_, sited_access = found.compared.table["access"]
    is_better = sited_access > dbscan_access
    return {"stations": found.sited_stations} if is_better else _as_asked(settings)


@public
def tune(
    trips: Source, *, progress: Progress | None = None, **options: Unpack[HotspotOptions]
) -> Tuning:
    """Choose eps and min_samples as `plan` does, and sweep the settings around them.

    Parameters
    ----------
    trips, progress
        As for `plan`.
    {options}

    Returns
    -------
    Tuning

    Examples
    --------
    >>> tuning = geodbscan.tune("data/synthetic-pickups.csv.gz", end="2026-03-02", eps_m=40)
    >>> tuning.sweep.query("chosen")["eps_m"].tolist()
    [40.0]
    """
    return tuned(*_start(trips, options, progress))


@public
def compare(
    trips: Source, *, progress: Progress | None = None, **options: Unpack[HotspotOptions]
) -> Comparison:
    """Score DBSCAN, HDBSCAN, k-means, hierarchical clustering and siting on the same trips.

    Parameters
    ----------
    trips, progress
        As for `plan`.
    {options}

    Returns
    -------
    Comparison

    Examples
    --------
    >>> table = geodbscan.compare("data/synthetic-pickups.csv.gz", end="2026-03-02").table
    >>> table.set_index("method")["access"].idxmax()
    'sited for access'
    """
    return compared(*_start(trips, options, progress))


def _start(
    trips: Source, options: HotspotOptions, progress: Progress | None
) -> tuple[City, Resolved]:
    resolved = resolve({FILES: trips, **options})
    settings = resolved.settings
    return open_city(trip_source(settings), settings, None, progress), resolved


def tuned(city: City, resolved: Resolved) -> Tuning:
    """Run `tune` on a city, and log its warnings."""
    found = make_tuning(city, read_request(resolved, city.files))
    warn(found.summary["warnings"])
    return Tuning(found, input_paths(city.source, resolved.settings), resolved.settings)


def compared(city: City, resolved: Resolved) -> Comparison:
    """Run `compare` on a city, and log its warnings."""
    found = make_comparison(city, read_request(resolved, city.files))
    warn(found.summary["warnings"])
    return Comparison(found, input_paths(city.source, resolved.settings), resolved.settings)
